//! Names and aliases of notes that stand in other notes as plain text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Row;
use crate::changes::View;
use crate::markdown::{self, LineIndex, Prose};
use crate::vault::VaultPath;

/// In bytes, so two Chinese characters are enough.
const NAME_LENGTHS: Range<usize> = 4..200;
const LONGEST_CONTEXT: usize = 200;

struct PlainName<'a> {
    range: Range<usize>,
    target: &'a VaultPath,
    link: String,
}

/// For each of `files`, the first mention of each note that it does not link to yet.
pub(super) fn rows(view: &View, files: &[VaultPath]) -> Vec<Row> {
    let (names, targets): (Vec<String>, Vec<Option<VaultPath>>) = names(view).into_iter().unzip();
    let mut builder = AhoCorasick::builder();
    builder
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::ContiguousNFA));
    let Ok(finder) = builder.build(&names) else {
        return Vec::new();
    };
    let mut rows = Vec::new();
    for path in files.iter().filter(|path| path.is_note()) {
        let Ok(text) = view.text(path) else { continue };
        let folded = fold(&text);
        let mut found = (finder.find_iter(&folded))
            .filter_map(|it| Some((it.range(), targets[it.pattern()].as_ref()?)))
            .filter(|(range, target)| *target != path && is_whole_word(&text, range))
            .peekable();
        if found.peek().is_none() {
            continue;
        }
        let parsed = markdown::parse(&text);
        let prose = Prose::of(&text, &parsed);
        let links = parsed.links.iter();
        let mut linked: HashSet<_> = links
            .filter_map(|link| view.resolve(link.path(), path))
            .collect();
        let mentions: Vec<PlainName> = found
            .filter(|(range, target)| {
                prose.holds(range.clone()) && linked.insert((*target).clone())
            })
            .map(|(range, target)| PlainName {
                link: labelled(
                    view.link_to(target, path),
                    &text[range.clone()],
                    prose.is_in_table(range.start),
                ),
                range,
                target,
            })
            .collect();
        let lines = LineIndex::new(&text);
        for on_line in
            mentions.chunk_by(|a, b| lines.line(a.range.start) == lines.line(b.range.start))
        {
            rows.extend(rows_of_line(path, &text, &lines, on_line));
        }
    }
    rows
}

/// Each name with its note, or with none if several notes share it.
fn names(view: &View) -> HashMap<String, Option<VaultPath>> {
    let mut names = HashMap::new();
    let is_linkable = |path: &VaultPath| {
        path.is_note() && !path.as_str().contains(['#', '^', '[', ']', '|', '`', '$'])
    };
    for path in view
        .files()
        .into_iter()
        .filter(|path| is_linkable(path) && view.selectable(path))
    {
        let Ok(meta) = view.meta(&path) else { continue };
        let own = meta.aliases.iter().map(String::as_str).chain([path.stem()]);
        let is_name = |name: &&str| {
            (NAME_LENGTHS.contains(&name.len())
                || (name.len() == 3 && name.is_ascii() && *name == name.to_uppercase()))
                && name.contains(char::is_alphabetic)
                && !name.contains(['[', ']', '|'])
        };
        for spelling in own
            .filter(is_name)
            .flat_map(|name| [name.nfc().collect::<String>(), name.nfd().collect()])
        {
            let known: &mut Option<_> = names
                .entry(fold(&spelling))
                .or_insert_with(|| Some(path.clone()));
            known.take_if(|other| *other != path);
        }
    }
    names
}

/// In lower case, with every character at its old offset.
fn fold(text: &str) -> String {
    let lower = |next: char| {
        let mut lower = next.to_lowercase();
        lower
            .next()
            .filter(|it| lower.len() == 0 && it.len_utf8() == next.len_utf8())
            .unwrap_or(next)
    };
    text.chars().map(lower).collect()
}

/// Chinese and Japanese have no spaces between words. After `!` a link would be an embed.
fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    let joins = |next: char| {
        (next.is_alphanumeric() && next < '\u{2e80}') || is_combining_mark(next) || next == '-'
    };
    let (before, name, after) = (
        &text[..range.start],
        &text[range.clone()],
        &text[range.end..],
    );
    let is_in_word = (before.ends_with(joins) && name.starts_with(joins))
        || (after.starts_with(joins) && name.ends_with(joins));
    !is_in_word && !before.ends_with(['!', '\\']) && !after.starts_with('(')
}

fn labelled(link: String, words: &str, is_in_table: bool) -> String {
    let (target, bar) = (
        link.trim_end_matches(']'),
        if is_in_table { "\\|" } else { "|" },
    );
    match target.trim_start_matches('[') == words {
        true => link,
        false => format!("{target}{bar}{words}]]"),
    }
}

/// `old` occurs once on its line, whichever of the others have been linked, so each row is a call of `edit`.
fn rows_of_line(
    path: &VaultPath,
    text: &str,
    lines: &LineIndex,
    mentions: &[PlainName],
) -> Vec<Row> {
    let bounds = lines.bounds(mentions[0].range.start);
    let line = lines.line(bounds.start);
    let row = |(index, mention): (usize, &PlainName)| {
        let Range { start, end } = mention.range;
        let first = mentions[..index]
            .last()
            .map_or(bounds.start, |it| it.range.end);
        let last = mentions
            .get(index + 1)
            .map_or(bounds.start + text[bounds.clone()].trim_end().len(), |it| {
                it.range.start
            });
        let others = || mentions.iter().filter(|other| other.range != mention.range);
        let around = |reach: usize| {
            text.ceil_char_boundary(start.saturating_sub(reach).max(first))
                ..text.floor_char_boundary((end + reach).min(last))
        };
        let is_unique = |range: &Range<usize>| {
            let (old, whole) = (&text[range.clone()], &text[bounds.clone()]);
            whole.find(old) == whole.rfind(old) && !others().any(|other| other.link.contains(old))
        };
        let old = (0..LONGEST_CONTEXT)
            .step_by(4)
            .map(around)
            .find(is_unique)?;
        let (words, target) = (&text[start..end], mention.target);
        Some(Row {
            line: format!("{path}:{line} \"{words}\" -> {}", mention.link),
            value: json!({
                "path": path, "line": line, "text": words, "target": target, "link": mention.link,
                "old": text[old.clone()],
                "new": format!("{}{}{}", &text[old.start..start], mention.link, &text[end..old.end]),
            }),
        })
    };
    mentions.iter().enumerate().filter_map(row).collect()
}
