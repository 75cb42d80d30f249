//! Seeded property tests of the note and patch parsers and the editors. `PROPTEST_CASES` and
//! `PROPTEST_RNG_SEED` make a longer or a different run.

use std::ops::Range;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use vaultrun::catalog::{LinkRepair, NameIndex, resolve};
use vaultrun::markdown::{
    FilePatch, HunkError, PropertyEdit, Replacement, append, apply_hunks, edit_canvas,
    edit_properties, parse, parse_patch, prepend, replace_unique,
};
use vaultrun::vault::LinkFormat;

use super::{patches, path};

const MARKDOWN: &[&str] = &[
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    " ",
    "\t",
    "    ",
    "a",
    "é",
    "日",
    "\u{feff}",
    "\0",
    "[[",
    "]]",
    "[[a]]",
    "![[a|b]]",
    "[",
    "]",
    "](",
    "(",
    ")",
    "[x](a.md)",
    "<",
    ">",
    "!",
    "|",
    "\\",
    "#",
    "# ",
    "^",
    " ^id",
    "`",
    "```",
    "$",
    "$$",
    "%%",
    "%20",
    "<!--",
    "-->",
    "<div>",
    "- ",
    "- [ ] ",
    "1. ",
    "> ",
    "---",
    "---\n",
    "===",
    "|-|\n",
    "*",
    "_",
    "~~",
    "::",
    "k: ",
    "\"",
    "'",
    "&amp;",
    "[^1]",
    ": ",
    "{",
    "}",
    ",",
];
const YAML: &[&str] = &[
    "a: 1\n",
    "b: 'x' # c\n",
    "c:\n",
    "d: \"[[N]]\"\n",
    "e: |\n  # t\n\n  u\n",
    "f: {x: [1, 2]}\n",
    "\"g h\": it's\n",
    "i: one\n  two\n",
    "j:\n  k: v\n",
    "# c\n",
    "\n",
    "tags: [x, 'y']\n",
    "tags:\n- x\n# c\n- y\n",
    "tags:\n  - x # c\n",
    "tags: x\n",
    "tags: [\n  x, # c\n  y,\n ]\n",
    "l: a#b\n",
    "m:\t2\n",
    "n: # c\n  - 1\n",
];
const PATCH: &[&str] = &[
    "*** Begin Patch\n",
    "*** End Patch\n",
    "*** Update File: N\n",
    "*** Add File: M\n",
    "*** Delete File: O\n",
    "*** Move to: P\n",
    "*** End of File\n",
    "@@\n",
    "@@ # a\n",
    "@@ a\n",
    " a\n",
    "-a\n",
    "+a\n",
    "-\n",
    "+é\n",
    " # a\n",
    "\n",
    "\r\n",
    "é",
    "*** ",
];

fn text_of(pieces: &'static [&'static str], count: Range<usize>) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), count).prop_map(|pieces| pieces.concat())
}

fn note() -> impl Strategy<Value = String> {
    let with_frontmatter = (text_of(MARKDOWN, 0..8), text_of(MARKDOWN, 0..20));
    prop_oneof![3 => text_of(MARKDOWN, 0..40), 1 => with_frontmatter.prop_map(|(value, body)| format!("---\nk: \"[{value}\"\n---\n{body}"))]
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = || {
        prop_oneof![
            text_of(MARKDOWN, 0..4).prop_map(Value::from),
            ".{0,4}".prop_map(Value::from),
            select(vec![
                json!(null),
                json!(true),
                json!(-3),
                json!(1.5),
                json!("x")
            ])
        ]
    };
    prop_oneof![
        scalar(),
        prop::collection::vec(scalar(), 0..3).prop_map(Value::from),
        scalar().prop_map(|inner| json!({"k": inner}))
    ]
}

proptest! {
    #![proptest_config(crate::support::seeded())]

    #[test]
    fn every_range_of_any_text_holds_what_it_claims(text in note()) {
        let parsed = parse(&text);
        for link in &parsed.links {
            prop_assert!(text[link.range.clone()].trim_start_matches('!').starts_with('['));
            prop_assert!(link.range.start < link.path_range.start && link.path_range.end < link.range.end);
            prop_assert!(text.get(link.path_range.clone()).is_some());
        }
        for tag in &parsed.tags {
            prop_assert_eq!(&text[tag.range.clone()], format!("#{}", tag.name));
        }
        for (index, heading) in parsed.headings.iter().enumerate() {
            prop_assert!(text[heading.range.clone()].contains(&heading.text));
            prop_assert!(text.get(parsed.section_range(index, text.len())).is_some());
        }
        prop_assert!(parsed.tasks.iter().all(|task| text[task.range.clone()].contains(&task.text)));
        prop_assert!(parsed.blocks.iter().all(|block| text[block.range.clone()].ends_with(&block.id)));
        prop_assert!(parsed.fields.iter().all(|field| text[field.range.clone()].ends_with(&field.value)));
    }

    #[test]
    fn adding_text_only_inserts(text in note(), heading in select(vec![None, Some("a"), Some("a#b")]), new in text_of(MARKDOWN, 0..4)) {
        for edited in [append(&text, heading, &new), prepend(&text, heading, &new)].into_iter().flatten() {
            let same_start = text.bytes().zip(edited.bytes()).take_while(|(old, new)| old == new).count();
            prop_assert!(edited.len() >= text.len() && edited.as_bytes().ends_with(&text.as_bytes()[same_start..]));
        }
    }

    #[test]
    fn a_unique_piece_is_replaced_and_nothing_else(before in text_of(MARKDOWN, 0..12), after in text_of(MARKDOWN, 0..12), old in text_of(MARKDOWN, 0..3)) {
        let text = format!("x{before}OLD{after}");
        prop_assert_eq!(replace_unique(&text, &Replacement { old: "OLD", new: "NEW", ..Replacement::default() }), Ok(text.replace("OLD", "NEW")));
        if let Ok(edited) = replace_unique(&text, &Replacement { old: &old, new: "NEW", line: Some(2), heading: None }) {
            prop_assert_eq!(edited.matches("NEW").count(), 1);
        }
    }

    #[test]
    fn any_value_can_be_set_in_any_valid_frontmatter(yaml in text_of(YAML, 0..5), name in select(vec!["a", "b", "c", "d", "e", "f", "g h", "i", "j", "m", "n", "tags", "1", "x: y"]), value in value(), windows: bool) {
        let text = format!("---\nz: 0\n{yaml}---\nBody").replace('\n', if windows { "\r\n" } else { "\n" });
        let before = parse(&text);
        prop_assume!(before.frontmatter_error.is_none());
        let set = PropertyEdit { set: [(name.to_owned(), value.clone())].into_iter().collect(), ..PropertyEdit::default() };
        let edited = edit_properties(&text, &set).unwrap();
        let mut expected = before.properties.clone();
        let is_new = expected.insert(name.to_owned(), value).is_none();
        prop_assert_eq!(parse(&edited).properties, expected);
        let removed = edit_properties(&edited, &PropertyEdit { remove: vec![name.to_owned()], ..PropertyEdit::default() }).unwrap();
        prop_assert!(!is_new || removed == text);
    }

    #[test]
    fn repaired_links_lead_to_the_renamed_note(text in note(), name in select(vec!["b.md", "d/Jo's 100% (é).md"])) {
        let (note, old, new) = (path("n.md"), path("a.md"), path(name));
        let (before, after): (NameIndex, NameIndex) = ([note.clone(), old.clone()].into_iter().collect(), [note.clone(), new.clone()].into_iter().collect());
        let repair = LinkRepair::new(&before, [(old.clone(), new.clone())], LinkFormat::Shortest);
        let repaired = repair.repair(&note, &text).unwrap();
        let count = |text: &str, files: &NameIndex, target| parse(text).links.iter().filter(|link| resolve(&link.target, Some(&note), files).as_ref() == Some(target)).count();
        prop_assert_eq!(count(repaired.as_deref().unwrap_or(&text), &after, &new), count(&text, &before, &old));
    }

    #[test]
    fn tags_can_be_added_and_removed_in_any_list_style(yaml in text_of(YAML, 0..5), gone in select(vec!["x", "y", "absent"])) {
        let text = format!("---\nz: 0\n{yaml}---\n");
        prop_assume!(parse(&text).frontmatter_error.is_none());
        let edit = PropertyEdit { add_tags: vec!["new".into()], remove_tags: vec![gone.into()], ..PropertyEdit::default() };
        let mut expected = parse(&text).all_tags();
        expected.retain(|tag| tag != gone);
        expected.push("new".into());
        prop_assert_eq!(parse(&edit_properties(&text, &edit).unwrap()).all_tags(), expected);
    }

    #[test]
    fn windows_line_endings_change_no_fact(text in note()) {
        let facts = |text: &str| {
            let parsed = parse(text);
            let links: Vec<_> = parsed.links.iter().map(|link| (link.path().replace('\r', ""), link.line)).collect();
            let tasks: Vec<_> = parsed.tasks.iter().map(|task| (task.text.clone(), task.line)).collect();
            (links, tasks, parsed.all_tags(), parsed.headings.len(), parsed.blocks.len(), parsed.fields.len(), parsed.properties)
        };
        let unix = text.replace(['\r', '\u{feff}'], "");
        prop_assert_eq!(facts(&format!("\u{feff}{}", unix.replace('\n', "\r\n"))), facts(&unix));
    }

    #[test]
    fn a_canvas_takes_any_card_and_gives_it_up_again(old in text_of(MARKDOWN, 0..6), new in text_of(MARKDOWN, 0..6), pretty: bool) {
        let canvas = json!({"nodes": [{"id": "a", "type": "text", "text": old, "x": 0, "y": -1, "width": 1, "height": 1}], "edges": []});
        let text = if pretty { format!("{canvas:#}") } else { canvas.to_string() };
        let edit = |text: &str, edit: Value| edit_canvas(text, &serde_json::from_value(edit).unwrap()).unwrap().text;
        let edited = edit(&text, json!({"nodes": [{"id": "a", "text": new}, {"id": "b", "text": new}]}));
        prop_assert_eq!(edit(&edited, json!({"nodes": [{"id": "a", "text": old}], "remove": ["b"]})), text);
    }

    #[test]
    fn any_patch_is_refused_or_changes_only_its_lines(body in text_of(PATCH, 0..10), text in text_of(&["a\n", "a", "# a\n", "\n", "\r\n", "é\n", "keep\n"], 0..6)) {
        let patch = format!("*** Update File: N\n{body}*** End Patch");
        for file in parse_patch(&patch).unwrap_or_default() {
            if let FilePatch::Update { hunks, .. } = file && let Ok(edited) = apply_hunks(&text, &hunks) {
                prop_assert_eq!(edited.matches("keep").count(), text.matches("keep").count());
            }
        }
    }

    #[test]
    fn a_diff_applies_exactly_or_is_ambiguous(old in text_of(&["a\n", "b\n", "- c\n", "\n", "# d\n", " a\n"], 1..14), new in text_of(&["a\n", "b\n", "- c\n", "\n", "e\n"], 1..14)) {
        prop_assume!(old != new);
        let diff = similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(2).to_string();
        match patches::apply(&old, diff.trim_end_matches('\n')) {
            Ok(edited) => prop_assert_eq!(edited, new),
            Err(error) => prop_assert!(matches!(error, HunkError::Ambiguous { .. }), "{error}"),
        }
    }
}
