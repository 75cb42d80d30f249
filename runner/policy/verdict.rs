//! A decision, with the rule that made it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Level;

/// Ordered by strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

/// Allow, ask or deny, with the reason that the owner is shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub decision: Decision,
    pub reason: Reason,
}

/// Displays as a clause that can follow "because". It is shown to the model too, so it never
/// holds a private name or pattern.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Level(Level),
    JobRule(Decision, String),
    ConfigRule(Decision, String),
    Ceiling(Level),
    Output,
    Private,
    RunnerFolder,
    /// Refused whatever the rules, such as a symlink or a path outside the vault.
    OffLimits(String),
    PermanentDelete,
    TooManyChanges {
        changed: usize,
        limit: usize,
    },
    RemovesMost,
    /// What the text would make Obsidian run or fetch.
    ActiveContent(String),
    /// The limit that ended the run.
    CutShort(String),
    BuildsOnQueued,
    RepairsProtectedNote,
    ReplacesOwnerText,
    ReplacesOwnerFile,
    ReadOnly,
    RepairsReadOnlyNote,
    SharesLinkedName,
    /// The note has lost its text since the change was drafted, and it has not come back.
    Emptied,
    /// Why the file refused the write. Only the owner can mend that.
    NotWritten(String),
    /// Why a filing job wants the owner's word.
    Doubt(String),
    FiledTogether,
    SetUp,
    Approved,
    Undo,
}

impl Reason {
    /// Whether the change itself gives cause for care, as opposed to a rule or a limit of its pass.
    pub(crate) fn is_warning(&self) -> bool {
        !matches!(
            self,
            Self::Level(_)
                | Self::JobRule(..)
                | Self::ConfigRule(..)
                | Self::Ceiling(_)
                | Self::TooManyChanges { .. }
                | Self::CutShort(_)
                | Self::BuildsOnQueued
                | Self::Doubt(_)
                | Self::FiledTogether
        )
    }
}

impl Verdict {
    pub(crate) fn allow(reason: Reason) -> Self {
        Self {
            decision: Decision::Allow,
            reason,
        }
    }

    pub fn ask(reason: Reason) -> Self {
        Self {
            decision: Decision::Ask,
            reason,
        }
    }

    pub(crate) fn deny(reason: Reason) -> Self {
        Self {
            decision: Decision::Deny,
            reason,
        }
    }

    /// The stricter of the two; this one if they are equal. But where both ask, the job's level
    /// gives way as the reason, since an `allow` rule would lift only that one.
    pub(crate) fn and(self, other: Self) -> Self {
        let both_ask = self.decision == Decision::Ask && other.decision == Decision::Ask;
        if other.decision > self.decision || (both_ask && matches!(self.reason, Reason::Level(_))) {
            other
        } else {
            self
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Level(level) => write!(f, "the permission is `{level}`"),
            Self::JobRule(tier, rule) => write!(f, "the job has `{tier}: {rule}`"),
            Self::ConfigRule(tier, rule) => write!(f, "the config has `{tier}: {rule}`"),
            // It is all that this level holds back.
            Self::Ceiling(Level::Vault) => {
                f.write_str("it deletes a file, and the config's `max-permission` is `vault`")
            }
            Self::Ceiling(level) => write!(f, "the config's `max-permission` is `{level}`"),
            Self::Output => f.write_str("it is the job's `output`"),
            Self::Private => f.write_str("the path is private"),
            Self::RunnerFolder => f.write_str("the runner's own folder is off limits to jobs"),
            Self::OffLimits(cause) => f.write_str(cause),
            Self::PermanentDelete => f.write_str("the vault is set to delete permanently"),
            Self::TooManyChanges { changed, limit } => {
                write!(
                    f,
                    "{changed} notes would change, and `max-changes` is {limit}"
                )
            }
            Self::RemovesMost => f.write_str("it removes most of the note"),
            Self::ActiveContent(what) => write!(
                f,
                "it adds something that Obsidian would run or fetch: {what}"
            ),
            Self::CutShort(limit) => write!(f, "the run was cut short: {limit}"),
            Self::BuildsOnQueued => f.write_str("it builds on a change that waits for approval"),
            Self::RepairsProtectedNote => {
                f.write_str("it repairs a link in a note that a rule protects")
            }
            Self::ReplacesOwnerText => {
                f.write_str("it replaces text that the runner did not write")
            }
            Self::ReplacesOwnerFile => f.write_str("it replaces a file that the runner did not write"),
            Self::ReadOnly => f.write_str("the file is read-only"),
            Self::RepairsReadOnlyNote => f.write_str("it repairs a link in a read-only note"),
            Self::SharesLinkedName => f.write_str(
                "another note has the same name, and the links to that one must be edited to keep leading there",
            ),
            Self::Emptied => f.write_str(
                "the note has been emptied or cut short. If sync did that, restore it before you approve",
            ),
            Self::NotWritten(cause) => f.write_str(cause),
            Self::Doubt(why) => f.write_str(why),
            Self::FiledTogether => f.write_str("another change to its note waits for approval"),
            Self::SetUp => f.write_str("it gives a job properties that a model has proposed"),
            Self::Approved => f.write_str("the owner approved it"),
            Self::Undo => f.write_str("the owner asked for an undo"),
        }
    }
}
