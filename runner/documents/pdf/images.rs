//! Paints a PDF's images, in colours that are good enough to read by.

use hayro_font::kurbo::Affine;
use hayro_syntax::Filter;
use hayro_syntax::object::stream::{ImageColorSpace, ImageDecodeParams};
use hayro_syntax::object::{Dict, Object, Stream};

use crate::documents::picture::{Inks, Raster, Sheet, decode_jpeg};

/// `None` if the image cannot be decoded.
pub(super) fn paint(sheet: &mut Sheet, image: &Stream, to_sheet: Affine) -> Option<()> {
    // An image fills the unit square, with its first row at the top.
    let place = to_sheet * Affine::new([1.0, 0.0, 0.0, -1.0, 0.0, 1.0]);
    let dict = image.dict();
    if is_stencil(dict) {
        let black = Raster::new(1, 1, Inks::Gray, vec![0]);
        sheet.paint(&black, Some(&raster(image)?.negative()), place);
        return Some(());
    }
    // A scanner may keep the print as a sharp mask over a coarse layer of colour.
    let soft = dict.get::<Stream>(b"SMask").and_then(|mask| raster(&mask));
    let mask = soft.or_else(|| Some(raster(&dict.get::<Stream>(b"Mask")?)?.negative()));
    sheet.paint(&raster(image)?, mask.as_ref(), place);
    Some(())
}

/// An image within a content stream has short names for its entries.
fn entry<'a>(dict: &Dict<'a>, name: &str, short: &str) -> Option<Object<'a>> {
    dict.get::<Object>(name)
        .or_else(|| dict.get::<Object>(short))
}

fn is_stencil(dict: &Dict) -> bool {
    entry(dict, "ImageMask", "IM").and_then(Object::into_bool) == Some(true)
}

fn raster(image: &Stream) -> Option<Raster> {
    let (dict, filters) = (image.dict(), image.filters());
    let number = |name, short| u32::try_from(entry(dict, name, short)?.into_i32()?).ok();
    let (width, height) = (number("Width", "W")?, number("Height", "H")?);
    let stated = entry(dict, "ColorSpace", "CS").and_then(inks);
    let range = entry(dict, "Decode", "D").and_then(Object::into_array);
    let is_negative = range.and_then(|range| range.iter::<f32>().next()) == Some(1.0);
    let raster = if filters[..] == [Filter::DctDecode] && !matches!(stated, Some(Inks::Cmyk)) {
        decode_jpeg(&image.raw_data()).ok()?.0
    } else {
        let bits = number("BitsPerComponent", "BPC").and_then(|bits| u8::try_from(bits).ok());
        let is_bilevel =
            |filter: &Filter| matches!(filter, Filter::CcittFaxDecode | Filter::Jbig2Decode);
        let decoded = image.decoded_image(&ImageDecodeParams {
            // It also keeps eight black or white pixels to a byte.
            is_indexed: filters.iter().any(is_bilevel) || matches!(stated, Some(Inks::Palette(_))),
            bpc: bits,
            num_components: stated.as_ref().map(|inks| inks.count() as u8),
            target_dimension: Some((Sheet::LONGEST_SIDE / 2, Sheet::LONGEST_SIDE / 2)),
            width,
            height,
        });
        let decoded = decoded.ok()?;
        let (width, height, bits, found) = match &decoded.image_data {
            Some(it) => (it.width, it.height, it.bits_per_component, it.color_space),
            None => (width, height, bits.unwrap_or(1), None),
        };
        let inks = match (stated, found) {
            (Some(palette @ Inks::Palette(_)), _) => palette,
            (_, Some(ImageColorSpace::Rgb)) => Inks::Rgb,
            (_, Some(ImageColorSpace::Cmyk)) => Inks::Cmyk,
            (Some(inks), None) => inks,
            _ => Inks::Gray,
        };
        Raster::new(
            width as usize,
            height as usize,
            inks,
            decoded.data.into_owned(),
        )
        .packed(bits)?
    };
    Some(if is_negative {
        raster.negative()
    } else {
        raster
    })
}

fn inks(space: Object) -> Option<Inks> {
    let parts: Vec<Object> = match space {
        Object::Array(parts) => parts.iter::<Object>().collect(),
        name => vec![name],
    };
    Some(match (&*parts.first()?.clone().into_name()?, &parts[1..]) {
        (b"DeviceGray" | b"G" | b"CalGray", _) => Inks::Gray,
        (b"DeviceRGB" | b"RGB" | b"CalRGB" | b"Lab", _) => Inks::Rgb,
        (b"DeviceCMYK" | b"CMYK", _) => Inks::Cmyk,
        (b"ICCBased", [Object::Stream(profile), ..]) => match profile.dict().get::<u8>(b"N")? {
            1 => Inks::Gray,
            4 => Inks::Cmyk,
            _ => Inks::Rgb,
        },
        (b"Indexed" | b"I", [base, _, table, ..]) => {
            let table = match table {
                Object::String(table) => table.to_vec(),
                Object::Stream(table) => table.decoded_data().ok()?.into_owned(),
                _ => return None,
            };
            let base = inks(base.clone())?;
            let colours = Raster::new(table.len() / base.count(), 1, base, table);
            Inks::Palette((0..colours.width).map(|x| colours.pixel(x, 0)).collect())
        }
        _ => return None,
    })
}
