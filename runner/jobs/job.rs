//! A validated job, and how it was understood, in words.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::queries::SourceDataview;
use super::skills::bundle_of;
use super::{Fill, Schedule};
use crate::catalog::{NoteId, Selector};
use crate::gateway::Money;
use crate::markdown::plugins::without_title;
use crate::policy::{Glob, Level, Rules};
use crate::providers::{Effort, ModelRef};
use crate::query::BaseAddress;
use crate::vault::{Hash, PathKey, VaultPath};

/// A job note whose keys have all been checked.
#[derive(Clone, Debug)]
pub struct Job {
    /// Survives a rename, and the job's history with it.
    pub(crate) id: NoteId,
    pub(crate) name: String,
    pub(crate) path: VaultPath,
    pub(crate) hash: Hash,
    /// The prompt template.
    pub body: String,
    /// The line of the note on which the body starts, counted from 1.
    pub body_line: usize,
    pub description: Option<String>,
    pub enabled: bool,
    pub schedule: Option<Schedule>,
    pub(crate) timezone: Option<TimeZone>,
    pub catch_up: CatchUp,
    pub source: Option<Source>,
    pub trigger: Trigger,
    /// The most notes in one pass.
    pub(crate) limit: Option<usize>,
    /// The name of the job that this one follows.
    pub after: Option<String>,
    pub run_now: bool,
    pub(crate) errand: Option<Errand>,
    pub dry_run: bool,
    /// `None` offers the vault tools.
    pub tools: Option<Vec<String>>,
    /// For the template alone.
    pub(crate) template_tools: Vec<String>,
    pub(crate) requests: Requests,
    pub level: Level,
    pub rules: Rules,
    pub skills: Vec<String>,
    pub model: ModelChoice,
    pub effort: Effort,
    pub budget: Option<Money>,
    pub max_turns: Option<u32>,
    pub timeout: Option<Duration>,
    /// The most runs at once, where the config allows more.
    pub(crate) concurrency: Option<usize>,
    pub batch: bool,
    pub output: Option<Output>,
    /// Its answer is pushed to the recipients that take content.
    pub(crate) notify: bool,
    /// With it, the job files notes, and its body is only guidance.
    pub fill: Option<Fill>,
    pub(super) lines: Vec<(&'static str, usize)>,
}

/// Whether a slot that was missed still runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CatchUp {
    Always,
    Never,
    Within(Duration),
}

/// Where the job takes an `@agent` line for the owner's instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Requests {
    Ignored,
    OutsideClippings,
    Anywhere,
}

/// What a tick asks to be done about the job itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Errand {
    SetUp,
    Backtest,
}

impl Errand {
    /// In the order in which they are served.
    pub(crate) const ALL: [Self; 2] = [Self::SetUp, Self::Backtest];

    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::SetUp => "set-up",
            Self::Backtest => "backtest",
        }
    }
}

/// The notes that a job is about.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) kind: SourceKind,
    pub globs: Vec<Glob>,
    /// Their rows add to what the globs match.
    pub(crate) bases: Vec<BaseAddress>,
    pub selector: Option<Selector>,
    pub(crate) dataview: Option<SourceDataview>,
    /// The value before it was split at its commas, in case one folder has that name.
    pub(super) unsplit: Option<Glob>,
}

/// Whether a job runs once for each of its notes, or once for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SourceKind {
    ForEach,
    Gather,
}

/// What makes a job's notes due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    New,
    Changed,
    Always,
    /// For `gather`: all its notes, whenever one has come, changed, moved or gone.
    Any,
}

impl Trigger {
    /// Whether a run takes the notes that it has had before, too.
    pub(crate) fn takes_all(self) -> bool {
        matches!(self, Self::Always | Self::Any)
    }
}

/// What a job's `model` key asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelChoice {
    /// The config's.
    Default,
    /// The rendered template is the result.
    None,
    /// In fallback order.
    Listed(Vec<ModelRef>),
}

/// Where a job's answer is written, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// A template for a note's path, or `daily`, with an optional `#Heading`.
    pub target: String,
    pub mode: OutputMode,
    pub create_daily: bool,
}

/// How an answer joins the text that is already in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum OutputMode {
    Replace,
    Append,
    Prepend,
}

impl Job {
    /// The line of the note that sets `key`, or 1.
    pub fn line_of(&self, key: &str) -> usize {
        self.lines
            .iter()
            .find(|(name, _)| *name == key)
            .map_or(1, |(_, line)| *line)
    }

    /// Whether the body's conditions have left nothing of it but a title, such as the Linter adds.
    /// Without a model, a title other than the job's name is part of the answer.
    pub(crate) fn is_only_title(&self, rendered: &str, has_model: bool) -> bool {
        let (title, rest) = self.body.trim_start().split_once('\n').unwrap_or_default();
        title.starts_with("# ")
            && rendered.trim() == title.trim()
            && rest.contains("{%")
            && (has_model || without_title(title, &self.name).is_empty())
    }

    /// Whether its answer goes into a note of the owner's, or to their phone.
    pub(crate) fn delivers_answer(&self) -> bool {
        self.output.is_some() || self.notify || self.requests != Requests::Ignored
    }

    /// Its folder, if the job is a skill's `SKILL.md`.
    pub(crate) fn bundle(&self) -> Option<VaultPath> {
        bundle_of(&self.path)
    }

    pub(crate) fn zone<'a>(&'a self, default: &'a TimeZone) -> &'a TimeZone {
        self.timezone.as_ref().unwrap_or(default)
    }

    /// Whether a note sets it off as soon as the note has settled.
    pub fn runs_at_once(&self) -> bool {
        self.source.is_some()
            && self.schedule.is_none()
            && self.after.is_none()
            && self.trigger != Trigger::Always
    }

    /// When it runs and on what.
    pub fn when(&self) -> String {
        let mut occasions = Vec::new();
        if let Some(schedule) = &self.schedule {
            let zone = self.timezone.as_ref().and_then(TimeZone::iana_name);
            let zone = zone.map(|name| format!(" ({name})")).unwrap_or_default();
            occasions.push(format!("{schedule}{zone}"));
        }
        occasions.extend(self.after.as_ref().map(|job| format!("after {job}")));
        let mut words = match (occasions.is_empty(), self.runs_at_once()) {
            (false, _) => occasions.join(", and "),
            (true, true) => "at once".to_owned(),
            (true, false) => "only when you tick run-now or run it".to_owned(),
        };
        if let Some(source) = &self.source {
            words = format!("{words}, {}", source.describe(self.trigger));
        }
        if let Some(fill) = &self.fill {
            words = format!("{words}; {fill}");
        }
        if let Some(limit) = self.limit {
            words = format!("{words}, {limit} at most in a pass");
        }
        if self.requests != Requests::Ignored {
            words.push_str("; follows their `@agent` lines");
        }
        if self.notify {
            words.push_str("; pushes its answer");
        }
        if self.dry_run {
            words.push_str("; as a dry run");
        }
        words
    }
}

impl Source {
    /// A folder or bare glob means notes. An attachment must be asked for by its extension.
    pub(crate) fn covers(&self, path: &VaultPath, key: &PathKey) -> bool {
        self.globs.iter().any(|glob| {
            let named =
                || glob.names_extension() || glob.base().is_some_and(|base| base.key() == *key);
            glob.matches_key(key.as_str()) && (path.is_note() || named())
        })
    }

    pub(crate) fn has_query(&self) -> bool {
        !self.bases.is_empty() || self.dataview.is_some()
    }

    /// Its folders, globs and bases, as they were understood.
    pub(crate) fn places(&self) -> Vec<String> {
        let globs = self.globs.iter().map(|glob| glob.as_str().to_owned());
        globs
            .chain(self.bases.iter().map(BaseAddress::to_string))
            .collect()
    }

    pub(crate) fn key(&self) -> &'static str {
        match self.kind {
            SourceKind::ForEach => "for-each",
            SourceKind::Gather => "gather",
        }
    }

    fn describe(&self, trigger: Trigger) -> String {
        let mut notes = match self.places().join(", ").as_str() {
            "**" if self.dataview.is_some() => "in the vault".to_owned(),
            places => format!("in {places}"),
        };
        if self.dataview.is_some() {
            notes.push_str(" that its Dataview query chooses");
        }
        if let Some(selector) = &self.selector {
            notes = format!("{notes} where {selector}");
        }
        match (self.kind, trigger) {
            (SourceKind::ForEach, Trigger::New) => format!("for each new note {notes}, once"),
            (SourceKind::ForEach, Trigger::Changed | Trigger::Any) => {
                format!("for each new or changed note {notes}")
            }
            (SourceKind::ForEach, Trigger::Always) => format!("for every note {notes}, always"),
            (SourceKind::Gather, Trigger::New) => format!("one run over the new notes {notes}"),
            (SourceKind::Gather, Trigger::Changed) => {
                format!("one run over the new and changed notes {notes}")
            }
            (SourceKind::Gather, Trigger::Always) => {
                format!("one run over all notes {notes}, always")
            }
            (SourceKind::Gather, Trigger::Any) => {
                format!("one run over all notes {notes}, whenever one comes, changes or goes")
            }
        }
    }
}
