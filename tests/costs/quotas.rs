//! Free tiers and rate limits.

use std::time::Duration;

use serde_json::json;
use vaultrun::gateway::{Money, Wait};

use super::rig::*;
use crate::support::{Response, Server};

#[tokio::test]
async fn a_spent_quota_waits_for_its_own_midnight() {
    let server = Server::start(usual);
    let rig = Rig::new(&server)
        .with("quotas: {local: {requests-per-day: 2, free: true, timezone: America/Los_Angeles}}");
    let summary = || {
        rig.open()
            .standing(rig.now())
            .unwrap()
            .quotas
            .iter()
            .map(|quota| quota.summary())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        summary(),
        ["2 of 2 requests left today; resets at 00:00 America/Los_Angeles"]
    );
    for name in ["local/m", "local/other"] {
        assert_eq!(ask(&rig.open(), name).await.unwrap().cost, Money::ZERO);
    }
    assert_eq!(
        summary(),
        ["0 of 2 requests left today; resets at 00:00 America/Los_Angeles"]
    );
    let (cause, until, _) = waiting(ask(&rig.open(), "local/m").await);
    assert_eq!(
        (cause, until, server.count()),
        (Wait::Quota, at("2027-01-16T08:00:00Z"), 2)
    );
    ask(&rig.open_at("2027-01-16T08:00:00Z"), "local/m")
        .await
        .unwrap();
}

#[tokio::test]
async fn a_token_allowance_is_never_overdrawn_by_parallel_requests() {
    let server = Server::start(|request| using(1_000, output_limit(request)));
    let rig = Rig::new(&server).with("quotas: {local/m: {tokens-per-day: 9000}}");
    let gateway = rig.open();
    futures::future::join_all((0..8).map(|_| ask(&gateway, "local/m"))).await;
    assert_eq!(server.count(), 4);
    assert_eq!(
        month_cost(&gateway),
        dollars("0.02"),
        "a quota is not free unless the owner says so"
    );
}

#[tokio::test]
async fn requests_over_the_minutes_limit_are_held_back_across_processes() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let gateway = rig.open();
    for _ in 0..40 {
        ask(&gateway, "nvidia/meta/llama").await.unwrap();
    }
    let peer = rig.open_at("2027-01-15T12:00:59Z");
    tokio::time::timeout(Duration::from_millis(300), ask(&peer, "nvidia/meta/llama"))
        .await
        .unwrap_err();
    assert_eq!(server.count(), 40);
    ask(&rig.open_at("2027-01-15T12:01:01Z"), "nvidia/meta/llama")
        .await
        .unwrap();
}

#[tokio::test]
async fn openrouters_allowance_is_read_from_the_key_once() {
    for (is_free_tier, expected) in [(true, "48 of 50"), (false, "998 of 1000")] {
        let server = Server::start(move |request| match request.path.as_str() {
            "/v1/key" => Response::json(
                200,
                json!({"data": {"usage": 0, "is_free_tier": is_free_tier}}),
            ),
            _ => usual(request),
        });
        let rig = Rig::new(&server);
        for name in [
            "openrouter/a/b:free",
            "openrouter/c/d:free",
            "openrouter/c/d",
        ] {
            ask(&rig.open(), name).await.unwrap();
        }
        let quotas = rig.open().standing(rig.now()).unwrap().quotas;
        assert_eq!(
            quotas[0].summary(),
            format!("{expected} requests left today; resets at 00:00 UTC")
        );
        assert_eq!((quotas.len(), server.count()), (1, 4));
    }
}

#[tokio::test]
async fn geminis_daily_refusal_waits_for_pacific_midnight_and_spares_other_models() {
    let server = Server::start(|_| {
        Response::json(
            429,
            json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded", "details": [
                {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]},
                {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"},
            ]}}),
        )
    });
    let rig = Rig::new(&server);
    for name in [
        "gemini/gemini-2.5-flash",
        "gemini/gemini-2.5-flash",
        "gemini/gemini-2.5-pro",
    ] {
        let (cause, until, _) = waiting(ask(&rig.open(), name).await);
        assert_eq!((cause, until), (Wait::Quota, at("2027-01-16T08:00:00Z")));
    }
    assert_eq!(server.count(), 2);
}
