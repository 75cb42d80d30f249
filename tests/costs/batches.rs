//! Batches: half price, kept across restarts, and never submitted twice.

use serde_json::json;
use vaultrun::gateway::{Answer, Gateway, GatewayError, Money, Payer, Wait};
use vaultrun::providers::{Effort, Message, Reasoning, Request};

use super::batch_api::BatchApi;
use super::rig::*;
use crate::support::{Response, Sandbox, Server, assert_has};

fn request_of(payer: &Payer) -> Request {
    Request::plain(format!("{} {}", "word ".repeat(200), payer.run), 1_000)
}

async fn turn(gateway: &Gateway, payer: &Payer) -> Result<Answer, GatewayError> {
    gateway
        .chat_in_batch(payer, &[model("local/m")], &request_of(payer))
        .await
}

async fn submitted(rig: &Rig) -> Payer {
    let (gateway, payer) = (rig.open(), payer("Job"));
    assert_eq!(waiting(turn(&gateway, &payer).await).0, Wait::Batch);
    gateway.advance_batches().await.unwrap();
    payer
}

#[tokio::test]
async fn runs_share_one_batch_and_get_their_own_replies_after_a_restart() {
    let api = BatchApi::start();
    let rig = Rig::new(&api.server);
    let payers = ["A", "A", "B"].map(payer);
    for payer in &payers {
        waiting(turn(&rig.open(), payer).await);
    }
    rig.open().advance_batches().await.unwrap();
    for payer in &payers {
        waiting(turn(&rig.open(), payer).await);
    }
    assert_eq!(
        rig.open().standing(rig.now()).unwrap().batches[0].requests,
        3
    );

    api.state().status = Some("completed");
    // Twice each, as after a crash between getting the reply and saving it.
    for payer in payers.iter().chain(&payers) {
        let answer = turn(&rig.open(), payer).await.unwrap();
        assert_eq!(
            (&answer.reply.text, answer.cost),
            (&payer.run, dollars("0.0007"))
        );
    }
    let gateway = rig.open();
    let month = gateway.month(gateway.today().unwrap()).unwrap();
    assert_eq!(
        (month.total.cost, month.saved.batching, month.held),
        (dollars("0.0021"), dollars("0.0021"), Money::ZERO)
    );
    assert_eq!(api.sizes(), [3]);

    let before = api.server.count();
    gateway.advance_batches().await.unwrap();
    assert_eq!(api.server.count(), before);

    let mut next = request_of(&payers[0]);
    next.messages.push(Message::user("more"));
    waiting(
        gateway
            .chat_in_batch(&payers[0], &[model("local/m")], &next)
            .await,
    );
    gateway.advance_batches().await.unwrap();
    assert_eq!(api.sizes(), [3, 1]);
}

#[tokio::test]
async fn a_batch_whose_id_was_lost_is_found_and_not_sent_again() {
    for answer in [Response::Raw(Vec::new()), error(502, "bad_gateway")] {
        let api = BatchApi::start();
        api.state().mishap = Some((true, answer));
        let rig = Rig::new(&api.server);
        let payer = submitted(&rig).await;
        api.state().status = Some("completed");
        assert_eq!(
            turn(&rig.open_at("2027-01-15T13:00:00Z"), &payer)
                .await
                .unwrap()
                .reply
                .text,
            payer.run
        );
        assert_eq!(api.sizes(), [1]);
    }
}

#[tokio::test]
async fn a_batch_that_never_arrived_is_sent_once_that_is_certain() {
    let api = BatchApi::start();
    api.state().mishap = Some((false, error(500, "server_error")));
    let rig = Rig::new(&api.server);
    submitted(&rig).await;
    rig.open_at("2027-01-15T12:01:00Z")
        .advance_batches()
        .await
        .unwrap();
    assert!(api.sizes().is_empty());
    rig.open_at("2027-01-15T12:06:00Z")
        .advance_batches()
        .await
        .unwrap();
    assert_eq!(api.sizes(), [1]);
}

#[tokio::test]
async fn peers_do_not_submit_the_same_queue() {
    let api = BatchApi::start();
    let rig = Rig::new(&api.server);
    waiting(turn(&rig.open(), &payer("Job")).await);
    let peers = [rig.open(), rig.open(), rig.open()];
    futures::future::try_join_all(peers.iter().map(Gateway::advance_batches))
        .await
        .unwrap();
    assert_eq!(api.sizes(), [1]);
}

#[tokio::test]
async fn a_batch_holds_its_worst_case_against_the_caps_until_it_ends() {
    let api = BatchApi::start();
    let rig = Rig::new(&api.server).with("budget: {day: 0.004}");
    submitted(&rig).await;
    let (gateway, second) = (rig.open_at("2027-01-16T01:00:00Z"), payer("Job"));
    assert_has(
        &waiting(turn(&gateway, &second).await).2,
        "of the budget cap of $0.004",
    );
    api.state().status = Some("completed");
    gateway.advance_batches().await.unwrap();
    assert_has(&waiting(turn(&gateway, &second).await).2, "is in a batch");
}

#[tokio::test]
async fn an_expired_or_refused_batch_costs_nothing_and_says_why() {
    let api = BatchApi::start();
    let rig = Rig::new(&api.server);
    let expired = submitted(&rig).await;
    api.state().status = Some("expired");
    assert_has(
        &turn(&rig.open(), &expired).await.unwrap_err().to_string(),
        "expired",
    );

    api.state().mishap = Some((false, error(401, "invalid_api_key")));
    let refused = submitted(&rig).await;
    assert_eq!(waiting(turn(&rig.open(), &refused).await).0, Wait::Pause);
    assert_eq!(
        rig.open().budget_left(rig.now()).unwrap().day.left,
        dollars("2")
    );
}

#[tokio::test]
async fn a_vanished_batch_is_reported_and_in_the_end_counted_as_billed() {
    let api = BatchApi::start();
    let rig = Rig::new(&api.server);
    let payer = submitted(&rig).await;
    api.state().status = Some("gone");
    waiting(turn(&rig.open(), &payer).await);
    assert_has(
        &rig.open().standing(rig.now()).unwrap().problems()[0].message,
        "cannot be checked",
    );
    let gateway = rig.open_at("2027-01-18T12:00:00Z");
    assert_has(
        &turn(&gateway, &payer).await.unwrap_err().to_string(),
        "three days",
    );
    assert!(gateway.spent_by_run(&payer.run).unwrap().estimated);
}

#[tokio::test]
async fn a_provider_without_batches_is_asked_at_once() {
    let api = BatchApi::start();
    let rig = Rig::new(&api.server);
    let answer = rig
        .open()
        .chat_in_batch(
            &payer("Job"),
            &[model("deepseek/deepseek-v4-flash")],
            &question(),
        )
        .await;
    assert_eq!(answer.unwrap().reply.text, "Done.");
}

#[tokio::test]
async fn a_refused_parameter_is_left_out_of_the_next_batch() {
    let api = BatchApi::start();
    api.state().status = Some("completed");
    let (rig, payer) = (Rig::new(&api.server), payer("Job"));
    let request = Request {
        reasoning: Some(Reasoning::At(Effort::Max)),
        ..request_of(&payer)
    };
    let turn = async || {
        rig.open()
            .chat_in_batch(&payer, &[model("local/m")], &request)
            .await
    };
    // `max`, then `high`, then none.
    for _ in 0..3 {
        assert_eq!(waiting(turn().await).0, Wait::Batch);
        rig.open().advance_batches().await.unwrap();
    }
    assert_eq!(turn().await.unwrap().reply.text, payer.run);
    assert_eq!(month_cost(&rig.open()), dollars("0.0007"));

    let (later, models) = (super::rig::payer("Job"), [model("local/m")]);
    waiting(rig.open().chat_in_batch(&later, &models, &request).await);
    rig.open().advance_batches().await.unwrap();
    rig.open()
        .chat_in_batch(&later, &models, &request)
        .await
        .unwrap();
    assert_eq!(api.sizes(), [1; 4]);
}

#[tokio::test]
async fn a_full_queue_is_waited_out_in_batches_that_fit_and_no_file_is_left() {
    let api = BatchApi::start();
    api.state().status = Some("failed");
    let (rig, payers) = (Rig::new(&api.server), ["A", "B", "C"].map(payer));
    for payer in &payers {
        waiting(turn(&rig.open(), payer).await);
    }
    for status in ["failed", "failed", "in_progress", "completed", "completed"] {
        api.state().status = Some(status);
        rig.open().advance_batches().await.unwrap();
    }
    assert_eq!(api.sizes(), [3, 2, 1]);
    for payer in &payers {
        assert_eq!(
            turn(&rig.open(), payer).await.unwrap().reply.text,
            payer.run
        );
    }
    assert_eq!(month_cost(&rig.open()), dollars("0.0021"));
    let deletions = (api.server.received().into_iter()).filter(|sent| sent.method == "DELETE");
    let deleted: Vec<_> = deletions
        .map(|sent| sent.path.replace("/v1/files/", ""))
        .collect();
    assert_eq!(deleted, ["in-0", "in-1", "1", "in-2", "2"]);
}

#[tokio::test]
async fn a_server_or_account_without_batches_is_asked_at_once() {
    let free_tier = json!({"error": {"code": 400, "message": "Precondition check failed.", "status": "FAILED_PRECONDITION"}});
    for refusal in [
        error(404, "no_such_route"),
        error(405, "no_such_route"),
        error(501, "no_such_route"),
        Response::json(400, free_tier),
        Response::json(
            200,
            json!({"error": "Unexpected endpoint or method. (POST /v1/files)"}),
        ),
        Response::new(200, "text/html", "<html>"),
    ] {
        let server = Server::start(move |request| match request.path.ends_with("completions") {
            true => usual(request),
            false => refusal.clone(),
        });
        let rig = Rig::new(&server);
        let payer = submitted(&rig).await;
        assert_eq!(turn(&rig.open(), &payer).await.unwrap().reply.text, "Done.");
        assert_eq!(month_cost(&rig.open()), dollars("0.0014"));
        turn(&rig.open(), &super::rig::payer("Job")).await.unwrap();
        assert_eq!(server.count(), 3);
    }
}

#[tokio::test]
async fn an_ended_runs_request_is_withdrawn_unless_the_provider_has_it() {
    let api = BatchApi::start();
    let rig = Rig::new(&api.server);
    let (sent, queued, gateway) = (submitted(&rig).await, payer("Job"), rig.open());
    waiting(turn(&gateway, &queued).await);
    for payer in [&sent, &queued] {
        gateway.withdraw_from_batch(&payer.run).unwrap();
    }
    api.state().status = Some("completed");
    rig.open().advance_batches().await.unwrap();
    assert_eq!(api.sizes(), [1]);
    assert_eq!(
        gateway.budget_left(rig.now()).unwrap().day.left,
        dollars("1.9993")
    );
}

#[test]
fn unticking_batch_does_not_buy_the_waiting_reply_again() {
    let (api, sandbox) = (BatchApi::start(), Sandbox::new());
    sandbox
        .use_model(&api.server)
        .job("Work", "batch: true", "Say batched");
    sandbox.run(&["run", "Work"]);
    sandbox
        .job("Work", "batch: false", "Say batched")
        .run(&["run", "Work"]);
    api.state().status = Some("completed");
    assert_has(&sandbox.ok(&["run", "Work"]).stdout, "succeeded");
    assert_eq!(api.sizes(), [1]);
    assert!(
        api.server
            .received()
            .iter()
            .all(|request| !request.path.ends_with("completions"))
    );
}
