//! Finds the heading that a name means.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::error::EditError;
use super::locate::{MAX_CANDIDATES, describe};
use super::parse::{Heading, Parsed, parse};

const MAX_LISTED_HEADINGS: usize = 30;

/// Emoji that are made of a letter or digit, shortcodes such as `:sunny:`, and HTML tags.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r".\x{FE0F}\x{20E3}?|:[A-Za-z][A-Za-z0-9_-]*:|</?[A-Za-z][^<>]*>")
        .expect("it is valid")
});
/// Numbering, a count such as a Kanban lane's limit, tags, comments and block ids.
static LABELS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[0-9]{1,2}(\.[0-9]{1,2})*[.)] |\([0-9]{1,3}\)$| [#^][^ 0-9][^ ]*|%%.*%%")
        .expect("it is valid")
});

/// A heading as links compare it: in lower case, with most punctuation read as spaces.
pub fn heading_key(heading: &str) -> String {
    let lower: String = heading.nfc().flat_map(char::to_lowercase).collect();
    let is_gap =
        |next: char| next.is_whitespace() || (next.is_ascii_punctuation() && !"-_'".contains(next));
    lower
        .split(is_gap)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Splits `## Title` into its level and title.
pub(super) fn level_and_title(wanted: &str) -> (Option<usize>, &str) {
    let wanted = wanted.trim();
    let title = wanted.trim_start_matches('#');
    let level = wanted.len() - title.len();
    (
        (level > 0 && title.starts_with(' ')).then_some(level),
        title.trim(),
    )
}

pub(super) fn find_heading(parsed: &Parsed, wanted: &str) -> Result<usize, EditError> {
    let headings = &parsed.headings;
    let (level, title) = level_and_title(wanted);
    let select = |keep: &dyn Fn(&Heading) -> bool| {
        (0..headings.len())
            .filter(|&index| keep(&headings[index]))
            .collect::<Vec<_>>()
    };
    let mut found = select(&|heading| heading.text == title);
    for names in [has_same_key, differs_in_decoration] {
        if found.is_empty() && title.contains('#') {
            found = nested(headings, &title.split('#').collect::<Vec<_>>(), names);
        }
        if found.is_empty() {
            found = select(&|heading| names(title, &heading.text));
        }
    }
    let has_level = |index: &usize| Some(usize::from(headings[*index].level)) == level;
    if found.iter().any(has_level) {
        found.retain(has_level);
    }
    let heading = wanted.to_owned();
    match found.as_slice() {
        [only] => Ok(*only),
        [] => {
            let known = headings
                .iter()
                .take(MAX_LISTED_HEADINGS)
                .map(|known| known.text.clone())
                .collect();
            Err(EditError::NoHeading { heading, known })
        }
        several => {
            let show = |&index: &usize| describe(headings[index].line, &headings[index].text);
            Err(EditError::AmbiguousHeading {
                heading,
                candidates: several.iter().take(MAX_CANDIDATES).map(show).collect(),
            })
        }
    }
}

/// The headings named by the last title that lie under headings named by the others, in order.
fn nested(headings: &[Heading], titles: &[&str], names: fn(&str, &str) -> bool) -> Vec<usize> {
    let Some((last, outer)) = titles.split_last() else {
        return Vec::new();
    };
    let mut ancestors: Vec<&Heading> = Vec::new();
    let mut found = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        ancestors.retain(|ancestor| ancestor.level < heading.level);
        let mut above = ancestors.iter();
        if names(last, &heading.text)
            && outer
                .iter()
                .all(|title| above.any(|ancestor| names(title, &ancestor.text)))
        {
            found.push(index);
        }
        ancestors.push(heading);
    }
    found
}

fn has_same_key(title: &str, heading: &str) -> bool {
    let key = heading_key(title);
    !key.is_empty() && key == heading_key(heading)
}

/// One of the two must be plain, since `✅ Tasks` is not `❌ Tasks`, nor `1. Step` `2. Step`.
fn differs_in_decoration(title: &str, heading: &str) -> bool {
    let (key, bare) = (heading_key(title), without_symbols(title));
    let unlabelled = || without_symbols(&LABELS.replace_all(heading, " "));
    !bare.is_empty()
        && (bare == heading_key(heading) || key == without_symbols(heading) || key == unlabelled())
}

/// The key of a heading, without the emoji and other signs around its words.
fn without_symbols(heading: &str) -> String {
    let key = heading_key(&SIGNS.replace_all(heading, " "));
    key.trim_matches(|next: char| !next.is_alphanumeric() && !is_combining_mark(next))
        .to_owned()
}

/// `text` without a first line that repeats the heading under which it is to go.
pub(crate) fn without_heading<'a>(text: &'a str, heading: &str) -> &'a str {
    let whole = level_and_title(heading).1;
    let titles = [whole, whole.rsplit('#').next().unwrap_or(whole)];
    let repeats = |first: &&Heading| {
        let bare = without_symbols(&first.text);
        let is_same = |title: &&str| {
            first.text == *title || (!bare.is_empty() && bare == without_symbols(title))
        };
        text[..first.range.start].trim().is_empty() && titles.iter().any(is_same)
    };
    match parse(text).headings.first().filter(repeats) {
        Some(first) => text[first.range.end..].trim_start_matches(['\r', '\n']),
        None => text,
    }
}
