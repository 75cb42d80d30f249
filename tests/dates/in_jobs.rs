//! `daily`, `weekly` and `monthly` through the real program.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::{CORE, PERIODIC_NOTES, vault_with};
use crate::support::{Sandbox, assert_has, assert_lacks};

fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

fn week_of(day: Date) -> String {
    day.strftime("Weeks/%G-W%V.md").to_string()
}

fn german_vault() -> Sandbox {
    let sandbox = vault_with(&[(
        PERIODIC_NOTES,
        json!({
            "weekly": {"enabled": true, "folder": "Weeks", "template": "Forms/Weekly"},
            "monthly": {"enabled": true, "folder": "Months", "template": "Forms/Monthly.md"},
        }),
    )]);
    sandbox.configure("locale: de");
    sandbox.write(
        "Forms/Weekly.md",
        "# {{date}}\n{{date:dddd}} to {{sunday:YYYY-MM-DD}}\n",
    );
    sandbox.write(
        "Forms/Monthly.md",
        "# {{title}}\nAfter {{month-1d:YYYY-MM-DD}}\n",
    );
    sandbox
}

fn run(sandbox: &Sandbox, properties: &str, body: &str) -> String {
    sandbox.job(
        "Job",
        &format!("model: none\npermission: vault\n{properties}"),
        body,
    );
    sandbox.run(&["run", "Job"]).text()
}

#[test]
fn an_answer_waits_for_the_weekly_note_or_creates_it_from_its_template() {
    let sandbox = german_vault();
    let week = week_of(today());
    run(&sandbox, "output: weekly#Review", "Calm.");
    sandbox.ok(&["run", "--due"]);
    assert!(sandbox.list("Weeks").is_empty());
    assert_has(&sandbox.status(), "waits for its weekly note");
    sandbox.write(&week, "Mine.\n").ok(&["run", "--due"]);
    sandbox.ok(&["run", "--due"]);
    assert_has(&sandbox.read(&week), "Calm.");

    sandbox.remove(&week);
    run(
        &sandbox,
        "output: Weekly#Review\ncreate-daily: true",
        "Busy.",
    );
    let sunday = today() + (6 - today().weekday().to_monday_zero_offset()).days();
    let start = format!("# {}\nMontag to {sunday}\n", today().strftime("%G-W%V"));
    assert!(
        sandbox.read(&week).starts_with(&start),
        "{}",
        sandbox.read(&week)
    );
    assert_has(&sandbox.read(&week), "Busy.");
}

#[test]
fn tools_and_templates_know_weeks_and_months() {
    let sandbox = german_vault();
    let last_month = today().first_of_month() - 1.day();
    sandbox.write(&week_of(today() - 2.weeks()), "A fortnight ago.");
    sandbox.write(
        &last_month.strftime("Months/%Y-%m.md").to_string(),
        "Last month.",
    );
    let body = r#"{{ create(path="monthly") }}{{ edit(path="monthly", new="Added.") }}
        {{ weekly(-2) }} {{ monthly(offset=-1) }} {{ weekly().exists }}"#;
    assert_has(
        &run(&sandbox, "", body),
        "A fortnight ago. Last month. false",
    );
    let month = today().strftime("%Y-%m");
    let text = sandbox.read(&format!("Months/{month}.md"));
    assert!(
        text.starts_with(&format!("# {month}\nAfter {last_month}\n")),
        "{text}"
    );
    assert_has(&text, "Added.");
}

#[test]
fn a_note_called_weekly_or_monthly_keeps_its_name() {
    let sandbox = german_vault();
    sandbox.remove("Forms/Monthly.md");
    sandbox
        .write("weekly.md", "")
        .write("Reports/monthly.md", "My report.");
    run(
        &sandbox,
        "output: weekly",
        r#"{{ read(path="monthly").text }}"#,
    );
    assert_has(&sandbox.read("weekly.md"), "My report.");

    let sandbox = Sandbox::new();
    assert_has(&run(&sandbox, "output: weekly", "Text."), "write weekly.md");
    assert!(sandbox.owner_files().is_empty());
    run(&sandbox, "output: Weekly", "Text.");
    assert_has(&sandbox.read("Weekly.md"), "Text.");
}

#[test]
fn a_name_that_cannot_be_told_is_said_and_nothing_is_created() {
    let sandbox = vault_with(&[(CORE, json!({"folder": "Days", "format": "YYYY-MM-DD dddd"}))]);
    let failure = run(&sandbox, "output: daily\ncreate-daily: true", "Text.");
    assert_has(&failure, "Set `locale` in the config");
    assert_has(&sandbox.ok(&["check"]).stdout, "Set `locale` in the config");
    assert_has(
        &run(&sandbox, "", r#"{{ create(path="daily") }}"#),
        "Set `locale`",
    );
    assert!(sandbox.list("Days").is_empty());
    assert_has(
        &sandbox.configure("locale: klingon").run(&["check"]).text(),
        "en-gb",
    );
}

#[test]
fn no_template_starts_a_job_or_is_listed() {
    let sandbox = german_vault();
    sandbox.write(".obsidian/templates.json", r#"{"folder": "Core"}"#);
    sandbox.write(
        ".obsidian/plugins/templater-obsidian/data.json",
        r#"{"templates_folder": "Templater"}"#,
    );
    for note in ["Core/a.md", "Templater/b.md", "Forms/Mine.md"] {
        sandbox.write(note, "Text.");
    }
    sandbox.job("All", "for-each: /\nmodel: none", "Saw {{ note.path }}");
    for text in [
        sandbox.ok(&["run", "--due", "--json"]),
        sandbox.ok(&["tool", "list", "{}"]),
    ] {
        assert_has(&text.stdout, "Forms/Mine.md");
        for template in ["Core/a", "Templater/b", "Forms/Weekly", "Forms/Monthly"] {
            assert_lacks(&text.stdout, template);
        }
    }
}

#[test]
fn the_folder_into_which_a_private_note_was_filed_is_not_given_away() {
    let sandbox = german_vault();
    sandbox.configure("private: [Weeks/Clinic/**]");
    sandbox.write(&week_of(today()).replace('/', "/Clinic/"), "Secret.");
    for body in [
        r#"{{ read(path="weekly") }}"#,
        r#"{{ create(path="weekly") }}"#,
        "{{ weekly().path }}",
    ] {
        assert_lacks(&run(&sandbox, "", body), "Clinic");
    }
    assert!(!sandbox.exists(&week_of(today())));
}

fn look(sandbox: &Sandbox, time: &str) {
    let now: Timestamp = format!("{time}Z").parse().unwrap();
    (sandbox.due_by(vaultrun::vault::Clock::new(move || now))).unwrap();
}

#[test]
fn a_late_slot_writes_to_the_note_of_its_own_period() {
    let sandbox = german_vault();
    let jobs = [
        ("daily", "every day at 23:00", "2032-10-31.md"),
        ("weekly", "sunday at 18:00", "Weeks/2032-W44.md"),
        (
            "monthly",
            "last day of the month at 23:30",
            "Months/2032-10.md",
        ),
    ];
    for (period, schedule, _) in jobs {
        let keys = format!(
            "model: none\nschedule: {schedule}\noutput: {period}#Review\ncreate-daily: true"
        );
        sandbox.job(period, &keys, "As of {{date:YYYY-MM-DD}}");
    }
    look(&sandbox, "2032-10-31T17:00");
    (30..33).for_each(|minute| look(&sandbox, &format!("2032-11-01T00:{minute}")));
    for (.., note) in jobs {
        assert_has(&sandbox.read(note), "As of 2032-10-31");
    }
}

#[test]
fn a_retry_after_midnight_keeps_its_day() {
    for keys in ["schedule: every day at 23:59", "for-each: Inbox"] {
        let sandbox = german_vault();
        let keys = format!("model: none\n{keys}\noutput: daily#Review\ncreate-daily: true");
        look(sandbox.job("Job", &keys, "![[Source]]"), "2032-10-31T17:00");
        look(sandbox.write("Inbox/a.md", "A note."), "2032-10-31T23:59");
        look(sandbox.write("Source.md", "Found."), "2032-11-01T00:05");
        assert_has(&sandbox.read("2032-10-31.md"), "Found.");
    }
}

#[test]
fn a_periodic_note_that_cannot_be_named_is_one_problem_of_the_job() {
    let sandbox = vault_with(&[(CORE, json!({"format": "YYYY-MM-DD dddd"}))]);
    let keys = "model: none\nfor-each: Inbox\noutput: daily#Log\noutput-mode: append";
    sandbox
        .job("Job", keys, "Seen.")
        .write("Inbox/Shed.md", "A note.");
    (10..14).for_each(|hour| look(&sandbox, &format!("2032-10-31T{hour}:00")));
    let status = sandbox.status();
    assert_eq!(status.matches("Set `locale`").count(), 1, "{status}");
    assert_lacks(&status, "Shed");
}
