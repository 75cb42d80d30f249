//! Makes a conversation fit for a model that did not hold all of it, as after a fallback.

use std::borrow::Cow;

use serde_json::Value;

use crate::providers::{Message, ModelRef};

/// Other models' turns lose their opaque state, and their calls get ids that every format takes.
/// Turns with nothing in them are left out, since providers refuse empty messages.
pub(super) fn for_model<'m>(messages: &'m [Message], model: &ModelRef) -> Vec<Cow<'m, Message>> {
    let mut fitted = Vec::with_capacity(messages.len());
    let mut foreign_turn = None;
    for (position, message) in messages.iter().enumerate() {
        // Nine letters and digits, the only form that Mistral's models accept.
        let id = |turn: usize, call: usize| format!("t{turn:04}c{call:03}");
        fitted.push(match (message, foreign_turn.take()) {
            (Message::Assistant(turn), _)
                if turn.calls.is_empty() && turn.text.trim().is_empty() =>
            {
                continue;
            }
            (Message::Assistant(turn), _) if turn.model != *model || turn.raw.is_null() => {
                let mut turn = turn.clone();
                turn.raw = Value::Null;
                for (index, call) in turn.calls.iter_mut().enumerate() {
                    call.id = id(position, index);
                }
                foreign_turn = Some(position);
                Cow::Owned(Message::Assistant(turn))
            }
            (Message::ToolResults(results), Some(turn)) => {
                let mut results = results.clone();
                for (index, result) in results.iter_mut().enumerate() {
                    result.id = id(turn, index);
                }
                Cow::Owned(Message::ToolResults(results))
            }
            _ => Cow::Borrowed(message),
        });
    }
    fitted
}
