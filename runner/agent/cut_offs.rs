//! Replies that reach the output limit before they give anything, most often by thinking.

use super::End;
use crate::providers::{Effort, ModelRef, Reasoning, Request};

pub(super) const BE_BRIEF: &str =
    "Your last reply reached the output limit before it gave anything. Think less, and try again.";
/// How often in a row such a reply is asked for again.
pub(super) const RETRIES: u32 = 2;
/// The most that a reply's limit is raised to, in tokens. Many models allow no more.
const ROOMIEST_REPLY: u32 = 32_000;

#[derive(Default)]
pub(super) struct CutOffs {
    total: u32,
    in_a_row: u32,
}

impl CutOffs {
    /// Takes every reply.
    pub(super) fn note(&mut self, is_cut_off: bool) {
        self.total += u32::from(is_cut_off);
        self.in_a_row = if is_cut_off { self.in_a_row + 1 } else { 0 };
    }

    /// For a reply that gave something, but is of no use unless it is whole.
    pub(super) fn make_room(&mut self) {
        self.total += 1;
    }

    pub(super) fn was_last(&self) -> bool {
        self.in_a_row > 0
    }

    pub(super) fn is_first(&self) -> bool {
        self.in_a_row == 1
    }

    pub(super) fn may_retry(&self) -> bool {
        self.in_a_row <= RETRIES
    }

    /// `request` with twice the room for each cut, and less thinking. Naming a level can also switch
    /// thinking on, so where none is set that is the last resort.
    pub(super) fn allow_for(&self, request: Request) -> Request {
        let cuts = self.total.min(RETRIES);
        let roomier = request.max_output.saturating_mul(1 << cuts);
        let thinks_less = cuts == RETRIES || (cuts > 0 && request.reasoning.is_some());
        Request {
            max_output: roomier.min(ROOMIEST_REPLY).max(request.max_output),
            reasoning: match request.reasoning {
                Some(Reasoning::Off) => request.reasoning,
                asked => thinks_less.then_some(Reasoning::At(Effort::Low)).or(asked),
            },
            ..request
        }
    }
}

pub(super) fn failure(model: &ModelRef) -> End {
    End::Failed(format!(
        "{model} used up its output limit, on thinking or on one long call, before it gave anything; raise \
         the job's `effort` or that level's `max-output`, or use another model"
    ))
}
