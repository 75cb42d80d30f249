//! What a base can ask of a file.

use serde_json::Value;

use super::compare::lead_alike;
use crate::catalog::LinkRef;
use crate::markdown::{self, TypedValue};
use crate::query::{Datum, Inquiry, NoteLink};
use crate::vault::{PathKey, VaultPath};

/// Of the frontmatter only.
pub(super) fn property(inquiry: &Inquiry, file: &VaultPath, name: &str) -> Datum {
    let meta = inquiry.meta(file);
    let found = markdown::property(&meta.properties, name);
    (found.map(|(_, value)| typed(inquiry, value, Some(file)))).into()
}

pub(super) fn properties(inquiry: &Inquiry, file: &VaultPath) -> Datum {
    let meta = inquiry.meta(file);
    let entry = |(key, value): (&String, _)| (key.clone(), typed(inquiry, value, Some(file)));
    Datum::Object(meta.properties.iter().map(entry).collect())
}

/// A value from YAML. Only a wikilink counts as a link there.
pub(super) fn typed(inquiry: &Inquiry, value: &Value, note: Option<&VaultPath>) -> Datum {
    match value {
        Value::Null => Datum::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(|it| typed(inquiry, it, note)).collect(),
        Value::Object(entries) => {
            let entry = |(key, value): (&String, _)| (key.clone(), typed(inquiry, value, note));
            Datum::Object(entries.iter().map(entry).collect())
        }
        Value::String(text) => {
            let link = text.starts_with("[[").then(|| NoteLink::parse(text));
            if let Some(link) = link.flatten() {
                let from = note.cloned();
                return NoteLink { from, ..link }.into();
            }
            let text = Datum::from(text.as_str());
            match TypedValue::of_property(value) {
                TypedValue::Date(_) | TypedValue::DateTime { .. } => {
                    super::time::moment_of(&text, inquiry.zone()).into()
                }
                _ => text,
            }
        }
    }
}

pub(super) fn field(inquiry: &Inquiry, file: &VaultPath, name: &str) -> Option<Datum> {
    Some(match name {
        "file" => Datum::File(file.clone()),
        "name" => name_of(file).into(),
        "basename" => file.stem().into(),
        "fullname" => file.name().into(),
        "path" => file.as_str().into(),
        "folder" if file.folder().is_empty() => "/".into(),
        "folder" => file.folder().into(),
        "ext" => file.extension().unwrap_or_default().into(),
        "size" => inquiry.size(file).into(),
        "ctime" => inquiry.created(file).into(),
        "mtime" => inquiry.modified(file).into(),
        "properties" => properties(inquiry, file),
        "tags" => (inquiry.meta(file).tags.iter())
            .map(|tag| format!("#{tag}"))
            .collect(),
        "links" => links(inquiry, file, |_| true).into_iter().collect(),
        "embeds" => links(inquiry, file, |it| it.embed).into_iter().collect(),
        "backlinks" => (inquiry.backlinks(file).iter())
            .map(|from| NoteLink {
                display: Some(name_of(from).to_owned()),
                ..NoteLink::to(from.as_str())
            })
            .collect(),
        _ => return None,
    })
}

pub(super) fn name_of(file: &VaultPath) -> &str {
    match file.is_note() {
        true => file.stem(),
        false => file.name(),
    }
}

/// Embeds come last, and each link has the label that Obsidian shows for it.
fn links(inquiry: &Inquiry, file: &VaultPath, is_wanted: fn(&LinkRef) -> bool) -> Vec<NoteLink> {
    let meta = inquiry.meta(file);
    let mut found: Vec<_> = meta.links.iter().filter(|it| is_wanted(it)).collect();
    found.sort_by_key(|link| link.embed);
    let link = |found: &LinkRef| {
        let parts = || found.target.split('#').filter(|part| !part.is_empty());
        let usual = || parts().collect::<Vec<_>>().join(" > ");
        NoteLink {
            display: Some(found.label.clone().unwrap_or_else(usual)),
            ..NoteLink::to(&found.target).standing_in(file)
        }
    };
    found.into_iter().map(link).collect()
}

/// A link, a file, or a text that names one with or without brackets.
pub(super) fn link_to(value: &Datum) -> Option<NoteLink> {
    match value {
        Datum::Link(link) => Some((**link).clone()),
        Datum::File(path) => Some(NoteLink {
            path: path.to_string(),
            ..NoteLink::default()
        }),
        Datum::Text(text) => Some(NoteLink::parse(text).unwrap_or_else(|| NoteLink::to(text))),
        _ => None,
    }
}

pub(super) fn file_of(inquiry: &Inquiry, value: &Datum) -> Option<VaultPath> {
    match value {
        Datum::File(path) => Some(path.clone()),
        other => inquiry.resolve(&link_to(other).filter(|link| link.target() != "")?),
    }
}

pub(super) fn has_link(inquiry: &Inquiry, file: &VaultPath, to: &Datum) -> bool {
    let Some(mut wanted) = link_to(to) else {
        return false;
    };
    wanted.from.get_or_insert_with(|| file.clone());
    (inquiry.meta(file).links.iter()).any(|it| {
        lead_alike(
            inquiry,
            &NoteLink::to(&it.target).standing_in(file),
            &wanted,
        )
    })
}

/// `a` is found in `#A/b`.
pub(super) fn is_within_tag(tag: &str, wanted: &str) -> bool {
    let [tag, wanted] = [tag, wanted].map(|it| PathKey::of(it.trim_start_matches('#')));
    let rest = tag.as_str().strip_prefix(wanted.as_str());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn is_in_folder(file: &VaultPath, folder: &str) -> bool {
    let folder = folder.trim_matches('/');
    let wanted = PathKey::of(folder);
    let own = PathKey::of(file.folder());
    let rest = own.as_str().strip_prefix(wanted.as_str());
    folder.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
