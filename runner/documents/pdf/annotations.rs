//! How the marks that were added to a page are painted. Owners black things out with them.

use hayro_font::kurbo::{Affine, Rect};
use hayro_syntax::object::{self, Array, Dict, Name, Stream};

use super::paths::Brush;

/// The look that it brings, in the state that it is in, and how that gets onto the page.
pub(super) fn look<'a>(annotation: &Dict<'a>) -> Option<(Stream<'a>, Affine)> {
    let looks = annotation.get::<Dict>(b"AP")?;
    let of_state = || (looks.get::<Dict>(b"N")?).get::<Stream>(&*annotation.get::<Name>(b"AS")?);
    let look = looks.get::<Stream>(b"N").or_else(of_state)?;
    let place = rect(annotation, "Rect")?;
    let matrix = (look.dict().get::<[f64; 6]>(b"Matrix")).map_or(Affine::IDENTITY, Affine::new);
    let own = rect(look.dict(), "BBox").map(|own| matrix.transform_rect_bbox(own));
    let fit = own.filter(|own| own.area() > 0.0).map(|own| {
        Affine::scale_non_uniform(place.width() / own.width(), place.height() / own.height())
            * Affine::translate((-own.x0, -own.y0))
    });
    let corner = Affine::translate((place.x0, place.y0));
    Some((look, corner * fit.unwrap_or_default()))
}

/// The content that paints a mark which leaves its look to the viewer. A redaction that was marked and
/// never applied has only an outline, and is filled all the same.
pub(super) fn stand_in(annotation: &Dict, brush: &mut Brush) -> Option<String> {
    let kind = annotation.get::<Name>(b"Subtype")?;
    if &*kind != b"Redact" && look(annotation).is_some() {
        return None;
    }
    let numbers = |key: &str| annotation.get::<Vec<f64>>(key).unwrap_or_default();
    let colour = |key| {
        let inks = numbers(key);
        let (fill, stroke) = match inks.len() {
            1 => ("g", "G"),
            3 => ("rg", "RG"),
            4 => ("k", "K"),
            _ => return None,
        };
        let inks = String::from_iter(inks.iter().map(|ink| format!("{ink} ")));
        Some(format!("{inks}{fill} {inks}{stroke}"))
    };
    let Rect { x0, y0, x1, y1 } = rect(annotation, "Rect")?;
    let whole = line(&[x0, y0, x1, y0, x1, y1, x0, y1]);
    // The corners come row by row.
    let quad = |it: &[f64]| line(&[0, 1, 2, 3, 6, 7, 4, 5].map(|place| it[place]));
    let marked = match String::from_iter(numbers("QuadPoints").chunks_exact(8).map(quad)) {
        quads if quads.is_empty() => whole.clone(),
        quads => quads,
    };
    let border = annotation.get::<Dict>(b"BS").unwrap_or_default();
    let width = border.get::<f64>(b"W").unwrap_or(1.0);
    if &*kind != b"Redact" {
        brush.thin(annotation.get::<f64>(b"CA").unwrap_or(1.0));
    }
    Some(match &*kind {
        b"Redact" => format!("{marked} f"),
        b"Square" | b"Circle" => format!("{} {whole} f", colour("IC")?),
        b"FreeText" => format!("{} {whole} f", colour("C")?),
        b"Polygon" => format!("{} {} f", colour("IC")?, line(&numbers("Vertices"))),
        b"Highlight" => {
            brush.blend();
            format!("{} {marked} f", colour("C")?)
        }
        b"Line" | b"PolyLine" | b"Ink" => {
            let inked = annotation.get::<Array>(b"InkList").unwrap_or_default();
            let lines = (inked.filter_iter::<Vec<f64>>()).chain(["L", "Vertices"].map(numbers));
            let lines = String::from_iter(lines.map(|it| line(&it)));
            format!("{} {width} w {lines} S", colour("C")?)
        }
        _ => return None,
    })
}

fn line(numbers: &[f64]) -> String {
    let operators = ["m"].into_iter().chain(std::iter::repeat("l"));
    let steps = numbers.chunks_exact(2).zip(operators);
    String::from_iter(steps.map(|(to, operator)| format!("{} {} {operator} ", to[0], to[1])))
}

fn rect(dict: &Dict, key: &str) -> Option<Rect> {
    let it = dict.get::<object::Rect>(key)?;
    Some(Rect::new(it.x0, it.y0, it.x1, it.y1).abs())
}
