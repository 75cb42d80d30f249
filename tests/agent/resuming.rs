//! A run that was stopped or killed goes on from its transcript.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{NOTE, append, read, run_note, vault_with_job};
use crate::support::{Response, Running, Sandbox, ScriptedModel, Turn, assert_has, wait_until};

/// Leaves the first request for this turn hanging.
fn stalling_once_at(turn: usize) -> ScriptedModel {
    let stalled = AtomicBool::new(false);
    let script = [
        read("Vet.md"),
        append("First."),
        append("Second."),
        Turn::say("See [E1]."),
    ];
    ScriptedModel::new(move |chat| {
        if chat.turn() == turn && !stalled.swap(true, Ordering::SeqCst) {
            return Turn::Respond(Response::Stall);
        }
        script[chat.turn()].clone()
    })
}

fn interrupted(model: &ScriptedModel, turn: usize, interrupt: fn(&mut Running)) -> Sandbox {
    let sandbox = vault_with_job(model, "");
    sandbox.write("Vet.md", "The cat is ill.\n");
    let mut running = Running::start(&mut sandbox.command(&["run", "Work"]));
    wait_until("the hanging request", || model.count() > turn);
    interrupt(&mut running);
    assert_eq!(sandbox.read("Dentist.md"), NOTE);
    sandbox
}

fn finishes_after(turn: usize, interrupt: fn(&mut Running)) {
    let model = stalling_once_at(turn);
    let sandbox = interrupted(&model, turn, interrupt);
    sandbox.ok(&["run", "--due"]);

    let chats = model.chats();
    assert_eq!(chats.len(), 5, "only the request in flight is repeated");
    assert_eq!(chats[turn].0, chats[turn + 1].0);
    let note = sandbox.read("Dentist.md");
    assert_eq!(
        (
            note.matches("First.").count(),
            note.matches("Second.").count()
        ),
        (1, 1),
        "{note}"
    );
    assert_has(&run_note(&sandbox), "See [[Vet]].");
}

#[test]
fn a_kill_in_any_turn_repeats_one_request() {
    (0..4).for_each(|turn| finishes_after(turn, Running::kill));
}

#[test]
fn a_shutdown_parks_the_run() {
    finishes_after(2, |running| assert!(running.stop().code().is_some()));
}

#[test]
fn a_note_made_private_meanwhile_is_not_sent_again() {
    let model = stalling_once_at(2);
    let sandbox = interrupted(&model, 2, Running::kill);
    sandbox
        .configure("private: [Vet.md]")
        .run(&["run", "--due"]);

    assert!(
        model.received()[3..]
            .iter()
            .all(|request| !request.text().contains("cat is ill"))
    );
    assert_has(&run_note(&sandbox), "private now");
}

/// Whether a run that listed `Vet.md`, and was then killed, goes on after `meanwhile`.
fn goes_on_after(meanwhile: fn(&Sandbox)) -> bool {
    let stalled = AtomicBool::new(false);
    let model = ScriptedModel::new(move |chat| match chat.turn() {
        0 => Turn::call("list", json!({})),
        _ if !stalled.swap(true, Ordering::SeqCst) => Turn::Respond(Response::Stall),
        _ => Turn::say("Done."),
    });
    let sandbox = vault_with_job(&model, "");
    sandbox.configure("private: [Journal, Health]");
    sandbox
        .write("Vet.md", "The cat is ill.\n")
        .write("Journal/Old.md", "Old.\n");
    let mut running = Running::start(&mut sandbox.command(&["run", "Work"]));
    wait_until("the hanging request", || model.count() > 1);
    running.kill();
    assert_has(&model.received()[1].text(), "Vet");
    meanwhile(&sandbox);
    sandbox.run(&["run", "--due"]);
    let went_on = model.count() > 2;
    assert_eq!(run_note(&sandbox).contains("private now"), !went_on);
    went_on
}

#[test]
fn a_listed_name_is_not_sent_again_once_it_is_private() {
    assert!(!goes_on_after(|sandbox| {
        sandbox.configure("private: [Journal, Health, Vet.md]");
    }));
    assert!(!goes_on_after(|sandbox| {
        let vault = sandbox.vault();
        fs::rename(vault.join("Vet.md"), vault.join("Journal/Vet.md")).unwrap();
    }));
    assert!(goes_on_after(|sandbox| {
        sandbox
            .configure("private: [Journal]")
            .write("Journal/New.md", "New.\n");
    }));
}
