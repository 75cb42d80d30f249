//! Notices a model that goes round in circles.

use std::collections::HashMap;

use serde_json::Value;

use super::transcript::CallKind;
use crate::providers::ToolCall;

/// Turns made up only of repeats, after which the model is asked for its answer.
const WASTED_TURNS: u32 = 2;
/// Two changes that undo each other would otherwise pass for progress.
const SAME_CHANGE: u32 = 2;

#[derive(Default)]
pub(super) struct Repeats {
    seen: HashMap<String, MadeCall>,
    changes: u32,
    wasted_turns: u32,
}

#[derive(Default)]
struct MadeCall {
    /// The count of changes just after the call was last made.
    at_change: u32,
    changed: u32,
}

impl Repeats {
    /// A call is a repeat unless something has changed since it was last made.
    pub(super) fn is_repeat(&self, call: &ToolCall) -> bool {
        self.seen
            .get(&identity(call))
            .is_some_and(|seen| seen.at_change == self.changes || seen.changed >= SAME_CHANGE)
    }

    pub(super) fn note(&mut self, call: &ToolCall, kind: CallKind) {
        match kind {
            CallKind::Skipped => return,
            CallKind::Outdated => return self.forget_results(),
            CallKind::Looked | CallKind::Changed | CallKind::Misnamed | CallKind::FailedOutside => {
            }
        }
        let changed = u32::from(kind == CallKind::Changed);
        self.changes += changed;
        let seen = self.seen.entry(identity(call)).or_default();
        seen.at_change = self.changes;
        seen.changed += changed;
    }

    pub(super) fn note_wasted_turn(&mut self) {
        self.wasted_turns += 1;
    }

    pub(super) fn is_stuck(&self) -> bool {
        self.wasted_turns >= WASTED_TURNS
    }

    /// Once the earlier results are summarised or out of date, looking again is fair.
    pub(super) fn forget_results(&mut self) {
        self.seen.retain(|_, seen| seen.changed > 0);
    }
}

/// The same for calls that differ only in spacing and in the order of their arguments.
pub(super) fn identity(call: &ToolCall) -> String {
    match serde_json::from_str::<Value>(&call.arguments) {
        Ok(mut arguments) => {
            arguments.sort_all_objects();
            format!("{} {arguments}", call.name)
        }
        Err(_) => format!("{} {}", call.name, call.arguments),
    }
}
