//! Revise waits for the writer, reruns what it names, and keeps all comments.

use jiff::SignedDuration;
use serde_json::json;

use super::pass;
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

const NAMES: [&str; 3] = ["Garlic", "Garlic soup", "Leeks"];
const BOX: &str = "[ ] Revise: (write what should be different)";

fn proposing() -> (Sandbox, ScriptedModel) {
    let model = ScriptedModel::new(|chat| {
        let path = NAMES.map(|name| format!("Inbox/{name}.md"));
        let path = path.iter().find(|path| chat.prompt().contains(*path));
        match chat.turn() {
            0 => Turn::call("properties", json!({"path": path, "add_tags": ["food"]})),
            _ => Turn::say("Tagged."),
        }
    });
    let sandbox = Sandbox::new();
    for name in NAMES {
        sandbox.write(&format!("Inbox/{name}.md"), format!("About {name}.\n"));
    }
    pass(
        sandbox
            .use_model(&model)
            .job("Tag", "for-each: Inbox", "Tag it."),
    );
    (sandbox, model)
}

fn revise<'a>(sandbox: &'a Sandbox, note: &str, comment: &str) -> &'a Sandbox {
    sandbox.replace(note, BOX, &format!("[x] Revise: {comment}"))
}

/// The prompts of the runs after the first pass.
fn reruns(model: &ScriptedModel) -> Vec<String> {
    let firsts = model.chats().into_iter().filter(|chat| chat.turn() == 0);
    firsts.skip(NAMES.len()).map(|chat| chat.prompt()).collect()
}

#[test]
fn only_the_notes_that_it_names_are_run_again_and_the_others_still_wait() {
    for (comment, rerun) in [
        ("garlic SOUP is a recipe", &["Garlic soup"][..]),
        ("[[Leeks]] and garlic are plants", &["Garlic", "Leeks"]),
        ("no tag in change 3", &["Leeks"]),
        ("less garlicky, please", &NAMES),
    ] {
        let (sandbox, model) = proposing();
        let third = sandbox.json(&["approvals"])[0]["changes"][2]["path"].clone();
        assert_eq!(third, "Inbox/Leeks.md");
        pass(revise(&sandbox, &sandbox.approval_note(), comment));
        let prompts = reruns(&model);
        let is_rerun = |name: &&str| {
            prompts
                .iter()
                .any(|it| it.contains(&format!("Inbox/{name}.md")))
        };
        assert_eq!(Vec::from_iter(NAMES.into_iter().filter(is_rerun)), rerun);

        for note in sandbox.approval_notes() {
            sandbox.tick(&note, "Approve");
        }
        pass(&sandbox);
        for name in NAMES {
            assert_has(&sandbox.read(&format!("Inbox/{name}.md")), "food");
        }
    }
}

#[test]
fn a_skip_holds_and_a_second_comment_comes_with_the_first() {
    let (sandbox, model) = proposing();
    let note = sandbox.approval_note();
    sandbox
        .tick(&note, "Skip change 1")
        .tick(&note, "Skip change 2");
    pass(revise(&sandbox, &note, "use the plural"));
    pass(revise(
        &sandbox,
        &sandbox.approval_note(),
        "write it in French",
    ));
    let prompts = reruns(&model);
    assert_eq!(prompts.len(), 2);
    assert_has(&prompts[1], "use the plural");
    assert_has(&prompts[1], "write it in French");
    assert_lacks(&sandbox.read(&sandbox.approval_note()), "Garlic");
}

#[test]
fn it_waits_while_the_comment_is_being_written() {
    let (sandbox, model) = proposing();
    let (note, after) = (sandbox.approval_note(), SignedDuration::from_mins);
    sandbox.configure("settle: 10m").tick(&note, "Revise");
    sandbox.due_in(after(40));
    sandbox.replace(&note, "(write what should be different)", "Leeks are");
    sandbox.due_in(after(5));
    assert_eq!(
        (sandbox.approval_notes(), reruns(&model).len()),
        (vec![note.clone()], 0)
    );

    sandbox
        .replace(&note, "Leeks are", "Leeks are plants")
        .due_in(after(11));
    assert_has(&reruns(&model)[0], "Leeks are plants");
}

#[test]
fn a_comment_that_never_comes_is_asked_for() {
    let (sandbox, model) = proposing();
    pass(sandbox.tick(&sandbox.approval_note(), "Revise"));
    assert_has(&sandbox.read(&sandbox.approval_note()), "without a comment");
    assert!(reruns(&model).is_empty() && sandbox.list(".trash").is_empty());
}

#[test]
fn a_job_with_no_model_says_that_nothing_read_the_comment() {
    let sandbox = Sandbox::new();
    let body = r#"{{ properties(path=note, add_tags=["food"]) }}"#;
    sandbox.write("Inbox/Leeks.md", "About leeks.\n");
    pass(sandbox.job("Tag", "for-each: Inbox\nmodel: none", body));
    let unread = "nothing has read your comment";
    assert_lacks(&sandbox.read(&sandbox.approval_note()), unread);
    pass(revise(&sandbox, &sandbox.approval_note(), "use plant"));
    assert_has(&sandbox.read(&sandbox.approval_note()), unread);

    let (sandbox, _model) = proposing();
    pass(revise(&sandbox, &sandbox.approval_note(), "use plant"));
    assert_lacks(&sandbox.read(&sandbox.approval_note()), unread);
}
