//! A phone and a NAS that share the vault through two real Syncthing instances.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Finished, Running, Sandbox, ScriptedModel, Turn, assert_has, wait_until};

/// The instances run in a network namespace that has nothing but loopback, so these are free.
const PORTS: [u16; 2] = [22001, 22002];

fn isolated(script: &str, home: &Path) -> Command {
    let mut command = Command::new("unshare");
    command.args([
        "-rn",
        "sh",
        "-c",
        &format!("ip link set lo up && {script}"),
        "sh",
    ]);
    command
        .env_clear()
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
        .env("HOME", home)
        .env("STMONITORED", "1");
    command
}

fn device_id(device: &Sandbox) -> String {
    let script = r#"syncthing generate --home="$HOME/syncthing" --no-default-folder >&2 && syncthing serve --home="$HOME/syncthing" --device-id"#;
    Finished::of(&mut isolated(script, device.root()))
        .exits(0)
        .stdout
        .trim()
        .to_owned()
}

fn configure(device: &Sandbox, port: u16, ids: &[String; 2]) {
    let shared: String = ids
        .iter()
        .map(|id| format!(r#"<device id="{id}"/>"#))
        .collect();
    let devices: String = (ids.iter().zip(PORTS))
        .map(|(id, port)| {
            format!(r#"<device id="{id}"><address>tcp://127.0.0.1:{port}</address></device>"#)
        })
        .collect();
    let config = format!(
        r#"<configuration version="36">
          <folder id="vault" path="{vault}" rescanIntervalS="2" fsWatcherEnabled="true" fsWatcherDelayS="1">{shared}</folder>
          {devices}
          <gui enabled="false"/>
          <options>
            <listenAddress>tcp://127.0.0.1:{port}</listenAddress>
            <reconnectionIntervalS>5</reconnectionIntervalS>
            <globalAnnounceEnabled>false</globalAnnounceEnabled>
            <localAnnounceEnabled>false</localAnnounceEnabled>
            <relaysEnabled>false</relaysEnabled>
            <natEnabled>false</natEnabled>
            <stunKeepaliveStartS>0</stunKeepaliveStartS>
            <urAccepted>-1</urAccepted>
            <autoUpgradeIntervalH>0</autoUpgradeIntervalH>
            <crashReportingEnabled>false</crashReportingEnabled>
            <startBrowser>false</startBrowser>
            <setLowPriority>false</setLowPriority>
          </options>
        </configuration>"#,
        vault = device.vault().display()
    );
    fs::create_dir(device.vault().join(".stfolder")).unwrap();
    fs::write(device.root().join("syncthing/config.xml"), config).unwrap();
}

fn start_syncing(devices: [&Sandbox; 2]) -> Running {
    let ids = devices.map(device_id);
    for (device, port) in devices.iter().zip(PORTS) {
        configure(device, port, &ids);
    }
    let script = r#"for home; do syncthing serve --home="$home/syncthing" --no-browser --no-restart & done; wait"#;
    Running::start(isolated(script, devices[0].root()).args(devices.map(Sandbox::root)))
}

#[test]
#[ignore = "needs Syncthing and network namespaces"]
fn a_tick_on_the_phone_is_applied_on_the_nas_and_comes_back() {
    let (phone, nas) = (Sandbox::new(), Sandbox::new());
    let job = r#"{% set _ = properties(path=note.path, add_tags=["health"]) %}{% set _ = move(from=note.path, to="Notes/") %}"#;
    nas.write("Index.md", "[[Inbox/Dentist]]\n")
        .job("Triage", "model: none\nfor-each: Inbox", job);
    let _syncthing = start_syncing([&phone, &nas]);
    let mut service = nas.watch();
    wait_until("the first sync", || phone.exists("Index.md"));
    phone.write("Inbox/Dentist.md", "Tuesday at nine.\n");
    let before = phone.owner_files();

    phone.tick(&phone.approval_note(), "Approve");
    wait_until("the changes to reach the phone", || {
        phone.exists("Notes/Dentist.md")
            && !phone.exists("Inbox/Dentist.md")
            && phone.approval_notes().is_empty()
    });
    assert_has(&phone.read("Notes/Dentist.md"), "health");
    let can_undo = || {
        phone.run_notes().into_iter().find(|note| {
            phone
                .try_read(note)
                .is_some_and(|text| text.contains("run_undo: false"))
        })
    };
    let run_note = crate::support::wait_for("the run note", can_undo);

    phone.replace(&run_note, "run_undo: false", "run_undo: true");
    wait_until("the undo to reach the phone", || {
        phone.owner_files() == before
    });
    assert!(service.stop().success());
    for device in [&phone, &nas] {
        assert_eq!(
            device
                .list("")
                .into_iter()
                .find(|path| path.contains("conflict")),
            None
        );
    }
}

#[test]
#[ignore = "needs Syncthing and network namespaces"]
fn a_private_note_that_is_moved_and_edited_on_the_phone_is_never_sent() {
    let (phone, nas) = (Sandbox::new(), Sandbox::new());
    let model = ScriptedModel::playing([Turn::say("Done.")]);
    let secret =
        "I have never told anybody about the zebra.\nIt was the winter when my brother left.\n";
    nas.use_model(&model)
        .configure("private: [Journal/**]")
        .write("Journal/Therapy.md", secret)
        .write(
            "Journal/Monday.md",
            "The giraffe came back on Monday night.\n",
        )
        .job("Triage", "for-each: \"**\"", "File it.");
    let _syncthing = start_syncing([&phone, &nas]);
    let mut service = nas.watch();
    wait_until("the first sync", || {
        phone.exists("Journal/Therapy.md")
            && phone.exists("Journal/Monday.md")
            && !phone.status().is_empty()
    });
    let sent = || -> String { model.chats().iter().map(|chat| chat.prompt()).collect() };

    let on_phone = |path: &str| phone.vault().join(path);
    fs::rename(on_phone("Journal/Therapy.md"), on_phone("Thoughts.md")).unwrap();
    phone.write(
        "Thoughts.md",
        secret.replace("winter", "spring") + "One more line.\n",
    );
    wait_until("the move", || {
        nas.exists("Thoughts.md") && !nas.exists("Journal/Therapy.md")
    });
    fs::rename(on_phone("Journal"), on_phone("Diary")).unwrap();
    wait_until("the rename", || {
        nas.exists("Diary/Monday.md") && !nas.exists("Journal")
    });
    phone.write("Diary/Tuesday.md", "An okapi, this time.\n");
    wait_until("the new note", || nas.exists("Diary/Tuesday.md"));
    phone.write("Milk.md", "Buy milk.\n");
    wait_until("a run on the public note", || sent().contains("Buy milk"));
    wait_until("the status to reach the phone", || {
        phone.status().contains("Thoughts")
    });
    assert!(service.stop().success());
    assert_eq!(model.chats().len(), 1, "{}", sent());
}
