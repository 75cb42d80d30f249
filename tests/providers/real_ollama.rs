//! A real Ollama, which checks four wire formats against code that we did not write.

use serde_json::json;
use vaultrun::providers::{Effort, ErrorKind, Providers, Purpose, Reasoning, Request, Stop};

use super::rig::{conversation, model, provider};
use crate::support::ollama_url;

const FORMATS: [&str; 4] = ["ollama", "openai-chat", "openai-responses", "anthropic"];

/// The context is Ollama's own default, so that changing format does not reload the model.
fn ollama(api: &str, stream: bool) -> Providers {
    provider(
        "local",
        &format!("{}/v1", ollama_url()),
        json!({"api": api, "stream": stream, "context": 4096}),
    )
}

fn greedy(request: Request, max_output: u32) -> Request {
    Request {
        temperature: Some(0.0),
        max_output,
        ..request
    }
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
async fn four_formats_give_the_same_answer_and_usage_streamed_or_not() {
    // Sixteen is the least that the Responses format takes.
    let request = greedy(Request::plain("What is the capital of France?", 0), 16);
    let mut replies = Vec::new();
    for (api, stream) in FORMATS.iter().flat_map(|api| [(api, false), (api, true)]) {
        let reply = ollama(api, stream)
            .chat(&model("local/smol"), &request)
            .await
            .unwrap();
        assert!(reply.text.contains("Paris"), "{api}: {reply:?}");
        let usage = reply.usage.unwrap();
        assert!((7..=16).contains(&usage.output), "{api}: {reply:?}");
        assert!(usage.output == 16 || reply.stop == Stop::Finished, "{api}");
        // Later words are close calls, which depend on what Ollama has cached.
        let sentence = reply.text.split('.').next().map(str::to_owned);
        replies.push((sentence, usage.input));
    }
    assert!(replies[0].1 > 5);
    assert!(
        replies.iter().all(|reply| *reply == replies[0]),
        "{replies:#?}"
    );
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
async fn four_formats_take_a_history_of_tool_calls() {
    for api in FORMATS {
        let prompt_tokens = async |request| {
            let reply = ollama(api, false)
                .chat(&model("local/smol"), &greedy(request, 2))
                .await;
            reply
                .unwrap_or_else(|error| panic!("{api}: {error}"))
                .usage
                .unwrap()
                .input
        };
        let mut opening = conversation();
        opening.messages.truncate(1);
        assert!(
            prompt_tokens(conversation()).await > prompt_tokens(opening).await + 10,
            "{api}"
        );
    }
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
async fn a_reply_at_the_output_limit_is_truncated() {
    for api in FORMATS {
        let request = greedy(
            Request::plain("Write a long story about a lighthouse.", 0),
            16,
        );
        let reply = ollama(api, false)
            .chat(&model("local/smol"), &request)
            .await
            .unwrap();
        assert_eq!(
            (reply.stop, reply.usage.unwrap().output),
            (Stop::Truncated, 16),
            "{api}"
        );
    }
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
async fn a_prompt_beyond_the_window_is_an_error_and_is_not_cut() {
    let request = Request::plain("one two three four ".repeat(1500), 4);
    let error = ollama("ollama", false)
        .chat(&model("local/smol"), &request)
        .await
        .unwrap_err();
    assert_eq!(error.kind, ErrorKind::ContextFull, "{error}");
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
async fn a_model_that_cannot_think_still_answers_at_high_effort() {
    for api in FORMATS {
        let request = Request {
            reasoning: Some(Reasoning::At(Effort::Max)),
            ..Request::plain("Hello", 2)
        };
        let reply = ollama(api, false)
            .chat(&model("local/smol"), &request)
            .await;
        assert!(reply.is_ok(), "{api}: {reply:?}");
    }
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
async fn an_unknown_model_is_named() {
    for api in FORMATS {
        let error = ollama(api, false)
            .chat(&model("local/absent"), &Request::plain("Hello", 2))
            .await
            .unwrap_err();
        assert_eq!(error.kind, ErrorKind::UnknownModel, "{api}: {error}");
        assert!(error.message.contains("absent"), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
async fn the_end_of_a_text_too_long_to_embed_still_counts() {
    let filler = "The quarterly budget was approved by the board. ".repeat(60);
    let texts = [
        "cats".into(),
        filler.repeat(2),
        filler + &"Kittens purr and chase mice. ".repeat(100),
    ];
    let embeddings = ollama("ollama", false)
        .embed(&model("local/minilm"), &texts, Purpose::Document)
        .await
        .unwrap();

    let [query, budget, kittens] = &embeddings.vectors[..] else {
        panic!("{embeddings:?}")
    };
    let similarity = |other: &[f32]| query.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
    assert!(similarity(kittens) > similarity(budget) + 0.1);
    assert!(embeddings.usage.unwrap().input > 2000);
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
async fn models_are_listed_with_their_capabilities() {
    let models = ollama("ollama", false).models("local").await.unwrap();
    let named = |id: &str| models.iter().find(|model| model.id == id).unwrap();
    assert_eq!(
        (
            named("smol").tools,
            named("smol").vision,
            named("smol").context
        ),
        (Some(true), Some(false), Some(8192))
    );
    assert_eq!(named("minilm").embedding, Some(true));
}
