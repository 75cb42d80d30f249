use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};
use vaultrun::markdown::{added_active_content, fenced, inert, inert_line, inert_report};

use super::views::awkward_text;
use crate::support::assert_lacks;

fn as_seen(text: &str) -> String {
    text.replace('\u{200B}', "")
}

#[test]
fn ordinary_markdown_is_unchanged() {
    for text in [
        "# Title\n\n**Bold**, ==marked==, 3 < 4, 50% and $5! See [[Note#Part|this]]: or [that](https://x.test/?a=b).",
        "- [ ] Approve the budget 📅 2026-01-02\n\t- [x] done\n\n![[photo.png|200]]",
        "| a | b |\n|---|---|\n| [[N\\|n]] | one<br>two |",
        "```rust\nlet names: HashMap<String, Vec<u8>> = f();\n```\nand `Vec<String>`",
        "```mermaid\nflowchart LR\n  A[Idea] --> B{Good?}\n```",
        "Claim.[^1]\n\n[^1]: Source.\n\n$$\nE = mc^2\n$$\n\n<https://x.test/a> [a](<My Note.md>)",
        "```python\nif rows[0]: pass\n```\n`vec![1]`",
        "> [!tip] 标题\n> 👩‍👩‍👧 می‌خواهم",
    ] {
        assert_eq!(inert(text), text);
    }
}

#[test]
fn dangerous_tokens_are_split_and_still_read_the_same() {
    for (text, token) in [
        ("![a](https://x.test/?q=secret)", "!["),
        ("![[a.png]](https://x.test)", "!["),
        ("![[Automation/Approvals/Other]]", "!["),
        ("<iframe src=\"https://x.test\"></iframe>", "<iframe"),
        ("```html\n<img src=//x.test>\n```", "<img"),
        ("<span style=\"display:none\">hidden</span>", "<span"),
        ("<!-- hidden -->", "<!--"),
        ("%%% hidden %%%", "%%"),
        ("```\n<%* app.vault.delete() %>\n```", "<%"),
        ("`$= dv.pages()`", "`$="),
        ("`` = this.file ``", " ="),
        ("```js\n$= dv.pages()\n```", "\n$="),
        ("[//]: # (hidden)", "]:"),
        ("[^unused]: hidden", "]:"),
        ("$\\phantom{hidden}$", "\\phantom"),
        ("[click](obsidian://new?file=x)", "]("),
    ] {
        assert_lacks(&inert(text), token);
        assert_eq!(as_seen(&inert(text)), text);
    }
}

#[test]
fn blocks_that_a_plugin_might_run_become_text() {
    assert_eq!(
        inert("> ~~~ DataviewJS\n> x\n> ~~~"),
        "> ~~~text  DataviewJS\n> x\n> ~~~"
    );
    assert_eq!(
        inert("```never-heard-of\nx\n```"),
        "```text never-heard-of\nx\n```"
    );
    let picture = "```mermaid\nflowchart\nA@{ img: \"https://x.test\" }\n```";
    assert!(inert(picture).starts_with("```text mermaid"));
}

#[test]
fn an_open_fence_is_closed() {
    assert_eq!(inert("````js\ncut off"), "````js\ncut off\n````");
}

#[test]
fn our_boxes_cannot_be_imitated_and_reports_hold_no_tasks() {
    assert_eq!(
        inert("- [✓] Approve\n> 1. [ ] Skip change 2"),
        "- ☑ Approve\n> 1. ☐ Skip change 2"
    );
    assert_eq!(
        inert_report("- [ ] Buy milk\n- [/] Paint"),
        "- ☐ Buy milk\n- ☑ Paint"
    );
    assert_eq!(inert_line("[x] a\n\nb | c"), "☑ a b \\| c");
}

#[test]
fn invisible_messages_and_reordering_are_shown() {
    assert_eq!(inert("a\u{E0041}\u{202E}\u{1B}b"), "a���b");
}

#[test]
fn long_runs_of_any_token_are_handled() {
    for token in [
        "<a ",
        "<a x=",
        "![",
        "![[",
        "```mermaid\n",
        "`",
        "[^",
        "]:",
        "<%",
        "<svg>",
        "> ",
        "~~~a ",
    ] {
        let text = token.repeat(100_000 / token.len());
        added_active_content("", &text);
        assert_eq!(added_active_content("", &inert(&text)), None, "{token}");
    }
}

/// What a CommonMark parser finds that acts or hides, by a route independent of `active.rs`.
fn live_elements(text: &str) -> Vec<String> {
    let parser = Parser::new_ext(text, Options::ENABLE_TABLES);
    let definitions = parser
        .reference_definitions()
        .iter()
        .map(|(label, _)| label.to_owned());
    let definitions: Vec<_> = definitions
        .filter(|label| !label.starts_with('^'))
        .collect();
    let live = parser.filter(|event| match event {
        Event::Start(Tag::Image { .. }) => true,
        Event::Html(html) | Event::InlineHtml(html) => {
            ["<!--", "<iframe ", "<iframe>", "<style>", "<span hidden>"]
                .iter()
                .any(|tag| html.contains(tag))
        }
        Event::Code(code) => code.trim().starts_with("$="),
        _ => false,
    });
    live.map(|event| format!("{event:?}"))
        .chain(definitions)
        .collect()
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn no_text_stays_active_wherever_it_lands(
        text in awkward_text(),
        opening in prop::sample::select(vec!["", "- ", "> ", "# ", "```\n", "$$\n", "<div>\n", "    "]),
    ) {
        for made in [inert(&text), inert_report(&text), inert_line(&text), fenced("diff", "@@", &text)] {
            let note = format!("{opening}{made}\n");
            prop_assert_eq!(added_active_content("", &note), None, "{:?}", note);
            prop_assert_eq!(live_elements(&note), Vec::<String>::new(), "{:?}", note);
            prop_assert!(!made.contains("<%") && !made.contains("%%"), "{:?}", made);
        }
    }

    #[test]
    fn no_text_adds_a_box_to_a_report_or_swallows_the_next_one(text in awkward_text()) {
        let item = format!("- {}", inert_line(&text));
        for made in [inert_report(&text), item, fenced("diff", "@@", &text)] {
            let note = format!("{made}\n\nOurs:\n\n- [ ] Approve\n");
            let boxes = Parser::new_ext(&note, Options::ENABLE_TASKLISTS)
                .into_offset_iter()
                .filter(|(event, _)| matches!(event, Event::TaskListMarker(_)));
            let ours = note.len() - "[ ] Approve\n".len();
            prop_assert_eq!(boxes.map(|(_, range)| range.start).collect::<Vec<_>>(), [ours], "{:?}", note);
        }
    }
}
