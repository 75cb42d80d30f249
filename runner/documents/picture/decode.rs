//! The four formats that models take, as pixels. Of an animation, only the first frame is read.

use std::io::Cursor;

use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::{Inks, Raster, Sheet};
use crate::documents::Flaw;

/// What a picture's header says.
pub(in crate::documents) struct Shot {
    width: usize,
    height: usize,
    /// Exif's number for how it is turned. 1 is upright.
    pub orientation: u16,
}

type Decoded = Result<(Raster, Shot), Flaw>;

impl Shot {
    fn new(width: usize, height: usize, exif: Option<&[u8]>) -> Self {
        Self {
            width,
            height,
            orientation: exif.and_then(orientation).unwrap_or(1),
        }
    }

    fn scale(&self) -> f64 {
        Sheet::largest_scale(self.width as f64, self.height as f64)
    }

    pub(crate) fn fits(&self) -> bool {
        self.scale() >= 1.0
    }

    fn with(self, inks: Inks, data: Vec<u8>) -> Decoded {
        Ok((Raster::new(self.width, self.height, inks, data), self))
    }
}

/// The decoder shrinks it by eighths as it goes, so a large photo is never in memory at full size.
pub(in crate::documents) fn decode_jpeg(bytes: &[u8]) -> Decoded {
    const EIGHTHS: [JpegScale; 7] = [
        JpegScale::Eighth,
        JpegScale::Quarter,
        JpegScale::ThreeEighths,
        JpegScale::Half,
        JpegScale::FiveEighths,
        JpegScale::ThreeQuarters,
        JpegScale::SevenEighths,
    ];
    let options = DecoderOptions::default()
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(Flaw::damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let shot = Shot::new(width, height, decoder.exif().map(Vec::as_slice));
    // A little smaller than is allowed is as good, and needs no second scaling.
    let eighths = (shot.scale() * 8.0 * 0.9).ceil() as usize;
    let scale = EIGHTHS.get(eighths.max(1) - 1).filter(|_| !shot.fits());
    decoder.set_options(options.jpeg_set_scale(scale.copied()));
    let data = decoder.decode().map_err(Flaw::damaged)?;
    let (width, height) = decoder.output_dimensions().unwrap_or_default();
    let inks = match data.len().checked_div(width * height) {
        Some(1) => Inks::Gray,
        Some(3) => Inks::Rgb,
        _ => return Err(Flaw::damaged("its colours are of an unknown kind")),
    };
    Ok((Raster::new(width, height, inks, data), shot))
}

pub(super) fn decode_png(bytes: &[u8]) -> Decoded {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(Flaw::damaged)?;
    let mut data = vec![0; reader.output_buffer_size().ok_or(Flaw::TooDemanding)?];
    let frame = reader.next_frame(&mut data).map_err(Flaw::damaged)?;
    let inks = match frame.color_type.samples() {
        1 => Inks::Gray,
        2 => Inks::GrayAlpha,
        3 => Inks::Rgb,
        _ => Inks::Rgba,
    };
    let exif = reader.info().exif_metadata.as_deref();
    Shot::new(frame.width as usize, frame.height as usize, exif).with(inks, data)
}

pub(super) fn decode_webp(bytes: &[u8]) -> Decoded {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(bytes)).map_err(Flaw::damaged)?;
    let mut data = vec![0; decoder.output_buffer_size().ok_or(Flaw::TooDemanding)?];
    decoder.read_image(&mut data).map_err(Flaw::damaged)?;
    let ((width, height), exif) = (decoder.dimensions(), decoder.exif_metadata().ok().flatten());
    let inks = if decoder.has_alpha() {
        Inks::Rgba
    } else {
        Inks::Rgb
    };
    Shot::new(width as usize, height as usize, exif.as_deref()).with(inks, data)
}

pub(super) fn decode_gif(bytes: &[u8]) -> Decoded {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(bytes).map_err(Flaw::damaged)?;
    let frame = decoder.next_frame_info().map_err(Flaw::damaged)?;
    let frame = frame.ok_or_else(|| Flaw::damaged("it has no frame"))?;
    let shot = Shot::new(frame.width.into(), frame.height.into(), None);
    let mut data = vec![0; decoder.buffer_size()];
    decoder.read_into_buffer(&mut data).map_err(Flaw::damaged)?;
    shot.with(Inks::Rgba, data)
}

/// From the first directory of Exif's TIFF structure.
fn orientation(exif: &[u8]) -> Option<u16> {
    const TAG: usize = 0x0112;
    const ENTRY_BYTES: usize = 12;
    let exif = exif.strip_prefix(b"Exif\0\0").unwrap_or(exif);
    let number = |at: usize, length: usize| {
        let bytes = exif.get(at..at.checked_add(length)?)?.iter();
        let shift = |sum: usize, byte: &u8| (sum << 8) | usize::from(*byte);
        Some(match exif.starts_with(b"II") {
            true => bytes.rev().fold(0, shift),
            false => bytes.fold(0, shift),
        })
    };
    let directory = number(4, 4)?;
    let mut entries = (0..number(directory, 2)?).map(|place| directory + 2 + place * ENTRY_BYTES);
    let entry = entries.find(|&entry| number(entry, 2) == Some(TAG))?;
    u16::try_from(number(entry + 8, 2)?).ok()
}
