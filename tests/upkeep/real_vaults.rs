//! Upkeep at scale, on vaults that other people keep.

use std::collections::{BTreeMap, HashMap};

use vaultrun::catalog::{NameIndex, NoteMeta, resolve};
use vaultrun::changes::{DraftError, Extraction};
use vaultrun::markdown::{self, EditError, MarkedLine};
use vaultrun::vault::VaultPath;

use super::{approve, run, undo_last};
use crate::changes::rig::{Rig, path, positions, wrapped};
use crate::support::{Finished, Sandbox, assert_has};

/// A note, and the heading or block in it.
type LinkTarget = (VaultPath, Option<String>);

const RENAME: &str = r#"{{ rename(property="title", to="heading") }}"#;

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA and strace"]
fn a_property_of_thousands_of_notes_is_renamed_whole_whenever_the_runner_is_killed() {
    let sandbox = Sandbox::copy_of("knowledge-garden");
    let before = sandbox.owner_files();
    let traced = |options: &[&str]| {
        let strace = [&["strace", "-fo", "strace.log"], options].concat();
        Finished::of(&mut wrapped(
            &strace,
            &sandbox.command(&["approve", &sandbox.pending_id()]),
        ));
        std::fs::read_to_string(sandbox.root().join("strace.log")).unwrap()
    };
    run(&sandbox, "vault", RENAME);
    assert_eq!(sandbox.approval_notes().len(), 1);
    assert!(sandbox.read(&sandbox.approval_note()).len() < 20_000);
    let flushes = traced(&["--seccomp-bpf", "--trace=fsync,fdatasync"])
        .matches("sync(")
        .count();
    let after = sandbox.owner_files();
    let changed = after
        .iter()
        .filter(|(path, text)| before[*path] != **text)
        .count();
    println!("{changed} notes, {flushes} flushes");
    assert!(changed > 2_900 && flushes < changed + 300);
    undo_last(&sandbox);
    assert!(sandbox.owner_files() == before);

    // While the new texts are staged, between the first swap and the last, and while the old ones go.
    for (call, when) in [("fsync", 100), ("renameat2", 1_500), ("unlinkat", 1_000)] {
        run(&sandbox, "vault", RENAME);
        let log = traced(&[
            &format!("--trace={call}"),
            &format!("--inject={call}:signal=KILL:when={when}"),
        ]);
        assert_has(&log[log.len() - 2_000..], "SIGKILL");
        sandbox.ok(&["run", "--due"]);
        if !sandbox.approval_notes().is_empty() {
            assert!(sandbox.owner_files() == before);
            approve(&sandbox);
        }
        assert!(sandbox.owner_files() == after, "{call}");
        undo_last(&sandbox);
        assert!(sandbox.owner_files() == before, "{call}");
    }
}

/// The vault's notes, read anew only where they have changed.
#[derive(Default)]
struct Reading(BTreeMap<VaultPath, Note>);

struct Note {
    text: String,
    links: Vec<String>,
    /// The text of each heading and block id, as a link would compare it.
    anchors: Vec<String>,
}

impl Reading {
    fn update(&mut self, rig: &Rig, paths: impl IntoIterator<Item = VaultPath>) {
        for path in paths {
            let Ok(bytes) = std::fs::read(rig.vault().join(path.as_str())) else {
                self.0.remove(&path);
                continue;
            };
            let text = String::from_utf8(bytes)
                .ok()
                .filter(|_| NoteMeta::applies_to(&path))
                .unwrap_or_default();
            let parsed = markdown::parse(&text);
            let headings = parsed
                .headings
                .iter()
                .map(|it| markdown::heading_key(&it.text));
            let anchors = headings.chain(
                parsed
                    .blocks
                    .iter()
                    .map(|it| format!("^{}", it.id.to_lowercase())),
            );
            let links = NoteMeta::of(&path, &text)
                .links
                .into_iter()
                .map(|it| it.target)
                .collect();
            let anchors = anchors.collect();
            self.0.insert(
                path,
                Note {
                    text,
                    links,
                    anchors,
                },
            );
        }
    }

    /// For each note, how many of its links lead to no note, heading or block. And the notes that such links lead to.
    fn dead_links(&self) -> (HashMap<VaultPath, usize>, Vec<LinkTarget>) {
        let names: NameIndex = self.0.keys().cloned().collect();
        let (mut dead, mut targets) = (HashMap::new(), Vec::new());
        for (path, note) in &self.0 {
            for link in &note.links {
                let target = resolve(link, Some(path), &names);
                let last = link.split('#').skip(1).last().filter(|it| !it.is_empty());
                let anchor = last.map(|it| {
                    if it.starts_with('^') {
                        it.to_lowercase()
                    } else {
                        markdown::heading_key(it)
                    }
                });
                match target.filter(|it| {
                    !it.is_note()
                        || anchor
                            .iter()
                            .all(|anchor| self.0[it].anchors.contains(anchor))
                }) {
                    Some(target) => {
                        targets.extend(target.is_note().then(|| (target, last.map(str::to_owned))))
                    }
                    None => *dead.entry(path.clone()).or_default() += 1,
                }
            }
        }
        (dead, targets)
    }

    /// The lines of these notes' bodies, without what a move may change: margins, heading marks, links and labels.
    fn lines(&self, paths: &[&VaultPath]) -> Vec<String> {
        let changeable =
            regex::Regex::new(r"!?\[\[.*?\]\]|\]\(.*\)|\[\^.*?\]|\^[\w-]+$|^[\s>#]+").unwrap();
        let texts = paths
            .iter()
            .filter_map(|path| Some(&self.0.get(*path)?.text));
        let lines = texts.flat_map(|text| text[markdown::parse(text).body_start..].lines());
        let lines = lines.map(|line| changeable.replace_all(line.trim_end(), "").into_owned());
        lines.filter(|line| !line.is_empty()).collect()
    }
}

fn links_and_lines_survive(vault: &str, changes: usize) {
    let rig = Rig::on(Sandbox::copy_of(vault));
    let original = rig.owner_files();
    let (mut random, mut reading) = (fastrand::Rng::with_seed(17), Reading::default());
    reading.update(&rig, rig.draft().view().files());
    let (mut applied, mut refused, mut repairs) = (Vec::new(), 0, 0);
    let (mut dead, mut targets) = reading.dead_links();
    while applied.len() < changes {
        // Notes that are linked to, and half the time by a heading or block.
        let anchored: Vec<_> = targets.iter().filter(|it| it.1.is_some()).collect();
        let mut pick = || {
            random
                .choice(anchored.iter().copied())
                .filter(|_| random.bool())
                .unwrap_or(&targets[random.usize(..targets.len())])
                .clone()
        };
        let ((from, anchor), (other, _)) = (pick(), pick());
        let text = reading.0[&from].text.clone();
        let anchored = anchor.and_then(|it| markdown::section(&text, &it).ok());
        let line = anchored.map_or(random.usize(..=text.lines().count()), |it| {
            markdown::LineIndex::new(&text).line(it.start)
        });
        let is_merge = random.bool();
        let to = if is_merge || random.bool() {
            other
        } else {
            path(&format!("Moved/{}/{}", applied.len(), other.name()))
        };
        let mut draft = rig.draft();
        let receipt = match MarkedLine::at(&text, line) {
            _ if is_merge => draft.merge(&from, &to),
            Ok(mark) => {
                let under = random.bool().then(|| "Moved here".to_owned());
                draft.extract(
                    &from,
                    Extraction {
                        lines: vec![mark],
                        to: to.clone(),
                        under,
                        leaves_link: random.bool(),
                    },
                )
            }
            Err(_) => continue,
        };
        let receipt = match receipt {
            Ok(receipt) if receipt.changed => receipt,
            Ok(_)
            | Err(
                DraftError::IntoItself(_)
                | DraftError::Edit {
                    source: EditError::NothingToMove(_),
                    ..
                },
            ) => continue,
            Err(error) => {
                println!("{from} to {to}: {error}");
                refused += 1;
                continue;
            }
        };
        let what = draft.plan().changes[0].describe();
        let entry = rig.approve(&draft.plan());
        assert!(entry.outcomes[0].is_applied(), "{what}: {entry:?}");
        applied.push(entry);
        repairs += receipt.repaired.len();

        let ends = if from == to {
            vec![&from]
        } else {
            vec![&from, &to]
        };
        let touched: Vec<&VaultPath> = ends
            .iter()
            .copied()
            .chain(&receipt.repaired)
            .filter(|it| it.is_note())
            .collect();
        let lines = reading.lines(&touched);
        reading.update(&rig, ends.iter().copied().chain(&receipt.repaired).cloned());
        let kept = reading.lines(&touched).join("\n");
        assert_eq!(
            lines.iter().find(|line| !kept.contains(*line)),
            None,
            "{what}"
        );
        let earlier;
        (earlier, (dead, targets)) = (dead, reading.dead_links());
        let in_ends = |dead: &HashMap<VaultPath, usize>| {
            ends.iter().filter_map(|it| dead.get(*it)).sum::<usize>()
        };
        assert!(in_ends(&dead) <= in_ends(&earlier), "{what}");
        let is_worse = |(note, count): &(&VaultPath, &usize)| {
            !ends.contains(note) && earlier.get(*note) < Some(count)
        };
        assert_eq!(dead.iter().find(is_worse), None, "{what}");
    }
    println!("{vault}: {changes} changes repaired {repairs} notes; {refused} were refused");
    assert!(refused * 5 < changes);
    for entry in applied.iter().rev() {
        rig.journal.undo_some(entry.id, &positions(entry)).unwrap();
    }
    let now = rig.owner_files();
    assert_eq!(
        original
            .keys()
            .chain(now.keys())
            .find(|it| now.get(*it) != original.get(*it)),
        None
    );
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn merges_and_extractions_on_the_knowledge_garden() {
    links_and_lines_survive("knowledge-garden", 100);
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn merges_and_extractions_on_the_tasks_demo() {
    links_and_lines_survive("tasks-demo", 70);
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn merges_and_extractions_on_kepano() {
    links_and_lines_survive("kepano", 30);
}
