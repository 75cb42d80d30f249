//! The tools, one to a file, and the [`Toolbox`] that runs them for an agent, a template, the command
//! line or an MCP client. No tool writes to the disk: they read a `View` and change a `Draft`.

mod citation;
pub mod data;
mod evidence;
mod links;
mod list;
mod match_text;
mod output;
mod paging;
mod parameter;
mod read;
mod registry;
mod scope;
mod search;
mod tasks;
mod together;
mod toolbox;

pub use output::{ToolError, ToolOutput};
pub use parameter::{Arguments, Parameter};
pub use read::print_pdf_pages;
use registry::Run;
pub use registry::{Offer, TOOLS, Tool, ToolName, UnknownTool};
pub use search::Searchable;
pub use toolbox::{Checkpoint, Services, ToolLimits, ToolSource, Toolbox};
