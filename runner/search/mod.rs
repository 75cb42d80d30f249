//! Finds the sections of the vault that answer a query: by keywords, and by meaning when embeddings are set up.
//!
//! Nothing is opened or built until a search needs it, and only the last search's counts stay in memory.
//! All that a search returns, counts or sends away comes from its [`Corpus`].

mod bm25;
mod collection;
mod directory;
mod document;
mod embedding;
mod excerpt;
mod index;
mod keys;
mod language;
mod prepared;
mod ranking;
mod schema;
mod similarity;
mod terms;
mod tokens;
mod vectors;
mod words;
mod writer;

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use serde::{Deserialize, Serialize};

use crate::catalog::Snapshot;
use crate::documents::Shelved;
use crate::gateway::{Gateway, Payer};
use crate::providers::ModelRef;
use crate::store::{Lock, Store, StoreError};
use crate::vault::{Vault, VaultPath};
use collection::Collection;
use embedding::Embedder;
pub(crate) use embedding::{Backlog, EmbeddingError, Observer};
use index::IndexFiles;
use prepared::Prepared;
pub use words::each_word;
pub(crate) use words::{is_ideograph, is_unspaced};

const LOCK_POLL: Duration = Duration::from_millis(20);

/// The notes that a search may see, as it may see them.
pub(crate) trait Corpus: Sync {
    fn snapshot(&self) -> &Snapshot;
    /// In path order.
    fn notes(&self) -> &[VaultPath];
    /// The texts of those that are not notes, as they are on disk.
    fn shelved(&self) -> &Shelved;
    /// The paths whose text is not the one on disk.
    fn drafted(&self) -> Vec<VaultPath>;
    /// `None` if it has gone or turned private, and empty if it cannot be read.
    fn text(&self, path: &VaultPath) -> Option<String>;
    /// Whether it is still there to be seen, as it was at the snapshot or in the draft.
    fn is_unchanged(&self, path: &VaultPath) -> bool;
    /// Withholds what has turned private by now, and gives a number that changes when texts may
    /// read otherwise for that. `None` if the rules themselves have changed.
    fn keep_watch(&self) -> Option<u64>;
    /// A passage of that text, without what only stands in for a link.
    fn own_words(&self, passage: &str) -> String;
}

/// What to search for, among which notes, and how many hits.
pub(crate) struct Query<'a> {
    pub text: &'a str,
    pub limit: usize,
    /// Asked of the best notes in turn, until there are enough.
    pub filter: &'a (dyn Fn(&VaultPath) -> bool + Sync),
}

/// A note's best section.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Hit {
    pub path: VaultPath,
    pub heading: Option<String>,
    /// Where the passage that matches starts, counted from 1.
    pub line: usize,
    pub score: f32,
    /// With `…` where the note has more.
    pub excerpt: String,
    pub tags: Vec<String>,
    /// Further sections of the note that match.
    pub other_headings: Vec<String>,
}

/// The hits of a search, and what it could not cover.
#[derive(Debug)]
pub(crate) struct Found {
    pub hits: Vec<Hit>,
    /// The words of a short query that no note has in any form.
    pub absent_words: Vec<String>,
    /// Why the search was less than it should have been, for the owner.
    pub notices: Vec<String>,
    /// How many documents have their text, but are not in the index yet.
    pub unindexed: usize,
}

/// What bringing the index up to date did.
#[derive(Debug, Default, Clone, Copy, Serialize)]
pub(crate) struct Update {
    pub notes: usize,
    pub sections: usize,
    pub indexed: usize,
    pub removed: usize,
    pub embedded: usize,
    /// The documents that were left for the next update.
    #[serde(skip)]
    left: usize,
}

/// Why a search or an update of its index failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SearchError {
    #[error(
        "the search index cannot be built: {0}. Check the state folder's disk for space and errors"
    )]
    Index(#[from] tantivy::TantivyError),
    #[error(
        "the keyword index is up to date, but embedding stopped: {0}. What was embedded is kept for the next try"
    )]
    Embedding(#[from] EmbeddingError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Keeps a vault's index and vectors up to date, and answers queries from them.
#[derive(Clone)]
pub(crate) struct Search {
    store: Store,
    vault: Vault,
    gateway: Gateway,
    embeddings: Option<ModelRef>,
    observer: Option<Arc<dyn Observer>>,
    /// Shared by clones, so that a process which stays up prepares once for many searches.
    latest: Arc<Mutex<Option<Arc<Prepared>>>>,
}

impl Search {
    /// Touches nothing yet. `embeddings` is the model that notes may be sent to.
    pub(crate) fn new(
        store: Store,
        vault: Vault,
        gateway: Gateway,
        embeddings: Option<ModelRef>,
    ) -> Self {
        Self {
            store,
            vault,
            gateway,
            embeddings,
            observer: None,
            latest: Arc::default(),
        }
    }

    /// For use at a terminal: a search embeds all that is missing, after telling `observer` the price.
    pub(crate) fn observed_by(self, observer: Arc<dyn Observer>) -> Self {
        Self {
            observer: Some(observer),
            ..self
        }
    }

    /// Checks the whole index, brings it up to date, and embeds what has no vector.
    pub(crate) async fn update(
        &self,
        corpus: &dyn Corpus,
        payer: &Payer,
    ) -> Result<Update, SearchError> {
        self.mending(|| async {
            let (collection, mut update) = self.open_whole(corpus, true).await?;
            if let Some(embedder) = self.embedder(&collection, corpus, payer) {
                update.embedded = embedder.complete().await?;
            }
            Ok(Update {
                notes: collection.notes.len(),
                sections: collection.sections.len(),
                ..update
            })
        })
        .await
    }

    /// Brings the keyword index up to date. Sends nothing.
    pub(crate) async fn update_keywords(&self, corpus: &dyn Corpus) -> Result<(), SearchError> {
        (self.mending(|| async { self.open_whole(corpus, false).await.map(drop) })).await
    }

    /// What [`Self::update`] would embed and at what price, if embeddings are set up. Sends nothing.
    pub(crate) async fn estimate(
        &self,
        corpus: &dyn Corpus,
        payer: &Payer,
    ) -> Result<Option<Backlog>, SearchError> {
        self.mending(|| async {
            let (collection, _) = self.open_whole(corpus, false).await?;
            Ok(self
                .embedder(&collection, corpus, payer)
                .map(|embedder| embedder.estimate())
                .transpose()?)
        })
        .await
    }

    /// The best notes for `query`, each by its best section. The index is brought up to date first.
    pub(crate) async fn query(
        &self,
        corpus: &dyn Corpus,
        query: &Query<'_>,
        payer: &Payer,
    ) -> Result<Found, SearchError> {
        self.mending(|| async {
            let prepared = self.prepared(corpus).await?;
            let (mut meaning, mut notices) = (None, Vec::new());
            if let Some(embedder) = self
                .embedder(&prepared.collection, corpus, payer)
                .filter(|_| !query.text.trim().is_empty())
            {
                match embedder.compare(query.text, &mut notices).await {
                    Ok(similarities) => meaning = Some(similarities),
                    Err(error) => notices.push(format!(
                        "Searched by keywords only, because embedding with {} failed: {error}",
                        embedder.model
                    )),
                }
                corpus.keep_watch().ok_or(EmbeddingError::RulesChanged)?;
            }
            let found = ranking::rank(&prepared, corpus, query, meaning)?;
            Ok(Found { notices, ..found })
        })
        .await
    }

    fn index_dir(&self) -> PathBuf {
        self.store.dir().join("index")
    }

    /// Polls, so that the wait ends when its caller gives up.
    async fn lock(&self, name: &str) -> Result<Lock, StoreError> {
        loop {
            match self.store.try_lock(name)? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(LOCK_POLL).await,
            }
        }
    }

    async fn prepared(&self, corpus: &dyn Corpus) -> Result<Arc<Prepared>, SearchError> {
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        // Taken out, so that one which no longer serves is freed before the next is made.
        let last = latest().take();
        let prepared = match last.filter(|last| last.serves(corpus, &self.index_dir())) {
            Some(last) => last,
            None => {
                let (collection, update, settled) = self.open(corpus, false).await?;
                Arc::new(Prepared::new(collection, corpus, settled, update.left)?)
            }
        };
        *latest() = Some(prepared.clone());
        Ok(prepared)
    }

    async fn open(
        &self,
        corpus: &dyn Corpus,
        verify: bool,
    ) -> Result<(Collection, Update, Option<IndexFiles>), SearchError> {
        let lock = self.lock("index").await?;
        let refresh = || index::refresh(&self.index_dir(), &self.vault, corpus, verify);
        // The catalogue has just taken in the same notes.
        let index = self.store.tidying(refresh)?;
        drop(lock);
        let collection = Collection::new(&index.searcher, index.places, corpus)?;
        Ok((collection, index.update, index.settled))
    }

    /// Takes in all documents, a few at a time, and lets other searches have the lock in between.
    async fn open_whole(
        &self,
        corpus: &dyn Corpus,
        verify: bool,
    ) -> Result<(Collection, Update), SearchError> {
        let (mut collection, mut update, _) = self.open(corpus, verify).await?;
        while update.left > 0 {
            tokio::time::sleep(2 * LOCK_POLL).await;
            let (more, step, _) = self.open(corpus, false).await?;
            // Another process may be indexing other versions of the same files.
            let left = if step.left < update.left {
                step.left
            } else {
                0
            };
            (collection, update.left) = (more, left);
            update.indexed += step.indexed;
        }
        Ok((collection, update))
    }

    fn embedder<'a>(
        &'a self,
        collection: &'a Collection,
        corpus: &'a dyn Corpus,
        payer: &'a Payer,
    ) -> Option<Embedder<'a>> {
        Some(Embedder {
            search: self,
            model: self.embeddings.as_ref()?,
            payer,
            collection,
            corpus,
        })
    }

    /// Runs `work`, and once more on a new index if it fails on the old one. Tantivy trusts its own
    /// files, so damage can show as a panic.
    async fn mending<T, F: Future<Output = Result<T, SearchError>>>(
        &self,
        work: impl Fn() -> F,
    ) -> Result<T, SearchError> {
        let cause = match AssertUnwindSafe(work()).catch_unwind().await {
            Ok(Err(SearchError::Index(error))) => error.to_string(),
            Err(_) => "it could not be decoded".to_owned(),
            Ok(result) => return result,
        };
        tracing::warn!("rebuilding the search index: {cause}");
        let lock = self.lock("index").await?;
        // If the old one cannot be removed, the second try says what is wrong.
        let _ = std::fs::remove_dir_all(self.index_dir());
        drop(lock);
        work().await
    }
}
