//! An MCP server's result as a model gets it, and `tool_result`, which gives its later pages.
//!
//! Those come from the stored result, since making the call again could change something twice.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::providers::Image;
use crate::tools::paging::{PAGE, Page};
use crate::tools::{
    Arguments, Calls, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox, data,
};

pub(in crate::tools) static TOOL: Tool = Tool {
    name: "tool_result",
    aliases: &[],
    description: "Read on in a long tool result.",
    parameters: &[Parameter::integer("id", "").required(), PAGE.required()],
    offer: Offer::WhenNamed,
    run: ToolFunction::Blocking(run),
};

const MAX_IMAGES: usize = 4;
const MAX_IMAGE_BYTES: usize = 5_000_000;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

#[derive(Deserialize)]
struct Args {
    id: u32,
    page: usize,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let Args { id, page } = arguments.parse()?;
    let stored = Calls::open(&toolbox.services.store)?.answer(&toolbox.payer.run, id)?;
    let result = stored.ok_or_else(|| ToolError::Failed(format!("there is no result {id}")))?;
    page_of(
        &contents(&result).0,
        page,
        toolbox.limits.page,
        TOOL.name,
        id,
    )
}

/// `result` is that of the run's `nth` call, in the protocol's own form.
pub(super) fn first_page(
    toolbox: &Toolbox,
    tool: &str,
    nth: u32,
    result: &Value,
) -> Result<ToolOutput, ToolError> {
    let (whole, images) = contents(result);
    let bytes = if toolbox.reach.is_single_call {
        usize::MAX
    } else {
        toolbox.limits.page
    };
    let mut output = page_of(&whole, 1, bytes, tool, nth)?;
    if result["isError"] == true {
        return Err(ToolError::Failed(output.text));
    }
    output.value["data"] = result["structuredContent"].clone();
    Ok(ToolOutput { images, ..output })
}

fn page_of(
    whole: &str,
    number: usize,
    bytes: usize,
    from: &str,
    id: u32,
) -> Result<ToolOutput, ToolError> {
    let Page {
        range,
        number,
        count,
    } = Page::of_text(whole, Some(number), bytes)?;
    let shown = &whole[range];
    let mut text = data::mark(&[("from", from)], shown);
    if number < count {
        text += &format!(
            "\nPage {number} of {count}; call tool_result with id={id} and page={} for more.",
            number + 1
        );
    }
    Ok(ToolOutput::new(json!({"text": shown}), text))
}

fn contents(result: &Value) -> (String, Vec<Image>) {
    let (mut parts, mut images) = (Vec::new(), Vec::new());
    for block in result["content"].as_array().into_iter().flatten() {
        let block = block.get("resource").unwrap_or(block);
        let [text, kind, bytes, uri] =
            ["text", "mimeType", "data", "uri"].map(|key| block[key].as_str());
        match (text, kind.zip(bytes), uri) {
            (Some(text), ..) => parts.push(text.to_owned()),
            (_, Some((kind, bytes)), _)
                if IMAGE_TYPES.contains(&kind)
                    && bytes.len() <= MAX_IMAGE_BYTES
                    && images.len() < MAX_IMAGES =>
            {
                images.push(Image {
                    media_type: kind.to_owned(),
                    base64: bytes.to_owned(),
                });
            }
            (.., Some(uri)) => parts.push(format!("(resource: {uri})")),
            _ => parts.push(format!(
                "({} content, which cannot be shown)",
                kind.unwrap_or("other")
            )),
        }
    }
    let structured = &result["structuredContent"];
    let whole = if parts.is_empty() && !structured.is_null() {
        structured.to_string()
    } else {
        parts.join("\n")
    };
    (whole, images)
}
