//! The functions that are called on a value, such as `name.lower()`.

use std::collections::HashSet;
use std::ops::Range;

use super::compare::{are_equal, is_empty, is_truthy, sort_order, type_name};
use super::evaluate::{Evaluated, bounded};
use super::{files, functions, summary, time};
use crate::markdown;
use crate::query::limits::check_size;
use crate::query::script::{fixed, flattened, slice_range};
use crate::query::{Datum, Inquiry, Moment, QueryError};
use crate::vault::{PathKey, VaultPath};

/// The parser has checked the name and the number of arguments.
pub(super) struct MethodCall<'a> {
    pub inquiry: &'a Inquiry<'a>,
    pub name: &'a str,
    pub subject: &'a Datum,
    pub is_on_tags: bool,
    pub arguments: &'a [Datum],
}

impl MethodCall<'_> {
    pub(super) fn result(&self) -> Evaluated {
        let (inquiry, subject) = (self.inquiry, self.subject);
        inquiry.step()?;
        Ok(match (self.name, subject) {
            ("isTruthy", _) => is_truthy(subject).into(),
            ("isEmpty", _) => is_empty(subject).into(),
            ("isType", _) => self.text(0).eq_ignore_ascii_case(type_name(subject)).into(),
            (_, Datum::Null) => Datum::Null,
            ("toString", _) => text_of(subject).into(),
            ("asFile", _) => files::file_of(inquiry, subject).map(Datum::File).into(),
            ("linksTo", Datum::Link(_) | Datum::File(_)) => files::file_of(inquiry, subject)
                .is_some_and(|file| files::has_link(inquiry, &file, &self.arguments[0]))
                .into(),
            ("matches", Datum::Regex(_)) if self.arguments[0].is_null() => false.into(),
            ("matches", Datum::Regex(regex)) => regex.is_match(&self.text(0))?.into(),
            ("keys", Datum::Object(entries)) => entries.iter().map(|it| it.0.as_str()).collect(),
            ("values", Datum::Object(entries)) => entries.iter().map(|it| it.1.clone()).collect(),
            (_, Datum::Text(_) | Datum::Link(_) | Datum::Address { .. }) => {
                bounded(self.on_text(&bare_text(subject))?)?
            }
            (_, Datum::Number(number)) => self.on_number(*number)?,
            (_, Datum::Date(moment)) => self.on_date(moment)?,
            (_, Datum::List(items)) => self.on_list(items)?,
            (_, Datum::File(file)) => self.on_file(file)?,
            _ => return Err(self.unknown()),
        })
    }

    fn on_text(&self, text: &str) -> Evaluated {
        Ok(match self.name {
            "contains" | "containsAny" | "containsAll" => {
                let text = PathKey::of(text);
                self.finds(|wanted| {
                    !wanted.is_null()
                        && (text.as_str()).contains(PathKey::of(&bare_text(wanted)).as_str())
                })
            }
            "startsWith" | "endsWith" if self.arguments[0].is_null() => false.into(),
            "startsWith" => text.starts_with(&self.text(0)).into(),
            "endsWith" => text.ends_with(&self.text(0)).into(),
            "lower" => text.to_lowercase().into(),
            "upper" => text.to_uppercase().into(),
            "trim" => text.trim().into(),
            "reverse" => text.chars().rev().collect::<String>().into(),
            "title" => {
                let words = text.split_inclusive(char::is_whitespace);
                let capitalised = words.map(|word| {
                    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
                    first.to_uppercase() + &rest.to_lowercase()
                });
                capitalised.collect::<String>().into()
            }
            "repeat" => {
                let times = self.number(0)?.unwrap_or(0.0) as usize;
                check_size(text.len().saturating_mul(times))?;
                text.repeat(times).into()
            }
            "slice" => {
                let units: Vec<u16> = text.encode_utf16().collect();
                String::from_utf16_lossy(&units[self.range(units.len())?]).into()
            }
            "replace" => match (&self.arguments[0], self.text(1)) {
                (Datum::Regex(regex), new) => regex.replace(text, &new)?.into(),
                (_, new) => {
                    let old = self.text(0);
                    check_size(text.matches(&old).count().saturating_mul(new.len()))?;
                    text.replace(&old, &new).into()
                }
            },
            "split" => {
                let separator = self.text(0);
                check_size(text.matches(&separator).count() * size_of::<Datum>())?;
                let pieces = match &self.arguments[0] {
                    Datum::Regex(regex) => regex.split(text)?,
                    _ if separator.is_empty() => text.split_inclusive(|_| true).collect(),
                    _ => text.split(&separator).collect(),
                };
                let most = self.number(1)?.map_or(usize::MAX, |most| most as usize);
                pieces.into_iter().take(most).collect()
            }
            _ => return Err(self.unknown()),
        })
    }

    fn on_number(&self, number: f64) -> Evaluated {
        let digits = self.number(0)?.unwrap_or(0.0).clamp(0.0, 100.0);
        Ok(match self.name {
            "abs" => number.abs().into(),
            "ceil" => number.ceil().into(),
            "floor" => number.floor().into(),
            "round" => {
                let scale = 10_f64.powi(digits as i32);
                ((number * scale + 0.5).floor() / scale).into()
            }
            "toFixed" if !number.is_finite() => self.subject.to_string().into(),
            "toFixed" => fixed(number, digits as usize).into(),
            _ => return Err(self.unknown()),
        })
    }

    fn on_date(&self, moment: &Moment) -> Evaluated {
        let (now, zone) = (self.inquiry.now(), self.inquiry.zone());
        Ok(match self.name {
            "date" => Moment::day(moment.time.date(), zone).into(),
            "time" => moment.time.strftime("%H:%M:%S").to_string().into(),
            "relative" => time::relative(moment, &Moment::at(now.timestamp(), zone)).into(),
            "format" => {
                let format = self.inquiry.view().dates().format(&self.text(0), now);
                bounded(format.of(&moment.time).into())?
            }
            _ => return Err(self.unknown()),
        })
    }

    fn on_list(&self, items: &[Datum]) -> Evaluated {
        Ok(match self.name {
            "contains" | "containsAny" | "containsAll" => {
                self.finds(|wanted| items.iter().any(|item| self.is_found(item, wanted)))
            }
            "flat" => flattened(items, usize::MAX).into(),
            "reverse" => items.iter().rev().cloned().collect(),
            "slice" => items[self.range(items.len())?].to_vec().into(),
            "sort" => {
                let mut items = items.to_vec();
                items.sort_by(sort_order);
                items.into()
            }
            "unique" => unique(items).into(),
            "join" => {
                let separator = self.arguments.first().map_or(",".to_owned(), text_of);
                check_size(items.len().saturating_mul(separator.len()))?;
                let texts: Vec<String> = items.iter().map(text_of).collect();
                texts.join(&separator).into()
            }
            name => summary::aggregate(name, items).ok_or_else(|| self.unknown())?,
        })
    }

    fn on_file(&self, file: &VaultPath) -> Evaluated {
        let inquiry = self.inquiry;
        Ok(match self.name {
            "asLink" => functions::link(self.subject, self.arguments.first()),
            "hasLink" => files::has_link(inquiry, file, &self.arguments[0]).into(),
            "inFolder" if self.arguments[0].is_null() => false.into(),
            "inFolder" => files::is_in_folder(file, &self.text(0)).into(),
            "hasProperty" => (markdown::property(&inquiry.meta(file).properties, &self.text(0)))
                .is_some()
                .into(),
            "hasTag" => {
                let tags = &inquiry.meta(file).tags;
                self.finds(|it| {
                    tags.iter()
                        .any(|tag| files::is_within_tag(tag, &text_of(it)))
                })
            }
            _ => return Err(self.unknown()),
        })
    }

    /// A list among the arguments stands for its items, unless it is itself to be found.
    fn finds(&self, has: impl Fn(&Datum) -> bool) -> Datum {
        // The next step reports it if the time has run out.
        let has = |wanted: &Datum| self.inquiry.step().is_ok() && has(wanted);
        let mut wanted = self.arguments.iter().flat_map(Datum::items);
        Datum::Bool(match self.name {
            "contains" => has(&self.arguments[0]),
            "containsAll" => wanted.all(has),
            _ => wanted.any(has),
        })
    }

    fn is_found(&self, item: &Datum, wanted: &Datum) -> bool {
        match (item, wanted) {
            (Datum::Text(tag), Datum::Text(wanted)) if self.is_on_tags => {
                files::is_within_tag(tag, wanted)
            }
            (Datum::Text(item), Datum::Text(wanted)) => PathKey::of(item) == PathKey::of(wanted),
            _ => are_equal(self.inquiry, item, wanted),
        }
    }

    fn range(&self, length: usize) -> Result<Range<usize>, QueryError> {
        Ok(slice_range(length, self.number(0)?, self.number(1)?))
    }

    fn text(&self, place: usize) -> String {
        self.arguments.get(place).map(bare_text).unwrap_or_default()
    }

    fn number(&self, place: usize) -> Result<Option<f64>, QueryError> {
        match self.arguments.get(place) {
            None | Some(Datum::Null) => Ok(None),
            Some(Datum::Number(number)) => Ok(Some(*number)),
            Some(other) => Err(QueryError::new(format!(
                "`{}` needs a number, not a {}",
                self.name,
                type_name(other)
            ))),
        }
    }

    fn unknown(&self) -> QueryError {
        no_such_method(self.name, self.subject)
    }
}

pub(super) fn no_such_method(name: &str, subject: &Datum) -> QueryError {
    let hint = match subject {
        Datum::Duration(_) => ". Take its `.days` or `.hours` first",
        _ => "",
    };
    QueryError::new(format!("a {} has no `{name}()`{hint}", type_name(subject)))
}

/// What `toString()` gives.
pub(super) fn text_of(value: &Datum) -> String {
    match value {
        Datum::Duration(lapse) => time::in_words(lapse),
        Datum::File(path) => path.to_string(),
        Datum::List(items) => items.iter().map(text_of).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// To the functions for texts, a link is what it names.
fn bare_text(value: &Datum) -> String {
    match value {
        Datum::Link(link) => link.target(),
        Datum::File(path) => files::name_of(path).to_owned(),
        Datum::Address { url, .. } => url.to_string(),
        other => text_of(other),
    }
}

pub(super) fn unique(items: &[Datum]) -> Vec<Datum> {
    let mut seen = HashSet::new();
    let is_new = |item: &&Datum| seen.insert((type_name(item), item.to_string()));
    items.iter().filter(is_new).cloned().collect()
}
