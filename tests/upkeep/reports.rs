use serde_json::{Value, json};

use super::{run, vault};
use crate::support::{Sandbox, assert_has, assert_lacks};

fn column(sandbox: &Sandbox, report: &str, name: &str) -> Vec<Value> {
    let rows = sandbox.json(&["tool", "list", &json!({"show": [report]}).to_string()]);
    (rows.as_array().unwrap().iter().map(|row| row[name].clone())).collect()
}

#[test]
fn unlinked_mentions_can_be_linked_one_by_one_without_a_model() {
    let spared = "---\nabout: Mint\n---\n# Mint\n`Mint` #Mint https://x.org/Mint [Mint](https://x.org) Minty peppermint %% Mint %%\nMint:: 1\nmint.png Twin Dentist [[Sage|it]] Sage\n";
    let sandbox = vault(&[
        ("Mint.md", "Mint"),
        ("Mint tea.md", "---\naliases: [Tisane]\n---\n"),
        ("Sage.md", "s"),
        ("Café.md", "c"),
        ("笔记.md", "n"),
        ("X/Twin.md", "x"),
        ("Y/Twin.md", "y"),
        ("Journal/Dentist.md", "Mint hush"),
        ("Spared.md", spared),
        (
            "A.md",
            "Tisane or mint, `mint` and CAFE\u{301}.\r\nMint again. 我的笔记本\r\n\r\n| a |\r\n|---|\r\n| sage |\r\n",
        ),
    ]);
    sandbox.configure("private: [Journal]");
    assert_eq!(
        column(&sandbox, "unlinked-mentions", "target"),
        ["Mint tea.md", "Mint.md", "Café.md", "笔记.md", "Sage.md"]
    );
    let body = r#"{% for m in list(show="unlinked-mentions") | reverse %}{{ edit(path=m.path, line=m.line, old=m.old, new=m.new) }}{% endfor %}"#;
    run(&sandbox, "vault", body);
    assert_eq!(
        sandbox.read("A.md"),
        "[[Mint tea|Tisane]] or [[Mint|mint]], `mint` and [[Café|CAFE\u{301}]].\r\nMint again. 我的[[笔记]]本\r\n\r\n| a |\r\n|---|\r\n| [[Sage\\|sage]] |\r\n"
    );
    assert!(column(&sandbox, "unlinked-mentions", "target").is_empty());
}

#[test]
fn only_what_nothing_uses_is_an_unused_attachment() {
    let sandbox = vault(&[
        (
            "A.md",
            "```dataviewjs\nawait dv.view(\"js/one\")\ndv.view('js/cal', {})\ndv.io.csv(\"data.csv\")\n```\n<% tp.user.greet() %>\n",
        ),
        (
            "Report.md",
            "- `js/idle.js`\n- `idle.png`\nAn idle remark.\n",
        ),
        ("Journal/J.md", "`$= dv.view(\"js/mood\")`"),
        ("Books.base", "formulas:\n  c: image(\"blank.png\")\n"),
        ("js/one.js", "require('./lib.js')"),
        ("js/cal/view.css", "a { background: url(dots.png) }"),
        (".obsidian/community-plugins.json", r#"["banners"]"#),
        (
            ".obsidian/plugins/banners/data.json",
            r#"{"default": "banner.png"}"#,
        ),
        (
            ".obsidian/plugins/templater-obsidian/data.json",
            r#"{"user_scripts_folder": "user"}"#,
        ),
    ]);
    let others = "js/cal/view.js js/lib.js js/greet.js js/mood.js js/idle.js user/any.js data.csv blank.png dots.png banner.png job.png idle.png";
    for path in others.split(' ') {
        sandbox.write(path, path.replace('.', " "));
    }
    sandbox
        .configure("private: [Journal]")
        .job("See", "enabled: false", "![[job.png]]");
    assert_eq!(
        column(&sandbox, "unused-attachments", "path"),
        ["idle.png", "js/idle.js"]
    );
}

#[test]
fn a_task_names_the_listed_task_that_it_lies_under() {
    let list = "- [ ] a\n\t- plain\n\t\t- [x] b\n\t\t\t- [ ] c\n- plain\n\t- [ ] d\n";
    let rows = vault(&[("A.md", list)]).json(&["tool", "tasks", "{}"]);
    let parents = rows.as_array().unwrap().iter().map(|row| &row["parent"]);
    assert_eq!(json!(Vec::from_iter(parents)), json!([null, 1, null]));
}

#[test]
fn an_approval_sums_up_what_it_does_and_warns_of_nothing_routine() {
    let approval = |body: &str| {
        let sandbox = vault(&[
            (
                "A.md",
                "#a #b\n\n## Sand: fine\nx\n\n## [[B]]\ny\n\n## Clay\nz\n",
            ),
            ("B.md", "#a [[A#Sand fine]]\n"),
        ]);
        run(&sandbox, "ask", body);
        sandbox.read(&sandbox.approval_note())
    };
    assert_has(
        &approval(r#"{{ rename(tag="a", to="c") }}{{ rename(tag="b", to="d") }}"#),
        "Rename the tag “a” to “c” in 2 notes; Rename the tag “b” to “d” in 1 note",
    );
    let split = approval(
        r#"{% for line in [3, 6, 9] %}{{ extract(path="A", line=line, to="C") }}{% endfor %}"#,
    );
    assert_has(&split, "Move text: 3 changes to ");
    assert_has(&split, "1. Move “Sand: fine” from A.md");
    assert_has(&split, "2. Move 1 item from A.md");
    assert_lacks(&split, "Before you approve");
    assert_lacks(&split, "To stop being asked");
}
