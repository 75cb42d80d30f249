//! `sort by` and `group by`.

use std::cmp::Ordering;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use super::task::{DateField, NO_PRIORITY, PRIORITIES, QueriedTask, TaskDay, TextField};
use crate::markdown::plugins::Meaning;
use crate::query::{QueryError, natural_order};

/// The markup that a description may start with. What it shows is in the group.
static LEADING_MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let link = r"\[\[?(?:[^\]|]*\|)?([^\]]*)\]\]?";
    let marked = r"\*\*([^*]+)\*\*|\*([^*]+)\*|==([^=]+)==|__([^_]+)__|_([^_]+)_";
    Regex::new(&format!("^(?:{link}|{marked})")).expect("it is valid")
});

/// Whether an instruction sorts or groups.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arranging {
    Sort,
    Group,
}

/// One `sort by` or `group by` instruction.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Arrangement {
    by: TaskAspect,
    is_reversed: bool,
}

#[derive(Debug, Clone, Copy)]
enum TaskAspect {
    Date(DateField),
    Text(TextField),
    /// Counted from 0.
    NthTag(usize),
    Status,
    StatusType,
    Priority,
    Urgency,
    Recurring,
    Backlink,
    Random,
}

/// A number that decides first, and a text. A group is named by the text.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TaskRank(f64, pub String);

impl Arrangement {
    pub(crate) fn read(written: &str, arranging: Arranging) -> Result<Self, QueryError> {
        let mut words: Vec<&str> = written.split_whitespace().collect();
        let is_reversed = words.contains(&"reverse");
        words.retain(|word| *word != "reverse");
        let by = match (words.as_slice(), arranging) {
            (["tag" | "tags", place, ..], Arranging::Sort) => Some(TaskAspect::NthTag(
                place.parse().unwrap_or(1_usize).saturating_sub(1),
            )),
            (["tag" | "tags"], Arranging::Sort) => Some(TaskAspect::NthTag(0)),
            (["random", ..], Arranging::Sort) => Some(TaskAspect::Random),
            (["backlink", ..], Arranging::Group) => Some(TaskAspect::Backlink),
            (["status", ..], _) => Some(TaskAspect::Status),
            (["status.type", ..], _) => Some(TaskAspect::StatusType),
            (["priority", ..], _) => Some(TaskAspect::Priority),
            (["urgency", ..], _) => Some(TaskAspect::Urgency),
            (["recurring", ..], _) => Some(TaskAspect::Recurring),
            ([name, ..], _) => (DateField::named(name).map(TaskAspect::Date))
                .or(TextField::named(name).map(TaskAspect::Text)),
            ([], _) => None,
        };
        let verb = if arranging == Arranging::Sort {
            "sorted"
        } else {
            "grouped"
        };
        let unknown = || QueryError::new(format!("tasks cannot be {verb} by `{written:.40}`"));
        Ok(Self {
            by: by.ok_or_else(unknown)?,
            is_reversed,
        })
    }

    pub(crate) fn order(&self, left: &TaskRank, right: &TaskRank) -> Ordering {
        let order = (left.0.total_cmp(&right.0)).then_with(|| natural_order(&left.1, &right.1));
        if self.is_reversed {
            order.reverse()
        } else {
            order
        }
    }

    pub(crate) fn sort_key(&self, task: &QueriedTask, today: Date) -> TaskRank {
        let text = |text: &str| TaskRank(0.0, text.to_owned());
        let rank = match self.by {
            TaskAspect::Text(TextField::Description) => {
                return text(&LEADING_MARKUP.replace(&task.fields.description, "$1$2$3$4$5$6"));
            }
            TaskAspect::Text(field) => return text(&task.texts(field).concat()),
            TaskAspect::NthTag(place) => match task.texts(TextField::Tags).as_slice() {
                [] => 2.0,
                tags => {
                    return tags
                        .get(place)
                        .map_or(TaskRank(1.0, String::new()), |it| text(it));
                }
            },
            TaskAspect::Date(field) => day_rank(task.first_day(field)),
            TaskAspect::Status => f64::from(!task.status.is_open()),
            TaskAspect::StatusType => f64::from(task.status as u8),
            TaskAspect::Priority => task.priority as f64,
            TaskAspect::Urgency => -task.urgency,
            TaskAspect::Recurring => f64::from(task.fields.recurrence.is_none()),
            TaskAspect::Random | TaskAspect::Backlink => {
                shuffled(&format!("{today} {}", task.fields.description))
            }
        };
        TaskRank(rank, String::new())
    }

    /// A task is in one group for each of its tags.
    pub(crate) fn groups(&self, task: &QueriedTask) -> Vec<TaskRank> {
        let (stem, either) = (task.path.stem(), |test, yes: &str, no: &str| {
            (0.0, if test { yes } else { no }.to_owned())
        });
        let (rank, name) = match self.by {
            TaskAspect::Text(TextField::Path) => (0.0, task.path.link_text().to_owned()),
            TaskAspect::Text(TextField::Filename) => (0.0, format!("[[{stem}]]")),
            TaskAspect::Text(field) => return text_groups(task, field),
            TaskAspect::Date(field) => {
                let (day, field) = (task.first_day(field), field.name());
                let name = match day {
                    TaskDay::Impossible => format!("Invalid {field} date"),
                    TaskDay::On(day) => day.strftime("%F %A").to_string(),
                    TaskDay::Missing => format!("No {field} date"),
                };
                (day_rank(day), name)
            }
            TaskAspect::Status => either(task.status.is_open(), "Todo", "Done"),
            TaskAspect::StatusType => (f64::from(task.status as u8), task.status.name().to_owned()),
            TaskAspect::Recurring => either(
                task.fields.recurrence.is_some(),
                "Recurring",
                "Not Recurring",
            ),
            TaskAspect::Priority => {
                let name = if task.priority == NO_PRIORITY {
                    "normal"
                } else {
                    PRIORITIES[task.priority].0
                };
                let (first, rest) = name.split_at(1);
                (
                    task.priority as f64,
                    format!("{}{rest} priority", first.to_uppercase()),
                )
            }
            TaskAspect::Urgency => (
                -(task.urgency * 100.0).round(),
                format!("{:.2}", task.urgency),
            ),
            TaskAspect::Backlink | TaskAspect::NthTag(_) | TaskAspect::Random => {
                match &task.heading {
                    Some(heading) => (0.0, format!("[[{stem}#{heading}|{stem} > {heading}]]")),
                    None => (0.0, format!("[[{stem}]]")),
                }
            }
        };
        vec![TaskRank(rank, name)]
    }
}

fn text_groups(task: &QueriedTask, field: TextField) -> Vec<TaskRank> {
    let mut names = task.texts(field);
    names.retain(|name| !name.is_empty());
    names.sort();
    names.dedup();
    if names.is_empty() {
        names.push(match field {
            TextField::Tags => "(No tags)".into(),
            TextField::Heading => "(No heading)".into(),
            TextField::Id => "No id".into(),
            _ => "None".into(),
        });
    }
    (names
        .into_iter()
        .map(|name| TaskRank(0.0, name.into_owned())))
    .collect()
}

fn day_rank(day: TaskDay) -> f64 {
    match day {
        TaskDay::Impossible => f64::MIN,
        TaskDay::On(day) => day.duration_since(Date::MIN).as_secs_f64(),
        TaskDay::Missing => f64::MAX,
    }
}

/// The plugin's hash, so that a day's order is the one in Obsidian.
fn shuffled(text: &str) -> f64 {
    let step = |hash: u32, unit: u16| (hash ^ u32::from(unit)).wrapping_mul(9_u32.pow(9));
    let hash = text.encode_utf16().fold(9, step);
    f64::from((hash ^ (hash >> 9)) as i32)
}

/// What decides after the query's own sorting.
pub(crate) fn usual_order(left: &QueriedTask, right: &QueriedTask) -> Ordering {
    let rest = |task: &QueriedTask| (task.day(Meaning::Due), task.priority);
    (left.status.cmp(&right.status))
        .then(right.urgency.total_cmp(&left.urgency))
        .then_with(|| rest(left).cmp(&rest(right)))
        .then_with(|| natural_order(left.path.as_str(), right.path.as_str()))
}
