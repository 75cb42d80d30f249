use proptest::prelude::*;
use serde_json::json;
use vaultrun::gateway::Money;
use vaultrun::markdown::parse;
use vaultrun::reports::{ApprovalNote, BacklogCard, BacklogChoice, CallCard, Cards, Ticks};

use super::views::{approval, awkward_text, read_decision, reports, two_changes};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has};

const PLACEHOLDER: &str = "(write what should be different)";

fn render(note: &ApprovalNote) -> String {
    reports(&Sandbox::new()).render_approval(note).unwrap().text
}

fn written() -> String {
    render(&two_changes(
        "It is about teeth.",
        "+tags: [health]\n - [ ] Approve\n",
    ))
}

fn tick(text: &str, label: &str) -> String {
    text.replacen(&format!("\n- [ ] {label}"), &format!("\n- [x] {label}"), 1)
}

fn approve(skipped: &[usize]) -> Ticks {
    Ticks::Approve {
        skipped: skipped.to_vec(),
    }
}

#[test]
fn the_order_of_reading_is_the_order_of_ticking() {
    let sandbox = Sandbox::new();
    let note = two_changes("It is about teeth.", "+tags: [health]\n");
    let written = reports(&sandbox).render_approval(&note).unwrap();
    assert_eq!(
        written.path.as_str(),
        "Automation/Approvals/Inbox triage k3x9.md"
    );
    assert_eq!(
        written.text,
        "---
run_job: Inbox triage
run_status: pending
run_approve: false
run_summary: Edit + Move Dentist
run_approval: k3x9
disabled rules: [all]
---
Inbox triage proposes 2 changes to 1 note.

> [!quote] Why
> It is about teeth.

## 1. Edit [[Inbox/Dentist|Dentist]]

```diff
@@ Inbox/Dentist.md
+tags: [health]
```

- [ ] Skip change 1

## 2. Move [[Inbox/Dentist|Dentist]]
To `Health/Dentist.md`

- [ ] Skip change 2

---
- [ ] Approve
- [ ] Reject
- [ ] Revise: (write what should be different)
- [ ] Remember: with Revise, add the comment to the house rules

> [!question]- Why am I asked?
> The job's permission is ask.
> To stop being asked, add to the job's `allow`:
> - `edit(Inbox/**)`
"
    );
}

#[test]
fn a_guard_is_explained_above_the_boxes() {
    let sandbox = Sandbox::new();
    let model = ScriptedModel::playing([
        Turn::call("edit", json!({"path": "A.md", "new": "Plain."})).and(
            "edit",
            json!({"path": "B.md", "new": "![](https://x.test/a)"}),
        ),
        Turn::say("Done."),
    ]);
    sandbox
        .use_model(&model)
        .write("A.md", "a")
        .write("B.md", "b");
    sandbox
        .job("Job", "permission: ask", "Go.")
        .ok(&["run", "Job"]);
    let note = sandbox.read(&sandbox.approval_note());
    let above = note.split("- [ ] Approve").next().unwrap();
    assert_has(above, "> [!warning] Before you approve\n> - Change 2: ");
    assert_has(above, "loaded from the web");
}

#[test]
fn several_notes_are_approved_from_the_dashboard_at_once() {
    let sandbox = Sandbox::new();
    for name in ["A", "B"] {
        let body = format!("{{{{ create(path='{name}.md', content='text') }}}}");
        sandbox.job(name, "model: none", &body).ok(&["run", name]);
    }
    for path in sandbox.approval_notes() {
        // A table cell saves the whole block again, in Obsidian's own style.
        let text = sandbox.read(&path);
        let mut parsed = parse(&text);
        parsed.properties["run_approve"] = true.into();
        let yaml = serde_yaml::to_string(&parsed.properties).unwrap();
        sandbox.write(
            &path,
            format!("---\n{yaml}---\n{}", &text[parsed.body_start..]),
        );
    }
    sandbox.ok(&["run", "--due"]);
    assert!(sandbox.exists("A.md") && sandbox.exists("B.md"));
    assert!(sandbox.approval_notes().is_empty());
}

#[test]
fn each_answer_is_read() {
    let written = written();
    let read = |current: String| read_decision(&written, &current);
    assert_eq!(read(written.clone()), Ticks::Undecided);
    assert_eq!(read(String::new()), Ticks::Undecided);
    assert_eq!(read(tick(&written, "Skip change 2")), Ticks::Undecided);
    assert_eq!(read(tick(&written, "Approve")), approve(&[]));
    assert_eq!(
        read(tick(&tick(&written, "Skip change 2"), "Approve")),
        approve(&[1])
    );
    assert_eq!(
        read(tick(&written, "Reject").replace("health", "other")),
        Ticks::Reject
    );
    for value in ["true", "\"true\"", "True"] {
        let current = written.replace("run_approve: false", &format!("run_approve: {value}"));
        assert_eq!(read(current), approve(&[]));
    }
}

#[test]
fn a_comment_is_read_wherever_it_is_typed() {
    let written = written();
    for (typed, comment) in [
        ("use Teeth/".to_owned(), "use Teeth/"),
        (
            format!("{PLACEHOLDER} use Teeth/ ✅ 2026-03-14"),
            "use Teeth/",
        ),
        (
            "✅ is for done, 2 ^ 3 = 8".to_owned(),
            "✅ is for done, 2 ^ 3 = 8",
        ),
        (
            format!("{PLACEHOLDER}\n\tuse Teeth/\n\nand no tags"),
            "use Teeth/\nand no tags",
        ),
    ] {
        let current = tick(&written, "Revise").replace(PLACEHOLDER, &typed);
        assert_eq!(
            read_decision(&written, &current),
            Ticks::Revise {
                comment: comment.into(),
                remember: false,
                skipped: Vec::new()
            }
        );
    }
}

#[test]
fn an_unclear_answer_applies_nothing_and_says_why() {
    let written = written();
    let approved = tick(&written, "Approve");
    for (current, why) in [
        (tick(&approved, "Reject"), "both ticked"),
        (
            tick(&written, "Reject").replace("run_approve: false", "run_approve: true"),
            "both ticked",
        ),
        (
            approved.replace(PLACEHOLDER, "not that tag"),
            "text after Revise",
        ),
        (approved.replace("[health]", "[teeth]"), "edited"),
        (approved.replace("+tags", "-tags"), "edited"),
        (approved.replace("+tags", "+Tags"), "edited"),
        (approved.replace("`Health/", "`health/"), "edited"),
        (approved.replace("- [ ] Skip change 2\n", ""), "edited"),
        (
            approved[..approved.find("> [!question]").unwrap()].to_owned(),
            "edited",
        ),
        (
            approved.replace("[x] Approve", "[-] Approve ❌ 2026-03-14"),
            "not a clear yes",
        ),
        (
            approved.replace("- [x] Approve", "- [x] Approve\n- [ ] Approve"),
            "twice",
        ),
        (
            approved.replace(
                "- [x] Approve",
                "<<<<<<< ours\n- [x] Approve\n=======\n>>>>>>> theirs",
            ),
            "edited",
        ),
    ] {
        let Ticks::Invalid(said) = read_decision(&written, &current) else {
            panic!("{current}")
        };
        assert_has(&said, why);
    }
}

#[test]
fn the_backlog_question_takes_one_choice_and_no_bulk_tick() {
    let card = BacklogCard {
        notes: 400,
        estimate: Some(Money::from_cents(120)),
        examples: Vec::new(),
    };
    let written = render(&approval("", Cards::Backlog(card)));
    assert_has(&written, "400 notes");
    assert_has(&written, "$1.20");
    let read = |current: String| read_decision(&written, &current);
    assert_eq!(
        read(tick(&written, "Try three")),
        Ticks::Choice(BacklogChoice::TryThree)
    );
    assert_eq!(
        read(tick(&written, "All")),
        Ticks::Choice(BacklogChoice::All)
    );
    assert_eq!(
        read(tick(&written, "Only new ones")),
        Ticks::Choice(BacklogChoice::OnlyNew)
    );
    assert!(matches!(
        read(tick(&tick(&written, "All"), "Try three")),
        Ticks::Invalid(_)
    ));
    assert!(matches!(
        read(written.replacen("---\n", "---\nrun_approve: true\n", 1)),
        Ticks::Invalid(_)
    ));
}

#[test]
fn an_outside_call_shows_what_would_be_sent() {
    let arguments = "url: https://x.test/?q=1".into();
    let card = CallCard {
        tool: "web_fetch".into(),
        arguments,
        rule: Some("web_fetch(x.test)".into()),
    };
    let written = render(&approval("", Cards::Call(card)));
    assert_has(&written, "url: https://x.test/?q=1");
    assert_eq!(
        read_decision(&written, &tick(&written, "Approve")),
        approve(&[])
    );
}

/// What editors, plugins and sync do to a note without the owner meaning anything by it.
const HARMLESS: [fn(&str) -> String; 14] = [
    |text| {
        text.replacen(
            "\n- [x] Approve",
            "\n- [x] Approve [completion:: 02.01.2027]",
            1,
        )
    },
    |text| text.replace("[[Inbox/Dentist|Dentist]]\n", "[[Teeth]]\n"),
    |text| text.replacen("\n---\n", "\n---\n# Inbox Triage K3x9\n\n", 1),
    |text| {
        text.replacen("To stop", "To  stop", 1)
            .replacen("\n## 2. Move", "\n### 2. MOVE", 1)
            .replacen("The job's permission", "The job’s permission", 1)
    },
    |text| text.replacen("\n- [x] Approve", "\n- [x] Approve ✅ 2026-03-14", 1),
    |text| {
        text.replacen(
            "\n- [x] Skip change 1",
            "\n- [x] Skip change 1  [completion:: 2026-03-14] ^a1",
            1,
        )
    },
    |text| text.replacen("\n- [x] Approve", "\n- [ X] Approve", 1),
    |text| text.replacen("\n- [ ] Reject", "\n* [ ] Reject", 1),
    |text| {
        text.replacen(
            "run_job: Inbox triage",
            "updated: 2026-03-14\nrun_job: \"Inbox triage\"",
            1,
        )
    },
    |text| text.replace("\n## ", "\n\n## "),
    |text| {
        text.lines()
            .map(str::trim_end)
            .collect::<Vec<_>>()
            .join("\n")
    },
    |text| text.replace('\t', "    "),
    |text| text.replace('\n', "\r\n"),
    |text| format!("\u{FEFF}{text}"),
];

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn only_the_owners_ticks_decide(
        intro in awkward_text(),
        diff in awkward_text(),
        skips: [bool; 2],
        habits: [bool; 14],
    ) {
        let written = render(&two_changes(&intro, &diff));
        let save = |text: &str| {
            let habits = HARMLESS.iter().zip(habits).filter(|(_, has)| *has);
            habits.fold(text.to_owned(), |text, (habit, _)| habit(&text))
        };
        let skipped: Vec<usize> = (0..2).filter(|&index| skips[index]).collect();
        let current = (skipped.iter())
            .fold(written.clone(), |text, index| tick(&text, &format!("Skip change {}", index + 1)));

        prop_assert_eq!(read_decision(&written, &save(&current)), Ticks::Undecided, "{}", written);
        let current = save(&tick(&current, "Approve"));
        prop_assert_eq!(read_decision(&written, &current), approve(&skipped), "{}", current);
    }

    #[test]
    fn no_damage_to_an_unticked_note_approves_it(noise in awkward_text(), at: prop::sample::Index, cut in 0..20usize) {
        let noise = noise.replace("Approve", "");
        let written = written();
        let start = written.floor_char_boundary(at.index(written.len()));
        let end = written.floor_char_boundary(start + cut);
        // Typing inside the box is a tick.
        let the_box = written.find("[ ] Approve").unwrap();
        if start <= the_box + 2 && end >= the_box {
            return Ok(());
        }
        let current = format!("{}{noise}{}", &written[..start], &written[end..]);
        let approved = matches!(read_decision(&written, &current), Ticks::Approve { .. });
        prop_assert!(!approved, "{}", current);
    }
}
