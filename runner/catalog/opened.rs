//! An attachment that is open, and is read from the disk by whoever needs its bytes.

use std::fs::File;
use std::io::{self, Seek};

use super::reading::hash_stream;
use crate::vault::{Hash, VaultPath};

/// A handle on one version of an attachment, which can tell whether the file has changed since.
pub(crate) struct OpenedFile {
    pub path: VaultPath,
    /// Its [`fingerprint`](super::fingerprint) when it was opened.
    pub hash: Hash,
    pub size: u64,
    file: File,
}

impl OpenedFile {
    pub(crate) fn new(path: &VaultPath, file: File) -> io::Result<Self> {
        let size = file.metadata()?.len();
        Ok(Self {
            path: path.clone(),
            hash: hash_stream(path, size, &file)?,
            size,
            file,
        })
    }

    /// All handles share one position, so only the latest may be used.
    pub(crate) fn rewound(&self) -> io::Result<File> {
        let mut file = self.file.try_clone()?;
        file.rewind().map(|()| file)
    }

    /// Fails if it has been written to since it was opened.
    pub(crate) fn check_unchanged(&self) -> io::Result<()> {
        match Self::new(&self.path, self.rewound()?)?.hash == self.hash {
            true => Ok(()),
            false => Err(io::Error::other("it is still being written")),
        }
    }
}
