//! Finds the answer that fits a schema, whether or not the server has enforced it.

use serde_json::Value;

use super::cursor::ReplyCursor;
use super::input::ModelInput;
use super::notation::is_schema;
use super::sift::sift;
use super::{ReplyFault, clean_texts};
use crate::providers::Schema;

pub(super) fn answer(text: &str, schema: &Schema, input: &ModelInput) -> Result<Value, ReplyFault> {
    let candidates = match serde_json::from_str(text) {
        Ok(whole @ Value::Object(_)) => vec![whole],
        _ => {
            let sifted = sift(text, input)?;
            let arguments = sifted.calls.into_iter().map(|call| call.arguments.into());
            arguments.chain(objects(&sifted.prose, input)).collect()
        }
    };
    // A model that thinks aloud ends with its answer.
    let mut fault = None;
    for candidate in candidates.into_iter().rev() {
        match fitted(candidate, schema, input) {
            Ok(answer) => return Ok(answer),
            Err(why) => fault = fault.or(Some(why)),
        }
    }
    Err(fault.unwrap_or_else(|| ReplyFault::Misfit("it held no JSON object".into())))
}

fn fitted(mut value: Value, schema: &Schema, input: &ModelInput) -> Result<Value, ReplyFault> {
    clean_texts(&mut value, input)?;
    schema.conform(&value).or_else(|why| {
        // Some wrap it, as in `{"answer": {…}}`, or write it into the schema's own `properties`.
        let wrapper = (value.as_object()).filter(|fields| fields.len() == 1 || is_schema(&value));
        let inner = wrapper.and_then(|fields| fields.values().find(|field| field.is_object()));
        (inner.and_then(|inner| schema.conform(inner).ok())).ok_or(ReplyFault::Misfit(why))
    })
}

fn objects(prose: &str, input: &ModelInput) -> Vec<Value> {
    let (mut cursor, mut objects) = (ReplyCursor::new(prose, input), Vec::new());
    while let Some(start) = cursor.rest.find('{') {
        cursor.rest = &cursor.rest[start..];
        match cursor.attempt(ReplyCursor::value) {
            Some(object) => objects.push(object),
            None => cursor.rest = &cursor.rest[1..],
        }
    }
    objects
}
