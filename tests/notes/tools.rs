//! The tools that change the vault, through the real program.

use serde_json::{Value, json};
use vaultrun::tools::TOOLS;

use crate::support::{Finished, Sandbox, assert_has};

fn call(sandbox: &Sandbox, tool: &str, arguments: Value) -> Finished {
    sandbox.run(&[
        "tool",
        tool,
        &arguments.to_string(),
        "--permission",
        "vault",
    ])
}

#[track_caller]
fn done(sandbox: &Sandbox, tool: &str, arguments: Value) {
    call(sandbox, tool, arguments).exits(0);
}

/// The message of a call that must fail and change nothing.
#[track_caller]
fn refused(sandbox: &Sandbox, tool: &str, arguments: Value) -> String {
    let before = sandbox.owner_files();
    let message = call(sandbox, tool, arguments).exits(1).text();
    assert_eq!(sandbox.owner_files(), before);
    message
}

fn names(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .owner_files()
        .into_keys()
        .filter(|name| !name.starts_with('.'))
        .collect()
}

#[test]
fn the_default_tools_describe_themselves_in_4500_bytes() {
    let specs = TOOLS
        .iter()
        .filter(|tool| tool.offer.is_default())
        .map(|tool| tool.spec());
    let size: usize = specs.map(|spec| json!({"name": spec.name, "description": spec.description, "parameters": spec.parameters}).to_string().len()).sum();
    println!("{size} bytes");
    assert!(size <= 4_500, "{size}");
}

#[test]
fn create_makes_notes_and_folders_with_names_that_every_device_accepts() {
    let sandbox = Sandbox::new();
    sandbox.write("Inbox/Cafe\u{301}.md", "mine");
    done(
        &sandbox,
        "create",
        json!({"path": "inbox/Node.js", "content": "Text", "properties": {"rating": 4}}),
    );
    done(&sandbox, "create", json!({"path": "Empty/"}));
    assert_eq!(
        sandbox.read("Inbox/Node.js.md"),
        "---\nrating: 4\n---\nText"
    );
    assert!(sandbox.vault().join("Empty").is_dir());
    for (arguments, cause) in [
        (json!({"path": "INBOX/café"}), "already exists"),
        (json!({"path": "What?"}), "`?`"),
        (json!({"path": "aux"}), "Windows"),
        (json!({"path": "../Out"}), "outside the vault"),
        (
            json!({"path": "A", "content": "---\na: b: c\n---\n"}),
            "invalid frontmatter",
        ),
        (
            json!({"path": "A.canvas", "content": "{"}),
            "not a valid canvas",
        ),
        (json!({"path": "A/", "content": "lost?"}), "folder"),
        (
            json!({"path": "A", "template": "Nope"}),
            "fleeting, literature, permanent",
        ),
    ] {
        assert_has(&refused(&sandbox, "create", arguments), cause);
    }
}

#[test]
fn create_fills_the_vaults_template_and_not_the_content() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".obsidian/templates.json",
        r#"{"folder": "Templates", "dateFormat": "[today]"}"#,
    );
    sandbox.write(
        "Templates/Book Template.md",
        "---\r\n# keep\r\ntags: [book]\r\nadded: {{date}}\r\nrating:\r\n---\r\n# {{title}}\r\n",
    );
    let content = "---\ntags: [sf]\n---\nAbout {{title}}.\n";
    done(
        &sandbox,
        "create",
        json!({"path": "Dune", "template": "book", "content": content, "properties": {"rating": 5}}),
    );
    assert_eq!(
        sandbox.read("Dune.md"),
        "---\r\n# keep\r\ntags: [book, sf]\r\nadded: today\r\nrating: 5\r\n---\r\n# Dune\r\nAbout {{title}}.\r\n"
    );
}

#[test]
fn the_three_note_types_need_no_template_folder_and_can_be_overridden() {
    let sandbox = Sandbox::new();
    for kind in ["fleeting", "literature", "permanent"] {
        done(
            &sandbox,
            "create",
            json!({"path": format!("A {kind}"), "template": kind, "content": "An idea."}),
        );
        let text = sandbox.read(&format!("A {kind}.md"));
        assert!(
            text.starts_with(&format!("---\ntype: {kind}\ncreated: 2"))
                && text.contains("\nAn idea.\n"),
            "{text}"
        );
    }
    done(
        &sandbox,
        "create",
        json!({"path": "B", "template": "literature", "content": "# B\n\nQuote", "properties": {"author": "Darwin", "year": 1859}}),
    );
    assert_has(
        &sandbox.read("B.md"),
        "source_title:\nauthor: Darwin\nyear: 1859\nsource:\n---\n# B\n\nQuote\n",
    );
    sandbox.write(
        "Automation/Templates/note-types/fleeting.md",
        "Mine: {{content}}!",
    );
    done(
        &sandbox,
        "create",
        json!({"path": "C", "template": "fleeting", "content": "x"}),
    );
    assert_eq!(sandbox.read("C.md"), "Mine: x!");
}

#[test]
fn daily_means_todays_note_by_the_vaults_settings() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".obsidian/daily-notes.json",
        r#"{"folder": "Days", "format": "[this]/[day]", "template": "Start"}"#,
    );
    sandbox.write("Start.md", "# {{title}}\n\n## Log\n\n## End\n");
    let log = json!({"path": "daily", "heading": "Log", "new": "- woke"});
    assert_has(
        &refused(&sandbox, "edit", log.clone()),
        "Days/this/day.md, does not exist yet",
    );
    done(&sandbox, "create", json!({"path": "daily"}));
    done(&sandbox, "edit", log);
    assert_eq!(
        sandbox.read("Days/this/day.md"),
        "# day\n\n## Log\n- woke\n\n## End\n"
    );
}

#[test]
fn edit_and_properties_change_only_their_own_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "d/N.md",
        "\u{feff}---\r\ntags: ['a'] # c\r\n---\r\none\r\ntwo\r\ntwo",
    );
    done(
        &sandbox,
        "edit",
        json!({"path": "[[N]]", "old": "two", "new": "2\n2", "line": 5}),
    );
    done(
        &sandbox,
        "edit",
        json!({"path": "d/n", "old": "", "new": "end", "heading": "", "line": 0}),
    );
    done(
        &sandbox,
        "properties",
        json!({"path": "N", "add_tags": "#b, c", "set": {"done": true}}),
    );
    assert_eq!(
        sandbox.read("d/N.md"),
        "\u{feff}---\r\ntags: ['a', 'b', 'c'] # c\r\ndone: true\r\n---\r\none\r\n2\r\n2\r\ntwo\r\nend"
    );
}

#[test]
fn edits_that_could_do_harm_are_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    sandbox
        .write("N.md", "---\na: 1\n---\nx\nx\n")
        .write("Latin.md", b"caf\xe9")
        .write("C.canvas", "{}")
        .write("B.base", "views: []\n");
    assert_has(
        &refused(
            &sandbox,
            "edit",
            json!({"path": "N", "old": "x", "new": "y"}),
        ),
        "line 4: x; line 5: x",
    );
    assert_has(
        &refused(
            &sandbox,
            "edit",
            json!({"path": "N", "old": "1", "new": "["}),
        ),
        "invalid frontmatter",
    );
    assert_has(
        &refused(&sandbox, "edit", json!({"path": "Latin", "new": "more"})),
        "Latin.md is not UTF-8",
    );
    assert_has(
        &refused(&sandbox, "edit", json!({"path": "C.canvas", "new": "more"})),
        "not a valid canvas",
    );
    assert_has(
        &refused(
            &sandbox,
            "edit",
            json!({"path": "B.base", "old": "]", "new": ""}),
        ),
        "not valid YAML",
    );
    assert_has(
        &refused(
            &sandbox,
            "properties",
            json!({"path": "C.canvas", "set": {"a": 1}}),
        ),
        "only a markdown note",
    );
}

#[test]
fn move_takes_notes_attachments_and_folders() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Inbox/A.md", "![](../pic.png)")
        .write("pic.png", b"\x89PNG")
        .write("Notes/Index.md", "[[Inbox/A]] ![[pic.png]]");
    sandbox.write(
        "Map.canvas",
        r#"{"nodes":[{"id":"1","type":"file","file":"Inbox/A.md"}]}"#,
    );
    done(&sandbox, "move", json!({"from": "A", "to": "notes"}));
    done(
        &sandbox,
        "move",
        json!({"from": "Notes/A.md", "to": "Notes/v1.2"}),
    );
    done(
        &sandbox,
        "move",
        json!({"from": "pic.png", "to": "Media/photo"}),
    );
    done(
        &sandbox,
        "move",
        json!({"from": "Notes/", "to": "Archive/2026/"}),
    );
    done(&sandbox, "move", json!({"from": "Index", "to": "/"}));
    assert_eq!(
        names(&sandbox),
        [
            "Archive/2026/v1.2.md",
            "Index.md",
            "Map.canvas",
            "Media/photo.png"
        ]
    );
    assert_eq!(sandbox.read("Index.md"), "[[v1.2]] ![[photo.png]]");
    assert_eq!(sandbox.read("Archive/2026/v1.2.md"), "![](photo.png)");
    assert_has(
        &sandbox.read("Map.canvas"),
        r#""file":"Archive/2026/v1.2.md""#,
    );

    sandbox.write("Media.md", "");
    assert_has(
        &refused(&sandbox, "move", json!({"from": "Media", "to": "X"})),
        "could be",
    );
    assert_has(
        &refused(&sandbox, "move", json!({"from": "Index", "to": "media.md"})),
        "already exists",
    );
    assert_has(
        &refused(
            &sandbox,
            "move",
            json!({"from": "Index", "to": "Index.txt"}),
        ),
        "file type",
    );
}

#[test]
fn delete_waits_for_approval_or_uses_the_trash() {
    let sandbox = Sandbox::new();
    sandbox.write("N.md", "text").write("Other.md", "[[N]]");
    done(&sandbox, "delete", json!({"path": "N"}));
    assert!(sandbox.exists("N.md") && sandbox.approval_notes().len() == 1);
    sandbox.configure("max-permission: full");
    sandbox.ok(&[
        "tool",
        "delete",
        r#"{"path": "Other"}"#,
        "--permission",
        "full",
    ]);
    assert_eq!(
        (
            sandbox.exists("Other.md"),
            sandbox.read(".trash/Other.md").as_str()
        ),
        (false, "[[N]]")
    );
}

#[test]
fn a_patch_changes_all_of_its_files_or_none() {
    let sandbox = Sandbox::new();
    sandbox.configure("deny: [\"edit(Locked/**)\"]");
    sandbox
        .write("A.md", "one\r\ntwo\r\n")
        .write("B.md", "[[A]]\n")
        .write("Locked/L.md", "x\n");
    let patch = |last: &str| json!({"patch": format!("*** Begin Patch\n*** Add File: New.md\n+made\n*** Update File: A.md\n*** Move to: d/C.md\n@@\n one\n-two\n+2\n{last}*** End Patch")});
    assert_has(
        &refused(&sandbox, "patch", patch("*** Update File: B.md\n-absent\n")),
        "B.md: hunk 1",
    );
    assert_has(
        &refused(
            &sandbox,
            "patch",
            patch("*** Update File: Locked/L.md\n-x\n"),
        ),
        "denied",
    );
    assert_has(
        &refused(&sandbox, "patch", patch("*** Add File: ../Out.md\n+x\n")),
        "outside the vault",
    );
    done(&sandbox, "apply_patch", patch(""));
    assert_eq!(
        ["New.md", "d/C.md", "B.md"].map(|name| sandbox.read(name)),
        ["made\n", "one\r\n2\r\n", "[[C]]\n"]
    );
}

#[test]
fn canvas_creates_and_edits() {
    let sandbox = Sandbox::new();
    sandbox.write("d/N.md", "");
    let nodes = json!([{"id": "a", "text": "Idea"}, {"id": "b", "file": "[[N]]"}]);
    done(
        &sandbox,
        "canvas",
        json!({"path": "Map", "nodes": nodes, "edges": [{"id": "e", "fromNode": "a", "toNode": "b"}]}),
    );
    done(
        &sandbox,
        "canvas",
        json!({"path": "Map.canvas", "nodes": [{"id": "a", "color": "4"}], "remove": ["e"]}),
    );
    let canvas: Value = serde_json::from_str(&sandbox.read("Map.canvas")).unwrap();
    assert_eq!(
        json!([
            canvas["nodes"][0]["color"],
            canvas["nodes"][1]["file"],
            canvas["edges"]
        ]),
        json!(["4", "d/N.md", []])
    );
    assert_has(
        &refused(
            &sandbox,
            "canvas",
            json!({"path": "Map", "nodes": [{"file": "Absent"}]}),
        ),
        "no file",
    );
}

#[test]
fn tags_and_aliases_are_written_as_the_lists_that_obsidian_reads() {
    let sandbox = Sandbox::new();
    sandbox.write("N.md", "");
    done(
        &sandbox,
        "properties",
        json!({"path": "N", "set": {"tags": "a, b", "aliases": "Lee, Ann"}}),
    );
    assert_eq!(
        sandbox.read("N.md"),
        "---\ntags:\n  - a\n  - b\naliases:\n  - Lee, Ann\n---\n"
    );
    assert_has(
        &refused(
            &sandbox,
            "properties",
            json!({"path": "N", "set": {"tags": ["two words"]}}),
        ),
        "not a valid tag",
    );
}
