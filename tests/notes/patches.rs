//! The patch envelope, and how its hunks find their place.

use vaultrun::markdown::{FilePatch, HunkError, apply_hunks, parse_patch};

use crate::support::assert_has;

pub fn apply(text: &str, hunks: &str) -> Result<String, HunkError> {
    let patch = format!("*** Begin Patch\n*** Update File: N.md\n{hunks}\n*** End Patch");
    match parse_patch(&patch).unwrap().as_slice() {
        [FilePatch::Update { hunks, .. }] => apply_hunks(text, hunks),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_patch_reads_the_same_in_a_fence_or_with_windows_line_endings() {
    let clean = "*** Begin Patch\n*** Add File: A.md\n+one\n\n+two\n\n*** Delete File: B.md\n*** Update File: C.md\n*** Move to: D.md\n*** End Patch\n";
    let expected = [
        FilePatch::Add {
            path: "A.md",
            content: "one\n\ntwo\n".into(),
        },
        FilePatch::Delete { path: "B.md" },
        FilePatch::Update {
            path: "C.md",
            move_to: Some("D.md"),
            hunks: Vec::new(),
        },
    ];
    assert_eq!(parse_patch(clean).unwrap(), expected);
    assert_eq!(
        parse_patch(&format!("```diff\n{clean}```\n").replace('\n', "\r\n")).unwrap(),
        expected
    );
}

#[test]
fn a_malformed_patch_names_its_line() {
    let refusal = |patch: &str| parse_patch(patch).unwrap_err().to_string();
    assert_has(
        &refusal("*** Begin Patch\n*** Update File: A\n@@\nbare\n*** End Patch"),
        "line 4",
    );
    assert_has(
        &refusal("*** Begin Patch\n*** Add File: A\n+cut sho"),
        "cut short",
    );
    assert_has(&refusal("--- a/A.md\n+++ b/A.md\n"), "*** Begin Patch");
    assert_has(
        &refusal("*** Begin Patch\n*** Update File: A\n context\n*** End Patch"),
        "no `-` or `+`",
    );
    assert_has(
        &refusal(&format!(
            "*** Update File: A\n{}*** End Patch",
            "@@\n+a\n".repeat(1_001)
        )),
        "1,000 hunks",
    );
}

#[test]
fn loosely_matched_context_keeps_its_own_bytes() {
    let text = "\u{feff}  “quoted”  \r\n- old\r\nlast";
    assert_eq!(
        apply(text, "@@ -1,2 +1,2 @@\n \"quoted\"\n-- old\n+- new").unwrap(),
        text.replace("old", "new")
    );
    assert_eq!(apply("a\nb", "-b\n+c\n+d").unwrap(), "a\nc\nd");
    assert_eq!(apply("a\r\nb", "+c").unwrap(), "a\r\nb\r\nc");
}

#[test]
fn a_stricter_match_wins_over_looser_ones() {
    assert_eq!(apply("  x\nx \nx\n", "-x\n+y").unwrap(), "  x\nx \ny\n");
}

#[test]
fn an_ambiguous_hunk_is_refused_until_it_is_anchored() {
    let text = "## Mon\n- todo\n## Tue\n- todo\n";
    assert_has(
        &apply(text, "-- todo").unwrap_err().to_string(),
        "line 2: - todo; line 4: - todo",
    );
    assert_eq!(
        apply(text, "@@ ## Mon\n-- todo").unwrap(),
        "## Mon\n## Tue\n- todo\n"
    );
    assert_eq!(
        apply(text, "@@ Tue\n+first").unwrap(),
        "## Mon\n- todo\n## Tue\nfirst\n- todo\n"
    );
    assert_eq!(
        apply(text, "-- todo\n*** End of File").unwrap(),
        "## Mon\n- todo\n## Tue\n"
    );
}

#[test]
fn hunks_may_come_in_any_order_but_not_overlap() {
    assert_eq!(
        apply("a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A").unwrap(),
        "A\nb\nC\n"
    );
    assert_eq!(
        apply("a\nb\n", "@@\n-a\n-b\n@@\n-b\n+B"),
        Err(HunkError::Overlaps(2))
    );
    assert!(matches!(
        apply("a\n", "-z"),
        Err(HunkError::NotFound { hunk: 1, .. })
    ));
    assert!(matches!(
        apply("---\na: 1\n---\n", " a: 1\n+a: 2"),
        Err(HunkError::Edit(_))
    ));
}

#[test]
fn added_lines_are_indented_as_the_note_is() {
    assert_eq!(
        apply(
            "- top\n\t- a\n\t- b\n",
            "     - a\n-    - b\n+    - B\n+- next"
        )
        .unwrap(),
        "- top\n\t- a\n\t- B\n- next\n"
    );
}

#[test]
fn a_replaced_line_keeps_its_ending_among_mixed_ones() {
    assert_eq!(
        apply("a\r\nb\nc\r\n", "-b\n+B\n-c\n+C").unwrap(),
        "a\r\nB\nC\r\n"
    );
}
