//! The MCP tools that a job names, as `server__tool`.
//!
//! A conversation's tools cannot change once it has begun. So a large set is not listed at all:
//! `tool_search` gives a tool's schema, and `tool_call` calls it.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::parameters::{self, OfferedParameters};
use super::result;
use super::servers::{McpError, Server, Servers};
use crate::policy::OutsideCall;
use crate::providers::{ToolSpec, one_line};
use crate::tools::outside::Outgoing;
use crate::tools::{
    Arguments, Parameter, ToolError, ToolName, ToolOutput, ToolSource, Toolbox, data, parameter,
};

const CALL_TOOL: &str = "tool_call";
const CALL_PARAMETERS: &[Parameter] = &[
    Parameter::text("name", "").required(),
    Parameter::object("arguments", ""),
];
const MAX_LISTED_TOOLS: usize = 20;
const MAX_LISTED_BYTES: usize = 16_000;
const DESCRIPTION_CHARS: usize = 2_000;
/// The strictest provider's limit.
const MAX_NAME: usize = 64;

pub(in crate::tools) struct McpTools(Vec<Selection>);

/// What the job takes of one server.
struct Selection {
    server: Arc<Server>,
    /// `None` means all of its tools.
    wanted: Option<Vec<String>>,
    listed: OnceCell<Vec<ListedTool>>,
}

struct ListedTool {
    spec: ToolSpec,
    /// The server's own name for it.
    name: String,
    /// Parameters by the name that the model sees, and by the server's.
    renamed: Vec<(String, String)>,
    only_reads: bool,
}

#[derive(Deserialize)]
struct CallArgs {
    name: String,
    #[serde(default)]
    arguments: Value,
}

impl McpTools {
    /// `None` if `names` holds no tool of these servers.
    pub(crate) fn named(servers: &Servers, names: &[ToolName]) -> Option<Self> {
        let select = |server: &Arc<Server>| {
            let tools: Vec<Option<String>> = (names.iter())
                .filter_map(|name| match name {
                    ToolName::Mcp {
                        server: named,
                        tool,
                    } if named.eq_ignore_ascii_case(&server.name) => Some(tool.clone()),
                    _ => None,
                })
                .collect();
            (!tools.is_empty()).then(|| Selection {
                server: server.clone(),
                wanted: tools.into_iter().collect(),
                listed: OnceCell::new(),
            })
        };
        let selections: Vec<Selection> = servers.all().iter().filter_map(select).collect();
        (!selections.is_empty()).then_some(Self(selections))
    }

    pub(crate) async fn list(&self) -> Result<(), ToolError> {
        futures::future::try_join_all(self.0.iter().map(Selection::list))
            .await
            .map(drop)
    }

    pub(crate) fn all_specs(&self) -> Vec<ToolSpec> {
        self.listed().map(|tool| tool.spec.clone()).collect()
    }

    pub(crate) fn is_large(&self) -> bool {
        let bytes = self
            .listed()
            .map(|tool| tool.spec.description.len() + tool.spec.parameters.to_string().len());
        self.listed().count() > MAX_LISTED_TOOLS || bytes.sum::<usize>() > MAX_LISTED_BYTES
    }

    /// Whether the tools are known yet. A resumed run does not list them before it needs one.
    pub(crate) fn is_listed(&self) -> bool {
        self.0
            .iter()
            .all(|selection| selection.listed.initialized())
    }

    fn listed(&self) -> impl Iterator<Item = &ListedTool> {
        self.0
            .iter()
            .filter_map(|selection| selection.listed.get())
            .flatten()
    }

    fn selection_for(&self, name: &str) -> Option<&Selection> {
        let (server, _) = name.split_once("__")?;
        self.0.iter().find(|selection| {
            let own = &selection.server.name;
            own.eq_ignore_ascii_case(server) || offered_server(own).eq_ignore_ascii_case(server)
        })
    }

    async fn call_tool(
        &self,
        toolbox: &mut Toolbox,
        name: &str,
        arguments: Value,
    ) -> Result<ToolOutput, ToolError> {
        let unknown = || ToolError::Failed(format!("there is no tool `{name:.80}` here"));
        let selection = self.selection_for(name).ok_or_else(unknown)?;
        let tools = selection
            .list()
            .await
            .inspect_err(|error| _ = toolbox.notify(&error.to_string()))?;
        let written = name.split_once("__").unwrap_or_default().1;
        let exact = tools
            .iter()
            .find(|tool| tool.spec.name == name || tool.name == written);
        let tool = exact
            .or_else(|| tools.iter().find(|tool| tool.answers_to(written)))
            .ok_or_else(unknown)?;
        let mut arguments = match arguments {
            Value::Object(arguments) => arguments,
            Value::Null => Default::default(),
            _ => return Err(ToolError::failed("the arguments must be one JSON object")),
        };
        for (offered, own) in &tool.renamed {
            if let Some(value) = arguments.shift_remove(offered) {
                arguments.insert(own.clone(), value);
            }
        }
        let outgoing = Outgoing {
            tool: &tool.spec.name,
            arguments: arguments.clone().into(),
            target: OutsideCall::Mcp {
                server: selection.server.name.clone(),
                tool: tool.name.clone(),
            },
            only_reads: tool.only_reads,
        };
        let mut trouble = None;
        let calling = async {
            selection
                .server
                .call(&tool.name, arguments)
                .await
                .map_err(|error| match error {
                    McpError::Declined(said) => data::mark(&[("from", name)], &said),
                    broken => trouble.insert(broken.to_string()).clone(),
                })
        };
        let nth = toolbox.reach.made;
        let answer = toolbox.call_out(outgoing, calling).await;
        if let Some(trouble) = trouble {
            toolbox.notify(&trouble);
        }
        result::first_page(toolbox, &tool.spec.name, nth, &answer?)
    }
}

impl ToolSource for McpTools {
    fn specs(&self) -> Vec<ToolSpec> {
        if !self.is_large() {
            return self.all_specs();
        }
        let servers: Vec<&str> = self
            .0
            .iter()
            .map(|selection| selection.server.name.as_str())
            .collect();
        vec![ToolSpec {
            name: CALL_TOOL.to_owned(),
            description: format!(
                "Call a tool of {} that tool_search found.",
                servers.join(", ")
            ),
            parameters: parameter::schema(CALL_PARAMETERS),
        }]
    }

    fn has(&self, name: &str) -> bool {
        name == CALL_TOOL || self.selection_for(name).is_some()
    }

    fn call<'a>(
        &'a self,
        toolbox: &'a mut Toolbox,
        name: &'a str,
        arguments: Value,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
        Box::pin(async move {
            if name != CALL_TOOL {
                return self.call_tool(toolbox, name, arguments).await;
            }
            let args: CallArgs =
                Arguments::check(CALL_TOOL, CALL_PARAMETERS, arguments)?.parse()?;
            self.call_tool(toolbox, args.name.trim(), args.arguments)
                .await
        })
    }
}

impl Selection {
    async fn list(&self) -> Result<&Vec<ListedTool>, ToolError> {
        self.listed.get_or_try_init(|| self.ask_for_list()).await
    }

    async fn ask_for_list(&self) -> Result<Vec<ListedTool>, ToolError> {
        let server = &self.server.name;
        let mut tools: Vec<ListedTool> = Vec::new();
        for tool in self.server.tools().await.map_err(ToolError::failed)? {
            let OfferedParameters { schema, renamed } = parameters::offered(&tool.input_schema);
            let spec = ToolSpec {
                name: offered_name(server, &tool.name, &tools),
                description: one_line(
                    tool.description.as_deref().unwrap_or_default(),
                    DESCRIPTION_CHARS,
                ),
                parameters: schema,
            };
            let only_reads = tool
                .annotations
                .and_then(|hints| hints.read_only_hint)
                .unwrap_or(false);
            tools.push(ListedTool {
                spec,
                name: tool.name.into_owned(),
                renamed,
                only_reads,
            });
        }
        let Some(wanted) = &self.wanted else {
            return Ok(tools);
        };
        if let Some(missing) = wanted
            .iter()
            .find(|name| !tools.iter().any(|tool| tool.answers_to(name)))
        {
            let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
            return Err(ToolError::Failed(format!(
                "The MCP server `{server}` has no tool `{missing}`. Correct `allowed-tools`; it has {}",
                one_line(&names.join(", "), 1_000)
            )));
        }
        tools.retain(|tool| wanted.iter().any(|name| tool.answers_to(name)));
        Ok(tools)
    }
}

impl ListedTool {
    /// A template can only spell a name with underscores. A final `*` stands for any ending.
    fn answers_to(&self, written: &str) -> bool {
        let plain = |name: &str| {
            name.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "_")
        };
        match written.strip_suffix('*') {
            Some(start) => plain(&self.name).starts_with(&plain(start)),
            None => plain(&self.name) == plain(written),
        }
    }
}

/// Gemini wants a name to start with a letter or an underscore.
fn offered_server(server: &str) -> String {
    match server.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        true => server.to_owned(),
        false => format!("_{server}"),
    }
}

/// Within what every provider accepts. A name that had to be cut, or that clashes, gets a hash.
fn offered_name(server: &str, tool: &str, earlier: &[ListedTool]) -> String {
    let name = format!(
        "{}__{}",
        offered_server(server),
        tool.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
    );
    if name.len() <= MAX_NAME && earlier.iter().all(|other| other.spec.name != name) {
        return name;
    }
    format!(
        "{name:.55}_{:.8}",
        blake3::hash(tool.as_bytes()).to_hex().as_str()
    )
}
