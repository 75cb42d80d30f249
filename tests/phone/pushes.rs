//! Answers and summaries go only where the config allows content, and never hold private text.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use vaultrun::config::Config;
use vaultrun::vault::Clock;

use super::rig::{TOKEN, Telegram, Topic, accepting};
use crate::support::*;

const PUSHING: &str = "model: none\nnotify: true";

fn pushing_to(hook: &Server) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({"notify": [{"webhook": hook.url(), "content": true}]}).to_string());
    sandbox
}

fn messages(hook: &Server) -> Vec<String> {
    let message = |request: &Received| request.json()["message"].as_str().unwrap().to_owned();
    hook.received().iter().map(message).collect()
}

#[test]
fn an_answer_goes_once_to_each_target_with_content_and_to_no_other() {
    let (sandbox, bot, hook, ntfy, plain) = (
        Sandbox::new(),
        Telegram::start(),
        accepting(),
        accepting(),
        accepting(),
    );
    let targets = json!([
        bot.target(&sandbox), {"webhook": hook.url(), "content": "yes"}, plain.url(),
        {"ntfy": format!("{}/topic", ntfy.url()), "content": true},
    ]);
    sandbox.configure(&json!({"notify": targets}).to_string());
    sandbox.job(
        "Water",
        PUSHING,
        "Water the [[Garden/Leeks|leeks]], <!channel> @everyone.",
    );
    sandbox.ok(&["run", "Water", "--dry-run"]);
    sandbox.ok(&["run", "Water"]);
    sandbox.ok(&["run", "--due"]);

    let answer = "Water the leeks, <!channel> @everyone.";
    assert_eq!(bot.texts(), [format!("Water\n\n{answer}")]);
    assert_eq!(
        bot.state().sent[0]["link_preview_options"]["is_disabled"],
        true
    );
    assert_eq!(
        (messages(&hook), ntfy.count(), plain.count()),
        (vec![answer.to_owned()], 1, 0)
    );
    assert_eq!(ntfy.received()[0].text(), answer);
    let line = hook.received()[0].json()["text"].to_string();
    assert!(
        !line.contains("<!") && !line.contains("@everyone"),
        "{line}"
    );
}

#[test]
fn an_answer_reads_as_plain_text_with_its_citations_set_apart() {
    let hook = accepting();
    let sandbox = pushing_to(&hook);
    let answer = "## Leeks **now**\nPlant in May [[Garden/Planting#Leeks]], 2*3*4 ([[Beds]]).\n\n\
                  - [ ] Read [the **guide**](https://a.example/g_(1))\n- [x] `a ** b **`";
    sandbox.job("Say", PUSHING, answer).ok(&["run", "Say"]);
    assert_eq!(
        messages(&hook),
        ["Leeks now\nPlant in May [Planting], 2*3*4 (Beds).\n\n\
          - ☐ Read the guide (https://a.example/g_(1))\n- ☑ `a ** b **`"]
    );
}

#[test]
fn a_pass_pushes_once_however_long_it_is_and_an_empty_answer_not_at_all() {
    let (sandbox, bot) = (Sandbox::new(), Telegram::start());
    sandbox.configure(&json!({"notify": [bot.target(&sandbox)]}).to_string());
    (0..12).for_each(|number| {
        _ = sandbox.write(
            &format!("Inbox/{number}.md"),
            format!("{number} wörd ").repeat(90),
        )
    });
    sandbox
        .job("Quiet", PUSHING, "{% if false %}x{% endif %}")
        .ok(&["run", "Quiet"]);
    sandbox
        .job(
            "Each",
            &format!("{PUSHING}\nfor-each: Inbox"),
            "{{ note.body }}",
        )
        .ok(&["run", "Each"]);
    let [text] = &bot.texts()[..] else {
        panic!("{:?}", bot.texts())
    };
    assert!(text.ends_with("The rest is in the note."), "{text}");
}

#[test]
fn the_name_of_a_private_note_is_in_no_answer_and_no_summary() {
    let hook = accepting();
    let sandbox = pushing_to(&hook);
    sandbox
        .configure("private: [Journal]")
        .write("Journal/Diagnosis.md", "Mine.\n");
    sandbox.write("Plan.md", "Call [[Diagnosis]] back.\n");
    sandbox
        .job("Quote", PUSHING, "![[Plan]]")
        .ok(&["run", "Quote"]);
    let edit = "{{ edit(path='Plan.md', old='back', new='soon') }}";
    sandbox
        .job("Edit", "model: none\nallowed-tools: edit", edit)
        .ok(&["run", "Edit"]);
    sandbox
        .job("Log", "model: none\noutput: Journal/Diagnosis", "Replaced.")
        .ok(&["run", "Log"]);
    assert_eq!(
        messages(&hook),
        [
            "Call (a note) back.",
            "Edit waits for your approval.\n\nEdit Plan.md\n  -Call (a note) back.\n  +Call (a note) soon.",
            "Log waits for your approval.\n\nA change to a private note",
        ]
    );
    let sent: String = hook.received().iter().map(Received::text).collect();
    assert!(
        !sent.contains("Diagnosis") && !sent.contains("Mine"),
        "{sent}"
    );
}

#[test]
fn an_answer_that_waits_for_a_dead_server_is_withheld_once_its_note_is_private() {
    let status = Arc::new(AtomicU16::new(503));
    let answer = status.clone();
    let hook =
        Server::start(move |_| Response::new(answer.load(Ordering::SeqCst), "text/plain", ""));
    let sandbox = pushing_to(&hook);
    sandbox
        .write("Plan.md", "Sell the house.\n")
        .write("List.md", "Buy milk.\n");
    sandbox
        .job("Plan", PUSHING, "![[Plan]]")
        .ok(&["run", "Plan"]);
    sandbox
        .job("List", PUSHING, "![[List]]")
        .ok(&["run", "List"]);
    assert_has(&sandbox.status(), "HTTP 503");

    sandbox.write("Plan.md", "Sell the house. #private\n");
    status.store(200, Ordering::SeqCst);
    sandbox.due_in(SignedDuration::from_mins(5));
    sandbox.due_in(SignedDuration::from_mins(10));
    assert_eq!(
        messages(&hook)[1..],
        [
            "Plan has an answer that draws on a private note. Its run note has it.",
            "Buy milk."
        ]
    );
    assert_lacks(&sandbox.status(), "HTTP 503");
}

#[test]
fn a_job_with_nowhere_to_push_is_a_problem() {
    let sandbox = Sandbox::new();
    sandbox.job("Water", PUSHING, "Now.").run(&["run", "--due"]);
    assert_has(&sandbox.status(), "its answer is pushed nowhere");
}

#[test]
fn doctor_tests_each_target_and_shows_no_token() {
    let (sandbox, bot, hook) = (Sandbox::new(), Telegram::start(), accepting());
    sandbox.configure(&json!({"notify": [bot.target(&sandbox), hook.url()]}).to_string());
    assert_has(
        &sandbox.run(&["doctor"]).text(),
        "it knows the chat; it gets answers",
    );
    assert_eq!((bot.texts().len(), hook.count()), (0, 0));
    sandbox.run(&["doctor", "--notify"]);
    assert_eq!((bot.texts().len(), hook.count()), (1, 1));

    std::fs::write(sandbox.root().join("bot.key"), format!("{TOKEN}x")).unwrap();
    sandbox.job("Water", PUSHING, "Now.");
    let said = sandbox.run(&["run", "Water"]).text() + &sandbox.run(&["doctor"]).exits(1).text();
    sandbox.run(&["run", "--due"]);
    assert_has(&said, "HTTP 401 (Unauthorized)");
    assert_has(&sandbox.status(), "HTTP 401");
    assert_lacks(&(said + &sandbox.status()), TOKEN);
}

#[test]
fn mistakes_in_a_target_are_named() {
    for (target, cause) in [
        ("{telegram: {chat: 1}}", "it needs a token"),
        ("{telegram: {key-env: T}}", "the number of a `chat`"),
        ("{ntfy: 'https://a.example/t', contents: true}", "`content`"),
        ("{content: true}", "with one of"),
    ] {
        let problems = Config::parse(&format!("notify: [{target}]")).unwrap_err();
        assert_has(&problems[0].cause, cause);
    }
}

#[test]
fn the_example_reminds_of_each_task_once_at_its_time() {
    let hook = accepting();
    let sandbox = pushing_to(&hook);
    let job = include_str!("../../jobs-examples/Task reminders.md")
        .replace("enabled: false", "enabled: true");
    let day = (Timestamp::now() + SignedDuration::from_hours(48))
        .strftime("%Y-%m-%d")
        .to_string();
    sandbox.write("Automation/Jobs/Task reminders.md", job).write(
        "Chores.md",
        format!(
            "- [ ] Call the vet ⏰ 9:10 📅 {day}\n- [ ] Bins ⏰ {day} 14:30\n- [x] Done ⏰ {day} 14:30\n\
             - [ ] No time 📅 {day}\n- [ ] Later ⏰ 2099-01-01 09:10\n- [ ] No day ⏰ 9:10\n\
             - [ ] Tea ⏰ 2:35pm 📅 {day}\n- [ ] Post ⏰ {day}T14.40\n"
        ),
    );
    sandbox.write(
        "Secret.md",
        format!("#private\n- [ ] Therapy ⏰ {day} 14:30\n"),
    );
    let mut counts = Vec::new();
    for time in ["09:00", "09:05", "09:10", "09:15", "14:45", "14:50"] {
        let now: Timestamp = format!("{day}T{time}:01Z").parse().unwrap();
        sandbox.due_by(Clock::new(move || now)).unwrap();
        counts.push(hook.count());
    }
    assert_eq!(
        messages(&hook),
        [
            "09:10 Call the vet (Chores)",
            "14:30 Bins (Chores)\n14:35 Tea (Chores)\n14:40 Post (Chores)"
        ],
        "{}",
        sandbox.status()
    );
    assert_eq!(counts, [0, 0, 1, 1, 2, 2]);
}

#[test]
#[ignore = "needs VAULTRUN_TEST_NTFY"]
fn the_real_ntfy_shows_a_long_answer_as_a_message() {
    let (sandbox, topic) = (Sandbox::new(), Topic::fresh());
    sandbox.configure(&json!({"notify": [{"ntfy": topic.0, "content": true}]}).to_string());
    sandbox
        .job("Größe", PUSHING, "{{ '长 ' * 3000 }}")
        .ok(&["run", "Größe"]);
    let message = topic.message_with("长 长");
    assert_eq!(
        (&message["title"], &message["attachment"]),
        (&json!("Größe"), &Value::Null)
    );
    assert_has(message["click"].as_str().unwrap(), "file=Automation%2FRuns");
    assert_has(
        &sandbox.run(&["doctor"]).text(),
        "the ntfy server answers; it gets answers",
    );
}
