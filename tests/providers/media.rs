//! Embeddings and transcription.

use serde_json::json;
use vaultrun::providers::{ErrorKind, Purpose};

use super::rig::{answering, local, model, provider};
use crate::support::{Response, Sandbox, Server, assert_has, assert_lacks};

#[tokio::test]
async fn vectors_are_matched_to_texts_by_index() {
    let server = answering(
        json!({"data": [{"index": 1, "embedding": [2.0]}, {"index": 0, "embedding": [1.0]}]}),
    );
    let providers = provider("nvidia", &server.url(), json!({}));
    let embeddings = providers
        .embed(
            &model("nvidia/m"),
            &["a".into(), "b".into()],
            Purpose::Query,
        )
        .await
        .unwrap();
    assert_eq!(
        (embeddings.vectors, embeddings.usage),
        (vec![vec![1.0], vec![2.0]], None)
    );
    assert_eq!(server.received()[0].json()["input_type"], "query");
}

#[tokio::test]
async fn missing_uneven_or_unreadable_vectors_are_an_error() {
    for second in [
        None,
        Some(json!([1.0])),
        Some(json!([1.0, null])),
        Some(json!([1.0, 1e300])),
    ] {
        let data: Vec<_> = [Some(json!([1.0, 2.0])), second]
            .into_iter()
            .flatten()
            .map(|vector| json!({"embedding": vector}))
            .collect();
        let server = answering(json!({"data": data}));
        let outcome = local("openai-chat", &server)
            .embed(
                &model("local/m"),
                &["a".into(), "b".into()],
                Purpose::Document,
            )
            .await;
        assert_eq!(outcome.unwrap_err().kind, ErrorKind::Malformed);
    }
}

#[tokio::test]
async fn audio_is_uploaded_without_its_name() {
    let server =
        answering(json!({"text": " Buy milk. ", "usage": {"type": "duration", "seconds": 4}}));
    let transcription = local("openai-chat", &server)
        .transcribe(&model("local/m"), "Doctor's visit.M4A", b"sound".to_vec())
        .await
        .unwrap();
    assert_eq!(
        (transcription.text.as_str(), transcription.seconds),
        ("Buy milk.", Some(4.0))
    );
    let request = &server.received()[0];
    assert_eq!(request.path, "/audio/transcriptions");
    assert_has(&request.text(), "filename=\"audio.m4a\"\r\n\r\nsound");
    assert_lacks(&request.text(), "Doctor");
}

#[tokio::test]
async fn gemini_transcribes_in_a_chat_and_half_a_transcript_is_an_error() {
    let transcribe = async |reason: &str| {
        let server = answering(json!({
            "candidates": [{"content": {"parts": [{"text": "Buy milk."}]}, "finishReason": reason}],
            "usageMetadata": {"promptTokenCount": 110, "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 100}]},
        }));
        let outcome = local("gemini", &server)
            .transcribe(&model("local/m"), "a.wav", b"sound".to_vec())
            .await;
        assert_has(
            &server.received()[0].text(),
            r#"{"mimeType":"audio/wav","data":"c291bmQ="}"#,
        );
        outcome
    };
    assert_eq!(
        transcribe("STOP").await.unwrap().usage.unwrap().input_audio,
        100
    );
    assert_eq!(
        transcribe("MAX_TOKENS")
            .await
            .unwrap_err()
            .usage
            .unwrap()
            .input,
        110
    );
}

#[tokio::test]
async fn audio_that_is_too_large_or_of_an_unknown_kind_is_not_sent() {
    let server = answering(json!({}));
    let providers = local("openai-chat", &server);
    for (name, size, advice) in [
        ("a.mp3", 26_000_000, "over 25 MB"),
        ("a.mid", 10, "convert"),
    ] {
        let error = providers
            .transcribe(&model("local/m"), name, vec![0; size])
            .await
            .unwrap_err();
        assert_has(&error.to_string(), advice);
    }
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_recording_goes_by_a_name_that_openai_takes_or_not_at_all() {
    let server = answering(json!({"text": "Hi"}));
    let providers = provider("openai", &server.url(), json!({}));
    let send = async |name, audio: &[u8]| {
        providers
            .transcribe(&model("openai/m"), name, audio.to_vec())
            .await
    };
    for (name, audio, sent) in [
        ("a.opus", &b"OggS"[..], "audio.ogg"),
        ("a.3gp", b"....ftyp3gp4", "audio.m4a"),
    ] {
        send(name, audio).await.unwrap();
        assert_has(&server.received().pop().unwrap().text(), sent);
    }
    assert_has(
        &send("a.aac", b"sound").await.unwrap_err().message,
        "convert the recording to M4A",
    );
    assert_eq!(server.count(), 2);
}

#[test]
fn geminis_transcription_model_is_read_and_an_empty_transcript_is_not_kept() {
    let heard = std::sync::atomic::AtomicBool::new(false);
    let gemini = Server::start(move |_| {
        let passages =
            ["Buy milk.", "And eggs."].map(|text| json!({"audioTranscription": {"text": text}}));
        let parts = heard
            .swap(true, std::sync::atomic::Ordering::SeqCst)
            .then_some(passages);
        Response::json(
            200,
            json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}),
        )
    });
    let sandbox = Sandbox::new();
    let config = json!({"transcription": "local/t", "providers": {"local": {"api": "gemini", "base-url": gemini.url()}}});
    sandbox
        .configure(&config.to_string())
        .write("Memo.m4a", "sound");
    sandbox.job(
        "Hear",
        "model: none\npermission: vault\noutput: Out.md",
        "{{ read(path='Memo.m4a').text }}",
    );
    assert_has(&sandbox.run(&["run", "Hear"]).text(), "heard no speech");
    sandbox.ok(&["run", "Hear"]);
    assert_has(&sandbox.read("Out.md"), "Buy milk.\nAnd eggs.");
}
