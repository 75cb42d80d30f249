//! Nothing private is sent, whatever the owner and sync do between and during runs.

use std::fs;
use std::sync::Arc;

use serde_json::json;

use super::{NOTHING, due, vault_with_model};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

const SECRET: &str = "I have never told anybody about the zebra in the garden.\n";

fn sent(model: &ScriptedModel) -> String {
    model
        .chats()
        .iter()
        .map(|chat| chat.0.to_string())
        .collect()
}

#[test]
fn a_copy_starts_no_job_and_the_status_says_how_to_release_it() {
    let (sandbox, model) = vault_with_model();
    sandbox
        .configure("private: [Journal]")
        .write("Journal/Day.md", SECRET)
        .job("Triage", "for-each: Inbox", "File it.");
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.write("Inbox/Thoughts.md", format!("{SECRET}More.\n"));
    for step in ["copied", "moved"] {
        assert_eq!(due(&sandbox), NOTHING, "{step}");
        assert_has(&sandbox.status(), "Thoughts");
        assert_has(&sandbox.status(), "not-private");
        let _ = fs::remove_file(sandbox.vault().join("Journal/Day.md"));
    }
    assert_eq!(sent(&model), "");
    sandbox.write(
        "Inbox/Thoughts.md",
        format!("---\nnot-private: true\n---\n{SECRET}"),
    );
    assert_eq!(due(&sandbox), ["Triage: Done."]);
    assert_lacks(&sandbox.status(), "not-private");
}

#[test]
fn the_status_names_a_renamed_private_folder() {
    let (sandbox, model) = vault_with_model();
    sandbox
        .configure("private: [Journal/**]")
        .write("Journal/Day.md", SECRET)
        .job("Triage", "for-each: Diary", "File it.");
    sandbox.run(&["run", "--due"]);
    fs::rename(
        sandbox.vault().join("Journal"),
        sandbox.vault().join("Diary"),
    )
    .unwrap();
    sandbox.write("Diary/New.md", "Another day.\n");
    assert_eq!(due(&sandbox), NOTHING);
    assert_has(&sandbox.status(), "renamed");
    assert_lacks(&sandbox.status(), "Create it");
    assert_eq!(sent(&model), "");

    fs::rename(sandbox.vault().join("Diary"), sandbox.vault().join("Days")).unwrap();
    sandbox.run(&["run", "--due"]);
    assert_has(&sandbox.status(), "`Journal` has been renamed `Days`");
    assert_lacks(&sandbox.status(), "Create it");
}

#[test]
fn the_status_names_every_note_that_waits_for_a_release() {
    let (sandbox, _model) = vault_with_model();
    sandbox
        .configure("private: [Journal]")
        .write("Journal/Day.md", SECRET)
        .job("Triage", "for-each: Inbox", "File it.");
    for number in 10..40 {
        sandbox.write(&format!("Inbox/Copy{number}.md"), SECRET);
    }
    assert_eq!(due(&sandbox), NOTHING);
    for number in 10..40 {
        assert_has(&sandbox.status(), &format!("Copy{number}"));
    }
}

#[test]
fn private_where_is_a_search_of_the_owners_choice() {
    let sandbox = Sandbox::new();
    sandbox
        .write("A.md", "---\nkind: diary\n---\none")
        .write("B.md", "two #private");
    let listed = || sandbox.ok(&["tool", "list", "{}"]).text();
    assert_lacks(&listed(), "B.md");
    for (line, hidden) in [("[kind:diary]", vec!["A.md"]), ("none", vec![])] {
        fs::write(sandbox.config(), format!("private-where: {line}\n")).unwrap();
        let listed = listed();
        let missing: Vec<_> = ["A.md", "B.md"]
            .into_iter()
            .filter(|it| !listed.contains(it))
            .collect();
        assert_eq!(missing, hidden);
    }
    fs::write(sandbox.config(), "private-where: modified:<7d\n").unwrap();
    assert_has(&sandbox.run(&["check"]).text(), "private-where");
}

fn with_yesterdays_task(private: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let now = jiff::Timestamp::now();
    let [today, yesterday] = [0, 24].map(|hours| {
        (now - jiff::SignedDuration::from_hours(hours))
            .strftime("Days/%F.md")
            .to_string()
    });
    let job = include_str!("../../jobs-examples/Roll tasks over.md");
    sandbox
        .configure(&format!("private: [{private}]"))
        .write(".obsidian/daily-notes.json", r#"{"folder": "Days"}"#)
        .write("Journal/Dentist.md", SECRET)
        .write(&yesterday, "- [ ] Call [[Dentist]] and [[Dentist|her]]\n")
        .write(&today, "Today.\n")
        .write("Automation/Jobs/Roll.md", job);
    (sandbox, today)
}

#[test]
fn rolling_a_task_over_writes_its_real_link() {
    let (sandbox, today) = with_yesterdays_task("Journal");
    sandbox.ok(&["run", "Roll"]);
    assert_has(
        &sandbox.read(&today),
        "Call [[Dentist]] and [[Dentist|her]]",
    );
    for note in sandbox.list("") {
        assert_lacks(&sandbox.read(&note), "private-");
    }
}

#[test]
fn a_job_that_finds_its_daily_notes_private_says_so() {
    let (sandbox, _) = with_yesterdays_task("Days");
    assert_has(&sandbox.run(&["run", "Roll"]).exits(1).text(), "is private");
}

#[test]
fn a_placeholder_in_an_answer_or_a_trace_is_the_link_again() {
    let model = ScriptedModel::new(|chat| {
        let prompt = chat.prompt();
        let task = prompt
            .lines()
            .find(|line| line.starts_with("Call"))
            .unwrap();
        match chat.turn() {
            0 => Turn::call("create", json!({"path": "Copy.md", "content": task})),
            _ => Turn::say(task),
        }
    });
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&model)
        .configure("private: [Journal]")
        .write("Journal/Dentist.md", SECRET)
        .write("Inbox/Task.md", "Call [[Dentist|her]]\n")
        .job("Job", "for-each: Inbox\noutput: Out", "Repeat.");
    assert_eq!(due(&sandbox), ["Job: Call [[Dentist|her]]"]);
    assert_has(&sandbox.read("Out.md"), "[[Dentist|her]]");
    assert_has(&sandbox.read(&sandbox.approval_note()), "Dentist");
    for note in sandbox.list("") {
        assert_lacks(&sandbox.read(&note), "private-");
    }
    assert_lacks(&sent(&model), "Dentist");
    assert_lacks(&sandbox.ok(&["search", "call"]).text(), "private-");
    let matched = sandbox.ok(&["tool", "match", r#"{"pattern": "private"}"#]);
    assert_has(&matched.text(), "0 lines");
}

#[test]
fn an_earlier_answer_is_not_sent_again_once_its_source_is_private() {
    for (made_private, is_resent) in [("Other", true), ("Notes", false), ("Reviews", false)] {
        let model = ScriptedModel::playing([Turn::say("A striped animal.")]);
        let sandbox = Sandbox::new();
        let body = "{{ last_run.output }}{% if not last_run %}![[Notes/Day]]{% endif %} Review.";
        sandbox
            .use_model(&model)
            .write("Notes/Day.md", SECRET)
            .write(
                "Reviews/Week.md",
                "Earlier weeks were much quieter than this.\n",
            )
            .write("Other/Beans.md", "Beans.\n")
            .job("Review", "output: Reviews/Week\noutput-mode: append", body)
            .job("Follow", "after: Review", "Go on.");
        sandbox.ok(&["run", "Review"]);
        sandbox.configure(&format!("private: [{made_private}]"));
        for command in [["run", "--due"], ["run", "Review"]] {
            let before = model.chats().len();
            sandbox.run(&command);
            let resent = model.chats()[before..]
                .iter()
                .any(|it| it.prompt().contains("striped"));
            assert_eq!(resent, is_resent, "{made_private}: {command:?}");
        }
    }
}

#[test]
fn revise_does_not_retell_changes_drawn_from_a_note_that_is_private_now() {
    let model = ScriptedModel::playing([
        Turn::call("read", json!({"path": "Day"})),
        Turn::call(
            "create",
            json!({"path": "Sum.md", "content": "A striped animal."}),
        ),
        Turn::say("Done."),
    ]);
    let sandbox = Sandbox::new();
    sandbox.use_model(&model).write("Day.md", SECRET);
    sandbox.job("Job", "", "Sum up.").ok(&["run", "Job"]);
    sandbox.write("Day.md", format!("{SECRET}#private\n"));
    let note = sandbox.approval_note();
    let ticked = |line: &str| match line.starts_with("- [ ] Revise") {
        true => "- [x] Revise: shorter.\n".to_owned(),
        false => format!("{line}\n"),
    };
    sandbox.write(
        &note,
        sandbox.read(&note).lines().map(ticked).collect::<String>(),
    );
    due(&sandbox);
    let prompt = model.chats().pop().unwrap().prompt();
    assert_has(&prompt, "shorter");
    assert_lacks(&prompt, "striped");
}

#[test]
fn a_run_note_is_private_wherever_it_goes() {
    let (sandbox, model) = vault_with_model();
    sandbox
        .configure("private: [Journal]")
        .write("Journal/Day.md", SECRET)
        .job(
            "Brief",
            "output: Journal/Day\noutput-mode: append",
            "Brief me.",
        )
        .job("Triage", "for-each: Inbox", "File it.")
        .ok(&["run", "Brief"]);
    let note = sandbox.run_notes().remove(0);
    sandbox.write("Inbox/Copied.md", sandbox.read(&note));
    assert_eq!(due(&sandbox), NOTHING);
    assert_has(&sandbox.status(), "Copied");
    assert_lacks(&sent(&model), "zebra");
}

#[test]
fn no_run_starts_on_a_note_that_became_private_during_the_command() {
    for by_config in [true, false] {
        for command in [["run", "--due"], ["run", "Triage"]] {
            let sandbox = Arc::new(Sandbox::new());
            let owner = sandbox.clone();
            let model = ScriptedModel::new(move |_| {
                match by_config {
                    true => owner.configure("private: [Inbox/B.md]"),
                    false => owner.write("Inbox/B.md", format!("{SECRET}#private\n")),
                };
                Turn::say("Done.")
            });
            sandbox
                .use_model(&model)
                .configure("concurrency: 1")
                .write("Inbox/A.md", "Buy milk\n")
                .write("Inbox/B.md", SECRET)
                .write("Inbox/C.md", "Buy bread\n")
                .job("Triage", "for-each: Inbox", "File it.");
            sandbox.run(&command);
            sandbox.run(&command);
            assert_has(&sent(&model), "bread");
            assert_lacks(&sent(&model), "zebra");
            assert_lacks(&sent(&model), "B.md");
        }
    }
}

#[test]
fn a_run_in_flight_sends_nothing_more_once_the_config_hides_a_note() {
    let sandbox = Arc::new(Sandbox::new());
    let owner = sandbox.clone();
    let model = ScriptedModel::new(move |chat| {
        owner.configure("private: [B.md]");
        match chat.turn() {
            0 => Turn::call("read", serde_json::json!({"path": "B.md"})),
            _ => Turn::say("Done."),
        }
    });
    sandbox.use_model(&model).write("B.md", SECRET).job(
        "Look",
        "permission: read-only",
        "Look around.",
    );
    sandbox.run(&["run", "Look"]);
    assert_eq!(model.count(), 1);
    sandbox.run(&["run", "Look"]);
    assert_lacks(&sent(&model), "zebra");
}
