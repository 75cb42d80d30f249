//! The tools, one to a file, and the [`Toolbox`] that runs them for an agent, a template, the command
//! line or an MCP client. No tool writes to the disk: they read a `View` and change a `Draft`.

mod canvas;
mod citation;
mod confined;
mod create;
pub mod data;
mod delete;
mod edit;
mod evidence;
mod hidden;
mod links;
mod list;
mod match_text;
mod mcp;
mod move_file;
mod note_template;
mod output;
mod outside;
mod paging;
mod parameter;
mod patch;
mod properties;
mod read;
mod registry;
mod scope;
mod search;
mod skill;
mod tasks;
mod together;
mod tool_search;
mod toolbox;
mod web;
mod writing;

pub use confined::own_program;
pub use mcp::{IncomingCall, serve as serve_mcp};
pub use output::{ToolError, ToolOutput};
pub use outside::{Calls, HeldCall, Outside, Program};
pub use parameter::{Arguments, Parameter};
pub use read::print_pdf_pages;
use registry::Run;
pub use registry::{Offer, TOOLS, Tool, ToolName, UnknownTool};
pub use search::Searchable;
pub use skill::SkillSet;
pub use toolbox::{Checkpoint, Services, ToolLimits, ToolSource, Toolbox};
pub use web::{AddressError, AddressGuard, Web, print_page_text};
