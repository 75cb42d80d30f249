//! An `output` that names an audio file: the answer is spoken into it.

use std::time::Instant;

use super::execute::Run;
use super::halt::{Halt, failed};
use crate::changes::{MadeFile, without_placeholders};
use crate::config::{Config, Problem};
use crate::documents::FileKind;
use crate::jobs::{Job, OutputMode};
use crate::markdown;
use crate::passes::{Ending, RunResult};
use crate::providers::AudioFormat;
use crate::tools::Toolbox;
use crate::vault::VaultPath;

pub(super) const NO_SPEAKER: &str =
    "`output` is an audio file, and the config names no model under `speech`";

/// What is wrong with a job whose `output` can be told to be an audio file before it is rendered.
pub(super) fn check_spoken_output(job: &Job, config: &Config) -> Option<Problem> {
    let output = job.output.as_ref()?;
    let ending = output
        .target
        .trim()
        .trim_end_matches("]]")
        .rsplit_once('.')?
        .1;
    let path = VaultPath::parse(&format!("a.{ending}")).ok();
    let path = path.filter(|path| FileKind::of(path) == Some(FileKind::Recording))?;
    let (cause, fix) = match AudioFormat::of(&path) {
        None => (
            "speech is saved only as MP3 or WAV",
            "End `output` with .mp3",
        ),
        _ if output.mode != OutputMode::Replace => (
            "nothing can be added to an audio file",
            "Give each its own name, and remove `output-mode`",
        ),
        _ if job.enabled && config.speech.is_none() => {
            (NO_SPEAKER, "Name one, such as openai/gpt-4o-mini-tts")
        }
        _ => return None,
    };
    Some(Problem::new(job.line_of("output"), cause, fix))
}

impl Run {
    /// If that fails, so does the run, and its answer stays in the run note.
    pub(super) async fn speak_into(
        &self,
        (path, format): (&VaultPath, AudioFormat),
        result: &mut RunResult,
        toolbox: &mut Toolbox,
        began: Instant,
    ) -> Result<(), Halt> {
        let (runner, view) = (&self.runner, toolbox.draft().view());
        let speaker = (runner.config.speech.as_ref()).ok_or_else(|| failed(NO_SPEAKER))?;
        // The answer is the owner's by now, and so names the private notes that it links to.
        let text = markdown::spoken(&without_placeholders(
            &view.mask_links(&result.answer, path),
        ));
        let mut fail = |cause: &dyn std::fmt::Display| {
            result.ending = Ending::Failed(format!("The answer could not go to {path}: {cause}"));
            Halt::Ended(Box::new(result.clone()))
        };
        if text.is_empty() {
            return Err(fail(&"it has no words to speak"));
        }
        let draft = toolbox.draft_mut();
        (draft.as_output(|draft| draft.check_attachment(path))).map_err(|error| fail(&error))?;
        let file = if self.pass.options.dry_run {
            MadeFile::preview()
        } else {
            let payer = self.payer();
            let spoken = runner.gateway.speak(&payer, speaker, &text, format);
            let audio = self.in_time(began, "speaking the answer", spoken).await?;
            MadeFile::keep(
                runner.store.dir(),
                path,
                &audio.map_err(|error| fail(&error))?,
            )?
        };
        (draft.as_output(|draft| draft.attach(path, file))).map_err(|error| fail(&error))?;
        Ok(())
    }
}
