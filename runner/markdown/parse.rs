//! Parses a note into what Obsidian's metadata cache holds, with byte ranges.

use std::ops::Range;

use super::frontmatter::{self, Frontmatter, Properties};
use super::lines::{LineIndex, text_start};
use super::link::Link;
use super::plugins::dataview;
use super::yaml::YamlError;
use super::{blocks, inline};

/// Everything found in a note, each list in the order written. Lines count from 1.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Parsed {
    pub frontmatter: Option<Frontmatter>,
    /// Empty when the frontmatter is invalid.
    pub properties: Properties,
    pub frontmatter_error: Option<YamlError>,
    /// Links and embeds, those in properties first.
    pub links: Vec<Link>,
    /// Tags in the body. [`Parsed::all_tags`] adds those in the frontmatter.
    pub tags: Vec<Tag>,
    pub headings: Vec<Heading>,
    pub blocks: Vec<Block>,
    pub tasks: Vec<Task>,
    /// With or without a checkbox.
    pub(crate) items: Vec<ListItem>,
    pub fields: Vec<Field>,
    /// The offset after the frontmatter and any byte order mark.
    pub body_start: usize,
}

/// A `#tag` in a note's text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tag {
    /// Without `#`.
    pub name: String,
    pub range: Range<usize>,
    pub(crate) line: usize,
}

/// A heading line, and where it lies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Heading {
    /// As written, without the `#` marks.
    pub text: String,
    pub level: u8,
    /// With its line ending.
    pub range: Range<usize>,
    pub line: usize,
}

/// A paragraph, list item, quote or table that carries a `^id`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// Without `^`.
    pub id: String,
    pub range: Range<usize>,
    pub line: usize,
}

/// A list item with a checkbox.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    /// The character in the box. Anything but a space shows as ticked.
    pub status: char,
    /// The rest of its first line.
    pub text: String,
    /// From the list marker to the end of the first line.
    pub range: Range<usize>,
    pub line: usize,
    /// How many list items enclose it.
    pub(crate) depth: usize,
    /// The index of the nearest enclosing task.
    pub parent: Option<usize>,
}

/// An item of a list, and its place in the nesting.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ListItem {
    /// From the list marker to the end of the last line before any list within it.
    pub range: Range<usize>,
    /// Where the enclosing item starts.
    pub parent: Option<usize>,
    /// Where the outermost list around it starts.
    pub list: usize,
}

/// A Dataview field: `key:: value` on a line, or in brackets or parentheses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    pub key: String,
    pub value: String,
    pub range: Range<usize>,
    pub(crate) line: usize,
}

impl Parsed {
    /// The tags of the frontmatter and the body, without `#`, each once ignoring case.
    pub fn all_tags(&self) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        let mut tags = frontmatter::tags_of(&self.properties);
        tags.extend(self.tags.iter().map(|tag| tag.name.clone()));
        tags.retain(|tag| seen.insert(tag.to_lowercase()));
        tags
    }

    /// Whether the byte at `offset` is in a task's own text, and not in an item below it.
    pub(crate) fn is_in_task(&self, offset: usize) -> bool {
        let before = &self.items[..self
            .items
            .partition_point(|item| item.range.start <= offset)];
        (before.last()).is_some_and(|item| offset < item.range.end && self.task_of(item).is_some())
    }

    pub(crate) fn task_of(&self, item: &ListItem) -> Option<&Task> {
        let found = (self.tasks).binary_search_by_key(&item.range.start, |task| task.range.start);
        found.ok().map(|index| &self.tasks[index])
    }

    /// The nearest heading above `offset`.
    pub(crate) fn heading_above(&self, offset: usize) -> Option<&Heading> {
        let after = (self.headings).partition_point(|heading| heading.range.start <= offset);
        self.headings[..after].last()
    }

    pub fn aliases(&self) -> Vec<String> {
        frontmatter::aliases_of(&self.properties)
    }

    /// The section of the heading at `index`: its line and all up to the next heading of the same
    /// or a higher level, or else to `end`, the length of the note.
    pub fn section_range(&self, index: usize, end: usize) -> Range<usize> {
        let heading = &self.headings[index];
        let next = self.headings[index + 1..]
            .iter()
            .find(|later| later.level <= heading.level);
        heading.range.start..next.map_or(end, |later| later.range.start)
    }
}

/// Parses any text, in linear time.
pub fn parse(text: &str) -> Parsed {
    let lines = LineIndex::new(text);
    let mut parsed = Parsed {
        body_start: text_start(text),
        ..Parsed::default()
    };
    if let Some(block) = frontmatter::frontmatter(text) {
        match block.properties(text) {
            Ok(properties) => parsed.properties = properties,
            Err(error) => parsed.frontmatter_error = Some(error),
        }
        parsed.links = frontmatter::links(text, &block, &parsed.properties);
        parsed.body_start = block.range.end;
        parsed.frontmatter = Some(block);
    }

    let layout = blocks::layout(text, parsed.body_start, &lines);
    let found = inline::scan(text, parsed.body_start, &layout, &lines);
    parsed.fields = dataview::fields(text, parsed.body_start, &layout.verbatim, &lines);
    parsed.tags = found.tags;

    let wikilinks = blocks::Spans::new(
        found
            .wikilinks
            .iter()
            .map(|link| link.range.clone())
            .collect(),
    );
    parsed.links.extend(found.wikilinks);
    parsed.links.extend(
        layout
            .links
            .into_iter()
            .filter(|link| !wikilinks.contains(link.range.start)),
    );
    parsed.links.sort_by_key(|link| link.range.start);
    for link in &mut parsed.links {
        link.line = lines.line(link.range.start);
    }

    let is_shown = |range: &Range<usize>| !found.comments.contains(range.start);
    parsed.headings = layout
        .headings
        .into_iter()
        .filter(|heading| is_shown(&heading.range))
        .collect();
    parsed.blocks = layout
        .blocks
        .into_iter()
        .filter(|block| is_shown(&block.range))
        .collect();
    parsed.items = layout.items;
    parsed.items.retain(|item| is_shown(&item.range));
    let mut kept_as: Vec<Option<usize>> = Vec::with_capacity(layout.tasks.len());
    for task in layout.tasks {
        kept_as.push(is_shown(&task.range).then_some(parsed.tasks.len()));
        if is_shown(&task.range) {
            parsed.tasks.push(Task {
                parent: task.parent.and_then(|index| kept_as[index]),
                ..task
            });
        }
    }
    parsed
}
