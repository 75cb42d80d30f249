//! The sources. Nothing is taken from them, and nothing is written to the vault.

use super::{Diagnosis, Finding};
use crate::run::Runner;
use crate::sources;
use crate::vault::VaultPath;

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
    findings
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
