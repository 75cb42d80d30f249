//! What a toolbox can reach beyond the vault's notes: the web, calendars, MCP servers and skills.

mod calls;
mod gate;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Mutex;

pub(crate) use calls::{Calls, HeldCall};
pub(super) use gate::{Attempt, Outgoing};

use super::mcp::{self, McpTools, Servers};
use super::skill::SkillSet;
use super::{Calendars, Tool, ToolError, ToolName, Toolbox, Web, skill, tool_search};
use crate::config::OutsideSettings;
use crate::providers::{ToolSpec, own_program};

/// Shared by the runs of a process. Nothing is started or contacted until a call needs it.
#[derive(Clone)]
pub struct Outside {
    pub web: Web,
    pub(crate) servers: Servers,
    pub(crate) calendars: Calendars,
}

impl Outside {
    pub(crate) fn new(settings: &OutsideSettings) -> Self {
        Self {
            web: Web::new(settings.web_search.clone(), Default::default(), own_program),
            servers: Servers::new(&settings.mcp),
            calendars: Calendars::new(&settings.calendars),
        }
    }
}

/// One run's part of it.
#[derive(Clone, Default)]
pub(super) struct Reach {
    pub web: Web,
    pub calendars: Calendars,
    pub mcp: Option<Arc<McpTools>>,
    pub skills: Option<Arc<SkillSet>>,
    pub dry_run: bool,
    /// Calls so far that may have changed something. It tells a call made again from a resumed one.
    pub made: u32,
    /// Whether such a call has worked.
    pub has_changed: bool,
    pub held: Vec<HeldCall>,
    /// A lock for each distinct call, shared with the forks that make calls at once.
    pub turns: Arc<Mutex<HashMap<String, Arc<Mutex<()>>>>>,
    /// What to tell the owner if the call that is out never comes back.
    pub unanswered: Option<String>,
    /// No later call could ask for another page.
    pub is_single_call: bool,
}

impl Toolbox {
    /// Connects the web and MCP tools that the job names. In a `dry_run` no call waits for approval,
    /// and none is made that could change anything.
    pub(crate) fn reach(&mut self, outside: &Outside, dry_run: bool) {
        (self.reach.web, self.reach.dry_run) = (outside.web.clone(), dry_run);
        self.reach.calendars = outside.calendars.clone();
        if let Some(tools) =
            McpTools::named(&outside.servers, self.named.as_deref().unwrap_or_default())
        {
            let tools = Arc::new(tools);
            self.add_source(tools.clone());
            self.reach.mcp = Some(tools);
        }
    }

    /// For a command, whose toolbox lasts for one call. It gets an MCP result whole.
    pub(crate) fn reach_for_one_call(&mut self, outside: &Outside) {
        self.reach(outside, false);
        self.reach.is_single_call = true;
    }

    /// Says so if a time limit or a stop cut a call off that may have changed something.
    pub(crate) fn unanswered_call(&self) -> Option<&String> {
        self.reach.unanswered.as_ref()
    }

    /// The names by which [`Self::call`] knows the job's MCP tools, listed in the prompt or not.
    pub(crate) fn mcp_tool_names(&self) -> Vec<String> {
        let specs = self.reach.mcp.iter().flat_map(|tools| tools.all_specs());
        specs.map(|spec| spec.name).collect()
    }

    pub(crate) fn add_skills(&mut self, skills: SkillSet) {
        self.reach.skills = Some(Arc::new(skills));
    }

    /// Asks the job's MCP servers for their tools, so that [`Self::specs`] has them.
    pub(crate) async fn list_mcp_tools(&self) -> Result<(), ToolError> {
        match &self.reach.mcp {
            Some(tools) => tools.list().await,
            None => Ok(()),
        }
    }

    /// The calls that were answered with [`ToolError::NeedsApproval`].
    pub(crate) fn held_calls(&self) -> &[HeldCall] {
        &self.reach.held
    }

    /// Whether a tool is offered although `allowed-tools` does not name it.
    pub(super) fn needs(&self, tool: &Tool) -> bool {
        let skills = self.reach.skills.as_deref();
        if tool.name == skill::TOOL.name {
            return skills.is_some_and(SkillSet::has_more_to_load);
        }
        if tool.name == mcp::result::TOOL.name {
            return self.reach.mcp.is_some() && !self.reach.is_single_call;
        }
        tool.name == tool_search::TOOL.name
            && (self
                .reach
                .mcp
                .as_deref()
                .is_some_and(|tools| tools.is_large() || !tools.is_listed())
                || skills.is_some_and(SkillSet::is_large))
    }

    pub(super) fn spec_of(&self, tool: &Tool) -> ToolSpec {
        let mut spec = tool.spec();
        if let Some(skills) = self
            .reach
            .skills
            .as_ref()
            .filter(|_| tool.name == skill::TOOL.name)
        {
            spec.description += &skills.listing();
        }
        spec
    }
}

impl ToolName {
    /// Whether a job with this tool lets its model choose among all skills.
    pub(crate) fn finds_skills(&self) -> bool {
        [skill::TOOL.name, tool_search::TOOL.name]
            .map(Self::BuiltIn)
            .contains(self)
    }
}
