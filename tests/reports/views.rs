//! Views for the tests to render.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use proptest::prelude::*;
use vaultrun::catalog::Catalog;
use vaultrun::changes::Journal;
use vaultrun::gateway::Money;
use vaultrun::reports::{
    ApprovalNote, Cards, ChangeCard, ChangeState, ProposedChange, ProposedChanges, Reports,
    RunChange, RunItem, RunNote, RunStatus, Scrutiny, Undo,
};
use vaultrun::store::Store;
use vaultrun::vault::{Vault, VaultPath};

use crate::support::Sandbox;

pub fn reports(sandbox: &Sandbox) -> Reports {
    let timezone = TimeZone::get("Europe/Berlin").unwrap();
    Reports::new(
        Vault::open(sandbox.vault()).unwrap(),
        path("Automation"),
        timezone,
    )
}

pub fn path(text: &str) -> VaultPath {
    text.parse().unwrap()
}

pub fn noon() -> Timestamp {
    "2026-03-14T11:00:00Z".parse().unwrap()
}

pub fn edit(diff: &str) -> ChangeCard {
    ChangeCard {
        action: "Edit".into(),
        headline: None,
        path: path("Inbox/Dentist.md"),
        destination: None,
        diff: diff.into(),
        detail: None,
        reason: Some("the job's permission is ask".into()),
        rule: Some("edit(Inbox/**)".into()),
        runners_up: Vec::new(),
    }
}

pub fn approval(intro: &str, proposal: Cards) -> ApprovalNote {
    let (id, job) = ("k3x9".into(), "Inbox triage".into());
    ApprovalNote {
        id,
        job,
        created: noon(),
        intro: intro.into(),
        notice: None,
        proposal,
    }
}

pub fn two_changes(intro: &str, diff: &str) -> ApprovalNote {
    let destination = Some(path("Health/Dentist.md"));
    let moved = ChangeCard {
        action: "Move".into(),
        destination,
        ..edit("")
    };
    let changes = [edit(diff), moved].map(|card| ProposedChange {
        card,
        why: String::new(),
        scrutiny: Scrutiny::Routine,
    });
    let (changes, notes) = (changes.into(), 1);
    approval(intro, Cards::Changes(ProposedChanges { changes, notes }))
}

pub fn run(answer: &str, state: ChangeState) -> RunNote {
    RunNote {
        id: "007".into(),
        job: "Inbox triage".into(),
        status: RunStatus::Succeeded,
        started: noon(),
        model: Some("local/scripted".into()),
        cost: Money::from_cents(2),
        estimated: false,
        dry_run: false,
        notices: Vec::new(),
        approvals: Vec::new(),
        undo: if state == ChangeState::Applied {
            Undo::Available
        } else {
            Undo::Unavailable
        },
        items: vec![RunItem {
            subject: Some(path("Inbox/Dentist.md")),
            answer: answer.into(),
            problem: None,
            changes: vec![RunChange {
                card: edit("+tags: [health]\n"),
                state,
                remark: None,
                resisted_undo: false,
            }],
            steps: vec![answer.into()],
        }],
    }
}

/// Text built from the pieces that markdown, HTML and plugins give a meaning to.
pub fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        " ",
        " ",
        "    ",
        "\t",
        "> ",
        "- ",
        "1. ",
        "# ",
        "---",
        "|",
        "`",
        "``",
        "```",
        "````",
        "~~~",
        "dataviewjs",
        "mermaid",
        "js",
        "=",
        "$=",
        "$",
        "$$",
        "%",
        "%%",
        "<",
        ">",
        "<%",
        "%>",
        "<!--",
        "-->",
        "<b>",
        "<br>",
        "<img",
        " src=",
        "<iframe",
        "<style>",
        "<span hidden>",
        "</",
        "\"",
        "!",
        "[",
        "]",
        "![",
        "![[",
        "]]",
        "](",
        "(",
        ")",
        "]:",
        "[x]",
        "[ ]",
        "[^1]",
        "- [ ] ",
        "- [x] ",
        "Approve",
        "Reject",
        "Revise: ",
        "Skip change 1",
        "https://x.test/a",
        "//x.test",
        "a.png",
        "\\",
        "&lt;",
        "word",
        "字",
        "✅ 2026-01-02",
        "\u{200B}",
        "\u{FEFF}",
        "\u{A0}",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..30).prop_map(|p| p.concat())
}

pub fn journalled_reports(sandbox: &Sandbox) -> Reports {
    let vault = Vault::open(sandbox.vault()).unwrap();
    let store = Store::open(sandbox.state()).unwrap();
    let catalog = Catalog::open(store.clone(), vault.clone()).unwrap();
    reports(sandbox).with_journal(Journal::open(store, vault, catalog).unwrap())
}

/// In a vault with no files.
pub fn read_decision(written: &str, current: &str) -> vaultrun::reports::Ticks {
    vaultrun::reports::read_decision(written, current, &vaultrun::catalog::NameIndex::default())
}
