//! Reads a prompt that is too long to send whole: its data goes to the model part by part, and the
//! model's notes then stand in for it. Notes that are still too long are read in the same way.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::markdown::natural_break;
use crate::providers::{Message, Part, Request};
use crate::tools::data;

/// Stands where the job's own text held data.
const TAKEN_OUT: &str = "(read in parts)";
/// On the high side, so that notes come out shorter than there is room for.
const BYTES_PER_WORD: usize = 8;

/// How a prompt is cut, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Portions {
    /// Data that the job's own text may keep, such as a style guide or the last answer.
    pub kept: usize,
    pub part: usize,
    /// The notes on one part.
    pub notes: usize,
    /// The output limit for them, in tokens.
    pub max_output: u32,
}

pub(super) struct PartReading {
    /// The opening request without the data that is read in parts.
    job: Request,
    unread: VecDeque<Piece>,
    /// The source that was read first.
    first: Option<String>,
    notes: Vec<String>,
    pub portions: Portions,
}

/// One block of data.
struct Piece {
    opening: String,
    source: Option<String>,
    text: String,
    /// How many of its bytes are read.
    read: usize,
}

impl PartReading {
    pub(super) fn of(opening: &Request, portions: Portions) -> Self {
        let prompt = match opening.messages.first() {
            Some(Message::User(parts)) => parts.as_slice(),
            _ => &[],
        };
        let (mut job, mut unread) = (Vec::new(), VecDeque::new());
        for (index, part) in prompt.iter().enumerate() {
            let is_caption = matches!(prompt.get(index + 1), Some(Part::Image(_)));
            match part {
                Part::Text(text) if !is_caption => {
                    let kept = if index == 0 { portions.kept } else { 0 };
                    job.extend(take_out(text, kept, &mut unread).map(Part::Text));
                }
                _ => job.push(part.clone()),
            }
        }
        Self {
            job: Request {
                system: opening.system.clone(),
                tools: opening.tools.clone(),
                messages: vec![Message::User(job)],
                ..Request::default()
            },
            first: unread.front().and_then(|piece| piece.source.clone()),
            unread,
            notes: Vec::new(),
            portions,
        }
    }

    /// Asks for notes on the next part. It offers no tools, since a part is only read.
    pub(super) fn next_request(&self) -> Request {
        let mut parts = self.job_parts();
        parts.retain(|part| matches!(part, Part::Text(_)));
        let blocks: Vec<String> = (self.unread.iter().zip(self.next_lengths()))
            .map(|(piece, length)| data::remark(&piece.opening, &piece.rest()[..length]))
            .collect();
        parts.push(Part::Text(blocks.join("\n")));
        parts.push(Part::Text(format!(
            "The material for this job is too long to read at once, and that was part {} of it. Do not \
             do the job yet. Write notes, in at most {} words, of all in this part that the job needs, \
             since only they will be kept. Follow each point with the id that it came with, like [E1].",
            self.notes.len() + 1,
            self.portions.notes / BYTES_PER_WORD
        )));
        Request {
            system: self.job.system.clone(),
            messages: vec![Message::User(parts)],
            ..Request::default()
        }
    }

    /// The files that the next part is taken from.
    pub(super) fn next_sources(&self) -> Vec<String> {
        let pieces = self.unread.iter().take(self.next_lengths().len());
        pieces.filter_map(|piece| piece.source.clone()).collect()
    }

    /// Takes the reply to [`Self::next_request`].
    pub(super) fn advance(&mut self, notes: &str) {
        for length in self.next_lengths() {
            self.unread[0].read += length;
            self.unread.pop_front_if(|piece| piece.rest().is_empty());
        }
        let what = format!(
            "your notes on part {} of the job's material, which was too long to show",
            self.notes.len() + 1
        );
        self.notes.push(data::mark(&[("holds", &what)], notes));
    }

    /// The opening request, with the notes so far in place of the data.
    pub(super) fn with_notes(&self) -> Request {
        let mut parts = self.job_parts();
        parts.extend(self.notes.iter().cloned().map(Part::Text));
        Request {
            messages: vec![Message::User(parts)],
            ..self.job.clone()
        }
    }

    pub(super) fn parts_read(&self) -> usize {
        self.notes.len()
    }

    pub(super) fn unread_bytes(&self) -> usize {
        self.unread.iter().map(Piece::size).sum()
    }

    pub(super) fn is_done(&self) -> bool {
        self.unread.is_empty()
    }

    /// The files that are not read to their end. `None` if stopping here would leave nothing read,
    /// or leave out text that belongs to no file, since that could not be made up for later.
    pub(super) fn unread_sources(&self) -> Option<BTreeSet<String>> {
        let sources = self.unread.iter().map(|piece| piece.source.clone());
        let sources: BTreeSet<String> = sources.collect::<Option<_>>()?;
        let has_finished_one = !self.notes.is_empty()
            && (self.first.as_ref()).is_none_or(|first| !sources.contains(first));
        has_finished_one.then_some(sources)
    }

    /// How much of each of the first pieces goes into the next part. Only a piece that is longer
    /// than half a part is ever cut.
    fn next_lengths(&self) -> Vec<usize> {
        let (mut lengths, mut room) = (Vec::new(), self.portions.part);
        for piece in &self.unread {
            if piece.size() > room {
                if room >= self.portions.part / 2 {
                    let most = room.saturating_sub(piece.opening.len()).max(room / 2);
                    lengths.push(natural_break(piece.rest(), most));
                }
                break;
            }
            room -= piece.size();
            lengths.push(piece.rest().len());
        }
        lengths
    }

    fn job_parts(&self) -> Vec<Part> {
        match self.job.messages.first() {
            Some(Message::User(parts)) => parts.clone(),
            _ => Vec::new(),
        }
    }
}

impl Piece {
    fn rest(&self) -> &str {
        &self.text[self.read..]
    }

    fn size(&self) -> usize {
        data::remark(&self.opening, "").len() + self.rest().len() + 1
    }
}

/// Moves the data of `text` to `pieces`, but for what fits in `kept` bytes. `None` if nothing is left.
fn take_out(text: &str, mut kept: usize, pieces: &mut VecDeque<Piece>) -> Option<String> {
    let (mut left, mut copied) = (String::new(), 0);
    for block in data::blocks(text) {
        if let Some(rest) = kept.checked_sub(block.range.len()) {
            kept = rest;
            continue;
        }
        left += &text[copied..block.range.start];
        left += TAKEN_OUT;
        copied = block.range.end;
        pieces.push_back(Piece {
            opening: block.opening.to_owned(),
            source: block.source(),
            text: block.text.to_owned(),
            read: 0,
        });
    }
    left += &text[copied..];
    (!left.replace(TAKEN_OUT, "").trim().is_empty()).then_some(left)
}
