//! The parent's end of a worker process.

use std::io;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};

use super::WorkerReport;
use super::worker::Bidding;
use crate::vault::ChangeHint;

/// Every pipe takes this much without waiting for its reader.
const PIPE_ROOM: usize = 4096;

pub(super) struct Child {
    process: tokio::process::Child,
    /// Dropped to make the worker park its runs, as it also does if this process dies.
    input: Option<ChildStdin>,
    output: Lines<BufReader<ChildStdout>>,
    pokes: u64,
    /// What the pokes named that no round has yet taken up.
    untaken: ChangeHint,
    is_retired: bool,
    heard: Instant,
    last: Option<WorkerReport>,
}

pub(super) enum WorkerEvent {
    Reported {
        problems: usize,
    },
    /// With its last word, and the changes that it has missed.
    Ended {
        report: WorkerReport,
        missed: Option<ChangeHint>,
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
            untaken: ChangeHint::NOTHING,
            is_retired: false,
            heard: Instant::now(),
            last: None,
        };
        // Not among its arguments, which every user of the machine can read.
        child.tell(Bidding::Look(touched)).await;
        Ok(child)
    }

    pub(super) async fn poke(&mut self, touched: ChangeHint) {
        self.pokes += 1;
        self.tell(Bidding::Look(touched.clone())).await;
        self.untaken.add(touched);
    }

    pub(super) async fn retire(&mut self) {
        self.is_retired = true;
        self.tell(Bidding::Retire).await;
    }

    async fn tell(&mut self, bidding: Bidding) {
        let line = serde_json::json!(bidding).to_string();
        let line = if line.len() < PIPE_ROOM { &line } else { "" };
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
            if (self.last.as_ref()).is_some_and(|report| report.pokes == self.pokes) {
                self.untaken = ChangeHint::NOTHING;
            }
            let problems = self.last.as_ref().map_or(0, |report| report.problems);
            return WorkerEvent::Reported { problems };
        }
        let report = match (self.process.wait().await, self.last.take()) {
            (Ok(status), Some(report)) if status.success() => report,
            (Ok(status), _) => WorkerReport::of_failure(&format!(
                "the worker ended early ({status}); its log says why"
            )),
            (Err(error), _) => WorkerReport::of_failure(&error),
        };
        let was_cut_short = self.is_retired || self.input.is_none();
        WorkerEvent::Ended {
            missed: (was_cut_short || report.pokes < self.pokes).then(|| self.untaken.take()),
            report,
        }
    }
}
