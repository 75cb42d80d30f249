//! Cuts text in any script into the words of the index.
//!
//! Spaced scripts give whole words, without case or accents. Unspaced ones (and Korean, which glues
//! particles on) give one word per character: that character and the next. So a phrase is a run of
//! positions in every script, and a single character is found by prefix. Nothing is stemmed here; a
//! query looks its words' other forms up instead, so the index need not know a note's language.

use std::collections::VecDeque;

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs of letters are encoded data. A SHA-256 digest still fits.
const LONGEST_WORD: usize = 80;

/// The words of `text`, in order.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    Words::new(text).process(&mut |token| words.push(token.text.clone()));
    words
}

/// Visits the first `most` words of `text`.
pub fn each_word(text: &str, most: usize, mut visit: impl FnMut(&str)) {
    let mut words = Words::new(text);
    for _ in 0..most {
        let Some(token) = words.next() else { break };
        visit(&token.text);
    }
}

pub(super) fn count_words(text: &str) -> u32 {
    let mut count = 0;
    Words::new(text).process(&mut |_| count += 1);
    count
}

/// Whether words of this character's script are indexed as overlapping pairs of characters.
pub fn is_unspaced(c: char) -> bool {
    c >= '\u{0E00}'
        && (is_ideograph(c)
            || matches!(c,
                '\u{0E01}'..='\u{0EFF}' // Thai, Lao
                | '\u{1000}'..='\u{1049}' | '\u{1780}'..='\u{17D3}' // Myanmar, Khmer
                | '\u{1100}'..='\u{11FF}' | '\u{3131}'..='\u{318E}' | '\u{AC00}'..='\u{D7A3}' // Hangul
                | '\u{3041}'..='\u{309F}' | '\u{30A1}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{FF66}'..='\u{FF9F}' // kana
            ))
}

pub fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{4E00}'..='\u{9FFF}' | '\u{3400}'..='\u{4DBF}' | '\u{3005}'..='\u{3007}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

/// Whether `word` is the last character of an unspaced run, which has no next one to pair with.
pub(super) fn is_unpaired(word: &str) -> bool {
    let mut characters = word.chars();
    characters.next().is_some_and(is_unspaced) && characters.next().is_none()
}

fn starts_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && !is_unspaced(c) && c.is_alphanumeric())
}

fn continues_word(c: char) -> bool {
    starts_word(c)
        || (!c.is_ascii() && !is_unspaced(c) && (is_combining_mark(c) || is_invisible(c)))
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

/// The tokenizer that tantivy calls.
#[derive(Clone)]
pub(super) struct WordTokenizer;

impl Tokenizer for WordTokenizer {
    type TokenStream<'a> = Words<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Words<'a> {
        Words::new(text)
    }
}

pub(super) struct Words<'a> {
    rest: &'a str,
    /// What is left of the current unspaced run.
    run: VecDeque<char>,
    token: Token,
}

impl<'a> Words<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            run: VecDeque::new(),
            token: Token::default(),
        }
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
        let is_plain = |c| matches!(c, '\u{4E00}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}' | '\u{3041}'..='\u{3096}' | '\u{30A1}'..='\u{30FC}');
        if run.chars().all(is_plain) {
            self.run.extend(run.chars());
        } else {
            self.run.extend(run.nfkc());
        }
    }

    fn read_word(&mut self) {
        let word = self.take_while(continues_word);
        let text = &mut self.token.text;
        if word.is_ascii() {
            text.push_str(word);
            text.make_ascii_lowercase();
        } else {
            fold(word, text);
        }
        // C++ and C# are not C.
        if text.len() == 1 {
            let sign = ["++", "#"].into_iter().find(|sign| {
                self.rest
                    .strip_prefix(sign)
                    .is_some_and(|after| !after.starts_with(char::is_alphabetic))
            });
            text.extend(sign);
        }
    }
}

impl TokenStream for Words<'_> {
    fn advance(&mut self) -> bool {
        loop {
            self.token.text.clear();
            if let Some(first) = self.run.pop_front() {
                self.token.text.push(first);
                self.token.text.extend(self.run.front());
            } else {
                self.take_while(|c| !is_unspaced(c) && !starts_word(c));
                match self.rest.chars().next() {
                    None => return false,
                    Some(c) if is_unspaced(c) => self.read_run(),
                    Some(_) => self.read_word(),
                }
            }
            if (1..=LONGEST_WORD).contains(&self.token.text.len()) {
                self.token.position = self.token.position.wrapping_add(1);
                return true;
            }
        }
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}
