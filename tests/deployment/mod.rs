//! The container's start, the shares of a NAS, and the recipes in `docs/nas.md`.

mod first_start;
mod recipes;
mod shares;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::changes::rig::wrapped;
use crate::support::{Finished, Sandbox};

/// Runs a script in the sandbox's root, and gives what it prints.
#[track_caller]
fn shell(sandbox: &Sandbox, script: &str) -> String {
    let mut command = wrapped(&["bash", "-euc", script], &sandbox.command(&[]));
    Finished::of(command.env("PROJECT", env!("CARGO_MANIFEST_DIR")))
        .exits(0)
        .stdout
}

/// The command after `prepare`, in a mount namespace of its own.
fn after_mounting(prepare: &str, command: &Command) -> Command {
    let script = format!("{prepare}; exec \"$0\" \"$@\"");
    wrapped(&["unshare", "--mount", "bash", "-euc", &script], command)
}

/// As the image starts it: as root, with the state on a volume.
fn contained(sandbox: &Sandbox, args: &[&str]) -> Command {
    fs::set_permissions(sandbox.root(), Permissions::from_mode(0o755)).unwrap();
    let volume =
        "mkdir -p \"$VAULTRUN_STATE\"; mount --bind \"$VAULTRUN_STATE\" \"$VAULTRUN_STATE\"";
    after_mounting(volume, sandbox.command(args).env("VAULTRUN_CONTAINER", "1"))
}

fn start(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Finished {
    Finished::of(contained(sandbox, &["run", "--due"]).envs(variables.iter().copied()))
}
