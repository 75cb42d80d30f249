//! Bases, Dataview and Tasks queries.

mod dataview;
mod dataview_cases;
mod shelf;
mod tasks;
mod tasks_cases;
mod values;
