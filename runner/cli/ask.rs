//! `vaultrun ask`

use serde_json::json;

use super::print::{FAINT, plain};
use super::search::Text;
use super::{CliError, Context, Exit};
use crate::providers::{Effort, ModelRef};
use crate::service;

/// Have the model research a question in the vault, and print its cited answer. Changes nothing
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  vaultrun ask 'What did I decide about the roof?' --effort high"
)]
pub(crate) struct Args {
    #[command(flatten)]
    question: Text,
    /// provider/model [default: the config's]
    #[arg(long)]
    model: Option<ModelRef>,
    /// low, medium, high, xhigh or max
    #[arg(long, default_value = "medium")]
    effort: Effort,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let question = args.question.joined();
    if question.trim().is_empty() {
        return Err(CliError::usage("the question is empty"));
    }
    let runner = context.runner()?;
    service::require_custody(&runner)?;
    let models = args
        .model
        .map_or_else(|| runner.config.model.clone(), |model| vec![model]);
    if models.is_empty() {
        return Err(CliError::usage(
            "no model is set. Pass --model provider/model, set VAULTRUN_MODEL, or add `model` to the config",
        ));
    }
    let reply = crate::run::ask(&runner, question, models, args.effort).await?;
    reply
        .notices
        .iter()
        .for_each(|notice| tracing::warn!("{notice}"));
    if let Some(problem) = reply.problem.as_ref().filter(|_| reply.answer.is_empty()) {
        return Err(CliError::failed(problem));
    }
    reply
        .problem
        .iter()
        .for_each(|problem| tracing::warn!("the answer may be incomplete: {problem}"));
    let cost = reply.spent.cost;
    let value = json!({"answer": reply.answer, "problem": reply.problem, "model": reply.model, "cost": cost, "estimated": reply.spent.estimated, "steps": reply.steps});
    context.print(&value, |out| {
        let about = if reply.spent.estimated { "about " } else { "" };
        writeln!(
            out,
            "{}\n\n{FAINT}{} steps, {about}{cost}{FAINT:#}",
            plain(&reply.answer),
            reply.steps.len()
        )
    })?;
    Ok(Exit::Done)
}
