//! The CommonMark layer of a note: headings, tasks, block ids, markdown links, and which text is verbatim.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use super::lines::{LineIndex, lines_in};
use super::link::Link;
use super::parse::{Block, Heading, ListItem, Task};

/// Quotes and lists nest no deeper than this, since the CommonMark parser walks every open level
/// on every line.
const MAX_NESTING: usize = 100;

pub(super) const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_MATH)
    .union(Options::ENABLE_STRIKETHROUGH);

/// Disjoint byte ranges, in order.
#[derive(Debug, Default)]
pub(super) struct Spans(Vec<Range<usize>>);

impl Spans {
    pub(super) fn new(ordered: Vec<Range<usize>>) -> Self {
        Self(ordered)
    }

    pub(super) fn push(&mut self, range: Range<usize>) {
        match self.0.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => self.0.push(range),
        }
    }

    pub(super) fn around(&self, offset: usize) -> Option<&Range<usize>> {
        let span = self
            .0
            .get(self.0.partition_point(|span| span.end <= offset))?;
        (span.start <= offset).then_some(span)
    }

    /// The end of the span that holds `offset`.
    pub(super) fn end_of(&self, offset: usize) -> Option<usize> {
        self.around(offset).map(|span| span.end)
    }

    pub(super) fn contains(&self, offset: usize) -> bool {
        self.end_of(offset).is_some()
    }
}

#[derive(Debug, Default)]
pub(super) struct Layout {
    /// Code, maths, HTML and link destinations, which hold no wikilinks, tags or fields.
    pub verbatim: Spans,
    /// Where a run of text opens with `#`, which then starts a tag even with no space before it.
    pub leading_hashes: Vec<usize>,
    pub links: Vec<Link>,
    pub headings: Vec<Heading>,
    pub tasks: Vec<Task>,
    pub items: Vec<ListItem>,
    pub blocks: Vec<Block>,
}

struct OpenItem {
    start: usize,
    /// This item's task, or else the nearest enclosing one.
    task: Option<usize>,
    /// Whether the item's own text has been checked for a block id.
    text_closed: bool,
}

struct Walker<'a> {
    text: &'a str,
    lines: &'a LineIndex,
    layout: Layout,
    items: Vec<OpenItem>,
    /// Where the latest outermost list starts.
    list: usize,
    /// The latest finished top-level block, which an id on a line of its own refers to.
    previous_block: Option<Range<usize>>,
    /// The end of the latest inline content.
    reached: usize,
    after_text: bool,
    depth: usize,
}

pub(super) fn layout(text: &str, body_start: usize, lines: &LineIndex) -> Layout {
    let mut walker = Walker {
        text,
        lines,
        layout: Layout::default(),
        items: Vec::new(),
        list: 0,
        previous_block: None,
        reached: body_start,
        after_text: false,
        depth: 0,
    };
    let body = without_deep_nesting(&text[body_start..]);
    let mut inline_links = Vec::new();
    for (event, range) in Parser::new_ext(&body, OPTIONS).into_offset_iter() {
        let range = body_start + range.start..body_start + range.end;
        match &event {
            Event::Start(Tag::Link { link_type, .. } | Tag::Image { link_type, .. }) => {
                inline_links.push(*link_type == LinkType::Inline);
            }
            Event::End(TagEnd::Link | TagEnd::Image) if inline_links.pop() == Some(true) => {
                walker.close_link(range.clone());
            }
            _ => {}
        }
        walker.visit(&event, range);
    }
    walker.layout
}

/// `body` at the same length, with each marker that would nest too deeply turned into a letter.
pub(super) fn without_deep_nesting(body: &str) -> Cow<'_, str> {
    let mut result = Cow::Borrowed(body);
    for line in lines_in(body, 0..body.len()) {
        let is_prefix = |byte: &u8| b" \t>-*+.)".contains(byte) || byte.is_ascii_digit();
        let (bytes, mut depth, mut columns) = (line.text.as_bytes(), 0, 0);
        for (at, byte) in bytes.iter().take_while(|byte| is_prefix(byte)).enumerate() {
            match byte {
                b' ' => columns += 1,
                b'\t' => columns += 4,
                _ if *byte == b'>' || matches!(bytes.get(at + 1), Some(b' ' | b'\t')) => {
                    depth += 1;
                    if depth.max(columns / 4) > MAX_NESTING {
                        result
                            .to_mut()
                            .replace_range(line.start + at..=line.start + at, "x");
                        break;
                    }
                }
                _ => {}
            }
        }
    }
    result
}

impl Walker<'_> {
    fn visit(&mut self, event: &Event, range: Range<usize>) {
        match event {
            Event::Start(tag) => {
                self.depth += 1;
                self.open(tag, range);
            }
            Event::End(tag) => {
                self.depth -= 1;
                self.close(*tag, range);
            }
            leaf => {
                let written = &self.text[range.clone()];
                let before_digit =
                    self.text[range.end..].starts_with(|next: char| next.is_ascii_digit());
                match leaf {
                    // `$5/$6` is two prices.
                    Event::InlineMath(_) if before_digit => {}
                    Event::Code(_)
                    | Event::InlineHtml(_)
                    | Event::InlineMath(_)
                    | Event::DisplayMath(_) => {
                        self.layout.verbatim.push(range.clone());
                    }
                    Event::Text(_) if !self.after_text && written.starts_with('#') => {
                        self.layout.leading_hashes.push(range.start);
                    }
                    _ => {}
                }
                self.reached = range.end;
            }
        }
        self.after_text = matches!(event, Event::Text(_));
    }

    fn open(&mut self, tag: &Tag, range: Range<usize>) {
        match tag {
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.layout.verbatim.push(range),
            Tag::Heading { level, .. } => self.layout.headings.push(Heading {
                text: heading_text(&self.text[range.clone()]),
                level: *level as u8,
                line: self.lines.line(range.start),
                range: self.widened_to_line(range),
            }),
            Tag::List(_) if self.items.is_empty() => self.list = range.start,
            Tag::List(_) => self.close_item_text(),
            Tag::Item => self.open_item(range),
            Tag::Link { .. } | Tag::Image { .. } => self.reached = range.start,
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd, range: Range<usize>) {
        match tag {
            TagEnd::Item => {
                self.close_item_text();
                self.items.pop();
            }
            TagEnd::Paragraph | TagEnd::Table if self.items.is_empty() => {
                self.note_block_id(range.clone())
            }
            TagEnd::Link | TagEnd::Image => self.reached = range.end,
            _ => {}
        }
        if self.depth == 0 {
            self.previous_block = Some(range);
        }
    }

    /// Widens a heading over the indentation or quote marks before it.
    fn widened_to_line(&self, range: Range<usize>) -> Range<usize> {
        let first = super::lines::text_start(self.text);
        self.lines.bounds(range.start).start.max(first)..range.end
    }

    fn close_link(&mut self, range: Range<usize>) {
        let Some(gap) = self
            .text
            .get(self.reached..range.end)
            .and_then(|rest| rest.find("]("))
        else {
            return;
        };
        let label_end = self.reached + gap;
        self.layout.verbatim.push(label_end..range.end);
        self.layout
            .links
            .extend(Link::markdown(self.text, range, label_end));
    }

    fn open_item(&mut self, range: Range<usize>) {
        // An item indented by a tab is reported from the end of the line before.
        let start = range.end
            - self.text[range]
                .trim_start_matches([' ', '\t', '\r', '\n', '>'])
                .len();
        let parent = self.items.last().and_then(|item| item.task);
        let line = &self.text[start..self.lines.bounds(start).end];
        let task = checkbox(line).map(|(status, rest)| {
            let text = rest.split('\r').next().unwrap_or(rest);
            self.layout.tasks.push(Task {
                status,
                text: text.trim().to_owned(),
                range: start..start + line.len() - rest.len() + text.len(),
                line: self.lines.line(start),
                depth: self.items.len(),
                parent,
            });
            self.layout.tasks.len() - 1
        });
        self.items.push(OpenItem {
            start,
            task: task.or(parent),
            text_closed: false,
        });
    }

    fn close_item_text(&mut self) {
        if let Some(item) = self.items.last_mut().filter(|item| !item.text_closed) {
            item.text_closed = true;
            let range = item.start..self.reached.max(item.start);
            let last = range.end.saturating_sub(1).max(range.start);
            self.layout.items.push(ListItem {
                range: range.start..self.lines.bounds(last).end,
                parent: self.items.iter().nth_back(1).map(|parent| parent.start),
                list: self.list,
            });
            self.note_block_id(range);
        }
    }

    fn note_block_id(&mut self, range: Range<usize>) {
        let written = self.text[range.clone()].trim_end();
        let before_id =
            written.trim_end_matches(|next: char| next.is_ascii_alphanumeric() || next == '-');
        let id = &written[before_id.len()..];
        let Some(content) = before_id.strip_suffix('^').filter(|_| !id.is_empty()) else {
            return;
        };
        let end = range.start + written.len();
        let start = match &self.previous_block {
            _ if self.layout.verbatim.contains(end - 1) => return,
            Some(previous) if content.is_empty() => previous.start,
            _ if content.ends_with(char::is_whitespace) || content.ends_with("]]") => range.start,
            _ => return,
        };
        self.layout.blocks.push(Block {
            id: id.to_owned(),
            range: start..end,
            line: self.lines.line(start),
        });
    }
}

fn heading_text(written: &str) -> String {
    let written = written.trim();
    if let Some((text, _underline)) = written.rsplit_once('\n') {
        return text.trim().to_owned();
    }
    let text = written.trim_start_matches('#');
    let unclosed = text.trim_end_matches('#');
    if unclosed.ends_with([' ', '\t']) {
        unclosed
    } else {
        text
    }
    .trim()
    .to_owned()
}

/// The status and the rest of a list item's first line, if it opens with a checkbox.
fn checkbox(line: &str) -> Option<(char, &str)> {
    let after_marker = line
        .trim_start_matches(|next: char| next.is_ascii_digit())
        .strip_prefix(['-', '*', '+', '.', ')'])?;
    let mut inside = after_marker.trim_start().strip_prefix('[')?.chars();
    let status = inside.next()?;
    let rest = inside.as_str().strip_prefix(']')?;
    (rest.is_empty() || rest.starts_with([' ', '\t', '\r'])).then_some((status, rest))
}
