//! The Model Context Protocol: the config's servers as tools of a run, and our tools for a client.

mod connection;
mod parameters;
pub(super) mod result;
mod serve;
mod servers;
mod tools;

pub(crate) use serve::{IncomingCall, serve};
pub(crate) use servers::Servers;
pub(super) use tools::McpTools;
