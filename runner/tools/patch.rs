//! `patch`: add, update, move and delete several files in one call, all or none.
//!
//! Each file's part becomes an ordinary change, so rules and guards see every path in the patch.

use serde::Deserialize;
use serde_json::Value;

use super::move_file::file_destination;
use super::writing::{check_format, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::markdown::{self, FilePatch};
use crate::policy::Effect;

pub(super) static TOOL: Tool = Tool {
    name: "patch",
    aliases: &["apply_patch"],
    description: "Change several files at once, all or none. Format:\n\
        *** Begin Patch\n*** Add File: path\n+line\n*** Update File: path\n*** Move to: optional new path\n\
        @@ ## optional heading\n context line\n-old line\n+new line\n*** Delete File: path\n*** End Patch",
    parameters: &[Parameter::text("patch", "").required()],
    offer: Offer::WritingWhenNamed,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    patch: String,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let cite_added = |line: &str| {
        if line.starts_with('+') {
            toolbox.cite_in_note(line)
        } else {
            line.to_owned()
        }
    };
    let patch: String = args.patch.split_inclusive('\n').map(cite_added).collect();
    let files = markdown::parse_patch(&patch).map_err(ToolError::failed)?;

    let start = toolbox.draft().savepoint();
    let mut reports = Vec::new();
    for file in files {
        if let Err(error) = apply(toolbox, file, &mut reports) {
            toolbox.draft_mut().roll_back(start);
            return Err(ToolError::Failed(format!(
                "{error}. No part of the patch was applied"
            )));
        }
    }
    let (values, lines): (Vec<Value>, Vec<String>) = reports
        .into_iter()
        .map(|report| (report.value, report.text))
        .unzip();
    Ok(ToolOutput::new(values.into(), lines.join("\n")))
}

fn apply(
    toolbox: &mut Toolbox,
    file: FilePatch,
    reports: &mut Vec<ToolOutput>,
) -> Result<(), ToolError> {
    match file {
        FilePatch::Add { path, content } => {
            let path = toolbox.new_file_path(path)?;
            check_format(&path, &content)?;
            reports.push(report(
                "Created",
                &toolbox.draft_mut().create(&path, content)?,
            ));
        }
        FilePatch::Delete { path } => {
            let path = toolbox.find_for(Effect::Delete, path)?;
            reports.push(report("Deleted", &toolbox.draft_mut().delete(&path)?));
        }
        FilePatch::Update {
            path,
            move_to,
            hunks,
        } => {
            let path = toolbox.find_for(Effect::Edit, path)?;
            if !hunks.is_empty() {
                reports.push(report(
                    "Edited",
                    &toolbox.rewrite(&path, |text| markdown::apply_hunks(text, &hunks))?,
                ));
            }
            if let Some(to) = move_to {
                let to = file_destination(toolbox, &path, to)?;
                reports.push(report(
                    &format!("Moved {path} to"),
                    &toolbox.draft_mut().move_to(&path, &to)?,
                ));
            }
        }
    }
    Ok(())
}
