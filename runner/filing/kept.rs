//! One file for each job, with what was read of the notes and how sure the classifier may be.
//!
//! It is derived: a file that is damaged, missing or of another syllabus is simply made again.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;

use super::Syllabus;
use super::features::HashedFeature;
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
    pub fn of(store: &Store, syllabus: &Syllabus) -> Self {
        let folder = store.dir().join("filing");
        Self {
            file: folder.join(syllabus.job.to_string()),
            syllabus: syllabus.fingerprint(),
            folder,
        }
    }

    pub fn read(&self) -> Option<Kept> {
        let mut file = Parts::new(BufReader::with_capacity(
            1 << 16,
            File::open(&self.file).ok()?,
        ));
        let (format, syllabus, calibrations, count): (u32, Hash, _, usize) =
            serde_json::from_slice(&file.read()?).ok()?;
        if (format, syllabus) != (FORMAT, self.syllabus) {
            return None;
        }
        let mut notes = Vec::new();
        for _ in 0..count {
            let (id, version, answers): (_, _, Vec<FieldValues>) =
                serde_json::from_slice(&file.read()?).ok()?;
            let features = file.read()?;
            let features = features.as_chunks().0.iter();
            notes.push(Studied {
                id,
                version,
                answers,
                features: features
                    .map(|it| HashedFeature(u32::from_le_bytes(*it)))
                    .collect(),
            });
        }
        let sum = file.sum.finalize();
        (file.read()? == sum.as_bytes()).then_some(Kept {
            calibrations,
            notes,
        })
    }

    /// Also removes the files of jobs that are gone, and what a crash has left.
    pub fn write<'a>(
        &self,
        calibrations: &[Signals],
        notes: impl ExactSizeIterator<Item = (&'a Studied, &'a [HashedFeature])>,
        snapshot: &Snapshot,
    ) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let staged = self.file.with_extension("new");
        let mut file = Parts::new(BufWriter::new(File::create(&staged)?));
        file.write(&serde_json::to_vec(&(
            FORMAT,
            self.syllabus,
            calibrations,
            notes.len(),
        ))?)?;
        for (note, features) in notes {
            file.write(&serde_json::to_vec(&(
                note.id,
                note.version,
                &note.answers,
            ))?)?;
            file.write(&Vec::from_iter(
                features.iter().flat_map(|it| it.0.to_le_bytes()),
            ))?;
        }
        let sum = file.sum.finalize();
        file.write(sum.as_bytes())?;
        file.stream.flush()?;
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

/// Runs of bytes, each after its length.
struct Parts<S> {
    stream: S,
    sum: Checksum,
}

type Checksum = blake3::Hasher;

impl<S> Parts<S> {
    fn new(stream: S) -> Self {
        Self {
            stream,
            sum: Checksum::new(),
        }
    }
}

impl<S: Read> Parts<S> {
    fn read(&mut self) -> Option<Vec<u8>> {
        const LONGEST: usize = 1 << 22;
        let mut length = [0; 4];
        self.stream.read_exact(&mut length).ok()?;
        let length = Some(u32::from_le_bytes(length) as usize).filter(|it| *it <= LONGEST)?;
        let mut part = vec![0; length];
        self.stream.read_exact(&mut part).ok()?;
        self.sum.update(&part);
        Some(part)
    }
}

impl<S: Write> Parts<S> {
    fn write(&mut self, part: &[u8]) -> io::Result<()> {
        self.sum.update(part);
        self.stream.write_all(&(part.len() as u32).to_le_bytes())?;
        self.stream.write_all(part)
    }
}
