//! What decides whether a note is among a query's rows, besides that note itself.

use std::ops::{BitOr, BitOrAssign};

/// What can change a query's rows, and so when it must be run again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Depends {
    /// Other files: through links, `this`, a limit or a group.
    pub(crate) others: bool,
    pub clock: ClockUse,
}

/// How finely a query reads the clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClockUse {
    #[default]
    Never,
    Day,
    Instant,
}

impl Depends {
    pub const NOTHING: Self = Self {
        others: false,
        clock: ClockUse::Never,
    };
    pub const OTHERS: Self = Self {
        others: true,
        ..Self::NOTHING
    };
    pub const DAY: Self = Self {
        clock: ClockUse::Day,
        ..Self::NOTHING
    };
    pub const INSTANT: Self = Self {
        clock: ClockUse::Instant,
        ..Self::NOTHING
    };
}

impl BitOr for Depends {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            others: self.others || other.others,
            clock: self.clock.max(other.clock),
        }
    }
}

impl BitOrAssign for Depends {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl FromIterator<Depends> for Depends {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::NOTHING, Self::bitor)
    }
}
