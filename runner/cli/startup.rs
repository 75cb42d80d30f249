//! The log, the async runtime and the signals.

use std::io::{self, IsTerminal};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::{CliError, Exit};
use crate::store::Lock;

/// Runs mostly wait on the network, and a NAS has few cores.
const WORKER_THREADS: usize = 2;
/// How long a stopped process may go on waiting for locks.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_LOOK: Duration = Duration::from_millis(100);

/// `VAULTRUN_LOG` takes a level, or `target=level` pairs.
pub(super) fn start_logging(is_service: bool, json: bool) {
    let usual = Targets::new().with_target(
        "vaultrun",
        if is_service {
            LevelFilter::INFO
        } else {
            LevelFilter::WARN
        },
    );
    let filter = std::env::var("VAULTRUN_LOG")
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or(usual);
    let log = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false);
    let log = match (is_service, json) {
        (true, true) => log.json().boxed(),
        (true, false) => log.with_ansi(io::stderr().is_terminal()).boxed(),
        (false, _) => log
            .with_ansi(io::stderr().is_terminal())
            .without_time()
            .boxed(),
    };
    tracing_subscriber::registry()
        .with(log.with_filter(filter))
        .init();
}

/// The first SIGTERM or Ctrl-C cancels `stop`, so that runs park. A second ends the process at once,
/// which loses nothing that a crash would not.
pub(super) fn run_to_end(
    command: impl Future<Output = Result<Exit, CliError>>,
    stop: &CancellationToken,
) -> Result<Exit, CliError> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .enable_all()
        .build()?;
    let finished = runtime.block_on(async {
        let (mut terminate, mut interrupt) = (
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        );
        let stop = stop.clone();
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    _ = terminate.recv() => {}
                    _ = interrupt.recv() => {}
                }
                if stop.is_cancelled() {
                    std::process::exit(Exit::Failed as i32);
                }
                stop.cancel();
                tokio::spawn(exit_if_locked_out());
            }
        });
        command.await
    });
    // A thread that reads standard input would otherwise keep the process alive.
    runtime.shutdown_background();
    finished
}

/// Another process may hold a lock for as long as it likes. The work goes on at the next start.
async fn exit_if_locked_out() {
    let mut waited = Duration::ZERO;
    while waited < LOCK_PATIENCE {
        tokio::time::sleep(LOCK_LOOK).await;
        waited = if Lock::is_awaited() {
            waited + LOCK_LOOK
        } else {
            Duration::ZERO
        };
    }
    tracing::warn!("stopped while waiting for another process to release a lock");
    std::process::exit(Exit::Failed as i32);
}
