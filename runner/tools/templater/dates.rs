//! `tp.date`, and chains of Moment's methods.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::civil::{Date, DateTime, Time};
use jiff::{Span, ToSpan, ZonedDateTime};
use minijinja::value::{Object, ObjectRepr, from_args};
use minijinja::{Error, ErrorKind, State, Value, context};

use super::{NewNote, refusal};
use crate::catalog::VaultDates;
use crate::vault::moment::{self, WeekRule};

const DATE_FORMAT: &str = "YYYY-MM-DD";
const MOMENTS_FORMAT: &str = "YYYY-MM-DDTHH:mm:ssZ";

/// Moment's names for its units, with the letter that `moment::shift` takes.
const UNITS: [(&str, &str); 9] = [
    ("year", "y"),
    ("quarter", "Q"),
    ("month", "M"),
    ("week", "w"),
    ("isoweek", "W"),
    ("day", "d"),
    ("hour", "h"),
    ("minute", "m"),
    ("second", "s"),
];

#[derive(Clone)]
struct MomentChain {
    dates: Arc<VaultDates>,
    time: ZonedDateTime,
}

/// Moment's methods change the moment that they are called on, which a named one shows.
#[derive(Debug)]
struct ScriptMoment(Mutex<MomentChain>);

pub(super) fn moment(note: &NewNote) -> Value {
    let now = MomentChain::now(note);
    Value::from_function(
        move |from: Option<&Value>, format: Option<&str>, _strict: Option<bool>| match from
            .and_then(Value::downcast_object_ref::<ScriptMoment>)
        {
            Some(other) => Ok(other.chain().clone().shared()),
            None => now
                .or_read(from.map(Value::to_string).as_deref(), format)
                .map(MomentChain::shared),
        },
    )
}

pub(super) fn tp_date(note: &NewNote) -> Value {
    let [now, in_week] = [MomentChain::now(note), MomentChain::now(note)];
    let days_on = |days: i64| {
        let now = MomentChain::now(note);
        Value::from_function(move |format: Option<&str>| {
            Ok::<_, Error>(now.add(days.days())?.format(format.unwrap_or(DATE_FORMAT)))
        })
    };
    context! {
        yesterday => days_on(-1),
        tomorrow => days_on(1),
        now => Value::from_function(move |format: Option<&str>, offset: Option<Value>, from: Option<&str>, written: Option<&str>| {
            let span = match offset {
                Some(offset) if offset.is_number() => span(&offset, "d")?,
                offset => offset.map_or(Ok(Span::new()), |offset| iso_span(&offset.to_string()))?,
            };
            Ok::<_, Error>(now.or_read(from, written)?.add(span)?.format(format.unwrap_or(DATE_FORMAT)))
        }),
        weekday => Value::from_function(move |format: Option<&str>, day: i64, from: Option<&str>, written: Option<&str>| {
            let moment = in_week.or_read(from, written)?;
            Ok::<_, Error>(moment.on_day(moment.week(), day)?.format(format.unwrap_or(DATE_FORMAT)))
        }),
    }
}

impl MomentChain {
    fn now(note: &NewNote) -> Self {
        let (dates, time) = (note.view.dates().clone(), note.now.clone());
        Self { dates, time }
    }

    fn shared(self) -> Value {
        Value::from_object(ScriptMoment(self.into()))
    }

    fn or_read(&self, text: Option<&str>, format: Option<&str>) -> Result<Self, Error> {
        let Some(text) = text else {
            return Ok(self.clone());
        };
        let time = self.dates.read(text, format, &self.time);
        self.at(time.ok_or_else(|| refusal(format!("\"{text:.60}\" is no date in that format")))?)
    }

    fn at(&self, time: DateTime) -> Result<Self, Error> {
        let time = time.to_zoned_datetime(self.time.time_zone().clone());
        let (dates, time) = (self.dates.clone(), time.map_err(refusal)?);
        Ok(Self { dates, time })
    }

    fn add(&self, span: Span) -> Result<Self, Error> {
        let (dates, time) = (
            self.dates.clone(),
            self.time.checked_add(span).map_err(refusal)?,
        );
        Ok(Self { dates, time })
    }

    fn format(&self, format: &str) -> String {
        self.dates.format(format, &self.time).of(&self.time)
    }

    fn week(&self) -> WeekRule {
        self.dates.locale(&self.time).week
    }

    /// Counted from 0, and on into other weeks.
    fn on_day(&self, week: WeekRule, day: i64) -> Result<Self, Error> {
        let start = week.start(self.time.date()).to_datetime(self.time.time());
        self.at(start)?.add(span(&day.into(), "d")?)
    }

    fn start_of(&self, unit: &str) -> Result<Self, Error> {
        let (date, time) = (self.time.date(), self.time.time());
        let at = |hour, minute, second| date.to_datetime(Time::constant(hour, minute, second, 0));
        self.at(match unit {
            "y" => date.first_of_year().into(),
            "Q" => Date::constant(date.year(), (date.month() - 1) / 3 * 3 + 1, 1).into(),
            "M" => date.first_of_month().into(),
            "w" => self.week().start(date).into(),
            "W" => WeekRule::ISO.start(date).into(),
            "d" => date.into(),
            "h" => at(time.hour(), 0, 0),
            "m" => at(time.hour(), time.minute(), 0),
            _ => at(time.hour(), time.minute(), time.second()),
        })
    }

    fn changed(&self, method: &str, args: &[Value]) -> Result<Self, Error> {
        match (method, args) {
            ("add", [count, name]) => self.add(span(count, unit(name)?)?),
            ("subtract", [count, name]) => self.add(-span(count, unit(name)?)?),
            ("startOf", [name]) => self.start_of(unit(name)?),
            ("endOf", [name]) => {
                let unit = unit(name)?;
                let next = self.start_of(unit)?.add(span(&1.into(), unit)?)?;
                next.add(-1.millisecond())
            }
            ("weekday" | "isoWeekday" | "day" | "date", [number]) => {
                let number = i64::from(i32::try_from(number.clone())?);
                match method {
                    "weekday" => self.on_day(self.week(), number),
                    "isoWeekday" => self.on_day(WeekRule::ISO, number - 1),
                    "day" => self.on_day(WeekRule::US, number),
                    _ => self.add(span(&(number - i64::from(self.time.day())).into(), "d")?),
                }
            }
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }
}

impl ScriptMoment {
    fn chain(&self) -> MutexGuard<'_, MomentChain> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Object for ScriptMoment {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        let chain = self.chain().clone();
        let token = match (method, args) {
            ("format", _) => {
                let (format,): (Option<&str>,) = from_args(args)?;
                return Ok(chain.format(format.unwrap_or(MOMENTS_FORMAT)).into());
            }
            ("clone", []) => return Ok(chain.shared()),
            ("month", []) => return Ok((chain.time.month() - 1).into()),
            ("daysInMonth", []) => return Ok(chain.time.date().days_in_month().into()),
            ("weekday", []) => "e",
            ("isoWeekday", []) => "E",
            ("year", []) => "YYYY",
            ("quarter", []) => "Q",
            ("week", []) => "w",
            ("isoWeek", []) => "W",
            ("date", []) => "D",
            ("day", []) => "d",
            ("dayOfYear", []) => "DDD",
            _ => {
                *self.chain() = chain.changed(method, args)?;
                return Ok(Value::from_dyn_object(self.clone()));
            }
        };
        chain
            .format(token)
            .parse::<i64>()
            .map(Value::from)
            .map_err(refusal)
    }
}

impl fmt::Debug for MomentChain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.time.fmt(f)
    }
}

fn unit(written: &Value) -> Result<&'static str, Error> {
    let written = written.to_string();
    let singular = written.to_lowercase();
    let named = |(name, letter): &&(&str, &str)| {
        *letter == written || *name == singular.trim_end_matches('s')
    };
    let found = UNITS.iter().find(named).map(|(_, letter)| *letter);
    found.ok_or_else(|| refusal(format!("\"{written:.20}\" is no unit of time")))
}

fn span(count: &Value, unit: &str) -> Result<Span, Error> {
    moment::shift(&format!("{count}{unit}"))
        .ok_or_else(|| refusal(format!("{count} is not a whole number of that unit")))
}

/// Moment also takes the sign inside, as in `P-1M`.
fn iso_span(written: &str) -> Result<Span, Error> {
    let span = match written.strip_prefix("P-") {
        Some(rest) => format!("-P{rest}").parse(),
        None => written.replace("P+", "P").parse(),
    };
    span.map_err(|_| refusal(format!("\"{written:.20}\" is no duration such as P1W")))
}
