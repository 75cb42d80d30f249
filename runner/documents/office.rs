//! Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files as markdown.
//!
//! anydoc parses them. Its own renderer is not used: it would link a second PDF reader, and its
//! escapes and emphasis would keep exact text from being found.

use std::borrow::Cow;

use anydoc::ConvertError;
use anydoc::model::{Block, CellSlot, Inline, LinkTarget, List, Table, TableKind, checkbox_text};
use regex::bytes::{Captures, Regex};

use super::{Flaw, workbook};

pub(super) fn markdown(bytes: &[u8]) -> Result<String, Flaw> {
    // A password turns a zipped file into an OLE one, which the reader of any zipped kind reports.
    let known = anydoc::Format::from_bytes(bytes);
    let format = known.unwrap_or(anydoc::Format::Docx);
    if format == anydoc::Format::Excel
        && let Some(large) = workbook::markdown(bytes)
    {
        return large;
    }
    let bytes = match format {
        anydoc::Format::Rtf => with_outline_levels(bytes),
        _ => bytes.into(),
    };
    let document = anydoc::to_document(&bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => Flaw::Locked,
        ConvertError::ResourceLimit { .. } => Flaw::TooDemanding,
        _ if known.is_none() => Flaw::damaged("it is in no Office format"),
        other => Flaw::damaged(other),
    })?;
    // Typed text must not make a heading, or open a block that hides the real ones.
    let markup =
        regex::Regex::new(r"(?m)^ *(#+\s|```|~~~|<[!?a-zA-Z]|%%|[-=]+ *$)").expect("it is valid");
    let written = document.blocks.iter().map(|it| match it {
        Block::Paragraph(_) => markup.replace_all(&block(it), r"\$1").into_owned(),
        _ => block(it),
    });
    let mut text = Vec::from_iter(written.filter(|text| !text.is_empty())).join("\n\n");
    for note in &document.notes {
        text += &format!("\n\n[^{}]: {}", note.id, blocks(&note.blocks, " "));
    }
    Ok(text)
}

/// In an RTF file from LibreOffice, only its name tells that a style is a heading's.
fn with_outline_levels(rtf: &[u8]) -> Cow<'_, [u8]> {
    let name = Regex::new(r"(?i-u) heading ([1-6]);\}").expect("it is valid");
    name.replace_all(rtf, |found: &Captures| {
        let level = format!("\\outlinelevel{}", found[1][0] - b'1');
        [level.as_bytes(), &found[0]].concat()
    })
}

fn blocks(blocks: &[Block], gap: &str) -> String {
    let written = blocks.iter().map(block).filter(|text| !text.is_empty());
    Vec::from_iter(written).join(gap)
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading { level, content, .. } => match on_one_line(&inlines(content)) {
            title if title.is_empty() => title,
            title => format!("{} {title}", "#".repeat((*level).clamp(1, 6).into())),
        },
        Block::Paragraph(content) => inlines(content).trim().to_owned(),
        Block::List(items) => list(items),
        Block::Table(grid) => table(grid),
        Block::BlockQuote(inner) => format!("> {}", blocks(inner, "\n\n").replace('\n', "\n> ")),
        Block::CodeBlock { lang, text } => {
            let language = lang.as_deref().unwrap_or_default();
            format!("```{language}\n{}\n```", text.trim_end())
        }
        Block::Rule => "***".to_owned(),
        Block::Math(tex) => format!("$${tex}$$"),
    }
}

fn inlines(inlines: &[Inline]) -> String {
    inlines.iter().map(inline).collect()
}

fn inline(inline: &Inline) -> String {
    match inline {
        Inline::Text { text, .. } => text.clone(),
        Inline::Link { content, target } => match (inlines(content), target) {
            (label, LinkTarget::External(url)) if label != *url => format!("[{label}]({url})"),
            (label, _) => label,
        },
        Inline::Image { alt, .. } if !alt.is_empty() => format!("(picture: {alt})"),
        Inline::Image { .. } | Inline::Anchor(_) => String::new(),
        Inline::NoteRef(id) => format!("[^{id}]"),
        Inline::LineBreak => "\n".to_owned(),
        Inline::Math(tex) => format!("${tex}$"),
        Inline::Checkbox(is_ticked) => format!("{} ", checkbox_text(*is_ticked)),
    }
}

fn list(list: &List) -> String {
    let items = list.items.iter().enumerate().map(|(place, item)| {
        let marker = match &item.marker_label {
            _ if !list.ordered() => "-".to_owned(),
            Some(label) => label.trim().to_owned(),
            None => list.marker.label(list.start.saturating_add(place as u64)),
        };
        let indent = format!("\n{}", " ".repeat(marker.chars().count() + 1));
        format!(
            "{marker} {}",
            blocks(&item.blocks, "\n").replace('\n', &indent)
        )
    });
    Vec::from_iter(items).join("\n")
}

/// Markdown needs a header, so the first row serves as one.
fn table(table: &Table) -> String {
    let content = |slot: &CellSlot| match slot {
        CellSlot::Origin(cell) => blocks(&cell.blocks, "\n\n"),
        _ => String::new(),
    };
    if table.is_single_cell() && matches!(table.kind, TableKind::Layout) {
        return table.grid.iter().flatten().map(content).collect();
    }
    let width = table.grid.iter().map(Vec::len).max().unwrap_or(0);
    let mut lines = Vec::new();
    for row in &table.grid {
        let cell = |slot| on_one_line(&content(slot));
        let mut cells: Vec<String> = row.iter().map(cell).collect();
        if cells.iter().all(String::is_empty) {
            continue;
        }
        cells.resize(width, String::new());
        lines.push(table_row(&cells, lines.is_empty()));
    }
    lines.join("\n")
}

pub(super) fn table_row(cells: &[String], is_header: bool) -> String {
    let escaped = Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "\\|")));
    let row = format!("| {} |", escaped.join(" | "));
    match is_header {
        true => format!("{row}\n|{}", " --- |".repeat(cells.len())),
        false => row,
    }
}

pub(super) fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
