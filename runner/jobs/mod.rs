//! Job notes: what each may do, what it is about, and when it runs.

mod fill;
mod frontmatter;
mod job;
mod keys;
mod load;
mod parse;
mod queries;
mod schedule;
mod skills;

pub use fill::{Confidence, Fill, FillField, FillTarget};
pub use frontmatter::untick;
pub use job::{
    CatchUp, Errand, Job, ModelChoice, Output, OutputMode, Requests, Source, SourceKind, Trigger,
};
pub use keys::KEYS;
pub use load::{BrokenJob, Jobs, NoSuchJob, load, read, read_by_name};
pub use schedule::{Schedule, ScheduleError};
pub use skills::{BrokenSkill, Skill, SkillError, Skills};
