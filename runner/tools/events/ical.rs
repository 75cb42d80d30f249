//! The syntax of iCalendar (RFC 5545): components, and their lines.

use jiff::civil::{Date, DateTime};

const DEEPEST: usize = 8;
const MOST_LINES: usize = 500_000;
/// No other line is kept.
const NEEDED: &[&str] = &[
    "CLASS",
    "DTEND",
    "DTSTART",
    "DURATION",
    "EXDATE",
    "LOCATION",
    "RDATE",
    "RECURRENCE-ID",
    "RRULE",
    "SEQUENCE",
    "STATUS",
    "SUMMARY",
    "TZID",
    "TZOFFSETFROM",
    "TZOFFSETTO",
    "UID",
];

/// A parsed iCalendar file.
pub struct Ical {
    /// Those of all the calendars in the file.
    parts: Vec<IcalPart>,
}

#[derive(Default)]
pub(super) struct IcalPart {
    kind: String,
    lines: Vec<IcalLine>,
    pub parts: Vec<IcalPart>,
}

pub(super) struct IcalLine {
    name: &'static str,
    /// Its `TZID`.
    pub zone: Option<String>,
    /// It has `RANGE=THISANDFUTURE`.
    pub is_onward: bool,
    pub value: String,
}

/// A date or a time, before any zone is applied.
#[derive(Clone, Copy)]
pub(super) struct WallTime {
    pub at: DateTime,
    pub is_date: bool,
    pub is_utc: bool,
}

/// A line may be folded in the middle of a character, so this comes before decoding.
pub(super) fn unfolded(bytes: &[u8]) -> String {
    let fold = regex::bytes::Regex::new(r"\r?\n[ \t]").expect("the pattern is valid");
    String::from_utf8_lossy(&fold.replace_all(bytes, &b""[..])).into_owned()
}

impl Ical {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = unfolded(bytes);
        let (mut open, mut parts, mut kept) = (Vec::<IcalPart>::new(), None, 0);
        for line in text.trim_start_matches('\u{feff}').lines() {
            let Some((head, value)) = split_unquoted(line.trim_end(), ':') else {
                continue;
            };
            let (name, parameters) = head.split_once(';').unwrap_or((head, ""));
            let (name, is_calendar) = (
                name.to_ascii_uppercase(),
                value.eq_ignore_ascii_case("VCALENDAR"),
            );
            if name == "BEGIN" && (is_calendar || !open.is_empty()) {
                open.push(IcalPart {
                    kind: value.to_ascii_uppercase(),
                    ..IcalPart::default()
                });
                kept += 1;
            } else if name == "END" {
                match (open.pop(), open.last_mut()) {
                    (Some(part), Some(outer)) => outer.parts.push(part),
                    (Some(calendar), None) => {
                        parts.get_or_insert_with(Vec::new).extend(calendar.parts)
                    }
                    (None, _) => {}
                }
            } else if let Some(part) = open.last_mut()
                && let Some(name) = NEEDED.iter().find(|needed| **needed == name)
            {
                part.lines.push(IcalLine::new(name, parameters, value));
                kept += 1;
            }
            if open.len() > DEEPEST || kept > MOST_LINES {
                return Err("it is too large, or too deeply nested".to_owned());
            }
        }
        match parts {
            _ if !open.is_empty() => Err("it is cut short".to_owned()),
            Some(parts) => Ok(Self { parts }),
            None => Err("it is no iCalendar file".to_owned()),
        }
    }

    pub(crate) fn entries(&self) -> usize {
        self.all("VEVENT").count()
    }

    pub(super) fn all(&self, kind: &'static str) -> impl Iterator<Item = &IcalPart> {
        self.parts.iter().filter(move |part| part.kind == kind)
    }
}

impl IcalPart {
    pub(super) fn lines(&self, name: &'static str) -> impl Iterator<Item = &IcalLine> {
        self.lines.iter().filter(move |line| line.name == name)
    }

    pub(super) fn line(&self, name: &'static str) -> Option<&IcalLine> {
        self.lines(name).next()
    }

    /// As it is written. Empty if there is none.
    pub(super) fn value(&self, name: &'static str) -> &str {
        self.line(name).map_or("", |line| &line.value)
    }

    /// On one line, with its escapes read.
    pub(super) fn text(&self, name: &'static str) -> String {
        let (mut text, mut signs) = (String::new(), self.value(name).chars().take(1_000));
        while let Some(sign) = signs.next() {
            text.push(match sign {
                '\\' => signs
                    .next()
                    .filter(|it| !matches!(it, 'n' | 'N'))
                    .unwrap_or(' '),
                sign => sign,
            });
        }
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl IcalLine {
    fn new(name: &'static str, mut parameters: &str, value: &str) -> Self {
        let mut line = Self {
            name,
            zone: None,
            is_onward: false,
            value: value.to_owned(),
        };
        while !parameters.is_empty() {
            let (one, rest) = split_unquoted(parameters, ';').unwrap_or((parameters, ""));
            match one.split_once('=') {
                Some((key, zone)) if key.eq_ignore_ascii_case("TZID") => {
                    line.zone = Some(zone.trim_matches('"').to_owned());
                }
                _ => line.is_onward |= one.eq_ignore_ascii_case("RANGE=THISANDFUTURE"),
            }
            parameters = rest;
        }
        line
    }
}

impl WallTime {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_uppercase();
        let (local, is_utc) = (text.trim_end_matches('Z'), text.ends_with('Z'));
        let is_date = !local.contains('T');
        let at = match is_date {
            true => Date::strptime("%Y%m%d", local).ok()?.at(0, 0, 0, 0),
            false => DateTime::strptime("%Y%m%dT%H%M%S", local).ok()?,
        };
        Some(Self {
            at,
            is_date,
            is_utc: is_utc && !is_date,
        })
    }
}

fn split_unquoted(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut is_quoted = false;
    text.split_once(|sign| {
        is_quoted ^= sign == '"';
        sign == separator && !is_quoted
    })
}
