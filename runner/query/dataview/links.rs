//! Links as Dataview holds them. One that is read from a note has its file's whole path, and says
//! so by having a `from`; one that is typed in a query stays as it was typed.

use std::borrow::Cow;

use crate::catalog::LinkRef;
use crate::markdown::plugins::is_name_char;
use crate::query::{Datum, Inquiry, NoteLink};
use crate::vault::VaultPath;

pub(crate) fn to(target: &str) -> NoteLink {
    let link = NoteLink::to(target);
    let subpath = link.subpath.map(|subpath| match subpath.starts_with('^') {
        true => subpath,
        false => heading(subpath.split('#').next().unwrap_or_default()),
    });
    NoteLink { subpath, ..link }
}

/// A heading without its punctuation.
pub(crate) fn heading(text: &str) -> String {
    let words = text.split(|c| !is_name_char(c));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ")
}

/// With the labels that Obsidian shows, and the embeds last.
pub(crate) fn labelled(written: impl Iterator<Item = LinkRef>) -> Vec<NoteLink> {
    let link = |link: LinkRef| {
        let parts = link.target.split('#').filter(|part| !part.is_empty());
        let shown = || parts.collect::<Vec<_>>().join(" > ");
        NoteLink {
            display: Some(link.label.unwrap_or_else(shown)),
            embed: link.embed,
            ..to(&link.target)
        }
    };
    let mut links: Vec<NoteLink> = written.map(link).collect();
    links.sort_by_key(|link| link.embed);
    links
}

pub(crate) fn of_file(file: &VaultPath) -> NoteLink {
    NoteLink {
        path: file.to_string(),
        from: Some(file.clone()),
        ..NoteLink::default()
    }
}

pub(crate) fn resolved(link: NoteLink, inquiry: &Inquiry) -> NoteLink {
    match inquiry.resolve(&link) {
        Some(file) => NoteLink {
            path: file.to_string(),
            from: Some(file),
            ..link
        },
        None => link,
    }
}

/// Resolves the links in a value that was read from `note`.
pub(crate) fn resolved_in(value: Datum, note: &VaultPath, inquiry: &Inquiry) -> Datum {
    match value {
        Datum::Link(link) => resolved(NoteLink::clone(&link).standing_in(note), inquiry).into(),
        Datum::List(items) => (items.iter().cloned())
            .map(|item| resolved_in(item, note, inquiry))
            .collect(),
        other => other,
    }
}

/// The path by which links are compared.
pub(crate) fn destination<'a>(link: &'a NoteLink, inquiry: &Inquiry) -> Cow<'a, str> {
    let file = link.from.is_none().then(|| inquiry.resolve(link)).flatten();
    file.map_or(Cow::from(&link.path), |file| file.to_string().into())
}

/// `file`, `header` or `block`, with the heading or the block's id.
pub(crate) fn place(link: &NoteLink) -> (&'static str, Option<&str>) {
    match link.subpath.as_deref() {
        None => ("file", None),
        Some(subpath) => match subpath.strip_prefix('^') {
            Some(id) => ("block", Some(id)),
            None => ("header", Some(subpath)),
        },
    }
}

pub(crate) fn label(link: &NoteLink) -> String {
    let name = link.path.rsplit('/').next().unwrap_or_default();
    let title = name.strip_suffix(".md").unwrap_or(name);
    match (link.display.as_deref(), place(link).1) {
        (Some(display), _) if !display.is_empty() => display.to_owned(),
        (_, Some(subpath)) => format!("{title} > {subpath}"),
        (_, None) => title.to_owned(),
    }
}

/// As an owner would write it: without `.md`, and with a label only where that says more.
pub(crate) fn for_reader(link: &NoteLink) -> NoteLink {
    let path = link.path.strip_suffix(".md").unwrap_or(&link.path);
    NoteLink {
        path: path.to_owned(),
        display: Some(label(link)).filter(|label| label != path),
        ..link.clone()
    }
}
