//! `tp.file`: the parts that read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use minijinja::value::Rest;
use minijinja::{Error, Value, context};

use super::{NewNote, refusal};
use crate::catalog::NoteMeta;
use crate::markdown;
use crate::vault::VaultPath;

const FILE_DATE_FORMAT: &str = "YYYY-MM-DD HH:mm";
/// Templater's own limit.
const MAX_DEPTH: usize = 10;
const MAX_INCLUDED: usize = 100;

#[derive(Clone, Default)]
pub(super) struct Inclusions {
    depth: usize,
    so_far: Arc<AtomicUsize>,
}

pub(super) fn tp_file(note: &NewNote, inclusions: &Inclusions) -> Value {
    let nothing = Value::from_function(|_: Rest<Value>| "");
    let (dates, now) = (note.view.dates().clone(), note.now.clone());
    let created = Value::from_function(move |format: Option<&str>| {
        (dates.format(format.unwrap_or(FILE_DATE_FORMAT), &now)).of(&now)
    });
    let (path, folder) = (note.path.to_string(), note.path.folder().to_owned());
    let (view, including, inclusions) = (note.view.clone(), note.clone(), inclusions.clone());
    let frontmatter = format!("---\n{}\n---\n", serde_json::json!(note.properties));
    let tags = NoteMeta::of(&note.path, &frontmatter).tags;
    context! {
        title => note.path.stem(),
        content => "",
        tags => tags.iter().map(|tag| format!("#{tag}")).collect::<Value>(),
        creation_date => created.clone(),
        last_modified_date => created,
        cursor => nothing.clone(),
        selection => nothing,
        folder => Value::from_function(move |whole: Option<bool>| match whole {
            Some(true) if folder.is_empty() => "/".to_owned(),
            Some(true) => folder.clone(),
            _ => folder.rsplit('/').next().unwrap_or_default().to_owned(),
        }),
        path => Value::from_function(move |relative: Option<bool>| match relative {
            Some(true) => Ok(path.clone()),
            _ => Err(refusal("the vault's place on your device is not known; path(true) works")),
        }),
        exists => Value::from_function(move |path: &str| {
            VaultPath::parse(path).is_ok_and(|path| view.file(&path).or(view.folder(&path)).is_some())
        }),
        include => Value::from_function(move |link: &str| include(&including, link, &inclusions)),
    }
}

fn include(note: &NewNote, link: &str, inclusions: &Inclusions) -> Result<String, Error> {
    let count = inclusions.so_far.fetch_add(1, Ordering::Relaxed);
    if inclusions.depth == MAX_DEPTH || count >= MAX_INCLUDED {
        return Err(refusal("a template may include 100 notes, ten deep"));
    }
    let target = markdown::unbracketed(link.trim());
    let (name, heading) = markdown::split_subpath(target);
    let path = (note.view.resolve(name, &note.path))
        .filter(|path| note.view.contains(path))
        .ok_or_else(|| refusal("the note is missing or private"))?;
    let text = note.view.text(&path).map_err(refusal)?;
    let part = match heading {
        Some(heading) => &text[markdown::section(&text, heading).map_err(refusal)?],
        None => &text,
    };
    let inside = Inclusions {
        depth: inclusions.depth + 1,
        ..inclusions.clone()
    };
    note.fill_within(part, &inside)
        .map_err(|inner| match inclusions.depth {
            0 => refusal(format!("`{}` in {path}: {}", inner.command, inner.cause)),
            _ => refusal(inner.cause),
        })
}
