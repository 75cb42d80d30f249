//! Brings the index on disk up to date, note by note.
//!
//! Each section carries hashes of its note's path and content, so the index itself tells what is stale,
//! whatever crashed or was restored.

use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use tantivy::directory::RamDirectory;
use tantivy::{Index, ReloadPolicy, Result, Searcher, TantivyError};

use super::directory::IndexDirectory;
use super::document::Document;
use super::keys::{KeyMap, note_key, version_key};
use super::schema::{self, Column};
use super::writer::{self, StaleNote};
use super::{Corpus, Update};
use crate::vault::{Hash, Vault, VaultPath};

/// One update takes in about this many bytes of documents, so that no search waits for a library.
const DOCUMENTS_AT_ONCE: usize = 2_000_000;

/// The index as it is after a refresh.
pub(super) struct Refreshed {
    pub searcher: Searcher,
    /// The place among the corpus's notes for each [`note_key`].
    pub places: KeyMap<u32>,
    pub update: Update,
    /// Its files, unless another refresh for the same corpus could find more to do.
    pub settled: Option<IndexFiles>,
}

/// The name, size and time of each file of an index.
#[derive(PartialEq, Eq)]
pub(super) struct IndexFiles(Vec<(OsString, u64, SystemTime)>);

impl IndexFiles {
    pub(super) fn of(dir: &Path) -> io::Result<Self> {
        let mut files = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                let metadata = entry.metadata()?;
                files.push((entry.file_name(), metadata.len(), metadata.modified()?));
            }
        }
        Ok(Self(files))
    }

    /// Whether anything wrote to a segment's file after the commit that made it. Tantivy never does.
    fn are_touched(&self) -> bool {
        let commit = self.0.iter().find(|(name, ..)| name == "meta.json");
        commit.is_none_or(|(.., committed)| self.0.iter().any(|(.., time)| time > committed))
    }
}

/// Opens the index in `dir`, and indexes those notes of `corpus` that it lacks or has an old version of.
/// The caller holds the index lock. `verify` reads every byte, to find damage that left no other trace.
pub(super) fn refresh(
    dir: &Path,
    vault: &Vault,
    corpus: &dyn Corpus,
    verify: bool,
) -> Result<Refreshed> {
    let index = schema::builder().open_or_create(IndexDirectory::open(dir)?)?;
    if (verify || IndexFiles::of(dir)?.are_touched()) && !index.validate_checksum()?.is_empty() {
        return Err(TantivyError::InternalError(
            "a file fails its checksum".into(),
        ));
    }
    let mut searcher = searcher(&index)?;
    let keys: Vec<u64> = corpus.notes().iter().map(note_key).collect();
    let places: KeyMap<u32> = keys.iter().copied().zip(0..).collect();
    let Staleness { stale, gone, left } = Staleness::of(&searcher, corpus, &keys, &places)?;
    let written = writer::write(&index, vault, corpus.shelved(), &stale, &gone)?;
    if written.notes + gone.len() > 0 {
        searcher = self::searcher(&index)?;
    }
    Ok(Refreshed {
        searcher,
        places,
        update: Update {
            indexed: written.notes,
            removed: gone.len(),
            left,
            ..Update::default()
        },
        settled: (left + written.unexpected == 0)
            .then(|| IndexFiles::of(dir))
            .transpose()?,
    })
}

/// How the index differs from the catalogue.
struct Staleness<'a> {
    stale: Vec<StaleNote<'a>>,
    /// The versions of the notes that are no more.
    gone: Vec<u64>,
    /// How many documents must wait for the next refresh.
    left: usize,
}

impl<'a> Staleness<'a> {
    fn of(
        searcher: &Searcher,
        corpus: &'a dyn Corpus,
        keys: &[u64],
        places: &KeyMap<u32>,
    ) -> Result<Self> {
        let (mut held, mut others) = (vec![None; keys.len()], KeyMap::default());
        for segment in searcher.segment_readers() {
            let (note, version) = (Column::Note.of(segment)?, Column::Version.of(segment)?);
            for doc in segment.doc_ids_alive() {
                let (note, version) = (note(doc), version(doc));
                match places.get(&note) {
                    Some(&place) => held[place as usize] = Some(version),
                    None => _ = others.insert(note, version),
                }
            }
        }

        let (mut stale, mut taken, mut left) = (Vec::new(), 0, 0);
        let mut notes = corpus.notes().iter().enumerate().peekable();
        for entry in corpus.snapshot().entries().iter() {
            let earlier = std::iter::from_fn(|| notes.next_if(|(_, path)| **path <= entry.path));
            let Some((place, _)) = earlier.last().filter(|(_, path)| **path == entry.path) else {
                // A note that this corpus may not see stays as it is, for the jobs that may.
                if !others.is_empty() {
                    others.remove(&note_key(&entry.path));
                }
                continue;
            };
            let card = corpus.shelved().card(entry);
            let note = StaleNote {
                entry,
                key: keys[place],
                held: held[place],
                wanted: version_key(keys[place], card.map_or(entry.hash, |card| card.version)),
            };
            if note.held == Some(note.wanted) {
                continue;
            }
            if card.is_some() && taken >= DOCUMENTS_AT_ONCE {
                left += 1;
                continue;
            }
            taken += card.map_or(0, |card| card.bytes);
            stale.push(note);
        }
        let gone = others.into_values().collect();
        Ok(Self { stale, gone, left })
    }
}

/// An index in memory of the notes as a draft has them.
pub(super) fn of_drafts<'a>(
    drafts: impl Iterator<Item = (&'a VaultPath, String)>,
) -> Result<Searcher> {
    let mut writer =
        schema::builder().single_segment_index_writer(RamDirectory::create(), 1_000_000)?;
    for (path, text) in drafts {
        let note = note_key(path);
        let version = version_key(note, Hash::of(&text));
        for record in schema::records(note, version, &Document::new(path, text)) {
            writer.add_document(record)?;
        }
    }
    searcher(&writer.finalize()?)
}

fn searcher(index: &Index) -> Result<Searcher> {
    Ok(index
        .reader_builder()
        .reload_policy(ReloadPolicy::Manual)
        .try_into()?
        .searcher())
}
