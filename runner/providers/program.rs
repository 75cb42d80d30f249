//! Another program, started without our keys, and ended with everything that it started.

use std::ffi::OsStr;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::one_line;

/// All that a program inherits: where things are, the locale, and how to reach the network.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];
const KEPT_OF_STDERR: usize = 4_096;
/// Past this, standard error is read at a trickle, so that a flood costs no CPU.
const STDERR_AT_FULL_SPEED: usize = 8 << 20;
const LAST_WORDS: usize = 3;
const GRACE_STEP: Duration = Duration::from_millis(10);
const GRACE_STEPS: usize = 30;

/// Runs in the program's process group, and ends that group when its input closes. The kernel
/// closes it however we die.
const GUARD: &str = "trap '' TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// Dropping it ends its process group, and so does the death of this process.
pub(crate) struct Program {
    /// Not waited for until it is dropped, so that its id cannot pass to another process.
    child: Child,
    _guard: Option<Child>,
    stderr: Arc<Mutex<Vec<u8>>>,
    draining: JoinHandle<()>,
}

impl Program {
    pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(
            INHERITED
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
    }

    pub(crate) fn start(command: &mut Command) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let piped = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = piped.process_group(0).spawn()?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped");
        };
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        let draining = tokio::spawn(keep_tail(errors, stderr.clone()));
        Ok((
            Self {
                _guard: guard(&child),
                child,
                stderr,
                draining,
            },
            input,
            output,
        ))
    }

    /// The end of its standard error, after `censor`, on one line. Waits briefly for more of it.
    pub(crate) async fn last_words(&mut self, censor: impl Fn(&str) -> String) -> String {
        if !self.draining.is_finished() {
            let _ = tokio::time::timeout(GRACE_STEP * 50, &mut self.draining).await;
        }
        let text = censor(&String::from_utf8_lossy(
            &self.stderr.lock().unwrap_or_else(PoisonError::into_inner),
        ));
        // A stack trace comes after the message that explains it.
        let lines: Vec<&str> = text
            .lines()
            .map(str::trim)
            .filter(|line| line.len() > 1 && !line.starts_with("at "))
            .collect();
        one_line(
            &lines[lines.len().saturating_sub(LAST_WORDS)..].join(" "),
            400,
        )
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.draining.abort();
        let Some(id) = self
            .child
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?))
        else {
            return;
        };
        // These fail only if the group is gone already.
        let _ = kill_process_group(id, Signal::TERM);
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        for _ in (0..GRACE_STEPS).take_while(|_| matches!(waitid(WaitId::Pid(id), peek), Ok(None)))
        {
            std::thread::sleep(GRACE_STEP);
        }
        let _ = kill_process_group(id, Signal::KILL);
    }
}

/// `None` on a system without a shell.
fn guard(leader: &Child) -> Option<Child> {
    Program::command("/bin/sh")
        .args(["-c", GUARD])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(leader.id()?.try_into().ok()?)
        .spawn()
        .inspect_err(
            |error| tracing::debug!(%error, "this program would outlive a killed vaultrun"),
        )
        .ok()
}

async fn keep_tail(mut stream: impl AsyncRead + Unpin, tail: Arc<Mutex<Vec<u8>>>) {
    let (mut chunk, mut total) = (vec![0; KEPT_OF_STDERR], 0);
    while let Ok(length @ 1..) = stream.read(&mut chunk).await {
        {
            let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
            tail.extend(&chunk[..length]);
            let excess = tail.len().saturating_sub(KEPT_OF_STDERR);
            tail.drain(..excess);
        }
        total += length;
        if total > STDERR_AT_FULL_SPEED {
            tokio::time::sleep(GRACE_STEP).await;
        }
    }
}
