//! Moves whole lines out of a note into another, or elsewhere in the same, and tells where every
//! line of both has ended up.

mod labels;
mod pieces;

use std::collections::BTreeSet;

use super::heading::find_heading;
use super::lines::{LineIndex, line_ending, text_start};
use super::section::{add_section, section_text};
use super::{EditError, Parsed, parse};
use labels::Labelled;
use pieces::{Cutting, Structure, without_margin};

/// Which lines to move, and where to put them.
#[derive(Debug, Clone, Copy)]
pub struct Transplant<'a> {
    /// A line of each piece, counted from 1. `None` means all that follows the frontmatter.
    pub lines: Option<&'a [usize]>,
    /// The heading to put them under, which is added if it is missing.
    pub under: Option<&'a str>,
    /// What takes the place of each piece.
    pub trace: Option<&'a str>,
    /// The keys of the headings that are to get `source_name` added.
    pub retitled: &'a [String],
    pub source_name: &'a str,
}

/// For a move within one note, the two texts are the same and every line is in the source.
#[derive(Debug)]
pub struct Transplanted {
    pub source: String,
    pub destination: String,
    /// For each line that the source had.
    pub(crate) source_lines: Vec<Option<NewLine>>,
    /// For each line that the destination had, its new number.
    pub(crate) destination_lines: Vec<Option<NewLine>>,
}

/// Where a line stands after a transplant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NewLine {
    pub is_in_destination: bool,
    /// Counted from 1.
    pub number: usize,
}

/// Where a line was, counted from 0.
#[derive(Clone, Copy, PartialEq)]
enum OldLine {
    Source(usize),
    Destination(usize),
    New,
}

/// A line. It has its ending once it is in a note.
#[derive(Clone)]
struct TracedLine {
    origin: OldLine,
    text: String,
}

impl OldLine {
    fn in_source(self) -> Option<usize> {
        match self {
            Self::Source(line) => Some(line),
            _ => None,
        }
    }
}

impl TracedLine {
    fn new(text: impl Into<String>) -> Self {
        Self {
            origin: OldLine::New,
            text: text.into(),
        }
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

impl Transplant<'_> {
    /// With no `destination`, the pieces stay in `source`.
    pub fn apply(
        &self,
        source: &str,
        destination: Option<&str>,
    ) -> Result<Transplanted, EditError> {
        let parsed = parse(source);
        let structure = Structure::of(source, &parsed);
        let lines: Vec<&str> = source[text_start(source)..].lines().collect();
        let pieces = match self.lines {
            Some(numbers) => structure.pieces(numbers, &lines)?,
            None => vec![Cutting {
                lines: structure.body.clone(),
                margin: String::new(),
                is_item: false,
            }],
        };
        if let Some(repeated) = destination.filter(|_| self.lines.is_none())
            && let Some(found) = already_there(source, repeated, &structure, &lines)
        {
            return Ok(found);
        }
        let mut leaving = vec![false; lines.len()];
        pieces
            .iter()
            .for_each(|it| leaving[it.lines.clone()].fill(true));
        let definitions = match destination {
            Some(_) => labels::take_definitions(&structure, &lines, &mut leaving),
            None => Vec::new(),
        };
        let mut moving = rows_of_pieces(&pieces, &lines, &leaving);
        moving.extend(definitions);

        let ending = line_ending(destination.filter(|it| it.contains('\n')).unwrap_or(source));
        let mut staying = self.remainder(source, &pieces, &leaving);
        let mut other = destination.map(|text| rows(text, OldLine::Destination));
        if let Some(text) = destination {
            let theirs = parse(text);
            let (source, destination) = (
                Labelled {
                    text: source,
                    parsed: &parsed,
                    structure: &structure,
                },
                Labelled {
                    text,
                    parsed: &theirs,
                    structure: &Structure::of(text, &theirs),
                },
            );
            labels::part_labels(&mut moving, &source, &destination);
        }
        let target = other.as_mut().unwrap_or(&mut staying);
        let level = self.make_heading(target, ending)?;
        labels::fit_headings(&mut moving, &parsed, self.retitled, self.source_name, level);
        self.insert(
            target,
            moving,
            pieces.first().is_some_and(|it| it.is_item),
            ending,
        )?;

        let result = Transplanted::of(source, destination, &staying, other.as_deref());
        match result.reads_as(source, destination) {
            true => Ok(result),
            false => Err(EditError::WouldBeMisread),
        }
    }

    /// The rows that stay, with no gap twice as wide where a piece was.
    fn remainder(&self, source: &str, pieces: &[Cutting], leaving: &[bool]) -> Vec<TracedLine> {
        let (mut staying, mut after_gap) = (Vec::<TracedLine>::new(), false);
        let mut pieces = pieces.iter().peekable();
        for (at, row) in rows(source, OldLine::Source).into_iter().enumerate() {
            if let Some((piece, trace)) = pieces.next_if(|it| it.lines.start == at).zip(self.trace)
            {
                let marker = if piece.is_item { "- " } else { "" };
                let ending = line_ending(source);
                if !piece.is_item && staying.last().is_some_and(|last| !last.is_blank()) {
                    staying.push(TracedLine::new(ending));
                }
                staying.push(TracedLine::new(format!(
                    "{}{marker}{trace}{ending}",
                    piece.margin
                )));
            }
            if leaving[at] {
                after_gap = true;
            } else if !(after_gap
                && row.is_blank()
                && staying.last().is_none_or(TracedLine::is_blank))
            {
                staying.push(row);
                after_gap = false;
            }
        }
        while after_gap && staying.pop_if(|last| last.is_blank()).is_some() {}
        staying
    }

    /// Adds the heading `under` if it is missing. Returns its level, or 0 for none.
    fn make_heading(&self, target: &mut Vec<TracedLine>, ending: &str) -> Result<u8, EditError> {
        let Some(under) = self.under else {
            return Ok(0);
        };
        let text = joined(target);
        if let Err(EditError::NoHeading { .. }) = find_heading(&parse(&text), under) {
            let with_heading = add_section(&text, under, "")?;
            let lines: Vec<&str> = with_heading.lines().collect();
            let is_same =
                |(row, line): &(&TracedLine, &&str)| row.text.trim_end() == line.trim_end();
            let at = target.iter().zip(&lines).take_while(is_same).count();
            let added = &lines[at..at + lines.len().saturating_sub(target.len())];
            put(
                target,
                at,
                added.iter().copied().map(TracedLine::new).collect(),
                ending,
            );
        }
        let parsed = parse(&joined(target));
        Ok(parsed.headings[find_heading(&parsed, under)?].level)
    }

    /// Below the last line of text in the section, and above whatever closes it.
    fn insert(
        &self,
        target: &mut Vec<TracedLine>,
        mut moving: Vec<TracedLine>,
        is_item: bool,
        ending: &str,
    ) -> Result<(), EditError> {
        if moving.is_empty() {
            return Ok(());
        }
        let text = joined(target);
        let section = section_text(&text, self.under)?.range;
        let filled = text[section.clone()].trim_end();
        let at = text[..section.start + filled.len()].lines().count();
        let continues_list =
            is_item && at > 0 && Structure::of(&text, &parse(&text)).ends_item(at - 1);
        // A rule on the first line would open frontmatter.
        if (!filled.is_empty() && !continues_list) || (at == 0 && moving[0].text.starts_with("---"))
        {
            moving.insert(0, TracedLine::new(""));
        }
        if target.get(at).is_some_and(|below| !below.is_blank()) {
            moving.push(TracedLine::new(""));
        }
        put(target, at, moving, ending);
        Ok(())
    }
}

/// For a whole note whose text the destination holds already.
fn already_there(
    source: &str,
    destination: &str,
    structure: &Structure,
    lines: &[&str],
) -> Option<Transplanted> {
    let body = Some(&lines[structure.body.clone()]).filter(|body| !body.is_empty())?;
    let theirs: Vec<&str> = destination[text_start(destination)..].lines().collect();
    let top = destination[..parse(destination).body_start]
        .matches('\n')
        .count();
    let at = top
        + theirs
            .get(top..)?
            .windows(body.len())
            .position(|it| it == body)?;
    let mut staying = rows(source, OldLine::Source);
    staying.drain(structure.body.clone());
    let other = rows(destination, OldLine::Destination);
    let mut result = Transplanted::of(source, Some(destination), &staying, Some(&other));
    for (line, number) in structure.body.clone().zip(at + 1..) {
        result.source_lines[line] = Some(NewLine {
            is_in_destination: true,
            number,
        });
    }
    result.reads_as(source, Some(destination)).then_some(result)
}

fn rows_of_pieces(pieces: &[Cutting], lines: &[&str], leaving: &[bool]) -> Vec<TracedLine> {
    let mut rows = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        if index > 0 && !(piece.is_item && pieces[index - 1].is_item) {
            rows.push(TracedLine::new(""));
        }
        rows.extend(
            piece
                .lines
                .clone()
                .filter(|&at| leaving[at])
                .map(|at| TracedLine {
                    origin: OldLine::Source(at),
                    text: without_margin(lines[at], &piece.margin),
                }),
        );
        while rows.pop_if(|last| last.is_blank()).is_some() {}
    }
    rows
}

fn rows(text: &str, origin: fn(usize) -> OldLine) -> Vec<TracedLine> {
    let lines = text[text_start(text)..].split_inclusive('\n').enumerate();
    let row = |(at, line): (usize, &str)| TracedLine {
        origin: origin(at),
        text: line.to_owned(),
    };
    lines.map(row).collect()
}

fn joined(rows: &[TracedLine]) -> String {
    rows.iter().map(|row| row.text.as_str()).collect()
}

fn put(target: &mut Vec<TracedLine>, at: usize, mut added: Vec<TracedLine>, ending: &str) {
    let above = target[..at].last_mut().into_iter();
    for row in above
        .chain(&mut added)
        .filter(|row| !row.text.ends_with('\n'))
    {
        row.text += ending;
    }
    target.splice(at..at, added);
}

impl Transplanted {
    fn of(
        source: &str,
        destination: Option<&str>,
        staying: &[TracedLine],
        other: Option<&[TracedLine]>,
    ) -> Self {
        let with_mark = |old: &str, rows| old[..text_start(old)].to_owned() + &joined(rows);
        let mut result = Self {
            source: with_mark(source, staying),
            destination: with_mark(destination.unwrap_or(source), other.unwrap_or(staying)),
            source_lines: vec![None; source.lines().count()],
            destination_lines: vec![None; destination.unwrap_or_default().lines().count()],
        };
        for (rows, is_in_destination) in [(staying, false), (other.unwrap_or_default(), true)] {
            for (row, number) in rows.iter().zip(1..) {
                let place = Some(NewLine {
                    is_in_destination,
                    number,
                });
                match row.origin {
                    OldLine::Source(at) => result.source_lines[at] = place,
                    OldLine::Destination(at) => result.destination_lines[at] = place,
                    OldLine::New => {}
                }
            }
        }
        result
    }

    /// Whether every heading, block id, task and link of the old texts is still one. An open code
    /// block or comment would swallow what is put below it.
    fn reads_as(&self, source: &str, destination: Option<&str>) -> bool {
        let now = [&self.source, &self.destination].map(|text| landmarks(text));
        let is_kept = |old: &str, places: &[Option<NewLine>]| {
            landmarks(old).into_iter().all(|(line, kind)| {
                let place = places.get(line - 1).copied().flatten();
                place.is_some_and(|it| {
                    now[usize::from(it.is_in_destination)].contains(&(it.number, kind))
                })
            })
        };
        is_kept(source, &self.source_lines)
            && is_kept(destination.unwrap_or_default(), &self.destination_lines)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Landmark {
    Heading,
    Block,
    Task,
    Link,
}

fn landmarks(text: &str) -> BTreeSet<(usize, Landmark)> {
    let Parsed {
        headings,
        blocks,
        tasks,
        links,
        ..
    } = parse(text);
    let index = LineIndex::new(text);
    let headings = headings.iter().map(|it| (it.line, Landmark::Heading));
    let blocks = blocks
        .iter()
        .map(|it| (index.line(it.range.end), Landmark::Block));
    let tasks = tasks.iter().map(|it| (it.line, Landmark::Task));
    let links = links.iter().map(|it| (it.line, Landmark::Link));
    headings.chain(blocks).chain(tasks).chain(links).collect()
}
