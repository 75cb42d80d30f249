//! The Tasks plugin's fields, as emoji or in Dataview's brackets.
//!
//! The plugin takes fields and tags off the end of a task for as long as it finds any. What is left
//! is the description, so a sign within it is only a picture.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use serde::Serialize;

pub(super) const CREATED: &str = "➕";
pub(super) const DONE: &str = "✅";
pub(super) const CANCELLED: &str = "❌";

const PRIORITIES: [(&str, &str); 5] = [
    ("🔺", "highest"),
    ("⏫", "high"),
    ("🔼", "medium"),
    ("🔽", "low"),
    ("⏬", "lowest"),
];
const DATE: &str = r"(?:\[\[)?[0-9]{4}-[0-9]{2}-[0-9]{2}(?:\]\])?";
const ID: &str = "[a-zA-Z0-9_-]+";
const IDS: &str = "[a-zA-Z0-9_-]+(?: *, *[a-zA-Z0-9_-]+)*";

/// Which of the plugin's two notations a task's fields are in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TaskFormat {
    Emoji,
    Dataview,
}

/// Which of a task's fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    Due,
    Scheduled,
    Start,
    Created,
    Completed,
    Cancelled,
    Priority,
    Recurrence,
    OnCompletion,
    Id,
    DependsOn,
}

/// Each field with its signs, its name in brackets, and the form of its value.
const FIELDS: [(Meaning, &str, &str, &str); 11] = [
    (Meaning::Due, "📅📆🗓", "due", DATE),
    (Meaning::Scheduled, "⏳⌛", "scheduled", DATE),
    (Meaning::Start, "🛫", "start", DATE),
    (Meaning::Created, CREATED, "created", DATE),
    (Meaning::Completed, DONE, "completion", DATE),
    (Meaning::Cancelled, CANCELLED, "cancelled", DATE),
    (Meaning::Priority, "🔺⏫🔼🔽⏬", "priority", ""),
    (
        Meaning::Recurrence,
        "🔁",
        "repeat",
        "[a-zA-Z0-9, !]*[a-zA-Z0-9,!]",
    ),
    (Meaning::OnCompletion, "🏁", "onCompletion", "[a-zA-Z]+"),
    (Meaning::Id, "🆔", "id", ID),
    (Meaning::DependsOn, "⛔", "dependsOn", IDS),
];

const WRITING_ORDER: [Meaning; 11] = [
    Meaning::Id,
    Meaning::DependsOn,
    Meaning::Priority,
    Meaning::Recurrence,
    Meaning::OnCompletion,
    Meaning::Created,
    Meaning::Start,
    Meaning::Scheduled,
    Meaning::Due,
    Meaning::Cancelled,
    Meaning::Completed,
];

/// A field in either format, or a tag.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    let signed = FIELDS.map(|(_, signs, _, value)| match value {
        "" => format!("[{signs}]\u{fe0f}?"),
        value => format!("[{signs}]\u{fe0f}?[ \u{a0}]*{value}"),
    });
    let names = FIELDS.map(|(_, _, name, _)| name).join("|");
    let signs = FIELDS.map(|(_, signs, ..)| signs).concat();
    let bracketed = format!(r"[\[(] *(?i-u:{names})::(?:\[\[[^\]]*\]\]|[^\[\]()])*[\])](?: *,)?");
    let tag = format!(r##"(?:^|\s)#[^\s!@#$%^&*(),.?":{{}}|<>{signs}]+"##);
    Regex::new(&format!("{}|{bracketed}|{tag}", signed.join("|"))).expect("the pattern is valid")
});

/// The dates, priority and other fields that a task's line carries.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct TaskFields {
    /// The task's text without the fields at its end. Tags among those fields are kept.
    pub(crate) description: String,
    pub(crate) due: Option<Date>,
    pub(crate) scheduled: Option<Date>,
    pub(crate) start: Option<Date>,
    pub(crate) created: Option<Date>,
    pub(crate) completed: Option<Date>,
    pub(crate) cancelled: Option<Date>,
    pub(crate) priority: Option<String>,
    pub(crate) recurrence: Option<String>,
    pub(crate) id: Option<String>,
    pub(crate) depends_on: Option<String>,
    /// The dates that are written but do not exist, such as `2027-02-30`.
    #[serde(skip)]
    pub(crate) impossible: Vec<Meaning>,
}

struct FieldOrTag<'a> {
    range: Range<usize>,
    /// `None` for a tag.
    field: Option<(Meaning, &'a str)>,
    /// A date or a bracketed field, which nobody writes as a picture.
    is_unmistakable: bool,
}

impl TaskFields {
    /// Reads the text after a checkbox. The plugin overlooks fields that have words after them.
    /// Here they still count, from the first unmistakable one on, so that no due date is missed.
    pub fn read(text: &str) -> Self {
        Self::of(text, None, true)
    }

    /// Only what the plugin sees when it is set to `format`. With none, both formats count.
    pub(crate) fn as_plugin(text: &str, format: Option<TaskFormat>) -> Self {
        Self::of(text, format, false)
    }

    /// The text with these fields taken out.
    pub(crate) fn without(text: &str, unwanted: &[Meaning]) -> String {
        let text = text.trim();
        let (_, parts, first_trailing) = take_apart(text, None);
        let (mut kept, mut copied) = (String::new(), 0);
        for part in &parts[first_trailing..] {
            if part
                .field
                .is_some_and(|(meaning, _)| unwanted.contains(&meaning))
            {
                kept.push_str(text[copied..part.range.start].trim_end());
                copied = part.range.end;
            }
        }
        kept + &text[copied..]
    }

    fn of(text: &str, format: Option<TaskFormat>, counts_stranded: bool) -> Self {
        let (description, parts, first_trailing) = take_apart(text, format);
        let stranded = &parts[..first_trailing];
        let stranded = stranded
            .iter()
            .skip_while(|part| !(counts_stranded && part.is_unmistakable));
        let fields = parts[first_trailing..].iter().chain(stranded);
        let value = |wanted: Meaning| {
            let mut fields = fields.clone().filter_map(|part| part.field);
            fields.find_map(|(meaning, value)| {
                (meaning == wanted && !value.is_empty()).then_some(value)
            })
        };
        let written = |meaning| value(meaning).map(str::to_owned);
        let date = |meaning| date_in(value(meaning)?);
        Self {
            description,
            due: date(Meaning::Due),
            scheduled: date(Meaning::Scheduled),
            start: date(Meaning::Start),
            created: date(Meaning::Created),
            completed: date(Meaning::Completed),
            cancelled: date(Meaning::Cancelled),
            priority: written(Meaning::Priority),
            recurrence: written(Meaning::Recurrence),
            id: written(Meaning::Id),
            depends_on: written(Meaning::DependsOn),
            impossible: (FIELDS.iter().filter(|field| field.3 == DATE))
                .map(|field| field.0)
                .filter(|&meaning| value(meaning).is_some() && date(meaning).is_none())
                .collect(),
        }
    }
}

/// A task's text as the plugin takes it apart, to write it anew.
#[derive(Clone, PartialEq)]
pub(super) struct WrittenTask {
    description: String,
    fields: Vec<(Meaning, String)>,
    /// With the space and the `^` before it.
    pub block_id: String,
}

impl WrittenTask {
    pub(super) fn read(text: &str, format: TaskFormat) -> Self {
        let (description, parts, first_trailing) = take_apart(text, Some(format));
        let fields = parts[first_trailing..].iter().filter_map(|part| part.field);
        let id = super::stamps::without_block_id(text).map(|rest| &text[rest.len()..]);
        Self {
            description,
            fields: fields
                .map(|(meaning, value)| (meaning, value.to_owned()))
                .collect(),
            block_id: id.unwrap_or_default().to_owned(),
        }
    }

    pub(super) fn has_fields(&self) -> bool {
        !self.fields.is_empty()
    }

    pub(super) fn get(&self, wanted: Meaning) -> Option<&str> {
        let found = self.fields.iter().find(|(meaning, _)| *meaning == wanted);
        found.map(|(_, value)| value.as_str())
    }

    pub(super) fn date(&self, meaning: Meaning) -> Option<Date> {
        date_in(self.get(meaning)?)
    }

    pub(super) fn set(&mut self, meaning: Meaning, value: Option<String>) {
        if self.get(meaning) != value.as_deref() {
            self.fields.retain(|field| field.0 != meaning);
            self.fields.extend(value.map(|value| (meaning, value)));
        }
    }

    /// A date that is written as a link stays one.
    pub(super) fn set_date(&mut self, meaning: Meaning, date: Option<Date>) {
        let is_link = self.get(meaning).is_some_and(|old| old.starts_with("[["));
        let written = |date: Date| {
            if is_link {
                format!("[[{date}]]")
            } else {
                date.to_string()
            }
        };
        self.set(meaning, date.map(written));
    }

    pub(super) fn text(&self, format: TaskFormat) -> String {
        let mut text = self.description.clone();
        for meaning in WRITING_ORDER {
            let known = FIELDS.iter().filter(|field| field.0 == meaning);
            let values = self.fields.iter().filter(|field| field.0 == meaning);
            for ((_, signs, name, _), (_, value)) in known.cycle().zip(values) {
                let priority = PRIORITIES
                    .iter()
                    .find(|it| meaning == Meaning::Priority && it.1 == value);
                text += &match (format, priority) {
                    (TaskFormat::Dataview, _) => format!("  [{name}:: {value}]"),
                    (TaskFormat::Emoji, Some((sign, _))) => format!(" {sign}"),
                    (TaskFormat::Emoji, None) => format!(" {signs:.1} {value}"),
                };
            }
        }
        text.trim_start().to_owned() + &self.block_id
    }
}

fn date_in(value: &str) -> Option<Date> {
    value.trim_start_matches('[').get(..10)?.parse().ok()
}

/// The description, all fields and tags, and the position of the first of those at the end.
fn take_apart(text: &str, format: Option<TaskFormat>) -> (String, Vec<FieldOrTag<'_>>, usize) {
    let is_in_format = |written: &str| match format {
        Some(_) if written.trim_start().starts_with('#') => true,
        Some(format) => written.starts_with(['[', '(']) == (format == TaskFormat::Dataview),
        None => true,
    };
    let text = super::stamps::without_block_id(text.trim())
        .unwrap_or(text)
        .trim();
    let parts: Vec<FieldOrTag> = (PART
        .find_iter(text)
        .filter(|found| is_in_format(found.as_str()))
        .map(|found| FieldOrTag::at(text, found.range())))
    .collect();
    let mut end = text.len();
    let trailing = parts.iter().rev().take_while(|part| {
        let is_last = text[part.range.end..end].trim().is_empty();
        end = if is_last { part.range.start } else { end };
        is_last
    });
    let first_trailing = parts.len() - trailing.count();
    let tags = (parts[first_trailing..]
        .iter()
        .filter(|part| part.field.is_none()))
    .map(|part| &text[part.range.clone()]);
    let words: Vec<&str> = [&text[..end]]
        .into_iter()
        .chain(tags)
        .map(str::trim)
        .collect();

    (
        words.join(" ").trim_start().to_owned(),
        parts,
        first_trailing,
    )
}

impl<'a> FieldOrTag<'a> {
    fn at(text: &'a str, range: Range<usize>) -> Self {
        let written = &text[range.clone()];
        let (first, rest) = written.split_at(written.ceil_char_boundary(1));
        let signed = FIELDS.iter().find(|(_, signs, ..)| signs.contains(first));
        let (field, is_unmistakable) = if let Some(&(meaning, _, _, form)) = signed {
            let priority = PRIORITIES.iter().find(|(sign, _)| *sign == first);
            let value = priority.map_or(rest.trim_start_matches('\u{fe0f}'), |(_, name)| name);
            (Some((meaning, value.trim())), form == DATE)
        } else if let ("[" | "(", Some((key, value))) = (first, rest.split_once("::")) {
            let named =
                (FIELDS.iter()).find(|(_, _, name, _)| name.eq_ignore_ascii_case(key.trim()));
            let value = value.trim_end_matches([',', ' ']);
            (
                named.map(|field| (field.0, value[..value.len() - 1].trim())),
                true,
            )
        } else {
            (None, false)
        };
        Self {
            range,
            field,
            is_unmistakable,
        }
    }
}
