//! Makes words and lines of placed glyphs, in the order in which they are drawn.
//!
//! Distances are in ems: multiples of the font's size.

use hayro_font::kurbo::{Point, Vec2};
use unicode_normalization::UnicodeNormalization;

/// A wider gap is a space and not kerning.
const WORD_GAP: f64 = 0.13;
/// Justifying spreads the characters of a script that has no spaces.
const UNSPACED_GAP: f64 = 0.6;
/// A raised or lowered glyph that is further off is on another line.
const LINE_GAP: f64 = 0.55;
/// A glyph this near to its twin only makes it look bold.
const OVERPRINT: f64 = 0.06;
/// An accent reaches at least this far over its letter.
const ACCENT_OVERLAP: f64 = 0.15;

pub(super) struct PlacedGlyph {
    pub text: String,
    pub start: Point,
    pub end: Point,
    /// Of its line, with a length of 1.
    pub direction: Vec2,
    pub em: f64,
}

#[derive(Default)]
pub(super) struct TextLines {
    done: Vec<String>,
    open: Vec<PlacedGlyph>,
}

impl PlacedGlyph {
    /// How far it starts after the end of `earlier`.
    fn gap_after(&self, earlier: &Self) -> f64 {
        (self.start - earlier.end).dot(earlier.direction) / self.em.max(earlier.em)
    }

    fn is_right_to_left(&self) -> bool {
        let is_in_script = |c| matches!(c, '\u{590}'..='\u{8FF}' | '\u{FB1D}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}');
        self.text
            .starts_with(|c: char| is_in_script(c) && !c.is_numeric())
    }

    fn is_left_to_right(&self) -> bool {
        self.text.starts_with(char::is_alphanumeric) && !self.is_right_to_left()
    }

    fn is_unspaced(&self) -> bool {
        (self.text).starts_with(|c| matches!(c, '\u{2E80}'..='\u{9FFF}' | '\u{FF00}'..='\u{FFEF}'))
    }
}

impl TextLines {
    pub(super) fn push(&mut self, glyph: PlacedGlyph) {
        let Some(last) = self.open.last_mut() else {
            return self.open.push(glyph);
        };
        let em = glyph.em.max(last.em);
        let off_line = (glyph.start - last.end).cross(last.direction).abs() / em;
        let overlaps = (-1.0..-ACCENT_OVERLAP).contains(&glyph.gap_after(last));
        if off_line > LINE_GAP || glyph.direction.dot(last.direction) < 0.9 {
            self.close_line();
        } else if glyph.text.is_empty() {
            last.end = glyph.end;
            return;
        } else if glyph.text == last.text
            && last.start != last.end
            && glyph.start.distance(last.start) < OVERPRINT * em
        {
            return;
        } else if let Some(both) = accented(&glyph.text, &last.text).filter(|_| overlaps) {
            *last = PlacedGlyph {
                text: both,
                ..glyph
            };
            return;
        } else if let Some(both) = accented(&last.text, &glyph.text).filter(|_| overlaps) {
            last.text = both;
            return;
        }
        self.open.push(glyph);
    }

    pub(super) fn push_line(&mut self, line: &str) {
        self.close_line();
        self.done.push(line.to_owned());
    }

    fn close_line(&mut self) {
        let mut glyphs = std::mem::take(&mut self.open);
        let is_mixed = glyphs.iter().any(PlacedGlyph::is_right_to_left);
        if is_mixed {
            let direction = glyphs[0].direction;
            let place = |glyph: &PlacedGlyph| glyph.start.to_vec2().dot(direction);
            glyphs.sort_by(|a, b| place(a).total_cmp(&place(b)));
        }
        // `None` is a space.
        let mut pieces = Vec::new();
        for (place, glyph) in glyphs.iter().enumerate() {
            if let Some(last) = place.checked_sub(1).map(|place| &glyphs[place]) {
                let is_unspaced = last.is_unspaced() && glyph.is_unspaced();
                let widest = if is_unspaced { UNSPACED_GAP } else { WORD_GAP };
                let gap = glyph.gap_after(last);
                pieces.extend((gap > widest || gap < -1.5).then_some(None));
            }
            pieces.push(Some(glyph));
        }
        if is_mixed {
            into_reading_order(&mut pieces);
        }
        let mut line = String::new();
        for piece in pieces {
            for c in piece.map_or(" ", |glyph| &glyph.text).chars() {
                match c {
                    // Ligatures, Arabic letter forms and radicals would keep a word from being found.
                    '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' | '\u{2F00}'..='\u{2FDF}' => {
                        line.extend(c.nfkc())
                    }
                    '\u{AD}' | '\u{2010}' | '\u{2011}' => line.push('-'),
                    c => line.push(c),
                }
            }
        }
        let line = Vec::from_iter(line.split_whitespace()).join(" ");
        self.done.extend((!line.is_empty()).then_some(line));
    }

    /// A word that is broken at the end of a line is made whole again.
    pub(super) fn finish(&mut self) -> String {
        self.close_line();
        let (lines, mut text) = (std::mem::take(&mut self.done), String::new());
        for line in &lines {
            let head = text.strip_suffix('-').unwrap_or_default();
            let head = head.rsplit(|c: char| !c.is_alphabetic()).next();
            match head.filter(|head| !head.is_empty() && line.starts_with(char::is_lowercase)) {
                Some(head) => {
                    let tail = line.split(|c: char| !c.is_alphabetic()).next();
                    let compound = format!("{head}-{}", tail.unwrap_or_default());
                    if !lines.iter().any(|line| line.contains(&compound)) {
                        text.pop();
                    }
                }
                None if text.is_empty() => {}
                None => text.push('\n'),
            }
            text += line;
        }
        text
    }
}

/// Old TeX fonts have no accented letters, and draw the accent by itself.
fn accented(letter: &str, accent: &str) -> Option<String> {
    let mark = match accent {
        "`" => '\u{300}',
        "´" => '\u{301}',
        "ˆ" => '\u{302}',
        "˜" => '\u{303}',
        "¯" => '\u{304}',
        "˘" => '\u{306}',
        "˙" => '\u{307}',
        "¨" => '\u{308}',
        "˚" => '\u{30A}',
        "˝" => '\u{30B}',
        "ˇ" => '\u{30C}',
        "¸" => '\u{327}',
        _ => return None,
    };
    let both: String = letter
        .replace('ı', "i")
        .chars()
        .chain([mark])
        .nfc()
        .collect();
    (both.chars().count() == 1).then_some(both)
}

/// From the order in which a line is seen. Within a line of either direction, runs of the other are turned round.
fn into_reading_order(pieces: &mut [Option<&PlacedGlyph>]) {
    type Test = fn(&PlacedGlyph) -> bool;
    let (mut own, mut other): (Test, Test) =
        (PlacedGlyph::is_left_to_right, PlacedGlyph::is_right_to_left);
    let count = |test: Test| pieces.iter().filter(|it| it.is_some_and(test)).count();
    if count(other) > count(own) {
        pieces.reverse();
        (own, other) = (other, own);
    }
    for stretch in pieces.split_mut(|piece| piece.is_some_and(own)) {
        let first = stretch.iter().position(|piece| piece.is_some_and(other));
        let last = stretch.iter().rposition(|piece| piece.is_some_and(other));
        if let Some((first, last)) = first.zip(last) {
            stretch[first..=last].reverse();
        }
    }
}
