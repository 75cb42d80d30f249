//! `vaultrun cost`

use std::io::{self, Write};

use jiff::ToSpan;
use jiff::civil::Date;

use super::print::{NOTABLE, STRONG, plain};
use super::{CliError, Context, Exit};
use crate::gateway::{CostLine, Gateway, MonthCosts, SpendingState};
use crate::reports::CostCsv;

/// Show what a month has cost, or export it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vaultrun cost\n  vaultrun cost --month 2027-01 --format csv > january.csv"
)]
pub(crate) struct Args {
    /// [default: this month]
    #[arg(long, value_name = "YYYY-MM", value_parser = first_day_of)]
    month: Option<Date>,
    /// Print this in place of the summary
    #[arg(long, ignore_case = true)]
    format: Option<ExportFormat>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ExportFormat {
    /// The cost report note
    #[value(alias = "md")]
    Markdown,
    /// One row for each request
    Csv,
    /// The month's sums
    Json,
    /// A printable page
    Html,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    if context.json
        && args
            .format
            .is_some_and(|format| format != ExportFormat::Json)
    {
        return Err(CliError::usage(
            "--json and --format ask for different things. Give only one",
        ));
    }
    let runner = context.runner()?;
    let (gateway, reports) = (&runner.gateway, &runner.reports);
    let day = args.month.map_or_else(|| gateway.today(), Ok)?;
    let month = gateway.month(day)?;
    let mut out = io::stdout();
    match args.format {
        Some(ExportFormat::Markdown) => {
            out.write_all(reports.costs_as_markdown(&month)?.as_bytes())?
        }
        Some(ExportFormat::Html) => out.write_all(reports.costs_as_html(&month)?.as_bytes())?,
        Some(ExportFormat::Json) => writeln!(out, "{}", serde_json::to_string_pretty(&month)?)?,
        Some(ExportFormat::Csv) => export_ledger(gateway, day, out)?,
        None => {
            let standing = month
                .today
                .map(|_| gateway.standing(gateway.now()))
                .transpose()?;
            context.print(&month, |out| summarise(out, &month, standing.as_ref()))?;
        }
    }
    Ok(Exit::Done)
}

fn first_day_of(month: &str) -> Result<Date, &'static str> {
    Date::strptime("%Y-%m-%d", format!("{}-01", month.trim()))
        .map_err(|_| "write the year and the month, such as 2027-01")
}

/// A day at a time, so that memory does not grow with the month.
fn export_ledger(gateway: &Gateway, month: Date, out: impl Write) -> Result<(), CliError> {
    let mut sheet = CostCsv::new(out)?;
    for day in month
        .first_of_month()
        .series(1.day())
        .take_while(|day| *day <= month.last_of_month())
    {
        gateway
            .entries(day)?
            .iter()
            .try_for_each(|entry| sheet.add(entry))?;
    }
    Ok(sheet.finish()?)
}

fn summarise(
    out: &mut dyn Write,
    month: &MonthCosts,
    standing: Option<&SpendingState>,
) -> io::Result<()> {
    let (total, budget) = (&month.total, &month.budget);
    writeln!(
        out,
        "{STRONG}{} spent in {}{STRONG:#}, of a cap of {}",
        total.cost, month.month, budget.month
    )?;
    if let (Some(today), Some(forecast)) = (month.today, month.forecast) {
        writeln!(
            out,
            "Today: {} of {}. Forecast for the month's end: {forecast}",
            today.cost, budget.day
        )?;
    }
    let remarks = [
        ("Reserved for requests under way", month.held),
        (
            "Estimated (≈), for want of a price or a token count",
            total.guessed + total.unconfirmed,
        ),
        (
            "Saved by caching, batching, flex and skipped runs",
            month.saved.total,
        ),
    ];
    for (label, amount) in remarks.into_iter().filter(|(_, amount)| !amount.is_zero()) {
        writeln!(out, "{label}: {amount}")?;
    }
    if total.requests > 0 {
        for (title, lines) in [
            ("Job", &month.by_job),
            ("Model", &month.by_model),
            ("Day", &month.by_day),
        ] {
            table(out, title, lines)?;
        }
    }
    let Some(standing) = standing else {
        return Ok(());
    };
    for quota in &standing.quotas {
        writeln!(out, "\n{}: {}", plain(&quota.name), quota.summary())?;
    }
    for notice in standing.problems().into_iter().chain(standing.warnings()) {
        writeln!(out, "\n{NOTABLE}{}{NOTABLE:#}", plain(&notice.message))?;
        notice
            .fix
            .iter()
            .try_for_each(|fix| writeln!(out, "{}", plain(fix)))?;
    }
    Ok(())
}

/// The name comes last, where its width disturbs nothing.
fn table(out: &mut dyn Write, title: &str, lines: &[CostLine]) -> io::Result<()> {
    writeln!(
        out,
        "\n{STRONG}{:>11} {:>9} {:>11} {:>11}  {title}{STRONG:#}",
        "Cost", "Requests", "Tokens in", "Tokens out"
    )?;
    for CostLine {
        name,
        estimated,
        totals,
        ..
    } in lines
    {
        let cost = format!("{}{}", if *estimated { "≈" } else { "" }, totals.cost);
        let input = totals.input + totals.cache_read + totals.cache_write;
        writeln!(
            out,
            "{cost:>11} {:>9} {input:>11} {:>11}  {}",
            totals.requests,
            totals.output,
            plain(name)
        )?;
    }
    Ok(())
}
