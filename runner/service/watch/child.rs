//! The parent's end of a worker process.

use std::io;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};

use super::WorkerReport;
use crate::vault::ChangeHint;

/// Every pipe takes this much without waiting for its reader.
const PIPE_ROOM: usize = 4096;

pub(super) struct Child {
    process: tokio::process::Child,
    /// Dropped to make the worker park its runs, as it also does if this process dies.
    input: Option<ChildStdin>,
    output: Lines<BufReader<ChildStdout>>,
    pokes: u64,
    heard: Instant,
    last: Option<WorkerReport>,
}

pub(super) enum WorkerEvent {
    Reported,
    /// With its last word, and whether it has missed a change.
    Ended {
        report: WorkerReport,
        missed: bool,
    },
}

impl Child {
    pub(super) async fn start(
        command: std::process::Command,
        touched: ChangeHint,
    ) -> io::Result<Self> {
        let mut process = Command::from(command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let output = process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut child = Self {
            input: process.stdin.take(),
            output: BufReader::new(output).lines(),
            process,
            pokes: 0,
            heard: Instant::now(),
            last: None,
        };
        // Not among its arguments, which every user of the machine can read.
        let line = serde_json::to_string(&touched)?;
        (child.tell(if line.len() < PIPE_ROOM { &line } else { "" })).await;
        Ok(child)
    }

    pub(super) async fn poke(&mut self) {
        self.pokes += 1;
        self.tell("").await;
    }

    async fn tell(&mut self, line: &str) {
        if let Some(input) = &mut self.input {
            // A worker that is just leaving cannot be told, and its count will show that.
            let _ = input.write_all(format!("{line}\n").as_bytes()).await;
        }
    }

    pub(super) fn dismiss(&mut self) {
        self.input = None;
    }

    pub(super) fn kill(&mut self) {
        // It fails only if the worker has already ended.
        let _ = self.process.start_kill();
    }

    pub(super) fn silence(&self) -> Duration {
        self.heard.elapsed()
    }

    /// Safe to cancel.
    pub(super) async fn next(&mut self) -> WorkerEvent {
        if let Ok(Some(line)) = self.output.next_line().await {
            self.heard = Instant::now();
            self.last = serde_json::from_str(&line).ok().or(self.last.take());
            return WorkerEvent::Reported;
        }
        let report = match (self.process.wait().await, self.last.take()) {
            (Ok(status), Some(report)) if status.success() => report,
            (Ok(status), _) => WorkerReport::of_failure(&format!(
                "the worker ended early ({status}); its log says why"
            )),
            (Err(error), _) => WorkerReport::of_failure(&error),
        };
        let was_cut_short = self.input.is_none();
        WorkerEvent::Ended {
            missed: was_cut_short || report.pokes < self.pokes,
            report,
        }
    }
}
