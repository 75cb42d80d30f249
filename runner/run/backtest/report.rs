//! The result of a backtest, and how it reads at a terminal and in a note.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::attempt::Tryout;
use super::sample::{Drawn, FEWEST_CHARACTERS, FEWEST_IN_FOLDER, Specimen};
use super::score::{CAPTURE_CHARACTERS, ClassifierScore, FieldScore};
use crate::gateway::{Money, Spent};
use crate::jobs::Job;
use crate::markdown::inert_line;
use crate::vault::VaultPath;

const MOST_CONFUSIONS: usize = 3;
const HEADINGS: [&str; 7] = [
    "Field",
    "By",
    "Notes",
    "First guess",
    "First three",
    "Sure",
    "Right when sure",
];

/// How well a filing job agreed with the owner on a sample, and what that cost.
#[derive(Debug, Serialize)]
pub(crate) struct Backtest {
    job: String,
    seed: u64,
    /// How many the job was run on.
    notes: usize,
    /// The confidence from which the classifier counts as sure.
    confidence: f32,
    pub(super) requests: u64,
    pub(super) cost: Money,
    /// Why it ended before all notes were tried.
    pub(super) stopped: Option<String>,
    failures: Vec<FailedAttempt>,
    pub(super) fields: Vec<FieldScore>,
    #[serde(skip)]
    is_fair: bool,
    #[serde(skip)]
    pub(super) started: usize,
}

#[derive(Debug, Serialize)]
struct FailedAttempt {
    note: VaultPath,
    cause: String,
}

impl Backtest {
    pub(super) fn new(job: &Job, seed: u64, sample: &Drawn) -> Self {
        Self {
            job: job.name.clone(),
            seed,
            notes: 0,
            confidence: job
                .fill
                .as_ref()
                .map(|it| it.confidence)
                .unwrap_or_default()
                .0,
            requests: 0,
            cost: Money::default(),
            stopped: None,
            failures: Vec::new(),
            fields: Vec::new(),
            is_fair: sample.is_fair,
            started: 0,
        }
    }

    /// Whether it stopped early, or the job never got to an answer.
    pub(crate) fn went_wrong(&self) -> bool {
        self.stopped.is_some() || self.failures.len() == self.notes
    }

    pub(super) fn charge(&mut self, spent: Spent) {
        self.cost += spent.cost;
        self.requests += spent.requests;
    }

    pub(super) fn count<'a>(&mut self, attempts: impl Iterator<Item = (&'a Specimen, &'a Tryout)>) {
        for (note, attempt) in attempts {
            self.notes += 1;
            self.failures
                .extend(attempt.failure.clone().map(|cause| FailedAttempt {
                    note: note.entry.path.clone(),
                    cause,
                }));
        }
    }

    fn rows(&self, score: &FieldScore) -> Vec<[String; 7]> {
        let (field, notes) = (cell(&score.field.to_string()), score.notes);
        let row = |by: &str, [a, b, c, d]: [String; 4]| {
            [field.clone(), by.to_owned(), notes.to_string(), a, b, c, d]
        };
        let alone = |by: &str, it: &ClassifierScore| {
            let shares = [
                (it.first, notes),
                (it.first_three, notes),
                (it.sure, self.notes),
                (it.sure_right, it.sure),
            ];
            row(by, shares.map(|(part, whole)| percent(part, whole)))
        };
        let mut job = <[String; 4]>::default();
        job[0] = percent(score.job.first, notes);
        let short = format!("classifier, on {CAPTURE_CHARACTERS} characters");
        let mut rows = vec![row("the job", job)];
        rows.extend(
            score
                .classifier
                .iter()
                .map(|it| alone("classifier alone", it)),
        );
        rows.extend(score.classifier_short.iter().map(|it| alone(&short, it)));
        rows
    }

    /// Padded, so that it reads at a terminal too.
    fn write_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![HEADINGS.map(str::to_owned)];
        let scored = self.fields.iter().filter(|score| score.notes > 0);
        rows.extend(scored.flat_map(|score| self.rows(score)));
        let widths: [usize; 7] = std::array::from_fn(|column| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .fold(0, usize::max)
        });
        rows.insert(1, widths.map(|width| "-".repeat(width)));
        for row in rows {
            for (text, width) in row.iter().zip(widths) {
                write!(f, "| {text:width$} ")?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

impl fmt::Display for Backtest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            notes,
            seed,
            requests,
            cost,
            ..
        } = self;
        let job = inert_line(&self.job);
        write!(
            f,
            "{job} was tried on {notes} of your filed notes (seed {seed}), with their folder, properties and tags hidden. Nothing was changed. "
        )?;
        match requests {
            0 => writeln!(f, "It made no request.")?,
            1 => writeln!(f, "It made 1 request, for {cost}.")?,
            _ => writeln!(f, "It made {requests} requests, for {cost}.")?,
        }
        if !self.is_fair {
            writeln!(
                f,
                "\nFew of your notes have {FEWEST_CHARACTERS} characters and a folder of {FEWEST_IN_FOLDER} notes, so shorter and rarer ones were drawn too."
            )?;
        }
        if let Some(why) = &self.stopped {
            writeln!(f, "\nIt stopped early. {}", inert_line(why))?;
        }
        if let Some(first) = self.failures.first() {
            let (count, cause) = (self.failures.len(), inert_line(&first.cause));
            writeln!(
                f,
                "\nThe job failed on {count} of them, first because: {cause}"
            )?;
        }
        if self.fields.is_empty() {
            return writeln!(f, "\nThe job moved no note, and set no tag or property.");
        }
        writeln!(f)?;
        self.write_table(f)?;
        for score in self.fields.iter().filter(|score| score.notes == 0) {
            let field = cell(&score.field.to_string());
            writeln!(f, "\nYou have given none of these notes any {field}.")?;
        }
        let confusions: Vec<_> = self.fields.iter().flat_map(confusions).collect();
        if !confusions.is_empty() {
            writeln!(
                f,
                "\nWhere it most often differs from you:\n\n{}",
                confusions.join("\n")
            )?;
        }
        Ok(())
    }
}

fn confusions(score: &FieldScore) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for miss in &score.misses {
        if let Some(pair) = miss.job.first().zip(miss.owner.first()) {
            *counts.entry(pair).or_insert(0) += 1;
        }
    }
    let mut counts = Vec::from_iter(counts.into_iter().filter(|(_, count)| *count > 1));
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let field = cell(&score.field.to_string());
    let line = |((job, owner), count): ((&String, &String), usize)| {
        format!(
            "- {field}: {} where you chose {}, {count} times",
            cell(job),
            cell(owner)
        )
    };
    counts.into_iter().take(MOST_CONFUSIONS).map(line).collect()
}

/// Neither a link nor the end of a cell.
fn cell(text: &str) -> String {
    inert_line(&text.replace(['[', ']'], "").replace('|', "/"))
}

fn percent(part: usize, whole: usize) -> String {
    match whole {
        0 => String::new(),
        _ => format!("{:.0}%", 100.0 * part as f32 / whole as f32),
    }
}
