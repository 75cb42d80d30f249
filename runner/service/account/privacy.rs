//! What is protected although no rule names it, and how to release it.

use std::collections::BTreeMap;

use super::{Account, about, in_general};
use crate::catalog::{Entry, Label, RELEASE_PROPERTY, Secrecy};
use crate::policy::{Level, Policy};
use crate::run::RunError;
use crate::service::round::Round;

/// The owner can release only those that are named.
const NAMED_HELD: usize = 500;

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
        let now = match snapshot.folders().binary_search(&rename.to) {
            Ok(_) => Some(rename.to.clone()),
            Err(_) => snapshot.renamed(&rename.to),
        };
        if let Some(now) = now.filter(|now| *now != rename.from && policies.iter().any(lapses)) {
            let message = format!(
                "the folder `{}` has been renamed `{now}`, so its `private`, `deny` and `ask` rules hold there too",
                rename.from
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
            let secrecy = privacy.why(snapshot, entry);
            let cause = match &secrecy {
                Some(Secrecy::Conflict) => "has a conflict copy that is marked private".to_owned(),
                Some(Secrecy::EditedAt(path)) => {
                    format!("was changed at `{path}` after its release")
                }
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
            unnamed.insert(&entry.path, (entry.arrived, cause, release(entry, secrecy)));
        }
    }
    let mut unnamed = Vec::from_iter(unnamed);
    unnamed.sort_by_key(|(_, (arrived, ..))| std::cmp::Reverse(*arrived));
    let more = unnamed.len().saturating_sub(NAMED_HELD);
    let named = unnamed.into_iter().take(NAMED_HELD);
    warnings.extend(named.map(|(path, (_, cause, fix))| {
        about(
            path,
            &format!("this is kept private, since it {cause}"),
            &fix,
        )
    }));
    if more > 0 {
        warnings.push(in_general(
            &format!("{more} more files are kept private"),
            "",
        ));
    }
    Ok(())
}

fn release(entry: &Entry, secrecy: Option<Secrecy>) -> String {
    match secrecy {
        Some(Secrecy::Conflict) => "Mark it too, or delete that copy".to_owned(),
        Some(Secrecy::CopyOf(path)) if entry.label == Some(Label::Released) => {
            format!("To release it, take `{RELEASE_PROPERTY}` off `{path}`")
        }
        Some(Secrecy::EditedAt(_)) => format!(
            "To release it again, take `{RELEASE_PROPERTY}` off, and put it back when this line says so"
        ),
        _ if entry.path.is_note() => {
            format!("To release it, give it the property `{RELEASE_PROPERTY}: true`")
        }
        _ => format!("To release it, link to it from a note with `{RELEASE_PROPERTY}: true`"),
    }
}
