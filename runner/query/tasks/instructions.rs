//! Reads a query, after the plugin's global query and its note's defaults.

use super::after;
use super::arrangement::{Arrangement, Arranging};
use super::filter::{FilterReader, TaskFilter};
use super::statements::{Expansion, IN_THIS_FOLDER, InstructionLine};
use crate::markdown::plugins::{Meaning, TaskSettings};
use crate::query::limits::{check_depth, check_length};
use crate::query::{Depends, Inquiry, QueryError};

const IGNORE_GLOBAL: &str = "ignore global query";
const HIDEABLE: [(&str, Meaning); 11] = [
    ("due date", Meaning::Due),
    ("scheduled date", Meaning::Scheduled),
    ("start date", Meaning::Start),
    ("created date", Meaning::Created),
    ("done date", Meaning::Completed),
    ("cancelled date", Meaning::Cancelled),
    ("priority", Meaning::Priority),
    ("recurrence rule", Meaning::Recurrence),
    ("on completion", Meaning::OnCompletion),
    ("id", Meaning::Id),
    ("depends on", Meaning::DependsOn),
];
/// Parts of Obsidian's own view, which plain markdown has no use for.
const CONTROLS: [&str; 7] = [
    "backlink",
    "nested backlink",
    "edit button",
    "postpone button",
    "task count",
    "group count",
    "toolbar",
];

/// Its dates and placeholders are those of the inquiry that it was read for.
#[derive(Debug, Clone, Default)]
pub struct TasksQuery {
    /// Each with its line.
    pub(super) filters: Vec<(usize, TaskFilter)>,
    pub(super) sorting: Vec<Arrangement>,
    pub(super) grouping: Vec<Arrangement>,
    pub(super) limit: Option<usize>,
    pub(super) group_limit: Option<usize>,
    pub(super) hidden: Vec<Meaning>,
    pub(super) hides_tags: bool,
    pub(super) shows_tree: bool,
    pub(super) shows_urgency: bool,
    depends: Depends,
}

pub(crate) fn settings(inquiry: &Inquiry) -> TaskSettings {
    TaskSettings(inquiry.view().vault().plugin_settings(TaskSettings::PLUGIN))
}

impl TasksQuery {
    pub fn parse(source: &str, inquiry: &Inquiry) -> Result<Self, QueryError> {
        check_length(source).map_err(|error| error.on_line(1))?;
        let settings = settings(inquiry);
        let mut expansion = Expansion::new(inquiry, &settings);
        let from = |origin: &'static str| {
            move |error: QueryError| QueryError::new(format!("{origin}, {error}"))
        };
        let in_note = from("the note's TQ_extra_instructions");
        let in_global = from("the Tasks plugin's global query");
        let own = expansion.statements(source)?;
        let defaults = (expansion.statements(&expansion.note_defaults())).map_err(in_note)?;

        let mut query = Self::default();
        if !(own.iter().chain(&defaults)).any(|it| it.text.eq_ignore_ascii_case(IGNORE_GLOBAL)) {
            let global = expansion.statements(settings.global_query());
            (global.and_then(|global| query.follow_all(&global, inquiry))).map_err(in_global)?;
        }
        query.follow_all(&defaults, inquiry).map_err(in_note)?;
        query.follow_all(&own, inquiry)?;
        if expansion.uses_this || !defaults.is_empty() {
            query.depends |= Depends::OTHERS;
        }
        // Urgency decides the order, and so which tasks a limit lets through.
        if query.limit.or(query.group_limit).is_some() {
            query.depends |= Depends::OTHERS | Depends::DAY;
        }
        Ok(query)
    }

    pub fn depends(&self) -> Depends {
        self.depends
    }

    fn follow_all(
        &mut self,
        statements: &[InstructionLine],
        inquiry: &Inquiry,
    ) -> Result<(), QueryError> {
        statements.iter().try_for_each(|statement| {
            (self.follow(statement, inquiry)).map_err(|error| error.on_line(statement.line))
        })
    }

    fn follow(&mut self, statement: &InstructionLine, inquiry: &Inquiry) -> Result<(), QueryError> {
        let text = statement.text.as_str();
        let lower = text.to_lowercase();
        let starts = |starts: &[&str]| starts.iter().any(|start| lower.starts_with(start));
        let grouped_by = after(&lower, "group by ").or(after(&lower, "view columns by "));
        if starts(&["short", "full", "explain", "view list", IGNORE_GLOBAL]) {
        } else if starts(&[
            "filter by function",
            "sort by function",
            "group by function",
        ]) && text != IN_THIS_FOLDER
        {
            return Err(QueryError::new(
                "`by function` needs JavaScript, which is not run",
            ));
        } else if let Some(key) = after(&lower, "sort by ") {
            self.sorting.push(Arrangement::read(key, Arranging::Sort)?);
        } else if let Some(key) = grouped_by {
            self.grouping
                .push(Arrangement::read(key, Arranging::Group)?);
        } else if let Some(count) = after(&lower, "limit groups ") {
            self.group_limit = Some(limit(count)?);
        } else if let Some(count) = after(&lower, "limit ") {
            self.limit = Some(limit(count)?);
        } else if let Some(part) = after(&lower, "hide ").or(after(&lower, "show ")) {
            self.lay_out(part.trim(), lower.starts_with("show"))?;
        } else {
            let mut reader = FilterReader {
                inquiry,
                depends: &mut self.depends,
            };
            self.filters.push((statement.line, reader.line(text)?));
        }
        check_depth(self.sorting.len().max(self.grouping.len()))
    }

    fn lay_out(&mut self, part: &str, shows: bool) -> Result<(), QueryError> {
        match (
            part,
            HIDEABLE.iter().find(|(name, _)| part.starts_with(name)),
        ) {
            (_, Some((_, meaning))) => {
                self.hidden.retain(|hidden| hidden != meaning);
                self.hidden.extend((!shows).then_some(*meaning));
            }
            ("tags", _) => self.hides_tags = !shows,
            ("tree", _) => self.shows_tree = shows,
            ("urgency", _) => self.shows_urgency = shows,
            _ if CONTROLS.iter().any(|name| part.starts_with(name)) => {}
            _ => {
                return Err(QueryError::new(format!(
                    "`{part:.40}` cannot be shown or hidden"
                )));
            }
        }
        Ok(())
    }
}

fn limit(written: &str) -> Result<usize, QueryError> {
    let count = written.split_whitespace().find(|word| *word != "to");
    (count.and_then(|count| count.parse().ok()))
        .ok_or_else(|| QueryError::new(format!("`limit` takes a number, not `{written:.40}`")))
}
