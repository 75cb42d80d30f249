//! `delete`: remove a file, by the vault's trash setting.

use serde::Deserialize;

use super::writing::report;
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::policy::Effect;

pub(super) static TOOL: Tool = Tool {
    name: "delete",
    aliases: &["vault_delete", "delete_note"],
    description: "Delete a file.",
    parameters: &[Parameter::text("path", "").required()],
    offer: Offer::Writing,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let path = toolbox.find_for(Effect::Delete, &args.path)?;
    let linking = toolbox
        .view()
        .backlinks(&path)?
        .into_iter()
        .filter(|other| *other != path)
        .count();
    let mut output = report("Deleted", &toolbox.draft_mut().delete(&path)?);
    match linking {
        0 => {}
        1 => output.text += " 1 file still links to it.",
        count => output.text += &format!(" {count} files still link to it."),
    }
    Ok(output)
}
