//! Tells an empty reply that is a fault from one that is meant.

use super::End;
use crate::providers::ModelRef;

/// The word by which a model says that it means to give no answer.
const NOTHING: &str = "NOTHING_TO_SAY";

pub(super) fn ask_again() -> String {
    format!(
        "Your last reply was empty. Do the job, and give your answer. Only if the job wants no answer \
         in this case, reply with the one word {NOTHING}."
    )
}

pub(super) fn ask_for_calls() -> String {
    format!(
        "You made no call, so nothing has changed. Make the job's changes by calling the tools. Only if \
         it needs none in this case, reply with the one word {NOTHING}."
    )
}

/// `reply` without the word. Headings and marks that only dress the word are no answer either.
pub(super) fn answer_in(reply: &str) -> String {
    let rest = reply.replace(NOTHING, "");
    let says_something = |line: &str| {
        !line.starts_with("# ") && !line.starts_with("##") && line.contains(char::is_alphanumeric)
    };
    let is_silent = is_the_word(&reply.replace(' ', "_"))
        || (reply.contains(NOTHING) && !rest.lines().any(says_something));
    if is_silent { "" } else { rest.trim() }.to_owned()
}

pub(super) fn is_the_word(text: &str) -> bool {
    (text.trim_matches(|mark: char| !mark.is_alphanumeric())).eq_ignore_ascii_case(NOTHING)
}

pub(super) fn failure(model: &ModelRef) -> End {
    End::Failed(format!(
        "{model} gave no answer, though it was asked twice; if that goes on, use another model"
    ))
}
