//! A recording, and how long it plays.

use std::io::ErrorKind;
use std::panic::catch_unwind;

use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream};

use crate::providers::Payload;

pub(super) struct Clip<'a> {
    pub name: &'a str,
    pub audio: Payload,
    /// `None` if the file is damaged, or of a kind that we cannot read.
    pub seconds: Option<f64>,
}

impl<'a> Clip<'a> {
    pub(super) fn new(name: &'a str, audio: Payload) -> Self {
        let seconds = catch_unwind(|| duration(audio.clone())).ok().flatten();
        Self {
            name,
            audio,
            seconds,
        }
    }
}

impl MediaSource for Payload {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.size)
    }
}

/// Without its tags, and without the frame in which an MP3 states its length.
pub(super) fn frames(audio: Payload) -> Option<Vec<u8>> {
    let frames = || {
        let (mut file, mut frames) = (open(audio)?, Vec::new());
        while let Ok(Some(packet)) = file.next_packet() {
            frames.extend_from_slice(&packet.data);
        }
        Some(frames).filter(|frames| !frames.is_empty())
    };
    catch_unwind(frames).ok().flatten()
}

fn open(audio: Payload) -> Option<Box<dyn FormatReader>> {
    let stream = MediaSourceStream::new(Box::new(audio), Default::default());
    symphonia::default::get_probe()
        .probe(
            &Default::default(),
            stream,
            Default::default(),
            Default::default(),
        )
        .ok()
}

/// By its packets, which are not decoded. A phone's or browser's recorder writes no length into the header.
fn duration(audio: Payload) -> Option<f64> {
    let mut file = open(audio)?;
    let track = file.default_track(TrackType::Audio)?;
    let (id, time_base) = (track.id, track.time_base?);
    let mut end = None;
    loop {
        match file.next_packet() {
            Ok(Some(packet)) if packet.track_id == id => {
                end = end.max(Some(packet.pts.saturating_add(packet.dur)));
            }
            Ok(Some(_)) => {}
            Ok(None) => break,
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(_) => return None,
        }
    }
    Some(time_base.calc_time(end?)?.as_secs_f64()).filter(|seconds| *seconds > 0.0)
}
