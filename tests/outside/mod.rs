//! Skills, MCP, the web, CLI back ends and notifications.

mod address_guard;
mod call_approvals;
mod cli_sessions;
mod config_saves;
mod fetching;
pub mod mcp_server;
mod misbehaving_servers;
mod notifications;
mod real_clis;
mod real_mcp;
mod rig;
mod searching;
mod skills;
