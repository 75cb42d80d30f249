//! The one test binary: library edge cases, and the real program on real files.

mod agent;
mod changes;
mod costs;
mod dates;
mod deployment;
mod documents;
mod examples;
mod filing;
mod filling;
mod jobs;
mod layering;
mod life;
mod notes;
mod outside;
mod passes;
mod phone;
mod providers;
mod query;
mod reports;
mod runs;
mod search;
mod service;
mod state;
pub mod support;
mod upkeep;
