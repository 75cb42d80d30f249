//! `create`: a new note, file or folder.

use serde::Deserialize;

use super::new_folders::announce;
use super::note_template;
use super::parameter::filled;
use super::writing::{about, check_format, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::markdown::Properties;
use crate::policy::Effect;

pub(super) static TOOL: Tool = Tool {
    name: "create",
    aliases: &[
        "vault_create",
        "vault_create_folder",
        "create_note",
        "write_note",
        "Write",
    ],
    description: "Create a note. Never overwrites. A path ending in / is a folder.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::text("content", ""),
        Parameter::text(
            "template",
            "Optional: a vault template, fleeting, literature or permanent",
        ),
        Parameter::object("properties", ""),
    ],
    offer: Offer::Writing,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
    #[serde(default)]
    content: String,
    template: Option<String>,
    #[serde(default)]
    properties: Properties,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let mut args: Args = arguments.parse()?;
    toolbox.cite_in_properties(&mut args.properties);
    let template = filled(&args.template);
    if args.path.trim_end().ends_with('/') {
        let folder = toolbox.new_path(Effect::Create, &args.path)?;
        if !args.content.trim().is_empty() || template.is_some() || !args.properties.is_empty() {
            return Err(about(
                &folder,
                "a path ending in / is a folder, which has no content; add the note's name",
            ));
        }
        return Ok(report(
            "Created the folder",
            &toolbox.draft_mut().create_folder(&folder)?,
        ));
    }

    let periodic = toolbox.periodic_note(&args.path)?;
    let path = match &periodic {
        Some(note) => note.path.clone(),
        None => toolbox.new_file_path(&args.path)?,
    };
    // The vault's settings decide where a periodic note goes.
    let new_folder = match periodic {
        Some(_) => None,
        None => toolbox.new_folder_for(&path)?,
    };
    let content = toolbox.cite_in_note(&args.content);
    let text = if path.is_note() {
        note_template::compose(
            toolbox,
            &path,
            periodic.as_ref(),
            template,
            &content,
            args.properties,
        )?
    } else if template.is_some() || !args.properties.is_empty() {
        return Err(about(
            &path,
            "only a markdown note can have a template or properties",
        ));
    } else {
        check_format(&path, &content)?;
        content.clone()
    };
    let receipt = toolbox.draft_mut().create(&path, text)?;
    let mut output = report("Created", &receipt);
    announce(&mut output, new_folder);
    toolbox.remark_on_text(&mut output, &receipt.path, "", &content);
    Ok(output)
}
