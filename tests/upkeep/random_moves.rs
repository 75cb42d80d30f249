use proptest::prelude::*;
use vaultrun::markdown::{Renaming, Transplant};

use crate::support::seeded;

const LINES: &[&str] = &[
    "",
    "",
    " ",
    "# A",
    "## B",
    "## B",
    "B\n===",
    "text #a",
    "é ^id",
    "^id",
    "- [ ] x",
    "\t- y",
    "  more",
    "1. z",
    "-",
    "- - n",
    "> quote",
    "> - [ ] q",
    ">",
    "```",
    "%%",
    "---",
    "a: 1",
    "| a |\n|---|",
    "[[N#B]]",
    "note[^1] [r]",
    "[^1]: foot",
    "[r]: https://x.org",
    "<div>",
    "a:: 1",
];

fn note() -> impl Strategy<Value = String> {
    let lines = prop::collection::vec(prop::sample::select(LINES), 0..14);
    let ends =
        prop::sample::select(&[("", "\n", "\n"), ("", "\n", ""), ("\u{feff}", "\r\n", "\n")][..]);
    (lines, ends).prop_map(|(lines, (mark, ending, last))| {
        format!("{mark}{}{last}", lines.join("\n")).replace('\n', ending)
    })
}

fn letters(text: &str) -> usize {
    text.chars().filter(|next| next.is_alphabetic()).count()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_move_of_any_lines_is_refused_or_loses_no_letter(
        source in note(),
        destination in prop::option::of(note()),
        lines in prop::collection::vec(1..12usize, 1..3),
        under in prop::option::of(prop::sample::select(&["B", "A#New"][..])),
        trace in prop::option::of(Just("[[New]]")),
    ) {
        let transplant = Transplant { lines: Some(&lines), under, trace, retitled: &[], source_name: "S" };
        if let Ok(moved) = transplant.apply(&source, destination.as_deref()) {
            let other = destination.as_ref().map_or(0, |_| letters(&moved.destination));
            prop_assert!(letters(&moved.source) + other >= letters(&source) + destination.as_deref().map_or(0, letters));
        }
    }

    #[test]
    fn renaming_there_and_back_gives_the_same_bytes(text in note()) {
        for rename in [Renaming::of_tag, Renaming::of_property] {
            if let Ok(there) = rename("a", "other").unwrap().in_note(&text) {
                prop_assert_eq!(&rename("other", "a").unwrap().in_note(&there).unwrap(), &text);
            }
        }
    }
}
