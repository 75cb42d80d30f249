//! The model is scripted, so these show what each job sends, offers and does with a reply.

use serde_json::json;

use super::{day, run_and_approve, sample};
use crate::agent::long_inputs::{assert_all_facts, paragraph, prose, reader};
use crate::costs::batch_api::BatchApi;
use crate::search::files::pdf;
use crate::support::{Response, Sandbox, ScriptedModel, Server, Turn, assert_has, assert_lacks};

fn playing(turns: impl Into<Vec<Turn>>) -> (Sandbox, ScriptedModel) {
    let (sandbox, model) = (sample(), ScriptedModel::playing(turns));
    sandbox.use_model(&model);
    (sandbox, model)
}

fn prompt(model: &ScriptedModel) -> String {
    model.chats()[0].prompt()
}

#[test]
fn inbox_triage_tags_and_files_a_note_after_approval() {
    let (sandbox, model) = playing([Turn::say(r#"{"folder": "Garden", "tags": ["garden"]}"#)]);
    sandbox.replace(
        "Automation/Jobs/Inbox triage.md",
        "fill:",
        "confidence: 100%\nfill:",
    );
    sandbox.remove("Inbox/Leek and potato soup.md");
    assert_eq!(
        run_and_approve(&sandbox, "Inbox triage")["status"],
        "waiting"
    );
    assert_has(&prompt(&model), "Copper tape");
    assert_has(&sandbox.read("Garden/Slugs.md"), "garden");
}

#[test]
fn the_briefing_draws_on_due_tasks_and_yesterday() {
    let (sandbox, model) = playing([Turn::say("Order seeds.")]);
    let tasks = format!("Frost.\n- [ ] Order seeds 📅 {}\n", day(1));
    sandbox
        .write(&format!("{}.md", day(-1)), tasks)
        .write(&format!("{}.md", day(0)), "Rain.\n");
    sandbox
        .write("Later.md", format!("- [ ] Prune 📅 {}\n", day(30)))
        .ok(&["run", "Morning briefing"]);
    assert_has(&prompt(&model), &format!("- {}: Order seeds", day(1)));
    assert_has(&prompt(&model), "Frost.");
    assert_lacks(&prompt(&model), "Prune");
    assert_has(&sandbox.read(&format!("{}.md", day(0))), "Briefing\n");
}

#[test]
fn the_weekly_review_follows_up_on_the_last_and_skips_a_quiet_week() {
    let (sandbox, model) = playing([Turn::say("Next week: buy larch.")]);
    sandbox.ok(&["run", "Weekly review"]);
    assert_has(&prompt(&model), "Buy larch boards");
    let review = &sandbox.list("Reviews")[0];
    assert_has(review, "-W");
    assert_has(&sandbox.read(review), "buy larch");

    sandbox.ok(&["run", "Weekly review"]);
    assert_eq!(model.count(), 1);
    sandbox
        .write("Boards.md", "Bought them.")
        .ok(&["run", "Weekly review"]);
    assert_has(&model.chats()[1].prompt(), "Next week: buy larch.");
}

#[test]
fn a_clipping_gets_an_inert_summary_from_a_model_with_no_tools() {
    let (sandbox, model) = playing([Turn::say("Leave the soil alone. ![](https://x.test/a)")]);
    sandbox.ok(&["run", "Clipping summary"]);
    assert!(model.chats()[0].tool_names().is_empty());
    assert_has(&model.received()[0].text(), "main claim in one sentence");
    let clipping = sandbox.read("Clippings/No-dig beds.md");
    assert!(clipping.starts_with("Digging brings"));
    assert_has(&clipping, "Leave the soil alone.");
    assert_lacks(&clipping, "![");
}

#[test]
fn a_voice_memo_becomes_a_note_with_tasks() {
    let (sandbox, model) = playing([Turn::say("[[Recordings/Walk.m4a]]\n- [ ] Net the cabbages")]);
    let ears =
        Server::start(|_| Response::json(200, json!({"text": "um, I must net the cabbages"})));
    let provider = |url: String| json!({"api": "openai-chat", "base-url": format!("{url}/v1")});
    let price = json!({"input": 1, "output": 4});
    let config = json!({
        "transcription": "ears/small",
        "providers": {"local": provider(model.url()), "ears": provider(ears.url())},
        "prices": {"local/scripted": price, "ears/small": price},
    });
    sandbox
        .configure(&config.to_string())
        .write("Recordings/Walk.m4a", "sound")
        .ok(&["run", "Voice memo"]);
    assert_has(&prompt(&model), "um, I must net");
    assert_has(&prompt(&model), "[[Recordings/Walk.m4a]]");
    assert_has(&sandbox.read("Memos/Walk.md"), "- [ ] Net the cabbages");
}

#[test]
fn a_pdf_becomes_a_literature_note() {
    let note = "---\nsource_title: On mulch\nyear: 2020\n---\nMulch helps.";
    let (sandbox, model) = playing([Turn::say(note)]);
    sandbox.write(
        "Papers/Mulch.pdf",
        pdf(&[b"BT /F1 12 Tf (Compost keeps soil moist) Tj ET"]),
    );
    let report = run_and_approve(&sandbox, "Literature note");
    assert_eq!(report["status"], "waiting");
    assert_has(&prompt(&model), "Compost keeps soil moist");
    assert_has(&prompt(&model), "[[Garden/Compost]]");
    assert_eq!(sandbox.read("Literature/Mulch.md").trim_end(), note);
}

#[test]
fn tag_clean_up_is_one_batched_request() {
    let (sandbox, api) = (sample(), BatchApi::start());
    sandbox.write("Bike.md", "---\ntags: [DIYs]\n---\n");
    sandbox.use_model(&api.server).ok(&["run", "Tag clean-up"]);
    assert_eq!(api.sizes(), [1]);
}

#[test]
fn tag_clean_up_merges_a_stray_tag() {
    let change = json!({"tag": "gardening", "to": "garden"});
    let (sandbox, model) = playing([Turn::call("rename", change), Turn::say("Merged.")]);
    sandbox.replace(
        "Automation/Jobs/Tag clean-up.md",
        "batch: true",
        "batch: false",
    );
    run_and_approve(&sandbox, "Tag clean-up");
    assert_has(&prompt(&model), "gardening");
    assert_has(
        &sandbox.read("Recipes/Green tomato chutney.md"),
        "tags: [cooking, garden]",
    );
}

#[test]
fn a_clipping_is_folded_into_a_topic_page() {
    let addition = json!({"path": "Topics/Soil", "heading": "Digging", "mode": "append", "new": "Not needed. [[No-dig beds]]"});
    let (sandbox, model) = playing([Turn::call("edit", addition), Turn::say("Added.")]);
    sandbox.write("Topics/Soil.md", "## Digging\nIn autumn.\n");
    run_and_approve(&sandbox, "Topic pages");
    assert_has(&prompt(&model), "No-dig beds]]");
    assert_has(&sandbox.read("Topics/Soil.md"), "In autumn.\nNot needed.");
}

#[test]
fn broken_links_are_repaired_and_a_sound_vault_costs_nothing() {
    let new = "[[Green tomato chutney|Tomato chutney]]";
    let edit = json!({"path": "Garden/Tomatoes.md", "old": "[[Tomato chutney]]", "new": new});
    let (sandbox, model) = playing([Turn::call("edit", edit), Turn::say("One repaired.")]);
    run_and_approve(&sandbox, "Broken link repair");
    assert_has(
        &prompt(&model),
        "In Garden/Tomatoes.md, the link to \"Tomato chutney\"",
    );
    assert_has(&prompt(&model), "[[Recipes/Green tomato chutney]]");
    assert_has(&sandbox.read("Garden/Tomatoes.md"), new);

    sandbox.write("Choosing timber.md", "Larch.");
    assert_eq!(
        sandbox.json(&["run", "Broken link repair"])["status"],
        "succeeded"
    );
    assert_eq!(model.count(), 2);
}

/// Cites the hit for `path`, after `words`.
fn citing(words: &'static str, path: &'static str) -> (Sandbox, ScriptedModel) {
    let model = ScriptedModel::new(move |chat| {
        let prompt = chat.prompt();
        let id = prompt.lines().find_map(|line| line.strip_suffix(path));
        Turn::say(&format!("{words} {}", id.unwrap_or("none")))
    });
    let sandbox = sample();
    sandbox.use_model(&model);
    (sandbox, model)
}

#[test]
fn a_tagged_note_gets_links_that_it_lacks_and_loses_its_tag() {
    for tagged in [
        "---\ntags: [connect]\n---\n",
        "#connect\n",
        "Mulch\n\n#connect\n",
    ] {
        let (sandbox, model) = citing("- The same stuff:", "Garden/Compost.md");
        let note = format!("{tagged}Cover the soil with compost, as in [[No-dig beds]].\n");
        sandbox.write("Mulch.md", &note);
        let report = run_and_approve(&sandbox, "Link suggestions");
        assert_eq!(
            (report["status"].as_str(), model.count()),
            (Some("waiting"), 1)
        );
        assert_lacks(&prompt(&model), "Clippings/No-dig beds.md");
        assert_has(
            &sandbox.read("Mulch.md"),
            "Related\n- The same stuff: [[Garden/Compost",
        );
        assert_lacks(&sandbox.read("Mulch.md"), "connect");
    }
}

#[test]
fn an_outline_cites_the_notes_that_were_found_for_it() {
    let (sandbox, model) = citing("1. Feed the soil", "Garden/Compost.md");
    sandbox
        .write("Soil essay.md", "Why soil needs compost. #outline\n")
        .ok(&["run", "Gaps and outline"]);
    assert_has(
        &sandbox.read("Soil essay.md"),
        "1. Feed the soil [[Garden/Compost",
    );
    assert_eq!(model.count(), 1);
}

#[test]
fn a_question_note_holds_a_conversation() {
    let (sandbox, model) = playing([Turn::say("In October.")]);
    let note = "Questions/When can I use the compost.md";
    sandbox.replace(
        "Automation/Jobs/Question notes.md",
        "enabled: false",
        "enabled: true",
    );
    sandbox.ok(&["run", "--due"]);
    sandbox.ok(&["run", "--due"]);
    assert_eq!(model.count(), 1);
    assert_has(&prompt(&model), "crumbly");

    sandbox
        .write(note, sandbox.read(note) + "\nAnd if I stop turning it?\n")
        .ok(&["run", "--due"]);
    assert_has(&model.chats()[1].prompt(), "In October.");
    assert_has(
        &sandbox.read(note),
        "bed?\n\n## Answer\nIn October.\n\nAnd if I stop turning it?\n\n## Answer 2\nIn October.",
    );
}

#[test]
fn a_request_in_any_note_is_answered_once_from_the_vault() {
    let (sandbox, model) = citing("In October", "Garden/Compost.md");
    let job = "Automation/Jobs/Answer requests.md";
    sandbox.replace(job, "enabled: false", "enabled: true");
    sandbox.write("Diary.md", "Rain.\n\n@agent when is the compost ready?\n");
    sandbox.ok(&["run", "--due"]);
    sandbox
        .replace("Diary.md", "Rain.", "Sun.")
        .ok(&["run", "--due"]);
    assert_has(
        &sandbox.read("Diary.md"),
        "ready?\n> [!answer]\n> In October [[Garden/Compost",
    );
    assert_eq!(model.count(), 1);
}

#[test]
fn each_skill_can_be_asked_for_by_a_property() {
    for (skill, words) in [
        ("summarise", "main claim"),
        ("critique", "five weaknesses"),
        ("translate", "translate its label"),
        ("improve", "cut filler"),
        ("explain", "concrete example"),
        ("diagram", "flowchart TD"),
    ] {
        let result = "```mermaid\nflowchart TD\nA[\"Sow\"] --> B[\"Reap\"]\n```";
        let (sandbox, model) = playing([Turn::say(result)]);
        sandbox.write(
            "Draft.md",
            format!("---\nskill: {skill}\n---\nSow, then reap.\n"),
        );
        run_and_approve(&sandbox, "Ask for a skill");
        assert_has(&prompt(&model), words);
        assert_has(&sandbox.read("Draft.md"), result);
        assert_lacks(&sandbox.read("Draft.md"), "skill:");
    }
}

#[test]
fn a_long_clipping_is_summarised_to_its_end() {
    for (facts, is_one_request) in [(12, true), (40, false)] {
        let (sandbox, model) = (sample(), reader(usize::MAX));
        sandbox
            .use_model(&model)
            .write("Clippings/No-dig beds.md", prose(facts));
        sandbox.ok(&["run", "Clipping summary"]);

        let note = sandbox.read("Clippings/No-dig beds.md");
        assert_all_facts(note.split_once("# Summary").unwrap().1, facts);
        assert_eq!(model.count() == 1, is_one_request);
    }
}

#[test]
fn a_long_voice_memo_is_written_up_to_its_end() {
    let (sandbox, model) = (sample(), reader(usize::MAX));
    let ears = Server::start(|_| Response::json(200, json!({"text": prose(30)})));
    let provider = |url: String| json!({"api": "openai-chat", "base-url": format!("{url}/v1")});
    let config = json!({
        "transcription": "ears/small",
        "providers": {"local": provider(model.url().to_string()), "ears": provider(ears.url().to_string())},
        "prices": {"local/scripted": {"input": 1, "output": 4}, "ears/small": {"input": 0, "output": 0}},
    });
    sandbox.use_model(&model).configure(&config.to_string());
    sandbox
        .write("Recordings/Walk.m4a", "sound")
        .ok(&["run", "Voice memo"]);

    assert_eq!(model.count(), 1);
    assert_all_facts(&sandbox.read("Memos/Walk.md"), 30);
}

#[test]
fn the_weekly_review_reads_three_hundred_notes() {
    let (sandbox, model) = (sample(), reader(usize::MAX));
    for number in 0..300 {
        sandbox.write(&format!("Week/{number:03}.md"), paragraph(number, 2000));
    }
    sandbox.use_model(&model).ok(&["run", "Weekly review"]);

    let review = sandbox.read(&sandbox.list("Reviews")[0]);
    assert_all_facts(&review, 300);
    assert_has(&review, "[[Week/299]]");
}

#[test]
fn the_budget_of_clipping_summary_covers_a_long_clipping() {
    let (sandbox, model) = (sample(), reader(usize::MAX));
    let note = "Clippings/Long.md";
    sandbox.use_model(&model).write(note, prose(150));
    sandbox.ok(&["run", "Clipping summary", "--note", note]);
    assert_all_facts(sandbox.read(note).split_once("# Summary").unwrap().1, 150);
}

#[test]
fn a_scanned_letter_is_named_described_and_filed() {
    let name = "Letters/Waterworks/2026-03-02 Waterworks - Bill";
    let note = format!("The bill for March.\n\n![[{name}.pdf]]");
    let (sandbox, model) = playing([
        Turn::call(
            "move",
            json!({"from": "Scans/Scan 1.pdf", "to": format!("{name}.pdf")}),
        )
        .and(
            "create",
            json!({"path": name, "content": note, "properties": {"amount": 41.2}}),
        ),
        Turn::say("Filed."),
    ]);
    let eyes = ScriptedModel::playing([Turn::say("Waterworks, 2 March 2026. Your bill is 41.20.")]);
    crate::documents::use_beside(&sandbox, &model, &eyes, "vision: other/eyes");
    let scan = crate::documents::fixture("scan-fax.pdf");
    sandbox.write("Scans/Scan 1.pdf", &scan);
    assert_eq!(
        run_and_approve(&sandbox, "Scanned letters")["status"],
        "waiting"
    );
    assert_has(&prompt(&model), "Your bill is 41.20.");
    assert_eq!(sandbox.owner_files()[&format!("{name}.pdf")], scan);
    assert_has(&sandbox.read(&format!("{name}.md")), "amount: 41.2");
    assert_eq!(
        sandbox.json(&["search", "41.20"])[0]["path"],
        format!("{name}.pdf")
    );
    assert_eq!(eyes.count(), 1);
}

#[test]
fn the_briefing_is_spoken() {
    let (sandbox, model) = playing([Turn::say("Net the cabbages today.")]);
    let voice = crate::documents::speech::voice();
    crate::documents::use_beside(&sandbox, &model, &voice, "speech: other/tts");
    let task = format!("- [ ] Net the cabbages 📅 {}", super::day(0));
    sandbox
        .write("Chores.md", task)
        .ok(&["run", "Spoken briefing"]);
    assert_has(&prompt(&model), "Net the cabbages");
    assert!(sandbox.owner_files()["Briefing.mp3"].ends_with(b"Net the cabbages today."));
}
