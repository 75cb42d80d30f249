//! The count of work, kept from what the owner did and can see in the vault. It never reads the state.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;

use super::{Life, marks};

/// One line that the owner wrote, which a job owes an answer to.
#[derive(Debug)]
pub struct Owed {
    pub job: &'static str,
    pub mark: String,
    /// The note's name, without its folder.
    pub note: String,
    pub due: Timestamp,
}

#[derive(Default)]
pub struct Tally {
    pub owed: Vec<Owed>,
    /// Days on which the runner looked after the briefing's slot, and whether an answer for each has waited.
    pub briefings: BTreeMap<Date, bool>,
    /// Every mark that the owner has written.
    pub written: Vec<String>,
    pub done: usize,
    pub declined: usize,
    /// How often outstanding work was accounted for by an approval, and by a line in `Status.md`.
    pub in_approvals: usize,
    pub in_status: usize,
}

impl Tally {
    /// The owner has said no to the work that this note shows.
    pub fn decline(&mut self, shown: &str) {
        let (before, shown) = (self.owed.len(), marks(shown));
        self.owed.retain(|owed| !shown.contains(&owed.mark));
        self.declined += before - self.owed.len();
    }
}

impl Life {
    /// Every piece of work that was due is done, waits for a named thing, or is named in `Status.md`.
    pub fn account_for_work(&mut self) {
        let (sandbox, now) = (&self.sandbox, self.now());
        let status = sandbox.status();
        let findings = status
            .split("## Jobs")
            .next()
            .unwrap_or_default()
            .split("## Worth knowing")
            .next()
            .unwrap_or_default();
        let listed = |note: &&String| findings.contains(note.trim_end_matches(".md"));
        let approvals = sandbox.approval_notes();
        let asked: String = approvals
            .iter()
            .filter(listed)
            .map(|note| sandbox.read(note))
            .collect();
        let text = |path: &str| sandbox.try_read(path).unwrap_or_default();
        let is_done = |Owed {
                           job, mark, note, ..
                       }: &Owed| match *job {
            "Triage" => text(&format!("Filed/{note}.md")).contains(mark),
            "Sort" => text(&format!("Sorted/{note}.md")).contains(mark),
            "Answer" => text(&format!("Questions/{note}.md"))
                .lines()
                .any(|line| line.starts_with("answer:") && line.contains(mark)),
            job => text(&format!("{job}.md")).contains(mark),
        };
        // What stops a job as a whole, as opposed to what went wrong with one of its notes.
        let is_held = |job: &str| {
            let about_job = [
                format!("Jobs/{job}|{job}]]"),
                format!("- {job}: "),
                format!("- {job} has "),
            ];
            let holds = |line: &str| {
                about_job.iter().any(|about| line.contains(about)) && !line.contains("its last run")
            };
            findings.contains("Paused")
                || findings.lines().any(holds)
                || status.contains(&format!("> - [[Automation/Jobs/{job}|"))
        };
        let is_named = |Owed { job, note, .. }: &Owed| {
            findings.contains(&format!("|{note}]]: {job}"))
                || (findings.contains(&format!("]]: {job}"))
                    && findings.contains("he same holds for"))
        };

        let tally = &mut self.tally;
        let before = tally.owed.len();
        tally.owed.retain(|owed| !is_done(owed));
        tally.done += before - tally.owed.len();
        for owed in tally.owed.iter().filter(|owed| owed.due <= now) {
            if marks(&asked).contains(&owed.mark) {
                tally.in_approvals += 1;
                continue;
            }
            assert!(
                is_held(owed.job) || is_named(owed),
                "{owed:?} is unaccounted for at {now}:\n{status}"
            );
            let is_off = status.contains(&format!("> - [[Automation/Jobs/{}|", owed.job));
            assert!(
                is_off || !status.contains("Everything is fine"),
                "{owed:?} is not fine:\n{status}"
            );
            tally.in_status += 1;
        }

        // A day that passes while the job is held, or while its answers do not arrive, gets no run.
        let today = jiff::tz::TimeZone::UTC.to_datetime(now).date();
        tally.briefings.retain(|day, has_waited| {
            (*day == today || *has_waited) && !text(&format!("{day}.md")).contains("## Briefing")
        });
        for (day, has_waited) in &mut tally.briefings {
            let is_named = findings.contains(&format!("{day}.md"));
            let has_no_answer = findings.contains("he answer of Briefing has not arrived")
                || findings.contains("Jobs/Briefing|Briefing]]");
            assert!(
                is_named || is_held("Briefing") || (has_no_answer && !*has_waited),
                "the briefing of {day} is unaccounted for at {now}:\n{status}"
            );
            *has_waited |= is_named;
        }
    }

    /// No private text was sent, nothing of the owner's is lost, and no content was paid for twice.
    pub fn check_promises(&self) {
        let provider = self.provider.lock().unwrap();
        assert_eq!(provider.leaks.first(), None);
        let twice: Vec<_> = provider
            .answered
            .iter()
            .filter(|(_, times)| **times > 1)
            .collect();
        assert!(twice.is_empty(), "paid for twice: {twice:?}");

        let files = crate::support::files_below(&self.sandbox.vault());
        let (mut all, mut owners) = (String::new(), String::new());
        for (path, content) in files.iter().filter(|(path, _)| !path.starts_with('.')) {
            all += &String::from_utf8_lossy(content);
            if !path.starts_with("Automation/") {
                owners += &String::from_utf8_lossy(content);
            }
        }
        assert!(!all.contains("[[private-"), "a placeholder is on the disk");
        let lines = self.tally.written.iter().map(|mark| format!("Line {mark}"));
        for text in lines.chain(provider.typed.iter().cloned()) {
            assert!(owners.contains(&text), "`{text}` is lost");
        }
    }
}
