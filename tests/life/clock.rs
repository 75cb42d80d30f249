//! A clock that can be moved on, with the times of files following it.

use std::sync::{Arc, RwLock};

use jiff::{SignedDuration, Timestamp};
use vaultrun::vault::{Clock, TimeSource};

/// From each real instant on, by how much it is ahead.
#[derive(Clone)]
pub struct Calendar(Arc<RwLock<Vec<(Timestamp, SignedDuration)>>>);

impl Calendar {
    pub fn starting(at: Timestamp) -> Self {
        let ahead = at.duration_since(Timestamp::now());
        Self(Arc::new(RwLock::new(vec![(Timestamp::MIN, ahead)])))
    }

    pub fn clock(&self) -> Clock {
        Clock::new(self.clone())
    }

    pub fn move_to(&self, at: Timestamp) {
        if at <= self.now() {
            return;
        }
        let real = Timestamp::now();
        self.0
            .write()
            .unwrap()
            .push((real, at.duration_since(real)));
        // The file system's clock is coarse, and no file that is written from now on may seem older.
        let stamp = || {
            Timestamp::try_from(
                tempfile::tempfile()
                    .unwrap()
                    .metadata()
                    .unwrap()
                    .modified()
                    .unwrap(),
            )
            .unwrap()
        };
        while stamp() <= real {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }
}

impl TimeSource for Calendar {
    fn now(&self) -> Timestamp {
        self.reading_at(Timestamp::now())
    }

    fn reading_at(&self, stamp: Timestamp) -> Timestamp {
        let jumps = self.0.read().unwrap();
        stamp + jumps[jumps.partition_point(|(real, _)| *real < stamp).max(1) - 1].1
    }
}
