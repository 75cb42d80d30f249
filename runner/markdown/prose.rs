//! Where a note has running text, in which a word could be made a link.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::blocks::{OPTIONS, without_deep_nesting};
use super::{Parsed, plugins};

/// What markdown takes for text, though it means something to Obsidian, a plugin or a browser.
static NOTATION: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?s:%%.*?(?:%%|\z))",
        r"(?s:<%.*?%>)",
        r"\{\{.*?\}\}",
        r"<a\s.*?</a>",
        r"\[[^\[\]\n]*\]",
        r"[A-Za-z]+://\S+",
        r"[A-Za-z0-9_-]+(?:[./@\\][A-Za-z0-9_-]+)+",
        r"[^\n\[(%<{]*::",
        r"\^[A-Za-z0-9-]+",
        r"🔁[A-Za-z0-9, ]*",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// Tells whether a range of a note is running text.
pub(crate) struct Prose(Vec<Surroundings>);

#[derive(Clone, Copy, PartialEq)]
enum Surroundings {
    Outside,
    Paragraph,
    Table,
}

impl Prose {
    /// Headings are left out, since a link in one changes the links to it.
    pub(crate) fn of(text: &str, parsed: &Parsed) -> Self {
        let mut places = vec![Surroundings::Outside; text.len()];
        let start = parsed.body_start;
        let body =
            &text[start..plugins::tail(text).map_or(text.len(), |tail| tail.start.max(start))];
        let (mut closed_until, mut place) = (0, Surroundings::Paragraph);
        for (event, range) in
            Parser::new_ext(&without_deep_nesting(body), OPTIONS).into_offset_iter()
        {
            match event {
                Event::Start(
                    Tag::CodeBlock(_) | Tag::Heading { .. } | Tag::Link { .. } | Tag::Image { .. },
                ) => {
                    closed_until = closed_until.max(range.end);
                }
                Event::Start(Tag::Table(_)) => place = Surroundings::Table,
                Event::End(TagEnd::Table) => place = Surroundings::Paragraph,
                Event::Text(_) if range.start >= closed_until => {
                    places[start + range.start..start + range.end].fill(place);
                }
                _ => {}
            }
        }
        let notations = NOTATION
            .find_iter(body)
            .map(|it| start + it.start()..start + it.end());
        let links = parsed.links.iter().map(|link| link.range.clone());
        let tags = parsed.tags.iter().map(|tag| tag.range.clone());
        (notations.chain(links).chain(tags))
            .for_each(|range| places[range].fill(Surroundings::Outside));
        Self(places)
    }

    pub(crate) fn holds(&self, range: Range<usize>) -> bool {
        !self.0[range].contains(&Surroundings::Outside)
    }

    /// Where a link's `|` must be escaped.
    pub(crate) fn is_in_table(&self, offset: usize) -> bool {
        self.0[offset] == Surroundings::Table
    }
}
