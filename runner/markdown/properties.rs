//! Sets and removes properties and tags, keeping comments, order, quoting and list style.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::edit::splice;
use super::error::EditError;
use super::flow::{Flow, FlowItem};
use super::frontmatter::{Properties, frontmatter, property, read_properties};
use super::inline::is_tag;
use super::lines::{line_ending, text_start};
use super::scalar;
use super::yaml_layout::{self, YamlEntry};

/// A change to a note's frontmatter, made in the order of the fields. Names and tags ignore case.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PropertyEdit {
    pub set: Properties,
    pub remove: Vec<String>,
    pub add_tags: Vec<String>,
    pub remove_tags: Vec<String>,
}

impl PropertyEdit {
    pub(crate) fn is_empty(&self) -> bool {
        self.set.is_empty()
            && self.remove.is_empty()
            && self.add_tags.is_empty()
            && self.remove_tags.is_empty()
    }
}

/// Applies `edit`. Frontmatter is added when needed, and taken out once nothing is left in it.
pub fn edit_properties(text: &str, edit: &PropertyEdit) -> Result<String, EditError> {
    let block = frontmatter(text);
    let ending = line_ending(text);
    let (original, properties) = match &block {
        Some(block) => (
            &text[block.yaml.clone()],
            block
                .properties(text)
                .map_err(EditError::BrokenFrontmatter)?,
        ),
        None if text[text_start(text)..].starts_with("---\r") && !text.contains('\n') => {
            return Err(EditError::BareCarriageReturns);
        }
        None => ("", Properties::new()),
    };
    let mut document = PropertyBlock {
        source: original.to_owned(),
        properties,
        ending,
    };
    for (name, value) in &edit.set {
        document.change(name, Some(value))?;
    }
    for name in &edit.remove {
        document.change(name, None)?;
    }
    if let Some(tags) = edited_tags(&document.properties, edit)? {
        document.change("tags", Some(&tags))?;
    }
    let (source, start) = (document.source, text_start(text));
    let replacement = match block {
        _ if source == original => return Ok(text.to_owned()),
        None => (start..start, format!("---{ending}{source}---{ending}")),
        // A body that opens with a rule would take the place of the frontmatter.
        Some(block) if source.is_empty() && frontmatter(&text[block.range.end..]).is_none() => {
            (block.range, source)
        }
        Some(block) => (block.yaml, source),
    };
    Ok(splice(text, vec![replacement]))
}

/// Gives the property `old` a name that the note does not have yet. Its value stays as it is written.
pub(super) fn rename_key(text: &str, old: &str, new: &str) -> Result<String, EditError> {
    let entangled = || EditError::EntangledProperty(old.to_owned());
    let block = frontmatter(text).ok_or_else(entangled)?;
    let source = &text[block.yaml.clone()];
    let key = match Flow::read(source, 0..source.len()) {
        Some(mapping) => {
            (mapping.member(old)).map(|(at, value)| mapping.items[at].start..value.start)
        }
        None => (yaml_layout::entries(source)
            .iter()
            .find(|entry| entry.key == old))
        .map(|entry| entry.lines.start + entry.indent..entry.colon_end),
    };
    let key = key.ok_or_else(entangled)?;
    let written = source[key.clone()]
        .trim_end()
        .trim_end_matches(':')
        .trim_end();
    let edit = (
        key.start..key.start + written.len(),
        scalar::string(new, written),
    );
    let renamed = splice(source, vec![edit]);
    let mut expected = read_properties(source).map_err(EditError::BrokenFrontmatter)?;
    let value = expected.remove(old).unwrap_or_default();
    expected.insert(new.to_owned(), value);
    match read_properties(&renamed) == Ok(expected) {
        true => Ok(splice(text, vec![(block.yaml, renamed)])),
        false => Err(entangled()),
    }
}

/// The items of a `tags` property.
pub(super) fn tag_list(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.clone(),
        // Obsidian no longer reads `tags: a, b`, but its author meant two tags.
        Value::String(text) => text
            .split([',', ' '])
            .filter(|tag| !tag.is_empty())
            .map(Value::from)
            .collect(),
        other => vec![other.clone()],
    }
}

/// The new value of `tags`, if it changes.
fn edited_tags(properties: &Properties, edit: &PropertyEdit) -> Result<Option<Value>, EditError> {
    let bare = |tag: &str| tag.trim().trim_start_matches('#').to_owned();
    let same = |item: &Value, tag: &str| {
        item.as_str()
            .is_some_and(|item| bare(item).to_lowercase() == bare(tag).to_lowercase())
    };
    let before = property(properties, "tags").map_or_else(Vec::new, |(_, value)| tag_list(value));
    let mut tags = before.clone();
    for tag in &edit.add_tags {
        if !is_tag(&bare(tag)) {
            return Err(EditError::InvalidTag(tag.clone()));
        }
        if !tags.iter().any(|item| same(item, tag)) {
            tags.push(bare(tag).into());
        }
    }
    tags.retain(|item| !edit.remove_tags.iter().any(|tag| same(item, tag)));
    Ok((tags != before).then_some(Value::Array(tags)))
}

/// Frontmatter text and what it means, kept in step.
struct PropertyBlock {
    source: String,
    properties: Properties,
    ending: &'static str,
}

type Splices = Vec<(Range<usize>, String)>;

impl PropertyBlock {
    /// Sets one property, or with no value removes it, then confirms that nothing else changed.
    fn change(&mut self, name: &str, value: Option<&Value>) -> Result<(), EditError> {
        if name.trim().is_empty() || name.contains(char::is_control) {
            return Err(EditError::InvalidName);
        }
        let existing = property(&self.properties, name);
        let old = existing.map(|(_, value)| value);
        if old == value {
            return Ok(());
        }
        let name = existing.map_or(name, |(key, _)| key).to_owned();
        let splices = match Flow::read(&self.source, 0..self.source.len()) {
            Some(mapping) => {
                vec![mapping.set(&name, value.map(|value| scalar::in_flow(value, "\"")))]
            }
            None => self.change_block(&name, old, value),
        };
        let mut expected = self.properties.clone();
        match value {
            Some(value) => expected.insert(name.clone(), value.clone()),
            None => expected.shift_remove(&name),
        };
        let source = splice(&self.source, splices);
        match read_properties(&source) {
            Ok(properties) if properties == expected => {
                (self.source, self.properties) = (source, properties)
            }
            Err(error) if source.len() > super::yaml::MAX_BYTES => {
                return Err(EditError::WouldBreakFrontmatter(error));
            }
            _ => return Err(EditError::EntangledProperty(name)),
        }
        Ok(())
    }

    fn change_block(&self, name: &str, old: Option<&Value>, value: Option<&Value>) -> Splices {
        let entries = yaml_layout::entries(&self.source);
        let indent = " ".repeat(entries.first().map_or(0, |entry| entry.indent));
        match (entries.iter().find(|entry| entry.key == name), value) {
            (Some(entry), Some(value)) => self
                .change_list(entry, old, value)
                .unwrap_or_else(|| self.change_value(entry, value, &indent)),
            (Some(entry), None) => vec![(entry.lines.clone(), String::new())],
            (None, Some(value)) => {
                let written = scalar::after_colon(value, &indent, self.ending);
                let end = self.source.len();
                vec![(
                    end..end,
                    format!(
                        "{indent}{}:{written}{}",
                        scalar::string(name, ""),
                        self.ending
                    ),
                )]
            }
            (None, None) => Vec::new(),
        }
    }

    /// Replaces a whole value, keeping any comment on the key's line.
    fn change_value(&self, entry: &YamlEntry, value: &Value, indent: &str) -> Splices {
        let head = &self.source[entry.head.clone()];
        let written = match value {
            Value::String(text) => format!(" {}", scalar::string(text, head)),
            _ => scalar::after_colon(value, indent, self.ending),
        };
        let below = entry.first_line_end..entry.end;
        match written.strip_prefix(' ') {
            Some(inline) if !head.is_empty() => vec![
                (entry.head.clone(), inline.to_owned()),
                (below, String::new()),
            ],
            inline => {
                let has_comment = self.source[entry.head.end..entry.first_line_end].contains('#');
                let on_line = entry.colon_end..if has_comment {
                    entry.head.end
                } else {
                    entry.first_line_end
                };
                match inline {
                    Some(_) => vec![(on_line, written), (below, String::new())],
                    None => vec![(on_line, String::new()), (below, written)],
                }
            }
        }
    }

    /// Turns one list into another, leaving the items that stay as they are written.
    fn change_list(&self, entry: &YamlEntry, old: Option<&Value>, new: &Value) -> Option<Splices> {
        let (old, new) = (old?.as_array()?, new.as_array()?);
        let steps = align(old, new);
        if let Some(list) = Flow::read(&self.source, entry.colon_end..entry.end) {
            let like = list
                .items
                .last()
                .map_or("", |item| &self.source[item.clone()]);
            let items = steps
                .iter()
                .map(|step| step.map(|value| scalar::in_flow(value, like_for(value, like))));
            return (list.items.len() == old.len()).then(|| vec![list.rewrite(items)]);
        }
        let items = yaml_layout::block_items(&self.source, entry.first_line_end..entry.lines.end);
        if items.len() != old.len() || (new.is_empty() && !entry.head.is_empty()) {
            return None;
        }
        let (indent, like) = self.source[items.last()?.clone()].split_once('-')?;
        let mut splices = Splices::new();
        if new.is_empty() {
            splices.push((entry.colon_end..entry.colon_end, " []".to_owned()));
        }
        let new_holds_twice = |value| new.iter().filter(|item| *item == value).count() > 1;
        let (mut at, mut next) = (items[0].start, 0);
        for step in steps {
            match step {
                FlowItem::Keep(index) => {
                    splices.extend(
                        items[next..index]
                            .iter()
                            .map(|gone| (gone.clone(), String::new())),
                    );
                    (at, next) = (items[index].end, index + 1);
                }
                FlowItem::Add(value) | FlowItem::Replace(_, value) => {
                    let lines = match old.iter().position(|item| item == value) {
                        // An item that only changes places takes its quotes and its comment along.
                        Some(index) if !new_holds_twice(value) => {
                            self.source[items[index].clone()].to_owned()
                        }
                        _ => {
                            let written = scalar::inline(value, like_for(value, like.trim_start()));
                            format!("{indent}- {written}{}", self.ending)
                        }
                    };
                    splices.push((at..at, lines));
                }
            }
        }
        splices.extend(
            items[next..]
                .iter()
                .map(|gone| (gone.clone(), String::new())),
        );
        Some(splices)
    }
}

/// A new item copies its neighbour's quotes only where those were a choice: a link must have them.
fn like_for<'a>(value: &Value, neighbour: &'a str) -> &'a str {
    let is_link = value.as_str().is_some_and(|text| text.starts_with('['));
    if neighbour
        .get(1..2)
        .is_some_and(|first| "[#".contains(first))
        && !is_link
    {
        ""
    } else {
        neighbour
    }
}

fn align<'a>(old: &[Value], new: &'a [Value]) -> Vec<FlowItem<&'a Value>> {
    let mut next = 0;
    let step = |value| match old[next..].iter().position(|item| item == value) {
        Some(skipped) => {
            next += skipped + 1;
            FlowItem::Keep(next - 1)
        }
        None => FlowItem::Add(value),
    };
    new.iter().map(step).collect()
}
