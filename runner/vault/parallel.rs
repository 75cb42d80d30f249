//! Spreads work on many files over a few threads. Work on a few files starts none.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::thread;

/// For work that keeps a core busy, such as reading and parsing.
pub(crate) fn compute<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const ITEMS_PER_THREAD: usize = 32;
    map(items, cores_for(items.len() / ITEMS_PER_THREAD), work)
}

/// As [`compute`], for items that each take milliseconds.
pub(crate) fn compute_long<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map(items, cores_for(items.len().saturating_sub(1)), work)
}

/// Prepares the next item while one is used, until a use fails.
pub(crate) fn one_ahead<T: Sync, R: Send, E>(
    items: &[T],
    prepare: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(&T, R) -> Result<(), E>,
) -> Result<(), E> {
    let prepare = &prepare;
    thread::scope(|scope| {
        let mut ahead: Option<thread::ScopedJoinHandle<R>> = None;
        for (place, item) in items.iter().enumerate() {
            let prepared = ahead.take().map_or_else(|| prepare(item), result_of);
            let start = |next| thread::Builder::new().spawn_scoped(scope, move || prepare(next));
            ahead = items.get(place + 1).and_then(|next| start(next).ok());
            take(item, prepared)?;
        }
        Ok(())
    })
}

/// For work that finds further work, as listing a folder does. The item that was found last is
/// taken first. The results come in no particular order.
pub(crate) fn explore<T: Send, R: Send>(
    first: T,
    work: impl Fn(T) -> (R, Vec<T>) + Sync,
) -> Vec<R> {
    /// Fewer items than this are not worth a thread.
    const ALONE: usize = 8;
    let (mut pending, mut results) = (vec![first], Vec::new());
    while results.len() < ALONE || pending.len() < 2 {
        let Some((result, more)) = pending.pop().map(&work) else {
            return results;
        };
        results.push(result);
        pending.extend(more);
    }
    let frontier = Frontier {
        state: Mutex::new((pending, 0)),
        changed: Condvar::new(),
    };
    let take_share = |_: &()| {
        let mut share = Vec::new();
        while let Some((item, mut claim)) = frontier.claim() {
            let (result, found) = work(item);
            claim.found = found;
            share.push(result);
        }
        share
    };
    let helpers = cores_for(usize::MAX);
    let shares = map(&vec![(); helpers + 1], helpers, take_share);
    results.extend(shares.into_iter().flatten());
    results
}

struct Frontier<T> {
    /// The items that wait, and how many are being worked on.
    state: Mutex<(Vec<T>, usize)>,
    changed: Condvar,
}

/// Hands in what was found when it is dropped, so that a panic leaves no thread waiting.
struct TakenItem<'a, T> {
    frontier: &'a Frontier<T>,
    found: Vec<T>,
}

impl<T> Frontier<T> {
    fn claim(&self) -> Option<(T, TakenItem<'_, T>)> {
        let state = self.state.lock().ok()?;
        let may_grow = |(pending, busy): &mut (Vec<T>, usize)| pending.is_empty() && *busy > 0;
        let mut state = self.changed.wait_while(state, may_grow).ok()?;
        let item = state.0.pop()?;
        state.1 += 1;
        let claim = TakenItem {
            frontier: self,
            found: Vec::new(),
        };
        Some((item, claim))
    }
}

impl<T> Drop for TakenItem<'_, T> {
    fn drop(&mut self) {
        let mut state = (self.frontier.state.lock()).unwrap_or_else(PoisonError::into_inner);
        let is_awaited = state.0.is_empty();
        state.0.append(&mut self.found);
        state.1 -= 1;
        if is_awaited {
            self.frontier.changed.notify_all();
        }
    }
}

fn result_of<R>(helper: thread::ScopedJoinHandle<R>) -> R {
    (helper.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn cores_for(helpers: usize) -> usize {
    const MAX_THREADS: usize = 4;
    // Asking reads several files.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    match helpers {
        0 => 0,
        wanted => wanted.min(CORES.min(MAX_THREADS) - 1),
    }
}

/// For work that waits on the disk. A file system commits flushes that wait together as one.
pub(crate) fn flush<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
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
            results.extend(result_of(helper));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
