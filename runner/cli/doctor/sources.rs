//! The sources. Nothing is taken from them, and nothing is written to the vault.

use std::io::ErrorKind;
use std::net::TcpListener;

use super::{Diagnosis, Finding};
use crate::changes::View;
use crate::config::ListenSettings;
use crate::policy::Level;
use crate::providers::Key;
use crate::run::Runner;
use crate::tools::Calendars;
use crate::vault::VaultPath;
use crate::{service, sources};

const SHORTEST_TOKEN: usize = 16;

pub(super) async fn examine(runner: &Runner) -> Vec<Finding> {
    let (config, mut findings) = (&runner.config, Vec::new());
    for replies in config.outside.notify.iter().flat_map(|to| &to.replies) {
        let found = sources::probe_replies(replies).await;
        let found = found.map(|()| "they can be read".to_owned());
        findings.push(finding("replies", replies.host(), "notify", found));
    }
    match &config.sources.capture {
        Some(capture) => findings.push(examine_folder(runner, &capture.folder)),
        None if runner.notifier.takes_replies() => findings.push(
            Diagnosis::Warning
                .on(
                    "capture",
                    "buttons work, but a message has no folder to go to",
                )
                .fix("Set `capture` in the config."),
        ),
        None => {}
    }
    if let Some(listen) = &config.sources.listen {
        findings.push(examine_listener(runner, listen));
    }
    for (number, feed) in (1..).zip(&config.sources.feeds) {
        let found = sources::probe_feed(feed, &runner.mailbox).await;
        let found = found.map(|items| format!("it can be read; items: {items}"));
        // Many feeds may share a host, and the rest of an address is a secret.
        let name = format!("{number} ({})", feed.host());
        findings.push(finding("feed", &name, "feeds", found));
    }
    let view = View::new(
        runner.vault.clone(),
        runner.catalog.snapshot(),
        runner.policy_at(Level::ReadOnly),
    );
    for (name, place) in &config.outside.calendars {
        let found =
            Calendars::read(place, &runner.outside.web, &view, &runner.mailbox.memos()).await;
        let found =
            found.map(|calendar| format!("it can be read; entries: {}", calendar.entries()));
        findings.push(finding("calendar", name, "calendars", found));
    }
    findings
}

fn examine_listener(runner: &Runner, listen: &ListenSettings) -> Finding {
    let address = listen.address.to_string();
    let found = Key::token(&listen.key).and_then(|token| {
        let is_ours = || service::probe(&runner.locations.state).healthy;
        match TcpListener::bind(listen.address) {
            Ok(_) => Ok((token, "`watch` can listen there")),
            Err(error) if error.kind() == ErrorKind::AddrInUse && is_ours() => {
                let trouble = runner
                    .mailbox
                    .memos()
                    .trouble(sources::listener_id(listen.address));
                trouble.map_or(Ok((token, "`watch` listens there")), Err)
            }
            Err(error) => Err(error.to_string()),
        }
    });
    match found {
        Ok((token, _)) if token.expose().len() < SHORTEST_TOKEN => Diagnosis::Warning
            .on(
                format!("listen:{address}"),
                "its token is short enough to guess",
            )
            .fix(format!("Use {SHORTEST_TOKEN} random characters or more.")),
        found => finding(
            "listen",
            &address,
            "listen",
            found.map(|(_, it)| it.to_owned()),
        ),
    }
}

fn examine_folder(runner: &Runner, folder: &VaultPath) -> Finding {
    let place = runner.vault.root().join(folder.as_str());
    let nearest = place.ancestors().find(|it| it.exists()).unwrap_or(&place);
    let found = match rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK) {
        Ok(()) if nearest.is_dir() => Ok("messages can be written there".to_owned()),
        Ok(()) => Err("a file is in the folder's way".to_owned()),
        Err(error) => Err(format!("the folder cannot be written: {error}")),
    };
    finding("capture", folder.as_str(), "capture", found)
}

fn finding(kind: &str, name: &str, key: &str, found: Result<String, String>) -> Finding {
    let subject = format!("{kind}:{name}");
    match found {
        Ok(found) => Diagnosis::Ok.on(subject, found),
        Err(cause) => Diagnosis::Failed
            .on(subject, cause)
            .fix(format!("Check `{key}` in the config.")),
    }
}
