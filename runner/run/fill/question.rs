//! The one request about a note: its open fields with their shortlists, and the reading of the reply.

use serde_json::Value;

use super::blank::{Blank, ROOT};
use super::form::plain;
use crate::filing::Suggestion;
use crate::jobs::FillTarget;
use crate::providers::{Schema, one_line};
use crate::tools::data;
use crate::vault::VaultPath;

pub(super) const ROLE: &str = "You file one note of an Obsidian vault, as its owner would.";
/// For all but the note: 4 KB, less what a provider's format and escapes add.
const MOST_BYTES: usize = 3_000;
/// How many values, and examples of each, are shown. The first that fits is used.
const DETAIL: &[(usize, usize)] = &[(8, 2), (6, 2), (6, 1), (4, 1), (4, 0), (3, 0)];
/// The same where the ranking says little, so that more choices are worth more than examples.
const BREADTH: &[(usize, usize)] = &[(40, 2), (40, 1), (40, 0), (25, 0), (15, 0), (8, 0)];
const MOST_CHOSEN: usize = 3;
const MOST_WRITTEN: usize = 8;
const STYLE_SAMPLES: usize = 3;
const MOST_REMARKS: usize = 3;
/// In characters, of an example's name or a sample.
const LONGEST_EXAMPLE: usize = 50;
const LONGEST_REMARK: usize = 150;

pub(super) struct FieldQuestion {
    pub text: String,
    pub schema: Schema,
}

impl FieldQuestion {
    /// `used` bytes go to the owner's guidance and the system prompt.
    pub(super) fn new(blanks: &[&Blank], path: &VaultPath, used: usize) -> Self {
        let mut step = 0;
        loop {
            let question = Self::at(step, blanks, path);
            let size = used + question.text.len() + question.schema.json().to_string().len();
            step += 1;
            if size <= MOST_BYTES || step == DETAIL.len() {
                return question;
            }
        }
    }

    fn at(step: usize, blanks: &[&Blank], path: &VaultPath) -> Self {
        let mut remarks: Vec<_> = blanks.iter().flat_map(|blank| &blank.remarks).collect();
        remarks.sort();
        remarks.dedup();
        let mut text = String::new();
        for remark in remarks.iter().take(MOST_REMARKS) {
            let remark = one_line(remark, LONGEST_REMARK);
            text += &format!("Of a similar note the owner said: {remark}\n");
        }
        text += "Give these fields of the note.\n";
        let mut fields = Vec::new();
        for blank in blanks {
            let (values, examples) = match blank.too_little {
                _ if !blank.is_choice => (STYLE_SAMPLES, 0),
                Some(_) => BREADTH[step],
                None => DETAIL[step],
            };
            let shown = blank
                .shortlist
                .len()
                .min(values.max(blank.field.choices.len()));
            let shown = &blank.shortlist[..shown];
            text += &format!("\n{:?}: {}\n", blank.name(), meaning(blank, path));
            if !shown.is_empty() {
                let lines: Vec<_> = shown.iter().map(|it| line(blank, it, examples)).collect();
                text += &(data::mark(&[], &lines.join("\n")) + "\n");
            }
            fields.push((blank.name().to_owned(), schema(blank, shown)));
        }
        Self {
            text,
            schema: Schema::Object(fields),
        }
    }
}

fn meaning(blank: &Blank, path: &VaultPath) -> String {
    let (form, is_open) = (blank.form, blank.field.allows_new);
    let (count, none) = match form.is_list {
        true => (format!("up to {MOST_CHOSEN}"), "[]"),
        false => ("one".to_owned(), "null"),
    };
    match () {
        () if blank.field.target == FillTarget::Name => format!(
            "a short title for it, in its language, or null if {:?} is a good one.",
            path.stem()
        ),
        () if blank.is_choice && blank.shortlist.is_empty() => {
            format!("{count} that would suit it.")
        }
        () if blank.is_choice => {
            let otherwise = if is_open { "a new one" } else { none };
            format!("{count} of these, or {otherwise} if none fits. The likeliest come first.")
        }
        () => format!(
            "{}{}, or {none} if the note does not tell.{}",
            if form.is_list { "a list, each " } else { "" },
            form.kind.words(),
            if blank.shortlist.is_empty() {
                ""
            } else {
                " Other notes have:"
            }
        ),
    }
}

fn line(blank: &Blank, suggestion: &Suggestion, examples: usize) -> String {
    let value = plain(&suggestion.value);
    if !blank.is_choice {
        return format!("- {}", one_line(value, LONGEST_EXAMPLE));
    }
    let names = suggestion.examples.iter().take(examples);
    let names: Vec<_> = names
        .map(|path| one_line(path.stem(), LONGEST_EXAMPLE))
        .collect();
    match names.is_empty() {
        _ if value == ROOT => format!("- {ROOT} (the vault's root)"),
        _ if suggestion.turned_down_for.is_some() => {
            format!("- {value} (the owner turned it down for a similar note)")
        }
        true => format!("- {value}"),
        false => format!("- {value} (as for: {})", names.join("; ")),
    }
}

fn schema(blank: &Blank, shown: &[Suggestion]) -> Schema {
    let one = match blank.is_choice && !blank.field.allows_new {
        true => Schema::Choice(shown.iter().map(|it| plain(&it.value).to_owned()).collect()),
        false => blank.form.kind.schema(),
    };
    match (blank.form.is_list, blank.is_choice) {
        (true, true) => one.list(Some(MOST_CHOSEN)),
        (true, false) => one.list(Some(MOST_WRITTEN)),
        (false, _) => one.optional(),
    }
}

/// The field's values in the reply as they would be written, and those that cannot be.
pub(super) fn read_reply(blank: &Blank, reply: &Value) -> (Vec<String>, Vec<String>) {
    let given = &reply[blank.name()];
    let items = given
        .as_array()
        .map_or(std::slice::from_ref(given), Vec::as_slice);
    let (mut values, mut unfit) = (Vec::new(), Vec::new());
    for item in items {
        let written = item
            .as_str()
            .map_or_else(|| item.to_string(), str::to_owned);
        if ["", "null", "n/a", "unknown"].contains(&written.trim().to_lowercase().as_str())
            && blank.suggestion(&written).is_none()
        {
            continue;
        }
        match blank.spell(&written).filter(|value| blank.admits(value)) {
            Some(value) if values.contains(&value) => {}
            Some(value) => values.push(value),
            None => unfit.push(one_line(&written, LONGEST_EXAMPLE)),
        }
    }
    (values, unfit)
}

/// The opening and the end of `text`, in about `room` bytes.
pub(super) fn shortened(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(room * 4 / 5)];
    let tail = &text[text.ceil_char_boundary(text.len() - room / 5)..];
    format!("{head}\n(the middle is left out)\n{tail}")
}
