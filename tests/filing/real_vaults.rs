//! How well it files in public vaults. `--nocapture` shows the figures of docs/benchmarks.md.

use serde_json::Value;

use crate::support::Sandbox;

fn backtest(sandbox: &Sandbox, fields: &str, seed: &str) -> Value {
    sandbox.job(
        "Filing",
        &format!("for-each: Inbox\nmodel: none\nfill: [{fields}]"),
        "",
    );
    let report = sandbox.json(&["backtest", "Filing", "--sample", "200", "--seed", seed]);
    assert_eq!(report["failures"], serde_json::json!([]));
    for field in report["fields"].as_array().unwrap() {
        let [name, notes, job, whole, short] =
            ["field", "notes", "job", "classifier", "classifier_short"].map(|key| &field[key]);
        println!(
            "seed {seed}, {name} on {notes} of {}: job {job}, alone {whole}, short {short}",
            report["notes"]
        );
    }
    report
}

fn share(part: &Value, whole: &Value) -> f64 {
    part.as_f64().unwrap() / whole.as_f64().unwrap()
}

/// Nine in ten are right, within one standard error, since some fields are sure of few notes.
#[track_caller]
fn assert_calibrated(report: &Value) {
    for field in report["fields"].as_array().unwrap() {
        for score in [&field["classifier"], &field["classifier_short"]] {
            let [sure, right] =
                ["sure", "sure_right"].map(|key| score[key].as_f64().unwrap_or(0.0));
            assert!(right >= 0.9 * sure - (0.9 * 0.1 * sure).sqrt(), "{score}");
        }
    }
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn knowledge_garden_is_filed_as_its_owner_files_it() {
    let sandbox = Sandbox::copy_of("knowledge-garden");
    for seed in ["1", "2"] {
        let report = backtest(&sandbox, "folder, tags", seed);
        let (folder, notes) = (&report["fields"][0], &report["notes"]);
        let alone = &folder["classifier"];
        assert_eq!(*notes, 200);
        assert!(share(&folder["job"]["first"], notes) >= 0.72);
        assert!(share(&alone["first"], notes) >= 0.72);
        assert!(share(&alone["first_three"], notes) >= 0.93);
        assert!(share(&alone["sure"], notes) >= 0.3);
        assert!(share(&alone["sure_right"], &alone["sure"]) >= 0.9);
        assert_calibrated(&report);
    }
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn small_vaults_are_sure_only_where_they_are_right() {
    let report = backtest(&Sandbox::copy_of("tasks-demo"), "folder, tags", "1");
    assert!(
        share(
            &report["fields"][0]["classifier"]["first"],
            &report["notes"]
        ) >= 0.7
    );
    assert_calibrated(&report);
    assert_calibrated(&backtest(
        &Sandbox::copy_of("kepano"),
        "folder, categories",
        "1",
    ));
}
