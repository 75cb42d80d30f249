//! Writes property values as YAML that Obsidian reads back unchanged.

use serde_json::Value;

use super::yaml;

/// One value on one line. A string takes the quotes of `like`, the text that it replaces or joins.
pub(super) fn inline(value: &Value, like: &str) -> String {
    match value {
        Value::String(text) => string(text, like),
        Value::Array(items) => format!(
            "[{}]",
            items
                .iter()
                .map(|item| in_flow(item, like))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        Value::Object(entries) => {
            let entry = |(key, value): (&String, &Value)| {
                format!("{}: {}", double_quoted(key), in_flow(value, like))
            };
            format!(
                "{{{}}}",
                entries.iter().map(entry).collect::<Vec<_>>().join(", ")
            )
        }
        other => other.to_string(),
    }
}

/// Like [`inline`], between brackets, where commas and brackets end a plain string.
pub(super) fn in_flow(value: &Value, like: &str) -> String {
    match value {
        Value::String(text)
            if text.contains([',', '[', ']', '{', '}', ':', '?']) && !like.starts_with('\'') =>
        {
            double_quoted(text)
        }
        _ => inline(value, like),
    }
}

pub(super) fn string(text: &str, like: &str) -> String {
    if like.starts_with('"') || text.contains(needs_escape) {
        double_quoted(text)
    } else if like.starts_with('\'') {
        format!("'{}'", text.replace('\'', "''"))
    } else if is_plain(text) {
        text.to_owned()
    } else {
        double_quoted(text)
    }
}

fn needs_escape(next: char) -> bool {
    next.is_control()
        || matches!(
            next,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

fn is_plain(text: &str) -> bool {
    // Our parser keeps `007` as text, but Obsidian's reads the number 7.
    text.parse::<f64>().is_err()
        && yaml::parse(text)
            .is_ok_and(|value| matches!(value, serde_yaml::Value::String(read) if read == text))
}

pub(super) fn double_quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for next in text.chars() {
        match next {
            '"' | '\\' => quoted.extend(['\\', next]),
            '\n' => quoted.push_str("\\n"),
            '\t' => quoted.push_str("\\t"),
            _ if needs_escape(next) => quoted.push_str(&format!("\\u{:04X}", u32::from(next))),
            _ => quoted.push(next),
        }
    }
    quoted + "\""
}

/// What follows a key's colon, in Obsidian's style: lists and mappings on indented lines.
pub(super) fn after_colon(value: &Value, indent: &str, ending: &str) -> String {
    let inner = format!("{indent}  ");
    match value {
        Value::Null => String::new(),
        Value::Array(items) if !items.is_empty() => items
            .iter()
            .map(|item| format!("{ending}{inner}- {}", inline(item, "")))
            .collect(),
        Value::Object(entries) if !entries.is_empty() => {
            let entry = |(key, value): (&String, &Value)| {
                format!(
                    "{ending}{inner}{}:{}",
                    string(key, ""),
                    after_colon(value, &inner, ending)
                )
            };
            entries.iter().map(entry).collect()
        }
        _ => format!(" {}", inline(value, "")),
    }
}
