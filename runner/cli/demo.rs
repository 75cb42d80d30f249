//! `demo`: copies the sample vault and runs example jobs on it, exactly as on any other vault.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::init::{examples, flags};
use super::print::{PassReport, STRONG, plain};
use super::{CliError, Context, Exit};
use crate::config::Config;
use crate::run::{Attendance, Locations, Runner};
use crate::service::{self, JobRequest};
use crate::store::Store;
use crate::vault::Vault;

const FREE_JOBS: [&str; 3] = [
    "File by property",
    "Archive finished projects",
    "Vault health",
];
/// Each runs on one note, and stays switched off.
const FILING_JOB: (&str, &str) = ("Inbox triage", "Inbox/Slugs.md");
const MODEL_JOBS: [(&str, &str); 2] = [
    ("Clipping summary", "Clippings/No-dig beds.md"),
    ("Question notes", "Questions/When can I use the compost.md"),
];
/// Marks a state folder that the next demo in the same place may clear.
const MARKER: &str = "demo";

/// Try vaultrun on a sample vault, with no key. With VAULTRUN_MODEL set, model jobs run too
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vaultrun demo\n  VAULTRUN_MODEL=ollama/qwen3:4b vaultrun demo ~/Sample"
)]
pub(crate) struct Args {
    /// A new or empty folder for the sample vault
    #[arg(default_value = "vaultrun-demo")]
    dir: PathBuf,
}

pub(crate) async fn run(Args { dir }: Args, context: &Context) -> Result<Exit, CliError> {
    if fs::read_dir(&dir).is_ok_and(|mut entries| entries.next().is_some()) {
        let dir = dir.display();
        return Err(CliError::usage(format!(
            "{dir} is not empty. Name a new folder: vaultrun demo DIR"
        )));
    }
    fs::create_dir_all(&dir).map_err(|error| {
        CliError::usage(format!(
            "cannot create {}: {error}. Name another folder",
            dir.display()
        ))
    })?;
    // A state folder that is in use, or a container's volume, is meant for the owner's real vault.
    let state = context
        .options
        .state
        .as_deref()
        .filter(|state| !Store::exists_in(state) && !crate::service::in_container());
    let locations = Locations::resolve(Some(&dir), state, context.options.config.as_deref())?;
    let config = Config::load(locations.config())?;
    start_afresh(&locations.state)?;
    let has_model = std::env::var_os("VAULTRUN_MODEL").is_some_and(|model| !model.is_empty());
    set_up(&Vault::open(&locations.vault)?, &config, has_model)?;

    let runner = Runner::open(locations, Attendance::Attended, context.stop.clone())?;
    let free = FREE_JOBS.map(|job| (job, None));
    let on_note = |(job, note): (&'static str, &str)| (job, Some(note.to_owned()));
    let paid = MODEL_JOBS.map(on_note);
    let mut runs = Vec::new();
    for (job, note) in free
        .into_iter()
        .chain([on_note(FILING_JOB)])
        .chain(paid.into_iter().filter(|_| has_model))
    {
        let request = JobRequest {
            job: job.to_owned(),
            note,
            ..JobRequest::default()
        };
        for pass in service::run_job(&runner, request).await?.passes {
            runs.push(PassReport::of(&runner, pass)?);
        }
    }
    let costs = runner.reports.update_costs(&runner.gateway)?.path;

    let vault = &runner.locations.vault;
    let named_state = context
        .options
        .state
        .as_ref()
        .map(|_| runner.locations.state.as_path());
    let flags = flags(&dir, named_state, context.options.config.as_deref());
    let report = json!({"vault": vault.to_string_lossy(), "runs": runs, "cost_report": costs});
    context.print(&report, |out| {
        writeln!(
            out,
            "Copied the sample vault to {} and ran {} jobs:\n",
            vault.display(),
            runs.len()
        )?;
        for run in &runs {
            writeln!(out, "  {}", run.headline())?;
            run.troubles()
                .try_for_each(|trouble| writeln!(out, "    {}", plain(trouble)))?;
        }
        writeln!(out, "\nOpen that folder in Obsidian or any editor. Next:")?;
        writeln!(
            out,
            "  1. Read \"Start here\", \"Vault health\" and {costs}."
        )?;
        writeln!(
            out,
            "  2. Tick Approve in one of the notes in {}/Approvals.",
            config.folder
        )?;
        writeln!(
            out,
            "  3. See it happen: {STRONG}vaultrun watch {flags}{STRONG:#}"
        )?;
        if !has_model {
            writeln!(
                out,
                "\nWith VAULTRUN_MODEL set to provider/model, the demo runs two model jobs too."
            )?;
        }
        writeln!(out, "For your own vault: vaultrun init --vault DIR")
    })?;
    Ok(Exit::failed_if(runs.iter().any(PassReport::went_wrong)))
}

fn start_afresh(state: &Path) -> Result<(), CliError> {
    if Store::exists_in(state) && state.join(MARKER).exists() {
        fs::remove_dir_all(state)?;
    } else if Store::exists_in(state) {
        let state = state.display();
        return Err(CliError::usage(format!(
            "another vault was here before, and its state is in {state}. Name another folder for the demo"
        )));
    }
    let is_new = !state.exists();
    drop(Store::open(state)?);
    if is_new {
        fs::write(state.join(MARKER), "")?;
    }
    Ok(())
}

fn set_up(vault: &Vault, config: &Config, has_model: bool) -> Result<(), CliError> {
    // With this folder, commands find the vault without --vault.
    fs::create_dir(vault.root().join(".obsidian"))?;
    examples::copy_sample_vault(vault)?;
    for job in examples::install(vault, config)? {
        let setting = match job.stem() {
            name if FREE_JOBS.contains(&name) => "enabled: true",
            // The owner's config may name a model, which the demo has not been asked to use.
            name if name == FILING_JOB.0 && !has_model => "enabled: false\nmodel: none",
            _ => continue,
        };
        let text = String::from_utf8_lossy(&vault.read(&job)?.unwrap_or_default()).into_owned();
        vault.write_own(&job, text.replacen("enabled: false", setting, 1))?;
    }
    Ok(())
}
