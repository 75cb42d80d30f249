//! How Dataview compares values, computes with them and turns them into text.

use std::cmp::Ordering;
use std::fmt::Write;

use super::interpreter::{Computed, Interpreter, gathered};
use super::record::{Deferred, deferred, is_object, object, type_name};
use super::syntax::Sign;
use super::{durations, links, luxon};
use crate::query::limits::{check_depth, check_size, weigh};
use crate::query::{Datum, Lapse, Moment, NoteLink, QueryError, text_order};
use crate::vault::VaultPath;
use crate::vault::moment::Locale;

pub(crate) fn is_truthy(value: &Datum) -> bool {
    match value {
        Datum::Null => false,
        Datum::Bool(flag) => *flag,
        Datum::Number(number) => *number != 0.0,
        Datum::Text(text) => !text.is_empty(),
        Datum::Date(moment) => moment.millis() != 0.0,
        Datum::Duration(lapse) => lapse.millis() != 0.0,
        Datum::Link(link) => !link.path.is_empty(),
        Datum::List(items) => !items.is_empty(),
        Datum::Object(entries) => !entries.is_empty(),
        _ => true,
    }
}

fn number_order(left: f64, right: f64) -> Ordering {
    (left.partial_cmp(&right)).unwrap_or_else(|| left.is_nan().cmp(&right.is_nan()))
}

/// What tells a page, its `file` or an item from others, without working out their fields.
fn identity(value: &Datum) -> Option<(u8, &VaultPath, usize)> {
    match (value, deferred(value)) {
        (Datum::File(path), _) => Some((0, path, 0)),
        (_, Some(Deferred::FileFacts(path))) => Some((1, path, 0)),
        (_, Some(Deferred::Item(it) | Deferred::Task(it))) => Some((2, &it.path, it.line)),
        (_, Some(Deferred::Extended { base, .. })) => identity(base),
        _ => None,
    }
}

fn later(moment: &Moment, lapse: &Lapse) -> Computed {
    let time = Some(lapse).filter(|lapse| lapse.millis().is_finite());
    let time = (time.and_then(|lapse| lapse.after(&moment.time)))
        .ok_or_else(|| QueryError::new("the date is out of range"))?;
    let has_time = moment.has_time || time.time() != moment.time.time();
    Ok(Moment { time, has_time }.into())
}

impl Interpreter<'_> {
    /// Null comes first, and other types by their names.
    pub(crate) fn order(&self, left: &Datum, right: &Datum) -> Ordering {
        match (left, right) {
            (Datum::Null, _) | (_, Datum::Null) => right.is_null().cmp(&left.is_null()),
            (Datum::Bool(a), Datum::Bool(b)) => a.cmp(b),
            (Datum::Number(a), Datum::Number(b)) => number_order(*a, *b),
            (Datum::Text(a), Datum::Text(b)) => text_order(a, b),
            (Datum::Date(a), Datum::Date(b)) => number_order(a.millis(), b.millis()),
            (Datum::Duration(a), Datum::Duration(b)) => number_order(a.millis(), b.millis()),
            (Datum::Link(a), Datum::Link(b)) => self.link_order(a, b),
            (Datum::List(a), Datum::List(b)) => {
                (self.first_difference(a.iter().zip(b.iter()))).then(a.len().cmp(&b.len()))
            }
            (Datum::Object(a), Datum::Object(b)) => {
                let [a, b] = [a, b].map(|entries| {
                    let mut entries: Vec<_> = entries.iter().collect();
                    entries.sort_by_key(|(key, _)| key);
                    entries
                });
                let keys = (a.iter().map(|it| &it.0)).cmp(b.iter().map(|it| &it.0));
                keys.then_with(|| {
                    self.first_difference(a.iter().zip(&b).map(|(a, b)| (&a.1, &b.1)))
                })
            }
            _ => {
                let key = |it| (type_name(it), identity(it), matches!(it, &Datum::Object(_)));
                key(left).cmp(&key(right))
            }
        }
    }

    fn first_difference<'v>(
        &self,
        pairs: impl Iterator<Item = (&'v Datum, &'v Datum)>,
    ) -> Ordering {
        let mut orders = pairs.map(|(left, right)| self.order(left, right));
        orders.find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn link_order(&self, left: &NoteLink, right: &NoteLink) -> Ordering {
        let [a, b] = [left, right].map(|link| links::destination(link, self.inquiry));
        let [(a_kind, a_place), (b_kind, b_place)] = [left, right].map(links::place);
        (text_order(&a, &b).then(a_kind.cmp(b_kind)))
            .then_with(|| text_order(a_place.unwrap_or(""), b_place.unwrap_or("")))
    }

    /// For the operators. An hour is not sixty minutes there, but more, and so with one instant in two zones.
    fn relation(&self, left: &Datum, right: &Datum) -> Ordering {
        let is_same_form = match (left, right) {
            (Datum::Duration(a), Datum::Duration(b)) => a == b,
            (Datum::Date(a), Datum::Date(b)) => a.time.time_zone() == b.time.time_zone(),
            (Datum::Number(a), Datum::Number(b)) if a.is_nan() || b.is_nan() => {
                return Ordering::Greater;
            }
            _ => true,
        };
        self.order(left, right).then(true.cmp(&is_same_form))
    }

    pub(crate) fn equals(&self, left: &Datum, right: &Datum) -> bool {
        self.relation(left, right).is_eq()
    }

    pub(crate) fn operate(&self, sign: Sign, left: &Datum, right: &Datum) -> Computed {
        let test = match sign {
            Sign::And => return Ok((is_truthy(left) && is_truthy(right)).into()),
            Sign::Or => return Ok((is_truthy(left) || is_truthy(right)).into()),
            Sign::Equal => Ordering::is_eq,
            Sign::Unequal => Ordering::is_ne,
            Sign::Less => Ordering::is_lt,
            Sign::AtMost => Ordering::is_le,
            Sign::Greater => Ordering::is_gt,
            Sign::AtLeast => Ordering::is_ge,
            _ => return self.arithmetic(sign, left, right),
        };
        self.inquiry.step()?;
        Ok(test(self.relation(left, right)).into())
    }

    fn arithmetic(&self, sign: Sign, left: &Datum, right: &Datum) -> Computed {
        use Datum::{Date, Duration, List, Null, Number, Text};
        use Sign::{Divide, Minus, Plus, Remainder, Times};
        self.inquiry.step()?;
        let lapse = |lapse: Lapse| Datum::from(durations::normalized(&lapse));
        Ok(match (left, sign, right) {
            (Number(a), Plus, Number(b)) => (a + b).into(),
            (Number(a), Minus, Number(b)) => (a - b).into(),
            (Number(a), Times, Number(b)) => (a * b).into(),
            (Number(a), Divide, Number(b)) => (a / b).into(),
            (Number(a), Remainder, Number(b)) => (a % b).into(),
            (Text(_), Plus, _) | (_, Plus, Text(_)) => self.joined([left, right], "")?.into(),
            (Text(text), Times, Number(count)) | (Number(count), Times, Text(text)) => {
                check_size(text.len().saturating_mul(*count as usize))?;
                text.repeat(*count as usize).into()
            }
            (Date(a), Minus, Date(b)) => durations::between(&b.time, &a.time).into(),
            (Date(date), Minus, Duration(by)) => later(date, &by.times(-1.0))?,
            (Date(date), Plus, Duration(by)) | (Duration(by), Plus, Date(date)) => later(date, by)?,
            (Duration(a), Plus, Duration(b)) => lapse(a.plus(b)),
            (Duration(a), Minus, Duration(b)) => lapse(a.plus(&b.times(-1.0))),
            (Duration(a), Times, Number(b)) | (Number(b), Times, Duration(a)) => lapse(a.times(*b)),
            (Duration(a), Divide, Number(b)) if *b != 0.0 => {
                lapse(Lapse::of_parts(a.parts().map(|part| part / b)))
            }
            (List(a), Plus, List(b)) => gathered(a.iter().chain(b.iter()).cloned().map(Ok))?.into(),
            (_, Plus, _) if is_object(left) && is_object(right) => {
                let (a, b) = (self.entries(left)?, self.entries(right)?);
                let merged =
                    object((a.iter().chain(b.iter())).map(|(key, it)| (key.as_str(), it.clone())));
                weigh(&merged)?;
                merged
            }
            (Null, _, Null) | (Date(_), Plus | Minus, Null) | (Null, Plus | Minus, Date(_)) => Null,
            _ => {
                let (left, sign, right) = (type_name(left), sign.symbol(), type_name(right));
                return Err(QueryError::new(format!(
                    "{left} {sign} {right} has no meaning"
                )));
            }
        })
    }

    pub(crate) fn text(&self, value: &Datum) -> Result<String, QueryError> {
        self.joined([value], "")
    }

    /// A list among the values loses its brackets.
    pub(crate) fn joined<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Datum>,
        separator: &str,
    ) -> Result<String, QueryError> {
        let mut text = String::new();
        for (index, value) in values.into_iter().enumerate() {
            text.push_str(if index > 0 { separator } else { "" });
            self.write(value, 0, &mut text)?;
        }
        Ok(text)
    }

    fn write(&self, value: &Datum, depth: usize, text: &mut String) -> Result<(), QueryError> {
        check_depth(depth)?;
        match value {
            Datum::Null => text.push_str(self.setting("renderNullAs").unwrap_or("\\-")),
            Datum::Date(Moment { time, .. }) => {
                let format = match (time.hour(), time.minute(), time.second()) {
                    (0, 0, 0) => self.setting("defaultDateFormat").unwrap_or("MMMM dd, yyyy"),
                    _ => {
                        (self.setting("defaultDateTimeFormat")).unwrap_or("h:mm a - MMMM dd, yyyy")
                    }
                };
                text.push_str(&luxon::format_date(time, format, self.locale()));
            }
            Datum::Duration(lapse) => text.push_str(&durations::in_words(lapse)),
            Datum::Link(link) => {
                let mark = if link.embed { "!" } else { "" };
                _ = write!(text, "{mark}[[{}|{}]]", link.target(), links::label(link));
            }
            Datum::List(items) => {
                text.push_str(if depth > 0 { "[" } else { "" });
                for (index, item) in items.iter().enumerate() {
                    text.push_str(if index > 0 { ", " } else { "" });
                    self.write(item, depth + 1, text)?;
                }
                text.push_str(if depth > 0 { "]" } else { "" });
            }
            _ if is_object(value) => {
                text.push_str("{ ");
                for (index, (key, value)) in self.entries(value)?.iter().enumerate() {
                    _ = write!(text, "{}{key}: ", if index > 0 { ", " } else { "" });
                    self.write(value, depth + 1, text)?;
                }
                text.push_str(" }");
            }
            Datum::Deferred(_) => text.push_str("<function>"),
            plain => _ = write!(text, "{plain}"),
        }
        check_size(text.len())
    }

    pub(crate) fn locale(&self) -> Locale {
        self.inquiry.view().vault().locale().unwrap_or_default()
    }
}
