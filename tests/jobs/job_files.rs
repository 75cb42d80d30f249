use std::time::Duration;

use proptest::prelude::*;
use vaultrun::jobs::{CatchUp, Job, ModelChoice, OutputMode, Trigger, untick};
use vaultrun::policy::Level;
use vaultrun::providers::Effort;

use super::{job, parse_note};
use crate::support::assert_has;

const CLEAN: &str = "---
for-each: [Inbox, Clips]
where: \"tag:#clip -[status:done]\"
schedule: \"*/5 * * * *\"
allowed-tools: [search, read]
permission: read-only
deny: [\"read(Journal/**)\"]
dry-run: true
budget: 0.05
---
Tag it.
";

/// Everything in `CLEAN` that the runner acts on.
fn meaning(job: &Job) -> String {
    let Job {
        level,
        tools,
        rules,
        budget,
        body,
        ..
    } = job;
    let deny: Vec<_> = rules.deny.iter().map(ToString::to_string).collect();
    format!(
        "{} {level} {tools:?} {deny:?} {budget:?} {}",
        job.when(),
        body.trim()
    )
}

#[track_caller]
fn refusal(text: &str) -> String {
    let problems = parse_note(text).map(|job| meaning(&job)).expect_err(text);
    problems
        .iter()
        .map(|problem| problem.in_file("job") + "\n")
        .collect()
}

#[test]
fn a_note_with_no_keys_has_the_defaults() {
    let job = parse_note("Output: a table of what I read.\n\n---\n\nBe brief.").unwrap();
    assert!(job.enabled && !job.dry_run && !job.run_now && !job.batch);
    assert_eq!(
        (job.level, job.effort, job.catch_up),
        (Level::Ask, Effort::Medium, CatchUp::Always)
    );
    assert_eq!(
        (job.tools, job.model, job.body_line),
        (None, ModelChoice::Default, 1)
    );
}

#[test]
fn every_key_is_read() {
    let job = job(
        "description: Notes: a digest\nenabled: no\nschedule: [\"@daily\", fridays at 5pm]\n\
        timezone: asia/tokyo\ncatch-up: 3h\ngather: Inbox\nwhere: tag:#a\nafter: \"[[Jobs/Fetch|it]]\"\n\
        run-now: true\nallowed-tools: []\npermission: yolo\nallow: edit(A/**), edit({B,C}/**)\n\
        ask: [move(A)]\nskills: [a, \"[[b]]\"]\nmodel: [ollama/a, openai/b]\neffort: XHigh\n\
        budget: $0.25\nmax-turns: \"3\"\ntimeout: 10 minutes\nbatch: true\noutput: daily#Briefing\n\
        output-mode: Append\ncreate-daily: true\ntags: [mine]\ncreated: 2027-01-01\ntask: x",
    );
    assert_eq!(
        job.when(),
        "every day at 00:00; on Fridays at 17:00 (Asia/Tokyo), and after Fetch, \
         one run over the new and changed notes in Inbox where tag:#a"
    );
    assert_eq!(job.description.as_deref(), Some("Notes: a digest"));
    assert!(!job.enabled && job.run_now && job.batch);
    assert_eq!(job.catch_up, CatchUp::Within(Duration::from_secs(3 * 3600)));
    assert_eq!(
        (job.level, job.effort, job.trigger),
        (Level::Full, Effort::Xhigh, Trigger::Changed)
    );
    assert_eq!((job.rules.allow.len(), job.rules.ask.len()), (2, 1));
    assert_eq!(
        (&job.tools, &job.skills),
        (&Some(vec![]), &vec!["a".to_owned(), "b".to_owned()])
    );
    assert!(matches!(&job.model, ModelChoice::Listed(models) if models.len() == 2));
    assert_eq!(
        (job.budget.unwrap().dollars(), job.max_turns),
        (0.25, Some(3))
    );
    assert_eq!(job.timeout, Some(Duration::from_secs(600)));
    assert_eq!((job.line_of("timezone"), job.body_line), (5, 29));
    let output = job.output.unwrap();
    assert_eq!(
        (&*output.target, output.mode, output.create_daily),
        ("daily#Briefing", OutputMode::Append, true)
    );
}

#[test]
fn a_file_as_people_save_and_type_it_means_the_same() {
    let property_editor = "---\nfor-each:\n  - Inbox\n  - Clips\nwhere: tag:#clip -[status:done]\n\
        schedule: '*/5 * * * *'\nallowed-tools:\n  - search\n  - read\npermission:\n  - read-only\n\
        deny:\n  - read(Journal/**)\ndry-run: true\nbudget: \"0.05\"\nmodel:\nallow: []\noutput: \"\"\n\
        run-now:\n---\nTag it.\n";
    let json = "---\n{\"for-each\": [\"Inbox\", \"Clips\"], \"where\": \"tag:#clip -[status:done]\",\n\
        \"schedule\": \"*/5 * * * *\", \"allowed-tools\": [\"search\", \"read\"], \"permission\": \"plan\",\n\
        \"deny\": [\"read(Journal/**)\"], \"dry-run\": true, \"budget\": 0.05}\n---\nTag it.\n";
    let keys = CLEAN.lines().filter(|line| line.contains(": "));
    let each_key = |change: fn(&str) -> String| {
        format!(
            "---\n{}\n---\nTag it.",
            keys.clone().map(change).collect::<Vec<_>>().join("\n")
        )
    };
    for variant in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "  \n"),
        CLEAN.replace(": ", ":\u{a0}"),
        CLEAN.replace(": ", ":"),
        CLEAN.replace(": ", " :\t"),
        CLEAN
            .replace("for-each", "forEach")
            .replace("allowed-tools", "Allowed_Tools")
            .replace("dry-run", "Dry Run"),
        CLEAN
            .replace("read-only", "READ_ONLY")
            .replace("true", "Yes"),
        CLEAN
            .replace(" \"", " “")
            .replace("[\"", "[“")
            .replace('"', "”"),
        CLEAN.replace('"', ""),
        CLEAN
            .replace("[Inbox, Clips]", "Inbox, Clips")
            .replace("[search, read]", "search, read"),
        each_key(|line| format!("  {line}")),
        each_key(|line| format!("{line} # why")),
        property_editor.to_owned(),
        json.to_owned(),
    ] {
        let job = parse_note(&variant).unwrap_or_else(|error| panic!("{variant}\n{error:#?}"));
        assert_eq!(
            meaning(&job),
            meaning(&parse_note(CLEAN).unwrap()),
            "{variant}"
        );
    }
}

#[test]
fn what_yaml_misreads_works_as_meant() {
    let search = |keys| {
        job(&format!("for-each: A\n{keys}"))
            .source
            .unwrap()
            .selector
            .unwrap()
            .to_string()
    };
    assert_eq!(search("where: [status:done]"), "[status:done]");
    assert_eq!(
        search("where: [status: done] -tag:#a"),
        "[status: done] -tag:#a"
    );
    assert_eq!(search("where: \"a b\" OR \"c\""), "\"a b\" OR \"c\"");
    assert_eq!(search("where: -[status:done]"), "-[status:done]");
    assert_eq!(job("schedule: @daily").when(), "every day at 00:00");
    assert_eq!(
        job("schedule:\n  - */30 * * * *\n  - @weekly").when(),
        "every 30 minutes; on Sundays at 00:00"
    );
    assert_eq!(
        job("after: [[Fetch, then file]]").after.unwrap(),
        "Fetch, then file"
    );
    assert_eq!(job("after:\n  - - Fetch").after.unwrap(), "Fetch");
    assert_eq!(
        job("output: {{date}}.md").output.unwrap().target,
        "{{date}}.md"
    );
    assert_eq!(job("output: {{date}}").output.unwrap().target, "{{date}}");
    assert_eq!(
        job("for-each: **/*.pdf").source.unwrap().globs[0].as_str(),
        "**/*.pdf"
    );
    assert_eq!(
        job("for-each: !Inbox").source.unwrap().globs[0].as_str(),
        "!Inbox"
    );
}

#[test]
fn a_mistake_names_its_line_and_its_fix() {
    for (keys, expected) in [
        (
            "permision: read-only",
            "job:3: there is no key `permision`. Did you mean `permission`?",
        ),
        ("tools: [read]", "`allowed-tools`"),
        ("disabled: true", "`enabled`"),
        ("private: [Journal]", "key of the config file"),
        ("permission: readonley", "job:3: `permission`"),
        (
            "permission: #read-only",
            "Write `permission: \"#read-only\"`",
        ),
        (
            "for-each: A\nwhere: #clip",
            "job:4: YAML and Obsidian read everything from `#` on as a comment. Write `where: \"#clip\"`",
        ),
        ("for-each: A\nwhere: tag:#a #b", "`where: \"tag:#a #b\"`"),
        (
            "for-each: A\nwhere:\n  - status:done",
            "`where: \"[status:done]\"`",
        ),
        ("for-each: A\nwhere:\n  - #clip", "job:5:"),
        ("output: daily #Briefing", "comment"),
        ("where: tag:#a", "no notes to narrow"),
        ("for-each: A\ngather: B", "both"),
        ("for-each: ../A", "`..`"),
        ("dry-run: true\ndryRun: false", "given twice"),
        ("dry-run: true\ndry-run: false", "duplicate"),
        ("dry-run: maybe", "neither true nor false"),
        ("deny:\n  edit: Journal", "takes a list"),
        ("deny: [Journal/**]", "not a rule"),
        ("deny: [\"edit(A)\"", "not valid YAML"),
        ("meta:\n  permission: read-only", "indented under `meta`"),
        ("budget: 0,05", "`budget`"),
        ("budget: -1", "`budget`"),
        ("max-turns: 0", "1 or more"),
        ("timeout: soon", "length of time"),
        ("catch-up: 3", "3h"),
        ("timezone: Berlin", "Europe/Berlin"),
        ("model: gpt-5", "`model`"),
        ("trigger: sometimes", "new, changed, always"),
        (
            "schedule: every blue moon",
            "job:3: cannot read the schedule `every blue moon`",
        ),
    ] {
        assert_has(
            &refusal(&format!("---\ntags: [a]\n{keys}\n---\nDo it.")),
            expected,
        );
    }
    assert_has(&refusal("---\nenabled: true\n---\n\n"), "no prompt");
    assert_eq!(
        refusal("---\neffort: huge\nbatch: 7\n---\nDo it.")
            .lines()
            .count(),
        2
    );
}

#[test]
fn keys_outside_the_frontmatter_are_never_taken_for_the_prompt() {
    for text in [
        format!("\n{CLEAN}"),
        format!(" {CLEAN}"),
        format!("# Title\n\nSome words.\n\n{CLEAN}"),
        format!("---\ncreated: 2027-01-01\n---\n{CLEAN}"),
        format!("```yaml\n{CLEAN}```"),
        CLEAN.replace("---\nTag", "Tag"),
        CLEAN.replacen("---\n", "", 1),
        CLEAN.replace("---\n", ""),
        CLEAN.replace("---", "—-"),
        CLEAN.replace("---", "--"),
        "---\nmodel: none\n---\nPermission: read-only\nDo it.".to_owned(),
    ] {
        assert_has(&refusal(&text), "outside the frontmatter");
    }
    assert_has(
        &refusal("---\npermission：read-only\n---\nDo it."),
        "`key: value`",
    );
}

#[test]
fn bare_carriage_returns_are_named_as_the_cause() {
    assert_has(&refusal(&CLEAN.replace('\n', "\r")), "line ends");
    assert_has(
        &refusal("---\nmodel: none\rbatch: true\n---\nDo it."),
        "line ends",
    );
    let config = vaultrun::config::Config::parse("settle: 0s\rprivate: [A]\r");
    assert_has(&config.unwrap_err()[0].cause, "line ends");
}

#[test]
fn a_prompt_may_use_our_words() {
    for body in [
        "Output: a table.",
        "Ask: what changed?\nWhere: anywhere.",
        "Write:\n\n---\nmodel: the car's\n---",
    ] {
        assert!(
            parse_note(&format!("---\ntags: [a]\n---\n{body}")).is_ok(),
            "{body}"
        );
    }
}

#[test]
fn an_alias_bomb_is_refused_quickly() {
    let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let text = format!(
        "---\na0: &a0 [x]\n{}---\nDo it.",
        levels.collect::<String>()
    );
    assert_has(&refusal(&text), "not valid YAML");
}

#[test]
fn unticking_changes_one_word() {
    let text = "\u{feff}---\r\n# run-now: true\r\nschedule: @daily\r\nRunNow:  Yes # go\r\n---\r\nrun-now: true";
    assert_eq!(
        untick(text, "run-now").unwrap(),
        text.replace("Yes", "false")
    );
    assert_eq!(untick("---\nrun-now: false\n---\nx", "run-now"), None);
}

proptest! {
    #![proptest_config(super::seeded())]

    /// One slip anywhere in the note, short of turning the key into another word or a comment.
    #[test]
    fn no_single_slip_loses_a_restriction(
        at in 0..CLEAN.len(),
        removed in 0..2usize,
        typed in "[ \t\n\"'“”:：,a\\[\\]{}*&!|>%@`?\u{a0}\u{200b}-]?",
    ) {
        let text = format!("{}{typed}{}", &CLEAN[..at], &CLEAN[(at + removed).min(CLEAN.len())..]);
        if let Ok(job) = parse_note(&text) {
            prop_assert_eq!(job.level, Level::ReadOnly, "{}", text);
            prop_assert!(job.dry_run && job.tools.is_some() && job.budget.is_some(), "{}", text);
            prop_assert_eq!(job.rules.deny.len(), 1, "{}", text);
            prop_assert!(job.source.is_some_and(|source| source.selector.is_some()), "{}", text);
        }
    }
}

#[test]
fn several_rules_in_one_item_all_count_or_are_refused() {
    let pasted = job("deny:\n  - edit(A/**), delete(1) B (old)/**)");
    assert_eq!(pasted.rules.deny.len(), 2);
    for keys in ["deny:\n  - edit(A)\n   - read(B)", "deny: mcp:a:* mcp:b:*"] {
        assert_has(
            &refusal(&format!("---\n{keys}\n---\nText.")),
            "several rules",
        );
    }
    assert_has(
        &refusal("---\ndeny: edit(A/**) delete(B/**)\n---\nText."),
        "several rules",
    );
}
