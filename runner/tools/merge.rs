//! `merge`: make one note of two.

use serde::Deserialize;

use super::writing::report;
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::policy::Effect;

pub(super) static TOOL: Tool = Tool {
    name: "merge",
    aliases: &[],
    description: "Add the text and properties of the note `from` to `into`, and delete it. Links are repaired.",
    parameters: &[
        Parameter::text("from", "").required(),
        Parameter::text("into", "").required(),
    ],
    offer: Offer::WritingWhenNamed,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    from: String,
    into: String,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let from = toolbox.find_for(Effect::Delete, &args.from)?;
    let into = toolbox.find_for(Effect::Edit, &args.into)?;
    let receipt = toolbox.draft_mut().merge(&from, &into)?;
    let mut output = report(&format!("Merged {from} into"), &receipt);
    output.value["from"] = from.as_str().into();
    Ok(output)
}
