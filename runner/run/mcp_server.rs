//! One call of another agent over MCP. Each is a pass of its own, judged and journalled.

use std::sync::Arc;

use serde_json::Value;

use super::{Bench, RunError, Runner};
use crate::catalog::Snapshot;
use crate::changes::{Audience, Plan};
use crate::passes::{PassRecord, Stage};
use crate::policy::{Level, Policy, Reason};
use crate::providers::ToolSpec;
use crate::tools::{DRAW, TOOLS, ToolName, ToolOutput};

/// What notes and reports call the author of these changes.
const AUTHOR: &str = "MCP client";

/// An agent that is connected to `vaultrun mcp`.
pub(crate) struct McpClient {
    pub level: Level,
    offered: Vec<ToolName>,
    /// What it has changed without approval. `max-changes` counts this as one pass.
    applied: Plan,
}

impl McpClient {
    /// `offered: None` means all vault tools, also those that a job must name to keep its prompt short.
    pub(crate) fn new(level: Level, offered: Option<Vec<ToolName>>) -> Self {
        let vault_tools = TOOLS
            .iter()
            .filter(|tool| tool.offer.is_default() || tool.offer.writes())
            // It spends money, so it must be asked for.
            .filter(|tool| tool.name != DRAW);
        let offered = offered.unwrap_or_else(|| {
            vault_tools
                .map(|tool| ToolName::BuiltIn(tool.name))
                .collect()
        });
        Self {
            level,
            offered,
            applied: Plan::default(),
        }
    }

    /// Adds a call's changes to the session's, or says why they are too many.
    fn count(&mut self, allowed: Plan, policy: &Policy) -> Option<Reason> {
        let (kept, before) = (self.applied.changes.len(), self.applied.notes_changed());
        let moves = allowed
            .changes
            .iter()
            .any(|change| change.action.destination().is_some());
        self.applied.changes.extend(allowed.changes);
        let changed = self.applied.notes_changed();
        let hold = policy.too_many(changed);
        // Further edits of a note that is counted already would only take memory.
        if hold.is_some() || (changed == before && !moves) {
            self.applied.changes.truncate(kept);
        }
        hold
    }

    pub(crate) async fn tools(
        &self,
        runner: &Runner,
        snapshot: Arc<Snapshot>,
    ) -> Result<Vec<ToolSpec>, RunError> {
        let offered = Some(self.offered.clone());
        let toolbox = Bench::on(
            snapshot,
            runner,
            AUTHOR,
            self.level,
            offered,
            Audience::Model,
        )
        .toolbox;
        toolbox
            .list_mcp_tools()
            .await
            .map_err(|error| RunError::Refused(error.to_string()))?;
        Ok(toolbox.specs())
    }

    pub(crate) async fn call(
        &mut self,
        runner: &Arc<Runner>,
        snapshot: Arc<Snapshot>,
        name: &str,
        arguments: Value,
    ) -> Result<ToolOutput, RunError> {
        let (level, offered) = (self.level, Some(self.offered.clone()));
        let mut bench = runner
            .blocking(move |runner| {
                Ok(Bench::on(
                    snapshot,
                    runner,
                    AUTHOR,
                    level,
                    offered,
                    Audience::Model,
                ))
            })
            .await?;
        let called = bench.toolbox.call(name, arguments).await;
        let allowed = bench.toolbox.draft().plan().split(None).0;
        bench.hold = self.count(allowed, &runner.policy_at(level));
        let pass = runner.blocking(move |runner| bench.submit(runner)).await?;
        let mut output = called.map_err(|error| RunError::Refused(error.to_string()))?;
        if let Some(pass) = pass {
            output.text = format!("{}\n{}", output.text, outcome_for_client(runner, &pass)?);
        }
        Ok(output)
    }
}

fn outcome_for_client(runner: &Runner, pass: &PassRecord) -> Result<String, RunError> {
    let changes = runner.changes.of(&pass.id)?;
    if let Some(lost) = changes
        .iter()
        .find(|change| change.stage() == Stage::Conflict)
    {
        let cause = lost
            .remark
            .as_deref()
            .unwrap_or("the note changed meanwhile");
        return Err(RunError::Refused(format!(
            "{} was not applied: {cause}",
            lost.describe()
        )));
    }
    Ok(
        match runner
            .proposals
            .of_pass(&pass.id)?
            .into_iter()
            .find_map(|proposal| proposal.note)
        {
            Some(note) => {
                format!("Not applied yet: it waits for the owner's approval in {note}")
            }
            None if changes
                .iter()
                .all(|change| change.stage() == Stage::Applied) =>
            {
                format!("Applied. Run id: {}", pass.id)
            }
            None => "Not applied yet: the note is being written by somebody else.".to_owned(),
        },
    )
}
