//! What an outage may cost a run and a day.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use jiff::SignedDuration;
use serde_json::json;
use vaultrun::gateway::{Gateway, GatewayError, Money, Payer, Wait};
use vaultrun::providers::{Purpose, Request};

use super::rig::*;
use crate::changes::rig::wrapped;
use crate::support::{
    Finished, Received, Response, Sandbox, ScriptedModel, Server, Turn, assert_has, assert_lacks,
    wait_until,
};

/// No price is known for it, so each request reserves about $0.15.
const DEAR: &str = "local/dear";

fn dear_question() -> Request {
    Request::plain("word ".repeat(1_000), 4_096)
}

fn answer(request: &Received) -> Response {
    match request.path.rsplit('/').next().unwrap() {
        "embeddings" => Response::json(
            200,
            json!({"data": [{"index": 0, "embedding": [1.0]}], "usage": {"prompt_tokens": 5}}),
        ),
        "transcriptions" => Response::json(200, json!({"text": "Buy seeds.", "duration": 2})),
        _ => usual(request),
    }
}

fn gateway_timeout() -> Response {
    error(504, "gateway_timeout").header("retry-after-ms", "1")
}

/// A server that fails as told until the flag is set.
fn down_with(failure: Response) -> (Server, Arc<AtomicBool>) {
    let up = Arc::new(AtomicBool::new(false));
    let is_up = up.clone();
    let server = Server::start(move |request| match is_up.load(SeqCst) {
        true => answer(request),
        false => failure.clone(),
    });
    (server, up)
}

async fn buy(gateway: &Gateway, payer: &Payer, what: &str) -> Result<(), GatewayError> {
    let dear = model(DEAR);
    match what {
        "chat" => gateway
            .chat(payer, &[dear], &dear_question())
            .await
            .map(drop),
        "embedding" => gateway
            .embed(payer, &dear, &["word ".repeat(60_000)], Purpose::Document)
            .await
            .map(drop),
        _ => gateway
            .transcribe(payer, &dear, "memo.mp3", &vec![0; 1_000_000])
            .await
            .map(drop),
    }
}

#[tokio::test]
async fn a_day_long_outage_costs_a_run_nothing_and_the_day_a_quarter() {
    let cut_off = Response::new(200, "application/json", "{\"choi");
    for (what, failure) in [
        ("chat", gateway_timeout()),
        (
            "chat",
            error(502, "bad_gateway").header("retry-after-ms", "1"),
        ),
        ("chat", Response::Raw(Vec::new())),
        ("chat", cut_off),
        ("embedding", gateway_timeout()),
        ("transcription", gateway_timeout()),
    ] {
        let (server, up) = down_with(failure);
        let rig = Rig::new(&server);
        let (gateway, runs) = (rig.open(), [payer("A"), payer("B")]);
        let end = rig.now() + SignedDuration::from_hours(24);
        while rig.now() < end {
            let [until, _] = [
                waiting(buy(&gateway, &runs[0], what).await),
                waiting(buy(&gateway, &runs[1], what).await),
            ]
            .map(|(cause, until, why)| {
                assert_eq!(cause, Wait::Pause, "{what}: {why}");
                until
            });
            rig.set_clock(&until.to_string());
        }
        let lost = month_cost(&gateway);
        println!("{what}: {} requests hold {lost}", server.count());
        assert!(lost < dollars("0.55"), "{what}: {lost}");
        up.store(true, SeqCst);
        for run in &runs {
            assert_eq!(gateway.left_for_run(run).unwrap(), dollars("0.5"));
            buy(&gateway, run, what).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_run_that_can_afford_one_request_still_has_it_after_the_outage() {
    let (server, up) = down_with(gateway_timeout());
    let rig = Rig::new(&server);
    let run = Payer {
        cap: dollars("0.1"),
        ..payer("Job")
    };
    let (_, until, _) = waiting(buy(&rig.open(), &run, "chat").await);
    up.store(true, SeqCst);
    buy(&rig.open_at(&until.to_string()), &run, "chat")
        .await
        .unwrap();
    let limits = Vec::from_iter(server.received().iter().map(output_limit));
    assert_eq!(limits, [limits[0]; 2]);
}

#[tokio::test]
async fn a_request_that_times_out_on_a_working_provider_is_not_paid_for_without_end() {
    let server = Server::start(|request| match request.body.len() > 1_000 {
        true => gateway_timeout(),
        false => using(10, 2),
    });
    let (rig, run) = (Rig::new(&server), payer("Job"));
    let gateway = rig.open();
    let error = loop {
        match buy(&gateway, &run, "chat").await.unwrap_err() {
            GatewayError::Waiting { until, .. } => rig.set_clock(&until.to_string()),
            error => break error,
        }
    };
    assert_has(&error.to_string(), "HTTP 504");
    assert!(month_cost(&gateway) <= dollars("1"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_whose_time_ends_in_silence_waits_only_if_the_provider_is_down() {
    for is_down in [true, false] {
        let server = Server::start(move |request| match request.body.len() > 1_000 {
            true => Response::Stall,
            false if is_down => gateway_timeout(),
            false => using(10, 2),
        });
        let (rig, run) = (Rig::new(&server), payer("Job"));
        let gateway = rig.open();
        let asking = (gateway.clone(), run.clone());
        let asking = tokio::spawn(async move { buy(&asking.0, &asking.1, "chat").await });
        wait_until("the request", || server.count() == 1);
        asking.abort();
        asking.await.unwrap_err();
        rig.set_clock("2027-01-15T12:15:00Z");
        assert_eq!(gateway.explain_silence(&run).await.is_err(), is_down);
        assert_eq!(
            gateway.left_for_run(&run).unwrap() == dollars("0.5"),
            is_down
        );
    }
}

#[tokio::test]
async fn pruning_keeps_every_figure() {
    let (server, up) = down_with(error(503, "down").header("retry-after-ms", "1"));
    let rig = Rig::new(&server);
    waiting(ask(&rig.open(), "openai/m").await);
    up.store(true, SeqCst);
    ask(&rig.open(), "local/m").await.unwrap();
    let day = rig.open().today().unwrap();
    let gateway = rig.open_at("2027-03-01T12:00:00Z");
    let before = gateway.month(day).unwrap();
    gateway.prune(rig.now()).unwrap();
    assert_eq!(gateway.entries(day).unwrap().len(), 1);
    assert_eq!(json!(gateway.month(day).unwrap()), json!(before));
    assert_ne!(before.total.cost, Money::ZERO);
    assert_eq!(gateway.pauses(at(NOON)).unwrap(), []);
}

#[test]
fn time_spent_in_retries_is_not_the_runs() {
    let failures = AtomicUsize::new(0);
    let server = Server::start(move |request| match failures.fetch_add(1, SeqCst) {
        0 => error(502, "bad_gateway").header("retry-after", "4"),
        _ => usual(request),
    });
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&server)
        .job("Ask", "timeout: 3s", "Say something.")
        .ok(&["run", "Ask"]);
    assert_eq!(sandbox.json(&["runs"])[0]["answer"], "Done.");
}

#[test]
#[ignore = "needs faketime"]
fn a_run_waits_for_its_transcript_however_it_asked_for_it() {
    let jobs = [
        ("", "Sum up ![[memo.mp3]]"),
        ("model: none", "{{ read(path='memo.mp3').text }}"),
        ("", "Read the memo."),
    ];
    for (properties, body) in jobs {
        let (scribe, up) = down_with(gateway_timeout());
        let model = ScriptedModel::new(|chat| match chat.0.to_string().contains("Buy seeds.") {
            true => Turn::say("Buy seeds."),
            false if chat.turn() == 0 => Turn::call("read", json!({"path": "memo.mp3"})),
            false => Turn::say("I could not hear it."),
        });
        let sandbox = Sandbox::new();
        let providers =
            json!({"local": {"base-url": model.url()}, "scribe": {"base-url": scribe.url()}});
        let config = json!({"providers": providers, "transcription": "scribe/whisper"});
        sandbox.use_model(&model).configure(&config.to_string());
        sandbox
            .write("memo.mp3", "sound")
            .job("Memo", properties, body);
        sandbox.run(&["run", "Memo"]);
        assert_eq!(
            model.count(),
            usize::from(body == "Read the memo."),
            "{body}"
        );

        up.store(true, SeqCst);
        run_due_in(&sandbox, 60).exits(0);
        let runs = sandbox.json(&["runs"]);
        assert_eq!(runs.as_array().unwrap().len(), 1, "{runs}");
        assert_has(runs[0]["answer"].as_str().unwrap(), "Buy seeds.");
    }
}

fn run_due_in(sandbox: &Sandbox, seconds: u32) -> Finished {
    let faketime = ["faketime", "-f", &format!("+{seconds}s")];
    Finished::of(&mut wrapped(&faketime, &sandbox.command(&["run", "--due"])))
}

#[test]
#[ignore = "needs faketime"]
fn an_inbox_is_worked_through_after_an_hour_of_gateway_timeouts() {
    let (server, up) = down_with(gateway_timeout());
    let sandbox = Sandbox::new();
    sandbox.use_model(&server).configure("prices: {}");
    let keys = "for-each: Inbox\nbudget: 0.3\npermission: read-only";
    sandbox.job("Triage", keys, "Where does this note belong?");
    for name in ["A", "B", "C"] {
        sandbox.write(&format!("Inbox/{name}.md"), name);
    }
    for minutes in (0..=60).step_by(5) {
        run_due_in(&sandbox, minutes * 60);
        assert_has(&sandbox.status(), "HTTP 504");
    }
    let lost = sandbox.json(&["cost"])["total"].clone();
    println!("{} requests hold {}", lost["requests"], lost["cost"]);
    up.store(true, SeqCst);
    run_due_in(&sandbox, 2 * 60 * 60).exits(0);
    let runs = sandbox.json(&["runs"]);
    assert_eq!(
        (runs.as_array().unwrap().len(), &runs[0]["status"]),
        (1, &json!("succeeded"))
    );
    assert_lacks(&sandbox.status(), "HTTP 504");
    assert!(lost["cost"].as_f64().unwrap() < 1.0, "{lost}");
}
