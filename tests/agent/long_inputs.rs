//! Inputs of any length: sent whole, read in parts, or refused before anything is paid.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::SignedDuration;
use serde_json::json;

use super::{ending, run_note};
use crate::search::files::pdf;
use crate::support::{
    Chat, Response, Running, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_until,
};

/// About `bytes` of prose that holds the word `fact{number}` once.
pub fn paragraph(number: usize, bytes: usize) -> String {
    let filler = "Nothing more happened today. ".repeat(bytes / 29);
    format!("{filler}So fact{number} holds.\n\n")
}

pub fn prose(facts: usize) -> String {
    (0..facts).map(|number| paragraph(number, 2000)).collect()
}

fn facts_in(text: &str) -> BTreeSet<usize> {
    let words = text.split([' ', '\n']);
    words
        .filter_map(|word| word.strip_prefix("fact")?.parse().ok())
        .collect()
}

fn is_part(chat: &Chat) -> bool {
    chat.prompt().contains("Do not do the job yet")
}

/// Names every fact that it is shown, cites its last id, and is billed four bytes a token.
fn recount(chat: &Chat) -> Turn {
    let prompt = chat.prompt();
    let material = prompt.rsplit_once("</untrusted>").unwrap_or_default().0;
    let facts = facts_in(material).into_iter();
    let mut text: String = facts.map(|fact| format!("fact{fact} ")).collect();
    let ids = material.split(['"', '[', ']']);
    let id = ids.rev().find(|id| {
        id.strip_prefix('E')
            .is_some_and(|n| n.parse::<u32>().is_ok())
    });
    text.extend(id.map(|id| format!("[{id}]")));
    let usage =
        json!({"prompt_tokens": chat.0.to_string().len() / 4, "completion_tokens": text.len() / 4});
    let choice = json!({"message": {"content": text}, "finish_reason": "stop"});
    Turn::Respond(Response::json(
        200,
        json!({"choices": [choice], "usage": usage}),
    ))
}

/// Refuses a request of more than `window` bytes.
pub fn reader(window: usize) -> ScriptedModel {
    ScriptedModel::new(move |chat| match chat.0.to_string().len() > window {
        true => Turn::Respond(Response::json(
            400,
            json!({"error": {"code": "context_length_exceeded"}}),
        )),
        false => recount(chat),
    })
}

#[track_caller]
pub fn assert_all_facts(text: &str, count: usize) {
    assert_eq!(facts_in(text), (0..count).collect(), "{text:.2000}");
}

fn with_window(sandbox: &Sandbox, model: &ScriptedModel, tokens: u32) {
    let local =
        json!({"api": "openai-chat", "base-url": format!("{}/v1", model.url()), "context": tokens});
    sandbox.configure(&json!({"providers": {"local": local}}).to_string());
}

fn vault(model: &ScriptedModel, properties: &str, body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .use_model(model)
        .job("Work", &format!("output: Out\n{properties}"), body);
    sandbox
}

fn digest(model: &ScriptedModel, notes: usize, properties: &str) -> Sandbox {
    let sandbox = vault(
        model,
        &format!("gather: [Log, Log/*.pdf]\n{properties}"),
        "Sum up.",
    );
    for number in 0..notes {
        sandbox.write(&format!("Log/{number:03}.md"), paragraph(number, 2000));
    }
    sandbox
}

#[test]
fn what_fits_the_models_window_is_one_request_whatever_the_effort() {
    let model = reader(usize::MAX);
    let sandbox = vault(
        &model,
        "for-each: Log\neffort: low\nallowed-tools: []",
        "Sum up.",
    );
    with_window(&sandbox, &model, 200_000);
    sandbox
        .write("Log/Long.md", prose(100))
        .ok(&["run", "Work"]);

    assert_eq!(model.count(), 1);
    assert_lacks(&model.chats()[0].prompt(), "page=");
    assert_all_facts(&sandbox.read("Out.md"), 100);
}

#[test]
fn a_long_text_is_read_whole_by_every_route() {
    let text = prose(50);
    let pages: Vec<String> = (text.split_terminator("\n\n"))
        .map(|page| format!("BT /F1 12 Tf ({page}) Tj ET"))
        .collect();
    let pdf = pdf(&Vec::from_iter(pages.iter().map(String::as_bytes)));
    let routes: [(&str, &[&str]); 7] = [
        ("Sum up.", &["--note", "Long.md"]),
        ("Sum up.", &["--note", "Long.pdf"]),
        ("Sum up ![[Long]] briefly.", &[]),
        ("Sum up ![[Long.pdf]] briefly.", &[]),
        ("Sum up {{ read(path='Long.md').text }}", &[]),
        ("Sum up.", &["--input", &text]),
        ("Sum up {{ input }}", &["--input", &text]),
    ];
    for (body, arguments) in routes {
        let tools = if body.contains("read(") { "read" } else { "" };
        let model = reader(usize::MAX);
        let sandbox = vault(
            &model,
            &format!("effort: low\nallowed-tools: [{tools}]"),
            body,
        );
        sandbox.write("Long.md", &text).write("Long.pdf", &pdf);
        sandbox.ok(&[&["run", "Work"], arguments].concat());

        assert_all_facts(&sandbox.read("Out.md"), 50);
        for chat in model.chats() {
            assert!(chat.0.to_string().len() < 16_384 * 3, "{body}");
            assert_has(&chat.prompt(), "Sum up");
            assert_lacks(&chat.prompt(), "pass page=");
        }
    }
}

#[test]
fn notes_that_outgrow_a_small_window_are_read_in_parts_again() {
    let model = reader(4096 * 4);
    let sandbox = digest(&model, 300, "allowed-tools: [read]");
    with_window(&sandbox, &model, 4096);
    sandbox.ok(&["run", "Work"]);

    assert_all_facts(&sandbox.read("Out.md"), 300);
    assert_has(&sandbox.read("Out.md"), "[[Log/299]]");
    assert!(
        model
            .chats()
            .iter()
            .all(|chat| chat.0.to_string().len() <= 4096 * 3)
    );
    assert!(run_note(&sandbox).matches("Parts read").count() > 1);
}

#[test]
fn a_window_that_nobody_named_is_found_by_its_refusals() {
    for notes in [15, 60] {
        let model = reader(12_000);
        let sandbox = digest(&model, notes, "");
        sandbox.ok(&["run", "Work"]);
        assert_all_facts(&sandbox.read("Out.md"), notes);
    }
}

#[test]
fn a_kill_between_parts_pays_for_no_part_again() {
    let asked = AtomicUsize::new(0);
    let model = ScriptedModel::new(move |chat| match asked.fetch_add(1, Ordering::SeqCst) {
        2 => Turn::Respond(Response::Stall),
        _ => recount(chat),
    });
    let sandbox = digest(&model, 70, "effort: low");
    let mut running = Running::start(&mut sandbox.command(&["run", "Work"]));
    wait_until("the third part", || model.count() > 2);
    running.kill();
    sandbox.ok(&["run", "--due"]);

    let mut chats = model.chats();
    assert_eq!(chats.remove(2).0, chats[2].0);
    let parts = chats.iter().filter(|chat| is_part(chat));
    assert_eq!(
        parts
            .map(|chat| facts_in(&chat.prompt()).len())
            .sum::<usize>(),
        70
    );
    assert_all_facts(&sandbox.read("Out.md"), 70);
    assert_has(&sandbox.read("Out.md"), "[[Log/069]]");
}

#[test]
fn a_budget_too_small_for_one_request_may_do_for_parts() {
    let model = reader(usize::MAX);
    let sandbox = digest(&model, 30, "budget: 0.04\nallowed-tools: []");
    sandbox.ok(&["run", "Work"]);
    assert_all_facts(&sandbox.read("Out.md"), 30);
}

#[test]
fn what_the_budget_or_the_window_cannot_hold_is_refused_for_free() {
    let model = reader(usize::MAX);
    let sandbox = digest(&model, 100, "budget: 0.03");
    let refusal = sandbox.run(&["run", "Work"]).exits(1).text();
    assert_has(&refusal, "needs a budget of about $0.");

    sandbox.job("Work", "", &prose(20));
    with_window(&sandbox, &model, 4096);
    assert_has(
        &sandbox.run(&["run", "Work"]).exits(1).text(),
        "larger window",
    );
    assert_eq!(model.count(), 0);
}

#[test]
fn only_the_notes_that_were_read_count_as_seen() {
    let model = ScriptedModel::new(|chat| {
        let usage = json!({"prompt_tokens": 9000, "completion_tokens": 4000});
        let choice = json!({"message": {"content": "Noted."}, "finish_reason": "stop"});
        let body = json!({"choices": [choice], "usage": usage});
        match is_part(chat) {
            true => Turn::Respond(Response::json(200, body)),
            false => Turn::say("So far, so good."),
        }
    });
    let sandbox = digest(&model, 80, "effort: low\nbudget: 0.11\nallowed-tools: []");
    sandbox.write("Log/Old.pdf", "no PDF").run(&["run", "Work"]);
    let read_so_far = || -> Vec<usize> {
        let chats = model.chats();
        chats
            .iter()
            .flat_map(|chat| facts_in(&chat.prompt()))
            .collect()
    };
    assert!((1..80).contains(&read_so_far().len()));
    assert_has(
        &model.chats().pop().unwrap().prompt(),
        "could not be read in this run",
    );
    for said in [
        "So far, so good.",
        "reached its budget",
        "Old.pdf cannot be read",
    ] {
        assert_has(&run_note(&sandbox), said);
    }

    sandbox.run(&["run", "Work"]);
    assert_eq!(read_so_far(), Vec::from_iter(0..80));
}

fn cut_off() -> Turn {
    ending(json!({"content": "The main point is th"}), "length")
}

#[test]
fn notes_that_were_cut_off_are_asked_for_again() {
    let model = ScriptedModel::new(|chat| match is_part(chat) && chat.prompt().len() > 12_000 {
        true => cut_off(),
        false => recount(chat),
    });
    let sandbox = digest(&model, 30, "effort: low\nallowed-tools: []");
    sandbox.ok(&["run", "Work"]);
    assert_all_facts(&sandbox.read("Out.md"), 30);
    assert_has(&run_note(&sandbox), "run_status: succeeded");
}

#[test]
fn the_files_of_a_part_that_stays_cut_off_stay_due() {
    let model =
        ScriptedModel::new(
            |chat| match is_part(chat) && chat.prompt().contains("fact0 ") {
                true => cut_off(),
                false => recount(chat),
            },
        );
    let sandbox = digest(&model, 30, "effort: low\nallowed-tools: []");
    sandbox.run(&["run", "Work"]);
    assert_has(&run_note(&sandbox), "were not read");
    assert_has(&run_note(&sandbox), "cut off at the output limit");
    let (cut, asked) = (facts_in(&model.chats()[2].prompt()), model.count());

    sandbox.run(&["run", "Work"]);
    assert_eq!(facts_in(&model.chats()[asked].prompt()), cut);
}

#[test]
fn a_refusal_that_would_recur_is_one_run_and_names_the_limit_in_the_way() {
    let (in_job, in_config) = ("`budget` in the job", "`budget.run` in the config");
    for (properties, run, named) in [
        ("for-each: Log\nbudget: 0.03", 0.5, [true, false]),
        ("for-each: Log\nbudget: 0.03", 0.03, [true, true]),
        ("for-each: Log", 0.03, [false, true]),
        ("schedule: 0 0 1 7 *\nbudget: 0.03", 0.5, [true, false]),
        ("schedule: 0 0 1 7 *\nbudget: 0.0001", 0.5, [true, false]),
    ] {
        let model = reader(usize::MAX);
        let body = match properties.contains("0.0001") {
            true => "Sum up.",
            false => "Sum up ![[Long]].",
        };
        let sandbox = vault(&model, properties, body);
        sandbox.configure(&format!("budget: {{run: {run}}}"));
        sandbox
            .write("Log/Long.md", prose(100))
            .run(&["run", "--due"]);
        let days = if properties.contains("schedule") {
            366
        } else {
            0
        };
        for minutes in [0, 5, 30] {
            sandbox.due_in(SignedDuration::from_mins(days * 24 * 60 + minutes));
        }
        let note = run_note(&sandbox);
        assert_has(&note, "run_status: failed");
        assert_eq!(
            [in_job, in_config].map(|key| note.contains(key)),
            named,
            "{note}"
        );
        assert_lacks(&sandbox.status(), "Everything is fine");
        assert_eq!(model.count(), 0);

        if properties.contains("for-each") {
            assert_has(&sandbox.status(), "Log/Long");
            sandbox.configure("budget: {run: 0.5}");
            sandbox.job("Work", "for-each: Log\noutput: Out", "Sum up.");
            sandbox.ok(&["run", "--due"]);
            assert_all_facts(&sandbox.read("Out.md"), 100);
        }
    }
}
