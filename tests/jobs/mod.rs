//! Job notes, the config file, schedules and the `where` language, through the library.

mod config_files;
mod documented;
mod fill_keys;
mod job_files;
mod schedules;
mod selectors;

use crate::support::seeded;

use vaultrun::catalog::NoteId;
use vaultrun::config::Problem;
use vaultrun::jobs::Job;

pub fn parse_note(text: &str) -> Result<Job, Vec<Problem>> {
    Job::parse(NoteId(1), &"Automation/Jobs/Test.md".parse().unwrap(), text)
}

#[track_caller]
pub fn job(keys: &str) -> Job {
    parse_note(&format!("---\n{keys}\n---\nDo it.\n")).unwrap_or_else(|e| panic!("{keys}: {e:#?}"))
}
