//! The catalogue's shortcuts give what a walk and the rows give.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use unicode_normalization::{UnicodeNormalization, is_nfc};
use vaultrun::catalog::{FileNames, Label, LinkName, Snapshot};
use vaultrun::markdown::{is_composed, is_letter_or_digit};
use vaultrun::store::Store;
use vaultrun::vault::{ChangeHint, PathKey};

use super::{catalog, path};
use crate::support::Sandbox;

fn touched(files: &[&str]) -> ChangeHint {
    let mut touched = ChangeHint::NOTHING;
    (files.iter()).for_each(|file| touched.add(ChangeHint::at(Path::new(file))));
    touched
}

fn assert_lists_the_disk(snapshot: &Snapshot, sandbox: &Sandbox) {
    let listed = snapshot.entries().iter().map(|entry| entry.path.as_str());
    assert!(listed.eq(sandbox.owner_files().keys()));
    assert_eq!(snapshot.entries().len(), sandbox.owner_files().len());
    for entry in snapshot.entries() {
        assert_eq!(snapshot.exact(&entry.path), Some(entry));
        assert_eq!(snapshot.by_id(entry.id), Some(entry));
        let name = LinkName::of(&entry.path.as_str().to_uppercase());
        assert!(snapshot.named(&name).contains(&entry.path));
    }
    let all = snapshot.entries();
    assert!(
        all.special()
            .eq(all.iter().filter(|it| !it.is_plain_note()))
    );
    for since in (0..=snapshot.sequence()).rev().take(3) {
        let changed = all.iter().filter(|it| it.sequence > since);
        assert!(all.changed_since(since).eq(changed));
    }
    for (asked, spelt) in [
        ("A", "a/"),
        ("a/B", "a/b/"),
        ("e\u{301}", "É/"),
        ("Z/y", "z/y/"),
    ] {
        let below = all.iter().filter(|it| it.path.as_str().starts_with(spelt));
        assert!(all.within(&path(asked)).eq(below), "{asked}");
    }
}

#[test]
fn after_any_changes_events_and_the_pack_agree_with_a_walk() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let name = |random: &mut fastrand::Rng| {
        let folder = ["", "a/", "a b/", "a/b/", "É/", "z/y/x/"][random.usize(..6)];
        let ending = [".md", ".MD", ".v2.md", "é.md", ".png"][random.usize(..5)];
        format!("{folder}N{}{ending}", random.u32(..1_000_000))
    };
    for number in 0..900 {
        sandbox.write(&name(&mut random), format!("Note {number}"));
    }
    let live = catalog(&sandbox);
    assert!(live.snapshot().entries().is_empty());
    live.refresh().unwrap();
    for round in 0..24 {
        let mut files = Vec::from_iter(sandbox.owner_files().into_keys());
        let (kinds, mut told) = ([3, 5][round % 2], Vec::new());
        for step in 0..[1, 3, 20, 70][round / 2 % 4] {
            let (file, other) = (
                files.swap_remove(random.usize(..files.len())),
                name(&mut random),
            );
            match random.usize(..kinds) {
                0 => drop(sandbox.write(&file, format!("Edit {round} {step}"))),
                1 => drop(sandbox.write(&file, format!("#private {round} {step}"))),
                2 => drop(sandbox.write(&other, format!("New {round} {step}"))),
                3 => sandbox.remove(&file),
                _ => fs::rename(sandbox.vault().join(&file), sandbox.vault().join(&other)).unwrap(),
            }
            told.extend([file, other]);
        }
        let told = touched(&Vec::from_iter(told.iter().map(String::as_str)));
        // A worker is a new process each time, and an MCP session is not.
        let looker = [catalog(&sandbox), live.clone()][random.usize(..2)].clone();
        let seen = looker.refresh_after(&told).unwrap();
        assert!(looker.rests_on_events() || kinds > 3 || told == ChangeHint::Anything);
        assert_lists_the_disk(&seen, &sandbox);
        let walked = catalog(&sandbox).refresh().unwrap();
        assert_eq!(seen.sequence(), walked.sequence());
        assert_eq!(seen.folders(), walked.folders());
        let mut pairs = seen.entries().iter().zip(walked.entries());
        assert_eq!(pairs.find(|(seen, walked)| seen != walked), None);
    }
}

#[test]
fn a_pack_that_cannot_be_read_gives_way_to_the_rows() {
    let sandbox = Sandbox::new();
    for number in 0..600 {
        sandbox.write(&format!("N{number}.md"), format!("Note {number}"));
    }
    let built = catalog(&sandbox).refresh().unwrap();
    let cut = "UPDATE catalog_pack SET entries = substr(entries, 1, 200) WHERE part = 2";
    let store = Store::open(sandbox.state()).unwrap();
    assert_eq!(store.write(|db| db.execute(cut, [])).unwrap(), 1);
    assert_eq!(catalog(&sandbox).snapshot().entries(), built.entries());
}

#[test]
fn an_edit_that_takes_a_mark_off_leaves_that_of_the_conflict_copy() {
    let sandbox = Sandbox::new();
    let copy = "Plan.sync-conflict-20270101-120000-ABCDEFG.md";
    sandbox
        .write("Plan.md", "#private a")
        .write(copy, "#private b");
    catalog(&sandbox).refresh().unwrap();
    sandbox.write("Plan.md", "unmarked");
    let seen = (catalog(&sandbox).refresh_after(&touched(&["Plan.md"]))).unwrap();
    let label = seen.exact(&path("Plan.md")).unwrap().label;
    assert_eq!(label, Some(Label::InConflict));
    assert_eq!(touched(&[copy]), ChangeHint::Anything);
    assert_eq!(touched(&["Plan (conflicted).md"]), ChangeHint::Anything);
    let unseen = [".obsidian/app.json", "a/@eaDir/b.md", "Plan.md.tmp"];
    assert_eq!(touched(&unseen), ChangeHint::NOTHING);
}

#[test]
fn a_new_file_can_make_a_conflict_copy_of_a_known_one_or_bring_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("a/Plan (conflicted).md", "#private a");
    let live = catalog(&sandbox);
    live.refresh().unwrap();
    sandbox.write("b/New.md", "in a new folder");
    let seen = live.refresh_after(&touched(&["b/New.md"])).unwrap();
    assert_eq!(seen.folders(), [path("a"), path("b")]);
    sandbox.write("a/Plan.md", "unmarked");
    let seen = live.refresh_after(&touched(&["a/Plan.md"])).unwrap();
    assert_eq!(seen.exact(&path("a/Plan (conflicted).md")), None);
    let label = seen.exact(&path("a/Plan.md")).unwrap().label;
    assert_eq!(label, Some(Label::InConflict));
}

#[test]
fn the_shortcuts_for_names_agree_with_the_unicode_tables() {
    let marks = ["", "\u{301}", "\u{3099}", "\u{11a8}"];
    let letters = ('\u{100}'..='\u{ffff}').filter(|c| !('\u{4f00}'..'\u{9f00}').contains(c));
    for (letter, mark) in letters.flat_map(|letter| marks.map(|mark| (letter, mark))) {
        let text = format!("{}{letter}{mark}", &"ABCDEFGHI"[letter as usize % 9..]);
        let spaced = text.replace('\u{202f}', " ");
        let key: String = spaced.chars().flat_map(char::to_lowercase).nfc().collect();
        assert_eq!(is_letter_or_digit(letter), letter.is_alphanumeric());
        assert_eq!(PathKey::of(&text).as_str(), key);
        assert_eq!(is_composed(&text), is_nfc(&text), "{text:?}");
    }
}

#[test]
fn many_new_files_arrive_together_although_they_are_stored_in_parts() {
    let sandbox = Sandbox::new();
    for number in 0..4_200 {
        sandbox.write(&format!("F{}/{number}.txt", number % 3), number.to_string());
    }
    let built = catalog(&sandbox).refresh().unwrap();
    assert_eq!(built.sequence(), 5);
    let arrivals =
        HashSet::<_>::from_iter(built.entries().iter().map(|entry| entry.arrived.time()));
    assert_eq!((built.entries().len(), arrivals.len()), (4_200, 1));
    assert!(catalog(&sandbox).refresh().unwrap().entries() == built.entries());
}
