//! Owners, groups, ACLs and hidden folders, as a NAS has them.

use std::fs;

use super::{contained, shell, start};
use crate::changes::rig::wrapped;
use crate::service::wait_for_rest;
use crate::support::{Finished, Running, Sandbox, assert_has, assert_lacks, wait_until};

fn with_an_edit() -> Sandbox {
    let sandbox = Sandbox::new();
    let body = "{{ edit(path='Notes/A.md', new='added') }}";
    sandbox
        .write("Notes/A.md", "Text\n")
        .job("Edit", "model: none\npermission: vault", body);
    sandbox
}

const NOT_THE_OWNERS: &str = "find vault/Automation ! -uid 1026 -o ! -gid 100";

#[test]
#[ignore = "needs root"]
fn in_a_share_of_roots_the_owner_of_the_notes_is_taken() {
    let sandbox = Sandbox::new();
    shell(
        sandbox.write("Notes/A.md", "Text\n"),
        "chmod 755 vault; chown -R 1026:100 vault/Notes",
    );
    start(&sandbox, &[]).exits(0);
    assert_eq!(shell(&sandbox, NOT_THE_OWNERS), "");
    assert_has(&sandbox.status(), "top folder");

    shell(&sandbox, "chmod 777 vault");
    start(&sandbox, &[]).exits(0);
    assert_has(&sandbox.status(), "Everything is fine");
    assert!(sandbox.exists("Automation/Jobs/Try an approval.md"));
}

#[test]
#[ignore = "needs root"]
fn what_another_user_made_before_is_handed_over() {
    for former in ["0", "1000"] {
        let sandbox = Sandbox::new();
        sandbox.write("Notes/A.md", "Text\n");
        shell(&sandbox, "chmod 777 vault; chown -R 1026:100 vault/Notes");
        start(&sandbox, &[("PUID", former)]).exits(0);
        assert_has(&sandbox.status(), "belong to user 1026");
        start(&sandbox, &[("PUID", "1026"), ("PGID", "100")]).exits(0);
        assert_eq!(shell(&sandbox, NOT_THE_OWNERS), "");
        assert_lacks(&sandbox.status(), "belong to user");
    }
}

fn edit_as_568(sandbox: &Sandbox, groups: &str) {
    let mut command = contained(sandbox, &["run", "Edit"]);
    command.env("PUID", "568").env("PGID", "568");
    Finished::of(&mut wrapped(&["setpriv", "--groups", groups], &command)).exits(0);
    assert_has(&sandbox.read("Notes/A.md"), "added");
}

#[test]
#[ignore = "needs root"]
fn an_added_group_is_kept() {
    let sandbox = with_an_edit();
    shell(
        &sandbox,
        "chown -R 1026:100 vault; chmod -R ug=rwX,o= vault",
    );
    edit_as_568(&sandbox, "0,100");
    assert_eq!(
        shell(&sandbox, "stat -c '%g %a' vault/Notes/A.md"),
        "100 660\n"
    );
}

#[test]
#[ignore = "needs root and setfacl"]
fn a_note_that_an_acl_opens_is_edited_and_stays_its_owners_to_edit() {
    let sandbox = with_an_edit();
    shell(
        &sandbox,
        "chown -R 1026:100 vault; chmod -R u=rwX,g=rX,o= vault; setfacl -Rm u:568:rwX vault",
    );
    edit_as_568(&sandbox, "0");
    let list = shell(&sandbox, "getfacl -cn vault/Notes/A.md");
    for entry in [
        "user:1026:rw-",
        "group::---",
        "group:100:r--",
        "mask::rw-",
        "other::---",
    ] {
        assert_has(&list, entry);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_share_that_refuses_chmod_takes_edits_and_opens_no_note() {
    let sandbox = with_an_edit();
    shell(&sandbox, "chmod 660 vault/Notes/A.md");
    let refusing = [
        "strace",
        "-f",
        "-o",
        "trace",
        "-e",
        "trace=fchmod",
        "-e",
        "inject=fchmod:error=EPERM",
    ];
    Finished::of(&mut wrapped(&refusing, &sandbox.command(&["run", "Edit"]))).exits(0);
    assert_has(&sandbox.read("Notes/A.md"), "added");
    assert_eq!(shell(&sandbox, "find vault/Notes/A.md -perm /o=r"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn only_folders_that_can_hold_notes_are_watched() {
    let sandbox = Sandbox::new();
    shell(
        &sandbox,
        "mkdir -p vault/{.git/objects,.stversions/Notes,Notes/@eaDir/a.jpg}",
    );
    let noting = ["bash", "-c", "echo $$ >pid; exec \"$0\" \"$@\""];
    let _watch = Running::start(&mut wrapped(&noting, &sandbox.command(&["watch"])));
    wait_for_rest(&sandbox);
    let pid = fs::read_to_string(sandbox.root().join("pid")).unwrap();
    let are_watched = || {
        let watches = format!(
            "cat /proc/{}/fdinfo/* | sed -n 's/^inotify.* ino:\\([^ ]*\\).*/\\1/p' | sort",
            pid.trim()
        );
        let folders =
            "printf '%x\\n' $(find vault -name '[.@]*' -prune -o -type d -printf '%i ') | sort";
        shell(&sandbox, &watches) == shell(&sandbox, folders)
    };
    for change in [
        ":",
        "mkdir -p vault/New/{Deep,@eaDir}",
        "rm -r vault/New; mkdir -p vault/New/Deep",
        "mv vault/New vault/Old",
    ] {
        shell(&sandbox, change);
        wait_until(change, are_watched);
    }
}
