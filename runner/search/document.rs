//! A note as search sees it: its names and tags, and its text cut into sections at headings.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use super::words::findable_words;
use crate::documents::{FileKind, PAGE_BREAK};
use crate::markdown::{self, CanvasStringKind, Heading, Link};
use crate::vault::VaultPath;

/// A longer section is cut at paragraphs. In any script this is about 500 to 1,000 tokens.
const LONGEST_SECTION: usize = 2_400;
/// Each section repeats its note's names, tags and headings, so these must not grow with the note.
const LONGEST_LABEL: usize = 300;
const MOST_LABELS: usize = 50;
/// Stands for encoded data. It has no word to be found by.
const LEFT_OUT: &str = "[…]";

pub(super) struct Document {
    /// Without encoded data.
    pub text: String,
    /// Where in `text` data was left out, and how many line breaks it had.
    gaps: Vec<(usize, usize)>,
    /// Where the text after the properties begins.
    pub body_start: usize,
    pub name: String,
    /// With the `title` property.
    pub aliases: Vec<String>,
    pub tags: Vec<String>,
    pub links: Vec<Link>,
    /// At least one. Together they cover the text.
    pub sections: Vec<Section>,
    headings: Vec<Heading>,
    anchors: OnceCell<Vec<Option<String>>>,
}

pub(super) struct Section {
    /// The headings that it lies under, outermost first.
    pub headings: Vec<String>,
    pub range: Range<usize>,
    /// The place of the innermost among the note's headings.
    heading: Option<usize>,
    /// In a PDF, counted from 1.
    pub page: Option<usize>,
}

impl Document {
    pub(super) fn new(path: &VaultPath, text: String) -> Self {
        let kind = FileKind::of(path);
        let text = if path.is_note() || kind.is_some() {
            text
        } else {
            canvas_text(&text)
        };
        let (mut gaps, mut removed) = (Vec::new(), 0);
        let readable = markdown::without_encoded_data(&text, markdown::SHORTEST_BLOB, |range| {
            gaps.push((
                range.start - removed,
                text[range.clone()].matches('\n').count(),
            ));
            removed += range.len() - LEFT_OUT.len();
            LEFT_OUT.to_owned()
        });
        let text = match readable {
            Cow::Owned(readable) => readable,
            Cow::Borrowed(_) => text,
        };
        if let Some(kind) = kind {
            let headings = match kind.has_headings() {
                true => markdown::parse(&text).headings,
                false => Vec::new(),
            };
            return Self {
                sections: match kind {
                    FileKind::Pdf => pages(&text),
                    _ => sections(&text, 0, &headings),
                },
                body_start: 0,
                name: path.stem().to_owned(),
                aliases: Vec::new(),
                tags: Vec::new(),
                links: Vec::new(),
                headings,
                anchors: OnceCell::new(),
                gaps,
                text,
            };
        }
        let parsed = markdown::parse(&text);
        let title =
            markdown::property(&parsed.properties, "title").and_then(|(_, title)| title.as_str());
        let aliases = title
            .map(str::to_owned)
            .into_iter()
            .chain(parsed.aliases())
            .filter(|alias| alias != path.stem());
        let tags = parsed
            .all_tags()
            .iter()
            .take(MOST_LABELS)
            .map(|tag| label(tag))
            .collect();
        // A link cannot point at a heading inside a canvas.
        let headings = if path.is_note() {
            parsed.headings
        } else {
            Vec::new()
        };
        Self {
            sections: sections(&text, parsed.body_start, &headings),
            body_start: parsed.body_start,
            name: path.stem().to_owned(),
            aliases: aliases
                .take(MOST_LABELS)
                .map(|alias| label(&alias))
                .collect(),
            tags,
            links: parsed.links,
            headings,
            anchors: OnceCell::new(),
            gaps,
            text,
        }
    }

    pub(super) fn titles(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.aliases)
    }

    /// The section at this place, or the last one if the note has shrunk since it was indexed.
    pub(super) fn section(&self, ordinal: u32) -> &Section {
        &self.sections[(ordinal as usize).min(self.sections.len() - 1)]
    }

    /// The line of the note that this place in `text` is on, counted from 1.
    pub(super) fn line_at(&self, offset: usize) -> usize {
        let earlier = self.gaps.iter().filter(|(start, _)| *start < offset);
        let left_out: usize = earlier.map(|(_, breaks)| breaks).sum();
        self.text[..offset].matches('\n').count() + left_out + 1
    }

    pub(super) fn text_of(&self, section: &Section) -> &str {
        &self.text[section.range.clone()]
    }

    /// What a link to the section writes after `#`.
    pub(super) fn anchor(&self, section: &Section) -> Option<String> {
        if let Some(page) = section.page {
            return Some(format!("page={page}"));
        }
        self.anchors
            .get_or_init(|| markdown::anchors(&self.headings))[section.heading?]
            .clone()
    }

    /// All the words that a section is indexed under.
    pub(super) fn words_of(&self, section: &Section) -> Vec<String> {
        let labels = self
            .titles()
            .chain(&self.tags)
            .chain(&section.headings)
            .map(String::as_str);
        labels
            .chain([self.text_of(section)])
            .flat_map(findable_words)
            .collect()
    }

    /// What is embedded for a section. Properties change often and say little, so they count only
    /// where there is nothing else.
    pub(super) fn passage(&self, section: &Section) -> String {
        let prose = self
            .text
            .get(section.range.start.max(self.body_start)..section.range.end)
            .unwrap_or_default()
            .trim();
        let text = if prose.is_empty() {
            self.text_of(section).trim()
        } else {
            prose
        };
        let context = self
            .titles()
            .chain(&section.headings)
            .map(String::as_str)
            .filter(|label| {
                !text
                    .lines()
                    .next()
                    .is_some_and(|first| first.contains(label))
            });
        context.chain([text]).collect::<Vec<_>>().join("\n")
    }
}

fn label(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_LABEL)].to_owned()
}

/// Properties, and headings with nothing under them, go with the section that follows.
fn sections(text: &str, body_start: usize, headings: &[Heading]) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut trail: Vec<usize> = Vec::new();
    let (mut start, mut content_start) = (0, body_start);
    let mut close = |trail: &[usize], range: Range<usize>| {
        let labels: Vec<String> = trail
            .iter()
            .map(|&index| label(&headings[index].text))
            .collect();
        sections.extend(pieces(text, range).into_iter().map(|range| Section {
            headings: labels.clone(),
            range,
            heading: trail.last().copied(),
            page: None,
        }));
    };
    for (index, heading) in headings.iter().enumerate() {
        if text
            .get(content_start..heading.range.start)
            .is_some_and(|content| !content.trim().is_empty())
        {
            close(&trail, start..heading.range.start);
            start = heading.range.start;
        }
        trail.retain(|&outer| headings[outer].level < heading.level);
        trail.push(index);
        content_start = heading.range.end;
    }
    close(&trail, start..text.len());
    sections
}

/// Empty pages are left out, unless all are empty.
fn pages(text: &str) -> Vec<Section> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (number, page) in (1..).zip(text.split(PAGE_BREAK)) {
        let pieces = pieces(text, start..start + page.len()).into_iter();
        found.extend(
            pieces
                .filter(|_| !page.trim().is_empty())
                .map(|range| Section {
                    headings: Vec::new(),
                    range,
                    heading: None,
                    page: Some(number),
                }),
        );
        start += page.len() + PAGE_BREAK.len_utf8();
    }
    match found.is_empty() {
        true => sections("", 0, &[]),
        false => found,
    }
}

fn pieces(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = range.start;
    // A short remainder is better left with the piece before it.
    while range.end - start > LONGEST_SECTION * 5 / 4 {
        let end = start + markdown::natural_break(&text[start..range.end], LONGEST_SECTION);
        pieces.push(start..end);
        start = end;
    }
    pieces.push(start..range.end);
    pieces
}

/// What is written on a canvas's cards.
fn canvas_text(json: &str) -> String {
    let cards = markdown::canvas_strings(json)
        .into_iter()
        .filter(|string| matches!(string.kind, CanvasStringKind::Markdown));
    cards
        .map(|card| card.value)
        .collect::<Vec<_>>()
        .join("\n\n")
}
