//! Reads notes into new segments of the index, and commits those in place of the old versions.
//!
//! Each thread reads, cuts and indexes its own notes. Tantivy's writer would queue 10,000 sections
//! in memory, and wake a thread for each.

use std::sync::atomic::{AtomicUsize, Ordering};

use tantivy::index::SegmentMeta;
use tantivy::indexer::{AddOperation, IndexWriterOptions, LogMergePolicy, SegmentWriter};
use tantivy::{Index, IndexWriter, Result, Segment, TantivyDocument, Term};

use super::document::Document;
use super::keys::version_key;
use super::schema::{self, Column};
use crate::catalog::Entry;
use crate::documents::Shelved;
use crate::vault::{Hash, Vault, parallel};

/// A thread ends its segment at this many bytes.
const SEGMENT_MEMORY: usize = 18_000_000;
/// More than a first index of 60,000 notes has, since a merge maps all that it reads.
const SEGMENTS_TO_MERGE: usize = 12;
/// Sizes a segment's first table of words. One that fits the processor's cache is quicker, and it grows.
const TABLE_MEMORY: usize = 2_000_000;
/// From this many notes on, a second thread is worth its segment.
const LARGE_UPDATE: usize = 500;

/// A note that the index lacks, or has another version of.
pub(super) struct StaleNote<'a> {
    pub entry: &'a Entry,
    pub key: u64,
    /// The version in the index.
    pub held: Option<u64>,
    /// The version in the catalogue.
    pub wanted: u64,
}

#[derive(Default)]
pub(super) struct IndexedNotes {
    pub notes: usize,
    /// How many were not as the catalogue has them, and so are tried again at the next search.
    pub unexpected: usize,
    segments: Vec<SegmentMeta>,
    replaced: Vec<u64>,
}

/// Writes nothing if there is nothing to change. `gone` are versions to delete.
pub(super) fn write(
    index: &Index,
    vault: &Vault,
    shelved: &Shelved,
    stale: &[StaleNote],
    gone: &[u64],
) -> Result<IndexedNotes> {
    let next = AtomicUsize::new(0);
    let threads = vec![(); if stale.len() < LARGE_UPDATE { 1 } else { 2 }];
    let shares = parallel::compute_long(&threads, |()| {
        let notes = std::iter::from_fn(|| stale.get(next.fetch_add(1, Ordering::Relaxed)));
        write_segments(index, vault, shelved, notes)
    });
    let mut all = IndexedNotes::default();
    for share in shares {
        let share = share?;
        all.notes += share.notes;
        all.unexpected += share.unexpected;
        all.segments.extend(share.segments);
        all.replaced.extend(share.replaced);
    }
    if all.notes + gone.len() > 0 {
        let options = IndexWriterOptions::builder()
            .num_worker_threads(1)
            .num_merge_threads(1);
        let mut writer: IndexWriter = index.writer_with_options(options.build())?;
        let mut merging = LogMergePolicy::default();
        merging.set_min_num_segments(SEGMENTS_TO_MERGE);
        writer.set_merge_policy(Box::new(merging));
        for &version in gone.iter().chain(&all.replaced) {
            writer.delete_term(Term::from_field_u64(Column::Version.id(), version));
        }
        for segment in all.segments.drain(..) {
            writer.add_segment(segment)?;
        }
        writer.commit()?;
        writer.wait_merging_threads()?;
    }
    Ok(all)
}

fn write_segments<'a>(
    index: &Index,
    vault: &Vault,
    shelved: &Shelved,
    notes: impl Iterator<Item = &'a StaleNote<'a>>,
) -> Result<IndexedNotes> {
    let (mut written, mut open) = (IndexedNotes::default(), None);
    for note in notes {
        let (text, content) = read(vault, shelved, note.entry);
        let version = version_key(note.key, content);
        written.unexpected += usize::from(version != note.wanted);
        if note.held == Some(version) {
            continue;
        }
        written.notes += 1;
        written.replaced.extend(note.held);
        for record in schema::records(note.key, version, &Document::new(&note.entry.path, text)) {
            let segment = match &mut open {
                Some(segment) => segment,
                None => open.insert(OpenSegment::new(index)?),
            };
            segment.add(record)?;
            if let Some(full) = open.take_if(|segment| segment.is_full()) {
                written.segments.push(full.close()?);
            }
        }
    }
    (written.segments).extend(open.map(OpenSegment::close).transpose()?);
    Ok(written)
}

/// A note that cannot be read has no text, and is still found by its name.
fn read(vault: &Vault, shelved: &Shelved, entry: &Entry) -> (String, Hash) {
    match (shelved.card(entry), entry.problem) {
        (Some(card), _) => (shelved.text(entry).unwrap_or_default(), card.version),
        (None, Some(_)) => (String::new(), entry.hash),
        (None, None) => {
            let bytes = vault.read(&entry.path).ok().flatten().unwrap_or_default();
            let content = Hash::of(&bytes);
            let text = String::from_utf8(bytes)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
            (text, content)
        }
    }
}

struct OpenSegment {
    segment: Segment,
    writer: SegmentWriter,
}

impl OpenSegment {
    fn new(index: &Index) -> Result<Self> {
        let segment = index.new_segment();
        let writer = SegmentWriter::for_segment(TABLE_MEMORY, segment.clone())?;
        Ok(Self { segment, writer })
    }

    fn add(&mut self, document: TantivyDocument) -> Result<()> {
        self.writer.add_document(AddOperation {
            opstamp: 0,
            document,
        })
    }

    fn is_full(&self) -> bool {
        self.writer.mem_usage() >= SEGMENT_MEMORY
    }

    fn close(self) -> Result<SegmentMeta> {
        let sections = self.writer.max_doc();
        self.writer.finalize()?;
        let meta = self.segment.with_max_doc(sections).meta().clone();
        meta.untrack_temp_docstore();
        Ok(meta)
    }
}
