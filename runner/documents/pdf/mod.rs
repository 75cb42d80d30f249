//! A PDF's pages as text, and its scanned pages as pictures.
//!
//! hayro parses the file, its fonts and its images. Its interpreter and rasteriser would add
//! megabytes of colour management that text has no use for, so the few operators that place
//! glyphs, images and shapes are followed here.

mod annotations;
mod content;
mod images;
mod lines;
mod paths;

use hayro_font::FontCache;
use hayro_font::kurbo::Affine;
use hayro_syntax::page::Page;
use hayro_syntax::{DecryptionError, LoadPdfError, Pdf};

use super::picture::Sheet;
use super::{Flaw, Leaf, LeafState};
use content::PageWalk;

/// Fonts are dropped after this many pages, since a long file may have new ones on each.
const PAGES_PER_FONT_CACHE: usize = 32;
/// A scan may bear a stamp or a page number as text, but no more letters than this.
const STAMP_LETTERS: usize = 100;
/// The share of a page that images cover if it is a scan: with such a stamp, and with no text at all.
const STAMPED_SCAN: f64 = 0.5;
const BARE_SCAN: f64 = 0.05;
/// A page with no text and this many lines and curves is handwriting, or has its letters as outlines.
const DRAWN_PAGE: usize = 200;

pub(super) fn open(bytes: Vec<u8>) -> Result<Pdf, Flaw> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(DecryptionError::InvalidEncryption) => Flaw::damaged(error),
        LoadPdfError::Decryption(_) => Flaw::Locked,
        LoadPdfError::Invalid => Flaw::damaged(error),
    })?;
    match pdf.pages().is_empty() {
        true => Err(Flaw::damaged("it has no pages")),
        false => Ok(pdf),
    }
}

/// The pages from `first` on, counted from 0.
pub(super) fn leaves(pdf: &Pdf, first: usize) -> impl Iterator<Item = Leaf> {
    let mut fonts = FontCache::new();
    let pages = pdf.pages().iter().enumerate().skip(first);
    pages.map(move |(number, page)| {
        if number.is_multiple_of(PAGES_PER_FONT_CACHE) {
            fonts = FontCache::new();
        }
        leaf(page, &fonts)
    })
}

fn leaf<'a>(page: &Page<'a>, fonts: &FontCache<'a>) -> Leaf {
    let mut walk = PageWalk::new(fonts.clone(), None);
    walk.page(page, upright(page));
    let mut text = walk.lines.finish();
    let (width, height) = page.render_dimensions();
    let covered = walk.covered / f64::from(width * height);
    let state = match text.chars().filter(|c| c.is_alphanumeric()).count() {
        0 if covered >= BARE_SCAN => LeafState::Unseen,
        ..STAMP_LETTERS if covered >= STAMPED_SCAN => LeafState::Unseen,
        0 if walk.is_damaged || walk.has_undecoded => LeafState::Damaged,
        0 if walk.strokes >= DRAWN_PAGE => LeafState::Unseen,
        _ => LeafState::Extracted,
    };
    if state == LeafState::Extracted && (walk.is_damaged || walk.has_undecoded) {
        text += "\n(some text on this page cannot be decoded)";
    }
    Leaf::new(&text, state)
}

/// The images, shapes and annotations of a page, counted from 0, each in its place.
pub(super) fn scan(pdf: &Pdf, number: usize) -> Result<Sheet, Flaw> {
    let page = (pdf.pages().get(number)).ok_or_else(|| Flaw::damaged("a page is missing"))?;
    let (width, height) = page.render_dimensions();
    let (width, height) = (f64::from(width), f64::from(height));
    let scale = Sheet::largest_scale(width, height);
    let sheet = Sheet::blank(width * scale, height * scale);
    let mut walk = PageWalk::new(FontCache::new(), Some(sheet));
    walk.page(page, Affine::scale(scale) * upright(page));
    (walk
        .sheet
        .filter(|_| walk.covered > 0.0 || walk.strokes >= DRAWN_PAGE))
    .ok_or_else(|| Flaw::damaged("its images cannot be decoded"))
}

/// From the page's own space to the one in which it is shown, with the origin at the top left.
fn upright(page: &Page) -> Affine {
    Affine::new(page.initial_transform(true).as_coeffs())
}
