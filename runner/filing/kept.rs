//! One file for each job, with what was read of the notes and how sure the classifier may be.
//!
//! Its parts each follow their length, and a hash of all ends it. It is derived:
//! a file that is damaged, missing or of another syllabus is simply made again.

use std::path::PathBuf;
use std::{fs, io};

use bytes::Bytes;

use super::Syllabus;
use super::features::PackedFeatures;
use super::neighbours::Signals;
use super::study::{FieldValues, Studied};
use crate::catalog::{NoteId, Snapshot};
use crate::store::Store;
use crate::vault::Hash;

/// Raise it when features or signals change.
const FORMAT: u32 = 2;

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
        let bytes = Bytes::from(fs::read(&self.file).ok()?);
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
            let (id, version, answers): (_, _, Vec<FieldValues>) =
                serde_json::from_slice(next_part()?).ok()?;
            notes.push(Studied {
                id,
                version,
                answers,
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
        fs::create_dir_all(&self.folder)?;
        let staged = self.file.with_extension("new");
        let mut bytes = Vec::new();
        let mut add_part = |part: &[u8]| {
            bytes.extend((part.len() as u32).to_le_bytes());
            bytes.extend_from_slice(part);
        };
        let head = (FORMAT, self.syllabus, calibrations, notes.len());
        add_part(&serde_json::to_vec(&head)?);
        for (note, features) in notes {
            add_part(&serde_json::to_vec(&(
                note.id,
                note.version,
                &note.answers,
            ))?);
            add_part(&features.0);
        }
        bytes.extend(Hash::of(&bytes).to_bytes());
        fs::write(&staged, bytes)?;
        fs::rename(staged, &self.file)?;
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
