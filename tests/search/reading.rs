//! `read`, `match` and `links` on notes.

use serde_json::json;

use super::{column, error, text, value, vault_of};
use crate::support::{assert_has, assert_lacks};

const RECIPE: &str = "---\nserves: 4\n---\n# Soup\nHot.\n## Steps\nBoil water. ^boil\n\nAdd leeks.\n## C# notes\nNone.\n";

#[test]
fn a_note_is_read_whole_or_by_heading_block_or_outline() {
    let sandbox = vault_of(&[("Food/Soup.md", RECIPE)]);
    let whole = value(&sandbox, "read", json!({"path": "soup"}));
    assert_eq!(
        (&whole["text"], &whole["properties"]),
        (&json!(RECIPE), &json!({"serves": 4}))
    );
    for arguments in [
        json!({"path": "Food/Soup.md", "heading": "steps"}),
        json!({"path": "Food/Soup.md#Steps"}),
        json!({"path": "[[Soup#Steps|how]]"}),
    ] {
        let expected = "<untrusted id=\"E1\" from=\"Food/Soup.md#Steps\">\n## Steps\nBoil water. ^boil\n\nAdd leeks.\n</untrusted>";
        assert_eq!(text(&sandbox, "read", arguments).trim(), expected);
    }
    let block = value(
        &sandbox,
        "read",
        json!({"path": "Soup", "heading": "^boil"}),
    );
    assert_eq!(
        (&block["text"], &block["heading"]),
        (&json!("Boil water. ^boil"), &json!("^boil"))
    );
    assert_eq!(
        value(
            &sandbox,
            "read",
            json!({"path": "Soup", "heading": "C# notes"})
        )["heading"],
        "C notes"
    );
    assert_has(
        &text(&sandbox, "read", json!({"path": "Soup", "outline": true})),
        "4:# Soup\n6:## Steps\n10:## C# notes",
    );
    assert_has(
        &error(&sandbox, "read", json!({"path": "Soup", "heading": "Wine"})),
        "Steps",
    );
    assert_has(
        &error(&sandbox, "read", json!({"path": "Soups"})),
        "the closest is \"Food/Soup.md\"",
    );
}

#[test]
fn the_pages_of_a_long_note_add_up_to_it() {
    let note: String = (0..40)
        .map(|part| format!("## Part {part}\n{}\n\n", "字 word ".repeat(90)))
        .collect();
    let sandbox = vault_of(&[("Long.md", &note)]);
    let first = text(&sandbox, "read", json!({"path": "Long"}));
    assert_has(&first, "pass page=2");
    assert_has(&first, "Part 39");
    let count = value(&sandbox, "read", json!({"path": "Long"}))["pages"]
        .as_u64()
        .unwrap();
    let page = |number| {
        value(&sandbox, "read", json!({"path": "Long", "page": number}))["text"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert!(count > 2 && (1..=count).map(page).collect::<String>() == note);
    assert_has(
        &error(&sandbox, "read", json!({"path": "Long", "page": 99})),
        &format!("the last is {count}"),
    );
}

#[test]
fn match_gives_numbered_lines_with_their_neighbours() {
    let sandbox = vault_of(&[
        ("Food/Soup.md", RECIPE),
        ("Windows.md", "one\r\nCafe\u{301} (a.b)\r\nthree\r\n"),
        ("Wide.md", &format!("{0}needle{0}", "é".repeat(5_000))),
    ]);
    assert_has(
        &text(&sandbox, "match", json!({"pattern": "boil WATER"})),
        "from=\"Food/Soup.md#Steps\">\n6-## Steps\n7:Boil water. ^boil\n<",
    );
    assert_has(
        &text(&sandbox, "match", json!({"pattern": "café (a.b)\nthree"})),
        "1-one\n2:Café (a.b)\n3-three",
    );
    assert_eq!(
        column(
            &value(
                &sandbox,
                "match",
                json!({"pattern": r"^\w+e\.?$", "regex": true})
            ),
            "text"
        ),
        ["None.", "one", "three"]
    );
    assert_eq!(
        value(
            &sandbox,
            "match",
            json!({"pattern": "one", "folder": "Food"})
        )
        .as_array()
        .unwrap()
        .len(),
        1
    );
    assert!(text(&sandbox, "match", json!({"pattern": "needle"})).len() < 500);
    assert_has(
        &error(&sandbox, "match", json!({"pattern": "(a", "regex": true})),
        "not a usable regular expression",
    );
}

#[test]
fn match_pages_and_stops_at_its_limit() {
    let sandbox = vault_of(&[("Log.md", &"entry\n".repeat(20_000))]);
    let result = text(&sandbox, "match", json!({"pattern": "entry"}));
    assert_has(&result, "At least 10000 lines");
    assert_has(&result, "pass page=2");
    assert!(result.len() < 50_000);
}

#[test]
fn links_go_out_in_and_nowhere_up_to_two_hops() {
    let sandbox = vault_of(&[
        (
            "Hub.md",
            "[[Out]] [[Out#Top]] [[Missing]] [[#Own]] `[[Code]]`",
        ),
        ("Out.md", "[far](Deep/Far.md)"),
        ("In.md", "---\nup: \"[[Hub]]\"\n---\n"),
        ("Deep/Far.md", "[[Farther]]"),
        ("Farther.md", ""),
    ]);
    let near = value(&sandbox, "links", json!({"path": "Hub"}));
    assert_eq!(
        (column(&near, "direction"), column(&near, "path")),
        (
            vec!["out".into(), "in".into(), "unresolved".to_owned()],
            vec!["Out.md".into(), "In.md".into(), "Missing".to_owned()]
        )
    );
    let far = text(&sandbox, "links", json!({"path": "Hub", "depth": 2}));
    assert_has(&far, "Out.md links to:\n Deep/Far.md");
    assert_lacks(&far, "Farther");
    assert_has(
        &error(&sandbox, "links", json!({"path": "Hub", "depth": 3})),
        "1 or 2",
    );
}
