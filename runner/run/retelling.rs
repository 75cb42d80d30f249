//! What a run is told of earlier work. That was written under other rules, or before a note became private.

use super::template::JobMemory;
use super::{RunError, Runner};
use crate::changes::{Exposure, View};
use crate::jobs::Job;
use crate::markdown::texts_in;
use crate::passes::{PassId, PassRecord, Proposed, Remembered, Revision, Work};
use crate::tools::data;

/// The earlier texts as they may be shown now.
#[derive(Default)]
pub(super) struct Retold {
    pub input: Option<String>,
    pub last_run: Option<PassRecord>,
    pub memory: JobMemory,
    pub revision: Option<String>,
    /// What they tell of, and so what the new answer may tell of.
    pub exposure: Exposure,
    pub notice: Option<&'static str>,
}

/// `None` if the run must not take place, since its input is a result that is private now.
pub(super) fn retell(
    runner: &Runner,
    job: &Job,
    work: &Work,
    view: &View,
) -> Result<Option<Retold>, RunError> {
    let mut retold = Retold::default();
    let mut admit = |text: &str, pass: Option<&PassId>| {
        let exposure = pass.map(|pass| runner.runs.exposure(pass, None));
        let exposure = exposure.transpose()?.unwrap_or_default();
        if exposure.touches_private(view) || view.privacy().hides_text(view.snapshot(), text) {
            return Ok::<_, RunError>(None);
        }
        retold.exposure.absorb(exposure);
        Ok(Some(view.mask_links(text, &job.path)))
    };
    if let Some(input) = &work.input {
        let leader = match &job.after {
            Some(_) => runner.runs.pass_that_answered(input)?,
            None => None,
        };
        match admit(input, leader.as_ref())? {
            None => return Ok(None),
            shown => retold.input = shown,
        }
    }
    let output = job.output.iter().map(|output| &output.target);
    let templates = Vec::from_iter(output.chain([&job.body]));
    let mentions = |name| templates.iter().any(|template| template.contains(name));
    if mentions("last_run")
        && let Some(last) = runner.passes.last_good(job.id)?
    {
        let answer = admit(&last.answer, Some(&last.id))?;
        retold.notice = answer.is_none().then_some(
            "`last_run.output` was left empty, since it draws on a note that is private now.",
        );
        retold.last_run = Some(PassRecord {
            answer: answer.unwrap_or_default(),
            ..last
        });
    }
    if mentions("memory") || mentions("remember") {
        let mut kept = runner.memories.of(job.id)?;
        let stored = kept.len();
        kept.retain(|name, kept| may_recall(name, kept, view, job));
        if kept.len() < stored {
            retold.notice = Some(
                "Part of `memory` was left out, since it draws on a note that is private now.",
            );
        }
        for text in kept.values_mut().flat_map(|kept| texts_in(&mut kept.value)) {
            *text = view.mask_links(text, &job.path);
        }
        retold.memory = JobMemory::new(kept);
    }
    if let Some(revision) = &work.revision {
        let is_open = !revision.exposure.touches_private(view);
        let proposed = revision.proposed.iter().filter(|_| is_open);
        retold.revision = Some(revise(revision, proposed, view, job));
        if is_open {
            retold.exposure.absorb(revision.exposure.clone());
        }
    }
    Ok(Some(retold))
}

/// A number under a name that the job itself spells out holds no text of a note, so a counter survives.
fn may_recall(name: &str, kept: &mut Remembered, view: &View, job: &Job) -> bool {
    if job.body.contains(name) && (kept.value.is_number() || kept.value.is_boolean()) {
        kept.exposure = Exposure::default();
    }
    !kept.exposure.touches_private(view)
}

/// The owner's comment, with the changes that it is about. Those to private notes are left out:
/// an `output` may lie there.
fn revise<'a>(
    revision: &Revision,
    proposed: impl Iterator<Item = &'a Proposed>,
    view: &View,
    job: &Job,
) -> String {
    let (snapshot, privacy) = (view.snapshot(), view.privacy());
    let is_visible = |change: &&Proposed| {
        let note = change.note.and_then(|id| snapshot.by_id(id));
        !note.is_some_and(|note| view.hides_now(note))
            && !change.note.is_some_and(|id| privacy.hides_id(snapshot, id))
            && !change.paths.iter().any(|path| view.policy().hides(path))
            && !privacy.hides_text(snapshot, &change.text)
    };
    let shown: Vec<_> = (proposed.filter(is_visible))
        .map(|change| view.mask_links(&change.text, &job.path))
        .collect();
    format!(
        "You proposed these changes, and none was made:\n{}\nDo the job again. The owner asks: {}",
        data::mark(&[], &shown.join("\n")),
        view.mask_links(&revision.comment, &job.path)
    )
}
