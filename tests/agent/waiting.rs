//! A run's time limit and a stop also end a tool or a template that waits.

use serde_json::json;
use vaultrun::store::{Lock, Store};

use super::{append, run_note, vault_with_job};
use crate::support::{Running, Sandbox, ScriptedModel, Turn, assert_has, wait_until};

fn searching_model() -> ScriptedModel {
    ScriptedModel::playing([
        Turn::call("search", json!({"query": "dentist"})),
        Turn::say("Monday."),
    ])
}

/// No test lets go of it before the run has ended.
fn hold_index(sandbox: &Sandbox) -> Lock {
    Store::create_folder(&sandbox.state()).unwrap();
    Lock::wait(&sandbox.state(), "index").unwrap()
}

#[test]
fn the_timeout_ends_a_wait_for_the_index_and_the_run_has_failed() {
    let jobs = [
        ("timeout: 2s", "Look."),
        ("timeout: 1s", "{{ search(query='dentist') }}"),
        ("timeout: 1s\nmodel: none", "{{ search(query='dentist') }}"),
    ];
    for (properties, body) in jobs {
        let model = searching_model();
        let sandbox = vault_with_job(&model, "");
        let _held = hold_index(sandbox.job("Work", properties, body));
        Running::start(&mut sandbox.command(&["run", "Work"])).wait();

        assert_has(&run_note(&sandbox), "run_status: failed");
        assert_has(&run_note(&sandbox), "ran out of time");
    }
}

#[test]
fn a_stop_ends_a_wait_for_the_index_and_the_run_goes_on_later() {
    let model = searching_model();
    let sandbox = vault_with_job(&model, "");
    let held = hold_index(&sandbox);
    let mut running = Running::start(&mut sandbox.command(&["run", "Work"]));
    wait_until("the call", || model.count() > 0);
    assert!(running.stop().code().is_some());
    drop(held);
    sandbox.ok(&["run", "--due"]);

    assert_eq!(model.count(), 2);
    assert_has(&run_note(&sandbox), "Monday.");
}

#[test]
fn a_stop_ends_a_wait_for_any_other_lock_and_nothing_is_lost() {
    let sandbox = vault_with_job(&searching_model(), "");
    let (gate, opened) = std::sync::mpsc::channel();
    let state = sandbox.state();
    let model = ScriptedModel::new(move |chat| match chat.turn() {
        0 => append("Confirmed."),
        _ => {
            drop(gate.send(Lock::wait(&state, "apply").unwrap()));
            Turn::say("Done.")
        }
    });
    let mut running = Running::start(&mut sandbox.use_model(&model).command(&["run", "Work"]));
    let held = opened.recv().unwrap();
    assert!(running.stop().code().is_some());
    drop((held, opened));
    sandbox.ok(&["run", "--due"]);

    assert_eq!(model.count(), 2);
    assert_eq!(sandbox.read("Dentist.md").matches("Confirmed.").count(), 1);
}
