//! Which of Obsidian's settings name a periodic note.

use serde_json::json;
use vaultrun::vault::Period::{Day, Month, Week};
use vaultrun::vault::{LinkFormat, Trash, Vault};

use super::{CALENDAR, CORE, PERIODIC_NOTES, path_on, vault_with};
use crate::support::{Sandbox, assert_has};

const DAY: &str = "2026-03-11";

#[test]
fn the_vaults_settings_are_read() {
    let sandbox = vault_with(&[
        (
            CORE,
            json!({"folder": "/Journal/", "format": "yyyy/MM/DD", "template": "Day"}),
        ),
        (".obsidian/templates.json", json!({"folder": "Core"})),
        (
            ".obsidian/plugins/templater-obsidian/data.json",
            json!({"templates_folder": "T"}),
        ),
    ]);
    sandbox.write(".obsidian/app.json", "\u{feff}{\"trashOption\":\"none\",\"newLinkFormat\":\"relative\",\"userIgnoreFilters\":[\"archive/\",\"/\\\\.excalidraw/\",\"/(/\"]}");
    std::fs::rename(
        sandbox.vault().join(".obsidian"),
        sandbox.vault().join(".obsidian-phone"),
    )
    .unwrap();
    let settings = Vault::open(sandbox.vault()).unwrap().settings();
    assert_eq!(
        (settings.trash, settings.link_format),
        (Trash::Permanent, LinkFormat::Relative)
    );
    assert_eq!(path_on(&sandbox, None, Day, DAY), "Journal/2026/03/11.md");
    let templates = ["t/a.md", "Core/b.md", "Day.md", "Days.md"]
        .map(|file| settings.is_template(&file.parse().unwrap()));
    assert_eq!(templates, [true, true, true, false]);
    let ignored = ["Archive/a.md", "b.Excalidraw.md", "Archived.md"]
        .map(|file| settings.is_ignored(&file.parse().unwrap()));
    assert_eq!(ignored, [true, true, false]);
}

#[test]
fn half_synced_settings_give_cautious_defaults_but_no_periodic_note() {
    let sandbox = Sandbox::new();
    sandbox.write(".obsidian/app.json", "{\"trashOption\":\"no");
    let settings = Vault::open(sandbox.vault()).unwrap().settings();
    assert_eq!(settings.trash, Trash::Local);
    assert_eq!(path_on(&sandbox, None, Day, DAY), "2026-03-11.md");
    for file in [CORE, PERIODIC_NOTES] {
        sandbox.write(file, "{\"fol");
        assert_has(
            &path_on(&sandbox, None, Day, DAY),
            &format!("{file} cannot be read"),
        );
    }
}

#[test]
fn periodic_notes_decides_where_it_is_switched_on() {
    let mut periodic = json!({
        "daily": {"enabled": true, "folder": "Old/Days"},
        "weekly": {"enabled": false, "folder": "Old/Weeks"},
        "monthly": {"enabled": true, "folder": "Old/Months", "format": "YYYY/[M]MM"},
    });
    let sandbox = vault_with(&[
        (CORE, json!({"folder": "Core"})),
        (
            CALENDAR,
            json!({"weeklyNoteFolder": "Calendar", "weeklyNoteFormat": ""}),
        ),
        (PERIODIC_NOTES, periodic.clone()),
    ]);
    let paths = || [Day, Week, Month].map(|period| path_on(&sandbox, Some("en"), period, DAY));
    let version_0 = [
        "Old/Days/2026-03-11.md",
        "Calendar/2026-W11.md",
        "Old/Months/2026/M03.md",
    ];
    assert_eq!(paths(), version_0);

    periodic["activeCalendarSet"] = json!("Home");
    periodic["calendarSets"] = json!([
        {"id": "Work", "day": {"enabled": true, "folder": "Work"}},
        {"id": "Home", "week": {"enabled": true, "folder": "Weeks"}, "month": {"enabled": true}},
    ]);
    sandbox.write(PERIODIC_NOTES, periodic.to_string());
    assert_eq!(
        paths(),
        ["Core/2026-03-11.md", "Weeks/2026-W11.md", "2026-03.md"]
    );

    sandbox.write(
        ".obsidian/plugins/periodic-notes/manifest.json",
        r#"{"version": "0.0.17"}"#,
    );
    assert_eq!(paths(), version_0);

    sandbox.write(".obsidian/community-plugins.json", r#"["calendar"]"#);
    assert_eq!(paths()[..2], ["Core/2026-03-11.md", "Calendar/2026-W11.md"]);
    assert_has(&paths()[2], "no monthly notes are set up");
}

#[test]
fn the_calendar_plugin_sets_the_language_and_the_first_day_of_the_week() {
    let weekly = |more: serde_json::Value, locale, day| {
        let mut settings = json!({"weeklyNoteFormat": "gggg-[W]ww MMM D"});
        settings
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        path_on(&vault_with(&[(CALENDAR, settings)]), locale, Week, day)
    };
    let monday = json!({"weekStart": "monday", "localeOverride": "system-default"});
    assert_eq!(
        weekly(json!({}), Some("en"), "2027-01-03"),
        "2027-W02 Jan 3.md"
    );
    assert_eq!(
        weekly(monday, Some("en"), "2027-01-03"),
        "2027-W01 Dec 28.md"
    );
    let german = json!({"weekStart": "locale", "localeOverride": "de"});
    assert_eq!(
        weekly(german.clone(), None, "2027-01-03"),
        "2026-W53 Dez. 28.md"
    );
    assert_eq!(
        weekly(german, Some("fr"), "2027-01-03"),
        "2026-W53 déc. 28.md"
    );
}

#[test]
fn a_plugins_note_is_found_wherever_the_plugin_finds_it() {
    let sandbox = vault_with(&[(
        PERIODIC_NOTES,
        json!({
            "daily": {"enabled": true, "folder": "Days"},
            "weekly": {"enabled": true, "format": "YYYY/MM/YYYY-[W]ww"},
        }),
    )]);
    sandbox
        .write("Days/2026/2026-03-11.md", "filed")
        .write("Meetings/2026-03-12.md", "other");
    let path = |period, day| path_on(&sandbox, Some("en"), period, day);
    assert_eq!(path(Day, DAY), "Days/2026/2026-03-11.md");
    assert_eq!(path(Day, "2026-03-12"), "Days/2026-03-12.md");

    assert_eq!(path(Week, "2026-04-02"), "2026/03/2026-W14.md");
    sandbox.write("2026/04/2026-W14.md", "made on Wednesday");
    assert_eq!(path(Week, "2026-04-02"), "2026/04/2026-W14.md");
    assert_eq!(path(Week, "2026-12-28"), "2027/01/2027-W01.md");
}

#[test]
fn daily_notes_whose_settings_did_not_arrive_get_no_twin() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Journal/2026-03-09.md", "a")
        .write("Journal/2026-03-10.md", "b");
    let path = || path_on(&sandbox, None, Day, DAY);
    assert_has(&path(), "Let sync bring the settings");
    sandbox.write(CORE, "{}");
    assert_eq!(path(), "2026-03-11.md");
    sandbox.write(".obsidian/community-plugins.json", r#"["periodic-notes"]"#);
    assert_has(&path(), "Let sync bring the settings");
    sandbox.write("2026-03-08.md", "c");
    assert_eq!(path(), "2026-03-11.md");
}
