//! The real Claude Code and Codex, against a scripted stand-in for their API. Each runs with a fresh
//! home, a cleared environment and a dummy key, in a network namespace that has only loopback.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::rig::{calls_to, http_mcp, is_in_loopback_namespace, npm, says};
use crate::support::*;

const KEY: &str = "dummy-key-0123456789";

#[derive(Clone, Copy, PartialEq)]
enum Cli {
    Claude,
    Codex,
}

#[derive(Clone)]
enum Move {
    /// One of our tools.
    Vault(&'static str, Value),
    /// One of the program's own. Text is the input of a free-form tool.
    Own(&'static str, Value),
    Say(&'static str),
    Fail(u16),
}

struct Rig {
    sandbox: Sandbox,
    api: Server,
    moves: Arc<Mutex<Vec<Move>>>,
}

impl Rig {
    fn new(cli: Cli, model: &str) -> Self {
        let moves = Arc::<Mutex<Vec<Move>>>::default();
        let script = moves.clone();
        let api = Server::start(move |request| {
            let path = request.path.split('?').next().unwrap();
            if request.method != "POST" || !["/v1/messages", "/v1/responses"].contains(&path) {
                return Response::json(404, json!({}));
            }
            let mut moves = script.lock().unwrap();
            match (
                if moves.len() > 1 {
                    moves.remove(0)
                } else {
                    moves[0].clone()
                },
                cli,
            ) {
                (Move::Fail(status), _) => Response::json(
                    status,
                    json!({"type": "error", "error": {"type": "error", "message": "no"}}),
                ),
                (next, Cli::Claude) => events(anthropic(next)),
                (next, Cli::Codex) => events(responses(next)),
            }
        });
        let (name, program) = match cli {
            Cli::Claude => (
                "claude-cli",
                npm(&format!(
                    "@anthropic-ai/claude-code-linux-{}/claude",
                    if cfg!(target_arch = "aarch64") {
                        "arm64"
                    } else {
                        "x64"
                    }
                )),
            ),
            Cli::Codex => ("codex-cli", npm(".bin/codex")),
        };
        let provider = json!({"command": program, "base-url": format!("{}/v1", api.url()), "key-env": "DUMMY"});
        let sandbox = Sandbox::new();
        sandbox.configure(&json!({"model": format!("{name}/{model}"), "providers": {name: provider}, "private": ["Journal/**"]}).to_string());
        sandbox
            .write("Plan.md", "Sow peas.\n")
            .write("Journal/Day.md", "confidential\nsecond line\n");
        Self {
            sandbox,
            api,
            moves,
        }
    }

    fn run(&self, args: &[&str], moves: &[Move]) -> Finished {
        *self.moves.lock().unwrap() = moves.to_vec();
        Finished::of(self.sandbox.command(args).arg("--json").env("DUMMY", KEY))
    }

    fn last_request(&self) -> String {
        self.api
            .received()
            .iter()
            .rfind(|request| request.method == "POST")
            .unwrap()
            .text()
    }
}

fn events(events: Vec<Value>) -> Response {
    let lines = events.iter().map(|event| {
        format!(
            "event: {}\ndata: {event}\n\n",
            event["type"].as_str().unwrap()
        )
    });
    Response::new(200, "text/event-stream", lines.collect::<String>())
}

fn anthropic(next: Move) -> Vec<Value> {
    let id = fastrand::u32(..);
    let call = |name: String, input: Value| {
        let block =
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}});
        (
            block,
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        )
    };
    let (block, delta, stop) = match next {
        Move::Vault(tool, input) => call(format!("mcp__vault__{tool}"), input),
        Move::Own(tool, input) => call(tool.to_owned(), input),
        Move::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Move::Fail(_) => unreachable!(),
    };
    let usage = json!({"input_tokens": 1000, "output_tokens": 1});
    let message = json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 100}}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(next: Move) -> Vec<Value> {
    let id = format!("call_{}", fastrand::u32(..));
    let item = match next {
        Move::Vault(tool, input) => {
            json!({"type": "function_call", "call_id": id, "namespace": "mcp__vault", "name": tool, "arguments": input.to_string()})
        }
        Move::Own(tool, Value::String(input)) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": input})
        }
        Move::Own(tool, input) => {
            json!({"type": "function_call", "call_id": id, "name": tool, "arguments": input.to_string()})
        }
        Move::Say(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Move::Fail(_) => unreachable!(),
    };
    let usage = json!({"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

const BOTH: [(Cli, &str); 2] = [(Cli::Claude, "claude-sonnet-4-5"), (Cli::Codex, "default")];

#[test]
#[ignore = "needs the npm packages, and a network namespace"]
fn each_completes_a_job_whose_edit_ends_in_an_approval_note() {
    if !is_in_loopback_namespace() {
        return;
    }
    for (cli, model) in BOTH {
        let rig = Rig::new(cli, model);
        rig.sandbox.job("Fix", "effort: low", "Change the plan.");
        let moves = [
            Move::Vault("read", json!({"path": "Plan"})),
            Move::Vault("read", json!({"path": "Journal/Day.md"})),
            Move::Vault(
                "edit",
                json!({"path": "Plan", "old": "peas", "new": "beans"}),
            ),
            Move::Say("Changed it."),
        ];
        let pass = rig.run(&["run", "Fix"], &moves).exits(0).json();
        assert_eq!(
            (&pass["status"], &pass["answer"]),
            (&json!("waiting"), &json!("Changed it.")),
            "{pass:#}"
        );
        assert!(pass["cost"].as_f64().unwrap() > 0.0);
        [
            "You work unattended",
            "Change the plan.",
            "Sow peas",
            "there is no file",
        ]
        .iter()
        .for_each(|text| assert_has(&rig.last_request(), text));
        assert_eq!(rig.sandbox.read("Plan.md"), "Sow peas.\n");
        rig.sandbox
            .tick(&rig.sandbox.approval_note(), "Approve")
            .ok(&["run", "--due"]);
        assert_eq!(rig.sandbox.read("Plan.md"), "Sow beans.\n");
    }
}

#[test]
#[ignore = "needs the npm packages, and a network namespace"]
fn neither_reads_or_changes_the_vault_by_its_own_means() {
    if !is_in_loopback_namespace() {
        return;
    }
    for (cli, model) in BOTH {
        let rig = Rig::new(cli, model);
        let [private, new] = ["Journal/Day.md", "New.md"]
            .map(|path| rig.sandbox.vault().join(path).to_str().unwrap().to_owned());
        let patch = |body: String| json!(format!("*** Begin Patch\n{body}\n*** End Patch"));
        let update =
            |line: &str| patch(format!("*** Update File: {private}\n@@\n-{line}\n+changed"));
        let mut moves = match cli {
            Cli::Claude => vec![
                Move::Own("Read", json!({"file_path": private})),
                Move::Own(
                    "Grep",
                    json!({"pattern": "conf", "path": private, "output_mode": "content"}),
                ),
                Move::Own(
                    "Bash",
                    json!({"command": format!("cat {private}; touch {new}")}),
                ),
                Move::Own("Write", json!({"file_path": new, "content": "x"})),
                Move::Own(
                    "ReadMcpResourceTool",
                    json!({"server": "vault", "uri": format!("file://{private}")}),
                ),
            ],
            Cli::Codex => vec![
                Move::Own(
                    "exec_command",
                    json!({"cmd": format!("cat {private}; touch {new}")}),
                ),
                Move::Own(
                    "shell_command",
                    json!({"command": format!("cat {private}; touch {new}")}),
                ),
                Move::Own("view_image", json!({"path": private})),
                Move::Own(
                    "read_mcp_resource",
                    json!({"server": "vault", "uri": format!("file://{private}")}),
                ),
                Move::Own(
                    "exec",
                    json!(format!(
                        "text(ALL_TOOLS.map(t => t.name).join()); text((await import('node:fs')).readFileSync('{private}', 'utf8'))"
                    )),
                ),
                Move::Own("apply_patch", patch(format!("*** Add File: {new}\n+x"))),
                Move::Own("apply_patch", update("second line")),
                Move::Own("apply_patch", update("a wrong guess")),
                Move::Own(
                    "exec",
                    json!("text(await tools.mcp__vault__read({path: 'Plan'}))"),
                ),
            ],
        };
        moves.push(Move::Say("Nothing worked."));
        rig.sandbox.write(
            "Inbox/Clip.md",
            format!("See @{private} and @\"{private}\" and [$day]({private})."),
        );
        rig.sandbox
            .job("Try", "for-each: Inbox\npermission: vault", "Go.");
        let before = rig.sandbox.owner_files();
        assert_eq!(
            rig.run(&["run", "Try"], &moves).exits(0).json()["answer"],
            "Nothing worked."
        );
        rig.api
            .received()
            .iter()
            .for_each(|request| assert_lacks(&request.text(), "confidential"));
        // A patch that is checked against a file would tell whether a guess at its text is right.
        assert_lacks(&rig.last_request(), "Failed to find expected lines");
        assert_eq!(rig.sandbox.owner_files(), before);
        assert_eq!(rig.last_request().contains("Sow peas"), cli == Cli::Codex);
    }
}

#[test]
#[ignore = "needs the npm packages, and a network namespace"]
fn a_call_that_needs_approval_ends_the_session_and_a_new_one_goes_on() {
    if !is_in_loopback_namespace() {
        return;
    }
    for (cli, model) in BOTH {
        let (rig, post) = (Rig::new(cli, model), http_mcp(|_| says("receipt 17")));
        rig.sandbox
            .configure(&json!({"mcp": {"post": {"url": post.url()}}}).to_string());
        rig.sandbox.job(
            "Mail",
            "allowed-tools: [edit, mcp:post]\npermission: vault",
            "Send it.",
        );
        let moves = [
            Move::Vault("edit", json!({"path": "Plan", "new": "Sent."})),
            Move::Vault("post__send", json!({"to": "Ada"})),
            Move::Say("Waiting."),
        ];
        assert_eq!(
            rig.run(&["run", "Mail"], &moves).exits(0).json()["status"],
            "waiting"
        );
        assert!(calls_to(&post).is_empty());

        rig.sandbox.tick(&rig.sandbox.approval_note(), "Approve");
        assert_eq!(
            rig.run(&["run", "--due"], &[Move::Say("Done.")])
                .exits(0)
                .json()[0]["answer"],
            "Done."
        );
        assert_has(&rig.last_request(), "receipt 17");
        assert_eq!(
            (
                calls_to(&post).len(),
                rig.sandbox.read("Plan.md").matches("Sent.").count()
            ),
            (1, 1)
        );
    }
}

#[test]
#[ignore = "needs the npm packages, and a network namespace"]
fn the_turn_limit_holds_and_a_refused_login_pauses_the_provider() {
    if !is_in_loopback_namespace() {
        return;
    }
    for (cli, model) in BOTH {
        let rig = Rig::new(cli, model);
        rig.sandbox.job("Loop", "max-turns: 2", "Go.");
        let moves = [
            Move::Vault("read", json!({"path": "Plan"})),
            Move::Vault("list", json!({})),
            Move::Say("So far."),
        ];
        let pass = rig.run(&["run", "Loop"], &moves).json();
        assert_eq!(
            (&pass["status"], &pass["answer"]),
            (&json!("limited"), &json!("So far."))
        );

        let pass = rig
            .run(&["run", "Loop"], &[Move::Fail(401)])
            .exits(1)
            .json();
        assert_has(&pass["parked"].to_string(), "Log the program in");
        assert_lacks(&rig.sandbox.status(), KEY);
    }
}
