//! A year on a fake clock, with edits, restarts, outages, clock jumps and failing runs.
//!
//! The simulated runner sleeps as `watch` does: until a file changes, or until the time that it
//! named. So a wake time that is late shows as a missed slot, and one that is early as an idle wake.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use vaultrun::catalog::{Entry, NoteId};
use vaultrun::due::{Candidate, Cause, Facts, JobState, Step, Tally, next_step};
use vaultrun::jobs::{CatchUp, Job, Trigger};
use vaultrun::passes::{NoteHistory, Standing};
use vaultrun::vault::{Hash, Stat, earliest};

const SETTLE: SignedDuration = SignedDuration::from_secs(60);
const ON_TIME: SignedDuration = SignedDuration::from_mins(3);

const JOBS: [&str; 9] = [
    "schedule: every day at 2:30",
    "schedule: every 2 hours\ncatch-up: false",
    "schedule: weekdays at 7:30\ncatch-up: 3h",
    "schedule: [2027-06-01T09:00, last day of the month at 23:59]",
    "for-each: Inbox",
    "for-each: Inbox\ntrigger: changed",
    "for-each: Inbox\nschedule: every day at 6pm",
    "gather: Inbox\nschedule: mondays at 9am",
    "for-each: Inbox\nschedule: \"@monthly\"\ntrigger: always",
];

struct Simulated {
    job: Job,
    state: JobState,
    history: HashMap<NoteId, NoteHistory>,
    /// Every slot of the year, and those that ran.
    slots: Vec<Timestamp>,
    ran: Vec<Timestamp>,
    /// The slots that the oracle says should have run.
    owed: Vec<Timestamp>,
    successes: HashMap<(NoteId, Hash), u32>,
    failures: HashMap<(NoteId, Hash), u32>,
}

struct World {
    random: fastrand::Rng,
    zone: TimeZone,
    now: Timestamp,
    jobs: Vec<Simulated>,
    notes: BTreeMap<NoteId, Entry>,
    seen: HashMap<(NoteId, Hash), Timestamp>,
    /// Contents on which every run fails.
    poisoned: HashSet<Hash>,
    edits: i64,
    wake: Option<Timestamp>,
    idle_wakes: u32,
}

impl World {
    fn new(seed: u64) -> Self {
        let zone = vaultrun::config::zone::named("Europe/Berlin").unwrap();
        let now: Timestamp = "2027-01-01T10:17:23Z".parse().unwrap();
        let jobs = JOBS.map(|keys| {
            let job = crate::jobs::job(keys);
            let slots = job
                .schedule
                .iter()
                .flat_map(|schedule| schedule.slots_after(now, &zone));
            let slots = slots
                .take_while(|slot| *slot < now + SignedDuration::from_hours(500 * 24))
                .collect();
            let (history, successes, failures) = Default::default();
            Simulated {
                job,
                state: JobState::default(),
                history,
                slots,
                ran: vec![],
                owed: vec![],
                successes,
                failures,
            }
        });
        let (notes, seen, poisoned) = Default::default();
        let random = fastrand::Rng::with_seed(seed);
        Self {
            random,
            zone,
            now,
            jobs: jobs.into(),
            notes,
            seen,
            poisoned,
            edits: 0,
            wake: None,
            idle_wakes: 0,
        }
    }

    /// Creates a note or rewrites one. The oldest leave, as from an inbox.
    fn edit(&mut self) {
        self.edits += 1;
        let existing = self
            .random
            .choice(self.notes.keys().copied().collect::<Vec<_>>());
        let id = existing
            .filter(|_| self.random.bool())
            .unwrap_or(NoteId(self.edits));
        let hash = Hash::of(self.edits.to_string());
        self.poisoned
            .extend((self.random.u8(..12) == 0).then_some(hash));
        let entry = Entry {
            id,
            path: format!("Inbox/{id}.md").parse().unwrap(),
            // Sync keeps old modification times.
            stat: Stat {
                size: 1,
                modified: Timestamp::UNIX_EPOCH.into(),
                changed: self.now.into(),
                inode: 0,
            },
            hash,
            owner_hash: hash,
            by_runner: false,
            trail: None,
            arrived: Timestamp::UNIX_EPOCH.into(),
            first_known: Timestamp::UNIX_EPOCH.into(),
            label: None,
            problem: None,
            sequence: 0,
        };
        self.notes.insert(id, entry);
        if self.notes.len() > 12 {
            self.notes.pop_first();
        }
    }

    /// What a worker does: starts from the stored state, and works until nothing is due.
    fn work(&mut self) -> bool {
        let (now, mut worked) = (self.now, false);
        self.wake = None;
        for simulated in &mut self.jobs {
            simulated.state =
                serde_json::from_str(&serde_json::to_string(&simulated.state).unwrap()).unwrap();
            simulated
                .state
                .observe(&simulated.job, &self.zone, None, now, now);
            loop {
                let notes = self
                    .notes
                    .values()
                    .filter(|_| simulated.job.source.is_some());
                let notes: Vec<_> = notes
                    .map(|entry| Candidate {
                        entry,
                        seen: *self.seen.entry((entry.id, entry.hash)).or_insert(now),
                        due_since: None,
                        matching: Timestamp::MIN..Timestamp::MAX,
                        history: simulated.history.get(&entry.id).cloned(),
                        preview: None,
                        set_aside: None,
                        mark: None,
                        tally: Tally::default(),
                        job_changed: Timestamp::MIN,
                    })
                    .collect();
                let facts = Facts {
                    job: &simulated.job,
                    state: &simulated.state,
                    notes: &notes,
                    upstream: None,
                    failed_at: None,
                    asking: false,
                    settle: Duration::try_from(SETTLE).unwrap(),
                    backlog: 25,
                    zone: &self.zone,
                    now,
                };
                match next_step(&facts) {
                    Step::Rest { until } => {
                        assert!(
                            until.is_none_or(|until| until > now),
                            "it would spin at {now}"
                        );
                        self.wake = earliest(self.wake, until);
                        break;
                    }
                    Step::Run { cause, notes } => {
                        let notes: Vec<_> = notes.iter().map(|note| note.entry.clone()).collect();
                        simulated.run(&cause, &notes, &self.poisoned, now);
                        worked = true;
                    }
                    other => panic!("{other:?} at {now}"),
                }
            }
            simulated.assert_nothing_is_overdue(&self.notes, now);
        }
        worked
    }

    fn stay_up(&mut self, length: SignedDuration) {
        let end = self.now + length;
        for simulated in &mut self.jobs {
            let from = simulated
                .owed
                .last()
                .map_or(self.now, |last| self.now.max(*last));
            let slots = &simulated.slots[simulated.slots.partition_point(|slot| *slot <= from)..];
            simulated
                .owed
                .extend(slots.iter().take_while(|slot| **slot <= end));
        }
        while let Some(wake) = self.wake.filter(|wake| *wake <= end) {
            self.now = wake;
            self.idle_wakes += u32::from(!self.work());
        }
        self.now = end;
        for simulated in &self.jobs {
            simulated.assert_nothing_is_overdue(&self.notes, end);
        }
    }

    /// An outage, or a clock that jumps ahead. The owner may go on editing.
    fn be_down(&mut self, length: SignedDuration, edits: u8) {
        self.now += length / 2;
        (0..edits).for_each(|_| self.edit());
        self.now += length / 2;
        for simulated in &mut self.jobs {
            let window = match simulated.job.catch_up {
                CatchUp::Always => SignedDuration::MAX,
                CatchUp::Never => ON_TIME,
                CatchUp::Within(window) => window.try_into().unwrap(),
            };
            let latest = simulated.slots.iter().rfind(|slot| **slot <= self.now);
            let missed = latest.filter(|slot| simulated.owed.last() < Some(slot));
            simulated
                .owed
                .extend(missed.filter(|slot| self.now.duration_since(**slot) <= window));
        }
    }
}

impl Simulated {
    fn run(&mut self, cause: &Cause, notes: &[Entry], poisoned: &HashSet<Hash>, now: Timestamp) {
        let when = self.job.when();
        self.state.record(&self.job, cause);
        match cause {
            Cause::Slot { at, .. } => {
                assert!(
                    self.slots.binary_search(at).is_ok() && *at <= now,
                    "{when}: {at} is no slot"
                );
                assert!(self.ran.last() < Some(at), "{when}: {at} ran twice");
                self.ran.push(*at);
            }
            Cause::Notes => assert!(self.job.schedule.is_none(), "{when} ran outside its slots"),
            other => assert_eq!(*other, Cause::Retry),
        }
        assert_eq!(
            notes.is_empty(),
            self.job.source.is_none(),
            "{when} ran on nothing"
        );
        for note in notes {
            assert!(
                note.stat.changed.time() + SETTLE <= now,
                "{when} took an unsettled note at {now}"
            );
            let done_before = self.successes.keys().any(|(id, _)| *id == note.id);
            assert!(
                !done_before || self.job.trigger != Trigger::New,
                "{when} took a note twice"
            );
            let fails = poisoned.contains(&note.hash) && !when.contains("one run over");
            let counts = if fails {
                &mut self.failures
            } else {
                &mut self.successes
            };
            let count = counts.entry((note.id, note.hash)).or_default();
            *count += 1;
            let most = if fails {
                3
            } else if self.job.trigger == Trigger::Always {
                17
            } else {
                1
            };
            assert!(*count <= most, "{when} ran {count} times on one content");
            let (standing, attempts) = if fails {
                (Standing::Failed, *count)
            } else {
                (Standing::Done, 0)
            };
            self.history.insert(
                note.id,
                NoteHistory {
                    owner_hash: note.hash,
                    standing,
                    attempts,
                    at: now,
                },
            );
        }
    }

    /// Each note that had settled by its occasion has been tried.
    fn assert_nothing_is_overdue(&self, notes: &BTreeMap<NoteId, Entry>, now: Timestamp) {
        if self.job.source.is_none() {
            return;
        }
        let occasion = match &self.job.schedule {
            None => Some(now),
            Some(_) => self
                .owed
                .iter()
                .copied()
                .rfind(|slot| *slot + SETTLE <= now),
        };
        let Some(occasion) = occasion else {
            return;
        };
        for note in notes
            .values()
            .filter(|note| note.stat.changed.time() + SETTLE <= occasion)
        {
            let history = self.history.get(&note.id);
            let tried = history.is_some_and(|history| match (self.job.trigger, history.standing) {
                (Trigger::New, Standing::Done) => true,
                (Trigger::Always, Standing::Done) => history.at >= occasion,
                _ => history.owner_hash == note.hash,
            });
            assert!(tried, "{} left {note:?} waiting at {now}", self.job.when());
        }
    }
}

#[test]
fn each_slot_and_each_note_is_handled_as_its_job_says() {
    let seeds = std::env::var("VAULTRUN_TEST_YEARS").map_or(1, |years| years.parse().unwrap());
    for seed in 0..seeds {
        let mut world = World::new(seed);
        let end = world.now + SignedDuration::from_hours(365 * 24);
        world.work();
        while world.now < end {
            // From a second to about a day, so that some events fall within `settle` of each other.
            let length = SignedDuration::from_secs(2f64.powf(world.random.f64() * 16.5) as i64);
            world.stay_up(length);
            let length = SignedDuration::from_secs(2 * world.random.i64(1..1 << 17));
            match world.random.u8(..40) {
                0 => world.be_down(length, 3),
                1 => world.be_down(length / 8, 0),
                2 => {
                    // The notes settle first, and the owner rests until the clock has caught up.
                    world.stay_up(SETTLE);
                    let before = world.now;
                    world.now -= length / 16;
                    world.be_down(SignedDuration::ZERO, 0);
                    world.work();
                    world.stay_up(before.duration_since(world.now));
                }
                3..=8 => {}
                _ => world.edit(),
            }
            world.work();
        }
        for Simulated {
            job,
            ran,
            owed,
            successes,
            failures,
            ..
        } in &world.jobs
        {
            match &job.source {
                None => assert_eq!(ran, owed, "seed {seed}: {}", job.when()),
                Some(_) => assert!(
                    ran.iter().all(|slot| owed.contains(slot)),
                    "seed {seed}: {}",
                    job.when()
                ),
            }
            assert!(
                ran.len() + successes.len() > 10,
                "{} hardly ran",
                job.when()
            );
            assert!(!job.runs_at_once() || failures.values().any(|count| *count == 3));
        }
        assert!(
            world.idle_wakes <= 3,
            "seed {seed}: {} wakes found nothing to do",
            world.idle_wakes
        );
    }
}

#[test]
fn a_job_dated_ahead_of_the_clock_earns_no_attempt_before_that_time() {
    let mut world = World::new(0);
    world.edit();
    let entry = world.notes.values().next().unwrap();
    let job_changed = world.now + SignedDuration::from_secs(90);
    let given_up = Candidate {
        entry,
        seen: world.now,
        due_since: None,
        matching: Timestamp::MIN..Timestamp::MAX,
        history: Some(NoteHistory {
            owner_hash: entry.owner_hash,
            standing: Standing::Failed,
            attempts: 3,
            at: world.now,
        }),
        preview: None,
        set_aside: None,
        mark: None,
        tally: Tally::default(),
        job_changed,
    };
    let need = given_up.need(&crate::jobs::job("for-each: Inbox"));
    assert_eq!(need, vaultrun::due::Need::Retry(job_changed));
}
