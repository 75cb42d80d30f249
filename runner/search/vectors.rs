//! One model's vectors, a byte per dimension, in a file that is only appended to and read as a stream.
//!
//! A search compares the query with every vector, so it is exact, and holds one buffer however many there are.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::keys::{KeyMap, KeySet};
use crate::providers::ModelRef;
use crate::vault::Hash;

/// The file opens with this and the number of dimensions.
const MAGIC: &[u8; 4] = b"vec1";
const HEADER: usize = 8;
/// A record is the passage's key, the reciprocal of the vector's length, and the vector.
const RECORD_HEAD: usize = 12;
const MOST_DIMENSIONS: usize = 1 << 16;
const BUFFER: usize = 1 << 18;

/// A direction, to a byte's precision.
pub(super) struct Vector {
    components: Vec<u8>,
    scale: f32,
}

/// A stored vector.
#[derive(Clone, Copy)]
pub(super) struct StoredVector<'a>(&'a [u8]);

impl Vector {
    pub(super) fn new(exact: &[f32]) -> Self {
        let largest = exact
            .iter()
            .fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
        let components: Vec<u8> = exact
            .iter()
            .map(|x| (x / largest * 127.0).round() as i8 as u8)
            .collect();
        let scale = 1.0 / (dot(&components, &components).max(1) as f32).sqrt();
        Self { components, scale }
    }

    pub(super) fn dimensions(&self) -> usize {
        self.components.len()
    }

    pub(super) fn unit(&self) -> impl Iterator<Item = f32> {
        unit(&self.components, self.scale)
    }

    pub(super) fn cosine(&self, other: &Vector) -> f32 {
        dot(&self.components, &other.components) as f32 * self.scale * other.scale
    }
}

impl StoredVector<'_> {
    pub(super) fn key(self) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|byte| self.0[byte]))
    }

    fn scale(self) -> f32 {
        f32::from_le_bytes(std::array::from_fn(|byte| self.0[8 + byte]))
    }

    pub(super) fn unit(&self) -> impl Iterator<Item = f32> {
        unit(&self.0[RECORD_HEAD..], self.scale())
    }

    /// `None` if the record is damaged or of another size.
    pub(super) fn cosine(self, query: &Vector) -> Option<f32> {
        let components = Some(&self.0[RECORD_HEAD..])
            .filter(|components| components.len() == query.dimensions())?;
        Some(dot(components, &query.components) as f32 * self.scale() * query.scale)
            .filter(|cosine| cosine.abs() <= 1.01)
    }
}

/// The components of the vector of length 1 in this direction.
fn unit(components: &[u8], scale: f32) -> impl Iterator<Item = f32> {
    components
        .iter()
        .map(move |&component| f32::from(component as i8) * scale)
}

fn dot(left: &[u8], right: &[u8]) -> i32 {
    left.iter().zip(right).fold(0, |sum: i32, (&l, &r)| {
        sum.wrapping_add(i32::from(l as i8) * i32::from(r as i8))
    })
}

pub(super) struct VectorFile {
    pub path: PathBuf,
}

impl VectorFile {
    pub(super) fn of(model: &ModelRef, state: &Path) -> Self {
        Self {
            path: state
                .join("vectors")
                .join(Hash::of(model.to_string()).to_string()),
        }
    }

    /// Visits every whole record. A missing or unrecognisable file has none.
    pub(super) fn scan(&self, mut visit: impl FnMut(StoredVector)) -> io::Result<()> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            file => file?,
        };
        let Some(dimensions) = dimensions(&file) else {
            return Ok(());
        };
        file.read_exact(&mut [0; HEADER])?;
        let size = RECORD_HEAD + dimensions;
        let mut buffer = Vec::with_capacity(BUFFER);
        loop {
            buffer.clear();
            if (&file)
                .take((BUFFER / size * size) as u64)
                .read_to_end(&mut buffer)?
                == 0
            {
                return Ok(());
            }
            buffer
                .chunks_exact(size)
                .map(StoredVector)
                .for_each(&mut visit);
        }
    }

    /// Each passage's cosine with `query`.
    pub(super) fn cosines(&self, query: &Vector) -> io::Result<KeyMap<f32>> {
        let mut cosines = KeyMap::default();
        self.scan(|record| {
            cosines.extend(record.cosine(query).map(|cosine| (record.key(), cosine)))
        })?;
        Ok(cosines)
    }

    pub(super) fn keys(&self) -> io::Result<KeySet> {
        let mut keys = KeySet::default();
        self.scan(|record| keys.extend([record.key()]))?;
        Ok(keys)
    }

    /// The caller holds the vector lock. Vectors of a new size replace all that were there.
    pub(super) fn append(&self, vectors: &[(u64, Vector)]) -> io::Result<()> {
        let Some(wanted) = vectors.first().map(|(_, vector)| vector.dimensions()) else {
            return Ok(());
        };
        if !(1..=MOST_DIMENSIONS).contains(&wanted)
            || vectors
                .iter()
                .any(|(_, vector)| vector.dimensions() != wanted)
        {
            return Err(io::Error::other(
                "the model's vectors are empty or differ in size",
            ));
        }
        self.path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(&self.path)?;
        let mut bytes = Vec::new();
        if dimensions(&file) == Some(wanted) {
            // A crash may have left half a record.
            let length = file.metadata()?.len();
            file.set_len(length - (length - HEADER as u64) % (RECORD_HEAD + wanted) as u64)?;
        } else {
            file.set_len(0)?;
            bytes.extend(header(wanted));
        }
        for (key, vector) in vectors {
            bytes.extend(key.to_le_bytes());
            bytes.extend(vector.scale.to_le_bytes());
            bytes.extend(&vector.components);
        }
        file.write_all(&bytes)
    }

    /// Drops the vectors that `keep` refuses. The caller holds the vector lock.
    pub(super) fn retain(&self, keep: impl Fn(u64) -> bool) -> io::Result<()> {
        let Some(dimensions) = dimensions(&File::open(&self.path)?) else {
            return Ok(());
        };
        let replacement = self.path.with_extension("new");
        let mut writer = BufWriter::with_capacity(BUFFER, File::create(&replacement)?);
        let mut written = writer.write_all(&header(dimensions));
        self.scan(|record| {
            if written.is_ok() && keep(record.key()) {
                written = writer.write_all(record.0);
            }
        })?;
        written?;
        writer.into_inner()?.sync_all()?;
        fs::rename(replacement, &self.path)
    }
}

fn header(dimensions: usize) -> Vec<u8> {
    [*MAGIC, (dimensions as u32).to_le_bytes()].concat()
}

fn dimensions(file: &File) -> Option<usize> {
    let mut header = [0; HEADER];
    file.read_exact_at(&mut header, 0).ok()?;
    let dimensions = u32::from_le_bytes(header.strip_prefix(MAGIC)?.try_into().ok()?) as usize;
    (1..=MOST_DIMENSIONS)
        .contains(&dimensions)
        .then_some(dimensions)
}
