use serde_json::json;

use super::{approve, done, refused, run, undo_last, vault};
use crate::support::{ScriptedModel, Turn, assert_has, assert_lacks};

#[test]
fn a_section_moves_with_its_footnotes_and_every_link_follows() {
    let sandbox = vault(&[
        (
            "A.md",
            "# A\nSee [[#Deep]].[^both]\n\n## Out\nUp: [[#A]].[^own][^both]\n\n### Deep\ntext ^id\n\n## Stay\n\n[^own]: one\n\n[^both]: two\n",
        ),
        (
            "L.md",
            "[[A]] [[A#Out]] [d](A.md#Out#Deep) [[A#A#Deep|d]] ![[A#^id]] [[A#Stay]] [[New]]\n",
        ),
        ("Old/New.md", "a namesake\n"),
        (
            "Map.canvas",
            r##"{"nodes":[{"id":"1","type":"file","file":"A.md","subpath":"#A#Out"}]}"##,
        ),
    ]);
    let before = sandbox.owner_files();
    done(
        &sandbox,
        "extract",
        json!({"path": "A", "heading": "Out", "to": "B/New", "link": true}),
    );
    assert_eq!(
        sandbox.read("A.md"),
        "# A\nSee [[B/New#Deep]].[^both]\n\n[[B/New]]\n\n## Stay\n\n[^both]: two\n"
    );
    assert_eq!(
        sandbox.read("B/New.md"),
        "## Out\nUp: [[A#A]].[^own][^both]\n\n### Deep\ntext ^id\n\n[^own]: one\n\n[^both]: two\n"
    );
    assert_eq!(
        sandbox.read("L.md"),
        "[[A]] [[B/New#Out]] [d](B/New.md#Out#Deep) [[B/New#Deep|d]] ![[B/New#^id]] [[A#Stay]] [[Old/New]]\n"
    );
    assert_has(
        &sandbox.read("Map.canvas"),
        r##""file":"B/New.md","subpath":"#Out""##,
    );
    undo_last(&sandbox);
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn each_kind_of_piece_moves_whole() {
    for (source, line, rest, moved) in [
        (
            "- a\n\t- [ ] b\n\t\t- c\n\n\t\t  more\n\t- d\n",
            2,
            "- a\n\t- d\n",
            "- [ ] b\n\t- c\n\n\t  more\n",
        ),
        (
            "> [!todo]\n> - [ ] a\n>   - b\n> - [ ] c\n",
            2,
            "> [!todo]\n> - [ ] c\n",
            "- [ ] a\n  - b\n",
        ),
        (
            "one\n\ntwo\nlines\n\nthree",
            4,
            "one\n\nthree",
            "\ntwo\nlines\n",
        ),
        (
            "| a |\n|---|\n| 1 |\n\n^t\n\nend\n",
            3,
            "end\n",
            "\n| a |\n|---|\n| 1 |\n\n^t\n",
        ),
        (
            "a\n\n```\n# x\n\n- y\n```\n",
            6,
            "a\n",
            "\n```\n# x\n\n- y\n```\n",
        ),
        (
            "\u{feff}# One\r\ntext\r\n## Two\r\n# Three\r\n",
            1,
            "\u{feff}# Three\r\n",
            "\n### One\ntext\n#### Two\n",
        ),
    ] {
        let sandbox = vault(&[("A.md", source), ("B.md", "## In\n- old\n\n## Other\n")]);
        done(
            &sandbox,
            "extract",
            json!({"path": "A", "line": line, "to": "B", "under": "In"}),
        );
        assert_eq!(sandbox.read("A.md"), rest);
        assert_eq!(
            sandbox.read("B.md"),
            format!("## In\n- old\n{moved}\n## Other\n")
        );
    }
}

#[test]
fn a_card_moves_between_the_lanes_of_its_board() {
    let board = |lanes| {
        format!("---\nkanban-plugin: board\n---\n{lanes}\n%% kanban:settings\n```\n{{}}\n```\n%%")
    };
    let sandbox = vault(&[(
        "B.md",
        &board("## Do\n- [ ] a ^a\n- [ ] b\n\n## Done\n- [x] c\n"),
    )]);
    done(
        &sandbox,
        "extract",
        json!({"path": "B", "heading": "^a", "to": "B", "under": "Done"}),
    );
    done(
        &sandbox,
        "extract",
        json!({"path": "B", "line": 5, "to": "B", "under": "Later"}),
    );
    assert_eq!(
        sandbox.read("B.md"),
        board("## Do\n\n## Done\n- [x] c\n- [ ] a ^a\n\n## Later\n- [ ] b\n")
    );
}

#[test]
fn line_numbers_stay_as_they_were_read_while_a_job_works_through_them() {
    let sandbox = vault(&[(
        "A.md",
        "- [ ] a\n\t- [ ] a1\n- [x] done\n- [ ] b\n- [ ] b\nend\n"
            .replace("end", "\nend")
            .as_str(),
    )]);
    run(
        &sandbox,
        "vault",
        r#"{% for t in tasks(folder="A.md") %}{{ extract(path=t.path, line=t.line, to="B") }}{% endfor %}"#,
    );
    assert_eq!(sandbox.read("A.md"), "- [x] done\n\nend\n");
    assert_eq!(
        sandbox.read("B.md"),
        "- [ ] a\n\t- [ ] a1\n- [ ] b\n- [ ] b\n"
    );
}

#[test]
fn a_waiting_extraction_finds_its_lines_again_or_does_nothing() {
    let body = r#"{{ extract(path="A", lines=[1, 3], to="B") }}"#;
    let sandbox = vault(&[("A.md", "- [ ] a\n- [ ] b\n- [ ] c\n"), ("B.md", "B\n")]);
    run(&sandbox, "ask", body);
    assert_has(
        &sandbox.read(&sandbox.approval_note()),
        "Move 2 items from A.md to B.md",
    );
    sandbox.write("A.md", "New.\n\n- [ ] a\n\t- child\n- [ ] b\n- [ ] c\n");
    approve(&sandbox);
    assert_eq!(sandbox.read("B.md"), "B\n\n- [ ] a\n\t- child\n- [ ] c\n");

    run(&sandbox, "ask", body);
    let before = sandbox.write("A.md", "New.\n\n- [x] b\n").owner_files();
    assert_has(&approve(&sandbox), "changed meanwhile");
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn text_does_not_move_into_a_note_that_sync_has_emptied() {
    let sandbox = vault(&[("A.md", "- [ ] a\n"), ("B.md", "All my text.\n")]);
    run(
        &sandbox,
        "ask",
        r#"{{ extract(path="A", line=1, to="B") }}"#,
    );
    let before = sandbox.write("B.md", "").owner_files();
    approve(&sandbox);
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn a_model_moves_a_link_to_a_private_note_without_learning_of_it() {
    let sandbox = vault(&[
        ("A.md", "## Call [[Dentist]]\nsoon ^s\n"),
        ("Journal/Dentist.md", "hush [[A#^s]]\n"),
    ]);
    let calls = [
        json!({"path": "A", "heading": "Nope", "to": "B"}),
        json!({"path": "A", "line": 1, "to": "B"}),
    ];
    let model = ScriptedModel::playing(
        calls
            .map(|call| Turn::call("extract", call))
            .into_iter()
            .chain([Turn::say("Done.")])
            .collect::<Vec<_>>(),
    );
    sandbox.use_model(&model).configure("private: [Journal]");
    sandbox
        .job("Move", "allowed-tools: [extract]\npermission: vault", "Go.")
        .ok(&["run", "Move"]);
    assert_eq!(sandbox.read("B.md"), "## Call [[Dentist]]\nsoon ^s\n");
    assert_eq!(sandbox.read("Journal/Dentist.md"), "hush [[B#^s]]\n");
    let sent = String::from_utf8_lossy(&model.received().pop().unwrap().body).into_owned();
    assert_lacks(&sent, "Dentist");
    assert_lacks(&sent, "were repaired");
}

#[test]
fn an_unclear_call_is_refused() {
    let sandbox = vault(&[
        ("A.md", "---\na: 1\n---\n# H\n\ntext\n"),
        ("X/N.md", "x"),
        ("Y/N.md", "y"),
    ]);
    sandbox.configure("private: [Journal]");
    for (arguments, cause) in [
        (json!({"path": "A", "to": "B"}), "either"),
        (
            json!({"path": "A", "line": 4, "heading": "H", "to": "B"}),
            "either",
        ),
        (
            json!({"path": "A", "line": 2, "to": "B"}),
            "line 2 is in no",
        ),
        (json!({"path": "A", "line": 9, "to": "B"}), "no line 9"),
        (json!({"path": "A", "line": 6, "to": "N"}), "no single file"),
        (
            json!({"path": "A", "line": 6, "to": "X/"}),
            "must name a note",
        ),
        (
            json!({"path": "A", "line": 6, "to": "B.canvas"}),
            "not a note",
        ),
        (json!({"path": "A", "line": 6, "to": "Journal/B"}), "denied"),
        (
            json!({"path": "A", "line": 6, "to": "daily"}),
            "does not exist yet",
        ),
    ] {
        assert_has(&refused(&sandbox, "extract", arguments), cause);
    }
}
