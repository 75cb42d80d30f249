//! Tells an answer from a copy of the request, which is what a weak model gives when it is lost.

use crate::markdown;
use crate::providers::{Message, Part, Request};
use crate::tools::data;

/// How many words at either end of an instruction a copy must have.
const END_WORDS: usize = 8;
/// A shorter instruction may well be its own answer.
const FEWEST_WORDS: usize = 3;

/// Whether `answer` repeats an instruction from end to end, or a block of data with its tag, and
/// adds next to nothing. An answer may quote any part of the request.
pub(super) fn is_echo(answer: &str, request: &Request) -> bool {
    let prompt = request.messages.iter().flat_map(|message| match message {
        Message::User(parts) => parts.as_slice(),
        Message::Assistant(_) | Message::ToolResults(_) => &[],
    });
    let texts: Vec<&str> = prompt
        .filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            Part::Image(_) => None,
        })
        .chain(request.system.split("\n\n"))
        .collect();
    let said = spaced(&words(answer));
    let repeats = |text: &&str| {
        let own = words(&data::without_blocks(text));
        let (opening, closing) = (
            &own[..own.len().min(END_WORDS)],
            &own[own.len().saturating_sub(END_WORDS)..],
        );
        (own.len() >= FEWEST_WORDS
            && said.contains(&spaced(opening))
            && said.contains(&spaced(closing)))
            || data::blocks(answer).any(|block| text.contains(&answer[block.range]))
    };
    if !texts.iter().any(repeats) {
        return false;
    }
    let known = spaced(&words(&texts.join(" ")));
    let sentences = answer.split(['\n', '.', '。']).map(words);
    let new = sentences.filter(|it| !it.is_empty() && !known.contains(&spaced(it)));
    new.map(|sentence| sentence.len()).sum::<usize>() < FEWEST_WORDS
}

fn words(text: &str) -> Vec<String> {
    markdown::words(text)
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn spaced(words: &[String]) -> String {
    format!(" {} ", words.join(" "))
}
