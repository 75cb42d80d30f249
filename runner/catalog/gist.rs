//! A note's body, reduced to what neither the Linter nor a stamp in it changes.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::content::number;
use crate::markdown::plugins::Wording;
use crate::markdown::{self, Field};
use crate::vault::Hash;

const TAB_WIDTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Gist {
    /// Without the title and the fields.
    wording: Hash,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    title: Option<u32>,
    /// The inline fields that could be stamps: on a line of their own, and the only ones of their name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, u32>,
}

impl Gist {
    pub(super) fn of(body: &str) -> Self {
        let (first, rest) = body.split_once('\n').unwrap_or((body, ""));
        let title = first.strip_prefix("# ").map(title_number);
        let body = if title.is_some() { rest } else { body };
        let fields = lone_fields(body);
        let gaps = fields.iter().map(|it| (it.range.clone(), String::new()));
        Self {
            wording: match fields.is_empty() {
                true => nested_wording(body),
                false => nested_wording(&markdown::splice(body, gaps.collect())),
            },
            title,
            fields: (fields.into_iter())
                .map(|field| (field.key.nfc().collect(), number(&field.value.into())))
                .collect(),
        }
    }

    /// Apart from the fields, and from a title that was made of the note's name, `stem`.
    pub(super) fn says_the_same(&self, earlier: &Self, stem: &str) -> bool {
        self.wording == earlier.wording
            && (self.title == earlier.title
                || (earlier.title.is_none() && self.title == Some(title_number(stem))))
    }

    /// Of all but the fields.
    pub(super) fn hash(&self) -> Hash {
        let title = self.title.unwrap_or_default().to_be_bytes();
        Hash::of([&self.wording.to_bytes()[..], &title].concat())
    }
}

fn title_number(title: &str) -> u32 {
    let wording: String = Wording::lines_as_written(&format!("# {title}")).collect();
    number(&wording.into())
}

fn lone_fields(body: &str) -> Vec<Field> {
    if memchr::memmem::find(body.as_bytes(), b"::").is_none() {
        return Vec::new();
    }
    let mut fields = markdown::parse(body).fields;
    let mut counts = HashMap::<String, usize>::new();
    for field in &fields {
        *counts.entry(field.key.clone()).or_default() += 1;
    }
    fields.retain(|field| {
        let before = body[..field.range.start].trim_end_matches(['>', '-', '*', '+', ' ', '\t']);
        counts[&field.key] == 1 && (before.is_empty() || before.ends_with('\n'))
    });
    fields
}

/// How deep a line is nested counts, but not with which blanks.
fn nested_wording(body: &str) -> Hash {
    let (mut hasher, mut margins) = (blake3::Hasher::new(), Vec::new());
    for (line, words) in body.lines().zip(Wording::lines_as_written(body)) {
        if words.is_empty() {
            continue;
        }
        let widths = line.chars().map_while(|blank| match blank {
            ' ' => Some(1),
            '\t' => Some(TAB_WIDTH),
            _ => None,
        });
        let margin: usize = widths.sum();
        margins.truncate(margins.partition_point(|outer| *outer < margin));
        margins.push(margin);
        hasher.update(&(margins.len() as u32).to_be_bytes());
        hasher.update(words.as_bytes()).update(b"\n");
    }
    hasher.finalize().into()
}
