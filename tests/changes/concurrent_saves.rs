//! An editor that saves while the journal writes the same note loses no line.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use vaultrun::changes::{Authority, JournalError};

use super::rig::{Rig, append, path};
use crate::support::{Sandbox, files_below, wait_for, wait_until};

const RUNNER_LINES: usize = 8;

/// Returns the note, once it is checked to hold each of the editor's lines once.
fn edit_while_saving(save: fn(&Path, &str)) -> String {
    let rig = Rig::with(&[("Note.md", "start\n")]);
    let plans: Vec<_> = (0..RUNNER_LINES)
        .map(|line| {
            rig.plan(|draft| draft.edit(&path("Note.md"), append(&format!("runner {line}"))))
        })
        .collect();
    let done = AtomicBool::new(false);
    let saved = thread::scope(|scope| {
        let editor = scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(1);
            let lines = (0..3000)
                .map(|line| format!("editor {line}\n"))
                .take_while(|_| !done.load(Ordering::Relaxed));
            let saved = lines.inspect(|line| {
                save(&rig.vault().join("Note.md"), line);
                thread::sleep(Duration::from_micros(random.u64(..20_000)));
            });
            saved.collect::<String>()
        });
        for (key, plan) in plans.iter().enumerate() {
            wait_for("a gap between saves", || {
                match rig
                    .journal
                    .apply(plan, Authority::Policy(&rig.policy), &key.to_string())
                {
                    Err(JournalError::Busy(_) | JournalError::Emptied { .. }) => None,
                    result => Some(result.unwrap()),
                }
            });
        }
        done.store(true, Ordering::Relaxed);
        editor.join().unwrap()
    });
    let note = rig.read("Note.md");
    for line in saved.split_inclusive('\n') {
        assert_eq!(note.matches(line).count(), 1, "{line}");
    }
    let left: Vec<_> = files_below(&rig.vault()).into_keys().collect();
    assert_eq!(
        left.len(),
        1 + rig.journal.rescues().unwrap().len(),
        "{left:?}"
    );
    note
}

#[test]
fn an_editor_that_appends_keeps_its_lines_and_so_do_we() {
    let note = edit_while_saving(|file, line| {
        File::options()
            .append(true)
            .open(file)
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap()
    });
    assert_eq!(note.matches("runner").count(), RUNNER_LINES, "{note}");
}

/// Such an editor can save over our line. That is its owner's doing, and only theirs must stay.
#[test]
fn an_editor_that_rewrites_in_place_keeps_its_lines() {
    edit_while_saving(|file, line| {
        fs::write(file, fs::read_to_string(file).unwrap() + line).unwrap()
    });
}

#[test]
fn an_editor_that_saves_by_rename_keeps_its_lines() {
    edit_while_saving(|file, line| {
        let staged = file.with_file_name(".Note.swap");
        fs::write(&staged, fs::read_to_string(file).unwrap() + line).unwrap();
        fs::rename(staged, file).unwrap();
    });
}

#[test]
fn the_service_files_notes_into_a_log_that_is_being_typed_in() {
    let sandbox = Sandbox::new();
    let job = r#"{% set _ = edit(path="Log.md", new="runner " ~ note.path) %}"#;
    sandbox.write("Log.md", "start\n").job(
        "Log",
        "model: none\npermission: vault\nfor-each: Inbox",
        job,
    );
    let mut service = sandbox.watch();
    let (mut typed, mut filed) = (0, 0);
    wait_until("five notes to be filed", || {
        let mut log = File::options()
            .append(true)
            .open(sandbox.vault().join("Log.md"))
            .unwrap();
        log.write_all(format!("editor {typed}\n").as_bytes())
            .unwrap();
        typed += 1;
        if sandbox.read("Log.md").matches("runner").count() == filed {
            filed += 1;
            sandbox.write(&format!("Inbox/{filed}.md"), filed.to_string());
        }
        filed > 5
    });
    assert!(service.stop().success());
    let log = sandbox.read("Log.md");
    let kept = log
        .lines()
        .filter_map(|line| line.strip_prefix("editor ")?.parse::<usize>().ok());
    assert!(kept.eq(0..typed), "{log}");
    assert!(
        (1..=5).all(|note| log.matches(&format!("runner Inbox/{note}.md")).count() == 1),
        "{log}"
    );
}
