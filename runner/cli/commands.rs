//! The commands, and the options that all of them take.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::*;

const EXAMPLES: &str = "\
Examples:
  vaultrun demo                          Try it on a sample vault, with no key
  vaultrun init --vault ~/Notes          Set your own vault up
  vaultrun watch --vault ~/Notes         Run its jobs until stopped
  vaultrun run 'Inbox triage' --dry-run  See what one job would do

Exit status: 0 done or waiting for approval, 1 a run or check failed, 2 bad usage or config.";

/// Runs markdown job notes against an Obsidian vault, unattended.
#[derive(Parser)]
#[command(name = "vaultrun", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub(super) options: Options,
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub(super) struct Options {
    /// The vault's folder [default: this folder, if it is a vault]
    #[arg(long, global = true, env = "VAULTRUN_VAULT", value_name = "DIR")]
    pub vault: Option<PathBuf>,
    /// Where to keep the ledger, journal and index [default: under ~/.local/state/vaultrun]
    #[arg(long, global = true, env = "VAULTRUN_STATE", value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// The config file [default: ~/.config/vaultrun/config.yaml, if it exists]
    #[arg(long, global = true, env = "VAULTRUN_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Watch(watch::Args),
    #[command(hide = true)]
    WatchWorker(watch::WorkerArgs),
    Run(run::Args),
    Check(check::Args),
    Backtest(backtest::Args),
    Health(health::Args),
    Approvals(approvals::Args),
    Approve(approve::Args),
    Reject(reject::Args),
    Runs(runs::Args),
    Undo(undo::Args),
    Audit(audit::Args),
    Cost(cost::Args),
    Models(models::Args),
    Doctor(doctor::Args),
    Index(index::Args),
    Search(search::Args),
    Ask(ask::Args),
    ConvertFile(convert_file::Args),
    Tool(tool::Args),
    Mcp(mcp::Args),
    PageText(page_text::Args),
    PollFeed(poll_feed::Args),
    Completions(completions::Args),
}

impl Command {
    /// Whether its log is its only output.
    pub(super) fn is_service(&self) -> bool {
        matches!(self, Self::Watch(_) | Self::WatchWorker(_))
    }

    pub(super) async fn run(self, context: &Context) -> Result<Exit, CliError> {
        match self {
            Self::Demo(args) => demo::run(args, context).await,
            Self::Init(args) => init::run(args, context).await,
            Self::Watch(args) => watch::run(args, context).await,
            Self::WatchWorker(args) => watch::run_worker(args, context).await,
            Self::Run(args) => run::run(args, context).await,
            Self::Check(args) => check::run(args, context).await,
            Self::Backtest(args) => backtest::run(args, context).await,
            Self::Health(args) => health::run(args, context).await,
            Self::Approvals(args) => approvals::run(args, context).await,
            Self::Approve(args) => approve::run(args, context).await,
            Self::Reject(args) => reject::run(args, context).await,
            Self::Runs(args) => runs::run(args, context).await,
            Self::Undo(args) => undo::run(args, context).await,
            Self::Audit(args) => audit::run(args, context).await,
            Self::Cost(args) => cost::run(args, context).await,
            Self::Models(args) => models::run(args, context).await,
            Self::Doctor(args) => doctor::run(args, context).await,
            Self::Index(args) => index::run(args, context).await,
            Self::Search(args) => search::run(args, context).await,
            Self::Ask(args) => ask::run(args, context).await,
            Self::ConvertFile(args) => convert_file::run(args, context).await,
            Self::Mcp(args) => mcp::run(args, context).await,
            Self::PageText(args) => page_text::run(args, context).await,
            Self::PollFeed(args) => poll_feed::run(args, context).await,
            Self::Tool(args) => tool::run(args, context).await,
            Self::Completions(args) => completions::run(args, context).await,
        }
    }
}
