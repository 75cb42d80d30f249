//! Where links lead, and how they are repaired when files move.

use vaultrun::catalog::{LinkRepair, NameIndex, Unlinkable, resolve};
use vaultrun::vault::LinkFormat::{self, Absolute, Relative, Shortest};

use super::path;

fn index(files: &[&str]) -> NameIndex {
    files.iter().map(|file| path(file)).collect()
}

/// The text of `note` after one move.
fn repaired(
    files: &[&str],
    (from, to): (&str, &str),
    format: LinkFormat,
    note: &str,
    text: &str,
) -> Result<String, Unlinkable> {
    let files = index(files);
    let repair = LinkRepair::new(&files, [(path(from), path(to))], format);
    Ok(repair
        .repair(&path(note), text)?
        .unwrap_or_else(|| text.to_owned()))
}

#[test]
fn links_resolve_in_obsidians_order() {
    let files = index(&[
        "Root.md",
        "a/Root.md",
        "a/N.md",
        "b/N.md",
        "b/deep/N.md",
        "a/v1.2.md",
        "a/pic.png",
        "a/pic.png.md",
        "Cafe\u{301}.md",
    ]);
    for (link, from, expected) in [
        ("Root", "a/x.md", Some("Root.md")),
        ("./Root", "a/x.md", Some("a/Root.md")),
        ("n#Heading", "b/x.md", Some("b/N.md")),
        ("N", "b/deep/x.md", Some("b/deep/N.md")),
        ("deep/N.md", "a/x.md", Some("b/deep/N.md")),
        ("../../a/N", "b/deep/x.md", Some("a/N.md")),
        ("/N", "a/x.md", None),
        ("c/N", "a/x.md", None),
        ("v1.2", "x.md", Some("a/v1.2.md")),
        ("pic.png", "x.md", Some("a/pic.png")),
        ("pic", "x.md", None),
        ("CAFÉ", "x.md", Some("Cafe\u{301}.md")),
        ("#Heading", "x.md", Some("x.md")),
    ] {
        assert_eq!(
            resolve(link, Some(&path(from)), &files),
            expected.map(path),
            "[[{link}]] in {from}"
        );
    }
}

#[test]
fn a_rename_changes_only_the_path_in_each_kind_of_link() {
    let text = "---\r\nup: '[[Old]]' # c\r\nsee: [\"[x](Old.md)\"]\r\n---\r\n![[old#H|Old]] [[Old.md]] [a](Old.md#^b \"t\") [b](<Old.md>) `[[Old]]` [[Older]]\r\n\r\n|a|\r\n|-|\r\n|[[Old\\|x]]|";
    let expected = "---\r\nup: '[[Jo''s (1)]]' # c\r\nsee: [\"[x](Jo's%20%281%29.md)\"]\r\n---\r\n![[Jo's (1)#H|Old]] [[Jo's (1).md]] [a](Jo's%20%281%29.md#^b \"t\") [b](<Jo's (1).md>) `[[Old]]` [[Older]]\r\n\r\n|a|\r\n|-|\r\n|[[Jo's (1)\\|x]]|";
    assert_eq!(
        repaired(
            &["Old.md", "N.md"],
            ("Old.md", "d/Jo's (1).md"),
            Shortest,
            "N.md",
            text
        )
        .unwrap(),
        expected
    );
}

#[test]
fn links_follow_the_vaults_format() {
    let after = |format| {
        repaired(
            &["a/Old.md", "b/N.md"],
            ("a/Old.md", "c/New.md"),
            format,
            "b/N.md",
            "[[Old]]",
        )
        .unwrap()
    };
    assert_eq!(
        [Shortest, Relative, Absolute].map(after),
        ["[[New]]", "[[../c/New]]", "[[c/New]]"]
    );
}

#[test]
fn a_link_that_still_works_is_left_alone() {
    assert_eq!(
        repaired(
            &["a/T.md", "N.md"],
            ("a/T.md", "b/T.md"),
            Shortest,
            "N.md",
            "[[t]] [[a/T]] [[Missing]]"
        )
        .unwrap(),
        "[[t]] [[T]] [[Missing]]"
    );
}

#[test]
fn a_moved_notes_own_relative_links_are_repaired() {
    let files = ["a/N.md", "a/img/p.png", "a/S.md", "b/S.md"];
    let text = "![](img/p.png) [[./S]] [[S]] [[#H]]";
    assert_eq!(
        repaired(&files, ("a/N.md", "b/N.md"), Relative, "a/N.md", text).unwrap(),
        "![](../a/img/p.png) [[../a/S]] [[../a/S]] [[#H]]"
    );
    assert_eq!(
        repaired(&files, ("a/N.md", "b/N.md"), Shortest, "a/N.md", text).unwrap(),
        "![](img/p.png) [[a/S]] [[a/S]] [[#H]]"
    );
}

#[test]
fn a_link_that_the_new_name_would_capture_is_made_explicit() {
    let files = ["a/Plan.md", "Draft.md", "N.md"];
    assert_eq!(
        repaired(
            &files,
            ("Draft.md", "Plan.md"),
            Shortest,
            "N.md",
            "[[Plan]] [[Draft]]"
        )
        .unwrap(),
        "[[a/Plan]] [[Plan]]"
    );
    assert_eq!(
        repaired(
            &files,
            ("Draft.md", "z/Plan.md"),
            Shortest,
            "N.md",
            "[[Plan]] [[Draft]]"
        )
        .unwrap(),
        "[[a/Plan]] [[z/Plan]]"
    );
}

#[test]
fn canvases_are_repaired_in_cards_backgrounds_and_text() {
    let canvas = r##"{"nodes":[ {"file":"a\/p.png","subpath":"#x"}, {"background":"a/p.png"}, {"text":"\"![[p.png]]\""}, {"file":"p.png"} ]}"##;
    let expected = r##"{"nodes":[ {"file":"q.png","subpath":"#x"}, {"background":"q.png"}, {"text":"\"![[q.png]]\""}, {"file":"p.png"} ]}"##;
    assert_eq!(
        repaired(
            &["a/p.png", "C.canvas"],
            ("a/p.png", "q.png"),
            Shortest,
            "C.canvas",
            canvas
        )
        .unwrap(),
        expected
    );
}

#[test]
fn a_move_to_where_no_link_can_reach_is_refused() {
    assert!(
        repaired(
            &["T.md", "N.md"],
            ("T.md", "C#/U.md"),
            Absolute,
            "N.md",
            "[[T]]"
        )
        .is_err()
    );
    assert!(
        repaired(
            &["T.md", "N.md"],
            ("T.md", "a|b/U.md"),
            Absolute,
            "N.md",
            "[[T]]"
        )
        .is_err()
    );
}

#[test]
fn an_ampersand_is_encoded_only_where_it_could_begin_an_entity() {
    for (to, expected) in [
        ("Q&A 1.md", "[a](Q&A%201.md) [b](<Q&A 1.md>)"),
        ("Q&amp;A.md", "[a](Q%26amp;A.md) [b](<Q%26amp;A.md>)"),
    ] {
        let text = repaired(
            &["N.md", "x.md"],
            ("N.md", to),
            Shortest,
            "x.md",
            "[a](N.md) [b](<N.md>)",
        );
        assert_eq!(text.unwrap(), expected);
    }
}
