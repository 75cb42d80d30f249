//! Approve, Reject and Undo by button, and Revise by reply.

use serde_json::{Value, json};
use vaultrun::config::Config;

use super::rig::{CHAT, Telegram, Topic, accepting, post};
use crate::support::*;

fn propose(sandbox: &Sandbox, text: &str) {
    let body = format!("{{{{ edit(path='Log.md', new='{text}', mode='append') }}}}");
    sandbox
        .write("Log.md", "Start\n")
        .job("Add", "model: none\nallowed-tools: edit", &body);
    sandbox.ok(&["run", "Add"]);
}

fn due(sandbox: &Sandbox) -> usize {
    sandbox.ok(&["run", "--due"]);
    sandbox.read("Log.md").matches("added").count()
}

fn revising_model() -> ScriptedModel {
    ScriptedModel::new(|chat| {
        let text = if chat.prompt().contains("The owner asks: in French") {
            "ajouté"
        } else {
            "added"
        };
        match chat.turn() {
            0 => Turn::call(
                "edit",
                json!({"path": "Log.md", "new": text, "mode": "append"}),
            ),
            _ => Turn::say("Done."),
        }
    })
}

#[test]
fn a_press_applies_once_and_only_the_owners_with_the_right_token() {
    let bot = Telegram::start();
    let sandbox = bot.sandbox();
    propose(&sandbox, "added");
    let (approve, reject) = (
        bot.button("Approve").unwrap(),
        bot.button("Reject").unwrap(),
    );
    bot.press(&approve, CHAT + 1);
    bot.press(&approve[..approve.len() - 1], CHAT);
    bot.press(&format!("vaultrun approve {}", sandbox.pending_id()), CHAT);
    bot.press(&approve.replace("approve", "undo"), CHAT);
    assert_eq!(
        (
            due(&sandbox),
            sandbox.approval_notes().len(),
            bot.texts().len()
        ),
        (0, 1, 1)
    );

    [&approve, &approve, &reject]
        .iter()
        .for_each(|data| bot.press(data, CHAT));
    assert_eq!((due(&sandbox), sandbox.approval_notes().len()), (1, 0));
    assert_has(&bot.texts()[1], "Add: approved. The change is applied.");
    let undo = bot.button("Undo").unwrap();
    bot.replay();
    assert_eq!((due(&sandbox), bot.texts().len()), (1, 2));

    bot.press(&undo, CHAT);
    bot.press(&approve, CHAT);
    assert_eq!(
        (due(&sandbox), sandbox.read("Log.md")),
        (0, "Start\n".to_owned())
    );
    assert_has(&bot.texts()[2], "Add: undone.");
    assert!(bot.state().updates.is_empty() && sandbox.list("Inbox").is_empty());
}

#[test]
fn a_crash_before_an_arrival_is_recorded_repeats_neither_a_press_nor_a_note() {
    let bot = Telegram::start();
    let sandbox = bot.sandbox();
    propose(&sandbox, "added");
    bot.press(&bot.button("Approve").unwrap(), CHAT);
    bot.send(json!({"text": "Buy leeks"}));
    assert_eq!(due(&sandbox), 1);
    let state = rusqlite::Connection::open(sandbox.state().join("state.db")).unwrap();
    assert_eq!(state.execute("DELETE FROM arrivals_taken", []).unwrap(), 2);
    drop(state);
    bot.replay();
    assert_eq!((due(&sandbox), sandbox.list("Inbox").len()), (1, 1));
}

#[test]
fn the_note_and_the_button_are_two_ways_to_one_decision() {
    let bot = Telegram::start();
    let sandbox = bot.sandbox();
    propose(&sandbox, "added");
    let stale = bot.button("Approve").unwrap();
    sandbox.tick(&sandbox.approval_note(), "Reject");
    bot.press(&stale, CHAT);
    assert_eq!(due(&sandbox), 0);
    assert_has(&bot.texts()[1], "No such approval is waiting");

    propose(&sandbox, "added again");
    bot.press(&stale, CHAT);
    let note = sandbox.approval_note();
    let ticked = sandbox
        .read(&note)
        .replace("- [ ] Approve", "- [x] Approve");
    bot.press(&bot.button("Reject").unwrap(), CHAT);
    assert_eq!((due(&sandbox), sandbox.approval_notes().len()), (0, 0));
    sandbox.write(&note, ticked);
    assert_eq!(due(&sandbox), 0);
}

#[test]
fn a_change_with_a_warning_cannot_be_approved_by_button() {
    let bot = Telegram::start();
    let sandbox = bot.sandbox();
    propose(&sandbox, "added <script>x()</script>");
    assert_eq!(bot.button("Approve"), None);
    bot.press(
        &bot.button("Reject").unwrap().replace("reject", "approve"),
        CHAT,
    );
    assert_eq!(due(&sandbox), 0);
    assert_has(&bot.texts()[1], "only in its note");
    sandbox.tick(&sandbox.approval_note(), "Approve");
    assert_eq!(due(&sandbox), 1);
}

#[test]
fn a_button_does_not_overrule_a_skip_in_the_note() {
    let bot = Telegram::start();
    let sandbox = bot.sandbox();
    let body = "{{ edit(path='Log.md', new='added', mode='append') }}{{ create(path='New.md', content='x') }}";
    sandbox
        .write("Log.md", "Start\n")
        .job("Two", "model: none\nallowed-tools: edit, create", body);
    sandbox.ok(&["run", "Two"]);
    sandbox.tick(&sandbox.approval_note(), "Skip change 1");
    bot.press(&bot.button("Approve").unwrap(), CHAT);
    assert_eq!(due(&sandbox), 0);
    assert_has(&bot.texts()[1], "finish there");
}

#[test]
fn a_reply_revises_and_a_reply_to_anything_else_is_a_message() {
    let (bot, model) = (Telegram::start(), revising_model());
    let sandbox = bot.sandbox();
    sandbox
        .use_model(&model)
        .write("Log.md", "Start\n")
        .job("Add", "", "Add a line.");
    sandbox.ok(&["run", "Add"]);
    let asked = bot.state().sent[0].clone();
    bot.send(json!({"text": "in Dutch", "reply_to_message": asked, "from": {"id": CHAT + 1}}));
    bot.send(json!({"text": "in French", "reply_to_message": asked}));
    bot.send(json!({"text": "Buy leeks", "reply_to_message": {"message_id": 1}}));
    due(&sandbox);
    assert_has(bot.texts().last().unwrap(), "+ajouté");
    bot.press(&bot.button("Approve").unwrap(), CHAT);
    bot.replay();
    assert_eq!((due(&sandbox), model.count()), (0, 4));
    assert_has(&sandbox.read("Log.md"), "ajouté");
    assert_eq!(sandbox.list("Inbox"), ["Inbox/Buy leeks.md"]);
}

#[test]
fn a_call_is_approved_by_button_and_a_backlog_only_in_its_note() {
    let (bot, search) = (
        Telegram::start(),
        Server::start(|_| Response::json(200, json!({"results": []}))),
    );
    let model = ScriptedModel::playing([
        Turn::call("web_search", json!({"query": "leeks"})),
        Turn::say("None."),
    ]);
    let sandbox = bot.sandbox();
    sandbox.configure(
        &json!({"web-search": {"api": "searxng", "base-url": search.url()}, "backlog": 1})
            .to_string(),
    );
    sandbox
        .use_model(&model)
        .job("Look", "allowed-tools: web_search", "Look.")
        .ok(&["run", "Look"]);
    assert_has(&bot.texts()[0], "leeks");
    bot.press(&bot.button("Approve").unwrap(), CHAT);
    sandbox.ok(&["run", "--due"]);
    assert_eq!((search.count(), model.count()), (1, 2));

    sandbox
        .write("Old/a.md", "a")
        .write("Old/b.md", "b")
        .job("All", "for-each: Old", "Read.");
    sandbox.ok(&["run", "--due"]);
    assert_has(bot.texts().last().unwrap(), "All waits for your approval");
    assert_eq!(bot.button("Reject"), None);
}

#[test]
fn a_button_holds_none_of_the_runners_credentials() {
    let (sandbox, ntfy) = (Sandbox::new(), accepting());
    let replies = ntfy.url().replace("://", "://me:hunter2@") + "/back?auth=hunter3";
    sandbox.configure(
        &json!({"notify": [{"ntfy": ntfy.url() + "/out", "replies": replies}]}).to_string(),
    );
    propose(&sandbox, "added");
    let sent = &ntfy.received()[0];
    assert_has(&sent.path, "Approve");
    assert!(
        !sent.path.contains("hunter") && !sent.text().contains("Log"),
        "{sent:?}"
    );
}

#[test]
fn replies_that_could_not_work_are_refused() {
    for (targets, cause) in [
        (
            "{ntfy: 'https://a.example/t', replies: 'https://me:x@a.example/t/'}",
            "a topic of its own",
        ),
        (
            "{ntfy: 'https://a.example/t', replies: true}",
            "a second topic",
        ),
        (
            "{webhook: 'https://a.example/t', replies: true}",
            "a webhook has no",
        ),
        (
            "{telegram: {key-env: T, chat: -5}, replies: true}",
            "`senders`",
        ),
        (
            "{telegram: {key-env: T, chat: 1}, replies: true}, {telegram: {key-env: T, chat: 2}, replies: true}",
            "one target only",
        ),
    ] {
        let problems = Config::parse(&format!("notify: [{targets}]")).unwrap_err();
        assert_has(&problems[0].cause, cause);
    }
}

fn with_ntfy() -> (Sandbox, Topic, Topic) {
    let (sandbox, out, back) = (Sandbox::new(), Topic::fresh(), Topic::fresh());
    let target = json!({"ntfy": out.0, "content": true, "replies": back.0});
    sandbox.configure(&json!({"notify": [target], "capture": "Inbox"}).to_string());
    (sandbox, out, back)
}

/// As the app does.
fn tap(message: &Value, label: &str) {
    let actions = message["actions"].as_array().unwrap();
    let action = actions.iter().find(|it| it["label"] == label).unwrap();
    assert_eq!(
        (&action["action"], &action["method"]),
        (&json!("http"), &json!("POST"))
    );
    let (url, body) = (
        action["url"].as_str().unwrap(),
        action["body"].as_str().unwrap(),
    );
    assert_eq!(post(url, &[], body).unwrap().0, 200);
}

#[test]
#[ignore = "needs VAULTRUN_TEST_NTFY"]
fn with_the_real_ntfy_a_double_tap_a_forgery_and_a_replayed_cache_change_nothing() {
    let (sandbox, out, back) = with_ntfy();
    let mut watch = sandbox.watch();
    propose(&sandbox, "added");
    let asked = out.message_with("waits for your approval");
    back.publish("vaultrun approve 2222222222222222222222222");
    back.publish("First mark");
    wait_until("the first mark", || sandbox.exists("Inbox/First mark.md"));
    assert_eq!(sandbox.read("Log.md"), "Start\n");

    tap(&asked, "Approve");
    tap(&asked, "Approve");
    tap(&asked, "Reject");
    let applied = out.message_with("The change is applied");
    back.publish("Second mark");
    wait_until("the second mark", || sandbox.exists("Inbox/Second mark.md"));
    assert_eq!(sandbox.read("Log.md").matches("added").count(), 1);
    tap(&applied, "Undo");
    out.message_with("undone");
    assert!(watch.stop().success());

    // A cursor that the server does not know has it replay all that it has.
    for (name, _) in files_below(&sandbox.state().join("sources")) {
        std::fs::write(
            sandbox.state().join("sources").join(name),
            "\"AAAAAAAAAAAA\"",
        )
        .unwrap();
    }
    assert_eq!(
        (
            due(&sandbox),
            sandbox.list("Inbox").len(),
            out.messages().len()
        ),
        (0, 2, 3)
    );
    assert_has(&sandbox.run(&["doctor"]).text(), "they can be read");
}

#[test]
#[ignore = "needs VAULTRUN_TEST_NTFY"]
fn with_the_real_ntfy_a_timer_takes_a_revision_by_its_code() {
    let ((sandbox, out, back), model) = (with_ntfy(), revising_model());
    sandbox
        .use_model(&model)
        .write("Log.md", "Start\n")
        .job("Add", "", "Add a line.");
    sandbox.ok(&["run", "Add"]);
    let asked = out.message_with("+added")["message"].take();
    let code = &asked.as_str().unwrap().split_once("revise ").unwrap().1[..8];
    back.publish("revise 2aaaaaaa in Dutch");
    back.publish("Revise chapters 2 and 3");
    back.publish(&format!("Revise {code}: in French"));
    due(&sandbox);
    tap(&out.message_with("+ajouté"), "Approve");
    assert_eq!((due(&sandbox), model.count()), (0, 4));
    assert_has(&sandbox.read("Log.md"), "ajouté");
    // A comment with the wrong code is not lost.
    assert_eq!(
        sandbox.list("Inbox"),
        ["Inbox/Revise chapters 2 and 3.md", "Inbox/in Dutch.md"]
    );
    out.message_with("No such approval");
}
