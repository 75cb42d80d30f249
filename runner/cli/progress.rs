//! Progress bars for long work. They go to standard error, and only if that is a terminal.

use std::io::{self, IsTerminal, Write};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget};

use crate::run::Runner;
use crate::search::{Backlog, Observer};

/// Fewer sections than this are embedded without a word.
const LARGE_BUILD: usize = 50;
/// Work that ends sooner shows no bar.
const REDRAW: Duration = Duration::from_millis(500);

/// Awaits `work`, and meanwhile shows how many runs have ended: those of `job`, or of every job.
pub(super) async fn with_run_bar<T>(
    runner: &Runner,
    job: Option<&str>,
    work: impl Future<Output = T>,
) -> T {
    if !io::stderr().is_terminal() {
        return work.await;
    }
    let bar = ProgressBar::no_length();
    let mut work = pin!(work);
    loop {
        if let Ok(done) = tokio::time::timeout(REDRAW, &mut work).await {
            bar.finish_and_clear();
            return done;
        }
        // A store that cannot be read fails the work itself, which then says why.
        if let Ok((ended, all @ 1..)) = runner.runs.ended_of_all(job) {
            bar.set_length(all);
            bar.set_position(ended);
        }
    }
}

/// Names the price of a large build before it starts, and shows a bar on a terminal.
pub(super) struct EmbeddingBar(ProgressBar);

impl EmbeddingBar {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(ProgressBar::hidden()))
    }
}

impl Observer for EmbeddingBar {
    fn starting(&self, backlog: &Backlog) {
        if backlog.sections >= LARGE_BUILD {
            let _ = writeln!(io::stderr(), "{backlog}.");
            self.0.set_length(backlog.sections as u64);
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    fn embedded(&self, sections: usize) {
        self.0.inc(sections as u64);
        if Some(self.0.position()) >= self.0.length() {
            self.0.finish_and_clear();
        }
    }
}
