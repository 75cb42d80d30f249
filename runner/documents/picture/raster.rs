//! Decoded pixels, and the white sheet onto which they are scaled.

use hayro_font::kurbo::{Affine, Point, Rect, Vec2};
use jpeg_encoder::{ColorType, Encoder};

use crate::documents::Flaw;
use crate::providers::Image;

/// About 145 dots an inch for a sheet of A4. Providers shrink a larger picture themselves.
const MOST_PIXELS: f64 = 2_000_000.0;
/// A pixel of the sheet is the mean of up to this many, squared.
const MOST_SAMPLES: f64 = 4.0;
/// The shares of the sheet's size, and the JPEG qualities, that are tried in turn.
const ATTEMPTS: [(f64, u8); 5] = [(1.0, 80), (1.0, 55), (0.75, 55), (0.55, 55), (0.35, 45)];

pub(in crate::documents) enum Inks {
    Gray,
    GrayAlpha,
    Rgb,
    Rgba,
    Cmyk,
    Palette(Vec<[u8; 4]>),
}

pub(in crate::documents) struct Raster {
    pub width: usize,
    pub height: usize,
    inks: Inks,
    /// Of each ink. Every row starts with a new byte.
    bits: usize,
    row_bytes: usize,
    is_negative: bool,
    data: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(in crate::documents) enum FillRule {
    NonZero,
    EvenOdd,
}

/// Always RGB, with a byte for each.
pub(in crate::documents) struct Sheet(Raster);

impl Inks {
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Gray | Self::Palette(_) => 1,
            Self::GrayAlpha => 2,
            Self::Rgb => 3,
            Self::Rgba | Self::Cmyk => 4,
        }
    }
}

impl Raster {
    pub(crate) fn new(width: usize, height: usize, inks: Inks, data: Vec<u8>) -> Self {
        Self {
            width,
            height,
            row_bytes: width * inks.count(),
            inks,
            bits: 8,
            is_negative: false,
            data,
        }
    }

    pub(crate) fn packed(self, bits: u8) -> Option<Self> {
        let bits = usize::from(bits);
        matches!(bits, 1 | 2 | 4 | 8 | 16).then(|| Self {
            row_bytes: (self.width * self.inks.count() * bits).div_ceil(8),
            bits,
            ..self
        })
    }

    pub(crate) fn negative(self) -> Self {
        Self {
            is_negative: !self.is_negative,
            ..self
        }
    }

    /// Red, green, blue and opacity.
    pub(crate) fn pixel(&self, x: usize, y: usize) -> [u8; 4] {
        let (first, kept) = (x * self.inks.count(), self.bits.min(8));
        let most = 255 >> (8 - kept);
        let stored = |ink: usize| {
            let bit = (first + ink) * self.bits;
            let byte = *self.data.get(y * self.row_bytes + bit / 8).unwrap_or(&255);
            let value = (byte >> (8 - kept - bit % 8)) & most;
            if self.is_negative {
                most - value
            } else {
                value
            }
        };
        let ink = |ink: usize| stored(ink) * (255 / most);
        match &self.inks {
            Inks::Gray | Inks::GrayAlpha => {
                let (gray, has_alpha) = (ink(0), matches!(self.inks, Inks::GrayAlpha));
                [gray, gray, gray, if has_alpha { ink(1) } else { 255 }]
            }
            Inks::Rgb => [ink(0), ink(1), ink(2), 255],
            Inks::Rgba => [ink(0), ink(1), ink(2), ink(3)],
            Inks::Cmyk => {
                let light = |colour: usize| (255 - ink(colour)).saturating_sub(ink(3));
                [light(0), light(1), light(2), 255]
            }
            Inks::Palette(colours) => *colours.get(usize::from(stored(0))).unwrap_or(&[255; 4]),
        }
    }

    /// At a point of the unit square.
    fn at(&self, x: f64, y: f64) -> [u8; 4] {
        self.pixel(
            (x * self.width as f64) as usize,
            (y * self.height as f64) as usize,
        )
    }
}

impl Sheet {
    /// Anthropic refuses a longer side in a request with many pictures.
    pub(crate) const LONGEST_SIDE: u32 = 2_000;

    /// The factor that makes a picture of this size as large as a sheet may be.
    pub(crate) fn largest_scale(width: f64, height: f64) -> f64 {
        let by_side = f64::from(Self::LONGEST_SIDE) / width.max(height);
        by_side.min((MOST_PIXELS / (width * height)).sqrt())
    }

    pub(crate) fn blank(width: f64, height: f64) -> Self {
        let side = |length: f64| (length.round() as usize).clamp(1, Self::LONGEST_SIDE as usize);
        let (width, height) = (side(width), side(height));
        Self(Raster::new(
            width,
            height,
            Inks::Rgb,
            vec![255; width * height * 3],
        ))
    }

    /// From the unit square to all of the sheet.
    pub(crate) fn whole(&self) -> Affine {
        Affine::scale_non_uniform(self.0.width as f64, self.0.height as f64)
    }

    /// `place` takes the unit square, which `raster` and `mask` both fill, to the sheet.
    pub(crate) fn paint(&mut self, raster: &Raster, mask: Option<&Raster>, place: Affine) {
        let (sheet, back) = (&mut self.0, place.inverse());
        let [a, b, c, d, ..] = place.as_coeffs();
        let density =
            |it: &Raster| (it.width as f64 / a.hypot(b)).max(it.height as f64 / c.hypot(d));
        let density = mask.map_or(0.0, density).max(density(raster));
        let side = ((density - 0.01).ceil().clamp(1.0, MOST_SAMPLES) as u32).max(1);
        let within = |step: u32| (f64::from(step) + 0.5) / f64::from(side);
        let offsets: Vec<Vec2> = (0..side * side)
            .map(|it| back * Point::new(within(it % side), within(it / side)) - back * Point::ZERO)
            .collect();
        let area = place
            .transform_rect_bbox(Rect::new(0.0, 0.0, 1.0, 1.0))
            .expand();
        let full = 255 * side * side;
        for y in area.y0 as usize..(area.y1 as usize).min(sheet.height) {
            for x in area.x0 as usize..(area.x1 as usize).min(sheet.width) {
                let corner = back * Point::new(x as f64, y as f64);
                let (mut red, mut green, mut blue, mut cover) = (0, 0, 0, 0);
                for offset in &offsets {
                    let (u, v) = (corner.x + offset.x, corner.y + offset.y);
                    if u.min(v) >= 0.0 && u.max(v) < 1.0 {
                        let [r, g, b, own] = raster.at(u, v);
                        let opacity = u32::from(mask.map_or(own, |mask| mask.at(u, v)[0]));
                        red += u32::from(r) * opacity;
                        green += u32::from(g) * opacity;
                        blue += u32::from(b) * opacity;
                        cover += opacity;
                    }
                }
                let at = (y * sheet.width + x) * 3;
                for (at, sum) in [(at, red), (at + 1, green), (at + 2, blue)] {
                    let below = u32::from(sheet.data[at]) * (full - cover);
                    sheet.data[at] = ((sum + below) / full) as u8;
                }
            }
        }
    }

    /// Paints the inside of some polygons. A row of pixels is sampled along a few level lines.
    pub(crate) fn fill(
        &mut self,
        shapes: &[Vec<Point>],
        rule: FillRule,
        clip: Rect,
        colour: [u8; 3],
        opacity: f64,
    ) {
        let (sheet, lines_per_row) = (&mut self.0, MOST_SAMPLES as usize);
        let clip = clip.intersect(Rect::new(0.0, 0.0, sheet.width as f64, sheet.height as f64));
        let line_at = |y: f64| (y.max(clip.y0).min(clip.y1) * MOST_SAMPLES).round() as usize;
        // Which line an edge crosses, where, and in which direction.
        let mut crossings: Vec<(usize, f64, i32)> = Vec::new();
        for shape in shapes {
            for (a, b) in shape.iter().zip(shape.iter().cycle().skip(1)) {
                let (from, to) = (line_at(a.y), line_at(b.y));
                crossings.extend((from.min(to)..from.max(to)).map(|line| {
                    let share = ((line as f64 + 0.5) / MOST_SAMPLES - a.y) / (b.y - a.y);
                    let x = (a.x + share * (b.x - a.x)).max(clip.x0).min(clip.x1);
                    (line, x, if from < to { 1 } else { -1 })
                }));
            }
        }
        crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let mut cover = vec![0.0; sheet.width];
        for row in crossings.chunk_by(|a, b| a.0 / lines_per_row == b.0 / lines_per_row) {
            let (y, mut winding) = (row[0].0 / lines_per_row, 0);
            let (mut first, mut end) = (sheet.width, 0);
            for pair in row.windows(2) {
                let ((_, left, turn), (_, right, _)) = (pair[0], pair[1]);
                winding += turn;
                if match rule {
                    FillRule::NonZero => winding == 0,
                    FillRule::EvenOdd => winding % 2 == 0,
                } {
                    continue;
                }
                (first, end) = (first.min(left as usize), end.max(right.ceil() as usize));
                let pixels = cover.iter_mut().enumerate().take(right.ceil() as usize);
                for (x, cover) in pixels.skip(left as usize) {
                    *cover += right.min(x as f64 + 1.0) - left.max(x as f64);
                }
            }
            for (x, cover) in cover.iter_mut().enumerate().take(end).skip(first) {
                let share = std::mem::take(cover) / MOST_SAMPLES * opacity;
                let pixel = sheet.data.iter_mut().skip((y * sheet.width + x) * 3);
                for (below, ink) in pixel.zip(colour) {
                    *below =
                        (f64::from(*below) * (1.0 - share) + f64::from(ink) * share).round() as u8;
                }
            }
        }
    }

    /// As a JPEG: the best of at most `most_bytes`, or else the smallest.
    pub(crate) fn encode(&self, most_bytes: usize) -> Result<Image, Flaw> {
        let mut jpeg = Vec::new();
        for (share, quality) in ATTEMPTS {
            let smaller = (share < 1.0).then(|| {
                let mut sheet =
                    Self::blank(self.0.width as f64 * share, self.0.height as f64 * share);
                sheet.paint(&self.0, None, sheet.whole());
                sheet
            });
            let Self(Raster {
                width,
                height,
                data,
                ..
            }) = smaller.as_ref().unwrap_or(self);
            jpeg.clear();
            Encoder::new(&mut jpeg, quality)
                .encode(data, *width as u16, *height as u16, ColorType::Rgb)
                .map_err(Flaw::damaged)?;
            if jpeg.len() <= most_bytes {
                break;
            }
        }
        Ok(Image::new("image/jpeg", &jpeg))
    }
}
