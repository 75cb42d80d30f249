//! The weekly review that sums inline fields.

use super::{day, sample};
use crate::support::{assert_has, assert_lacks};

#[test]
fn weekly_totals_adds_every_value_of_the_week_and_none_that_is_private() {
    let sandbox = sample();
    sandbox.configure("private: [Diary/**]");
    let note = |folder: &str, offset: i64| format!("{folder}/{}.md", day(offset));
    let done = format!("- [x] Mend the gate ✅ {}\n", day(-1));
    sandbox
        .write(
            &note("Log", 0),
            "---\nsteps: 4000\n---\npaid:: 0.1\npaid:: 0.2\nslept:: 7h 30m\n",
        )
        .write(
            &note("Log", -6),
            format!("Lunch [paid:: 12.50], (paid:: a lot)\n\nslept:: 8h\n\n{done}"),
        )
        .write(&note("Log", -7), "paid:: 500\n")
        .write(&note("Diary", 0), "paid:: 9000\n");
    sandbox.ok(&["run", "Weekly totals"]);

    let reviews = sandbox.list("Reviews");
    let review = sandbox.read(reviews.iter().find(|it| it.ends_with("totals.md")).unwrap());
    let totals = "| paid | 12.8 | 3 |\n| slept | 15 hours, 30 minutes | 2 |\n| steps | 4000 | 1 |";
    assert_has(&review, totals);
    assert_has(&review, "| paid | a lot |");
    assert_has(&review, "☑ Mend the gate");
    assert_lacks(&review, "Diary");
}
