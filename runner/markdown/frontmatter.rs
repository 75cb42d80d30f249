//! Finds a note's frontmatter and reads its properties, tags, aliases and links.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::blocks::Layout;
use super::inline::{self, is_tag};
use super::lines::{LineIndex, lines_in, text_start};
use super::link::{Link, LinkPlace, LinkSyntax};
use super::yaml::{self, YamlError};
use super::yaml_layout::quoted_scalars;

/// A note's properties, in their written order.
pub(crate) type Properties = serde_json::Map<String, Value>;

/// Where the frontmatter lies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frontmatter {
    /// With both fences and the last line ending.
    pub(crate) range: Range<usize>,
    /// Between the fences.
    pub yaml: Range<usize>,
}

/// The block between `---` on the first line and the next `---` at the start of a line.
pub fn frontmatter(text: &str) -> Option<Frontmatter> {
    let start = text_start(text);
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = lines_in(text, start..text.len());
    let opening = lines.next().filter(|line| is_fence(line.text))?;
    let closing = lines.find(|line| is_fence(line.text))?;
    Some(Frontmatter {
        range: start..closing.next,
        yaml: opening.next..closing.start,
    })
}

/// The frontmatter with its fences, and the rest of the note.
pub(crate) fn split_frontmatter(text: &str) -> (&str, &str) {
    text.split_at(frontmatter(text).map_or(0, |block| block.range.end))
}

/// A note's properties. One whose frontmatter cannot be read has none.
pub(crate) fn properties_of(text: &str) -> Properties {
    let properties = frontmatter(text).and_then(|block| block.properties(text).ok());
    properties.unwrap_or_default()
}

impl Frontmatter {
    /// The properties, or an error whose line counts from the top of the note.
    pub fn properties(&self, text: &str) -> Result<Properties, YamlError> {
        read_properties(&text[self.yaml.clone()]).map_err(|error| YamlError {
            line: error.line + 1,
            ..error
        })
    }
}

pub(super) fn read_properties(source: &str) -> Result<Properties, YamlError> {
    match yaml::to_json(yaml::parse(source)?) {
        Value::Object(properties) => Ok(properties),
        Value::Null => Ok(Properties::new()),
        _ => Err(YamlError::whole("expected lines of the form `name: value`")),
    }
}

/// A property by name. Like Obsidian, this ignores case unless the exact name is present.
pub(crate) fn property<'a>(properties: &'a Properties, name: &str) -> Option<(&'a str, &'a Value)> {
    let is_called = |key: &str| match key.is_ascii() && name.is_ascii() {
        true => key.eq_ignore_ascii_case(name),
        false => key.to_lowercase() == name.to_lowercase(),
    };
    properties
        .get_key_value(name)
        .or_else(|| properties.iter().find(|(key, _)| is_called(key)))
        .map(|(key, value)| (key.as_str(), value))
}

fn texts<'a>(properties: &'a Properties, name: &str) -> impl Iterator<Item = &'a str> {
    let values = match property(properties, name) {
        Some((_, Value::Array(items))) => items.as_slice(),
        Some((_, single)) => std::slice::from_ref(single),
        None => &[],
    };
    values
        .iter()
        .filter_map(Value::as_str)
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// The tags in the `tags` property, without `#`. `tags: a, b` holds none, as in Obsidian.
pub fn tags_of(properties: &Properties) -> Vec<String> {
    let names = texts(properties, "tags").map(|tag| tag.strip_prefix('#').unwrap_or(tag));
    names
        .filter(|name| is_tag(name))
        .map(str::to_owned)
        .collect()
}

/// The names in the `aliases` property.
pub(crate) fn aliases_of(properties: &Properties) -> Vec<String> {
    texts(properties, "aliases").map(str::to_owned).collect()
}

/// The quoted values that consist of one link.
pub(super) fn links(text: &str, block: &Frontmatter, properties: &Properties) -> Vec<Link> {
    let mut owners: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, value) in properties.iter().rev() {
        collect_bracketed(value, &mut |found| {
            owners.entry(found).or_default().push(name)
        });
    }
    if owners.is_empty() {
        return Vec::new();
    }
    let as_link = |quoted: Range<usize>| {
        let inner = quoted.start + 1..quoted.end - 1;
        let written = &text[inner.clone()];
        let value = if written.contains(['\\', '\'', '\n']) {
            yaml::parse(&text[quoted.clone()])
                .ok()?
                .as_str()?
                .to_owned()
        } else {
            written.to_owned()
        };
        let name = owners.get_mut(value.as_str())?.pop()?.to_owned();
        let place = LinkPlace::Property {
            name,
            single_quoted: text[quoted].starts_with('\''),
        };
        // Ranges come from the text as written, meaning from the text with YAML's escapes undone.
        let Link { target, label, .. } = Link::whole(&value, 0..value.len())?;
        Some(Link {
            target,
            label,
            place,
            ..Link::whole(text, inner)?
        })
    };
    quoted_scalars(text, block.yaml.clone())
        .into_iter()
        .filter_map(as_link)
        .collect()
}

/// What would be links if the frontmatter were valid: its wikilinks, and quoted markdown links.
pub(crate) fn stray_links(text: &str) -> Vec<Link> {
    let Some(block) = frontmatter(text).filter(|block| block.properties(text).is_err()) else {
        return Vec::new();
    };
    let above = &text[..block.yaml.end];
    let lines = &LineIndex::new(above);
    let mut links = inline::scan(above, block.yaml.start, &Layout::default(), lines).wikilinks;
    let quoted = quoted_scalars(text, block.yaml.clone()).into_iter();
    let whole = quoted.filter_map(|quoted| Link::whole(text, quoted.start + 1..quoted.end - 1));
    links.extend(whole.filter(|link| link.syntax != LinkSyntax::Wiki));
    links.sort_by_key(|link| link.range.start);
    links
}

fn collect_bracketed<'a>(value: &'a Value, found: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) if text.starts_with('[') => found(text),
        Value::Array(items) => items.iter().for_each(|item| collect_bracketed(item, found)),
        Value::Object(entries) => entries
            .values()
            .for_each(|item| collect_bracketed(item, found)),
        _ => {}
    }
}
