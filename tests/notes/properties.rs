//! A property edit changes its own bytes and no others.

use serde_json::{Value, json};
use vaultrun::markdown::{EditError, edit_properties};

fn edit(text: &str, edit: Value) -> Result<String, EditError> {
    edit_properties(text, &serde_json::from_value(edit).unwrap())
}

#[track_caller]
fn assert_edit(before: &str, change: Value, after: &str) {
    let note = |yaml: &str| format!("---\n{yaml}\n---\nBody");
    assert_eq!(edit(&note(before), change.clone()).unwrap(), note(after));
    let windows = |yaml: &str| format!("\u{feff}{}", note(yaml).replace('\n', "\r\n"));
    assert_eq!(edit(&windows(before), change).unwrap(), windows(after));
}

#[test]
fn comments_order_and_quoting_survive() {
    assert_edit(
        "# top\nz:   'old'   # why\n\nm: \"x\"\na: 007",
        json!({"set": {"z": "it's", "M": "y", "new": true}}),
        "# top\nz:   'it''s'   # why\n\nm: \"y\"\na: 007\nnew: true",
    );
    assert_edit(
        "a: 1\nb:\n  - x\n# about c\nc: |\n  # text\n  more\nd: 4",
        json!({"remove": ["b", "c", "absent"]}),
        "a: 1\n# about c\nd: 4",
    );
}

#[test]
fn a_value_can_change_its_kind() {
    assert_edit(
        "a: x # note\nb: 1",
        json!({"set": {"a": [1, "[[N]]"]}}),
        "a: # note\n  - 1\n  - \"[[N]]\"\nb: 1",
    );
    assert_edit(
        "a:\n  - 1\n  - 2\nb: \nc: 3",
        json!({"set": {"a": "x", "b": 2.5, "c": null}}),
        "a: x\nb: 2.5\nc:",
    );
    assert_edit(
        "  a: 1",
        json!({"set": {"b": {"c": [1]}}}),
        "  a: 1\n  b:\n    c:\n      - 1",
    );
}

#[test]
fn lists_keep_their_style() {
    let add = || json!({"add_tags": ["#new", "A"], "remove_tags": ["B"]});
    assert_edit("tags: [a, b] # mine", add(), "tags: [a, new] # mine");
    assert_edit("tags: ['a','b']", add(), "tags: ['a','new']");
    assert_edit(
        "tags:\n- a # first\n# between\n- b\nz: 1",
        add(),
        "tags:\n- a # first\n- new\n# between\nz: 1",
    );
    assert_edit(
        "Tags:\n    - \"#a\"",
        add(),
        "Tags:\n    - \"#a\"\n    - new",
    );
    assert_edit("tags: []", add(), "tags: [new, A]");
    assert_edit("tags:", add(), "tags:\n  - new\n  - A");
    assert_edit("tags: a, b", add(), "tags:\n  - a\n  - new");
    assert_edit("tags:\n  - b", json!({"remove_tags": ["b"]}), "tags: []");
}

#[test]
fn json_frontmatter_stays_json() {
    assert_edit(
        "{\n  \"a\": 1,\n  \"tags\": [\"x\"],\n  \"b\": 2\n}",
        json!({"set": {"c": "d"}, "remove": ["a"], "add_tags": ["y"]}),
        "{\n  \"tags\": [\"x\", \"y\"],\n  \"b\": 2,\n  \"c\": \"d\"\n}",
    );
}

#[test]
fn text_that_yaml_would_misread_is_quoted() {
    for text in [
        "007",
        "true",
        "null",
        "",
        "a: b",
        "#x",
        "[[N]]",
        "- a",
        " pad ",
        "a\n---\nb: 1",
        "*star",
        "{{date}}",
        "1e3",
    ] {
        let edited = edit("", json!({"set": {"k": text}})).unwrap();
        assert_eq!(edited, format!("---\nk: {}\n---\n", json!(text)));
    }
    assert_eq!(
        edit("", json!({"set": {"k": "2026-01-31", "日": "a, b"}})).unwrap(),
        "---\nk: 2026-01-31\n日: a, b\n---\n"
    );
}

#[test]
fn frontmatter_comes_and_goes_with_its_last_property() {
    let set = edit("\u{feff}Body\r\n", json!({"set": {"k": 1}})).unwrap();
    assert_eq!(set, "\u{feff}---\r\nk: 1\r\n---\r\nBody\r\n");
    assert_eq!(
        edit(&set, json!({"remove": ["k"]})).unwrap(),
        "\u{feff}Body\r\n"
    );
    assert_eq!(
        edit("---\nk: 1\n---\n---\nx\n---\n", json!({"remove": ["k"]})).unwrap(),
        "---\n---\n---\nx\n---\n"
    );
}

#[test]
fn an_edit_that_changes_no_value_changes_no_byte() {
    assert_edit(
        "k:  \"v\"\ntags: [ A ]",
        json!({"set": {"k": "v"}, "add_tags": ["a"], "remove_tags": ["z"]}),
        "k:  \"v\"\ntags: [ A ]",
    );
}

#[test]
fn unsafe_edits_are_refused() {
    let set = || json!({"set": {"a": 2}});
    assert_eq!(
        edit("---\ra: 1\r---\r", set()),
        Err(EditError::BareCarriageReturns)
    );
    assert!(matches!(
        edit("---\na: [\n---\n", set()),
        Err(EditError::BrokenFrontmatter(_))
    ));
    assert!(matches!(
        edit("---\na: &x 1\nb: *x\n---\n", set()),
        Err(EditError::EntangledProperty(_))
    ));
    assert!(matches!(
        edit("", json!({"add_tags": ["two words"]})),
        Err(EditError::InvalidTag(_))
    ));
    assert!(matches!(
        edit("", json!({"set": {"a\nb": 1}})),
        Err(EditError::InvalidName)
    ));
    assert!(matches!(
        edit("", json!({"set": {"a": "x".repeat(70_000)}})),
        Err(EditError::WouldBreakFrontmatter(_))
    ));
}

#[test]
fn comments_in_a_list_survive_reordering_and_emptying() {
    let list = "tags: # mine\n  - 'a' # why\n  # between\n  - b";
    assert_edit(
        list,
        json!({"set": {"tags": ["b", "a"]}}),
        "tags: # mine\n  # between\n  - b\n  - 'a' # why",
    );
    assert_edit(
        list,
        json!({"remove_tags": ["a", "b"]}),
        "tags: [] # mine\n  # between",
    );
}
