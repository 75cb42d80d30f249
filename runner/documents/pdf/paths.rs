//! Paints a page's lines and shapes: handwriting, letters saved as outlines, and boxes over a scan.
//!
//! It is only good enough to read by. A clip is taken as its bounding box, and patterns are left out.

use std::mem::take;

use hayro_font::kurbo::{Affine, PathEl, Point, Rect, flatten};
use hayro_syntax::object::{Dict, Name, Object};
use hayro_syntax::page::Resources;

use crate::documents::picture::{FillRule, Sheet};

/// In pixels.
const TOLERANCE: f64 = 0.25;
/// Stands for any blend mode, so that a highlighter does not hide its words, unless it is dark.
const BLENDED_OPACITY: f64 = 0.35;

#[derive(Clone, Copy)]
struct Paint {
    colour: Option<[u8; 3]>,
    /// In a spot colour, 1 is dark.
    is_tint: bool,
    opacity: f64,
}

/// The part of the graphics state that paths need.
#[derive(Clone)]
pub(super) struct Brush {
    /// For filling, and for stroking.
    paints: [Paint; 2],
    width: f64,
    clip: Rect,
    /// The most opacity that the enclosing forms allow.
    veil: f64,
    is_blended: bool,
}

/// The path that is being built, in the sheet's space.
#[derive(Default)]
pub(super) struct OpenPath {
    elements: Vec<PathEl>,
    clips: bool,
}

impl Default for Brush {
    fn default() -> Self {
        let black = Paint {
            colour: Some([0; 3]),
            is_tint: false,
            opacity: 1.0,
        };
        Self {
            paints: [black; 2],
            width: 1.0,
            clip: Rect::new(0.0, 0.0, f64::MAX, f64::MAX),
            veil: 1.0,
            is_blended: false,
        }
    }
}

impl Brush {
    pub(super) fn enter_form(&mut self) {
        self.thin(self.paints[0].opacity);
    }

    pub(super) fn thin(&mut self, opacity: f64) {
        self.veil = self.veil.min(opacity);
    }

    pub(super) fn blend(&mut self) {
        self.is_blended = true;
    }

    fn most_opacity(&self, [red, green, blue]: [u8; 3]) -> f64 {
        let darkness = 1.0 - f64::from(red.max(green).max(blue)) / 255.0;
        match self.is_blended {
            true => self.veil.min(darkness.max(BLENDED_OPACITY)),
            false => self.veil,
        }
    }

    /// Takes up an operator that sets the state. `name` is its last operand, if that is one.
    pub(super) fn set(
        &mut self,
        operator: &[u8],
        numbers: &[f64],
        name: Option<&Name>,
        resources: &Resources,
    ) {
        let strokes = operator.first().is_some_and(u8::is_ascii_uppercase);
        let paint = &mut self.paints[usize::from(strokes)];
        match (operator, numbers, name) {
            (b"w", &[width], _) => self.width = width,
            (b"g" | b"G" | b"rg" | b"RG" | b"k" | b"K", ..) => {
                (paint.colour, paint.is_tint) = (colour(numbers, false), false);
            }
            (b"sc" | b"SC" | b"scn" | b"SCN", ..) => {
                paint.colour = colour(numbers, paint.is_tint).filter(|_| name.is_none());
            }
            (b"cs" | b"CS", _, Some(name)) => {
                let space = resources.get_color_space(name).and_then(Object::into_array);
                let family = space.and_then(|space| space.iter::<Name>().next());
                paint.is_tint = matches!(family.as_deref(), Some(b"Separation" | b"DeviceN"));
                paint.colour = Some([0; 3]);
            }
            (b"gs", _, Some(name)) => {
                self.adopt(&resources.get_ext_g_state(name).unwrap_or_default())
            }
            _ => {}
        }
    }

    fn adopt(&mut self, state: &Dict) {
        for (paint, key) in self.paints.iter_mut().zip(["ca", "CA"]) {
            paint.opacity = state.get::<f64>(key).unwrap_or(paint.opacity);
        }
        self.width = state.get::<f64>("LW").unwrap_or(self.width);
        let mode = state.get::<Name>("BM");
        if !matches!(mode.as_deref(), None | Some(b"Normal" | b"Compatible")) {
            self.blend();
        }
    }
}

fn colour(numbers: &[f64], is_tint: bool) -> Option<[u8; 3]> {
    let light = match *numbers {
        [tint, ..] if is_tint => [1.0 - tint; 3],
        [gray] => [gray; 3],
        [red, green, blue] => [red, green, blue],
        [cyan, magenta, yellow, black] => [cyan, magenta, yellow].map(|ink| 1.0 - ink - black),
        _ => return None,
    };
    Some(light.map(|light| (light * 255.0) as u8))
}

impl OpenPath {
    /// Takes up an operator that builds or paints a path.
    pub(super) fn follow(
        &mut self,
        operator: &[u8],
        numbers: &[f64],
        to_sheet: Affine,
        brush: &mut Brush,
        sheet: &mut Sheet,
    ) {
        let at = |x, y| to_sheet * Point::new(x, y);
        let element = match (operator, numbers) {
            (b"m", &[x, y]) => PathEl::MoveTo(at(x, y)),
            (b"l", &[x, y]) => PathEl::LineTo(at(x, y)),
            (b"c", &[a, b, c, d, x, y]) => PathEl::CurveTo(at(a, b), at(c, d), at(x, y)),
            // Near enough to a cubic curve with one control point at an end.
            (b"v" | b"y", &[a, b, x, y]) => PathEl::QuadTo(at(a, b), at(x, y)),
            (b"h" | b"s" | b"b" | b"b*", _) => PathEl::ClosePath,
            (b"re", &[x, y, width, height]) => {
                self.elements.extend([
                    PathEl::MoveTo(at(x, y)),
                    PathEl::LineTo(at(x + width, y)),
                    PathEl::LineTo(at(x + width, y + height)),
                    PathEl::LineTo(at(x, y + height)),
                ]);
                PathEl::ClosePath
            }
            (b"W" | b"W*", _) => return self.clips = true,
            _ => return self.paint(operator, to_sheet, brush, sheet),
        };
        self.elements.push(element);
        self.paint(operator, to_sheet, brush, sheet);
    }

    fn paint(&mut self, operator: &[u8], to_sheet: Affine, brush: &mut Brush, sheet: &mut Sheet) {
        let (rule, strokes) = match operator {
            b"f" | b"F" => (Some(FillRule::NonZero), false),
            b"f*" => (Some(FillRule::EvenOdd), false),
            b"B" | b"b" => (Some(FillRule::NonZero), true),
            b"B*" | b"b*" => (Some(FillRule::EvenOdd), true),
            b"S" | b"s" => (None, true),
            b"n" => (None, false),
            _ => return,
        };
        let Self { elements, clips } = take(self);
        let lines = polylines(elements);
        let mut fill = |shapes: &[Vec<Point>], rule, paint: Paint| {
            if let Some(colour) = paint.colour {
                sheet.fill(
                    shapes,
                    rule,
                    brush.clip,
                    colour,
                    paint.opacity.min(brush.most_opacity(colour)),
                );
            }
        };
        if let Some(rule) = rule {
            fill(&lines, rule, brush.paints[0]);
        }
        if strokes {
            let width = (brush.width * to_sheet.determinant().abs().sqrt()).max(1.0);
            let steps = lines.iter().flat_map(|line| line.windows(2));
            let bars = Vec::from_iter(steps.map(|step| bar(step[0], step[1], width)));
            fill(&bars, FillRule::NonZero, brush.paints[1]);
        }
        if let Some(&first) = lines.iter().flatten().next().filter(|_| clips) {
            let grow = |bounds: Rect, point: &Point| bounds.union_pt(*point);
            let bounds = lines
                .iter()
                .flatten()
                .fold(Rect::from_points(first, first), grow);
            brush.clip = brush.clip.intersect(bounds);
        }
    }
}

fn polylines(elements: Vec<PathEl>) -> Vec<Vec<Point>> {
    let mut lines: Vec<Vec<Point>> = Vec::new();
    flatten(elements, TOLERANCE, |element| {
        match (element, lines.last_mut()) {
            (PathEl::MoveTo(start), _) => lines.push(vec![start]),
            (PathEl::LineTo(end), Some(line)) => line.push(end),
            (PathEl::ClosePath, Some(line)) => line.push(line[0]),
            _ => {}
        }
    });
    lines
}

/// A stroke with square ends. All bars wind the same way, so where they overlap there is no hole.
fn bar(from: Point, to: Point, width: f64) -> Vec<Point> {
    let step = if from == to {
        (1.0, 0.0).into()
    } else {
        to - from
    };
    let along = step.normalize() * (width / 2.0);
    let (from, to, across) = (from - along, to + along, along.turn_90());
    vec![from + across, to + across, to - across, from - across]
}
