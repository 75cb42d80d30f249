//! One run of the job on one note whose answers are hidden.

use std::sync::Arc;

use super::sample::Specimen;
use super::{Fold, Trial};
use crate::catalog::NoteMeta;
use crate::filing::FilingField;
use crate::gateway::Money;
use crate::passes::{Ending, PassOptions, PassRecord, PassState, Subject, Work};
use crate::run::RunError;
use crate::run::execute::{Run, audit_calls};
use crate::run::halt::Halt;
use crate::vault::VaultPath;

/// The note as the job has left it.
#[derive(Default)]
pub(super) struct Tryout {
    /// `None` if it has stayed in its folder.
    moved_to: Option<VaultPath>,
    meta: NoteMeta,
    pub failure: Option<String>,
}

impl Tryout {
    /// Those that it has given a value.
    pub(super) fn fields(&self) -> impl Iterator<Item = FilingField> {
        let folder = self.moved_to.as_ref().map(|_| FilingField::Folder);
        let tags = (!self.meta.tags.is_empty()).then_some(FilingField::Tags);
        let properties = self
            .meta
            .properties
            .keys()
            .map(|it| FilingField::of_property(it));
        folder.into_iter().chain(tags).chain(properties)
    }

    pub(super) fn values(&self, field: &FilingField, note: &Specimen) -> Vec<String> {
        match (field, &self.moved_to) {
            // At the root it may be where it belongs.
            (FilingField::Folder, None) if !note.path.folder().is_empty() => Vec::new(),
            (_, path) => field.values(path.as_ref().unwrap_or(&note.path), &self.meta),
        }
    }
}

impl Trial {
    /// The inner error says why no more runs can be made now.
    pub(super) async fn attempt(
        &self,
        note: &Specimen,
        fold: &Fold,
        number: usize,
    ) -> Result<Result<Tryout, String>, RunError> {
        const STOPPED: &str = "It was interrupted.";
        if self.runner.stop.is_cancelled() {
            return Ok(Err(STOPPED.to_owned()));
        }
        let run = Run {
            runner: self.runner.clone(),
            job: self.job.clone(),
            policy: self.runner.policy(&self.job),
            pass: Arc::new(self.pass_record()),
            number,
            work: Work::on(Subject::Note((&note.entry).into())),
            stop: self.runner.stop.clone(),
            haste: self.runner.shutdown.clone(),
        };
        let draft = self.draft().holding_out(fold.clone());
        let toolbox = run.toolbox(draft.supposing(&note.entry.path, &note.path, &note.text));
        (self.runner.vigil).inform(&toolbox.lock().await.draft().view());
        let worked = run.work_with(&toolbox).await;
        let toolbox = toolbox.lock().await;
        audit_calls(&self.runner, &run.payer(), &toolbox)?;
        let (transcripts, name) = (&self.runner.transcripts, run.payer().run);
        if transcripts.has(&name)? {
            transcripts.forget(&name)?;
        }
        let failure = match worked {
            Ok(_) => None,
            Err(Halt::Ended(result)) => Some(match result.ending {
                Ending::Failed(cause) | Ending::Limited(cause) => cause,
                _ => "the note is gone".to_owned(),
            }),
            Err(Halt::Asks) => Some("a call needs your approval".to_owned()),
            Err(Halt::Parked(_)) if run.stop.is_cancelled() => return Ok(Err(STOPPED.to_owned())),
            Err(Halt::Parked(parked)) => return Ok(Err(parked.why)),
            Err(Halt::Error(error)) => return Err(error),
        };
        let view = toolbox.draft().view();
        let path = view.follow(&note.entry.path);
        let text = view.text_with_data(path).ok().filter(|_| failure.is_none());
        Ok(Ok(match text {
            Some(text) => Tryout {
                moved_to: (path.folder() != note.path.folder()).then(|| path.clone()),
                meta: NoteMeta::of(path, &view.unmask(&text)),
                failure,
            },
            None => Tryout {
                failure,
                ..Tryout::default()
            },
        }))
    }

    /// Of a dry run, in which no web or MCP call is made that could change anything.
    fn pass_record(&self) -> PassRecord {
        PassRecord {
            id: self.pass.clone(),
            job_id: Some(self.job.id),
            job: self.job.name.clone(),
            level: self.job.level,
            options: PassOptions {
                dry_run: true,
                ..PassOptions::default()
            },
            state: PassState::Running,
            started: self.runner.vault.now(),
            finished: None,
            status: None,
            dismissed: false,
            answer: String::new(),
            cost: Money::default(),
            note: None,
        }
    }
}
