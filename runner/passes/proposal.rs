//! A question for the owner. The store holds it whole; its note only carries the answer back.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::work::random_tail;
use super::{Author, PassId};
use crate::catalog::NoteId;
use crate::gateway::Money;
use crate::tools::HeldCall;
use crate::vault::VaultPath;

/// One question for the owner, and the approval note that asks it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Proposal {
    pub id: String,
    #[serde(rename = "run_id")]
    pub pass: Option<PassId>,
    #[serde(skip)]
    pub job_id: Option<NoteId>,
    pub job: String,
    pub created: Timestamp,
    pub question: Question,
    /// Why the note that asked this before was replaced.
    pub notice: Option<String>,
    pub note: Option<VaultPath>,
    /// Of its note, as written.
    #[serde(skip)]
    pub text: Option<String>,
    /// Since when its note has been gone or empty.
    #[serde(skip)]
    pub missing_since: Option<Timestamp>,
}

/// What a proposal asks the owner to decide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Question {
    /// Its changes are those of its pass that carry its id.
    Changes {
        intro: String,
        /// The positions of those that its note has no room to warn of. Approving it asks about them next.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        deferred: Vec<usize>,
    },
    /// The web and MCP calls of one turn of this run of its pass.
    Call { run: usize, calls: Vec<HeldCall> },
    Backlog {
        notes: usize,
        estimate: Option<Money>,
        examples: Vec<VaultPath>,
    },
}

/// Where a proposal and its note are in their life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ProposalState {
    /// Its note is still to be written.
    New,
    Pending,
    /// Its note was deleted, which rejects its changes unless the note comes back.
    Deleted,
    /// Its note is still to be removed.
    Decided,
    /// Likewise, after an answer that was unclear.
    Spoilt,
    Closed,
}

impl Proposal {
    pub(crate) fn new(
        pass: Option<&PassId>,
        author: &Author,
        question: Question,
        now: Timestamp,
    ) -> Self {
        Self {
            id: random_tail(8),
            pass: pass.cloned(),
            job_id: author.job_id,
            job: author.name.clone(),
            created: now,
            question,
            notice: None,
            note: None,
            text: None,
            missing_since: None,
        }
    }

    /// The same question under a new name: a pending note is never rewritten, since sync could move
    /// a tick onto text that the owner has not seen.
    pub(super) fn again(&self, why: &str, now: Timestamp) -> Self {
        Self {
            id: random_tail(8),
            created: now,
            notice: Some(why.to_owned()),
            note: None,
            text: None,
            missing_since: None,
            ..self.clone()
        }
    }

    pub(crate) fn defers(&self, index: usize) -> bool {
        matches!(&self.question, Question::Changes { deferred, .. } if deferred.binary_search(&index).is_ok())
    }

    pub(crate) fn asking_run(&self) -> Option<usize> {
        match self.question {
            Question::Call { run, .. } => Some(run),
            Question::Changes { .. } | Question::Backlog { .. } => None,
        }
    }
}
