//! "To stop being asked, add …" is true whenever it is said.

use std::sync::Arc;

use proptest::prelude::*;
use vaultrun::changes::{Change, Draft, Plan};
use vaultrun::markdown::inert_line;
use vaultrun::policy::{Ceiling, Decision, Level, Policy, Reason, Rules};

use super::rig::{Rig, append, open_ceiling, parsed, path, rules};
use crate::support::seeded;

static NAMES: [&str; 14] = [
    "Old",
    "Bills, paid",
    "[Archive]",
    "Notes (old)",
    "1) First",
    "{a",
    "a*, b",
    "Why?",
    "C# notes",
    "Re: it",
    " Jo's  \"best\"",
    "Cafe\u{301} 字\u{a0}",
    "`x` <% %>",
    "a) edit(b",
];

static ASK_RULES: [&[&str]; 4] = [
    &[],
    &[],
    &["move(*/B.md)", "move(*/Moved/A.md)"],
    &["edit(**)"],
];

fn plan(rig: &Rig, policy: Policy, kind: usize, folder: &str, to: &str) -> Plan {
    let mut draft = Draft::new(rig.files.clone(), rig.catalog.snapshot(), Arc::new(policy));
    let note = path(&format!("{folder}/A.md"));
    // A change that is refused leaves the plan empty.
    let _ = match kind {
        0 => draft.create(&path(&format!("{folder}/New/B.md")), "b"),
        1 => draft.create_folder(&path(&format!("{folder}/New"))),
        2 => draft.edit(&note, append("more")),
        3 => draft.move_to(&note, &path(&format!("{to}/B.md"))),
        4 => draft.move_to(&note, &path("B.md")),
        5 => draft.move_to(&path(folder), &path(&format!("{to}/Moved"))),
        6 => draft.delete(&note),
        _ => draft.delete(&path("LICENSE")),
    };
    draft.plan()
}

#[test]
fn a_rule_that_is_offered_spares_the_question_however_it_is_pasted() {
    let rig = Rig::with(&[("LICENSE", "x")]);
    for name in NAMES {
        rig.write(&format!("{name}/A.md"), "a\n");
    }
    rig.catalog.refresh().unwrap();
    let names = || prop::sample::select(&NAMES[..]);
    let levels = || prop::sample::select(&[Level::Ask, Level::Vault, Level::Full][..]);
    let asks = || prop::sample::select(&ASK_RULES[..]);
    let offered = std::cell::Cell::new(0);
    proptest!(seeded(), |(kind in 0..8_usize, from in names(), to in names(), max in levels(), level in levels(), config in asks(), own in asks())| {
        let ceiling = Ceiling { max, ask: parsed(config), ..Ceiling::default() };
        let own = rules(&[], own, &[]);
        let under = |rules: &Rules| plan(&rig, Policy::new(&ceiling, level, rules), kind, from, to);
        let hint = under(&own).changes.first().map(Change::sparing_rules).unwrap_or_default().join(", ");
        if !hint.is_empty() {
            offered.set(offered.get() + 1);
            prop_assert_eq!(&inert_line(&hint), &hint);
            for pasted in [format!("allow: {hint}"), format!("allow: [{hint}]"), format!("allow:\n  - {hint}")] {
                let allow = crate::jobs::job(&pasted).rules.allow;
                let again = under(&Rules { allow, ..own.clone() });
                prop_assert_eq!(again.changes[0].verdict.decision, Decision::Allow, "{}", pasted);
            }
        }
    });
    assert!(offered.get() > 25, "{offered:?}");
}

#[test]
fn no_rule_is_offered_where_the_ceiling_or_the_size_of_the_pass_asks_too() {
    let rig = Rig::with(&[("Old/A.md", "a\n")]);
    rig.catalog.refresh().unwrap();
    let delete = |ceiling| {
        plan(
            &rig,
            Policy::new(&ceiling, Level::Vault, &Rules::default()),
            6,
            "Old",
            "",
        )
    };
    let capped = &delete(Ceiling::default()).changes[0];
    assert_eq!(
        (&capped.verdict.reason, capped.sparing_rules()),
        (&Reason::Ceiling(Level::Vault), vec![])
    );

    let open = delete(open_ceiling());
    assert_eq!(open.changes[0].sparing_rules(), ["delete(Old/**)"]);
    let (_, held) = open.split(Some(Reason::TooManyChanges {
        changed: 26,
        limit: 25,
    }));
    assert!(held.changes[0].sparing_rules().is_empty());
}
