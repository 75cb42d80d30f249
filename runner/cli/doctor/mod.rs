//! `vaultrun doctor`

mod fit;
mod outside;
mod phone;
mod places;
mod providers;
mod sources;

use std::io::{self, Write};

use serde::Serialize;

use super::print::{BAD, GOOD, NOTABLE, STRONG, plain};
use super::{CliError, Context, Exit};
use crate::config::Config;
use crate::gateway::Notice;
use crate::jobs::Jobs;
use crate::run::{Attendance, Runner};
use crate::service::{SetupFlaw, setup_flaws};

/// Test the vault, the state folder, the keys and the models
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vaultrun doctor\n  vaultrun doctor --ask")]
pub(crate) struct Args {
    /// Also send each chat model a one-word question, which is paid for and booked
    #[arg(long)]
    ask: bool,
    /// Also send a test notification to each target of `notify`
    #[arg(long)]
    notify: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Diagnosis {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    subject: String,
    verdict: Diagnosis,
    message: String,
    fix: Option<String>,
}

impl Diagnosis {
    fn on(self, subject: impl ToString, message: impl ToString) -> Finding {
        Finding {
            subject: subject.to_string(),
            verdict: self,
            message: message.to_string(),
            fix: None,
        }
    }

    fn noting(self, subject: impl ToString, notice: Notice) -> Finding {
        Finding {
            fix: notice.fix,
            ..self.on(subject, notice.message)
        }
    }
}

impl Finding {
    fn fix(self, fix: impl ToString) -> Self {
        Self {
            fix: Some(fix.to_string()),
            ..self
        }
    }
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let locations = context.locations()?;
    let config = Config::load(locations.config())?;
    let source = locations
        .config()
        .map_or("no file, so the defaults apply".into(), |path| {
            path.display().to_string()
        });
    let mut findings = vec![Diagnosis::Ok.on("config", source)];
    findings.extend(places::vault(&locations.vault, &config.folder));
    match places::state(&locations.state) {
        Ok(found) => {
            findings.extend(found);
            match Runner::open(locations, Attendance::Attended, context.stop.clone()) {
                Ok(runner) => findings.extend(examine_work(&runner, &args).await?),
                Err(error) => findings.push(Diagnosis::Failed.on("state", error)),
            }
        }
        Err(unusable) => findings.push(unusable),
    }
    context.print(&findings, |out| write(out, &findings))?;
    Ok(Exit::failed_if(
        findings
            .iter()
            .any(|finding| finding.verdict == Diagnosis::Failed),
    ))
}

async fn examine_work(runner: &Runner, args: &Args) -> Result<Vec<Finding>, CliError> {
    let finding = |flaw: SetupFlaw| {
        let verdict = if flaw.is_problem {
            Diagnosis::Failed
        } else {
            Diagnosis::Warning
        };
        verdict
            .on("container", flaw.message)
            .fix(format!("{}.", flaw.fix))
    };
    let mut findings: Vec<_> = setup_flaws(runner).into_iter().map(finding).collect();
    let jobs = runner
        .catalog
        .refresh()
        .map(|snapshot| runner.jobs(&snapshot))
        .unwrap_or_else(|error| {
            findings.push(Diagnosis::Failed.on("vault", error));
            Jobs::default()
        });
    for job in &jobs.broken {
        findings.push(
            Diagnosis::Warning
                .on(&job.path, "it has an error, and does not run")
                .fix("`vaultrun check` shows the line."),
        );
    }
    runner.gateway.lift_pauses()?;
    findings.extend(providers::examine(runner, &jobs, args.ask).await?);

    findings.extend(outside::examine(runner, &jobs.valid).await);
    findings.extend(phone::examine(runner, args.notify).await);
    findings.extend(sources::examine(runner).await);

    let left = runner.gateway.budget_left(runner.vault.now())?;
    let verdict = if left.day.is_near() || left.month.is_near() {
        Diagnosis::Warning
    } else {
        Diagnosis::Ok
    };
    let (day, month) = (left.day, left.month);
    findings.push(verdict.on(
        "budget",
        format!(
            "{} of {} left today, and {} of {} this month",
            day.left, day.cap, month.left, month.cap
        ),
    ));
    let prices = runner.gateway.catalogue();
    findings.push(Diagnosis::Ok.on(
        "prices",
        format!(
            "{} models, as of {}",
            prices.models,
            prices.fetched.strftime("%Y-%m-%d")
        ),
    ));
    Ok(findings)
}

fn write(out: &mut dyn Write, findings: &[Finding]) -> io::Result<()> {
    for Finding {
        subject,
        verdict,
        message,
        fix,
    } in findings
    {
        let (style, word) = match verdict {
            Diagnosis::Ok => (GOOD, "ok"),
            Diagnosis::Warning => (NOTABLE, "warning"),
            Diagnosis::Failed => (BAD, "failed"),
        };
        writeln!(
            out,
            "{style}{word:8}{style:#}{STRONG}{}{STRONG:#}: {}",
            plain(subject),
            plain(message)
        )?;
        fix.iter()
            .try_for_each(|fix| writeln!(out, "{:8}{}", "", plain(fix)))?;
    }
    Ok(())
}
