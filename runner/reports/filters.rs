//! The template environment: every value prints as one inert line unless a filter shapes it.

use std::fmt::Write as _;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};

use super::quiet::{without_fields, without_labels};
use crate::gateway::Money;
use crate::markdown;

pub(super) fn environment(timezone: TimeZone) -> Environment<'static> {
    let mut environment = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    syntax
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true);
    environment.set_syntax(syntax.build().expect("the default delimiters are valid"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // Under any escape mode, what a macro has already printed is not formatted a second time.
    environment.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
    environment.set_formatter(|out, _, value| {
        Ok(match value.kind() {
            ValueKind::Undefined | ValueKind::None => Ok(()),
            ValueKind::Bool => write!(out, "{}", value.is_true()),
            _ if value.is_safe() => write!(out, "{value}"),
            _ => out.write_str(&inert_line(&value.to_string())),
        }?)
    });

    environment.add_filter("block", |text: &str| safe(inert_report(text.trim())));
    environment.add_filter("quote", |value: Value| {
        let text = value.to_string();
        safe(quote(&if value.is_safe() {
            text
        } else {
            inert_report(text.trim())
        }))
    });
    environment.add_filter("fenced", |text: &str, language: &str, first_line: &str| {
        safe(fenced(language, first_line, text))
    });
    environment.add_filter("diff", |text: &str, path: &str| {
        let (heading, lines) = match text.split_once('\n') {
            Some((heading, lines)) if heading.starts_with("@@") => (heading.to_owned(), lines),
            _ => (format!("@@ {path}"), text),
        };
        safe(fenced("diff", &heading, lines))
    });
    environment.add_filter("line", |text: &str| safe(outside_tables(text)));
    environment.add_filter("code", |text: &str| safe(code(text)));
    environment.add_filter("link", |path: &str, label: Option<&str>| {
        safe(link(path, label, "|"))
    });
    environment.add_filter("cell_link", |path: &str, label: Option<&str>| {
        safe(link(path, label, "\\|"))
    });
    environment.add_filter("counted", |number: u64, noun: &str| {
        format!(
            "{} {noun}{}",
            grouped(number),
            if number == 1 { "" } else { "s" }
        )
    });
    environment.add_filter("grouped", grouped);
    // Unlike `tojson`, this writes no `\u` escapes, which Bases formulas may not understand.
    environment.add_filter("quoted", |text: &str| {
        safe(serde_json::Value::from(text).to_string())
    });
    environment.add_filter("sentence", sentence);
    environment.add_filter("money", |amount: Serde<Money>| {
        rounded(amount.0).to_string()
    });
    environment.add_filter("time", move |instant: &str| {
        let instant: Timestamp = instant
            .parse()
            .map_err(|_| Error::new(ErrorKind::InvalidOperation, "`time` needs a timestamp"))?;
        Ok::<_, Error>(
            timezone
                .to_datetime(instant)
                .strftime("%Y-%m-%d %H:%M")
                .to_string(),
        )
    });
    environment
}

fn inert_line(text: &str) -> String {
    without_labels(&markdown::inert_line(text))
}

fn inert_report(text: &str) -> String {
    without_labels(&markdown::inert_report(text))
}

fn fenced(language: &str, first_line: &str, text: &str) -> String {
    without_fields(&markdown::fenced(language, first_line, text))
}

fn safe(text: String) -> Value {
    Value::from_safe_string(text)
}

/// A quote also confines whatever the text leaves open.
fn quote(text: &str) -> String {
    let mut quoted = String::new();
    for line in text.lines() {
        let _ = writeln!(quoted, ">{}{line}", if line.is_empty() { "" } else { " " });
    }
    quoted.trim_end().to_owned()
}

fn code(text: &str) -> String {
    let line = markdown::inert_line(&text.replace('`', "'"));
    format!("`{}`", without_fields(&line).replace("\\|", "|"))
}

/// In code, the backslash that a table needs before a pipe would show.
fn outside_tables(text: &str) -> String {
    inert_line(text).replace("\\|", "|")
}

/// A wikilink by full path, so that it cannot be ambiguous, which shows only the name.
fn link(path: &str, label: Option<&str>, separator: &str) -> String {
    let target = path.strip_suffix(".md").unwrap_or(path);
    if target.contains(['#', '^', '[', ']', '|']) || inert_line(target) != target {
        return code(path);
    }
    let name = target.rsplit('/').next().unwrap_or(target);
    match label.unwrap_or(name) {
        label if label == target => format!("[[{target}]]"),
        label => format!(
            "[[{target}{separator}{}]]",
            inert_line(&label.replace(['[', ']', '|'], " "))
        ),
    }
}

/// To the cent, or to two digits below ten cents.
fn rounded(amount: Money) -> Money {
    const CENT: u32 = 7;
    let nanos = amount.nanos();
    let unit = 10_u64.pow(nanos.max(10).ilog10().min(CENT + 1) - 1);
    Money::from_nanos((nanos + unit / 2) / unit * unit)
}

/// `1234`, but `12,345`.
fn grouped(number: u64) -> String {
    let mut digits = number.to_string();
    if digits.len() > 4 {
        for place in (1..=digits.len() - 3).rev().step_by(3) {
            digits.insert(place, ',');
        }
    }
    digits
}

/// Errors are worded as clauses, to follow a colon.
fn sentence(clause: &str) -> String {
    let clause = clause.trim();
    let first_word = clause.split(' ').next().unwrap_or(clause);
    let mut text = clause.to_owned();
    if !first_word.is_empty() && first_word.chars().all(|c| c.is_ascii_lowercase()) {
        text[..1].make_ascii_uppercase();
    }
    if text.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '`') {
        text.push('.');
    }
    text
}
