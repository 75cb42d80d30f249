//! Adds, changes and removes the nodes and edges of a JSON Canvas, leaving the rest byte for byte.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Canvas;
use crate::markdown::edit::splice;
use crate::markdown::flow::{Flow, FlowItem};
use crate::markdown::lines::{line_ending, text_start};

type Object = Map<String, Value>;

const EMPTY: &str = "{\n\t\"nodes\":[],\n\t\"edges\":[]\n}";
/// Each node's type, and the member that it needs.
const NODE_TYPES: [(&str, &str); 4] = [
    ("text", "text"),
    ("file", "file"),
    ("link", "url"),
    ("group", "label"),
];
const SIDES: &[&str] = &["top", "right", "bottom", "left"];
const ENDS: &[&str] = &["none", "arrow"];
const CARD_WIDTH: i64 = 400;
const CARD_HEIGHT: i64 = 240;
const GAP: i64 = 80;
const CARDS_PER_ROW: i64 = 4;

/// A node or edge whose `id` exists is changed, where `null` removes a member. Any other is added.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct CanvasEdit {
    pub(crate) nodes: Vec<Object>,
    pub(crate) edges: Vec<Object>,
    /// Ids of nodes and edges. A node takes its edges with it.
    pub(crate) remove: Vec<String>,
}

/// A canvas's text after an edit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EditedCanvas {
    pub text: String,
    /// The ids of the new nodes, then of the new edges.
    pub(crate) added: Vec<String>,
}

/// Why an edit to a canvas was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CanvasError {
    #[error("it is not a valid canvas ({0}), so it is left alone")]
    Invalid(String),
    #[error("there is no node or edge \"{0:.60}\"; read the canvas for its ids")]
    UnknownId(String),
    #[error("\"{id:.60}\": {problem}")]
    BadItem { id: String, problem: String },
}

/// Edits a canvas; blank text is an empty one. New nodes with no position go in rows below the rest.
pub fn edit_canvas(text: &str, edit: &CanvasEdit) -> Result<EditedCanvas, CanvasError> {
    let text = if text[text_start(text)..].trim().is_empty() {
        EMPTY
    } else {
        text
    };
    let before =
        Canvas::<Object>::parse(text).map_err(|error| CanvasError::Invalid(error.to_string()))?;
    let mut ids: HashSet<String> = before
        .nodes
        .iter()
        .chain(&before.edges)
        .map(|item| id_of(item).to_owned())
        .collect();
    if let Some(unknown) = edit.remove.iter().find(|id| !ids.contains(*id)) {
        return Err(CanvasError::UnknownId(unknown.clone()));
    }
    let removed: HashSet<&str> = edit.remove.iter().map(String::as_str).collect();

    let mut nodes = merge(&before.nodes, &edit.nodes, &mut ids, &removed)?;
    complete_new_nodes(&mut nodes, before.nodes.len());
    let mut edges = merge(&before.edges, &edit.edges, &mut ids, &removed)?;
    let node_ids: HashSet<&str> = nodes
        .iter()
        .map(id_of)
        .filter(|id| !removed.contains(id))
        .collect();
    changed(&before.nodes, &nodes).try_for_each(|node| check(node, node_problem(node)))?;
    changed(&before.edges, &edges)
        .try_for_each(|edge| check(edge, edge_problem(edge, &node_ids)))?;

    let is_gone = |item: &Object| {
        ["id", "fromNode", "toNode"].iter().any(|key| {
            item.get(*key)
                .and_then(Value::as_str)
                .is_some_and(|id| removed.contains(id))
        })
    };
    let unreadable = || CanvasError::Invalid("its layout is not understood".to_owned());
    let text = write_list(text, "nodes", &before.nodes, &nodes, &is_gone).ok_or_else(unreadable)?;
    let text =
        write_list(&text, "edges", &before.edges, &edges, &is_gone).ok_or_else(unreadable)?;
    let added = nodes[before.nodes.len()..]
        .iter()
        .chain(&edges[before.edges.len()..])
        .map(|item| id_of(item).to_owned())
        .collect();

    nodes.retain(|node| !is_gone(node));
    edges.retain(|edge| !is_gone(edge));
    Canvas::<Object>::parse(&text)
        .is_ok_and(|after| after.nodes == nodes && after.edges == edges)
        .then_some(EditedCanvas { text, added })
        .ok_or_else(unreadable)
}

fn id_of(item: &Object) -> &str {
    item.get("id").and_then(Value::as_str).unwrap_or_default()
}

fn changed<'a>(before: &'a [Object], after: &'a [Object]) -> impl Iterator<Item = &'a Object> {
    after
        .iter()
        .enumerate()
        .filter(|(index, item)| before.get(*index) != Some(item))
        .map(|(_, item)| item)
}

/// The old items with their changes, then the new ones.
fn merge(
    old: &[Object],
    changes: &[Object],
    ids: &mut HashSet<String>,
    removed: &HashSet<&str>,
) -> Result<Vec<Object>, CanvasError> {
    let mut items = old.to_vec();
    let mut positions: HashMap<String, usize> = (0..)
        .zip(old)
        .map(|(index, item)| (id_of(item).to_owned(), index))
        .collect();
    for change in changes {
        let mut change = change.clone();
        // Models number their nodes, but ids are text.
        for key in ["id", "fromNode", "toNode"] {
            if let Some(id) = change.get_mut(key).filter(|id| id.is_number()) {
                *id = id.to_string().into();
            }
        }
        let id = match id_of(&change) {
            "" => blake3::hash(format!("{}{}", ids.len(), Value::from(change.clone())).as_bytes())
                .to_hex()[..16]
                .to_owned(),
            given => given.to_owned(),
        };
        if removed.contains(id.as_str())
            || (!positions.contains_key(&id) && !ids.insert(id.clone()))
        {
            return Err(CanvasError::BadItem {
                id,
                problem: "this id is being removed, or is in use by the other kind of item"
                    .to_owned(),
            });
        }
        let index = *positions.entry(id.clone()).or_insert_with(|| {
            items.push(Object::from_iter([("id".to_owned(), id.into())]));
            items.len() - 1
        });
        for (key, value) in change.into_iter().filter(|(key, _)| key != "id") {
            match value {
                Value::Null => items[index].shift_remove(&key),
                value => items[index].insert(key, value),
            };
        }
    }
    Ok(items)
}

fn complete_new_nodes(nodes: &mut [Object], first_new: usize) {
    let number = |node: &Object, key: &str| {
        node.get(key)
            .and_then(Value::as_f64)
            .map(|number| number.clamp(-1e12, 1e12) as i64)
    };
    let left = nodes
        .iter()
        .filter_map(|node| number(node, "x"))
        .min()
        .unwrap_or(0);
    let bottom = |node: &Object| {
        Some(number(node, "y")? + number(node, "height").unwrap_or(CARD_HEIGHT) + GAP)
    };
    let (mut x, mut y) = (left, nodes.iter().filter_map(bottom).max().unwrap_or(0));
    let (mut placed, mut row_height) = (0, 0);
    for node in &mut nodes[first_new..] {
        if let Some((kind, _)) = NODE_TYPES
            .iter()
            .find(|(_, member)| node.contains_key(*member))
        {
            node.entry("type").or_insert((*kind).into());
        }
        if !node.contains_key("x") || !node.contains_key("y") {
            node.entry("x").or_insert(x.into());
            node.entry("y").or_insert(y.into());
            x += number(node, "width").unwrap_or(CARD_WIDTH) + GAP;
            row_height = row_height.max(number(node, "height").unwrap_or(CARD_HEIGHT));
            placed += 1;
            if placed % CARDS_PER_ROW == 0 {
                (x, y, row_height) = (left, y + row_height + GAP, 0);
            }
        }
        node.entry("width").or_insert(CARD_WIDTH.into());
        node.entry("height").or_insert(CARD_HEIGHT.into());
    }
}

fn check(item: &Object, problem: Option<String>) -> Result<(), CanvasError> {
    let is_color = |color: &str| {
        matches!(color.as_bytes(), [b'1'..=b'6'])
            || color.strip_prefix('#').is_some_and(|hex| {
                hex.len() == 6 && hex.bytes().all(|digit| digit.is_ascii_hexdigit())
            })
    };
    let bad_color = item
        .get("color")
        .filter(|color| !color.as_str().is_some_and(is_color))
        .map(|_| "`color` must be \"1\" to \"6\" or \"#rrggbb\"".to_owned());
    let not_text = ["label", "subpath", "background"]
        .iter()
        .find(|key| item.get(**key).is_some_and(|value| !value.is_string()));
    match problem
        .or(bad_color)
        .or(not_text.map(|key| format!("`{key}` must be a string")))
    {
        Some(problem) => Err(CanvasError::BadItem {
            id: id_of(item).to_owned(),
            problem,
        }),
        None => Ok(()),
    }
}

fn node_problem(node: &Object) -> Option<String> {
    let Some((kind, member)) = NODE_TYPES
        .iter()
        .find(|(kind, _)| node.get("type").is_some_and(|given| given == kind))
    else {
        return Some(
            "a node needs `text`, `file` or `url`, and any `type` is text, file, link or group"
                .to_owned(),
        );
    };
    if *kind != "group" && !node.get(*member).is_some_and(Value::is_string) {
        return Some(format!("a {kind} node needs the string `{member}`"));
    }
    let not_number = ["x", "y", "width", "height"]
        .into_iter()
        .find(|key| !node.get(*key).is_some_and(Value::is_number));
    not_number.map(|key| format!("`{key}` must be a number"))
}

fn edge_problem(edge: &Object, nodes: &HashSet<&str>) -> Option<String> {
    let text = |key: &str| edge.get(key).and_then(Value::as_str);
    if let Some(key) = ["fromNode", "toNode"]
        .into_iter()
        .find(|key| !text(key).is_some_and(|id| nodes.contains(id)))
    {
        return Some(format!("`{key}` must be the id of a node"));
    }
    let choices = [
        ("fromSide", SIDES),
        ("toSide", SIDES),
        ("fromEnd", ENDS),
        ("toEnd", ENDS),
    ];
    let wrong = choices.into_iter().find(|(key, allowed)| {
        edge.contains_key(*key) && !text(key).is_some_and(|given| allowed.contains(&given))
    });
    wrong.map(|(key, allowed)| format!("`{key}` must be one of {}", allowed.join(", ")))
}

/// `text` with the list `name` changed from `before` to `after`.
fn write_list(
    text: &str,
    name: &str,
    before: &[Object],
    after: &[Object],
    is_gone: &dyn Fn(&Object) -> bool,
) -> Option<String> {
    if before == after && !before.iter().any(is_gone) {
        return Some(text.to_owned());
    }
    let top = Flow::read(text, text_start(text)..text.len())?;
    let written = |item: &Object| Value::from(item.clone()).to_string();
    let Some(list) = top
        .member(name)
        .and_then(|(_, value)| Flow::read(text, value))
        .filter(|list| !list.items.is_empty())
    else {
        // Obsidian's own layout: one item to a line.
        let ending = line_ending(text);
        let lines: Vec<String> = after
            .iter()
            .map(|item| format!("{ending}\t\t{}", written(item)))
            .collect();
        return Some(splice(
            text,
            vec![top.set(name, Some(format!("[{}{ending}\t]", lines.join(","))))],
        ));
    };
    let step = |(index, item): (usize, &Object)| match before.get(index) {
        Some(old) if old == item => Some(FlowItem::Keep(index)),
        Some(old) => Some(FlowItem::Replace(
            index,
            write_members(&text[list.items.get(index)?.clone()], old, item)?,
        )),
        None => Some(FlowItem::Add(written(item))),
    };
    let steps: Option<Vec<_>> = after
        .iter()
        .enumerate()
        .filter(|(_, item)| !is_gone(item))
        .map(step)
        .collect();
    (list.items.len() == before.len()).then_some(())?;
    Some(splice(text, vec![list.rewrite(steps?.into_iter())]))
}

fn write_members(object: &str, before: &Object, after: &Object) -> Option<String> {
    let dropped = before.keys().filter(|key| !after.contains_key(*key));
    let differing = after
        .keys()
        .filter(|key| before.get(*key) != after.get(*key));
    differing
        .chain(dropped)
        .try_fold(object.to_owned(), |object, key| {
            let edit = Flow::read(&object, 0..object.len())?
                .set(key, after.get(key).map(Value::to_string));
            Some(splice(&object, vec![edit]))
        })
}
