//! Jobs whose `where` compares dates.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use vaultrun::service::Summary;

use crate::support::{Sandbox, assert_has, assert_lacks};

fn answers(summary: &Summary) -> Vec<&str> {
    let passes = summary.passes.iter();
    passes.map(|pass| pass.answer.as_str()).collect()
}

fn zone() -> TimeZone {
    vaultrun::config::zone::named("Pacific/Kiritimati").unwrap()
}

fn in_days(days: i64) -> Date {
    zone().to_datetime(Timestamp::now()).date() + days.days()
}

fn with_job(properties: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let usual = "for-each: Todo\nmodel: none\ntimezone: Pacific/Kiritimati";
    sandbox.job("Remind", &format!("{usual}\n{properties}"), "{{ title }}");
    sandbox
}

#[test]
fn work_wakes_when_the_day_comes_in_the_jobs_zone() {
    let sandbox = with_job("where: \"[due:<={{date}}]\"");
    sandbox.write("Todo/Soon.md", format!("due:: {}T18:00", in_days(3)));
    sandbox.write("Todo/Never.md", "due:: 2099-01-01");
    let first = sandbox.due_in_days(0);
    assert!(first.passes.is_empty());
    assert_eq!(first.next, zone().to_timestamp(in_days(3).into()).ok());
    assert!(sandbox.due_in_days(2).passes.is_empty());
    assert_eq!(answers(&sandbox.due_in_days(3)), ["Soon"]);
    assert!(sandbox.due_in_days(5).passes.is_empty());
}

#[test]
fn a_slot_long_after_the_day_still_has_the_note() {
    let slot = in_days(20);
    let schedule = format!("schedule: 0 9 {} {} *", slot.day(), slot.month());
    let sandbox = with_job(&format!("{schedule}\nwhere: \"[due:<=today]\""));
    let dates: String = (3..200)
        .map(|day| format!("due:: {}\n", in_days(day)))
        .collect();
    sandbox.write("Todo/Many.md", dates);
    let at_nine = zone().to_timestamp(slot.at(9, 0, 0, 0)).ok();
    assert_eq!(sandbox.due_in_days(0).next, at_nine);
    assert_eq!(answers(&sandbox.due_in_days(22)), ["Many"]);
}

#[test]
fn a_date_with_two_readings_is_named_until_it_is_mended() {
    let sandbox = with_job("where: \"[due:<today]\"");
    sandbox.configure("private: [Todo/Secret.md]");
    sandbox
        .write("Todo/Tax.md", "due:: 01/02/2020")
        .write("Todo/Secret.md", "due:: 03/04/2020");
    for _ in 0..2 {
        assert!(sandbox.due_in_days(0).passes.is_empty());
        for report in [sandbox.status(), sandbox.ok(&["check"]).stdout] {
            assert_has(&report, "01/02/2020");
            assert_lacks(&report, "03/04/2020");
        }
    }
    sandbox.write("Todo/Tax.md", "due:: 2020-02-01");
    assert_eq!(answers(&sandbox.due_in_days(0)), ["Tax"]);
    assert_lacks(&sandbox.status(), "01/02/2020");

    let refused = with_job("where: \"[due:<soon]\"").run(&["check"]).exits(1);
    assert_has(&refused.stdout, "neither a number nor an ISO date");
}
