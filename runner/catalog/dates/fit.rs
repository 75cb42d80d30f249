//! Which locales the existing periodic notes fit.
//!
//! Names tell the language. They seldom tell the week rule, since both rules give much the same
//! names, but a note is not usually finished before its week has begun.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use jiff::ZonedDateTime;
use jiff::civil::{Date, date};
use unicode_normalization::UnicodeNormalization;

use super::naming::{self, SeriesNames};
use crate::catalog::Snapshot;
use crate::vault::moment::Locale;
use crate::vault::{Period, PeriodicSettings, Series, VaultPath};

/// Notes are taken from this many years, the latest that have any.
const YEARS: usize = 3;
const LOOK_BACK_YEARS: i16 = 30;
/// The latest notes count before all others, since the owner may have changed the language.
const RECENT_NOTES: usize = 14;

/// An existing note, with the days that it covers in each locale that has such a name.
struct Witness {
    saved: Date,
    covers: Vec<Option<Range<Date>>>,
}

/// Those of `locales` that fit best, in their order. Never none.
pub(super) fn fitting(
    locales: Vec<Locale>,
    settings: &PeriodicSettings,
    snapshot: &Snapshot,
    now: &ZonedDateTime,
) -> Vec<Locale> {
    let mut witnesses = HashMap::new();
    for period in Period::ALL {
        if let Ok(series) = settings.series(period)
            && locales.len() > 1
            && naming::needs_locale(period, series)
        {
            find_witnesses(period, series, &locales, snapshot, now, &mut witnesses);
        }
    }
    let mut witnesses: Vec<(&VaultPath, Witness)> = witnesses.into_iter().collect();
    witnesses.sort_by_key(|(path, witness)| {
        let starts = witness.covers.iter().flatten().map(|days| days.start);
        (Reverse(starts.min()), *path)
    });
    let witnesses: Vec<Witness> = witnesses.into_iter().map(|(_, witness)| witness).collect();
    let by_name = best_by_name(locales.len(), &witnesses);
    let kept = best_by_time(by_name, &witnesses);
    let mut kept: Vec<Locale> = kept.into_iter().map(|index| locales[index]).collect();
    // French notes are taken for Canadian ones only where they speak for that.
    if !kept.iter().all(|locale| locale.is_variant()) {
        kept.retain(|locale| !locale.is_variant());
    }
    kept
}

fn find_witnesses<'a>(
    period: Period,
    series: &Series,
    locales: &[Locale],
    snapshot: &'a Snapshot,
    now: &ZonedDateTime,
    witnesses: &mut HashMap<&'a VaultPath, Witness>,
) {
    let namings = locales.iter().map(|&l| SeriesNames::new(period, series, l));
    let namings: Vec<SeriesNames> = namings.collect();
    let years = years_with_notes(series, snapshot, now.year());
    // Portugal and Brazil differ only in a capital.
    let spelled_so = |path: VaultPath| {
        let entry = snapshot.get(&path)?;
        entry
            .path
            .name()
            .nfc()
            .eq(path.name().nfc())
            .then_some(entry)
    };
    for (index, naming) in namings.iter().enumerate() {
        for &year in &years {
            let days = date(year, 1, 1).series(naming::length(period));
            for day in days.take_while(|day| day.year() == year) {
                let Some(entry) = naming.paths(day).find_map(spelled_so) else {
                    continue;
                };
                let witness = witnesses.entry(&entry.path).or_insert_with(|| Witness {
                    saved: now
                        .time_zone()
                        .to_datetime(entry.stat.modified.time())
                        .date(),
                    covers: vec![None; locales.len()],
                });
                witness.covers[index] = Some(naming.days(day));
            }
        }
    }
}

/// Where names have no whole year in them, the latest years.
fn years_with_notes(series: &Series, snapshot: &Snapshot, this_year: i16) -> Vec<i16> {
    let paths = snapshot.entries().iter().map(|entry| &entry.path);
    let paths: Vec<&VaultPath> = paths
        .filter(|path| series.folder.as_ref().is_none_or(|f| path.is_within(f)))
        .collect();
    let years = (this_year - LOOK_BACK_YEARS..=(this_year + 1).min(Date::MAX.year())).rev();
    let is_named = |year: &i16| {
        let year = year.to_string();
        paths.iter().any(|path| path.as_str().contains(&year))
    };
    let named: Vec<i16> = years.clone().filter(is_named).take(YEARS).collect();
    if named.is_empty() && !paths.is_empty() {
        years.take(YEARS).collect()
    } else {
        named
    }
}

/// If a third of the recent notes are in another language, that may be the owner's too.
fn best_by_name(locales: usize, witnesses: &[Witness]) -> Vec<usize> {
    let telling = witnesses.iter().filter(|w| w.covers.contains(&None));
    let telling: Vec<&Witness> = telling.collect();
    let recent = &telling[..telling.len().min(RECENT_NOTES)];
    let count = |notes: &[&Witness], locale: usize| {
        let named = notes.iter().filter(|note| note.covers[locale].is_some());
        named.count()
    };
    let score = |locale| (count(recent, locale), count(&telling, locale));
    let best = (0..locales).map(score).max().unwrap_or_default();
    let is_contested = !recent.is_empty() && best.0 * 3 <= recent.len() * 2;
    let is_kept = |&locale: &usize| {
        let own = score(locale);
        own == best || (is_contested && own.0 > 0)
    };
    (0..locales).filter(is_kept).collect()
}

/// Planning ahead and reviewing late each mislead one of the two counts, so both must agree.
fn best_by_time(mut kept: Vec<usize>, witnesses: &[Witness]) -> Vec<usize> {
    let is_shared = |note: &&Witness| kept.iter().all(|&locale| note.covers[locale].is_some());
    let shared: Vec<&Witness> = witnesses.iter().filter(is_shared).collect();
    let early_and_timely = |locale: usize| {
        let count = |holds: fn(&Range<Date>, Date) -> bool| {
            let is = |note: &&&Witness| note.covers[locale].iter().any(|d| holds(d, note.saved));
            shared.iter().filter(is).count()
        };
        (
            count(|days, saved| saved < days.start),
            count(|days, saved| days.contains(&saved)),
        )
    };
    let counts: HashMap<usize, _> = kept.iter().map(|&l| (l, early_and_timely(l))).collect();
    kept.retain(|locale| {
        let (early, timely) = counts[locale];
        !(counts.values()).any(|other| other.0 < early && other.1 > timely)
    });
    kept
}
