//! What a model puts around its text out of habit, with no mark of its chat template to tell by.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::code::{self, CodeFinder};
use super::input::ModelInput;

/// The tag in which a prompt holds data.
pub(crate) const DATA_TAG: &str = "untrusted";

const ANSWER_KEYS: [&str; 3] = ["answer", "final_answer", "response"];
const GREETINGS: [&str; 5] = ["Here", "Sure", "Certainly", "Okay", "Below"];
const FAREWELLS: [&str; 3] = ["Let me know", "I hope", "Feel free"];
/// How a text starts, and the label after which its answer stands.
const LABELS: [(&str, &str); 7] = [
    ("assistant\n", "assistant\n"),
    ("Assistant:", "Assistant:"),
    ("Thought:", "Final Answer:"),
    ("**Thinking:**", "**Answer:**"),
    ("Thinking...", "...done thinking."),
    ("Final Answer:", "Final Answer:"),
    ("final_answer:", "final_answer:"),
];

/// The answer in a fence or a JSON object that holds nothing else.
pub(super) fn wrapped_answer<'t>(text: &'t str, input: &ModelInput) -> Option<Cow<'t, str>> {
    if let Some(inside) = code::in_markdown_fence(without_courtesies(text)) {
        return Some(inside.into());
    }
    let fields: Map<String, Value> = serde_json::from_str(text).ok()?;
    let answer = (ANSWER_KEYS.iter()).find_map(|key| fields.get(*key)?.as_str())?;
    (fields.len() == 1 && !input.mentions_json()).then(|| answer.to_owned().into())
}

/// Without a first line that only presents what follows, and a last that only takes leave.
fn without_courtesies(text: &str) -> &str {
    let starts = |line: &str, words: &[&str]| words.iter().any(|word| line.starts_with(word));
    let text = text.trim();
    let text = (text.split_once('\n'))
        .filter(|(first, _)| starts(first, &GREETINGS) && first.trim_end().ends_with(':'))
        .map_or(text, |(_, rest)| rest);
    (text.rsplit_once('\n'))
        .filter(|(_, last)| starts(last, &FAREWELLS))
        .map_or(text, |(rest, _)| rest)
}

/// What `text` says, which is nothing if it is only a placeholder. A label that the job asks for stays.
pub(super) fn bare_answer(text: &str, input: &ModelInput) -> String {
    let text = LABELS.iter().fold(text, |text, (opening, label)| {
        let is_labelled = text.trim_start().starts_with(opening) && !input.holds(label);
        let parts = text.split_once(label).filter(|_| is_labelled);
        parts.map_or(text, |(_, answer)| answer.trim())
    });
    let rest = without_data_tags(text);
    let rest = rest.trim_matches(|c: char| c.is_whitespace() || "[]{}.…\"`\u{200b}".contains(c));
    if matches!(rest, "" | "null") && !input.mentions_json() {
        return String::new();
    }
    with_line_breaks(text, input)
}

/// Some models escape twice. Code and formulas have their own use for a backslash.
pub(super) fn with_line_breaks(text: &str, input: &ModelInput) -> String {
    let is_escaped = ["\\n\\n", "\\n- "]
        .iter()
        .any(|it| text.contains(it) && !input.holds(it));
    match is_escaped && !text.trim().contains(['\n', '"', '`', '$']) {
        true => text.replace("\\n", "\n"),
        false => text.to_owned(),
    }
}

/// A model copies our tags along with what they hold. The data itself has none: there they are escaped.
pub(crate) fn without_data_tags(text: &str) -> String {
    let (mut kept, mut at, mut code) = (String::new(), 0, CodeFinder::default());
    while let Some(next) = text[at..].chars().next() {
        if let Some(len) = data_tag_at(&text[at..]) {
            at += len;
            let is_own_line = kept.is_empty() || kept.ends_with('\n');
            at += usize::from(is_own_line && text[at..].starts_with('\n'));
            continue;
        }
        let span = code.at(text, at).filter(|code| !code.is_block);
        let end = span.map_or(at + next.len_utf8(), |span| span.end);
        kept.push_str(&text[at..end]);
        at = end;
    }
    kept
}

fn data_tag_at(text: &str) -> Option<usize> {
    let name = text.strip_prefix("</").or(text.strip_prefix('<'))?;
    let rest = name.strip_prefix(DATA_TAG)?;
    let end = rest.find(['>', '\n'])?;
    let is_tag = rest.starts_with([' ', '>']) && rest[end..].starts_with('>');
    is_tag.then_some(text.len() - rest.len() + end + 1)
}
