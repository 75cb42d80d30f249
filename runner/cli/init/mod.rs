//! `init`: sets a vault up with the examples and a config. It overwrites nothing.

pub(super) mod examples;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::json;

use super::print::STRONG;
use super::{CliError, Context, Exit};
use crate::config::Config;
use crate::providers::SUGGESTED_MODELS;
use crate::vault::Vault;

const CONFIG: &str = include_str!("config.yaml");

/// Set a vault up with example jobs, none of which runs until you say so, and write a config
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vaultrun init --vault ~/Notes")]
pub(crate) struct Args {}

pub(crate) async fn run(_: Args, context: &Context) -> Result<Exit, CliError> {
    let locations = context.locations()?;
    let config_path = locations.config_path.as_deref();
    let new_config = config_path.filter(|path| !path.exists());
    if let Some(path) = new_config {
        write_config(path).map_err(|error| {
            CliError::usage(format!(
                "cannot write {}: {error}. Choose another place with --config",
                path.display()
            ))
        })?;
    }
    let config = Config::load(locations.config())?;
    let added = examples::install(&Vault::open(&locations.vault)?, &config)?;

    let report = json!({
        "vault": locations.vault.to_string_lossy(),
        "config": config_path.map(Path::to_string_lossy),
        "added": added,
    });
    context.print(&report, |out| {
        let folder = locations.vault.join(config.folder.as_str());
        writeln!(
            out,
            "Added {} example jobs and skills to {}.",
            added.len(),
            folder.display()
        )?;
        if let Some(path) = config_path {
            let verb = if new_config.is_some() {
                "Wrote"
            } else {
                "Kept"
            };
            writeln!(out, "{verb} the config {}.", path.display())?;
        }
        writeln!(
            out,
            "\nNothing runs or costs money until you switch it on. Next:"
        )?;
        writeln!(
            out,
            "  1. Start it: {STRONG}vaultrun watch {}{STRONG:#}",
            flags(
                &locations.vault,
                context.options.state.as_deref(),
                context.options.config.as_deref()
            )
        )?;
        writeln!(
            out,
            "  2. In Obsidian, open the job \"Try an approval\" and tick run-now."
        )?;
        writeln!(
            out,
            "  3. Tick Approve in the note that appears in {}/Approvals.",
            config.folder
        )?;
        writeln!(
            out,
            "  4. Name a model in the config, and tick enabled in the jobs that you want."
        )
    })?;
    Ok(Exit::Done)
}

fn write_config(path: &Path) -> io::Result<()> {
    let models = SUGGESTED_MODELS.map(|model| format!("# model: {model}"));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?
        .write_all(CONFIG.replace("# MODELS", &models.join("\n")).as_bytes())
}

/// The options that lead a later command to the same vault, state and config, quoted for a shell.
pub(super) fn flags(vault: &Path, state: Option<&Path>, config: Option<&Path>) -> String {
    let flag = |(name, path): (&str, Option<&Path>)| {
        let path = path?.to_string_lossy();
        let is_plain = path
            .chars()
            .all(|c| c.is_alphanumeric() || "/._-".contains(c));
        Some(if is_plain {
            format!("--{name} {path}")
        } else {
            format!("--{name} '{}'", path.replace('\'', r"'\''"))
        })
    };
    let named = [("vault", Some(vault)), ("state", state), ("config", config)];
    named
        .into_iter()
        .filter_map(flag)
        .collect::<Vec<_>>()
        .join(" ")
}
