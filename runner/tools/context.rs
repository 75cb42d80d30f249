//! The circumstances of a tool call: whom its result is for, when it is made, and what its author has seen.

use jiff::ZonedDateTime;

use super::{Tool, ToolOutput, Toolbox, list, read};
use crate::changes::{Audience, Shown};
use crate::vault::VaultPath;

/// Whom a toolbox's calls are for, and what time they take it to be.
#[derive(Clone, Debug)]
pub(crate) struct CallContext {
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
    pub(crate) fn audience(&self) -> Audience {
        self.view().audience()
    }

    pub(crate) fn now(&self) -> &ZonedDateTime {
        &self.now
    }

    /// The date, for a model. With no time of day, the runs of a day start with the same bytes.
    pub(crate) fn today(&self) -> String {
        let offset = || self.now.strftime("UTC%:z").to_string();
        let zone = (self.now.time_zone().iana_name()).map_or_else(offset, str::to_owned);
        format!("Today is {} ({zone}).", self.now.strftime("%A, %Y-%m-%d"))
    }

    /// Where the one note that the run is about is now.
    pub(super) fn subject(&self) -> Option<VaultPath> {
        Some(self.view().follow(self.about.as_ref()?).clone())
    }

    /// Whether the job is about one note, and names a tool with which its model can change notes.
    pub(crate) fn is_for_changing_its_note(&self) -> bool {
        self.about.is_some() && self.named.is_some() && self.offers_writing()
    }

    /// Whether a call has changed something, in the draft or beyond the vault.
    pub(crate) fn has_changed_anything(&self) -> bool {
        self.reach.has_changed || !self.draft().plan().is_empty()
    }

    /// A template's author had all the time to get a call right, and cannot be asked what was meant.
    pub(super) fn is_templates_call(&self) -> bool {
        self.author == ArgumentAuthor::Template
    }

    /// Whether the call that is being made was written by a model.
    pub(super) fn is_models_call(&self) -> bool {
        self.author == ArgumentAuthor::Audience && self.audience() == Audience::Model
    }

    /// Records that the run is being shown a note, against which its changes are then judged.
    pub(crate) fn see(&self, path: &VaultPath, shown: Shown) {
        if self.can_write() {
            self.draft().see(path, shown);
        }
    }

    /// Records text that a model is being shown. What it copies from there is no citation.
    pub(crate) fn quote(&mut self, text: &str) {
        if self.audience() == Audience::Model {
            self.quoted.add(text);
        }
    }

    /// Records each note that the result of a reading tool is about.
    pub(super) fn see_result(&self, tool: &Tool, output: &ToolOutput) {
        let value = &output.value;
        let rows = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        let named = rows.iter().flat_map(|row| {
            let several = row["paths"].as_array().into_iter().flatten();
            several.chain([&row["path"]])
        });
        let named = named.filter_map(|path| VaultPath::parse(path.as_str()?).ok());
        self.view().tell_of(&Vec::from_iter(named));
        if !self.can_write() {
            return;
        }
        for row in rows {
            let shown = if tool.name == list::TOOL.name {
                Shown::Row
            } else if tool.name == read::TOOL.name && read::starts_at_top(row) {
                Shown::Whole
            } else {
                Shown::Excerpt
            };
            if let Some(Ok(path)) = row["path"].as_str().map(VaultPath::parse) {
                self.draft().see(&path, shown);
            }
        }
    }
}
