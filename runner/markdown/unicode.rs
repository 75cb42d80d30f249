//! Shortcuts past the Unicode tables, for the scripts that would otherwise spend most time in them.

use std::borrow::Cow;

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc, is_nfc_quick};

/// Whether the text is composed already, and has no capitals but those of ASCII.
pub(crate) fn is_in_one_form(text: &str) -> bool {
    text.is_ascii() || rarer_characters(text).all(has_one_form)
}

/// Whether the text is in Unicode's form NFC.
pub fn is_composed(text: &str) -> bool {
    let stands = |c| {
        has_one_form(c)
            || (canonical_combining_class(c) == 0
                && is_nfc_quick(std::iter::once(c)) == IsNormalized::Yes)
    };
    text.is_ascii() || rarer_characters(text).all(stands) || is_nfc(text)
}

/// The text in Unicode's form NFC.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    match is_composed(text) {
        true => text.into(),
        false => text.nfc().collect(),
    }
}

/// As [`char::is_alphanumeric`], which is slow to refuse the usual punctuation.
pub fn is_letter_or_digit(c: char) -> bool {
    !matches!(c, '‐'..='‧' | '、'..='〃' | '〈'..='〠' | '！'..='／' | '：'..='＠')
        && c.is_alphanumeric()
}

/// In lower case. Most text is ASCII, and a table needs no branches.
#[inline(always)]
pub(crate) fn ascii_letter_or_digit(byte: u8) -> Option<u8> {
    static TABLE: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0u8);
        while byte.is_ascii() {
            if byte.is_ascii_alphanumeric() {
                table[byte as usize] = byte.to_ascii_lowercase();
            }
            byte += 1;
        }
        table
    };
    Some(TABLE[usize::from(byte)] & 0x7F).filter(|letter| *letter != 0)
}

/// Chinese punctuation, kana and Korean syllables.
fn has_one_form(c: char) -> bool {
    matches!(c, '、'..='〠' | 'ぁ'..='ゖ' | 'ァ'..='ヿ' | '가'..='힣' | '！'..='＠')
}

/// All but ASCII and the Chinese characters from U+4000 to U+9FFF, which the first byte tells apart.
fn rarer_characters(text: &str) -> impl Iterator<Item = char> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let mut characters = rest[first_rarer(rest.as_bytes())?..].chars();
        let found = characters.next();
        rest = characters.as_str();
        found
    })
}

/// Looks at eight bytes at once.
fn first_rarer(text: &[u8]) -> Option<usize> {
    const EACH: u64 = u64::MAX / 0xFF;
    let place_in = |bytes: [u8; 8]| {
        let bytes = u64::from_le_bytes(bytes);
        // The top bit of each byte that is at least `least`, itself above ASCII.
        let from = |least: u64| ((bytes & (EACH * 0x7F)) + EACH * (0x100 - least)) & bytes;
        let rarer = from(0xC0) & !(from(0xE4) & !from(0xEA)) & (EACH * 0x80);
        (rarer != 0).then(|| rarer.trailing_zeros() as usize / 8)
    };
    let (words, tail) = text.as_chunks();
    for (number, word) in words.iter().enumerate() {
        if let Some(place) = place_in(*word) {
            return Some(number * 8 + place);
        }
    }
    let mut last = [0; 8];
    last[..tail.len()].copy_from_slice(tail);
    Some(words.len() * 8 + place_in(last)?)
}
