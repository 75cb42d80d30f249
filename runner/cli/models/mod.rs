//! `vaultrun models`

mod refresh;
mod row;

use std::collections::BTreeSet;
use std::io::Write;

use self::row::ModelRow;
use super::print::{BAD, plain};
use super::{CliError, Context, Exit};
use crate::gateway::FEED_URL;
use crate::jobs::Jobs;
use crate::run::{Attendance, LocationError, Locations, Runner};

/// List the providers' live models, with prices, capabilities and free tiers
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vaultrun models openrouter --free\n  vaultrun models --refresh-prices"
)]
pub(crate) struct Args {
    /// [default: those that the config and the jobs name]
    #[arg(value_name = "PROVIDER")]
    providers: Vec<String>,
    /// Only models whose name holds this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Only models that cost nothing
    #[arg(long)]
    free: bool,
    /// Update the price catalogue from the genai-prices feed, or from this file or address
    #[arg(long, value_name = "SOURCE", num_args = 0..=1, default_missing_value = FEED_URL)]
    #[arg(conflicts_with_all = ["providers", "filter", "free"])]
    refresh_prices: Option<String>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    // People choose a model before they have set a vault up, so an empty one stands in.
    let options = &context.options;
    let (state, config) = (options.state.as_deref(), options.config.as_deref());
    let stand_in;
    let locations = match Locations::resolve(options.vault.as_deref(), state, config) {
        Err(LocationError::NoVault) if state.is_some() || args.refresh_prices.is_none() => {
            stand_in = [tempfile::tempdir()?, tempfile::tempdir()?];
            Locations::resolve(
                Some(stand_in[0].path()),
                state.or(Some(stand_in[1].path())),
                config,
            )?
        }
        resolved => resolved?,
    };
    let runner = Runner::open(locations, Attendance::Attended, context.stop.clone())?;
    match &args.refresh_prices {
        Some(source) => refresh::run(&runner.gateway, source, context).await,
        None => list(&args, &runner, context).await,
    }
}

async fn list(args: &Args, runner: &Runner, context: &Context) -> Result<Exit, CliError> {
    let providers = runner.gateway.providers();
    let names = match args.providers.is_empty() {
        true => named_providers(runner, &runner.jobs(&*runner.catalog.refresh()?)),
        false => args
            .providers
            .iter()
            .map(|name| name.to_lowercase())
            .collect(),
    };
    if names.is_empty() {
        let known = providers.settings().names().join(", ");
        return Err(CliError::usage(format!(
            "no provider is set up. Name one, as in `vaultrun models ollama`: {known}"
        )));
    }
    let (mut rows, mut failed) = (Vec::new(), false);
    for name in names {
        if providers
            .settings()
            .endpoint(&name)
            .map_err(CliError::usage)?
            .api
            .is_cli()
        {
            writeln!(
                anstream::stderr(),
                "{name} has no list of models; its own program knows their names"
            )?;
            continue;
        }
        match providers.models(&name).await {
            Ok(models) => {
                let wanted = args.filter.as_deref().unwrap_or_default().to_lowercase();
                for info in models
                    .into_iter()
                    .filter(|info| info.id.to_lowercase().contains(&wanted))
                {
                    rows.push(ModelRow::new(&runner.gateway, &name, info)?);
                }
            }
            Err(error) => {
                failed = true;
                writeln!(
                    anstream::stderr(),
                    "{BAD}error:{BAD:#} {}",
                    plain(&error.to_string())
                )?;
            }
        }
    }
    rows.retain(|row| row.free || !args.free);
    context.print(&rows, |out| {
        if failed && rows.is_empty() {
            Ok(())
        } else {
            row::table(out, &rows)
        }
    })?;
    Ok(Exit::failed_if(failed))
}

/// Nothing is contacted unless the owner has named it somewhere.
pub(super) fn named_providers(runner: &Runner, jobs: &Jobs) -> BTreeSet<String> {
    let config = &runner.config;
    let configured = config
        .gateway
        .providers
        .0
        .keys()
        .map(|name| name.to_lowercase());
    (jobs.named_models(config).into_iter())
        .map(|model| model.provider.clone())
        .chain(configured)
        .collect()
}
