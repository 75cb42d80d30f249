//! BM25F over sections, and over whole notes so that words spread across sections add up.

use tantivy::Result;
use tantivy::fieldnorm::FieldNormReader;

use super::collection::Collection;
use super::language::Family;
use super::schema::IndexField;

/// How slowly repeats of a word stop counting.
const K1: f32 = 1.5;

impl IndexField {
    fn weight(self) -> f32 {
        match self {
            IndexField::Title => 4.0,
            IndexField::Headings | IndexField::Tags => 2.0,
            IndexField::Body => 1.0,
        }
    }

    /// What one occurrence counts in a field `relative_length` times as long as the average.
    fn count(self, relative_length: f32) -> f32 {
        let b = if self == IndexField::Body { 0.75 } else { 0.5 };
        self.weight() / (1.0 - b + b * relative_length)
    }
}

/// A score for each section and each note of a collection.
pub(super) struct Scores {
    pub sections: Vec<f32>,
    pub notes: Vec<f32>,
}

impl Scores {
    pub(super) fn zero(collection: &Collection) -> Self {
        Self {
            sections: vec![0.0; collection.sections.len()],
            notes: vec![0.0; collection.notes.len()],
        }
    }

    pub(super) fn add(&mut self, matches: &Matches, weight: f32) {
        let weight = weight * matches.rarity;
        for (scores, counts) in [
            (&mut self.sections, &matches.sections),
            (&mut self.notes, &matches.notes),
        ] {
            for &(number, count) in counts {
                scores[number as usize] += weight * count / (K1 + count);
            }
        }
    }
}

/// Where one word or phrase occurs, with counts weighted by field and length.
pub(super) struct Matches {
    /// Its inverse document frequency.
    pub rarity: f32,
    sections: Vec<(u32, f32)>,
    notes: Vec<(u32, f32)>,
}

impl Matches {
    pub(super) fn sections(&self) -> impl Iterator<Item = usize> {
        self.sections.iter().map(|&(section, _)| section as usize)
    }

    pub(super) fn note_count(&self) -> usize {
        self.notes.len()
    }
}

/// What one occurrence of a word counts, which depends on the length of the text around it.
pub(super) struct Norms {
    /// For each [`IndexField`], by the code of its length.
    by_length: Box<[[f32; 256]; 4]>,
    /// In the body of each note as a whole.
    by_note: Vec<f32>,
}

impl Norms {
    pub(super) fn of(collection: &Collection) -> Self {
        let length = |code: u8| FieldNormReader::id_to_fieldnorm(code) as f32;
        let mut note_lengths = vec![0.0; collection.notes.len()];
        for section in &collection.sections {
            note_lengths[section.note as usize] +=
                length(section.lengths[IndexField::Body as usize]);
        }
        let average_note = average(note_lengths.iter().copied());
        let by_length = IndexField::ALL.map(|field| {
            let sections = collection.sections.iter();
            let average = average(sections.map(|section| length(section.lengths[field as usize])));
            std::array::from_fn(|code| field.count(length(code as u8) / average))
        });
        Self {
            by_length: Box::new(by_length),
            by_note: (note_lengths.iter())
                .map(|length| IndexField::Body.count(length / average_note))
                .collect(),
        }
    }
}

pub(super) struct Scorer<'a> {
    collection: &'a Collection,
    norms: &'a Norms,
    section_tally: ScoreSums,
    note_tally: ScoreSums,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(collection: &'a Collection, norms: &'a Norms) -> Self {
        Self {
            collection,
            norms,
            section_tally: ScoreSums::new(collection.sections.len()),
            note_tally: ScoreSums::new(collection.notes.len()),
        }
    }

    pub(super) fn word(&mut self, family: &Family) -> Result<Matches> {
        for field in IndexField::ALL {
            self.collection
                .occurrences(family, field, |section, count| {
                    self.tally(field, section, count)
                })?;
        }
        Ok(self.take())
    }

    pub(super) fn phrase(&mut self, phrase: &[(u32, &str)]) -> Result<Matches> {
        for field in IndexField::ALL {
            self.collection
                .phrase_occurrences(phrase, field, |section, count| {
                    self.tally(field, section, count)
                })?;
        }
        Ok(self.take())
    }

    fn tally(&mut self, field: IndexField, number: usize, count: f32) {
        let section = &self.collection.sections[number];
        let length = usize::from(section.lengths[field as usize]);
        let weighted = count * self.norms.by_length[field as usize][length];
        self.section_tally.add(number as u32, weighted);
        if field == IndexField::Body {
            self.note_tally.add(
                section.note,
                count * self.norms.by_note[section.note as usize],
            );
        } else if section.ordinal == 0 {
            // Every section repeats the note's title and tags, and its own headings are in its body.
            self.note_tally.add(section.note, weighted);
        }
    }

    fn take(&mut self) -> Matches {
        let (sections, notes) = (self.section_tally.take(), self.note_tally.take());
        let (all, having) = (self.collection.notes.len() as f32, notes.len() as f32);
        Matches {
            rarity: (1.0 + (all - having + 0.5) / (having + 0.5)).ln(),
            sections,
            notes,
        }
    }
}

/// The mean of the lengths that are not zero.
fn average(lengths: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = lengths
        .filter(|&length| length > 0.0)
        .fold((0.0, 0.0), |(sum, count), length| {
            (sum + f64::from(length), count + 1.0)
        });
    if count == 0.0 {
        1.0
    } else {
        (sum / count) as f32
    }
}

/// Sums by number, emptied in time proportional to what was added.
struct ScoreSums {
    sums: Vec<f32>,
    touched: Vec<u32>,
}

impl ScoreSums {
    fn new(size: usize) -> Self {
        Self {
            sums: vec![0.0; size],
            touched: Vec::new(),
        }
    }

    fn add(&mut self, number: u32, amount: f32) {
        let sum = &mut self.sums[number as usize];
        if *sum == 0.0 {
            self.touched.push(number);
        }
        *sum += amount;
    }

    fn take(&mut self) -> Vec<(u32, f32)> {
        self.touched
            .drain(..)
            .map(|number| (number, std::mem::take(&mut self.sums[number as usize])))
            .collect()
    }
}
