//! Reads a whole server-sent event stream. Nobody watches a run, so nothing is shown early.

use serde_json::Value;

pub(super) fn is_stream(text: &str) -> bool {
    ["data:", "event:", "id:", ":"]
        .iter()
        .any(|start| text.trim_start().starts_with(start))
}

/// The JSON of each event. Comments, `[DONE]` and an event that was cut off are left out.
pub(super) fn events(text: &str) -> Vec<Value> {
    let mut events = Vec::new();
    let mut data = String::new();
    for line in text.lines().chain([""]) {
        if let Some(more) = line.strip_prefix("data:") {
            data.push_str(more);
            data.push('\n');
        } else if line.is_empty() {
            events.extend(
                serde_json::from_str::<Value>(&data)
                    .ok()
                    .filter(Value::is_object),
            );
            data.clear();
        }
    }
    events
}

/// Adds a fragment to what came before: text is appended, and list entries pair up by `index`.
pub(super) fn merge(whole: &mut Value, fragment: Value) {
    /// Fields that fragments repeat instead of continuing.
    const REPEATED: [&str; 5] = ["role", "id", "type", "name", "format"];
    match (whole, fragment) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => text.push_str(&more),
        (Value::Object(fields), Value::Object(more)) => {
            for (name, value) in more {
                let repeated = REPEATED.contains(&name.as_str());
                let field = fields.entry(name).or_insert(Value::Null);
                if !repeated || super::string(field).is_empty() {
                    merge(field, value);
                }
            }
        }
        (Value::Array(entries), Value::Array(more)) => {
            for entry in more {
                let continues = |old: &&mut Value| {
                    entry["index"].is_number()
                        && old["index"] == entry["index"]
                        && (super::string(&entry["type"]).is_empty()
                            || old["type"] == entry["type"])
                };
                match entries.iter_mut().rfind(continues) {
                    Some(old) => merge(old, entry),
                    None => entries.push(entry),
                }
            }
        }
        (whole, fragment) => *whole = fragment,
    }
}
