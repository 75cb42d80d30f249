//! The tantivy index on disk: one document per section, brought up to date note by note.
//!
//! Each document carries hashes of its note's path and content, so the index itself tells what is stale,
//! whatever crashed or was restored. It stores no text, and is opened for one search at a time.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::{
    self, FAST, INDEXED, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::TokenizerManager;
use tantivy::{
    Index, IndexWriter, ReloadPolicy, Searcher, SegmentReader, TantivyDocument, TantivyError, Term,
};

use super::document::Document;
use super::words::{WordTokenizer, count_words, words};
use super::{Corpus, Update};
use crate::vault::{Hash, PathKey, Vault, VaultPath};

/// Part of the schema, so changing it rebuilds every index. Raise it when words or sections are cut differently.
const TOKENIZER: &str = "words-2";
/// For each thread. A second one is used from this many notes on.
const WRITER_MEMORY: usize = 24_000_000;
const LARGE_UPDATE: usize = 500;
/// One update takes in about this many bytes of documents, so that no search waits for a library.
const DOCUMENTS_AT_ONCE: usize = 2_000_000;

const NOTE: &str = "note";
const CONTENT: &str = "content";
const ORDINAL: &str = "ordinal";
const PASSAGE: &str = "passage";
const LENGTHS: &str = "lengths";
const NAMES: &str = "names";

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
    pub const ALL: [IndexField; 4] = [
        IndexField::Title,
        IndexField::Headings,
        IndexField::Tags,
        IndexField::Body,
    ];

    /// These fields come first in the schema, in this order.
    pub fn id(self) -> schema::Field {
        schema::Field::from_field_id(self as u32)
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
    fn key(self, name: &str) -> String {
        match self {
            Naming::File => format!("f{}", PathKey::of(name.trim()).as_str()),
            Naming::Alias => format!("a{}", PathKey::of(name.trim()).as_str()),
            Naming::Roughly => format!("r{}", words(name).join(" ")),
        }
    }

    pub fn term(self, schema: &Schema, name: &str) -> tantivy::Result<Term> {
        Ok(Term::from_field_text(
            schema.get_field(NAMES)?,
            &self.key(name),
        ))
    }
}

/// What the index holds about a section besides its words.
#[derive(Clone, Copy)]
pub(super) struct SectionRow {
    pub doc: u32,
    /// The [`note_key`].
    pub note: u64,
    pub content: u64,
    pub ordinal: u32,
    /// Names the section's text, for its vector.
    pub passage: u64,
    /// How many words each [`IndexField`] has, in tantivy's one-byte code.
    pub lengths: [u8; 4],
}

pub(super) fn note_key(path: &VaultPath) -> u64 {
    shorten(Hash::of(path.as_str()))
}

pub(super) fn shorten(hash: Hash) -> u64 {
    u128::from_be_bytes(hash.to_bytes()) as u64
}

/// The sections of a segment that have not been deleted.
pub(super) fn rows(
    segment: &SegmentReader,
) -> tantivy::Result<impl Iterator<Item = SectionRow> + '_> {
    let column = |name| segment.fast_fields().column_first_or_default::<u64>(name);
    let (note, content, ordinal, passage, lengths) = (
        column(NOTE)?,
        column(CONTENT)?,
        column(ORDINAL)?,
        column(PASSAGE)?,
        column(LENGTHS)?,
    );
    Ok(segment.doc_ids_alive().map(move |doc| SectionRow {
        doc,
        note: note.get_val(doc),
        content: content.get_val(doc),
        ordinal: ordinal.get_val(doc) as u32,
        passage: passage.get_val(doc),
        lengths: (lengths.get_val(doc) as u32).to_le_bytes(),
    }))
}

fn schema() -> Schema {
    let mut schema = Schema::builder();
    // With lengths of its own, tantivy builds a scoring table for every word, which we never use.
    let indexing = TextFieldIndexing::default()
        .set_fieldnorms(false)
        .set_tokenizer(TOKENIZER)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    for name in ["title", "headings", "tags", "body"] {
        schema.add_text_field(
            name,
            TextOptions::default().set_indexing_options(indexing.clone()),
        );
    }
    schema.add_text_field(NAMES, STRING);
    schema.add_u64_field(NOTE, FAST | INDEXED);
    for name in [CONTENT, ORDINAL, PASSAGE, LENGTHS] {
        schema.add_u64_field(name, FAST);
    }
    schema.build()
}

fn builder() -> tantivy::IndexBuilder {
    let tokenizers = TokenizerManager::default();
    tokenizers.register(TOKENIZER, WordTokenizer);
    Index::builder().schema(schema()).tokenizers(tokenizers)
}

fn searcher(index: &Index) -> tantivy::Result<Searcher> {
    Ok(index
        .reader_builder()
        .reload_policy(ReloadPolicy::Manual)
        .try_into()?
        .searcher())
}

/// Opens the index in `dir`, and indexes those notes of `corpus` that it lacks or has an old version of.
/// The caller holds the index lock. `verify` reads every byte, to find damage that left no other trace.
pub(super) fn refresh(
    dir: &Path,
    vault: &Vault,
    corpus: &dyn Corpus,
    verify: bool,
) -> tantivy::Result<(Searcher, Update)> {
    fs::create_dir_all(dir)?;
    let index = builder().open_or_create(tantivy::directory::MmapDirectory::open(dir)?)?;
    if (verify || touched_since_commit(dir)?) && !index.validate_checksum()?.is_empty() {
        return Err(TantivyError::InternalError(
            "a file fails its checksum".into(),
        ));
    }
    let before = searcher(&index)?;
    let mut indexed = HashMap::new();
    for segment in before.segment_readers() {
        indexed.extend(rows(segment)?.map(|row| (row.note, row.content)));
    }

    // A note that this corpus may not see stays as it is, for the jobs that may.
    let searchable: HashSet<&VaultPath> = corpus.notes().iter().collect();
    let (mut stale, mut taken, mut left) = (Vec::new(), 0, 0);
    for entry in corpus.snapshot().entries() {
        let content = indexed.remove(&note_key(&entry.path));
        let card = corpus.shelved().card(entry);
        let version = card.map_or(entry.hash, |card| card.version);
        if content == Some(shorten(version)) || !searchable.contains(&entry.path) {
            continue;
        }
        if card.is_some() && taken >= DOCUMENTS_AT_ONCE {
            left += 1;
            continue;
        }
        taken += card.map_or(0, |card| card.bytes);
        stale.push((entry, content));
    }
    let mut update = Update {
        removed: indexed.len(),
        left,
        ..Update::default()
    };
    let mut changes = IndexWrites {
        index: &index,
        threads: if stale.len() < LARGE_UPDATE { 1 } else { 2 },
        writer: None,
    };
    for gone in indexed.into_keys() {
        changes.remove(gone)?;
    }
    for (entry, old_content) in stale {
        // A note that cannot be read is still found by its name, and tried again at the next search.
        let (bytes, content) = match (corpus.shelved().card(entry), entry.problem) {
            (Some(card), _) => {
                let text = corpus.shelved().text(entry).unwrap_or_default();
                (text.into_bytes(), card.version)
            }
            (None, Some(_)) => (Vec::new(), entry.hash),
            (None, None) => {
                let bytes = vault.read(&entry.path).ok().flatten().unwrap_or_default();
                let content = Hash::of(&bytes);
                (bytes, content)
            }
        };
        if old_content == Some(shorten(content)) {
            continue;
        }
        if old_content.is_some() {
            changes.remove(note_key(&entry.path))?;
        }
        let document = Document::new(&entry.path, String::from_utf8_lossy(&bytes).into_owned());
        for section in sections(before.schema(), &entry.path, &document, content)? {
            changes.writer()?.add_document(section)?;
        }
        update.indexed += 1;
    }
    let Some(mut writer) = changes.writer else {
        return Ok((before, update));
    };
    writer.commit()?;
    writer.wait_merging_threads()?;
    Ok((searcher(&index)?, update))
}

/// An index in memory of the notes as a draft has them.
pub(super) fn of_drafts(
    drafts: impl Iterator<Item = (VaultPath, String)>,
) -> tantivy::Result<Searcher> {
    let schema = schema();
    let mut writer = builder()
        .single_segment_index_writer(tantivy::directory::RamDirectory::create(), 1_000_000)?;
    for (path, text) in drafts {
        let content = Hash::of(&text);
        for section in sections(&schema, &path, &Document::new(&path, text), content)? {
            writer.add_document(section)?;
        }
    }
    searcher(&writer.finalize()?)
}

/// Opens a writer only when there is something to write, so that a search of a fresh index writes nothing.
struct IndexWrites<'a> {
    index: &'a Index,
    threads: usize,
    writer: Option<IndexWriter>,
}

impl IndexWrites<'_> {
    fn writer(&mut self) -> tantivy::Result<&mut IndexWriter> {
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => {
                let options = tantivy::indexer::IndexWriterOptions::builder()
                    .memory_budget_per_thread(WRITER_MEMORY)
                    .num_worker_threads(self.threads)
                    .num_merge_threads(1);
                self.index.writer_with_options(options.build())?
            }
        };
        Ok(self.writer.insert(writer))
    }

    fn remove(&mut self, note: u64) -> tantivy::Result<()> {
        let term = Term::from_field_u64(self.index.schema().get_field(NOTE)?, note);
        self.writer()?.delete_term(term);
        Ok(())
    }
}

fn sections(
    schema: &Schema,
    path: &VaultPath,
    document: &Document,
    content: Hash,
) -> tantivy::Result<Vec<TantivyDocument>> {
    let mut sections = Vec::new();
    for (ordinal, section) in document.sections.iter().enumerate() {
        let mut fields = TantivyDocument::new();
        let mut lengths = [0; 4];
        let mut add = |field: IndexField, text: &str| {
            lengths[field as usize] += count_words(text);
            fields.add_text(field.id(), text);
        };
        document
            .titles()
            .for_each(|title| add(IndexField::Title, title));
        section
            .headings
            .iter()
            .for_each(|heading| add(IndexField::Headings, heading));
        document
            .tags
            .iter()
            .for_each(|tag| add(IndexField::Tags, tag));
        add(IndexField::Body, document.text_of(section));
        let lengths = u32::from_le_bytes(lengths.map(FieldNormReader::fieldnorm_to_id));
        fields.add_u64(schema.get_field(LENGTHS)?, lengths.into());
        if ordinal == 0 {
            let names = schema.get_field(NAMES)?;
            fields.add_text(names, Naming::File.key(&document.name));
            for alias in &document.aliases {
                fields.add_text(names, Naming::Alias.key(alias));
            }
            for name in document.titles().chain(section.headings.first()) {
                fields.add_text(names, Naming::Roughly.key(name));
            }
        }
        fields.add_u64(schema.get_field(NOTE)?, note_key(path));
        fields.add_u64(schema.get_field(CONTENT)?, shorten(content));
        fields.add_u64(schema.get_field(ORDINAL)?, ordinal as u64);
        fields.add_u64(
            schema.get_field(PASSAGE)?,
            shorten(Hash::of(document.passage(section))),
        );
        sections.push(fields);
    }
    Ok(sections)
}

/// Whether anything wrote to a segment's file after the commit that made it. Tantivy never does.
fn touched_since_commit(dir: &Path) -> std::io::Result<bool> {
    let committed = fs::metadata(dir.join("meta.json"))?.modified()?;
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".")
            && entry.metadata()?.modified()? > committed
        {
            return Ok(true);
        }
    }
    Ok(false)
}
