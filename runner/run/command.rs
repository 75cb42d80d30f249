//! Tool calls that come from a command and not from a job, under the same policy and journal.

use std::sync::Arc;

use super::execute::audit_calls;
use super::outcome::{Outcomes, advance};
use super::outside::add_all_skills;
use super::presence::Permit;
use super::{RunError, Runner};
use crate::catalog::Snapshot;
use crate::changes::{Audience, Draft};
use crate::gateway::Payer;
use crate::passes::{Author, NewPass, PassId, PassOptions, PassRecord, Work, Yield};
use crate::policy::{Level, Reason};
use crate::providers::Effort;
use crate::tools::{CallContext, ToolLimits, ToolName, Toolbox};

/// A toolbox for a command, to be handed back with [`Bench::submit`].
pub(crate) struct Bench {
    pub toolbox: Toolbox,
    pub payer: Payer,
    /// Why all of its changes must wait for approval, if they must.
    pub(super) hold: Option<Reason>,
    pass: PassId,
    level: Level,
}

impl Bench {
    /// `name` stands in for a job's in notes and reports. `offered: None` means the vault tools.
    pub(crate) fn new(
        runner: &Runner,
        name: &str,
        level: Level,
        offered: Option<Vec<ToolName>>,
        audience: Audience,
    ) -> Result<Self, RunError> {
        let snapshot = runner.catalog.refresh()?;
        Ok(Self::on(snapshot, runner, name, level, offered, audience))
    }

    /// For a caller that has just looked at the vault.
    pub(crate) fn on(
        snapshot: Arc<Snapshot>,
        runner: &Runner,
        name: &str,
        level: Level,
        offered: Option<Vec<ToolName>>,
        audience: Audience,
    ) -> Self {
        let draft = Draft::new(runner.vault.clone(), snapshot, runner.policy_at(level));
        let pass = PassId::new(runner.vault.now());
        let payer = Payer {
            run: pass.run(1),
            job: name.to_owned(),
            cap: runner.gateway.budget().run,
        };
        let limits = ToolLimits::from(&runner.config.effort.profile(Effort::default()));
        let finds_skills = offered.iter().flatten().any(ToolName::finds_skills);
        let now = runner
            .vault
            .now()
            .to_zoned_datetime(runner.config.timezone.clone());
        let context = CallContext { audience, now };
        let mut toolbox = Toolbox::new(
            runner.services(),
            payer.clone(),
            draft,
            offered,
            limits,
            context,
        );
        toolbox.reach_for_one_call(&runner.outside);
        if finds_skills {
            add_all_skills(runner, &mut toolbox);
        }
        Self {
            toolbox,
            payer,
            hold: None,
            pass,
            level,
        }
    }

    /// Logs the bench's decisions, and applies or queues its changes as a pass, if it has any.
    pub(crate) fn submit(self, runner: &Runner) -> Result<Option<PassRecord>, RunError> {
        let Self {
            toolbox,
            payer,
            hold,
            pass,
            level,
        } = self;
        audit_calls(runner, &payer, &toolbox)?;
        runner.calls.forget(&payer.run)?;
        let plan = match hold {
            Some(_) => toolbox.draft().plan().split(hold).1,
            None => toolbox.draft().plan(),
        };
        drop(toolbox);
        if plan.is_empty() {
            return Ok(None);
        }
        let runner = Outcomes::lock(runner)?;
        runner.reports.ensure_layout()?;
        let pass = NewPass {
            id: pass,
            author: Author {
                job_id: None,
                name: payer.job,
                level,
            },
            work: vec![Work::default()],
            options: PassOptions::default(),
        };
        runner.passes.record_command(
            &pass,
            &Yield {
                plan,
                ..Yield::default()
            },
        )?;
        advance(&runner, &pass.id, &Permit::Policy(runner.policy_at(level)))?;
        Ok(Some(runner.passes.get(&pass.id)?))
    }
}
