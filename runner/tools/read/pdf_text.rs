//! The text of a PDF's pages, in the order in which it is drawn.
//!
//! lopdf's own extraction ignores where text is placed, and so runs lines and words together.

use std::collections::BTreeMap;

use lopdf::content::Content;
use lopdf::{Dictionary, Document, Encoding, LoadOptions, Object, ObjectId};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::markdown::natural_break;

/// The most that one stream may inflate to. A page of dense vector drawings has a few megabytes.
const LARGEST_STREAM: usize = 32_000_000;
const DEEPEST_FORM: usize = 8;
/// A gap between glyphs, in thousandths of the font size, that is a space and not kerning.
const WORD_GAP: f32 = 150.0;

#[derive(Serialize, Deserialize)]
pub(super) struct Extract {
    pub page_count: usize,
    pub pages: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub(super) enum PdfError {
    #[error("it is damaged or not a PDF ({0}); export or download it again")]
    Damaged(String),
    #[error("it needs a password; save a copy without one")]
    Locked,
    #[error(
        "it is too large when unpacked, or so damaged that reading it passed the limits on memory and time"
    )]
    TooDemanding,
    #[error("the PDF reader did not start: {0}")]
    Reader(String),
}

impl From<lopdf::Error> for PdfError {
    fn from(error: lopdf::Error) -> Self {
        match error {
            lopdf::Error::Decompress(lopdf::DecompressError::MemoryLimitExceeded { .. }) => {
                Self::TooDemanding
            }
            lopdf::Error::InvalidPassword | lopdf::Error::Decryption(_) => Self::Locked,
            other => Self::Damaged(format!("{:.200}", other.to_string())),
        }
    }
}

/// The pages from `first` on that fit in `room` bytes, and at least that one.
pub(super) fn extract(pdf: &[u8], first: usize, room: usize) -> Result<Extract, PdfError> {
    let document = Document::load_mem_with_options(
        pdf,
        LoadOptions::with_max_decompressed_size(LARGEST_STREAM),
    )?;
    if document.is_encrypted() {
        return Err(PdfError::Locked);
    }
    let ids: Vec<ObjectId> = document.page_iter().collect();
    if ids.is_empty() {
        return Err(PdfError::Damaged("it has no pages".into()));
    }
    let (mut pages, mut used) = (Vec::new(), 0);
    for &id in ids.iter().skip(first.saturating_sub(1)) {
        let mut text = match page_text(&document, id) {
            Ok(text) if pages.is_empty() || used + text.len() <= room => text,
            Err(error) if pages.is_empty() => return Err(error),
            // The page is the first of the next call, which reports what is wrong with it.
            _ => break,
        };
        // There is no way to ask for the rest of a page, so even a dense one must fit.
        let most = room.max(50_000);
        if text.len() > most {
            text.truncate(natural_break(&text, most));
            text.push_str("\n(the rest of this page is cut)");
        }
        used += text.len();
        pages.push(text);
    }
    Ok(Extract {
        page_count: ids.len(),
        pages,
    })
}

fn page_text(document: &Document, id: ObjectId) -> Result<String, PdfError> {
    let (own, inherited) = document.get_page_resources(id)?;
    let resources: Vec<&Dictionary> = own
        .into_iter()
        .chain(
            inherited
                .iter()
                .filter_map(|&id| document.get_dictionary(id).ok()),
        )
        .collect();
    let mut writer = Writer {
        document,
        text: String::new(),
        baseline: None,
        undecoded: false,
    };
    writer.draw(
        &document.get_page_content_with_limit(id, LARGEST_STREAM)?,
        &resources,
        0,
    )?;
    let lines = writer
        .text
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut text = String::new();
    for c in lines
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
        .chars()
    {
        match c {
            // Ligatures would keep "find" from being found.
            '\u{FB00}'..='\u{FB06}' => text.extend(c.nfkc()),
            c if c.is_control() && c != '\n' => {}
            c => text.push(c),
        }
    }
    if writer.undecoded {
        text.push_str("\n(some text on this page is in a font that cannot be decoded)");
    }
    Ok(text)
}

struct Writer<'a> {
    document: &'a Document,
    text: String,
    /// The height of the last text shown.
    baseline: Option<f32>,
    undecoded: bool,
}

impl<'a> Writer<'a> {
    fn resource(
        &self,
        resources: &[&'a Dictionary],
        kind: &[u8],
        name: Option<&Object>,
    ) -> Option<&'a Object> {
        let name = name?.as_name().ok()?;
        resources.iter().find_map(|resources| {
            resources
                .get_deref(kind, self.document)
                .ok()?
                .as_dict()
                .ok()?
                .get_deref(name, self.document)
                .ok()
        })
    }

    fn draw(
        &mut self,
        content: &[u8],
        resources: &[&'a Dictionary],
        depth: usize,
    ) -> Result<(), PdfError> {
        let mut encodings: BTreeMap<Vec<u8>, Option<Encoding<'a>>> = BTreeMap::new();
        let (mut font, mut size) = (Vec::new(), 10.0);
        let (mut height, mut scale, mut moved) = (0.0, 1.0, 0.0_f32);
        let mut glyphs = 0;
        for operation in Content::decode_iter(content).map_while(Result::ok) {
            let operands = &operation.operands;
            let number = |place: usize| {
                operands
                    .get(place)
                    .and_then(|operand| operand.as_float().ok())
                    .unwrap_or(0.0)
            };
            match operation.operator.as_str() {
                "BT" => (height, scale, moved) = (0.0, 1.0, f32::MAX),
                "Tm" => (height, scale, moved) = (number(5), number(3), f32::MAX),
                "Td" | "TD" => (height, moved) = (height + number(1) * scale, moved + number(0)),
                "T*" => self.text.push('\n'),
                "Tf" => {
                    font = operands
                        .first()
                        .and_then(|name| name.as_name().ok())
                        .unwrap_or_default()
                        .to_vec();
                    size = number(1).abs();
                    encodings.entry(font.clone()).or_insert_with(|| {
                        let font = self
                            .resource(resources, b"Font", operands.first())?
                            .as_dict()
                            .ok()?;
                        font.get_font_encoding_with_limit(self.document, LARGEST_STREAM)
                            .ok()
                    });
                }
                operator @ ("Tj" | "TJ" | "'" | "\"") => {
                    if matches!(operator, "'" | "\"")
                        || self.baseline.is_some_and(|baseline| {
                            (baseline - height).abs() > 0.6 * size * scale.abs()
                        })
                    {
                        self.text.push('\n');
                    } else if moved > 0.0 && (glyphs > 1 || moved > 1.1 * size) {
                        // Some programs place every glyph, spaces included, by a move of its own.
                        self.text.push(' ');
                    }
                    let before = self.text.len();
                    self.show(
                        operands.last(),
                        encodings.get(&font).and_then(Option::as_ref),
                    );
                    glyphs = self.text[before..].chars().count();
                    (self.baseline, moved) = (Some(height), 0.0);
                }
                "Do" if depth < DEEPEST_FORM => {
                    let object = self
                        .resource(resources, b"XObject", operands.first())
                        .and_then(|object| object.as_stream().ok());
                    if let Some(form) = object.filter(|stream| {
                        stream
                            .dict
                            .get(b"Subtype")
                            .and_then(Object::as_name)
                            .is_ok_and(|kind| kind == b"Form")
                    }) {
                        let own = form
                            .dict
                            .get_deref(b"Resources", self.document)
                            .and_then(Object::as_dict)
                            .ok();
                        let resources: Vec<&Dictionary> =
                            own.into_iter().chain(resources.iter().copied()).collect();
                        self.draw(
                            &form.get_plain_content_with_limit(LARGEST_STREAM)?,
                            &resources,
                            depth + 1,
                        )?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn show(&mut self, operand: Option<&Object>, encoding: Option<&Encoding>) {
        match operand {
            Some(Object::String(bytes, _)) => {
                self.undecoded |= encoding
                    .is_none_or(|encoding| encoding.write_to_string(bytes, &mut self.text).is_err())
            }
            Some(Object::Array(items)) => items
                .iter()
                .for_each(|item| self.show(Some(item), encoding)),
            Some(gap) if gap.as_float().is_ok_and(|gap| gap < -WORD_GAP) => self.text.push(' '),
            _ => {}
        }
    }
}
