//! What the owner does: writes, answers, undoes, and tinkers with jobs.

use jiff::{SignedDuration, Timestamp};

use super::tally::Owed;
use super::{JOBS, Life, SECRET};

const STATUS: &str = "Automation/Status.md";
const SOURCES: [(&str, &str); 5] = [
    ("Triage", "Inbox"),
    ("Sort", "Captures"),
    ("Answer", "Questions"),
    ("Digest", "Notes"),
    ("Actions", "Meetings"),
];

impl Life {
    pub fn write_note(&mut self) {
        let (job, folder) = self.pick(&SOURCES);
        let (note, mark) = (
            format!("Note {}", self.tally.written.len()),
            self.new_mark(),
        );
        // A move that no model speaks of shows only the note's name.
        let note = if job == "Sort" {
            format!("Note {mark}")
        } else {
            note
        };
        let diary = self.pick_file("Journal").filter(|_| self.random.bool());
        let link = diary.map(|path| {
            format!(
                " [[{}]]",
                path.trim_start_matches("Journal/").trim_end_matches(".md")
            )
        });
        let properties = if job == "Answer" {
            "---\nsummary:\n---\n"
        } else {
            ""
        };
        self.sandbox.write(
            &format!("{folder}/{note}.md"),
            format!("{properties}Line {mark}{}\n", link.unwrap_or_default()),
        );
        self.owe(job, mark, note);
    }

    /// Not in the inboxes, whose jobs take each note once.
    pub fn add_line(&mut self) {
        let (job, folder) = self.pick(&SOURCES[2..]);
        if let Some(path) = self
            .pick_file(folder)
            .filter(|path| path.contains("/Note "))
        {
            let mark = self.new_mark();
            self.sandbox
                .write(&path, self.sandbox.read(&path) + &format!("Line {mark}\n"));
            self.owe(
                job,
                mark,
                path[folder.len() + 1..].trim_end_matches(".md").to_owned(),
            );
        }
    }

    pub fn write_diary(&mut self) {
        let words: Vec<String> = (0..40)
            .map(|_| (0..6).map(|_| self.random.lowercase()).collect())
            .collect();
        let text = format!("{SECRET} {}\n", words.join(" "));
        self.sandbox
            .write(&format!("Journal/{SECRET}{}.md", words[0]), text);
    }

    pub fn open_daily_note(&mut self) {
        let path = format!("{}.md", self.today());
        if !self.sandbox.exists(&path) {
            self.sandbox.write(&path, format!("# {}\n", self.today()));
        }
    }

    pub fn answer_approvals(&mut self) {
        for note in self.files_in("Automation/Approvals") {
            let text = self.sandbox.read(&note);
            match self.random.u8(..10) {
                _ if !text.contains("- [ ] Approve") || !text.contains("- [ ] Reject") => {}
                0 => {
                    self.tally.decline(&text);
                    self.sandbox.tick(&note, "Reject");
                }
                1 => {
                    self.tally.decline(&text);
                    self.sandbox.remove(&note);
                }
                2 | 3 => {}
                _ => {
                    self.sandbox.tick(&note, "Approve");
                }
            }
        }
    }

    pub fn undo_a_run(&mut self) {
        let Some(note) = self.pick_file("Automation/Runs") else {
            return;
        };
        let text = self.sandbox.read(&note);
        let in_log = text.split("\n\n> [!").find_map(|entry| {
            let id = entry.lines().next()?.split('`').nth(1)?;
            Some((entry, "run_undo_id:\n", format!("run_undo_id: {id}\n")))
        });
        let (shown, old, new) = (in_log.filter(|_| text.contains("run_log:"))).unwrap_or((
            &text,
            "run_undo: false",
            "run_undo: true".to_owned(),
        ));
        if text.contains(old) {
            self.tally.decline(shown);
            if shown.contains("**Briefing ") {
                self.tally.briefings.clear();
            }
            self.sandbox.replace(&note, old, &new);
        }
    }

    /// Rewords a job, breaks it, or switches it off. Whatever was wrong before is mended.
    pub fn edit_a_job(&mut self) {
        self.mend_jobs();
        let (name, ..) = self.pick(&JOBS);
        let path = format!("Automation/Jobs/{name}.md");
        match self.random.u8(..4) {
            0 => self
                .sandbox
                .replace(&path, "---\n", "---\npermision: ask\n"),
            1 => self
                .sandbox
                .replace(&path, "---\n", "---\nenabled: false\n"),
            _ => self
                .sandbox
                .write(&path, self.sandbox.read(&path) + "Be brief.\n"),
        };
    }

    pub fn mend_jobs(&mut self) {
        for (name, keys, _) in JOBS {
            let path = format!("Automation/Jobs/{name}.md");
            let text = self.sandbox.read(&path);
            let mended = text
                .replace("permision: ask\n", "")
                .replace("enabled: false\n", "");
            if mended != text {
                self.sandbox.write(&path, mended);
            }
            // A scheduled job that is switched on waits for its next slot.
            if text.contains("enabled: false") && keys.contains("schedule") {
                let due = self.next_slot();
                self.tally
                    .owed
                    .iter_mut()
                    .filter(|owed| owed.job == name)
                    .for_each(|owed| owed.due = due);
                if name == "Briefing" {
                    self.tally.briefings.clear();
                    self.briefs_from = due;
                }
            }
        }
        self.set_status_box("run_paused", false);
    }

    pub fn pause(&mut self) {
        self.set_status_box("run_paused", true);
    }

    /// Reads `Status.md`, and does what it says.
    pub fn heed_status(&mut self) {
        self.mend_jobs();
        let status = self.sandbox.status();
        for (name, ..) in JOBS
            .iter()
            .filter(|(name, ..)| status.contains(&format!("]]: {name} ")))
        {
            let path = format!("Automation/Jobs/{name}.md");
            self.sandbox
                .write(&path, self.sandbox.read(&path) + "Try again.\n");
        }
        if self.set_status_box("run_dismiss", true) {
            let today = self.today();
            self.tally
                .briefings
                .retain(|day, has_waited| *day == today && *has_waited);
            self.briefs_from = self.next_slot();
        }
    }

    fn set_status_box(&self, name: &str, value: bool) -> bool {
        let (text, old) = (self.sandbox.status(), format!("{name}: {}", !value));
        text.contains(&old)
            && self
                .sandbox
                .replace(STATUS, &old, &format!("{name}: {value}"))
                .exists(STATUS)
    }

    fn new_mark(&mut self) -> String {
        self.tally
            .written
            .push(format!("mk{}x", self.tally.written.len()));
        self.tally.written.last().unwrap().clone()
    }

    fn owe(&mut self, job: &'static str, mark: String, note: String) {
        let due = if matches!(job, "Digest" | "Actions") {
            self.next_slot()
        } else {
            self.now()
        };
        // A note that changes after a slot goes to the next as a whole.
        let of_note = self.tally.owed.iter_mut().filter(|owed| owed.note == note);
        of_note.for_each(|owed| owed.due = due);
        self.tally.owed.push(Owed {
            job,
            mark,
            note,
            due,
        });
    }

    /// Every schedule here is daily at 07:00, and the owner is never up in the hour before.
    pub fn next_slot(&self) -> Timestamp {
        let today: Timestamp = format!("{}T07:00Z", self.today()).parse().unwrap();
        today + SignedDuration::from_hours(if today > self.now() { 0 } else { 24 })
    }
}
