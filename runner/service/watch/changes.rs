//! Tells when the vault may have changed: by events where they work, and by polling where not.
//!
//! Events only bring a look forward, and say where to look. What counts is a fingerprint of each
//! file's stat, so reading a file is never a change. A walk now and then finds what no event told.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::service::events::FileEvents;
use crate::vault::{ChangeHint, Listing, Stat, Vault, VaultPath};

const POLL: Duration = Duration::from_secs(2);
const LONGEST_POLL: Duration = Duration::from_secs(120);

/// Where events seem to work, a walk this often checks that they do.
const RECONCILE: Duration = Duration::from_secs(60);

/// One save raises several events.
const DEBOUNCE: Duration = Duration::from_millis(40);

pub(super) struct ChangeDetector {
    vault: Vault,
    events: FileEvents,
    polling: bool,
    /// New watches were set after the last walk, and what changed between the two raised no event.
    has_gap: bool,
    /// `None` if the vault could not be listed.
    seen: Option<Fingerprints>,
    looked: Instant,
    /// How long the last look took.
    look_time: Duration,
    walked: Instant,
    walk_time: Duration,
}

/// A number for each path, with one for its stat. Those of a whole vault are in order.
#[derive(PartialEq)]
struct Fingerprints(Vec<(u64, u64)>);

impl ChangeDetector {
    pub(super) fn new(vault: Vault) -> Self {
        Self {
            events: FileEvents::new(&vault),
            vault,
            polling: false,
            has_gap: true,
            seen: None,
            looked: Instant::now(),
            look_time: Duration::ZERO,
            walked: Instant::now(),
            walk_time: Duration::ZERO,
        }
    }

    pub(super) fn hint(&self) -> Arc<Notify> {
        self.events.arrived.clone()
    }

    /// The waits grow with the time that a look takes, which bounds the share of CPU spent looking.
    pub(super) fn next_look(&self) -> Instant {
        match self.has_gap || self.events.are_pending() {
            true => self.looked + (self.look_time * 2).min(POLL) + DEBOUNCE,
            false => self.next_walk(),
        }
    }

    fn next_walk(&self) -> Instant {
        self.walked
            + match self.is_deaf() {
                true => (self.walk_time * 50).clamp(POLL, LONGEST_POLL),
                false => RECONCILE.max(self.walk_time * 1000).min(RECONCILE * 10),
            }
    }

    fn is_deaf(&self) -> bool {
        self.polling || self.events.have_failed()
    }

    /// Looks, if it is time to, and says whether anything differs from the last look. Adds to
    /// `news` what may. Blocks.
    pub(super) fn check(&mut self, news: &mut ChangeHint) -> bool {
        let (remounted, started) = (self.events.is_remounted(), Instant::now());
        if !remounted && started < self.next_look() {
            return false;
        }
        self.polling &= !remounted;
        let touched = self.events.take();
        let is_blind = std::mem::take(&mut self.has_gap) || remounted || self.is_deaf();
        let edited = match &touched {
            ChangeHint::Files(paths) if !is_blind && started < self.next_walk() => {
                self.restat(paths)
            }
            _ => None,
        };
        let changed =
            edited.unwrap_or_else(|| self.walk(is_blind || touched != ChangeHint::NOTHING));
        news.add(match changed && edited.is_none() {
            true => ChangeHint::Anything,
            false => touched,
        });
        self.looked = Instant::now();
        self.look_time = self.looked - started;
        changed
    }

    /// Whether any of them has changed. `None` if that takes a walk.
    fn restat(&mut self, paths: &BTreeSet<VaultPath>) -> Option<bool> {
        let seen = self.seen.as_mut()?;
        let edits = self.vault.edits(paths, |it| seen.place(it).is_some())?;
        let placed = |(path, stat): &_| Some((seen.place(path)?, fingerprint(stat)));
        let (edits, mut changed): (Option<Vec<_>>, _) = (edits.iter().map(placed).collect(), false);
        for (place, now) in edits? {
            changed |= std::mem::replace(&mut seen.0[place].1, now) != now;
        }
        Some(changed)
    }

    fn walk(&mut self, expects_changes: bool) -> bool {
        let started = Instant::now();
        // No path but a folder's is kept, since freed memory would stay with the idle process.
        let parts = (self.vault).walk_by_folder(|part| (Fingerprints::of(&part), part.folders));
        let (seen, folders) = parts.ok().map(|parts| parts.into_iter().unzip()).unzip();
        let seen = seen.map(Fingerprints::joined);
        self.walked = Instant::now();
        self.walk_time = self.walked - started;
        let changed = std::mem::replace(&mut self.seen, seen) != self.seen;
        if changed && !expects_changes {
            std::thread::sleep(DEBOUNCE);
            if !self.events.are_pending() {
                self.start_polling(&"a change raised no event");
            }
        }
        let mut folders = folders.map_or_else(Vec::new, |parts: Vec<Vec<_>>| parts.concat());
        folders.sort_unstable();
        if !self.events.cover(&folders) {
            self.has_gap = true;
            if let Err(cause) = self.events.listen_in(&folders) {
                self.start_polling(&cause);
            }
        }
        changed
    }

    fn start_polling(&mut self, cause: &dyn std::fmt::Display) {
        if !std::mem::replace(&mut self.polling, true) {
            tracing::info!("polling the vault, since {cause}");
        }
    }
}

impl Fingerprints {
    fn of(listing: &Listing) -> Self {
        let files = (listing.files.iter()).map(|(path, stat)| (hash(path), fingerprint(stat)));
        let others = listing.folders.iter().chain(&listing.conflicts);
        Self(files.chain(others.map(|path| (hash(path), 0))).collect())
    }

    fn joined(parts: Vec<Self>) -> Self {
        let mut all = Vec::with_capacity(parts.iter().map(|part| part.0.len()).sum());
        all.extend(parts.into_iter().flat_map(|part| part.0));
        all.sort_unstable();
        Self(all)
    }

    fn place(&self, path: &VaultPath) -> Option<usize> {
        self.0.binary_search_by_key(&hash(path), |it| it.0).ok()
    }
}

fn fingerprint(stat: &Stat) -> u64 {
    hash((stat.size, stat.modified, stat.changed))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
