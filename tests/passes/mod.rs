//! Work is conserved: whatever was due is done, waits for a named thing, was declined, or is a problem.

mod absences;
mod answers;
mod proposals;
mod pruning;
mod setbacks;
mod status;
mod undoing;
mod unreadable;
mod upgrade;

use jiff::SignedDuration;

use crate::support::Sandbox;

const FINE: &str = "Everything is fine";

fn due(sandbox: &Sandbox) {
    sandbox.ok(&["run", "--due"]);
}

fn minutes(minutes: i64) -> SignedDuration {
    SignedDuration::from_mins(minutes)
}

/// Of each pass, oldest first.
fn statuses(sandbox: &Sandbox) -> Vec<String> {
    let passes = sandbox.json(&["runs"]);
    let statuses = passes.as_array().unwrap().iter().rev();
    statuses
        .map(|pass| pass["status"].as_str().unwrap().to_owned())
        .collect()
}

fn run_id(sandbox: &Sandbox, job: &str) -> String {
    sandbox.json(&["runs", "--job", job])[0]["run_id"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn tick_property(sandbox: &Sandbox, note: &str, property: &str) {
    sandbox.replace(
        note,
        &format!("{property}: false"),
        &format!("{property}: true"),
    );
}

fn dismiss(sandbox: &Sandbox) {
    tick_property(sandbox, "Automation/Status.md", "run_dismiss");
}
