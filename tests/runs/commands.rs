//! The commands that stand in for a tick, and what all commands share.

use clap::CommandFactory;
use serde_json::json;

use super::{IDEA, filing_model, inbox, last_run, pass};
use crate::support::{Finished, Sandbox, assert_has, assert_lacks};

#[test]
fn approve_applies_once_and_undo_takes_back_one_change() {
    let model = filing_model();
    let sandbox = inbox(&model, "");
    pass(&sandbox);
    assert_has(&sandbox.ok(&["approvals"]).stdout, "garden");
    let id = sandbox.pending_id();
    assert_has(
        &sandbox
            .run(&["approve", &id, "--skip", "3"])
            .exits(1)
            .stderr,
        "no change 3",
    );
    sandbox.ok(&["approve", &id]);
    sandbox.run(&["approve", &id]).exits(2);
    assert!(sandbox.approval_notes().is_empty());

    let run = last_run(&sandbox)["run_id"].as_str().unwrap().to_owned();
    sandbox.ok(&["undo", &run, "--change", "2"]);
    assert_has(&sandbox.read("Inbox/Idea.md"), "garden");
    sandbox.ok(&["undo", &run]);
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
    sandbox.run(&["undo", &run]).exits(1);
}

#[test]
fn tool_queues_its_changes_unless_permitted_and_below_the_ceiling() {
    let sandbox = Sandbox::new();
    sandbox.write("A.md", "one\n");
    let append = json!({"path": "A.md", "new": "two"}).to_string();
    assert_eq!(
        sandbox.json(&["tool", "edit", &append])["status"],
        "waiting"
    );
    sandbox.ok(&["reject", &sandbox.pending_id()]);
    assert_eq!(sandbox.read("A.md"), "one\n");

    sandbox.ok(&["tool", "edit", &append, "--permission", "vault"]);
    assert_has(
        &sandbox.ok(&["tool", "read", r#"{"path": "A"}"#]).stdout,
        "two",
    );
    sandbox.ok(&[
        "tool",
        "delete",
        r#"{"path": "A.md"}"#,
        "--permission",
        "full",
    ]);
    assert!(sandbox.exists("A.md"));
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert!(!sandbox.exists("A.md"));
}

#[test]
fn bad_usage_exits_with_2_and_says_what_was_meant() {
    let sandbox = Sandbox::new();
    sandbox.job("Weekly review", "model: none", "Fine.");
    for (args, advice) in [
        (&["aprove", "x"][..], "approve"),
        (&["run", "Weekly reveiw"], "Weekly review"),
        (&["tool", "serach", "{}"], "`search`"),
        (&["tool", "read", "{path"], "not JSON"),
        (&["undo", "nothing"], "vaultrun runs"),
        (&["runs", "--config", "missing.yaml"], "missing.yaml"),
        (&["runs", "--vault", "missing"], "missing"),
    ] {
        assert_has(&sandbox.run(args).exits(2).stderr, advice);
    }
    assert_has(
        sandbox.run(&["undo", "x", "--json"]).json()["error"]
            .as_str()
            .unwrap(),
        "no run",
    );
}

#[test]
fn state_or_config_inside_the_vault_is_refused() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(sandbox.vault(), sandbox.root().join("link")).unwrap();
    for place in ["vault/.state", "link/new/deep", "elsewhere/../vault/x"] {
        for flag in ["--state", "--config"] {
            assert_has(
                &sandbox.run(&["runs", flag, place]).exits(2).stderr,
                "inside the vault",
            );
        }
    }
    assert!(!sandbox.exists(".state") && !sandbox.exists("new"));
}

#[test]
fn each_vault_gets_its_own_state_by_default() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.root().join("second")).unwrap();
    for vault in ["vault", "second", "vault/"] {
        Finished::of(
            sandbox
                .command(&["runs", "--vault", vault])
                .env_remove("VAULTRUN_STATE"),
        )
        .exits(0);
    }
    assert_eq!(
        sandbox
            .root()
            .join(".local/state/vaultrun")
            .read_dir()
            .unwrap()
            .count(),
        2
    );
}

#[test]
fn a_note_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("A.md", "\u{1b}]0;title\u{7}\u{1b}[2Jtext\n");
    let shown = Finished::of(
        sandbox
            .command(&["tool", "read", r#"{"path": "A.md"}"#])
            .env("CLICOLOR_FORCE", "1"),
    );
    assert_has(&shown.stdout, "text");
    assert_lacks(&shown.stdout, "\u{1b}");
}

#[test]
fn completions_name_the_commands() {
    assert_has(
        &Sandbox::new().ok(&["completions", "bash"]).stdout,
        "approvals",
    );
}

#[test]
fn the_command_reference_lists_every_command_and_option() {
    let reference = include_str!("../../docs/commands.md");
    let cli = vaultrun::cli::Cli::command();
    let commands: Vec<_> = cli
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .collect();
    let rows: Vec<_> = reference
        .lines()
        .filter_map(|line| line.strip_prefix("| `vaultrun "))
        .collect();
    let name_of = |row: &str| row.split([' ', '`']).next().unwrap().to_owned();
    for command in &commands {
        let own: String = rows
            .iter()
            .filter(|row| name_of(row) == command.get_name())
            .copied()
            .collect();
        assert!(
            !own.is_empty(),
            "docs/commands.md lacks {}",
            command.get_name()
        );
        let help = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        assert_has(&help, &format!("vaultrun {}", command.get_name()));
        for option in command
            .get_arguments()
            .filter(|arg| !arg.is_hide_set())
            .filter_map(|arg| arg.get_long())
        {
            assert_has(&own, &format!("--{option}"));
        }
    }
    for name in rows.iter().map(|row| name_of(row)) {
        assert!(
            commands.iter().any(|command| command.get_name() == name),
            "there is no command {name}"
        );
    }
}
