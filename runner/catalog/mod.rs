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

pub use content::{Content, Stamps};
pub use dates::{PeriodicError, PeriodicNote, VaultDates};
pub use entries::SortedEntries;
pub use entry::{Entry, FileProblem, NoteId, OwnWrite};
pub use mentions::{Mention, bracketed, linked_name, mentions, query_blocks};
pub use meta::{LinkRef, NoteMeta};
pub use opened::OpenedFile;
pub use privacy::{Privacy, Secrecy};
pub use reading::{MAX_NOTE_BYTES, fingerprint, is_too_dense};
pub use recognition::{Label, RELEASE_PROPERTY, Recognition};
pub use refresh::{Catalog, CatalogError};
pub use relocation::{Rearranged, Relocation, RelocationError};
pub use repair::{LinkRepair, Unlinkable, link_to};
pub use resolve::{FileNames, LinkName, NameIndex, resolve};
pub use selector::{Examined, SearchedFile, Selector, SelectorError, UnclearValue};
pub use snapshot::Snapshot;
pub use tables::RECORD_COLUMNS;
