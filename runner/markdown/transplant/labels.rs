//! Keeps the footnotes, link definitions, block ids and headings of moving text apart from those
//! that its new note has.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::pieces::{Definition, Structure};
use super::{OldLine, TracedLine};
use crate::markdown::{LineIndex, Parsed, heading_key};

/// `[label]`, `[^label]` or `[text][label]`, and the sign after it that tells what it is.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[\[[^\]]*\]\]|\[(\^[^\[\]]+)\]|\[([^\[\]]+)\](?:\[([^\[\]^]*)\])?([(:]?)")
        .expect("the pattern is valid")
});

fn label_in<'a>(groups: &Captures<'a>) -> Option<&'a str> {
    let label = groups.get(3).filter(|it| !it.is_empty());
    let is_inline = groups.get(4).is_some_and(|sign| sign.as_str() == "(");
    Some(
        label
            .or(groups.get(2))
            .or(groups.get(1))
            .filter(|_| !is_inline)?
            .as_str(),
    )
}

/// Decides which definitions go along with the lines that are `leaving`, and which of those stay
/// too, since the rest of the note needs them. Returns the rows to add below the moving text.
pub(super) fn take_definitions(
    structure: &Structure,
    lines: &[&str],
    leaving: &mut [bool],
) -> Vec<TracedLine> {
    let mut is_definition = vec![false; lines.len()];
    for definition in &structure.definitions {
        is_definition[definition.lines.clone()].fill(true);
    }
    let used = |side: bool| -> HashSet<String> {
        let texts = (0..lines.len()).filter(|&at| leaving[at] == side && !is_definition[at]);
        let references = texts.flat_map(|at| REFERENCE.captures_iter(lines[at]));
        references
            .filter_map(|it| label_in(&it).map(str::to_lowercase))
            .collect()
    };
    let (by_moving, by_rest) = (used(true), used(false));
    let mut rows = Vec::new();
    for Definition { label, lines: own } in &structure.definitions {
        let (goes, stays) = (by_moving.contains(label), by_rest.contains(label));
        if goes && (stays || !leaving[own.start]) {
            rows.push(TracedLine::new(""));
            rows.extend(own.clone().map(|at| TracedLine {
                origin: if stays {
                    OldLine::New
                } else {
                    OldLine::Source(at)
                },
                text: lines[at].to_owned(),
            }));
            leaving[own.clone()].fill(!stays);
        } else if stays {
            leaving[own.clone()].fill(false);
        }
    }
    rows
}

/// One of the two notes.
pub(super) struct Labelled<'a> {
    pub text: &'a str,
    pub parsed: &'a Parsed,
    pub structure: &'a Structure,
}

/// Gives other names to the moving definitions and block ids that `destination` has too.
pub(super) fn part_labels(moving: &mut [TracedLine], source: &Labelled, destination: &Labelled) {
    let labels = |note: &Labelled| -> HashSet<String> {
        let ids = note
            .parsed
            .blocks
            .iter()
            .map(|it| format!(" ^{}", it.id.to_lowercase()));
        let definitions = note.structure.definitions.iter();
        ids.chain(definitions.map(|it| it.label.clone())).collect()
    };
    let (own, taken) = (labels(source), labels(destination));
    let suffix = |label: &String| {
        let is_free = |it: &String| {
            [&own, &taken]
                .iter()
                .all(|set| !set.contains(&format!("{label}{it}")))
        };
        (2..)
            .map(|number| format!("-{number}"))
            .find(is_free)
            .unwrap_or_default()
    };
    let suffixes: HashMap<&String, String> = own
        .intersection(&taken)
        .map(|it| (it, suffix(it)))
        .collect();
    if suffixes.is_empty() {
        return;
    }
    let index = LineIndex::new(source.text);
    let ids: HashMap<usize, String> = (source.parsed.blocks.iter())
        .map(|it| {
            (
                index.line(it.range.end) - 1,
                format!(" ^{}", it.id.to_lowercase()),
            )
        })
        .collect();
    let relabel = |groups: &Captures| {
        let found = label_in(groups).and_then(|it| Some((it, suffixes.get(&it.to_lowercase())?)));
        match (
            found,
            groups.get(2),
            groups.get(4).map(|sign| sign.as_str()),
        ) {
            (None, ..) => groups[0].to_owned(),
            (Some((label, suffix)), None, _) => format!("[{label}{suffix}]"),
            (Some((label, suffix)), _, Some(":")) if groups.get(3).is_none() => {
                format!("[{label}{suffix}]:")
            }
            (Some((label, suffix)), Some(text), sign) => {
                format!(
                    "[{}][{label}{suffix}]{}",
                    text.as_str(),
                    sign.unwrap_or_default()
                )
            }
        }
    };
    let in_code = |at: usize| source.structure.is_code(at);
    for row in moving {
        let line = row.origin.in_source();
        if !line.is_some_and(in_code) {
            // What lies between backticks is code too.
            let parts = row
                .text
                .split('`')
                .enumerate()
                .map(|(at, part)| match at % 2 {
                    0 => REFERENCE.replace_all(part, relabel),
                    _ => part.into(),
                });
            row.text = parts.collect::<Vec<_>>().join("`");
        }
        if let Some(suffix) = line.and_then(|at| suffixes.get(ids.get(&at)?)) {
            row.text = format!("{}{suffix}", row.text.trim_end());
        }
    }
}

/// Adds `name` to each moving heading with one of these keys, so that a link can tell it from its
/// namesake, and lowers the headings to fit below one of the level `under`.
pub(super) fn fit_headings(
    moving: &mut [TracedLine],
    source: &Parsed,
    keys: &[String],
    name: &str,
    under: u8,
) {
    let heading = |row: &TracedLine| {
        let line = row.origin.in_source()? + 1;
        let at = source
            .headings
            .binary_search_by_key(&line, |it| it.line)
            .ok()?;
        Some(&source.headings[at])
    };
    let highest = moving.iter().filter_map(heading).map(|it| it.level).min();
    let lowering = highest.map_or(0, |level| (under + 1).saturating_sub(level));
    let mut namesakes = HashMap::<String, usize>::new();
    for row in moving {
        let Some(heading) = heading(row) else {
            continue;
        };
        if row.text.starts_with('#') {
            let marks = "#".repeat(usize::from(lowering.min(6 - heading.level)));
            row.text.insert_str(0, &marks);
        }
        let key = heading_key(&heading.text);
        if let Some(at) = row.text.find(&heading.text).filter(|_| keys.contains(&key)) {
            let addition = match namesakes
                .entry(key)
                .and_modify(|count| *count += 1)
                .or_insert(1)
            {
                1 => format!(" ({name})"),
                count => format!(" ({name} {count})"),
            };
            row.text.insert_str(at + heading.text.len(), &addition);
        }
    }
}
