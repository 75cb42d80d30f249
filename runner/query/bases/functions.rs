//! The functions that stand alone, such as `date()`.

use super::compare::{is_empty, is_truthy, type_name};
use super::evaluate::{Evaluated, bounded};
use super::methods::text_of;
use super::{files, summary, time};
use crate::query::{Datum, Inquiry, Moment, NoteLink, QueryError};

/// The parser has checked the name and the number of arguments.
pub(super) fn call(inquiry: &Inquiry, name: &str, arguments: &[Datum]) -> Evaluated {
    let (now, zone) = (inquiry.now(), inquiry.zone());
    let first = arguments.first().unwrap_or(&Datum::Null);
    let unreadable = || {
        let (kind, text) = (type_name(first), text_of(first));
        QueryError::new(format!("`{name}` cannot read the {kind} \"{text:.40}\""))
    };
    Ok(match (name, first) {
        ("now", _) => Moment::at(now.timestamp(), zone).into(),
        ("today", _) => Moment::day(now.date(), zone).into(),
        ("random", _) => fastrand::f64().into(),
        ("not", _) => (!is_truthy(first)).into(),
        ("empty", _) => is_empty(first).into(),
        ("min" | "max", _) => {
            let values: Vec<Datum> = arguments.iter().flat_map(Datum::items).cloned().collect();
            summary::extreme(&values, name == "max", |it| !it.is_null())
        }
        ("list", Datum::Null) => Vec::new().into(),
        ("list", _) => bounded(first.items().to_vec().into())?,
        (_, Datum::Null) => Datum::Null,
        ("date" | "number" | "duration", Datum::Text(text)) if text.trim().is_empty() => {
            Datum::Null
        }
        ("date", Datum::Number(millis)) => jiff::Timestamp::from_millisecond(*millis as i64)
            .map(|instant| Moment::at(instant, zone))
            .map_err(|_| unreadable())?
            .into(),
        ("date", _) => time::moment_of(first, zone).ok_or_else(unreadable)?.into(),
        ("duration", Datum::Duration(_)) => first.clone(),
        ("duration", _) => time::duration(&text_of(first))
            .ok_or_else(unreadable)?
            .into(),
        ("number", _) => number(first).ok_or_else(unreadable)?.into(),
        ("file", _) => files::file_of(inquiry, first).map(Datum::File).into(),
        ("link", _) => link(first, arguments.get(1)),
        ("escapeHTML", _) => {
            let escapes = [
                ("&", "&amp;"),
                ("<", "&lt;"),
                (">", "&gt;"),
                ("\"", "&quot;"),
                ("'", "&#39;"),
            ];
            let escape = |text: String, (sign, entity)| text.replace::<&str>(sign, entity);
            bounded(escapes.into_iter().fold(text_of(first), escape).into())?
        }
        ("image", _) => {
            let path = files::link_to(first).map_or_else(|| text_of(first), |link| link.target());
            format!("![]({path})").into()
        }
        // Nothing here can draw HTML or an icon, so both stay text.
        _ => text_of(first).into(),
    })
}

/// A text's number is what it starts with, as in `12 kg`.
fn number(value: &Datum) -> Option<f64> {
    match value {
        Datum::Number(number) => Some(*number),
        Datum::Bool(flag) => Some(f64::from(*flag)),
        Datum::Date(moment) => Some(moment.millis()),
        Datum::Duration(lapse) => time::duration_field(lapse, "milliseconds"),
        Datum::Text(text) => {
            let text = text.trim();
            let end = text.find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c));
            let start = &text[..end.unwrap_or(text.len()).min(40)];
            (1..=start.len())
                .rev()
                .find_map(|end| start[..end].parse().ok())
        }
        _ => None,
    }
}

pub(super) fn link(target: &Datum, label: Option<&Datum>) -> Datum {
    let label = label.filter(|label| !label.is_null()).map(text_of);
    let text = text_of(target);
    if target.as_text().is_some() && !text.starts_with('[') && text.contains("://") {
        return Datum::Address {
            label: label.as_ref().unwrap_or(&text).as_str().into(),
            url: text.into(),
        };
    }
    let link = files::link_to(target).unwrap_or_else(|| NoteLink::to(&text));
    NoteLink {
        display: label.or(link.display.clone()),
        ..link
    }
    .into()
}
