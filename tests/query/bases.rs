//! Bases: expressions, views, and what is refused.

use proptest::prelude::*;
use serde_json::{Value, json};
use vaultrun::query::{
    BaseQuery, ClockUse, Depends, Inquiry, QueryError, QueryResult, WrittenQuery,
};

use super::shelf::{Shelf, now};
use crate::changes::rig::path;
use crate::support::{assert_has, seeded};

pub fn library() -> Shelf {
    let notes = [
        (
            "Books/Dune",
            "author: \"[[Herbert]]\"\nrating: 5\nprice: 0.1\nstatus: read\ntags: [Genre/SF]\nread: 2024-03-01",
        ),
        (
            "Books/Book 10",
            "rating: 3\nprice: 0.2\nstatus: read\nread: 2024-04-02",
        ),
        (
            "Books/Book 9",
            "author: [\"[[People/Herbert|Frank]]\"]\nrating: 3\nprice: 7\nstatus: open",
        ),
        ("Books/Emma", "status:\nprice: n/a"),
        ("People/Herbert", "born: 1920-10-08\ncreated: 2020-02-03"),
        (
            "Private/Diary",
            "about: \"[[Herbert]]\"\nprice: 100\nsecret: a long walk by the river at night",
        ),
    ];
    let notes = notes.map(|(name, properties)| {
        (
            format!("{name}.md"),
            format!("---\n{properties}\n---\nOn {name}.\n"),
        )
    });
    Shelf::of(
        notes
            .into_iter()
            .chain([("Books/cover.png".into(), "picture".into())]),
    )
}

impl Shelf {
    pub fn base(&self, text: &str, this: Option<&str>) -> Result<QueryResult, QueryError> {
        let inquiry = Inquiry::new(&self.view, now()).seen_from(this.map(path));
        WrittenQuery::Base(text.to_owned()).run(&inquiry)
    }
}

fn names(shelf: &Shelf, view: &str) -> Vec<String> {
    let base =
        format!("filters: file.inFolder(\"books/\") && file.ext == \"md\"\nviews:\n- {view}");
    let result = shelf.base(&base, Some("People/Herbert.md")).unwrap();
    result
        .paths()
        .iter()
        .map(|it| it.stem().to_owned())
        .collect()
}

fn formula(shelf: &Shelf, expression: &str) -> Result<Value, String> {
    let base = json!({"filters": "file.name == 'Dune'", "formulas": {"it": expression}, "views": [{"order": ["formula.it"]}]});
    let result = shelf.base(&base.to_string(), Some("People/Herbert.md"));
    let result = result.map_err(|error| error.to_string())?;
    Ok(json!(result.rows().next().unwrap().cells[0]))
}

#[test]
fn expressions_follow_the_help() {
    let shelf = library();
    let cases = [
        (
            r#"date("2024-12-01") + "1M" + "4h" + "3m""#,
            json!("2025-01-01T04:03:00"),
        ),
        (r#"date("2024-01-31") + "1 month""#, json!("2024-02-29")),
        (r#"(date("2024-04-02") - read).days"#, json!(32)),
        ("((today() - read) / 86400000).round()", json!(12)),
        ("(now() - this.born).years.floor()", json!(103)),
        ("now() + duration('1d') * 2", json!("2024-03-15T10:30:00")),
        ("read.relative()", json!("12 days ago")),
        (
            "read > '2024-02-28' && read == date('2024-03-01 09:00')",
            json!(true),
        ),
        ("read.format('dddd, MMM Do')", json!("Friday, Mar 1st")),
        ("this.file.ctime.date()", json!("2020-02-03")),
        (
            "author == this && author.asFile().properties.born.year == 1920",
            json!(true),
        ),
        (
            "[author == 'Herbert', file.hasLink(this), link('Dune').linksTo(this.file)]",
            json!([true, true, true]),
        ),
        (
            "this.file.backlinks.map(value.asFile().name)",
            json!(["Book 9", "Dune"]),
        ),
        (
            "[file.hasTag('x', '#genre'), tags.contains('genre'), file.hasTag('gen')]",
            json!([true, true, false]),
        ),
        (
            "[missing != 1, missing > 1, missing.isEmpty(), missing + 1]",
            json!([true, null, true, null]),
        ),
        (
            r#""John Smith".replace(/(\w+) (\w+)/, "$2, $1")"#,
            json!("Smith, John"),
        ),
        (
            "[(2.5).toFixed(0), (1.005).toFixed(2), (-2.5).round()]",
            json!(["3", "1.00", -2]),
        ),
        (
            "[[1, 2, 6].mean(), [1, 2, 6, 9].median(), [1, 3].stddev()]",
            json!([3, 4, 1]),
        ),
        (
            "[1, 'x', 4].filter(value.isType('number')).reduce(if(acc == null || value > acc, value, acc), null)",
            json!(4),
        ),
        (
            "[[1, 2], [3]].map(value.map(value + index))",
            json!([[1, 3], [3]]),
        ),
        ("{'a': 1}['a'] + note['RATING'] - 10 / 2 % 3", json!(4)),
        ("'añb'.slice(-2) + 'a b'.split('').length", json!("ñb3")),
        (
            "link('https://example.org', 'Site')",
            json!("[Site](https://example.org)"),
        ),
    ];
    for (expression, expected) in cases {
        assert_eq!(formula(&shelf, expression), Ok(expected), "{expression}");
    }
}

#[test]
fn views_filter_sort_and_limit() {
    let shelf = library();
    let cases: [(&str, &[&str]); 8] = [
        ("type: table", &["Book 9", "Book 10", "Dune", "Emma"]),
        ("order: [rating]", &["Book 9", "Book 10", "Dune", "Emma"]),
        (
            "sort: [{property: note.rating, direction: DESC}]",
            &["Dune", "Book 9", "Book 10", "Emma"],
        ),
        (
            "{limit: 2, sort: [{property: rating}, {property: read, direction: DESC}]}",
            &["Book 10", "Book 9"],
        ),
        (
            "filters: {not: [status == 'read', status.isEmpty()]}",
            &["Book 9"],
        ),
        (
            "filters: {or: [rating > 4, {and: [rating == 3, price > 1]}]}",
            &["Book 9", "Dune"],
        ),
        ("filters: list(author).contains(this)", &["Book 9", "Dune"]),
        (
            "{groupBy: {property: status}, groupOrder: [null, open]}",
            &["Emma", "Book 9"],
        ),
    ];
    for (view, expected) in cases {
        assert_eq!(names(&shelf, view), expected, "{view}");
    }
}

#[test]
fn groups_and_summaries_are_shown() {
    let base = "\u{feff}filters: file.hasProperty('price')\r
properties: {note.price: {displayName: Price}}\r
summaries: {Top: values.max()}\r
views:\r
  - order: [file.name, price, rating, read]\r
    groupBy: {property: status, direction: DESC}\r
    summaries: {note.price: Sum, rating: Top, read: Range}\r
";
    let markdown = library().base(base, None).unwrap().markdown();
    assert!(
        markdown.starts_with(
            "**read**

| file.name | Price | rating | read |
| --- | --- | --- | --- |
| [[Books/Book 10\\|Book 10]] | 0.2 | 3 | 2024-04-02 |
| [[Books/Dune\\|Dune]] | 0.1 | 5 | 2024-03-01 |

Sum of Price: 0.3 · Top of rating: 5 · Range of read: a month

**open**"
        ),
        "{markdown}"
    );
    assert_has(&markdown, "**None**");
    assert_has(&markdown, "Sum of Price: 7.3 · Top of rating: 5");
}

#[test]
fn a_base_that_cannot_run_names_its_line_and_cause() {
    let shelf = library();
    let cases = [
        (
            "filters:\n  and:\n    - rating > 1\n    - 'status =='",
            "line 4: a value is missing",
        ),
        (
            "filters:\n  and:\n    - status = 'read'",
            "line 3: write `==`",
        ),
        (
            "filters:\n  and:\n    - !file.hasTag(\"a\")",
            "line 3: a filter that starts with `!`",
        ),
        (
            "filters:\n  and:\n    - status == “read”",
            "line 3: expected a value",
        ),
        (
            "\nfilters: file.hastag('a')",
            "line 2: there is no function `hastag`; did you mean `hasTag`?",
        ),
        ("filters:\n  nor: [a]", "line 2: `nor` is not"),
        (
            "filters: formula.a\nformulas:\n  a: formula.b\n  b: formula.a + 1",
            "line 4: the formula `a` depends on itself",
        ),
        (
            "filters: formula.gone",
            "line 1: there is no formula `gone`",
        ),
        (
            "filters: status.lenght > 1",
            "line 1: a string has no `lenght`, in Books/Book 10.md",
        ),
        (
            "filters: file.hasLink(this)",
            "line 1: no note is given for `this`",
        ),
        ("views:\n  - limit: few", "line 2: `limit` must be"),
        (
            "views:\n  - order: [file.nmae]",
            "line 2: a file has no `nmae`",
        ),
        (
            "views:\n  - order: [price]\n    summaries: {price: Total}",
            "line 3: there is no summary",
        ),
        ("filter: rating > 1", "line 1: a base has `filters`"),
        ("views: [\n", "line 2: "),
    ];
    for (base, expected) in cases {
        assert_has(&shelf.base(base, None).unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_row_that_fails_is_counted_and_named() {
    let result = library().base("filters: number(price) > 1", None).unwrap();
    assert_eq!(json!(result.paths()), json!(["Books/Book 9.md"]));
    assert_has(
        &result.markdown(),
        "1 row was left out for an error: line 1: `number` cannot read the string \"n/a\", in Books/Emma.md.",
    );
}

#[test]
fn what_would_grow_without_end_is_refused() {
    let shelf = library();
    let many = "'x'.repeat(200).split('')";
    for expression in [
        "'ab'.repeat(1e12)".to_owned(),
        format!("{many}.reduce(acc + acc, 'x')"),
        format!("{many}.reduce([acc, acc], 1)"),
        format!("{many}.reduce([acc], 1)"),
        format!("{many}.map({many}.map({many}))"),
        format!("{}1{}", "(".repeat(500), ")".repeat(500)),
        format!("{}true", "!".repeat(5000)),
        format!("'a'{}", ".trim()".repeat(5000)),
    ] {
        let error = formula(&shelf, &expression).unwrap_err();
        assert!(
            error.contains("8 MB") || error.contains("64 levels"),
            "{error}"
        );
    }
    assert_eq!(formula(&shelf, &["1"; 5000].join(" + ")), Ok(json!(5000)));
    let chain: String = (0..900)
        .map(|n| format!("  f{n}: formula.f{}\n", n + 1))
        .collect();
    let error = shelf.base(&format!("filters: formula.f0\nformulas:\n{chain}"), None);
    assert_has(&error.unwrap_err().to_string(), "64 levels");
}

#[test]
fn a_view_declares_what_chooses_its_rows() {
    let depends = |base: &str| BaseQuery::parse(base, None).unwrap().depends();
    let shown = "formulas: {age: now() - file.ctime}\nviews: [{order: [formula.age]";
    assert_eq!(
        depends(&format!("filters: rating > 1\n{shown}}}]")),
        Depends::NOTHING
    );
    assert_eq!(
        depends(&format!("{shown}, limit: 3}}]")),
        Depends::OTHERS | Depends::INSTANT
    );
    assert_eq!(depends("filters: due <= today()").clock, ClockUse::Day);
    assert_eq!(
        depends("filters: file.backlinks.isEmpty()"),
        Depends::OTHERS
    );
}

const WORDS: &[&str] = &[
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ".",
    ":",
    "!",
    "-",
    "+",
    "*",
    "/",
    "%",
    "==",
    "<=",
    "&&",
    "||",
    "'",
    "\"",
    "\\",
    " ",
    "\n",
    "é",
    "1",
    "2.5",
    "1e400",
    "'1d'",
    "'x'",
    "null",
    "this",
    "file",
    "note",
    "formula",
    "value",
    "rating",
    "read",
    "tags",
    "author",
    "now()",
    "date(",
    "if(",
    "list(",
    "link(",
    ".slice(",
    ".map(",
    ".split(",
    ".round(",
    ".toFixed(",
    ".repeat(",
    ".format(",
    ".sort()",
    ".title()",
];

fn sums() -> impl Strategy<Value = (String, f64)> {
    let number = (0..9).prop_map(|n: i32| (n.to_string(), f64::from(n)));
    let product = |inner| {
        prop::collection::vec(inner, 1..3).prop_map(|factors: Vec<(String, f64)>| {
            let (texts, values): (Vec<_>, Vec<_>) = factors.into_iter().unzip();
            (texts.join(" *"), values.into_iter().product::<f64>())
        })
    };
    number.prop_recursive(3, 20, 3, move |inner| {
        prop::collection::vec(product(inner), 1..4).prop_map(|terms| {
            let (texts, values): (Vec<_>, Vec<f64>) = terms.into_iter().unzip();
            let difference = values.into_iter().reduce(|left, right| left - right);
            (format!("({})", texts.join("- ")), difference.unwrap())
        })
    })
}

#[test]
fn random_expressions_give_a_value_or_an_error_with_a_line() {
    let shelf = library();
    let soup = prop::collection::vec(prop::sample::select(WORDS), 0..8);
    proptest!(seeded(), |(soups in prop::collection::vec(soup, 8), (sum, value) in sums())| {
        for words in soups {
            let open = words.iter().filter(|word| word.ends_with('(')).count();
            if let Err(error) = formula(&shelf, &(words.concat() + &")".repeat(open))) {
                prop_assert!(error.starts_with("line 1: "), "{}", error);
            }
        }
        prop_assert_eq!(formula(&shelf, &sum).unwrap().as_f64(), Some(value));
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_base_is_read_or_refused_with_a_line(cut in 0..200_usize, length in 0..12_usize, put in "[-:\\[\\]{}!&*'\"#a1 \n]{0,4}") {
        let mut base = "filters:\n  and:\n    - a > 1\n    - not: [formula.b]\nformulas:\n  b: 'if(a, /x/.matches(c))'\nviews:\n  - type: table\n    limit: 3\n    order: [file.name, a]\n    sort:\n      - property: a\n    groupBy: {property: c}\n    summaries: {a: Sum}\n".to_owned();
        base.replace_range(cut..cut + length, &put);
        if let Err(error) = BaseQuery::parse(&base, None) {
            prop_assert!(error.line.is_some_and(|line| line <= base.lines().count() + 1), "{}", error);
        }
    }
}
