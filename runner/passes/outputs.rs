//! Answers on their way to `output`, and the texts that `output` has written.

use serde::{Deserialize, Serialize};

use super::{Tables, execute};
use crate::jobs::OutputMode;
use crate::markdown::heading_key;
use crate::store::{Millis, StoreError};
use crate::vault::{Hash, VaultPath};

/// How many of its texts are remembered for one target; an undo can bring an older one back.
const REMEMBERED: usize = 50;

/// An answer with its destination.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Delivery {
    pub path: VaultPath,
    pub heading: Option<String>,
    /// Whether it waits for its note, as it does for a periodic one.
    #[serde(rename = "is_daily")]
    pub waits: bool,
    /// What that note starts with, if it may be created. Only the run itself may do that.
    #[serde(skip)]
    pub start: Option<String>,
    pub mode: OutputMode,
    pub text: String,
}

impl Delivery {
    /// The key of its section, in a note that is or was at `path`.
    pub(crate) fn place(&self, path: &VaultPath) -> String {
        let heading = heading_key(self.heading.as_deref().unwrap_or_default());
        format!("{}#{heading}", path.key().as_str())
    }
}

/// Text that `output` may replace without asking, by its `path#heading` and its hash.
pub(crate) struct OwnOutputs(pub(super) Tables);

impl OwnOutputs {
    pub(crate) fn has(&self, (target, text): (String, Hash)) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM own_output WHERE target = ? AND text = ?";
        Ok(!self.0.rows(query, (target, text), |_| Ok(()))?.is_empty())
    }

    pub(crate) fn remember(&self, (target, text): (String, Hash)) -> Result<(), StoreError> {
        let now = Millis(self.0.clock.now());
        self.0.store.write(|db| {
            execute(db, "REPLACE INTO own_output VALUES (?, ?, ?)", (&target, text, now))?;
            execute(
                db,
                "DELETE FROM own_output WHERE target = ?1
                 AND at < (SELECT at FROM own_output WHERE target = ?1 ORDER BY at DESC LIMIT 1 OFFSET ?2)",
                (&target, REMEMBERED),
            )
        })
    }
}
