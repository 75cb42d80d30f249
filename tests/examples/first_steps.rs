use std::fs;
use std::os::unix::fs::MetadataExt;

use super::{examples_folder, sample};
use crate::support::{Finished, Sandbox, ScriptedModel, Turn, assert_has, files_below, wait_until};

#[test]
fn after_init_all_is_well_and_nothing_runs_or_costs() {
    let sandbox = sample();
    let model = ScriptedModel::playing([Turn::say("Hello")]);
    let before = sandbox.owner_files();
    sandbox.ok(&["check"]);
    sandbox.use_model(&model).ok(&["run", "--due"]);

    assert_has(&sandbox.status(), "Everything is fine");
    assert!(sandbox.list("Automation/Jobs").len() >= 15);
    assert_eq!(sandbox.list("Automation/Skills").len(), 6);
    assert_eq!((model.count(), sandbox.run_notes().len()), (0, 0));
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn init_writes_a_config_that_loads_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    fs::remove_file(sandbox.config()).unwrap();
    sandbox.write(
        "Automation/Jobs/Mine/inbox triage.md",
        "---\nmodel: none\n---\nMine.",
    );
    sandbox.write(
        "Automation/Skills/explain.md",
        "---\ndescription: Mine.\n---\nMine.",
    );
    sandbox.ok(&["init"]);
    sandbox.ok(&["check"]);
    assert!(!sandbox.exists("Automation/Jobs/Inbox triage.md"));
    assert!(!sandbox.exists("Automation/Skills/explain"));

    sandbox
        .replace("Automation/Jobs/Vault health.md", "8am", "9am")
        .configure("backlog: 7");
    let before = files_below(sandbox.root());
    assert_eq!(sandbox.json(&["init"])["added"], serde_json::json!([]));
    assert_eq!(files_below(sandbox.root()), before);
}

#[test]
fn the_steps_that_init_prints_lead_to_an_approved_change() {
    let sandbox = sample();
    let _watch = sandbox.watch();
    sandbox.replace(
        "Automation/Jobs/Try an approval.md",
        "run-now: false",
        "run-now: true",
    );
    sandbox.tick(&sandbox.approval_note(), "Approve");
    wait_until("the new note", || sandbox.exists("Hello from vaultrun.md"));
}

#[test]
fn in_the_container_umask_sets_the_mode_of_new_files() {
    let sandbox = Sandbox::new();
    let init = |mask| {
        Finished::of(
            sandbox
                .command(&["init"])
                .env("VAULTRUN_CONTAINER", "1")
                .env("UMASK", mask),
        )
    };
    assert_has(&init("rw-r").exits(2).stderr, "must be octal");
    init("0002").exits(0);
    let job = fs::metadata(sandbox.vault().join("Automation/Jobs/Vault health.md")).unwrap();
    assert_eq!(job.mode() & 0o777, 0o664);
}

/// `demo` as a newcomer runs it, with nothing named.
fn demo(sandbox: &Sandbox, args: &[&str]) -> Finished {
    let mut command = sandbox.command(args);
    for variable in ["VAULTRUN_VAULT", "VAULTRUN_STATE", "VAULTRUN_CONFIG"] {
        command.env_remove(variable);
    }
    Finished::of(&mut command)
}

#[test]
fn the_demo_leaves_notes_to_read_and_an_approval_that_works() {
    let sandbox = Sandbox::new();
    let vault = sandbox.root().join("vaultrun-demo");
    // The second time round, the state of the first is still there.
    for _ in 0..2 {
        assert_has(
            &demo(&sandbox, &["demo"]).exits(0).stdout,
            "vaultrun watch --vault vaultrun-demo",
        );
        let files = files_below(&vault);
        let count = |folder: &str| files.keys().filter(|path| path.starts_with(folder)).count();
        assert_eq!(
            ["Approvals", "Runs", "Reports"].map(|name| count(&format!("Automation/{name}/"))),
            [3, 4, 1]
        );
        assert_has(
            &String::from_utf8_lossy(&files["Automation/Status.md"]),
            "Everything is fine",
        );
        assert_has(
            &String::from_utf8_lossy(&files["Vault health.md"]),
            "Broken links: 2",
        );

        let pending = demo(
            &sandbox,
            &["approvals", "--json", "--vault", "vaultrun-demo"],
        )
        .json();
        for approval in pending.as_array().unwrap() {
            demo(
                &sandbox,
                &[
                    "approve",
                    approval["id"].as_str().unwrap(),
                    "--vault",
                    "vaultrun-demo",
                ],
            )
            .exits(0);
        }
        assert!(vault.join("Recipes/Leek and potato soup.md").exists());
        assert_has(
            &fs::read_to_string(vault.join("Garden/Slugs.md")).unwrap(),
            "- garden",
        );
        assert_has(&demo(&sandbox, &["demo"]).exits(2).stderr, "not empty");
        fs::remove_dir_all(&vault).unwrap();
    }
}

#[test]
fn the_demo_runs_model_jobs_only_when_asked_and_leaves_a_real_vault_alone() {
    let sandbox = sample();
    let model = ScriptedModel::playing([Turn::say("An answer.")]);
    sandbox.use_model(&model).ok(&["run", "--due"]);
    let before = (files_below(&sandbox.vault()), files_below(&sandbox.state()));
    sandbox.ok(&["demo", "free"]);
    assert_eq!(model.count(), 0);

    Finished::of(
        sandbox
            .command(&["demo", "paid"])
            .env("VAULTRUN_MODEL", "local/scripted"),
    )
    .exits(0);
    assert_eq!(model.count(), 2);
    assert_has(
        &fs::read_to_string(sandbox.root().join("paid/Clippings/No-dig beds.md")).unwrap(),
        "An answer.",
    );
    assert!(before == (files_below(&sandbox.vault()), files_below(&sandbox.state())));
}

#[test]
fn every_example_is_named_by_a_test() {
    let tests = [
        include_str!("first_steps.rs"),
        include_str!("weekly_totals.rs"),
        include_str!("with_a_model.rs"),
        include_str!("with_queries.rs"),
        include_str!("without_a_model.rs"),
        include_str!("../phone/pushes.rs"),
        include_str!("../phone/capture.rs"),
        include_str!("../phone/feeds.rs"),
        include_str!("../phone/calendars.rs"),
    ];
    for path in files_below(examples_folder())
        .keys()
        .filter(|path| !path.contains('/'))
    {
        assert!(
            tests.concat().contains(path.trim_end_matches(".md")),
            "{path}"
        );
    }
}
