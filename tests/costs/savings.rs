//! Cache warming and the flex tier.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;
use vaultrun::providers::Request;

use super::rig::*;
use crate::support::{Response, Server, wait_until};

fn sharing_a_prefix(note: usize) -> Request {
    Request {
        system: "rule ".repeat(1_000),
        cache_key: Some("job".into()),
        ..Request::plain(format!("Note {note}"), 100)
    }
}

#[tokio::test]
async fn one_request_warms_the_cache_and_then_the_rest_go_together() {
    let (cached, waiting_together) = (AtomicBool::new(false), std::sync::Barrier::new(3));
    let server = Server::start(move |_| {
        let details = if cached.load(SeqCst) {
            waiting_together.wait();
            json!({"cached_tokens": 1000})
        } else {
            std::thread::sleep(Duration::from_millis(200));
            cached.store(true, SeqCst);
            json!({"cache_write_tokens": 1000})
        };
        Response::json(
            200,
            completion(
                json!({"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": details}),
            ),
        )
    });
    let rig = Rig::new(&server)
        .with("{providers: {local: {base-url: URL, timeout: 30s}}, prices: {local/m: {input: 1, output: 4, cache-read: 0.1, cache-write: 1.25}}}");
    let gateway = &rig.open();
    let runs = (0..4).map(|note| async move {
        gateway
            .chat(&payer("Job"), &[model("local/m")], &sharing_a_prefix(note))
            .await
    });
    futures::future::try_join_all(runs).await.unwrap();
    let month = gateway.month(gateway.today().unwrap()).unwrap();
    assert_eq!(
        (month.total.cache_write, month.total.cache_read),
        (1_000, 3_000)
    );
    assert_eq!(month.saved.caching, dollars("0.00245"));
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_waits_for_a_cache_that_saves_nothing() {
    let server = Server::start(|_| Response::Stall);
    let rig = Rig::new(&server);
    let gateway = rig.open();
    let tasks = [0, 1].map(|note| {
        let gateway = gateway.clone();
        tokio::spawn(async move {
            gateway
                .chat(&payer("Job"), &[model("local/m")], &sharing_a_prefix(note))
                .await
        })
    });
    wait_until("both requests", || server.count() == 2);
    assert!(tasks.iter().all(|task| !task.is_finished()));
}

#[tokio::test]
async fn flex_is_priced_by_the_tier_that_served_it() {
    for (served, cost, saved) in [("flex", "0.0007", "0.0007"), ("default", "0.0014", "0")] {
        let server = Server::start(move |request| {
            assert_eq!(request.json()["service_tier"], "flex");
            let mut body = completion(json!({"prompt_tokens": 1000, "completion_tokens": 100}));
            body["service_tier"] = served.into();
            Response::json(200, body)
        });
        let rig = Rig::new(&server).with("providers: {local: {base-url: URL, flex: true}}");
        let gateway = rig.open();
        assert_eq!(ask(&gateway, "local/m").await.unwrap().cost, dollars(cost));
        assert_eq!(
            gateway.month(gateway.today().unwrap()).unwrap().saved.flex,
            dollars(saved)
        );
    }
}
