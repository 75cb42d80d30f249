//! Runs markdown job notes against an Obsidian vault, unattended.
//!
//! The modules are layers, described in `docs/architecture.md`: each uses only those below it.

#![warn(unreachable_pub)]

mod agent;
pub mod catalog;
pub mod changes;
pub mod cli;
pub mod config;
mod documents;
pub mod due;
pub mod filing;
pub mod gateway;
pub mod jobs;
pub mod markdown;
pub mod passes;
pub mod policy;
pub mod providers;
pub mod query;
pub mod reports;
pub mod run;
pub mod search;
pub mod service;
pub mod sources;
pub mod store;
pub mod tools;
pub mod vault;
