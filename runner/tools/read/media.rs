//! Pictures, recordings and the documents that have no pages.

use serde_json::json;

use super::{WantedPart, note, paged};
use crate::documents::{DocumentError, FileKind, Flaw, Lane, Rendition};
use crate::tools::evidence::Excerpt;
use crate::tools::{ToolError, ToolOutput, Toolbox, evidence};
use crate::vault::VaultPath;

pub(super) async fn document(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    part: WantedPart<'_>,
) -> Result<ToolOutput, ToolError> {
    let text = converted(toolbox, path).await?;
    if text.is_empty() {
        return Err(ToolError::Unreadable(format!(
            "{path} holds no text. If it holds pictures of text, export it as a PDF"
        )));
    }
    note(toolbox, path, &text, part)
}

/// A text file that is not UTF-8, as `search` and `match` see it.
pub(super) async fn decoded(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    part: WantedPart<'_>,
) -> Result<ToolOutput, ToolError> {
    let text = converted(toolbox, path).await?;
    paged(toolbox, path, &text, None, part, |_| String::new())
}

pub(super) async fn recording(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    part: WantedPart<'_>,
) -> Result<ToolOutput, ToolError> {
    let file = toolbox.view().open(path)?;
    let transcript = (toolbox.services.documents).transcript(&file, &toolbox.payer);
    let text = shown(toolbox, path, &transcript.await?)?;
    paged(toolbox, path, &text, None, part, |_| String::new())
}

/// With what the `vision` model made of it. In a prompt that text stands in for the picture, so
/// that the job's own model needs no eyes.
pub(super) async fn picture(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    is_for_prompt: bool,
) -> Result<ToolOutput, ToolError> {
    if FileKind::of(path) == Some(FileKind::OtherPicture) {
        return Err(DocumentError::Flawed(path.clone(), Flaw::OtherFormat).into());
    }
    let (file, documents) = (
        toolbox.view().open(path)?,
        toolbox.services.documents.clone(),
    );
    let rendition = documents.see(&file, 1, &toolbox.payer, Lane::Run).await?;
    let text = shown(toolbox, path, &rendition)?;
    if let Some(shortfall) = rendition.shortfall() {
        toolbox.notify(&format!("{path} has no text: {shortfall}."));
    }
    let is_replaced = is_for_prompt && documents.readers.vision.is_some() && !text.is_empty();
    let image = match is_replaced {
        true => None,
        false => Some(documents.picture(&file).await?),
    };
    let id = toolbox.deliver(Excerpt::of(path, &toolbox.view()));
    let media_type = image.as_ref().map(|image| &image.media_type);
    let caption = if text.is_empty() {
        "(picture attached)"
    } else {
        &text
    };
    Ok(ToolOutput {
        value: json!({"path": path, "text": text, "media_type": media_type, "size": file.size, "id": id}),
        text: evidence::present(&id, path, None, &[], caption),
        images: Vec::from_iter(image),
    })
}

async fn converted(toolbox: &Toolbox, path: &VaultPath) -> Result<String, ToolError> {
    let file = toolbox.view().open(path)?;
    let rendition = toolbox.services.documents.text(&file, Lane::Run).await?;
    shown(toolbox, path, &rendition)
}

pub(super) fn shown(
    toolbox: &Toolbox,
    path: &VaultPath,
    rendition: &Rendition,
) -> Result<String, ToolError> {
    Ok(toolbox.view().admit_text(path, rendition.text())?)
}
