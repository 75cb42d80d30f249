//! Embeddings, transcripts, searches and sessions go through the same caps and ledger.

use serde_json::json;
use vaultrun::gateway::{GatewayError, Payer, Purchase};
use vaultrun::providers::Purpose;

use super::rig::*;
use crate::support::{Response, Server};

#[tokio::test]
async fn embeddings_are_split_into_requests_and_booked() {
    let server = Server::start(|request| {
        let texts = request.json()["input"].as_array().unwrap().len();
        let data: Vec<_> = (0..texts)
            .map(|index| json!({"index": index, "embedding": [1.0, 0.0]}))
            .collect();
        Response::json(
            200,
            json!({"data": data, "usage": {"prompt_tokens": texts * 2}}),
        )
    });
    let rig = Rig::new(&server);
    let (gateway, texts) = (rig.open(), vec!["two words".to_owned(); 250]);
    let vectors = gateway
        .embed(
            &payer("Index"),
            &model("openai/text-embedding-3-small"),
            &texts,
            Purpose::Document,
        )
        .await;
    assert_eq!((vectors.unwrap().len(), server.count()), (250, 3));
    let month = gateway.month(gateway.today().unwrap()).unwrap();
    assert_eq!(
        (
            month.by_kind[0].name.as_str(),
            month.total.cost,
            month.total.runs
        ),
        ("embedding", dollars("0.00001"), 1)
    );
}

#[tokio::test]
async fn a_transcript_is_billed_by_its_length_and_refused_if_it_could_pass_the_cap() {
    let server = Server::start(|_| {
        Response::json(
            200,
            json!({"text": "Hello.", "usage": {"type": "duration", "seconds": 60}}),
        )
    });
    let rig = Rig::new(&server);
    let (gateway, whisper) = (rig.open(), model("openai/whisper-1"));
    gateway
        .transcribe(&payer("Job"), &whisper, "memo.m4a", &vec![0; 1_000_000])
        .await
        .unwrap();
    let row = &gateway.entries(gateway.today().unwrap()).unwrap()[0];
    assert_eq!(
        (row.kind, row.audio_seconds, row.cost),
        (Purchase::Transcription, 60, dollars("0.006"))
    );
    let long = gateway
        .transcribe(&payer("Job"), &whisper, "lecture.mp3", &vec![0; 20_000_000])
        .await;
    assert!(matches!(long, Err(GatewayError::RunCap { .. })));
}

#[tokio::test]
async fn searches_are_billed_by_the_credit() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let (gateway, tavily) = (rig.open(), model("tavily/search"));
    let payer = Payer {
        cap: dollars("0.02"),
        ..payer("Job")
    };
    let search = || gateway.search(&payer, &tavily, 2, || async { Ok(((), 1)) });
    search().await.unwrap();
    assert_eq!(month_cost(&gateway), dollars("0.008"));
    assert!(matches!(search().await, Err(GatewayError::RunCap { .. })));
}

#[tokio::test]
async fn a_session_may_spend_what_the_tightest_cap_leaves() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("budget: {day: 0.6}");
    let gateway = rig.open();
    let first = gateway
        .reserve_session(&payer("Job"), &model("local/m"))
        .await
        .unwrap();
    assert_eq!(first.amount(), dollars("0.5"));
    first.settle_session(None, Some(0.3)).unwrap();
    let second = gateway
        .reserve_session(&payer("Job"), &model("local/m"))
        .await
        .unwrap();
    assert_eq!(second.amount(), dollars("0.3"));
    second.settle_session(None, Some(0.0)).unwrap();
    assert_eq!(month_cost(&gateway), dollars("0.3"));
}
