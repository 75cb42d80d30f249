//! The catalogue follows the vault, and a file's identity follows the file.

use std::fs;

use vaultrun::catalog::{
    Catalog, CatalogError, Content, Entry, FileProblem, LinkName, OwnWrite, fingerprint,
};
use vaultrun::vault::Hash;

use super::{catalog, path};
use crate::support::{Sandbox, files_below};

fn entry(catalog: &Catalog, file: &str) -> Entry {
    catalog.refresh().unwrap().get(&path(file)).unwrap().clone()
}

fn rename(sandbox: &Sandbox, from: &str, to: &str) {
    let to = sandbox.vault().join(to);
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::rename(sandbox.vault().join(from), to).unwrap();
}

fn own_write(file: &str, text: &str, moved_from: Option<&str>) -> OwnWrite {
    OwnWrite {
        path: path(file),
        hash: Hash::of(text),
        content: Some(Content::of(text)),
        moved_from: moved_from.map(path),
    }
}

#[test]
fn an_unchanged_vault_costs_no_write() {
    let sandbox = Sandbox::new();
    for number in 0..300 {
        sandbox.write(
            &format!("d{}/N{number}.md", number % 7),
            format!("#t{number} [[N0]]"),
        );
    }
    let first = catalog(&sandbox);
    let built = first.refresh().unwrap();
    // Readers note their place in the shared-memory file, which is never synced to disk.
    let state = || {
        files_below(&sandbox.state())
            .into_iter()
            .filter(|(name, _)| !name.ends_with("-shm"))
            .collect::<Vec<_>>()
    };
    let before = state();
    let again = catalog(&sandbox).refresh().unwrap();
    assert!(state() == before);
    assert_eq!(
        (again.sequence(), again.entries(), again.folders().len()),
        (built.sequence(), built.entries(), 7)
    );
    assert!(
        again
            .metas(again.entries())
            .all(|(entry, meta)| meta.tags == [entry.path.stem().replace('N', "t")])
    );
    assert_eq!(
        again.linking_to([&LinkName::of("d0/n0.md")]).unwrap().len(),
        300
    );
}

#[test]
fn a_peers_changes_and_same_size_edits_are_seen() {
    let sandbox = Sandbox::new();
    let (ours, peer) = (catalog(&sandbox), catalog(&sandbox));
    for round in 0..10 {
        sandbox.write("N.md", format!("[[T{round}]]"));
        peer.refresh().unwrap();
        let snapshot = ours.refresh().unwrap();
        assert_eq!(
            snapshot.meta(snapshot.exact(&path("N.md")).unwrap()).links[0].target,
            format!("T{round}")
        );
    }
    assert!(
        ours.snapshot()
            .linking_to([&LinkName::of("T8")])
            .unwrap()
            .is_empty()
    );
}

#[test]
fn identity_survives_renames_swaps_and_a_brief_absence() {
    let sandbox = Sandbox::new();
    sandbox
        .write("A.md", "a")
        .write("B.md", "b")
        .write("Keep.md", "k");
    let catalog = catalog(&sandbox);
    let (a, b) = (entry(&catalog, "A.md").id, entry(&catalog, "B.md").id);

    rename(&sandbox, "A.md", "x/C.md");
    rename(&sandbox, "B.md", "A.md");
    sandbox.write("B.md", "new");
    assert_eq!(
        (entry(&catalog, "X/c.md").id, entry(&catalog, "A.md").id),
        (a, b)
    );
    assert!(entry(&catalog, "B.md").id > a.max(b));

    sandbox.remove("x/C.md");
    assert!(catalog.refresh().unwrap().by_id(a).is_none());
    sandbox.write("y/D.md", "a");
    assert_eq!(
        entry(&catalog, "y/D.md").former_paths(),
        [path("A.md"), path("x/C.md")]
    );

    rename(&sandbox, "y/D.md", "z/D.md");
    sandbox
        .write("z/D.md", "moved and edited")
        .write("Copy.md", "b");
    assert_eq!(entry(&catalog, "z/D.md").id, a);
    assert_ne!(entry(&catalog, "Copy.md").id, b);
}

#[test]
fn the_runners_writes_are_not_the_owners() {
    let sandbox = Sandbox::new();
    sandbox.write("N.md", "owner");
    let catalog = catalog(&sandbox);
    let original = entry(&catalog, "N.md");

    catalog
        .expect(&[
            own_write("x/M.md", "runner", Some("N.md")),
            own_write("New.md", "made", None),
        ])
        .unwrap();
    sandbox.remove("N.md");
    sandbox.write("x/M.md", "runner").write("New.md", "made");
    let snapshot = catalog
        .refresh_paths(&["N.md", "x/M.md", "New.md"].map(path))
        .unwrap();
    let moved = snapshot.by_id(original.id).unwrap();
    assert_eq!(
        (moved.path.as_str(), moved.owner_hash, moved.by_runner),
        ("x/M.md", original.owner_hash, false)
    );
    assert!(snapshot.get(&path("New.md")).unwrap().by_runner);
    assert_eq!(snapshot.folders(), [path("x")]);

    sandbox.write("x/M.md", "owner again");
    assert_eq!(
        entry(&catalog, "x/M.md").owner_hash,
        Hash::of("owner again")
    );
}

#[test]
fn nothing_is_inferred_from_a_vanished_vault() {
    let sandbox = Sandbox::new();
    for number in 0..30 {
        sandbox.write(&format!("Notes/N{number}.md"), number.to_string());
    }
    let catalog = catalog(&sandbox);
    let before = catalog.refresh().unwrap();
    let away = sandbox.root().join("away");
    fs::rename(sandbox.vault(), &away).unwrap();
    assert!(matches!(
        catalog.refresh(),
        Err(CatalogError::VaultGone {
            found: 0,
            known: 30,
            ..
        })
    ));
    sandbox.write("Stray.md", "x");
    assert!(matches!(
        catalog.refresh(),
        Err(CatalogError::VaultGone { found: 1, .. })
    ));
    assert_eq!(catalog.snapshot().entries(), before.entries());
    assert_eq!(
        catalog.refresh_accepting_absence().unwrap().entries().len(),
        1
    );

    fs::rename(away.join("Notes"), sandbox.vault().join("Notes")).unwrap();
    assert_eq!(
        entry(&catalog, "Notes/N7.md").id,
        before.get(&path("Notes/N7.md")).unwrap().id
    );
}

#[test]
fn files_that_cannot_be_parsed_are_listed_with_the_reason() {
    let sandbox = Sandbox::new();
    let photo = vec![7; 500_000];
    sandbox
        .write("Huge.md", "#tag ".repeat(2_100_000))
        .write("Latin.md", b"caf\xe9 #tag")
        .write("Photo.jpg", &photo);
    let snapshot = catalog(&sandbox).refresh().unwrap();
    let problems: Vec<_> = snapshot
        .entries()
        .iter()
        .map(|entry| entry.problem)
        .collect();
    assert_eq!(
        problems,
        [
            Some(FileProblem::TooLarge),
            Some(FileProblem::NotUtf8),
            None
        ]
    );
    assert!(
        snapshot
            .metas(snapshot.entries())
            .all(|(_, meta)| meta.tags.is_empty())
    );
    assert_eq!(
        snapshot.exact(&path("Photo.jpg")).unwrap().hash,
        fingerprint(&path("Photo.jpg"), &photo)
    );
    assert_ne!(
        snapshot.exact(&path("Photo.jpg")).unwrap().hash,
        fingerprint(&path("Photo.jpg"), &photo[1..])
    );
}

#[test]
fn a_new_note_where_the_runner_just_deleted_one_is_a_new_note() {
    let sandbox = Sandbox::new();
    sandbox.write("Capture.md", "first");
    let catalog = catalog(&sandbox);
    let first = entry(&catalog, "Capture.md").id;
    sandbox.remove("Capture.md");
    catalog.refresh().unwrap();
    sandbox.write("Capture.md", "saved by an editor that deletes first");
    assert_eq!(entry(&catalog, "Capture.md").id, first);

    sandbox.remove("Capture.md");
    catalog.refresh_paths(&[path("Capture.md")]).unwrap();
    sandbox.write("Capture.md", "second");
    assert_ne!(entry(&catalog, "Capture.md").id, first);
}
