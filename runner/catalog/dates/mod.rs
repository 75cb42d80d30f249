//! How this vault writes dates: its locale, its periodic notes, and the placeholders of templates.
//!
//! Obsidian keeps its language on each device and not in the vault. Where a note's name depends on
//! it, all the locales that fit the existing notes must agree on that name, or none is given.

mod fit;
mod naming;
mod placeholders;

use std::sync::{Arc, OnceLock};

use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};

use super::{FileNames, LinkName, Snapshot, resolve};
use crate::vault::moment::Locale;
use crate::vault::{ObsidianSettings, PathError, Period, SeriesError, SetIn, VaultPath};
use naming::SeriesNames;

/// A century of daily notes either way.
const MAX_OFFSET: i64 = 36_500;
/// How far back daily notes are looked for that lie elsewhere than the settings say.
const RECENT_DAYS: i64 = 14;

/// Finds the note of a day, week or month, from Obsidian's settings and the notes that exist.
pub struct VaultDates {
    settings: ObsidianSettings,
    snapshot: Arc<Snapshot>,
    locales: OnceLock<Vec<Locale>>,
}

/// The note of one day, week or month, whether or not it exists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PeriodicNote {
    pub path: VaultPath,
    pub(crate) period: Period,
    /// Where the settings put it. The owner may have filed it away since.
    usual_path: VaultPath,
    /// The day that its name is made from: as a rule, the period's first.
    date: Date,
}

/// Why the note for a date cannot be named with certainty.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PeriodicError {
    #[error(transparent)]
    Series(#[from] SeriesError),
    #[error("the format of {0} notes gives no usable path: {1}. Change it in Obsidian's settings")]
    Path(Period, PathError),
    #[error(
        "the {period} note could be {} (`locale: {}`) or {} (`locale: {}`), and the existing notes \
         do not tell which. Set `locale` in the config to Obsidian's language",
        .choices[0].0, .choices[0].1, .choices[1].0, .choices[1].1
    )]
    Locale {
        period: Period,
        choices: Box<[(VaultPath, String); 2]>,
    },
    #[error(
        "the recent daily notes are not where the settings in this copy of the vault put them, \
         such as {0}. Let sync bring the settings of the Daily notes or Periodic Notes plugin here"
    )]
    Elsewhere(VaultPath),
}

impl PeriodicNote {
    /// Where a private note has been filed is itself private.
    pub(crate) fn path_for(&self, is_visible: impl Fn(&VaultPath) -> bool) -> &VaultPath {
        if is_visible(&self.path) {
            &self.path
        } else {
            &self.usual_path
        }
    }
}

impl VaultDates {
    pub fn new(settings: ObsidianSettings, snapshot: Arc<Snapshot>) -> Self {
        Self {
            settings,
            snapshot,
            locales: OnceLock::new(),
        }
    }

    /// The period whose note `written` stands for as a path. `weekly` and `monthly` give way to a
    /// note of that name at the root, or to one that the reader sees with just that spelling.
    pub(crate) fn period_meant(
        &self,
        written: &str,
        is_visible: impl Fn(&VaultPath) -> bool,
    ) -> Option<Period> {
        let period = Period::named(written)?;
        if period == Period::Day {
            return Some(period);
        }
        let series = self.settings.periodic.series(period);
        let is_set_up = !matches!(series, Err(SeriesError::NotSetUp(_)));
        let is_meant = |note: &VaultPath| {
            let is_alike = note.stem() == written || !is_set_up;
            note.is_note()
                && !self.settings.is_template(note)
                && (note.parent().is_none() || (is_alike && is_visible(note)))
        };
        let is_name = (!is_set_up && written != period.keyword())
            || (self.snapshot.named(&LinkName::of(written)).iter()).any(is_meant);
        (!is_name).then_some(period)
    }

    /// The note that new notes of the period start from. Obsidian follows the setting as a link.
    pub(crate) fn template(&self, period: Period) -> Option<VaultPath> {
        let named = self
            .settings
            .periodic
            .series(period)
            .ok()?
            .template
            .as_ref()?;
        Some(resolve(named.as_str(), None, &*self.snapshot).unwrap_or_else(|| named.clone()))
    }

    /// The note `offset` periods from the one in which `now` lies.
    pub fn note(
        &self,
        period: Period,
        offset: i64,
        now: &ZonedDateTime,
    ) -> Result<PeriodicNote, PeriodicError> {
        let series = self.settings.periodic.series(period)?;
        let offset = offset.clamp(-MAX_OFFSET, MAX_OFFSET);
        let day = now.date().saturating_add(naming::length(period) * offset);
        let in_locale = |locale: Locale| {
            let naming = SeriesNames::new(period, series, locale);
            let path = naming
                .path(day)
                .map_err(|cause| PeriodicError::Path(period, cause))?;
            Ok::<_, PeriodicError>(PeriodicNote {
                path: self.existing(&naming, day).unwrap_or_else(|| path.clone()),
                usual_path: path,
                period,
                date: naming.day_named(day),
            })
        };
        let locales = if naming::needs_locale(period, series) {
            self.locales(now)
        } else {
            &[Locale::default()]
        };
        let note = in_locale(locales[0])?;
        for &locale in &locales[1..] {
            let other = in_locale(locale)?;
            if other.path != note.path {
                let choices = [(note.usual_path, locales[0]), (other.usual_path, locale)];
                let choices = Box::new(choices.map(|(path, locale)| (path, locale.to_string())));
                return Err(PeriodicError::Locale { period, choices });
            }
        }
        let is_missing = || self.snapshot.get(&note.path).is_none();
        if series.set_in == SetIn::Fallback
            && is_missing()
            && self.lie_elsewhere(&SeriesNames::new(period, series, locales[0]), now.date())
        {
            return Err(PeriodicError::Elsewhere(note.path));
        }
        Ok(note)
    }

    /// The likeliest first, and never none.
    fn locales(&self, now: &ZonedDateTime) -> &[Locale] {
        self.locales.get_or_init(|| {
            let periodic = &self.settings.periodic;
            let possible: Vec<Locale> = match periodic.locale {
                Some(locale) => vec![locale],
                None => Locale::all().collect(),
            };
            let as_set = |locale: Locale| {
                (periodic.week_start).map_or(locale, |day| locale.starting_weeks_on(day))
            };
            fit::fitting(
                possible.into_iter().map(as_set).collect(),
                periodic,
                &self.snapshot,
                now,
            )
        })
    }

    /// The plugins also know their notes by name alone, anywhere below their folder.
    fn existing(&self, naming: &SeriesNames, day: Date) -> Option<VaultPath> {
        let paths: Vec<VaultPath> = naming.paths(day).collect();
        if let Some(entry) = paths.iter().find_map(|path| self.snapshot.get(path)) {
            return Some(entry.path.clone());
        }
        let series = naming.series;
        let folder = series.folder.as_ref()?;
        if series.set_in != SetIn::Plugin || !naming.name_is_unique() {
            return None;
        }
        let mut namesakes = self.snapshot.named(&LinkName::of(paths.first()?.as_str()));
        namesakes.retain(|path| path.is_note() && path.is_within(folder));
        namesakes.into_iter().min()
    }

    fn lie_elsewhere(&self, naming: &SeriesNames, today: Date) -> bool {
        let days = || (0..RECENT_DAYS).map(|ago| today.saturating_sub(ago.days()));
        let has_namesake = |day: &Date| {
            let namesakes = self.snapshot.named(&LinkName::of(&format!("{day}.md")));
            namesakes.iter().any(VaultPath::is_note)
        };
        days().all(|day| self.existing(naming, day).is_none())
            && days().filter(has_namesake).count() > 1
    }
}
