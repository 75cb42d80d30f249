//! Embeddings and transcription.

use serde_json::json;
use vaultrun::providers::{ErrorKind, Purpose};

use super::rig::{answering, local, model, provider};
use crate::support::{assert_has, assert_lacks};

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
