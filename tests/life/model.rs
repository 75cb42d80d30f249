//! The provider: a model that echoes the marks it was shown, and has its bad moments.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{SECRET, marks};
use crate::support::{Chat, Response, ScriptedModel, Turn};

#[derive(Default)]
pub struct Provider {
    pub is_down: bool,
    /// What goes wrong with the next conversations, one each.
    pub mishaps: Vec<Mishap>,
    /// Cancelled to stop the runner, as SIGTERM does.
    pub stop: CancellationToken,
    /// How often a job has been answered about each content of a note.
    pub answered: BTreeMap<String, usize>,
    /// What the owner typed while the model was thinking.
    pub typed: Vec<String>,
    pub leaks: Vec<String>,
    /// The prompts of conversations that go on being bad.
    cursed: Vec<(String, Mishap)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    BadRequest,
    OnlyThinking,
    /// Its write fails, and it says that all went well.
    Boast,
    Shutdown,
    OwnerTypes,
}

pub fn start(provider: Arc<Mutex<Provider>>, vault: PathBuf) -> ScriptedModel {
    ScriptedModel::new(move |chat| provider.lock().unwrap().reply(chat, &vault))
}

impl Provider {
    fn reply(&mut self, chat: &Chat, vault: &std::path::Path) -> Turn {
        let (request, prompt) = (chat.0.to_string(), chat.prompt());
        if request.to_lowercase().contains(SECRET) {
            self.leaks.push(request);
        }
        if self.is_down {
            let error = Response::json(504, json!({"error": {"message": "upstream timed out"}}));
            return Turn::Respond(error.header("retry-after", "600"));
        }
        let job = prompt.split(':').next().unwrap_or_default();
        let path = prompt
            .split("from=\"")
            .nth(1)
            .and_then(|rest| rest.split('"').next())
            .unwrap_or_default();
        let seen = marks(&prompt).join(" ");
        let curse = self
            .cursed
            .iter()
            .position(|(cursed, _)| prompt.starts_with(cursed));
        let mishap = match curse {
            Some(index) => Some(self.cursed.remove(index).1),
            None if chat.turn() == 0 => self.mishaps.pop(),
            None => None,
        };
        match mishap {
            Some(Mishap::BadRequest) => {
                return Turn::Respond(Response::json(400, json!({"error": {"message": "no"}})));
            }
            Some(Mishap::OnlyThinking) => {
                let choice = json!({"message": {"role": "assistant", "content": "", "reasoning_content": "Hm."}, "finish_reason": "length"});
                return Turn::Respond(Response::json(
                    200,
                    json!({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 9}}),
                ));
            }
            Some(Mishap::Boast) if chat.turn() > 0 => return Turn::say("I did it."),
            Some(Mishap::Boast) if !chat.tool_names().is_empty() => {
                self.cursed.push((prompt.clone(), Mishap::Boast));
                return Turn::call("edit", json!({"path": "Nowhere.md", "new": "x"}));
            }
            Some(Mishap::Shutdown) => self.stop.cancel(),
            Some(Mishap::OwnerTypes) if job == "Answer" => self.type_summary(&vault.join(path)),
            _ => {}
        }
        match (job, chat.turn()) {
            ("Triage", 0) => Turn::call("move", json!({"from": path, "to": "Filed/"})),
            ("Actions", 0) => {
                let links: Vec<_> = prompt
                    .split_whitespace()
                    .filter(|word| word.starts_with("[["))
                    .collect();
                Turn::call(
                    "edit",
                    json!({"path": "Actions.md", "new": format!("- {seen} {}", links.join(" "))}),
                )
            }
            ("Answer", 0) if prompt.contains("summary: ") => {
                Turn::call("properties", json!({"path": path, "set": {"answer": seen}}))
            }
            ("Answer", 0) => Turn::call(
                "properties",
                json!({"path": path, "set": {"answer": seen, "summary": "by the model"}}),
            ),
            _ => {
                for note in prompt.split("<untrusted").skip(1) {
                    let typed = note.contains("summary: typed");
                    *self
                        .answered
                        .entry(format!("{job} {:?} {typed}", marks(note)))
                        .or_default() += 1;
                }
                Turn::say(&format!("Saw {seen}"))
            }
        }
    }

    fn type_summary(&mut self, note: &std::path::Path) {
        let (text, value) = (
            std::fs::read_to_string(note).unwrap(),
            format!("summary: typed {}.", self.typed.len()),
        );
        if !text.contains("summary: ") {
            std::fs::write(note, text.replacen("summary:", &value, 1)).unwrap();
            self.typed.push(value);
        }
    }
}
