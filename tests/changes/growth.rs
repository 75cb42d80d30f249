//! The journal grows with the changes, and stops once they are pruned.

use std::collections::HashSet;

use jiff::Timestamp;
use proptest::prelude::*;
use vaultrun::changes::{Applied, JournalError, UndoOutcome};
use vaultrun::store::Store;
use vaultrun::vault::Hash;

use super::rig::{Rig, append, path, rewrite};
use crate::support::{assert_has, seeded};

fn prose(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::new();
    while text.len() < bytes {
        text += &format!("Wörter {} und 字 {}\n", random.u64(..), random.u64(..));
    }
    text
}

fn number(rig: &Rig, query: &str) -> u64 {
    let store = Store::open(rig.state()).unwrap();
    let number = store.read(|db| db.query_row(query, [], |row| row.get(0)));
    number.unwrap()
}

fn journal_bytes(rig: &Rig) -> u64 {
    number(
        rig,
        "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%journal%'",
    )
}

fn log(rig: &Rig, line: &str) -> Applied {
    rig.change(|draft| draft.edit(&path("Log.md"), append(line)))
}

fn undo(rig: &Rig, applied: &Applied) -> Result<UndoOutcome, JournalError> {
    Ok(rig
        .journal
        .undo_some(applied.id, &[0])?
        .outcomes
        .remove(0)
        .1)
}

#[test]
fn appends_to_a_long_note_cost_what_they_add() {
    let text = prose(1, 1_000_000);
    let rig = Rig::with(&[("Log.md", &text)]);
    let mut applied = vec![log(&rig, "- the first hour")];
    let with_the_note = journal_bytes(&rig);
    applied.extend((0..12).map(|hour| log(&rig, &format!("- hour {hour}"))));
    let grown = journal_bytes(&rig) - with_the_note;
    println!("{with_the_note} bytes with the note, and {grown} more after 12 appends");
    assert!(with_the_note < 1_500_000 && grown < 12 * 5_000);

    for applied in applied.iter().rev() {
        assert_eq!(undo(&rig, applied).unwrap(), UndoOutcome::Undone);
    }
    assert!(rig.read("Log.md") == text);
    rig.journal.prune(Timestamp::MAX, &HashSet::new()).unwrap();
    assert_eq!(number(&rig, "SELECT count(*) FROM journal_chunks"), 0);
    assert_eq!(number(&rig, "SELECT count(*) FROM journal"), 1);
    assert_eq!(rig.journal.length().unwrap(), 26);
}

#[test]
fn a_spared_entry_keeps_only_its_own_snapshots_and_its_undo() {
    let rig = Rig::with(&[
        ("Log.md", &prose(1, 20_000)),
        ("Other.md", &prose(2, 200_000)),
    ]);
    let (spared, undone) = (log(&rig, "- kept"), log(&rig, "- taken back"));
    undo(&rig, &undone).unwrap();
    let others =
        ["a", "b"].map(|text| rig.change(|draft| draft.edit(&path("Other.md"), rewrite(text))));

    let prune = || {
        rig.journal
            .prune(Timestamp::MAX, &[spared.id, undone.id].into())
    };
    assert_eq!((prune().unwrap(), prune().unwrap()), (3, 0));
    assert!(number(&rig, "SELECT sum(length(bytes)) FROM journal_chunks") < 30_000);
    for other in &others {
        assert!(matches!(undo(&rig, other), Err(JournalError::Pruned)));
    }
    assert_eq!(undo(&rig, &undone).unwrap(), UndoOutcome::AlreadyUndone);
    assert_eq!(undo(&rig, &spared).unwrap(), UndoOutcome::Undone);
    assert!(rig.read("Log.md") == prose(1, 20_000));
}

#[test]
fn a_long_version_that_is_stored_whole_is_undone_unless_it_was_altered() {
    let text = prose(1, 20_000);
    let rig = Rig::with(&[("Log.md", &text)]);
    let applied = log(&rig, "- ours");
    let store_whole = |stored: &str| {
        let sql = "UPDATE journal_versions SET text = ?, chunks = NULL WHERE hash = ?";
        let store = Store::open(rig.state()).unwrap();
        assert_eq!(
            store
                .write(|db| db.execute(sql, (stored, Hash::of(&text))))
                .unwrap(),
            1
        );
    };
    store_whole(&text.replacen("und", "xxx", 1));
    assert_has(
        &undo(&rig, &applied).unwrap_err().to_string(),
        "not as it was stored",
    );
    store_whole(&text);
    undo(&rig, &applied).unwrap();
    assert!(rig.read("Log.md") == text);
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 8, ..seeded() })]

    #[test]
    fn whatever_is_pruned_the_rest_can_be_undone(seed: u64, first_spared in 0..6_usize) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut texts = vec![prose(seed, 30_000)];
        let rig = Rig::with(&[("Log.md", &texts[0])]);
        let mut applied = Vec::new();
        for _ in 0..6 {
            let mut lines = Vec::from_iter(texts.last().unwrap().split_inclusive('\n'));
            let (new, start) = (prose(random.u64(..), random.usize(1..6_000)), random.usize(..lines.len()));
            lines.splice(start..lines.len().min(start + random.usize(..100)), [new.as_str()]);
            let text = lines.concat();
            applied.push(rig.change(|draft| draft.edit(&path("Log.md"), rewrite(&text))));
            texts.push(text);
        }
        let spared = applied[first_spared..].iter().map(|applied| applied.id).collect();
        rig.journal.prune(Timestamp::MAX, &spared).unwrap();
        for index in (first_spared..6).rev() {
            undo(&rig, &applied[index]).unwrap();
            prop_assert!(rig.read("Log.md") == texts[index]);
        }
    }
}
