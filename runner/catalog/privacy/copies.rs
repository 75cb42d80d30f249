//! Finds the notes that hold most of a private text.
//!
//! A changed note is read and held against the sketches of the private texts. A changed private text
//! is held against the sketches of all notes, and only the suspects are read. Before a note counts
//! as a copy, what templates and other notes say too is taken out of the private text.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::sources::{ComparedText, PrivateText, SourceAge, Sources};
use super::{Privacy, tables};
use crate::catalog::features::{Feature, FeatureIndex, FeatureKind, Features};
use crate::catalog::reading::text_on_disk;
use crate::catalog::{self, Entry, Label, LinkName, NoteId, NoteMeta, Snapshot};
use crate::store::StoreError;
use crate::vault::{Hash, VaultPath};

/// More changed notes than this are not all read, but sifted by their sketches first.
const READ_ALL: usize = 1000;
/// How many of the notes that share most with a private text are asked what is boilerplate.
const WITNESSES: usize = 8;
/// With this weight of witnesses, a phrase does not count while the text has others of its own.
const SHARED: usize = 3;
/// With this weight it never counts.
const BOILERPLATE: usize = 6;

#[derive(Clone, PartialEq)]
pub(super) struct Copy {
    pub path: VaultPath,
    pub source: NoteId,
    pub source_path: VaultPath,
    /// Of the text that it holds, which so outlasts its source.
    pub sketch: Features,
}

/// A text that holds most of a source, boilerplate included.
struct Lead<'a> {
    entry: Option<&'a Entry>,
    source: usize,
    note: ComparedText,
    is_identical: bool,
}

/// How much speaks for a phrase being boilerplate.
#[derive(Clone, Copy, Default)]
struct Weight {
    /// From the witnesses that cannot have copied it.
    of_sure: usize,
    /// From all but the known copies.
    of_unknown: usize,
}

struct CopySearch<'a> {
    privacy: &'a Privacy,
    snapshot: &'a Snapshot,
    sources: &'a Sources,
    known: &'a HashMap<NoteId, Copy>,
}

/// The copies in this snapshot, from those last stored and the notes that have changed since.
pub(super) fn catch_up(
    privacy: &Privacy,
    snapshot: &Snapshot,
    rules: Hash,
) -> Result<HashMap<NoteId, Copy>, StoreError> {
    let (since, known) = snapshot.store.read(|db| tables::search(db, rules))?;
    let is_new = |entry: &&Entry| entry.sequence > since && privacy.is_owners(&entry.path);
    let changed: Vec<_> = (snapshot.entries().changed_since(since).filter(is_new)).collect();
    let has_news = !changed.is_empty() || privacy.gone.iter().any(|entry| is_new(&entry));
    if since >= snapshot.sequence() || !has_news {
        return Ok(known);
    }
    let search = CopySearch::new(privacy, snapshot, &known)?;
    let reads_all = changed.len() <= READ_ALL;
    let is_wanted = |source: &PrivateText| !reads_all || source.sequence > since;
    let mut ids = search.sources.suspects(snapshot, is_wanted)?;
    ids.extend(known.keys());
    ids.extend(changed.iter().filter(|_| reads_all).map(|entry| entry.id));

    let (mut copies, mut leads) = (known.clone(), Vec::new());
    let entries = ids.into_iter().filter_map(|id| snapshot.by_id(id));
    for entry in entries.filter(|entry| NoteMeta::applies_to(&entry.path)) {
        let is_open = entry.label.is_none()
            && privacy.by_itself(entry).is_none()
            && privacy.is_owners(&entry.path)
            && !search.sources.list.is_empty();
        if is_open {
            // One that cannot be read, or that sync has emptied, stays as it was.
            match text_on_disk(&snapshot.vault, &entry.path).filter(|text| !text.is_empty()) {
                Some(text) => leads.extend(search.leads(Some(entry), &text)),
                None => continue,
            }
        }
        copies.remove(&entry.id);
    }
    for lead in search.confirmed(leads)? {
        let source = &search.sources.list[lead.source];
        copies.extend(lead.entry.map(|entry| {
            let copy = Copy {
                path: entry.path.clone(),
                source: source.note,
                source_path: source.path.clone(),
                sketch: source.sketch.clone(),
            };
            (entry.id, copy)
        }));
    }
    let news = Some(&copies).filter(|copies| **copies != known);
    let saved =
        (snapshot.store).write(|db| tables::save_search(db, rules, snapshot.sequence(), news));
    if let Err(error) = saved {
        tracing::warn!("the search for private text will be repeated, because {error}");
    }
    Ok(copies)
}

/// Whether `text`, which `entry` has now, holds most of a private text.
pub(super) fn is_copy(
    privacy: &Privacy,
    snapshot: &Snapshot,
    entry: Option<&Entry>,
    text: &str,
) -> Result<bool, StoreError> {
    let search = CopySearch::new(privacy, snapshot, &privacy.copies)?;
    Ok(!search.confirmed(search.leads(entry, text))?.is_empty())
}

impl<'a> CopySearch<'a> {
    fn new(
        privacy: &'a Privacy,
        snapshot: &'a Snapshot,
        known: &'a HashMap<NoteId, Copy>,
    ) -> Result<Self, StoreError> {
        let sources = match privacy.sources.get() {
            Some(sources) => sources,
            None => {
                let loaded = Sources::load(privacy, snapshot)?;
                privacy.sources.get_or_init(|| loaded)
            }
        };
        Ok(Self {
            privacy,
            snapshot,
            sources,
            known,
        })
    }

    fn leads(&self, entry: Option<&'a Entry>, text: &str) -> Vec<Lead<'a>> {
        let (features, sketch) = (Features::all(text), Rc::new(Features::sketch(text)));
        let identical = self.sources.identical_to(&sketch);
        let sharing = self.sources.index.sharing(features.iter());
        let numbers = sharing
            .into_iter()
            .map(|(number, _)| number)
            .chain(identical);
        let name = entry.map(|entry| LinkName::of(entry.path.as_str()));
        let lead = |number: usize| {
            let source = &self.sources.list[number];
            let lead = Lead {
                entry,
                source: number,
                note: ComparedText {
                    held: source.sketch.filtered(|feature| features.contains(feature)),
                    sketch: sketch.clone(),
                    is_namesake: name.as_ref().is_some_and(|it| source.names.contains(it)),
                },
                is_identical: identical == Some(number),
            };
            let distinct = self.sources.distinct(number);
            (lead.is_identical || source.is_held(&distinct, &lead.note)).then_some(lead)
        };
        numbers.filter_map(lead).collect()
    }

    fn confirmed(&self, mut leads: Vec<Lead<'a>>) -> Result<Vec<Lead<'a>>, StoreError> {
        if leads.is_empty() {
            return Ok(leads);
        }
        let numbers: BTreeSet<usize> = leads.iter().map(|lead| lead.source).collect();
        let (templates, mut witnesses) = (self.templates(), self.witnesses(&numbers)?);
        let mut telling = HashMap::new();
        for number in numbers {
            let source = &self.sources.list[number];
            // One that came later may be the private note itself, moved among the templates.
            let older = templates
                .iter()
                .filter(|(entry, _)| entry.arrived.time() <= source.arrived);
            let is_own = |feature| !older.clone().any(|(_, text)| text.contains(feature));
            let witnesses = witnesses.remove(&number).unwrap_or_default();
            let own = self.own(
                source,
                self.sources.distinct(number).filtered(is_own),
                &witnesses,
            );
            telling.insert(number, (own, source.sketch.iter().any(is_own)));
        }
        leads.retain(|lead| {
            let (source, (own, has_any)) =
                (&self.sources.list[lead.source], &telling[&lead.source]);
            (lead.is_identical && *has_any && source.age != SourceAge::Earlier)
                || source.is_held(own, &lead.note)
        });
        Ok(leads)
    }

    /// What is left of a private text once the witnesses have been heard. Copies say the same as
    /// their source, so a text with nothing to itself is given up only if many notes do.
    fn own(&self, source: &PrivateText, distinct: Features, witnesses: &[&Entry]) -> Features {
        let mut weights = HashMap::<Feature, Weight>::new();
        for witness in witnesses {
            let text = text_on_disk(&self.snapshot.vault, &witness.path).unwrap_or_default();
            let features = Features::all(&text);
            let is_independent =
                witness.label == Some(Label::Released) || self.privacy.is_original(witness);
            let is_known_copy = !is_independent && self.known.contains_key(&witness.id);
            let may_be_copy =
                is_known_copy || (!is_independent && witness.arrived.time() > source.arrived);
            let adds = if is_independent { 2 } else { 1 };
            for feature in distinct
                .iter()
                .filter(|feature| features.contains(*feature))
            {
                let weight = weights.entry(feature).or_default();
                weight.of_sure += if may_be_copy { 0 } else { adds };
                weight.of_unknown += if is_known_copy { 0 } else { adds };
            }
        }
        let weight = |feature| weights.get(&feature).copied().unwrap_or_default();
        let rare = distinct.filtered(|feature| weight(feature).of_unknown < BOILERPLATE);
        let own = rare.filtered(|feature| weight(feature).of_sure < SHARED);
        let has_none = own.count(FeatureKind::Phrase) == 0 && source.age != SourceAge::Earlier;
        if has_none && rare.count(FeatureKind::Phrase) > 0 {
            rare
        } else {
            own
        }
    }

    /// For each of these sources, the notes that share most with it. Identical notes count once.
    fn witnesses(
        &self,
        numbers: &BTreeSet<usize>,
    ) -> Result<HashMap<usize, Vec<&'a Entry>>, StoreError> {
        let distinct: Vec<_> = (numbers.iter())
            .map(|it| (*it, self.sources.distinct(*it)))
            .collect();
        let index = FeatureIndex::new(distinct.iter().map(|(number, it)| (*number, it)));
        let mut heard: HashSet<Hash> = (numbers
            .iter()
            .map(|it| self.sources.list[*it].sketch.hash()))
        .collect();
        let sources: HashSet<_> = numbers
            .iter()
            .map(|it| self.sources.list[*it].note)
            .collect();
        let mut closest = HashMap::<usize, Vec<(usize, &Entry)>>::new();
        self.snapshot.store.read(|db| {
            catalog::tables::each_sketch(db, |id, _, sketch| {
                let sharing = index.sharing(sketch.iter());
                let Some(entry) = self.snapshot.by_id(id).filter(|_| !sharing.is_empty()) else {
                    return;
                };
                if !(sources.contains(&id) || heard.insert(sketch.hash())) {
                    return;
                }
                for (number, shared) in sharing {
                    let source = &self.sources.list[number];
                    if source.note != id && source.sketch != *sketch {
                        let best = closest.entry(number).or_default();
                        best.insert(best.partition_point(|it| it.0 >= shared), (shared, entry));
                        best.truncate(WITNESSES);
                    }
                }
            })
        })?;
        let entries = |best: Vec<(usize, &'a Entry)>| best.into_iter().map(|it| it.1).collect();
        Ok(closest
            .into_iter()
            .map(|(number, best)| (number, entries(best)))
            .collect())
    }

    /// Those that the settings name, and those that their path calls so.
    fn templates(&self) -> Vec<(&'a Entry, Features)> {
        let settings = self.snapshot.vault.settings();
        let is_template = |entry: &&Entry| {
            let is_called_so = || {
                let key = entry.path.key();
                let names = key.as_str().trim_end_matches(".md").split('/');
                names
                    .map(|name| name.trim_end_matches('s'))
                    .any(|name| name.ends_with("template"))
            };
            settings.is_template(&entry.path)
                || (is_called_so() && !self.privacy.is_original(entry))
        };
        let text = |entry: &'a Entry| {
            Some((
                entry,
                Features::all(&text_on_disk(&self.snapshot.vault, &entry.path)?),
            ))
        };
        self.snapshot
            .entries()
            .iter()
            .filter(is_template)
            .filter_map(text)
            .collect()
    }
}
