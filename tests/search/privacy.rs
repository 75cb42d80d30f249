//! Private notes do not show through any reading tool.

use serde_json::json;

use super::{error, found, run_job, text, tool_results, vault_of};
use crate::support::{Sandbox, Turn, assert_has, assert_lacks};

const WORDS: [&str; 12] = [
    "river", "stone", "cloud", "ember", "maple", "otter", "quartz", "violet", "willow", "harbor",
    "lantern", "meadow",
];

fn random_note(random: &mut fastrand::Rng) -> String {
    let mut word = || WORDS[random.usize(..WORDS.len()).min(random.usize(..WORDS.len()))];
    let prose: Vec<&str> = (0..20).map(|_| word()).collect();
    format!(
        "---\ntype: {}\n---\n{} #{} [[Note {}]]\n- [ ] {}\n",
        word(),
        prose.join(" "),
        word(),
        word().len(),
        word()
    )
}

#[test]
fn every_result_is_the_same_with_and_without_private_notes() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (without, with) = (Sandbox::new(), Sandbox::new());
        for number in 0..25 {
            let note = random_note(&mut random);
            without.write(&format!("Note {number}.md"), &note);
            with.write(&format!("Note {number}.md"), &note);
            with.write(
                &format!("Journal/Day {number}.md"),
                random_note(&mut random) + "und der das ist [[Note 20]]",
            );
        }
        // They were indexed before they became private.
        with.ok(&["index"]);
        for sandbox in [&without, &with] {
            sandbox.configure("private: [Journal/**]");
        }
        let same = |arguments: &[&str]| {
            let (left, right) = (without.run(arguments), with.run(arguments));
            assert_eq!(
                (left.code, left.stdout, left.stderr),
                (right.code, right.stdout, right.stderr),
                "{arguments:?}"
            );
        };
        for query in [
            "river",
            "otter violet harbor",
            "\"stone cloud\"",
            "Day 3",
            "rivers und",
        ] {
            same(&["search", "--json", query]);
        }
        for report in [
            "tags",
            "properties",
            "folders",
            "stages",
            "orphans",
            "broken-links",
            "duplicates",
            "type",
        ] {
            same(&["tool", "list", &json!({"show": report}).to_string()]);
        }
        for (tool, arguments) in [
            ("match", json!({"pattern": "meadow"})),
            ("tasks", json!({})),
            ("links", json!({"path": "Note 5", "depth": 2})),
            ("read", json!({"path": "Journal/Day 3.md"})),
            ("read", json!({"path": "Day 3x"})),
            ("list", json!({"folder": "Journal"})),
        ] {
            same(&["tool", tool, &arguments.to_string()]);
        }
        assert_eq!(found(&with, "river").len(), 10);
    }
}

#[test]
fn a_link_to_a_private_note_does_not_give_its_name_away() {
    let sandbox = vault_of(&[
        ("Journal/Divorce.md", "x"),
        (
            "Plan.md",
            "# See [[Divorce]]\nCall about [[Divorce]] on Monday.\n- [ ] [[Divorce]]",
        ),
    ]);
    sandbox.configure("private: [Journal/**]");
    assert!(found(&sandbox, "divorce").is_empty());
    assert!(found(&sandbox, "\"about divorce\" monday").is_empty());
    assert_has(
        &text(&sandbox, "match", json!({"pattern": "Divorce"})),
        "0 lines",
    );
    for (tool, arguments) in [
        ("search", json!({"query": "monday"})),
        ("links", json!({"path": "Plan"})),
        ("list", json!({"show": "broken-links"})),
        ("read", json!({"path": "Plan", "outline": true})),
        ("tasks", json!({})),
    ] {
        assert_lacks(&text(&sandbox, tool, arguments), "Divorce");
    }
    assert_lacks(
        &error(
            &sandbox,
            "read",
            json!({"path": "Plan", "heading": "Nowhere"}),
        ),
        "Divorce",
    );
    assert_has(
        &text(&sandbox, "list", json!({"show": "broken-links"})),
        "0 broken links",
    );
}

#[test]
fn a_jobs_read_denial_hides_notes_from_that_job_only() {
    let sandbox = vault_of(&[("Health/Scan.md", "knee scan"), ("Sport.md", "knee pads")]);
    sandbox.ok(&["index"]);
    let model = run_job(
        &sandbox,
        "deny: [\"read(Health/**)\"]",
        vec![
            Turn::call("search", json!({"query": "knee"})),
            Turn::say("Done."),
        ],
    );
    assert_has(&tool_results(&model)[0], "pads");
    assert_lacks(&tool_results(&model)[0].to_lowercase(), "scan");
    assert_eq!(sandbox.json(&["index"])["indexed"], 0);
    assert_eq!(found(&sandbox, "knee").len(), 2);
}
