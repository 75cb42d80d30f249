//! A note's list items and tasks, and what else only its text tells.

use std::ops::Range;
use std::sync::Arc;

use super::interpreter::Interpreter;
use super::record::{Deferred, object};
use super::{links, literal};
use crate::catalog::LinkRef;
use crate::markdown::plugins::shorthand_dates;
use crate::markdown::{self, LineIndex, ListItem, Parsed};
use crate::query::{Datum, NoteLink};
use crate::vault::VaultPath;

const ITEM_FIELDS: &str = "symbol link section text tags line lineCount list outlinks path children \
    task annotated position parent blockId status checked completed fullyCompleted";
/// The fields that give each of a task's dates.
const DATE_FIELDS: [(&str, &[&str]); 5] = [
    ("created", &["created", "ctime", "cday"]),
    ("due", &["due", "duetime", "dueday"]),
    (
        "completion",
        &["completed", "completion", "comptime", "compday"],
    ),
    ("start", &["start"]),
    ("scheduled", &["scheduled"]),
];

/// A note's inline fields and list items, as Dataview indexes them.
pub(crate) struct NoteOutline {
    /// Those of tasks are left out.
    pub fields: Vec<(String, String)>,

    pub items: Vec<Arc<NoteItem>>,
}

/// Lines count from 0.
#[derive(Debug)]
pub struct NoteItem {
    pub(crate) path: VaultPath,
    pub(crate) line: usize,
    pub(crate) text: Arc<str>,
    pub(crate) status: Option<char>,
    pub(crate) children: Vec<Arc<NoteItem>>,
    symbol: Box<str>,
    last_line: usize,
    columns: Range<usize>,
    offsets: Range<usize>,
    list: usize,
    parent: Option<usize>,
    heading: Option<Box<str>>,
    block_id: Option<Box<str>>,
    fields: Box<[(String, String)]>,
    tags: Box<[Datum]>,
    links: Box<[NoteLink]>,
}

impl NoteOutline {
    pub(crate) fn of(path: &VaultPath, text: &str) -> Self {
        let (parsed, lines) = (markdown::parse(text), LineIndex::new(text));
        // From the last item up, so that each is whole before its parent takes it.
        let mut children: Vec<Vec<Arc<NoteItem>>> = vec![Vec::new(); parsed.items.len()];
        let mut items = Vec::new();
        for written in parsed.items.iter().rev() {
            let mut item = NoteItem::of(path, text, written, &parsed, &lines);
            item.children = children.pop().unwrap_or_default();
            item.children.reverse();
            let item = Arc::new(item);
            let index = |start| (parsed.items).partition_point(|item| item.range.start < start);
            if let Some(siblings) = written.parent.and_then(|at| children.get_mut(index(at))) {
                siblings.push(item.clone());
            }
            items.push(item);
        }
        items.reverse();
        let fields = (parsed.fields.iter()).filter(|field| !parsed.is_in_task(field.range.start));
        Self {
            fields: (fields.map(|field| (field.key.clone(), field.value.clone()))).collect(),

            items,
        }
    }
}

/// Those of `found`, which are in order, that start in `range`.
fn within<'a, T>(found: &'a [T], range: &Range<usize>, start: impl Fn(&T) -> usize) -> &'a [T] {
    let before = |offset| found.partition_point(|it| start(it) < offset);
    &found[before(range.start)..before(range.end)]
}

impl NoteItem {
    fn of(
        path: &VaultPath,
        note: &str,
        item: &ListItem,
        parsed: &Parsed,
        lines: &LineIndex,
    ) -> Self {
        let range = &item.range;
        let written = note[range.clone()].trim_end();
        let (symbol, rest) =
            written.split_at(written.find(char::is_whitespace).unwrap_or(written.len()));
        let status = parsed.task_of(item).map(|task| task.status);
        let boxed =
            status.and_then(|status| rest.trim_start().strip_prefix(&format!("[{status}]")));
        let text: Vec<&str> = boxed.unwrap_or(rest).lines().map(str::trim).collect();
        let text = text.join("\n");

        let is_bracketed = |start: usize| note[..start].ends_with(['[', '(']);
        let fields = within(&parsed.fields, range, |field| field.range.start).iter();
        let fields = fields.filter(|field| status.is_none() || is_bracketed(field.range.start));
        let fields = fields.map(|field| (field.key.clone(), field.value.clone()));
        let tags = within(&parsed.tags, range, |tag| tag.range.start).iter();
        let tags = super::page::distinct(tags.map(|tag| format!("#{}", tag.name)));
        let block = within(&parsed.blocks, range, |block| block.range.start).first();
        let links = within(&parsed.links, range, |link| link.range.start);
        let heading = parsed.heading_above(range.start);
        let line = |offset| lines.line(offset) - 1;
        let column = |offset| offset - lines.bounds(offset).start;
        let end = range.start + written.len();
        Self {
            path: path.clone(),
            line: line(range.start),
            status,
            children: Vec::new(),
            symbol: symbol.into(),
            last_line: line(end),
            columns: column(range.start)..column(end),
            offsets: range.start..end,
            list: line(item.list),
            parent: item.parent.map(line),
            heading: heading.map(|heading| links::heading(&heading.text).into()),
            block_id: block.map(|block| block.id.as_str().into()),
            fields: fields.chain(shorthand_dates(&text)).collect(),
            tags: tags.into_iter().map(Datum::from).collect(),
            links: links::labelled(links.iter().cloned().map(LinkRef::from)).into(),
            text: text.into(),
        }
    }

    fn is_fully_completed(&self) -> bool {
        matches!(self.status, None | Some('x' | 'X'))
            && self.children.iter().all(|child| child.is_fully_completed())
    }

    pub(crate) fn field_names(&self) -> impl Iterator<Item = &str> {
        let own = self.fields.iter().map(|(key, _)| key.as_str());
        let dates = DATE_FIELDS.iter().map(|(name, _)| *name);
        ITEM_FIELDS.split(' ').chain(own).chain(dates)
    }

    pub(crate) fn field(&self, name: &str, interpreter: &Interpreter) -> Option<Datum> {
        let implicit = self.implicit(name).or_else(|| self.of_task(name));
        implicit.or_else(|| {
            let inquiry = interpreter.inquiry;
            let values = |name: &str| -> Vec<Datum> {
                let named = self.fields.iter().filter(|(key, _)| key == name);
                let values = named.map(|(_, value)| literal::of_field(value, inquiry.now()));
                (values.map(|value| links::resolved_in(value, &self.path, inquiry))).collect()
            };
            match DATE_FIELDS.iter().find(|(date, _)| *date == name) {
                Some((_, keys)) if self.status.is_some() => {
                    keys.iter().flat_map(|key| values(key)).next()
                }
                _ => super::page::one_or_list(values(name)),
            }
        })
    }

    fn implicit(&self, name: &str) -> Option<Datum> {
        let link = |subpath| NoteLink {
            subpath,
            ..links::of_file(&self.path)
        };
        let section = || self.heading.as_deref().map(str::to_owned);
        let point = |line: usize, column: usize, offset: usize| {
            object([("line", line), ("col", column), ("offset", offset)])
        };
        Some(match name {
            "symbol" => (*self.symbol).into(),
            "link" => {
                link((self.block_id.as_ref().map(|id| format!("^{id}"))).or_else(section)).into()
            }
            "section" | "header" => link(section()).into(),
            "text" => Datum::Text(self.text.clone()),
            "tags" => self.tags.iter().cloned().collect(),
            "line" => self.line.into(),
            "lineCount" => (self.last_line - self.line + 1).into(),
            "list" => self.list.into(),
            "outlinks" => self.links.iter().cloned().collect(),
            "path" => self.path.as_str().into(),
            "children" | "subtasks" => self.children.iter().cloned().map(Deferred::Item).collect(),
            "task" | "real" => self.status.is_some().into(),
            "annotated" => (!self.fields.is_empty()).into(),
            "position" => object([
                (
                    "start",
                    point(self.line, self.columns.start, self.offsets.start),
                ),
                (
                    "end",
                    point(self.last_line, self.columns.end, self.offsets.end),
                ),
            ]),
            "parent" => self.parent?.into(),
            "blockId" => self.block_id.as_deref()?.into(),
            _ => return None,
        })
    }

    fn of_task(&self, name: &str) -> Option<Datum> {
        let status = self.status?;
        Some(match name {
            "status" => status.to_string().into(),
            "checked" => (status != ' ').into(),
            "completed" => matches!(status, 'x' | 'X').into(),
            "fullyCompleted" => self.is_fully_completed().into(),
            _ => return None,
        })
    }
}
