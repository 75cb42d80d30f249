//! Spreads work on many files over a few threads. Work on a few files starts none.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// For work that keeps a core busy, such as reading and parsing.
pub fn compute<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const ITEMS_PER_THREAD: usize = 32;
    map(items, cores_for(items.len() / ITEMS_PER_THREAD), work)
}

/// As [`compute`], for items that each take milliseconds.
pub fn compute_long<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map(items, cores_for(items.len().saturating_sub(1)), work)
}

fn cores_for(helpers: usize) -> usize {
    const MAX_THREADS: usize = 4;
    match helpers {
        0 => 0,
        wanted => wanted.min(
            thread::available_parallelism()
                .map_or(1, usize::from)
                .min(MAX_THREADS)
                - 1,
        ),
    }
}

/// For work that waits on the disk. A file system commits flushes that wait together as one.
pub fn flush<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const MIN_ITEMS: usize = 12;
    const MAX_HELPERS: usize = 15;
    map(
        items,
        if items.len() < MIN_ITEMS {
            0
        } else {
            items.len().min(MAX_HELPERS)
        },
        work,
    )
}

/// The results come in the order of the items.
fn map<T: Sync, R: Send>(items: &[T], helpers: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_share = || {
        let claim =
            || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len());
        std::iter::from_fn(claim)
            .map(|index| (index, work(&items[index])))
            .collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // A helper that the system will not start only leaves more for the others.
        let helpers: Vec<_> = (0..helpers)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, take_share).ok())
            .collect();
        let mut results = take_share();
        for helper in helpers {
            results.extend(
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
