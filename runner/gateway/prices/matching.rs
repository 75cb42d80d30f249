//! The catalogue's rules for which model names an entry covers.

use jiff::civil::Date;
use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum NameMatch {
    Equals(String),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Regex(String),
    Or(Vec<NameMatch>),
    And(Vec<NameMatch>),
}

impl NameMatch {
    /// `name` is in lower case.
    pub(super) fn covers(&self, name: &str) -> bool {
        match self {
            Self::Equals(text) => name.eq_ignore_ascii_case(text),
            Self::StartsWith(text) => name.starts_with(&text.to_lowercase()),
            Self::EndsWith(text) => name.ends_with(&text.to_lowercase()),
            Self::Contains(text) => name.contains(&text.to_lowercase()),
            Self::Regex(pattern) => regex_finds(pattern, name),
            Self::Or(any) => any.iter().any(|clause| clause.covers(name)),
            Self::And(all) => all.iter().all(|clause| clause.covers(name)),
        }
    }
}

pub(super) fn regex_finds(pattern: &str, text: &str) -> bool {
    // The one form of look-ahead that model entries use, which the regex crate lacks.
    if let Some(unwanted) = pattern
        .strip_prefix("^(?!")
        .and_then(|rest| rest.strip_suffix(')'))
    {
        return Regex::new(&format!("^(?:{unwanted})")).is_ok_and(|regex| !regex.is_match(text));
    }
    // Compiling costs more than the rest of a look-up, and most patterns fail on their first word.
    text.starts_with(required_start(pattern))
        && Regex::new(pattern).is_ok_and(|regex| regex.is_match(text))
}

fn required_start(pattern: &str) -> &str {
    let Some(rest) = pattern.strip_prefix('^').filter(|_| !pattern.contains('|')) else {
        return "";
    };
    let literal = rest
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"-/:".contains(byte));
    // The last character may have a quantifier after it.
    &rest[..literal.count().saturating_sub(1)]
}

/// `gpt-5.2-20251211` as `gpt-5.2-2025-12-11`, which is how the catalogue dates most models.
pub(super) fn with_dashed_date(name: &str) -> Option<String> {
    name.match_indices("-20").find_map(|(dash, _)| {
        let (digits, rest) = name[dash + 1..].split_at_checked(8)?;
        let date = Date::strptime("%Y%m%d", digits).ok()?;
        (rest.is_empty() || rest.starts_with(['-', ':']))
            .then(|| format!("{}-{date}{rest}", &name[..dash]))
    })
}
