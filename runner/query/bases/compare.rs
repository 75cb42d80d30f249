//! Truth, equality and order, by the rules of Bases.

use std::cmp::Ordering;

use super::{files, time};
use crate::catalog::LinkName;
use crate::query::{Datum, Inquiry, NoteLink, natural_order};

pub(super) fn type_name(value: &Datum) -> &'static str {
    match value {
        Datum::Null => "null",
        Datum::Bool(_) => "boolean",
        Datum::Number(_) => "number",
        Datum::Text(_) => "string",
        Datum::Date(_) => "date",
        Datum::Duration(_) => "duration",
        Datum::Link(_) => "link",
        Datum::File(_) => "file",
        Datum::List(_) => "list",
        Datum::Regex(_) => "regexp",
        Datum::Address { .. } => "url",
        _ => "object",
    }
}

pub(super) fn is_empty(value: &Datum) -> bool {
    match value {
        Datum::Null => true,
        Datum::Text(text) => text.is_empty(),
        Datum::List(items) => items.is_empty(),
        Datum::Object(entries) => entries.is_empty(),
        _ => false,
    }
}

pub(super) fn is_truthy(value: &Datum) -> bool {
    match value {
        Datum::Bool(flag) => *flag,
        Datum::Number(number) => *number != 0.0 && !number.is_nan(),
        Datum::Duration(lapse) => lapse.millis() != 0.0,
        other => !is_empty(other),
    }
}

/// A day equals every time of that day, and a list of one item equals that item.
pub(super) fn are_equal(inquiry: &Inquiry, left: &Datum, right: &Datum) -> bool {
    let equal = |left, right| are_equal(inquiry, left, right);
    match (left, right) {
        (Datum::Null, other) | (other, Datum::Null) => other.is_null(),
        (Datum::Text(left), Datum::Text(right)) => left == right,
        (Datum::List(left), Datum::List(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(a, b)| equal(a, b))
        }
        (Datum::List(items), one) | (one, Datum::List(items)) => {
            matches!(&items[..], [only] if equal(only, one))
        }
        (Datum::Object(left), Datum::Object(right)) => {
            let has = |(key, value): &(String, Datum)| {
                (right.iter())
                    .any(|(other, theirs)| key == other && are_equal(inquiry, value, theirs))
            };
            left.len() == right.len() && left.iter().all(has)
        }
        (Datum::Link(_) | Datum::File(_), _) | (_, Datum::Link(_) | Datum::File(_))
            if !matches!(left, Datum::Date(_)) && !matches!(right, Datum::Date(_)) =>
        {
            let links = files::link_to(left).zip(files::link_to(right));
            links.is_some_and(|(left, right)| lead_alike(inquiry, &left, &right))
        }
        (Datum::Date(_), _) | (_, Datum::Date(_)) => {
            let moment = |value| time::moment_of(value, inquiry.zone());
            moment(left)
                .zip(moment(right))
                .is_some_and(|(left, right)| match left.has_time && right.has_time {
                    true => left.millis() == right.millis(),
                    false => left.time.date() == right.time.date(),
                })
        }
        (Datum::Address { url, .. }, other) | (other, Datum::Address { url, .. }) => match other {
            Datum::Text(theirs) | Datum::Address { url: theirs, .. } => url == theirs,
            _ => false,
        },
        _ => relation(inquiry, left, right) == Some(Ordering::Equal),
    }
}

/// To the same file, or to none with the same text.
pub(super) fn lead_alike(inquiry: &Inquiry, left: &NoteLink, right: &NoteLink) -> bool {
    let is_named = !left.path.is_empty() && !right.path.is_empty();
    if is_named && LinkName::of(&left.path) != LinkName::of(&right.path) {
        return false;
    }
    match (inquiry.resolve(left), inquiry.resolve(right)) {
        (None, None) => left.path == right.path,
        (left, right) => left == right,
    }
}

/// For `<` and its kin. `None` if the two cannot be compared.
pub(super) fn relation(inquiry: &Inquiry, left: &Datum, right: &Datum) -> Option<Ordering> {
    let zone = inquiry.zone();
    let measure = |value: &Datum, other: &Datum| match (value, other) {
        (Datum::Number(number), _) => Some(*number),
        (Datum::Bool(flag), _) => Some(f64::from(*flag)),
        (Datum::Duration(lapse), _) => Some(lapse.millis()),
        (Datum::Date(_), _) | (_, Datum::Date(_)) => Some(time::moment_of(value, zone)?.millis()),
        (Datum::Text(text), Datum::Duration(_)) => Some(time::duration(text)?.millis()),
        (Datum::Text(text), _) => text.trim().parse().ok(),
        _ => None,
    };
    match (left, right) {
        (Datum::Text(left), Datum::Text(right)) => Some(left.cmp(right)),
        _ => measure(left, right)?.partial_cmp(&measure(right, left)?),
    }
}

/// A total order, for sorting. Unlike types go by their kind.
pub(super) fn sort_order(left: &Datum, right: &Datum) -> Ordering {
    let place = |value: &Datum| match value {
        Datum::Bool(flag) => (0, f64::from(*flag)),
        Datum::Number(number) => (1, number + 0.0),
        Datum::Duration(lapse) => (2, lapse.millis()),
        Datum::Date(moment) => (3, moment.millis()),
        Datum::Null => (5, 0.0),
        _ => (4, 0.0),
    };
    let text_order = |left: &Datum, right: &Datum| match (left, right) {
        (Datum::Text(left), Datum::Text(right)) => natural_order(left, right),
        _ => natural_order(&shown(left), &shown(right)),
    };
    match (place(left), place(right)) {
        ((4, _), (4, _)) => text_order(left, right),
        ((kind, ours), (other, theirs)) => kind.cmp(&other).then(ours.total_cmp(&theirs)),
    }
}

/// The text that a reader sees.
pub(super) fn shown(value: &Datum) -> String {
    match value {
        Datum::Link(link) => link.display.clone().unwrap_or_else(|| link.target()),
        Datum::File(path) => path.stem().to_owned(),
        Datum::List(items) => items.iter().map(shown).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
