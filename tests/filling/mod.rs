//! Jobs with `fill`, house rules and `set-up`, through the real binary.

mod corrections;
mod house_rules;
mod set_up;
mod values;
mod with_a_model;
mod without_a_model;

use serde_json::Value;

use crate::support::{Chat, Sandbox, ScriptedModel, Turn};

const NOTE: &str = "Inbox/Slugs.md";
const SLUGS: &str = "Slugs ate the lettuce seedlings in the bed. Mulch, compost and watering.\n";

/// Each subject with the words of its notes.
const SUBJECTS: [(&str, &str); 3] = [
    (
        "Garden",
        "slugs lettuce seedlings bed mulch compost watering weeds",
    ),
    ("Recipes", "butter onion simmer stock flour bake salt oven"),
    ("Bicycle", "chain tyre brake wheel gears pedal cable rim"),
];

/// Twelve notes on each subject. `file` gives the folder and the properties for a subject.
fn vault(file: impl Fn(&str) -> (String, String)) -> Sandbox {
    let sandbox = Sandbox::new();
    for (subject, words) in SUBJECTS {
        let (words, (folder, properties)) = (Vec::from_iter(words.split(' ')), file(subject));
        for number in 0..12 {
            let own = (0..6).map(|at| words[(number + at * (1 + number / 8 * 2)) % words.len()]);
            let own = Vec::from_iter(own);
            sandbox.write(
                &format!("{folder}{} and {} {number}.md", own[0], own[1]),
                format!(
                    "---\n{properties}\n---\nOn {}, part {number}.\n",
                    own.join(" ")
                ),
            );
        }
    }
    sandbox.write(NOTE, SLUGS);
    sandbox
}

fn by_folder_and_tag() -> Sandbox {
    vault(|subject| {
        (
            format!("{subject}/"),
            format!("tags: [{}]", subject.to_lowercase()),
        )
    })
}

fn filing(sandbox: &Sandbox, keys: &str) {
    sandbox.job("Filing", &format!("for-each: Inbox\n{keys}"), "");
}

fn pass(sandbox: &Sandbox) {
    sandbox.ok(&["run", "--due"]);
}

fn replying(sandbox: &Sandbox, reply: Value) -> ScriptedModel {
    let model = ScriptedModel::playing([Turn::say(&reply.to_string())]);
    sandbox.use_model(&model);
    model
}

fn fields_asked(chat: &Chat) -> Vec<String> {
    let schema = &chat.0["response_format"]["json_schema"]["schema"];
    schema["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect()
}

fn approval(sandbox: &Sandbox) -> String {
    assert_eq!(sandbox.approval_notes().len(), 1);
    sandbox.read(&sandbox.approval_note())
}

/// Ticks each box whose label starts so, in one save.
fn answer(sandbox: &Sandbox, labels: &[&str]) {
    for label in labels {
        sandbox.tick(&sandbox.approval_note(), label);
    }
    pass(sandbox);
}

fn revise(sandbox: &Sandbox, comment: &str, also: &[&str]) {
    let placeholder = "(write what should be different)";
    sandbox.replace(&sandbox.approval_note(), placeholder, comment);
    answer(sandbox, &[&["Revise"], also].concat());
}
