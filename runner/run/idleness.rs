//! Tells from a run's calls, whatever its answer says, whether it did what its job is for.

use crate::agent::Outcome;
use crate::jobs::Job;
use crate::passes::Idleness;
use crate::policy::Level;
use crate::tools::Toolbox;

pub(super) fn of(outcome: &Outcome, job: &Job, toolbox: &Toolbox) -> Option<Idleness> {
    // With the default tools and permission, a job on no note in particular is as likely a question.
    let is_meant_to_write =
        job.tools.is_some() || toolbox.about.is_some() || job.level > Level::Ask;
    let is_for_changes = !job.delivers_answer() && toolbox.offers_writing() && is_meant_to_write;
    if outcome.every_call_failed {
        Some(Idleness::CallsFailed)
    } else if outcome.only_talked {
        Some(Idleness::OnlyTalked)
    } else {
        (is_for_changes && !toolbox.has_changed_anything()).then_some(Idleness::NoChange)
    }
}
