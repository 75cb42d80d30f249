//! The short hashes that name notes and passages, and maps that do not hash them again.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

use crate::vault::{Hash, VaultPath};

pub(super) type KeyMap<V> = HashMap<u64, V, BuildHasherDefault<KeyHasher>>;
pub(super) type KeySet = HashSet<u64, BuildHasherDefault<KeyHasher>>;

pub(super) fn note_key(path: &VaultPath) -> u64 {
    shorten(Hash::of(path.as_str()))
}

pub(super) fn shorten(hash: Hash) -> u64 {
    u128::from_be_bytes(hash.to_bytes()) as u64
}

/// Names one content of one note, so that deleting the old sections cannot touch the new.
pub(super) fn version_key(note: u64, content: Hash) -> u64 {
    note ^ shorten(content).rotate_left(1)
}

#[derive(Default)]
pub(super) struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = self.0.rotate_left(8) ^ u64::from(byte);
        }
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
