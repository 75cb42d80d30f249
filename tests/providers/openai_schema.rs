//! Our requests, against the schema that OpenAI publishes.

use jsonschema::Validator;
use serde_json::{Value, json};
use vaultrun::providers::{
    AudioFormat, Effort, Message, PictureShape, Purpose, Reasoning, Request, Speaker, wire,
};

use super::rig::{conversation, endpoint, illustrated_conversation, model, provider, results_for};
use crate::support::{Response, Server, outside_data};

struct Schema {
    validator: Validator,
    fields: Vec<String>,
}

impl Schema {
    fn named(name: &str) -> Self {
        let text =
            std::fs::read_to_string(outside_data("openai-openapi").join("openapi.json")).unwrap();
        // The document keeps a keyword from an older draft, and its alternatives overlap: every
        // message with a list for content matches two of the `oneOf` that input items have.
        let text = text
            .replace("$recursiveAnchor", "x-anchor")
            .replace("$recursiveRef", "x-ref")
            .replace("\"oneOf\"", "\"anyOf\"");
        let document: Value = serde_json::from_str(&text).unwrap();
        let root = json!({"$ref": format!("#/components/schemas/{name}"), "components": document["components"]});
        Self {
            validator: jsonschema::draft202012::new(&root).unwrap(),
            fields: fields_of(&root, &root),
        }
    }

    /// The schema lets unknown fields pass, but the API does not.
    #[track_caller]
    fn check(&self, body: &Value) {
        let errors: Vec<String> = self
            .validator
            .iter_errors(body)
            .map(|error| error.to_string())
            .collect();
        assert!(errors.is_empty(), "{errors:#?}\nin {body:#}");
        for field in body.as_object().unwrap().keys() {
            assert!(self.fields.contains(field), "unknown field {field}");
        }
    }
}

fn fields_of(schema: &Value, root: &Value) -> Vec<String> {
    let target = schema["$ref"]
        .as_str()
        .and_then(|place| root.pointer(&place[1..]));
    let parts = schema["allOf"]
        .as_array()
        .into_iter()
        .flatten()
        .chain(target);
    let own = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys().cloned());
    own.chain(parts.flat_map(|part| fields_of(part, root)))
        .collect()
}

fn requests() -> Vec<Request> {
    let efforts = Effort::ALL.map(|effort| Request {
        max_output: effort.profile().max_output,
        reasoning: Some(Reasoning::At(effort)),
        temperature: Some(0.2),
        cache_key: Some("job".into()),
        ..conversation()
    });
    let others = [
        Request::plain("Hello", 1),
        illustrated_conversation(),
        Request {
            schema: Some(vaultrun::providers::Schema::object([(
                "tags",
                vaultrun::providers::Schema::choice(["a"])
                    .list(Some(2))
                    .optional(),
            )])),
            reasoning: Some(Reasoning::Off),
            ..Request::plain("Hello", 100)
        },
        Request {
            answer_only: true,
            ..conversation()
        },
    ];
    efforts.into_iter().chain(others).collect()
}

/// Conversations that go on from each tool call that OpenAI really made on this route.
fn follow_ups(api: &str, route: &str) -> Vec<Request> {
    let text =
        std::fs::read_to_string(outside_data("provider-traffic").join("openai.jsonl")).unwrap();
    let exchanges = text.lines().flat_map(|line| {
        serde_json::from_str::<Value>(line).unwrap()["exchanges"]
            .as_array()
            .cloned()
            .unwrap()
    });
    let endpoint = endpoint("openai", json!({"api": api}));
    let replies =
        exchanges.filter(|exchange| exchange["path"] == route && exchange["status"] == 200);
    let replies =
        replies.map(|exchange| wire::reply(&endpoint, &exchange["response"].to_string()).unwrap());
    let follow_up = |reply: vaultrun::providers::Reply| {
        let mut request = conversation();
        let results = results_for(&reply.calls);
        request.messages.extend([
            Message::Assistant(reply.into_turn(model("openai/m"))),
            results,
        ]);
        request
    };
    replies
        .filter(|reply| !reply.calls.is_empty())
        .map(follow_up)
        .collect()
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn chat_and_responses_requests_are_valid() {
    for (api, route, name, list) in [
        (
            "openai-chat",
            "/v1/chat/completions",
            "CreateChatCompletionRequest",
            "messages",
        ),
        (
            "openai-responses",
            "/v1/responses",
            "CreateResponse",
            "input",
        ),
    ] {
        let schema = Schema::named(name);
        let follow_ups = follow_ups(api, route);
        println!(
            "{api}: {} built, {} following real replies",
            requests().len(),
            follow_ups.len()
        );
        assert!(follow_ups.len() > 10);
        for (index, request) in requests().iter().chain(&follow_ups).enumerate() {
            let endpoint = endpoint("openai", json!({"api": api, "flex": index % 2 == 0}));
            let mut body = wire::request(&endpoint, &model("openai/m"), request).unwrap();
            schema.check(&body);
            body[list][0] = json!({"role": "nobody", "content": 1});
            assert!(
                !schema.validator.is_valid(&body),
                "the schema checks nothing"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
async fn embedding_and_batch_requests_are_valid() {
    let server =
        Server::start(|_| Response::json(200, json!({"id": "x", "data": [{"embedding": [1.0]}]})));
    let providers = provider("openai", &server.url(), json!({}));
    providers
        .embed(&model("openai/m"), &["text".into()], Purpose::Query)
        .await
        .unwrap();
    providers
        .submit_batch(&model("openai/m"), "label", &[("a".into(), conversation())])
        .await
        .unwrap();

    let received = server.received();
    Schema::named("CreateEmbeddingRequest").check(&received[0].json());
    Schema::named("CreateBatchRequest").check(&received[2].json());
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
async fn speech_and_picture_requests_fit_the_schema() {
    let server = Server::start(|_| Response::json(400, json!({})));
    let openai = provider("openai", &server.url(), json!({}));
    let speaker = Speaker {
        model: model("openai/gpt-4o-mini-tts"),
        voice: None,
    };
    assert!(
        openai
            .speak(&speaker, "Hello.", AudioFormat::Wav)
            .await
            .is_err()
    );
    for name in ["openai/gpt-image-2", "openai/dall-e-3"] {
        assert!(
            openai
                .draw(&model(name), "A fox", PictureShape::Tall)
                .await
                .is_err()
        );
    }
    let requests = server.received();
    assert_eq!(requests.len(), 3);
    Schema::named("CreateSpeechRequest").check(&requests[0].json());
    let picture = Schema::named("CreateImageRequest");
    requests[1..]
        .iter()
        .for_each(|request| picture.check(&request.json()));
}
