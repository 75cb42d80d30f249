//! Follows a page's content stream, as far as it says where glyphs, images and shapes go.

use std::sync::Arc;

use hayro_cmap::BfString;
use hayro_font::kurbo::{Affine, Point, Vec2};
use hayro_font::{
    CMapResolverFn, CharCode, Font, FontCache, FontGlyph, FontQuery, FontResolverFn, GlyphId,
    StandardFont, UNITS_PER_EM,
};
use hayro_syntax::content::UntypedIter;
use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use hayro_syntax::page::{Page, Resources};

use super::lines::{PlacedGlyph, TextLines};
use super::paths::{Brush, OpenPath};
use super::{annotations, images};
use crate::documents::picture::Sheet;

const DEEPEST_FORM: usize = 12;
/// Some programs make the gaps between words, or a table's columns, by spacing letters. Up to the first
/// of these, in ems, it is only spacing; and so it is up to the second, in a string of three letters or more.
const LETTER_SPACING: (f64, f64) = (0.2, 0.5);

pub(super) struct PageWalk<'a> {
    fonts: FontCache<'a>,
    resolvers: (FontResolverFn, CMapResolverFn),
    pub lines: TextLines,
    /// Where images and shapes are painted, if they are wanted.
    pub sheet: Option<Sheet>,
    /// The area of the images.
    pub covered: f64,
    /// How many lines and curves its shapes have, besides rectangles.
    pub strokes: usize,
    pub is_damaged: bool,
    pub has_undecoded: bool,
    /// What the glyphs of a marked span stand for, until the first of them takes it.
    actual_text: Option<String>,
}

/// What `q` saves.
#[derive(Clone, Default)]
struct Pen<'a> {
    to_page: Affine,
    font: Option<Font<'a>>,
    size: f64,
    letter_space: f64,
    word_space: f64,
    stretch: f64,
    leading: f64,
    rise: f64,
    brush: Brush,
}

impl<'a> PageWalk<'a> {
    pub(super) fn new(fonts: FontCache<'a>, sheet: Option<Sheet>) -> Self {
        let standard: FontResolverFn = Arc::new(|query| match query {
            FontQuery::Standard(font) => Some(font.get_font_data()),
            FontQuery::Fallback(like) => Some(like.pick_standard_font().get_font_data()),
        });
        Self {
            fonts,
            resolvers: (standard, Arc::new(hayro_cmap::load_embedded)),
            lines: TextLines::default(),
            sheet,
            covered: 0.0,
            strokes: 0,
            is_damaged: false,
            has_undecoded: false,
            actual_text: None,
        }
    }

    /// The page's own accessor would keep every page's content in memory.
    pub(super) fn page(&mut self, page: &Page<'a>, to_page: Affine) {
        let streams = match page.raw().get::<Object>(b"Contents") {
            Some(Object::Stream(stream)) => vec![stream],
            Some(Object::Array(parts)) => parts.filter_iter::<Stream>().collect(),
            _ => Vec::new(),
        };
        self.is_damaged = streams.is_empty() && page.raw().get_ref(b"Contents").is_some();
        let mut content = Vec::new();
        for stream in streams {
            match stream.decoded_data() {
                Ok(part) if content.is_empty() => content = part.into_owned(),
                Ok(part) => content.extend(b"\n".iter().chain(part.iter())),
                Err(_) => self.is_damaged = true,
            }
        }
        let pen = Pen {
            to_page,
            stretch: 1.0,
            ..Pen::default()
        };
        self.follow(&content, page.resources(), pen.clone(), 0);
        let annotations = page.raw().get::<Array>(b"Annots").unwrap_or_default();
        for annotation in annotations.filter_iter::<Dict>() {
            self.annotation(&annotation, page.resources(), &pen);
        }
    }

    /// The text has what was typed into a form's field or onto the page. The picture has every mark.
    fn annotation(&mut self, annotation: &Dict<'a>, resources: &Resources<'a>, pen: &Pen<'a>) {
        const HIDDEN: u32 = 2;
        let kind = annotation.get::<Name>(b"Subtype");
        let is_painted = self.sheet.is_some();
        if !(is_painted || matches!(kind.as_deref(), Some(b"Widget" | b"FreeText")))
            || annotation.get::<u32>(b"F").unwrap_or(0) & HIDDEN != 0
        {
            return;
        }
        let mut pen = pen.clone();
        if !is_painted && let Some(typed) = typed_text(annotation) {
            self.lines.push_line(&typed);
        } else if is_painted && let Some(shapes) = annotations::stand_in(annotation, &mut pen.brush)
        {
            self.follow(shapes.as_bytes(), resources, pen, 0);
        } else if let Some((look, to_page)) = annotations::look(annotation) {
            // Some programs leave it to the viewer that a highlighter's ink is clear.
            if kind.as_deref() == Some(b"Highlight") {
                pen.brush.blend();
            }
            pen.to_page *= to_page;
            self.form(&look, resources, pen, 0);
        }
    }

    fn form(&mut self, form: &Stream<'a>, outer: &Resources<'a>, mut pen: Pen<'a>, depth: usize) {
        let own = form.dict().get::<Dict>(b"Resources").map(Resources::new);
        pen.to_page *=
            (form.dict().get::<[f64; 6]>(b"Matrix")).map_or(Affine::IDENTITY, Affine::new);
        pen.brush.enter_form();
        match form.decoded_data() {
            Ok(content) if depth < DEEPEST_FORM => {
                self.follow(&content, own.as_ref().unwrap_or(outer), pen, depth + 1)
            }
            _ => self.is_damaged = true,
        }
    }

    fn follow(
        &mut self,
        content: &[u8],
        resources: &Resources<'a>,
        mut pen: Pen<'a>,
        depth: usize,
    ) {
        let mut saved = Vec::new();
        // Where the line starts, and where its next glyph goes.
        let (mut line, mut at) = (Affine::IDENTITY, Affine::IDENTITY);
        // For each open marked span, whether it has a text of its own.
        let mut spans = Vec::new();
        let mut path = OpenPath::default();
        let mut instructions = UntypedIter::new(content);
        while let Some(instruction) = instructions.next() {
            let operand = |place: usize| instruction.operands().nth(place);
            let number = |place: usize| match operand(place) {
                Some(Object::Number(number)) => number.as_f64(),
                _ => 0.0,
            };
            let matrix = || Affine::new(std::array::from_fn(number));
            let operator: &[u8] = instruction.operator;
            if let Some(sheet) = &mut self.sheet {
                let (mut numbers, mut name) = (Vec::new(), None);
                for operand in instruction.operands() {
                    match operand {
                        Object::Number(number) => numbers.push(number.as_f64()),
                        Object::Name(it) => name = Some(it),
                        _ => {}
                    }
                }
                pen.brush.set(operator, &numbers, name, resources);
                path.follow(operator, &numbers, pen.to_page, &mut pen.brush, sheet);
            }
            match (operator, operand(0)) {
                (b"l" | b"c" | b"v" | b"y", _) => self.strokes += 1,
                (b"q", _) => saved.push(pen.clone()),
                (b"Q", _) => pen = saved.pop().unwrap_or(pen),
                (b"cm", _) => pen.to_page *= matrix(),
                (b"Tc", _) => pen.letter_space = number(0),
                (b"Tw", _) => pen.word_space = number(0),
                (b"Tz", _) => pen.stretch = number(0) / 100.0,
                (b"TL", _) => pen.leading = number(0),
                (b"TD", _) => pen.leading = -number(1),
                (b"Ts", _) => pen.rise = number(0),
                (b"\"", _) => (pen.word_space, pen.letter_space) = (number(0), number(1)),
                (b"Tf", Some(Object::Name(name))) if self.sheet.is_none() => {
                    (pen.font, pen.size) = (self.font(resources.get_font(name)), number(1));
                }
                (b"BDC" | b"BMC", _) => {
                    let text = operand(1).and_then(actual_text);
                    spans.push(text.is_some());
                    self.actual_text = text.or(self.actual_text.take());
                }
                (b"EMC", _) => {
                    let had_text = spans.pop().unwrap_or(false);
                    self.actual_text.take_if(|_| had_text);
                }
                (b"BI", Some(Object::Stream(image))) => self.image(image, &pen),
                (b"Do", Some(Object::Name(name))) => {
                    let Some(object) = resources.get_x_object(name) else {
                        continue;
                    };
                    match object.dict().get::<Name>(b"Subtype").as_deref() {
                        Some(b"Form") => self.form(&object, resources, pen.clone(), depth),
                        Some(b"Image") => self.image(&object, &pen),
                        _ => {}
                    }
                }
                _ => {}
            }
            let new_line = match operator {
                b"BT" => Some(Affine::IDENTITY),
                b"Tm" => Some(matrix()),
                b"Td" | b"TD" => Some(line * Affine::translate((number(0), number(1)))),
                b"T*" | b"'" | b"\"" => Some(line * Affine::translate((0.0, -pen.leading))),
                _ => None,
            };
            if let Some(start) = new_line {
                (line, at) = (start, start);
            }
            match (operator, instruction.operands().last()) {
                (b"Tj" | b"'" | b"\"", Some(Object::String(string))) => {
                    self.show(string, &pen, &mut at)
                }
                (b"TJ", Some(Object::Array(items))) => {
                    for item in items.iter::<Object>() {
                        match item {
                            Object::String(string) => self.show(&string, &pen, &mut at),
                            Object::Number(back) => {
                                let length = -back.as_f64() / f64::from(UNITS_PER_EM) * pen.size;
                                at *= Affine::translate(pen.along(length));
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn font(&self, font: Option<Dict<'a>>) -> Option<Font<'a>> {
        let (fonts, maps) = &self.resolvers;
        (font.and_then(|font| self.fonts.font(&font, fonts, maps)))
            .or_else(|| self.fonts.standard_font(StandardFont::Helvetica, fonts))
    }

    fn show(&mut self, string: &[u8], pen: &Pen<'a>, at: &mut Affine) {
        let Some(font) = &pen.font else { return };
        let (slight, wide) = LETTER_SPACING;
        let is_word = pen.letter_space / pen.size < if string.len() < 3 { slight } else { wide };
        let mut offset = 0;
        while offset < string.len() {
            let code = font.read_code(string, offset);
            offset += usize::from(code.len.max(1));
            let advance = font.code_advance(code);
            let width = if font.is_horizontal() {
                advance.x
            } else {
                advance.y
            };
            let width = width / f64::from(UNITS_PER_EM) * pen.size;
            let is_space = (code.value, code.len) == (32, 1);
            let step = width + pen.letter_space + if is_space { pen.word_space } else { 0.0 };
            let to_page = pen.to_page * *at * Affine::translate((0.0, pen.rise));
            let start = to_page * Point::ZERO;
            let span = |vector: Vec2| to_page * vector.to_point() - start;
            let (text, is_drawn) = meaning(font, code);
            let text = self.actual_text.as_mut().map(std::mem::take).or(text);
            self.has_undecoded |= text.is_none();
            let em = span(Vec2::new(0.0, pen.size)).hypot();
            let sign = if font.is_horizontal() {
                pen.size
            } else {
                -pen.size
            };
            self.lines.push(PlacedGlyph {
                text: text.unwrap_or_default(),
                start,
                end: start
                    + span(pen.along(if is_word {
                        width + pen.letter_space
                    } else {
                        width
                    })),
                direction: span(pen.along(sign)).normalize(),
                // A font of drawings may have any unit.
                em: if is_drawn {
                    em.max(span(pen.along(width)).hypot())
                } else {
                    em
                },
            });
            *at *= Affine::translate(pen.along(step));
        }
    }

    fn image(&mut self, image: &Stream, pen: &Pen) {
        let is_there = match &mut self.sheet {
            Some(sheet) => images::paint(sheet, image, pen.to_page).is_some(),
            None => true,
        };
        if is_there {
            self.covered += pen.to_page.determinant().abs();
        }
    }
}

impl Pen<'_> {
    /// A move of this length along the line.
    fn along(&self, length: f64) -> Vec2 {
        match self.font.as_ref().is_none_or(Font::is_horizontal) {
            true => Vec2::new(length * self.stretch, 0.0),
            false => Vec2::new(0.0, length),
        }
    }
}

/// What a code stands for, if that is known, and whether its font is one of drawings.
fn meaning(font: &Font, code: CharCode) -> (Option<String>, bool) {
    let (known, is_drawn) = match font.glyph(GlyphId::NOTDEF, code) {
        FontGlyph::Outline(glyph) => (glyph.as_unicode(), false),
        FontGlyph::Type3(glyph) => (glyph.as_unicode(), true),
    };
    // TeX's bitmap fonts do not name their glyphs, but keep to its two encodings.
    let by_position = || {
        let text = match u8::try_from(code.value).ok().filter(|_| code.len == 1)? {
            0x0B | 0x1B if is_drawn => "ff",
            0x0C | 0x1C if is_drawn => "fi",
            0x0D | 0x1D if is_drawn => "fl",
            0x0E | 0x1E if is_drawn => "ffi",
            0x0F | 0x1F if is_drawn => "ffl",
            0x10 if is_drawn => "“",
            0x11 if is_drawn => "”",
            0x15 | 0x16 if is_drawn => "–",
            0x88 if is_drawn => "•",
            0xFF if is_drawn => "ß",
            byte @ (0x20..0x7F | 0xC0..) => return Some(char::from(byte).to_string()),
            _ => return None,
        };
        Some(text.to_owned())
    };
    let text = known.map(|known| match known {
        BfString::Char(one) => one.to_string(),
        BfString::String(several) => several,
    });
    (text.or_else(by_position), is_drawn)
}

fn actual_text(properties: &Object) -> Option<String> {
    let Object::Dict(properties) = properties else {
        return None;
    };
    string(properties, "ActualText")
}

/// Many programs that fill in a form set a field's value, and leave its look to the viewer.
fn typed_text(widget: &Dict) -> Option<String> {
    let parent = widget.get::<Dict>(b"Parent").unwrap_or_default();
    let kind = (widget.get::<Name>(b"FT")).or_else(|| parent.get::<Name>(b"FT"));
    let value = string(widget, "V").or_else(|| string(&parent, "V"));
    value.filter(|value| matches!(kind.as_deref(), Some(b"Tx")) && !value.is_empty())
}

fn string(dict: &Dict, key: &str) -> Option<String> {
    let text = dict.get::<hayro_syntax::object::String>(key)?;
    // A byte order mark overrides this, which is near enough to PDF's own one-byte encoding.
    Some(encoding_rs::WINDOWS_1252.decode(&text).0.into_owned())
}
