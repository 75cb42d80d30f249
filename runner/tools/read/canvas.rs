//! A canvas as lines that a model can follow, in far fewer tokens than its JSON.

use serde::Deserialize;

use crate::markdown::Canvas;
use crate::tools::ToolError;
use crate::vault::VaultPath;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    id: String,
    r#type: String,
    #[serde(alias = "file", alias = "url", alias = "label")]
    text: Option<String>,
    subpath: Option<String>,
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Edge {
    id: String,
    from_node: String,
    to_node: String,
    label: Option<String>,
}

impl Node {
    fn encloses(&self, other: &Node) -> bool {
        self.id != other.id
            && self.x <= other.x
            && self.y <= other.y
            && other.x + other.width <= self.x + self.width
            && other.y + other.height <= self.y + self.height
    }
}

/// The nodes from top to bottom, each with the smallest group that holds it, then the edges.
pub(super) fn describe(path: &VaultPath, json: &str) -> Result<String, ToolError> {
    let Canvas { mut nodes, edges } = Canvas::<Node, Vec<Edge>>::parse(json)
        .map_err(|error| ToolError::Failed(format!("{path} is not a valid canvas: {error}")))?;
    nodes.sort_by(|a, b| a.y.total_cmp(&b.y).then(a.x.total_cmp(&b.x)));
    let mut groups: Vec<&Node> = nodes.iter().filter(|node| node.r#type == "group").collect();
    groups.sort_by(|a, b| (a.width * a.height).total_cmp(&(b.width * b.height)));

    let nodes = nodes.iter().map(|node| {
        let Node {
            id,
            r#type,
            x,
            y,
            width,
            height,
            ..
        } = node;
        let group = groups
            .iter()
            .find(|group| group.encloses(node))
            .map(|group| format!(" in {}", group.id))
            .unwrap_or_default();
        let content = [&node.text, &node.subpath]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .collect::<String>();
        format!(
            "{type} {id} at {x},{y} {width}x{height}{group}: {}",
            content.trim().replace('\n', "\n  ")
        )
    });
    let edges = edges.iter().map(
        |Edge {
             id,
             from_node,
             to_node,
             label,
         }| {
            format!(
                "edge {id}: {from_node} -> {to_node} {}",
                label.as_deref().unwrap_or_default()
            )
            .trim_end()
            .to_owned()
        },
    );
    Ok(nodes.chain(edges).collect::<Vec<_>>().join("\n"))
}
