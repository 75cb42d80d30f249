//! Puts a note's open fields to the model, with as much of the note as its window and the budget hold.

use super::blank::Blank;
use super::choice::Basis;
use super::question::{FieldQuestion, ROLE, read_reply, shortened};
use super::{Decisions, Setting};
use crate::providers::Part;
use crate::run::execute::Run;
use crate::run::halt::Halt;
use crate::run::question::NoAnswer;
use crate::run::template::Audience;
use crate::tools::data;
use crate::vault::VaultPath;

/// A note shows where it belongs long before this many bytes. Free text may be anywhere in it.
const ENOUGH_TO_CHOOSE: usize = 8_000;
const SHORTEST_EXCERPT: usize = 500;
/// Half of a window goes to the note, at three bytes a token.
const BYTES_PER_WINDOW_TOKEN: f64 = 1.5;

impl Run {
    pub(super) async fn ask_about(
        &self,
        open: &mut [Blank<'_>],
        path: &VaultPath,
        text: &str,
        setting: &Setting<'_>,
        decided: &mut Decisions,
    ) -> Result<(), Halt> {
        if open.is_empty() {
            return Ok(());
        }
        let system = self.system_for(ROLE, setting.scope).await;
        let guidance = self.guidance(setting).await?;
        let owners_words = format!("{}\n{guidance}", system.trim_start_matches(ROLE));
        open.iter_mut()
            .for_each(|it| it.promote_named(&owners_words));
        let (asked, hopeless): (Vec<_>, Vec<_>) = (open.iter())
            .partition(|it| !it.is_choice || it.field.allows_new || !it.shortlist.is_empty());
        let hopeless = hopeless
            .iter()
            .filter(|it| !it.is_unusual || asked.is_empty());
        (decided.choices).extend(hopeless.map(|it| it.choose(Vec::new(), Basis::Guess)));
        if asked.is_empty() {
            return Ok(());
        }

        let question = FieldQuestion::new(&asked, path, system.len() + guidance.len());
        let windows = self.models().iter();
        let window = (windows.filter_map(|model| self.runner.gateway.context_window(model)))
            .fold(u64::from(self.limits().context), u64::min);
        let mut room = text
            .len()
            .min((window as f64 * BYTES_PER_WINDOW_TOKEN) as usize);
        if asked.iter().all(|it| it.is_choice) {
            room = room.min(ENOUGH_TO_CHOOSE);
        }
        let reply = loop {
            let note = data::mark(&[("from", path.as_str())], &shortened(text, room));
            let parts = [guidance.clone(), note, question.text.clone()];
            let prompt = parts.into_iter().filter(|part| !part.is_empty());
            let prompt = vec![Part::Text(Vec::from_iter(prompt).join("\n\n"))];
            let schema = question.schema.clone();
            match self.ask_once(&system, prompt, schema, setting.began).await {
                Err(NoAnswer::TooLarge(_)) if room > SHORTEST_EXCERPT => room /= 2,
                reply => break reply?,
            }
        };
        decided.model = Some(reply.model.to_string());
        for blank in asked {
            let (values, unfit) = read_reply(blank, &reply.value);
            decided.choices.push(blank.choose(values, Basis::Model));
            decided.remarks.extend(unfit.iter().map(|value| {
                format!("The model's {value:?} cannot be used for {}.", blank.name())
            }));
        }
        if room < text.len() {
            let (read, all) = (room.div_ceil(1000), text.len().div_ceil(1000));
            (decided.remarks).push(format!("The model read {read} of its {all} KB."));
        }
        Ok(())
    }

    /// The job's text, its input and the owner's Revise.
    async fn guidance(&self, setting: &Setting<'_>) -> Result<String, Halt> {
        let rendered = (self.render(setting.scope, Audience::Model, setting.began)).await?;
        let input = setting
            .scope
            .input
            .as_ref()
            .filter(|_| !rendered.uses_input);
        let input = input.map(|input| match setting.scope.input_is_data {
            true => data::mark(&[], &shortened(input, ENOUGH_TO_CHOOSE)),
            false => input.clone(),
        });
        let parts = [
            Some(rendered.text),
            input,
            setting.revision.map(str::to_owned),
        ];
        let parts = parts.into_iter().flatten().filter(|part| !part.is_empty());
        Ok(Vec::from_iter(parts).join("\n\n"))
    }
}
