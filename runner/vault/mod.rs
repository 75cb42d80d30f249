//! The vault on disk: validated paths, confined file access and Obsidian's settings.

mod hash;
mod path;

pub use hash::Hash;
pub use path::{PathError, PathKey, VaultPath};
