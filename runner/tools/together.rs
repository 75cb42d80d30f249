//! Runs several read-only calls at once, so that their waits for the network or a child overlap.

use futures::future::join_all;
use serde_json::Value;

use super::{Offer, Tool, ToolError, ToolOutput, Toolbox, evidence};

impl Toolbox {
    /// Whether calls of this tool leave the draft and the offered tools as they are.
    pub(crate) fn runs_together(name: &str) -> bool {
        Tool::named(name).is_some_and(|tool| {
            tool.offer == Offer::Reading || matches!(tool.name, "web_search" | "web_fetch")
        })
    }

    /// Makes calls for which [`Self::runs_together`] holds, and gives each result's text and images
    /// in order. Excerpts get the ids that calling one by one would give, whichever call ends first.
    pub(crate) async fn call_together(
        &mut self,
        calls: Vec<(&str, Value)>,
    ) -> Vec<Result<ToolOutput, ToolError>> {
        let readers: Vec<Toolbox> = calls.iter().map(|_| self.fork()).collect();
        let running =
            readers
                .into_iter()
                .zip(calls)
                .map(|(mut reader, (name, arguments))| async move {
                    let outcome = reader.call(name, arguments).await;
                    (reader, outcome)
                });
        let mut outcomes = Vec::new();
        for (reader, outcome) in join_all(running).await {
            let ids = self.absorb(reader);
            outcomes.push(outcome.map(|output| ToolOutput {
                value: Value::Null,
                text: evidence::renumbered(&output.text, &ids),
                ..output
            }));
        }
        outcomes
    }
}
