//! The real binary against a provider that keeps its own bill.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::json;
use vaultrun::gateway::Money;

use super::batch_api::BatchApi;
use super::rig::{at, dollars, error, output_limit, usual};
use crate::support::{
    Finished, Response, Running, Sandbox, Server, assert_has, assert_lacks, wait_until,
};

/// A model that always calls another tool and writes to its limit. It bills a request on arrival,
/// and then leaves it unanswered if `stalls` says so.
fn endless(stalls: impl Fn() -> bool + Send + Sync + 'static) -> (Server, impl Fn() -> Money) {
    let billed = Arc::new(AtomicU64::new(0));
    let meter = billed.clone();
    let server = Server::start(move |request| {
        let (input, output) = (request.body.len() as u64 / 3, output_limit(request));
        let so_far = meter.fetch_add(input * 1_000 + output * 4_000, SeqCst);
        if stalls() {
            return Response::Stall;
        }
        let arguments = json!({"pattern": so_far.to_string()}).to_string();
        let call = json!({"id": format!("call_{so_far}"), "type": "function", "function": {"name": "match", "arguments": arguments}});
        Response::json(
            200,
            json!({
                "choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}],
                "usage": {"prompt_tokens": input, "completion_tokens": output},
            }),
        )
    });
    (server, move || Money::from_nanos(billed.load(SeqCst)))
}

fn with_inbox(server: &Server, notes: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for note in 0..notes {
        sandbox.write(
            &format!("Inbox/Note {note}.md"),
            format!("Text number {note}"),
        );
    }
    sandbox.use_model(server);
    sandbox
}

fn booked(sandbox: &Sandbox) -> Money {
    serde_json::from_value(sandbox.json(&["cost"])["total"]["cost"].clone()).unwrap()
}

#[test]
fn a_model_that_never_stops_is_stopped_by_the_jobs_budget() {
    let (server, billed) = endless(|| false);
    let sandbox = with_inbox(&server, 1);
    sandbox
        .job("Loop", "effort: low\nmax-turns: 1000\nbudget: 0.2", "Go.")
        .run(&["run", "Loop"]);
    assert!(
        dollars("0.17") < billed() && billed() <= dollars("0.2"),
        "{}",
        billed()
    );
    assert_eq!(booked(&sandbox), billed());
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        "the run reached its budget",
    );
}

#[test]
fn parallel_processes_timeouts_and_kills_never_pass_the_days_cap() {
    let dice = Mutex::new(fastrand::Rng::with_seed(3));
    let (server, billed) = endless(move || dice.lock().unwrap().u8(..8) == 0);
    let sandbox = with_inbox(&server, 6);
    sandbox.configure(&format!(
        "{{budget: {{run: 0.2, day: 1.5}}, providers: {{local: {{base-url: '{}', timeout: 2s}}}}}}",
        server.url()
    ));
    for job in ["A", "B", "C"] {
        sandbox.job(job, "for-each: Inbox\neffort: low\nmax-turns: 1000", "Go.");
    }
    let start = || ["A", "B", "C"].map(|job| Running::start(&mut sandbox.command(&["run", job])));
    for _ in 0..3 {
        let (before, mut processes) = (server.count(), start());
        wait_until("some requests", || {
            server.count() >= before + 10 || !processes.iter_mut().any(Running::is_alive)
        });
        processes.iter_mut().for_each(Running::kill);
    }
    wait_until("the cap", || {
        start().iter_mut().map(Running::wait).for_each(drop);
        booked(&sandbox) > dollars("1.48")
    });
    let (billed, booked) = (billed(), booked(&sandbox));
    println!(
        "{} requests, {billed} billed, {booked} booked",
        server.count()
    );
    assert!(
        dollars("1") < billed && billed <= booked && booked <= dollars("1.5"),
        "{billed}, {booked}"
    );
    assert_has(
        &sandbox.ok(&["cost", "--format", "csv"]).stdout,
        ",unconfirmed,",
    );
}

#[test]
fn a_crash_loop_is_stopped_by_the_runs_cap() {
    let (server, billed) = endless(|| true);
    let sandbox = with_inbox(&server, 1);
    sandbox.job("Loop", "for-each: Inbox\neffort: low\nbudget: 0.05", "Go.");
    let ended_by_itself = (0..6).any(|_| {
        let (before, mut process) = (
            server.count(),
            Running::start(&mut sandbox.command(&["run", "--due"])),
        );
        wait_until("a request or the end", || {
            server.count() > before || !process.is_alive()
        });
        server.count() == before
    });
    assert!(
        ended_by_itself && server.count() >= 2 && billed() <= dollars("0.05"),
        "{}",
        billed()
    );
}

#[test]
fn status_shows_the_budget_quotas_pauses_and_missing_prices() {
    let server = Server::start(|request| match request.path.starts_with("/v1/") {
        true => usual(request),
        false => error(401, "invalid_api_key"),
    });
    let sandbox = with_inbox(&server, 1);
    let providers = json!({"local": {"base-url": format!("{}/v1", server.url())}, "locked": {"base-url": server.url()}});
    sandbox.configure(&json!({"providers": providers, "budget": {"day": 0.0098}, "quotas": {"local": {"requests-per-day": 9}}}).to_string());
    sandbox.configure("prices: {locked: {input: 0, output: 0}}");
    sandbox.job(
        "Job",
        "for-each: Inbox\nallowed-tools: []\nmodel: [locked/m, local/gpt-6-new]",
        "Go.",
    );
    sandbox
        .configure("effort: {medium: {max-output: 10}}")
        .run(&["run", "--due"]);
    for line in [
        "$0.0018 of $0.0098",
        "80% of the daily budget",
        "8 of 9 requests left today",
        "`locked` is paused",
        "`local/gpt-6-new` has no known price",
    ] {
        assert_has(&sandbox.status(), line);
    }
}

#[test]
fn a_run_that_cost_nothing_leaves_a_report() {
    let sandbox = Sandbox::new();
    sandbox
        .job("Plain", "model: none", "Hello.")
        .ok(&["run", "Plain"]);
    assert_has(
        &sandbox.read(&sandbox.list("Automation/Reports")[0]),
        "$0.00 spent",
    );
}

/// The command under a clock that starts at `time`.
fn from_time(time: &str, sandbox: &Sandbox, args: &[&str]) -> Command {
    let plain = sandbox.command(args);
    let mut command = Command::new("faketime");
    command.env_clear().envs(
        plain
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    command
        .env("TZ", "UTC")
        .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    // As an offset, since each child process would start again from an absolute time.
    let ahead = jiff::Timestamp::now()
        .duration_until(at(&format!("{time}Z")))
        .as_secs()
        + 1;
    command
        .args(["-m", "-f", &format!("+{ahead}")])
        .arg(plain.get_program())
        .args(args);
    command
}

fn pass_at(time: &str, sandbox: &Sandbox) -> Finished {
    Finished::of(&mut from_time(time, sandbox, &["run", "--due"]))
}

#[test]
#[ignore = "needs faketime"]
fn a_capped_job_resumes_by_itself_at_midnight() {
    let server = Server::start(usual);
    let sandbox = with_inbox(&server, 4);
    sandbox.configure("budget: {day: 0.004}").job(
        "Job",
        "for-each: Inbox\nallowed-tools: []",
        "Go.",
    );
    pass_at("2099-01-15 12:00:00", &sandbox);
    let before_midnight = server.count();
    assert!((1..4).contains(&before_midnight));
    assert_has(&sandbox.status(), "resumes at 2099-01-16 00:00");

    let _watch = Running::start(&mut from_time("2099-01-15 23:59:55", &sandbox, &["watch"]));
    wait_until("the other notes", || {
        server.count() == 4 && !sandbox.status().contains("resumes at")
    });
}

#[test]
#[ignore = "needs faketime"]
fn a_batch_job_is_parked_across_restarts_and_costs_half() {
    let api = BatchApi::start();
    api.state().reply = Some("An answer.");
    let sandbox = with_inbox(&api.server, 30);
    sandbox.configure("{backlog: 100, max-changes: 100}");
    sandbox.job(
        "Job",
        "for-each: Inbox\nbatch: true\nallowed-tools: []\noutput: 'Out/{{ title }}.md'",
        "Go.",
    );
    for time in ["2099-01-15 12:00:00", "2099-01-15 13:00:00"] {
        pass_at(time, &sandbox).exits(0);
        assert_eq!((api.sizes(), sandbox.list("Out").len()), (vec![30], 0));
    }
    assert_has(&sandbox.status(), "in a batch");
    api.state().status = Some("completed");
    pass_at("2099-01-15 14:00:00", &sandbox).exits(0);
    assert_eq!((api.sizes(), sandbox.list("Out").len()), (vec![30], 30));
    assert_has(
        &sandbox.read("Automation/Reports/Cost 2099-01.md"),
        "Saved by batching: $0.021",
    );
    assert_lacks(&sandbox.status(), "in a batch");
}

#[test]
#[ignore = "needs faketime"]
fn slots_with_nothing_new_count_as_saved() {
    let server = Server::start(usual);
    let sandbox = with_inbox(&server, 1);
    sandbox.job(
        "Digest",
        "gather: Inbox\nschedule: every day at 6pm\nallowed-tools: []",
        "Go.",
    );
    pass_at("2099-01-10 12:00:00", &sandbox);
    sandbox.write("Inbox/First.md", "New");
    pass_at("2099-01-10 18:01:00", &sandbox);
    for day in 11..14 {
        pass_at(&format!("2099-01-{day} 18:01:00"), &sandbox);
    }
    sandbox.write("Inbox/Second.md", "Newer");
    pass_at("2099-01-14 18:01:00", &sandbox);
    assert_eq!(server.count(), 2);
    assert_has(
        &sandbox.read("Automation/Reports/Cost 2099-01.md"),
        "Saved by 3 skipped runs: ≈$0.0042",
    );
}
