//! Answers that wait for a daily note.

use jiff::Timestamp;
use vaultrun::vault::Clock;

use super::{FINE, dismiss};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

fn look(sandbox: &Sandbox, day: u32, time: &str) {
    let now: Timestamp = format!("2031-03-{day:02}T{time}Z").parse().unwrap();
    sandbox.due_by(Clock::new(move || now)).unwrap();
}

fn briefing() -> (Sandbox, ScriptedModel) {
    let (sandbox, model) = (
        Sandbox::new(),
        ScriptedModel::playing([Turn::say("Good morning.")]),
    );
    sandbox.use_model(&model).job(
        "Briefing",
        "schedule: every day at 7\noutput: daily#Briefing",
        "Brief me.",
    );
    look(&sandbox, 1, "06:00");
    (sandbox, model)
}

#[test]
fn answers_that_cannot_arrive_are_a_problem_and_cost_no_more() {
    let (sandbox, model) = briefing();
    look(&sandbox, 1, "07:00");
    assert_has(&sandbox.status(), "waits for its daily note, 2031-03-01.md");
    assert_lacks(&sandbox.status(), FINE);

    (2..=24).for_each(|day| look(&sandbox, day, "07:00"));
    assert_eq!(model.count(), 1);
    assert_has(&sandbox.status(), "1 problem to fix");
    assert_has(&sandbox.status(), "there is no note 2031-03-01.md");

    look(sandbox.write("2031-03-24.md", "# Monday\n"), 24, "09:00");
    assert_has(&sandbox.read("2031-03-24.md"), "Good morning.");
    look(sandbox.write("2031-03-01.md", "# Saturday\n"), 24, "10:00");
    assert_has(&sandbox.read("2031-03-01.md"), "Good morning.");
    assert_has(&sandbox.status(), FINE);
    assert_eq!(model.count(), 2);
}

#[test]
fn a_day_without_a_note_is_not_made_up_on_the_next_and_can_be_dismissed() {
    let (sandbox, model) = briefing();
    look(&sandbox, 1, "07:00");
    look(&sandbox, 2, "07:00");
    look(sandbox.write("2031-03-03.md", "# Monday\n"), 3, "06:00");
    assert_eq!(model.count(), 1);
    look(&sandbox, 3, "07:00");
    assert_eq!(model.count(), 2);
    assert_lacks(&sandbox.status(), FINE);

    dismiss(&sandbox);
    look(&sandbox, 3, "08:00");
    assert_has(&sandbox.status(), FINE);
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        "did not go to 2031-03-01.md",
    );
}
