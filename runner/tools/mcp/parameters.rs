//! An MCP tool's input schema, in a form that every provider takes. One tool that a provider refuses
//! would fail every request of the job. The server still checks each call against its own schema.

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const REFUSED_AT_THE_TOP: [&str; 8] = [
    "$schema", "$ref", "not", "enum", "const", "if", "then", "else",
];
const DEEPEST: usize = 8;
const LONGEST_NAME: usize = 64;

pub(super) struct OfferedParameters {
    pub schema: Value,
    /// The name that the model sees, and the server's own, where they differ.
    pub renamed: Vec<(String, String)>,
}

pub(super) fn offered(own: &Map<String, Value>) -> OfferedParameters {
    let mut schema = own.clone();
    schema.retain(|key, _| !COMBINATORS.contains(&&**key) && !REFUSED_AT_THE_TOP.contains(&&**key));
    let root = Value::Object(own.clone());
    let mut all = Map::new();
    let mut required = gather(&root, &root, DEEPEST, &mut all);
    let (mut properties, mut renamed) = (Map::new(), Vec::new());
    for (name, property) in &all {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        let mut plain = format!("{:.LONGEST_NAME$}", name.replace(|c| !is_plain(c), "_"));
        if plain != *name {
            if all.contains_key(&plain) || properties.contains_key(&plain) {
                plain = format!("{plain:.55}_{}", properties.len());
            }
            (required.iter_mut().filter(|needed| *needed == name))
                .for_each(|needed| needed.clone_from(&plain));
            renamed.push((plain.clone(), name.clone()));
        }
        properties.insert(plain, property.clone());
    }
    required.retain(|name| properties.contains_key(name));
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    match required.is_empty() {
        true => schema.shift_remove("required"),
        false => schema.insert("required".into(), required.into()),
    };
    let mut schema = schema.into();
    give_lists_items(&mut schema);
    OfferedParameters { schema, renamed }
}

/// Adds the properties of `part` and of its alternatives, and gives the names that all of them require.
fn gather(part: &Value, root: &Value, depth: usize, all: &mut Map<String, Value>) -> Vec<String> {
    for (name, property) in part["properties"].as_object().into_iter().flatten() {
        match all.get_mut(name) {
            None => drop(all.insert(name.clone(), property.clone())),
            Some(known) if known == property => {}
            Some(known) => match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(forms) if forms.contains(property) => {}
                Some(forms) => forms.push(property.clone()),
                None => *known = json!({"anyOf": [known, property]}),
            },
        }
    }
    let names = part["required"].as_array().into_iter().flatten();
    let mut required: Vec<String> = names.filter_map(Value::as_str).map(str::to_owned).collect();
    let Some(depth) = depth.checked_sub(1) else {
        return required;
    };
    let mut add = |names: Vec<String>| {
        let new: Vec<String> = names
            .into_iter()
            .filter(|name| !required.contains(name))
            .collect();
        required.extend(new);
    };
    // Halving the depth keeps a schema that refers to itself cheap.
    if let Some(target) = part["$ref"]
        .as_str()
        .and_then(|path| root.pointer(path.strip_prefix('#')?))
    {
        add(gather(target, root, depth / 2, all));
    }
    for combinator in COMBINATORS {
        let branches = part[combinator].as_array().into_iter().flatten();
        let each = branches.map(|branch| gather(branch, root, depth, all));
        let shared = |mut shared: Vec<String>, other: Vec<String>| {
            shared.retain(|name| other.contains(name));
            shared
        };
        match combinator {
            "allOf" => each.for_each(&mut add),
            _ => add(each.reduce(shared).unwrap_or_default()),
        }
    }
    required
}

/// OpenAI refuses a list that does not say what it holds.
fn give_lists_items(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            if fields.get("type").is_some_and(|kind| kind == "array") {
                fields.entry("items").or_insert(json!({}));
            }
            fields.values_mut().for_each(give_lists_items);
        }
        Value::Array(parts) => parts.iter_mut().for_each(give_lists_items),
        _ => {}
    }
}
