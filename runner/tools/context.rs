//! The circumstances of a tool call: whom its result is for, when it is made, and what its author has seen.

use jiff::ZonedDateTime;

use super::{Tool, ToolOutput, Toolbox, list, read};
use crate::changes::{Audience, Shown};
use crate::vault::VaultPath;

#[derive(Clone, Debug)]
pub struct CallContext {
    pub audience: Audience,
    /// The start of the pass in the job's zone, so that every call of its runs means the same day.
    pub now: ZonedDateTime,
}

/// Who wrote a call's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ArgumentAuthor {
    /// The audience: a model, or the owner at the command line.
    Audience,
    Template,
}

impl Toolbox {
    pub fn audience(&self) -> Audience {
        self.view().audience()
    }

    pub fn now(&self) -> &ZonedDateTime {
        &self.now
    }

    /// Whether the call that is being made was written by a model.
    pub(super) fn is_models_call(&self) -> bool {
        self.author == ArgumentAuthor::Audience && self.audience() == Audience::Model
    }

    /// Records that the run is being shown a note, against which its changes are then judged.
    pub fn see(&self, path: &VaultPath, shown: Shown) {
        if self.can_write() {
            self.draft().see(path, shown);
        }
    }

    /// Records text that a model is being shown. What it copies from there is no citation.
    pub fn quote(&mut self, text: &str) {
        if self.audience() == Audience::Model {
            self.quoted.add(text);
        }
    }

    /// Records each note that the result of a reading tool is about.
    pub(super) fn see_result(&self, tool: &Tool, output: &ToolOutput) {
        if !self.can_write() {
            return;
        }
        let value = &output.value;
        let shown = if tool.name == list::TOOL.name {
            Shown::Row
        } else if tool.name == read::TOOL.name && read::starts_at_top(value) {
            Shown::Whole
        } else {
            Shown::Excerpt
        };
        let rows = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        for path in rows
            .iter()
            .filter_map(|row| VaultPath::parse(row["path"].as_str()?).ok())
        {
            self.draft().see(&path, shown);
        }
    }
}
