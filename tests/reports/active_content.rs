use vaultrun::markdown::{ActiveContent, added_active_content};

use crate::support::{files_below, outside_data};

#[test]
fn whatever_runs_or_loads_is_found() {
    let block = |language: &str| ActiveContent::CodeBlock(language.into());
    let html = |tag: &str| ActiveContent::Html(tag.into());
    for (text, expected) in [
        ("```\n<%+ tp.file.title %>\n```", ActiveContent::Templater),
        ("`$= dv.current()`", ActiveContent::InlineQuery),
        (
            "---\ncover:\n  - https://e.example/a\n---\n",
            ActiveContent::RemoteImage,
        ),
        (
            "---\n\"banner\": >-\n  https://e.example/a\n---\n",
            ActiveContent::RemoteImage,
        ),
        (
            "---\nexcalidraw-onload-script: run()\n---\n",
            ActiveContent::Script,
        ),
        ("```js\n\n= this.file.name\n```", ActiveContent::InlineQuery),
        ("> - ~~~dataviewjs\r\n>   x\r\n>   ~~~", block("dataviewjs")),
        ("```tasks\nfilter by function true\n```", block("tasks")),
        ("<div>\n```dataview\nlist\n```", block("dataview")),
        ("![](HTTPS://x.test/a)", ActiveContent::RemoteImage),
        ("![a][r]\n\n[r]: //x.test/a", ActiveContent::RemoteImage),
        ("![](h&#116;tps://x.test)", ActiveContent::RemoteImage),
        ("![](https://x.test/a b)", ActiveContent::RemoteImage),
        (
            "$$\n```\n$$\n![](https://x.test)\n```",
            ActiveContent::RemoteImage,
        ),
        (
            "---\ncover: https://x.test/a\n---\n",
            ActiveContent::RemoteImage,
        ),
        ("<IMG alt=\">\"\nSRC = x>", html("img")),
        ("<p style=\"background:u\\72l(//x.test)\">", html("p")),
        ("<a onmouseover=f()>", html("a")),
        ("<iframe>", html("iframe")),
        (
            r#"{"nodes":[{"type":"link","url":"https://x.test"}]}"#,
            ActiveContent::WebCard,
        ),
        (
            r#"{"nodes":[{"text":"```dataviewjs\nx\n```"}]}"#,
            block("dataviewjs"),
        ),
        (
            "formulas:\n  a: image(\"https://x.test/\" + file.name)",
            ActiveContent::Formula,
        ),
    ] {
        assert_eq!(added_active_content("", text), Some(expected), "{text}");
    }
}

#[test]
fn ordinary_text_needs_no_approval() {
    for text in [
        "[a link](https://x.test) <https://x.test/?src=a> ![[photo.png]] ![[Note]] ![](photo.png)",
        "`x` = 5, a <b and c> d, `==`, <span style=\"color:red\">red</span>",
        "```html\n<img src=\"https://x.test\">\n```\n`![](https://x.test)`",
        "```mermaid\npie\n\"a\": 1\n```",
        "---\nsource: https://x.test\n---\n- [ ] a task",
    ] {
        assert_eq!(added_active_content("", text), None, "{text}");
    }
}

#[test]
fn only_what_is_new_counts() {
    let before = "```dataviewjs\ndv.list([1])\n```\n![](https://x.test/a)\n`<img src=//x.test>`\n";
    assert_eq!(
        added_active_content(before, &format!("More.\n\n{before}More.")),
        None
    );
    assert_eq!(
        added_active_content(before, &before.replace('\n', "\r\n")),
        None
    );
    for after in [
        before.replace("[1]", "[fetch(1)]"),
        before.replace("test/a", "test/a?secret"),
        before.replace("`<", "<"),
        before.repeat(2),
    ] {
        assert!(added_active_content(before, &after).is_some(), "{after}");
    }
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn appending_a_sentence_to_a_real_note_needs_no_approval() {
    let mut flagged = Vec::new();
    for vault in ["kepano", "tasks-demo", "knowledge-garden"] {
        for (path, bytes) in files_below(&outside_data(vault)) {
            let before = String::from_utf8_lossy(&bytes);
            let after = format!("{before}\n\nSee also [[Other]].\n");
            if path.ends_with(".md")
                && let Some(found) = added_active_content(&before, &after)
            {
                flagged.push((path, found));
            }
        }
    }
    // In a few notes a script or query is left open, so the sentence would become part of it.
    assert!(flagged.len() <= 5, "{flagged:#?}");
}
