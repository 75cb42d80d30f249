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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskFormat {
    Emoji,
    Dataview,
}

/// Which of a task's fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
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

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct TaskFields {
    /// The task's text without the fields at its end. Tags among those fields are kept.
    pub description: String,
    pub due: Option<Date>,
    pub scheduled: Option<Date>,
    pub start: Option<Date>,
    pub created: Option<Date>,
    pub completed: Option<Date>,
    pub cancelled: Option<Date>,
    pub priority: Option<String>,
    pub recurrence: Option<String>,
    pub id: Option<String>,
    pub depends_on: Option<String>,
    /// The dates that are written but do not exist, such as `2027-02-30`.
    #[serde(skip)]
    pub impossible: Vec<Meaning>,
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
    pub fn as_plugin(text: &str, format: Option<TaskFormat>) -> Self {
        Self::of(text, format, false)
    }

    fn of(text: &str, format: Option<TaskFormat>, counts_stranded: bool) -> Self {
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
        let date = |meaning| -> Option<Date> {
            value(meaning)?
                .trim_start_matches('[')
                .get(..10)?
                .parse()
                .ok()
        };
        Self {
            description: words.join(" ").trim_start().to_owned(),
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
