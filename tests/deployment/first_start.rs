//! A first start says what is wrong, and goes on once that is mended.

use std::fs;

use super::{after_mounting, contained, shell, start};
use crate::changes::rig::wrapped;
use crate::support::{
    Finished, Running, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_for, wait_until,
};

const EXAMPLE: &str = "Automation/Jobs/Try an approval.md";

#[test]
#[ignore = "needs root"]
fn an_empty_mount_is_refused_even_after_doctor() {
    let sandbox = Sandbox::new();
    shell(
        &sandbox,
        "rmdir vault/.obsidian; mkdir vault/@eaDir vault/.stfolder",
    );
    assert_has(
        &Finished::of(&mut contained(&sandbox, &["doctor"])).stdout,
        "no notes of yours",
    );
    assert_has(&start(&sandbox, &[]).exits(2).stderr, "is empty");
    assert!(!sandbox.exists("Automation"));

    start(sandbox.write("Note.md", "Text\n"), &[]).exits(0);
    sandbox.remove(EXAMPLE);
    start(&sandbox, &[]).exits(0);
    assert!(!sandbox.exists(EXAMPLE));
}

#[test]
#[ignore = "needs root"]
fn a_wrong_variable_is_in_the_status_of_the_first_start() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.config(), "").unwrap();
    start(&sandbox, &[("TZ", "Berlin")]).exits(2);
    assert_has(&sandbox.status(), "Europe/Berlin");
    start(&sandbox, &[("VAULTRUN_MODEL", "nobody/model")]).exits(2);
    assert_has(&sandbox.status(), "nobody");

    start(&sandbox, &[("TZ", "Europe/Berlin")]).exits(0);
    assert_has(&sandbox.status(), "Everything is fine");
    assert!(sandbox.exists(EXAMPLE));
}

#[test]
#[ignore = "needs root"]
fn status_and_doctor_name_what_is_not_set() {
    let (sandbox, server) = (Sandbox::new(), ScriptedModel::playing([Turn::say("Hello")]));
    let url = server.url();
    let config = format!(
        "notify: [{{webhook: '{url}'}}]\nproviders: {{local: {{base-url: '{url}', key-env: MY_KEY}}}}"
    );
    fs::write(sandbox.config(), config).unwrap();
    sandbox.write("Note.md", "Text\n");
    let utc = "[ ! -e /etc/localtime ] || mount --bind /dev/null /etc/localtime";
    let as_file = format!("{utc}; mount --bind config.yaml config.yaml");
    let run = |args| Finished::of(&mut after_mounting(&as_file, &contained(&sandbox, args)));
    run(&["run", "--due"]);
    let doctor = run(&["doctor"]).exits(1).stdout;
    let flaws = [
        "time zone is set",
        "in notifications name",
        "single file",
        "Set `VAULTRUN_MODEL`",
    ];
    for flaw in flaws {
        assert_has(&sandbox.status(), flaw);
        assert_has(
            &doctor,
            flaw.trim_start_matches("Set `").trim_end_matches('`'),
        );
    }

    let variables = [
        ("TZ", "UTC"),
        ("VAULTRUN_VAULT_NAME", "Notes"),
        ("VAULTRUN_MODEL", "local/scripted"),
        ("MY_KEY", "placeholder"),
    ];
    start(&sandbox, &variables[..3]);
    assert_has(&sandbox.status(), "there is no key");
    start(&sandbox, &variables);
    for flaw in flaws.into_iter().chain(["there is no key"]) {
        assert_lacks(&sandbox.status(), flaw);
    }
}

fn children(pid: &str) -> Vec<String> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists = tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok());
    lists
        .collect::<String>()
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

#[test]
#[ignore = "needs root"]
fn the_first_process_reaps_orphans_and_passes_a_stop_on() {
    let sandbox = Sandbox::new();
    let first = [
        "bash",
        "-c",
        "echo $$ >pid; exec unshare --pid --fork --mount-proc \"$0\" \"$@\"",
    ];
    let mut watch = Running::start(&mut wrapped(&first, &contained(&sandbox, &["watch"])));
    wait_until("the status", || !sandbox.status().is_empty());
    let outer = fs::read_to_string(sandbox.root().join("pid")).unwrap();
    let init = wait_for("the first process", || children(outer.trim()).pop());

    shell(
        &sandbox,
        &format!("nsenter --pid --target {init} sh -c 'sleep 0.1 &'"),
    );
    wait_until("the orphan to go", || children(&init).len() == 1);
    shell(&sandbox, &format!("kill -TERM {init}"));
    assert!(watch.wait().success(), "{}", watch.log());
}

#[test]
#[ignore = "needs root"]
fn a_shell_does_not_claim_the_vault_of_the_systemd_service() {
    let sandbox = Sandbox::new();
    sandbox.write("Note.md", "Text\n").ok(&["run", "--due"]);
    let status = sandbox.status();
    let service = "mount -t tmpfs none /var/lib; cp -a \"$VAULTRUN_STATE\" /var/lib/vaultrun; unset VAULTRUN_STATE";
    let closed = format!("{service}; chown 1026 /var/lib/vaultrun");
    let command = sandbox.command(&["run", "--due"]);
    // In a namespace of its own, even root is held to the mode.
    let stranger = wrapped(&["unshare", "-U"], &command);
    for (prepare, command) in [(service, &command), (&closed, &stranger)] {
        let said = Finished::of(&mut after_mounting(prepare, command)).exits(2);
        assert_has(&said.stderr, "--state /var/lib/vaultrun");
        assert_eq!(sandbox.status(), status);
    }
    sandbox.remove("Automation/Status.md");
    Finished::of(&mut after_mounting(&closed, &stranger)).exits(0);
}

#[test]
fn a_config_that_was_found_is_missed_after_a_restart() {
    let sandbox = Sandbox::new();
    let folder = sandbox.root().join("configs/vaultrun");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("config.yaml"), "private: [Diary]").unwrap();
    sandbox.write("Diary/Monday.md", "A secret.\n");
    let run = |args| {
        let mut command = sandbox.command(args);
        command.env_remove("VAULTRUN_CONFIG");
        Finished::of(command.env("XDG_CONFIG_HOME", sandbox.root().join("configs")))
    };
    run(&["run", "--due"]).exits(0);

    fs::rename(folder.join("config.yaml"), folder.join("config.old")).unwrap();
    let read = run(&["tool", "read", r#"{"path": "Diary/Monday"}"#]).exits(2);
    assert_has(&read.stderr, "config.yaml");
    run(&["run", "--due"]).exits(2);
    assert_has(&sandbox.status(), "cannot read the config");

    fs::write(folder.join("config.yaml"), "# Defaults").unwrap();
    run(&["run", "--due"]).exits(0);
}
