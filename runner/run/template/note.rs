//! A note as a template sees it: `note`, each of `notes`, and what `daily`, `weekly` and `monthly` give.

use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde};

use super::Rendering;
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

/// False if there is no such note. Prints as its text.
pub(super) struct Note {
    pub path: VaultPath,
    rendering: Arc<Rendering>,
    content: OnceLock<Option<Content>>,
}

struct Content {
    /// Empty for an attachment.
    text: Arc<str>,
    meta: Arc<NoteMeta>,
    modified: String,
}

impl Note {
    pub fn lazy(rendering: &Arc<Rendering>, path: VaultPath) -> Value {
        Value::from_object(Self {
            path,
            rendering: rendering.clone(),
            content: OnceLock::new(),
        })
    }

    /// Read at once, so that it still answers after the template has moved it.
    pub fn loaded(rendering: &Arc<Rendering>, path: VaultPath) -> Value {
        let note = Self {
            path,
            rendering: rendering.clone(),
            content: OnceLock::new(),
        };
        note.content();
        Value::from_object(note)
    }

    pub fn print(&self) -> String {
        if self.text().is_empty() {
            return String::new();
        }
        self.rendering.result().shown.push(self.path.clone());
        self.rendering
            .as_data(Some(self.path.as_str()), self.text())
    }

    fn text(&self) -> &str {
        self.content().map_or("", |content| &content.text)
    }

    fn content(&self) -> Option<&Content> {
        let load = || {
            let scope = &self.rendering.scope;
            let view = scope.toolbox.blocking_lock().draft().view();
            let modified = view
                .entry(&self.path)
                .map_or(scope.now.timestamp(), |entry| entry.stat.modified);
            view.contains(&self.path).then(|| Content {
                text: self
                    .path
                    .is_note()
                    .then(|| self.rendering.read(&self.path).ok())
                    .flatten()
                    .unwrap_or_default(),
                meta: view.meta(&self.path).unwrap_or_default(),
                modified: scope
                    .now
                    .time_zone()
                    .to_datetime(modified)
                    .strftime("%Y-%m-%dT%H:%M:%S")
                    .to_string(),
            })
        };
        self.content.get_or_init(load).as_ref()
    }
}

impl Object for Note {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let meta = || {
            self.content()
                .map(|content| content.meta.clone())
                .unwrap_or_default()
        };
        Some(match key.as_str()? {
            "path" => self.path.as_str().into(),
            "name" => self.path.name().into(),
            "title" => self.path.stem().into(),
            "folder" => self.path.folder().into(),
            "link" => format!("[[{}]]", self.path.link_text()).into(),
            "exists" => self.content().is_some().into(),
            "content" | "text" => self.text().into(),
            "body" => self.text()[markdown::section_body(self.text(), None).ok()?].into(),
            "properties" => Serde(&meta().properties).into(),
            "fields" => {
                let meta = meta();
                Serde(TypedValue::of_note(&meta.properties, &meta.fields)).into()
            }
            "tags" => Serde(&meta().tags).into(),
            "modified" => self
                .content()
                .map_or("", |content| &content.modified)
                .into(),
            _ => return None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(ATTRIBUTES)
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.content().is_some()
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl fmt::Debug for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}
