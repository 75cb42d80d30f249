//! The filters that a job's template has beyond minijinja's own.

use std::sync::{Arc, LazyLock};

use jiff::civil::{DateTime, Time};
use minijinja::value::{Kwargs, Serde, ValueKind};
use minijinja::{Environment, Error, State, Value};
use regex::{Captures, Regex, RegexBuilder};

use super::Rendering;
use super::functions::failure;
use super::note::Note;
use crate::vault::{moment, safe_name};

const MAX_PATTERN_BYTES: usize = 1 << 20;
/// minijinja's own rate.
const BYTES_PER_FUEL: usize = 64;
/// Compiling a pattern takes as long as many steps.
const PATTERN_FUEL: u64 = 20;

pub(super) fn add_to(environment: &mut Environment, rendering: &Arc<Rendering>) {
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_filter("pluralize", minijinja_contrib::filters::pluralize);
    environment.add_filter("truncate", truncate);
    environment.add_filter("sum", sum);
    environment.add_filter("safe_name", |text: &str| safe_name(text));
    environment.add_filter("fromjson", |text: &str| {
        let value: serde_json::Value = serde_json::from_str(text)
            .map_err(|cause| failure(format!("`fromjson` was given no JSON: {cause}")))?;
        Ok::<_, Error>(Value::from(Serde(value)))
    });
    environment.add_filter("regex_replace", regex_replace);
    environment.add_filter("regex_findall", regex_findall);
    environment.add_test("matching", |state: &State, text: &str, pattern: &str| {
        Ok::<_, Error>(compile(state, pattern, text)?.is_match(text))
    });

    let this = rendering.clone();
    environment.add_filter(
        "date",
        move |value: Value, format: Option<&str>, named: Kwargs| {
            let time = this.time_in(&value, named.get("written")?)?;
            let format = format.or(named.get("format")?);
            named.assert_all_used()?;
            format.map(refuse_strftime).transpose()?;
            let now = &this.scope.now;
            let zoned = time.to_zoned_datetime(now.time_zone().clone());
            Ok::<_, Error>(match format {
                Some(format) => (this.scope.dates.format(format, now)).of(&zoned.map_err(failure)?),
                None => iso(time),
            })
        },
    );
    let this = rendering.clone();
    environment.add_filter("date_add", move |value: Value, shift: Value| {
        let written = match shift.kind() {
            ValueKind::Number => format!("{shift}d"),
            _ => shift.to_string().replace(' ', ""),
        };
        let shift = moment::shift(&written).ok_or_else(|| {
            failure(format!(
                "`{shift}` is no span of time. Write it as in \"3d\", \"-2w\", \"1M\" or \"4h\""
            ))
        })?;
        let time = this.time_in(&value, None)?.checked_add(shift);
        time.map(iso).map_err(failure)
    });
    let this = rendering.clone();
    environment.add_filter("days_until", move |from: Value, to: Value| {
        let (from, to) = (this.time_in(&from, None)?, this.time_in(&to, None)?);
        Ok::<_, Error>(from.date().duration_until(to.date()).as_hours() / 24)
    });
}

impl Rendering {
    /// A note stands for its name.
    fn time_in(&self, value: &Value, format: Option<&str>) -> Result<DateTime, Error> {
        let text = match value.downcast_object_ref::<Note>() {
            Some(note) => note.path.stem().to_owned(),
            None => value.to_string(),
        };
        let time = self.scope.dates.read(&text, format, &self.scope.now);
        time.ok_or_else(|| {
            failure(format!(
                "\"{text:.60}\" is no date, or has two readings. Name its format, as in date(written=\"DD/MM/YYYY\")"
            ))
        })
    }
}

/// Moment would read `%Y-%m` as a year and minutes, each after a percent sign.
fn refuse_strftime(format: &str) -> Result<(), Error> {
    let is_code = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic());
    match format.split('%').skip(1).any(is_code) {
        true => Err(failure(format!(
            "`{format:.60}` is not a Moment format. Write it as in \"YYYY-MM-DD HH:mm\""
        ))),
        false => Ok(()),
    }
}

fn iso(time: DateTime) -> String {
    match time.time() == Time::midnight() {
        true => time.date().to_string(),
        false => time.strftime("%Y-%m-%dT%H:%M:%S").to_string(),
    }
}

/// The library's, with the length as its first argument as in Jinja, and never longer than that.
fn truncate(
    state: &mut State,
    text: &Value,
    length: Option<usize>,
    named: Kwargs,
) -> Result<Value, Error> {
    let mut all = vec![("leeway", Value::from(0)), ("end", "…".into())];
    all.extend(length.map(|length| ("length", length.into())));
    for name in named.args() {
        all.push((name, named.get(name)?));
    }
    minijinja_contrib::filters::truncate(state, text, all.into_iter().collect())
}

fn compile(state: &State, pattern: &str, text: &str) -> Result<Regex, Error> {
    state.consume_fuel(PATTERN_FUEL + (text.len() / BYTES_PER_FUEL) as u64)?;
    let mut builder = RegexBuilder::new(pattern);
    let built = builder.crlf(true).size_limit(MAX_PATTERN_BYTES).build();
    built.map_err(|error| {
        let error = error.to_string();
        let cause = error.rsplit("error: ").next().unwrap_or_default();
        failure(format!(
            "the pattern `{pattern:.100}` is not valid: {cause}"
        ))
    })
}

fn regex_replace(state: &State, text: &str, pattern: &str, with: &str) -> Result<String, Error> {
    let pattern = compile(state, pattern, text)?;
    check_groups(&pattern, with)?;
    let (mut replaced, mut copied) = (String::new(), 0);
    for found in pattern.captures_iter(text) {
        let whole = found.get_match();
        replaced.push_str(&text[copied..whole.start()]);
        // Paid for as it grows, so that it cannot fill the memory first.
        let most = with.len() + with.matches('$').count() * whole.len();
        state.consume_fuel(1 + (most / BYTES_PER_FUEL) as u64)?;
        found.expand(with, &mut replaced);
        copied = whole.end();
    }
    Ok(replaced + &text[copied..])
}

/// The library puts nothing for a group that is not there, as in `$1x` or `$5`, and takes Python's
/// `\1` for text. In a string of the template, that is a control character.
fn check_groups(pattern: &Regex, with: &str) -> Result<(), Error> {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\$|\$\{([^}]*)\}|\$([0-9A-Za-z_]+)|(\\[1-9]|[\x01-\x07])")
            .expect("it is valid")
    });
    let is_group = |name: &str| match name.parse::<usize>() {
        Ok(number) => number < pattern.captures_len(),
        Err(_) => pattern.capture_names().any(|it| it == Some(name)),
    };
    let is_wrong = |found: &Captures| match found.get(1).or(found.get(2)) {
        Some(name) => !is_group(name.as_str()),
        None => found.get(3).is_some(),
    };
    match REFERENCE.captures_iter(with).find(is_wrong) {
        Some(found) => Err(failure(format!(
            "{:?} in the replacement is no group of the pattern. Write ${{1}} for the first, and $$ for a dollar sign",
            &found[0]
        ))),
        None => Ok(()),
    }
}

/// As in Python: each match, or its one group, or a list of its groups.
fn regex_findall(state: &State, text: &str, pattern: &str) -> Result<Vec<Value>, Error> {
    let pattern = compile(state, pattern, text)?;
    let found = pattern.captures_iter(text).map(|found| {
        state.consume_fuel(found.len() as u64)?;
        let mut groups =
            (found.iter()).map(|group| Value::from(group.map_or("", |it| it.as_str())));
        Ok(match found.len() {
            1 | 2 => groups.by_ref().last().unwrap_or_default(),
            _ => groups.skip(1).collect(),
        })
    });
    found.collect()
}

/// A field is empty in one note, a number in the next and a list in a third. All count.
fn sum(
    state: &State,
    values: Value,
    attribute: Option<&str>,
    start: Option<Value>,
    named: Kwargs,
) -> Result<Value, Error> {
    let attribute = attribute.or(named.get("attribute")?);
    let start = start.or(named.get("start")?);
    named.assert_all_used()?;
    let mut numbers = Vec::new();
    for value in values.try_iter()? {
        let mut names = attribute.iter().flat_map(|path| path.split('.'));
        let value = names.try_fold(value, |value, name| match name.parse() {
            Ok(index) => value.get_item_by_index(index),
            Err(_) => value.get_attr(name),
        })?;
        match value.kind() {
            ValueKind::None | ValueKind::Undefined => {}
            ValueKind::Seq => numbers.extend(value.try_iter()?),
            _ => numbers.push(value),
        }
    }
    let no_more = Kwargs::from_iter::<[(&str, Value); 0]>([]);
    minijinja::filters::sum(state, numbers.into(), None, start, no_more)
}
