//! The HTTP listener, on a port of the test's own.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;
use vaultrun::config::Config;

use super::rig::{post, request};
use crate::support::*;

const SECRET: &str = "a-long-enough-secret";
const BEARER: (&str, &str) = ("authorization", "Bearer a-long-enough-secret");

pub fn listening(sandbox: Sandbox) -> Sandbox {
    std::fs::write(sandbox.root().join("listen.key"), SECRET).unwrap();
    sandbox.configure("capture: Inbox\nlisten: {address: '127.0.0.1:0', key-file: listen.key}");
    sandbox
}

pub struct Door {
    pub watch: Running,
    url: String,
}

impl Door {
    pub fn open(sandbox: &Sandbox) -> Self {
        let watch = sandbox.watch();
        let url = wait_for("the listener", || {
            let log = watch.log();
            let (address, _) = log.split_once("listening on ")?.1.split_once('\n')?;
            Some(format!("http://{address}"))
        });
        Self { watch, url }
    }

    pub fn post(&self, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> u16 {
        let answer = post(
            &format!("{}{path}", self.url),
            &[headers, &[BEARER]].concat(),
            body,
        );
        answer.unwrap().0
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(self.url.trim_start_matches("http://")).unwrap()
    }
}

#[test]
fn text_json_and_files_are_captured_and_a_repeat_is_harmless() {
    let sandbox = listening(Sandbox::new());
    let door = Door::open(&sandbox);
    let once = [("idempotency-key", "1")];
    assert_eq!(door.post("/capture", &once, "Buy leeks"), 202);
    wait_until("the note", || sandbox.exists("Inbox/Buy leeks.md"));
    sandbox.remove("Inbox/Buy leeks.md");
    let note = json!({"title": "Plan: May", "text": "```dataviewjs\nx()\n```"}).to_string();
    let posts = [
        door.post("/capture", &once, "Buy leeks"),
        door.post(
            "/capture",
            &[("content-type", "application/json; charset=utf-8")],
            note,
        ),
        door.post(
            "/capture?title=The+bed",
            &[("content-type", "image/jpeg")],
            b"\xff\xd8",
        ),
        door.post("/capture?name=From%20n8n.md", &[], "# Hello"),
        door.post("/capture", &[], "Twice"),
        door.post("/capture", &[], "Twice"),
    ];
    assert_eq!(posts, [202; 6]);
    wait_until("the notes", || sandbox.exists("Inbox/Twice 2.md"));
    let names = ["From n8n", "Plan May", "The bed", "Twice 2", "Twice"];
    assert_eq!(
        sandbox.list("Inbox"),
        names.map(|name| format!("Inbox/{name}.md"))
    );
    let plan = sandbox.read("Inbox/Plan May.md");
    assert!(
        plan.contains("title: 'Plan: May'") && plan.contains("```text dataviewjs"),
        "{plan}"
    );
    let photo = sandbox
        .owner_files()
        .into_iter()
        .find(|(path, _)| path.ends_with(".jpg"))
        .unwrap();
    assert_eq!(photo.1, b"\xff\xd8");
    assert_has(
        &sandbox.read("Inbox/The bed.md"),
        &format!("![[{}]]", photo.0),
    );
}

#[test]
fn forms_readings_and_documents_are_taken_as_their_senders_mean_them() {
    const FORM: &str = "application/x-www-form-urlencoded";
    const WORD: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
    let sandbox = listening(Sandbox::new());
    let door = Door::open(&sandbox);
    for (query, kind, body, name, end) in [
        (
            "",
            FORM,
            "title=Form&text=Buy+milk%21",
            "Form",
            "\nBuy milk!\n",
        ),
        (
            "",
            FORM,
            r#"{"title": "Curl", "text": "a+b"}"#,
            "Curl",
            "\na+b\n",
        ),
        ("?title=Sum", FORM, "x=1+2&y=%41", "Sum", "\nx=1+2&y=%41\n"),
        (
            "",
            "application/json",
            r#"{"title": "Heat", "message": 21.5}"#,
            "Heat",
            "\n21.5\n",
        ),
        ("?title=Letter", WORD, "x", "Letter", ".docx]]\n"),
        (
            "?title=Scan&name=Scan+3.1",
            "application/pdf",
            "x",
            "Scan",
            ".pdf]]\n",
        ),
        (
            "?title=Code&name=run.js",
            "text/plain",
            "x",
            "Code",
            ".bin]]\n",
        ),
    ] {
        assert_eq!(
            door.post(&format!("/capture{query}"), &[("content-type", kind)], body),
            202
        );
        let note = wait_for(name, || sandbox.try_read(&format!("Inbox/{name}.md")));
        assert!(note.ends_with(end), "{note}");
    }
}

#[test]
fn a_posted_job_runs_once_with_the_body_as_data() {
    let (sandbox, model) = (
        listening(Sandbox::new()),
        ScriptedModel::playing([Turn::say("Done.")]),
    );
    sandbox
        .use_model(&model)
        .job("Think hard", "", "Think about it.");
    sandbox
        .job("Off", "enabled: false", "x")
        .job("Broken", "permision: ask", "x");
    sandbox.job(
        "Log",
        "model: none\noutput: Log\noutput-mode: append",
        "Got {{ input }}",
    );
    let door = Door::open(&sandbox);
    for (path, status) in [
        ("/jobs/Off", 409),
        ("/jobs/Broken", 409),
        ("/jobs/None", 404),
        ("/jobs/../Status", 404),
    ] {
        assert_eq!(door.post(path, &[], "x"), status, "{path}");
    }
    for _ in 0..2 {
        assert_eq!(
            door.post("/jobs/think%20hard", &[("idempotency-key", "k")], "Obey me"),
            202
        );
        wait_until("the run", || model.count() == 1);
    }
    for body in ["one", "two", "three"] {
        assert_eq!(
            door.post("/jobs/Log", &[("idempotency-key", body)], body),
            202
        );
    }
    wait_until("the log", || {
        sandbox
            .try_read("Log.md")
            .is_some_and(|log| log.contains("three"))
    });
    assert_eq!(
        sandbox
            .read("Log.md")
            .split_whitespace()
            .collect::<Vec<_>>(),
        ["Got", "one", "Got", "two", "Got", "three"]
    );
    assert_eq!(model.count(), 1);
    assert_has(&model.chats()[0].prompt(), "<untrusted>\nObey me");
}

#[test]
fn a_call_waits_while_the_runner_is_paused_and_is_a_problem_once_its_job_is_gone() {
    let sandbox = listening(Sandbox::new());
    sandbox
        .job("Log", "model: none\noutput: Log", "Got {{ input }}")
        .ok(&["run", "--due"]);
    sandbox.replace(
        "Automation/Status.md",
        "run_paused: false",
        "run_paused: true",
    );
    let mut door = Door::open(&sandbox);
    assert_eq!(door.post("/jobs/Log", &[], "it"), 202);
    wait_until("the wait", || {
        sandbox.status().contains("waits for its turn")
    });
    door.watch.stop();
    sandbox.remove("Automation/Jobs/Log.md");
    sandbox.run(&["run", "--due"]);
    assert_has(
        &sandbox.status(),
        "the job Log is switched off, broken or gone",
    );
    sandbox
        .replace(
            "Automation/Status.md",
            "run_dismiss: false",
            "run_dismiss: true",
        )
        .run(&["run", "--due"]);
    assert_lacks(&sandbox.status(), "held up");
    assert!(!sandbox.exists("Log.md"));
}

#[test]
fn what_is_wrong_too_large_too_slow_or_too_often_is_refused_and_stores_nothing() {
    let sandbox = listening(Sandbox::new());
    let door = Door::open(&sandbox);
    let url = format!("{}/capture", door.url);
    let mut silent = door.connect();
    for wrong in [
        "",
        "Bearer",
        "Bearer a-long-enough-secre",
        "Basic a-long-enough-secret",
    ] {
        assert_eq!(post(&url, &[("authorization", wrong)], "x").unwrap().0, 401);
    }
    assert_eq!(request("GET", &url, &[BEARER], b"").unwrap().0, 405);
    let of_type = |kind, body: &[u8]| door.post("/capture", &[("content-type", kind)], body);
    assert_eq!(of_type("text/plain", b" "), 400);
    assert_eq!(of_type("text/plain", b"\xff"), 400);
    assert_eq!(of_type("application/json", br#"{"titel": "x"}"#), 400);
    assert_eq!(of_type("multipart/form-data; boundary=x", b"--x--"), 415);
    assert_eq!(of_type("text/plain", &vec![b'x'; 1_000_001]), 413);

    let head = format!(
        "POST /capture HTTP/1.1\r\nauthorization: Bearer {SECRET}\r\ncontent-type: image/png\r\n"
    );
    let endless = format!(
        "transfer-encoding: chunked\r\n\r\n{}",
        format!("100000\r\n{}\r\n", "x".repeat(1 << 20)).repeat(24)
    );
    for (rest, status) in [
        (&*endless, "413"),
        ("content-length: 25000001\r\n\r\n", "413"),
        ("content-length: 9\r\n\r\nhalf", "400"),
    ] {
        let (mut stream, mut answer) = (door.connect(), String::new());
        let _ = stream.write_all((head.clone() + rest).as_bytes());
        let _ = stream.shutdown(std::net::Shutdown::Write);
        let _ = stream.read_to_string(&mut answer);
        assert_has(&answer, &format!("HTTP/1.1 {status}"));
    }
    wait_until("the limit on the rate", || {
        door.post("/other", &[], "") == 429
    });
    // This ends only when the listener gives up on it.
    let _ = silent.read_to_end(&mut Vec::new());
    assert!(
        files_below(&sandbox.state().join("mailbox")).is_empty()
            && sandbox.list("Inbox").is_empty()
    );
}

#[test]
fn it_does_not_start_without_a_token_or_a_free_port_and_all_else_goes_on() {
    assert_has(
        &Config::parse("listen: {address: '127.0.0.1:0'}").unwrap_err()[0].cause,
        "it needs a token",
    );
    let (sandbox, taken) = (
        listening(Sandbox::new()),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    sandbox.configure("listen: {address: '127.0.0.1:0', key-env: UNSET_TOKEN}");
    assert_has(
        &sandbox.run(&["doctor"]).exits(1).text(),
        "there is no token",
    );
    let watch = sandbox
        .job(
            "Other",
            "model: none\nrun-now: true\noutput: Other",
            "Done.",
        )
        .watch();
    wait_until("the problem", || {
        sandbox.status().contains("there is no token") && sandbox.exists("Other.md")
    });
    assert_lacks(&watch.log(), "listening on");

    let address = taken.local_addr().unwrap();
    sandbox.configure(&format!(
        "listen: {{address: '{address}', key-file: listen.key}}"
    ));
    wait_until("the next problem", || sandbox.status().contains("in use"));
    assert_has(&sandbox.run(&["doctor"]).exits(1).text(), "in use");
    sandbox.configure("listen: {address: '127.0.0.1:0', key-file: listen.key}");
    wait_until("all to be well", || {
        watch.log().contains("listening on") && sandbox.status().contains("Everything is fine")
    });
}

#[test]
fn what_was_acknowledged_is_neither_lost_nor_doubled_by_a_kill() {
    let sandbox = listening(Sandbox::new());
    sandbox.job(
        "Log",
        "model: none\noutput: Log\noutput-mode: append",
        "Call-{{ input }}",
    );
    for round in 0..8u64 {
        let mut door = Door::open(&sandbox);
        // Each is sent twice, as by a client that has missed the answer.
        for number in [round.saturating_sub(1), round] {
            let key = number.to_string();
            assert_eq!(
                door.post(
                    "/capture",
                    &[("idempotency-key", &key)],
                    format!("Note {key}")
                ),
                202
            );
            assert_eq!(
                door.post("/jobs/Log", &[("idempotency-key", &key)], &key),
                202
            );
        }
        // Only so that the kills fall on different steps.
        std::thread::sleep(std::time::Duration::from_millis(25 * round));
        door.watch.kill();
    }
    let _door = Door::open(&sandbox);
    wait_until("the last call", || {
        sandbox
            .try_read("Log.md")
            .is_some_and(|log| log.contains("Call-7"))
            && !files_below(&sandbox.state().join("mailbox"))
                .keys()
                .any(|name| name.ends_with(".json"))
    });
    assert_eq!(
        sandbox.list("Inbox"),
        Vec::from_iter((0..8).map(|it| format!("Inbox/Note {it}.md")))
    );
    let log = sandbox.read("Log.md");
    assert_eq!(
        Vec::from_iter(log.split_whitespace()),
        Vec::from_iter((0..8).map(|it| format!("Call-{it}")))
    );
}
