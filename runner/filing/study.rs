//! Reads a note for what it says and how it is filed.

use serde::{Deserialize, Serialize};

use super::features::{HashedFeature, NoteParts, PackedFeatures, words_in_order};
use super::field::items;
use super::{FilingField, Topic};
use crate::catalog::{Entry, LinkName, NoteId, NoteMeta, fingerprint};
use crate::changes::View;
use crate::markdown::{self, SHORTEST_BLOB};
use crate::vault::{Hash, VaultPath};

/// Room for all the words that count, in any script, and for some data between them.
const LONGEST_BODY: usize = 12_000;
/// A longer value is prose.
pub(super) const LONGEST_VALUE: usize = 200;
pub(super) const MOST_VALUES: usize = 30;

pub(super) struct Studied {
    pub id: NoteId,
    /// The [`version`] that was read.
    pub version: Hash,
    /// For each topic of the syllabus.
    pub answers: Vec<FieldValues>,
    pub features: PackedFeatures,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FieldValues(pub Vec<String>, pub ValueForm);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum ValueForm {
    Single,
    List,
}

/// Changes with the note's content and its path.
pub(super) fn version(entry: &Entry) -> Hash {
    Hash::of([&entry.hash.to_bytes(), entry.path.as_str().as_bytes()].concat())
}

/// `None` if the note has changed since the snapshot, and so may have become private.
pub(super) fn text_of(view: &View, entry: &Entry) -> Option<String> {
    let bytes = view.vault().read(&entry.path).ok()??;
    let is_same = fingerprint(&entry.path, &bytes) == entry.hash;
    String::from_utf8(bytes).ok().filter(|_| is_same)
}

pub(super) fn study(
    view: &View,
    entry: &Entry,
    meta: &NoteMeta,
    topics: &[Topic],
) -> Option<Studied> {
    let (path, text) = (&entry.path, text_of(view, entry)?);
    let answer = |Topic { field, .. }: &Topic| {
        let mut values = field.values(path, meta);
        values.truncate(MOST_VALUES);
        if *field != FilingField::Folder {
            (values.iter_mut()).for_each(|it| it.truncate(it.floor_char_boundary(LONGEST_VALUE)));
        }
        FieldValues(
            values,
            if field.is_list_in(meta) {
                ValueForm::List
            } else {
                ValueForm::Single
            },
        )
    };
    let in_properties = meta.links.iter().filter(|link| link.property.is_some());
    let filed_under = (path.folder().rsplit('/').take(1))
        .chain(meta.tags.iter().map(String::as_str))
        .chain(in_properties.map(|link| link.path()));
    let features = features(path.stem(), &text, meta, filed_under.take(8).collect());
    Some(Studied {
        id: entry.id,
        version: version(entry),
        answers: topics.iter().map(answer).collect(),
        features: PackedFeatures::new(&features),
    })
}

/// Of a note that is yet to be filed. `name` may be empty.
pub(super) fn features_of_new(name: &str, path: &VaultPath, text: &str) -> Vec<HashedFeature> {
    let text = beginning(text);
    let meta = if path.is_note() {
        markdown::parse(text).into()
    } else {
        NoteMeta::default()
    };
    features(name, text, &meta, Vec::new())
}

/// Those of the name, and those of the body.
pub(super) fn words_of_new(name: &str, text: &str) -> [Vec<HashedFeature>; 2] {
    [name, body(text)].map(words_in_order)
}

fn features(name: &str, text: &str, meta: &NoteMeta, filed_under: Vec<&str>) -> Vec<HashedFeature> {
    let in_body = meta.links.iter().filter(|link| link.property.is_none());
    let names = [name].into_iter().chain(in_body.map(|link| link.path()));
    let mut properties: Vec<_> = (meta.tags.iter())
        .map(|tag| format!("#{}", tag.to_lowercase()))
        .collect();
    for (name, value) in &meta.properties {
        let (name, values) = (name.to_lowercase(), items(value));
        let words = values.iter().filter(|it| !it.starts_with(char::is_numeric));
        properties.extend(
            words
                .take(5)
                .map(|it| format!("{name}:{}", it.to_lowercase())),
        );
        properties.push(name);
    }
    let wording = NoteParts {
        name,
        body: &markdown::without_encoded_data(body(text), SHORTEST_BLOB, |_| String::new()),
        filed_under,
        links: (names.filter(|name| !name.is_empty()))
            .map(|name| LinkName::of(name).as_str().to_owned())
            .collect(),
        properties,
    };
    wording.features()
}

/// The properties, and as much of the rest as counts.
pub(super) fn beginning(text: &str) -> &str {
    &text[..text.floor_char_boundary(body_start(text) + LONGEST_BODY)]
}

fn body(text: &str) -> &str {
    beginning(text)[body_start(text)..].trim_start_matches('\u{feff}')
}

fn body_start(text: &str) -> usize {
    markdown::split_frontmatter(text).0.len()
}

/// A note as it might have been before it was filed: with no properties and no tags.
pub fn without_answers(text: &str) -> String {
    let parsed = markdown::parse(text);
    let tags = parsed.tags.into_iter().map(|tag| tag.range);
    let cuts = std::iter::once(0..parsed.body_start).chain(tags);
    let rest = markdown::splice(text, cuts.map(|cut| (cut, String::new())).collect());
    rest.trim().to_owned()
}
