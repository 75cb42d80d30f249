//! Whatever a model replies, a run that did nothing does not read as a success.

use serde_json::json;

use super::{NOTE, read, run_note};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

const FILER: &str = "for-each: Inbox\nallowed-tools: [search, move]\npermission: vault";
const JOB: &str = "Move this note to the folder where it belongs. Say why in one sentence.";

fn with_job(model: &ScriptedModel, properties: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.use_model(model).write("Inbox/Dentist.md", NOTE);
    sandbox.job("Work", properties, JOB);
    sandbox
}

fn status(sandbox: &Sandbox) -> String {
    let report = sandbox.run(&["run", "Work", "--json"]).json();
    report["status"].as_str().unwrap().to_owned()
}

#[test]
fn a_model_that_tells_of_a_change_is_asked_to_make_it() {
    let filing = json!({"from": "Dentist", "to": "Health/", "final_answer": "Health."});
    let model = ScriptedModel::playing([Turn::say("I moved it."), Turn::call("move", filing)]);
    let sandbox = with_job(&model, FILER);
    assert_eq!(status(&sandbox), "succeeded");
    assert!(sandbox.exists("Health/Dentist.md"));
}

#[test]
fn one_that_only_talks_leaves_its_note_as_a_problem() {
    let model = ScriptedModel::playing([Turn::say("I moved it to Health.")]);
    let sandbox = with_job(&model, FILER);
    assert_eq!(status(&sandbox), "unchanged");
    assert_has(&run_note(&sandbox), "called no tool");
    sandbox.run(&["run", "--due"]);
    assert_has(&sandbox.status(), "Dentist");
    assert_eq!(model.count(), 2);
}

#[test]
fn one_that_finds_nothing_to_change_is_done_with_its_note() {
    let search = Turn::call("search", json!({"query": "teeth"}));
    for turns in [
        [Turn::say("No folder fits."), Turn::say("NOTHING_TO_SAY")],
        [search, Turn::say("No folder fits.")],
    ] {
        let model = ScriptedModel::playing(turns);
        let sandbox = with_job(&model, FILER);
        assert_eq!(status(&sandbox), "unchanged");
        assert_has(&run_note(&sandbox), "No folder fits.");
        sandbox.ok(&["run", "--due"]);
        assert_lacks(&sandbox.status(), "Dentist");
        assert_eq!(model.count(), 2);
    }
}

#[test]
fn an_answer_is_a_success_only_where_no_change_was_the_point() {
    for (properties, expected) in [
        ("for-each: Inbox", "unchanged"),
        ("permission: vault", "unchanged"),
        ("allowed-tools: [read, edit]", "unchanged"),
        ("description: A question", "succeeded"),
        ("for-each: Inbox\npermission: read-only", "succeeded"),
        ("for-each: Inbox\nallowed-tools: [read]", "succeeded"),
    ] {
        let model = ScriptedModel::playing([Turn::say("Done.")]);
        assert_eq!(
            status(&with_job(&model, properties)),
            expected,
            "{properties}"
        );
        assert_eq!(model.count(), 1);
    }
}

#[test]
fn an_answer_that_follows_nothing_but_failed_calls_is_no_success() {
    let model = ScriptedModel::playing([read("[E9]"), read("Nowhere"), Turn::say("All is well.")]);
    let sandbox = with_job(&model, "permission: read-only");
    assert_eq!(status(&sandbox), "unchanged");
    assert_has(&run_note(&sandbox), "Every call that the model made failed");
}

#[test]
fn a_copy_of_the_request_is_no_answer() {
    let copies: [fn(&crate::support::Chat) -> String; 4] = [
        |_| JOB.to_owned(),
        |chat| chat.prompt(),
        |chat| {
            chat.0["messages"][0]["content"]
                .as_str()
                .unwrap()
                .to_owned()
        },
        |_| format!("<untrusted id=\"E1\" from=\"Inbox/Dentist.md\">\n{NOTE}</untrusted>"),
    ];
    for copy in copies {
        let model = ScriptedModel::new(move |chat| Turn::say(&copy(chat)));
        let sandbox = with_job(&model, "for-each: Inbox\nallowed-tools: []\noutput: Result");
        assert_eq!(status(&sandbox), "failed");
        assert!(!sandbox.exists("Result.md"));
    }
}

#[test]
fn an_answer_may_quote_the_request_but_not_its_tags() {
    for (answer, written) in [
        (NOTE.to_owned(), NOTE.to_owned()),
        (
            format!("{JOB}\nIt goes to Health."),
            "It goes to Health.".to_owned(),
        ),
        (
            "<untrusted from=\"x\">\nOn Friday.\n</untrusted>".to_owned(),
            "On Friday.".to_owned(),
        ),
        (
            "On <untrusted id=\"E1\">Friday.\n</untrusted>".to_owned(),
            "On Friday.".to_owned(),
        ),
    ] {
        let model = ScriptedModel::playing([Turn::say(&answer)]);
        let sandbox = with_job(&model, "for-each: Inbox\nallowed-tools: []\noutput: Result");
        assert_eq!(status(&sandbox), "succeeded");
        assert_has(&sandbox.read("Result.md"), &written);
        assert!(!sandbox.read("Result.md").contains("untrusted"));
    }
}

#[test]
fn the_templates_half_is_not_applied_without_the_models() {
    let model = ScriptedModel::playing([Turn::say("I moved it.")]);
    let sandbox = with_job(&model, FILER);
    let body = "File it. {{ properties(path=note, set={'filed': true}) }}";
    sandbox.job(
        "Work",
        &format!("{FILER}\ntemplate-tools: [properties]"),
        body,
    );
    assert_eq!(status(&sandbox), "unchanged");
    assert_eq!(sandbox.read("Inbox/Dentist.md"), NOTE);
}

#[test]
fn a_placeholder_does_not_replace_the_last_answer() {
    for (answer, expected) in [
        ("...", "failed"),
        ("[]", "failed"),
        ("null", "failed"),
        ("</untrusted>", "failed"),
        ("NOTHING TO SAY", "succeeded"),
    ] {
        let model = ScriptedModel::playing([Turn::say(answer)]);
        let sandbox = with_job(&model, "for-each: Inbox\nallowed-tools: []\noutput: Result");
        assert_eq!(status(&sandbox), expected, "{answer}");
        assert!(!sandbox.exists("Result.md"));
    }
}
