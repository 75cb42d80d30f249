use serde_json::json;

use super::{approve, call_as, done, refused, run, undo_last, vault};
use crate::support::{assert_has, assert_lacks};

#[test]
fn text_properties_an_alias_and_every_link_go_to_the_other_note() {
    let sandbox = vault(&[
        (
            "Inbox/Spearmint.md",
            "---\ntags: [herb, tea]\nrating: 3\nup: \"[[Herbs]]\"\nbed: 2\n---\nSweet. ![](../pic.png) [[#Uses]] ![[Mint]]\n\n## Uses\nTea. ^tea\n",
        ),
        (
            "Mint.md",
            "---\r\ntags: [herb]\r\nrating: 5\r\n---\r\nSpreads.\r\n",
        ),
        (
            "Herbs.md",
            "---\nbest: \"[[Spearmint]]\"\n---\n[[Spearmint#Uses|uses]] ![[Spearmint#^tea]] [s](Inbox/Spearmint.md) `[[Spearmint]]`\n",
        ),
        (
            "Map.canvas",
            r##"{"nodes":[{"id":"1","type":"file","file":"Inbox/Spearmint.md","subpath":"#Uses"}]}"##,
        ),
        ("pic.png", "x"),
    ]);
    let before = sandbox.owner_files();
    assert_has(
        &done(
            &sandbox,
            "merge",
            json!({"from": "Spearmint", "into": "Mint"}),
        ),
        "differ in rating",
    );
    let merged = "---\ntags: [herb, tea]\nrating: 5\nup: \"[[Herbs]]\"\nbed: 2\naliases:\n  - Spearmint\n---\nSpreads.\n\nSweet. ![](../pic.png) [[#Uses]] [[Mint]]\n\n## Uses\nTea. ^tea\n\n- rating: 3\n";
    assert_eq!(sandbox.read("Mint.md"), merged.replace('\n', "\r\n"));
    assert_eq!(
        sandbox.read("Herbs.md"),
        "---\nbest: \"[[Mint]]\"\n---\n[[Mint#Uses|uses]] ![[Mint#^tea]] [s](Mint.md) `[[Spearmint]]`\n"
    );
    assert_has(
        &sandbox.read("Map.canvas"),
        r##""file":"Mint.md","subpath":"#Uses""##,
    );
    assert!(!sandbox.exists("Inbox/Spearmint.md"));
    undo_last(&sandbox);
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn headings_ids_and_footnotes_of_the_same_name_stay_apart() {
    let sandbox = vault(&[
        (
            "A.md",
            "## Notes\na[^1] [x][r] ^id\n\n## Log\n\n[^1]: of a\n\n[r]: https://a.org\n",
        ),
        (
            "B.md",
            "## Notes\nb[^1] [y][r] `[^1]` ^id\n\n## Log\n\n# B\n## Log\nmore\n\n[^1]: of b\n\n[r]: https://b.org\n",
        ),
        (
            "L.md",
            "[[A#Notes]] [[B#Notes]] [[A#^id]] [[B#^id]] [[B#B#Log]]\n",
        ),
    ]);
    done(&sandbox, "merge", json!({"from": "B", "into": "A"}));
    assert_eq!(
        sandbox.read("L.md"),
        "[[A#Notes]] [[A#Notes (B)]] [[A#^id]] [[A#^id-2]] [[A#B#Log]]\n"
    );
    for part in [
        "## Notes (B)\nb[^1-2] [y][r-2] `[^1]` ^id-2\n",
        "[^1-2]: of b",
        "[r-2]: https://b.org",
        "[^1]: of a",
    ] {
        assert_has(&sandbox.read("A.md"), part);
    }
}

#[test]
fn a_copy_adds_no_text_and_a_link_in_a_heading_takes_the_links_to_that_heading_along() {
    let sandbox = vault(&[
        ("A.md", "## H\ntext\n"),
        ("A 1.md", "## H\r\ntext\r\n"),
        ("L.md", "## On [[A 1]]\n[[A 1#H]]\n"),
        ("M.md", "[[L#On A 1]]\n"),
    ]);
    done(&sandbox, "merge", json!({"from": "A 1", "into": "A"}));
    assert_eq!(
        sandbox.read("A.md"),
        "---\naliases:\n  - A 1\n---\n## H\ntext\n"
    );
    assert_eq!(
        [sandbox.read("L.md"), sandbox.read("M.md")],
        ["## On [[A]]\n[[A#H]]\n", "[[L#On A]]\n"]
    );
}

#[test]
fn a_merge_that_would_spoil_a_note_is_refused() {
    let sandbox = vault(&[
        ("A.md", "# A\n"),
        ("Open.md", "```\ncode\n"),
        ("Bad.md", "---\na: b: c\n---\n"),
        (
            "Board.md",
            "---\nkanban-plugin: board\n---\n## Do\n\n%% kanban:settings\n%%\n",
        ),
        ("C.canvas", "{}"),
    ]);
    for (from, into, cause) in [
        ("A", "A", "itself"),
        ("A", "Open", "open code block"),
        ("Bad", "A", "not valid YAML"),
        ("A", "Bad", "not valid YAML"),
        ("Board", "A", "Kanban"),
        ("A", "C.canvas", "not a note"),
    ] {
        assert_has(
            &refused(&sandbox, "merge", json!({"from": from, "into": into})),
            cause,
        );
    }
}

#[test]
fn a_merge_waits_like_a_delete_and_takes_what_was_written_meanwhile() {
    let sandbox = vault(&[
        ("A.md", "a\n"),
        ("B.md", "b\n"),
        ("Journal/Secret.md", "[[B]] hush\n"),
    ]);
    sandbox.configure("private: [Journal]");
    let said = call_as(
        &sandbox,
        "vault",
        "merge",
        json!({"from": "B", "into": "A"}),
    )
    .text();
    let note = sandbox.read(&sandbox.approval_note());
    assert_has(&note, "Merge B.md into A.md");
    for text in [said, note] {
        assert_lacks(&text, "Secret");
        assert_lacks(&text, "epair");
    }
    sandbox
        .write("B.md", "b\nlater\n")
        .write("New.md", "[[B]]\n");
    std::fs::rename(sandbox.vault().join("A.md"), sandbox.vault().join("Z.md")).unwrap();
    approve(&sandbox);
    assert_has(&sandbox.read("Z.md"), "a\n\nb\nlater\n");
    assert_eq!(
        [sandbox.read("New.md"), sandbox.read("Journal/Secret.md")],
        ["[[Z]]\n", "[[Z]] hush\n"]
    );
    assert_has(
        &refused(
            &sandbox,
            "merge",
            json!({"from": "Journal/Secret.md", "into": "Z"}),
        ),
        "no file",
    );
}

#[test]
fn a_repair_in_a_protected_note_waits_and_one_in_a_job_is_named() {
    let sandbox = vault(&[("A.md", "a\n"), ("B.md", "b\n"), ("Money/L.md", "[[B]]\n")]);
    sandbox
        .configure("ask: [edit(Money/**)]")
        .job("Reader", "enabled: false", "![[B]]");
    run(&sandbox, "full", r#"{{ merge(from="B", into="A") }}"#);
    let note = sandbox.read(&sandbox.approval_note());
    assert_has(&note, "a rule protects");
    assert_has(&note, "Jobs/Reader.md");
}

#[test]
fn tags_written_in_one_string_are_joined_one_by_one() {
    let sandbox = vault(&[
        ("A.md", "---\ntags: a, b\n---\none\n"),
        ("B.md", "---\ntags: [b, c]\n---\ntwo\n"),
    ]);
    done(&sandbox, "merge", json!({"from": "A", "into": "B"}));
    assert_has(&sandbox.read("B.md"), "tags: [b, c, a]\n");
}
