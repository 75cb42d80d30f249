//! From a tool call to bytes on disk.
//!
//! Tools read a [`View`] and change a [`Draft`], and neither touches the vault. A draft yields a
//! [`Plan`] of intents, which the [`Journal`] replays on the vault as it is by then, and commits.

mod attaching;
pub mod audit;
mod diff;
mod draft;
mod emptied;
mod encoded;
mod error;
mod exposure;
mod filling;
mod following;
mod guards;
mod journal;
mod judging;
mod links;
mod mask;
mod merge;
mod moving;
mod naming;
mod numbering;
mod placeholders;
mod plan;
mod renaming;
mod replay;
mod seen;
mod side_effects;
mod sparing;
mod supposing;
mod together;
mod touched;
mod transplanting;
mod tree;
mod unrepaired;
mod view;

pub use attaching::MadeFile;
pub use draft::{Draft, Receipt, Savepoint};
pub use error::DraftError;
pub use exposure::{Exposure, Hidden};
pub use filling::{Filled, RunnerUp};
pub use journal::{
    Applied, Authority, EntryId, Journal, JournalError, RECORD_COLUMNS, Rescue, UndoOutcome, Undone,
};
pub use merge::{Overlap, merge};
pub use placeholders::{Placeholders, is_placeholder, without_placeholders};
pub use plan::{Action, Change, Edit, Plan};
pub use renaming::Renamed;
pub use replay::ChangeOutcome;
pub use seen::{Seen, Shown};
pub use transplanting::Extraction;
pub use view::{Audience, View};
