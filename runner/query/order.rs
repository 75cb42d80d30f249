//! The order of texts as people expect it, close to that of JavaScript's `localeCompare`.

use std::cmp::Ordering;
use std::iter::Peekable;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// In the order that Unicode's collation gives them.
const PUNCTUATION: &str = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

/// Letters decide first, then accents, then case.
pub fn text_order(left: &str, right: &str) -> Ordering {
    (letters(left).map(rank).cmp(letters(right).map(rank))).then_with(|| finer_order(left, right))
}

/// As [`text_order`], but `9` comes before `10`.
pub fn natural_order(left: &str, right: &str) -> Ordering {
    // Names often start alike, and bytes are far quicker to compare than letters.
    let pairs = left.bytes().zip(right.bytes());
    let shared = pairs.take_while(|(a, b)| a == b && a.is_ascii()).count();
    let start = (left[..shared].trim_end_matches(|c: char| c.is_ascii_digit())).len();
    let (left, right) = (&left[start..], &right[start..]);
    let (mut ours, mut theirs) = (letters(left).peekable(), letters(right).peekable());
    loop {
        let order = match (ours.peek(), theirs.peek()) {
            (None, None) => return finer_order(left, right),
            (Some('0'..='9'), Some('0'..='9')) => number(&mut ours).cmp(&number(&mut theirs)),
            _ => ours.next().map(rank).cmp(&theirs.next().map(rank)),
        };
        if order.is_ne() {
            return order;
        }
    }
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    let plain = text.nfd().filter(|c| !is_combining_mark(*c));
    plain.flat_map(char::to_lowercase)
}

fn rank(c: char) -> (u8, u32) {
    if c.is_alphanumeric() {
        return (2, c.into());
    }
    match PUNCTUATION.find(c) {
        Some(place) => (0, place as u32),
        None => (1, c.into()),
    }
}

/// A run of digits, in a form that orders as its value does.
fn number(letters: &mut Peekable<impl Iterator<Item = char>>) -> (usize, String) {
    let digits = std::iter::from_fn(|| letters.next_if(char::is_ascii_digit));
    let digits: String = digits.skip_while(|digit| *digit == '0').collect();
    (digits.len(), digits)
}

fn finer_order(left: &str, right: &str) -> Ordering {
    let accented = |text| <&str>::nfd(text).flat_map(char::to_lowercase);
    let capitals = |text| <&str>::nfd(text).map(char::is_uppercase);
    (accented(left).cmp(accented(right))).then_with(|| capitals(left).cmp(capitals(right)))
}
