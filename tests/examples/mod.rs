//! The example jobs and skills as `init` installs them, and `init` and `demo` themselves.

mod first_steps;
mod real_vaults;
mod weekly_totals;
mod with_a_model;
mod with_queries;
mod without_a_model;

use serde_json::Value;

use crate::support::{Sandbox, files_below};

fn examples_folder() -> &'static std::path::Path {
    concat!(env!("CARGO_MANIFEST_DIR"), "/jobs-examples").as_ref()
}

/// The sample vault, set up by `init`.
fn sample() -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, content) in files_below(&examples_folder().join("sample-vault")) {
        sandbox.write(&path, content);
    }
    sandbox.ok(&["init"]);
    sandbox
}

/// Runs a job and approves what it proposes. Gives the report from before the approval.
#[track_caller]
fn run_and_approve(sandbox: &Sandbox, job: &str) -> Value {
    let report = sandbox.json(&["run", job]);
    for approval in report["approvals"].as_array().unwrap() {
        sandbox.ok(&["approve", approval["id"].as_str().unwrap()]);
    }
    report
}

/// The name of the daily note `offset` days from today.
fn day(offset: i64) -> String {
    let today = jiff::tz::TimeZone::UTC
        .to_datetime(jiff::Timestamp::now())
        .date();
    (today + jiff::Span::new().days(offset)).to_string()
}
