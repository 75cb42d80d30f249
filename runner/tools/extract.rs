//! `extract`: move sections, blocks or list items to another note or heading.

use serde::Deserialize;

use super::new_folders::announce;
use super::parameter::filled;
use super::writing::{about, already_gone, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::catalog::{FileNames, LinkName};
use crate::changes::Extraction;
use crate::markdown::{self, LineIndex, MarkedLine};
use crate::policy::Effect;
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "extract",
    aliases: &[],
    description: "Move a section, or the block or list item at `line` with its children, to a new or existing note. Links are repaired.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::text("heading", ""),
        Parameter::integer("line", "As you last read it"),
        Parameter::text_list("lines", "Several at once"),
        Parameter::text("to", "").required(),
        Parameter::text("under", "A heading in `to`"),
        Parameter::boolean("link", "Leave a link behind"),
    ],
    offer: Offer::WritingWhenNamed,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
    heading: Option<String>,
    line: Option<usize>,
    #[serde(default)]
    lines: Vec<String>,
    to: String,
    under: Option<String>,
    #[serde(default)]
    link: bool,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let path = toolbox.find_for(Effect::Edit, &args.path)?;
    let numbers = line_numbers(toolbox, &path, &args)?;
    if numbers.is_empty() {
        return Ok(already_gone(&path));
    }
    let mark_all = |text: &str| -> Result<Vec<_>, _> {
        numbers
            .iter()
            .map(|&line| MarkedLine::at(text, line))
            .collect()
    };
    let lines = toolbox.draft().with_own_text(&path, mark_all)?;
    let extraction = Extraction {
        lines: lines.map_err(|cause| about(&path, cause))?,
        to: destination(toolbox, &args.to)?,
        under: filled(&args.under).map(str::to_owned),
        leaves_link: args.link,
    };
    let done = match toolbox.view().contains(&extraction.to) {
        true => format!("Moved it from {path} to"),
        false => format!("Moved it from {path} to the new note"),
    };
    let new_folder = toolbox.new_folder_for(&extraction.to)?;
    let mut output = report(&done, &toolbox.draft_mut().extract(&path, extraction)?);
    announce(&mut output, new_folder);
    output.value["from"] = path.as_str().into();
    Ok(output)
}

/// In the note as it is now, and without those that an earlier call has taken along.
fn line_numbers(toolbox: &Toolbox, path: &VaultPath, args: &Args) -> Result<Vec<usize>, ToolError> {
    let refuse = |problem: &str| ToolError::Arguments {
        tool: TOOL.name,
        problem: problem.into(),
    };
    let listed = args
        .lines
        .iter()
        .flat_map(|numbers| numbers.trim_matches(['[', ']']).split(','));
    let listed: Result<Vec<usize>, _> = listed.map(|number| number.trim().parse()).collect();
    let mut read = listed.map_err(|_| refuse("`lines` must be a list of line numbers"))?;
    read.extend(args.line.filter(|&line| line > 0));
    match (filled(&args.heading), read.is_empty()) {
        (Some(heading), true) => {
            let shown = toolbox.view().text_with_data(path)?;
            let section = markdown::section(&shown, heading).map_err(|cause| about(path, cause))?;
            Ok(vec![LineIndex::new(&shown).line(section.start)])
        }
        (None, false) => {
            let now = read
                .into_iter()
                .map(|line| toolbox.draft().line_now(path, line));
            Ok(now
                .filter_map(Result::transpose)
                .collect::<Result<_, _>>()?)
        }
        _ => Err(refuse(
            "give either `heading` or `line`; `under` names the heading in `to`",
        )),
    }
}

/// An existing note, or a new one. A name that several notes share is neither.
fn destination(toolbox: &Toolbox, written: &str) -> Result<VaultPath, ToolError> {
    let view = toolbox.view();
    match toolbox.find(written) {
        Err(unclear @ ToolError::NoFile(_)) => {
            let path = toolbox.new_file_path(written)?;
            let namesakes = view.snapshot().named(&LinkName::of(path.as_str()));
            let is_shared = namesakes
                .iter()
                .filter(|it| view.file(it).is_some())
                .count()
                > 1;
            if written.trim().ends_with('/') {
                return Err(about(
                    &path,
                    "`to` must name a note, and not only its folder",
                ));
            }
            match is_shared && path.parent().is_none() {
                true => Err(unclear),
                false => Ok(path),
            }
        }
        found => found,
    }
}
