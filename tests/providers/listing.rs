//! Model lists and key allowances.

use serde_json::json;
use vaultrun::providers::{ErrorKind, ModelInfo};

use super::rig::{answering, local, provider};
use crate::support::{Response, Server};

#[tokio::test]
async fn every_page_of_a_list_is_read() {
    for (api, cursor) in [
        ("openai-chat", "after=b"),
        ("anthropic", "after_id=b"),
        ("gemini", "pageToken=b"),
    ] {
        let server = Server::start(move |request| {
            let (id, more) = if request.path.contains(cursor) {
                ("a", false)
            } else {
                ("b", true)
            };
            let gemini = json!({"name": format!("models/{id}"), "supportedGenerationMethods": ["generateContent"]});
            Response::json(
                200,
                match api {
                    "gemini" => json!({"models": [gemini], "nextPageToken": more.then_some(id)}),
                    _ => json!({"data": [{"id": id}], "has_more": more, "last_id": id}),
                },
            )
        });
        let models = local(api, &server).models("local").await.unwrap();
        assert_eq!(
            models.iter().map(|model| &model.id).collect::<Vec<_>>(),
            ["a", "b"]
        );
    }
}

#[tokio::test]
async fn a_list_that_never_ends_or_is_no_list_is_an_error() {
    for body in [
        json!({"data": [], "has_more": true, "last_id": "a"}),
        json!({"hello": "world"}),
    ] {
        let error = local("openai-chat", &answering(body))
            .models("local")
            .await
            .unwrap_err();
        assert_eq!(error.kind, ErrorKind::Malformed);
    }
}

#[tokio::test]
async fn openrouter_gives_prices_capabilities_and_what_is_left_on_the_key() {
    let server = Server::start(|request| {
        Response::json(
            200,
            match request.path.as_str() {
                "/key" => {
                    json!({"data": {"usage": 1.5, "limit": null, "limit_remaining": null, "is_free_tier": true}})
                }
                _ => json!({"data": [{
                    "id": "a/b", "context_length": 1000, "pricing": {"prompt": "0.00000015", "completion": "-1"},
                    "supported_parameters": ["tools"], "architecture": {"input_modalities": ["text"]},
                }]}),
            },
        )
    });
    let providers = provider("openrouter", &server.url(), json!({}));
    let expected = ModelInfo {
        id: "a/b".into(),
        context: Some(1000),
        tools: Some(true),
        vision: Some(false),
        reasoning: Some(false),
        input_price: Some(0.15),
        ..ModelInfo::default()
    };
    assert_eq!(providers.models("openrouter").await.unwrap(), [expected]);
    let key = providers
        .key_allowance("openrouter")
        .await
        .unwrap()
        .unwrap();
    assert_eq!((key.used, key.limit, key.free_tier), (1.5, None, true));
}
