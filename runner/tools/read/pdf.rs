//! Reads a PDF in a confined child process.

use std::io::{self, Read, Write};

use serde_json::json;

use super::pdf_text::{self, Extract, PdfError};
use super::{Part, media};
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

/// Whole pages from the wanted one on, as many as fit a result.
pub(super) async fn read(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    part: Part<'_>,
) -> Result<ToolOutput, ToolError> {
    let bytes = media::bytes(toolbox, path, LARGEST_PDF)?;
    let first = part.page.unwrap_or(1).max(1);
    let room = toolbox
        .limits
        .page
        .saturating_mul(part.pages)
        .min(MOST_TEXT);
    let extract = extract_in_child(bytes, first, room)
        .await
        .unwrap_or_else(|error| Err(PdfError::Reader(error.to_string())));
    let Extract { page_count, pages } =
        extract.map_err(|error| ToolError::Failed(format!("{path} cannot be read: {error}")))?;
    if first > page_count {
        return Err(past_the_end(first, page_count));
    }

    let file = Excerpt::of(path, &toolbox.view());
    let (mut parts, mut rows) = (Vec::new(), Vec::new());
    for (number, text) in (first..).zip(&pages).filter(|(_, text)| !text.is_empty()) {
        let anchor = format!("page={number}");
        let id = toolbox.deliver(file.at(Some(&anchor)));
        parts.push(evidence::present(&id, path, Some(&anchor), &[], text));
        rows.push(json!({"page": number, "text": text, "id": id}));
    }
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
