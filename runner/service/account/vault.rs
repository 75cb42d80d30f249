//! What is wrong beyond any one job: files, the config's rules, spending and notifications.

use super::{Account, NAMED, about, in_general, some_of};
use crate::gateway::{CapUse, Notice};
use crate::reports::{AlertEvent, Allowance, StatusLine};
use crate::run::{RunError, house_rules_problem, skill_problems};
use crate::run::{missing_place, missing_places};
use crate::service::installation::{missing_keys, setup_flaws};
use crate::service::round::Round;
use crate::store::{Restore, Unreadable};
use crate::vault::{Kind, VaultPath};

pub(super) fn add(account: &mut Account, round: &Round) -> Result<(), RunError> {
    add_files(account, round)?;
    add_config(account, round);
    add_state(account, round);
    add_setup(account, round);
    add_spending(account, round)?;
    let runner = round.runner;
    for Unreadable { holds, source } in runner.store.unreadable()? {
        let message = format!(
            "a record in the state folder ({source}) could not be read, and was set aside. It held {holds}"
        );
        account.status.problems.push(in_general(
            &message,
            "If this happens again, report it as a bug",
        ));
        account.status.can_dismiss = true;
    }
    let undelivered = runner.notifier.failures(&runner.store)?;
    let undelivered = undelivered
        .iter()
        .map(|message| in_general(message, "Check `notify` in the config"));
    account.status.problems.extend(undelivered);
    Ok(())
}

fn add_setup(account: &mut Account, round: &Round) {
    let (runner, status) = (round.runner, &mut account.status);
    for flaw in setup_flaws(runner).into_iter().chain(missing_keys(runner)) {
        let findings = if flaw.is_problem {
            &mut status.problems
        } else {
            &mut status.warnings
        };
        findings.push(in_general(&flaw.message, &flaw.fix));
    }
}

fn add_state(account: &mut Account, round: &Round) {
    let (runner, warnings) = (round.runner, &mut account.status.warnings);
    if let Some(Restore { at, folder }) = runner.store.last_restore() {
        let at = runner
            .config
            .timezone
            .to_datetime(at)
            .strftime("%Y-%m-%d %H:%M");
        warnings.push(in_general(
            &format!(
                "the state database was damaged or missing on {at}, and was restored from its copy"
            ),
            &format!(
                "Check its disk. To end this warning, remove `{}`",
                folder.display()
            ),
        ));
    }
    if !runner.store.has_copy() {
        warnings.push(in_general(
            "the state database has no copy, so it cannot be restored if it is damaged",
            "Free some space on the state folder's disk; the log gives the cause",
        ));
    }
}

fn add_files(account: &mut Account, round: &Round) -> Result<(), RunError> {
    let Round {
        runner, snapshot, ..
    } = round;
    let status = &mut account.status;
    for rescue in runner.journal.rescues()? {
        let (message, fix) = rescue.explain();
        status.problems.push(about(&rescue.copy, &message, fix));
    }
    // What an enabled job would have to read is work that is not being done.
    let sources = || {
        (round.jobs.valid.iter().filter(|job| job.enabled)).filter_map(|job| job.source.as_ref())
    };
    let is_work = |path: &VaultPath| sources().any(|source| source.covers(path, &path.key()));
    let holds_work = |folder: &VaultPath| folder.join("Note.md").is_ok_and(|note| is_work(&note));

    for folder in runner.catalog.unreadable_folders().into_iter().take(NAMED) {
        let message = format!(
            "the folder {folder} cannot be read, so jobs miss its notes and moves miss its links"
        );
        let findings = if holds_work(&folder) {
            &mut status.problems
        } else {
            &mut status.warnings
        };
        findings.push(in_general(&message, "Check its owner and mode"));
    }
    let (work, others): (Vec<_>, Vec<_>) =
        (runner.catalog.misnamed().into_iter()).partition(|(path, kind)| match kind {
            Kind::Folder => holds_work(path),
            _ => is_work(path),
        });
    for (unseen, findings) in [(work, &mut status.problems), (others, &mut status.warnings)] {
        findings.extend(some_of(unseen, |(path, _)| {
            let message = format!("no job sees {path}, because its name is not UTF-8, or has a backslash or a control character");
            Ok(in_general(&message, "Rename it"))
        })?);
    }
    // What we or the owner wrote may now be there alone.
    let mut copies = runner.catalog.conflict_copies();
    copies.retain(|copy| !copy.is_within(&runner.config.folder));
    status.warnings.extend(some_of(copies, |copy| {
        let message = "this is a conflict copy from sync, and no job sees what it holds";
        Ok(about(
            &copy,
            message,
            "Move what you need into the note, and delete the copy",
        ))
    })?);
    // A job note that cannot be read is among the problems already.
    let jobs = runner.config.folder.join("Jobs").ok();
    let (work, others): (Vec<_>, Vec<_>) = (snapshot.entries().special())
        .filter_map(|entry| Some((&entry.path, entry.problem?)))
        .filter(|(path, _)| !jobs.as_ref().is_some_and(|jobs| path.is_within(jobs)))
        .partition(|(path, _)| is_work(path));
    for (unread, findings) in [(work, &mut status.problems), (others, &mut status.warnings)] {
        findings.extend(some_of(unread, |(path, problem)| {
            Ok(about(path, &format!("this file {problem}"), ""))
        })?);
    }
    let rules = house_rules_problem(runner);
    (status.warnings).extend(rules.map(|message| in_general(&message, "")));
    let skills = skill_problems(runner);
    status.warnings.extend(
        skills
            .iter()
            .take(NAMED)
            .map(|message| in_general(message, "")),
    );
    Ok(())
}

/// A private folder that was renamed or misspelt protects nothing.
fn add_config(account: &mut Account, round: &Round) {
    let (config, snapshot) = (&round.runner.config, round.snapshot);
    // The account of privacy names a rename that the rule follows.
    let private = (config.ceiling.private.iter())
        .filter(|glob| glob.base().and_then(|it| snapshot.renamed(&it)).is_none())
        .filter_map(|glob| missing_place(glob, snapshot));
    let rules = missing_places(&config.ceiling.deny, &config.ceiling.ask, config, snapshot);
    for (key, (cause, fix)) in private.map(|place| ("private", place)).chain(rules) {
        let message = format!("the config's `{key}` names what is not there: {cause}");
        account.status.warnings.push(in_general(&message, &fix));
    }
}

fn add_spending(account: &mut Account, round: &Round) -> Result<(), RunError> {
    let gateway = &round.runner.gateway;
    let standing = gateway.standing(round.now)?;
    let finding = |Notice { message, fix }| StatusLine {
        message,
        fix,
        ..StatusLine::default()
    };
    let allowance = |CapUse { left, cap, .. }| Some(Allowance { left, cap });
    let status = &mut account.status;
    status
        .problems
        .extend(standing.problems().into_iter().map(finding));
    status
        .warnings
        .extend(standing.warnings().into_iter().map(finding));
    for model in round.jobs.named_models(&round.runner.config) {
        match gateway.retirement(model)? {
            Some(gone) if gone.is_past => status.problems.push(finding(gone.notice)),
            Some(going) if going.is_near => status.warnings.push(finding(going.notice)),
            _ => {}
        }
    }
    let quotas = (standing.quotas.iter())
        .map(|quota| in_general(&format!("{}: {}", quota.name, quota.summary()), ""));
    status.warnings.extend(quotas);
    (status.day, status.month) = (
        allowance(standing.budget.day),
        allowance(standing.budget.month),
    );
    for pause in gateway.pauses(round.now)? {
        account.events.push((
            AlertEvent::ProviderPaused {
                provider: pause.provider,
            },
            None,
        ));
    }
    Ok(())
}
