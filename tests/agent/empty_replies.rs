//! An empty reply is a fault, unless the model confirms it or has made a change.

use jiff::SignedDuration;

use super::{NOTE, append, run_note, vault_with_job};
use crate::support::{Chat, ScriptedModel, Turn, assert_has, assert_lacks};

fn is_asked_again(chat: &Chat) -> bool {
    chat.0.to_string().contains("NOTHING_TO_SAY")
}

#[test]
fn two_empty_replies_fail_the_run_and_its_note_is_tried_again() {
    for empty in ["", " \n", "<think>Hm.</think>"] {
        let model = ScriptedModel::playing([Turn::say(empty)]);
        let sandbox = vault_with_job(&model, "for-each: Dentist.md");
        sandbox.run(&["run", "--due"]);
        assert_eq!(model.count(), 2);
        assert_has(&run_note(&sandbox), "run_status: failed");
        assert_has(&run_note(&sandbox), "gave no answer");

        sandbox.due_in(SignedDuration::from_mins(5));
        assert_eq!(model.count(), 4);
    }
}

#[test]
fn the_word_for_no_answer_reaches_no_note() {
    for (second, written) in [
        ("NOTHING_TO_SAY", None),
        ("**nothing_to_say**.", None),
        ("## Answer\nNOTHING_TO_SAY", None),
        ("Monday.", Some("Monday.")),
        ("Monday.\nNOTHING_TO_SAY", Some("Monday.")),
    ] {
        let model = ScriptedModel::new(move |chat| {
            Turn::say(if is_asked_again(chat) { second } else { "" })
        });
        let sandbox = vault_with_job(&model, "output: Out\nmax-turns: 1\nallowed-tools: []");
        sandbox.ok(&["run", "Work"]);
        assert_eq!(model.count(), 2);
        assert_eq!(
            sandbox.try_read("Out.md").as_deref().map(str::trim),
            written
        );
        for note in sandbox.run_notes() {
            assert_lacks(&sandbox.read(&note).to_uppercase(), "TO_SAY");
        }
    }
}

#[test]
fn a_change_makes_up_for_an_empty_reply_unless_the_job_has_output() {
    let model = ScriptedModel::playing([append("Moved."), Turn::say("")]);
    let sandbox = vault_with_job(&model, "");
    sandbox.ok(&["run", "Work"]);
    assert_eq!(model.count(), 2);
    assert_has(&sandbox.read("Dentist.md"), "Moved.");

    let sandbox = vault_with_job(&model, "output: Out");
    sandbox.run(&["run", "Work"]).exits(1);
    assert!(is_asked_again(&model.chats()[4]));
    assert_eq!(sandbox.read("Dentist.md"), NOTE);
}
