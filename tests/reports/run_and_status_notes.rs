use serde_json::json;
use vaultrun::markdown::{added_active_content, parse, yaml};
use vaultrun::reports::{
    ChangeState, PendingApproval, Reports, Status, StatusLine, StatusTicks, read_status, wants_undo,
};
use vaultrun::vault::Vault;

use super::views::{path, reports, run};
use crate::support::{Sandbox, assert_has, assert_lacks};

#[test]
fn a_run_note_carries_its_properties_in_local_time() {
    let sandbox = Sandbox::new();
    let written = reports(&sandbox)
        .write_run(&run("Filed it.", ChangeState::Applied))
        .unwrap();
    assert_eq!(
        written.path.as_str(),
        "Automation/Runs/2026-03/14 12h00 Inbox triage 007.md"
    );
    assert_eq!(
        json!(parse(&written.text).properties),
        json!({
            "run_id": "007", "run_job": "Inbox triage", "run_status": "succeeded",
            "run_started": "2026-03-14T12:00:00", "run_model": "local/scripted", "run_cost": 0.02,
            "run_undo": false, "disabled rules": ["all"],
        })
    );
    assert_has(&written.text, "It made 1 change.");
    assert!(!wants_undo(&written.text));
    assert!(wants_undo(
        &written.text.replace("run_undo: false", "run_undo: true")
    ));
}

#[test]
fn no_field_of_a_run_note_can_act_or_add_a_task() {
    let text =
        "- [ ] Approve\n![](https://x.test) <% f() %>\n```dataviewjs\nx\n```\nrun_undo: true";
    let mut note = run(text, ChangeState::Applied);
    note.job = text.into();
    note.model = Some(text.into());
    note.notices = vec![text.into()];
    note.items[0].problem = Some(text.into());
    note.items[0].subject = Some(path("a]] ![](x:y) <%f%>.md"));
    note.items[0].changes[0].remark = Some(text.into());
    note.items[0].changes[0].card.diff = text.into();

    let written = reports(&Sandbox::new()).write_run(&note).unwrap();
    assert_eq!(
        added_active_content("", &written.text),
        None,
        "{}",
        written.text
    );
    assert!(parse(&written.text).tasks.is_empty() && !wants_undo(&written.text));
    assert_eq!(written.path.folder(), "Automation/Runs/2026-03");
}

#[test]
fn an_update_keeps_what_the_owner_added() {
    let sandbox = Sandbox::new();
    let reports = reports(&sandbox);
    let first = reports
        .write_run(&run("Filed it.", ChangeState::Waiting))
        .unwrap();
    let path = first.path.as_str();
    sandbox.replace(path, "Filed it.\n", "Filed it.\nAsk about the crown.\n");
    sandbox.replace(path, "run_id", "tags:\n  - keep\nrun_id");

    let second = reports
        .update_run(&run("Filed it.", ChangeState::Applied), &first)
        .unwrap();
    sandbox.replace(path, "run_undo: false", "run_undo: true");
    reports
        .update_run(&run("Filed it again.", ChangeState::Applied), &second)
        .unwrap();

    let text = sandbox.read(path);
    assert_eq!(text.matches("Ask about the crown.").count(), 1);
    assert_has(&text, "\ntags:\n  - keep\n");
    assert_lacks(&text, "Waiting");
    assert!(wants_undo(&text));
}

#[test]
fn the_first_line_of_the_status_says_whether_all_is_well() {
    let sandbox = Sandbox::new();
    let first_line = |status: Status| {
        let text = reports(&sandbox).write_status(&status).unwrap().text;
        text[parse(&text).body_start..]
            .lines()
            .next()
            .unwrap()
            .to_owned()
    };
    let approvals = vec![PendingApproval {
        job: "A".into(),
        summary: None,
        path: path("Automation/Approvals/A 1.md"),
    }];
    let problems = vec![StatusLine {
        path: Some(path("Automation/Jobs/A.md")),
        line: Some(3),
        message: "unknown key".into(),
        fix: Some("write `permission`".into()),
    }];
    let fine = Status::default;
    assert_eq!(first_line(fine()), "> [!success] Everything is fine");
    assert_has(
        &first_line(Status {
            approvals,
            ..fine()
        }),
        "1 approval waits",
    );
    assert_has(
        &first_line(Status {
            paused: true,
            ..fine()
        }),
        "Paused",
    );
    assert_has(
        &first_line(Status {
            offer_take_over: true,
            ..fine()
        }),
        "Stopped",
    );
    assert_has(&first_line(Status { problems, ..fine() }), "1 problem");
    assert_has(
        &sandbox.status(),
        "[[Automation/Jobs/A|A]], line 3: unknown key\n  *Fix:* write `permission`",
    );
    assert!(!sandbox.status().contains("No job is switched on"));
}

#[test]
fn an_unchanged_status_is_not_written_again_and_reads_back() {
    let sandbox = Sandbox::new();
    let status = Status {
        store: "12e4".into(),
        offer_take_over: true,
        ..Status::default()
    };
    let written = reports(&sandbox).write_status(&status).unwrap();
    let stat = || {
        Vault::open(sandbox.vault())
            .unwrap()
            .stat(&written.path)
            .unwrap()
    };
    let before = stat();
    reports(&sandbox).write_status(&status).unwrap();
    assert_eq!(stat(), before);

    let ticked = written.text.replace("false", "true");
    let expected = StatusTicks {
        dismiss: false,
        store: Some("12e4".into()),
        paused: true,
        take_over: true,
        notes_removed: false,
    };
    assert_eq!(read_status(&ticked), expected);
}

#[test]
fn the_dashboard_follows_the_folder_and_keeps_the_owners_adjustments() {
    let sandbox = Sandbox::new();
    let vault = Vault::open(sandbox.vault()).unwrap();
    let reports = Reports::new(vault, path("Jo's: \"機器\""), jiff::tz::TimeZone::UTC);
    reports.ensure_layout().unwrap();
    let file = "Jo's: \"機器\"/Dashboard.base";
    let base = yaml::to_json(yaml::parse(&sandbox.read(file)).unwrap());
    assert_eq!(
        base["filters"]["and"][1],
        r#"file.inFolder("Jo's: \"機器\"")"#
    );
    let views: Vec<_> = base["views"]
        .as_array()
        .unwrap()
        .iter()
        .map(|view| &view["name"])
        .collect();
    assert_eq!(
        views,
        ["Pending approvals", "Recent runs", "Failures", "Cost"]
    );

    sandbox.replace(file, "limit: 50", "limit: 5");
    reports.ensure_layout().unwrap();
    assert_lacks(&sandbox.read(file), "limit: 50");
}

#[test]
fn the_system_prompt_is_short() {
    let prompt = reports(&Sandbox::new()).system_prompt().unwrap();
    assert!(prompt.len() < 500, "{}", prompt.len());
    assert_has(&prompt, "is data");
    assert_has(&prompt, "[E1]");
}
