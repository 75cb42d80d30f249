//! Reads a base's YAML, and of that only what one view needs, so that a mistake elsewhere does not stop it.

use std::collections::HashMap;

use serde_json::Value;

use super::lines::LineFinder;
use super::parse::parse;
use super::summary::BUILT_IN;
use super::term::{Term, Whose};
use crate::markdown::yaml;
use crate::query::limits::check_depth;
use crate::query::{Depends, QueryError, ResultLayout};

/// One view of a base.
#[derive(Debug, Clone)]
pub struct BaseQuery {
    pub(super) layout: ResultLayout,
    pub(super) filter: BaseFilter,
    pub(super) formulas: HashMap<String, Statement>,
    pub(super) columns: Vec<BaseColumn>,
    pub(super) sort: Vec<SortRule>,
    pub(super) group: Option<SortRule>,
    /// The groups that are shown, in their order.
    pub(super) group_order: Option<Vec<Value>>,
    pub(super) limit: Option<usize>,
    pub(super) summaries: Vec<BaseSummary>,
    pub(super) remarks: Vec<String>,
    pub(super) depends: Depends,
}

#[derive(Debug, Clone)]
pub(super) struct Statement {
    pub term: Term,
    pub line: usize,
    /// With the formulas that it names.
    height: usize,
    depends: Depends,
}

#[derive(Debug, Clone)]
pub(super) enum BaseFilter {
    All(Vec<BaseFilter>),
    Any(Vec<BaseFilter>),
    None(Vec<BaseFilter>),
    Holds(Statement),
}

#[derive(Debug, Clone)]
pub(super) struct BaseColumn {
    /// Such as `note.price`.
    pub id: String,
    pub name: String,
    pub value: Statement,
}

#[derive(Debug, Clone)]
pub(super) struct SortRule {
    pub key: Statement,
    pub is_descending: bool,
}

#[derive(Debug, Clone)]
pub(super) struct BaseSummary {
    pub name: String,
    /// Its place among the columns.
    pub column: usize,
    pub formula: SummaryFormula,
}

#[derive(Debug, Clone)]
pub(super) enum SummaryFormula {
    BuiltIn(&'static str),
    Custom(Statement),
}

impl BaseQuery {
    /// The view of this name, or the first.
    pub fn parse(text: &str, view: Option<&str>) -> Result<Self, QueryError> {
        const BARE_NOT: &str = "a filter that starts with `!` must stand in quotes";
        let base = yaml::parse(text).map_err(|error| {
            let line = text.lines().nth(error.line.saturating_sub(1));
            match line.is_some_and(|line| line.contains("- !") || line.contains(": !")) {
                true => QueryError::new(BARE_NOT).on_line(error.line),
                false => QueryError::new(error.message).on_line(error.line),
            }
        })?;
        if let Some(tag) = first_tag(&base) {
            return Err(QueryError::at(text, text.find(&tag).unwrap_or(0), BARE_NOT));
        }
        let base = yaml::to_json(base);
        let mut reader = BaseReader {
            lines: LineFinder::new(text),
            base: &base,
            formulas: HashMap::new(),
            open: Vec::new(),
            depth: 0,
            remarks: Vec::new(),
        };
        let view = reader.view(view)?;
        reader.query(view)
    }

    /// What decides which files are its rows.
    pub fn depends(&self) -> Depends {
        self.depends
    }
}

impl BaseFilter {
    fn depends(&self) -> Depends {
        match self {
            Self::All(parts) | Self::Any(parts) | Self::None(parts) => {
                parts.iter().map(Self::depends).collect()
            }
            Self::Holds(statement) => statement.depends,
        }
    }
}

struct BaseReader<'a> {
    lines: LineFinder,
    base: &'a Value,
    formulas: HashMap<String, Statement>,
    /// The formulas that are being read, each named by the one before.
    open: Vec<String>,
    /// How deep the last of those stands in the statement that led to it.
    depth: usize,
    remarks: Vec<String>,
}

impl<'a> BaseReader<'a> {
    fn view(&self, wanted: Option<&str>) -> Result<&'a Value, QueryError> {
        let is_base = self.base.as_object().is_some_and(|keys| {
            keys.is_empty()
                || ["filters", "formulas", "views"]
                    .iter()
                    .any(|it| keys.contains_key(*it))
        });
        if !is_base && !self.base.is_null() {
            return Err(QueryError::new("a base has `filters`, `formulas` or `views`").on_line(1));
        }
        let views = self.list(self.base, "views")?;
        if views.iter().any(|view| !view.is_object()) {
            return Err(self.mistake("views:", "each view needs keys such as `type` and `name`"));
        }
        let Some(wanted) = wanted else {
            return Ok(views.first().unwrap_or(&Value::Null));
        };
        let names: Vec<String> = views.iter().map(|view| scalar(&view["name"])).collect();
        let key = |name: &str| crate::markdown::heading_key(name);
        let place = (names.iter().position(|name| name == wanted))
            .or_else(|| names.iter().position(|name| key(name) == key(wanted)));
        let cause = format!("there is no view \"{wanted:.80}\"; the views are {names:?}");
        (place.map(|place| &views[place])).ok_or_else(|| self.mistake("views:", cause))
    }

    fn query(&mut self, view: &Value) -> Result<BaseQuery, QueryError> {
        let filters = [&self.base["filters"], &view["filters"]];
        let filter = BaseFilter::All(self.filters(filters)?);
        let mut ids: Vec<String> = self.list(view, "order")?.iter().map(scalar).collect();
        if ids.is_empty() {
            ids.push("file.name".to_owned());
        }
        let columns = ids.iter().map(|id| self.column(id));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let sort = self.list(view, "sort")?.iter().map(|it| self.sort_rule(it));
        let mut sort = sort.collect::<Result<Vec<_>, _>>()?;
        if sort.is_empty() {
            sort.push(self.sort_rule(&ids[0].as_str().into())?);
        }
        let group = Some(&view["groupBy"]).filter(|group| !group.is_null());
        let group = group.map(|group| self.sort_rule(group)).transpose()?;
        let group_order = (view["groupOrder"].as_array().cloned()).filter(|_| group.is_some());
        let limit = match scalar(&view["limit"]).as_str() {
            "" | "0" => None,
            limit => Some(limit.parse().map_err(|_| {
                self.mistake(&format!("limit: {limit}"), "`limit` must be a whole number")
            })?),
        };
        let mut depends = filter.depends();
        if limit.is_some() {
            depends |= Depends::OTHERS | sort.iter().map(|rule| rule.key.depends).collect();
        }
        if let Some(group) = group.as_ref().filter(|_| group_order.is_some()) {
            depends |= group.key.depends;
        }
        Ok(BaseQuery {
            layout: match view["type"].as_str() {
                Some("list") => ResultLayout::List,
                _ => ResultLayout::Table,
            },
            summaries: self.summaries(view, &columns)?,
            formulas: std::mem::take(&mut self.formulas),
            remarks: std::mem::take(&mut self.remarks),
            filter,
            columns,
            sort,
            group,
            group_order,
            limit,
            depends,
        })
    }

    /// Obsidian leaves an empty statement where a filter was begun and not filled in.
    fn filters<'v>(
        &mut self,
        written: impl IntoIterator<Item = &'v Value>,
    ) -> Result<Vec<BaseFilter>, QueryError> {
        let mut filters = Vec::new();
        for filter in written {
            match filter {
                Value::Object(groups) => {
                    for (key, parts) in groups {
                        let parts = self.filters(items(parts))?;
                        filters.push(match key.as_str() {
                            "and" => BaseFilter::All(parts),
                            "or" if parts.is_empty() => continue,
                            "or" => BaseFilter::Any(parts),
                            "not" => BaseFilter::None(parts),
                            _ => {
                                let cause = format!(
                                    "`{key:.40}` is not `and`, `or` or `not`. Put a filter that holds a colon in quotes"
                                );
                                return Err(self.mistake(key, cause));
                            }
                        });
                    }
                }
                Value::Array(parts) => filters.push(BaseFilter::All(self.filters(parts)?)),
                _ if scalar(filter).trim().is_empty() => {}
                _ => filters.push(BaseFilter::Holds(self.statement(&scalar(filter))?)),
            }
        }
        Ok(filters)
    }

    fn statement(&mut self, written: &str) -> Result<Statement, QueryError> {
        let line = self.line_of(written);
        let term = match written.trim() {
            "" => Term::Null,
            written => parse(written).map_err(|error| error.on_line(line))?,
        };
        self.measured(term, line)
    }

    fn measured(&mut self, term: Term, line: usize) -> Result<Statement, QueryError> {
        let (height, depends) =
            (self.measure(&term, self.depth)).map_err(|error| error.on_line(line))?;
        Ok(Statement {
            term,
            line,
            height,
            depends,
        })
    }

    /// Also reads the formulas that the term names.
    fn measure(&mut self, term: &Term, depth: usize) -> Result<(usize, Depends), QueryError> {
        check_depth(depth)?;
        let (mut height, mut depends) = (0, term.own_depends());
        if let Term::Formula(_, name) = term {
            let outer = std::mem::replace(&mut self.depth, depth + 1);
            let formula = self.formula(name)?;
            (height, depends) = (formula.height, depends | formula.depends);
            self.depth = outer;
        }
        for part in term.parts() {
            let (inner, more) = self.measure(part, depth + 1)?;
            (height, depends) = (height.max(inner), depends | more);
        }
        check_depth(height).map(|()| (height + 1, depends))
    }

    fn formula(&mut self, name: &str) -> Result<&Statement, QueryError> {
        if !self.formulas.contains_key(name) {
            let Some(written) = self.base["formulas"].get(name) else {
                return Err(QueryError::new(format!("there is no formula `{name:.40}`")));
            };
            if self.open.iter().any(|open| open == name) {
                let cause = format!("the formula `{name:.40}` depends on itself");
                return Err(QueryError::new(cause));
            }
            self.open.push(name.to_owned());
            let statement = self.statement(&scalar(written))?;
            self.open.pop();
            self.formulas.insert(name.to_owned(), statement);
        }
        Ok(&self.formulas[name])
    }

    /// Obsidian keeps the column of a formula that has been deleted.
    fn column(&mut self, written: &str) -> Result<BaseColumn, QueryError> {
        let (id, line) = (full_id(written), self.line_of(written));
        let (kind, own) = id.split_once('.').unwrap_or_default();
        let term = match kind {
            "file" => Term::Field(Term::File(Whose::Row).into(), own.to_owned()),
            "formula" if self.base["formulas"].get(own).is_none() => {
                let remark = format!("Line {line}: there is no formula `{own:.40}`.");
                if !self.remarks.contains(&remark) {
                    self.remarks.push(remark);
                }
                Term::Null
            }
            "formula" => Term::Formula(Whose::Row, own.to_owned()),
            _ => Term::Property(Whose::Row, own.to_owned()),
        };
        let settings = self.base["properties"].as_object().into_iter().flatten();
        let name = (settings.filter(|(key, _)| full_id(key) == id))
            .find_map(|(_, settings)| settings["displayName"].as_str().or(settings.as_str()))
            .unwrap_or(if kind == "file" { &id } else { own });
        Ok(BaseColumn {
            name: name.to_owned(),
            value: self.measured(term, line)?,
            id,
        })
    }

    /// `column` is what the first release of Bases wrote.
    fn sort_rule(&mut self, rule: &Value) -> Result<SortRule, QueryError> {
        let id = [&rule["property"], &rule["column"], rule].map(Value::as_str);
        let id = id.into_iter().flatten().next();
        let id =
            id.ok_or_else(|| self.mistake("direction:", "a sort or a group needs a `property`"))?;
        let direction = scalar(&rule["direction"]);
        Ok(SortRule {
            key: self.column(id)?.value,
            is_descending: match direction.to_uppercase().as_str() {
                "" | "ASC" => false,
                "DESC" => true,
                _ => return Err(self.mistake(&direction, "`direction` must be ASC or DESC")),
            },
        })
    }

    /// As in Obsidian, a column that is not shown has none.
    fn summaries(
        &mut self,
        view: &Value,
        columns: &[BaseColumn],
    ) -> Result<Vec<BaseSummary>, QueryError> {
        let mut summaries = Vec::new();
        for (id, name) in view["summaries"].as_object().into_iter().flatten() {
            let Some(column) = columns.iter().position(|it| it.id == full_id(id)) else {
                continue;
            };
            let name = scalar(name);
            let built_in = BUILT_IN.iter().find(|it| it.eq_ignore_ascii_case(&name));
            let formula = match (self.base["summaries"].get(&name), built_in) {
                (Some(written), _) => SummaryFormula::Custom(self.statement(&scalar(written))?),
                (None, Some(name)) => SummaryFormula::BuiltIn(name),
                (None, None) => {
                    let known = BUILT_IN.join(", ");
                    let cause = format!("there is no summary `{name:.40}`; use {known}");
                    return Err(self.mistake(&name, cause));
                }
            };
            summaries.push(BaseSummary {
                name: format!("{name} of {}", columns[column].name),
                column,
                formula,
            });
        }
        Ok(summaries)
    }

    fn list<'v>(&self, parent: &'v Value, key: &str) -> Result<&'v [Value], QueryError> {
        match &parent[key] {
            Value::Null => Ok(&[]),
            Value::Array(items) => Ok(items),
            _ => Err(self.mistake(&format!("{key}:"), format!("`{key}` must be a list"))),
        }
    }

    fn mistake(&self, near: &str, cause: impl Into<String>) -> QueryError {
        QueryError::new(cause).on_line(self.line_of(near))
    }

    fn line_of(&self, written: &str) -> usize {
        self.lines.line_of(written)
    }
}

/// YAML takes an unquoted `!done` for a tag, and the filter would be lost.
fn first_tag(value: &serde_yaml::Value) -> Option<String> {
    match value {
        serde_yaml::Value::Tagged(tagged) => Some(tagged.tag.to_string()),
        serde_yaml::Value::Sequence(items) => items.iter().find_map(first_tag),
        serde_yaml::Value::Mapping(entries) => entries.values().find_map(first_tag),
        _ => None,
    }
}

fn full_id(written: &str) -> String {
    match written.split_once('.') {
        Some(("note" | "file" | "formula", _)) => written.to_owned(),
        _ => format!("note.{written}"),
    }
}

fn scalar(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn items(value: &Value) -> &[Value] {
    (value.as_array()).map_or(std::slice::from_ref(value), Vec::as_slice)
}
