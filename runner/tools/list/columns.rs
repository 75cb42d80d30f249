//! Files as rows: the values of their properties, and their order by one.

use std::cmp::Ordering;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::Row;
use crate::catalog::NoteMeta;
use crate::changes::View;
use crate::markdown::{self, TypedValue};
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
    pub(super) fn rows(
        &self,
        files: Vec<VaultPath>,
        columns: &[&str],
        sort: Option<&str>,
    ) -> Vec<Row> {
        let (order, descending) = sort.map(parse_sort).unzip();
        let mut columns = columns.to_vec();
        columns.extend(order.filter(|order| !columns.contains(order)));
        let keyed_row = |path: &VaultPath, meta: Option<&NoteMeta>| {
            let key = order.and_then(|order| self.cell(path, meta, order));
            let key = key.map(|cell| SortKey::of(cell, self.timezone));
            (key, self.row(path, meta, &columns))
        };
        let mut keyed = match columns.iter().any(|column| needs_meta(column)) {
            true => self.view.ask_each(&files, keyed_row),
            false => files.iter().map(|path| keyed_row(path, None)).collect(),
        };
        keyed.sort_by(|(a, _), (b, _)| {
            let by_value = if descending == Some(true) {
                b.partial_cmp(a)
            } else {
                a.partial_cmp(b)
            };
            let kind = |key: &Option<SortKey>| key.as_ref().map_or(u8::MAX, SortKey::kind);
            (kind(a).cmp(&kind(b))).then(by_value.unwrap_or(Ordering::Equal))
        });
        keyed.into_iter().map(|(_, row)| row).collect()
    }

    /// Whether `sort` names something that these files, if there are any, can be ordered by.
    pub(super) fn can_sort(&self, files: &[VaultPath], sort: &str) -> bool {
        let (column, _) = parse_sort(sort);
        let has_cell = |path| {
            let meta = needs_meta(column).then(|| self.view.meta(path).ok());
            (self.cell(path, meta.flatten().as_deref(), column)).is_some()
        };
        files.is_empty() || files.iter().any(has_cell)
    }

    fn row(&self, path: &VaultPath, meta: Option<&NoteMeta>, columns: &[&str]) -> Row {
        let mut row = Row {
            value: json!({"path": path, "name": path.stem()}),
            line: path.to_string(),
        };
        for &column in columns
            .iter()
            .filter(|column| !["path", "name"].contains(column))
        {
            let cell = self.cell(path, meta, column);
            if let Some(cell) = &cell {
                row.line += &format!(
                    " | {column}: {:.LONGEST_CELL$}",
                    cell.to_string().replace('\n', " ")
                );
            }
            row.value[column] = json!(cell);
        }
        row
    }

    /// A fact about the file, or the value of a property or an inline field, unless it is empty.
    fn cell(&self, path: &VaultPath, meta: Option<&NoteMeta>, column: &str) -> Option<TypedValue> {
        let view = self.view;
        let text = |text: &str| TypedValue::Text(text.to_owned());
        let cell = match column.to_lowercase().as_str() {
            "path" => text(path.as_str()),
            "name" => text(path.stem()),
            "modified" => {
                let modified = self.timezone.to_datetime(modified(view, path));
                TypedValue::of_field(&modified.strftime("%Y-%m-%dT%H:%M").to_string())
            }
            "size" => TypedValue::Number(view.entry(path)?.stat.size.into()),
            "tags" => TypedValue::List(meta?.tags.iter().map(|tag| text(tag)).collect()),
            name => meta
                .and_then(|meta| TypedValue::of_note(&meta.properties, &meta.fields).get(column))
                .or_else(|| (name == "stage").then(|| text(&stage(path, meta))))
                .or_else(|| (name == "words").then(|| words(view, path)).flatten())?,
        };
        (!cell.is_empty()).then_some(cell)
    }
}

fn needs_meta(column: &str) -> bool {
    !["path", "name", "modified", "size"].contains(&column.to_lowercase().as_str())
}

/// What can be said of whole columns, over all pages: that one is empty, or its total.
pub(super) fn summary(rows: &[Row], columns: &[&str]) -> String {
    let of_column = |&column: &&str| {
        let cells = rows.iter().map(|row| &row.value[column]);
        let cells: Vec<&Value> = cells.filter(|cell| !cell.is_null()).collect();
        let items = cells
            .iter()
            .flat_map(|&cell| (cell.as_array()).map_or(std::slice::from_ref(cell), Vec::as_slice));
        let numbers: Vec<Option<f64>> = items.map(Value::as_f64).collect();
        let (count, total) = (numbers.iter().flatten()).fold((0, 0.0), |(count, total), number| {
            (count + 1, total + number)
        });
        // Sums of decimals are off in their last binary digits.
        let total = (total * 1e6_f64).round() / 1e6;
        match (count, numbers.len() - count) {
            _ if cells.is_empty() => format!(" None has `{column:.60}`."),
            (0, _) => String::new(),
            (_, 0) => format!(" Total of `{column:.60}`: {total}, from {count} values."),
            (_, others) => format!(
                " Total of `{column:.60}`: {total}, from {count} values, without {others} that are no number."
            ),
        }
    };
    let columns = columns.iter().filter(|_| !rows.is_empty());
    columns.map(of_column).collect()
}

/// How many a note has below its properties. Each Chinese or Japanese character counts as one.
fn words(view: &View, path: &VaultPath) -> Option<TypedValue> {
    let text = path.is_note().then(|| view.text(path).ok())??;
    let (_, body) = markdown::split_frontmatter(&text);
    let is_own_word = |c: char| matches!(c, '\u{3040}'..='\u{9fff}');
    let count = |run: &str| {
        let spaced = run
            .split(is_own_word)
            .filter(|word| word.contains(char::is_alphanumeric));
        spaced.count() + run.matches(is_own_word).count()
    };
    let total: usize = body.split_whitespace().map(count).sum();
    Some(TypedValue::Number((total as u64).into()))
}

/// How far along a note is: its `type` property, else its folder.
pub(super) fn stage(path: &VaultPath, meta: Option<&NoteMeta>) -> String {
    let written = meta.and_then(|meta| {
        markdown::property(&meta.properties, "type")
            .map(|(_, value)| TypedValue::of_property(value).to_string())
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

/// Numbers come first, then dates and times, then everything else as text. A list goes by its items.
#[derive(PartialEq, PartialOrd)]
struct SortKey(Vec<SortItem>);

#[derive(PartialEq, PartialOrd)]
enum SortItem {
    Number(f64),
    /// Words may follow a date, as in many notes' names.
    Time(Timestamp, String),
    Text(String),
}

impl SortKey {
    /// The kinds keep their order in a descending sort, so that "tbd" is not the highest rating.
    fn kind(&self) -> u8 {
        match self.0.first() {
            Some(SortItem::Number(_)) => 0,
            Some(SortItem::Time(..)) => 1,
            Some(SortItem::Text(_)) | None => 2,
        }
    }

    fn of(value: TypedValue, zone: &TimeZone) -> Self {
        let item = |item: TypedValue| {
            let text = || item.to_string().to_lowercase();
            (item.as_number().map(SortItem::Number))
                .or_else(|| Some(SortItem::Time(item.as_time()?.range(zone).start, text())))
                .unwrap_or_else(|| SortItem::Text(text()))
        };
        Self(value.into_items().into_iter().map(item).collect())
    }
}
