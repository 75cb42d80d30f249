//! Made-up views on which the owner's overrides are tried, so that `Status.md` can report a broken
//! one before a real note needs it.

use jiff::Timestamp;
use minijinja::{Value, context};

use super::templates::{self, Sample};
use super::{
    Allowance, ApprovalNote, Cards, ChangeCard, ChangeState, ProposedChange, ProposedChanges,
    RunChange, RunItem, RunNote, RunStatus, Scrutiny, Status, Undo, decision,
};
use crate::gateway::{Money, MonthCosts};

pub(super) fn for_template(name: &str) -> Option<Sample> {
    let unchecked = |context: Value| Sample {
        context,
        check: Box::new(|_| Ok(())),
    };
    match name {
        templates::APPROVAL => {
            let note = approval();
            let controls = note.controls();
            let check = Box::new(move |text: &str| decision::check_controls(text, &controls));
            Some(Sample {
                context: note.context(),
                check,
            })
        }
        templates::COST => Some(unchecked(super::cost::context(&MonthCosts::default()))),
        templates::RUN => Some(unchecked(run().context())),
        templates::STATUS => {
            let allowance = Some(Allowance {
                left: Money::ZERO,
                cap: Money::ZERO,
            });
            let status = Status {
                day: allowance,
                month: allowance,
                ..Status::default()
            };
            Some(unchecked(status.context("UTC")))
        }
        templates::DASHBOARD | templates::SYSTEM_PROMPT => Some(unchecked(context! {})),
        _ => None,
    }
}

fn card() -> ChangeCard {
    ChangeCard {
        action: "Edit".into(),
        headline: None,
        path: "Note.md".parse().expect("a valid path"),
        destination: None,
        diff: "+A line\n".into(),
        detail: None,
        reason: Some("the job's permission is ask".into()),
        rule: Some("edit(**)".into()),
        runners_up: vec!["Notes".into()],
    }
}

fn approval() -> ApprovalNote {
    ApprovalNote {
        id: "sample".into(),
        job: "Sample".into(),
        created: Timestamp::UNIX_EPOCH,
        intro: "An answer.".into(),
        notice: None,
        proposal: Cards::Changes(ProposedChanges {
            changes: vec![ProposedChange {
                card: card(),
                why: String::new(),
                scrutiny: Scrutiny::Routine,
            }],
            notes: 1,
        }),
    }
}

fn run() -> RunNote {
    let change = RunChange {
        card: card(),
        state: ChangeState::Applied,
        remark: None,
        resisted_undo: false,
    };
    RunNote {
        id: "sample".into(),
        job: "Sample".into(),
        status: RunStatus::Succeeded,
        started: Timestamp::UNIX_EPOCH,
        model: Some("provider/model".into()),
        cost: Money::ZERO,
        estimated: false,
        dry_run: false,
        notices: Vec::new(),
        approvals: Vec::new(),
        undo: Undo::Available,
        items: vec![RunItem {
            answer: "An answer.".into(),
            changes: vec![change],
            ..RunItem::default()
        }],
    }
}
