//! What a note says, apart from how it was saved.
//!
//! Line endings, a byte order mark, Unicode form, the order and YAML style of properties, and the
//! properties that plugins stamp on every save are no part of its content. Nor does the Linter's
//! restyling make another version of it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::gist::Gist;
use super::meta::NoteMeta;
use crate::markdown::plugins::{CREATION_STAMPS, TITLE_PROPERTY};
use crate::markdown::{self, Properties, PropertyEdit, composed, is_in_one_form};
use crate::vault::Hash;

const USUAL_STAMPS: &[&str] = &[
    "updated",
    "updated at",
    "updated on",
    "date updated",
    "updated date",
    "last updated",
    "modified",
    "modified at",
    "modified on",
    "date modified",
    "modified date",
    "modification date",
    "last modified",
    "lastmod",
];

/// The names of the properties that are not content. Case, spaces, `-` and `_` do not matter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stamps(BTreeSet<String>);

/// A note reduced to hashes, with every property apart, so that it can be compared under any [`Stamps`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    body: Hash,
    gist: Gist,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    properties: BTreeMap<String, u32>,
}

impl Default for Stamps {
    fn default() -> Self {
        USUAL_STAMPS.iter().collect()
    }
}

impl<S: AsRef<str>> FromIterator<S> for Stamps {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut stamps = Self(BTreeSet::new());
        stamps.extend(names);
        stamps
    }
}

impl<S: AsRef<str>> Extend<S> for Stamps {
    fn extend<I: IntoIterator<Item = S>>(&mut self, names: I) {
        self.0
            .extend(names.into_iter().map(|name| folded(name.as_ref())));
    }
}

impl Stamps {
    pub(crate) fn covers(&self, property: &str) -> bool {
        self.0.contains(&folded(property))
    }

    /// Equal for two texts that have the same content.
    pub(crate) fn content_hash(&self, text: &str) -> Hash {
        Content::of(text).hash(self)
    }

    /// The edit that gives the stamps of `before` the values that they have in `after`, if any differs.
    pub(crate) fn changed(&self, before: &str, after: &str) -> Option<PropertyEdit> {
        let (old, mut set) = (split(before).0, split(after).0);
        set.retain(|name, value| self.covers(name) && old.get(name).is_some_and(|it| it != value));
        (!set.is_empty()).then(|| PropertyEdit {
            set,
            ..PropertyEdit::default()
        })
    }
}

impl Content {
    pub fn of(text: &str) -> Self {
        let (properties, body) = split(text);
        Self::of_parts(&properties, body)
    }

    pub(crate) fn is_that_of(&self, text: &str, stamps: &Stamps) -> bool {
        self.hash(stamps) == stamps.content_hash(text)
    }

    /// Spares parsing the properties of `text` a second time.
    pub(super) fn of_parsed(text: &str, meta: &NoteMeta) -> Self {
        let block = markdown::frontmatter(text).filter(|_| meta.frontmatter_error.is_none());
        let body = &text[block.map_or(0, |block| block.range.end)..];
        Self::of_parts(&meta.properties, body)
    }

    /// Frontmatter that cannot be read belongs to `body`.
    fn of_parts(properties: &Properties, body: &str) -> Self {
        let body = body.trim_start_matches(['\u{feff}', '\r', '\n']).trim_end();
        let body = match body.contains('\r') {
            true => Cow::Owned(markdown::with_line_ending(body, "\n")),
            false => Cow::Borrowed(body),
        };
        Self {
            body: Hash::of(&*composed(&body)),
            gist: Gist::of(&body),
            properties: (properties.iter())
                .map(|(name, value)| (composed(name).into_owned(), number(value)))
                .collect(),
        }
    }

    /// The properties and fields in which the note called `stem` differs from `earlier`, if it
    /// says the same otherwise. What the Linter adds once does not count.
    pub(super) fn properties_changed_since(
        &self,
        earlier: &Self,
        stamps: &Stamps,
        stem: &str,
    ) -> Option<Vec<String>> {
        let is_the_linters = |name: &str| {
            let is_creation = CREATION_STAMPS.iter().any(|it| folded(it) == folded(name));
            (is_creation && !earlier.properties.contains_key(name))
                || (name == TITLE_PROPERTY
                    && self.properties.get(name) == Some(&number(&stem.into())))
        };
        let changed = differing(&self.properties, &earlier.properties)
            .filter(|name| !is_the_linters(name))
            .chain(differing(&self.gist.fields, &earlier.gist.fields))
            .filter(|name| !stamps.covers(name));
        (self.gist.says_the_same(&earlier.gist, stem))
            .then(|| Vec::from_iter(BTreeSet::from_iter(changed.cloned())))
    }

    fn hash(&self, stamps: &Stamps) -> Hash {
        with_values(self.body, &self.properties, stamps)
    }

    /// Like its hash, but the same after restyling.
    pub(super) fn version(&self, stamps: &Stamps) -> Hash {
        let body = with_values(self.gist.hash(), &self.gist.fields, stamps);
        with_values(body, &self.properties, stamps)
    }
}

fn with_values(text: Hash, values: &BTreeMap<String, u32>, stamps: &Stamps) -> Hash {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&text.to_bytes());
    for (name, value) in values.iter().filter(|(name, _)| !stamps.covers(name)) {
        hasher.update(&Hash::of(name).to_bytes());
        hasher.update(&value.to_be_bytes());
    }
    hasher.finalize().into()
}

fn differing<'a>(
    one: &'a BTreeMap<String, u32>,
    other: &'a BTreeMap<String, u32>,
) -> impl Iterator<Item = &'a String> {
    (one.keys().chain(other.keys())).filter(|name| one.get(*name) != other.get(*name))
}

pub(super) fn number(value: &Value) -> u32 {
    let [a, b, c, d, ..] = Hash::of(plain(value).to_string()).to_bytes();
    u32::from_be_bytes([a, b, c, d])
}

fn folded(name: &str) -> String {
    let mut letters = composed(name).into_owned();
    letters.retain(|c| !matches!(c, ' ' | '-' | '_'));
    if !is_in_one_form(&letters) {
        return letters.chars().flat_map(char::to_lowercase).collect();
    }
    letters.make_ascii_lowercase();
    letters
}

fn split(text: &str) -> (Properties, &str) {
    markdown::frontmatter(text)
        .and_then(|block| Some((block.properties(text).ok()?, &text[block.range.end..])))
        .unwrap_or((Properties::new(), text))
}

/// Without what a formatter changes: quotes, brackets round one value, and how nothing is spelled.
fn plain(value: &Value) -> Value {
    match value {
        Value::Null => "".into(),
        Value::Array(items) => match items.as_slice() {
            [] => "".into(),
            [only] => plain(only),
            _ => items.iter().map(plain).collect(),
        },
        Value::Object(fields) => {
            let sorted: BTreeMap<_, _> = fields.iter().collect();
            let fields = sorted.into_iter();
            fields.map(|(name, value)| (name, plain(value))).collect()
        }
        Value::String(text) => composed(text.trim()).into(),
        scalar => scalar.to_string().into(),
    }
}
