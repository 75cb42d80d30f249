//! The three-way merge behind late approvals and undo.

use vaultrun::changes::{Overlap, merge};

#[test]
fn edits_on_different_lines_are_both_kept() {
    for (base, ours, theirs, merged) in [
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        ("a\n", "a\nours\n", "a\ntheirs\n", "a\ntheirs\nours\n"),
        ("a", "a\nours", "a\ntheirs", "a\ntheirs\nours"),
        ("a\r\nb", "A\r\nb", "a\r\nb\r\nc\r\n", "A\r\nb\r\nc\r\n"),
        ("a\nb\nc\n", "a\nc\n", "a\nb\nnew\nc\n", "a\nnew\nc\n"),
        (
            "\u{feff}a\n",
            "\u{feff}top\na\n",
            "\u{feff}a\nend\n",
            "\u{feff}top\na\nend\n",
        ),
        (
            "a\n",
            "---\nx: 1\n---\na\n",
            "---\ny: 2\n---\nA\n",
            "---\ny: 2\nx: 1\n---\nA\n",
        ),
        (
            "---\ntags: [a, b]\n---\n",
            "---\ntags: [a]\n---\n",
            "---\ntags:\n  - a\n  - b\n  - c\n---\n",
            "---\ntags:\n  - a\n  - c\n---\n",
        ),
    ] {
        assert_eq!(
            merge(base, ours, theirs, Overlap::Refuse).as_deref(),
            Some(merged),
            "{theirs:?}"
        );
    }
}

#[test]
fn two_changes_to_one_line_or_property_do_not_merge() {
    for overlap in [Overlap::Refuse, Overlap::KeepTheirs] {
        assert_eq!(merge("a\n", "b\n", "c\n", overlap), None);
        assert_eq!(merge("a\nb\n", "a\n", "a\nb, and more\n", overlap), None);
        assert_eq!(
            merge("a\n", "---\nx: 1\n---\na\n", "---\nx: 2\n---\na\n", overlap),
            None
        );
    }
}

#[test]
fn a_line_added_inside_a_removed_passage_refuses_or_stays() {
    let (base, ours, theirs) = ("a\nb\nc\n", "a\n", "a\nb\nmine\nc\n");
    assert_eq!(merge(base, ours, theirs, Overlap::Refuse), None);
    assert_eq!(
        merge(base, ours, theirs, Overlap::KeepTheirs).unwrap(),
        "a\nmine\n"
    );
}

#[test]
fn no_line_that_the_owner_wrote_is_ever_dropped() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut merged_count = 0;
    for _ in 0..5000 {
        let base: Vec<String> = (0..random.usize(..8))
            .map(|_| ["", "x", "y", "z", "- item"][random.usize(..5)].into())
            .collect();
        let mut vary = |author: &str| {
            let mut lines = base.clone();
            for number in 0..random.usize(..4) {
                let at = random.usize(..=lines.len());
                let end = (at + random.usize(..3)).min(lines.len());
                lines.splice(at..end, random.bool().then(|| format!("{author} {number}")));
            }
            lines.join("\n") + ["", "\n"][random.usize(..2)]
        };
        let (ours, theirs) = (vary("runner"), vary("owner"));
        for overlap in [Overlap::Refuse, Overlap::KeepTheirs] {
            let Some(merged) = merge(&base.join("\n"), &ours, &theirs, overlap) else {
                continue;
            };
            merged_count += 1;
            for (side, author) in [(&theirs, "owner"), (&ours, "runner")] {
                let written = |text: &str| {
                    text.lines()
                        .filter(|line| line.contains(author))
                        .map(String::from)
                        .collect::<Vec<_>>()
                };
                assert_eq!(
                    written(&merged),
                    written(side),
                    "{base:?} {ours:?} {theirs:?}"
                );
            }
        }
    }
    assert!(merged_count > 5000, "only {merged_count} merged");
}

#[test]
fn converted_line_endings_are_no_conflict() {
    let (base, ours) = (
        "---\r\nx: 1\r\n---\r\na\r\nb\r\n",
        "---\r\nx: 2\r\n---\r\nA\r\nb\r\nours\r\n",
    );
    for overlap in [Overlap::Refuse, Overlap::KeepTheirs] {
        let merged = merge(base, ours, "---\nx: 1\n---\na\nB\n", overlap);
        assert_eq!(merged.as_deref(), Some("---\nx: 2\n---\nA\nB\nours\n"));
    }
}
