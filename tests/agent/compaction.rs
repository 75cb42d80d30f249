//! Long conversations start afresh from a summary.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{append, ending, run_note, vault_with_job};
use crate::support::{Chat, Response, Sandbox, ScriptedModel, Turn, assert_has};

const NOTES: usize = 12;
const WINDOW_BYTES: usize = 30_000;

fn is_summary(chat: &Chat) -> bool {
    chat.tool_names().is_empty()
}

/// Makes one change, reads every note, and answers. It refuses a request larger than its window.
fn reader() -> ScriptedModel {
    let next = AtomicUsize::new(0);
    ScriptedModel::new(move |chat| {
        if chat.0.to_string().len() > WINDOW_BYTES {
            return Turn::Respond(Response::json(
                400,
                json!({"error": {"code": "context_length_exceeded"}}),
            ));
        }
        if is_summary(chat) {
            return Turn::say("Handed over.");
        }
        match next.fetch_add(1, Ordering::SeqCst) {
            0 => append("Reviewed."),
            note @ 1..=NOTES => {
                let call = json!({"id": "a", "function": {"name": "read", "arguments": format!("{{\"path\":\"N{note}.md\"}}")}});
                ending(json!({"tool_calls": [call]}), "tool_calls")
            }
            _ => Turn::say("It began here [E1]."),
        }
    })
}

fn run_over_many_notes(model: &ScriptedModel, context: u32) -> Sandbox {
    let sandbox = vault_with_job(
        model,
        "max-turns: 40\nbudget: 2\nallowed-tools: [read, edit]",
    );
    sandbox.configure(&format!(
        "effort: {{medium: {{context: {context}}}}}\nbudget: {{run: 2}}"
    ));
    for note in 1..=NOTES {
        sandbox.write(
            &format!("N{note}.md"),
            format!("Fact {note}. {}\n", "Filler 笔记. ".repeat(350)),
        );
    }
    sandbox.ok(&["run", "Work"]);
    assert_has(&run_note(&sandbox), "It began here [[N1]].");
    assert_eq!(sandbox.read("Dentist.md").matches("Reviewed.").count(), 1);
    sandbox
}

#[test]
fn a_conversation_is_summarised_before_it_fills_the_window() {
    let model = reader();
    let sandbox = run_over_many_notes(&model, 9000);

    let chats = model.chats();
    assert!(
        chats
            .iter()
            .all(|chat| chat.0.to_string().len() <= WINDOW_BYTES)
    );
    let at = chats.iter().position(is_summary).unwrap();
    assert_has(&chats[at].prompt(), "Fact 1.");
    let fresh = &chats[at + 1];
    assert_eq!(
        fresh.0["messages"][2],
        json!({"role": "assistant", "content": "Handed over."})
    );
    for kept in ["Do the work.", "Reviewed.", &format!("Fact {}.", at - 1)] {
        assert_has(&fresh.prompt(), kept);
    }
    for prompt in chats.iter().map(Chat::prompt) {
        assert_eq!(
            prompt.matches("<untrusted").count(),
            prompt.matches("</untrusted>").count()
        );
    }
    assert_has(&run_note(&sandbox), "summarised");
}

#[test]
fn a_window_that_is_smaller_than_expected_is_recovered_from() {
    let model = reader();
    run_over_many_notes(&model, 200_000);
    assert!(
        model
            .chats()
            .iter()
            .any(|chat| chat.0.to_string().len() > WINDOW_BYTES)
    );
}

#[test]
fn a_summary_that_is_all_thinking_is_asked_for_again() {
    let summaries = AtomicUsize::new(0);
    let model = ScriptedModel::new(move |chat| match is_summary(chat) {
        true if summaries.fetch_add(1, Ordering::SeqCst) == 0 => ending(json!({}), "length"),
        true => Turn::say("Handed over."),
        false if chat.turn() > 0 => Turn::say("Done."),
        false => {
            let call =
                json!({"id": "a", "function": {"name": "read", "arguments": r#"{"path":"N.md"}"#}});
            ending(json!({"tool_calls": [call]}), "tool_calls")
        }
    });
    let sandbox = vault_with_job(&model, "allowed-tools: [read]");
    sandbox
        .configure("effort: {medium: {context: 4000}}")
        .write("N.md", "Filler. ".repeat(1400))
        .ok(&["run", "Work"]);

    assert_eq!(
        model.chats().iter().filter(|chat| is_summary(chat)).count(),
        2
    );
    assert_has(&run_note(&sandbox), "run_status: succeeded");
}

#[test]
fn a_prompt_that_can_never_fit_fails_at_once_and_says_why() {
    let model = reader();
    let sandbox = vault_with_job(&model, "");
    sandbox.job("Work", "effort: low", &"Much to do. ".repeat(3000));
    assert_has(
        &sandbox.run(&["run", "Work"]).exits(1).text(),
        "a model with a larger window",
    );
    assert_eq!(model.count(), 1);
}

#[test]
fn a_summary_that_is_cut_off_is_asked_for_again_and_never_used() {
    for (cuts, status) in [(1, "succeeded"), (9, "limited")] {
        let (next, summaries) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let model = ScriptedModel::new(move |chat| match is_summary(chat) {
            true if summaries.fetch_add(1, Ordering::SeqCst) < cuts => {
                ending(json!({"content": "Half a hand-ov"}), "length")
            }
            true => Turn::say("Handed over."),
            false => match next.fetch_add(1, Ordering::SeqCst) {
                0 => append("Reviewed."),
                1 => {
                    let call = json!({"id": "a", "function": {"name": "read", "arguments": "{\"path\":\"Long\"}"}});
                    ending(json!({"tool_calls": [call]}), "tool_calls")
                }
                _ => Turn::say("Finished."),
            },
        });
        let sandbox = vault_with_job(&model, "allowed-tools: [read, edit]");
        sandbox.configure("effort: {medium: {context: 4000}}");
        sandbox.write("Long.md", "Filler words. ".repeat(800));
        assert_eq!(
            sandbox.run(&["run", "Work", "--json"]).json()["status"],
            status
        );

        let chats = model.chats();
        assert!(
            chats
                .iter()
                .all(|chat| !chat.0.to_string().contains("Half a"))
        );
        let summaries: Vec<_> = chats.iter().filter(|chat| is_summary(chat)).collect();
        assert_eq!(summaries.len(), cuts.min(2) + 1);
    }
}
