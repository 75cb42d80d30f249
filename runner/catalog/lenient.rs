//! Reads frontmatter as its owner meant it, so that no typo lifts a note's protection.

use std::borrow::Cow;

use serde_json::Value;

use super::meta::NoteMeta;
use crate::markdown::{self, Properties};
use crate::vault::VaultPath;

/// `None` if that is as Obsidian reads it.
pub(super) fn as_meant(path: &VaultPath, meta: &NoteMeta, text: &str) -> Option<NoteMeta> {
    let mut meant = Cow::Borrowed(meta);
    if path.is_note() && meta.properties.is_empty() {
        for properties in salvage(path, text) {
            meant.to_mut().properties.extend(properties);
        }
    }
    let (mut tags, mut affirmed) = (Vec::new(), Vec::new());
    for (name, value) in &meant.properties {
        if is_among(name, &["tag", "tags"]) {
            let items = value
                .as_array()
                .map_or(std::slice::from_ref(value), |it| it);
            let texts = items.iter().filter_map(Value::as_str);
            let words = texts.flat_map(|text| text.split([',', ';', ' ', '#']));
            let unseen =
                words.filter(|tag| !tag.is_empty() && !meta.tags.iter().any(|it| it == tag));
            tags.extend(unseen.map(str::to_owned));
        } else if value
            .as_str()
            .is_some_and(|it| is_among(it, &["yes", "y", "on"]))
        {
            affirmed.push((name.clone(), Value::Bool(true)));
        }
    }
    if !tags.is_empty() || !affirmed.is_empty() {
        meant.to_mut().tags.extend(tags);
        meant.to_mut().properties.extend(affirmed);
    }
    match meant {
        Cow::Owned(meant) => Some(meant),
        Cow::Borrowed(_) => None,
    }
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|it| word.trim().eq_ignore_ascii_case(it))
}

/// Each property by itself, from frontmatter that is invalid, not closed, or not at the very top.
fn salvage(path: &VaultPath, text: &str) -> Vec<Properties> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let Some(rest) = text.strip_prefix("---") else {
        return Vec::new();
    };
    let rest = &rest[..rest.floor_char_boundary(markdown::yaml::MAX_BYTES)];
    let lines: Vec<&str> = (rest.lines().skip(1))
        .take_while(|line| line.trim_end() != "---")
        .collect();
    let property = |lines: &[&str]| {
        let (name, value) = lines[0].split_once(':')?;
        let items = lines[1..]
            .iter()
            .map(|line| line.replace('\t', "  ") + "\n");
        let yaml = format!(
            "{}: {}\n{}",
            name.trim(),
            value.trim(),
            items.collect::<String>()
        );
        Some(NoteMeta::of(path, &format!("---\n{yaml}---\n")).properties)
    };
    // What follows a property that has its value is no part of it, however it is indented.
    let whole = lines.chunk_by(|_, next| next.starts_with([' ', '\t', '-']));
    let single = lines.chunks(1);
    single
        .chain(whole.filter(|it| it.len() > 1))
        .filter_map(property)
        .collect()
}
