//! Reads a PDF in a confined child process.

use std::io::{self, Read, Write};

use serde_json::{Value, json};

use super::pdf_text::{self, Extract, PdfError};
use super::{WantedPart, media};
use crate::tools::evidence::Excerpt;
use crate::tools::paging::past_the_end;
use crate::tools::{ToolError, ToolOutput, Toolbox, confined, evidence};
use crate::vault::VaultPath;

const LARGEST_PDF: u64 = 100_000_000;
/// What the child may allocate beside the file itself.
const MEMORY: u64 = 200_000_000;
const CPU_SECONDS: u64 = 30;
/// Even a template gets no more text than the largest note has.
const MOST_TEXT: usize = 10_000_000;
/// A PDF is attached without its damaged pages, if they are no more than this.
const MOST_DAMAGED: usize = 5;

/// Whole pages from the wanted one on, as many as fit a result.
pub(super) async fn read(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    part: WantedPart<'_>,
) -> Result<ToolOutput, ToolError> {
    let first = part.page.unwrap_or(1).max(1);
    let Extract { page_count, pages } = extract(toolbox, path, first, part.room).await?;
    let (mut parts, rows) = deliver(toolbox, path, first, &pages);
    let last = first + pages.len() - 1;
    if rows.is_empty() {
        parts.push(format!(
            "Pages {first} to {last} hold no text. They may be scans, which need OCR first."
        ));
    }
    if last < page_count {
        parts.push(format!(
            "The PDF has {page_count} pages; pass page={} for more.",
            last + 1
        ));
    }
    let value = json!({"path": path, "text": pages.join("\n\n"), "page": first, "pages": page_count, "by_page": rows});
    Ok(ToolOutput::new(value, parts.join("\n")))
}

/// Every page that can be read.
pub(super) async fn attach(
    toolbox: &mut Toolbox,
    path: &VaultPath,
) -> Result<ToolOutput, ToolError> {
    let Extract {
        page_count,
        mut pages,
    } = extract(toolbox, path, 1, MOST_TEXT).await?;
    let mut damaged = Vec::new();
    while pages.len() < page_count {
        match extract(toolbox, path, pages.len() + 1, MOST_TEXT).await {
            Ok(more) => pages.extend(more.pages),
            Err(error) if damaged.len() == MOST_DAMAGED => return Err(error),
            Err(_) => {
                pages.push(String::new());
                damaged.push(pages.len().to_string());
            }
        }
        if pages.iter().map(String::len).sum::<usize>() > MOST_TEXT {
            return Err(ToolError::Failed(format!(
                "{path} has more than 10 MB of text; split it into smaller files"
            )));
        }
    }
    let (mut parts, _) = deliver(toolbox, path, 1, &pages);
    if parts.is_empty() {
        return Err(ToolError::Failed(format!(
            "the pages of {path} hold no text. They may be scans, which need OCR first"
        )));
    }
    if !damaged.is_empty() {
        let remark = format!(
            "Pages of {path} that cannot be read: {}.",
            damaged.join(", ")
        );
        toolbox.notify(&remark);
        parts.push(remark);
    }
    Ok(ToolOutput::new(Value::Null, parts.join("\n")))
}

async fn extract(
    toolbox: &Toolbox,
    path: &VaultPath,
    first: usize,
    room: usize,
) -> Result<Extract, ToolError> {
    let bytes = media::bytes(toolbox, path, LARGEST_PDF)?;
    let extract = extract_in_child(bytes, first, room.min(MOST_TEXT))
        .await
        .unwrap_or_else(|error| Err(PdfError::Reader(error.to_string())))
        .map_err(|error| ToolError::Failed(format!("{path} cannot be read: {error}")))?;
    if first > extract.page_count {
        return Err(past_the_end(first, extract.page_count));
    }
    Ok(extract)
}

/// The pages that have text, for a model and for a template.
fn deliver(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    first: usize,
    pages: &[String],
) -> (Vec<String>, Vec<Value>) {
    let file = Excerpt::of(path, &toolbox.view());
    let pages = (first..).zip(pages).filter(|(_, text)| !text.is_empty());
    pages
        .map(|(number, text)| {
            let anchor = format!("page={number}");
            let id = toolbox.deliver(file.at(Some(&anchor)));
            let excerpt = evidence::present(&id, path, Some(&anchor), &[], text);
            (excerpt, json!({"page": number, "text": text, "id": id}))
        })
        .unzip()
}

async fn extract_in_child(
    pdf: Vec<u8>,
    first: usize,
    room: usize,
) -> io::Result<Result<Extract, PdfError>> {
    let mut arguments = vec!["pdf-pages".to_owned()];
    arguments.extend([pdf.len(), first, room].map(|number| number.to_string()));
    let extract = confined::ask_child(&confined::own_program()?, &arguments, pdf).await?;
    Ok(extract.unwrap_or(Err(PdfError::TooDemanding)))
}

/// The child's side: limits this process for good, reads a PDF of `size` bytes and writes pages as JSON.
pub fn print_pdf_pages(
    mut input: impl Read,
    output: impl Write,
    size: usize,
    first: usize,
    room: usize,
) -> io::Result<()> {
    // The parser copies the file's streams.
    confined::limit_this_process(MEMORY + 2 * size as u64, CPU_SECONDS);
    let mut pdf = vec![0; size];
    input.read_exact(&mut pdf)?;
    Ok(serde_json::to_writer(
        output,
        &pdf_text::extract(&pdf, first, room),
    )?)
}
