//! A scripted model behind OpenAI's Chat Completions format.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{Response, Server};

/// What the model does next.
#[derive(Clone, Debug)]
pub enum Turn {
    Say(String),
    /// Tool names, with their arguments as the text that goes on the wire.
    Call(Vec<(String, String)>),
    Respond(Response),
}

impl Turn {
    pub fn say(text: &str) -> Self {
        Self::Say(text.to_owned())
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::Call(vec![(tool.to_owned(), arguments.to_string())])
    }

    /// Adds a second call to the same turn.
    pub fn and(self, tool: &str, arguments: Value) -> Self {
        let Self::Call(mut calls) = self else {
            panic!("not a turn of calls")
        };
        calls.push((tool.to_owned(), arguments.to_string()));
        Self::Call(calls)
    }

    fn into_response(self, chat: &Chat) -> Response {
        let (message, finish_reason) = match self {
            Self::Respond(response) => return response,
            Self::Say(text) => (json!({"role": "assistant", "content": text}), "stop"),
            Self::Call(calls) => {
                let calls: Vec<Value> = (calls.iter().enumerate())
                    .map(|(index, (name, arguments))| {
                        json!({
                            "id": format!("call_{}_{index}", chat.turn()),
                            "type": "function",
                            "function": {"name": name, "arguments": arguments},
                        })
                    })
                    .collect();
                (
                    json!({"role": "assistant", "content": null, "tool_calls": calls}),
                    "tool_calls",
                )
            }
        };
        Response::json(
            200,
            json!({
                "model": chat.0["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
                "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
            }),
        )
    }
}

/// One request, as the model sees it.
#[derive(Clone, Debug)]
pub struct Chat(pub Value);

impl Chat {
    /// How many turns the model has had in this conversation.
    pub fn turn(&self) -> usize {
        self.texts_of("assistant").len()
    }

    pub fn prompt(&self) -> String {
        self.texts_of("user").join("\n")
    }

    pub fn tool_results(&self) -> Vec<String> {
        self.texts_of("tool")
    }

    pub fn tool_names(&self) -> Vec<String> {
        let tools = self.0["tools"].as_array().into_iter().flatten();
        tools
            .map(|tool| tool["function"]["name"].as_str().unwrap().to_owned())
            .collect()
    }

    fn texts_of(&self, role: &str) -> Vec<String> {
        (self.0["messages"].as_array().unwrap().iter())
            .filter(|message| message["role"] == role)
            .map(|message| match &message["content"] {
                Value::Array(parts) => parts
                    .iter()
                    .filter_map(|part| part["text"].as_str())
                    .collect(),
                content => content.as_str().unwrap_or_default().to_owned(),
            })
            .collect()
    }
}

/// Every reply reports 1,000 tokens in and 100 out, which `Sandbox::use_model` prices at $0.0014.
pub struct ScriptedModel(Server);

impl ScriptedModel {
    pub fn new(script: impl Fn(&Chat) -> Turn + Send + Sync + 'static) -> Self {
        Self(Server::start(move |request| {
            let chat = Chat(request.json());
            script(&chat).into_response(&chat)
        }))
    }

    /// Plays the same turns in every conversation, and repeats the last.
    pub fn playing(turns: impl Into<Vec<Turn>>) -> Self {
        let turns = turns.into();
        Self::new(move |chat| turns[chat.turn().min(turns.len() - 1)].clone())
    }

    pub fn chats(&self) -> Vec<Chat> {
        self.received()
            .iter()
            .map(|request| Chat(request.json()))
            .collect()
    }
}

impl Deref for ScriptedModel {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}
