//! When jobs run: the rules on a fake clock, and `watch`, `run` and `check` as the real binary.

mod backlog;
mod commands;
mod edited_jobs;
mod failures;
mod origins;
mod pacing;
mod privacy;
mod recognition;
mod slots;
mod triggers;
mod watching;
mod year;

pub use watching::wait_for_rest;

use crate::support::{Sandbox, ScriptedModel, Turn};

/// A vault whose model answers at once.
fn vault_with_model() -> (Sandbox, ScriptedModel) {
    let (sandbox, model) = (Sandbox::new(), ScriptedModel::playing([Turn::say("Done.")]));
    sandbox.use_model(&model);
    (sandbox, model)
}

/// Runs what is due, and gives each pass's job and answer.
#[track_caller]
fn due(sandbox: &Sandbox) -> Vec<String> {
    let passes = sandbox.json(&["run", "--due"]);
    let line = |pass: &serde_json::Value| {
        let answer: Vec<_> = pass["answer"]
            .as_str()
            .unwrap()
            .split_whitespace()
            .collect();
        format!("{}: {}", pass["job"].as_str().unwrap(), answer.join(" "))
    };
    passes.as_array().unwrap().iter().map(line).collect()
}

/// Edits the ledger, in place of waiting.
fn in_state(sandbox: &Sandbox, sql: &str) {
    let db = rusqlite::Connection::open(sandbox.state().join("state.db")).unwrap();
    db.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    db.execute_batch(sql).unwrap();
}

/// Makes it as if the runner had last looked at its schedules that many hours ago.
fn was_down_for(sandbox: &Sandbox, hours: i64) {
    let since = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours);
    in_state(
        sandbox,
        &format!("UPDATE service_jobs SET state = json_set(state, '$.cursor', '{since}')"),
    );
}

/// A daily schedule, in UTC, whose last slot fell that many minutes ago.
fn daily(minutes_ago: i64) -> String {
    let slot = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes_ago);
    slot.strftime("schedule: every day at %H:%M").to_string()
}

/// A schedule with one slot, that many seconds from now.
fn once_in(seconds: i64) -> (String, jiff::Timestamp) {
    let slot = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(seconds);
    (format!("schedule: {slot}"), slot)
}

/// The size and change time of every file and folder in the vault and the state.
pub fn disk(sandbox: &Sandbox) -> Vec<(std::path::PathBuf, u64, i64, i64)> {
    use std::os::unix::fs::MetadataExt;
    let entries = walkdir::WalkDir::new(sandbox.root())
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let stamp = |entry: walkdir::DirEntry| {
        let stat = entry.path().metadata().ok()?;
        Some((
            entry.into_path(),
            stat.len(),
            stat.ctime(),
            stat.ctime_nsec(),
        ))
    };
    entries.filter_map(stamp).collect()
}

const NOTHING: [&str; 0] = [];
