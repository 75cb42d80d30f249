//! Functions that make a value or change its type.

use std::sync::LazyLock;

use jiff::Timestamp;
use pulldown_cmark::{Event, Options, Parser};
use regex::Regex;

use super::Called;
use crate::query::Datum::{self, Bool, Date, Duration, Link, List, Null, Number, Text};
use crate::query::dataview::interpreter::{Interpreter, gathered};
use crate::query::dataview::operators::is_truthy;
use crate::query::dataview::record::{object, type_name};
use crate::query::dataview::{links, literal, luxon};
use crate::query::limits::{check_length, check_size};
use crate::query::{Moment, NoteLink, QueryError};

static WIKILINK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]").expect("it is valid"));

pub(crate) fn call(interpreter: &Interpreter, name: &str, arguments: &[Datum]) -> Called {
    let (now, zone) = (interpreter.inquiry.now(), interpreter.inquiry.zone());
    if let ("date" | "dateformat" | "durationformat", [_, Text(format)]) = (name, arguments) {
        check_length(format)?;
    }
    Ok(Some(match (name, arguments) {
        ("list" | "array", items) => items.iter().cloned().collect(),
        ("object", pairs) => {
            let entries = pairs
                .chunks(2)
                .map(|pair| Some((pair[0].as_text()?, pair.get(1)?.clone())));
            return Ok(entries.collect::<Option<Vec<_>>>().map(object));
        }
        ("extract", [value, keys @ ..]) => {
            let Some(keys) = keys.iter().map(Datum::as_text).collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            let values = gathered(keys.iter().map(|key| interpreter.member(value, key)))?;
            object(keys.into_iter().zip(values))
        }
        ("typeof", [value]) => type_name(value).into(),
        ("string", [value]) => interpreter.text(value)?.into(),
        ("display", [value]) => display(interpreter, value)?.into(),
        ("default" | "ldefault", [Null, value] | [value, _]) => value.clone(),
        ("choice", [test, yes, no]) => if is_truthy(test) { yes } else { no }.clone(),
        ("number", [same @ Number(_)])
        | ("dur", [same @ Duration(_)])
        | ("date", [same @ Date(_)]) => same.clone(),
        ("number", [Text(text)]) => literal::first_number(text).into(),
        ("dur", [Text(text)]) => literal::whole(literal::duration, text.trim()).into(),
        ("date", [Text(text)]) => {
            let date = literal::whole(literal::date_or_shorthand, text);
            date.and_then(|date| date.moment(now)).into()
        }
        ("date", [Link(link)]) => date_of_link(interpreter, link).into(),
        ("date", [Text(text), Text(format)]) => date_in_format(interpreter, text, format)?.into(),
        ("striptime", [Date(date)]) => Moment::day(date.time.date(), zone).into(),
        ("localtime", [Date(date)]) => Moment::at(date.time.timestamp(), zone).into(),
        ("dateformat", [Date(date), Text(format)]) => {
            luxon::format_date(&date.time, format, interpreter.locale()).into()
        }
        ("durationformat", [Duration(lapse), Text(format)]) => {
            luxon::format_duration(lapse, format).into()
        }
        ("link", _) => return Ok(link(interpreter, arguments).map(Datum::from)),
        ("embed", [Link(link), flag @ ..]) if matches!(flag, [] | [Bool(_)]) => NoteLink {
            embed: flag.iter().all(is_truthy),
            ..NoteLink::clone(link)
        }
        .into(),
        ("elink", [Text(url), Text(label)]) => address(url, label),
        ("elink", [Text(url)] | [Text(url), Null]) => address(url, url),
        ("meta", [Link(link)]) => object([
            ("display", link.display.as_deref().into()),
            ("embed", Bool(link.embed)),
            ("path", link.path.as_str().into()),
            ("subpath", links::place(link).1.into()),
            ("type", links::place(link).0.into()),
        ]),
        _ => return Ok(None),
    }))
}

fn address(url: &str, label: &str) -> Datum {
    Datum::Address {
        url: url.into(),
        label: label.into(),
    }
}

fn link(interpreter: &Interpreter, arguments: &[Datum]) -> Option<NoteLink> {
    let (target, rest) = arguments.split_first()?;
    let mut link = match target {
        Link(link) => NoteLink::clone(link),
        Text(path) => {
            let link = NoteLink {
                path: path.to_string(),
                ..NoteLink::default()
            };
            match path.contains('#') {
                true => link,
                false => links::resolved(link, interpreter.inquiry),
            }
        }
        _ => return None,
    };
    match rest {
        [] | [Null] => {}
        [Text(label)] => link.display = Some(label.to_string()),
        [Text(label), Bool(embed)] => {
            (link.display, link.embed) = (Some(label.to_string()), *embed)
        }
        _ => return None,
    }
    Some(link)
}

/// Its label, its path, or else its note's `file.day`.
fn date_of_link(interpreter: &Interpreter, link: &NoteLink) -> Option<Datum> {
    let mut texts = link.display.iter().chain([&link.path]);
    match texts.find_map(|text| literal::whole(literal::date, text)) {
        Some(date) => date.moment(interpreter.inquiry.now()).map(Datum::from),
        None => {
            let note = interpreter
                .inquiry
                .resolve(link)
                .filter(|it| it.is_note())?;
            interpreter.file_field(&note, "day")
        }
    }
}

fn date_in_format(
    interpreter: &Interpreter,
    text: &str,
    format: &str,
) -> Result<Moment, QueryError> {
    let since_1970 = |unit: f64| {
        let millis = literal::first_number(text)?.trunc() * unit;
        let instant = Timestamp::from_millisecond(millis as i64).ok()?;
        Some(Moment::at(instant, interpreter.inquiry.zone()))
    };
    let date = match format {
        "x" => since_1970(1.0),
        "X" => since_1970(1000.0),
        _ => luxon::read_date(text, format, interpreter.inquiry.now()),
    };
    date.ok_or_else(|| {
        QueryError::new(format!(
            "`{text:.40}` is no date of the form `{format:.40}`"
        ))
    })
}

/// What a reader sees of a value, without its markup.
fn display(interpreter: &Interpreter, value: &Datum) -> Result<String, QueryError> {
    Ok(match value {
        Null => String::new(),
        Text(text) => without_markup(text),
        Link(link) => without_markup(&links::label(link)),
        List(items) => {
            let mut text = String::new();
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index > 0 { ", " } else { "" });
                text.push_str(&display(interpreter, item)?);
                check_size(text.len())?;
            }
            text
        }
        other => interpreter.text(other)?,
    })
}

fn without_markup(text: &str) -> String {
    let text = WIKILINK.replace_all(text, "$1");
    let of_line = |line| -> String {
        let events = Parser::new_ext(line, Options::ENABLE_STRIKETHROUGH);
        let words = events.filter_map(|event| match event {
            Event::Text(words) | Event::Code(words) => Some(words.into_string()),
            _ => None,
        });
        words.collect()
    };
    text.lines().map(of_line).collect::<Vec<_>>().join("\n")
}
