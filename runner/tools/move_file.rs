//! `move`: rename or move a note, an attachment or a folder, repairing every link.

use serde::Deserialize;

use super::new_folders::announce;
use super::writing::{names_file_type, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::policy::Effect;
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "move",
    aliases: &["vault_move", "rename_note"],
    description: "Move or rename a file or folder. Links are repaired.",
    parameters: &[
        Parameter::text("from", "").required(),
        Parameter::text("to", "The whole new path, or a folder ending in /").required(),
    ],
    offer: Offer::Writing,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    from: String,
    to: String,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let (from, to) = match folder_named(toolbox, args.from.trim())? {
        Some(folder) => {
            let to = folder_destination(toolbox, &folder, args.to.trim())?;
            (folder, to)
        }
        None => {
            let file = toolbox.find_for(Effect::Move, &args.from)?;
            let to = file_destination(toolbox, &file, args.to.trim())?;
            (file, to)
        }
    };
    let new_folder = toolbox.new_folder_for(&to)?;
    let mut output = report(
        &format!("Moved {from} to"),
        &toolbox.draft_mut().move_to(&from, &to)?,
    );
    output.value["from"] = from.as_str().into();
    announce(&mut output, new_folder);
    let is_bare = to.extension().is_some() && !args.to.contains(to.name());
    if toolbox.is_models_call() && is_bare && to.name() != from.name() {
        output.remark(
            "That renamed it. If you meant a folder, move it again, with a path that ends in /.",
        );
    }
    Ok(output)
}

/// The folder that `written` means, unless it could as well mean a note.
fn folder_named(toolbox: &Toolbox, written: &str) -> Result<Option<VaultPath>, ToolError> {
    let view = toolbox.view();
    let Some(folder) = VaultPath::parse(written)
        .ok()
        .and_then(|path| view.folder(&path).cloned())
    else {
        return Ok(None);
    };
    match view.find(written).filter(|_| !written.ends_with('/')) {
        Some(file) => Err(ToolError::Failed(format!(
            "\"{written}\" could be \"{folder}/\" or \"{file}\"; give one of those"
        ))),
        None => Ok(Some(folder)),
    }
}

fn is_root(written: &str) -> bool {
    matches!(written, "/" | "./" | ".")
}

/// As with `mv`, a folder goes into one that exists and otherwise takes the new name.
fn folder_destination(
    toolbox: &Toolbox,
    from: &VaultPath,
    written: &str,
) -> Result<VaultPath, ToolError> {
    if is_root(written) {
        return toolbox.new_path(Effect::Move, from.name());
    }
    let to = toolbox.new_path(Effect::Move, written)?;
    match toolbox.view().folder(&to) {
        Some(existing) if existing != from => {
            toolbox.new_path(Effect::Move, &format!("{existing}/{}", from.name()))
        }
        Some(_) => Ok(to),
        None => refuse_if_folder_is_meant(toolbox, from, &to).map(|()| to),
    }
}

/// `to` names nothing that exists, so it is a new name, unless a folder has one like it.
fn refuse_if_folder_is_meant(
    toolbox: &Toolbox,
    from: &VaultPath,
    to: &VaultPath,
) -> Result<(), ToolError> {
    let mut folders = toolbox.folders_like(to.name());
    folders.retain(|folder| {
        folder != from && (to.parent().is_none() || folder.parent() == to.parent())
    });
    let Some(near) = folders.first().filter(|_| to.name() != from.stem()) else {
        return Ok(());
    };
    let other_way = match toolbox.view().file(from).and(from.extension()) {
        Some(extension) => format!("\"{to}.{extension}\" to rename the file"),
        None => "a name that is less like it".to_owned(),
    };
    Err(ToolError::Failed(format!(
        "there is no folder \"{to}\". Give \"{near}/\" for that folder, or {other_way}"
    )))
}

pub(super) fn file_destination(
    toolbox: &Toolbox,
    from: &VaultPath,
    written: &str,
) -> Result<VaultPath, ToolError> {
    if is_root(written) {
        return toolbox.new_path(Effect::Move, from.name());
    }
    let to = toolbox.new_path(Effect::Move, written)?;
    match from.extension() {
        _ if written.ends_with('/') || toolbox.view().folder(&to).is_some() => {
            toolbox.new_path(Effect::Move, &format!("{to}/{}", from.name()))
        }
        Some(extension) if !to.has_extension(extension) && !names_file_type(&to) => {
            refuse_if_folder_is_meant(toolbox, from, &to)?;
            toolbox.new_path(Effect::Move, &format!("{to}.{extension}"))
        }
        _ => Ok(to),
    }
}
