//! The sections that one search may see, numbered across the index on disk and the draft's.
//!
//! Every count that ranking uses comes from here, and nothing outside the corpus is counted. So a
//! private note changes no score, and a draft ranks as it will once it is applied.

use std::ops::Range;

use tantivy::postings::{BlockSegmentPostings, Postings};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, Result, Searcher, SegmentReader, TERMINATED};

use super::Corpus;
use super::index;
use super::keys::{KeyMap, KeySet, note_key};
use super::language::{Family, TermLookup};
use super::schema::{Column, IndexField, Naming};
use super::tokens::stored_phrase;
use crate::vault::VaultPath;

pub(super) struct Collection {
    /// In path order. A note's number is its place here.
    pub notes: Vec<VaultPath>,
    /// Note by note, in the order written. A section's number is its place here.
    pub sections: Vec<RankedSection>,
    /// The number of each note's first section, and then the count of all.
    starts: Vec<u32>,
    segments: Vec<Segment>,
}

#[derive(Clone, Default)]
pub(super) struct RankedSection {
    pub note: u32,
    /// Its place in the note.
    pub ordinal: u32,
    /// Names its text, for its vector.
    pub passage: u64,
    /// How many words each [`IndexField`] has, in tantivy's one-byte code.
    pub lengths: [u8; 4],
}

struct Segment {
    reader: SegmentReader,
    /// The number of each document's section, or `UNSEEN`.
    numbers: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;

impl Segment {
    /// For now, each document has the number of its note.
    fn by_note(reader: &SegmentReader, places: &KeyMap<u32>) -> Result<Self> {
        let (note, mut numbers) = (
            Column::Note.of(reader)?,
            vec![UNSEEN; reader.max_doc() as usize],
        );
        for doc in reader.doc_ids_alive() {
            numbers[doc as usize] = places.get(&note(doc)).copied().unwrap_or(UNSEEN);
        }
        let reader = reader.clone();
        Ok(Self { reader, numbers })
    }

    /// Enters each document among `sections`, and gives it that number in place of its note's.
    fn enter(&mut self, starts: &[u32], sections: &mut [RankedSection]) -> Result<()> {
        let ordinal = Column::Ordinal.of(&self.reader)?;
        let passage = Column::Passage.of(&self.reader)?;
        let lengths = Column::Lengths.of(&self.reader)?;
        for (doc, number) in (0..)
            .zip(&mut self.numbers)
            .filter(|(_, note)| **note != UNSEEN)
        {
            let (note, ordinal) = (*number, ordinal(doc) as u32);
            *number = starts[note as usize] + ordinal;
            sections[*number as usize] = RankedSection {
                note,
                ordinal,
                passage: passage(doc),
                lengths: (lengths(doc) as u32).to_le_bytes(),
            };
        }
        Ok(())
    }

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

impl Collection {
    /// `places` has the number of each of the corpus's notes.
    pub(super) fn new(
        stored: &Searcher,
        mut places: KeyMap<u32>,
        corpus: &dyn Corpus,
    ) -> Result<Self> {
        let notes = corpus.notes().to_vec();
        let drafted: KeyMap<u32> = (corpus.drafted().iter())
            .filter_map(|path| places.remove_entry(&note_key(path)))
            .collect();
        let mut segments = Vec::new();
        for reader in stored.segment_readers() {
            segments.push(Segment::by_note(reader, &places)?);
        }
        if !drafted.is_empty() {
            let paths = drafted.values().map(|&number| &notes[number as usize]);
            let drafts = paths.filter_map(|path| Some((path, corpus.text(path)?)));
            for reader in index::of_drafts(drafts)?.segment_readers() {
                segments.push(Segment::by_note(reader, &drafted)?);
            }
        }

        let mut starts = vec![0; notes.len() + 1];
        for &note in segments.iter().flat_map(|segment| &segment.numbers) {
            if note != UNSEEN {
                starts[note as usize + 1] += 1;
            }
        }
        for note in 0..notes.len() {
            starts[note + 1] += starts[note];
        }
        let mut sections = vec![RankedSection::default(); starts[notes.len()] as usize];
        for segment in &mut segments {
            segment.enter(&starts, &mut sections)?;
        }
        Ok(Self {
            notes,
            sections,
            starts,
            segments,
        })
    }

    pub(super) fn sections_of(&self, note: u32) -> Range<usize> {
        self.starts[note as usize] as usize..self.starts[note as usize + 1] as usize
    }

    /// Calls `visit` with each section whose `field` holds a member of `family`, and the weighted count.
    pub(super) fn occurrences(
        &self,
        family: &Family,
        field: IndexField,
        mut visit: impl FnMut(usize, f32),
    ) -> Result<()> {
        let (term, is_start) = match family.lookup() {
            TermLookup::Term(term) => (term, false),
            TermLookup::Start(start) => (start, true),
            TermLookup::InRow(first, second) => {
                return self.phrase_occurrences(&[(0, first), (1, second)], field, visit);
            }
        };
        for segment in &self.segments {
            let inverted = segment.reader.inverted_index(field.id())?;
            let mut members = Vec::new();
            if is_start {
                // No UTF-8 text holds the byte 0xFF.
                let end = [term.as_bytes(), &[0xFF]].concat();
                let mut words = inverted.terms().range().ge(term).lt(end).into_stream()?;
                while let Some((word, info)) = words.next() {
                    let weight = str::from_utf8(word)
                        .ok()
                        .and_then(|word| family.weight(word));
                    members.extend(weight.map(|weight| (info.clone(), weight)));
                }
            } else {
                members.extend(inverted.terms().get(term)?.map(|info| (info, 1.0)));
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
    pub(super) fn phrase_occurrences(
        &self,
        phrase: &[(u32, &str)],
        field: IndexField,
        mut visit: impl FnMut(usize, f32),
    ) -> Result<()> {
        let phrase = stored_phrase(phrase);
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
    pub(super) fn named(&self, naming: Naming, name: &str) -> Result<Vec<usize>> {
        let (term, mut sections) = (naming.term(name), Vec::new());
        for segment in &self.segments {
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
    pub(super) fn indexed_count(&self) -> usize {
        self.segments
            .iter()
            .map(|segment| segment.reader.num_docs() as usize)
            .sum()
    }

    /// The passages of all those sections: other jobs may see what this one does not.
    pub(super) fn indexed_passages(&self) -> Result<KeySet> {
        let mut passages = KeySet::default();
        for Segment { reader, .. } in &self.segments {
            passages.extend(reader.doc_ids_alive().map(Column::Passage.of(reader)?));
        }
        Ok(passages)
    }

    /// The share of the notes whose body holds exactly `word`.
    pub(super) fn share_with(&self, word: &str) -> Result<f32> {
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
