//! Ends a piece of a run's work soon after a stop.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::gateway::Gateway;

/// How long a request or call in flight may go on after a stop. Docker kills after ten seconds.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);
/// Short of a shutdown there is more time, and a request that is given up is paid for twice.
const ANSWER_GRACE: Duration = Duration::from_secs(120);

/// `None` if `work` was given up. It may go on for the grace, and then, until `haste`, for the answer
/// that `run` awaits.
pub(crate) async fn unless_stopped<T>(
    stop: &CancellationToken,
    haste: &CancellationToken,
    gateway: &Gateway,
    run: &str,
    work: impl Future<Output = T>,
) -> Option<T> {
    let grace_over = async {
        stop.cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
        answer_on_its_way(gateway, run, haste).await;
    };
    tokio::select! {
        biased;
        done = work => Some(done),
        () = grace_over => None,
    }
}

/// Waits for the one request that the run has out, but for no further try.
async fn answer_on_its_way(gateway: &Gateway, run: &str, haste: &CancellationToken) {
    let Some(request) = gateway.request_in_flight(run) else {
        return;
    };
    // Needs no waker: only the work changes this, and it is polled just before.
    let ended = poll_fn(|_| match gateway.request_in_flight(run) == Some(request) {
        true => Poll::Pending,
        false => Poll::Ready(()),
    });
    (haste.run_until_cancelled(tokio::time::timeout(ANSWER_GRACE, ended))).await;
}
