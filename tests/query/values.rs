//! What the languages share: order, patterns, numbers and rendering.

use vaultrun::markdown::{added_active_content, parse};
use vaultrun::query::{
    Datum, QueryResult, ResultLayout, ResultRow, ScriptRegex, natural_order, number_text,
    text_order,
};
use vaultrun::vault::VaultPath;

#[test]
fn texts_are_ordered_as_a_reader_expects() {
    let mut names = ["b", "Äb", "A10", "a9", "ac", "_x", "ab", "Ab"];
    names.sort_by(|a, b| natural_order(a, b));
    assert_eq!(names, ["_x", "a9", "A10", "ab", "Ab", "Äb", "ac", "b"]);
    assert!(text_order("a10", "a9").is_lt());
}

#[test]
fn numbers_print_as_in_javascript() {
    let printed = [-0.0, 2.0, 0.1 + 0.2, 1e21, 1e-7, f64::NAN].map(number_text);
    assert_eq!(
        printed,
        ["0", "2", "0.30000000000000004", "1e+21", "1e-7", "NaN"]
    );
}

#[test]
fn patterns_work_as_in_javascript() {
    let regex = |source, flags| ScriptRegex::new(source, flags).unwrap();
    let swapped = regex(r"(\w)(?<n>\d)", "g").replace("a1 é2 b3", "$<n>$1$$$9");
    assert_eq!(swapped.unwrap(), "1a$$9 é2 3b$$9");
    assert_eq!(
        regex(r"(?<=a)[[]", "").replace("[a[a[", "-").unwrap(),
        "[a-a["
    );
    assert_eq!(regex("(,)", "").split("a,b").unwrap(), ["a", ",", "b"]);
    assert_eq!(regex("", "").split("ab").unwrap(), ["a", "b"]);
    assert!(ScriptRegex::new("(", "").is_err());
}

#[test]
fn values_stay_text_in_every_layout() {
    let texts = [
        "[ ] a | b\n- [ ] c",
        "`$= dv.pages()`",
        "![](https://example.org/a.png)",
        "<iframe src=x>",
        "#tag and #other, [paid:: 5]",
        "paid:: 5",
        "```dataviewjs\nx\n```",
        "ends in \\",
    ];
    let row = |text| {
        ResultRow::of(
            VaultPath::parse("A.md").unwrap(),
            vec![Datum::from(text); 2],
        )
    };
    for layout in [ResultLayout::Table, ResultLayout::List, ResultLayout::Tasks] {
        let columns = vec!["a|b".to_owned(), "c".to_owned()];
        let markdown = QueryResult::ungrouped(layout, columns, texts.map(row).into()).markdown();
        let head = if layout == ResultLayout::Table { 2 } else { 0 };
        assert_eq!(markdown.lines().count(), head + texts.len(), "{markdown}");
        let parsed = parse(&markdown);
        assert!(
            parsed.tasks.is_empty() && parsed.fields.is_empty() && parsed.tags.is_empty(),
            "{markdown}"
        );
        assert!(added_active_content("", &markdown).is_none(), "{markdown}");
    }
}
