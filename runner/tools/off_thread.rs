//! Runs a vault tool on a thread of its own, so that a time limit or a stop need not wait for it.

use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{ToolError, Toolbox};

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
            let outcome = runtime.block_on(abandoned.run_until_cancelled(work(&mut copy)))?;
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
