//! Files as rows: the values of their properties, and their order by one.

use std::cmp::Ordering;

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::Row;
use crate::changes::View;
use crate::markdown;
use crate::tools::scope::modified;
use crate::vault::VaultPath;

/// A model sees this many characters of a value; `read` gives the rest.
const LONGEST_CELL: usize = 200;

pub(super) struct Table<'a> {
    pub view: &'a View,
    pub timezone: &'a TimeZone,
}

impl Table<'_> {
    /// `sort` names a column, after `-` for the reverse order. It is shown too.
    pub fn rows(&self, files: Vec<VaultPath>, columns: &[&str], sort: Option<&str>) -> Vec<Row> {
        let (order, descending) = sort.map(parse_sort).unzip();
        let mut keyed: Vec<(Value, VaultPath)> = files
            .into_iter()
            .map(|path| {
                (
                    order.map_or(Value::Null, |order| self.cell(&path, order)),
                    path,
                )
            })
            .collect();
        keyed.sort_by(|(a, _), (b, _)| {
            let by_value = if descending == Some(true) {
                compare(b, a)
            } else {
                compare(a, b)
            };
            a.is_null().cmp(&b.is_null()).then(by_value)
        });
        let mut columns = columns.to_vec();
        columns.extend(order.filter(|order| !columns.contains(order)));
        keyed
            .iter()
            .map(|(_, path)| self.row(path, &columns))
            .collect()
    }

    /// Whether `sort` names something that these files, if there are any, can be ordered by.
    pub fn can_sort(&self, files: &[VaultPath], sort: &str) -> bool {
        let (column, _) = parse_sort(sort);
        files.is_empty() || files.iter().any(|path| !self.cell(path, column).is_null())
    }

    fn row(&self, path: &VaultPath, columns: &[&str]) -> Row {
        let mut row = Row {
            value: json!({"path": path, "name": path.stem()}),
            line: path.to_string(),
        };
        for &column in columns
            .iter()
            .filter(|column| !["path", "name"].contains(column))
        {
            let cell = self.cell(path, column);
            if !cell.is_null() {
                row.line += &format!(
                    " | {column}: {:.LONGEST_CELL$}",
                    plain(&cell).replace('\n', " ")
                );
            }
            row.value[column] = cell;
        }
        row
    }

    /// A fact about the file, a property or an inline field; null if it has none.
    fn cell(&self, path: &VaultPath, column: &str) -> Value {
        let view = self.view;
        let meta = || view.meta(path).ok();
        let cell = match column.to_lowercase().as_str() {
            "path" => json!(path),
            "name" => json!(path.stem()),
            "modified" => json!(
                self.timezone
                    .to_datetime(modified(view, path))
                    .strftime("%Y-%m-%dT%H:%M")
                    .to_string()
            ),
            "size" => json!(view.entry(path).map(|entry| entry.stat.size)),
            "tags" => json!(meta().map(|meta| meta.tags.clone())),
            name => {
                let written = meta().and_then(|meta| {
                    let field = || {
                        meta.fields
                            .iter()
                            .find(|(key, _)| key.eq_ignore_ascii_case(column))
                            .map(|(_, value)| json!(value))
                    };
                    markdown::property(&meta.properties, column)
                        .map(|(_, value)| value.clone())
                        .or_else(field)
                });
                written
                    .or_else(|| (name == "stage").then(|| json!(stage(view, path))))
                    .unwrap_or_default()
            }
        };
        if cell == json!([]) || cell == "" {
            Value::Null
        } else {
            cell
        }
    }
}

/// How far along a note is: its `type` property, else its folder.
pub(super) fn stage(view: &View, path: &VaultPath) -> String {
    let written = view.meta(path).ok().and_then(|meta| {
        markdown::property(&meta.properties, "type").map(|(_, value)| plain(value))
    });
    written
        .map(|stage| stage.replace("[[", "").replace("]]", ""))
        .filter(|stage| !stage.is_empty())
        .unwrap_or_else(|| path.folder().to_owned())
}

/// The column, and whether the order is descending. Models also write `modified desc`.
fn parse_sort(sort: &str) -> (&str, bool) {
    match sort.strip_prefix('-').or(sort.strip_suffix(" desc")) {
        Some(column) => (column.trim(), true),
        None => (sort.trim_end_matches(" asc"), false),
    }
}

/// Numbers come first, by value, and then everything else as text. ISO dates sort rightly as text.
fn compare(left: &Value, right: &Value) -> Ordering {
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    match (number(left), number(right)) {
        (Some(left), Some(right)) => left.total_cmp(&right),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => plain(left).to_lowercase().cmp(&plain(right).to_lowercase()),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
