//! Obsidian's settings, Moment formats, daily notes and template placeholders.

use jiff::ZonedDateTime;
use jiff::civil::date;
use vaultrun::vault::{LinkFormat, ObsidianSettings, Trash, moment};

use super::{path, vault};
use crate::support::Sandbox;

fn sunday_afternoon() -> ZonedDateTime {
    "2010-02-14T15:25:50.125-05:00[-05:00]".parse().unwrap()
}

#[test]
fn moment_tokens_are_formatted() {
    for (format, expected) in [
        (
            "dddd, MMMM Do YYYY, h:mm:ss a",
            "Sunday, February 14th 2010, 3:25:50 pm",
        ),
        ("ddd, hA", "Sun, 3PM"),
        (
            "YY M MM MMM D DD DDD DDDo DDDD d dd E Q Qo",
            "10 2 02 Feb 14 14 45 45th 045 0 Su 7 1 1st",
        ),
        ("GGGG-[W]WW gggg-[w]w \\MM", "2010-W06 2010-w8 MM"),
        (
            "YYYYMMDDHHmmss.SSS Z ZZ X",
            "20100214152550.125 -05:00 -0500 1266179150",
        ),
        ("YYYY年MM月 [Day] LL", "2010年02月 Day February 14, 2010"),
    ] {
        assert_eq!(moment::format(&sunday_afternoon(), format), expected);
    }
}

#[test]
fn weeks_cross_the_new_year_by_their_own_rules() {
    let weeks = |day: jiff::civil::Date| moment::format_civil(day.into(), "GGGG-WW gggg-ww");
    assert_eq!(weeks(date(2021, 1, 1)), "2020-53 2021-01");
    assert_eq!(weeks(date(2024, 12, 29)), "2024-52 2025-01");
    assert_eq!(weeks(date(2022, 12, 31)), "2022-52 2022-53");
}

#[test]
fn placeholders_are_filled_and_all_else_is_copied() {
    let template = "# {{title}} {{ Date }} {{time}} {{date:ddd}} {{date+1M:MMM}} {{date-7d}} {{yesterday}} {{other}} <% tp.x %> {{";
    assert_eq!(
        ObsidianSettings::default().fill_template(template, "{{date}}", &sunday_afternoon()),
        "# {{date}} 2010-02-14 15:25 Sun Mar 2010-02-07 2010-02-13 {{other}} <% tp.x %> {{"
    );
}

#[test]
fn the_vaults_settings_are_read() {
    let sandbox = Sandbox::new();
    sandbox.write(".obsidian/app.json", "\u{feff}{\"trashOption\":\"none\",\"newLinkFormat\":\"relative\",\"userIgnoreFilters\":[\"archive/\",\"/\\\\.excalidraw/\",\"/(/\"]}");
    sandbox.write(
        ".obsidian/daily-notes.json",
        r#"{"folder":"/Journal/","format":"YYYY/MM/DD ddd","template":"T/Day"}"#,
    );
    sandbox.write(
        ".obsidian/plugins/templater-obsidian/data.json",
        r#"{"templates_folder":"T"}"#,
    );
    std::fs::rename(
        sandbox.vault().join(".obsidian"),
        sandbox.vault().join(".obsidian-phone"),
    )
    .unwrap();
    let settings = vault(&sandbox).settings();
    assert_eq!(
        (settings.trash, settings.link_format),
        (Trash::Permanent, LinkFormat::Relative)
    );
    assert_eq!(
        settings.daily_path(date(2026, 1, 31)).unwrap(),
        path("Journal/2026/01/31 Sat.md")
    );
    assert_eq!(settings.daily_template(), Some(path("T/Day.md")));
    assert!(settings.is_template(&path("t/Day.md")));
    let ignored = ["Archive/a.md", "b.Excalidraw.md", "Archived.md"]
        .map(|file| settings.is_ignored(&path(file)));
    assert_eq!(ignored, [true, true, false]);
}

#[test]
fn half_synced_settings_give_the_cautious_defaults() {
    let sandbox = Sandbox::new();
    sandbox.write(".obsidian/app.json", "{\"trashOption\":\"no");
    let settings = vault(&sandbox).settings();
    assert_eq!(settings.trash, Trash::Local);
    assert_eq!(
        settings.daily_path(date(2026, 1, 31)).unwrap(),
        path("2026-01-31.md")
    );
}
