//! Bases, Dataview and Tasks queries.

mod bases;
mod bases_recorded;
mod dataview;
mod dataview_cases;
mod in_jobs;
mod in_tools;
mod shelf;
mod tasks;
mod tasks_cases;
mod values;
