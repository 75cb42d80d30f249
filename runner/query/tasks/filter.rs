//! The filters: how each is written, and which tasks it lets through.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::{Bound, RangeBounds};
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::combination::Junction;
use super::statements::IN_THIS_FOLDER;
use super::task::{DateField, PRIORITIES, QueriedTask, TaskDay, TextField};
use super::{after, days};
use crate::markdown::plugins::{Meaning, StatusType};
use crate::query::{Depends, Inquiry, QueryError, ScriptRegex};
use crate::vault::VaultPath;

static TEXT_FILTER: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "includes?|do(?:es)? not include|regex matches|regex does not match";
    Regex::new(&format!(r"^(\S+) (?i-u:({verbs})) (.*)$")).expect("it is valid")
});

/// A parsed condition on a task.
#[derive(Debug, Clone)]
pub(crate) enum TaskFilter {
    Open,
    Status(StatusType),
    Recurring,
    Blocked,
    Blocking,
    SubItem,
    DependsOnAny,
    HasText(TextField),
    /// In lower case.
    Includes(TextField, String),
    Matches(TextField, Box<ScriptRegex>),
    InFolder(String),
    Priority(std::cmp::Ordering, usize),
    HasDate(DateField),
    ImpossibleDate(DateField),
    Dated(DateField, (Bound<Date>, Bound<Date>)),
    Not(Box<TaskFilter>),
    Joined(Junction, Vec<TaskFilter>),
}

/// The ids of the vault's open tasks, and those that its open tasks wait for.
#[derive(Default)]
pub(crate) struct Blockers {
    pub open: HashSet<String>,
    pub awaited: HashSet<String>,
}

/// Parses filters, and notes what they depend on.
pub(crate) struct FilterReader<'a> {
    pub inquiry: &'a Inquiry<'a>,
    pub depends: &'a mut Depends,
}

fn folded(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.nfc().collect::<String>().to_lowercase(),
    }
}

impl FilterReader<'_> {
    /// One that has no AND, OR or NOT.
    pub(crate) fn simple(&mut self, text: &str) -> Result<TaskFilter, QueryError> {
        self.inquiry.step()?;
        if let (IN_THIS_FOLDER, Some(note)) = (text, self.inquiry.this()) {
            *self.depends |= Depends::OTHERS;
            return Ok(TaskFilter::InFolder(note.folder().to_owned()));
        }
        let lower = text.to_lowercase();
        let words: Vec<&str> = lower.split_whitespace().collect();
        if words.contains(&"function") && words.starts_with(&["filter", "by"]) {
            return Err(QueryError::new(
                "`by function` needs JavaScript, which is not run",
            ));
        }
        let filter = match (fixed(&words), text_filter(text)?) {
            (Some(filter), _) | (_, Some(filter)) => filter,
            _ => self.dated(&lower)?.ok_or_else(|| {
                QueryError::new(format!(
                    "`{text:.80}` is no instruction of the Tasks plugin"
                ))
            })?,
        };
        if filter.needs_blockers() {
            *self.depends |= Depends::OTHERS;
        }
        Ok(filter)
    }

    fn dated(&mut self, text: &str) -> Result<Option<TaskFilter>, QueryError> {
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        let Some(field) = DateField::named(if name == "starts" { "start" } else { name }) else {
            return Ok(None);
        };
        let relations = [
            "on or before",
            "in or before",
            "on or after",
            "in or after",
            "before",
            "after",
            "on",
            "in",
        ];
        let split = |relation| Some((relation, after(rest, relation)?.strip_prefix(' ')?));
        let (relation, when) = relations.into_iter().find_map(split).unwrap_or(("", rest));
        let on = |today| days::days(when, today).or_else(|| days::days(rest, today));
        let today = self.inquiry.now().date();
        let days = on(today).ok_or_else(|| {
            QueryError::new(format!(
                "`{when:.60}` is no date. Write one like 2027-01-31, tomorrow, in 3 days or next week"
            ))
        })?;
        if on(Date::default()).as_ref() != Some(&days) {
            *self.depends |= Depends::DAY;
        }
        let (first, last) = days.into_inner();
        let bounds = match relation {
            "before" => (Bound::Unbounded, Bound::Excluded(first)),
            "after" => (Bound::Excluded(last), Bound::Unbounded),
            _ if relation.ends_with("before") => (Bound::Unbounded, Bound::Included(last)),
            _ if relation.ends_with("after") => (Bound::Included(first), Bound::Unbounded),
            _ => (Bound::Included(first), Bound::Included(last)),
        };
        Ok(Some(TaskFilter::Dated(field, bounds)))
    }
}

/// The filters that are a fixed phrase.
fn fixed(words: &[&str]) -> Option<TaskFilter> {
    Some(match *words {
        ["not", "done"] => TaskFilter::Open,
        ["done"] => TaskFilter::Open.negated(),
        ["exclude", "sub-items"] => TaskFilter::SubItem.negated(),
        ["is", "recurring"] => TaskFilter::Recurring,
        ["is", "blocked"] => TaskFilter::Blocked,
        ["is", "blocking"] => TaskFilter::Blocking,
        ["is", "not", state] => fixed(&["is", state])?.negated(),
        ["has", "depends", "on"] => TaskFilter::DependsOnAny,
        ["has", "id"] => TaskFilter::HasText(TextField::Id),
        ["has", "tag" | "tags"] => TaskFilter::HasText(TextField::Tags),
        ["has", name, "date"] => TaskFilter::HasDate(DateField::named(name)?),
        ["no", ref what @ ..] => fixed(&[&["has"], what].concat())?.negated(),
        [name, "date", "is", "invalid"] => TaskFilter::ImpossibleDate(DateField::named(name)?),
        ["status.type", "is", name] => TaskFilter::Status(StatusType::named(name)?),
        ["status.type", "is", "not", name] => {
            TaskFilter::Status(StatusType::named(name)?).negated()
        }
        ["priority", "is", ref rest @ .., name] | ["priority", ref rest @ .., name] => {
            use std::cmp::Ordering::{Equal, Greater, Less};
            let level = PRIORITIES.iter().position(|(known, _)| *known == name)?;
            match rest {
                [] => TaskFilter::Priority(Equal, level),
                ["not"] => TaskFilter::Priority(Equal, level).negated(),
                ["above"] => TaskFilter::Priority(Less, level),
                ["below"] => TaskFilter::Priority(Greater, level),
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn text_filter(text: &str) -> Result<Option<TaskFilter>, QueryError> {
    let Some((_, [name, verb, wanted])) = TEXT_FILTER.captures(text).map(|it| it.extract()) else {
        return Ok(None);
    };
    let (Some(field), verb) = (TextField::named(&name.to_lowercase()), verb.to_lowercase()) else {
        return Ok(None);
    };
    let filter = if verb.starts_with("regex") {
        let (source, flags) = (wanted.strip_prefix('/').and_then(|it| it.rsplit_once('/')))
            .ok_or_else(|| {
                QueryError::new("a regular expression goes between slashes, as in /^buy/i")
            })?;
        TaskFilter::Matches(field, ScriptRegex::new(source, flags)?.into())
    } else {
        TaskFilter::Includes(field, folded(wanted))
    };
    Ok(Some(if verb.contains(" not ") {
        filter.negated()
    } else {
        filter
    }))
}

impl TaskFilter {
    pub(crate) fn negated(self) -> Self {
        Self::Not(self.into())
    }

    pub(crate) fn needs_blockers(&self) -> bool {
        match self {
            Self::Not(inner) => inner.needs_blockers(),
            Self::Joined(_, parts) => parts.iter().any(Self::needs_blockers),
            _ => matches!(self, Self::Blocked | Self::Blocking),
        }
    }

    /// Its verdict on all tasks of a note, if the note need not be read for that.
    pub(crate) fn verdict_on(&self, note: &VaultPath) -> Option<bool> {
        match self {
            Self::InFolder(folder) => Some(note.folder() == folder),
            Self::Includes(field, _) | Self::Matches(field, _) => {
                self.finds(&[field.of_note(note)?]).ok()
            }
            Self::Not(inner) => Some(!inner.verdict_on(note)?),
            _ => None,
        }
    }

    fn finds(&self, texts: &[Cow<str>]) -> Result<bool, QueryError> {
        texts.iter().try_fold(false, |found, text| match self {
            _ if found => Ok(true),
            Self::Includes(_, wanted) => Ok(folded(text).contains(wanted)),
            Self::Matches(_, pattern) => pattern.is_match(text),
            _ => Ok(!text.is_empty()),
        })
    }

    pub(crate) fn admits(
        &self,
        task: &QueriedTask,
        blockers: &Blockers,
    ) -> Result<bool, QueryError> {
        let is_open = task.status.is_open();
        let any_day = |field: &DateField, test: &dyn Fn(TaskDay) -> bool| {
            field
                .meanings()
                .iter()
                .any(|meaning| test(task.day(*meaning)))
        };
        Ok(match self {
            Self::Open => is_open,
            Self::Status(status) => task.status == *status,
            Self::Recurring => task.fields.recurrence.is_some(),
            Self::Blocked => is_open && task.depends_on().any(|id| blockers.open.contains(id)),
            Self::Blocking => {
                is_open
                    && task
                        .fields
                        .id
                        .iter()
                        .any(|id| blockers.awaited.contains(id))
            }
            Self::SubItem => task.is_sub_item,
            Self::DependsOnAny => task.fields.depends_on.is_some(),
            Self::HasText(field) | Self::Includes(field, _) | Self::Matches(field, _) => {
                self.finds(&task.texts(*field))?
            }
            Self::InFolder(folder) => task.path.folder() == folder,
            Self::Priority(order, level) => task.priority.cmp(level) == *order,
            Self::HasDate(field) => any_day(field, &|day| day != TaskDay::Missing),
            Self::ImpossibleDate(field) => any_day(field, &|day| day == TaskDay::Impossible),
            Self::Dated(field, bounds) => any_day(field, &|day| match day {
                TaskDay::On(day) => bounds.contains(&day),
                // A task with no start date can be started on any day.
                TaskDay::Missing => *field == DateField::One(Meaning::Start),
                TaskDay::Impossible => false,
            }),
            Self::Not(inner) => !inner.admits(task, blockers)?,
            Self::Joined(junction, parts) => {
                let mut met = 0;
                for part in parts {
                    met += usize::from(part.admits(task, blockers)?);
                }
                match junction {
                    Junction::Or => met > 0,
                    Junction::And => met == parts.len(),
                    Junction::Xor => met % 2 == 1,
                }
            }
        })
    }
}
