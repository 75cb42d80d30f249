//! `vaultrun index`

use std::sync::Arc;

use super::progress::EmbeddingBar;
use super::{CliError, Context, Exit};
use crate::changes::Audience;
use crate::policy::Level;
use crate::run::Bench;
use crate::run::Runner;
use crate::search::Update;
use crate::service;
use crate::tools::Searchable;

/// Check the search index and bring it up to date. Searches do so themselves when they need to
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vaultrun index --estimate\n  vaultrun index")]
pub struct Args {
    /// Only say what embedding would cost
    #[arg(long)]
    estimate: bool,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = retrying_runner(context)?;
    runner.catalog.refresh_accepting_absence()?;
    let bench = Bench::new(&runner, "Index", Level::ReadOnly, None, Audience::Model)?;
    let corpus = Searchable::new(bench.toolbox.draft().view());
    if args.estimate {
        let backlog = runner.search.estimate(&corpus, &bench.payer).await?;
        context.print(&backlog, |out| match &backlog {
            Some(backlog) => writeln!(out, "{backlog}."),
            None => writeln!(
                out,
                "The config names no `embeddings` model, so indexing costs nothing."
            ),
        })?;
        return Ok(Exit::Done);
    }
    let search = runner.search.clone().observed_by(EmbeddingBar::new());
    let update = context
        .stop
        .run_until_cancelled(search.update(&corpus, &bench.payer))
        .await
        .ok_or_else(stopped)??;
    context.print(&update, |out| {
        let Update {
            notes,
            sections,
            indexed,
            removed,
            embedded,
        } = update;
        write!(
            out,
            "{notes} notes in {sections} sections: {indexed} notes indexed, {removed} removed"
        )?;
        match runner.config.embeddings {
            Some(_) => writeln!(out, ", {embedded} sections embedded."),
            None => writeln!(out, "."),
        }
    })?;
    Ok(Exit::Done)
}

/// Whoever asks may just have started the embedding server, or mended its key.
pub(super) fn retrying_runner(context: &Context) -> Result<Arc<Runner>, CliError> {
    let runner = context.runner()?;
    service::require_custody_to_read(&runner)?;
    if runner.config.embeddings.is_some() {
        runner.gateway.lift_pauses()?;
    }
    Ok(runner)
}

pub(super) fn stopped() -> CliError {
    CliError::failed("stopped; what was embedded is kept, and the next try goes on from there")
}
