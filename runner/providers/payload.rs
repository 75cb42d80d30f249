//! Bytes that go to a provider without all being in memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::stream;
use reqwest::Body;

/// A multiple of three, so that the pieces can be put into base64 one by one.
const PIECE: u64 = 3 * 64 * 1024;

/// Something to upload, which can be read again for a retry.
#[derive(Clone)]
pub struct Payload {
    source: PayloadSource,
    pub(crate) size: u64,
    position: u64,
}

#[derive(Clone)]
enum PayloadSource {
    Bytes(Arc<[u8]>),
    File(Arc<File>),
}

impl<T: AsRef<[u8]>> From<T> for Payload {
    fn from(bytes: T) -> Self {
        Self {
            size: bytes.as_ref().len() as u64,
            source: PayloadSource::Bytes(bytes.as_ref().into()),
            position: 0,
        }
    }
}

impl Payload {
    /// The first `size` bytes of the file.
    pub(crate) fn of_file(file: File, size: u64) -> Self {
        Self {
            source: PayloadSource::File(Arc::new(file)),
            size,
            position: 0,
        }
    }

    pub(super) fn piece(&self, start: u64, most: u64) -> io::Result<Vec<u8>> {
        let mut piece = vec![0; most.min(self.size.saturating_sub(start)) as usize];
        match &self.source {
            PayloadSource::File(file) => file.read_exact_at(&mut piece, start)?,
            PayloadSource::Bytes(bytes) => {
                io::Read::read_exact(&mut &bytes[start.min(self.size) as usize..], &mut piece)?
            }
        }
        Ok(piece)
    }

    fn pieces(&self) -> impl Iterator<Item = io::Result<Vec<u8>>> + use<> {
        let payload = self.clone();
        (0..self.size.div_ceil(PIECE)).map(move |number| payload.piece(number * PIECE, PIECE))
    }

    pub(super) fn body(&self) -> Body {
        Body::wrap_stream(stream::iter(self.pieces()))
    }

    /// In base64 between two texts, with the length of it all.
    pub(super) fn body_between(&self, before: &str, after: &str) -> (Body, u64) {
        let length = (before.len() + after.len()) as u64 + self.size.div_ceil(3) * 4;
        let encoded = (self.pieces()).map(|piece| Ok(BASE64_STANDARD.encode(piece?)));
        let [before, after] = [before, after].map(|text| [io::Result::Ok(text.to_owned())]);
        let all = before.into_iter().chain(encoded).chain(after);
        (Body::wrap_stream(stream::iter(all)), length)
    }

    pub(super) fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for piece in self.pieces().flatten() {
            hasher.update(&piece);
        }
        hasher.finalize().to_hex().to_string()
    }
}

impl io::Read for Payload {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let piece = self.piece(self.position, buffer.len() as u64)?;
        buffer[..piece.len()].copy_from_slice(&piece);
        self.position += piece.len() as u64;
        Ok(piece.len())
    }
}

impl io::Seek for Payload {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        let position = match to {
            io::SeekFrom::Start(position) => Some(position),
            io::SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            io::SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
