//! The texts within a property's or any other JSON value.

use serde_json::Value;

/// At any depth, and without the keys.
pub(crate) fn texts_in(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}
