//! Retries, fallback and pauses.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use vaultrun::gateway::{CostBasis, GatewayError, Money, Wait};

use super::rig::*;
use crate::support::{Response, Server, assert_has};

fn at_once(response: Response) -> Response {
    response.header("retry-after-ms", "1")
}

#[tokio::test]
async fn retry_after_is_obeyed_and_refused_attempts_are_free() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let log = arrivals.clone();
    let server = Server::start(move |request| {
        let mut log = log.lock().unwrap();
        log.push(Instant::now());
        match log.len() {
            1 => error(429, "rate_limit_exceeded").header("retry-after", "1"),
            2 => error(503, "overloaded"),
            _ => usual(request),
        }
    });
    let rig = Rig::new(&server);
    ask(&rig.open(), "local/m").await.unwrap();
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals[1] - arrivals[0] >= Duration::from_secs(1));
    assert_eq!(
        (arrivals.len(), month_cost(&rig.open())),
        (3, dollars("0.0014"))
    );
}

#[tokio::test]
async fn a_long_retry_after_parks_the_run_even_when_pauses_are_lifted() {
    let server = Server::start(|_| error(429, "rate_limit_exceeded").header("retry-after", "600"));
    let rig = Rig::new(&server);
    assert_eq!(
        waiting(ask(&rig.open(), "local/m").await).1,
        at("2027-01-15T12:10:00Z")
    );
    rig.open().lift_pauses().unwrap();
    waiting(ask(&rig.open(), "local/m").await);
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn a_rejected_request_is_neither_retried_nor_a_reason_to_pause() {
    let server = Server::start(|_| error(400, "invalid_request_error"));
    let rig = Rig::new(&server);
    assert!(matches!(
        ask(&rig.open(), "local/m").await,
        Err(GatewayError::Provider(_))
    ));
    assert_eq!(
        (server.count(), rig.open().pauses(rig.now()).unwrap()),
        (1, vec![])
    );
}

#[tokio::test]
async fn an_outage_pauses_the_model_for_ever_longer_until_it_ends() {
    let up = Arc::new(AtomicBool::new(false));
    let is_up = up.clone();
    let server = Server::start(move |request| {
        if is_up.load(SeqCst) {
            usual(request)
        } else {
            at_once(error(503, "down"))
        }
    });
    let rig = Rig::new(&server);
    let (cause, until, _) = waiting(ask(&rig.open(), "local/m").await);
    assert_eq!(
        (cause, until, server.count()),
        (Wait::Pause, at("2027-01-15T12:00:30Z"), 4)
    );
    waiting(ask(&rig.open(), "local/m").await);
    assert_eq!(server.count(), 4);

    let gateway = rig.open_at("2027-01-15T12:00:30Z");
    assert_eq!(
        waiting(ask(&gateway, "local/m").await).1,
        at("2027-01-15T12:01:30Z")
    );
    assert_eq!(gateway.pauses(rig.now()).unwrap()[0].since, at(NOON));
    assert_eq!(month_cost(&gateway), Money::ZERO);

    up.store(true, SeqCst);
    ask(&rig.open_at("2027-01-15T12:01:30Z"), "local/m")
        .await
        .unwrap();
    assert_eq!(gateway.standing(rig.now()).unwrap().problems(), []);
}

#[tokio::test]
async fn a_bad_key_or_spent_funds_gets_one_request_until_the_owner_acts() {
    for (status, code, advice) in [
        (401, "invalid_api_key", "key"),
        (429, "insufficient_quota", "credit"),
    ] {
        let server = Server::start(move |_| error(status, code));
        let rig = Rig::new(&server);
        for _ in 0..3 {
            assert_eq!(waiting(ask(&rig.open(), "local/m").await).0, Wait::Pause);
        }
        assert_eq!(server.count(), 1);
        assert_has(
            &rig.open().standing(rig.now()).unwrap().problems()[0].message,
            advice,
        );
        rig.open().lift_pauses().unwrap();
        waiting(ask(&rig.open(), "local/m").await);
        assert_eq!(server.count(), 2);
        let rig = rig.with("providers: {local: {base-url: URL/elsewhere}}");
        assert_eq!(rig.open().pauses(rig.now()).unwrap(), []);
    }
}

#[tokio::test]
async fn a_timeout_is_retried_once_and_both_attempts_stay_spent() {
    let server = Server::start(|_| Response::Stall);
    let rig = Rig::new(&server).with("providers: {local: {base-url: URL, timeout: 500ms}}");
    let gateway = rig.open();
    waiting(ask(&gateway, "local/m").await);
    let rows = gateway.entries(gateway.today().unwrap()).unwrap();
    let kept: Vec<_> = rows
        .iter()
        .filter(|row| row.basis == CostBasis::Unconfirmed)
        .collect();
    assert_eq!(kept.len(), 2);
    assert_eq!(month_cost(&gateway), kept[0].reserved + kept[1].reserved);
}

#[tokio::test]
async fn fallback_follows_the_list_and_reports_the_failure_that_may_pass() {
    let server = Server::start(|request| match request.json()["model"].as_str().unwrap() {
        "gone" => error(404, "model_not_found"),
        "busy" => at_once(error(429, "rate_limit_exceeded")),
        _ => usual(request),
    });
    let rig = Rig::new(&server);
    let models = ["local/gone", "local/busy", "local/m", "local/unused"].map(model);
    assert_eq!(
        rig.open()
            .chat(&payer("Job"), &models, &question())
            .await
            .unwrap()
            .model,
        models[2]
    );
    let mut asked: Vec<_> = server
        .received()
        .iter()
        .map(|request| request.json()["model"].clone())
        .collect();
    asked.dedup();
    assert_eq!(asked, ["gone", "busy", "m"]);
    assert_eq!(
        waiting(
            rig.open()
                .chat(&payer("Job"), &models[..2], &question())
                .await
        )
        .0,
        Wait::Quota
    );
}

#[tokio::test]
async fn a_request_that_alone_breaks_the_server_stops_pausing_it() {
    let server = Server::start(|request| {
        if request.text().contains("poison") {
            at_once(error(500, "crash"))
        } else {
            usual(request)
        }
    });
    let rig = Rig::new(&server);
    let (payer, models, poison) = (
        payer("Job"),
        [model("local/m")],
        vaultrun::providers::Request::plain("poison", 100),
    );
    for instant in [NOON, "2027-01-15T13:00:00Z", "2027-01-15T14:00:00Z"] {
        waiting(rig.open_at(instant).chat(&payer, &models, &poison).await);
    }
    let gateway = rig.open_at("2027-01-15T15:00:00Z");
    ask(&gateway, "local/m").await.unwrap();
    assert!(matches!(
        gateway.chat(&payer, &models, &poison).await,
        Err(GatewayError::Provider(_))
    ));
    ask(&gateway, "local/m").await.unwrap();
}
