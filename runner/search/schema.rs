//! What the tantivy index holds: one document per section, with its words and hashes but no text.

use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::{
    FAST, Field, IndexRecordOption, NumericOptions, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::TokenizerManager;
use tantivy::{Index, IndexBuilder, IndexSettings, Result, SegmentReader, TantivyDocument, Term};

use super::document::{Document, Section};
use super::keys::shorten;
use super::tokens::IndexTokenizer;
use super::words::{count_words, words};
use crate::vault::{Hash, PathKey};

/// Part of the schema, so changing it rebuilds every index. Raise it when words or sections are cut differently.
const TOKENIZER: &str = "words-3";
/// It follows the [`IndexField`]s, and the [`Column`]s follow it.
const NAMES: Field = Field::from_field_id(IndexField::ALL.len() as u32);

/// The parts of a section that words are looked up in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IndexField {
    /// File name, `title` property and aliases.
    Title,
    Headings,
    Tags,
    Body,
}

impl IndexField {
    pub(super) const ALL: [Self; 4] = [Self::Title, Self::Headings, Self::Tags, Self::Body];

    /// These fields come first in the schema, in this order.
    pub(super) fn id(self) -> Field {
        Field::from_field_id(self as u32)
    }

    fn name(self) -> &'static str {
        ["title", "headings", "tags", "body"][self as usize]
    }
}

/// The numbers that the index holds about each section.
#[derive(Clone, Copy)]
pub(super) enum Column {
    /// The [`note_key`](super::keys::note_key).
    Note,
    /// The [`version_key`](super::keys::version_key).
    Version,
    /// Its place in the note.
    Ordinal,
    /// Names its text, for its vector.
    Passage,
    /// How many words each [`IndexField`] has, in tantivy's one-byte code.
    Lengths,
}

impl Column {
    const ALL: [Self; 5] = [
        Self::Note,
        Self::Version,
        Self::Ordinal,
        Self::Passage,
        Self::Lengths,
    ];

    pub(super) fn id(self) -> Field {
        Field::from_field_id(NAMES.field_id() + 1 + self as u32)
    }

    fn name(self) -> &'static str {
        ["note", "version", "ordinal", "passage", "lengths"][self as usize]
    }

    /// Gives the value for a document of `segment`.
    pub(super) fn of(self, segment: &SegmentReader) -> Result<impl Fn(u32) -> u64> {
        let values = (segment.fast_fields()).column_first_or_default::<u64>(self.name())?;
        Ok(move |doc| values.get_val(doc))
    }
}

/// The ways in which a whole query can be a note's name.
#[derive(Clone, Copy)]
pub(super) enum Naming {
    File,
    Alias,
    /// Either, or the opening heading, but for punctuation and accents.
    Roughly,
}

impl Naming {
    fn key(self, name: &str) -> u64 {
        shorten(Hash::of(match self {
            Naming::File => format!("f{}", PathKey::of(name.trim()).as_str()),
            Naming::Alias => format!("a{}", PathKey::of(name.trim()).as_str()),
            Naming::Roughly => format!("r{}", words(name).join(" ")),
        }))
    }

    pub(super) fn term(self, name: &str) -> Term {
        Term::from_field_u64(NAMES, self.key(name))
    }
}

pub(super) fn builder() -> IndexBuilder {
    let mut schema = Schema::builder();
    // With lengths of its own, tantivy builds a scoring table for every word, which we never use.
    let indexing = TextFieldIndexing::default()
        .set_fieldnorms(false)
        .set_tokenizer(TOKENIZER)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    for field in IndexField::ALL {
        let options = TextOptions::default().set_indexing_options(indexing.clone());
        schema.add_text_field(field.name(), options);
    }
    let term = || NumericOptions::default().set_indexed();
    schema.add_u64_field("names", term());
    for column in Column::ALL {
        match column {
            Column::Version => schema.add_u64_field(column.name(), term().set_fast()),
            _ => schema.add_u64_field(column.name(), FAST),
        };
    }
    let tokenizers = TokenizerManager::new();
    tokenizers.register(TOKENIZER, IndexTokenizer);
    // Tantivy asks for it on behalf of the fields that hold numbers.
    tokenizers.register("default", IndexTokenizer);
    let settings = IndexSettings {
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    };
    Index::builder()
        .schema(schema.build())
        .settings(settings)
        .tokenizers(tokenizers)
}

/// What is indexed for each section of a note.
pub(super) fn records(
    note: u64,
    version: u64,
    document: &Document,
) -> impl Iterator<Item = TantivyDocument> {
    (document.sections.iter().zip(0..)).map(move |(section, ordinal)| {
        let mut record = TantivyDocument::new();
        let lengths = add_words(&mut record, document, section);
        if ordinal == 0 {
            add_names(&mut record, document, section);
        }
        for column in Column::ALL {
            let value = match column {
                Column::Note => note,
                Column::Version => version,
                Column::Ordinal => ordinal,
                Column::Passage => shorten(Hash::of(document.passage(section))),
                Column::Lengths => u32::from_le_bytes(lengths).into(),
            };
            record.add_u64(column.id(), value);
        }
        record
    })
}

/// Returns the [`Column::Lengths`].
fn add_words(record: &mut TantivyDocument, document: &Document, section: &Section) -> [u8; 4] {
    let mut lengths = [0; 4];
    let mut add = |field: IndexField, text: &str| {
        lengths[field as usize] += count_words(text);
        record.add_text(field.id(), text);
    };
    for title in document.titles() {
        add(IndexField::Title, title);
    }
    for heading in &section.headings {
        add(IndexField::Headings, heading);
    }
    for tag in &document.tags {
        add(IndexField::Tags, tag);
    }
    add(IndexField::Body, document.text_of(section));
    lengths.map(FieldNormReader::fieldnorm_to_id)
}

fn add_names(record: &mut TantivyDocument, document: &Document, first: &Section) {
    record.add_u64(NAMES, Naming::File.key(&document.name));
    for alias in &document.aliases {
        record.add_u64(NAMES, Naming::Alias.key(alias));
    }
    for name in document.titles().chain(first.headings.first()) {
        record.add_u64(NAMES, Naming::Roughly.key(name));
    }
}
