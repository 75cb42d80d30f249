//! Gets vectors for a query and for the sections that have none yet.
//!
//! Only text that the corpus shows is ever sent. Vectors are named by their passage, so a section that
//! merely moved is not paid for again.

use std::fmt;
use std::io;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::collection::Collection;
use super::document::Document;
use super::keys::KeySet;
use super::similarity::Similarity;
use super::vectors::{Vector, VectorFile};
use super::{Corpus, Search};
use crate::gateway::{GatewayError, Money, Payer};
use crate::providers::{ModelRef, Purpose};
use crate::store::{Lock, StoreError};

/// Vectors are saved after each group, so an interrupted build loses little.
const GROUP: usize = 32;
/// What one search embeds when nobody is there to see the estimate.
const UNATTENDED_SECTIONS: usize = 256;
/// And what share of the run's remaining budget it may spend on that.
const UNATTENDED_SHARE: f64 = 0.2;
/// It starts no further group after this long.
const UNATTENDED_TIME: Duration = Duration::from_secs(20);
/// Enough for a small machine to load its model.
const QUERY_TIME: Duration = Duration::from_secs(45);
const LONGEST_QUERY: usize = 2_000;
/// How long a search waits for another that is embedding, before it makes do with what there is.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why vectors could not be fetched or kept.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EmbeddingError {
    #[error(transparent)]
    Gateway(#[from] GatewayError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the vectors could not be stored: {0}")]
    Io(#[from] io::Error),
    #[error("it gave no answer within {} seconds", QUERY_TIME.as_secs())]
    Silent,
    #[error("the config has a new restriction")]
    RulesChanged,
}

/// Sections that have no vector yet.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Backlog {
    pub sections: usize,
    pub model: ModelRef,
    pub cost: Money,
    /// Whether the model's price is known. If not, `cost` is deliberately high.
    pub priced: bool,
}

impl fmt::Display for Backlog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            sections,
            model,
            cost,
            ..
        } = self;
        write!(
            f,
            "{sections} sections to embed with {model}, for an estimated {cost}"
        )?;
        if !self.priced {
            f.write_str(
                " (a deliberately high guess; set the model's price under `prices` in the config)",
            )?;
        }
        Ok(())
    }
}

/// Somebody who watches vectors being built.
pub(crate) trait Observer: Send + Sync {
    /// Called before the first request.
    fn starting(&self, backlog: &Backlog);
    fn embedded(&self, sections: usize);
}

pub(super) struct Embedder<'a> {
    pub search: &'a Search,
    pub model: &'a ModelRef,
    pub payer: &'a Payer,
    pub collection: &'a Collection,
    pub corpus: &'a dyn Corpus,
}

impl Embedder<'_> {
    fn file(&self) -> VectorFile {
        VectorFile::of(self.model, self.search.store.dir())
    }

    /// Whatever kept a section from getting a vector is added to `notices`.
    pub(super) async fn compare(
        &self,
        query: &str,
        notices: &mut Vec<String>,
    ) -> Result<Similarity, EmbeddingError> {
        let query = [query.chars().take(LONGEST_QUERY).collect()];
        let request = self
            .search
            .gateway
            .embed(self.payer, self.model, &query, Purpose::Query);
        let query = tokio::time::timeout(QUERY_TIME, request)
            .await
            .map_err(|_| EmbeddingError::Silent)??;
        let query = Vector::new(query.first().map_or(&[], Vec::as_slice));
        // Taken before the scan, so that what is missing then is still missing when we pay for it.
        let lock = tokio::time::timeout(PATIENCE, self.lock())
            .await
            .ok()
            .transpose()?;
        let mut cosines = self.file().cosines(&query)?;

        let mut missing = self.missing(|passage| cosines.contains_key(&passage));
        if let Some(lock) = lock {
            let now = self.affordable(&missing)?;
            let deadline = self
                .search
                .observer
                .is_none()
                .then(|| Instant::now() + UNATTENDED_TIME);
            let mut settled = KeySet::default();
            let keep = |passage, vector: Option<&Vector>| {
                settled.insert(passage);
                cosines.extend(vector.map(|vector| (passage, query.cosine(vector))));
            };
            if let Err(error) = self.embed(&missing[..now], &lock, deadline, keep).await {
                notices.push(format!("Embedding stopped: {error}"));
            }
            missing.retain(|&number| !settled.contains(&self.collection.sections[number].passage));
            self.compact(cosines.len(), &lock)?;
        }
        if !missing.is_empty() {
            let backlog = self.backlog(&missing);
            notices.push(format!("Some notes were searched by keywords only: {backlog}. Each search embeds more; `vaultrun index` embeds all."));
        }

        Ok(Similarity::new(
            self.file(),
            query,
            &cosines,
            self.collection,
        ))
    }

    /// Embeds every section that has no vector, and returns how many those were.
    pub(super) async fn complete(&self) -> Result<usize, EmbeddingError> {
        let lock = self.lock().await?;
        let stored = self.file().keys()?;
        let missing = self.missing(|passage| stored.contains(&passage));
        let mut embedded = 0;
        let count = |_, vector: Option<&Vector>| embedded += usize::from(vector.is_some());
        self.embed(&missing, &lock, None, count).await?;
        self.compact(stored.len(), &lock)?;
        Ok(embedded)
    }

    pub(super) fn estimate(&self) -> Result<Backlog, EmbeddingError> {
        let stored = self.file().keys()?;
        Ok(self.backlog(&self.missing(|passage| stored.contains(&passage))))
    }

    async fn lock(&self) -> Result<Lock, StoreError> {
        self.search.lock("vectors").await
    }

    /// How many of `missing` a search embeds. Unwatched, it must leave the run time and money for its job.
    fn affordable(&self, missing: &[usize]) -> Result<usize, StoreError> {
        if self.search.observer.is_some() || missing.is_empty() {
            return Ok(missing.len());
        }
        let left = self.search.gateway.left_for_run(self.payer)?.dollars();
        let mut count = missing.len().min(UNATTENDED_SECTIONS);
        while count > 0 && self.backlog(&missing[..count]).cost.dollars() > left * UNATTENDED_SHARE
        {
            count /= 2;
        }
        Ok(count)
    }

    /// One section for each passage that has no vector.
    fn missing(&self, is_stored: impl Fn(u64) -> bool) -> Vec<usize> {
        let mut seen = KeySet::default();
        let sections = self.collection.sections.iter().enumerate();
        sections
            .filter(|(_, section)| !is_stored(section.passage) && seen.insert(section.passage))
            .map(|(number, _)| number)
            .collect()
    }

    /// Sizes come from the catalogue, so that an estimate reads no note.
    fn backlog(&self, missing: &[usize]) -> Backlog {
        let size = |&number: &usize| {
            let note = self.collection.sections[number].note;
            let path = &self.collection.notes[note as usize];
            let bytes = self.corpus.snapshot().get(path).map_or(0, |entry| {
                let card = self.corpus.shelved().card(entry);
                card.map_or(entry.stat.size, |card| card.bytes as u64)
            });
            path.name().len() as u64 + bytes / self.collection.sections_of(note).len() as u64
        };
        let estimate = self
            .search
            .gateway
            .estimate_embedding(self.model, missing.iter().map(size).sum());
        Backlog {
            sections: missing.len(),
            model: self.model.clone(),
            cost: estimate.cost,
            priced: estimate.priced,
        }
    }

    /// `keep` gets no vector for a section that is not what it was when it was indexed.
    async fn embed(
        &self,
        numbers: &[usize],
        _lock: &Lock,
        deadline: Option<Instant>,
        mut keep: impl FnMut(u64, Option<&Vector>),
    ) -> Result<(), EmbeddingError> {
        let observer = self
            .search
            .observer
            .as_ref()
            .filter(|_| !numbers.is_empty());
        observer.inspect(|observer| observer.starting(&self.backlog(numbers)));
        let mut open: Option<(u32, Option<Document>)> = None;
        let mut last_look = None;
        for group in numbers.chunks(GROUP) {
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
            let look = self
                .corpus
                .keep_watch()
                .ok_or(EmbeddingError::RulesChanged)?;
            // A long note spans several requests. It or one that it links to may turn private between two.
            let has_news = last_look.replace(look) != Some(look);
            open.take_if(|(note, _)| {
                has_news || !(self.corpus).is_unchanged(&self.collection.notes[*note as usize])
            });
            let (mut passages, mut texts) = (Vec::new(), Vec::new());
            for section in group
                .iter()
                .map(|&number| &self.collection.sections[number])
            {
                let (_, document) = match open.take().filter(|(note, _)| *note == section.note) {
                    Some(same) => open.insert(same),
                    None => open.insert((section.note, self.document(section.note))),
                };
                let Some(document) = document else {
                    keep(section.passage, None);
                    continue;
                };
                passages.push(section.passage);
                let passage = document.passage(document.section(section.ordinal));
                texts.push(self.corpus.own_words(&passage));
            }
            if texts.is_empty() {
                continue;
            }
            let exact = self
                .search
                .gateway
                .embed(self.payer, self.model, &texts, Purpose::Document)
                .await?;
            let vectors: Vec<(u64, Vector)> = passages
                .into_iter()
                .zip(exact.iter().map(|exact| Vector::new(exact)))
                .collect();
            self.file().append(&vectors)?;
            vectors
                .iter()
                .for_each(|(passage, vector)| keep(*passage, Some(vector)));
            observer.inspect(|observer| observer.embedded(group.len()));
        }
        Ok(())
    }

    /// `None` if its passages would not be those that the index has named.
    fn document(&self, note: u32) -> Option<Document> {
        let path = &self.collection.notes[note as usize];
        let text = self.corpus.text(path)?;
        (self.corpus.is_unchanged(path)).then(|| Document::new(path, text))
    }

    /// Drops the vectors of text that is gone, once they are a third of the file.
    fn compact(&self, stored: usize, _lock: &Lock) -> io::Result<()> {
        if stored <= self.collection.indexed_count() * 3 / 2 + GROUP {
            return Ok(());
        }
        let alive = self
            .collection
            .indexed_passages()
            .map_err(io::Error::other)?;
        self.file().retain(|passage| alive.contains(&passage))
    }
}
