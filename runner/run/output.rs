//! `output`: putting a run's answer into one of the owner's notes.

use jiff::{Timestamp, ZonedDateTime};

use super::Runner;
use super::template::{self, Audience, Scope, TemplateError};
use crate::catalog::{PeriodicError, PeriodicNote};
use crate::changes::{Draft, DraftError, Edit, View};
use crate::jobs::{Job, Output, OutputMode};
use crate::markdown;
use crate::passes::Delivery;
use crate::policy::{Decision, Effect, Reason};
use crate::store::StoreError;
use crate::vault::{Hash, Period, VaultPath};

/// The level of a heading that `output` has to add.
const ADDED_HEADING_LEVEL: usize = 2;

pub(super) struct Target {
    path: VaultPath,
    heading: Option<String>,
    periodic: Option<PeriodicNote>,
}

impl Target {
    pub fn check(source: &str) -> Result<(), TemplateError> {
        let (path, heading) = split(source);
        template::check(heading.unwrap_or_default())?;
        template::check(path)?;
        if path.contains('{') {
            Ok(())
        } else {
            note_path(path).map(drop)
        }
    }

    pub async fn render(source: &str, scope: &Scope) -> Result<Self, TemplateError> {
        let (path, heading) = split(source);
        let view = scope.toolbox.lock().await.draft().view();
        let period = scope.dates.period_meant(path, |note| view.contains(note));
        let periodic = period.map(|period| scope.dates.note(period, 0, &scope.now));
        let periodic = periodic.transpose().map_err(TemplateError::plain)?;
        let path = match &periodic {
            Some(note) => note.path.clone(),
            None => note_path(&rendered(path, scope).await?)?,
        };
        let heading = match heading {
            Some(heading) => Some(markdown::inert_line(&rendered(heading, scope).await?)),
            None => None,
        };
        Ok(Self {
            path,
            heading: heading.filter(|heading| !heading.is_empty()),
            periodic,
        })
    }

    /// Why nothing may be written there, if that is so.
    pub fn refusal(&self, view: &View) -> Option<String> {
        let effect = match view.snapshot().get(&self.path) {
            None if self.periodic.is_none() => Effect::Create,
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
    pub fn delivery(self, output: &Output, answer: &str, view: &View) -> Delivery {
        let Self {
            path,
            heading,
            periodic,
        } = self;
        Delivery {
            path: view.follow(&path).clone(),
            heading,
            waits: periodic.is_some(),
            periodic,
            mode: output.mode,
            text: markdown::inert(answer),
        }
    }
}

/// The note that an answer of the job at that time would have to wait for, were it missing.
pub fn awaited_note(runner: &Runner, job: &Job, at: Timestamp) -> Option<PeriodicNote> {
    job.output.as_ref().filter(|output| !output.create_daily)?;
    periodic_target(runner, job, at)?.ok()
}

/// The periodic note that the job's `output` means at that time, if it means one.
pub fn periodic_target(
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
    let source = source.trim();
    let source = source
        .strip_prefix("[[")
        .and_then(|rest| rest.strip_suffix("]]"))
        .unwrap_or(source);
    let outside_tags =
        |at: usize| source[..at].matches('{').count() == source[..at].matches('}').count();
    match source.match_indices('#').find(|(at, _)| outside_tags(*at)) {
        Some((at, _)) => (
            source[..at].trim(),
            Some(source[at..].trim_start_matches(['#', ' '])),
        ),
        None => (source, None),
    }
}

async fn rendered(source: &str, scope: &Scope) -> Result<String, TemplateError> {
    let text = scope.render(source, Audience::Owner).await?.text;
    Ok(scope.toolbox.lock().await.draft().view().unmask(&text))
}

fn note_path(text: &str) -> Result<VaultPath, TemplateError> {
    if text.ends_with('/') {
        return Err(TemplateError::plain(format!(
            "`output` is the folder {text}. Add the note's name"
        )));
    }
    let path = VaultPath::parse(text).map_err(TemplateError::plain)?;
    if path.is_note() {
        Ok(path)
    } else {
        VaultPath::parse(&format!("{path}.md")).map_err(TemplateError::plain)
    }
}

impl Delivery {
    /// Whether the text is a whole note, with properties of its own.
    fn is_whole_note(&self) -> bool {
        self.heading.is_none() && !markdown::parse(&self.text).properties.is_empty()
    }

    /// The part of `note` that `replace` would overwrite.
    fn region<'a>(&self, note: &'a str) -> &'a str {
        if self.is_whole_note() {
            note.trim()
        } else {
            self.section(note)
        }
    }

    fn section<'a>(&self, note: &'a str) -> &'a str {
        markdown::section_body(note, self.heading.as_deref()).map_or("", |range| note[range].trim())
    }

    /// Line ends may be changed by an editor or by sync without making the text the owner's.
    fn fingerprint(&self, region: &str) -> (String, Hash) {
        let heading = markdown::heading_key(self.heading.as_deref().unwrap_or_default());
        (
            format!("{}#{heading}", self.path.key().as_str()),
            Hash::of(markdown::with_line_ending(region, "\n")),
        )
    }

    fn edit(&self, note: &str) -> Edit {
        let (heading, text) = (self.heading.clone(), self.nested_in(note));
        match self.mode {
            OutputMode::Replace if self.is_whole_note() => Edit::Rewrite(text + "\n"),
            OutputMode::Replace => Edit::ReplaceSection { heading, text },
            OutputMode::Append => Edit::Append { heading, text },
            OutputMode::Prepend => Edit::Prepend { heading, text },
        }
    }

    /// The text with its headings pushed below the target's, or they would end its section.
    fn nested_in(&self, note: &str) -> String {
        let Some(heading) = &self.heading else {
            return self.text.clone();
        };
        let level = markdown::section(note, heading).map_or(ADDED_HEADING_LEVEL, |range| {
            note[range].chars().take_while(|&c| c == '#').count().max(1)
        });
        let headings = markdown::parse(&self.text).headings;
        let highest = headings
            .iter()
            .map(|heading| usize::from(heading.level))
            .min()
            .unwrap_or(usize::MAX);
        let shift = (level + 1).saturating_sub(highest);
        let lowered = headings.iter().filter(|_| shift > 0).map(|heading| {
            let ending = if self.text[heading.range.clone()].ends_with('\n') {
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
        markdown::splice(&self.text, lowered.collect())
    }
}

/// Drafts the delivery. `Ok(false)` means that its periodic note does not exist yet: of two notes
/// created at one path, sync would lose one. With `create_daily` it is made as of that time.
pub(super) fn deliver(
    runner: &Runner,
    delivery: &Delivery,
    draft: &mut Draft,
    create_daily: Option<&ZonedDateTime>,
) -> Result<Result<bool, DraftError>, StoreError> {
    let replaced = match draft.as_output(|draft| draft_delivery(delivery, draft, create_daily)) {
        Ok(Some(notes)) => notes,
        Ok(None) => return Ok(Ok(false)),
        Err(error) => return Ok(Err(error)),
    };
    let (before, after) = replaced;
    if delivery.mode == OutputMode::Replace && before != after {
        if !delivery.region(&before).is_empty()
            && !runner
                .outputs
                .has(delivery.fingerprint(delivery.region(&before)))?
        {
            draft.hold_last(Reason::ReplacesOwnerText);
        }
        // The next answer may come without properties, and then replaces the body alone.
        for region in [delivery.region(&after), delivery.section(&after)] {
            runner.outputs.remember(delivery.fingerprint(region))?;
        }
    }
    Ok(Ok(true))
}

/// Returns the note's text before and after, or `None` if the delivery must wait.
fn draft_delivery(
    delivery: &Delivery,
    draft: &mut Draft,
    create_daily: Option<&ZonedDateTime>,
) -> Result<Option<(String, String)>, DraftError> {
    let (path, view) = (&delivery.path, draft.view());
    if view.contains(path) {
        let before = view.text(path)?;
        draft.edit(path, delivery.edit(&before))?;
        return Ok(Some((
            before.to_string(),
            draft.view().text(path)?.to_string(),
        )));
    }
    let start = match delivery.periodic.as_ref().zip(create_daily) {
        Some((note, now)) => match view.dates().template(note.period) {
            Some(template) => view.dates().fill_for(note, &view.text(&template)?, now),
            None => String::new(),
        },
        None if delivery.waits => return Ok(None),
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
    match delivery.mode {
        OutputMode::Replace => draft.create(path, after.clone())?,
        // Each run of a pass finds the note missing, and only the first can create it.
        OutputMode::Append | OutputMode::Prepend => {
            draft.create_or_edit(path, after.clone(), delivery.edit(&start))?
        }
    };
    Ok(Some((String::new(), after)))
}
