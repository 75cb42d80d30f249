//! The keys that a model may propose. None of them widens a rule, or names a model or a sum.

use serde_json::Value;

use crate::config::{Config, Problem};
use crate::jobs::Job;
use crate::markdown::Properties;
use crate::policy::Level;
use crate::providers::{Schema, one_line};
use crate::tools::TOOLS;

/// In characters.
const LONGEST_VALUE: usize = 200;
const MOST_ITEMS: usize = 12;
/// All that a proposed `output` may have of a template.
const OUTPUT_TAGS: [&str; 2] = ["{{date}}", "{{title}}"];

pub(super) struct OpenKey {
    pub name: &'static str,
    meaning: String,
    schema: Schema,
}

pub(super) fn proposable(config: &Config) -> Vec<OpenKey> {
    let text = || Schema::Text.optional();
    let list = |item: Schema| item.list(Some(MOST_ITEMS));
    let one_of = |words: &[&str]| Schema::choice(words.iter().copied()).optional();
    let mut levels = vec![Level::ReadOnly, Level::Ask, Level::Vault];
    levels.retain(|level| *level <= config.ceiling.max);
    let levels: Vec<_> = levels.iter().map(Level::to_string).collect();
    let permission = format!(
        "one of {}. `read-only` if it only writes an answer, `ask` if it changes notes, and `vault` only if the owner says not to ask",
        levels.join(", ")
    );
    let tools: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
    let allowed_tools = format!(
        "the tools that it needs, or [] for the usual ones: {}",
        tools.join(", ")
    );
    let keys = [
        ("description", "what it does, in one short sentence", text()),
        (
            "schedule",
            "when it runs, such as `daily at 7:00`, `weekdays at 7:30`, `fridays at 16:00`, `every 2 hours` or a crontab; null if it runs as soon as a note arrives",
            text(),
        ),
        (
            "for-each",
            "folders with one run for each note; `**` is the whole vault",
            list(Schema::Text),
        ),
        (
            "gather",
            "folders with one run over all their new or changed notes, as for a digest; never with for-each",
            list(Schema::Text),
        ),
        (
            "where",
            "an Obsidian search that narrows those notes, with `tag:#name` or `[property:value]`, and `-` before either to exclude",
            text(),
        ),
        (
            "trigger",
            "`changed` to run again when a note is edited, or `always` for every note at each scheduled time",
            one_of(&["new", "changed", "always"]),
        ),
        (
            "fill",
            "only if all that it does is file each note or fill in its properties: any of folder, tags, name and the names of properties",
            list(Schema::Text),
        ),
        (
            "allowed-tools",
            allowed_tools.as_str(),
            list(Schema::choice(tools.iter().copied())),
        ),
        (
            "permission",
            permission.as_str(),
            Schema::choice(levels.iter().map(String::as_str)).optional(),
        ),
        (
            "output",
            "the note that gets its answer: a path, which may hold {{date}} or {{title}}, or daily, weekly or monthly; #Heading may follow",
            text(),
        ),
        (
            "output-mode",
            "`append` or `prepend` to keep what that note has",
            one_of(&["replace", "append", "prepend"]),
        ),
    ];
    keys.into_iter()
        .map(|(name, meaning, schema)| OpenKey {
            name,
            meaning: meaning.to_owned(),
            schema,
        })
        .collect()
}

pub(super) fn explain(keys: &[OpenKey]) -> String {
    let lines = keys
        .iter()
        .map(|key| format!("\n{:?}: {}.", key.name, key.meaning));
    let opening =
        "Give the job's settings, with null or [] for each that the owner's words do not call for.";
    lines.fold(opening.to_owned(), |text, line| text + &line)
}

pub(super) fn schema(keys: &[OpenKey]) -> Schema {
    let fields = keys
        .iter()
        .map(|key| (key.name.to_owned(), key.schema.clone()));
    Schema::Object(fields.collect())
}

pub(super) fn read_reply(keys: &[OpenKey], reply: &Value) -> Properties {
    let line = |value: &Value| {
        let text = one_line(value.as_str()?, LONGEST_VALUE);
        (!text.is_empty() && text != "null").then_some(Value::String(text))
    };
    let read = |key: &OpenKey| {
        let value = match &reply[key.name] {
            Value::Array(items) => {
                let items: Vec<_> = items.iter().filter_map(line).collect();
                (!items.is_empty()).then_some(Value::Array(items))
            }
            value => line(value),
        };
        Some((key.name.to_owned(), value?))
    };
    let mut set: Properties = keys.iter().filter_map(read).collect();
    if !set.contains_key("output") && keys.iter().any(|key| key.name == "output") {
        set.shift_remove("output-mode");
    }
    set
}

/// A template can call tools, so that is for the owner alone to write.
pub(super) fn excess(job: &Job, set: &Properties) -> Option<Problem> {
    let target = set.get("output")?.as_str()?;
    let rest = (OUTPUT_TAGS.iter()).fold(target.to_owned(), |rest, tag| rest.replace(tag, ""));
    let cause = "a template other than {{date}} or {{title}} is for you to write";
    (rest.contains(['{', '<'])).then(|| Problem::new(job.line_of("output"), cause, ""))
}
