//! Ends a piece of a run's work soon after a stop.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

/// How long a request or call in flight may go on after a stop. Docker kills after ten seconds.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

/// `None` if `work` was given up.
pub(crate) async fn unless_stopped<T>(
    stop: &CancellationToken,
    work: impl Future<Output = T>,
) -> Option<T> {
    let grace_over = async {
        stop.cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        biased;
        done = work => Some(done),
        () = grace_over => None,
    }
}
