//! Levels, rules and the ceiling, as pure decisions.

use vaultrun::policy::Decision::{Allow, Ask, Deny};
use vaultrun::policy::{Ceiling, Decision, Effect, Glob, Level, OutsideCall, Policy, Rule, Rules};

use super::rig::{open_ceiling, parsed, path, rules};
use crate::support::assert_has;

fn decide(policy: &Policy, effect: Effect, at: &str) -> Decision {
    policy.judge(effect, &[&path(at)]).decision
}

fn fetch(host: &str) -> OutsideCall {
    OutsideCall::WebFetch { host: host.into() }
}

#[test]
fn each_level_decides_as_its_table_says() {
    for (name, edit, delete, outside) in [
        ("read-only", Deny, Deny, Ask),
        ("Plan", Deny, Deny, Ask),
        ("ask", Ask, Ask, Ask),
        ("vault", Allow, Ask, Ask),
        ("workspace_write", Allow, Ask, Ask),
        ("full", Allow, Allow, Allow),
        ("YOLO", Allow, Allow, Allow),
    ] {
        let policy = Policy::new(&open_ceiling(), name.parse().unwrap(), &Rules::default());
        for effect in [Effect::Create, Effect::Edit, Effect::Move] {
            assert_eq!(decide(&policy, effect, "A.md"), edit, "{name}");
        }
        assert_eq!(decide(&policy, Effect::Delete, "A.md"), delete, "{name}");
        assert_eq!(
            policy.judge_call(&OutsideCall::WebSearch).decision,
            outside,
            "{name}"
        );
        assert_eq!(decide(&policy, Effect::Read, "A.md"), Allow);
        assert_eq!(decide(&policy, Effect::Edit, "automation/Jobs/A.md"), Deny);
    }
}

#[test]
fn deny_beats_ask_beats_allow_and_the_strictest_path_decides() {
    let rules = rules(&["move(**)"], &["move(Work/**)"], &["move(Work/Tax)"]);
    let policy = Policy::new(&open_ceiling(), Level::Ask, &rules);
    assert_eq!(decide(&policy, Effect::Move, "A.md"), Allow);
    assert_eq!(decide(&policy, Effect::Move, "Work/A.md"), Ask);
    assert_eq!(decide(&policy, Effect::Edit, "A.md"), Ask);
    let verdict = policy.judge(Effect::Move, &[&path("A.md"), &path("work/TAX/2026/A.md")]);
    assert_eq!(verdict.decision, Deny);
    assert_eq!(
        verdict.reason.to_string(),
        "the job has `deny: move(Work/Tax)`"
    );
}

#[test]
fn the_ceiling_caps_levels_rules_and_output() {
    let everything = rules(&["edit", "delete(**)", "web_fetch", "mcp:github"], &[], &[]);
    let capped = |max| {
        Policy::new(
            &Ceiling {
                max,
                ..Ceiling::default()
            },
            Level::Full,
            &everything,
        )
    };
    let github = OutsideCall::Mcp {
        server: "github".into(),
        tool: "issues".into(),
    };
    assert_eq!(decide(&capped(Level::Vault), Effect::Delete, "A.md"), Ask);
    assert_eq!(capped(Level::Vault).judge_call(&github).decision, Allow);
    assert_eq!(
        capped(Level::Vault)
            .judge_call(&OutsideCall::WebSearch)
            .decision,
        Ask
    );
    assert_eq!(decide(&capped(Level::Ask), Effect::Edit, "A.md"), Ask);
    assert_eq!(
        capped(Level::Ask)
            .judge_call(&fetch("example.org"))
            .decision,
        Ask
    );
    assert_eq!(decide(&capped(Level::ReadOnly), Effect::Edit, "A.md"), Deny);
    assert_eq!(
        capped(Level::Ask)
            .judge_output(Effect::Edit, &path("A.md"))
            .decision,
        Ask
    );

    let ceiling = Ceiling {
        ask: parsed(&["edit(Work)"]),
        deny: parsed(&["edit(Tax)"]),
        ..open_ceiling()
    };
    let policy = Policy::new(&ceiling, Level::Full, &everything);
    assert_eq!(decide(&policy, Effect::Edit, "Work/A.md"), Ask);
    assert_eq!(decide(&policy, Effect::Edit, "Tax/A.md"), Deny);
}

#[test]
fn output_waives_the_level_and_nothing_else() {
    let policy = Policy::new(
        &Ceiling::default(),
        Level::ReadOnly,
        &rules(&[], &["edit(Work)"], &["edit(Tax)"]),
    );
    for (at, expected) in [
        ("A.md", Allow),
        ("Work/A.md", Ask),
        ("Tax/A.md", Deny),
        ("Automation/A.md", Deny),
    ] {
        assert_eq!(
            policy.judge_output(Effect::Edit, &path(at)).decision,
            expected,
            "{at}"
        );
    }
}

#[test]
fn a_host_rule_matches_whole_labels() {
    let policy = Policy::new(
        &Ceiling::default(),
        Level::Ask,
        &rules(&["WebFetch(*.Wikipedia.org)"], &[], &[]),
    );
    for (host, expected) in [
        ("en.wikipedia.org", Allow),
        ("wikipedia.org", Allow),
        ("EN.wikipedia.org.", Allow),
        ("notwikipedia.org", Ask),
        ("en.wikipedia.org.example.com", Ask),
    ] {
        assert_eq!(policy.judge_call(&fetch(host)).decision, expected, "{host}");
    }
}

#[test]
fn a_pattern_that_protects_is_read_generously_and_one_that_grants_strictly() {
    for (pattern, at, matches, covers) in [
        ("Journal", "journal/2026/A.md", true, true),
        ("/Journal/", "Journal/A.md", true, true),
        ("Journal/**", "Journal", true, true),
        ("Journal/**", "Journalism/A.md", false, false),
        ("Journal/*", "Journal/2026/A.md", false, true),
        ("Secret", "Secret.md", false, true),
        ("Inbox/**", "Inbox.md", false, false),
        ("*.pdf", "Scans/A.PDF", false, true),
        ("**/Drafts/**", "Work/Drafts", false, true),
        ("Caf\u{e9}/**", "CAFE\u{301}/A.md", true, true),
        ("[Old]/**", "[Old]/A.md", true, true),
        ("{A,B}/*.md", "B/Note.md", true, true),
    ] {
        let glob = Glob::parse(pattern).unwrap();
        assert_eq!(
            (glob.matches(&path(at)), glob.covers(&path(at))),
            (matches, covers),
            "{pattern} on {at}"
        );
    }
}

#[test]
fn a_rule_that_would_silently_match_nothing_is_refused() {
    for (rule, advice) in [
        ("write(Inbox/**)", "create, edit, move"),
        ("edit(Inbox/**", "parenthesis"),
        ("edit()", "empty"),
        ("read(../Journal)", "`..`"),
        ("read(Journal\\**)", "backslash"),
        ("read(A/**, B/**)", "one rule for each"),
        ("web_fetch(https://example.org/)", "host alone"),
    ] {
        assert_has(&rule.parse::<Rule>().unwrap_err().to_string(), advice);
    }
}
