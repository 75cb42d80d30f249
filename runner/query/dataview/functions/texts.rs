//! Functions of text. Lengths and places count UTF-16 units, as in JavaScript.

use super::Called;
use crate::query::Datum::{self, Null, Number, Text};
use crate::query::QueryError;
use crate::query::dataview::interpreter::Interpreter;
use crate::query::limits::check_size;

pub(crate) fn call(interpreter: &Interpreter, name: &str, arguments: &[Datum]) -> Called {
    let pattern = |source: &str| interpreter.pattern(source);
    let split = |text: &str, source: &str, most: usize| -> Result<Datum, QueryError> {
        Ok(pattern(source)?
            .split(text)?
            .into_iter()
            .take(most)
            .collect())
    };
    Ok(Some(match (name, arguments) {
        ("regextest" | "regexmatch", [Null, _] | [_, Null]) => false.into(),
        ("regexmatch", [Text(source), Text(text)])
            if !source.starts_with('^') && !source.ends_with('$') =>
        {
            pattern(&format!("^{source}$"))?.is_match(text)?.into()
        }
        ("regextest" | "regexmatch", [Text(source), Text(text)]) => {
            pattern(source)?.is_match(text)?.into()
        }
        ("regexreplace", [Text(text), Text(source), Text(new)]) => {
            pattern(source)?.replace(text, new)?.into()
        }
        ("split", [Text(text), Text(source)]) => split(text, source, usize::MAX)?,
        ("split", [Text(text), Text(source), Number(most)]) => {
            split(text, source, *most as i64 as usize)?
        }
        ("replace", [Text(text), Text(old), Text(new)]) => replaced(text, old, new)?.into(),
        ("lower", [Text(text)]) => text.to_lowercase().into(),
        ("upper", [Text(text)]) => text.to_uppercase().into(),
        ("startswith", [Text(text), Text(start)]) => text.starts_with(&**start).into(),
        ("endswith", [Text(text), Text(end)]) => text.ends_with(&**end).into(),
        ("containsword", [Text(text), Text(word)]) => contains_word(text, word).into(),
        ("substring", [Text(text), Number(start)]) => between(text, *start, f64::MAX).into(),
        ("substring", [Text(text), Number(a), Number(b)]) => {
            between(text, a.min(*b), a.max(*b)).into()
        }
        ("padleft" | "padright" | "truncate", [Text(text), Number(length), rest @ ..]) => {
            let filler = match rest {
                [] if name == "truncate" => "...",
                [] => " ",
                [Text(filler)] => filler,
                _ => return Ok(None),
            };
            match name {
                "padleft" => padding(text, *length, filler)? + text,
                "padright" => format!("{text}{}", padding(text, *length, filler)?),
                _ => truncated(text, *length, filler),
            }
            .into()
        }
        _ => return Ok(None),
    }))
}

pub(crate) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

fn between(text: &str, start: f64, end: f64) -> String {
    let units = text.encode_utf16().take(end as usize).skip(start as usize);
    String::from_utf16_lossy(&units.collect::<Vec<_>>())
}

fn padding(text: &str, wanted: f64, filler: &str) -> Result<String, QueryError> {
    let missing = (wanted as usize).saturating_sub(length(text));
    check_size(missing)?;
    let units: Vec<u16> = filler.encode_utf16().cycle().take(missing).collect();
    Ok(String::from_utf16_lossy(&units))
}

fn truncated(text: &str, most: f64, mark: &str) -> String {
    let room = most - length(mark) as f64;
    match length(text) as f64 > room {
        true => between(text, 0.0, room) + mark,
        false => text.to_owned(),
    }
}

/// An empty `old` is found between the characters, and not at the ends.
fn replaced(text: &str, old: &str, new: &str) -> Result<String, QueryError> {
    check_size(text.matches(old).count().saturating_mul(new.len()))?;
    let replaced = text.replace(old, new);
    Ok(match old {
        "" if text.is_empty() => String::new(),
        "" => replaced[new.len()..replaced.len() - new.len()].to_owned(),
        _ => replaced,
    })
}

/// As in JavaScript, only ASCII letters make words.
fn contains_word(text: &str, word: &str) -> bool {
    let text = text.to_lowercase();
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_edge = |at: usize| text[..at].ends_with(is_word) != text[at..].starts_with(is_word);
    let word = word.to_lowercase();
    (text.match_indices(&word)).any(|(at, word)| is_edge(at) && is_edge(at + word.len()))
}
