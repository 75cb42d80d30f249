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

pub use fill::{Confidence, FillTarget};
pub(crate) use fill::{Fill, FillField};
pub use frontmatter::untick;
pub use job::{CatchUp, Job, ModelChoice, OutputMode, Trigger};
pub(crate) use job::{Errand, Output, Requests, Source, SourceKind};
pub use keys::KEYS;
pub(crate) use load::{BrokenJob, Jobs, NoSuchJob, load, read, read_by_name};
pub use schedule::Schedule;
pub(crate) use skills::{Skill, SkillError, Skills};
