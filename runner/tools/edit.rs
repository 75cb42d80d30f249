//! `edit`: replace one unique piece of text, or add to or replace a line, a section or a note.

use std::collections::HashSet;

use serde::Deserialize;

use super::parameter::filled;
use super::writing::{about, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::changes::{Edit, Receipt};
use crate::markdown::{self, Replacement};
use crate::policy::Effect;
use crate::vault::VaultPath;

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
    description: "Replace the text `old`, which must occur once, with `new`. Without `old`, give `mode`.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::text("old", ""),
        Parameter::text("new", "").required(),
        Parameter::choice("mode", "", &["append", "prepend", "replace"]),
        Parameter::text("heading", "Only this section"),
        Parameter::integer("line", "Only this line"),
    ],
    offer: Offer::Writing,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
    old: Option<String>,
    new: String,
    mode: Option<EditPosition>,
    heading: Option<String>,
    line: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum EditPosition {
    Append,
    Prepend,
    Replace,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let mut args: Args = arguments.parse()?;
    args.line.take_if(|line| *line == 0);
    let path = toolbox.find_for(Effect::Edit, &args.path)?;
    let old = args.old.clone().unwrap_or_default();
    // Text that was in the note already is no citation of ours.
    if toolbox.cite_in_note(&old) == old {
        args.new = toolbox.cite_in_note(&args.new);
    }
    let before = toolbox.view().text(&path)?;
    let (done, receipt) = match args.mode {
        None | Some(EditPosition::Replace) if !old.is_empty() => {
            let replacement = Replacement {
                old: &old,
                new: &args.new,
                heading: filled(&args.heading),
                line: args.line,
            };
            let replace = |text: &str| markdown::replace_unique(text, &replacement);
            ("Edited", toolbox.rewrite(&path, replace)?)
        }
        Some(_) if !old.is_empty() => {
            let cause =
                "`old` is replaced, so it cannot go with this `mode`. Leave one of them out";
            return Err(about(&path, cause));
        }
        None | Some(EditPosition::Append | EditPosition::Prepend) if args.new.trim().is_empty() => {
            let cause = "there is nothing to append; give `new`, or `old` to remove text";
            return Err(about(&path, cause));
        }
        Some(placement) => place(toolbox, &path, &before, &args, placement)?,
        None => match other_reading(toolbox, &before, &args) {
            Some(doubt) => {
                let cause = format!(
                    "nothing was done, since {doubt}. Give `mode`: append, prepend or replace"
                );
                return Err(about(&path, cause));
            }
            None => place(toolbox, &path, &before, &args, EditPosition::Append)?,
        },
    };
    let mut output = report(done, &receipt);
    toolbox.remark_on_text(&mut output, &path, &before, &args.new);
    Ok(output)
}

/// Why a call with neither `old` nor `mode` might not mean to append.
fn other_reading(toolbox: &Toolbox, text: &str, args: &Args) -> Option<&'static str> {
    if toolbox.is_templates_call() {
        return None;
    }
    if args.line.is_some() {
        return Some("`new` could replace that line or be added to it");
    }
    let heading = filled(&args.heading);
    let present = &text[markdown::section_text(text, heading).ok()?.range];
    let lines = |text| {
        str::lines(text)
            .map(str::trim)
            .filter(|line| line.contains(char::is_alphanumeric))
    };
    let (old, new): (Vec<&str>, HashSet<&str>) =
        (lines(present).collect(), lines(&args.new).collect());
    let repeated = old.iter().filter(|line| new.contains(*line)).count();
    let has_properties = markdown::frontmatter(&args.new)
        .is_some_and(|block| block.properties(&args.new).is_ok_and(|it| !it.is_empty()));
    let first = old.first()?;
    let has_new_title = args.old.is_some() && first.starts_with("# ") && args.new.starts_with("# ");
    if heading.is_some() && toolbox.is_models_call() {
        Some("`new` could replace the text of that section or be added to it")
    } else if has_properties
        || has_new_title
        || repeated * 2 > old.len()
        || (new.len() > 1 && new.contains(first))
    {
        Some("`new` looks like a new version of the text that is there")
    } else {
        None
    }
}

/// Puts `new` at a line, a section or the whole file, and says what was done.
fn place(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    before: &str,
    args: &Args,
    placement: EditPosition,
) -> Result<(&'static str, Receipt), ToolError> {
    let (heading, text) = (filled(&args.heading).map(str::to_owned), args.new.clone());
    if let Some(line) = args.line.filter(|_| args.mode.is_some()) {
        let at_line = |before: &str| place_at_line(before, line, &text, placement);
        return Ok(("Edited", toolbox.rewrite(path, at_line)?));
    }
    let is_new_heading =
        (heading.as_deref()).is_some_and(|it| markdown::section(before, it).is_err());
    let done = match placement {
        _ if is_new_heading && path.is_note() => "Appended, under a new heading, to",
        EditPosition::Append => "Appended to",
        EditPosition::Prepend => "Prepended to",
        EditPosition::Replace if heading.is_some() => "Replaced that section of",
        EditPosition::Replace => "Replaced the text of",
    };
    if !path.is_note() {
        let change = |before: &str| match placement {
            EditPosition::Append => markdown::append(before, None, &text),
            EditPosition::Prepend => markdown::prepend(before, None, &text),
            EditPosition::Replace => Ok(text.clone()),
        };
        return Ok((done, toolbox.rewrite(path, change)?));
    }
    let text = match markdown::section_body(before, heading.as_deref()) {
        Ok(old) if placement == EditPosition::Replace => {
            toolbox.with_next_tasks(&before[old], &text)
        }
        _ => text,
    };
    let edit = match placement {
        EditPosition::Append => Edit::Append { heading, text },
        EditPosition::Prepend => Edit::Prepend { heading, text },
        EditPosition::Replace if heading.is_none() && markdown::frontmatter(&text).is_some() => {
            let bom = &before[..before.len() - before.trim_start_matches('\u{feff}').len()];
            let text = markdown::with_line_ending(&text, markdown::line_ending(before));
            Edit::Rewrite(format!("{bom}{}", text.trim_start_matches('\u{feff}')).into())
        }
        EditPosition::Replace => Edit::ReplaceSection { heading, text },
    };
    Ok((done, toolbox.draft_mut().edit(path, edit)?))
}

fn place_at_line(
    text: &str,
    line: usize,
    new: &str,
    placement: EditPosition,
) -> Result<String, String> {
    let lengths = text.split_inclusive('\n').map(str::len);
    let count = lengths.clone().count();
    if line > count {
        return Err(format!("there is no line {line}; the last is {count}"));
    }
    let bom = text.len() - text.trim_start_matches('\u{feff}').len();
    let start = lengths.take(line - 1).sum::<usize>().max(bom);
    let end = start + text[start..].lines().next().map_or(0, str::len);
    let ending = markdown::line_ending(text);
    let new = markdown::with_line_ending(new.trim_end_matches(['\r', '\n']), ending);
    let edit = match placement {
        EditPosition::Append => (end..end, format!("{ending}{new}")),
        EditPosition::Prepend => (start..start, format!("{new}{ending}")),
        EditPosition::Replace => (start..end, new),
    };
    Ok(markdown::splice(text, vec![edit]))
}
