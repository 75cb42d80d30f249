//! One question from a terminal: a read-only run that leaves its cost in the ledger, and no note.

use std::sync::Arc;

use super::execute::audit_calls;
use super::{Bench, RunError, Runner, house_rules};
use crate::agent::{self, Assignment, End, Limits};
use crate::changes::Audience;
use crate::gateway::Spent;
use crate::policy::Level;
use crate::providers::{Effort, ModelRef, Part};

const INSTRUCTION: &str =
    "Answer this question from the vault. Search first, and say so if the notes do not tell.";

/// The answer to `vaultrun ask`, with its steps and its cost.
pub(crate) struct AskReply {
    /// With its citations as links.
    pub answer: String,
    /// Why the answer is missing or may be incomplete.
    pub problem: Option<String>,
    pub notices: Vec<String>,
    pub model: Option<ModelRef>,
    pub steps: Vec<String>,
    pub spent: Spent,
}

pub(crate) async fn ask(
    runner: &Arc<Runner>,
    question: String,
    models: Vec<ModelRef>,
    effort: Effort,
) -> Result<AskReply, RunError> {
    // A refusal costs nothing, and whoever asks may just have mended the key.
    runner.gateway.lift_pauses()?;
    let mut bench = Bench::new(runner, "Ask", Level::ReadOnly, None, Audience::Model)?;
    let profile = runner.config.effort.profile(effort);
    bench.toolbox.limits = (&profile).into();
    let usual = Limits::from(profile);
    let task = Assignment {
        payer: bench.payer.clone(),
        models,
        system: runner.reports.system_prompt()?
            + &house_rules::for_prompt(runner, &mut bench.toolbox),
        prompt: vec![Part::Text(format!("{INSTRUCTION}\n\n{question}"))],
        limits: Limits {
            turns: runner.config.max_turns.unwrap_or(usual.turns),
            timeout: runner.config.timeout.unwrap_or(usual.timeout),
            ..usual
        },
        job_budget: None,
        needs_answer: true,
        batch: false,
        haste: runner.shutdown.clone(),
    };
    let outcome = agent::run(
        task,
        &mut bench.toolbox,
        &runner.gateway,
        &runner.transcripts,
        &runner.stop,
    )
    .await;
    // Nobody will come back for a parked question.
    runner.transcripts.forget(&bench.payer.run)?;
    audit_calls(runner, &bench.payer, &bench.toolbox)?;
    let view = bench.toolbox.draft().view();
    Ok(AskReply {
        answer: view.unmask(&bench.toolbox.cite(outcome.answer.trim())),
        problem: match outcome.end {
            End::Answered if outcome.answer.trim().is_empty() => {
                Some("the model gave no answer".to_owned())
            }
            End::Answered => None,
            End::Limited(limit) => Some(limit.to_string()),
            End::Parked { why, .. } | End::Failed(why) | End::Infeasible(why) => Some(why),
            End::NeedsApproval(call) => Some(format!("{call} needs approval")),
        },
        notices: bench.toolbox.notices().to_vec(),
        model: outcome.model,
        steps: (outcome
            .steps
            .iter()
            .map(|step| view.unmask(&step.to_string())))
        .collect(),
        spent: runner.gateway.spent_by_run(&bench.payer.run)?,
    })
}
