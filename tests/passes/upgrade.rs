//! What 0.1.0 stored opens whole. `tests/fixtures/0.1.0/make.py` says what the fixture holds.

use std::path::Path;

use jiff::Timestamp;
use vaultrun::vault::Clock;

use super::{FINE, run_id, statuses};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, files_below};

fn look(sandbox: &Sandbox, at: &str) {
    let now: Timestamp = at.parse().unwrap();
    sandbox.due_by(Clock::new(move || now)).unwrap();
}

#[test]
fn the_vault_and_state_of_0_1_0_go_on_and_nothing_is_paid_twice() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0");
    let (sandbox, model) = (
        Sandbox::new(),
        ScriptedModel::playing([Turn::say("Finished.")]),
    );
    sandbox.use_model(&model).configure("private: [Journal/**]");
    for (path, content) in files_below(&fixture.join("vault")) {
        sandbox.write(&path, content);
    }
    std::fs::create_dir(sandbox.state()).unwrap();
    std::fs::copy(fixture.join("state.db"), sandbox.state().join("state.db")).unwrap();
    let december = || {
        sandbox.json(&["cost", "--month", "2026-12"])["total"]["cost"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(december(), 0.0504);

    // The parked run goes on from its transcript, with the change that it had drafted.
    look(&sandbox, "2026-12-31T12:00Z");
    assert_eq!(
        model
            .chats()
            .iter()
            .map(|chat| chat.turn())
            .collect::<Vec<_>>(),
        [1]
    );
    assert_eq!(sandbox.read("Findings.md"), "Slugs avoid copper.\n");
    assert_eq!(december(), 0.0518);
    assert_eq!(
        statuses(&sandbox)[31..],
        ["rejected", "waiting", "succeeded", "waiting", "succeeded"]
    );

    sandbox
        .tick(&sandbox.approval_note(), "Approve")
        .write("2026-12-31.md", "# Thursday\n");
    look(&sandbox, "2026-12-31T13:00Z");
    assert_eq!(sandbox.list("Garden"), ["Garden/Garlic.md"]);
    assert_has(&sandbox.read("2026-12-31.md"), "All is well.");
    assert_has(&sandbox.status(), FINE);
    sandbox.ok(&["undo", &run_id(&sandbox, "Stamp")]);
    assert_eq!(sandbox.read("Log.md"), "# Log\n");

    // The rejected note stays declined and the moved one private, even when it is edited.
    sandbox.write(
        "Inbox/Worries.md",
        sandbox.read("Inbox/Worries.md") + "It is Friday.\n",
    );
    look(&sandbox, "2027-01-01T07:00Z");
    assert_eq!(model.count(), 2);
    assert_has(&model.chats()[1].prompt(), "Greet me.");
    assert_lacks(&sandbox.run(&["search", "biopsy"]).stdout, "Worries");

    look(&sandbox, "2027-01-03T06:00Z");
    assert!(
        !sandbox
            .run_notes()
            .iter()
            .any(|note| note.contains("2026-12-01"))
    );
    assert_eq!(december(), 0.0518);
}
