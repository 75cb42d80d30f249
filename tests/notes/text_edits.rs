//! Replacing, appending and prepending text.

use vaultrun::markdown::{
    EditError, Replacement, append, prepend, replace_section, replace_unique, section,
};

use crate::support::assert_has;

fn replace(text: &str, old: &str, new: &str) -> Result<String, EditError> {
    replace_unique(
        text,
        &Replacement {
            old,
            new,
            ..Replacement::default()
        },
    )
}

#[test]
fn a_replacement_keeps_line_endings_and_the_byte_order_mark() {
    assert_eq!(
        replace("\u{feff}a\r\nb\r\nc\nd", "a\nb", "x\ny\nz").unwrap(),
        "\u{feff}x\r\ny\r\nz\r\nc\nd"
    );
    assert_eq!(replace("a\nb", "b\n", "c\n").unwrap(), "a\nc");
}

#[test]
fn whole_lines_match_despite_spacing_and_typography() {
    assert_eq!(
        replace("keep\nit’s — cafe\u{301}  \nkeep\n", "it's - café", "new").unwrap(),
        "keep\nnew\nkeep\n"
    );
    assert_eq!(replace("one", "two", ""), Err(EditError::NoMatch));
}

#[test]
fn an_ambiguous_match_is_refused_with_its_candidates() {
    let text = "# A\n- [ ] call Ann\n# B\n- [ ] call Bo\n";
    let refusal = replace(text, "[ ] call", "[x] call")
        .unwrap_err()
        .to_string();
    assert_has(&refusal, "line 2: - [ ] call Ann; line 4: - [ ] call Bo");
    let tick = Replacement {
        old: "[ ]",
        new: "[x]",
        ..Replacement::default()
    };
    let second = "# A\n- [ ] call Ann\n# B\n- [x] call Bo\n";
    assert_eq!(
        replace_unique(
            text,
            &Replacement {
                line: Some(4),
                ..tick
            }
        )
        .unwrap(),
        second
    );
    assert_eq!(
        replace_unique(
            text,
            &Replacement {
                heading: Some("b"),
                ..tick
            }
        )
        .unwrap(),
        second
    );
    assert!(
        replace_unique(
            text,
            &Replacement {
                line: Some(3),
                ..tick
            }
        )
        .is_err()
    );
    assert!(matches!(
        replace("aaa", "aa", "b"),
        Err(EditError::AmbiguousMatch { .. })
    ));
}

#[test]
fn an_edit_may_mend_frontmatter_but_not_break_it() {
    let text = "---\na: 1\n---\nBody\n";
    assert!(matches!(
        replace(text, "a: 1", "a: b: c"),
        Err(EditError::WouldBreakFrontmatter(_))
    ));
    assert_eq!(
        replace(text, "1\n---", "2"),
        Err(EditError::WouldUnfenceFrontmatter)
    );
    assert_eq!(
        replace(text, "---\na", "a"),
        Err(EditError::WouldUnfenceFrontmatter)
    );
    assert_eq!(replace(text, "---\na: 1\n---\n", "").unwrap(), "Body\n");
    assert_eq!(
        replace("---\na: b: c\n---\n", "b: c", "d").unwrap(),
        "---\na: d\n---\n"
    );
}

#[test]
fn headings_are_found_by_title_level_or_parent() {
    let text = "# Mon\n## Tasks\na\n### Sub\n# Tue: plan!\n## Tasks\nb ^id\n```\n# Code\n```\n";
    let find = |heading| section(text, heading).map(|range| &text[range]);
    assert_eq!(find("Mon#Tasks").unwrap(), "## Tasks\na\n### Sub\n");
    assert_eq!(find("### sub").unwrap(), "### Sub\n");
    assert_eq!(find("^id").unwrap(), "b ^id");
    assert!(find("tue plan").unwrap().ends_with("```\n"));
    assert_has(
        &find("Tasks").unwrap_err().to_string(),
        "line 2: Tasks; line 6: Tasks",
    );
    assert_has(&find("Code").unwrap_err().to_string(), "Mon; Tasks; Sub");
}

#[test]
fn added_text_goes_next_to_the_text_that_is_there() {
    let text = "---\na: 1\n---\n# Log\n\n- one\n\n# End\nlast";
    assert_eq!(
        append(text, Some("Log"), "- two\n").unwrap(),
        text.replace("- one", "- one\n- two")
    );
    assert_eq!(
        append(text, Some("Log"), "Prose").unwrap(),
        text.replace("- one", "- one\n\nProse")
    );
    assert_eq!(
        prepend(text, Some("Log"), "- zero").unwrap(),
        text.replace("- one", "- zero\n- one")
    );
    assert_eq!(
        prepend(text, None, "First").unwrap(),
        text.replace("# Log", "First\n\n# Log")
    );
    assert_eq!(
        replace_section(text, Some("Log"), "New").unwrap(),
        text.replace("- one", "New")
    );
    assert_eq!(append(text, None, "more").unwrap(), format!("{text}\nmore"));
    assert_eq!(
        append("a\r\n", None, "---\nb").unwrap(),
        "a\r\n\r\n---\r\nb\r\n"
    );
    assert_eq!(append("", None, "a").unwrap(), "a\n");
    assert_eq!(append("# H", Some("H"), "a").unwrap(), "# H\na");
}

#[test]
fn a_missing_heading_is_added() {
    assert_eq!(
        append("Text\n", Some("Briefing"), "Hello").unwrap(),
        "Text\n\n## Briefing\nHello\n"
    );
    assert_eq!(
        append("## A\na\n\n## B\n", Some("A#Log"), "x").unwrap(),
        "## A\na\n\n### Log\nx\n\n## B\n"
    );
}

#[test]
fn a_loose_match_does_not_write_the_callers_slips_into_the_note() {
    let list = "- top\r\n\t- a “q”  \r\n\t- b\r\n\t- c\r\n";
    for (old, new) in [
        ("- a \"q\"\n- b", "- a \"q\"\n- B\n\t- under"),
        (
            "    - a \"q\"\n    - b\n",
            "    - a \"q\"\n    - B\n    \t- under\n",
        ),
    ] {
        assert_eq!(
            replace(list, old, new).unwrap(),
            "- top\r\n\t- a “q”  \r\n\t- B\r\n\t\t- under\r\n\t- c\r\n"
        );
    }
    assert_eq!(
        replace("- a\n\t- b\n", "    - b", "- b").unwrap(),
        "- a\n- b\n"
    );
    assert_eq!(replace("\t- a\n", "  - a", "\t- A").unwrap(), "\t- A\n");
}

#[test]
fn an_append_neither_unmakes_a_block_id_nor_joins_a_footnote() {
    for (text, new) in [
        ("Claim ^id", "More"),
        ("> Quote ^id", "> More"),
        ("- Item ^id", "  more"),
    ] {
        let edited = append(text, None, new).unwrap();
        assert_eq!(edited, format!("{text}\n\n{new}"));
    }
    assert!(section(&append("Claim ^id", None, "More").unwrap(), "^id").is_ok());
    assert_eq!(append("- a ^id", None, "- b").unwrap(), "- a ^id\n- b");
    assert_eq!(
        append("[^1]: Source", None, "More").unwrap(),
        "More\n\n[^1]: Source"
    );
    assert_eq!(
        append("<div>\n</div>", None, "[[N]]").unwrap(),
        "<div>\n</div>\n\n[[N]]"
    );
}

#[test]
fn a_rule_in_the_body_never_becomes_the_closing_fence() {
    let text = "---\na: 1\n---\n# Title\n\n---\nrest\n";
    assert_eq!(
        replace(text, "a: 1\n---\n", "a: 2\n"),
        Err(EditError::WouldUnfenceFrontmatter)
    );
    assert_eq!(
        replace(text, "# Title\n\n---\n", "").unwrap(),
        "---\na: 1\n---\nrest\n"
    );
}
