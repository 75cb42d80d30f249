//! One internal link: what it says, and which bytes say it.

use std::ops::Range;

use percent_encoding::percent_decode_str;

/// Images nest, so whole labels could add up to the square of a note's length.
const MAX_LABEL_BYTES: usize = 256;

/// How a link is written, which a rewrite must keep to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LinkSyntax {
    /// `[[Note|label]]`
    Wiki,
    /// `[label](My%20Note.md)`
    Markdown,
    /// `[label](<My Note.md>)`
    Angled,
}

/// Whether a link stands in a note's text or in a property.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkPlace {
    Body,
    /// The whole of a quoted value in the frontmatter.
    Property {
        name: String,
        single_quoted: bool,
    },
}

/// A link or embed to something in the vault. Links to the web are not collected.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// The whole link, with any `!`.
    pub range: Range<usize>,
    /// Counted from 1.
    pub line: usize,
    /// The decoded path and subpath, such as `dir/Note#Heading`.
    pub target: String,
    /// The path as written, without the subpath.
    pub path_range: Range<usize>,
    pub(crate) label: Option<String>,
    pub(crate) syntax: LinkSyntax,
    pub embed: bool,
    pub place: LinkPlace,
}

/// Splits `Note#Heading` into `Note` and `Heading`.
pub(crate) fn split_subpath(target: &str) -> (&str, Option<&str>) {
    match target.split_once('#') {
        Some((path, subpath)) => (path.trim(), Some(subpath)),
        None => (target.trim(), None),
    }
}

/// What stands between the brackets, if `written` is `[[...]]`.
pub(crate) fn wikilink_inside(written: &str) -> Option<&str> {
    written.strip_prefix("[[")?.strip_suffix("]]")
}

/// A name that may be written bare or as a wikilink, without the brackets.
pub(crate) fn unbracketed(written: &str) -> &str {
    wikilink_inside(written).unwrap_or(written)
}

impl Link {
    /// The file that the link names. Empty means the linking note itself.
    pub fn path(&self) -> &str {
        split_subpath(&self.target).0
    }

    /// What follows the first `#`: a heading, or `^` and a block id.
    pub(crate) fn subpath(&self) -> Option<&str> {
        split_subpath(&self.target).1
    }

    /// The subpath as it is written in `text`, with its `#`.
    pub(crate) fn subpath_range(&self, text: &str) -> Range<usize> {
        let rest = &text[self.path_range.end..self.range.end];
        let written = match self.syntax {
            LinkSyntax::Wiki => rest[..rest.len() - 2].split('|').next(),
            LinkSyntax::Markdown => rest[..rest.len() - 1].split(char::is_whitespace).next(),
            LinkSyntax::Angled => rest.split('>').next(),
        };
        let length = written.unwrap_or_default().trim_end_matches('\\').len();
        self.path_range.end..self.path_range.end + length
    }

    /// The link that fills `range` exactly, in either syntax.
    pub(crate) fn whole(text: &str, range: Range<usize>) -> Option<Self> {
        let written = &text[range.clone()];
        match wikilink_inside(written) {
            Some(inner) if inner.contains("]]") => None,
            Some(_) => Self::wiki(text, range),
            None if written.starts_with('[') && written.ends_with(')') => {
                let label_end = range.start + written.find("](")?;
                Self::markdown(text, range, label_end)
            }
            None => None,
        }
    }

    /// Reads `[[...]]` or `![[...]]`.
    pub(super) fn wiki(text: &str, range: Range<usize>) -> Option<Self> {
        let embed = text[range.clone()].starts_with('!');
        let start = range.start + usize::from(embed) + 2;
        let inner = &text[start..range.end - 2];
        // A leading bar is part of the name. In a table the separator is written `\|`.
        let (target, label) = match inner.split_once('|') {
            Some((target, label)) if !target.is_empty() => {
                (target.trim_end_matches('\\'), Some(label.trim()))
            }
            _ => (inner, None),
        };
        if target.trim().is_empty() {
            return None;
        }
        let path_start = start + target.len() - target.trim_start().len();
        Some(Self {
            range,
            line: 0,
            target: target.trim().to_owned(),
            path_range: path_start..path_start + split_subpath(target).0.len(),
            label: label.map(str::to_owned),
            syntax: LinkSyntax::Wiki,
            embed,
            place: LinkPlace::Body,
        })
    }

    /// Reads `[label](destination "title")`, whose `](` is at `label_end`.
    pub(super) fn markdown(text: &str, range: Range<usize>, label_end: usize) -> Option<Self> {
        let embed = text[range.clone()].starts_with('!');
        let inside = text.get(label_end + 2..range.end - 1)?.trim_start();
        let start = range.end - 1 - inside.len();
        let (syntax, start, written) = match inside.strip_prefix('<') {
            Some(rest) => (LinkSyntax::Angled, start + 1, rest.split_once('>')?.0),
            None => (
                LinkSyntax::Markdown,
                start,
                inside.split_ascii_whitespace().next()?,
            ),
        };
        if written.is_empty() || is_external(written) {
            return None;
        }
        let unescaped = without_backslash_escapes(written);
        let decoded = percent_decode_str(&unescaped).decode_utf8();
        let label = text.get(range.start + usize::from(embed) + 1..label_end)?;
        Some(Self {
            label: Some(label[..label.floor_char_boundary(MAX_LABEL_BYTES)].to_owned()),
            range,
            line: 0,
            target: decoded.as_deref().unwrap_or(&unescaped).to_owned(),
            path_range: start..start + written.find('#').unwrap_or(written.len()),
            syntax,
            embed,
            place: LinkPlace::Body,
        })
    }
}

fn is_external(destination: &str) -> bool {
    let is_scheme = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+.-".contains(&byte))
    };
    destination.starts_with("//")
        || destination
            .split_once(':')
            .is_some_and(|(scheme, _)| is_scheme(scheme))
}

fn without_backslash_escapes(written: &str) -> String {
    let mut plain = String::with_capacity(written.len());
    let mut chars = written.chars().peekable();
    while let Some(next) = chars.next() {
        plain.push(match next {
            '\\' => chars.next_if(char::is_ascii_punctuation).unwrap_or(next),
            _ => next,
        });
    }
    plain
}
