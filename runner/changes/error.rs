//! Why a read or a change was refused, worded so that a model can correct its call.

use crate::markdown::EditError;
use crate::policy::{Effect, Reason};
use crate::store::StoreError;
use crate::vault::{NameError, PathError, VaultError, VaultPath};

/// Names only paths that the caller gave or may see.
#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    #[error("permission to {effect} {path} is denied, because {reason}")]
    Denied {
        effect: Effect,
        path: VaultPath,
        reason: Reason,
    },
    /// Only while the journal replays a change that nobody has approved.
    #[error("the change needs approval, because {0}")]
    NeedsApproval(Reason),
    #[error("{0} was not found")]
    NotFound(VaultPath),
    #[error("{0} already exists, and is never overwritten")]
    Exists(VaultPath),
    #[error("{0} is a file, so nothing can be put inside it")]
    NotAFolder(VaultPath),
    #[error("{0} is a folder; name a file in it")]
    IsAFolder(VaultPath),
    #[error("{0} is not a note, so no text can be moved into or out of it")]
    NotANote(VaultPath),
    #[error(
        "the notes with that name hold more than {0} MB; give `folder`, and rename one folder at a time"
    )]
    TooMuchToRename(usize),
    /// It may be private, so it is not named.
    #[error("a note in which it repaired a link has been changed there since")]
    RepairChanged,
    #[error("{0} is not UTF-8 text, so it is left alone")]
    NotText(VaultPath),
    #[error("{0} {problem}", problem = crate::catalog::FileProblem::TooDense)]
    TooDense(VaultPath),
    #[error("{path} is larger than the limit of {megabytes} MB, so it is left alone")]
    TooLarge { path: VaultPath, megabytes: u64 },
    #[error("{0} was changed by somebody else meanwhile")]
    Changed(VaultPath),
    #[error(
        "{0} was changed by somebody else after it was read, and this would overwrite that. Read all of it again"
    )]
    Outdated(VaultPath),
    #[error(
        "[[{0}]] stands for no link. Copy a placeholder exactly as it was shown, or leave it out"
    )]
    UnknownPlaceholder(String),
    #[error("`{0}` stands for a link, and cannot be part of a name. Choose a name without it")]
    PlaceholderInName(String),
    #[error(
        "this would remove encoded data from {0}. Keep each `encoded-data-` mark exactly as it is, since it stands for that data"
    )]
    LosesData(VaultPath),
    #[error("what was made for {0} is no longer in the state folder; run the job again")]
    ContentGone(VaultPath),
    #[error("{0} was moved by somebody else meanwhile")]
    Moved(VaultPath),
    #[error("{0} cannot be moved into itself")]
    IntoItself(VaultPath),
    #[error("moving {from} to {to} would change its file type; keep the extension")]
    OtherType { from: VaultPath, to: VaultPath },
    #[error(
        "{0} cannot be moved, since a link to it could not be written; choose a path without ` or $"
    )]
    Unrepairable(VaultPath),
    #[error("{path}: {source}")]
    Edit { path: VaultPath, source: EditError },
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Vault(#[from] VaultError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl DraftError {
    /// Whether the disk or the database failed, so that the same change may work later.
    pub(super) fn is_fault(&self) -> bool {
        match self {
            Self::Vault(error) => !error.is_lasting(),
            other => matches!(other, Self::Store(_)),
        }
    }
}
