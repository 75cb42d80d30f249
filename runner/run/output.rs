//! `output`: putting a run's answer into one of the owner's notes.

use jiff::Timestamp;

use super::Runner;
use super::replacing::ReplacedPlace;
use super::template::{self, Audience, TemplateError, TemplateScope};
use crate::catalog::{FileNames, LinkName, PeriodicError, PeriodicNote, resolve};
use crate::changes::{Draft, DraftError, Edit, View};
use crate::jobs::{Job, Output, OutputMode};
use crate::markdown;
use crate::passes::{Delivery, RunResult};
use crate::policy::{Decision, Effect, Reason};
use crate::providers::AudioFormat;
use crate::store::StoreError;
use crate::tools::new_periodic_note;
use crate::vault::{Period, VaultPath};

/// The level of a heading that `output` has to add.
const ADDED_HEADING_LEVEL: usize = 2;

pub(super) struct Target {
    path: VaultPath,
    heading: Option<String>,
    is_periodic: bool,
    /// What a missing periodic note starts with, if the job may create it.
    start: Option<String>,
}

impl Target {
    pub(super) fn check(source: &str) -> Result<(), TemplateError> {
        let (path, heading) = split(source);
        template::check(heading.unwrap_or_default())?;
        template::check(path)?;
        if path.contains('{') {
            Ok(())
        } else {
            note_path(path).map(drop)
        }
    }

    pub(super) async fn render(
        output: &Output,
        scope: &TemplateScope,
    ) -> Result<Self, TemplateError> {
        let source = &output.target;
        let (path, heading) = split(source);
        let view = scope.toolbox.lock().await.draft().view();
        let period = scope.dates.period_meant(path, |note| view.contains(note));
        let periodic = period.map(|period| scope.dates.note(period, 0, &scope.now));
        let periodic = periodic.transpose().map_err(TemplateError::plain)?;
        let path = match &periodic {
            Some(note) => note.path.clone(),
            None => {
                let written = rendered(path, scope).await?;
                match (linked(source), linked(&written)) {
                    (None, None) => note_path(&written)?,
                    (_, name) => linked_note(
                        name.map_or(&written, |link| markdown::split_subpath(link).0),
                        &view,
                    )?,
                }
            }
        };
        let heading = match heading {
            Some(heading) => Some(markdown::inert_line(&rendered(heading, scope).await?)),
            None => None,
        };
        let is_to_create = output.create_daily && view.snapshot().get(&path).is_none();
        let start = periodic.as_ref().filter(|_| is_to_create);
        let start = start.map(|note| new_periodic_note(&view, note, &scope.now));
        Ok(Self {
            path,
            heading: heading.filter(|heading| !heading.is_empty()),
            is_periodic: periodic.is_some(),
            start: start.transpose().map_err(TemplateError::plain)?,
        })
    }

    pub(super) fn as_audio(&self) -> Option<(&VaultPath, AudioFormat)> {
        Some((&self.path, AudioFormat::of(&self.path)?))
    }

    /// Why nothing may be written there, if that is so.
    pub(super) fn refusal(&self, view: &View) -> Option<String> {
        let effect = match view.snapshot().get(&self.path) {
            None if !self.is_periodic => Effect::Create,
            _ => Effect::Edit,
        };
        let verdict = view.policy().judge_output(effect, &self.path);
        (verdict.decision == Decision::Deny).then(|| {
            format!(
                "`output` cannot go to {}, because {}",
                self.path, verdict.reason
            )
        })
    }

    /// Follows the note, if the run has moved it.
    pub(super) fn delivery(self, output: &Output, answer: &str, view: &View) -> Delivery {
        let Self {
            path,
            heading,
            is_periodic,
            start,
        } = self;
        Delivery {
            path: view.follow(&path).clone(),
            heading,
            waits: is_periodic,
            start,
            mode: output.mode,
            text: markdown::inert(answer),
        }
    }
}

/// The note that an answer of the job at that time would have to wait for, were it missing.
pub(crate) fn awaited_note(runner: &Runner, job: &Job, at: Timestamp) -> Option<PeriodicNote> {
    job.output.as_ref().filter(|output| !output.create_daily)?;
    periodic_target(runner, job, at)?.ok()
}

/// The periodic note that the job's `output` means at that time, if it means one.
pub(crate) fn periodic_target(
    runner: &Runner,
    job: &Job,
    at: Timestamp,
) -> Option<Result<PeriodicNote, PeriodicError>> {
    let output = job.output.as_ref()?;
    let written = Some(split(&output.target).0).filter(|path| Period::named(path).is_some())?;
    let (snapshot, policy) = (runner.catalog.snapshot(), runner.policy(job));
    let view = View::new(runner.vault.clone(), snapshot, policy);
    let period = (view.dates()).period_meant(written, |note| view.contains(note))?;
    let at = at.to_zoned_datetime(job.zone(&runner.config.timezone).clone());
    Some(view.dates().note(period, 0, &at))
}

/// Splits before rendering, so that a `#` in a value cannot name a heading. A wikilink is unwrapped.
fn split(source: &str) -> (&str, Option<&str>) {
    let source = linked(source).unwrap_or(source.trim());
    match find_outside_tags(source, '#') {
        Some(at) => (
            source[..at].trim(),
            Some(source[at..].trim_start_matches(['#', ' '])),
        ),
        None => (source, None),
    }
}

async fn rendered(source: &str, scope: &TemplateScope) -> Result<String, TemplateError> {
    let text = scope.render(source, Audience::Owner).await?.text;
    Ok(scope.toolbox.lock().await.draft().view().unmask(&text))
}

/// What a wikilink leads to, without its label.
fn linked(source: &str) -> Option<&str> {
    let inside = markdown::wikilink_inside(source.trim())?;
    Some(&inside[..find_outside_tags(inside, '|').unwrap_or(inside.len())])
}

fn find_outside_tags(source: &str, mark: char) -> Option<usize> {
    let mut places = source.match_indices(mark).map(|(at, _)| at);
    places.find(|&at| source[..at].matches('{').count() == source[..at].matches('}').count())
}

/// The note of the owner's that the link leads to, or else the one that a click on it would create.
fn linked_note(link: &str, view: &View) -> Result<VaultPath, TemplateError> {
    let notes = |name: &LinkName| {
        let mut files = view.snapshot().named(name);
        files.retain(|file| file.is_note() && !view.policy().is_runner_folder(file));
        files
    };
    resolve(link, None, &notes).map_or_else(|| note_path(link), Ok)
}

fn note_path(text: &str) -> Result<VaultPath, TemplateError> {
    if text.ends_with('/') {
        return Err(TemplateError::plain(format!(
            "`output` is the folder {text}. Add the note's name"
        )));
    }
    let path = VaultPath::parse(text).map_err(TemplateError::plain)?;
    if path.is_note() || AudioFormat::of(&path).is_some() {
        Ok(path)
    } else {
        VaultPath::parse(&format!("{path}.md")).map_err(TemplateError::plain)
    }
}

impl Delivery {
    /// The text with its headings pushed below the target's, or they would end its section.
    fn nested_in(&self, note: &str) -> String {
        let Some(heading) = &self.heading else {
            return self.text.clone();
        };
        let text = markdown::without_heading(&self.text, heading);
        let level = markdown::section(note, heading).map_or(ADDED_HEADING_LEVEL, |range| {
            note[range].chars().take_while(|&c| c == '#').count().max(1)
        });
        let headings = markdown::parse(text).headings;
        let highest = headings
            .iter()
            .map(|heading| usize::from(heading.level))
            .min()
            .unwrap_or(usize::MAX);
        let shift = (level + 1).saturating_sub(highest);
        let lowered = headings.iter().filter(|_| shift > 0).map(|heading| {
            let ending = if text[heading.range.clone()].ends_with('\n') {
                "\n"
            } else {
                ""
            };
            match usize::from(heading.level) + shift {
                level @ ..=6 => (
                    heading.range.clone(),
                    format!("{} {}{ending}", "#".repeat(level), heading.text),
                ),
                _ => (
                    heading.range.clone(),
                    format!("**{}**{ending}", heading.text),
                ),
            }
        });
        markdown::splice(text, lowered.collect())
    }
}

/// Drafts the delivery. `Ok(false)` means that its periodic note does not exist yet: of two notes
/// created at one path, sync would lose one.
pub(super) fn deliver(
    runner: &Runner,
    delivery: &Delivery,
    draft: &mut Draft,
    result: &mut RunResult,
) -> Result<Result<bool, DraftError>, StoreError> {
    let earlier = draft.plan().changes.len();
    match draft.as_output(|draft| draft_delivery(runner, delivery, draft)) {
        Err(DraftError::Store(error)) => Err(error),
        drafted => {
            if delivery.mode == OutputMode::Replace && draft.plan().changes.len() > earlier {
                result.replaces = Some(delivery.place(&delivery.path));
            }
            Ok(drafted)
        }
    }
}

fn draft_delivery(
    runner: &Runner,
    delivery: &Delivery,
    draft: &mut Draft,
) -> Result<bool, DraftError> {
    let (path, view) = (&delivery.path, draft.view());
    let place = ReplacedPlace {
        delivery,
        view: &view,
        outputs: &runner.outputs,
    };
    let addition = |note: &str| {
        let (heading, text) = (delivery.heading.clone(), delivery.nested_in(note));
        match delivery.mode {
            OutputMode::Replace => None,
            OutputMode::Append => Some(Edit::Append { heading, text }),
            OutputMode::Prepend => Some(Edit::Prepend { heading, text }),
        }
    };
    if view.contains(path) {
        let before = view.text(path)?;
        if let Some(edit) = addition(&before) {
            return draft.edit(path, edit).map(|_| true);
        }
        let replacement = place.replacement(&before, delivery.nested_in(&before))?;
        if draft.edit(path, replacement.edit)?.changed {
            if replacement.takes_owners_text {
                draft.hold_last(Reason::ReplacesOwnerText);
            }
            place.remember(&replacement.base, &draft.view().text(path)?)?;
        }
        return Ok(true);
    }
    let start = match &delivery.start {
        Some(start) => start.clone(),
        None if delivery.waits => return Ok(false),
        None => String::new(),
    };
    // A new note has no text of the owner's to replace, so what its template holds is kept.
    let after = markdown::append(
        &start,
        delivery.heading.as_deref(),
        &delivery.nested_in(&start),
    )
    .map_err(|source| DraftError::Edit {
        path: path.clone(),
        source,
    })?;
    match addition(&start) {
        // Each run of a pass finds the note missing, and only the first can create it.
        Some(edit) => drop(draft.create_or_edit(path, after, edit)?),
        None => {
            draft.create(path, after)?;
            place.remember(&start, &draft.view().text(path)?)?;
        }
    }
    Ok(true)
}
