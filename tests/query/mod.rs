//! Bases, Dataview and Tasks queries.

mod values;
