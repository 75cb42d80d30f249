//! Turns the vault's other files into text: documents in a confined child, scans and pictures through
//! the `vision` model, and recordings through the `transcription` model. Each content is read once.
//!
//! Nothing here knows what is private. A file that may be sent away is opened by the caller, through a view.

mod child;
pub(crate) mod confined;
mod kind;
mod markup;
mod office;
mod pdf;
mod picture;
mod rendition;
mod shelf;
mod transcript;
mod vision;
mod workbook;

use std::io;
use std::time::Duration;

use jiff::Timestamp;

pub(crate) use child::{Lane, print_conversion};
pub(crate) use kind::FileKind;
pub(crate) use rendition::{Flaw, Leaf, LeafState, PAGE_BREAK, Rendition, name_pages};
pub(crate) use shelf::Shelved;
pub(crate) use vision::UnseenPages;

use crate::catalog::{OpenedFile, Snapshot};
use crate::gateway::{Gateway, GatewayError};
use crate::providers::{Image, ModelRef};
use crate::store::{Lock, Store, StoreError};
use crate::vault::{Hash, Vault, VaultPath};
use shelf::{Converted, TextShelf};

/// Thirty such pictures fit the 10 MB of one prompt.
const PROMPT_PICTURE_BYTES: usize = 200_000;
/// How long a search waits for documents that nobody has opened yet.
const SEARCH_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(50);

/// Why a file could not be given as text or as a picture.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DocumentError {
    #[error("{0} cannot be read: {1}")]
    Flawed(VaultPath, Flaw),
    #[error("{0} could not be read just now: {1}")]
    Io(VaultPath, io::Error),
    #[error("{0} could not be read by the `vision` model: {1}")]
    Vision(VaultPath, GatewayError),
    #[error("{0} could not be transcribed: {1}")]
    Transcription(VaultPath, GatewayError),
    #[error("{1} heard no speech in {0}; if it has some, name another model under `transcription`")]
    Silent(VaultPath, ModelRef),
    /// With the cause and the next step.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The models that files may be sent to.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileReaders {
    pub vision: Option<ModelRef>,
    pub transcription: Option<ModelRef>,
}

/// Gives the text of a file that is not a note, from the shelf or by reading it now.
#[derive(Clone)]
pub(crate) struct Documents {
    shelf: TextShelf,
    vault: Vault,
    gateway: Gateway,
    pub readers: FileReaders,
}

impl Documents {
    pub(crate) fn open(
        store: Store,
        vault: Vault,
        gateway: Gateway,
        readers: FileReaders,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            shelf: TextShelf::open(store)?,
            vault,
            gateway,
            readers,
        })
    }

    pub(crate) fn shelved(&self) -> Result<Shelved, StoreError> {
        self.shelf.cards(self.readers.vision.clone())
    }

    /// All of a document's or a picture's text that can be had without paying.
    pub(crate) async fn text(
        &self,
        file: &OpenedFile,
        lane: Lane,
    ) -> Result<Rendition, DocumentError> {
        let (kind, key) = identify(file);
        let converted = match self.shelf.get(key)? {
            Some(known) => known,
            None if kind.is_document() => {
                let converted = child::text(file, kind, lane).await;
                self.shelf.add(key, converted.map_err(io_error(file))?)?
            }
            None => Ok(Rendition::of(Leaf::new("", LeafState::Unseen))),
        };
        named(file, converted)
    }

    /// A picture, scaled down for a job's own model.
    pub(crate) async fn picture(&self, file: &OpenedFile) -> Result<Image, DocumentError> {
        let (kind, key) = identify(file);
        self.text(file, Lane::Run).await?;
        let scaled = child::picture(file, kind, 0, PROMPT_PICTURE_BYTES, Lane::Run).await;
        match scaled.map_err(io_error(file))? {
            Ok(image) => Ok(image),
            Err(flaw) => {
                self.shelf.add(key, Err(flaw.clone())).map(drop)?;
                Err(DocumentError::Flawed(file.path.clone(), flaw))
            }
        }
    }

    /// Puts a document's text, or its flaw, on the shelf. Nothing leaves the machine.
    pub(crate) async fn convert(&self, path: &VaultPath) -> Result<(), StoreError> {
        let opened = self.vault.spot(path).open().ok().flatten();
        let Some(file) = opened.and_then(|file| OpenedFile::new(path, file).ok()) else {
            return Ok(());
        };
        match self.text(&file, Lane::Indexing).await {
            Err(DocumentError::Store(error)) => return Err(error),
            Err(error) => tracing::info!("{error}"),
            Ok(_) => {}
        }
        Ok(())
    }

    /// Held by whoever works through the unconverted documents, so that no search waits for them.
    pub(crate) fn try_lock(&self) -> Result<Option<Lock>, StoreError> {
        self.shelf.0.try_lock("documents")
    }

    /// Starts on these documents unless that is being done, and waits a moment for them. The work
    /// goes on for as long as this process lives.
    pub(crate) async fn convert_soon(&self, paths: Vec<VaultPath>) -> Result<(), StoreError> {
        let Some(lock) = self.try_lock()? else {
            return Ok(());
        };
        let documents = self.clone();
        let work = tokio::spawn(async move {
            let _lock = lock;
            for path in paths {
                documents.convert(&path).await?;
            }
            Ok(())
        });
        match tokio::time::timeout(SEARCH_PATIENCE, work).await {
            Ok(Ok(converted)) => converted,
            _ => Ok(()),
        }
    }

    pub(crate) fn forget_troubles(&self) -> Result<(), StoreError> {
        self.shelf.forget_troubles()
    }

    /// Forgets the text of files that went before `horizon`. Writes nothing if no file came or went.
    pub(crate) fn prune(&self, snapshot: &Snapshot, horizon: Timestamp) -> Result<(), StoreError> {
        self.shelf.sweep(snapshot, horizon, self.vault.now())
    }

    /// Taken before paying for a file, so that two runs do not both pay. Polls, so that the wait
    /// ends when its caller gives up.
    async fn turn_to_pay(&self, key: Hash) -> Result<Lock, StoreError> {
        loop {
            match self.shelf.0.try_lock(&format!("text-{key}"))? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(LOCK_POLL).await,
            }
        }
    }

    /// Once nothing is left to pay for, the lock's file is only litter.
    fn paid_up(&self, key: Hash) {
        Lock::discard(self.shelf.0.dir(), &format!("text-{key}"));
    }
}

fn identify(file: &OpenedFile) -> (FileKind, Hash) {
    let kind = FileKind::of(&file.path).unwrap_or(FileKind::PlainText);
    (kind, kind.key(file.hash))
}

fn named(file: &OpenedFile, converted: Converted) -> Result<Rendition, DocumentError> {
    converted.map_err(|flaw| DocumentError::Flawed(file.path.clone(), flaw))
}

fn io_error(file: &OpenedFile) -> impl FnOnce(io::Error) -> DocumentError {
    |error| DocumentError::Io(file.path.clone(), error)
}
