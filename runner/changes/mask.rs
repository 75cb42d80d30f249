//! Hiding the names of private notes in the text of visible ones.
//!
//! Each link to a private note reads as `[[private-N]]`, where N is the note's catalogue number,
//! and becomes the link again when edited text comes back. Line numbers do not change.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::view::linked_name;
use super::{Edit, View};
use crate::catalog::{NoteMeta, resolve};
use crate::markdown::{self, CanvasStringKind};
use crate::vault::VaultPath;

/// Whether a link's target is one of the placeholders, and so neither a note nor a broken link.
pub fn is_placeholder(target: &str) -> bool {
    let label = target.trim_matches(['[', ']']).strip_prefix("private-");
    label.is_some_and(|label| label.split('-').all(|number| number.parse::<u64>().is_ok()))
}

/// The links of one text that must not be shown.
#[derive(Default)]
pub(super) struct Mask {
    spans: Vec<(Range<usize>, String)>,
    /// The link that each placeholder stands for, and the other way round.
    originals: HashMap<String, String>,
    placeholders: HashMap<String, String>,
    /// How many spellings of each target have been met.
    variants: HashMap<String, usize>,
}

impl Mask {
    pub fn hide(&mut self, text: &str, range: Range<usize>, label: &str) {
        let link = &text[range.clone()];
        if !self.placeholders.contains_key(link) {
            let placeholder = self.unused_placeholder(text, label);
            self.originals.insert(placeholder.clone(), link.to_owned());
            self.placeholders.insert(link.to_owned(), placeholder);
        }
        self.spans
            .push((range, self.placeholders[link].clone() + &padding(link)));
    }

    fn unused_placeholder(&mut self, text: &str, label: &str) -> String {
        let variant = self.variants.entry(label.to_owned()).or_default();
        loop {
            *variant += 1;
            let placeholder = match variant {
                1 => format!("[[private-{label}]]"),
                _ => format!("[[private-{label}-{variant}]]"),
            };
            if memchr::memmem::find(text.as_bytes(), placeholder.as_bytes()).is_none() {
                return placeholder;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn apply(&self, text: &str) -> String {
        markdown::splice(text, self.spans.clone())
    }

    pub fn restore(&self, edit: Edit) -> Edit {
        let text = |text: String| self.restore_text(&text);
        match edit {
            _ if self.is_empty() => edit,
            Edit::Rewrite(new) => Edit::Rewrite(text(new)),
            Edit::ReplaceSection { heading, text: new } => Edit::ReplaceSection {
                heading: heading.map(text),
                text: text(new),
            },
            Edit::Append { heading, text: new } => Edit::Append {
                heading: heading.map(text),
                text: text(new),
            },
            Edit::Prepend { heading, text: new } => Edit::Prepend {
                heading: heading.map(text),
                text: text(new),
            },
            Edit::Properties(mut edit) => {
                edit.set
                    .values_mut()
                    .for_each(|value| self.restore_value(value));
                Edit::Properties(edit)
            }
        }
    }

    fn restore_text(&self, text: &str) -> String {
        let links = bracketed(text).filter_map(|range| {
            let link = self.originals.get(&text[range.clone()])?;
            let padded = text[range.end..].starts_with(&padding(link));
            let end = range.end + if padded { padding(link).len() } else { 0 };
            Some((range.start..end, link.clone()))
        });
        markdown::splice(text, links.collect())
    }

    fn restore_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.restore_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.restore_value(item)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|field| self.restore_value(field)),
            _ => {}
        }
    }
}

impl View {
    pub(super) fn masked(&self, path: &VaultPath, text: Arc<str>) -> Arc<str> {
        let mask = self.mask(path, &text);
        if mask.is_empty() {
            text
        } else {
            mask.apply(&text).into()
        }
    }

    pub(super) fn mask(&self, path: &VaultPath, text: &str) -> Mask {
        let mut mask = Mask::default();
        if !self.hides_links() {
            return mask;
        }
        let private_links = |text: &str| {
            let links = markdown::parse(text).links.into_iter();
            links
                .filter_map(|link| Some((self.private_label(link.path(), path)?, link.range)))
                .collect::<Vec<_>>()
        };
        if path.is_note() {
            for (label, range) in private_links(text) {
                mask.hide(text, range, &label);
            }
        } else if NoteMeta::applies_to(path) {
            for string in markdown::canvas_strings(text) {
                let inside = string.range.start + 1..string.range.end - 1;
                let label = match string.kind {
                    CanvasStringKind::Path => self.private_label(&string.value, path),
                    // Escapes shift the ranges inside a JSON string, so the whole card is hidden.
                    CanvasStringKind::Markdown => {
                        private_links(&string.value).pop().map(|(label, _)| label)
                    }
                };
                if let Some(label) = label {
                    mask.hide(text, inside, &label);
                }
            }
        }
        // Obsidian sees no link in code, in a comment or in unquoted frontmatter, but a model does.
        let hidden: HashSet<usize> = mask.spans.iter().map(|(range, _)| range.end).collect();
        for range in bracketed(text).filter(|range| !hidden.contains(&range.end)) {
            let name = linked_name(&text[range.start + 2..range.end - 2]);
            if let Some(label) = self.private_label(name, path) {
                mask.hide(text, range, &label);
            }
        }
        mask
    }

    /// Whether the stored metadata could differ from that of the masked text.
    pub(super) fn may_name_private(&self, path: &VaultPath, meta: &NoteMeta) -> bool {
        self.hides_links()
            && (meta
                .links
                .iter()
                .any(|link| self.private_label(link.path(), path).is_some())
                || meta.fields.iter().any(|(_, value)| value.contains("[["))
                || meta
                    .properties
                    .values()
                    .any(|value| value.to_string().contains("[[")))
    }

    fn hides_links(&self) -> bool {
        self.policy.hides_anything() && !self.is_output
    }

    /// What stands for the link's target, if it is private or would be.
    fn private_label(&self, link: &str, from: &VaultPath) -> Option<String> {
        if link.is_empty() {
            return None;
        }
        match resolve(link, Some(from), &*self.tree) {
            Some(target) => {
                let entry = self.tree.entry(&target);
                self.is_private(&target, entry)
                    .then(|| entry.map_or(0, |entry| entry.id.0).to_string())
            }
            None => {
                let path = VaultPath::parse(link.trim_start_matches(['.', '/'])).ok()?;
                (path.parent().is_some() && self.policy.hides(&path)).then(|| "0".to_owned())
            }
        }
    }
}

/// Each innermost `[[...]]` within one line.
fn bracketed(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut searched = 0;
    text.match_indices("]]").filter_map(move |(close, _)| {
        let from = std::mem::replace(&mut searched, close + 2);
        let open = from + text[from..close].rfind("[[")?;
        (!text[open..close].contains('\n')).then_some(open..close + 2)
    })
}

/// The line breaks inside a link, which follow its placeholder.
fn padding(link: &str) -> String {
    "\n".repeat(link.matches('\n').count())
}
