use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use vaultrun::config::zone;
use vaultrun::jobs::Schedule;

use crate::support::assert_has;

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

#[track_caller]
fn schedule(text: &str) -> Schedule {
    Schedule::parse(&[text]).unwrap()
}

fn slots(text: &str, zone_name: &str, after: &str, count: usize) -> Vec<String> {
    let (schedule, zone) = (schedule(text), zone::named(zone_name).unwrap());
    let slots = schedule
        .slots_after(after.parse().unwrap(), &zone)
        .take(count);
    slots
        .map(|slot| {
            slot.to_zoned_datetime(zone.clone())
                .strftime("%a %m-%d %H:%M%z")
                .to_string()
        })
        .collect()
}

#[test]
fn each_form_is_said_back_as_it_was_meant() {
    for (text, words) in [
        ("*/5 * * * *", "every 5 minutes"),
        ("30 7 * * 1-5", "on weekdays at 07:30"),
        ("0 9 * * 0", "on Sundays at 09:00"),
        ("0 9 * * 7", "on Sundays at 09:00"),
        (
            "0 9 * * Fri-Sun",
            "on Fridays, Saturdays and Sundays at 09:00",
        ),
        (
            "0 9 1,15 * monday",
            "on day 1 and 15 of the month and also on Mondays at 09:00",
        ),
        (
            "0 0 1 jan,jul *",
            "on day 1 of the month in January and July at 00:00",
        ),
        ("0 9-17 * * *", "every hour from 09:00 to 17:00"),
        ("@daily", "every day at 00:00"),
        ("@Weekly", "on Sundays at 00:00"),
        ("@hourly", "every hour"),
        ("every minute", "every minute"),
        ("every 2 hours", "every 2 hours"),
        ("every 2h", "every 2 hours"),
        ("every 90 minutes", "every 90 minutes"),
        ("Every day at 6 p.m.", "every day at 18:00"),
        ("daily at 12am", "every day at 00:00"),
        ("daily at noon and 6:30pm", "every day at 12:00 and 18:30"),
        ("7:30", "every day at 07:30"),
        ("weekdays at 7:30", "on weekdays at 07:30"),
        ("every weekday 7.30", "on weekdays at 07:30"),
        ("mondays at 9am", "on Mondays at 09:00"),
        (
            "at 9 on Mon, Wed and Fri",
            "on Mondays, Wednesdays and Fridays at 09:00",
        ),
        (
            "mon-thu at 8",
            "on Mondays, Tuesdays, Wednesdays and Thursdays at 08:00",
        ),
        (
            "every other friday at 4pm",
            "every 2 weeks on Fridays at 16:00",
        ),
        ("every 3 days at 9", "every 3 days at 09:00"),
        (
            "monthly on the 15th at 9am",
            "on day 15 of the month at 09:00",
        ),
        (
            "first monday of every month at 9",
            "on the first Monday of the month at 09:00",
        ),
        (
            "last day of the month at 6pm",
            "on the last day of the month at 18:00",
        ),
        (
            "every year on march 3 at 9",
            "on day 3 of the month in March at 09:00",
        ),
        (
            "every 2 hours from 9am to 5pm on weekdays",
            "every 2 hours from 09:00 to 17:00, on weekdays",
        ),
        (
            "mondays at 9am, fridays at 5pm",
            "on Mondays at 09:00; on Fridays at 17:00",
        ),
        ("2027-03-31T09:00", "once, on 2027-03-31 at 09:00"),
        ("2027-03-31 at 9pm", "once, on 2027-03-31 at 21:00"),
        (
            "2027-03-31T09:00:00+02:00",
            "once, on 2027-03-31 at 07:00 UTC",
        ),
        ("2027-03-31T09:00:00Z", "once, on 2027-03-31 at 09:00 UTC"),
    ] {
        assert_eq!(schedule(text).to_string(), words, "{text}");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_with_its_cause() {
    for (text, cause) in [
        ("0 0 9 * * *", "five fields"),
        ("0 9 * *", "five fields"),
        ("60 * * * *", "0 to 59"),
        ("0 24 * * *", "0 to 23"),
        ("0 0 0 * *", "1 to 31"),
        ("0 0 * 13 *", "1 to 12"),
        ("0 0 * * 8", "0 to 7"),
        ("*/0 * * * *", "`*/0`"),
        ("0 0 30 2 *", "never run"),
        ("@reboot", "@daily"),
        ("every 30 seconds", "one minute"),
        ("every 0 minutes", "between 1"),
        ("every day at 25:00", "`25:00` is not a time"),
        ("every day at 13pm", "`13pm`"),
        ("daily at 2 and 4pm", "2am or 2pm"),
        ("every morning", "`morning`"),
        ("every day except sunday", "`except`"),
        ("every second tuesday", "say which"),
        ("every second", "second"),
        ("daily at 9 CET", "`cet`"),
        ("01/02/2027", "2027-03-31"),
        ("2027-02-30", "not a day"),
        ("2027-03-31T09:00[Europe/Berlin]", "`timezone`"),
    ] {
        match Schedule::parse(&[text]) {
            Ok(schedule) => panic!("{text} was read as {schedule}"),
            Err(error) => assert_has(&error.to_string(), cause),
        }
    }
}

#[test]
fn a_skipped_time_runs_when_the_gap_ends_and_a_repeated_one_once() {
    assert_eq!(
        slots("30 2 * * *", "Europe/Berlin", "2027-03-27T12:00Z", 2),
        ["Sun 03-28 03:00+0200", "Mon 03-29 02:30+0200"]
    );
    assert_eq!(
        slots(
            "every day at 1:30",
            "America/New_York",
            "2027-11-06T12:00Z",
            2
        ),
        ["Sun 11-07 01:30-0400", "Mon 11-08 01:30-0500"]
    );
    assert_eq!(
        slots("@hourly", "America/New_York", "2027-11-07T04:30Z", 3),
        [
            "Sun 11-07 01:00-0400",
            "Sun 11-07 01:00-0500",
            "Sun 11-07 02:00-0500"
        ]
    );
    assert_eq!(
        slots("2027-03-28T02:30", "Europe/Berlin", "2027-01-01T00:00Z", 2),
        ["Sun 03-28 03:00+0200"]
    );
}

#[test]
fn periods_that_no_crontab_can_say_keep_their_length() {
    assert_eq!(
        slots("every 5 hours", "UTC", "2027-01-04T17:00Z", 3),
        [
            "Mon 01-04 22:00+0000",
            "Tue 01-05 03:00+0000",
            "Tue 01-05 08:00+0000"
        ]
    );
    let fridays = slots("every other friday", "UTC", "2027-01-01T12:00Z", 2);
    assert_eq!(fridays, ["Fri 01-15 00:00+0000", "Fri 01-29 00:00+0000"]);
    let last = slots("last friday of the month", "UTC", "2027-01-01T12:00Z", 2);
    assert_eq!(last, ["Fri 01-29 00:00+0000", "Fri 02-26 00:00+0000"]);
    assert_eq!(
        slots("0 0 29 2 *", "UTC", "2027-01-01T00:00Z", 1),
        ["Tue 02-29 00:00+0000"]
    );
}

/// One crontab field as text, with the values that crontab(5) gives it.
fn field(low: i8, high: i8) -> impl Strategy<Value = (String, Vec<i8>)> {
    let span = (low..=high, low..=high, 1..4usize).prop_map(|(a, b, step)| {
        let (from, to) = (a.min(b), a.max(b));
        (
            format!("{from}-{to}/{step}"),
            (from..=to).step_by(step).collect(),
        )
    });
    prop_oneof![
        3 => Just(("*".to_owned(), (low..=high).collect())),
        1 => (2..7usize).prop_map(move |step| (format!("*/{step}"), (low..=high).step_by(step).collect())),
        1 => (low..=high, low..=low + 3).prop_map(|(a, b)| (format!("{a},{b}"), vec![a, b])),
        1 => span,
    ]
}

proptest! {
    #![proptest_config(super::seeded())]

    /// The oracle reads the wall clock minute by minute across a change of offset.
    #[test]
    fn crontabs_agree_with_a_minute_by_minute_oracle(
        (minute, hour, day, weekday) in (field(0, 59), field(0, 23), field(1, 31), field(0, 7)),
        zone in prop::sample::select(vec![
            "Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Havana", "Africa/Cairo",
        ]),
        change in 0..6usize,
    ) {
        let text = format!("{} {} {} * {}", minute.0, hour.0, day.0, weekday.0);
        let zone = zone::named(zone).unwrap();
        let change = zone.following("2027-01-01T00:00Z".parse().unwrap()).nth(change).unwrap().timestamp();
        let (start, end) = (change - MINUTE * 1500, change + MINUTE * 1500);
        let matches = |wall: jiff::civil::DateTime| {
            let on_day = day.1.contains(&wall.day());
            let on_weekday = weekday.1.iter().any(|n| n % 7 == wall.weekday().to_sunday_zero_offset());
            let either = !day.0.starts_with('*') && !weekday.0.starts_with('*');
            minute.1.contains(&wall.minute())
                && hour.1.contains(&wall.hour())
                && if either { on_day || on_weekday } else { on_day && on_weekday }
        };
        let mut expected = Vec::new();
        let mut reached = zone.to_datetime(start);
        for instant in (1..=3000).map(|minutes| start + MINUTE * minutes) {
            let wall = zone.to_datetime(instant);
            let mut passed_a_time = false;
            while reached < wall {
                reached += MINUTE;
                passed_a_time |= matches(reached);
            }
            if if hour.0.starts_with('*') { matches(wall) } else { passed_a_time } {
                expected.push(instant);
            }
        }
        let schedule = schedule(&text);
        let found: Vec<_> = schedule.slots_after(start, &zone).take_while(|slot| *slot <= end).collect();
        prop_assert_eq!(&found, &expected, "{}", text);
        prop_assert_eq!(schedule.latest_between(start, end, &zone), expected.last().copied());
    }

    #[test]
    fn any_text_is_refused_or_gives_rising_slots(
        words in prop::collection::vec(prop_oneof![
            8 => prop::sample::select(vec![
                "every", "day", "at", "on", "the", "last", "first", "fifth", "31st", "monday", "fri",
                "feb", "hours", "minutes", "weeks", "months", "year", "from", "to", "and", "other",
                "2", "7", "30", "1000", "6pm", "pm", "23:59", "noon", "*", "*/2", "1-5", ",", "-",
                "@daily", "2027-03-28", "9999-12-31", "weekdays", "monthly", "0",
            ]).prop_map(str::to_owned),
            1 => "\\PC{0,6}",
        ], 1..7),
    ) {
        if let Ok(schedule) = Schedule::parse(&[words.join(" ")]) {
            prop_assert!(!schedule.to_string().is_empty());
            let slots: Vec<Timestamp> = schedule.slots_after(Timestamp::UNIX_EPOCH, &TimeZone::UTC).take(3).collect();
            prop_assert!(slots.is_sorted_by(|a, b| a < b));
            prop_assert!(schedule.is_one_off() || slots.len() == 3);
        }
    }
}
