//! What the index stores for each word.
//!
//! Chinese has a few thousand characters but hundreds of thousands of pairs, and tantivy pays for each
//! distinct term. So a pair of ideographs is not stored: it is looked up as two characters in a row.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use super::words::{Words, is_ideograph};

/// The two characters of `word`, if it is stored as those.
pub(super) fn ideograph_pair(word: &str) -> Option<(&str, &str)> {
    let first = word.chars().next().filter(|&c| is_ideograph(c))?;
    Some(word.split_at(first.len_utf8())).filter(|(_, second)| second.starts_with(is_ideograph))
}

/// The terms, with their positions, that a text holds where it holds these words.
pub(super) fn stored_phrase<'w>(words: &[(u32, &'w str)]) -> Vec<(u32, &'w str)> {
    let mut terms = Vec::new();
    for &(position, word) in words {
        match ideograph_pair(word) {
            Some((first, second)) => terms.extend([(position, first), (position + 1, second)]),
            None => terms.push((position, word)),
        }
    }
    terms.dedup();
    terms
}

/// The tokenizer that tantivy calls.
#[derive(Clone)]
pub(super) struct IndexTokenizer;

impl Tokenizer for IndexTokenizer {
    type TokenStream<'a> = Tokens<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Tokens<'a> {
        Tokens {
            words: Words::new(text),
            token: Token::default(),
            second: None,
        }
    }
}

pub(super) struct Tokens<'a> {
    words: Words<'a>,
    token: Token,
    /// A further term for the same position.
    second: Option<String>,
}

impl TokenStream for Tokens<'_> {
    fn advance(&mut self) -> bool {
        let text = &mut self.token.text;
        if let Some(second) = self.second.take() {
            *text = second;
            return true;
        }
        if !self.words.read(text) {
            return false;
        }
        let mut characters = text.chars();
        match characters.next() {
            Some(first) if is_ideograph(first) => {
                let is_mixed = characters.next().is_some_and(|next| !is_ideograph(next));
                self.second = is_mixed.then(|| text.clone());
                text.truncate(first.len_utf8());
            }
            _ => self.second = self.words.joined(text),
        }
        self.token.position = self.token.position.wrapping_add(1);
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}
