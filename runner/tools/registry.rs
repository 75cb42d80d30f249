//! The built-in tools and their names. Agent, templates, command line and MCP all call through here.

use std::fmt;
use std::str::FromStr;

use futures::future::BoxFuture;

use super::{Arguments, Parameter, ToolError, ToolOutput, Toolbox, parameter};
use crate::providers::ToolSpec;

/// Every built-in tool, in the order in which a model is told of them.
pub static TOOLS: &[&Tool] = &[
    &super::search::TOOL,
    &super::match_text::TOOL,
    &super::read::TOOL,
    &super::links::TOOL,
    &super::list::TOOL,
    &super::tasks::TOOL,
    &super::query::TOOL,
    &super::create::TOOL,
    &super::edit::TOOL,
    &super::properties::TOOL,
    &super::move_file::TOOL,
    &super::delete::TOOL,
    &super::rename::TOOL,
    &super::merge::TOOL,
    &super::extract::TOOL,
    &super::task::TOOL,
    &super::patch::TOOL,
    &super::canvas::TOOL,
    &super::draw::TOOL,
    &super::skill::TOOL,
    &super::tool_search::TOOL,
    &super::mcp::result::TOOL,
    &super::web::search::TOOL,
    &super::web::fetch::TOOL,
    &super::events::TOOL,
];

/// A built-in tool.
pub struct Tool {
    pub name: &'static str,
    /// What other Obsidian agents call it.
    pub aliases: &'static [&'static str],
    pub(crate) description: &'static str,
    pub(crate) parameters: &'static [Parameter],
    pub offer: Offer,
    pub(super) run: ToolFunction,
}

/// When a job gets a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Offer {
    /// Unless `allowed-tools` leaves it out.
    Reading,
    /// Like `Reading`, but never to a read-only job.
    Writing,
    /// Only if `allowed-tools` names it.
    WhenNamed,
    /// Like `WhenNamed`, but never to a read-only job.
    WritingWhenNamed,
}

impl Offer {
    pub(crate) fn writes(self) -> bool {
        matches!(self, Offer::Writing | Offer::WritingWhenNamed)
    }

    pub fn is_default(self) -> bool {
        matches!(self, Offer::Reading | Offer::Writing)
    }
}

pub(super) enum ToolFunction {
    Blocking(fn(&mut Toolbox, Arguments) -> Result<ToolOutput, ToolError>),
    Async(fn(&mut Toolbox, Arguments) -> BoxFuture<'_, Result<ToolOutput, ToolError>>),
}

impl Tool {
    /// The tool with this name or alias, in any letter case.
    pub fn named(name: &str) -> Option<&'static Tool> {
        let wanted = name.trim().replace('-', "_");
        let is_wanted = |name: &str| name.eq_ignore_ascii_case(&wanted);
        TOOLS
            .iter()
            .copied()
            .find(|tool| is_wanted(tool.name) || tool.aliases.iter().any(|alias| is_wanted(alias)))
    }

    pub fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            parameters: parameter::schema(self.parameters),
        }
    }
}

/// One item of `allowed-tools`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolName {
    /// A tool of [`TOOLS`], by its own name.
    BuiltIn(&'static str),
    /// A tool of an MCP server, or with `tool: None` all of them.
    Mcp {
        server: String,
        tool: Option<String>,
    },
}

/// A name that belongs to no tool.
#[derive(Debug, thiserror::Error)]
#[error("there is no tool `{name:.60}`{hint}")]
pub struct UnknownTool {
    name: String,
    hint: String,
}

impl FromStr for ToolName {
    type Err = UnknownTool;

    fn from_str(name: &str) -> Result<Self, UnknownTool> {
        let name = name.trim();
        if let Some(tool) = Tool::named(name) {
            return Ok(ToolName::BuiltIn(tool.name));
        }
        let server_and_tool = match (name.strip_prefix("mcp:"), name.strip_prefix("mcp__")) {
            (Some(rest), _) => Some(rest.split_once(':').unwrap_or((rest, "*"))),
            (_, Some(rest)) => Some(rest.split_once("__").unwrap_or((rest, "*"))),
            _ => name.split_once("__"),
        };
        match server_and_tool {
            Some((server, tool)) if !server.is_empty() && !tool.is_empty() => Ok(ToolName::Mcp {
                server: server.to_owned(),
                tool: (tool != "*").then(|| tool.to_owned()),
            }),
            _ => Err(UnknownTool::new(name)),
        }
    }
}

impl UnknownTool {
    fn new(name: &str) -> Self {
        let names: Vec<&str> = TOOLS.iter().map(|tool| tool.name).collect();
        let hint = match names
            .iter()
            .find(|ours| strsim::osa_distance(ours, name) == 1)
        {
            Some(near) => format!("; did you mean `{near}`?"),
            None => format!("; use {} or, for MCP, server__tool", names.join(", ")),
        };
        Self {
            name: name.to_owned(),
            hint,
        }
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ToolName::BuiltIn(name) => f.write_str(name),
            ToolName::Mcp { server, tool } => {
                write!(f, "{server}__{}", tool.as_deref().unwrap_or("*"))
            }
        }
    }
}
