//! Rules such as `edit(Inbox/**)`, `web_fetch(*.wikipedia.org)` and `mcp:github:*`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Glob, GlobError};
use crate::vault::VaultPath;

/// What a change does to a path, whichever tool made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Read,
    Create,
    Edit,
    Move,
    Delete,
}

/// A call that leaves the vault. It displays as the rule that matches just such calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutsideCall {
    WebSearch,
    WebFetch { host: String },
    Mcp { server: String, tool: String },
}

/// The `allow`, `ask` and `deny` lists of a job or the config.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
}

/// One entry of a rule list: the changes or calls that it is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    written: String,
    target: RuleTarget,
}

/// Hosts, servers and tools are lower-case patterns in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
enum RuleTarget {
    Paths(Effect, Glob),
    WebSearch,
    WebFetch { host: String },
    Mcp { server: String, tool: String },
}

/// Why text is not a rule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    #[error(
        "{0:?} is not a rule; write read, create, edit, move or delete with a folder, as in \
         edit(Inbox/**), or web_search, web_fetch(HOST) or mcp:SERVER:TOOL"
    )]
    Unknown(String),
    #[error("{0:?} lacks its closing parenthesis")]
    Unclosed(String),
    #[error("{0:?} must name a host alone, in ASCII, as in web_fetch(*.wikipedia.org)")]
    NotAHost(String),
    #[error("{0:?} lists several paths; write one rule for each, or {{A,B}} for alternatives")]
    SeveralPaths(String),
    #[error("{0:?} holds several rules; put commas between them")]
    SeveralRules(String),
    #[error("in the rule {rule:?}, {source}")]
    Glob { rule: String, source: GlobError },
}

impl Rule {
    /// The rule's pattern, if it is about this effect.
    pub(super) fn glob(&self, wanted: Effect) -> Option<&Glob> {
        match &self.target {
            RuleTarget::Paths(effect, glob) if *effect == wanted => Some(glob),
            _ => None,
        }
    }

    pub(super) fn paths(&self) -> Option<&Glob> {
        match &self.target {
            RuleTarget::Paths(_, glob) => Some(glob),
            _ => None,
        }
    }

    /// Its pattern, if it is about files that are there already.
    pub(crate) fn existing_files(&self) -> Option<&Glob> {
        match &self.target {
            RuleTarget::Paths(effect, glob) if *effect != Effect::Create => Some(glob),
            _ => None,
        }
    }

    /// Its server pattern, if it is an MCP rule that fits none of `servers`.
    pub(crate) fn unknown_server<'a>(
        &self,
        mut servers: impl Iterator<Item = &'a String>,
    ) -> Option<&str> {
        match &self.target {
            RuleTarget::Mcp { server, .. }
                if server != "*" && !servers.any(|known| fits(server, known)) =>
            {
                Some(server)
            }
            _ => None,
        }
    }

    pub(super) fn covers(&self, effect: Effect, path: &VaultPath) -> bool {
        self.glob(effect).is_some_and(|glob| glob.covers(path))
    }

    pub(super) fn matches_call(&self, call: &OutsideCall) -> bool {
        match (&self.target, call) {
            (RuleTarget::WebSearch, OutsideCall::WebSearch) => true,
            (RuleTarget::WebFetch { host: pattern }, OutsideCall::WebFetch { host }) => {
                let host = host.trim_end_matches('.');
                fits(pattern, host)
                    || pattern
                        .strip_prefix("*.")
                        .is_some_and(|bare| fits(bare, host))
            }
            (
                RuleTarget::Mcp {
                    server: servers,
                    tool: tools,
                },
                OutsideCall::Mcp { server, tool },
            ) => fits(servers, server) && fits(&underscored(tools), &underscored(tool)),
            _ => false,
        }
    }
}

/// Models, templates and `allowed-tools` all know `issues.delete` as `issues_delete`.
fn underscored(tool: &str) -> String {
    tool.replace(|c: char| !c.is_alphanumeric() && c != '*', "_")
}

fn fits(pattern: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    let Some((first, after)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, last) = after.rsplit_once('*').unwrap_or(("", after));
    name.strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last))
        .and_then(|rest| {
            middle
                .split('*')
                .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        })
        .is_some()
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let written = text.trim().to_owned();
        let target = parse_target(&written)?;
        Ok(Self { written, target })
    }
}

/// Whether text after a `)` goes on like ` delete(`, and not like the rest of a folder's name.
fn opens_a_rule(text: &str) -> bool {
    let name = text
        .trim_start_matches([',', ';', ' ', '-'])
        .split_once('(')
        .map(|(name, _)| name);
    name.is_some_and(|name| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    })
}

fn parse_target(rule: &str) -> Result<RuleTarget, RuleError> {
    let unknown = || RuleError::Unknown(rule.to_owned());
    if let Some(rest) = rule.to_lowercase().strip_prefix("mcp:") {
        let (server, tool) = rest.split_once(':').unwrap_or((rest, "*"));
        let (server, tool) = (server.trim().to_owned(), tool.trim().to_owned());
        if server.is_empty() || tool.is_empty() || rest.contains(['(', ',']) {
            return Err(unknown());
        }
        if rest.contains(" mcp:") {
            return Err(RuleError::SeveralRules(rule.to_owned()));
        }
        return Ok(RuleTarget::Mcp { server, tool });
    }
    let (name, argument) = match rule.split_once('(') {
        Some((name, rest)) => {
            let inside = rest
                .strip_suffix(')')
                .ok_or_else(|| RuleError::Unclosed(rule.to_owned()))?;
            (name, unquoted(inside.trim()))
        }
        None => (rule, "*"),
    };
    if argument.split(')').skip(1).any(opens_a_rule) {
        return Err(RuleError::SeveralRules(rule.to_owned()));
    }
    let effect = match name.replace(['-', '_', ' '], "").to_lowercase().as_str() {
        "read" => Effect::Read,
        "create" => Effect::Create,
        "edit" => Effect::Edit,
        "move" => Effect::Move,
        "delete" => Effect::Delete,
        "websearch" if argument == "*" => return Ok(RuleTarget::WebSearch),
        "webfetch" => return parse_host(rule, argument),
        _ => return Err(unknown()),
    };
    // Read as one pattern, `deny: read(A/**, B/**)` would protect neither folder.
    if argument.contains("*,") && !argument.contains('{') {
        return Err(RuleError::SeveralPaths(rule.to_owned()));
    }
    let glob = Glob::parse(if argument == "*" { "**" } else { argument });
    glob.map(|glob| RuleTarget::Paths(effect, glob))
        .map_err(|source| RuleError::Glob {
            rule: rule.to_owned(),
            source,
        })
}

fn unquoted(text: &str) -> &str {
    ['"', '\'']
        .iter()
        .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

fn parse_host(rule: &str, argument: &str) -> Result<RuleTarget, RuleError> {
    let host = argument.strip_prefix("domain:").unwrap_or(argument);
    let is_ipv6 = host.starts_with('[') && host.ends_with(']');
    let is_name = host
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "*.-_".contains(c));
    if host.is_empty() || !(is_name || is_ipv6) {
        return Err(RuleError::NotAHost(rule.to_owned()));
    }
    Ok(RuleTarget::WebFetch {
        host: host.trim_end_matches('.').to_lowercase(),
    })
}

impl TryFrom<String> for Rule {
    type Error = RuleError;

    fn try_from(text: String) -> Result<Self, RuleError> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.written
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Create => "create",
            Self::Edit => "edit",
            Self::Move => "move",
            Self::Delete => "delete",
        })
    }
}

impl fmt::Display for OutsideCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WebSearch => f.write_str("web_search"),
            Self::WebFetch { host } => write!(f, "web_fetch({host})"),
            Self::Mcp { server, tool } => write!(f, "mcp:{server}:{tool}"),
        }
    }
}
