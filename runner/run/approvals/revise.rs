//! Revise: which runs a comment is about, and what they are told.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use regex::Regex;

use crate::changes::Change;
use crate::passes::{
    ChangeRecord, NewPass, NoteRef, PassId, PassOptions, PassRecord, Proposed, REVISED, Revision,
    RunRecord, Stage, Subject, Work,
};
use crate::run::{RunError, Runner};
use crate::vault::PathKey;

/// How much of each change a revision is reminded of.
const MAX_RETOLD_BYTES: usize = 2000;

/// The pass that repeats the runs which `comment` names, or else all that the owner has not skipped.
/// Their changes are replaced, and the others are asked about again.
pub(super) fn revise(
    runner: &Runner,
    pass: &PassRecord,
    records: &mut [ChangeRecord],
    comment: &str,
) -> Result<NewPass, RunError> {
    let runs = runner.runs.of(&pass.id)?.into_iter();
    let runs: HashMap<_, _> = runs.map(|run| (run.number, run)).collect();
    let runs_of = |is_meant: fn(&&ChangeRecord) -> bool| -> BTreeSet<usize> {
        records
            .iter()
            .filter(is_meant)
            .map(|record| record.run)
            .collect()
    };
    let choices = [
        named_runs(comment, records, &runs),
        runs_of(|record| record.stage() == Stage::Queued),
        runs_of(|_| true),
    ];
    let meant = choices
        .into_iter()
        .find(|runs| !runs.is_empty())
        .unwrap_or_default();
    let mut work = Vec::new();
    for same_run in records.chunk_by_mut(|one, next| one.run == next.run) {
        let run = runs
            .get(&same_run[0].run)
            .filter(|run| meant.contains(&run.number));
        if let Some(run) = run {
            work.push(revised_work(runner, pass, run, same_run, comment)?);
        }
        for record in same_run
            .iter_mut()
            .filter(|record| record.stage() == Stage::Queued)
        {
            match run {
                Some(_) => record.replace(&format!("{REVISED}{comment}")),
                None => record.ask_later(),
            }
        }
    }
    Ok(NewPass {
        id: PassId::new(runner.vault.now()),
        author: pass.into(),
        work,
        options: PassOptions {
            again: true,
            ..pass.options
        },
    })
}

/// The runs behind `change 2`, `changes 2, 5 and 7`, and the names of their notes.
fn named_runs(
    comment: &str,
    records: &[ChangeRecord],
    runs: &HashMap<usize, RunRecord>,
) -> BTreeSet<usize> {
    let folded = |text: &str| PathKey::of(text).as_str().to_owned();
    let numbers = Regex::new(r"\bchanges? #?\d+((,| and|, and) #?\d+)*").expect("it is valid");
    let comment = folded(comment);
    let mut named: BTreeSet<usize> = (numbers.find_iter(&comment))
        .flat_map(|list| list.as_str().split(|c: char| !c.is_ascii_digit()))
        .filter_map(|number| {
            Some(
                records
                    .get(number.parse::<usize>().ok()?.checked_sub(1)?)?
                    .run,
            )
        })
        .collect();

    // The longest first, so that `Garlic soup` does not name `Garlic` too.
    let mut names: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for record in records {
        let subject = runs
            .get(&record.run)
            .and_then(|run| run.work.subject.single());
        let name = folded(subject.map_or(&record.card.path, |note| &note.path).stem());
        names
            .entry((Reverse(name.len()), name))
            .or_default()
            .push(record.run);
    }
    let mut rest = numbers.replace_all(&comment, "\n").into_owned();
    for ((_, name), runs) in &names {
        if has_word(&rest, name) {
            named.extend(runs);
            rest = rest.replace(name, "\n");
        }
    }
    named
}

/// Scripts such as Chinese put no spaces between words, and have no case either.
fn has_word(text: &str, word: &str) -> bool {
    let joins = |c: char| c.is_lowercase() || c.is_numeric();
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + word.len()..].starts_with(joins))
}

/// The run again, on its notes as they now are, with this comment and the earlier ones.
fn revised_work(
    runner: &Runner,
    pass: &PassRecord,
    run: &RunRecord,
    records: &[ChangeRecord],
    comment: &str,
) -> Result<Work, RunError> {
    let snapshot = runner.catalog.snapshot();
    let current = |note: &NoteRef| {
        snapshot
            .by_id(note.id)
            .map_or_else(|| note.clone(), NoteRef::from)
    };
    let subject = match &run.work.subject {
        Subject::Nothing => Subject::Nothing,
        Subject::Note(note) => Subject::Note(current(note)),
        Subject::Notes(notes) => Subject::Notes(notes.iter().map(current).collect()),
    };
    let revision = Revision {
        proposed: (records.iter())
            .filter_map(|record| record.change().map(proposed))
            .collect(),
        comment: match &run.work.revision {
            Some(earlier) => earlier.followed_by(comment),
            None => comment.to_owned(),
        },
        exposure: runner.runs.exposure(&pass.id, Some(run.number))?,
    };
    Ok(Work {
        subject,
        revision: Some(revision),
        ..run.work.clone()
    })
}

fn proposed(change: &Change) -> Proposed {
    // A move's diff quotes other notes. Whole lines, since half a link could not be masked.
    let diff = change
        .diff()
        .split_inclusive('\n')
        .filter(|_| change.action.destination().is_none());
    let mut text = change.describe() + "\n";
    for line in diff {
        if text.len() + line.len() > MAX_RETOLD_BYTES {
            break;
        }
        text += line;
    }
    Proposed {
        note: change.note(),
        filled: change.filled.clone(),
        paths: change.paths().into_iter().cloned().collect(),
        text,
    }
}
