//! `canvas`: add, change and remove the nodes and edges of a canvas.

use serde::Deserialize;
use serde_json::Value;

use super::writing::{about, names_file_type, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::markdown::{self, CanvasEdit};
use crate::policy::Effect;

pub(super) static TOOL: Tool = Tool {
    name: "canvas",
    aliases: &["patch_canvas"],
    description: "Edit or create a .canvas. An item whose id exists is changed; others are added and laid out.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::object_list(
            "nodes",
            "{id, text|file|url}; optional x, y, width, height, color; a group has a label",
        ),
        Parameter::object_list("edges", "{fromNode, toNode}; optional id, label"),
        Parameter::text_list("remove", "Ids"),
    ],
    offer: Offer::WritingWhenNamed,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
    #[serde(flatten)]
    edit: CanvasEdit,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let Args { path, mut edit } = arguments.parse()?;
    let mut path = toolbox.new_path(Effect::Edit, &path)?;
    if !names_file_type(&path) {
        path = toolbox.new_path(Effect::Edit, &format!("{path}.canvas"))?;
    }
    if !path.has_extension("canvas") {
        return Err(about(&path, "this is not a .canvas file"));
    }
    for node in &mut edit.nodes {
        for (member, value) in node {
            match (member.as_str(), value) {
                // A card needs the exact path, where a link gets by with a name.
                ("file" | "background", Value::String(file)) => {
                    *file = toolbox.find(file)?.to_string()
                }
                ("text", Value::String(text)) => *text = toolbox.cite_in_note(text),
                _ => {}
            }
        }
    }

    let mut added = Vec::new();
    let mut change = |text: &str| {
        markdown::edit_canvas(text, &edit).map(|edited| {
            added = edited.added;
            edited.text
        })
    };
    let existing = toolbox
        .view()
        .find(path.as_str())
        .filter(|found| found.has_extension("canvas"));
    let mut output = match existing {
        Some(path) => report("Edited", &toolbox.rewrite(&path, change)?),
        None => {
            let text = change("").map_err(|cause| about(&path, cause))?;
            report("Created", &toolbox.draft_mut().create(&path, text)?)
        }
    };
    if !added.is_empty() {
        output.text += &format!(" New ids: {}.", added.join(", "));
    }
    output.value["added"] = added.into();
    Ok(output)
}
