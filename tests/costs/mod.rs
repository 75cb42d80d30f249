//! Prices, the ledger, caps, quotas, batches and the cost report.

mod agreement;
mod amounts;
pub mod batch_api;
mod batches;
mod caps;
mod clock_jumps;
mod commands;
mod doctor;
mod failures;
mod local_servers;
mod outages;
mod prices;
mod quotas;
mod report;
mod retirements;
mod rig;
mod savings;
mod services;
mod structured;
mod whole_runs;
