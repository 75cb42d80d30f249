//! A job with `fill`. The classifier decides what it is sure of, one request decides the rest, and
//! with no model the rest waits for the owner.

mod asking;
mod blank;
mod choice;
mod drafting;
mod folders;
mod form;
mod mentions;
mod names;
mod question;
mod revising;

use std::sync::Arc;
use std::time::Instant;

use super::execute::Run;
use super::halt::{Halt, failed, infeasible, parked, unattachable};
use super::template::TemplateScope;
use crate::catalog::NoteMeta;
use crate::changes::{DraftError, View};
use crate::documents::FileKind;
use crate::filing::Classifier;
use crate::gateway::GatewayError;
use crate::jobs::{Fill, FillField, FillTarget};
use crate::markdown;
use crate::passes::{Idleness, RunResult};
use crate::policy::{Decision, Effect, Reason};
use crate::tools::{ToolError, Toolbox, data};
use crate::vault::VaultPath;
use blank::{Blank, Case, is_set};
pub(super) use choice::{Basis, Choice};

/// What a run knows besides its note.
pub(super) struct Setting<'a> {
    pub scope: &'a TemplateScope,
    /// The owner's Revise, as a model may be told it.
    pub revision: Option<&'a str>,
    pub began: Instant,
}

#[derive(Default)]
pub(super) struct Decisions {
    pub choices: Vec<Choice>,
    /// The model that was asked, if one was.
    pub model: Option<String>,
    remarks: Vec<String>,
}

impl Run {
    pub(super) async fn fill(&self, fill: &Fill, setting: Setting<'_>) -> Result<RunResult, Halt> {
        let Some(path) = &setting.scope.note else {
            return Err(infeasible(
                "`fill` needs a note. Give the job `for-each`, or run it with --note",
            ));
        };
        let toolbox = &setting.scope.toolbox;
        let view = toolbox.lock().await.draft().view();
        let mut text = match path.is_note() {
            true => view.text(path).map_err(failed)?.to_string(),
            false => self.text_of_file(path, &mut *toolbox.lock().await).await?,
        };
        if let Some(file) = only_embed(&view, path, &text) {
            let toolbox = &mut *toolbox.lock().await;
            match self.read_file(&file, toolbox).await? {
                Ok(read) => text += &format!("\n{read}"),
                Err(cause) => drop(toolbox.notify(&format!(
                    "{path} was filed without the file that it shows: {cause}."
                ))),
            }
        }
        let classifier = self.classifier(fill, &view)?;
        let mut decided = (self.decide_fields(fill, path, &text, &classifier, &setting)).await?;

        let toolbox = &mut *toolbox.lock().await;
        let draft = toolbox.draft_mut();
        drafting::draft_choices(draft, &self.job, path, &mut decided.choices).map_err(|error| {
            match error {
                DraftError::Denied { .. } | DraftError::Edit { .. } => infeasible(error),
                error => failed(error),
            }
        })?;
        let revised = (self.work.revision.as_ref())
            .map(|_| Reason::Doubt("you asked for a revision".to_owned()));
        draft.keep_together(revised);
        let is_stuck = decided.choices.iter().any(Choice::is_undecided);
        let whys = decided.choices.into_iter().map(|choice| choice.why);
        Ok(RunResult {
            answer: Vec::from_iter(whys.chain(decided.remarks)).join("\n"),
            model: decided.model,
            idleness: (is_stuck && draft.plan().is_empty()).then_some(Idleness::NoChange),
            ..RunResult::default()
        })
    }

    /// Its text, or why it has none.
    async fn read_file(
        &self,
        path: &VaultPath,
        toolbox: &mut Toolbox,
    ) -> Result<Result<String, ToolError>, Halt> {
        let cause = match toolbox.attach(path).await {
            Ok(read) if read.images.is_empty() || read.value["text"] != "" => {
                let blocks = data::blocks(&read.text).map(|block| block.text);
                return Ok(Ok(Vec::from_iter(blocks).join("\n\n")));
            }
            Ok(_) => ToolError::Failed(format!(
                "{path} is a picture, and no model under `vision` in the config has read it"
            )),
            Err(error) => error,
        };
        if let Some(GatewayError::Waiting { cause, until, why }) =
            self.runner.gateway.take_postponement(&self.payer().run)
        {
            return Err(parked(Some(cause), until, why));
        }
        Ok(Err(cause))
    }

    /// A file that has no text is filed by its name, unless that says nothing either.
    async fn text_of_file(&self, path: &VaultPath, toolbox: &mut Toolbox) -> Result<String, Halt> {
        let cause = match self.read_file(path, toolbox).await? {
            Ok(text) => return Ok(text),
            Err(cause) => cause,
        };
        if names::is_stock_name(path) {
            return Err(unattachable(cause));
        }
        toolbox.notify(&format!("{path} was filed by its name alone: {cause}."));
        Ok(String::new())
    }

    fn classifier(&self, fill: &Fill, view: &View) -> Result<Arc<Classifier>, Halt> {
        let syllabus = self.job.syllabus(fill, &self.runner.config);
        Ok(self.runner.filing.classifier(view, &syllabus)?)
    }

    /// For a note at `path` with this `text`, neither of which need be on disk. Drafts nothing.
    pub(super) async fn decide_fields(
        &self,
        fill: &Fill,
        path: &VaultPath,
        text: &str,
        classifier: &Classifier,
        setting: &Setting<'_>,
    ) -> Result<Decisions, Halt> {
        let view = &setting.scope.toolbox.lock().await.draft().view();
        // For the classifier alone. A model gets `text`, which names no private note.
        let unmasked = &view.unmask(text);
        let case = Case {
            job: &self.job,
            view,
            classifier,
            path,
            comparison: &classifier.compare(path, unmasked),
            text: unmasked,
        };
        let mut blanks = blanks(fill, case)?;
        let mut decided = Decisions::default();
        let has_model = !self.models().is_empty();
        if let Some(revision) = self.work.revision.as_ref().filter(|_| !has_model) {
            let (choices, is_understood) = revising::revise(&mut blanks, revision);
            decided.choices = choices;
            (decided.remarks).extend((!is_understood).then(|| revising::NOT_UNDERSTOOD.to_owned()));
            return Ok(decided);
        }

        // Tags in a vault that is filed by folder are worth neither a request nor a question.
        let has_usual_way =
            blanks.len() < fill.fields.len() || blanks.iter().any(|it| !it.is_unusual);
        let mut open = Vec::new();
        for blank in blanks {
            let sure = blank.sure(fill.confidence.0);
            match () {
                () if self.work.revision.is_some() => open.push(blank),
                () if !sure.is_empty() => decided.choices.push(blank.choose(sure, Basis::Sure)),
                () if blank.is_unusual && has_usual_way => {}
                () => open.push(blank),
            }
        }
        if has_model {
            self.ask_about(&mut open, path, text, setting, &mut decided)
                .await?;
        } else {
            if (fill.fields.iter()).any(|it| it.target == FillTarget::Folder) {
                open.retain(|it| !it.is_long_shot());
            }
            let guesses = open
                .iter()
                .map(|it| it.choose(it.guess.clone(), Basis::Guess));
            decided.choices.extend(guesses);
        }
        let place = |choice: &Choice| fill.fields.iter().position(|it| it.target == choice.target);
        decided.choices.sort_by_key(place);
        Ok(decided)
    }
}

/// The picture, recording or document of a note that holds nothing else, as a captured one may.
fn only_embed(view: &View, note: &VaultPath, text: &str) -> Option<VaultPath> {
    let parsed = note.is_note().then(|| markdown::parse(text))?;
    let body = text[parsed.body_start..].trim();
    let link = (parsed.links.iter()).find(|link| text.get(link.range.clone()) == Some(body))?;
    let file = view.resolve(markdown::split_subpath(&link.target).0, note)?;
    FileKind::of(&file).map(|_| file)
}

/// Fails, before anything is spent, on a note that could not be changed as the job asks.
fn blanks<'a>(fill: &'a Fill, case: Case<'a>) -> Result<Vec<Blank<'a>>, Halt> {
    let Case { path, view, .. } = case;
    let meta = NoteMeta::of(path, case.text);
    let effect = |field: &FillField| match field.target {
        FillTarget::Folder | FillTarget::Name => Effect::Move,
        FillTarget::Tags | FillTarget::Property(_) => Effect::Edit,
    };
    let mut blanks = Vec::new();
    for field in &fill.fields {
        let (effect, name) = (effect(field), field.target.name());
        if is_set(case.job, &field.target, &meta) || (effect == Effect::Edit && !path.is_note()) {
            continue;
        }
        let verdict = view.policy().judge(effect, &[path]);
        if verdict.decision == Decision::Deny {
            return Err(infeasible(format!(
                "the {name} of {path} cannot be filled, because {}. Change that, or take `{name}` out of `fill`",
                verdict.reason
            )));
        }
        if let Some(error) = (meta.frontmatter_error.as_ref()).filter(|_| effect == Effect::Edit) {
            return Err(infeasible(format!(
                "the properties of {path} are not valid YAML ({}). Correct them",
                error.message
            )));
        }
        blanks.push(Blank::study(case, field));
    }
    Ok(blanks)
}
