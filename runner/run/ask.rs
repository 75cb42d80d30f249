//! One question from a terminal: a read-only run that leaves its cost in the ledger, and no note.

use super::{RunError, Runner};
use crate::agent::{self, End, Limits, Task};
use crate::changes::Audience;
use crate::gateway::Spent;
use crate::policy::Level;
use crate::providers::{Effort, ModelRef, Part};

const INSTRUCTION: &str =
    "Answer this question from the vault. Search first, and say so if the notes do not tell.";

pub struct Reply {
    /// With its citations as links.
    pub answer: String,
    /// Why the answer is missing or may be incomplete.
    pub problem: Option<String>,
    pub notices: Vec<String>,
    pub model: Option<ModelRef>,
    pub steps: Vec<String>,
    pub spent: Spent,
}

impl Runner {
    pub async fn ask(
        &self,
        question: String,
        models: Vec<ModelRef>,
        effort: Effort,
    ) -> Result<Reply, RunError> {
        // A refusal costs nothing, and whoever asks may just have mended the key.
        self.gateway.lift_pauses()?;
        let mut bench = self.bench("Ask", Level::ReadOnly, None, Audience::Model)?;
        let profile = self.config.effort.profile(effort);
        bench.toolbox.limits = (&profile).into();
        let usual = Limits::from(profile);
        let task = Task {
            payer: bench.payer.clone(),
            models,
            system: self.reports.system_prompt()?,
            prompt: vec![Part::Text(format!("{INSTRUCTION}\n\n{question}"))],
            limits: Limits {
                turns: self.config.max_turns.unwrap_or(usual.turns),
                timeout: self.config.timeout.unwrap_or(usual.timeout),
                ..usual
            },
            batch: false,
        };
        let outcome = agent::run(
            task,
            &mut bench.toolbox,
            &self.gateway,
            &self.transcripts,
            &self.stop,
        )
        .await;
        // Nobody will come back for a parked question.
        self.transcripts.forget(&bench.payer.run)?;
        self.audit_calls(&bench.payer, &bench.toolbox)?;
        Ok(Reply {
            answer: bench.toolbox.cite(outcome.answer.trim()),
            problem: match outcome.end {
                End::Answered if outcome.answer.trim().is_empty() => {
                    Some("the model gave no answer".to_owned())
                }
                End::Answered => None,
                End::Limited(limit) => Some(limit.to_string()),
                End::Parked { why, .. } | End::Failed(why) => Some(why),
                End::NeedsApproval(call) => Some(format!("{call} needs approval")),
            },
            notices: bench.toolbox.notices().to_vec(),
            model: outcome.model,
            steps: outcome.steps.iter().map(ToString::to_string).collect(),
            spent: self.gateway.spent_by_run(&bench.payer.run)?,
        })
    }
}
