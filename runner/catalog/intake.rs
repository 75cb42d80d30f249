//! Takes the files that a survey found changed into the tables.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;

use super::entry::{Entry, FileProblem, NoteId, Trail};
use super::features::FeatureKind;
use super::identity::{self, Announced, Known, LATELY, REMEMBERED};
use super::likeness::Likeness;
use super::meta::NoteMeta;
use super::reading::{Reading, read_all, text_on_disk};
use super::recognition::Label;
use super::relinking::Relinking;
use super::snapshot::Snapshot;
use super::survey::{Differences, is_current};
use super::tables::{self, StoredCatalog};
use super::uses::{AttachmentFinder, dropped_targets};
use super::versions::{Past, Versions};
use crate::store::StoreError;

/// The first places matter to privacy, and so do the latest.
const MAX_FORMER_PATHS: usize = 64;

/// What is to be stored about one file.
struct FileUpdate<'a> {
    entry: Entry,
    past: Option<Box<Past>>,
    before: Option<&'a Entry>,
    /// Whether much of its text has changed since.
    is_rewritten: bool,
}

struct Intake<'a> {
    base: &'a Snapshot,
    announced: &'a Announced,
    versions: Versions<'a>,
    relinking: Relinking<'a>,
    /// By the catalogue's clock.
    now: Timestamp,
}

/// When a look was taken in.
#[derive(Clone, Copy)]
pub(super) struct IntakeTime {
    /// By the catalogue's clock, that of the last change.
    then: Timestamp,
    now: Timestamp,
    wall: Timestamp,
}

impl IntakeTime {
    pub(super) fn now(base: &Snapshot) -> Result<Self, StoreError> {
        let wall = base.vault.now();
        base.store.read(|db| {
            Ok(Self {
                then: tables::clock(db, Timestamp::MIN)?,
                now: tables::clock(db, wall)?,
                wall,
            })
        })
    }
}

/// Stores what differs, given what [`read`] has found. `None` if nothing does.
pub(super) fn record(
    base: &Snapshot,
    survey: &Differences,
    mut readings: Vec<Reading>,
    IntakeTime { then, now, wall }: IntakeTime,
) -> Result<Option<StoredCatalog>, StoreError> {
    let store = &base.store;
    let (announced, mut last_id) =
        store.read(|db| Ok((Announced::new(tables::expected(db)?), tables::last_id(db)?)))?;
    let mut known = unsettled(base, survey, &readings, &announced);
    let present = known.len();
    known.extend(store.read(|db| tables::missing(db, now - REMEMBERED))?);
    let likeness = Likeness {
        store,
        vault: &base.vault,
    };
    let pairs = identity::pair(&readings, &known, &announced, likeness, base.stamps(), now)?;

    let paired = (pairs.known.iter().enumerate()).filter_map(|(new, old)| Some((new, (*old)?)));
    let moves = paired
        .chain(pairs.originals.iter().map(|(new, old)| (*new, *old)))
        .filter(|(new, old)| known[*old].entry.path != readings[*new].path)
        .map(|(new, old)| (&known[old].entry, readings[new].path.clone()));
    let mut intake = Intake {
        base,
        announced: &announced,
        versions: Versions::new(base),
        relinking: Relinking::new(base, moves.collect()),
        now,
    };
    let (first_new, sequence) = (NoteId(last_id.0 + 1), base.sequence() + 1);
    let (mut updates, mut absorbed) = (Vec::with_capacity(readings.len()), Vec::new());
    for (number, reading) in readings.iter().enumerate() {
        let mut update = match pairs.known[number] {
            Some(old) => intake.next(&known[old].entry, reading)?,
            None => {
                last_id.0 += 1;
                intake.first(last_id, reading)
            }
        };
        if let Some(&original) = pairs.originals.get(&number) {
            absorbed.push(update.entry.id);
            update = intake.moved(&known[original].entry, &update.entry, reading)?;
        }
        let differs = base.exact(&reading.path) != Some(&update.entry);
        if differs {
            update.entry.sequence = sequence;
        }
        if differs || survey.has_new_recipe {
            updates.push((number, update));
        }
    }
    let paired: HashSet<&usize> = (pairs.known.iter().flatten())
        .chain(pairs.originals.values())
        .collect();
    let vanished: Vec<NoteId> = (0..present)
        .filter(|index| !paired.contains(index))
        .map(|index| known[index].entry.id)
        .collect();
    if updates.is_empty() && vanished.is_empty() {
        return Ok(None);
    }

    let missing_since = if survey.gone_for_good {
        now - LATELY
    } else {
        now
    };
    let ended = ended_uses(base, &updates, &readings);
    let metas: Vec<_> = (updates.iter())
        .filter_map(|(number, update)| Some((update.entry.id, readings[*number].meta.take()?)))
        .collect();
    store.write(|db| {
        for &id in &vanished {
            tables::mark_missing(db, id, missing_since, sequence)?;
        }
        absorbed.iter().try_for_each(|&id| tables::remove(db, id))?;
        for (
            number,
            FileUpdate {
                entry,
                past,
                before,
                is_rewritten,
            },
        ) in &updates
        {
            tables::put(db, entry)?;
            if entry.id < first_new {
                tables::remove_meta(db, entry.id)?;
            }
            if let Some(old) = before.filter(|_| *is_rewritten) {
                tables::keep_text(db, old, now)?;
            }
            if let Some(text) = &readings[*number].text {
                tables::put_text(db, entry.id, text, past.as_deref())?;
            }
            let writes = announced.at(&entry.path).iter();
            let is_stamped = past.as_ref().is_some_and(|past| past.is_ours)
                && base
                    .by_id(entry.id)
                    .is_none_or(|old| old.hash != entry.hash);
            for write in writes {
                if write.hash == entry.hash || write.moved_from.is_some() || is_stamped {
                    tables::fulfil(db, &write.path, write.hash)?;
                }
            }
        }
        tables::put_metas(db, &metas)?;
        (ended.iter()).try_for_each(|&pair| tables::keep_use(db, pair, now))?;
        if intake.versions.learned != base.learned.stamps {
            tables::set_stamps(db, &intake.versions.learned)?;
        }
        if survey.has_new_recipe {
            tables::set_recipe(db, base.recognition.recipe())?;
        }
        tables::forget(db, then - REMEMBERED - LATELY, now - REMEMBERED)?;
        tables::set_clock(db, now, wall)?;
        tables::advance(db, sequence, last_id)
    })?;
    drop((metas, readings));

    let changed = (updates.iter().map(|(_, update)| update.entry.id)).chain(vanished);
    let changed: HashSet<NoteId> = changed.chain(absorbed).collect();
    let replaced = known[..present].iter().map(|known| &known.entry);
    let replaced = replaced.filter(|entry| changed.contains(&entry.id));
    let replaced: Vec<_> = replaced.map(|entry| &entry.path).collect();
    let new = (updates.into_iter().map(|(_, update)| update.entry)).collect();
    let mut learned = base.learned.clone();
    learned.stamps = intake.versions.learned;
    Ok(Some(StoredCatalog {
        sequence,
        entries: base.entries().changed(&replaced, new),
        learned,
    }))
}

/// Each note with an attachment that it used until this update.
fn ended_uses(
    base: &Snapshot,
    updates: &[(usize, FileUpdate)],
    readings: &[Reading],
) -> Vec<(NoteId, NoteId)> {
    let finder = LazyCell::new(|| AttachmentFinder::new(base));
    let mut ended = Vec::new();
    for (number, FileUpdate { entry, before, .. }) in updates {
        let is_changed = |old: &&Entry| old.hash != entry.hash && old.label != Some(Label::Report);
        let Some(old) = before.filter(is_changed) else {
            continue;
        };
        let after = || readings[*number].parsed_meta().unwrap_or_default();
        let meta = base.meta(old);
        let targets = dropped_targets(&meta, after).into_iter();
        let files = targets.filter_map(|target| finder.find(target, &old.path));
        ended.extend(files.map(|file| (entry.id, file.id)));
    }
    ended
}

/// The stale files, and those that may turn out to be where the files that are gone have moved.
pub(super) fn read(
    base: &Snapshot,
    survey: &Differences,
    IntakeTime { now, .. }: IntakeTime,
) -> Vec<Reading> {
    let (mut files, mut readings) = (Vec::new(), Vec::new());
    for (path, stat) in &survey.stale {
        match base.exact(path) {
            Some(entry) if !NoteMeta::applies_to(path) && is_current(Some(entry), stat) => {
                readings.push(Reading::relabelled(entry, &base.recognition));
            }
            _ => files.push((path.clone(), *stat)),
        }
    }
    let gone = (survey.gone.iter()).filter_map(|path| base.exact(path));
    let gone = gone.filter(|entry| entry.label != Some(Label::Report) && !survey.gone_for_good);
    if let Some(first) = gone.min_by_key(|entry| entry.arrived) {
        let stale = survey.stale.iter().map(|(path, _)| path);
        let listed: HashSet<_> = stale.chain(&survey.gone).collect();
        let copies = base.entries().iter().filter(|entry| {
            identity::may_be_moving(first, entry, now) && !listed.contains(&entry.path)
        });
        files.extend(copies.map(|entry| (entry.path.clone(), entry.stat)));
    }
    let read = read_all(&base.vault, &base.recognition, &files);
    readings.reserve_exact(read.len());
    readings.extend(read.into_iter().flatten());
    for reading in &mut readings {
        if reading.label != Some(Label::Private) && survey.in_conflict.contains(&reading.path) {
            reading.label = Some(Label::InConflict);
        }
    }
    readings
}

/// The entries that the readings may replace, and those whose files are gone.
fn unsettled(
    base: &Snapshot,
    survey: &Differences,
    readings: &[Reading],
    announced: &Announced,
) -> Vec<Known> {
    let stale = survey.stale.iter().map(|(path, _)| path);
    // A walk that crosses a peer's move can list the file at both ends.
    let origins = (stale.clone().filter_map(|path| announced.origin(path)))
        .filter(|origin| matches!(base.vault.stat(origin), Ok(None)));
    let read = readings.iter().map(|reading| &reading.path);
    let paths: BTreeSet<_> = stale
        .chain(&survey.gone)
        .chain(origins)
        .chain(read)
        .collect();
    let entries = paths.into_iter().filter_map(|path| base.exact(path));
    entries
        .map(|entry| Known {
            entry: entry.clone(),
            missing_since: None,
        })
        .collect()
}

impl Intake<'_> {
    /// For a file seen for the first time.
    fn first<'e>(&mut self, id: NoteId, reading: &Reading) -> FileUpdate<'e> {
        let origin = self.announced.origin(&reading.path);
        let writes = self.announced.at(&reading.path).iter();
        let is_stamped = |ours| {
            let now = reading.content();
            now.is_some_and(|now| self.versions.is_ours_stamped(ours, reading, &now))
        };
        let by_runner = origin.is_none()
            && (self.announced.covers(reading)
                || (writes.filter_map(|write| write.content.as_ref())).any(is_stamped));
        let entry = Entry {
            id,
            path: reading.path.clone(),
            stat: reading.stat,
            hash: reading.hash,
            owner_hash: if by_runner {
                Entry::no_owner_content()
            } else {
                reading.hash
            },
            by_runner,
            trail: origin.map(|origin| {
                Box::new(Trail {
                    former_paths: vec![origin.clone()],
                    ..Trail::default()
                })
            }),
            arrived: self.now.into(),
            first_known: reading.stat.modified.min(self.base.vault.now().into()),
            label: reading.label,
            problem: reading.problem,
            sequence: 0,
        };
        FileUpdate {
            entry,
            past: by_runner.then(|| Box::new(Past::ours())),
            before: None,
            is_rewritten: false,
        }
    }

    /// For a known file as it is now.
    fn next<'e>(
        &mut self,
        old: &'e Entry,
        reading: &Reading,
    ) -> Result<FileUpdate<'e>, StoreError> {
        let hash = match reading.problem {
            Some(FileProblem::Unreadable) => old.hash,
            _ => reading.hash,
        };
        let stored = self.base.store.read(|db| tables::text(db, old.id))?;
        let is_ours = self.announced.covers(reading);
        let (owner_hash, past) = match (stored, reading.content()) {
            (Some((_, past)), _) if hash == old.hash => (old.owner_hash, past),
            (Some((before, mut past)), Some(now)) => {
                let writes = self.announced.at(&reading.path);
                let unrepaired = (writes.is_empty())
                    .then(|| self.relinking.unrepaired(old, reading))
                    .flatten();
                let now = unrepaired.unwrap_or(now);
                let name = self
                    .versions
                    .name(old, (&before, &mut past), (reading, &now), writes);
                (if is_ours { old.owner_hash } else { name }, past)
            }
            (Some((_, past)), None) if reading.stat.size == 0 => (old.owner_hash, past),
            _ if is_ours || (hash == old.hash && hash != old.owner_hash) => {
                (old.owner_hash, Past::ours())
            }
            (None, Some(_)) if hash != old.hash && self.is_resaved(old, reading) => {
                (old.owner_hash, Past::default())
            }
            _ => (hash, Past::default()),
        };
        let has_moved = old.path != reading.path;
        let mut former_paths = old.former_paths().to_vec();
        if has_moved {
            former_paths.retain(|former| *former != reading.path && *former != old.path);
            if former_paths.len() >= MAX_FORMER_PATHS {
                former_paths.remove(MAX_FORMER_PATHS / 2);
            }
            former_paths.push(old.path.clone());
        }
        let label = match old.label {
            Some(Label::Private) if reading.is_garbled => old.label,
            Some(Label::Report) if !is_ours => reading.label.or(old.label),
            _ => reading.label,
        };
        let mut edited_since_release = old.edited_since_release().to_vec();
        // A note that sync has emptied may come back with anything in it.
        let is_edited = owner_hash != old.owner_hash || reading.stat.size == 0;
        if label.is_none() && !reading.is_garbled {
            edited_since_release.clear();
        } else if is_edited && old.label == Some(Label::Released) {
            edited_since_release.extend([old.path.clone(), reading.path.clone()]);
            edited_since_release.sort_unstable();
            edited_since_release.dedup();
        }
        let trail = Trail {
            former_paths,
            former_id: old.former_id(),
            edited_since_release,
        };
        let entry = Entry {
            path: reading.path.clone(),
            stat: reading.stat,
            hash,
            owner_hash,
            trail: trail.if_any(),
            arrived: if has_moved {
                self.now.into()
            } else {
                old.arrived
            },
            label,
            problem: reading.problem,
            ..*old
        };
        Ok(FileUpdate {
            before: Some(old),
            is_rewritten: hash != old.hash && self.is_rewritten(old, reading)?,
            past: (past != Past::default()).then(|| Box::new(past)),
            entry,
        })
    }

    /// For a file that was known as `copy`, now that `original` has gone.
    fn moved<'e>(
        &mut self,
        original: &'e Entry,
        copy: &Entry,
        reading: &Reading,
    ) -> Result<FileUpdate<'e>, StoreError> {
        let mut update = self.next(original, reading)?;
        let entry = &mut update.entry;
        entry.trail.get_or_insert_default().former_id = Some(copy.id);
        entry.arrived = copy.arrived;
        // A job may have handled the copy meanwhile, under the name that its version had there.
        if entry.owner_hash == entry.hash && entry.owner_hash != original.owner_hash {
            entry.owner_hash = copy.owner_hash;
        }
        Ok(update)
    }

    fn is_resaved(&self, old: &Entry, reading: &Reading) -> bool {
        let properties = &self.base.meta(old).properties;
        text_on_disk(&self.base.vault, &reading.path)
            .is_some_and(|text| self.versions.is_resaved(old.hash, properties, &text))
    }

    /// Whether a note that holds the old text could fail to hold most of the new.
    fn is_rewritten(&self, old: &Entry, reading: &Reading) -> Result<bool, StoreError> {
        let Some(new) = (reading.text.as_ref()).filter(|_| old.label != Some(Label::Report)) else {
            return Ok(false);
        };
        let old = self.base.store.read(|db| tables::sketch(db, old.id))?;
        let kinds = [FeatureKind::Phrase, FeatureKind::Property];
        Ok(old.is_some_and(|old| {
            [
                old.share_in(&new.sketch, &kinds),
                new.sketch.share_in(&old, &kinds),
            ]
            .iter()
            .any(|share| share.held * 4 < share.of * 3)
        }))
    }
}
