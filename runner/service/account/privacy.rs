//! What is protected although no rule names it, and how to release it.

use std::collections::BTreeMap;

use super::{Account, about, in_general, some_of};
use crate::catalog::{RELEASE_PROPERTY, Secrecy};
use crate::policy::{Level, Policy};
use crate::run::RunError;
use crate::service::round::Round;

pub(super) fn add(account: &mut Account, round: &Round) -> Result<(), RunError> {
    let Round {
        runner, snapshot, ..
    } = round;
    let jobs = round.jobs.valid.iter().filter(|job| job.enabled);
    let mut policies = vec![runner.policy_at(Level::ReadOnly)];
    policies.extend(jobs.map(|job| runner.policy(job)));
    let warnings = &mut account.status.warnings;

    for rename in snapshot.folder_renames() {
        let lapses = |policy: &std::sync::Arc<Policy>| policy.relies_on(rename);
        if snapshot.folders().binary_search(&rename.to).is_ok() && policies.iter().any(lapses) {
            let message = format!(
                "the folder `{}` has been renamed `{}`, so its `private`, `deny` and `ask` rules hold there too",
                rename.from, rename.to
            );
            warnings.push(in_general(
                &message,
                "Write the new name in those rules, or remove them",
            ));
        }
    }

    policies.sort_by_cached_key(|policy| format!("{:?}", policy.hidden()));
    policies.dedup_by(|one, other| one.hidden() == other.hidden());
    let mut unnamed = BTreeMap::new();
    for policy in policies {
        let privacy = snapshot.privacy(&policy);
        let entries = snapshot
            .entries()
            .iter()
            .take_while(|_| privacy.hides_anything());
        for entry in entries.filter(|entry| !policy.is_runner_folder(&entry.path)) {
            let cause = match privacy.why(snapshot, entry) {
                Some(Secrecy::MovedFrom(path)) => format!("was moved here from `{path}`"),
                Some(Secrecy::CopyOf(path)) => format!("holds most of what is or was in `{path}`"),
                Some(Secrecy::Report) => {
                    "is one of the runner's notes, which may quote a private one".to_owned()
                }
                Some(Secrecy::Unknown) => {
                    let message =
                        "every note counts as private, since the state database cannot be read";
                    account
                        .status
                        .problems
                        .push(in_general(message, "Run `vaultrun doctor`"));
                    return Ok(());
                }
                Some(Secrecy::Place | Secrecy::Label | Secrecy::Attached) | None => continue,
            };
            unnamed.insert(&entry.path, (entry.arrived, cause));
        }
    }
    let mut unnamed = Vec::from_iter(unnamed);
    unnamed.sort_by_key(|(_, (arrived, _))| std::cmp::Reverse(*arrived));
    warnings.extend(some_of(unnamed, |(path, (_, cause))| {
        let fix = match path.is_note() {
            true => format!("To release it, give it the property `{RELEASE_PROPERTY}: true`"),
            false => {
                format!("To release it, link to it from a note with `{RELEASE_PROPERTY}: true`")
            }
        };
        Ok(about(
            path,
            &format!("this is kept private, since it {cause}"),
            &fix,
        ))
    })?);
    Ok(())
}
