//! The sections that one search may see, numbered across the index on disk and the draft's.
//!
//! Every count that ranking uses comes from here, and nothing outside the corpus is counted. So a
//! private note changes no score, and a draft ranks as it will once it is applied.

use std::collections::{HashMap, HashSet};

use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::{BlockSegmentPostings, Postings};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, Result, Searcher, SegmentReader, TERMINATED, Term};

use super::Corpus;
use super::index::{self, IndexField, Naming};
use super::language::Family;
use crate::vault::VaultPath;

pub(super) struct Collection<'a> {
    /// A note's number is its place here.
    pub notes: &'a [VaultPath],
    /// A section's number is its place here.
    pub sections: Vec<RankedSection>,
    segments: Vec<Segment>,
}

pub(super) struct RankedSection {
    pub note: u32,
    /// Its place in the note.
    pub ordinal: u32,
    /// Names its text, for its vector.
    pub passage: u64,
    /// How many words each [`IndexField`] has, in tantivy's one-byte code.
    lengths: [u8; 4],
}

impl RankedSection {
    pub fn length(&self, field: IndexField) -> f32 {
        FieldNormReader::id_to_fieldnorm(self.lengths[field as usize]) as f32
    }
}

struct Segment {
    reader: SegmentReader,
    /// The number of each document's section, or `UNSEEN`.
    numbers: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;

impl Segment {
    fn section(&self, doc: u32) -> Option<usize> {
        self.numbers
            .get(doc as usize)
            .filter(|&&number| number != UNSEEN)
            .map(|&number| number as usize)
    }

    fn visit(&self, postings: &mut BlockSegmentPostings, mut visit: impl FnMut(usize, f32)) {
        while !postings.docs().is_empty() {
            for (place, &doc) in postings.docs().iter().enumerate() {
                if let Some(section) = self.section(doc) {
                    visit(section, postings.freq(place) as f32);
                }
            }
            postings.advance();
        }
    }
}

impl<'a> Collection<'a> {
    pub fn new(stored: &Searcher, corpus: &'a dyn Corpus) -> Result<Self> {
        let drafted: HashSet<VaultPath> = corpus.drafted().into_iter().collect();
        let notes = corpus.notes();
        let (mut as_drafted, mut as_stored) = (HashMap::new(), HashMap::with_capacity(notes.len()));
        for (number, path) in notes.iter().enumerate() {
            let numbers = if drafted.contains(path) {
                &mut as_drafted
            } else {
                &mut as_stored
            };
            numbers.insert(index::note_key(path), number as u32);
        }
        let mut collection = Self {
            notes,
            sections: Vec::new(),
            segments: Vec::new(),
        };
        collection.add(stored, &as_stored)?;
        if !as_drafted.is_empty() {
            let drafts = notes
                .iter()
                .filter(|path| drafted.contains(path))
                .filter_map(|path| Some((path.clone(), corpus.text(path)?)));
            collection.add(&index::of_drafts(drafts)?, &as_drafted)?;
        }
        Ok(collection)
    }

    fn add(&mut self, searcher: &Searcher, notes: &HashMap<u64, u32>) -> Result<()> {
        for reader in searcher.segment_readers() {
            let mut numbers = vec![UNSEEN; reader.max_doc() as usize];
            for row in index::rows(reader)? {
                if let Some(&note) = notes.get(&row.note) {
                    numbers[row.doc as usize] = self.sections.len() as u32;
                    self.sections.push(RankedSection {
                        note,
                        ordinal: row.ordinal,
                        passage: row.passage,
                        lengths: row.lengths,
                    });
                }
            }
            self.segments.push(Segment {
                reader: reader.clone(),
                numbers,
            });
        }
        Ok(())
    }

    /// Calls `visit` with each section whose `field` holds a member of `family`, and the weighted count.
    pub fn occurrences(
        &self,
        family: &Family,
        field: IndexField,
        mut visit: impl FnMut(usize, f32),
    ) -> Result<()> {
        for segment in &self.segments {
            let inverted = segment.reader.inverted_index(field.id())?;
            let mut members = Vec::new();
            match family.start() {
                None => {
                    members.extend(inverted.terms().get(family.word())?.map(|info| (info, 1.0)))
                }
                Some(start) => {
                    // No UTF-8 text holds the byte 0xFF.
                    let end = [start.as_bytes(), &[0xFF]].concat();
                    let mut words = inverted.terms().range().ge(start).lt(end).into_stream()?;
                    while let Some((word, info)) = words.next() {
                        let weight = str::from_utf8(word)
                            .ok()
                            .and_then(|word| family.weight(word));
                        members.extend(weight.map(|weight| (info.clone(), weight)));
                    }
                }
            }
            for (info, weight) in members {
                let mut postings = inverted
                    .read_block_postings_from_terminfo(&info, IndexRecordOption::WithFreqs)?;
                segment.visit(&mut postings, |section, count| {
                    visit(section, count * weight)
                });
            }
        }
        Ok(())
    }

    /// Calls `visit` with each section whose `field` holds these words at these distances, and the count.
    pub fn phrase_occurrences(
        &self,
        phrase: &[(u32, &str)],
        field: IndexField,
        mut visit: impl FnMut(usize, f32),
    ) -> Result<()> {
        let span = phrase
            .iter()
            .map(|(position, _)| *position)
            .max()
            .unwrap_or(0);
        for segment in &self.segments {
            let inverted = segment.reader.inverted_index(field.id())?;
            let infos = phrase.iter().map(|(position, word)| {
                Ok(inverted
                    .terms()
                    .get(word)?
                    .map(|info| (span - position, info)))
            });
            let Some(mut infos) = infos.collect::<Result<Option<Vec<_>>>>()? else {
                continue;
            };
            infos.sort_by_key(|(_, info)| info.doc_freq);
            let mut lists = Vec::new();
            for (offset, info) in infos {
                lists.push((
                    offset,
                    inverted.read_postings_from_terminfo(
                        &info,
                        IndexRecordOption::WithFreqsAndPositions,
                    )?,
                ));
            }
            let Some(((rarest_offset, rarest), others)) = lists.split_first_mut() else {
                continue;
            };
            let (mut starts, mut positions) = (Vec::new(), Vec::new());
            while rarest.doc() != TERMINATED {
                let doc = rarest.doc();
                let mut has_all = || {
                    others
                        .iter_mut()
                        .all(|(_, list)| list.doc() <= doc && list.seek(doc) == doc)
                };
                if let Some(section) = segment.section(doc).filter(|_| has_all()) {
                    rarest.positions_with_offset(*rarest_offset, &mut starts);
                    for (offset, list) in others.iter_mut() {
                        list.positions_with_offset(*offset, &mut positions);
                        starts.retain(|start| positions.binary_search(start).is_ok());
                    }
                    if !starts.is_empty() {
                        visit(section, starts.len() as f32);
                    }
                }
                rarest.advance();
            }
        }
        Ok(())
    }

    /// The first sections of the notes that are called `name`.
    pub fn named(&self, naming: Naming, name: &str) -> Result<Vec<usize>> {
        let mut sections = Vec::new();
        for segment in &self.segments {
            let term: Term = naming.term(segment.reader.schema(), name)?;
            let postings = segment
                .reader
                .inverted_index(term.field())?
                .read_block_postings(&term, IndexRecordOption::Basic)?;
            if let Some(mut postings) = postings {
                segment.visit(&mut postings, |section, _| sections.push(section));
            }
        }
        Ok(sections)
    }

    /// How many sections are indexed, seen or not.
    pub fn indexed_count(&self) -> usize {
        self.segments
            .iter()
            .map(|segment| segment.reader.num_docs() as usize)
            .sum()
    }

    /// The passages of all those sections: other jobs may see what this one does not.
    pub fn indexed_passages(&self) -> Result<HashSet<u64>> {
        let mut passages = HashSet::new();
        for segment in &self.segments {
            passages.extend(index::rows(&segment.reader)?.map(|row| row.passage));
        }
        Ok(passages)
    }

    /// The share of the notes whose body holds exactly `word`.
    pub fn share_with(&self, word: &str) -> Result<f32> {
        let (mut seen, mut count) = (vec![false; self.notes.len()], 0);
        self.occurrences(&Family::exactly(word), IndexField::Body, |section, _| {
            count += usize::from(!std::mem::replace(
                &mut seen[self.sections[section].note as usize],
                true,
            ));
        })?;
        Ok(count as f32 / self.notes.len().max(1) as f32)
    }
}
