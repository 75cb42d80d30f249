//! A stand-in for OpenAI's batch API, which keeps what it is sent.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::rig::{completion, error, usual};
use crate::support::{Received, Response, Server};

#[derive(Default)]
pub struct State {
    files: Vec<Vec<Value>>,
    /// Each batch's label and requests.
    pub batches: Vec<(Value, Vec<Value>)>,
    /// What batches report; `in_progress` if absent. `failed` is for a full queue.
    pub status: Option<&'static str>,
    /// What every request is answered with, in place of an echo.
    pub reply: Option<&'static str>,
    /// Whether the next creation is stored, and the answer that it gets in place of its id.
    pub mishap: Option<(bool, Response)>,
}

pub struct BatchApi {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl BatchApi {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self {
            server: Server::start(move |request| shared.lock().unwrap().answer(request)),
            state,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The number of requests in each batch that was created.
    pub fn sizes(&self) -> Vec<usize> {
        self.state()
            .batches
            .iter()
            .map(|(_, requests)| requests.len())
            .collect()
    }
}

impl State {
    fn answer(&mut self, request: &Received) -> Response {
        let path = request.path.split('?').next().unwrap();
        match (
            request.method.as_str(),
            &path.split('/').skip(2).collect::<Vec<_>>()[..],
        ) {
            ("POST", ["files"]) => {
                self.files.push(
                    request
                        .text()
                        .lines()
                        .filter_map(|line| serde_json::from_str(line).ok())
                        .filter(Value::is_object)
                        .collect(),
                );
                Response::json(200, json!({"id": (self.files.len() - 1).to_string()}))
            }
            ("POST", ["batches"]) => {
                let (body, mishap) = (request.json(), self.mishap.take());
                if mishap.as_ref().is_none_or(|(stored, _)| *stored) {
                    let file: usize = body["input_file_id"].as_str().unwrap().parse().unwrap();
                    self.batches
                        .push((body["metadata"].clone(), self.files[file].clone()));
                }
                mishap.map_or_else(
                    || Response::json(200, self.batch(self.batches.len() - 1)),
                    |(_, answer)| answer,
                )
            }
            ("GET", ["batches"]) => Response::json(
                200,
                json!({"data": (0..self.batches.len()).map(|id| self.batch(id)).collect::<Vec<_>>()}),
            ),
            ("GET", ["batches", _]) if self.status == Some("gone") => error(404, "not_found"),
            ("GET", ["batches", id]) => Response::json(200, self.batch(id.parse().unwrap())),
            ("GET", ["files", id, "content"]) => {
                let requests = &self.batches[id.parse::<usize>().unwrap()].1;
                let lines: Vec<String> = requests
                    .iter()
                    .rev()
                    .map(|it| result(it, self.reply))
                    .collect();
                Response::new(200, "application/jsonl", lines.join("\n"))
            }
            _ => usual(request),
        }
    }

    fn batch(&self, id: usize) -> Value {
        let status = self.status.unwrap_or("in_progress");
        let output = (status == "completed").then(|| id.to_string());
        let full = json!({"code": "token_limit_exceeded", "message": "Enqueued token limit reached for m. Limit: 5,000 enqueued tokens."});
        let errors = (status == "failed").then(|| json!({"data": [full]}));
        json!({"id": id.to_string(), "metadata": self.batches[id].0, "status": status, "input_file_id": format!("in-{id}"), "output_file_id": output, "errors": errors})
    }
}

/// Echoes the last word of the prompt, for $0.0007 on `local/m`. It takes no reasoning level.
fn result(request: &Value, reply: Option<&str>) -> String {
    if request["body"]["reasoning_effort"].is_string() {
        let body = json!({"error": {"message": "Unsupported parameter: 'reasoning_effort'"}});
        return json!({"custom_id": request["custom_id"], "response": {"status_code": 400, "body": body}}).to_string();
    }
    let prompt = request["body"]["messages"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()["content"]
        .as_str()
        .unwrap();
    let mut body = completion(json!({"prompt_tokens": 1000, "completion_tokens": 100}));
    body["choices"][0]["message"]["content"] = reply.or(prompt.split_whitespace().last()).into();
    json!({"custom_id": request["custom_id"], "response": {"status_code": 200, "body": body}})
        .to_string()
}
