//! A note's own fields, and those under `file`. Each is worked out when it is asked for, from the
//! catalogue where that can tell.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use jiff::civil::Date;
use regex::Regex;
use serde_json::Value;

use super::interpreter::Interpreter;
use super::item::NoteOutline;
use super::record::Deferred;
use super::{links, literal};
use crate::catalog::NoteMeta;
use crate::markdown::plugins::canonical_name;
use crate::markdown::tags_of;
use crate::query::{Datum, Moment};
use crate::vault::VaultPath;

pub(crate) const FILE_FIELDS: &str = "path folder name link outlinks inlinks etags tags aliases lists tasks \
    ctime cday mtime mday size starred frontmatter ext day";

static DATES_IN_NAME: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    ["[0-9]{4}-[0-9]{2}-[0-9]{2}", "[0-9]{8}"].map(|it| Regex::new(it).expect("it is valid"))
});

pub(crate) fn distinct(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    (names.into_iter().filter(|name| seen.insert(name.clone()))).collect()
}

/// A name that is given several times stands for a list.
pub(crate) fn one_or_list(mut values: Vec<Datum>) -> Option<Datum> {
    match values.len() {
        0 | 1 => values.pop(),
        _ => Some(values.into()),
    }
}

fn of_json(value: &Value, of_text: &impl Fn(&str) -> Datum) -> Datum {
    match value {
        Value::Null => Datum::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_f64().into(),
        Value::String(text) => of_text(text),
        Value::Array(items) => items.iter().map(|item| of_json(item, of_text)).collect(),
        Value::Object(entries) => of_entries(entries, of_text),
    }
}

fn of_entries<'a>(
    entries: impl IntoIterator<Item = (&'a String, &'a Value)>,
    of_text: &impl Fn(&str) -> Datum,
) -> Datum {
    let entry = |(key, value): (&String, _)| (key.clone(), of_json(value, of_text));
    Datum::Object(entries.into_iter().map(entry).collect())
}

/// The names in the properties that go by either of two keys. Dataview splits text that Obsidian does not.
fn listed(meta: &NoteMeta, keys: [&str; 2], splits: impl Fn(&Value, char) -> bool) -> Vec<String> {
    let is_wanted = |key: &str| keys.iter().any(|wanted| wanted.eq_ignore_ascii_case(key));
    let mut names = Vec::new();
    for (_, value) in meta.properties.iter().filter(|(key, _)| is_wanted(key)) {
        for item in value
            .as_array()
            .map_or(std::slice::from_ref(value), |it| it)
        {
            let text = of_json(item, &|text| text.into()).to_string();
            let parts = text.split(|c| splits(value, c)).map(str::trim);
            names.extend(parts.filter(|part| !part.is_empty()).map(str::to_owned));
        }
    }
    names
}

/// With `#`, those of the body first.
pub(crate) fn exact_tags(meta: &NoteMeta) -> Vec<String> {
    let in_properties: HashSet<String> = tags_of(&meta.properties).into_iter().collect();
    let in_body = meta.tags.iter().filter(|tag| !in_properties.contains(*tag));
    let listed = listed(meta, ["tags", "tag"], |_, c| c == ',' || c.is_whitespace());
    let names = in_body.chain(&listed);
    distinct(names.map(|name| format!("#{}", name.strip_prefix('#').unwrap_or(name))))
}

/// `#a/b`, then `#a`.
pub(crate) fn with_parents(tag: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(tag), |tag| Some(tag.rsplit_once('/')?.0))
}

fn is_bookmarked(bookmarks: &Value, path: &VaultPath) -> bool {
    let mut items = bookmarks["items"].as_array().into_iter().flatten();
    items.any(|it| (it["type"] == "file" && it["path"] == path.as_str()) || is_bookmarked(it, path))
}

impl Interpreter<'_> {
    /// The last one is kept, since a row asks about one note several times.
    pub(crate) fn outline(&self, path: &VaultPath) -> Arc<NoteOutline> {
        let mut latest = self.latest_outline.borrow_mut();
        match latest.as_ref().filter(|(of, _)| of == path) {
            Some((_, outline)) => outline.clone(),
            None => {
                let outline = Arc::new(NoteOutline::of(path, &self.inquiry.text(path)));
                latest.insert((path.clone(), outline)).1.clone()
            }
        }
    }

    /// The values of the properties and inline fields whose keys pass the test.
    fn written(&self, path: &VaultPath, is_wanted: impl Fn(&str) -> bool) -> Vec<Datum> {
        let (meta, now) = (self.inquiry.meta(path), self.inquiry.now());
        let resolved = |value| links::resolved_in(value, path, self.inquiry);
        let of_text = |text: &str| resolved(literal::of_property(text, now));
        let properties = meta.properties.iter().filter(|(key, _)| is_wanted(key));
        let mut values: Vec<Datum> = (properties.map(|(_, it)| of_json(it, &of_text))).collect();

        let may_be_a_tasks = meta.tasks > 0 && !meta.tasks_lack_fields;
        let outline = (may_be_a_tasks && meta.fields.iter().any(|(key, _)| is_wanted(key)))
            .then(|| self.outline(path));
        let fields = outline.as_ref().map_or(&meta.fields, |it| &it.fields);
        let fields = fields.iter().filter(|(key, _)| is_wanted(key));
        values.extend(fields.map(|(_, value)| resolved(literal::of_field(value, now))));
        values
    }

    pub(crate) fn page_field(&self, path: &VaultPath, name: &str) -> Option<Datum> {
        if name == "file" {
            return Some(Deferred::FileFacts(path.clone()).into());
        }
        one_or_list(self.written(path, |key| key == name))
            .or_else(|| one_or_list(self.written(path, |key| canonical_name(key).eq(name.chars()))))
    }

    pub(crate) fn page_field_names(&self, path: &VaultPath) -> Vec<String> {
        let meta = self.inquiry.meta(path);
        let keys = (meta.properties.keys()).chain(meta.fields.iter().map(|(key, _)| key));
        let canonical = keys.clone().map(|key| canonical_name(key).collect());
        let names = ["file".to_owned()].into_iter().chain(keys.cloned());
        names.chain(canonical).collect()
    }

    pub(crate) fn file_field(&self, path: &VaultPath, name: &str) -> Option<Datum> {
        let inquiry = self.inquiry;
        let meta = || inquiry.meta(path);
        let day_of = |moment: Moment| Moment::day(moment.time.date(), inquiry.zone());
        let items = |only_tasks: bool| {
            let outline = self.outline(path);
            let items = outline.items.iter().cloned();
            let wanted = items.filter(|item| !only_tasks || item.status.is_some());
            wanted.map(Deferred::Item).collect()
        };
        Some(match name {
            "path" => path.as_str().into(),
            "folder" => path.folder().into(),
            "name" => path.stem().into(),
            "ext" => path.extension().into(),
            "link" => links::of_file(path).into(),
            "size" => inquiry.size(path).into(),
            "ctime" => inquiry.created(path).into(),
            "cday" => day_of(inquiry.created(path)).into(),
            "mtime" => inquiry.modified(path).into(),
            "mday" => day_of(inquiry.modified(path)).into(),
            "day" => self.day(path)?.into(),
            "etags" => exact_tags(&meta()).into_iter().collect(),
            "tags" => {
                let exact = exact_tags(&meta());
                let all = exact.iter().flat_map(|tag| with_parents(tag));
                distinct(all.map(str::to_owned)).into_iter().collect()
            }
            "aliases" => {
                let splits = |value: &Value, c| c == ',' && !value.is_array();
                let aliases = listed(&meta(), ["aliases", "alias"], splits);
                distinct(aliases).into_iter().collect()
            }
            "frontmatter" => of_entries(&meta().properties, &|text| text.into()),
            "outlinks" => (links::labelled(meta().links.iter().cloned()).into_iter())
                .map(|link| links::resolved(link.standing_in(path), inquiry))
                .collect(),
            "inlinks" => {
                let notes = inquiry
                    .backlinks(path)
                    .into_iter()
                    .filter(VaultPath::is_note);
                notes.map(|note| links::of_file(&note)).collect()
            }
            "tasks" if meta().tasks == 0 => Vec::new().into(),
            "tasks" => items(true),
            "lists" => items(false),
            "starred" => {
                let bookmarks = (self.bookmarks).get_or_init(|| inquiry.view().vault().bookmarks());
                is_bookmarked(bookmarks, path).into()
            }
            _ => return None,
        })
    }

    /// A `date` or `day` field, else a date in the note's name.
    fn day(&self, path: &VaultPath) -> Option<Moment> {
        let is_day =
            |key: &str| key.eq_ignore_ascii_case("date") || key.eq_ignore_ascii_case("day");
        let written = self
            .written(path, is_day)
            .into_iter()
            .find_map(|value| match value {
                Datum::Date(moment) => Some(moment),
                _ => None,
            });
        written.or_else(|| Some(Moment::day(date_in_name(path)?, self.inquiry.zone())))
    }
}

pub(crate) fn date_in_name(note: &VaultPath) -> Option<Date> {
    let found = DATES_IN_NAME.iter().find_map(|it| it.find(note.stem()))?;
    found.as_str().parse().ok()
}
