//! The ledger as a spreadsheet, one request to a row.

use std::io::{self, Write};

use serde::Serialize;

use crate::gateway::LedgerEntry;

#[rustfmt::skip]
const COLUMNS: [&str; 18] = [
    "time", "day", "job", "run", "provider", "model", "kind", "tier",
    "input", "cache_read", "cache_write", "output", "reasoning", "audio_seconds", "credits",
    "cost", "basis", "reserved",
];

/// Writes ledger entries as CSV.
pub struct CostCsv<W: Write>(csv::Writer<W>);

impl<W: Write> CostCsv<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut sheet = Self(
            csv::WriterBuilder::new()
                .has_headers(false)
                .from_writer(out),
        );
        sheet.row(COLUMNS.as_slice())?;
        Ok(sheet)
    }

    pub fn add(&mut self, entry: &LedgerEntry) -> io::Result<()> {
        self.row((
            (entry.at, entry.day),
            [&entry.job, &entry.run, &entry.provider, &entry.model].map(|name| as_text(name)),
            (entry.kind, entry.tier),
            [
                entry.input,
                entry.cache_read,
                entry.cache_write,
                entry.output,
                entry.reasoning,
            ],
            (entry.audio_seconds, entry.credits),
            (entry.cost.exact(), entry.basis, entry.reserved.exact()),
        ))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }

    fn row(&mut self, fields: impl Serialize) -> io::Result<()> {
        self.0
            .serialize(fields)
            .map_err(|error| match error.into_kind() {
                // Unwrapped, so that the caller can tell a closed pipe.
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
    }
}

/// A spreadsheet would run a name that starts like a formula.
fn as_text(name: &str) -> String {
    let is_formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula {
        format!("'{name}")
    } else {
        name.to_owned()
    }
}
