//! Where the owner's settings put daily, weekly and monthly notes.
//!
//! The Periodic Notes plugin decides for each period that is switched on in it. Otherwise days are
//! the core Daily notes plugin's, and weeks the Calendar plugin's.

use std::fmt;

use jiff::civil::Weekday;
use serde_json::Value;

use super::VaultPath;
use super::moment::Locale;
use super::settings_files::{SettingsFile, SettingsFiles, note, path, text};
use crate::markdown::calendar_names::WEEKDAYS;

/// The span of time that a periodic note covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Period {
    Day,
    Week,
    Month,
}

impl Period {
    pub(crate) const ALL: [Self; 3] = [Self::Day, Self::Week, Self::Month];

    /// The word for its note in a path.
    pub(crate) fn keyword(self) -> &'static str {
        ["daily", "weekly", "monthly"][self as usize]
    }

    pub(crate) fn named(written: &str) -> Option<Self> {
        let mut periods = Self::ALL.into_iter();
        periods.find(|period| written.trim().eq_ignore_ascii_case(period.keyword()))
    }

    pub(crate) fn usual_format(self) -> &'static str {
        ["YYYY-MM-DD", "gggg-[W]ww", "YYYY-MM"][self as usize]
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keyword().fmt(f)
    }
}

/// The weekday of an English name in any letter case.
pub(crate) fn weekday_named(name: &str) -> Option<Weekday> {
    let index = (WEEKDAYS.iter()).position(|day| day.eq_ignore_ascii_case(name))?;
    Weekday::from_sunday_zero_offset(index.try_into().ok()?).ok()
}

/// How the notes of one period are named.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Series {
    pub folder: Option<VaultPath>,
    /// A Moment format. Slashes in it make folders.
    pub format: String,
    pub template: Option<VaultPath>,
    pub set_in: SetIn,
}

/// Whose settings a series of notes comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SetIn {
    /// A fallback, for want of a settings file that sync may have left behind.
    Fallback,
    Core,
    Plugin,
}

/// Why it is not known how a period's notes are named.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SeriesError {
    #[error(
        "no {0} notes are set up. Switch them on in the Periodic Notes plugin and let sync bring \
         its settings here, or write {0}.md for a note of that name"
    )]
    NotSetUp(Period),
    #[error(
        "{0} cannot be read, so the note's name is not known. Let sync finish, or save those \
         settings again in Obsidian"
    )]
    Unreadable(String),
}

/// How the vault names its daily, weekly and monthly notes.
#[derive(Debug, Clone)]
pub(crate) struct PeriodicSettings {
    series: [Result<Series, SeriesError>; 3],
    /// Every template that is named, whether or not it is in use.
    pub(super) templates: Vec<VaultPath>,
    /// The config's, or else the one that a plugin sets for all of Obsidian.
    pub locale: Option<Locale>,
    pub week_start: Option<Weekday>,
}

impl PeriodicSettings {
    pub(super) fn read(files: &SettingsFiles, app: &Value, locale: Option<Locale>) -> Self {
        let core = files.read("daily-notes.json");
        let calendar = files.enabled_plugin("calendar");
        let periodic = files.enabled_plugin("periodic-notes");
        let set = calendar_set(files, periodic.value());
        let series = Period::ALL.map(|period| {
            if let Some(series) = from_periodic_notes(periodic.readable()?, set, period) {
                return Ok(series);
            }
            let series = match period {
                Period::Day => Some(from_core(core.readable()?, &periodic)),
                Period::Week => from_calendar(calendar.readable()?),
                Period::Month => None,
            };
            series.ok_or(SeriesError::NotSetUp(period))
        });
        // Version 1 of Periodic Notes keeps these two among Obsidian's own settings.
        let overriding = set.map(|_| app).into_iter().chain([calendar.value()]);
        let overrides = |key| (overriding.clone()).filter_map(move |file| text(&file[key]));
        let sets = periodic.value()["calendarSets"].as_array();
        let periods = (sets.into_iter().flatten().chain([periodic.value()]))
            .filter_map(Value::as_object)
            .flat_map(|periods| periods.values());
        let templates = periods
            .flat_map(|period| [&period["template"], &period["templatePath"]])
            .chain([
                &core.value()["template"],
                &calendar.value()["weeklyNoteTemplate"],
            ]);
        Self {
            series,
            templates: templates.filter_map(note).collect(),
            locale: locale.or_else(|| overrides("localeOverride").find_map(|l| l.parse().ok())),
            week_start: overrides("weekStart").find_map(|day| weekday_named(&day)),
        }
    }

    pub(crate) fn series(&self, period: Period) -> Result<&Series, SeriesError> {
        self.series[period as usize].as_ref().map_err(Clone::clone)
    }
}

impl SettingsFile {
    fn readable(&self) -> Result<&Value, SeriesError> {
        match self {
            Self::Unreadable(name) => Err(SeriesError::Unreadable(name.clone())),
            file => Ok(file.value()),
        }
    }
}

/// The active set of version 1. That keeps the keys of version 0, which in turn ignores the sets.
fn calendar_set<'a>(files: &SettingsFiles, data: &'a Value) -> Option<&'a Value> {
    let sets = data["calendarSets"].as_array()?;
    let manifest = files.read("plugins/periodic-notes/manifest.json");
    if text(&manifest.value()["version"]).is_some_and(|version| version.starts_with("0.")) {
        return None;
    }
    let active = (sets.iter()).find(|set| set["id"] == data["activeCalendarSet"]);
    active.or(sets.first())
}

fn from_periodic_notes(data: &Value, set: Option<&Value>, period: Period) -> Option<Series> {
    let (settings, template) = match set {
        Some(set) => (
            &set[["day", "week", "month"][period as usize]],
            "templatePath",
        ),
        None => (&data[period.keyword()], "template"),
    };
    let keys = ["folder", "format", template];
    (settings["enabled"] == true).then(|| Series::read(settings, keys, period, SetIn::Plugin))
}

fn from_core(settings: &Value, periodic_notes: &SettingsFile) -> Series {
    let set_in = match (settings, periodic_notes) {
        (Value::Null, _) | (_, SettingsFile::Expected) => SetIn::Fallback,
        _ => SetIn::Core,
    };
    Series::read(
        settings,
        ["folder", "format", "template"],
        Period::Day,
        set_in,
    )
}

/// The plugin stores these keys for everybody, so blank ones count only with week numbers shown.
fn from_calendar(settings: &Value) -> Option<Series> {
    let keys = ["weeklyNoteFolder", "weeklyNoteFormat", "weeklyNoteTemplate"];
    let is_used =
        settings["showWeeklyNote"] == true || keys.iter().any(|key| text(&settings[key]).is_some());
    is_used.then(|| Series::read(settings, keys, Period::Week, SetIn::Plugin))
}

impl Series {
    fn read(settings: &Value, keys: [&str; 3], period: Period, set_in: SetIn) -> Self {
        let [folder, format, template] = keys.map(|key| &settings[key]);
        Self {
            folder: path(folder),
            format: text(format).unwrap_or_else(|| period.usual_format().to_owned()),
            template: note(template),
            set_in,
        }
    }
}
