//! The folder of the index, as tantivy sees it.
//!
//! Tantivy rewrites and flushes its list of files before it creates each one, which is nearly half of
//! a commit's flushes. That list only serves to tidy up, and an index whose list is torn is rebuilt.
//! So it is written without waiting for the disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use tantivy::Directory;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr,
};

const FILE_LIST: &str = ".managed.json";

#[derive(Clone, Debug)]
pub(super) struct IndexDirectory {
    root: PathBuf,
    files: MmapDirectory,
}

impl IndexDirectory {
    pub(super) fn open(root: &Path) -> tantivy::Result<Self> {
        fs::create_dir_all(root)?;
        Ok(Self {
            root: root.to_owned(),
            files: MmapDirectory::open(root)?,
        })
    }
}

impl Directory for IndexDirectory {
    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        if path != Path::new(FILE_LIST) {
            return self.files.atomic_write(path, data);
        }
        let staged = self.root.join(path).with_extension("new");
        fs::write(&staged, data)?;
        fs::rename(staged, self.root.join(path))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.files.atomic_read(path)
    }

    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.files.get_file_handle(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.files.open_write(path)
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.files.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(path)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.files.sync_directory()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.files.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.files.watch(callback)
    }
}
