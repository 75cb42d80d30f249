//! The MCP servers, and the key for web search. No notification is sent and no search is paid for.

use super::{Diagnosis, Finding};
use crate::jobs::Job;
use crate::providers::Key;
use crate::run::Runner;

pub(super) async fn examine(runner: &Runner, jobs: &[Job]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, tools) in runner.outside.servers.count_tools().await {
        let subject = format!("mcp:{name}");
        findings.push(match tools {
            Ok(tools) => Diagnosis::Ok.on(subject, format!("it answers; tools: {tools}")),
            Err(error) => Diagnosis::Failed.on(subject, error),
        });
    }
    let mut named = jobs
        .iter()
        .filter(|job| job.enabled)
        .flat_map(|job| job.tools.iter().flatten());
    if named.any(|tool| {
        tool.replace(['_', '-'], "")
            .eq_ignore_ascii_case("websearch")
    }) {
        let hidden = runner.gateway.providers().settings().key_variables();
        if let Err(problem) = Key::fetch(&runner.config.outside.web_search.key, &hidden).await {
            findings.push(Diagnosis::Failed.on("web-search", problem));
        }
    }
    findings
}
