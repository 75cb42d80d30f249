//! Giving the owner back a version that one of our renames displaced.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::commit::SAVE_GRACE;
use super::{Journal, JournalError};
use crate::changes::{Overlap, merge};
use crate::store::Json;
use crate::vault::{Hash, Spot, VaultError, VaultPath, numbered_name};

const MERGE_ATTEMPTS: usize = 8;

/// A version of a note that had nowhere else to go, and was kept beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rescue {
    pub(crate) note: VaultPath,
    pub(crate) copy: VaultPath,
    pub(crate) cause: RescueCause,
}

/// Why a displaced version had to be given back to the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RescueCause {
    NotMerged,
    TrashRefused,
}

impl Rescue {
    /// What the copy is, and what the owner should do about it.
    pub(crate) fn explain(&self) -> (String, &'static str) {
        let note = &self.note;
        match self.cause {
            RescueCause::NotMerged => (
                format!("holds a version of {note} that could not be merged"),
                "Copy over what you want to keep, then delete it",
            ),
            RescueCause::TrashRefused => (
                format!("is the deleted {note}, which could not be moved to `.trash/`"),
                "Delete it yourself, and check that the runner may write to `.trash/`",
            ),
        }
    }
}

impl Journal {
    /// Conflict copies of ours that the owner has not yet dealt with.
    pub fn rescues(&self) -> Result<Vec<Rescue>, JournalError> {
        let mut rescues: Vec<Rescue> = self.store.read(|db| {
            db.prepare_cached("SELECT note, copy, cause FROM journal_rescues")?
                .query_map([], |row| {
                    Ok(Rescue {
                        note: row.get(0)?,
                        copy: row.get(1)?,
                        cause: row.get::<_, Json<_>>(2)?.0,
                    })
                })?
                .collect()
        })?;
        rescues.retain(|rescue| matches!(self.vault.stat(&rescue.copy), Ok(Some(_))));
        Ok(rescues)
    }

    /// Returns a file to its place, or beside it if another has taken that.
    pub(super) fn put_back(&self, file: &Spot, path: &VaultPath) -> Result<(), JournalError> {
        if let Some(folder) = path.parent() {
            self.vault.create_folder(&folder)?;
        }
        match file.rename_new(&self.vault.spot(path)) {
            Err(VaultError::Occupied(_)) => self.keep_beside(file, path, RescueCause::NotMerged),
            other => Ok(other?),
        }
    }

    /// Brings into `path` whatever `displaced` has that the version `base` has not, while saves
    /// may go on. Afterwards `displaced` is gone, or holds nothing of value.
    pub(super) fn fold(
        &self,
        displaced: &Spot,
        base: Hash,
        path: &VaultPath,
    ) -> Result<(), JournalError> {
        let target = self.vault.spot(path);
        match target.hash()? {
            None => return self.put_back(displaced, path),
            Some(found) if found == base => {
                exchange_unless_raced(displaced, &target)?;
                std::thread::sleep(SAVE_GRACE);
                if displaced.hash()? == Some(base) {
                    return Ok(());
                }
            }
            Some(_) => std::thread::sleep(SAVE_GRACE),
        }
        let mut base = self.version(base)?.map(|text| text.to_string());
        let spare = spare_for(displaced);
        for _ in 0..MERGE_ATTEMPTS {
            let (Some(known), Some(current), Some(version)) =
                (&base, text_of(&target)?, text_of(displaced)?)
            else {
                break;
            };
            match merge(known, &version, &current, Overlap::KeepTheirs) {
                Some(merged) if merged == current => return Ok(displaced.remove()?),
                Some(merged) => {
                    self.rescue_strays(displaced, path)?;
                    // Flushed only afterwards, so that few saves can come in between.
                    let file = spare.create(merged.as_bytes(), Some(&target))?;
                    if target.hash()? != Some(Hash::of(&current))
                        || !exchange_unless_raced(&spare, &target)?
                    {
                        spare.remove()?;
                        continue;
                    }
                    crate::vault::flush(&file).map_err(|errno| VaultError::Io {
                        action: "write",
                        path: path.to_string(),
                        source: errno.into(),
                    })?;
                    displaced.remove()?;
                    spare.rename_new(displaced)?;
                    base = Some(current);
                }
                // We may have read the note in the middle of a save.
                None => {}
            }
            std::thread::sleep(SAVE_GRACE);
        }
        self.keep_beside(displaced, path, RescueCause::NotMerged)
    }

    /// Keeps what an interrupted fold, or an exchange that lost a race, left next to `scratch`.
    pub(super) fn rescue_strays(
        &self,
        scratch: &Spot,
        path: &VaultPath,
    ) -> Result<(), JournalError> {
        let spare = spare_for(scratch);
        for stray in [scratch.aside(), spare.aside(), spare] {
            if stray.exists()? {
                self.put_back(&stray, path)?;
            }
        }
        Ok(())
    }

    /// The name marks it as a conflict copy, so it never becomes a trigger or a link target.
    pub(super) fn keep_beside(
        &self,
        file: &Spot,
        note: &VaultPath,
        cause: RescueCause,
    ) -> Result<(), JournalError> {
        let label = self
            .vault
            .now()
            .strftime("(conflicted copy vaultrun %Y-%m-%d %H%M%S)")
            .to_string();
        let wanted = self
            .vault
            .spot(note)
            .sibling(&numbered_name(note.name(), label));
        let copy = file.rename_numbered(&wanted)?.to_string();
        tracing::warn!(%note, copy, ?cause, "a version of a note is kept beside it");
        self.store.write(|tx| {
            tx.execute(
                "REPLACE INTO journal_rescues VALUES (?, ?, ?)",
                params![copy, note, Json(cause)],
            )
        })?;
        Ok(())
    }
}

fn exchange_unless_raced(scratch: &Spot, target: &Spot) -> Result<bool, VaultError> {
    match scratch.exchange(target) {
        Err(VaultError::Occupied(_)) => Ok(false),
        other => other.map(|()| true),
    }
}

fn spare_for(scratch: &Spot) -> Spot {
    scratch.sibling(&scratch.name().replace(".tmp", "-merged.tmp"))
}

fn text_of(file: &Spot) -> Result<Option<String>, VaultError> {
    Ok(file.read()?.and_then(|bytes| String::from_utf8(bytes).ok()))
}
