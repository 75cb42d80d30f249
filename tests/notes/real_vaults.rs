//! Edits and moves across three people's whole vaults.

use std::collections::BTreeMap;

use serde_json::json;
use vaultrun::catalog::{NoteId, Snapshot, resolve};
use vaultrun::changes::{DraftError, Edit};
use vaultrun::markdown::{EditError, PropertyEdit, edit_properties, parse};
use vaultrun::vault::VaultPath;

use super::{Workshop, path};
use crate::support::Sandbox;

const MOVES: usize = 200;
const MOVES_PER_PLAN: usize = 20;

fn set_and_undo_a_property(name: &str) {
    let sandbox = Sandbox::copy_of(name);
    let original = sandbox.owner_files();
    let workshop = Workshop::new(&sandbox);
    let set: PropertyEdit =
        serde_json::from_value(json!({"set": {"reviewed_by": "[[Me]]"}, "add_tags": ["swept"]}))
            .unwrap();
    let mut draft = workshop.draft();
    let mut refused = 0;
    for note in draft.view().files().iter().filter(|file| file.is_note()) {
        match draft.edit(note, Edit::Properties(set.clone())) {
            Ok(receipt) => assert!(receipt.changed),
            Err(DraftError::Edit {
                source: EditError::BrokenFrontmatter(_),
                ..
            }) => refused += 1,
            Err(error) => panic!("{error}"),
        }
    }
    let applied = workshop.apply(&draft, "set");

    let mut edited = 0;
    for (file, bytes) in sandbox
        .owner_files()
        .iter()
        .filter(|(file, bytes)| original[*file] != **bytes)
    {
        let (before, after) = (
            str::from_utf8(&original[file]).unwrap(),
            str::from_utf8(bytes).unwrap(),
        );
        let (old, new) = (parse(before), parse(after));
        assert!(
            new.properties["reviewed_by"] == "[[Me]]"
                && new.all_tags().contains(&"swept".to_owned()),
            "{file}"
        );
        assert_eq!(before[old.body_start..], after[new.body_start..], "{file}");
        assert!(
            old.properties
                .iter()
                .all(|(key, value)| key.eq_ignore_ascii_case("tags")
                    || new.properties[key] == *value),
            "{file}"
        );
        // Without the journal's help: removing what was set gives the same bytes back.
        let with = edit_properties(
            before,
            &PropertyEdit {
                set: set.set.clone(),
                ..PropertyEdit::default()
            },
        )
        .unwrap();
        let without = edit_properties(
            &with,
            &PropertyEdit {
                remove: vec!["reviewed_by".into()],
                ..PropertyEdit::default()
            },
        )
        .unwrap();
        let was_empty = old.frontmatter.is_some_and(|block| block.yaml.is_empty());
        assert!(without == before || was_empty, "{file}");
        edited += 1;
    }
    println!("{name}: {edited} notes edited, {refused} refused for invalid YAML");
    assert!(edited == applied.outcomes.len() && refused * 20 < edited);
    workshop
        .journal
        .undo_some(applied.id, &Vec::from_iter(0..applied.outcomes.len()))
        .unwrap();
    assert!(sandbox.owner_files() == original);
}

/// What each link of each file resolves to.
fn destinations(snapshot: &Snapshot) -> BTreeMap<(NoteId, usize), Option<NoteId>> {
    let mut found = BTreeMap::new();
    for (entry, meta) in snapshot.metas(snapshot.entries()) {
        for (index, link) in meta.links.iter().enumerate() {
            let target = resolve(&link.target, Some(&entry.path), snapshot);
            found.insert(
                (entry.id, index),
                target.map(|target| snapshot.exact(&target).unwrap().id),
            );
        }
    }
    found
}

fn move_at_random(name: &str, link_format: &str) {
    let sandbox = Sandbox::copy_of(name);
    sandbox.write(
        ".obsidian/app.json",
        json!({"newLinkFormat": link_format}).to_string(),
    );
    let workshop = Workshop::new(&sandbox);
    let before = destinations(&workshop.catalog.snapshot());
    let linked: Vec<NoteId> = before.values().flatten().copied().collect();
    let mut random = fastrand::Rng::with_seed(3);
    let mut repairs = 0;
    for plan in 0..MOVES / MOVES_PER_PLAN {
        let (mut draft, mut moved) = (workshop.draft(), 0);
        let snapshot = workshop.catalog.snapshot();
        let (files, folders) = (draft.view().files(), draft.view().folders());
        while moved < MOVES_PER_PLAN {
            let (any, other, folder) = (
                random.choice(&files).unwrap(),
                random.choice(&files).unwrap(),
                random.choice(&folders).unwrap(),
            );
            // Half the moves take a link's target, and a quarter take a name that is in use.
            let from: &VaultPath = if random.bool() {
                &snapshot
                    .by_id(*random.choice(&linked).unwrap())
                    .unwrap()
                    .path
            } else {
                any
            };
            let extension = from
                .extension()
                .map(|extension| format!(".{extension}"))
                .unwrap_or_default();
            let (from, to) = match random.usize(..20) {
                0 => (
                    random.choice(&folders).unwrap(),
                    format!("{folder}/Folder {plan}.{moved}"),
                ),
                1..6 => (
                    from,
                    format!(
                        "{}/{}{extension}",
                        if random.bool() { folder.as_str() } else { "." },
                        other.stem()
                    ),
                ),
                6..12 => (
                    from,
                    format!("{folder}/Jo's né (v{plan}.{moved}){extension}"),
                ),
                _ => (from, format!("{folder}/{}", from.name())),
            };
            match draft.move_to(from, &path(&to)) {
                Ok(receipt) => {
                    (moved, repairs) = (
                        moved + usize::from(receipt.changed),
                        repairs + receipt.repaired.len(),
                    )
                }
                Err(
                    DraftError::Exists(_)
                    | DraftError::NotFound(_)
                    | DraftError::Name(_)
                    | DraftError::IntoItself(_),
                ) => {}
                Err(error) => panic!("{from} to {to}: {error}"),
            }
        }
        workshop.apply(&draft, &format!("moves {plan}"));
    }

    let snapshot = workshop.catalog.refresh().unwrap();
    let after = destinations(&snapshot);
    assert_eq!(after.len(), before.len());
    for (link, target) in before.iter().filter(|(_, target)| target.is_some()) {
        let entry = snapshot.by_id(link.0).unwrap();
        assert_eq!(
            after[link],
            *target,
            "{:?} in {}",
            snapshot.meta(entry).links[link.1],
            entry.path
        );
    }
    println!(
        "{name}: {} of {} links resolved and still do; {repairs} files repaired",
        linked.len(),
        before.len()
    );
    assert!(repairs > MOVES / 4);
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn a_property_set_on_every_note_is_undone_byte_for_byte() {
    ["kepano", "tasks-demo", "knowledge-garden"]
        .into_iter()
        .for_each(set_and_undo_a_property);
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn links_survive_200_random_moves() {
    for (name, link_format) in [
        ("kepano", "shortest"),
        ("kepano", "absolute"),
        ("tasks-demo", "relative"),
        ("knowledge-garden", "shortest"),
    ] {
        move_at_random(name, link_format);
    }
}
