//! Three-way merging of a note: our change, made for `base`, into what `theirs` has become.
//!
//! Unlike a merge of source code, it takes edits on neighbouring lines and two additions at one
//! place, since notes mostly grow at their ends. No line that `theirs` added is ever dropped.

use std::ops::Range;

use similar::DiffTag;

use super::diff::{compare, lines};
use crate::markdown::{self, PropertyEdit, line_ending, with_line_ending};

/// What to do with lines that `theirs` added in the middle of a passage that we change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// For a new change. Of two additions at one place, ours goes last.
    Refuse,
    /// For bringing older text back, which goes first.
    KeepTheirs,
}

/// `None` if both sides changed the same line or property in different ways.
pub fn merge(base: &str, ours: &str, theirs: &str, overlap: Overlap) -> Option<String> {
    if let Some(changed) = one_sided(&base, &ours, &theirs) {
        return Some((*changed).to_owned());
    }
    // An editor that has converted the line endings has not thereby changed every line.
    let ending = line_ending(theirs);
    let is_uniform = |text| with_line_ending(text, ending) == text;
    let converted = (theirs.contains('\n') && !is_uniform(base) && is_uniform(theirs))
        .then(|| [base, ours].map(|text| with_line_ending(text, ending)));
    let [base, ours] = converted
        .as_ref()
        .map_or([base, ours], |[base, ours]| [base, ours]);
    let [base, ours, theirs] = [base, ours, theirs].map(split_frontmatter);
    let mut head = merge_frontmatter(base.0, ours.0, theirs.0)?;
    let body = merge_lines(base.1, ours.1, theirs.1, overlap)?;
    if head.ends_with('-') && !body.is_empty() {
        head += line_ending(&head);
    }
    Some(head + &body)
}

/// The result, when at most one side changed or both did the same.
fn one_sided<'a, T: PartialEq>(base: &T, ours: &'a T, theirs: &'a T) -> Option<&'a T> {
    if theirs == base {
        Some(ours)
    } else {
        (ours == base || ours == theirs).then_some(theirs)
    }
}

fn split_frontmatter(text: &str) -> (&str, &str) {
    let bom = text.len() - text.trim_start_matches('\u{feff}').len();
    text.split_at(markdown::frontmatter(text).map_or(bom, |block| block.range.end))
}

/// By property, since Obsidian reformats the whole block whenever the owner edits one.
fn merge_frontmatter(base: &str, ours: &str, theirs: &str) -> Option<String> {
    if let Some(changed) = one_sided(&base, &ours, &theirs) {
        return Some((*changed).to_owned());
    }
    let properties = |text: &str| match markdown::frontmatter(text) {
        Some(block) => block.properties(text).ok(),
        None => Some(markdown::Properties::new()),
    };
    let (before, own, other) = (properties(base)?, properties(ours)?, properties(theirs)?);
    let mut wanted = other.clone();
    let mut edit = PropertyEdit::default();
    for name in before.keys().chain(own.keys()) {
        let values = [&before, &own, &other].map(|side| side.get(name));
        let merged = match one_sided(&values[0], &values[1], &values[2]) {
            Some(value) => value.cloned(),
            None => Some(merge_lists(values)?),
        };
        match merged {
            merged if merged.as_ref() == wanted.get(name) => {}
            Some(value) => {
                wanted.insert(name.clone(), value.clone());
                edit.set.insert(name.clone(), value);
            }
            None => {
                wanted.remove(name);
                edit.remove.push(name.clone());
            }
        }
    }
    // By lines where that means the same, which keeps comments and brings back the old spelling.
    merge_lines(base, ours, theirs, Overlap::Refuse)
        .filter(|merged| {
            split_frontmatter(merged).1.is_empty() && properties(merged).as_ref() == Some(&wanted)
        })
        .or_else(|| markdown::edit_properties(theirs, &edit).ok())
}

fn merge_lists(values: [Option<&serde_json::Value>; 3]) -> Option<serde_json::Value> {
    let [base, ours, theirs] = values.map(|value| match value {
        None | Some(serde_json::Value::Null) => Some(&[][..]),
        Some(value) => value.as_array().map(Vec::as_slice),
    });
    let (base, ours, theirs) = (base?, ours?, theirs?);
    let kept = theirs
        .iter()
        .filter(|item| ours.contains(item) || !base.contains(item));
    let added = ours
        .iter()
        .filter(|item| !base.contains(item) && !theirs.contains(item));
    Some(kept.chain(added).cloned().collect())
}

/// One side's replacement for a range of the base's lines.
struct SideEdit {
    range: Range<usize>,
    text: String,
    is_ours: bool,
}

fn merge_lines(base: &str, ours: &str, theirs: &str, overlap: Overlap) -> Option<String> {
    // The final line ending is merged apart, or every append would also change the last line.
    let open_ended = [base, ours, theirs].map(|text| !text.is_empty() && !text.ends_with('\n'));
    let ending = line_ending(theirs);
    let [base, ours, theirs] = [base, ours, theirs].map(|text| match text {
        "" => String::new(),
        _ if text.ends_with('\n') => text.to_owned(),
        _ => format!("{text}{ending}"),
    });
    let base = lines(&base);
    let mut hunks = find_hunks(&base, &theirs, false);
    hunks.extend(find_hunks(&base, &ours, true));
    hunks.sort_by_key(|hunk| (hunk.range.start, hunk.range.end));

    let mut merged = String::new();
    let mut copied = 0;
    let mut rest = &hunks[..];
    while !rest.is_empty() {
        let (count, span) = first_cluster(rest);
        merged += &base[copied..span.start].concat();
        copied = span.end;
        merged += &resolve(&base, span, &rest[..count], overlap)?;
        rest = &rest[count..];
    }
    merged += &base[copied..].concat();
    if one_sided(&open_ended[0], &open_ended[1], &open_ended[2]) == Some(&true) {
        merged.truncate(merged.strip_suffix(ending).unwrap_or(&merged).len());
    }
    Some(merged)
}

fn find_hunks(base: &[&str], changed: &str, is_ours: bool) -> Vec<SideEdit> {
    let changed = lines(changed);
    let mut hunks = Vec::new();
    let mut position = 0;
    for op in compare(base, &changed) {
        let range = position..position + op.old_range().len();
        position = range.end;
        if op.tag() != DiffTag::Equal {
            hunks.push(SideEdit {
                range,
                text: changed[op.new_range()].concat(),
                is_ours,
            });
        }
    }
    hunks
}

/// How many of the first hunks overlap one another, and the lines that they span.
fn first_cluster(hunks: &[SideEdit]) -> (usize, Range<usize>) {
    let mut span = hunks[0].range.clone();
    let mut count = 1;
    while let Some(next) = hunks
        .get(count)
        .filter(|next| next.range.start < span.end || next.range == span)
    {
        span.end = span.end.max(next.range.end);
        count += 1;
    }
    (count, span)
}

fn resolve(
    base: &[&str],
    span: Range<usize>,
    cluster: &[SideEdit],
    overlap: Overlap,
) -> Option<String> {
    if let [only] = cluster {
        return Some(only.text.clone());
    }
    let side = |is_ours| cluster.iter().filter(move |hunk| hunk.is_ours == is_ours);
    let [ours, theirs] = [true, false].map(|is_ours| {
        let mut text = String::new();
        let mut copied = span.start;
        for hunk in side(is_ours) {
            text += &(base[copied..hunk.range.start].concat() + &hunk.text);
            copied = hunk.range.end;
        }
        text + &base[copied..span.end].concat()
    });
    let holds_ours = !ours.is_empty() && format!("\n{theirs}").contains(&format!("\n{ours}"));
    if ours == theirs || (holds_ours && span.is_empty()) {
        return Some(theirs);
    }
    if span.is_empty() {
        return Some(match overlap {
            Overlap::Refuse => theirs + &ours,
            Overlap::KeepTheirs => ours + &theirs,
        });
    }
    match overlap {
        Overlap::Refuse => None,
        Overlap::KeepTheirs if side(false).all(|hunk| hunk.range.is_empty()) => {
            Some(side(false).fold(ours, |text, hunk| text + &hunk.text))
        }
        Overlap::KeepTheirs => holds_ours.then_some(theirs),
    }
}
