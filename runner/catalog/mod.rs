//! What is in the vault: each file's identity and fingerprint, each note's metadata, and where links lead.
//!
//! The catalogue lives in the store. A refresh walks the vault, reads only the files whose stat
//! changed, and writes nothing when nothing did. Readers work on an immutable [`Snapshot`].

mod conflicts;
mod content;
mod dates;
mod entries;
mod entry;
mod features;
mod gist;
mod identity;
mod intake;
mod lenient;
mod likeness;
mod mentions;
mod meta;
mod opened;
mod privacy;
mod reading;
mod recognition;
mod refresh;
mod relinking;
mod relocation;
mod renames;
mod repair;
mod resolve;
mod selector;
mod snapshot;
mod survey;
mod tables;
mod uses;
mod versions;

pub use content::Content;
pub(crate) use content::Stamps;
pub use dates::VaultDates;
pub(crate) use dates::{PeriodicError, PeriodicNote};
pub use entry::{Entry, FileProblem, NoteId, OwnWrite, Trail};
pub(crate) use mentions::{LazyPattern, bracketed, linked_name, mentions, query_blocks};
pub(crate) use meta::LinkRef;
pub use meta::NoteMeta;
pub(crate) use opened::OpenedFile;
pub(crate) use privacy::{Privacy, Secrecy};
pub use reading::fingerprint;
pub(crate) use reading::{MAX_NOTE_BYTES, is_too_dense};
pub use recognition::Label;
pub(crate) use recognition::{RELEASE_PROPERTY, Recognition};
pub use refresh::{Catalog, CatalogError};
pub(crate) use relocation::{Rearranged, Relocation, RelocationError};
pub(crate) use repair::link_to;
pub use repair::{LinkRepair, Unlinkable};
pub use resolve::{FileNames, LinkName, NameIndex, resolve};
pub(crate) use selector::UnclearValue;
pub use selector::{Examined, SearchedFile, Selector};
pub use snapshot::Snapshot;
pub(crate) use tables::RECORD_COLUMNS;
