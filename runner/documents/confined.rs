//! Parses a file from anywhere in a child process, with limits on memory and time.
//!
//! A PDF or a web page can inflate a thousandfold or nest without end. Neither a failed allocation
//! nor a stack overflow can be caught, so the one safe place for them is another process.

use std::fs::File;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

const PATIENCE: Duration = Duration::from_secs(600);

/// What a confined child gets on standard input.
pub(crate) enum ChildInput {
    Bytes(Vec<u8>),
    /// The child reads it itself, so it takes none of our memory.
    File(File),
}

/// The lines of JSON that `command`, one of vaultrun's hidden ones, prints for `input` before it
/// ends or meets a limit. Dropping the future kills it.
pub(crate) async fn ask_child<T: DeserializeOwned>(
    mut command: Command,
    input: ChildInput,
) -> io::Result<Vec<T>> {
    let (stdin, bytes) = match input {
        ChildInput::Bytes(bytes) => (Stdio::piped(), bytes),
        ChildInput::File(file) => (file.into(), Vec::new()),
    };
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let mut said = Vec::new();
    let finish = async {
        if let Some(mut stdin) = child.stdin.take() {
            // If the child dies before it has read everything, its exit says more than the broken pipe.
            let _ = stdin.write_all(&bytes).await;
        }
        drop(bytes);
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut lines = BufReader::new(output).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            said.extend(serde_json::from_slice::<T>(&line).ok());
        }
        child.wait().await
    };
    let ended = tokio::time::timeout(PATIENCE, finish).await;
    let signal = ended.ok().transpose()?.and_then(|status| status.signal());
    // Ctrl-C reaches the child too, and is no fault of the file's.
    if [Signal::INT, Signal::TERM, Signal::HUP]
        .map(|stop| Some(stop.as_raw()))
        .contains(&signal)
    {
        return Err(io::ErrorKind::Interrupted.into());
    }
    Ok(said)
}

/// The child's side. The limits hold for the rest of its life.
pub(crate) fn limit_this_process(memory: u64, cpu_seconds: u64) {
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
    // If a container's memory runs out first, Linux ends this process and not the runner.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}
