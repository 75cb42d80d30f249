//! Without `locale`, the existing notes tell the language and the week rule, or nothing does.

use jiff::ToSpan;
use jiff::civil::date;
use serde_json::json;
use vaultrun::vault::Period::{Day, Week};
use vaultrun::vault::moment::{DateFormat, Locale};

use super::{CORE, PERIODIC_NOTES, path_on, saved, vault_with};
use crate::support::{Sandbox, assert_has};

const UNKNOWN: &str = "Set `locale` in the config";

fn with_weekly_notes(notes: &[(&str, &str)]) -> Sandbox {
    let sandbox = vault_with(&[(PERIODIC_NOTES, json!({"weekly": {"enabled": true}}))]);
    for (name, day) in notes {
        saved(&sandbox, &format!("{name}.md"), day);
    }
    sandbox
}

#[test]
fn each_language_is_known_by_a_week_of_its_notes() {
    const FORMAT: &str = "YYYY/MMMM/YYYY-MM-DD dddd";
    for locale in Locale::all() {
        let sandbox = vault_with(&[(CORE, json!({"format": FORMAT}))]);
        let name = |day| format!("{}.md", DateFormat::new(FORMAT, locale).of_civil(day));
        for day in date(2020, 3, 28).series(1.day()).take(7) {
            sandbox.write(&name(day), "Text.");
        }
        let expected = name(date(2027, 5, 5));
        let found = path_on(&sandbox, None, Day, "2027-05-05");
        assert_eq!(found, expected, "{locale}");
    }
}

#[test]
fn a_stray_note_is_outvoted_but_two_languages_in_use_are_not_guessed_between() {
    let sandbox = vault_with(&[(CORE, json!({"folder": "T", "format": "YYYY-MM-DD dddd"}))]);
    let path = |locale| path_on(&sandbox, locale, Day, "2027-01-02");
    assert_has(&path(None), UNKNOWN);
    for name in ["28 Montag", "29 Dienstag", "30 Mittwoch", "30 Wednesday"] {
        sandbox.write(&format!("T/2026-12-{name}.md"), "Text.");
    }
    assert_eq!(path(None), "T/2027-01-02 Samstag.md");
    sandbox.write("T/2026-12-29 Tuesday.md", "Text.");
    assert_has(
        &path(None),
        "Saturday.md (`locale: en`) or T/2027-01-02 Samstag.md (`locale: de`)",
    );
    assert_eq!(path(Some("de_DE.UTF-8")), "T/2027-01-02 Samstag.md");
}

#[test]
fn the_language_of_the_daily_notes_numbers_the_weeks() {
    let sandbox = with_weekly_notes(&[]);
    sandbox.write(CORE, json!({"format": "YYYY-MM-DD dddd"}).to_string());
    sandbox.write("2026-12-30 mercredi.md", "Texte.");
    assert_eq!(path_on(&sandbox, None, Week, "2027-01-02"), "2026-W53.md");
    saved(&sandbox, "2027-W01.md", "2026-12-30");
    assert_eq!(path_on(&sandbox, None, Week, "2027-01-06"), "2027-W02.md");
}

#[test]
fn the_week_rule_is_told_by_a_week_53_or_by_when_notes_were_written() {
    let path = |notes: &[_], day| path_on(&with_weekly_notes(notes), None, Week, day);
    let iso = [("2026-W52", "2026-12-23"), ("2026-W53", "2026-12-30")];
    assert_eq!(path(&iso, "2027-01-06"), "2027-W01.md");
    let american = [("2026-W52", "2026-12-23"), ("2027-W01", "2026-12-30")];
    assert_eq!(path(&american, "2027-01-06"), "2027-W02.md");
    // The rules agree on this day, so it does not matter which holds.
    assert_eq!(path(&[], "2026-03-11"), "2026-W11.md");

    // ISO weeks written in time look like American ones written late.
    assert_has(&path(&[("2027-W09", "2027-03-03")], "2027-03-10"), UNKNOWN);
    let planned_ahead = [("2027-W09", "2027-03-03"), ("2027-W10", "2027-03-03")];
    assert_has(&path(&planned_ahead, "2027-03-04"), UNKNOWN);
}

#[test]
fn iso_tokens_need_no_locale() {
    let weekly = json!({"weekly": {"enabled": true, "format": "GGGG-[W]WW"}});
    let sandbox = vault_with(&[(PERIODIC_NOTES, weekly)]);
    assert_eq!(path_on(&sandbox, None, Week, "2027-01-03"), "2026-W53.md");
}
