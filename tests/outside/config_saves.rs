//! A config that is saved in place is empty for a while, and its restrictions hold meanwhile.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::rig::{model_calling, sandbox_with};
use crate::support::*;

#[test]
fn watch_does_nothing_while_the_config_is_empty_however_long_the_save_takes() {
    let model = model_calling(&[]);
    let sandbox = sandbox_with(&model, json!({"private": ["Journal"]}));
    sandbox
        .job("Read", "for-each: [Inbox, Journal]", "Read it.")
        .write("Journal/Day.md", "secret");
    let watch = sandbox.watch();
    wait_until("the first round", || !sandbox.status().is_empty());
    let saved = fs::read(sandbox.config()).unwrap();
    fs::write(sandbox.config(), "").unwrap();
    wait_until("the status", || {
        sandbox.status().contains("has become empty")
    });
    assert_lacks(&watch.log(), "the config has changed");

    fs::write(sandbox.config(), saved).unwrap();
    sandbox.write("Inbox/a.md", "open");
    wait_until("the run", || sandbox.run_notes().len() == 1);
    assert_eq!(model.count(), 1);
    assert_lacks(&model.chats()[0].prompt(), "secret");
}

#[test]
fn a_command_that_starts_during_a_save_reads_the_saved_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.yaml");
    // Ahead of the clock, so that it counts as just emptied however slow the machine is.
    let just_now = SystemTime::now() + Duration::from_secs(60);
    fs::File::create(&path)
        .unwrap()
        .set_modified(just_now)
        .unwrap();
    let config = std::thread::scope(|scope| {
        let loading = scope.spawn(|| vaultrun::config::Config::load(Some(&path)).unwrap());
        std::thread::sleep(Duration::from_millis(50));
        fs::write(&path, "private: [Journal]").unwrap();
        loading.join().unwrap()
    });
    assert_eq!(config.ceiling.private.len(), 1);
}
