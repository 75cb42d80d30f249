//! Cuts text in any script into words.
//!
//! Spaced scripts give whole words, without case or accents. Unspaced ones (and Korean, which glues
//! particles on) give one word per character: that character and the next. So a phrase is a run of
//! positions in every script. Nothing is stemmed here; a query looks its words' other forms up instead,
//! so the index need not know a note's language.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::markdown::{ascii_letter_or_digit, is_letter_or_digit};

/// Longer runs of letters are encoded data. A SHA-256 digest still fits.
const LONGEST_WORD: usize = 80;

/// The words of `text`, in order.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    each_word(text, usize::MAX, |word| words.push(word.to_owned()));
    words
}

/// Visits the first `most` words of `text`.
pub fn each_word(text: &str, most: usize, mut visit: impl FnMut(&str)) {
    let (mut words, mut word) = (Words::new(text), String::new());
    for _ in 0..most {
        if !words.read(&mut word) {
            break;
        }
        visit(&word);
    }
}

/// Each two words that a hyphen joins, as one: `email` for `e-mail`.
pub(super) fn joined_words(text: &str) -> impl Iterator<Item = String> {
    let text = if text.contains(is_hyphen) { text } else { "" };
    let (mut words, mut word) = (Words::new(text), String::new());
    std::iter::from_fn(move || words.read(&mut word).then(|| words.joined(&word))).flatten()
}

/// All that `text` is found by: its [`words`], and then its [`joined_words`].
pub(super) fn findable_words(text: &str) -> Vec<String> {
    let mut words = words(text);
    words.extend(joined_words(text));
    words
}

/// About how many [`words`] there are, without the cost of spelling them.
pub(super) fn count_words(text: &str) -> u32 {
    let (mut count, mut was_in_word) = (0, false);
    for c in text.chars() {
        let is_in_word = match c.is_ascii() {
            true => ascii_letter_or_digit(c as u8).is_some(),
            false if is_unspaced(c) => {
                count += 1;
                false
            }
            false => continues_word(c),
        };
        count += u32::from(is_in_word & !was_in_word);
        was_in_word = is_in_word;
    }
    count
}

/// Whether words of this character's script are indexed as overlapping pairs of characters.
#[inline(always)]
pub(crate) fn is_unspaced(c: char) -> bool {
    c >= '\u{0E00}'
        && (is_ideograph(c)
            || matches!(c,
                '\u{0E01}'..='\u{0EFF}' // Thai, Lao
                | '\u{1000}'..='\u{1049}' | '\u{1780}'..='\u{17D3}' // Myanmar, Khmer
                | '\u{1100}'..='\u{11FF}' | '\u{3131}'..='\u{318E}' | '\u{AC00}'..='\u{D7A3}' // Hangul
                | '\u{3041}'..='\u{309F}' | '\u{30A1}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{FF66}'..='\u{FF9F}' // kana
            ))
}

#[inline(always)]
pub(crate) fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{4E00}'..='\u{9FFF}' | '\u{3400}'..='\u{4DBF}' | '\u{3005}'..='\u{3007}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

/// Whether `word` is the last character of an unspaced run, which has no next one to pair with.
pub(super) fn is_unpaired(word: &str) -> bool {
    let mut characters = word.chars();
    characters.next().is_some_and(is_unspaced) && characters.next().is_none()
}

fn starts_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && !is_unspaced(c) && is_letter_or_digit(c))
}

fn continues_word(c: char) -> bool {
    starts_word(c)
        || (!c.is_ascii() && !is_unspaced(c) && (is_combining_mark(c) || is_invisible(c)))
}

fn is_hyphen(c: char) -> bool {
    matches!(c, '-' | '\u{2010}' | '\u{2011}')
}

fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{00AD}' | '\u{200C}' | '\u{200D}' | '\u{2060}' | '\u{FE00}'..='\u{FE0F}'
    )
}

/// Appends `word` without what people leave out when they type a query: case, accents and vowel points.
fn fold(word: &str, folded: &mut String) {
    for c in word.nfkd().flat_map(char::to_lowercase) {
        match c {
            '\u{0306}' if folded.ends_with('и') => {
                folded.pop();
                folded.push('й');
            }
            '\u{0300}'..='\u{036F}'
            | '\u{0591}'..='\u{05C7}'
            | '\u{064B}'..='\u{065F}'
            | '\u{0670}'
            | '\u{0640}' => {}
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            'ٱ' => folded.push('ا'),
            'ى' | 'ی' => folded.push('ي'),
            'ة' => folded.push('ه'),
            'ک' => folded.push('ك'),
            c if is_invisible(c) => {}
            c => folded.push(c),
        }
    }
    // Arabic writes "the" and "and" as part of the next word, where a lookup by prefix cannot see past them.
    for (prefixes, keep) in [
        (&["وال", "بال", "كال", "فال", "لل", "ال"][..], 2),
        (&["و"], 3),
    ] {
        let rest = prefixes
            .iter()
            .find_map(|prefix| folded.strip_prefix(prefix));
        if let Some(length) = rest
            .filter(|rest| rest.chars().count() >= keep)
            .map(str::len)
        {
            folded.drain(..folded.len() - length);
        }
    }
}

/// Japanese may write one word in either syllabary.
fn as_hiragana(c: char) -> char {
    match c {
        'ァ'..='ヶ' | 'ヽ' | 'ヾ' => char::from_u32(c as u32 - 0x60).unwrap_or(c),
        _ => c,
    }
}

/// Reads a text word by word, into a buffer of the caller's.
pub(super) struct Words<'a> {
    rest: &'a str,
    /// What is left of the current unspaced run, last character first.
    run: Vec<char>,
}

impl<'a> Words<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            run: Vec::new(),
        }
    }

    /// Replaces `word` with the next one, if there is one.
    pub(super) fn read(&mut self, word: &mut String) -> bool {
        loop {
            word.clear();
            if let Some(first) = self.run.pop() {
                word.push(first);
                if let Some(&second) = self.run.last() {
                    word.push(second);
                }
                return true;
            }
            let mut characters = self.rest.chars();
            match characters.next() {
                None => return false,
                Some(c) if c.is_ascii() => match ascii_letter_or_digit(c as u8) {
                    None => self.rest = characters.as_str(),
                    Some(_) => self.read_word(word),
                },
                Some(c) if is_unspaced(c) => self.read_run(),
                Some(c) if starts_word(c) => self.read_word(word),
                Some(_) => self.rest = characters.as_str(),
            }
            if (1..=LONGEST_WORD).contains(&word.len()) {
                return true;
            }
        }
    }

    /// `word`, which was just read, and the next as one, if only a hyphen parts them. Dates and ids stay apart.
    pub(super) fn joined(&self, word: &str) -> Option<String> {
        let mut characters = self.rest.chars();
        characters.next().filter(|&c| is_hyphen(c))?;
        let after = characters.as_str();
        if !after.starts_with(starts_word) || word.contains(|c| is_unspaced(c) || c.is_numeric()) {
            return None;
        }
        let mut next = String::new();
        Words::new(after).read_word(&mut next);
        Some([word, &next].concat()).filter(|joined| joined.len() <= LONGEST_WORD)
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self
            .rest
            .split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn read_run(&mut self) {
        let run = self.take_while(is_unspaced);
        let is_plain = |c: &char| matches!(c, '\u{4E00}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}' | '\u{3041}'..='\u{3096}' | '\u{30A1}'..='\u{30FC}');
        self.run.extend(run.chars().map(as_hiragana));
        if !self.run.iter().all(is_plain) {
            self.run.clear();
            self.run.extend(run.nfkc().map(as_hiragana));
        }
        self.run.reverse();
    }

    fn read_word(&mut self, word: &mut String) {
        let bytes = self.rest.as_bytes();
        for &byte in bytes {
            match ascii_letter_or_digit(byte) {
                None => break,
                Some(letter) => word.push(char::from(letter)),
            }
        }
        let after = &self.rest[word.len()..];
        if bytes.get(word.len()).is_none_or(u8::is_ascii) || !after.starts_with(continues_word) {
            self.rest = after;
        } else {
            word.clear();
            fold(self.take_while(continues_word), word);
        }
        // C++ and C# are not C.
        if word.len() == 1 {
            let sign = ["++", "#"].into_iter().find(|sign| {
                self.rest
                    .strip_prefix(sign)
                    .is_some_and(|after| !after.starts_with(char::is_alphabetic))
            });
            word.extend(sign);
        }
    }
}
