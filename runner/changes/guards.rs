//! Changes that wait for approval at every level, judged by what they do to a file.

use std::collections::HashMap;

use super::tree::Tree;
use crate::markdown::{self, words};
use crate::policy::Reason;
use crate::vault::VaultPath;

/// A body of one block counts as longer than a paragraph past this size.
const PARAGRAPH_BYTES: usize = 400;

/// Kinds of file that hold no script, or whose scripts `added_active_content` finds.
const PLAIN_EXTENSIONS: &[&str] = &[
    "md", "canvas", "base", "txt", "csv", "tsv", "json", "yaml", "yml", "ics", "bib",
];

/// The permission bit that `chmod -w` and a file manager's "read-only" clear.
const OWNER_MAY_WRITE: u32 = 0o200;

pub(super) fn is_read_only(tree: &Tree, path: &VaultPath) -> bool {
    let mode = tree
        .origin(path)
        .and_then(|origin| tree.vault.spot(origin).mode().ok()?);
    mode.is_some_and(|mode| mode & OWNER_MAY_WRITE == 0)
}

pub(super) fn active_content(path: &VaultPath, before: &str, after: &str) -> Option<Reason> {
    let is_plain = PLAIN_EXTENSIONS
        .iter()
        .any(|plain| path.has_extension(plain));
    match path.extension() {
        Some(extension) if !is_plain => Some(format!("the content of a .{extension} file")),
        _ => markdown::added_active_content(before, after).map(|what| what.to_string()),
    }
    .map(Reason::ActiveContent)
}

/// What the owner has put into a template needs no warning in a new note.
pub(super) fn active_in_new(tree: &Tree, path: &VaultPath, text: &str) -> Option<Reason> {
    if !path.is_note() {
        return active_content(path, "", text);
    }
    let is_saved_template = |file: &&VaultPath| {
        file.is_note() && tree.settings().is_template(file) && tree.drafted_text(file).is_none()
    };
    let templates = tree.files().map(|(file, _)| file).filter(is_saved_template);
    let what =
        markdown::active_content_beyond(templates.filter_map(|file| tree.text(file).ok()), text)?;
    Some(Reason::ActiveContent(what.to_string()))
}

/// For text that moves between notes: only what none of them had before counts.
pub(super) fn active_among(before: &[&str], after: &[&str]) -> Option<Reason> {
    let beyond = |text: &&str| markdown::active_content_beyond(before.iter().copied(), text);
    Some(Reason::ActiveContent(
        after.iter().find_map(beyond)?.to_string(),
    ))
}

/// Counts words, so that sorting or rewrapping a note removes nothing.
pub(super) fn removes_most(before: &str, after: &str) -> Option<Reason> {
    let (_, body) = markdown::split_frontmatter(before);
    if after.contains(body) || !is_longer_than_a_paragraph(body) {
        return None;
    }
    let mut available = HashMap::<&str, usize>::new();
    for word in words(after) {
        *available.entry(word).or_default() += 1;
    }
    let (mut kept, mut lost) = (0, 0);
    for word in words(body) {
        match available.get_mut(word) {
            Some(count @ 1..) => {
                *count -= 1;
                kept += word.len();
            }
            _ => lost += word.len(),
        }
    }
    (lost > kept).then_some(Reason::RemovesMost)
}

fn is_longer_than_a_paragraph(body: &str) -> bool {
    let prose = body
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'));
    let lines: Vec<&str> = prose.collect();
    let blocks = lines
        .split(|line| line.is_empty())
        .filter(|block| !block.is_empty());
    body.len() > PARAGRAPH_BYTES || blocks.count() > 1
}

/// A merge by lines knows nothing of the commas and brackets in a canvas.
pub(super) fn stays_well_formed(path: &VaultPath, before: &str, merged: &str) -> bool {
    let is_json = |text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    path.is_note() || !is_json(before) || is_json(merged)
}
