//! The one way out for web and MCP calls: judge, log, record, and only then call.
//!
//! A call is stored as sent before it leaves, and its result before the run sees it. So a resumed
//! run gets the stored result or hears that it was lost, and never repeats a call that may change
//! something or that was approved once.

use serde_json::Value;

use super::calls::{Calls, Fate, HeldCall};
use crate::changes::audit::{self, Decided};
use crate::policy::{Decision, OutsideCall, Reason, Verdict};
use crate::providers::one_line;
use crate::store::StoreError;
use crate::tools::{ToolError, Toolbox};

/// Nobody can check more than this in an approval note.
const MAX_HELD_BYTES: usize = 100_000;
/// The store could not read back a question that holds JSON near the parser's own limit of 128.
const MAX_HELD_DEPTH: usize = 64;
const AUDITED_CHARS: usize = 2_000;

/// A call that is about to leave.
pub(in crate::tools) struct Outgoing<'a> {
    pub tool: &'a str,
    pub arguments: Value,
    pub target: OutsideCall,
    /// Whether it is known to change nothing.
    pub only_reads: bool,
}

pub(in crate::tools) type Attempt = Result<Value, String>;

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        Self::failed(error)
    }
}

impl Toolbox {
    /// Runs `make` if the call is allowed or approved, and has not been made. The web gives one
    /// answer to the same question throughout a run; an MCP server is asked afresh each time.
    pub(in crate::tools) async fn call_out(
        &mut self,
        outgoing: Outgoing<'_>,
        make: impl Future<Output = Attempt>,
    ) -> Result<Value, ToolError> {
        let Outgoing {
            tool,
            arguments,
            target,
            only_reads,
        } = outgoing;
        let is_mcp = matches!(target, OutsideCall::Mcp { .. });
        let verdict = self.view().policy().judge_call(&target);
        let call = HeldCall {
            is_always_asked: !matches!(verdict.reason, Reason::Level(_)),
            tool: tool.to_owned(),
            arguments,
            target,
            nth: if is_mcp { self.reach.made } else { 0 },
        };
        let (calls, run) = (Calls::open(&self.services.store)?, self.payer.run.clone());
        // Two parts of one page may be asked for at once. The second then finds the first's result.
        let turn = self
            .reach
            .turns
            .lock()
            .await
            .entry(call.identity())
            .or_default()
            .clone();
        let _turn = turn.lock().await;
        let fate = calls.fate(&run, &call)?;
        let outcome = match fate {
            Some(Fate::Answered(value)) => Ok(value),
            Some(Fate::Failed(cause)) => Err(cause),
            Some(Fate::Sent) if is_mcp || verdict.decision != Decision::Allow => {
                self.notify(&lost(tool));
                Err(lost(tool))
            }
            fate => {
                self.admit(&call, verdict, fate, only_reads)?;
                calls.record(&run, &call, &Fate::Sent)?;
                self.reach.unanswered = (!only_reads).then(|| lost(tool));
                let outcome = make.await;
                self.reach.unanswered = None;
                outcome
            }
        };
        match &outcome {
            Ok(value) => calls.record(&run, &call, &Fate::Answered(value.clone()))?,
            Err(cause) if is_mcp => calls.record(&run, &call, &Fate::Failed(cause.clone()))?,
            Err(_) => calls.clear(&run, &call)?,
        }
        self.reach.made += u32::from(is_mcp);
        self.reach.has_changed |= !only_reads && outcome.is_ok();
        outcome.map_err(match only_reads {
            true => ToolError::Failed,
            false => ToolError::FailedOutside,
        })
    }

    fn admit(
        &mut self,
        call: &HeldCall,
        verdict: Verdict,
        fate: Option<Fate>,
        only_reads: bool,
    ) -> Result<(), ToolError> {
        let refused = |cause: &str| Verdict::deny(Reason::OffLimits(cause.to_owned()));
        let verdict = match (verdict.decision, fate) {
            (Decision::Deny, _) => verdict,
            (_, Some(Fate::Rejected)) => refused("the owner rejected it"),
            (decision, _) if self.reach.dry_run && (decision == Decision::Ask || !only_reads) => {
                self.notify(&format!("The dry run left out a call of `{}`.", call.tool));
                refused("this is a dry run")
            }
            (Decision::Allow, _) => verdict,
            (Decision::Ask, Some(Fate::Approved)) => Verdict::allow(Reason::Approved),
            (Decision::Ask, _) if call.arguments.to_string().len() > MAX_HELD_BYTES => refused(
                "it needs approval, and arguments of over 100 kB are too long to show the owner",
            ),
            (Decision::Ask, _) if depth(&call.arguments) > MAX_HELD_DEPTH => refused(
                "it needs approval, and its arguments are nested too deeply to show the owner",
            ),
            (Decision::Ask, _) => verdict,
        };
        self.log_call(&call.target, &call.arguments, &verdict)?;
        match verdict.decision {
            Decision::Allow => Ok(()),
            Decision::Deny => Err(not_made(&verdict)),
            Decision::Ask => {
                self.reach.held.push(call.clone());
                Err(ToolError::NeedsApproval(call.target.clone()))
            }
        }
    }

    /// Logs a call that no rule can allow, and gives its error.
    pub(in crate::tools) fn refuse_call(
        &self,
        target: &OutsideCall,
        arguments: &Value,
        cause: impl ToString,
    ) -> ToolError {
        let verdict = Verdict::deny(Reason::OffLimits(cause.to_string()));
        self.log_call(target, arguments, &verdict)
            .map_or_else(ToolError::from, |()| not_made(&verdict))
    }

    /// At once and not with the run's other decisions, so that a crash hides no call.
    pub(in crate::tools) fn log_call(
        &self,
        target: &OutsideCall,
        arguments: &Value,
        verdict: &Verdict,
    ) -> Result<(), StoreError> {
        let (effect, sent) = match target {
            OutsideCall::WebSearch => ("web_search".to_owned(), &arguments["query"]),
            OutsideCall::WebFetch { .. } => ("web_fetch".to_owned(), &arguments["url"]),
            OutsideCall::Mcp { .. } => (target.to_string(), arguments),
        };
        let sent = sent
            .as_str()
            .map_or_else(|| sent.to_string(), str::to_owned);
        let decided = Decided::new(effect, one_line(&sent, AUDITED_CHARS), verdict.clone());
        audit::record(
            &self.services.store,
            &self.payer.run,
            &self.payer.job,
            &[decided],
            self.services.gateway.now(),
        )
    }
}

fn lost(tool: &str) -> String {
    format!(
        "The run stopped during a call of `{tool}`, which may or may not have taken effect. It was not made again."
    )
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn not_made(verdict: &Verdict) -> ToolError {
    ToolError::Failed(format!(
        "the call was refused, because {}. Go on without it.",
        verdict.reason
    ))
}
