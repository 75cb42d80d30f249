//! Makes text from a model, a note or the web safe to display in Obsidian.
//!
//! Inert text cannot execute, fetch, hide itself, or pose as a checkbox of ours or a request. Obsidian's
//! parser is not public and the text lands inside other notes, so nothing here relies on knowing
//! what is code and what is prose. Each dangerous token is split by a zero-width space instead,
//! which reads the same and means nothing to any parser.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::active::{Fence, is_inline_query};
use super::requests::is_mark;

const BREAK: char = '\u{200B}';

/// Tags that only style text, and so may stay when they have no attributes.
const STYLING_TAGS: &[&str] = &[
    "b", "br", "em", "i", "kbd", "mark", "strong", "sub", "sup", "u",
];
/// Words that hide or swallow what follows even in a tag that has no attribute values.
const HIDING_WORDS: &[&str] = &[
    "audio",
    "canvas",
    "datalist",
    "details",
    "dialog",
    "hidden",
    "iframe",
    "math",
    "noembed",
    "noframes",
    "noscript",
    "object",
    "plaintext",
    "popover",
    "script",
    "select",
    "style",
    "svg",
    "template",
    "textarea",
    "title",
    "video",
    "xmp",
];
/// TeX commands with which MathJax hides text or reaches CSS.
const TEX_COMMANDS: &[&str] = &[
    "bbox",
    "class",
    "color",
    "cssId",
    "hphantom",
    "href",
    "mmlToken",
    "phantom",
    "require",
    "style",
    "textcolor",
    "unicode",
    "vphantom",
];
const COMMAND_SCHEMES: &[&str] = &["data:", "javascript:", "obsidian:", "vbscript:"];
const MEDIA_EXTENSIONS: &[&str] = &[
    "avif", "bmp", "flac", "gif", "jpeg", "jpg", "m4a", "mov", "mp3", "mp4", "ogg", "pdf", "png",
    "wav", "webm", "webp",
];
/// No tag or link that is left intact is longer, which keeps every look-ahead short.
const LOOK_AHEAD: usize = 300;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// One of the owner's notes, where an ordinary task should stay a task.
    OwnersNote,
    /// One of the runner's notes, whose only checkboxes are the runner's.
    Report,
    CodeBlock,
}

/// Block text for one of the owner's notes. Ordinary markdown, wikilinks and tasks survive.
pub fn inert(text: &str) -> String {
    close_fence(defuse(text, Place::OwnersNote))
}

/// Block text for one of the runner's notes: as [`inert`], but tasks become `☐` and `☑`.
pub fn inert_report(text: &str) -> String {
    close_fence(defuse(text, Place::Report))
}

/// One line that is also safe in a heading, a list item or a table cell.
pub fn inert_line(text: &str) -> String {
    let joined = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut line = String::with_capacity(joined.len());
    for c in defuse(&joined, Place::Report).chars() {
        let opens_block = match c {
            '`' => line.ends_with("``"),
            '~' => line.ends_with("~~"),
            '$' => line.ends_with('$'),
            _ => false,
        };
        if opens_block {
            line.push(BREAK);
        } else if c == '|' && !line.ends_with('\\') {
            line.push('\\');
        }
        line.push(c);
    }
    line
}

/// A code block that `text` cannot leave. `first_line` is ours, because Dataview runs any block
/// whose text starts with a prefix of the owner's choosing.
pub fn fenced(language: &str, first_line: &str, text: &str) -> String {
    let body = format!("{}\n{text}", first_line.replace(['\r', '\n'], " "));
    let body = defuse(&body, Place::CodeBlock);
    let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}",
        body.strip_suffix('\n').unwrap_or(&body)
    )
}

fn defuse(text: &str, place: Place) -> String {
    let text = show_invisible(text);
    let code = match place {
        Place::CodeBlock => std::iter::once(0..text.len()).collect(),
        _ if text.contains('<') || text.contains("![") => code_ranges(&text),
        _ => Vec::new(),
    };
    let in_code = |at: usize| {
        let next = code.partition_point(|range| range.end <= at);
        code.get(next).is_some_and(|range| range.contains(&at))
    };
    let odd_math = text.matches("$$").count() % 2 == 1;
    let last_target = text.rfind("](").max(text.rfind("][")).unwrap_or(0);

    let mut out = String::with_capacity(text.len() + 16);
    let mut footnotes = HashSet::new();
    // Whether only indentation, quote marks and list markers precede on this line.
    let mut line_opening = true;
    let mut after_backtick = false;
    // Whether the last bracket opened at the start of a line, as a link definition's does.
    let mut in_label = false;
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let (before, here) = text.split_at(at);
        let rest = &here[c.len_utf8()..];
        let mut taken = c.len_utf8();

        if (line_opening || after_backtick) && is_inline_query(here) && !before.ends_with('=') {
            out.push(BREAK);
        }
        if let Some(fence) = Fence::at(&text, at) {
            out.push_str(fence.marks);
            if fence.is_active() {
                out.push_str("text ");
            }
            taken = fence.marks.len();
        } else if let Some((mark, label)) = checkbox(here).filter(|_| line_opening) {
            let ours = is_our_label(near(label));
            match place {
                Place::CodeBlock if ours => out.extend(['[', BREAK]),
                Place::Report | Place::OwnersNote if ours || place == Place::Report => {
                    out.push(if mark.is_whitespace() { '☐' } else { '☑' });
                    taken = here.len() - label.len();
                }
                _ => out.push(c),
            }
        } else {
            out.push(c);
            let split = match c {
                '<' => opens_tag(rest, in_code(at) || before.ends_with("](")),
                '!' if rest.starts_with("[[") => !embeds_media(near(rest)),
                // Code such as `vec![1]` stays if no address follows that could make it a picture.
                '!' => rest.starts_with('[') && (at < last_target || !in_code(at)),
                '@' => is_mark(before, here),
                '%' => rest.starts_with('%'),
                '$' => odd_math && rest.starts_with('$'),
                '\\' => TEX_COMMANDS.iter().any(|name| rest.starts_with(name)),
                ']' if rest.starts_with('(') => runs_command(&rest[1..]),
                ']' => hides_definition(before, rest, &mut footnotes) && in_label,
                _ => false,
            };
            if split {
                out.push(BREAK);
            }
        }
        if matches!(c, '[' | ']') && !before.ends_with('\\') {
            in_label = c == '[' && line_opening;
        }
        line_opening = c == '\n'
            || line_opening && (c.is_whitespace() || c.is_ascii_digit() || ">-*+.)".contains(c));
        after_backtick = c == '`' || after_backtick && c.is_whitespace();
        at += taken;
    }
    out
}

/// Replaces characters that reorder text or carry a message unseen, and unifies line ends.
fn show_invisible(text: &str) -> String {
    let shown = |c| match c {
        '\r' | '\u{2028}' | '\u{2029}' => '\n',
        '\n' | '\t' => c,
        '\u{FEFF}' => BREAK,
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}' => '\u{FFFD}',
        c if c.is_control() => '\u{FFFD}',
        c => c,
    };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}

fn code_ranges(text: &str) -> Vec<Range<usize>> {
    Parser::new(text)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect()
}

/// The start of `text`, up to the end of its line or the look-ahead limit.
fn near(text: &str) -> &str {
    let head = &text[..text.floor_char_boundary(LOOK_AHEAD)];
    head.split('\n').next().unwrap_or(head)
}

/// Whether what follows a `<` must be kept from being read as HTML or Templater. Where the
/// brackets are probably `literal`, as in `Vec<String>`, they stay if a wrong guess is harmless.
fn opens_tag(rest: &str, literal: bool) -> bool {
    if !rest.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?%".contains(c)) {
        return false;
    }
    let Some((inside, _)) = near(rest).split_once('>') else {
        return true;
    };
    let inside = inside.to_ascii_lowercase();
    if STYLING_TAGS.contains(&inside.trim_start_matches('/').trim_end_matches([' ', '/'])) {
        return false;
    }
    let plain = !inside.contains(['=', '!', '?', '%', '"'])
        && !inside
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|w| HIDING_WORDS.contains(&w));
    let autolink = inside.starts_with("https://") && !inside.contains(' ');
    !(plain && (literal || autolink))
}

/// Whether `[[...]]` names a picture, recording or PDF in the vault. An embedded note could bring
/// its own scripts and checkboxes along.
fn embeds_media(rest: &str) -> bool {
    let Some((inside, after)) = rest.strip_prefix("[[").and_then(|r| r.split_once("]]")) else {
        return false;
    };
    let target = inside.split(['|', '#']).next().unwrap_or(inside);
    let extension = target.rsplit_once('.').map(|(_, e)| e.to_ascii_lowercase());
    rest.len() < LOOK_AHEAD - 4 + after.len()
        && !inside.contains(['[', ']', ':', '`', '\\', '<'])
        && !target.starts_with("//")
        && !after.starts_with(['(', '[', ']'])
        && extension.is_some_and(|e| MEDIA_EXTENSIONS.contains(&e.as_str()))
}

fn runs_command(destination: &str) -> bool {
    let destination = near(destination)
        .trim_start_matches([' ', '<'])
        .to_ascii_lowercase();
    COMMAND_SCHEMES
        .iter()
        .any(|scheme| destination.starts_with(scheme))
}

/// Whether this `]` may end the label of a link definition or of an unused footnote, neither of
/// which is displayed. Remembers the footnotes that are used.
fn hides_definition<'a>(before: &'a str, rest: &str, footnotes: &mut HashSet<&'a str>) -> bool {
    let tail = &before[before.ceil_char_boundary(before.len().saturating_sub(40))..];
    let footnote = tail
        .rsplit_once("[^")
        .map(|(_, name)| name)
        .filter(|n| !n.contains(']'));
    if !rest.starts_with(':') {
        footnotes.extend(footnote);
        return false;
    }
    !footnote.is_some_and(|name| footnotes.contains(name))
}

/// The mark in the box at the start of `text`, and its label. Obsidian takes any mark as a tick,
/// but a digit is far more likely to be a citation.
fn checkbox(text: &str) -> Option<(char, &str)> {
    let mut chars = text.strip_prefix('[')?.chars();
    let mark = chars.next().filter(|mark| !"[]\n".contains(*mark))?;
    let label = chars.as_str().strip_prefix(']')?;
    let spaced = label.is_empty() || label.starts_with(char::is_whitespace);
    (spaced && !mark.is_ascii_digit() || is_our_label(near(label))).then_some((mark, label))
}

fn is_our_label(label: &str) -> bool {
    let label = label
        .trim_matches(|c: char| !c.is_alphanumeric())
        .to_lowercase();
    matches!(label.as_str(), "approve" | "reject" | "revise")
        || ["revise:", "skip change", "approve ✅"]
            .iter()
            .any(|start| label.starts_with(start))
}

/// Ends a code block that the text leaves open, which would swallow the rest of the note.
fn close_fence(mut text: String) -> String {
    if !text.contains("```") && !text.contains("~~~") {
        return text;
    }
    let probe = format!("{text}\n\nend");
    let open = Parser::new(&probe)
        .into_offset_iter()
        .find(|(event, range)| {
            matches!(
                event,
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))
            ) && range.end == probe.len()
        });
    if let Some(fence) = open.and_then(|(_, range)| Fence::at(&probe, range.start)) {
        if !text.ends_with('\n') {
            text.push('\n');
        }
        text.push_str(fence.marks);
    }
    text
}
