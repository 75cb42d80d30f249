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
    Ok(report("Deleted", &toolbox.draft_mut().delete(&path)?))
}
