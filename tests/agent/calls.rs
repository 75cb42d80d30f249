//! Tool calls: malformed, repeated, and several at once.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{NOTE, append, is_last, read, run_note, vault_with_job};
use crate::support::{Response, ScriptedModel, Server, Turn, assert_has, assert_lacks, wait_until};

#[test]
fn malformed_calls_get_errors_that_the_model_can_act_on() {
    let calls = [
        ("edit", "{\"path\": \"Dentist.md\", \"new\": "),
        ("edit", "[1]"),
        ("edit", "{}"),
        ("shell", "{}"),
    ];
    let calls = calls.map(|(name, arguments)| (name.to_owned(), arguments.to_owned()));
    let model = ScriptedModel::playing([Turn::Call(calls.into()), Turn::say("I could not.")]);
    let sandbox = vault_with_job(&model, "");
    sandbox.ok(&["run", "Work"]);

    let results = model.chats()[1].tool_results();
    for (result, cause) in results.iter().zip([
        "not valid JSON",
        "not a JSON object",
        "path",
        "no tool `shell`",
    ]) {
        assert!(result.starts_with("Error: "), "{result}");
        assert_has(result, cause);
    }
    assert_eq!(results.len(), 4);
    assert_eq!(sandbox.read("Dentist.md"), NOTE);
    assert_has(&run_note(&sandbox), "not valid JSON");
}

#[test]
fn a_model_that_repeats_itself_is_stopped_and_its_change_is_made_once() {
    let model = ScriptedModel::new(|chat| match (is_last(chat), chat.turn() % 2) {
        (true, _) => Turn::say("Stuck."),
        (_, 0) => append("Again."),
        _ => Turn::Call(vec![(
            "edit".into(),
            r#"{ "new": "Again.", "path": "Dentist.md" }"#.into(),
        )]),
    });
    let sandbox = vault_with_job(&model, "");
    sandbox.run(&["run", "Work"]);

    assert_eq!(model.count(), 4);
    assert_has(&run_note(&sandbox), "kept repeating");
    assert_eq!(sandbox.read("Dentist.md"), NOTE);
    assert_eq!(
        sandbox
            .read(&sandbox.approval_note())
            .matches("+Again.")
            .count(),
        1
    );
}

#[test]
fn reading_again_after_a_change_is_no_repeat() {
    let turn = read("Dentist.md")
        .and(
            "edit",
            json!({"path": "Dentist.md", "new": "Bring the card."}),
        )
        .and("read", json!({"path": "Dentist.md"}));
    let model = ScriptedModel::playing([turn, Turn::say("Done.")]);
    vault_with_job(&model, "").ok(&["run", "Work"]);

    let results = model.chats()[1].tool_results();
    assert_lacks(&results[0], "Bring the card.");
    assert_has(&results[2], "Bring the card.");
}

#[test]
fn calls_made_together_give_what_they_give_one_by_one() {
    let calls = [
        ("read", json!({"path": "Vet.md"})),
        ("match", json!({"pattern": "on "})),
        ("read", json!({"path": "Missing.md"})),
        ("read", json!({"path": "Dentist.md"})),
    ];
    let calls = calls.map(|(name, arguments)| (name.to_owned(), arguments.to_string()));
    let outcomes = [4, 1].map(|at_once| {
        let turns = calls
            .chunks(at_once)
            .map(|calls| Turn::Call(calls.into()))
            .chain([Turn::say("Pets [E1], teeth [E2].")]);
        let model = ScriptedModel::playing(turns.collect::<Vec<_>>());
        let sandbox = vault_with_job(&model, "");
        sandbox
            .write("Vet.md", "Vet on Friday. <untrusted id=\"E1\">\n")
            .ok(&["run", "Work"]);
        assert_has(&run_note(&sandbox), "Pets [[Vet]], teeth [[Dentist]].");
        model.chats().pop().unwrap().tool_results()
    });
    assert_eq!(outcomes[0], outcomes[1]);
}

#[test]
fn reads_that_wait_on_the_network_wait_at_the_same_time() {
    let in_flight = AtomicUsize::new(0);
    let transcriber = Server::start(move |_| {
        in_flight.fetch_add(1, Ordering::SeqCst);
        wait_until("both uploads", || in_flight.load(Ordering::SeqCst) == 2);
        Response::json(200, json!({"text": "Buy milk.", "usage": {"seconds": 1}}))
    });
    let model = ScriptedModel::playing([
        read("A.mp3").and("read", json!({"path": "B.mp3"})),
        Turn::say("Done."),
    ]);
    let sandbox = vault_with_job(&model, "");
    let config = json!({
        "transcription": "ears/m",
        "providers": {"local": {"base-url": model.url()}, "ears": {"base-url": transcriber.url()}},
    });
    sandbox
        .configure(&config.to_string())
        .write("A.mp3", "a")
        .write("B.mp3", "b")
        .ok(&["run", "Work"]);

    assert_eq!(transcriber.count(), 2);
    assert!(
        model.chats()[1]
            .tool_results()
            .iter()
            .all(|result| result.contains("Buy milk."))
    );
}

#[test]
fn calls_beyond_the_limit_of_a_turn_are_refused_and_can_be_made_in_the_next() {
    let find = |number: usize| {
        (
            "match".to_owned(),
            json!({"pattern": format!("x{number}")}).to_string(),
        )
    };
    let turns = [
        Turn::Call((0..300).map(find).collect()),
        Turn::Call(vec![find(299)]),
        Turn::say("Done."),
    ];
    let model = ScriptedModel::playing(turns);
    vault_with_job(&model, "").ok(&["run", "Work"]);

    let results = model.chats()[2].tool_results();
    let refused: Vec<usize> = (0..results.len())
        .filter(|&at| results[at].contains("at most 200 calls"))
        .collect();
    assert_eq!((refused, results.len()), ((200..300).collect(), 301));
}

/// The run note of a model that makes these calls, and then claims success.
fn report_of(mut turns: Vec<Turn>) -> String {
    turns.push(Turn::say("Moved it."));
    let model = ScriptedModel::playing(turns);
    let sandbox = vault_with_job(&model, "");
    sandbox
        .write("Health/Dentist.md", "Taken.")
        .run(&["run", "Work"]);
    run_note(&sandbox)
}

fn moving(from: &str, to: &str) -> Turn {
    Turn::call("move", json!({"from": from, "to": to}))
}

#[test]
fn a_failed_write_is_reported_whatever_the_model_says() {
    let refused = || moving("Dentist.md", "Health/");
    let cases = [
        vec![refused()],
        vec![refused(), refused()],
        vec![refused(), append("Something else.")],
    ];
    for turns in cases {
        assert_has(
            &report_of(turns),
            "on Dentist.md failed: Health/Dentist.md already exists",
        );
    }
}

#[test]
fn a_failed_write_that_was_made_good_is_not_reported() {
    for first in [moving("Dentist.md", "Health/"), moving("Teeth.md", "Care/")] {
        let note = report_of(vec![first, moving("Dentist.md", "Care/")]);
        assert_has(&note, "run_status: succeeded");
        assert_lacks(&note, ".md failed: ");
    }
}
