//! Shortcuts past the Unicode tables, for the scripts that would otherwise spend most time in them.

use unicode_normalization::{IsNormalized, is_nfc, is_nfc_quick};

/// Whether a text of such characters is composed already, and has no capitals but those of ASCII:
/// Chinese characters and their punctuation, kana, and Korean syllables.
pub(crate) fn has_one_form(c: char) -> bool {
    c.is_ascii()
        || matches!(c, '一'..='\u{9fff}' | '、'..='〠' | 'ぁ'..='ゖ' | 'ァ'..='ヿ' | '가'..='힣' | '！'..='＠')
}

/// Whether the text is in Unicode's form NFC.
pub fn is_composed(text: &str) -> bool {
    let simplified = text.chars().map(|c| if has_one_form(c) { 'a' } else { c });
    text.is_ascii() || is_nfc_quick(simplified) == IsNormalized::Yes || is_nfc(text)
}
