//! Finds the edited text of notes that are gone among the notes that have come.

use std::collections::{HashMap, HashSet};

use super::content::Stamps;
use super::entry::Entry;
use super::features::{Feature, FeatureIndex, FeatureKind, Features};
use super::reading::{Reading, text_on_disk};
use super::tables;
use crate::store::{Store, StoreError};
use crate::vault::Vault;

/// What this many other notes say too is a template, and identifies nothing.
const BYSTANDERS: usize = 2;
/// Of the notes that a new one resembles, only this many are considered.
const CLOSEST: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Likeness<'a> {
    pub store: &'a Store,
    pub vault: &'a Vault,
}

/// A new note that may be an old one, with those of the old one's features that it has.
struct Guess {
    new: usize,
    old: usize,
    held: Features,
}

impl Likeness<'_> {
    /// That of the last text that it had. Empty for an attachment.
    pub(super) fn sketch(self, entry: &Entry) -> Result<Features, StoreError> {
        let sketch = self.store.read(|db| tables::sketch(db, entry.id))?;
        Ok(sketch.unwrap_or_default())
    }

    /// Whether `new` is the last text of `old`, however it was saved.
    pub(super) fn is_same_version(
        self,
        new: &Reading,
        old: &Entry,
        stamps: &Stamps,
    ) -> Result<bool, StoreError> {
        let stored = self.store.read(|db| tables::text(db, old.id))?;
        Ok((stored.zip(new.content()))
            .is_some_and(|((before, _), now)| before.version(stamps) == now.version(stamps)))
    }

    /// Pairs of positions in `new` and `old`, the most alike first. A position may occur in several.
    /// If all that may be alike are `foregone` pairs, it gives none, and spares a sweep of the vault.
    pub(super) fn pairs(
        self,
        new: &[&Reading],
        old: &[&Entry],
        may_pair: impl Fn(usize, usize) -> bool,
        foregone: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<(usize, usize)>, StoreError> {
        if new.is_empty() || old.is_empty() {
            return Ok(Vec::new());
        }
        let sketches = old.iter().map(|entry| self.sketch(entry));
        let sketches = sketches.collect::<Result<Vec<_>, _>>()?;
        let mut index = FeatureIndex::new(sketches.iter().enumerate());
        let crowded = index.remove_crowded(|notes| notes.count() > CLOSEST);
        let at_path: HashMap<_, _> = old.iter().map(|entry| &entry.path).zip(0..).collect();
        let at_inode: HashMap<_, _> = old.iter().map(|entry| entry.stat.inode).zip(0..).collect();
        let mut guesses = Vec::new();
        for (number, reading) in new.iter().enumerate() {
            let Some(text) = text_on_disk(self.vault, &reading.path) else {
                continue;
            };
            let features = Features::all(&text);
            let mut close = index.sharing(features.iter());
            close.sort_by_key(|(_, shared)| std::cmp::Reverse(*shared));
            let close = close.into_iter().take(CLOSEST).map(|(old, _)| old);
            let near = [
                at_path.get(&reading.path),
                at_inode.get(&reading.stat.inode),
            ];
            for known in close.chain(near.into_iter().flatten().copied()) {
                let held = sketches[known].filtered(|feature| features.contains(feature));
                if may_pair(number, known)
                    && score(&sketches[known], &held, old[known], reading).is_some()
                {
                    guesses.push(Guess {
                        new: number,
                        old: known,
                        held,
                    });
                }
            }
        }
        if guesses.iter().all(|guess| foregone(guess.new, guess.old)) {
            return Ok(Vec::new());
        }
        let common = self.common(&guesses, new, old)?;
        let mut scored: Vec<_> = (guesses.iter())
            .filter_map(|guess| {
                let own = sketches[guess.old].without_shared(|feature| {
                    crowded.contains(feature) || common.contains(&feature)
                });
                Some((
                    score(&own, &guess.held, old[guess.old], new[guess.new])?,
                    guess,
                ))
            })
            .collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        Ok(scored.iter().map(|(_, it)| (it.new, it.old)).collect())
    }

    /// The features of the guesses that uninvolved notes have too.
    fn common(
        self,
        guesses: &[Guess],
        new: &[&Reading],
        old: &[&Entry],
    ) -> Result<HashSet<Feature>, StoreError> {
        let held = guesses.iter().flat_map(|guess| guess.held.iter());
        let phrases: Features = held.filter(|it| !it.is(FeatureKind::Word)).collect();
        let mut counts = HashMap::<Feature, usize>::new();
        let involved: HashSet<_> = (guesses.iter())
            .flat_map(|guess| [&new[guess.new].path, &old[guess.old].path])
            .map(|path| path.as_str())
            .collect();
        if !phrases.is_empty() {
            self.store.read(|db| {
                tables::each_sketch(db, |_, path, sketch| {
                    let shared = sketch.iter().filter(|feature| phrases.contains(*feature));
                    for feature in shared.filter(|_| !involved.contains(path)) {
                        *counts.entry(feature).or_default() += 1;
                    }
                })
            })?;
        }
        counts.retain(|_, count| *count >= BYSTANDERS);
        Ok(counts.into_keys().collect())
    }
}

/// How sure it is that the note with `held` continues the one with `own`, if it does. Less will do
/// where it has the same path or inode, though either alone proves nothing.
fn score(own: &Features, held: &Features, old: &Entry, new: &Reading) -> Option<(usize, bool)> {
    let is_near = old.path == new.path || old.stat.inode == new.stat.inode;
    let body = own.share_in(held, &[FeatureKind::Phrase]);
    let whole = own.share_in(held, &[FeatureKind::Phrase, FeatureKind::Property]);
    let words = own.share_in(held, &[FeatureKind::Word]);
    let continues = body.is_most()
        || (whole.is_most() && (is_near || whole.held > 2))
        || (body.of > 0 && own.is_reworded_in(held))
        || (is_near && body.held > 1 && body.held * 3 >= body.of)
        || (is_near && body.of > 0 && words.held > 2 && words.held * 3 > words.of * 2);
    continues.then(|| (whole.held * 100 / whole.of.max(1), is_near))
}
