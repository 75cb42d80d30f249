//! `edit`: replace one unique piece of text, or append.

use serde::Deserialize;

use super::parameter::filled;
use super::writing::{about, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::changes::Edit;
use crate::markdown::{self, Replacement};
use crate::policy::Effect;

pub(super) static TOOL: Tool = Tool {
    name: "edit",
    aliases: &[
        "vault_edit",
        "file_edit",
        "edit_section",
        "append_to_note",
        "patch_note",
        "Edit",
    ],
    description: "Replace the text `old`, which must occur once, with `new`. Without `old`, append `new`.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::text("old", ""),
        Parameter::text("new", "").required(),
        Parameter::text("heading", "Only in this section"),
        Parameter::integer("line", "Picks one of several matches"),
    ],
    offer: Offer::Writing,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
    #[serde(default)]
    old: String,
    new: String,
    heading: Option<String>,
    line: Option<usize>,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let path = toolbox.find_for(Effect::Edit, &args.path)?;
    let heading = filled(&args.heading);
    // Text that was in the note already is no citation of ours.
    let new = if toolbox.cite_in_note(&args.old) == args.old {
        toolbox.cite_in_note(&args.new)
    } else {
        args.new
    };

    if !args.old.is_empty() {
        let replacement = Replacement {
            old: &args.old,
            new: &new,
            heading,
            line: args.line,
        };
        return Ok(report(
            "Edited",
            &toolbox.rewrite(&path, |text| markdown::replace_unique(text, &replacement))?,
        ));
    }
    if new.trim().is_empty() {
        return Err(about(
            &path,
            "there is nothing to append; give `new`, or `old` to remove text",
        ));
    }
    if !path.is_note() {
        return Ok(report(
            "Appended to",
            &toolbox.rewrite(&path, |text| markdown::append(text, None, &new))?,
        ));
    }
    let done = match heading {
        Some(heading) if markdown::section(&toolbox.view().text(&path)?, heading).is_err() => {
            "Appended, under a new heading, to"
        }
        _ => "Appended to",
    };
    let append = Edit::Append {
        heading: heading.map(str::to_owned),
        text: new,
    };
    Ok(report(done, &toolbox.draft_mut().edit(&path, append)?))
}
