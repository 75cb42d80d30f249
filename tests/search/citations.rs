//! Citations become links, and those that cannot be trusted are flagged.

use serde_json::json;

use super::{run_job, vault_of};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

fn garden() -> Sandbox {
    vault_of(&[
        (
            "Garden/Beds.md",
            "# Beds\nFour.\n## Soil: clay [heavy]\nLime in March.\n",
        ),
        (
            "Log.md",
            "# 2025\n## Harvest\nLeeks.\n# 2026\n## Harvest\nRadishes. ^best\n",
        ),
    ])
}

fn answer(sandbox: &Sandbox, calls: Turn, text: &str) -> String {
    run_job(
        sandbox,
        "output: Answer.md\npermission: vault",
        vec![calls, Turn::say(text)],
    );
    sandbox.read("Answer.md")
}

#[test]
fn ids_become_links_that_reach_their_section() {
    let calls = Turn::call("search", json!({"query": "lime"}))
        .and("match", json!({"pattern": "radishes"}))
        .and("read", json!({"path": "Log#^best"}))
        .and("read", json!({"path": "Garden/Beds.md"}));
    let (soil, harvest) = ("[[Garden/Beds#Soil clay heavy]]", "[[Log#2026#Harvest]]");
    let sandbox = garden();
    let written = answer(
        &sandbox,
        calls,
        "a [E1]. b [E1, E2]. c [E3][E4]. d (E2). e 【E1-E2】. Wow![E1] `x[E1]` (E300) [[E9]]",
    );
    assert_has(
        &written,
        &format!(
            "a {soil}. b {soil} {harvest}. c [[Log#^best]] [[Garden/Beds]]. d {harvest}. e {soil} {harvest}."
        ),
    );
    assert_has(&written, &format!("Wow! {soil} `x[E1]` (E300) [[E9]]"));
    for link in [soil, harvest] {
        sandbox.ok(&["tool", "read", &json!({"path": link}).to_string()]);
    }
}

#[test]
fn an_id_that_was_never_delivered_is_flagged() {
    let written = answer(
        &garden(),
        Turn::call("search", json!({"query": "leeks"})),
        "Leeks [E1, E7].",
    );
    assert_has(
        &written,
        "Leeks [[Log#2025#Harvest]] (unverified citation: E7 was never delivered).",
    );
}

#[test]
fn a_note_that_the_owner_changed_meanwhile_is_flagged() {
    let sandbox = garden();
    let log = sandbox.vault().join("Log.md");
    let model = ScriptedModel::new(move |chat| match chat.turn() {
        0 => {
            Turn::call("search", json!({"query": "leeks"})).and("search", json!({"query": "lime"}))
        }
        _ => {
            std::fs::write(&log, "No leeks after all.").unwrap();
            Turn::say("Leeks [E1]. Lime [E2].")
        }
    });
    sandbox
        .use_model(&model)
        .job("Research", "output: Answer.md", "Research.")
        .ok(&["run", "Research"]);
    assert_has(
        &sandbox.read("Answer.md"),
        "Leeks [[Log#2025#Harvest]] (changed since it was read). Lime [[Garden/Beds#Soil clay heavy]].",
    );
}

#[test]
fn filing_a_note_keeps_its_citation_and_rewriting_it_does_not() {
    let calls = Turn::call("read", json!({"path": "Garden/Beds.md", "heading": "Beds"}))
        .and("read", json!({"path": "Log.md"}))
        .and(
            "properties",
            json!({"path": "Garden/Beds.md", "add_tags": ["soil"]}),
        )
        .and(
            "move",
            json!({"from": "Garden/Beds.md", "to": "Archive/Beds.md"}),
        )
        .and(
            "edit",
            json!({"path": "Log.md", "old": "Leeks", "new": "Onions"}),
        )
        .and(
            "create",
            json!({"path": "Digest.md", "content": "Four beds [E1], vitamin [E9]."}),
        );
    let sandbox = garden();
    assert_has(
        &answer(&sandbox, calls, "Four [E1]. Leeks [E2]."),
        "Four [[Beds#Beds]]. Leeks [[Log]] (changed since it was read).",
    );
    assert_eq!(
        sandbox.read("Digest.md").trim(),
        "Four beds [[Beds#Beds]], vitamin [E9]."
    );
}

#[test]
fn ask_prints_a_cited_answer_and_changes_nothing() {
    let sandbox = garden();
    let before = sandbox.owner_files();
    let model = ScriptedModel::playing([
        Turn::call("search", json!({"query": "lime"})),
        Turn::say("In March [E1].\u{1b}[2J"),
    ]);
    let printed = sandbox
        .use_model(&model)
        .ok(&["ask", "When", "do I lime {{ the }} beds?"])
        .stdout;
    assert_has(&printed, "In March [[Garden/Beds#Soil clay heavy]].");
    assert_lacks(&printed, "\u{1b}");
    let chat = model.chats().remove(0);
    assert_has(&chat.prompt(), "When do I lime {{ the }} beds?");
    assert_eq!(
        chat.tool_names(),
        ["search", "match", "read", "links", "list", "tasks", "query"]
    );
    assert_eq!(sandbox.owner_files(), before);
    assert_has(&garden().run(&["ask", "Why?"]).exits(2).stderr, "model");
}

#[test]
fn a_question_note_holds_a_conversation() {
    let sandbox = garden();
    let model =
        ScriptedModel::new(
            |chat| match (chat.turn(), chat.prompt().contains("And radishes?")) {
                (0, false) => Turn::call("search", json!({"query": "leeks", "folder": "Log.md"})),
                (0, true) => Turn::call("search", json!({"query": "radishes", "folder": "Log.md"})),
                _ => Turn::say("Then [E2]."),
            },
        );
    let job = "for-each: Questions\ntrigger: changed\npermission: read-only\noutput: \"{{ note.path }}\"\noutput-mode: append";
    sandbox
        .use_model(&model)
        .job("Questions", job, "Answer the last question.");
    sandbox
        .write("Questions/Harvest.md", "When did I pick leeks?\n")
        .ok(&["run", "--due"]);
    sandbox.ok(&["run", "--due"]);
    assert_eq!(
        model.chats().len(),
        2,
        "its own answer must not start the job again"
    );

    sandbox
        .write(
            "Questions/Harvest.md",
            sandbox.read("Questions/Harvest.md") + "\nAnd radishes?\n",
        )
        .ok(&["run", "--due"]);
    assert_has(&model.chats()[2].prompt(), "Then [[Log#2025#Harvest]].");
    let note = sandbox.read("Questions/Harvest.md");
    let lines: Vec<&str> = note.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(
        lines,
        [
            "When did I pick leeks?",
            "Then [[Log#2025#Harvest]].",
            "And radishes?",
            "Then [[Log#2026#Harvest]]."
        ]
    );
}

#[test]
fn looser_forms_of_an_id_are_linked_or_flagged_too() {
    let forms = [
        "[Source: E1]",
        "(see E1)",
        "[E1, p. 3]",
        "【E1†source】",
        "（E1）",
        "\\[E1\\]",
        "[**E1**]",
        "[E1](Log.md#Harvest)",
    ];
    let text = format!("{}; [E1-2]; [E9](Log.md); [E1: Pilot]", forms.join("; "));
    let written = answer(&garden(), Turn::call("read", json!({"path": "Log"})), &text);
    assert_eq!(
        written.trim(),
        "[[Log]]; ".repeat(forms.len())
            + "[[Log]] (unverified citation: E2 was never delivered); (unverified citation: E9 was never delivered); [E1: Pilot]"
    );
}

#[test]
fn a_link_to_an_invented_section_is_flagged() {
    let sound = "[[Log#2026#Harvest]] [[Beds#Soil clay heavy|soil]] [[Log#^best]] [[Log#Harvest]] [[New idea]] `[[Diary#May]]`";
    let text = format!("[[Diary#May]] [[Log#Sowing]] {sound}");
    let written = answer(&garden(), Turn::call("read", json!({"path": "Log"})), &text);
    assert_eq!(
        written.trim(),
        format!(
            "[[Diary#May]] (unverified citation: no such note was found) [[Log#Sowing]] (unverified citation: no such heading was found) {sound}"
        )
    );
}

#[test]
fn a_citation_opens_its_note_despite_a_namesake_or_a_masked_heading() {
    let sandbox = vault_of(&[
        ("x.pdf", "%PDF"),
        ("x.pdf.md", "Margins."),
        ("Secret.md", "Hush."),
        ("Day.md", "# Met [[Secret]]\nWalrus."),
    ]);
    let calls =
        Turn::call("search", json!({"query": "margins"})).and("search", json!({"query": "walrus"}));
    run_job(
        &sandbox,
        "output: Answer.md\ndeny: [\"read(Secret.md)\"]",
        vec![calls, Turn::say("[E1] [E2]")],
    );
    assert_eq!(sandbox.read("Answer.md").trim(), "[[x.pdf.md]] [[Day]]");
}
