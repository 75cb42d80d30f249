//! Job notes: what each may do, what it is about, and when it runs.

mod schedule;

pub use schedule::{Schedule, ScheduleError};
