//! Small files in the state folder, for what an idle `watch` must keep with no database open.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{StoreError, files};
use crate::vault::Hash;

/// Each is named by its kind and by the source that it is about.
#[derive(Clone)]
pub(crate) struct Memos(PathBuf);

impl Memos {
    pub(crate) fn in_state(state: &Path) -> Self {
        Self(state.join("sources"))
    }

    /// One that cannot be read counts as missing.
    pub(crate) fn read<T: DeserializeOwned>(&self, kind: &str, source: Hash) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(kind, source)).ok()?).ok()
    }

    /// `None` removes it. Writes only if that is a change, and says whether it was.
    pub(crate) fn keep<T: Serialize>(
        &self,
        kind: &str,
        source: Hash,
        memo: Option<T>,
    ) -> Result<bool, StoreError> {
        let path = self.path(kind, source);
        let bytes = memo.and_then(|memo| serde_json::to_vec(&memo).ok());
        if fs::read(&path).ok() == bytes {
            return Ok(false);
        }
        match bytes {
            Some(bytes) => write_whole(&path, &bytes),
            None => files::unless_absent(fs::remove_file(&path)),
        }
        .map_err(StoreError::at(&path))?;
        Ok(true)
    }

    /// Why the source failed, if it did when it was last tried.
    pub(crate) fn trouble(&self, source: Hash) -> Option<String> {
        self.read("trouble", source)
    }

    /// Says whether that is news.
    pub(crate) fn set_trouble(&self, source: Hash, cause: Option<&str>) -> bool {
        self.keep("trouble", source, cause).unwrap_or_else(|error| {
            tracing::warn!("{error}");
            false
        })
    }

    fn path(&self, kind: &str, source: Hash) -> PathBuf {
        self.0.join(format!("{kind}-{source}"))
    }
}

/// All or nothing, and on the disk when it returns.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.write_all(bytes)?;
    staged.as_file().sync_all()?;
    staged.persist(path)?;
    File::open(folder)?.sync_all()
}
