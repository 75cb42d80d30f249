//! `draw`: a picture from a prompt, as a new attachment.

use serde::Deserialize;

use super::parameter::filled;
use super::writing::report;
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::changes::{DraftError, MadeFile, without_placeholders};
use crate::documents::FileKind;
use crate::policy::Effect;
use crate::providers::{PictureShape, one_line};
use crate::vault::{VaultPath, numbered_name, safe_name};

pub(crate) const DRAW: &str = "draw";
pub(crate) const NO_PAINTER: &str = "`draw` needs a model under `images` in the config";

pub(super) static TOOL: Tool = Tool {
    name: DRAW,
    aliases: &["generate_image"],
    description: "Make a picture and save it as an attachment. Each one costs money.",
    parameters: &[
        Parameter::text("prompt", "what it shows").required(),
        Parameter::text("path", "Optional: its name, or folder/name"),
        Parameter::text("shape", "Optional: square, wide or tall"),
    ],
    offer: Offer::WritingWhenNamed,
    run: ToolFunction::Async(|toolbox, arguments| Box::pin(run(toolbox, arguments))),
};

/// In characters. It is the most that every model but the oldest takes.
const LONGEST_PROMPT: usize = 4_000;
const WORDS_IN_NAME: usize = 6;
const MOST_NAMESAKES: usize = 1_000;

#[derive(Deserialize)]
struct Args {
    prompt: String,
    path: Option<String>,
    #[serde(default)]
    shape: PictureShape,
}

async fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let model = (toolbox.services.images.clone()).ok_or_else(|| ToolError::failed(NO_PAINTER))?;
    let prompt = without_placeholders(args.prompt.trim()).into_owned();
    if !(1..=LONGEST_PROMPT).contains(&prompt.chars().count()) {
        return Err(ToolError::Arguments {
            tool: DRAW,
            problem: format!("`prompt` must have 1 to {LONGEST_PROMPT} characters"),
        });
    }
    let wanted = wanted_path(toolbox, filled(&args.path), &prompt)?;
    let mut path = free_path(toolbox, &wanted)?;
    let mut file = MadeFile::preview();
    if !toolbox.reach.dry_run {
        let drawing = (toolbox.services.gateway).draw(&toolbox.payer, &model, &prompt, args.shape);
        let (media_type, bytes) = (drawing.await.map_err(ToolError::failed)?.picture)
            .map_err(|why| ToolError::Failed(format!("{model} made no picture ({why})")))?;
        // The provider chooses the format, and the name must not lie.
        let extension = media_type.trim_start_matches("image/");
        if !(path.has_extension(extension) || (extension == "jpeg" && path.has_extension("jpg"))) {
            let name = format!("{}.{}", wanted.stem(), extension.replace("jpeg", "jpg"));
            path = free_path(toolbox, &beside(&wanted, &name)?)?;
        }
        let kept = MadeFile::keep(toolbox.services.store.dir(), &path, &bytes);
        file = kept.map_err(ToolError::failed)?;
    }
    let draft = toolbox.draft_mut();
    let receipt = draft.attach(&path, file)?;
    // An approval note cannot show a picture that is not in the vault yet.
    draft.remark(
        &mut receipt.clone(),
        [format!("It was drawn from: {}.", one_line(&prompt, 300))],
    );
    let (mut output, embed) = (report("Drew", &receipt), format!("![[{}]]", receipt.path));
    output.text += &format!(" To show it in a note, write {embed}");
    output.value["embed"] = embed.into();
    Ok(output)
}

/// A bare name goes where Obsidian puts attachments.
fn wanted_path(
    toolbox: &Toolbox,
    written: Option<&str>,
    prompt: &str,
) -> Result<VaultPath, ToolError> {
    let mut written = written.unwrap_or_default().to_owned();
    if written.is_empty() || written.ends_with('/') {
        let words = prompt
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        written += &safe_name(&format!(
            "{:.50}",
            Vec::from_iter(words.take(WORDS_IN_NAME)).join(" ")
        ));
    }
    let folder = (toolbox.view().settings()).attachment_folder(toolbox.subject().as_ref());
    if let Some(folder) = folder.filter(|_| !written.contains('/')) {
        written = format!("{folder}/{written}");
    }
    let path = toolbox.new_path(Effect::Create, &written)?;
    match FileKind::of(&path) {
        Some(FileKind::Picture) => Ok(path),
        _ => toolbox.new_path(Effect::Create, &format!("{path}.png")),
    }
}

/// A name that is taken gets a number. Fails if the job may not put a file there.
fn free_path(toolbox: &mut Toolbox, wanted: &VaultPath) -> Result<VaultPath, ToolError> {
    let mut path = wanted.clone();
    for number in 1..MOST_NAMESAKES {
        match toolbox.draft_mut().check_attachment(&path) {
            Err(DraftError::Exists(_)) => {
                path = beside(wanted, &numbered_name(wanted.name(), number))?
            }
            checked => return Ok(checked.map(|()| path)?),
        }
    }
    Err(DraftError::Exists(path).into())
}

fn beside(path: &VaultPath, name: &str) -> Result<VaultPath, DraftError> {
    Ok((path.parent()).map_or_else(|| VaultPath::parse(name), |folder| folder.join(name))?)
}
