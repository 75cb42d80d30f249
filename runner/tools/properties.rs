//! `properties`: set and remove a note's properties and tags.

use serde::Deserialize;

use super::writing::{about, make_lists, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::changes::Edit;
use crate::markdown::PropertyEdit;
use crate::policy::Effect;

pub(super) static TOOL: Tool = Tool {
    name: "properties",
    aliases: &["manage_frontmatter", "manage_tags"],
    description: "Change a note's frontmatter properties and tags.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::object("set", "{name: value}"),
        Parameter::text_list("remove", ""),
        Parameter::text_list("add_tags", ""),
        Parameter::text_list("remove_tags", ""),
    ],
    offer: Offer::Writing,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
    #[serde(flatten)]
    edit: PropertyEdit,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let Args { path, mut edit } = arguments.parse()?;
    let path = toolbox.find_for(Effect::Edit, &path)?;
    if !path.is_note() {
        return Err(about(&path, "only a markdown note has properties"));
    }
    // No tag holds a comma, so `"a, b"` can only mean two.
    for tags in [&mut edit.add_tags, &mut edit.remove_tags] {
        *tags = tags
            .iter()
            .flat_map(|tag| tag.split(','))
            .map(|tag| tag.trim().trim_start_matches('#').to_owned())
            .collect();
        tags.retain(|tag| !tag.is_empty());
    }
    make_lists(&mut edit.set).map_err(|cause| about(&path, cause))?;
    edit.remove.retain(|name| !name.trim().is_empty());
    if edit.is_empty() {
        return Err(about(
            &path,
            "give `set`, `remove`, `add_tags` or `remove_tags`",
        ));
    }

    let unwanted: Vec<String> = edit
        .remove_tags
        .iter()
        .map(|tag| tag.to_lowercase())
        .collect();
    let mut output = report(
        "Changed the properties of",
        &toolbox.draft_mut().edit(&path, Edit::Properties(edit))?,
    );
    if !unwanted.is_empty() {
        for tag in toolbox
            .view()
            .meta(&path)?
            .tags
            .iter()
            .filter(|tag| unwanted.contains(&tag.to_lowercase()))
        {
            output.text += &format!(" #{tag} is still in its text; use `edit` to remove it there.");
        }
    }
    Ok(output)
}
