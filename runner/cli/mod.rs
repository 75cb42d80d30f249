//! The command line: parse, wire up, print. One file for each command.

mod approvals;
mod approve;
mod ask;
mod audit;
mod backtest;
mod check;
mod commands;
mod completions;
mod container;
mod context;
mod convert_file;
mod cost;
mod demo;
mod doctor;
mod error;
mod health;
mod index;
mod init;
mod mcp;
mod models;
mod page_text;
mod poll_feed;
mod print;
mod progress;
mod reject;
mod run;
mod runs;
mod search;
mod startup;
mod tool;
mod undo;
mod watch;

use std::process::ExitCode;

use clap::Parser;

pub use commands::Cli;
use context::Context;
use error::{CliError, Exit};

pub fn main() -> ExitCode {
    let Cli {
        mut options,
        command,
    } = Cli::parse();
    startup::start_logging(command.is_service(), options.json);
    if let Err(error) = container::enter(&mut options, &command) {
        return error.report(options.json).into();
    }
    let context = Context::new(options);
    let finished = startup::run_to_end(command.run(&context), &context.stop);
    finished
        .unwrap_or_else(|error| error.report(context.json))
        .into()
}
