//! The things that a note is filed by, and how their values are read and compared.

use std::fmt;

use serde_json::Value;

use crate::catalog::{LinkName, NoteMeta, linked_name};
use crate::markdown;
use crate::vault::{PathKey, VaultPath};

/// The folder of a note that lies in none.
const ROOT: &str = "/";

/// Something about a note that the classifier can learn and suggest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FilingField {
    Folder,
    Tags,
    Property(String),
}

impl FilingField {
    /// What a note has now: tags without `#`, and the items of a property as they are written.
    pub(crate) fn values(&self, path: &VaultPath, meta: &NoteMeta) -> Vec<String> {
        match self {
            Self::Folder if path.folder().is_empty() => vec![ROOT.to_owned()],
            Self::Folder => vec![path.folder().to_owned()],
            Self::Tags => meta.tags.clone(),
            Self::Property(name) => markdown::property(&meta.properties, name)
                .map_or_else(Vec::new, |(_, value)| items(value)),
        }
    }

    /// Case, Unicode form, and how a link is written do not matter.
    pub(crate) fn same(&self, one: &str, other: &str) -> bool {
        self.key(one) == self.key(other)
    }

    pub(super) fn key(&self, value: &str) -> String {
        let value = value.trim();
        let plain = match (self, crate::markdown::wikilink_inside(value)) {
            (Self::Folder, _) => value.trim_matches('/'),
            (Self::Tags, _) => value.trim_start_matches('#'),
            (_, Some(link)) => return LinkName::of(linked_name(link)).as_str().to_owned(),
            (_, None) => value,
        };
        PathKey::of(plain).as_str().to_owned()
    }

    pub(super) fn is_list_in(&self, meta: &NoteMeta) -> bool {
        match self {
            Self::Folder => false,
            Self::Tags => true,
            Self::Property(name) => {
                markdown::property(&meta.properties, name).is_some_and(|(_, it)| it.is_array())
            }
        }
    }

    /// The field that the property of this name holds.
    pub fn of_property(name: &str) -> Self {
        match name.eq_ignore_ascii_case("tags") {
            true => Self::Tags,
            false => Self::Property(name.to_owned()),
        }
    }

    /// As it is stored. No property can be taken for the folder.
    pub(super) fn stored_name(&self) -> String {
        match self {
            Self::Folder | Self::Tags => self.to_string(),
            Self::Property(name) => format!(":{}", PathKey::of(name).as_str()),
        }
    }
}

impl fmt::Display for FilingField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Folder => "folder",
            Self::Tags => "tags",
            Self::Property(name) => name,
        })
    }
}

pub(super) fn items(value: &Value) -> Vec<String> {
    let all = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let text = |item: &Value| match item {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Bool(_) | Value::Number(_) => Some(item.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    };
    all.iter().filter_map(text).collect()
}
