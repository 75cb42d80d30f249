//! `rename`: a tag or a property, in every note that has it.

use serde::Deserialize;
use serde_json::json;

use super::parameter::filled;
use super::writing::report;
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::changes::Renamed;
use crate::markdown::Renaming;
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "rename",
    aliases: &[],
    description: "Rename one tag or property in all notes, or merge it into another. For a file, use `move`.",
    parameters: &[
        Parameter::text("tag", "Nested tags go along"),
        Parameter::text("property", ""),
        Parameter::text("to", "").required(),
        Parameter::text("folder", "Only in this folder"),
    ],
    offer: Offer::WritingWhenNamed,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    tag: Option<String>,
    property: Option<String>,
    to: String,
    folder: Option<String>,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let refuse = |problem: String| ToolError::Arguments {
        tool: TOOL.name,
        problem,
    };
    let renaming = match (filled(&args.tag), filled(&args.property)) {
        (Some(tag), None) => Renaming::of_tag(tag, &args.to),
        (None, Some(property)) => Renaming::of_property(property, &args.to),
        _ => return Err(refuse("give either `tag` or `property`".into())),
    };
    let renaming = renaming.map_err(|error| refuse(error.to_string()))?;
    let folder = |written: &str| {
        let found = VaultPath::parse(written)
            .ok()
            .and_then(|it| toolbox.view().folder(&it).cloned());
        found.ok_or_else(|| ToolError::NoFile(format!("there is no folder \"{written:.300}\"")))
    };
    let folder = filled(&args.folder).map(folder).transpose()?;
    let Renamed {
        paths,
        remarks,
        receipt,
    } = toolbox.draft_mut().rename(&renaming, folder.as_ref())?;
    let mut output = match (receipt, paths.len()) {
        (Some(receipt), 1) => report(&format!("Renamed {renaming} in"), &receipt),
        (Some(receipt), count) => report(
            &format!("Renamed {renaming} in {count} notes, such as"),
            &receipt,
        ),
        (None, _) => {
            let value = json!({"changed": false, "queued": false});
            let mut output =
                ToolOutput::new(value, "No note has that name, so nothing was renamed.");
            remarks.iter().for_each(|remark| output.remark(remark));
            output
        }
    };
    output.value["paths"] = json!(paths);
    Ok(output)
}
