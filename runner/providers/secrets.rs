//! The credentials that a server is given, and their removal from whatever it says.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;
use serde_json::Value;

use super::Key;

/// Anything shorter would be found in the words of an error.
const SHORTEST_IN_FAILURES: usize = 5;
/// Anything shorter would be found in ordinary text.
const SHORTEST: usize = 8;
/// Local servers take placeholders such as `lm-studio`, which a reply may well mention.
const SHORTEST_KEY: usize = 16;
const SECRET_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "COOKIE"];
/// Headers that say how to talk, and whose values an error needs to name.
const OPEN_HEADERS: [&str; 6] = [
    "ACCEPT",
    "CONTENT-",
    "-VERSION",
    "-BETA",
    "USER-AGENT",
    "REFERER",
];
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// Strikes the credentials that it has been told of from a text.
#[derive(Default)]
pub(crate) struct Secrets {
    /// Each spelling of each secret, with where it is looked for. The longest come first, so that
    /// removing a part leaves no rest of the whole.
    spellings: BTreeSet<(Reverse<usize>, String, RedactionScope)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RedactionScope {
    Everywhere,
    /// For what may be no secret, and so must not be taken out of an answer.
    Failures,
}

impl Secrets {
    pub(crate) fn of_key(key: Option<&Key>) -> Self {
        let mut secrets = Self::default();
        if let Some(key) = key {
            secrets.add(key.expose(), SHORTEST_KEY);
        }
        secrets
    }

    /// `settings` with each `${VARIABLE}` filled in from our own environment.
    pub(crate) fn fill(
        &mut self,
        settings: &BTreeMap<String, String>,
    ) -> Result<Vec<(String, String)>, String> {
        settings
            .iter()
            .map(|(name, written)| Ok((name.clone(), self.fill_one(name, written)?)))
            .collect()
    }

    fn fill_one(&mut self, name: &str, written: &str) -> Result<String, String> {
        let (mut filled, mut rest) = (String::new(), written);
        while let Some((before, (variable, after))) = rest
            .split_once("${")
            .and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
        {
            let value = std::env::var(variable).map_err(|_| {
                format!("its `{name}` needs the variable {variable}, which is not set")
            })?;
            filled.extend([before, &value]);
            if !["HOME", "PATH", "USER"].contains(&variable) {
                self.add(&value, SHORTEST);
            }
            rest = after;
        }
        filled.push_str(rest);
        self.add_setting(name, &filled);
        Ok(filled)
    }

    /// Any header may be a credential, whatever it is called.
    pub(crate) fn add_header(&mut self, name: &str, value: &str) {
        if !has_any(name, &OPEN_HEADERS) {
            self.add(value.trim(), usize::MAX);
            self.add_setting(name, value);
        }
    }

    /// A program's arguments, such as `--token abc` or `--token=abc`.
    pub(crate) fn add_arguments(&mut self, arguments: &[String]) {
        let mut option = "";
        for argument in arguments {
            match argument.split_once('=') {
                Some((name, value)) if name.starts_with('-') => self.add_setting(name, value),
                _ if option.starts_with('-') => self.add_setting(option, argument),
                _ => {}
            }
            option = if argument.contains('=') { "" } else { argument };
        }
    }

    /// Some services take the key in the address, which errors quote.
    pub(crate) fn add_address(&mut self, url: &Url) {
        self.add(url.as_str(), usize::MAX);
        if let Some(password) = url.password() {
            let [user, password] =
                [url.username(), password].map(|part| percent_decode_str(part).decode_utf8_lossy());
            self.add(&password, SHORTEST);
            self.add(
                &BASE64_STANDARD.encode(format!("{user}:{password}")),
                SHORTEST,
            );
        }
        for (name, value) in url.query_pairs() {
            self.add_setting(&name, &value);
        }
        for segment in url.path_segments().into_iter().flatten() {
            if looks_random(segment) {
                self.add(segment, usize::MAX);
            }
        }
    }

    /// Word by word, since a server may echo `Bearer abc` or `id=abc; theme=dark` in part.
    fn add_setting(&mut self, name: &str, value: &str) {
        let is_credential = has_any(name, &SECRET_NAMES);
        if is_credential {
            self.add(
                value.trim().rsplit(' ').next().unwrap_or_default(),
                SHORTEST,
            );
        }
        for word in value.split([' ', ';', ',', '"']) {
            let assigned = word.split_once('=').map(|(_, value)| value);
            for part in std::iter::once(word).chain(assigned) {
                if (is_credential && part.len() >= SHORTEST) || looks_random(part) {
                    self.add(part, SHORTEST);
                }
            }
        }
    }

    /// It is taken out of answers too if it has at least `shortest_in_answers` bytes.
    fn add(&mut self, secret: &str, shortest_in_answers: usize) {
        let scope = match secret.len() {
            length if length >= shortest_in_answers => RedactionScope::Everywhere,
            SHORTEST_IN_FAILURES.. => RedactionScope::Failures,
            _ => return,
        };
        let quoted = Value::from(secret).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        let spellings = [
            secret.to_owned(),
            in_json.to_owned(),
            in_json.replace('/', "\\/"),
            utf8_percent_encode(secret, URL_ESCAPED).to_string(),
        ];
        self.spellings
            .extend(spellings.map(|text| (Reverse(text.len()), text, scope)));
    }

    pub(crate) fn censor(&self, answer: String) -> String {
        self.remove(answer, RedactionScope::Everywhere)
    }

    pub(crate) fn censor_failure(&self, failure: String) -> String {
        self.remove(failure, RedactionScope::Failures)
    }

    pub(crate) fn censor_value(&self, value: &mut Value) {
        for text in crate::markdown::texts_in(value) {
            *text = self.censor(std::mem::take(text));
        }
    }

    fn remove(&self, mut text: String, widest: RedactionScope) -> String {
        for (_, secret, scope) in &self.spellings {
            if *scope <= widest && text.contains(secret) {
                text = text.replace(secret, "[key]");
            }
        }
        text
    }
}

fn has_any(name: &str, parts: &[&str]) -> bool {
    let name = name.to_uppercase();
    parts.iter().any(|part| name.contains(part))
}

/// Long, and with an unbroken run of letters and digits that no word or path has.
fn looks_random(word: &str) -> bool {
    let is_mixed = |run: &str| {
        run.len() >= SHORTEST
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    };
    word.len() >= SHORTEST_KEY
        && !word.starts_with('/')
        && word
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(is_mixed)
}
