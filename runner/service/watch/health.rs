//! How `health` learns the state of `watch` without either of them touching a disk.
//!
//! `watch` answers on a local socket with one line, and reads nothing from it. Unlike a heartbeat
//! file this needs no writes while idle, and a frozen process fails the probe at once.

use std::io::{self, Read};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;

use crate::vault::Hash;

/// Longer than any one step should take: the first reading of a large vault on a slow share.
pub(super) const STUCK_AFTER: Duration = Duration::from_secs(10 * 60);

const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: u64 = 64 * 1024;

/// What `watch` answers when `health` asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Health {
    pub healthy: bool,
    pub problem: Option<String>,
    /// How many problems `Status.md` names. A restart mends none of them, so they leave it healthy.
    pub to_fix: usize,
}

impl Health {
    fn with(problem: Option<String>) -> Self {
        Self {
            healthy: problem.is_none(),
            problem,
            to_fix: 0,
        }
    }
}

/// The latest word from the loop of `watch`.
#[derive(Clone)]
pub(super) struct Pulse(Arc<Mutex<(Instant, Option<String>, usize)>>);

impl Pulse {
    /// Starts answering probes. The caller holds the watch lock.
    pub(super) fn serve(state: &Path) -> Self {
        let pulse = Self(Arc::new(Mutex::new((Instant::now(), None, 0))));
        match listen(state) {
            Ok(listener) => drop(tokio::spawn(pulse.clone().answer(listener))),
            Err(error) => {
                tracing::warn!("`vaultrun health` will fail, for want of a socket: {error}")
            }
        }
        pulse
    }

    pub(super) fn beat(&self, problem: Option<String>, to_fix: usize) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = (Instant::now(), problem, to_fix);
    }

    async fn answer(self, listener: tokio::net::UnixListener) {
        loop {
            let Ok((mut probe, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            let (at, problem, to_fix) = self
                .0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .clone();
            let stuck = "the scheduler is stuck. Check the vault's mount, then restart `watch`";
            let health = Health::with(
                (at.elapsed() > STUCK_AFTER)
                    .then(|| stuck.to_owned())
                    .or(problem),
            );
            let answer = serde_json::to_vec(&Health { to_fix, ..health }).unwrap_or_default();
            // A probe that has gone away needs no answer.
            let _ = tokio::time::timeout(ANSWER_WITHIN, probe.write_all(&answer)).await;
        }
    }
}

/// Asks the `watch` that uses this state folder.
pub(crate) fn probe(state: &Path) -> Health {
    let Ok(stream) = address(state).and_then(|address| UnixStream::connect_addr(&address)) else {
        let state = state.display();
        return Health::with(Some(format!(
            "no `vaultrun watch` is running with the state {state}"
        )));
    };
    let answer = stream.set_read_timeout(Some(ANSWER_WITHIN)).ok();
    let answer = answer.and_then(|()| serde_json::from_reader(stream.take(MAX_ANSWER_BYTES)).ok());
    answer.unwrap_or_else(|| {
        Health::with(Some(
            "`watch` does not answer, so it is stuck. Restart it".into(),
        ))
    })
}

fn listen(state: &Path) -> io::Result<tokio::net::UnixListener> {
    let address = address(state)?;
    if let Some(stale) = address.as_pathname() {
        let _ = std::fs::remove_file(stale);
    }
    let listener = UnixListener::bind_addr(&address)?;
    listener.set_nonblocking(true)?;
    tokio::net::UnixListener::from_std(listener)
}

fn address(state: &Path) -> io::Result<SocketAddr> {
    // Containers that share a network may each call their own state folder by the same path.
    let folder = std::fs::metadata(state)?;
    let identity = {
        use std::os::unix::fs::MetadataExt;
        format!("{}:{}", folder.dev(), folder.ino())
    };
    let name = format!("vaultrun-{}", Hash::of(identity));
    #[cfg(target_os = "linux")]
    return <SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(name);
    #[cfg(not(target_os = "linux"))]
    return SocketAddr::from_pathname(std::env::temp_dir().join(name));
}
