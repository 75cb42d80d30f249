//! Results as plain markdown. Values stay text: none can run, fetch, end its cell or be ticked.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::script::tidy;
use super::{Datum, NoteLink, QueryResult, ResultLayout, ResultRow, RowGroup};
use crate::markdown::inert_line;
use crate::vault::VaultPath;

impl Datum {
    /// One line, for anywhere but a table.
    pub(crate) fn markdown(&self) -> String {
        self.cell().replace("\\|", "|")
    }

    /// One line, for a table.
    pub(super) fn cell(&self) -> String {
        // A note that holds a result must not gain its rows' tags and fields, and so join them.
        static METADATA: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\[\[.*?\]\]|`[^`]*`|\w+://\S+|(?:^|\s)#[^\s#]|::+")
                .expect("the pattern is valid")
        });
        let escaped = |found: &Captures| match &found[0] {
            colons if colons.starts_with(':') => colons.replace(':', "\\:")[1..].to_owned(),
            tag if tag.trim_start().starts_with('#') => tag.replace('#', "\\#"),
            other => other.to_owned(),
        };
        let line = inert_line(&self.to_read());
        let mut cell = METADATA.replace_all(&line, escaped).into_owned();
        if cell.ends_with('\\') {
            cell.push('\u{200B}');
        }
        cell
    }

    fn to_read(&self) -> String {
        match self {
            Self::Number(number) => Self::Number(tidy(*number)).to_string(),
            other => other.to_string(),
        }
    }
}

impl QueryResult {
    pub fn markdown(&self) -> String {
        let mut blocks = Vec::new();
        for group in self.groups.iter().filter(|group| !group.rows.is_empty()) {
            if !group.names.is_empty() {
                let names: Vec<String> = group.names.iter().map(group_name).collect();
                blocks.push(format!("**{}**", names.join(" › ")));
            }
            blocks.push(self.lines(group).join("\n"));
            blocks.extend(summary_line(&group.summaries));
        }
        if blocks.is_empty() {
            blocks.push("No results.".to_owned());
        }
        blocks.extend(summary_line(&self.summaries));
        let remarks = self.remarks.iter();
        blocks.extend(remarks.map(|remark| Datum::from(remark.as_str()).markdown()));
        blocks.join("\n\n")
    }

    fn shown(&self, row: &ResultRow) -> impl Iterator<Item = Datum> {
        let cells = row.cells.iter().enumerate();
        cells.map(|(place, cell)| match row.paths.first() {
            Some(note) if self.link_column == Some(place) => Datum::File(note.clone()),
            _ => cell.clone(),
        })
    }

    fn lines(&self, group: &RowGroup) -> Vec<String> {
        let rows = group.rows.iter().filter(|row| !row.is_repeated);
        match self.layout {
            ResultLayout::Table => {
                let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
                let names = self.columns.iter();
                let head = [
                    line(names.map(|it| Datum::from(it.as_str()).cell()).collect()),
                    line(vec!["---".to_owned(); self.columns.len()]),
                ];
                let body = rows.map(|row| line(self.shown(row).map(|it| it.cell()).collect()));
                head.into_iter().chain(body).collect()
            }
            ResultLayout::List => (rows.map(|row| item(row, list_text(self.shown(row))))).collect(),
            ResultLayout::Tasks => rows.map(|row| item(row, task_text(row))).collect(),
        }
    }
}

fn item(row: &ResultRow, text: String) -> String {
    format!("{}- {text}", "    ".repeat(row.depth))
}

fn list_text(cells: impl Iterator<Item = Datum>) -> String {
    let cells = cells.map(|cell| cell.to_read());
    let cells: Vec<String> = cells.filter(|cell| !cell.is_empty()).collect();
    Datum::from(cells.join(": ")).markdown()
}

/// A real checkbox would be a second task, which the next query would find.
fn task_text(row: &ResultRow) -> String {
    let cell = |place: usize| row.cells.get(place).cloned().unwrap_or_default();
    let mark = match cell(0).as_text() {
        None | Some("") => String::new(),
        Some(" ") => "☐ ".to_owned(),
        Some("x" | "X") => "☑ ".to_owned(),
        Some(symbol) => format!("({symbol}) "),
    };
    let note = row.paths.first().filter(|_| row.depth == 0);
    let source = |note: &VaultPath| format!(" ({})", NoteLink::labelled(note));
    let source = note.map(source).unwrap_or_default();
    // Obsidian hides a block id, and a copy of it would be a second block of that name.
    let text = cell(1).to_string();
    let is_id =
        |id: &str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let parted = text.rsplit_once(" ^").filter(|(_, id)| is_id(id));
    let text = parted.map_or(text.as_str(), |(text, _)| text);
    Datum::from(format!("{mark}{text}{source}")).markdown()
}

fn group_name(name: &Datum) -> String {
    Some(name.markdown())
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "None".to_owned())
}

fn summary_line(summaries: &[(String, Datum)]) -> Option<String> {
    let parts = summaries.iter();
    let parts: Vec<String> =
        (parts.map(|(name, value)| format!("{name}: {}", value.to_read()))).collect();
    (!parts.is_empty()).then(|| Datum::from(parts.join(" · ")).markdown())
}
