//! A note as a template sees it: `note`, each of `notes`, and what `daily`, `weekly` and `monthly` give.

use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{Error, Value};

use super::functions::failure;
use super::{Audience, Rendering};
use crate::catalog::NoteMeta;
use crate::markdown::{self, TypedValue};
use crate::vault::VaultPath;

const ATTRIBUTES: &[&str] = &[
    "path",
    "name",
    "title",
    "folder",
    "link",
    "exists",
    "content",
    "body",
    "properties",
    "fields",
    "tags",
    "modified",
];
/// Enough to tell what a note is about.
const OPENING_BYTES: usize = 3_000;

/// False if there is no such note. Prints as its text.
pub(super) struct Note {
    pub path: VaultPath,
    rendering: Arc<Rendering>,
    /// `None` if there is no such note.
    modified: OnceLock<Option<String>>,
    /// Or why it cannot be read.
    text: OnceLock<Result<Arc<str>, String>>,
    meta: OnceLock<NoteMeta>,
}

impl Note {
    fn new(rendering: &Arc<Rendering>, path: VaultPath) -> Self {
        Self {
            path,
            rendering: rendering.clone(),
            modified: OnceLock::new(),
            text: OnceLock::new(),
            meta: OnceLock::new(),
        }
    }

    pub(super) fn lazy(rendering: &Arc<Rendering>, path: VaultPath) -> Value {
        Value::from_object(Self::new(rendering, path))
    }

    /// Read at once, so that it still answers after the template has moved it.
    pub(super) fn loaded(rendering: &Arc<Rendering>, path: VaultPath) -> Value {
        let note = Self::new(rendering, path);
        note.modified();
        if NoteMeta::applies_to(&note.path) {
            note.load();
        }
        Value::from_object(note)
    }

    pub(super) fn print(&self) -> String {
        // A model gets any other file as an attachment.
        if self.rendering.audience == Audience::Model && !self.path.is_note() {
            return String::new();
        }
        match self.text() {
            Ok("") | Err(_) => String::new(),
            Ok(text) => {
                self.rendering.result().shown.insert(self.path.clone());
                self.rendering.as_data(Some(self.path.as_str()), text)
                    + &self
                        .rendering
                        .results_below(&self.path, text, 0..text.len())
            }
        }
    }

    fn modified(&self) -> Option<&str> {
        let look = || {
            let scope = &self.rendering.scope;
            let view = scope.toolbox.blocking_lock().draft().view();
            let modified = view
                .entry(&self.path)
                .map_or(scope.now.timestamp(), |entry| entry.stat.modified.time());
            let modified = scope.now.time_zone().to_datetime(modified);
            view.contains(&self.path)
                .then(|| modified.strftime("%Y-%m-%dT%H:%M:%S").to_string())
        };
        self.modified.get_or_init(look).as_deref()
    }

    fn load(&self) -> &Result<Arc<str>, String> {
        self.text.get_or_init(|| match self.modified() {
            Some(_) => (self.rendering.read(&self.path))
                .map_err(|error| error.detail().unwrap_or_default().to_owned()),
            None => Ok(Arc::default()),
        })
    }

    /// Asking for a text that cannot be read fails the rendering, whatever is done with the error.
    fn text(&self) -> Result<&str, Error> {
        self.load().as_deref().map_err(|cause| {
            let advice = "Mend the file, or leave it out of the job";
            failure((self.rendering.unreadable).get_or_init(|| format!("{cause}. {advice}")))
        })
    }

    /// From the same text as `content`. An attachment has none.
    fn meta(&self) -> Result<&NoteMeta, Error> {
        let text = (NoteMeta::applies_to(&self.path).then(|| self.text())).transpose()?;
        let parse = || text.map(|text| NoteMeta::of(&self.path, text));
        Ok(self.meta.get_or_init(|| parse().unwrap_or_default()))
    }

    fn body(&self) -> Result<&str, Error> {
        let text = self.text()?;
        Ok(&text[markdown::section_body(text, None).map_err(failure)?])
    }

    /// A template that asks for this wants no more of the note in its prompt.
    fn opening(&self) -> Result<String, Error> {
        let body = self.body()?.trim();
        let end = markdown::natural_break(body, OPENING_BYTES);
        self.rendering.result().shown.insert(self.path.clone());
        let mark = if end < body.len() { "…" } else { "" };
        Ok(format!("{}{mark}", &body[..end]))
    }
}

impl Object for Note {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let value = match key.as_str()? {
            "path" => Ok(self.path.as_str().into()),
            "name" => Ok(self.path.name().into()),
            "title" => Ok(self.path.stem().into()),
            "folder" => Ok(self.path.folder().into()),
            "link" => Ok(format!("[[{}]]", self.path.link_text()).into()),
            "exists" => Ok(self.modified().is_some().into()),
            "modified" => Ok(self.modified().unwrap_or_default().into()),
            "content" | "text" => self.text().map(Value::from),
            "body" => self.body().map(Value::from),
            "opening" => self.opening().map(Value::from),
            "properties" => self.meta().map(|meta| Serde(&meta.properties).into()),
            "tags" => self.meta().map(|meta| Serde(&meta.tags).into()),
            "fields" => self
                .meta()
                .map(|meta| Serde(TypedValue::of_note(&meta.properties, &meta.fields)).into()),
            _ => return None,
        };
        Some(value.unwrap_or_else(Value::from))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(ATTRIBUTES)
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.modified().is_some()
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text().unwrap_or_default())
    }
}

impl fmt::Debug for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}
