//! Private notes are missing from a view, by name and by content.

use std::fs;

use serde_json::json;

use super::rig::{Rig, append, path, properties, rewrite};
use crate::support::{assert_has, assert_lacks};

const INDEX: &str = "---\nup: \"[[Therapy]]\"\n---\n# On [[Therapy|sessions]]\n![[Journal/Therapy#Fears]] [t](Journal/Therapy.md) [[Journal/Unwritten]] [[Open]]\n";

fn rig() -> Rig {
    let board = r#"{"nodes":[{"id":"1","type":"file","file":"Journal/Therapy.md"},{"id":"2","type":"text","text":"see\n[[Therapy]]"}]}"#;
    Rig::with(&[
        ("Journal/Therapy.md", "#fears [[Open]]\n"),
        ("Index.md", INDEX),
        ("Open.md", "open\n"),
        ("Board.canvas", board),
    ])
    .with_private("Journal/**")
}

#[test]
fn a_private_note_is_indistinguishable_from_a_missing_one() {
    let rig = rig();
    let mut draft = rig.draft();
    let view = draft.view();
    assert_eq!(
        view.files(),
        ["Board.canvas", "Index.md", "Open.md"].map(path)
    );
    assert_eq!(view.folders(), []);
    assert_eq!(view.find("Therapy"), None);
    assert_eq!(
        view.backlinks(&path("Open.md")).unwrap(),
        [path("Index.md")]
    );
    let mut answers = |name: &str| {
        let at = path(&format!("Journal/{name}.md"));
        let results = [
            draft.edit(&at, append("x")),
            draft.create(&at, "x"),
            draft.delete(&at),
            draft.move_to(&path("Open.md"), &at),
        ];
        results.map(|result| result.unwrap_err().to_string().replace(name, "NAME"))
    };
    assert_eq!(answers("Therapy"), answers("Absent"));
}

#[test]
fn links_to_it_are_masked_and_survive_an_edit() {
    let rig = rig();
    let index = path("Index.md");
    let mut draft = rig.draft();
    let view = draft.view();
    let text = view.text(&index).unwrap();
    let missing_heading = vaultrun::changes::Edit::Append {
        heading: Some("^absent".into()),
        text: "x".into(),
    };
    let error = draft.edit(&index, missing_heading).unwrap_err();
    let up = view.meta(&index).unwrap().properties["up"].clone();
    draft
        .edit(&index, rewrite(&text.replace("# On", "# About")))
        .unwrap();
    draft
        .edit(&index, properties(json!({"set": {"down": up}})))
        .unwrap();
    let shown = format!(
        "{text} {:?} {} {error}",
        view.meta(&index),
        view.text(&path("Board.canvas")).unwrap()
    );
    for secret in ["Therapy", "Journal", "sessions", "Fears", "Unwritten"] {
        assert_lacks(&shown, secret);
    }
    assert_has(&text, "[[Open]]");
    rig.approve(&draft.plan());
    assert_eq!(
        rig.read("Index.md"),
        INDEX
            .replace("# On", "# About")
            .replace("\"\n---", "\"\ndown: \"[[Therapy]]\"\n---")
    );
}

#[test]
fn what_only_looks_like_a_link_is_masked_too() {
    let rig = rig();
    let note = "---\nup: [[Therapy]]\nsee: also [[Therapy]] today\n---\n`[[Therapy]]` <!-- [[Therapy#Fears]] -->\n";
    rig.write("Loose.md", note)
        .write("Table.base", "filters: file.hasLink(\"[[Therapy]]\")\n");
    let mut draft = rig.draft();
    let (view, loose) = (draft.view(), path("Loose.md"));
    let text = view.text(&loose).unwrap();
    assert_lacks(
        &format!(
            "{text} {:?} {}",
            view.meta(&loose),
            view.text(&path("Table.base")).unwrap()
        ),
        "Therapy",
    );
    draft
        .edit(&loose, rewrite(&format!("{text}more\n")))
        .unwrap();
    rig.approve(&draft.plan());
    assert_eq!(rig.read("Loose.md"), format!("{note}more\n"));
}

#[test]
fn its_links_are_repaired_without_a_word() {
    let rig = rig();
    let mut draft = rig.draft();
    let moved = draft.move_to(&path("Open.md"), &path("Shut.md")).unwrap();
    assert_eq!(moved.repaired, [path("Index.md")]);
    assert_lacks(draft.plan().changes[0].diff(), "#fears");
    rig.approve(&draft.plan());
    assert_eq!(rig.read("Journal/Therapy.md"), "#fears [[Shut]]\n");
}

#[test]
fn it_stays_private_when_the_owner_moves_it() {
    let rig = rig();
    rig.draft();
    fs::rename(
        rig.vault().join("Journal/Therapy.md"),
        rig.vault().join("Therapy.md"),
    )
    .unwrap();
    rig.draft();
    let view = rig.restarted().with_private("Journal/**").draft().view();
    assert!(!view.contains(&path("Therapy.md")));
}

#[test]
fn it_stays_behind_when_its_folder_moves() {
    let rig = Rig::with(&[("Work/Plan.md", "plan"), ("Work/Salary.md", "secret")])
        .with_private("Work/Salary");
    rig.change(|draft| draft.move_to(&path("Work"), &path("Job")));
    assert_eq!(rig.list(""), ["Job/Plan.md", "Work/Salary.md"]);
}

#[test]
fn a_job_can_write_its_output_there() {
    let rig = rig();
    rig.change(|draft| {
        draft.as_output(|draft| draft.edit(&path("Journal/Therapy.md"), append("Briefing")))
    });
    assert_has(&rig.read("Journal/Therapy.md"), "Briefing");
}
