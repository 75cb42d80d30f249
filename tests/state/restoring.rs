//! The real program on a damaged state.

use serde_json::json;

use super::DAMAGES;
use crate::support::{Response, Running, Sandbox, ScriptedModel, Turn, assert_has, wait_until};

/// Two notes answered: one appended to at once, the other waiting for approval.
pub(super) fn worked_on(model: &ScriptedModel) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .use_model(model)
        .write("Inbox/A.md", "a\n")
        .write("Asked/B.md", "b\n");
    sandbox.job(
        "Apply",
        "for-each: Inbox\npermission: vault",
        "Extend Inbox/A.md.",
    );
    sandbox.job(
        "Ask",
        "for-each: Asked\npermission: ask",
        "Extend Asked/B.md.",
    );
    sandbox
}

pub(super) fn extending_model() -> ScriptedModel {
    ScriptedModel::new(|chat| {
        let path = match chat.prompt().contains("Extend Inbox") {
            true => "Inbox/A.md",
            false => "Asked/B.md",
        };
        match chat.turn() {
            0 => Turn::call("properties", json!({"path": path, "add_tags": ["seen"]})),
            _ => Turn::say("Done."),
        }
    })
}

#[test]
fn after_any_damage_nothing_is_repeated_or_forgotten() {
    for (name, damage) in DAMAGES {
        let model = extending_model();
        let sandbox = worked_on(&model);
        sandbox.ok(&["run", "--due"]);
        let seen = || ["cost", "runs", "approvals"].map(|command| sandbox.json(&[command]));
        let before = seen();
        damage(&sandbox.state());

        sandbox.ok(&["run", "--due"]);
        assert_eq!((model.count(), seen()), (4, before.clone()), "{name}");
        assert_has(&sandbox.status(), "was restored from its copy");
        sandbox.ok(&["approve", &sandbox.pending_id()]);
        assert_ne!(sandbox.read("Asked/B.md"), "b\n", "{name}");
        let applied = before[1]
            .as_array()
            .unwrap()
            .iter()
            .find(|run| run["job"] == "Apply");
        sandbox.ok(&["undo", applied.unwrap()["run_id"].as_str().unwrap()]);
        assert_eq!(sandbox.read("Inbox/A.md"), "a\n", "{name}");
    }
}

#[test]
fn what_a_killed_process_had_spent_survives_the_loss_of_the_database_and_its_log() {
    let model = ScriptedModel::playing([
        Turn::call("list", json!({})),
        Turn::Respond(Response::Stall),
    ]);
    let sandbox = Sandbox::new();
    sandbox.use_model(&model).job("Look", "", "Look around.");
    let running = Running::start(&mut sandbox.command(&["run", "Look"]));
    wait_until("the second request", || model.count() == 2);
    drop(running);
    DAMAGES[5].1(&sandbox.state());
    assert_eq!(sandbox.json(&["cost"])["total"]["requests"], 2);
}

#[test]
fn audit_finds_a_pass_by_its_id_or_the_tail_of_it() {
    let model = extending_model();
    let sandbox = worked_on(&model);
    sandbox.ok(&["run", "--due"]);
    for run in sandbox.json(&["runs"]).as_array().unwrap() {
        let id = run["run_id"].as_str().unwrap();
        let all = sandbox.json(&["audit", "--job", run["job"].as_str().unwrap()]);
        for name in [id, &id[id.len() - 6..], all[0]["run"].as_str().unwrap()] {
            assert_eq!(sandbox.json(&["audit", "--run", name]), all, "{name}");
        }
    }
}

#[test]
fn what_a_command_spends_is_in_the_cost_report_after_the_next_round() {
    let model = ScriptedModel::playing([Turn::say("Yes.")]);
    let sandbox = Sandbox::new();
    sandbox.use_model(&model).ok(&["ask", "Is it?"]);
    sandbox.ok(&["run", "--due"]);
    assert_has(
        &sandbox.read(&sandbox.list("Automation/Reports")[0]),
        "cost_total: 0.0014",
    );
}
