//! Runs a query: filter, sort, limit, group.

use super::arrangement::{Arrangement, TaskRank, usual_order};
use super::filter::Blockers;
use super::instructions::{TasksQuery, settings};
use super::task::{QueriedTask, without_tags};
use crate::markdown::plugins::{TaskFields, TaskSettings};
use crate::query::dataview::{NoteOutline, nested};
use crate::query::limits::check_rows;
use crate::query::{
    Datum, Inquiry, QueryError, QueryResult, ResultLayout, ResultRow, RowGroup, TASK_COLUMNS,
};
use crate::vault::VaultPath;

struct TaskSearch<'a> {
    query: &'a TasksQuery,
    inquiry: &'a Inquiry<'a>,
    settings: TaskSettings,
    groups: Vec<RowGroup>,
    rows: usize,
}

impl TasksQuery {
    pub fn run(&self, inquiry: &Inquiry) -> Result<QueryResult, QueryError> {
        let mut search = TaskSearch {
            query: self,
            inquiry,
            settings: settings(inquiry),
            groups: Vec::new(),
            rows: 0,
        };
        search.run().map_err(|error| error.on_line(1))?;
        Ok(QueryResult {
            layout: ResultLayout::Tasks,
            columns: TASK_COLUMNS.map(str::to_owned).into(),
            groups: search.groups,
            ..QueryResult::default()
        })
    }
}

impl TaskSearch<'_> {
    fn run(&mut self) -> Result<(), QueryError> {
        let found = self.matching()?;
        let mut tasks: Vec<&QueriedTask> = found.iter().collect();
        tasks.sort_by(|left, right| usual_order(left, right));
        // Each sort keeps the order of the one before among its ties.
        for by in self.query.sorting.iter().rev() {
            self.inquiry.step()?;
            let key = |task| (by.sort_key(task, self.inquiry.now().date()), task);
            let mut keyed: Vec<_> = tasks.into_iter().map(key).collect();
            keyed.sort_by(|left, right| by.order(&left.0, &right.0));
            tasks = keyed.into_iter().map(|(_, task)| task).collect();
        }
        tasks.truncate(self.query.limit.unwrap_or(usize::MAX));
        self.group(&tasks, &self.query.grouping, &[])
    }

    fn tasks_in(&self, path: &VaultPath) -> Result<Vec<QueriedTask>, QueryError> {
        self.inquiry.step()?;
        if !path.is_note() || self.inquiry.meta(path).tasks == 0 {
            return Ok(Vec::new());
        }
        let (text, today) = (self.inquiry.text(path), self.inquiry.now().date());
        let mut tasks = QueriedTask::all_in(path, &text, &self.settings, today);
        if self.query.shows_tree {
            let items = NoteOutline::of(path, &text).items;
            for task in &mut tasks {
                let place = items.partition_point(|item| item.line + 1 < task.line);
                task.item = items.get(place).cloned();
            }
        }
        Ok(tasks)
    }

    /// Of the whole vault, even where only some notes can give rows.
    fn blockers(&self) -> Result<Blockers, QueryError> {
        let mut blockers = Blockers::default();
        if self.query.filters.iter().any(|(_, it)| it.needs_blockers()) {
            for path in self.inquiry.view().files() {
                for task in self
                    .tasks_in(&path)?
                    .iter()
                    .filter(|it| it.status.is_open())
                {
                    blockers.open.extend(task.fields.id.clone());
                    blockers
                        .awaited
                        .extend(task.depends_on().map(str::to_owned));
                }
            }
        }
        Ok(blockers)
    }

    fn matching(&self) -> Result<Vec<QueriedTask>, QueryError> {
        let (filters, blockers) = (&self.query.filters, self.blockers()?);
        let mut found = Vec::new();
        for path in self.inquiry.files() {
            self.inquiry.step()?;
            if filters
                .iter()
                .any(|(_, it)| it.verdict_on(path) == Some(false))
            {
                continue;
            }
            for task in self.tasks_in(path)? {
                let admitted = filters.iter().try_fold(true, |so_far, (line, filter)| {
                    let verdict = || {
                        self.inquiry
                            .step()
                            .and_then(|()| filter.admits(&task, &blockers))
                    };
                    Ok::<_, QueryError>(so_far && verdict().map_err(|it| it.on_line(*line))?)
                });
                if admitted? {
                    let texts = [Some(&task.text), task.heading.as_ref()]
                        .into_iter()
                        .flatten();
                    self.inquiry
                        .keep(texts.cloned().map(Datum::Text).collect())?;
                    found.push(task);
                    check_rows(found.len())?;
                }
            }
        }
        Ok(found)
    }

    fn group(
        &mut self,
        tasks: &[&QueriedTask],
        grouping: &[Arrangement],
        names: &[Datum],
    ) -> Result<(), QueryError> {
        self.inquiry.step()?;
        let Some((by, inner)) = grouping.split_first() else {
            let most = self.query.group_limit.filter(|_| !names.is_empty());
            let rows = self.rows_of(&tasks[..tasks.len().min(most.unwrap_or(usize::MAX))])?;
            self.rows += rows.len().max(1);
            self.groups.push(RowGroup {
                names: names.to_vec(),
                rows,
                ..RowGroup::default()
            });
            return check_rows(self.rows);
        };
        let mut placed: Vec<(TaskRank, &QueriedTask)> = Vec::new();
        for task in tasks {
            placed.extend(by.groups(task).into_iter().map(|group| (group, *task)));
            check_rows(placed.len())?;
        }
        placed.sort_by(|left, right| by.order(&left.0, &right.0));
        for members in placed.chunk_by(|left, right| left.0 == right.0) {
            let tasks: Vec<&QueriedTask> = members.iter().map(|(_, task)| *task).collect();
            let name = Datum::from(members[0].0.1.as_str());
            self.group(&tasks, inner, &[names, &[name]].concat())?;
        }
        Ok(())
    }

    fn rows_of(&self, tasks: &[&QueriedTask]) -> Result<Vec<ResultRow>, QueryError> {
        let mut rows = Vec::new();
        for task in tasks {
            let row = ResultRow::task(
                Some(task.symbol),
                self.shown_text(task)?,
                &task.path,
                task.line,
            );
            rows.push((row, task.item.as_deref()));
        }
        nested(rows, self.inquiry)
    }

    fn shown_text(&self, task: &QueriedTask) -> Result<Datum, QueryError> {
        let query = self.query;
        if query.hidden.is_empty() && !query.hides_tags && !query.shows_urgency {
            return Ok(Datum::Text(task.text.clone()));
        }
        let mut text = TaskFields::without(&task.text, &query.hidden);
        if query.hides_tags {
            text = without_tags(&text).trim().to_owned();
        }
        if query.shows_urgency {
            text = format!("{text} (urgency {:.2})", task.urgency);
        }
        self.inquiry.keep(text.into())
    }
}
