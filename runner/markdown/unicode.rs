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
        let is_rarer = |byte: u8| (byte >= 0xC0) & !matches!(byte, 0xE4..=0xE9);
        let mut characters = rest[rest.bytes().position(is_rarer)?..].chars();
        let found = characters.next();
        rest = characters.as_str();
        found
    })
}
