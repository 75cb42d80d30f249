//! `vaultrun check`

use std::io::{self, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::print::{BAD, FAINT, GOOD, NOTABLE, STRONG, plain};
use super::{CliError, Context, Exit};
use crate::config::Problem;
use crate::jobs::NoSuchJob;
use crate::run::periodic_target;
use crate::run::{job_obstacles, job_warnings};
use crate::service::{query_mistakes, unclear_values};
use crate::vault::VaultPath;

const SLOTS_SHOWN: usize = 5;

/// Validate the config and the jobs, and show when each job runs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vaultrun check\n  vaultrun check 'Daily briefing' --after 2027-03-27T12:00:00Z"
)]
pub(crate) struct Args {
    /// Only this job
    job: Option<String>,
    /// Show the slots that follow this instant, such as 2027-03-27T12:00:00Z [default: now]
    #[arg(long, value_name = "INSTANT")]
    after: Option<Timestamp>,
}

#[derive(Serialize)]
struct Checked {
    job: String,
    path: VaultPath,
    enabled: bool,
    /// How its schedule and trigger were understood.
    when: Option<String>,
    errors: Vec<String>,
    warnings: Vec<String>,
    next: Vec<Timestamp>,
    #[serde(skip)]
    zone: TimeZone,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = context.runner()?;
    let snapshot = runner.catalog.refresh()?;
    let jobs = runner.jobs(&snapshot);
    let only = match args
        .job
        .as_ref()
        .map(|name| (jobs.find(name), jobs.id_of(name)))
    {
        Some((Err(missing @ NoSuchJob::Missing { .. }), _)) => return Err(missing.into()),
        found => found.and_then(|(_, id)| id),
    };
    let is_wanted = |id| only.is_none_or(|only| only == id);
    let after = args.after.unwrap_or(runner.vault.now());
    let valid = jobs
        .valid
        .iter()
        .filter(|job| is_wanted(job.id))
        .map(|job| {
            let zone = job.zone(&runner.config.timezone);
            let slots = job
                .schedule
                .iter()
                .flat_map(|schedule| schedule.slots_after(after, zone));
            let mut warnings = job_obstacles(job, &jobs, &runner.config, &snapshot);
            warnings.extend(job_warnings(job, &runner.config, &snapshot));
            warnings.extend(unclear_values(job, &runner, &snapshot));
            if let Some(Err(cause)) = periodic_target(&runner, job, after) {
                warnings.push(Problem::new(job.line_of("output"), cause, ""));
            }
            let (mut errors, unjudged) = query_mistakes(job, &runner);
            warnings.extend(unjudged);
            // A job that is switched off may wait for its base to be made.
            if !job.enabled {
                warnings.append(&mut errors);
            }
            Checked {
                job: job.name.clone(),
                path: job.path.clone(),
                enabled: job.enabled,
                when: Some(job.when()),
                errors: errors.iter().map(|it| it.in_file(&job.path)).collect(),
                warnings: warnings
                    .iter()
                    .map(|warning| warning.in_file(&job.path))
                    .collect(),
                next: slots.take(SLOTS_SHOWN).collect(),
                zone: zone.clone(),
            }
        });
    let broken = jobs
        .broken
        .iter()
        .filter(|job| is_wanted(job.id))
        .map(|job| Checked {
            job: job.name.clone(),
            path: job.path.clone(),
            enabled: false,
            when: None,
            errors: job.messages(),
            warnings: Vec::new(),
            next: Vec::new(),
            zone: TimeZone::UTC,
        });
    let mut checked: Vec<_> = valid.chain(broken).collect();
    checked.sort_by(|left, right| left.path.cmp(&right.path));
    let failed = checked.iter().filter(|job| !job.errors.is_empty()).count();
    context.print(&checked, |out| {
        checked.iter().try_for_each(|job| job.write(out))?;
        match (checked.len(), failed) {
            (0, _) => writeln!(
                out,
                "There are no jobs. A job is a note in {}/Jobs.",
                runner.config.folder
            ),
            (_, 0) => writeln!(out, "{GOOD}No errors.{GOOD:#}"),
            (all, _) => writeln!(out, "{BAD}{failed} of {all} cannot run.{BAD:#}"),
        }
    })?;
    Ok(Exit::failed_if(failed > 0))
}

impl Checked {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let off = if self.enabled || self.when.is_none() {
            ""
        } else {
            " (switched off)"
        };
        writeln!(out, "{STRONG}{}{STRONG:#}{off}", plain(&self.job))?;
        self.when
            .iter()
            .try_for_each(|when| writeln!(out, "  {}", plain(when)))?;
        for slot in &self.next {
            let slot = slot.to_zoned_datetime(self.zone.clone());
            writeln!(
                out,
                "  {FAINT}{}{FAINT:#}",
                slot.strftime("%a %Y-%m-%d %H:%M %Z")
            )?;
        }
        for error in &self.errors {
            writeln!(out, "  {BAD}error:{BAD:#} {}", plain(error))?;
        }
        for warning in &self.warnings {
            writeln!(out, "  {NOTABLE}warning:{NOTABLE:#} {}", plain(warning))?;
        }
        writeln!(out)
    }
}
