//! The caps, against a provider that bills as much as it can.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use vaultrun::gateway::{Cap, CostBasis, GatewayError, Money, Payer, Wait};
use vaultrun::providers::{Message, Request};

use super::rig::*;
use crate::support::{Response, Server, assert_has, wait_until};

#[tokio::test]
async fn the_output_limit_shrinks_to_fit_and_then_the_run_stops() {
    let server = Server::start(|request| using(1_000, output_limit(request)));
    let rig = Rig::new(&server);
    let (gateway, models) = (rig.open(), [model("local/m")]);
    let payer = Payer {
        cap: dollars("0.009"),
        ..payer("Job")
    };
    assert_eq!(
        gateway
            .chat(&payer, &models, &question())
            .await
            .unwrap()
            .shrunk_by,
        None
    );
    assert!(
        !gateway
            .has_room_after(&payer, &models[0], &question())
            .unwrap()
    );
    let other = Request::plain("text ".repeat(200), 1_000);
    assert_eq!(
        gateway
            .chat(&payer, &models, &other)
            .await
            .unwrap()
            .shrunk_by,
        Some(Cap::Run)
    );
    let refusal = gateway
        .chat(&payer, &models, &question())
        .await
        .unwrap_err();
    assert!(matches!(refusal, GatewayError::RunCap { .. }));
    assert_has(&refusal.to_string(), "Raise `budget`");
    assert_eq!(server.count(), 2);
    assert!(gateway.spent_by_run(&payer.run).unwrap().cost <= payer.cap);
}

#[tokio::test]
async fn a_job_cannot_raise_the_configs_run_cap() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("budget: {run: 0.001}");
    assert!(
        matches!(ask(&rig.open(), "local/m").await, Err(GatewayError::RunCap { cap, .. }) if cap == dollars("0.001"))
    );
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_counted_prompt_is_not_reserved_for_by_its_bytes_again() {
    let server = Server::start(|_| using(10_000, 10));
    let rig = Rig::new(&server);
    let (gateway, models, payer) = (rig.open(), [model("local/m")], payer("Job"));
    let mut request = Request::plain("word ".repeat(8_000), 500);
    let answer = gateway.chat(&payer, &models, &request).await.unwrap();
    request.messages.extend([
        Message::Assistant(answer.reply.into_turn(answer.model)),
        Message::user("Go on."),
    ]);
    gateway.chat(&payer, &models, &request).await.unwrap();
    request.system = "A different start.".into();
    gateway.chat(&payer, &models, &request).await.unwrap();
    let rows = gateway.entries(gateway.today().unwrap()).unwrap();
    let cents: Vec<u64> = rows
        .iter()
        .map(|row| row.reserved.nanos() / 10_000_000)
        .collect();
    assert_eq!(cents, [4, 1, 4]);
}

#[tokio::test]
async fn caps_warn_at_four_fifths_and_reset_at_the_owners_midnight() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("{budget: {day: 0.01, month: 0.015}, timezone: Asia/Tokyo}");
    let gateway = rig.open();
    for _ in 0..6 {
        assert_eq!(gateway.standing(rig.now()).unwrap().warnings(), []);
        ask(&gateway, "local/m").await.unwrap();
    }
    assert_has(
        &gateway.standing(rig.now()).unwrap().warnings()[0].message,
        "80% of the daily budget",
    );
    let (cause, until, why) = waiting(ask(&gateway, "local/m").await);
    assert_eq!(
        (cause, until),
        (Wait::Cap(Cap::Day), at("2027-01-15T15:00:00Z"))
    );
    assert_has(&why, "resumes at 2027-01-16 00:00");

    let gateway = rig.open_at("2027-01-15T15:00:00Z");
    while ask(&gateway, "local/m").await.is_ok() {}
    let (cause, until, _) = waiting(ask(&gateway, "local/m").await);
    assert_eq!(
        (cause, until),
        (Wait::Cap(Cap::Month), at("2027-01-31T15:00:00Z"))
    );
    assert!(month_cost(&gateway) <= dollars("0.015"));
    ask(&rig.open_at("2027-01-31T15:00:00Z"), "local/m")
        .await
        .unwrap();
}

#[tokio::test]
async fn a_free_model_runs_under_a_cap_of_zero_and_serves_as_a_fallback() {
    let server = Server::start(usual);
    let rig =
        Rig::new(&server).with("{budget: {day: 0}, prices: {local/free: {input: 0, output: 0}}}");
    let models = [model("local/m"), model("local/free")];
    let answer = rig
        .open()
        .chat(&payer("Job"), &models, &question())
        .await
        .unwrap();
    assert_eq!(
        (answer.model, answer.cost, server.count()),
        (model("local/free"), Money::ZERO, 1)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_waits_for_those_in_flight_rather_than_shrink() {
    let released = Arc::new(AtomicBool::new(false));
    let gate = released.clone();
    let server = Server::start(move |_| {
        wait_until("the release", || gate.load(SeqCst));
        using(100, 10)
    });
    let rig = Rig::new(&server).with("budget: {day: 0.009}");
    let tasks = [rig.open(), rig.open()]
        .map(|gateway| tokio::spawn(async move { ask(&gateway, "local/m").await }));
    wait_until("the first request", || server.count() > 0);
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert_eq!(server.count(), 1);
    released.store(true, SeqCst);
    for task in tasks {
        assert_eq!(task.await.unwrap().unwrap().shrunk_by, None);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_request_keeps_its_reservation() {
    let server = Server::start(|_| Response::Stall);
    let rig = Rig::new(&server);
    let gateway = rig.open();
    let task = tokio::spawn(async move { ask(&gateway, "local/m").await });
    wait_until("the request", || server.count() == 1);
    let today = rig.open().today().unwrap();
    assert_eq!(
        rig.open().entries(today).unwrap()[0].basis,
        CostBasis::Open,
        "a live peer's request is left alone"
    );
    task.abort();
    task.await.unwrap_err();
    let row = &rig.open().entries(today).unwrap()[0];
    assert_eq!(
        (row.basis, row.cost),
        (CostBasis::Unconfirmed, row.reserved)
    );
}

/// The provider counts a token for every byte, writes to the limit, and sometimes hangs up.
#[tokio::test(flavor = "multi_thread")]
async fn parallel_endless_runs_never_pass_a_cap() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let billed = Arc::new(AtomicU64::new(0));
        let (meter, dice) = (billed.clone(), Mutex::new(random.fork()));
        let server = Server::start(move |request| {
            let messages = request.json()["messages"].as_array().unwrap().clone();
            let input: u64 = messages
                .iter()
                .map(|message| message["content"].as_str().unwrap().len() as u64 + 8)
                .sum();
            let output = output_limit(request);
            meter.fetch_add(input * 1_000 + output * 4_000, SeqCst);
            match dice.lock().unwrap().u8(..12) {
                0 => Response::Raw(Vec::new()),
                1 => Response::new(200, "application/json", "{\"choi"),
                _ => using(input, output),
            }
        });
        let (run, day) = (
            Money::from_cents(random.u32(1..8)),
            Money::from_cents(random.u32(5..40)),
        );
        let rig = Rig::new(&server).with(&format!("budget: {{run: {run}, day: {day}}}"));
        let peers = [rig.open(), rig.open(), rig.open()];
        let runs = (0..12).map(|index| {
            let (gateway, mut random) = (peers[index % 3].clone(), random.fork());
            tokio::spawn(async move {
                let payer = payer("Job");
                let mut request =
                    Request::plain("é".repeat(random.usize(1..2_000)), random.u32(100..4_000));
                while let Ok(answer) = gateway.chat(&payer, &[model("local/m")], &request).await {
                    let more = Message::user("字".repeat(random.usize(1..1_000)));
                    request.messages.extend([
                        Message::Assistant(answer.reply.into_turn(answer.model)),
                        more,
                    ]);
                }
                gateway.spent_by_run(&payer.run).unwrap().cost
            })
        });
        for spent in futures::future::join_all(runs).await {
            assert!(spent.unwrap() <= run, "seed {seed}");
        }
        let (billed, booked) = (
            Money::from_nanos(billed.load(SeqCst)),
            month_cost(&peers[0]),
        );
        assert!(
            !billed.is_zero() && billed <= booked && booked <= day,
            "seed {seed}: {billed}, {booked}, {day}"
        );
    }
}

#[tokio::test]
async fn a_reply_that_the_days_cap_cut_short_is_asked_for_again_tomorrow() {
    let server = Server::start(|request| {
        let limit = output_limit(request);
        let mut body = completion(
            serde_json::json!({"prompt_tokens": 1000, "completion_tokens": limit.min(900)}),
        );
        body["choices"][0]["finish_reason"] = if limit < 900 { "length" } else { "stop" }.into();
        Response::json(200, body)
    });
    let rig = Rig::new(&server).with("budget: {day: 0.008}");
    ask(&rig.open(), "local/m").await.unwrap();
    assert_eq!(
        waiting(ask(&rig.open(), "local/m").await).1,
        at("2027-01-16T00:00:00Z")
    );
    assert_eq!(server.count(), 2);

    // Under a cap that no whole reply fits, waiting would spend it again every day.
    let rig = rig.with("budget: {day: 0.003}");
    assert_eq!(
        ask(&rig.open_at("2027-01-16T00:00:00Z"), "local/m")
            .await
            .unwrap()
            .shrunk_by,
        Some(Cap::Day)
    );
}
