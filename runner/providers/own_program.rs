//! How vaultrun starts itself, even after an upgrade has replaced its file.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A name for this program that other processes can use too. An upgrade changes the answer.
pub(crate) fn own_program() -> io::Result<PathBuf> {
    let running = || format!("/proc/{}/exe", std::process::id()).into();
    std::env::current_exe().map(|path| if path.exists() { path } else { running() })
}

/// Starts the very version that is running, where the system can name it.
pub(crate) fn own_command() -> Command {
    let mut command = match Path::new("/proc/self/exe") {
        running if running.exists() => Command::new(running),
        // Without a name, it is the start that fails.
        _ => Command::new(std::env::current_exe().unwrap_or_default()),
    };
    command.arg0("vaultrun");
    command
}
