//! One file for each job, with what was read of the notes and how sure the classifier may be.
//!
//! Its parts each follow their length, and a hash of all ends it. It is derived:
//! a file that is damaged, missing or of another syllabus is simply made again.

use std::path::PathBuf;
use std::{fs, io};

use bytes::Bytes;
use tantivy::Directory;
use tantivy::directory::MmapDirectory;

use super::Syllabus;
use super::features::PackedFeatures;
use super::neighbours::Signals;
use super::study::Studied;
use crate::catalog::{NoteId, Snapshot};
use crate::store::{Store, write_whole};
use crate::vault::Hash;

/// Raise it when features or signals change.
const FORMAT: u32 = 3;

#[derive(Default)]
pub(super) struct Kept {
    /// For each topic.
    pub calibrations: Vec<Signals>,
    pub notes: Vec<Studied>,
}

pub(super) struct KeptFile {
    folder: PathBuf,
    file: PathBuf,
    syllabus: Hash,
}

impl KeptFile {
    pub(super) fn of(store: &Store, syllabus: &Syllabus) -> Self {
        let folder = store.dir().join("filing");
        Self {
            file: folder.join(syllabus.job.to_string()),
            syllabus: syllabus.fingerprint(),
            folder,
        }
    }

    pub(super) fn read(&self) -> Option<Kept> {
        // Mapped, which is quicker than a copy. The file is only ever replaced.
        let mapped = MmapDirectory::open(&self.folder)
            .ok()?
            .open_read(&self.file);
        let bytes = Bytes::from_owner(mapped.ok()?.read_bytes().ok()?);
        let (mut rest, sum) = bytes.split_last_chunk()?;
        (Hash::of(rest) == Hash::from_bytes(*sum)).then_some(())?;
        let mut next_part = || {
            let (length, after) = rest.split_first_chunk()?;
            let part;
            (part, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some(part)
        };
        let (format, syllabus, calibrations, count): (u32, Hash, _, usize) =
            serde_json::from_slice(next_part()?).ok()?;
        if (format, syllabus) != (FORMAT, self.syllabus) {
            return None;
        }
        let mut notes = Vec::new();
        for _ in 0..count {
            let (id, rest) = next_part()?.split_first_chunk()?;
            let (version, answers) = rest.split_first_chunk()?;
            notes.push(Studied {
                id: NoteId(i64::from_le_bytes(*id)),
                version: Hash::from_bytes(*version),
                answers: serde_json::from_slice(answers).ok()?,
                features: PackedFeatures(bytes.slice_ref(next_part()?)),
            });
        }
        Some(Kept {
            calibrations,
            notes,
        })
    }

    /// Also removes the files of jobs that are gone, and what a crash has left.
    pub(super) fn write<'a>(
        &self,
        calibrations: &[Signals],
        notes: impl ExactSizeIterator<Item = (&'a Studied, &'a PackedFeatures)>,
        snapshot: &Snapshot,
    ) -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut add_part = |part: &[u8]| {
            bytes.extend((part.len() as u32).to_le_bytes());
            bytes.extend_from_slice(part);
        };
        let head = (FORMAT, self.syllabus, calibrations, notes.len());
        add_part(&serde_json::to_vec(&head)?);
        for (note, features) in notes {
            let (id, version) = (note.id.0.to_le_bytes(), note.version.to_bytes());
            add_part(&[&id[..], &version, &serde_json::to_vec(&note.answers)?].concat());
            add_part(&features.0);
        }
        bytes.extend(Hash::of(&bytes).to_bytes());
        write_whole(&self.file, &bytes)?;
        for other in fs::read_dir(&self.folder)? {
            let path = other?.path();
            let job = path.file_stem().and_then(|it| it.to_str()?.parse().ok());
            if job.and_then(|id| snapshot.by_id(NoteId(id))).is_none() {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
