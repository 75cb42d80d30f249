//! Embeddings, transcripts, searches and sessions go through the same caps and ledger.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use vaultrun::gateway::{GatewayError, LedgerEntry, Payer, Purchase};
use vaultrun::providers::{Purpose, Tier};

use super::rig::*;
use crate::support::{Response, Server, assert_has, files_below};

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

async fn booked(name: &str, audio: &[u8]) -> LedgerEntry {
    let server = Server::start(|_| Response::json(200, json!({"text": "Hello."})));
    let rig = Rig::new(&server)
        .with("providers: {local: {base-url: URL}}\nprices: {local: {audio-hour: 3.6}}");
    let gateway = rig.open();
    gateway
        .transcribe(&payer("Job"), &model("local/whisper"), name, audio)
        .await
        .unwrap();
    gateway.entries(gateway.today().unwrap()).unwrap().remove(0)
}

/// The fixtures are three seconds of silence each, written by ffmpeg.
#[tokio::test]
async fn a_recording_is_booked_at_its_own_length_where_the_server_does_not_tell_it() {
    let fixtures = files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/audio"));
    assert_eq!(fixtures.len(), 8);
    for (name, audio) in fixtures {
        let row = booked(&name, &audio).await;
        assert!(matches!(row.audio_seconds, 3 | 4), "{name}: {row:?}");
        assert_eq!(row.cost, dollars("0.001").scaled(row.audio_seconds, 1));
        // A damaged one is still sent.
        booked(&name, &audio[..audio.len() / 2]).await;
    }
    // Six minutes at 128 kbit/s, in frames of 24 ms. By its size alone it could cost $2.88.
    let frame = [&[0xFF, 0xFB, 0x94, 0x00][..], &[0; 380]].concat();
    assert_eq!(
        booked("memo.mp3", &frame.repeat(15_000)).await.cost,
        dollars("0.36")
    );
}

#[tokio::test]
async fn gemini_counts_each_embedded_text_against_the_quota() {
    let server = Server::start(|request| {
        let texts = request.json()["requests"].as_array().unwrap().len();
        Response::json(
            200,
            json!({"embeddings": vec![json!({"values": [1.0]}); texts]}),
        )
    });
    let rig =
        Rig::new(&server).with("quotas: {gemini: {requests-per-minute: 30, requests-per-day: 70}}");
    let embed = async |texts: usize| {
        let (name, texts) = (
            model("gemini/gemini-embedding-2"),
            vec!["Text".to_owned(); texts],
        );
        rig.open()
            .embed(&payer("Index"), &name, &texts, Purpose::Document)
            .await
    };
    let held_back = tokio::time::timeout(Duration::from_secs(3), embed(40)).await;
    assert!(held_back.is_err() && server.count() <= 1);
    rig.set_clock("2027-01-15T12:02:00Z");
    embed(30).await.unwrap();
    let sent = server.received().pop().unwrap().json()["requests"][0].take();
    assert_eq!(
        (&sent["content"]["parts"][0]["text"], sent.get("taskType")),
        (&json!("title: none | text: Text"), None)
    );
    assert_has(&waiting(embed(11).await).2, "daily quota of 70");
}

#[test]
fn deepseek_has_no_dearer_hours_at_weekends() {
    let rig = Rig::new(&Server::start(usual));
    let tariff = rig
        .open()
        .tariff(&model("deepseek/deepseek-flash"), Purchase::Chat);
    let prices = [15, 16, 17, 18].map(|day| {
        tariff
            .rates(at(&format!("2027-01-{day}T02:00:00Z")), Tier::Standard, 0)
            .input
    });
    assert_eq!(prices, ["0.3", "0.15", "0.15", "0.3"].map(dollars));
}
