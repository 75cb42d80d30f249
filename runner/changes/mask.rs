//! Hiding the names of private notes in the text of visible ones.
//!
//! Each link to a private note reads as `[[private-N]]`, where N is the note's catalogue number,
//! and becomes the link again when edited text comes back. Line numbers do not change.

use std::ops::Range;

use serde_json::Value;

use super::Edit;
use crate::markdown;

/// Whether a link's target is one of the placeholders, and so neither a note nor a broken link.
pub fn is_placeholder(target: &str) -> bool {
    let label = target.trim_matches(['[', ']']).strip_prefix("private-");
    label.is_some_and(|label| label.split('-').all(|number| number.parse::<u64>().is_ok()))
}

/// The links of one text that must not be shown.
#[derive(Default)]
pub(super) struct Mask {
    spans: Vec<(Range<usize>, String)>,
    /// Each placeholder, and the link that it stands for.
    originals: Vec<(String, String)>,
}

impl Mask {
    pub fn hide(&mut self, text: &str, range: Range<usize>, label: &str) {
        let link = &text[range.clone()];
        let known = self.originals.iter().find(|(_, original)| original == link);
        let placeholder = known
            .map(|(placeholder, _)| placeholder.clone())
            .unwrap_or_else(|| {
                let placeholder = self.unused_placeholder(text, label);
                self.originals.push((placeholder.clone(), link.to_owned()));
                placeholder
            });
        self.spans.push((
            range,
            placeholder + &"\n".repeat(link.matches('\n').count()),
        ));
    }

    fn unused_placeholder(&self, text: &str, label: &str) -> String {
        let mut placeholder = format!("[[private-{label}]]");
        for variant in 2.. {
            if !self.originals.iter().any(|(used, _)| *used == placeholder)
                && !text.contains(&placeholder)
            {
                break;
            }
            placeholder = format!("[[private-{label}-{variant}]]");
        }
        placeholder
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
        self.originals
            .iter()
            .fold(text.to_owned(), |text, (placeholder, link)| {
                let padded = placeholder.clone() + &"\n".repeat(link.matches('\n').count());
                text.replace(&padded, link).replace(placeholder, link)
            })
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
