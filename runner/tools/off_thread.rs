//! Runs a vault tool on a thread of its own, so that a time limit or a stop need not wait for it.

use std::task::Poll;

use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{ToolError, Toolbox};

/// A tool may hold a list of the whole vault, and a NAS has few cores, so few work at one time.
static AT_WORK: Semaphore = Semaphore::const_new(2);

impl Toolbox {
    /// Does `work` on a copy, which then takes this one's place. If the caller stops waiting, the
    /// draft stays as it was, and `work` ends at its next wait.
    pub(super) async fn off_thread<T: Send + 'static>(
        &mut self,
        writes: bool,
        work: impl FnOnce(&mut Self) -> BoxFuture<'_, Result<T, ToolError>> + Send + 'static,
    ) -> Result<T, ToolError> {
        let mut copy = self.lend(writes);
        let abandoned = CancellationToken::new();
        let _on_drop = abandoned.clone().drop_guard();
        let runtime = Handle::current();
        let thread = tokio::task::spawn_blocking(move || {
            let outcome =
                runtime.block_on(abandoned.run_until_cancelled(in_turn(work(&mut copy))))?;
            Some((copy, outcome))
        });
        match thread.await {
            Ok(Some((copy, outcome))) => {
                self.take_back(copy, writes);
                outcome
            }
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Ok(None) | Err(_) => Err(ToolError::failed("the runner was stopped")),
        }
    }
}

/// Gives up its place whenever `work` waits, such as for a lock or the network.
async fn in_turn<T>(mut work: BoxFuture<'_, T>) -> T {
    loop {
        let place = AT_WORK.acquire().await;
        if let Poll::Ready(done) = futures::poll!(&mut work) {
            return done;
        }
        drop(place);
        futures::pending!();
    }
}
