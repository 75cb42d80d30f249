//! The sources that fail, and the arrivals that cannot be taken in.

use std::collections::{BTreeMap, BTreeSet};

use super::{Account, NAMED, in_general, some_of};
use crate::run::RunError;
use crate::service::round::Round;
use crate::sources::{self, Parcel, SourceLabel};

pub(super) fn add(account: &mut Account, round: &Round) -> Result<(), RunError> {
    let (runner, status) = (round.runner, &mut account.status);
    let memos = runner.mailbox.memos();
    let mut failing = sources::labels(&runner.config);
    failing.retain(|source| memos.trouble(source.id).is_some());
    status
        .problems
        .extend(some_of(failing, |SourceLabel { id, key, name }| {
            let cause = memos.trouble(id).unwrap_or_default();
            let again = match key {
                "calendars" => "It is tried again when a job or `doctor` reads it",
                _ => "It is tried again",
            };
            let fix = format!("{again}. If this lasts, check `{key}` in the config");
            Ok(in_general(&format!("{name} failed: {cause}"), &fix))
        })?);
    let (arrivals, damaged) = runner.mailbox.waiting();
    let mut called = BTreeSet::new();
    for arrival in &arrivals {
        match (&arrival.parcel, &arrival.held) {
            (Parcel::Job(_), Some(_)) => status.can_dismiss = true,
            (Parcel::Job(call), None) => _ = called.insert(&call.job),
            _ => {}
        }
    }
    let waits = |job| format!("{job} has been called by HTTP, and the call waits for its turn");
    status.waiting.extend(called.into_iter().map(waits));
    let mut held = BTreeMap::<_, usize>::new();
    for cause in arrivals.iter().flat_map(|arrival| &arrival.held) {
        *held.entry(cause).or_default() += 1;
    }
    for (cause, count) in held.into_iter().take(NAMED) {
        let message = match count {
            1 => format!("something that has arrived is held up: {cause}"),
            _ => format!("{count} things that have arrived are held up: {cause}"),
        };
        let fix = "All is kept in the state folder until that is mended";
        status.problems.push(in_general(&message, fix));
    }
    for file in damaged.iter().take(NAMED) {
        let message = format!(
            "something that has arrived cannot be read: {}",
            file.display()
        );
        let fix = "Take from that file what you need, and remove it";
        status.problems.push(in_general(&message, fix));
    }
    Ok(())
}
