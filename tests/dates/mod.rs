//! Moment formats, locales, Obsidian's settings, and daily, weekly and monthly notes.

mod due_dates;
mod formats;
mod in_jobs;
mod locales;
mod real_moment;
mod settings;
mod templater;

use jiff::ZonedDateTime;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;
use vaultrun::catalog::{Catalog, VaultDates};
use vaultrun::store::Store;
use vaultrun::vault::{Period, Vault};

use crate::support::Sandbox;

const CORE: &str = ".obsidian/daily-notes.json";
const PERIODIC_NOTES: &str = ".obsidian/plugins/periodic-notes/data.json";
const CALENDAR: &str = ".obsidian/plugins/calendar/data.json";

fn vault_with(settings: &[(&str, Value)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (file, settings) in settings {
        sandbox.write(file, settings.to_string());
    }
    sandbox
}

fn noon(day: &str) -> ZonedDateTime {
    let day: Date = day.parse().unwrap();
    day.at(12, 0, 0, 0)
        .to_zoned_datetime(TimeZone::UTC)
        .unwrap()
}

/// Writes a note that was last saved on that day.
fn saved(sandbox: &Sandbox, path: &str, day: &str) {
    sandbox.write(path, "Text.");
    let file = std::fs::File::open(sandbox.vault().join(path)).unwrap();
    file.set_modified(noon(day).timestamp().try_into().unwrap())
        .unwrap();
}

fn dates(sandbox: &Sandbox, locale: Option<&str>) -> VaultDates {
    let locale = locale.map(|name| name.parse().unwrap());
    let vault = Vault::open(sandbox.vault()).unwrap().with_locale(locale);
    let catalog = Catalog::open(Store::open(sandbox.state()).unwrap(), vault.clone()).unwrap();
    VaultDates::new(vault.settings(), catalog.refresh().unwrap())
}

/// The path of that day's note, or why there is none.
fn path_on(sandbox: &Sandbox, locale: Option<&str>, period: Period, day: &str) -> String {
    match dates(sandbox, locale).note(period, 0, &noon(day)) {
        Ok(note) => note.path.to_string(),
        Err(error) => error.to_string(),
    }
}
