//! A year in the life of a vault, through the real scheduler, store and journal on a moved clock.
//!
//! After each step, every piece of work that was due must be accounted for. A feature joins in with
//! a job in [`JOBS`], an event in [`EVENTS`], and its work in the tally.

mod clock;
mod model;
mod owner;
mod sync;
mod tally;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use vaultrun::vault::TimeSource;

use self::clock::Calendar;
use self::model::{Mishap, Provider};
use self::tally::Tally;
use crate::support::{Sandbox, ScriptedModel, assert_has};

/// In the name and the text of every private note.
const SECRET: &str = "hush";

/// Name, properties and prompt.
const JOBS: [(&str, &str, &str); 6] = [
    ("Triage", "for-each: Inbox", "Triage: file this note."),
    (
        "Sort",
        "for-each: Captures\nmodel: none\nfill: \"folder (Sorted)\"",
        "",
    ),
    (
        "Answer",
        "for-each: Questions.base\ntrigger: changed\npermission: vault",
        "Answer: do so in its properties.",
    ),
    (
        "Digest",
        "gather: Notes\nschedule: daily at 7\nallowed-tools: []\noutput: Digest\noutput-mode: append",
        "Digest: sum these up.",
    ),
    (
        "Actions",
        "gather: Meetings\nschedule: daily at 7",
        "Actions: collect them.",
    ),
    (
        "Briefing",
        "schedule: daily at 7\nallowed-tools: []\noutput: daily#Briefing",
        "Briefing: greet me.",
    ),
];

/// What may happen in a step, each with its chance in percent.
type Event = (u8, fn(&mut Life));
const EVENTS: [Event; 17] = [
    (35, Life::heed_status),
    (50, Life::answer_approvals),
    (12, Life::undo_a_run),
    (80, Life::write_note),
    (40, Life::write_note),
    (30, Life::add_line),
    (75, Life::open_daily_note),
    // In this order, since a note that left before any look was never private to the runner.
    (10, Life::move_diary_by_sync),
    (15, Life::write_diary),
    (10, Life::edit_a_job),
    (3, Life::pause),
    (8, Life::flip_line_endings),
    (100, |life| life.provider.lock().unwrap().is_down = false),
    (8, |life| life.provider.lock().unwrap().is_down = true),
    (30, Life::brew_mishaps),
    (10, Life::hide_a_file_briefly),
    (3, Life::truncate_the_state),
];

pub struct Life {
    sandbox: Sandbox,
    calendar: Calendar,
    random: fastrand::Rng,
    provider: Arc<Mutex<Provider>>,
    model: ScriptedModel,
    tally: Tally,
    /// The first slot for which a briefing is owed.
    briefs_from: Timestamp,
    /// Each note as the stamping plugin left it.
    stamped: HashMap<String, String>,
}

impl Life {
    fn new(seed: u64) -> Self {
        let (sandbox, provider) = (Sandbox::new(), Arc::<Mutex<Provider>>::default());
        let model = model::start(provider.clone(), sandbox.vault());
        sandbox
            .use_model(&model)
            .configure("settle: 60s\nprivate: [Journal/**]");
        // Runs in flight meet their mishaps in any order, and the quick life must be repeatable.
        if seed == 0 {
            sandbox.configure("concurrency: 1");
        }
        for folder in [
            "Inbox",
            "Questions",
            "Notes",
            "Meetings",
            "Filed",
            "Captures",
            "Sorted",
            "Journal",
        ] {
            std::fs::create_dir(sandbox.vault().join(folder)).unwrap();
        }
        sandbox.write("Actions.md", "# Actions\n");
        sandbox.write("Questions.base", "filters: file.inFolder(\"Questions\")\n");
        for (name, keys, prompt) in JOBS {
            sandbox.job(name, keys, prompt);
        }
        let mut life = Self {
            calendar: Calendar::starting("2031-01-01T09:00Z".parse().unwrap()),
            random: fastrand::Rng::with_seed(seed),
            tally: Tally::default(),
            briefs_from: "2031-01-02T07:00Z".parse().unwrap(),
            stamped: HashMap::new(),
            sandbox,
            provider,
            model,
        };
        life.let_the_runner_work();
        life
    }

    /// `most_hours` bounds the time between two steps, during which the runner is off.
    fn step(&mut self, most_hours: i64) {
        let mut at = self.now() + SignedDuration::from_hours(self.random.i64(1..=most_hours));
        if matches!(TimeZone::UTC.to_datetime(at).hour(), 22.. | ..8) {
            at += SignedDuration::from_hours(10);
        }
        self.calendar.move_to(at);
        for (chance, event) in EVENTS {
            if self.random.u8(..100) < chance {
                event(self);
            }
        }
        self.let_the_runner_work();
        self.account_for_work();
        self.check_promises();
    }

    /// As `watch` would for half an hour, with a restart before each look.
    fn let_the_runner_work(&mut self) {
        let end = self.now() + SignedDuration::from_mins(30);
        let mut next = self.look_after(0);
        self.stamp_changed_notes();
        next = next
            .min(Some(self.now() + SignedDuration::from_secs(61)))
            .or(Some(self.now()));
        for looks in 0.. {
            let Some(at) = next.filter(|at| *at < end) else {
                break;
            };
            assert!(
                looks < 60,
                "the runner does not come to rest:\n{}",
                self.sandbox.status()
            );
            self.calendar.move_to(at);
            next = self.look_after(0);
        }
        if self.next_slot() > self.briefs_from {
            self.tally.briefings.insert(self.today(), false);
            self.briefs_from = self.next_slot();
        }
    }

    /// Returns when the runner wants to look again.
    fn look_after(&mut self, seconds: i64) -> Option<Timestamp> {
        self.calendar
            .move_to(self.now() + SignedDuration::from_secs(seconds));
        let stop = tokio_util::sync::CancellationToken::new();
        self.provider.lock().unwrap().stop = stop.clone();
        let summary = self
            .sandbox
            .due_until(self.calendar.clock(), stop.clone())
            .unwrap();
        // `run --due` leaves to the next call a pass that it has tried once.
        let parked = summary
            .passes
            .iter()
            .filter_map(|pass| pass.parked()?.until);
        parked
            .chain(summary.next)
            .chain(stop.is_cancelled().then(|| self.now()))
            .min()
    }

    fn brew_mishaps(&mut self) {
        use Mishap::*;
        let mishap = self.pick(&[
            BadRequest,
            OnlyThinking,
            Boast,
            Shutdown,
            OwnerTypes,
            OwnerTypes,
        ]);
        self.provider.lock().unwrap().mishaps = vec![mishap; self.random.usize(1..8)];
    }

    /// With the provider up and every approval ticked, nothing that was not declined stays undone.
    fn wind_up(&mut self) {
        for _ in 0..4 {
            self.provider.lock().unwrap().mishaps.clear();
            self.provider.lock().unwrap().is_down = false;
            self.calendar
                .move_to(self.next_slot() + SignedDuration::from_hours(2));
            self.heed_status();
            self.open_daily_note();
            self.let_the_runner_work();
            for note in self.sandbox.approval_notes() {
                self.sandbox.tick(&note, "Approve");
            }
            self.let_the_runner_work();
            self.account_for_work();
        }
        self.check_promises();
        assert!(
            self.tally.owed.is_empty(),
            "{:#?}\n{}",
            self.tally.owed,
            self.sandbox.status()
        );
        assert_has(&self.sandbox.status(), "Everything is fine");
    }

    fn now(&self) -> Timestamp {
        self.calendar.now()
    }

    fn today(&self) -> Date {
        TimeZone::UTC.to_datetime(self.now()).date()
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    fn pick_file(&mut self, folder: &str) -> Option<String> {
        self.random.choice(self.files_in(folder))
    }

    /// The runner's notes have random ids in their names, which must not steer a seeded life.
    fn files_in(&self, folder: &str) -> Vec<String> {
        let mut paths = self.sandbox.list(folder);
        if matches!(folder, "Automation/Approvals" | "Automation/Runs") {
            paths.sort_by_cached_key(|path| {
                let name = path.rsplit_once(' ').map(|(name, _id)| name.to_owned());
                (name, marks(&self.sandbox.read(path)))
            });
        }
        paths
    }
}

/// The marks in a text, such as `mk12x`, in order and each once. Every line of the owner's has one.
fn marks(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let marks = words.filter(|word| {
        word.strip_prefix("mk")
            .and_then(|rest| rest.strip_suffix('x'))
            .is_some_and(|number| number.parse::<u32>().is_ok())
    });
    std::collections::BTreeSet::from_iter(marks.map(str::to_owned))
        .into_iter()
        .collect()
}

/// `VAULTRUN_TEST_LIVES=N` lives N more years, each with another seed and a step every few hours.
#[test]
fn a_year_drops_no_work_leaks_nothing_and_pays_for_nothing_twice() {
    let more = std::env::var("VAULTRUN_TEST_LIVES").map_or(0, |lives| lives.parse().unwrap());
    for seed in 0..=more {
        let mut life = Life::new(seed);
        let mut steps = 0;
        while life.today().year() == 2031 {
            life.step(if seed == 0 { 120 } else { 24 });
            steps += 1;
        }
        life.wind_up();
        let Tally {
            done,
            declined,
            in_approvals,
            in_status,
            ..
        } = life.tally;
        println!(
            "seed {seed}: {steps} steps, {} requests, {done} done, {declined} declined; \
             found waiting {in_approvals} times in an approval and {in_status} times in Status.md",
            life.model.count()
        );
        assert!(done > 50 && declined > 0 && in_approvals > 0 && in_status > 0);
    }
}
