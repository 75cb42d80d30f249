//! Whenever the real program dies or its disk fails, a plan ends up wholly applied or wholly
//! absent, and is never applied twice.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use super::rig::wrapped;
use crate::support::{Finished, Running, Sandbox, assert_has, files_below};

type Files = BTreeMap<String, Vec<u8>>;

/// One of each kind of step: replace, rename with repairs, new folders, create, remove, and a
/// rename onto a name that has just been vacated.
const PLAN: &str = r#"
{% set _ = edit(path="Log.md", new="- filed") %}
{% set _ = edit(path="Inbox/A.md", new="seen") %}
{% set _ = move(from="Inbox/A.md", to="Notes/Deep/B.md") %}
{% set _ = create(path="Notes/New.md", content="new") %}
{% set _ = delete(path="Old.md") %}
{% set _ = move(from="Spare.md", to="Old.md") %}"#;

const NO_RENAMEAT2: &str = "renameat2:error=EINVAL";
const NO_HARD_LINKS: &str = "linkat:error=EPERM";

/// A vault with that plan waiting for approval, which can be set back to that moment.
struct Pending {
    sandbox: Sandbox,
    approval: String,
    saved: Files,
    before: Files,
    after: Files,
}

#[derive(Debug, Default)]
struct Tally {
    absent: usize,
    applied: usize,
    /// Caught between the first rename and the last.
    torn: usize,
}

impl Pending {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        for (path, text) in [
            ("Log.md", "log\n"),
            ("Inbox/A.md", "a\n"),
            ("Index.md", "[[A]]\n"),
            ("Old.md", "old\n"),
            ("Spare.md", "spare\n"),
        ] {
            sandbox.write(path, text);
        }
        sandbox
            .job("File", "model: none", PLAN)
            .ok(&["run", "File"]);
        let approval = sandbox.json(&["approvals"])[0]["id"]
            .as_str()
            .unwrap()
            .to_owned();
        let (saved, before) = (files_below(sandbox.root()), sandbox.owner_files());
        sandbox.ok(&["approve", &approval]);
        let after = sandbox.owner_files();
        assert_eq!(
            Vec::from_iter(after.keys()),
            [
                "Index.md",
                "Log.md",
                "Notes/Deep/B.md",
                "Notes/New.md",
                "Old.md"
            ]
        );
        Self {
            sandbox,
            approval,
            saved,
            before,
            after,
        }
    }

    fn reset(&self) {
        for folder in [self.sandbox.vault(), self.sandbox.state()] {
            fs::remove_dir_all(folder).unwrap();
        }
        for (path, content) in &self.saved {
            let file = self.sandbox.root().join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, content).unwrap();
        }
    }

    fn command(&self, faults: &[&str], args: &[&str]) -> Command {
        if faults.is_empty() {
            return self.sandbox.command(args);
        }
        let calls: Vec<_> = faults
            .iter()
            .filter_map(|fault| fault.split(':').next())
            .collect();
        let mut strace = vec![
            "strace".to_owned(),
            "-fo".into(),
            "strace.log".into(),
            format!("--trace={}", calls.join(",")),
        ];
        strace.extend(faults.iter().map(|fault| format!("--inject={fault}")));
        wrapped(&strace, &self.sandbox.command(args))
    }

    /// Approves from the saved moment. Returns whether the last of the faults was ever reached.
    fn approve_with(&self, faults: &[&str]) -> bool {
        self.reset();
        Finished::of(&mut self.command(faults, &["approve", &self.approval]));
        let call = format!(" {}(", faults[faults.len() - 1].split(':').next().unwrap());
        let log = fs::read_to_string(self.sandbox.root().join("strace.log")).unwrap();
        log.contains("SIGKILL")
            || log
                .lines()
                .any(|line| line.contains(&call) && line.contains("INJECTED"))
    }

    fn is_torn(&self) -> bool {
        let mut visible = self.sandbox.owner_files();
        visible.retain(|path, _| !path.contains(".vaultrun-"));
        visible != self.before && visible != self.after
    }

    /// Any command recovers as it starts. The service then sees the approval through.
    #[track_caller]
    fn check_recovery(&self, limits: &[&str], what: &str, tally: &mut Tally) {
        tally.torn += usize::from(self.is_torn());
        let pending = Finished::of(&mut self.command(limits, &["approvals", "--json"]))
            .exits(0)
            .json();
        let recovered = self.sandbox.owner_files();
        if recovered == self.before {
            tally.absent += 1;
        } else {
            assert_eq!(readable(&recovered), readable(&self.after), "after {what}");
            tally.applied += 1;
        }
        if pending[0].is_object() {
            self.sandbox.ok(&["approve", &self.approval]);
        }
        self.sandbox.ok(&["run", "--due"]);
        assert_eq!(
            readable(&self.sandbox.owner_files()),
            readable(&self.after),
            "in the end, after {what}"
        );
        // Without `renameat2`, a run note that was set aside is kept, in case it held the owner's save.
        let mut trash = self.sandbox.list(".trash");
        trash.retain(|path| limits.is_empty() || path != ".trash/Recovered.md");
        assert_eq!(trash, [".trash/Old.md"], "after {what}");
        assert_eq!(self.sandbox.approval_notes(), [""; 0], "after {what}");
        let mut strays = files_below(&self.sandbox.vault()).into_keys();
        assert_eq!(
            strays.find(|path| path.ends_with(".tmp")),
            None,
            "after {what}"
        );
    }

    /// Injects the fault at the first such call, then at the second, until there are no more.
    fn fail_at_every(&self, calls: &[&str], fault: &str, limits: &[&str]) -> Tally {
        let mut tally = Tally::default();
        for call in calls {
            for number in 1.. {
                let injected = format!("{call}:{}", fault.replace('#', &number.to_string()));
                if !self.approve_with(&[limits, &[&injected]].concat()) {
                    break;
                }
                self.check_recovery(limits, &injected, &mut tally);
            }
        }
        println!("{fault} {limits:?}: {tally:?}");
        tally
    }
}

fn readable(files: &Files) -> BTreeMap<&str, String> {
    files
        .iter()
        .map(|(path, bytes)| (path.as_str(), String::from_utf8_lossy(bytes).into_owned()))
        .collect()
}

#[test]
#[ignore = "needs strace"]
fn a_crash_at_every_write_step() {
    let calls = [
        "write",
        "fsync",
        "mkdirat",
        "renameat2",
        "renameat",
        "unlinkat",
    ];
    let tally = Pending::new().fail_at_every(&calls, "signal=KILL:when=#", &[]);
    assert!(
        tally.absent >= 5 && tally.applied >= 5 && tally.torn >= 5,
        "{tally:?}"
    );
}

#[test]
#[ignore = "needs strace"]
fn a_crash_at_every_write_step_without_renameat2() {
    let pending = Pending::new();
    let tally = pending.fail_at_every(
        &["renameat", "linkat", "unlinkat"],
        "signal=KILL:when=#",
        &[NO_RENAMEAT2],
    );
    assert!(tally.torn >= 10, "{tally:?}");
    let tally = pending.fail_at_every(
        &["renameat"],
        "signal=KILL:when=#",
        &[NO_RENAMEAT2, NO_HARD_LINKS],
    );
    assert!(tally.torn >= 10, "{tally:?}");
}

#[test]
#[ignore = "needs strace"]
fn a_disk_error_at_every_write_step_leaves_nothing_half_done() {
    let tally = Pending::new().fail_at_every(
        &["fsync", "mkdirat", "renameat2"],
        "error=ENOSPC:when=#",
        &[],
    );
    assert!(tally.absent >= 10 && tally.torn == 0, "{tally:?}");
}

#[test]
#[ignore = "needs strace"]
fn a_disk_that_fails_from_any_flush_on() {
    let tally = Pending::new().fail_at_every(&["fsync"], "error=ENOSPC:when=#+", &[]);
    assert!(tally.absent >= 5, "{tally:?}");
}

#[test]
#[ignore = "needs strace"]
fn what_the_owner_writes_between_a_crash_and_recovery_stays() {
    let pending = Pending::new();
    let sandbox = &pending.sandbox;
    for number in 1.. {
        if !pending.approve_with(&[&format!("renameat2:signal=KILL:when={number}")]) {
            assert!(number > 5);
            break;
        }
        for note in ["Index.md", "Log.md"] {
            sandbox.write(note, sandbox.read(note) + "mine\n");
        }
        sandbox.ok(&["run", "--due"]);
        let log = sandbox.read("Log.md");
        assert_eq!(
            (log.matches("mine").count(), log.matches("filed").count()),
            (1, 1),
            "rename {number}: {log}"
        );
        assert_eq!(sandbox.read("Index.md"), "[[B]]\nmine\n", "rename {number}");
        assert!(
            sandbox.owner_files().keys().eq(pending.after.keys()),
            "rename {number}: {:?}",
            sandbox.list("")
        );
    }
}

#[test]
#[ignore = "needs a minute"]
fn two_hundred_kills_at_seeded_moments() {
    let pending = Pending::new();
    let approve = || {
        pending.reset();
        Running::start(&mut pending.sandbox.command(&["approve", &pending.approval]))
    };
    let has_staged = || {
        fs::read_dir(pending.sandbox.vault())
            .unwrap()
            .flatten()
            .any(|file| file.file_name().as_encoded_bytes().ends_with(b".tmp"))
    };
    let (mut random, mut tally, mut kills) = (fastrand::Rng::with_seed(9), Tally::default(), 0);
    while kills < 200 {
        let mut process = approve();
        // Most of a command's life is spent before and after the write, so most kills aim at it.
        let started = Instant::now();
        let has_come = || match kills % 4 {
            0 => true,
            1 => has_staged(),
            _ => pending
                .sandbox
                .try_read("Index.md")
                .is_some_and(|text| text.contains("[[B]]")),
        };
        while !has_come() && process.is_alive() {
            assert!(started.elapsed() < Duration::from_secs(90));
            std::thread::sleep(Duration::from_micros(100));
        }
        let delay =
            Duration::from_micros(1 << random.u32(if kills % 4 == 3 { 0..9 } else { 6..16 }))
                .mul_f64(1.0 + random.f64());
        std::thread::sleep(delay);
        if process.is_alive() {
            process.kill();
            kills += 1;
            pending.check_recovery(&[], &format!("kill {kills}, {delay:?} in"), &mut tally);
        }
    }
    println!("{tally:?}");
    assert!(tally.absent > 0 && tally.applied > 0, "{tally:?}");
}

#[test]
#[ignore = "needs mount namespaces"]
fn a_full_vault_disk_changes_nothing_and_says_so() {
    let pending = Pending::new();
    pending.reset();
    let script = r#"
        cp -a vault saved && mount -t tmpfs -o size=256k tmpfs vault && cp -a saved/. vault || exit 9
        cat /dev/zero > vault/.filler 2>/dev/null
        "$@" && exit 8
        rm vault/.filler && cp -a vault when-full && "$1" run --due && cp -a vault with-room"#;
    let approve = pending.sandbox.command(&["approve", &pending.approval]);
    let finished = Finished::of(&mut wrapped(
        &["unshare", "-rm", "sh", "-c", script, "sh"],
        &approve,
    ))
    .exits(0);
    assert_has(&finished.stderr, "Free some space");
    for (folder, expected) in [
        ("when-full", &pending.before),
        ("with-room", &pending.after),
    ] {
        let mut files = files_below(&pending.sandbox.root().join(folder));
        files.retain(|path, _| !path.starts_with("Automation/") && !path.starts_with(".trash/"));
        assert_eq!(readable(&files), readable(expected), "{folder}");
    }
}
