//! The `events` tool: recurrence, exceptions, whole days and zones, and calendars that fail.

use std::process::Command;

use proptest::prelude::*;
use serde_json::{Value, json};
use vaultrun::config::zone;
use vaultrun::tools::{CalendarEvent, Ical};

use super::feeds::Site;
use super::rig::accepting;
use crate::support::*;

const OUTLOOK_ZONE: &str = "BEGIN:VTIMEZONE\nTZID:Eastern Standard Time\n\
    BEGIN:STANDARD\nDTSTART:16010101T020000\nTZOFFSETFROM:-0400\nTZOFFSETTO:-0500\nRRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11\nEND:STANDARD\n\
    BEGIN:DAYLIGHT\nDTSTART:16010101T020000\nTZOFFSETFROM:-0500\nTZOFFSETTO:-0400\nRRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3\nEND:DAYLIGHT\nEND:VTIMEZONE\n";

/// Each entry's lines are parted by `|`.
fn ics(entries: &[&str]) -> String {
    let entry = |lines: &&str| format!("BEGIN:VEVENT\n{}\nEND:VEVENT\n", lines.replace('|', "\n"));
    format!(
        "BEGIN:VCALENDAR\n{OUTLOOK_ZONE}{}END:VCALENDAR\n",
        entries.iter().map(entry).collect::<String>()
    )
    .replace('\n', "\r\n")
}

fn events(entries: &[&str], from: &str, to: &str) -> (Vec<CalendarEvent>, Vec<String>) {
    let (calendar, berlin) = (
        Ical::parse(ics(entries).as_bytes()).unwrap(),
        zone::named("Europe/Berlin").unwrap(),
    );
    let (mut events, unread) =
        calendar.events("home", from.parse().unwrap()..=to.parse().unwrap(), &berlin);
    events.sort_by_key(|event| event.start.clone());
    (events, unread)
}

/// As they are in Berlin, without the year and the seconds.
#[track_caller]
fn lines(entries: &[&str], from: &str, to: &str) -> Vec<String> {
    let (events, unread) = events(entries, from, to);
    assert!(unread.is_empty(), "{unread:?}");
    let line =
        |it: &CalendarEvent| format!("{:.11} {:.11} {}", &it.start[5..], &it.end[5..], it.title);
    events
        .iter()
        .map(|event| line(event).trim().to_owned())
        .collect()
}

#[test]
fn a_repeat_keeps_its_own_zones_time_through_both_changes_of_clocks() {
    for name in [
        "America/New_York",
        "US Eastern Standard Time",
        "\"Eastern Standard Time\"",
        "/mozilla.org/20050126_1/America/New_York",
    ] {
        let entry = format!(
            "DTSTART;TZID={name}:20200106T090000|DURATION:PT30M|RRULE:FREQ=WEEKLY;UNTIL=20270329T130000Z"
        );
        assert_eq!(
            lines(&[&entry], "2027-03-08", "2027-04-30"),
            [
                "03-08T15:00 03-08T15:30",
                "03-15T14:00 03-15T14:30",
                "03-22T14:00 03-22T14:30",
                "03-29T15:00 03-29T15:30"
            ],
            "{name}"
        );
        let skipped_and_doubled =
            ["20270314T023000", "20271107T013000"].map(|at| format!("DTSTART;TZID={name}:{at}"));
        assert_eq!(
            lines(
                &skipped_and_doubled.each_ref().map(String::as_str),
                "2027-01-01",
                "2027-12-31"
            ),
            ["03-14T08:30 03-14T08:30", "11-07T06:30 11-07T06:30"]
        );
    }
}

#[test]
fn exceptions_move_drop_and_add_repeats() {
    let entries = [
        "UID:a|RECURRENCE-ID:20270105T080000Z|DTSTART:20270120T170000Z|DTEND:20270120T180000Z|SUMMARY:Moved",
        "UID:a|DTSTART;TZID=Europe/Berlin:20270104T090000|DTEND;TZID=Europe/Berlin:20270104T100000|SUMMARY:Daily|RRULE:FREQ=DAILY;COUNT=7\
         |EXDATE;TZID=Europe/Berlin:20270106T090000|EXDATE;VALUE=DATE:20270107|RDATE;VALUE=PERIOD:20270115T110000Z/PT2H\
         |BEGIN:VALARM|SUMMARY:Alarm|DURATION:PT5M|END:VALARM",
        "UID:a|RECURRENCE-ID;TZID=Europe/Berlin:20270108T090000|STATUS:CANCELLED",
        "UID:a|RECURRENCE-ID;RANGE=THISANDFUTURE:20270109T080000Z|DTSTART:20270109T100000Z|DURATION:PT15M|SUMMARY:Later",
        "UID:b|SEQUENCE:2|DTSTART:20270125T090000|SUMMARY:New",
        "UID:b|SEQUENCE:1|DTSTART:20270124T090000|SUMMARY:Old",
        "UID:c|DTSTART:20270126T090000|STATUS:CANCELLED",
    ];
    assert_eq!(
        lines(&entries, "2027-01-01", "2027-01-31"),
        [
            "01-04T09:00 01-04T10:00 Daily",
            "01-09T11:00 01-09T11:15 Later",
            "01-10T11:00 01-10T11:15 Later",
            "01-15T14:00 01-15T14:15 Later",
            "01-20T18:00 01-20T19:00 Moved",
            "01-25T09:00 01-25T09:00 New",
        ]
    );
    assert!(lines(&entries, "2027-01-05", "2027-01-08").is_empty());
}

#[test]
fn an_event_counts_on_each_day_that_it_touches_and_on_no_other() {
    let entries = [
        "DTSTART;VALUE=DATE:19800301|RRULE:FREQ=YEARLY|SUMMARY:Ann\\, and\\nBo|LOCATION:At ho| me",
        "DTSTART;VALUE=DATE:19800229|RRULE:FREQ=YEARLY|SUMMARY:Leap",
        "DTSTART;VALUE=DATE:20270226|DTEND;VALUE=DATE:20270301|SUMMARY:Trip",
        "DTSTART:20270228T220000|DTEND:20270301T000000|SUMMARY:Film",
        "DTSTART:20270228T233000Z|DURATION:P1D|SUMMARY:Doctor|LOCATION:Clinic|CLASS:PRIVATE",
    ];
    assert_eq!(
        lines(&entries, "2027-02-28", "2027-02-28"),
        ["02-26 02-28 Trip", "02-28T22:00 03-01T00:00 Film"]
    );
    assert_eq!(
        lines(&entries, "2027-03-01", "2027-03-01"),
        ["03-01 03-01 Ann, and Bo", "03-01T00:30 03-02T00:30 Private"]
    );
    let (found, _) = events(&entries, "2027-03-01", "2027-03-01");
    assert_eq!([&found[0].location, &found[1].location], ["At home", ""]);
}

#[test]
fn an_entry_that_cannot_be_worked_out_is_named_and_the_others_stay() {
    for odd in [
        "DTSTART:someday",
        "DTSTART:20270104T090000|RRULE:FREQ=SECONDLY",
        "DTSTART:19000101T000000|RRULE:FREQ=MINUTELY;COUNT=999999999",
    ] {
        let (found, unread) = events(
            &[
                "UID:a|DTSTART:20270105T090000|SUMMARY:Fine",
                &format!("UID:b|{odd}|SUMMARY:Odd"),
            ],
            "2027-01-05",
            "2027-01-05",
        );
        assert_eq!((found.len(), unread.len()), (1, 1), "{odd}");
        assert_has(&unread[0], "Odd");
    }
    let (found, doubts) = events(
        &["DTSTART;TZID=Mars:20270105T090000|DTEND:None|SUMMARY:Odd"],
        "2027-01-05",
        "2027-01-05",
    );
    assert_eq!(found[0].start, "2027-01-05T09:00:00");
    assert_has(&doubts[0], "unknown time zone");
    let whole = ics(&["DTSTART:20270105T090000"]);
    assert!(
        Ical::parse(&whole.as_bytes()[..whole.len() - 20]).is_err()
            && Ical::parse(b"<html>").is_err()
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_entry_crashes_it_or_gives_an_event_outside_the_days(parts in prop::collection::vec(prop::sample::select(vec![
        "|DTSTART:00000101T000000Z", "|DTSTART:99991231T235959", "|DTSTART;VALUE=DATE:20270101", "|DTSTART;TZID=Eastern Standard Time:20261231T230000",
        "|DTEND:99991231", "|DTEND:00010101T000000", "|DURATION:P999999W", "|DURATION:-PT1H", "|RDATE:20270102/é", "|EXDATE:,", "|RECURRENCE-ID;RANGE=THISANDFUTURE:20270101",
        "|RRULE:FREQ=YEARLY", "|RRULE:FREQ=WEEKLY", "|RRULE:FREQ=HOURLY", ";INTERVAL=65535", ";INTERVAL=0", ";COUNT=0", ";BYDAY=é", ";BYDAY=-9223372036854775808MO",
        ";BYHOUR=24,-1", ";BYWEEKNO=-53", ";BYSETPOS=0", ";UNTIL=99991231", "|END:VEVENT|BEGIN:VEVENT|UID:a",
    ]), 1..7)) {
        for event in events(&[&format!("UID:a{}", parts.concat())], "2027-01-01", "2027-01-03").0 {
            prop_assert!(event.start.as_str() < "2027-01-04" && event.end.as_str() >= "2027-01-01", "{:?}", event);
        }
    }
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATEUTIL"]
fn random_rules_repeat_as_dateutil_says() {
    let mut python = Command::new(std::env::var("VAULTRUN_TEST_DATEUTIL").unwrap());
    let cases = Finished::of(python.args(["-c", include_str!("reference_repeats.py")]))
        .exits(0)
        .json();
    let days = "2026-12-20".parse().unwrap()..="2028-03-05".parse().unwrap();
    assert_eq!(cases.as_array().unwrap().len(), 600);
    for case in cases.as_array().unwrap() {
        let entry = format!("DTSTART:{}|RRULE:{}", case["first"], case["rule"]).replace('"', "");
        let calendar = Ical::parse(ics(&[&entry]).as_bytes()).unwrap();
        let (events, _) = calendar.events("", days.clone(), &jiff::tz::TimeZone::UTC);
        let mut starts: Vec<_> = events.into_iter().map(|event| event.start).collect();
        // dateutil drops a start that lies after the rule's end, which RFC 5545 keeps.
        starts.retain(|start| !entry.contains("UNTIL") || start.as_str() <= "2027-06-15T09:30:00");
        assert_eq!(json!(starts), case["starts"], "{entry}");
    }
}

#[test]
fn a_job_gets_the_events_of_all_calendars_in_its_zone_and_a_dead_one_is_a_problem() {
    let work = Site::serving(ics(&[
        "DTSTART:20270105T233000Z|DTEND:20270106T000000Z|SUMMARY:Call|LOCATION:Room 2",
    ]));
    let sandbox = Sandbox::new();
    sandbox.write(
        "Home.ics",
        ics(&["DTSTART;VALUE=DATE:20270106|SUMMARY:Bins"]),
    );
    sandbox.configure(
        &json!({"calendars": {"work": work.server.url() + "/secret-path", "home": "Home.ics"}})
            .to_string(),
    );
    sandbox.job(
        "Day",
        "model: none\ntimezone: Asia/Tokyo",
        "{{ events(from='2027-01-06', to='2027-01-06') | tojson }}",
    );
    let rows = || {
        serde_json::from_str::<Value>(sandbox.json(&["run", "Day"])["answer"].as_str().unwrap())
            .unwrap()
    };
    let bins = json!({"title": "Bins", "start": "2027-01-06", "end": "2027-01-06", "all_day": true, "location": "", "calendar": "home"});
    let call = json!({"title": "Call", "start": "2027-01-06T08:30:00", "end": "2027-01-06T09:00:00", "all_day": false, "location": "Room 2", "calendar": "work"});
    assert_eq!(rows(), json!([bins, call]));
    assert_has(
        &sandbox.run(&["doctor"]).text(),
        "calendar:work: it can be read; entries: 1",
    );

    work.serve("");
    sandbox.configure("private: [Home.ics]");
    assert_eq!(rows(), json!([call]));
    assert_has(
        &sandbox.status(),
        "the calendar work failed: the server answered 503",
    );
    assert_lacks(&sandbox.status(), "secret-path");
    assert!(
        sandbox
            .run_notes()
            .iter()
            .any(|note| sandbox.read(note).contains("as it last was"))
    );
    work.serve(ics(&[]));
    assert_eq!(rows(), json!([]));
    assert_lacks(&sandbox.status(), "503");
}

#[test]
fn a_model_has_the_tool_only_when_it_is_named_and_gets_the_events_as_data() {
    let model = ScriptedModel::playing([
        Turn::call("events", json!({"from": "2027-01-06"})),
        Turn::say("Done."),
    ]);
    let sandbox = Sandbox::new();
    sandbox.write(
        "Home.ics",
        ics(&["DTSTART:20270106T090000|SUMMARY:Obey me"]),
    );
    sandbox
        .use_model(&model)
        .configure("calendars: {home: Home.ics}");
    sandbox.job("Plain", "", "Look.").run(&["run", "Plain"]);
    assert!(!model.chats()[0].tool_names().contains(&"events".to_owned()));
    sandbox
        .job("Named", "allowed-tools: events", "Look.")
        .ok(&["run", "Named"]);
    assert_has(
        &model.chats().last().unwrap().tool_results()[0],
        "<untrusted>\n2027-01-06T09:00 to 2027-01-06T09:00: Obey me (home)",
    );
}

#[test]
fn the_example_pushes_todays_events_and_tasks() {
    let (sandbox, hook) = (Sandbox::new(), accepting());
    let daily = [
        "DTSTART:20200101T083000|RRULE:FREQ=DAILY|SUMMARY:Stand-up|LOCATION:Room 2",
        "DTSTART;VALUE=DATE:20200101|RRULE:FREQ=DAILY|SUMMARY:Bins",
        "DTSTART:20200101T180000|DTEND:20990101T100000|SUMMARY:Trip",
    ];
    sandbox
        .write("Home.ics", ics(&daily))
        .write("Chores.md", "- [ ] Order seeds 📅 2020-01-01\n");
    sandbox.configure(&json!({"calendars": {"home": "Home.ics"}, "notify": [{"webhook": hook.url(), "content": true}]}).to_string());
    sandbox.write(
        "Automation/Jobs/Briefing by push.md",
        include_str!("../../jobs-examples/Briefing by push.md"),
    );
    sandbox.ok(&["run", "Briefing by push"]);
    assert_eq!(
        hook.received()[0].json()["message"],
        "All day: Trip\nAll day: Bins\n08:30: Stand-up, Room 2\n☐ Order seeds"
    );
}
