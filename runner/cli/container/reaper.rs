//! A container's first process inherits every orphan, such as what an MCP server leaves behind.
//! The service cannot wait for those without taking the ends of its own children, so it runs below.

use std::io;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use tokio::signal::unix::{SignalKind, signal};

use crate::providers::own_command;

/// Runs this command again as a child, passes stops on to it, and gives its exit status.
pub(super) fn run_below() -> io::Result<i32> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut ended = signal(SignalKind::child())?;
        // In a group of its own, or it would get a terminal's Ctrl-C twice.
        let child = own_command()
            .args(std::env::args_os().skip(1))
            .process_group(0)
            .spawn()?;
        let service = Pid::from_child(&child);
        loop {
            while let Some((pid, status)) = wait(WaitOptions::NOHANG)? {
                if pid == service {
                    let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                    return Ok(status.exit_status().or(by_signal).unwrap_or(1));
                }
            }
            tokio::select! {
                _ = terminate.recv() => kill_process(service, Signal::TERM)?,
                _ = interrupt.recv() => kill_process(service, Signal::INT)?,
                _ = ended.recv() => {}
            }
        }
    })
}
