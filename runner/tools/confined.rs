//! Parses a file from anywhere in a child process, with limits on memory and time.
//!
//! A PDF or a web page can inflate a thousandfold or nest without end. Neither a failed allocation
//! nor a stack overflow can be caught, so the one safe place for them is another process.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const PATIENCE: Duration = Duration::from_secs(300);

/// The JSON that a hidden command of `program`, which is vaultrun, prints for `input`.
/// `None` if it met a limit.
pub(super) async fn ask_child<T: DeserializeOwned>(
    program: &Path,
    arguments: &[String],
    input: Vec<u8>,
) -> io::Result<Option<T>> {
    let mut child = Command::new(program)
        .args(arguments)
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let finish = async {
        if let Some(mut stdin) = child.stdin.take() {
            // If the child dies before it has read everything, its exit says more than the broken pipe.
            let _ = stdin.write_all(&input).await;
        }
        drop(input);
        child.wait_with_output().await
    };
    let Ok(output) = tokio::time::timeout(PATIENCE, finish).await else {
        return Ok(None);
    };
    Ok(serde_json::from_slice(&output?.stdout).ok())
}

/// The child's side. The limits hold for the rest of its life.
pub fn limit_this_process(memory: u64, cpu_seconds: u64) {
    for (resource, limit) in [
        (Resource::Data, memory),
        (Resource::Cpu, cpu_seconds),
        (Resource::Core, 0),
    ] {
        // Only a limit that is lower already makes this fail.
        let _ = setrlimit(
            resource,
            Rlimit {
                current: Some(limit),
                maximum: Some(limit),
            },
        );
    }
}

/// A name by which this program can be started, even after an upgrade has replaced its file.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    let running = || format!("/proc/{}/exe", std::process::id()).into();
    std::env::current_exe().map(|path| if path.exists() { path } else { running() })
}
