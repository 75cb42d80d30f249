//! One short approval note for a pass of any size.

use serde_json::json;

use super::{only_run_note, pass};
use crate::support::{Response, Sandbox, ScriptedModel, Server, Turn, assert_has, assert_lacks};

const RENAME: &str =
    "{{ properties(path=note, set={'state': note.properties.status}, remove=['status']) }}";

fn notes(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..count {
        let text = format!(
            "---\nstatus: stage {number}\n---\n{}",
            "A line of text.\n".repeat(40)
        );
        sandbox.write(&format!("Inbox/Note {number:04}.md"), text);
    }
    sandbox
}

#[track_caller]
fn only_approval(sandbox: &Sandbox) -> (String, String) {
    let notes = sandbox.approval_notes();
    assert_eq!(notes.len(), 1, "{notes:?}");
    let text = sandbox.read(&notes[0]);
    assert!(text.len() < 20_000, "{} bytes", text.len());
    (notes[0].clone(), text)
}

fn having(sandbox: &Sandbox, text: &str) -> usize {
    let notes = sandbox.list("Inbox");
    notes
        .iter()
        .filter(|note| sandbox.read(note).contains(text))
        .count()
}

#[test]
fn a_released_backlog_asks_once_and_shows_samples_and_what_is_unusual() {
    let (sandbox, phone) = (
        notes(300),
        Server::start(|_| Response::new(200, "text/plain", "")),
    );
    let odd = "{% if '0222' in note.path %}{{ move(from=note.path, to='Odd/Note.md') }}{% endif %}";
    sandbox.job(
        "Rename",
        "for-each: Inbox\nmodel: none",
        &format!("{RENAME}{odd}"),
    );
    pass(&sandbox);
    sandbox.tick(&sandbox.approval_note(), "All");
    pass(sandbox.configure(&format!("notify: {}", phone.url())));

    let (path, text) = only_approval(&sandbox);
    assert_eq!(phone.count(), 1);
    assert!(text.len() < 3_000, "{text}");
    assert_has(
        &text,
        "---\nRename proposes 301 changes to 300 notes.\n\n- Edit: 300\n- Move: 1, to `Odd/`\n",
    );
    assert_has(&text, "@@ In most of them\n-status: …\n+state: …\n");
    assert_has(
        &text,
        "## 224. Move [[Inbox/Note 0222|Note 0222]] (unlike the rest)",
    );
    assert_has(&text, "also applies the 297 changes not shown");

    pass(
        sandbox
            .tick(&path, "Skip change 224")
            .tick(&path, "Approve"),
    );
    assert_eq!((having(&sandbox, "state: stage"), phone.count()), (300, 1));
    let run_note = only_run_note(&sandbox);
    assert!(run_note.len() < 10_000, "{run_note}");
}

#[test]
fn no_change_with_a_warning_is_approved_unseen() {
    let sandbox = notes(200);
    let body =
        "{% if note.path < 'Inbox/Note 0060' %}{{ delete(path=note) }}{% else %}RENAME{% endif %}";
    sandbox
        .configure("backlog: 500")
        .write(".obsidian/app.json", r#"{"trashOption": "none"}"#)
        .job(
            "Clear",
            "for-each: Inbox\nmodel: none",
            &body.replace("RENAME", RENAME),
        );
    pass(&sandbox);

    let (path, text) = only_approval(&sandbox);
    assert_lacks(&text, "run_approve");
    pass(sandbox.replace(&path, "run_job:", "run_approve: true\nrun_job:"));
    assert_eq!(having(&sandbox, "status: stage"), 200);

    let mut rounds = 0;
    while !sandbox.approval_notes().is_empty() {
        let ((path, text), before) = (only_approval(&sandbox), sandbox.list("Inbox"));
        pass(sandbox.tick(&path, "Approve"));
        for deleted in before.iter().filter(|note| !sandbox.exists(note)) {
            assert_has(
                &text,
                &format!(
                    "⚠ Permanently delete [[{}|",
                    deleted.trim_end_matches(".md")
                ),
            );
        }
        assert_eq!(having(&sandbox, "state: stage"), 140);
        rounds += 1;
    }
    assert!(rounds > 1 && sandbox.list("Inbox").len() == 140, "{rounds}");
}

#[test]
fn reject_covers_what_the_note_had_no_room_for() {
    let sandbox = notes(90);
    sandbox
        .configure("backlog: 500")
        .write(".obsidian/app.json", r#"{"trashOption": "none"}"#)
        .job(
            "Clear",
            "for-each: Inbox\nmodel: none",
            "{{ delete(path=note) }}",
        );
    pass(&sandbox);
    let (path, text) = only_approval(&sandbox);
    assert_has(&text, "The next note asks about those.");
    pass(sandbox.tick(&path, "Reject"));
    assert_eq!(
        (sandbox.approval_notes().len(), sandbox.list("Inbox").len()),
        (0, 90)
    );
}

#[test]
fn each_reason_is_whole_and_stands_once_beside_its_changes() {
    let long = "It reads like the others, ".repeat(8);
    let reason = format!(
        "{long}and [[Garden/Beds/Onions]] [[Garden/Beds/Onions#Care]] is one. See [[Onions]] #crops"
    );
    let model = ScriptedModel::new(move |chat| {
        let name = if chat.prompt().contains("Note 0000") {
            "Note 0000"
        } else {
            "Note 0001"
        };
        let path = format!("Inbox/{name}.md");
        match chat.turn() {
            0 => Turn::call("properties", json!({"path": path, "add_tags": ["a"]})).and(
                "move",
                json!({"from": path, "to": format!("Garden/{name}.md")}),
            ),
            _ => Turn::say(&format!("{name}. {reason}")),
        }
    });
    let sandbox = notes(2);
    sandbox
        .use_model(&model)
        .write("Garden/Beds/Onions.md", "## Care\n");
    pass(sandbox.job("File", "for-each: Inbox", "File it."));
    let (_, text) = only_approval(&sandbox);
    for name in ["Note 0000", "Note 0001"] {
        let why = format!(
            "> [!quote] Why\n> {name}. {long}and [[Garden/Beds/Onions|Onions]] is one. See Onions #\u{200B}crops\n"
        );
        assert_eq!(text.matches(&why).count(), 1, "{text}");
    }
}

#[test]
fn an_answer_that_is_the_change_is_not_given_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("Home.md", "Mine.\n").job(
        "Fill",
        "model: none\noutput: Home",
        "# Today\nAll calm.",
    );
    sandbox.ok(&["run", "Fill"]);
    assert_eq!(only_approval(&sandbox).1.matches("All calm.").count(), 1);
}

#[test]
fn approve_and_reject_take_several_ids() {
    let sandbox = Sandbox::new();
    for name in ["A", "B", "C", "D"] {
        let body = format!("{{{{ create(path='{name}.md', content='text') }}}}");
        sandbox.job(name, "model: none", &body).ok(&["run", name]);
    }
    let pending = sandbox.json(&["approvals"]);
    let id = |index: usize| pending[index]["id"].as_str().unwrap();
    assert_has(
        &sandbox.run(&["approve", id(0), "missing"]).stderr,
        "missing",
    );
    assert_has(
        &sandbox
            .run(&["approve", id(0), id(1), "--skip", "1"])
            .stderr,
        "one id",
    );
    assert_eq!(sandbox.approval_notes().len(), 4);

    let approved = sandbox.json(&["approve", id(0), id(1), id(0)]);
    assert_eq!(approved.as_array().unwrap().len(), 2);
    sandbox.ok(&["reject", id(2), id(3)]);
    assert_eq!(
        Vec::from_iter(sandbox.owner_files().into_keys()),
        ["A.md", "B.md"]
    );
    assert!(sandbox.approval_notes().is_empty());
}
