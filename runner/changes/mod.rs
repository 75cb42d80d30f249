//! From a tool call to bytes on disk.
//!
//! Tools read a [`View`] and change a [`Draft`], and neither touches the vault. A draft yields a
//! [`Plan`] of intents, which the [`Journal`] replays on the vault as it is by then, and commits.

mod attaching;
pub(crate) mod audit;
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
mod late_privacy;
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

pub(crate) use attaching::MadeFile;
pub use draft::{Draft, Receipt};
pub use error::DraftError;
pub(crate) use exposure::{Exposure, Hidden};
pub(crate) use filling::Filled;
pub use journal::{Applied, Authority, Journal, JournalError, UndoOutcome};
pub(crate) use journal::{EntryId, RECORD_COLUMNS};
pub use merge::{Overlap, merge};
pub(crate) use placeholders::{Placeholders, is_placeholder, without_placeholders};
pub(crate) use plan::Action;
pub use plan::{Change, Edit, Plan};
pub(crate) use renaming::Renamed;
pub use replay::ChangeOutcome;
pub(crate) use seen::{Seen, Shown};
pub use transplanting::Extraction;
pub(crate) use view::Audience;
pub use view::View;
