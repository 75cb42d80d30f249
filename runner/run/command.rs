//! Tool calls that come from a command and not from a job, under the same policy and journal.

use jiff::Timestamp;

use super::passes::{self, Author, runs::Yield};
use super::{PassId, PassOptions, PassRecord, RunError, Runner, Work};
use crate::changes::{Audience, Draft};
use crate::gateway::Payer;
use crate::policy::{Level, Reason};
use crate::providers::Effort;
use crate::tools::{CallContext, ToolLimits, ToolName, Toolbox};

/// A toolbox for a command, to be handed back with [`Runner::submit`].
pub struct Bench {
    pub toolbox: Toolbox,
    pub payer: Payer,
    /// Why all of its changes must wait for approval, if they must.
    pub(super) hold: Option<Reason>,
    pass: PassId,
    level: Level,
}

impl Runner {
    /// `name` stands in for a job's in notes and reports. `offered: None` means the vault tools.
    pub fn bench(
        &self,
        name: &str,
        level: Level,
        offered: Option<Vec<ToolName>>,
        audience: Audience,
    ) -> Result<Bench, RunError> {
        let draft = Draft::new(
            self.vault.clone(),
            self.catalog.refresh()?,
            self.policy_at(level),
        );
        let pass = PassId::new(Timestamp::now());
        let payer = Payer {
            run: pass.run(1),
            job: name.to_owned(),
            cap: self.gateway.budget().run,
        };
        let limits = ToolLimits::from(&self.config.effort.profile(Effort::default()));
        let finds_skills = offered.iter().flatten().any(ToolName::finds_skills);
        let now = self
            .vault
            .now()
            .to_zoned_datetime(self.config.timezone.clone());
        let context = CallContext { audience, now };
        let mut toolbox = Toolbox::new(
            self.services(),
            payer.clone(),
            draft,
            offered,
            limits,
            context,
        );
        toolbox.reach_for_one_call(&self.outside);
        if finds_skills {
            self.add_all_skills(&mut toolbox);
        }
        Ok(Bench {
            toolbox,
            payer,
            hold: None,
            pass,
            level,
        })
    }

    /// Logs the bench's decisions, and applies or queues its changes as a pass, if it has any.
    pub fn submit(&self, bench: Bench) -> Result<Option<PassRecord>, RunError> {
        let Bench {
            toolbox,
            payer,
            hold,
            pass,
            level,
        } = bench;
        self.audit_calls(&payer, &toolbox)?;
        self.calls.forget(&payer.run)?;
        let plan = match hold {
            Some(_) => toolbox.draft().plan().split(hold).1,
            None => toolbox.draft().plan(),
        };
        if plan.is_empty() {
            return Ok(None);
        }
        let lock = self.outcome_lock()?;
        self.reports.ensure_layout()?;
        self.store.write(|db| {
            let author = Author {
                job_id: None,
                name: &payer.job,
                level,
            };
            passes::insert_as(
                db,
                &pass,
                &author,
                &[Work::default()],
                PassOptions::default(),
                Timestamp::now(),
            )?;
            passes::runs::end(
                db,
                &pass,
                1,
                &Yield {
                    plan,
                    ..Yield::default()
                },
            )?;
            // No job drives this pass, so after a crash it is seen to as a finished one.
            db.execute(
                "UPDATE passes SET finished = started, stale = 1 WHERE id = ?",
                [&pass],
            )
        })?;
        self.advance(&lock, &pass, Some(&self.policy_at(level)))
            .map(Some)
    }
}
