//! Exchanges that another project recorded with six real providers, served back over loopback.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use vaultrun::providers::{
    ErrorKind, Message, ModelRef, Providers, Purpose, Reply, Request, Stop, wire,
};

use super::rig::{endpoint, provider, results_for};
use crate::support::{Response, Server, outside_data};

const PROVIDERS: [&str; 6] = [
    "anthropic",
    "deepseek",
    "gemini",
    "ollama",
    "openai",
    "openrouter",
];
const OPAQUE_FIELDS: [&str; 7] = [
    "signature",
    "data",
    "thoughtSignature",
    "encrypted_content",
    "reasoning_content",
    "thinking",
    "phase",
];

struct Exchange {
    provider: &'static str,
    name: String,
    path: String,
    request: Value,
    status: u16,
    response: Value,
}

impl Exchange {
    fn api(&self) -> &'static str {
        match self.provider {
            "openai" | "openrouter" if self.path.ends_with("/responses") => "openai-responses",
            "openai" | "openrouter" | "deepseek" => "openai-chat",
            own => own,
        }
    }

    fn is_listing(&self) -> bool {
        self.path.ends_with("/models") || self.path.ends_with("/tags")
    }

    fn is_embedding(&self) -> bool {
        self.path.ends_with("/embeddings") || self.path.ends_with("EmbedContents")
    }

    fn is_reply(&self) -> bool {
        self.status == 200 && !self.is_listing() && !self.is_embedding()
    }

    fn model(&self) -> ModelRef {
        ModelRef::new(self.provider, "recorded")
    }
}

/// Each recording is the exchanges of one conversation.
fn recordings() -> Vec<Vec<Exchange>> {
    let mut recordings = Vec::new();
    for provider in PROVIDERS {
        let text = std::fs::read_to_string(
            outside_data("provider-traffic").join(format!("{provider}.jsonl")),
        )
        .unwrap();
        for line in text.lines() {
            let recording: Value = serde_json::from_str(line).unwrap();
            let exchanges = list(&recording["exchanges"])
                .iter()
                .map(|exchange| Exchange {
                    provider,
                    name: format!("{provider}: {}", recording["name"]),
                    path: exchange["path"].as_str().unwrap().into(),
                    request: exchange["request"].clone(),
                    status: exchange["status"].as_u64().unwrap() as u16,
                    response: exchange["response"].clone(),
                });
            recordings.push(exchanges.collect());
        }
    }
    recordings
}

/// Gives whichever recorded response it was last handed.
struct Playback {
    server: Server,
    next: Arc<Mutex<Response>>,
    providers: BTreeMap<(&'static str, &'static str), Providers>,
}

impl Playback {
    fn new() -> Self {
        let next = Arc::new(Mutex::new(Response::Stall));
        let shared = next.clone();
        Self {
            server: Server::start(move |_| shared.lock().unwrap().clone()),
            next,
            providers: BTreeMap::new(),
        }
    }

    fn of(&mut self, exchange: &Exchange) -> &Providers {
        *self.next.lock().unwrap() = Response::json(exchange.status, exchange.response.clone());
        let new = || {
            provider(
                exchange.provider,
                &self.server.url(),
                json!({"api": exchange.api()}),
            )
        };
        self.providers
            .entry((exchange.provider, exchange.api()))
            .or_insert_with(new)
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Every object at any depth, in document order.
fn objects(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(fields) => [value]
            .into_iter()
            .chain(fields.values().flat_map(objects))
            .collect(),
        Value::Array(entries) => entries.iter().flat_map(objects).collect(),
        _ => Vec::new(),
    }
}

/// The part of a response that the model wrote.
fn turn_of(response: &Value) -> &Value {
    let places = [
        "/choices/0/message",
        "/candidates/0/content",
        "/output",
        "/content",
        "/message",
    ];
    places
        .iter()
        .find_map(|place| response.pointer(place))
        .unwrap_or(&Value::Null)
}

/// One reading for all formats, by shape alone, so that it shares no logic with the adapters.
fn expected_text(response: &Value) -> String {
    let turn = turn_of(response);
    let is_answer = |part: &&Value| {
        part["thought"] != true
            && matches!(part["type"].as_str(), None | Some("text" | "output_text"))
    };
    let parts = || {
        objects(turn).into_iter().filter(is_answer).filter(|part| {
            part.get("thought").is_some()
                || part.get("type").is_some()
                || list(&turn["parts"]).contains(part)
        })
    };
    turn["content"].as_str().map_or_else(
        || parts().filter_map(|part| part["text"].as_str()).collect(),
        str::to_owned,
    )
}

fn expected_calls(response: &Value) -> Vec<(String, Value)> {
    let calls = objects(turn_of(response))
        .into_iter()
        .filter(|call| call["type"] != "server_tool_use");
    let read = |call: &Value| {
        let arguments = ["arguments", "args", "input"]
            .iter()
            .find_map(|field| call.get(field))?;
        let arguments = arguments.as_str().map_or(arguments.clone(), json_or_text);
        Some((call["name"].as_str()?.to_owned(), arguments))
    };
    calls.filter_map(read).collect()
}

fn json_or_text(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

fn check_stop(exchange: &Exchange, reply: &Reply) -> &'static str {
    let fields = [
        "finish_reason",
        "finishReason",
        "stop_reason",
        "done_reason",
        "reason",
    ];
    let all = objects(&exchange.response);
    let said = |words: &[&str]| {
        all.iter().any(|object| {
            fields
                .iter()
                .any(|field| words.iter().any(|word| object[field] == *word))
        })
    };
    let refused = objects(turn_of(&exchange.response))
        .iter()
        .any(|object| object["refusal"].is_string());
    let calls = expected_calls(&exchange.response);
    let written = expected_text(&exchange.response);
    let (expected, matches) = if refused || said(&["content_filter"]) {
        ("refused", matches!(reply.stop, Stop::Refused(_)))
    } else if said(&["length", "max_tokens", "MAX_TOKENS", "max_output_tokens"]) {
        ("truncated", reply.stop == Stop::Truncated)
    } else if written.starts_with("<think>") && !written.contains("</think>") {
        ("garbled", matches!(reply.stop, Stop::Garbled(_)))
    } else if calls.is_empty() {
        ("finished", reply.stop == Stop::Finished)
    } else {
        ("calls", reply.stop == Stop::ToolCalls)
    };
    assert!(
        matches,
        "{}: {expected}, not {:?}",
        exchange.name, reply.stop
    );
    let ours: Vec<_> = reply
        .calls
        .iter()
        .map(|call| (call.name.clone(), json_or_text(&call.arguments)))
        .collect();
    assert_eq!(
        ours,
        if expected == "calls" {
            calls
        } else {
            Vec::new()
        },
        "{}",
        exchange.name
    );
    expected
}

fn check_usage(exchange: &Exchange, reply: &Reply) {
    let response = &exchange.response;
    let sum = |places: &[&str]| {
        places
            .iter()
            .filter_map(|place| response.pointer(place)?.as_u64())
            .sum::<u64>()
    };
    let total = match exchange.provider {
        "anthropic" => sum(&[
            "/usage/input_tokens",
            "/usage/cache_read_input_tokens",
            "/usage/cache_creation_input_tokens",
            "/usage/output_tokens",
        ]),
        _ => sum(&[
            "/usage/total_tokens",
            "/usageMetadata/totalTokenCount",
            "/prompt_eval_count",
            "/eval_count",
        ]),
    };
    let usage = reply.usage.unwrap_or_default();
    let ours = (
        usage.prompt() + usage.output,
        usage.output,
        usage.cache_read,
        usage.cache_write,
        usage.reasoning,
    );
    let theirs = (
        total,
        sum(&[
            "/usage/output_tokens",
            "/usage/completion_tokens",
            "/usageMetadata/candidatesTokenCount",
            "/usageMetadata/thoughtsTokenCount",
            "/eval_count",
        ]),
        sum(&[
            "/usage/cache_read_input_tokens",
            "/usage/prompt_tokens_details/cached_tokens",
            "/usage/input_tokens_details/cached_tokens",
            "/usageMetadata/cachedContentTokenCount",
        ]),
        sum(&["/usage/cache_creation_input_tokens"]),
        sum(&[
            "/usage/output_tokens_details/thinking_tokens",
            "/usage/output_tokens_details/reasoning_tokens",
            "/usage/completion_tokens_details/reasoning_tokens",
            "/usageMetadata/thoughtsTokenCount",
        ]),
    );
    assert_eq!(ours, theirs, "{}", exchange.name);
    assert_eq!(
        reply.reported_cost,
        response["usage"]["cost"].as_f64(),
        "{}",
        exchange.name
    );
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
async fn every_reply_gives_its_text_calls_stop_reason_and_usage() {
    let mut playback = Playback::new();
    let mut counts = BTreeMap::new();
    for exchange in recordings()
        .iter()
        .flatten()
        .filter(|exchange| exchange.is_reply())
    {
        let reply = playback
            .of(exchange)
            .chat(&exchange.model(), &Request::plain("Hello", 100))
            .await;
        let reply = reply.unwrap_or_else(|error| panic!("{}: {error}", exchange.name));
        let written = expected_text(&exchange.response);
        let answer = match written.split_once("</think>") {
            Some((_, answer)) => answer.trim(),
            // A call that was cut off, and thinking that was never closed.
            None if [
                "\n<function_calls",
                "<think>",
                "Okay, let",
                "Hmm,",
                "The user ",
            ]
            .iter()
            .any(|start| written.starts_with(start)) =>
            {
                ""
            }
            None => &written,
        };
        // No schema was asked for here, so an envelope around the answer is taken off.
        let envelope = serde_json::from_str::<BTreeMap<String, String>>(answer).unwrap_or_default();
        let inside = envelope.get("answer").filter(|_| envelope.len() == 1);
        let answer = inside.map_or(answer, String::as_str);
        assert_eq!(reply.text, answer, "{}", exchange.name);
        check_usage(exchange, &reply);
        *counts.entry(check_stop(exchange, &reply)).or_insert(0) += 1;
    }
    println!("{counts:?}");
    assert_eq!(counts.values().sum::<usize>(), 947);
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
async fn every_error_is_classified_and_keeps_the_providers_words() {
    let mut playback = Playback::new();
    let mut count = 0;
    for exchange in recordings()
        .iter()
        .flatten()
        .filter(|exchange| exchange.status != 200)
    {
        let error = playback
            .of(exchange)
            .chat(&exchange.model(), &Request::plain("Hello", 100))
            .await
            .unwrap_err();
        let said = exchange.response["error"]["message"].as_str().unwrap();
        let expected = if exchange.status == 401 || said.contains("API key") {
            ErrorKind::BadKey
        } else if said.contains("nonexistent") || said.contains("no-such") {
            ErrorKind::UnknownModel
        } else {
            ErrorKind::Rejected
        };
        assert_eq!(
            (error.kind, error.retryable, error.maybe_billed),
            (expected, false, false),
            "{}: {error}",
            exchange.name
        );
        assert!(
            error.message.contains(&said[..said.len().min(15)]),
            "{error}"
        );
        count += 1;
    }
    assert_eq!(count, 60);
}

#[tokio::test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
async fn every_embedding_and_model_list_parses() {
    let mut playback = Playback::new();
    let (mut embeddings, mut lists) = (0, 0);
    for exchange in recordings()
        .iter()
        .flatten()
        .filter(|exchange| exchange.status == 200)
    {
        let response = &exchange.response;
        let entries = [
            &response["data"],
            &response["embeddings"],
            &response["models"],
        ]
        .map(list)
        .concat();
        if exchange.is_embedding() {
            let texts = vec![String::from("text"); entries.len()];
            let ours = playback
                .of(exchange)
                .embed(&exchange.model(), &texts, Purpose::Document)
                .await
                .unwrap();
            for (vector, entry) in ours.vectors.iter().zip(&entries) {
                let theirs = [&entry["embedding"], &entry["values"]].map(list).concat();
                assert_eq!(
                    *vector,
                    theirs
                        .iter()
                        .map(|number| number.as_f64().unwrap() as f32)
                        .collect::<Vec<_>>()
                );
            }
            assert_eq!(
                ours.usage.map(|usage| usage.input),
                response["usage"]["prompt_tokens"].as_u64()
            );
            embeddings += 1;
        } else if exchange.is_listing() {
            let models = playback
                .of(exchange)
                .models(exchange.provider)
                .await
                .unwrap();
            let usable = entries.iter().filter(|entry| {
                let methods = list(&entry["supportedGenerationMethods"]);
                methods.is_empty()
                    || methods
                        .iter()
                        .any(|method| method == "generateContent" || method == "embedContent")
            });
            assert_eq!(models.len(), usable.count(), "{}", exchange.name);
            lists += 1;
        }
    }
    assert_eq!((embeddings, lists), (12, 5));
}

fn opaque_state(value: &Value) -> Vec<(&'static str, &str)> {
    let fields = |object| {
        OPAQUE_FIELDS
            .into_iter()
            .filter_map(move |field| Some((field, Value::as_str(Value::get(object, field)?)?)))
    };
    objects(value)
        .into_iter()
        .flat_map(fields)
        .filter(|(_, state)| !state.is_empty())
        .collect()
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn the_opaque_state_that_each_provider_accepted_goes_back_unchanged() {
    let mut checked = BTreeMap::new();
    for recording in recordings() {
        for [first, next] in recording
            .array_windows()
            .filter(|[first, next]| first.is_reply() && next.is_reply())
        {
            let endpoint = endpoint(first.provider, json!({"api": first.api()}));
            let reply = wire::reply(&endpoint, &first.response.to_string()).unwrap();
            let mut request = Request::plain("Hello", 100);
            let follow_up = if reply.calls.is_empty() {
                Message::user("Go on.")
            } else {
                results_for(&reply.calls)
            };
            request.messages.extend([
                Message::Assistant(reply.into_turn(first.model())),
                follow_up,
            ]);
            // As a resumed run does, read the conversation back from storage.
            let request = serde_json::from_value(json!(request)).unwrap();
            let ours = wire::request(&endpoint, &first.model(), &request).unwrap();

            let accepted = opaque_state(&next.request);
            let mut given = opaque_state(turn_of(&first.response));
            given.retain(|state| accepted.contains(state));
            let mut sent = opaque_state(&ours);
            sent.retain(|state| accepted.contains(state));
            assert_eq!(sent, given, "{}", first.name);
            *checked.entry(first.provider).or_insert(0) += given.len();
        }
    }
    println!("{checked:?}");
    assert!(
        PROVIDERS.iter().all(|provider| checked[provider] > 0),
        "{checked:?}"
    );
}
