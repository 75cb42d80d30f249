//! The Linter: it adds a title and restyles a note, but leaves the words as they are.

use std::borrow::Cow;

use crate::markdown::{Link, LinkPlace, composed, parse, splice};

/// The property and value with which a note tells the Linter to leave it alone.
pub(crate) const LINTER_OFF: (&str, &str) = ("disabled rules", "[all]");

/// Added once, by the Linter or by a plugin that keeps times.
pub(crate) const CREATION_STAMPS: [&str; 2] = ["date created", "created"];

/// Where the Linter puts the note's name.
pub(crate) const TITLE_PROPERTY: &str = "title";

/// `body` without a first line `# name`, which the Linter adds to a note of that name.
pub fn without_title<'a>(body: &'a str, name: &str) -> &'a str {
    let start = body.trim_start();
    let (first, rest) = start.split_once('\n').unwrap_or((start, ""));
    let words = |text: &str| -> String {
        let text = composed(text);
        let letters = text.chars().filter(|next| next.is_alphanumeric());
        letters.flat_map(char::to_lowercase).collect()
    };
    match first.strip_prefix("# ") {
        Some(title) if words(title) == words(name) => rest,
        _ => body,
    }
}

/// What a text says, line by line, in a form that restyling does not change. It is only for comparing.
#[derive(Debug, PartialEq, Eq)]
pub struct Wording {
    /// One for each line of the text; empty where that is only layout.
    pub(crate) lines: Vec<String>,
}

impl Wording {
    /// Obsidian rewrites links after a rename, so `name` says what stands for each.
    pub fn of(body: &str, mut name: impl FnMut(&Link) -> String) -> Self {
        let mut links = parse(body).links;
        links.retain(|link| {
            link.place == LinkPlace::Body && !body[link.range.clone()].contains('\n')
        });
        let named = links.iter().map(|link| {
            let mark = if link.embed { "!" } else { "" };
            (
                link.range.clone(),
                format!("{mark}[[{}]]", name(link).replace('\n', " ")),
            )
        });
        Self {
            lines: Self::lines_as_written(&splice(body, named.collect())).collect(),
        }
    }

    /// With links as they are written, which needs no parsing.
    pub(crate) fn lines_as_written(body: &str) -> impl Iterator<Item = String> {
        let mut fence = None;
        body.lines().map(move |line| {
            let inner = line.trim_start_matches(['>', ' ', '\t']);
            let mark = inner
                .chars()
                .next()
                .filter(|mark| matches!(mark, '`' | '~'));
            let rest = mark.map_or(inner, |mark| inner.trim_start_matches(mark));
            let run = mark.map(|mark| (mark, inner.len() - rest.len()));
            match (fence, run) {
                (None, Some((mark, 3..))) if !rest.contains(mark) => fence = run,
                (Some((open, length)), Some((mark, marks)))
                    if mark == open && marks >= length && rest.trim().is_empty() =>
                {
                    fence = None;
                }
                (Some(_), _) if inner.trim().is_empty() => return String::new(),
                (Some(_), _) => return line.split_whitespace().collect::<Vec<_>>().join(" "),
                (None, _) => return unstyled(line),
            }
            "```".to_owned()
        })
    }

    /// The lines that say something.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.lines
            .iter()
            .map(String::as_str)
            .filter(|line| !line.is_empty())
    }
}

fn unstyled(line: &str) -> String {
    let inner = line.trim_start_matches(['>', ' ', '\t']).trim_end();
    // Blank lines, rules, empty items and the line under a table's head.
    if inner.chars().all(|next| "-*_+|: \t".contains(next)) {
        return String::new();
    }
    let margin = &line[..line.trim_end().len() - inner.len()];
    let mut plain = margin.replace([' ', '\t'], "");
    let title = inner.trim_start_matches('#');
    let after_number = inner.trim_start_matches(|next: char| next.is_ascii_digit());
    let markers: &[char] = if after_number.len() < inner.len() {
        &['.', ')']
    } else {
        &['-', '*', '+', '•']
    };
    let item = after_number
        .strip_prefix(markers)
        .filter(|item| item.starts_with([' ', '\t']));
    let words: Cow<str> = match item {
        Some(item) => format!("-{item}").into(),
        None if title.len() < inner.len() && title.starts_with(' ') => {
            let title = title.trim_end_matches(|next| ".,;:!。，；：！".contains(next));
            format!("#{}", title.to_lowercase()).into()
        }
        None => inner.into(),
    };
    let words = words.trim_end_matches("<br>").trim_end_matches("<br/>");
    let (words, mut in_code) = (composed(words), false);
    let (unspaced, has_address) = (without_spaces(&words), words.contains("://"));
    let mut rest = unspaced.as_str();
    plain.reserve(rest.len());
    // The first bytes of all that is not simply kept.
    let may_change =
        |byte| matches!(byte, ..b' ' | b'`' | b'_' | b'\\' | b'<' | b'>' | 0xC2 | 0xE1..=0xE3);
    while let Some(at) = rest.bytes().position(may_change) {
        plain.push_str(&rest[..at]);
        let mut after = rest[at..].chars();
        let Some(next) = after.next() else { break };
        rest = after.as_str();
        in_code ^= next == '`';
        match next {
            _ if next.is_whitespace() => {}
            _ if in_code => plain.push(next),
            '_' => plain.push('*'),
            '“' | '”' => plain.push('"'),
            '‘' | '’' => plain.push('\''),
            '…' => plain.push_str("..."),
            '\\' => {}
            // A bare address is put in angle brackets.
            '<' | '>' if has_address => {}
            _ => plain.push(next),
        }
    }
    plain + rest
}

/// Without a branch for each, which would be guessed wrong at every word.
fn without_spaces(text: &str) -> String {
    let (mut kept, mut length) = (vec![0; text.len()], 0);
    for byte in text.bytes() {
        kept[length] = byte;
        length += usize::from(byte != b' ');
    }
    kept.truncate(length);
    String::from_utf8(kept).expect("a space is no part of another character")
}
