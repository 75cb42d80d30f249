//! `vaultrun index`

use std::io::{self, Write};
use std::sync::Arc;

use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::Serialize;

use super::progress::EmbeddingBar;
use super::{CliError, Context, Exit};
use crate::changes::Audience;
use crate::documents::{DocumentError, UnseenPages};
use crate::gateway::Payer;
use crate::policy::Level;
use crate::run::{Bench, Runner};
use crate::search::{Backlog, Update};
use crate::service::{self, Arrears};
use crate::tools::Searchable;

/// Read every document, scan and picture, and bring the search index up to date
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vaultrun index --estimate\n  vaultrun index")]
pub(crate) struct Args {
    /// Only say what the `vision` and `embeddings` models would cost
    #[arg(long)]
    estimate: bool,
    /// Try the files that could not be read once more
    #[arg(long)]
    again: bool,
}

#[derive(Serialize)]
struct IndexPrice {
    #[serde(flatten)]
    embeddings: Option<Backlog>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vision: Option<UnseenPages>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = retrying_runner(context)?;
    let snapshot = runner.catalog.refresh_accepting_absence()?;
    let bench = Bench::on(
        snapshot,
        &runner,
        "Index",
        Level::ReadOnly,
        None,
        Audience::Model,
    );
    let horizon = runner.vault.now().checked_sub(runner.config.keep);
    (runner.documents).prune(
        &runner.catalog.snapshot(),
        horizon.unwrap_or(Timestamp::MIN),
    )?;
    if args.again {
        runner.documents.forget_troubles()?;
    }
    let work = async {
        convert(&runner).await?;
        match args.estimate {
            true => estimate(&runner, &bench, context).await,
            false => update(&runner, &bench, context).await,
        }
    };
    let finished = context.stop.run_until_cancelled(work).await;
    finished.ok_or_else(stopped)?.map(|()| Exit::Done)
}

fn corpus(runner: &Runner, bench: &Bench) -> Result<Searchable, CliError> {
    let view = bench.toolbox.draft().view();
    Ok(Searchable::new(
        view,
        runner.documents.shelved()?,
        runner.vigil.clone(),
    ))
}

async fn convert(runner: &Runner) -> Result<(), CliError> {
    let _lock = runner.documents.try_lock()?;
    let unconverted = Arrears::whole(runner)?.unconverted;
    let bar = ProgressBar::new(unconverted.len() as u64);
    for path in bar.wrap_iter(unconverted.iter()) {
        runner.documents.convert(path).await?;
    }
    bar.finish_and_clear();
    Ok(())
}

async fn estimate(runner: &Runner, bench: &Bench, context: &Context) -> Result<(), CliError> {
    let corpus = corpus(runner, bench)?;
    let price = IndexPrice {
        embeddings: runner.search.estimate(&corpus, &bench.payer).await?,
        vision: (runner.documents).price_of_seeing(Arrears::whole(runner)?.unseen_pages()),
    };
    let price = Some(price).filter(|it| it.embeddings.is_some() || it.vision.is_some());
    context.print(&price, |out| match &price {
        Some(IndexPrice { embeddings, vision }) => {
            vision.iter().try_for_each(|it| writeln!(out, "{it}."))?;
            embeddings.iter().try_for_each(|it| writeln!(out, "{it}."))
        }
        None => writeln!(
            out,
            "The config names no `embeddings` or `vision` model, so indexing costs nothing."
        ),
    })
}

async fn update(runner: &Arc<Runner>, bench: &Bench, context: &Context) -> Result<(), CliError> {
    let seen = see(runner, &bench.payer).await;
    let search = runner.search.clone().observed_by(EmbeddingBar::new());
    let update = search.update(&corpus(runner, bench)?, &bench.payer).await?;
    let arrears = Arrears::whole(runner)?;
    for (path, why) in &arrears.troubled {
        tracing::warn!("{path}: {why}");
    }
    seen.map_err(|error| {
        let left = arrears.unseen_pages();
        CliError::failed(format!(
            "{error}. What was read is kept. {left} pictures and scanned pages are left, for `watch` or the next `vaultrun index`"
        ))
    })?;
    context.print(&update, |out| {
        let Update { notes, sections, indexed, removed, embedded, .. } = update;
        write!(
            out,
            "{notes} notes in {sections} sections: {indexed} notes indexed, {removed} removed"
        )?;
        match runner.config.embeddings {
            Some(_) => writeln!(out, ", {embedded} sections embedded."),
            None => writeln!(out, "."),
        }?;
        match arrears.unseen_pages() {
            pages @ 1.. if runner.config.vision.is_none() => writeln!(
                out,
                "{pages} pictures and scanned pages are not searched. Name a `vision` model in the config to have them read."
            ),
            _ => Ok(()),
        }
    })
}

/// Names the price first. If a cap ends it, `watch` goes on with the rest.
async fn see(runner: &Arc<Runner>, payer: &Payer) -> Result<(), DocumentError> {
    let (arrears, documents) = (Arrears::whole(runner)?, &runner.documents);
    let price = documents.price_of_seeing(arrears.unseen_pages());
    let Some(price) = price.filter(|price| price.pages > 0) else {
        return Ok(());
    };
    let _ = writeln!(io::stderr(), "{price}.");
    documents.release_unseen()?;
    let bar = ProgressBar::new(price.pages as u64);
    for (path, _) in &arrears.unseen {
        let count = || {
            bar.inc(1);
            true
        };
        service::see_file(runner, path, payer, count).await?;
    }
    bar.finish_and_clear();
    Ok(())
}

/// Whoever asks may just have started the embedding server, or mended its key.
pub(super) fn retrying_runner(context: &Context) -> Result<Arc<Runner>, CliError> {
    let runner = context.runner()?;
    service::require_custody_to_read(&runner)?;
    if runner.config.embeddings.is_some() || runner.config.vision.is_some() {
        runner.gateway.lift_pauses()?;
    }
    Ok(runner)
}

pub(super) fn stopped() -> CliError {
    CliError::failed(
        "stopped; what was read and embedded is kept, and the next try goes on from there",
    )
}
