//! The part of a search that does not depend on the query, kept for as long as nothing changes.

use std::path::Path;

use tantivy::Result;

use super::Corpus;
use super::bm25::Norms;
use super::collection::Collection;
use super::index::IndexFiles;
use super::language::Languages;
use crate::catalog::NoteMeta;
use crate::vault::{Hash, VaultPath};

pub(super) struct Prepared {
    pub collection: Collection,
    pub norms: Norms,
    pub languages: Languages,
    /// How many documents have their text, but are not in the index yet.
    pub unindexed: usize,
    /// `None` if it is good for one search only.
    basis: Option<PreparedFrom>,
}

/// What it was made from, besides the collection's notes.
struct PreparedFrom {
    sequence: u64,
    files: IndexFiles,
    /// A document's text can change while its file does not.
    documents: Vec<(VaultPath, Option<Hash>)>,
}

impl Prepared {
    /// `settled` are the files of the index, if that is up to date.
    pub(super) fn new(
        collection: Collection,
        corpus: &dyn Corpus,
        settled: Option<IndexFiles>,
        unindexed: usize,
    ) -> Result<Self> {
        let documents = (corpus
            .notes()
            .iter()
            .filter(|path| !NoteMeta::applies_to(path)))
        .map(|path| (path.clone(), text_version(corpus, path)));
        Ok(Self {
            norms: Norms::of(&collection),
            languages: Languages::detect(|word| collection.share_with(word))?,
            collection,
            unindexed,
            basis: settled
                .filter(|_| corpus.drafted().is_empty())
                .map(|files| PreparedFrom {
                    sequence: corpus.snapshot().sequence(),
                    files,
                    documents: documents.collect(),
                }),
        })
    }

    /// Whether preparing for `corpus` from the index in `dir` would give the same.
    pub(super) fn serves(&self, corpus: &dyn Corpus, dir: &Path) -> bool {
        self.basis.as_ref().is_some_and(|basis| {
            basis.sequence == corpus.snapshot().sequence()
                && corpus.drafted().is_empty()
                && self.collection.notes == corpus.notes()
                && (basis.documents.iter()).all(|(path, old)| text_version(corpus, path) == *old)
                && IndexFiles::of(dir).is_ok_and(|files| files == basis.files)
        })
    }
}

fn text_version(corpus: &dyn Corpus, path: &VaultPath) -> Option<Hash> {
    let card = corpus.shelved().card(corpus.snapshot().exact(path)?)?;
    Some(card.version)
}
