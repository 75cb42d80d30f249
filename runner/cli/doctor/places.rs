//! The vault and the state folder: rights, owners, mounts and space.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, access, statvfs};
use rustix::process::{getegid, geteuid};

use super::{Diagnosis, Finding};
use crate::service::{FileSystem, in_container};
use crate::store::Store;
use crate::vault::{Listing, Vault, VaultError, VaultPath};

const LITTLE_SPACE_MB: u64 = 200;

pub(super) fn vault(root: &Path, own_folder: &VaultPath) -> Vec<Finding> {
    let (vault, listing) = match Vault::open(root)
        .and_then(|vault| vault.walk().map(|listing| (vault, listing)))
    {
        Ok(opened) => opened,
        Err(error) => return vec![Diagnosis::Failed.on("vault", error).fix(as_its_owner(root))],
    };
    let system = FileSystem::of(root);
    let notes = listing
        .files
        .iter()
        .filter(|(path, _)| path.is_note())
        .count();
    let mut findings = vec![match try_writing(&vault, own_folder) {
        Ok(()) => Diagnosis::Ok.on(
            "vault",
            format!(
                "{} is writable{}; notes: {notes}",
                root.display(),
                on(&system)
            ),
        ),
        Err(error) => {
            let refusing = Some(root.join(own_folder.as_str())).filter(|it| it.exists());
            let owner = as_its_owner(refusing.as_deref().unwrap_or(root));
            Diagnosis::Failed
                .on("vault", error)
                .fix(format!("Mount it read-write. {owner}"))
        }
    }];
    if listing.files.is_empty() && !in_container() {
        findings.push(
            Diagnosis::Warning
                .on("vault", "it is empty")
                .fix("If it should hold notes, check that it is mounted."),
        );
    }
    if system.is_some_and(|system| system.is_shared()) {
        let message =
            "changes on this mount may raise no file events, so they are noticed only by polling";
        findings.push(Diagnosis::Warning.on("vault", message));
    }
    findings.extend(out_of_reach(root, &listing));
    // A container is told which of its settings to change.
    findings.extend(strangers_files(root).filter(|_| !in_container()));
    findings.extend(little_space("vault", root));
    findings
}

/// `Err` if nothing that needs the state can be tested.
pub(super) fn state(folder: &Path) -> Result<Vec<Finding>, Finding> {
    Store::open(folder)
        .and_then(|store| store.write(|_| Ok(())).and_then(|()| store.check()))
        .map_err(|error| Diagnosis::Failed.on("state", error))?;
    let system = FileSystem::of(folder);
    let mut findings = vec![Diagnosis::Ok.on(
        "state",
        format!("{} is writable{}", folder.display(), on(&system)),
    )];
    let risk = system.and_then(|system| match (system.is_shared(), system.is_fleeting()) {
        (true, _) => Some("SQLite is not safe on a network or FUSE mount"),
        (_, true) => Some("it is in memory or in a container's own layer; the ledger and undo would be lost with that"),
        _ => None,
    });
    findings.extend(risk.filter(|_| !in_container()).map(|risk| {
        Diagnosis::Warning
            .on("state", risk)
            .fix("Point --state at a local disk or a volume.")
    }));
    findings.extend(little_space("state", folder));
    Ok(findings)
}

/// The steps of a real change, on two hidden files of our own.
fn try_writing(vault: &Vault, own_folder: &VaultPath) -> Result<(), VaultError> {
    let folder = if vault.spot(own_folder).exists()? {
        own_folder.as_str()
    } else {
        ""
    };
    let [old, new] = ["old", "new"]
        .map(|name| vault.scratch(folder, &format!("doctor-{}-{name}", std::process::id())));
    let tried = (old.create_durably(&b"old"[..], None))
        .and_then(|()| new.create_durably(&b"new"[..], Some(&old)))
        .and_then(|()| new.exchange(&old));
    let removed = old.remove().and(new.remove());
    tried.and(removed)
}

fn out_of_reach(root: &Path, listing: &Listing) -> Vec<Finding> {
    let denied = |path: &&VaultPath, wanted| access(root.join(path.as_str()), wanted).is_err();
    let files = listing.files.iter().map(|(path, _)| path);
    let groups: [(&str, Vec<&VaultPath>); 3] = [
        (
            "cannot be read",
            listing
                .unreadable
                .iter()
                .chain(files.clone().filter(|path| denied(path, Access::READ_OK)))
                .collect(),
        ),
        (
            "cannot be written to",
            listing
                .folders
                .iter()
                .filter(|path| denied(path, Access::WRITE_OK))
                .collect(),
        ),
        (
            "cannot be changed",
            files
                .filter(|path| path.is_note() && denied(path, Access::WRITE_OK))
                .collect(),
        ),
    ];
    let finding = |(trouble, paths): (&str, Vec<&VaultPath>)| {
        let first = paths.first()?;
        let more = if paths.len() > 1 {
            format!(" and {} more", paths.len() - 1)
        } else {
            String::new()
        };
        Some(
            Diagnosis::Warning
                .on("vault", format!("{first}{more} {trouble}"))
                .fix(as_its_owner(&root.join(first.as_str()))),
        )
    };
    groups.into_iter().filter_map(finding).collect()
}

/// Root hands what it creates to the folder's owner; no other user can.
fn strangers_files(root: &Path) -> Option<Finding> {
    let (owner, user) = (root.metadata().ok()?.uid(), geteuid());
    let message = format!(
        "it belongs to user {owner}, but new notes will belong to user {}, which can stop a sync tool",
        user.as_raw()
    );
    (!user.is_root() && user.as_raw() != owner).then(|| {
        Diagnosis::Warning
            .on("vault", message)
            .fix(as_its_owner(root))
    })
}

fn as_its_owner(path: &Path) -> String {
    let us = (geteuid().as_raw(), getegid().as_raw());
    match path.metadata().map(|found| (found.uid(), found.gid())) {
        Ok((user, group)) if user != us.0 => format!(
            "Run vaultrun as its owner, {user}:{group}, not as {}:{}.",
            us.0, us.1
        ),
        _ => "Check its permissions.".into(),
    }
}

fn little_space(subject: &str, folder: &Path) -> Option<Finding> {
    // Some mounts report no size at all.
    let space = statvfs(folder).ok().filter(|space| space.f_blocks > 0)?;
    let free = space.f_bavail.saturating_mul(space.f_frsize) / 1_000_000;
    (free < LITTLE_SPACE_MB)
        .then(|| Diagnosis::Warning.on(subject, format!("its disk has only {free} MB free")))
}

fn on(system: &Option<FileSystem>) -> String {
    system
        .as_ref()
        .map(|system| format!(", on {}", system.0))
        .unwrap_or_default()
}
