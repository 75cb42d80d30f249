//! Scales a picture down to what a model can make use of, upright and without its metadata.

mod decode;
mod raster;

use hayro_font::kurbo::Affine;

pub(super) use decode::decode_jpeg;
pub(super) use raster::{FillRule, Inks, Raster, Sheet};

use super::Flaw;
use crate::providers::{Image, picture_type};

/// What cameras and editors put their metadata under, in a JPEG, a PNG and a WebP.
const METADATA: [&[u8]; 4] = [b"Exif\0\0", b"eXIf", b"EXIF", b"<x:xmpmeta"];

pub(super) fn scaled_down(bytes: &[u8], most_bytes: usize) -> Result<Image, Flaw> {
    // Providers refuse the whole request when the stated type is not the true one, and names lie.
    let media_type = picture_type(bytes).ok_or(Flaw::OtherFormat)?;
    let (raster, shot) = match media_type {
        "image/jpeg" => decode_jpeg(bytes),
        "image/png" => decode::decode_png(bytes),
        "image/webp" => decode::decode_webp(bytes),
        _ => decode::decode_gif(bytes),
    }?;
    let has_metadata = || (METADATA.iter()).any(|mark| memchr::memmem::find(bytes, mark).is_some());
    // Not every provider takes a GIF.
    if bytes.len() <= most_bytes && shot.fits() && media_type != "image/gif" && !has_metadata() {
        return Ok(Image::new(media_type, bytes));
    }
    // From the stored picture to the upright one, both as unit squares, by Exif's numbers.
    let turn = match shot.orientation {
        2 => [-1.0, 0.0, 0.0, 1.0, 1.0, 0.0],
        3 => [-1.0, 0.0, 0.0, -1.0, 1.0, 1.0],
        4 => [1.0, 0.0, 0.0, -1.0, 0.0, 1.0],
        5 => [0.0, 1.0, 1.0, 0.0, 0.0, 0.0],
        6 => [0.0, 1.0, -1.0, 0.0, 1.0, 0.0],
        7 => [0.0, -1.0, -1.0, 0.0, 1.0, 1.0],
        8 => [0.0, -1.0, 1.0, 0.0, 0.0, 1.0],
        _ => Affine::IDENTITY.as_coeffs(),
    };
    let (width, height) = match shot.orientation {
        5..=8 => (raster.height as f64, raster.width as f64),
        _ => (raster.width as f64, raster.height as f64),
    };
    let scale = Sheet::largest_scale(width, height).min(1.0);
    let mut sheet = Sheet::blank(width * scale, height * scale);
    sheet.paint(&raster, None, sheet.whole() * Affine::new(turn));
    drop(raster);
    sheet.encode(most_bytes)
}
