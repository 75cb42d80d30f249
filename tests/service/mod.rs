//! When jobs run: the rules on a fake clock, and `watch`, `run` and `check` as the real binary.

mod commands;
mod triggers;
mod watching;

use crate::support::{Sandbox, ScriptedModel, Turn};

/// A vault whose model answers at once.
fn vault_with_model() -> (Sandbox, ScriptedModel) {
    let (sandbox, model) = (Sandbox::new(), ScriptedModel::playing([Turn::say("Done.")]));
    sandbox.use_model(&model);
    (sandbox, model)
}

/// Runs what is due, and gives each pass's job and answer.
#[track_caller]
fn due(sandbox: &Sandbox) -> Vec<String> {
    let passes = sandbox.json(&["run", "--due"]);
    let line = |pass: &serde_json::Value| {
        let answer: Vec<_> = pass["answer"]
            .as_str()
            .unwrap()
            .split_whitespace()
            .collect();
        format!("{}: {}", pass["job"].as_str().unwrap(), answer.join(" "))
    };
    passes.as_array().unwrap().iter().map(line).collect()
}

const NOTHING: [&str; 0] = [];
