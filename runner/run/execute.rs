//! One run: render the job's template, let the model work, and draft the output.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::approvals::ask_about_calls;
use super::check::{models, no_model, offered_tools, template_tools};
use super::fill::Setting;
use super::halt::{Halt, conclude_turns, failed, parked, unattachable};
use super::output::Target;
use super::outside::add_skills;
use super::retelling::retell;
use super::speech::NO_SPEAKER;
use super::template::{Audience, Rendered, TemplateScope};
use super::{RunError, Runner, house_rules, idleness, output, prompt};
use crate::agent::{self, Assignment, Limits};
use crate::catalog::NoteId;
use crate::changes::{Draft, Exposure, View, audit};
use crate::config::Problem;
use crate::gateway::{GatewayError, Payer};
use crate::jobs::{Errand, Job, Requests};
use crate::passes::{Ending, Parked, PassRecord, RunResult, Subject, Work, Yield};
use crate::policy::Policy;
use crate::providers::{EffortProfile, ModelRef, Part};
use crate::store::StoreError;
use crate::tools::{CallContext, ToolLimits, Toolbox};
use crate::vault::VaultPath;

/// A longer `input` is material to work on, which may be read in parts, and no instruction.
const LONGEST_INSTRUCTION: usize = 8_000;

pub(super) struct Run {
    pub runner: Arc<Runner>,
    pub job: Arc<Job>,
    pub policy: Arc<Policy>,
    pub pass: Arc<PassRecord>,
    pub number: usize,
    pub work: Work,
    pub stop: CancellationToken,
    pub haste: CancellationToken,
}

pub(super) enum Progress {
    Ended(Box<Yield>),
    Parked(Parked),
}

impl Run {
    /// A run reads files and waits for the database, so it gets a thread of its own.
    pub(super) async fn execute(self) -> Result<Progress, RunError> {
        let runtime = tokio::runtime::Handle::current();
        match tokio::task::spawn_blocking(move || runtime.block_on(self.progress())).await {
            Err(crash) if crash.is_panic() => std::panic::resume_unwind(crash.into_panic()),
            ended => ended?,
        }
    }

    async fn progress(self) -> Result<Progress, RunError> {
        if self.stop.is_cancelled() {
            return Ok(Progress::Parked(Parked::interrupted(
                self.runner.vault.now(),
            )));
        }
        let draft = Draft::new(
            self.runner.vault.clone(),
            self.runner.catalog.recent(),
            self.policy.clone(),
        );
        let toolbox = self.toolbox(draft);
        let mut worked = match self.pass.options.errand {
            Some(Errand::Backtest) => self.backtest().await.map(Yield::from),
            _ => self.work_with(&toolbox).await,
        };
        // A prompt or a template fails if its recording cannot be transcribed just now.
        if let Some(GatewayError::Waiting { cause, until, why }) =
            self.runner.gateway.take_postponement(&self.payer().run)
        {
            worked = Err(parked(Some(cause), until, why));
        }
        let progress = match worked {
            Ok(left) => Progress::Ended(Box::new(left)),
            Err(Halt::Ended(result)) => Progress::Ended(Box::new((*result).into())),
            Err(Halt::Parked(parked)) => Progress::Parked(parked),
            Err(Halt::Asks) => {
                let (pass, run, calls) = (
                    self.pass.clone(),
                    self.number,
                    toolbox.lock().await.held_calls().to_vec(),
                );
                Progress::Parked(
                    self.runner
                        .blocking(move |runner| ask_about_calls(runner, &pass, run, calls))
                        .await?,
                )
            }
            Err(Halt::Error(error)) => return Err(error),
        };
        let toolbox = toolbox.lock().await;
        audit_calls(&self.runner, &self.payer(), &toolbox)?;
        for notice in toolbox.notices().iter().chain(toolbox.unanswered_call()) {
            self.runner.passes.add_notice(&self.pass.id, notice)?;
        }
        Ok(progress)
    }

    pub(super) fn toolbox(&self, draft: Draft) -> Arc<tokio::sync::Mutex<Toolbox>> {
        // A job whose tools cannot be parsed is broken and never gets here; it would have none.
        let offered = offered_tools(&self.job).unwrap_or(Some(Vec::new()));
        let limits = ToolLimits::from(&self.profile());
        let mut toolbox = Toolbox::new(
            self.runner.services(),
            self.payer(),
            draft,
            offered,
            limits,
            self.context(),
        );
        toolbox.template_tools = template_tools(&self.job).unwrap_or_default();
        toolbox.reach(&self.runner.outside, self.pass.options.dry_run);
        Arc::new(tokio::sync::Mutex::new(toolbox))
    }

    pub(super) async fn work_with(
        &self,
        shared: &Arc<tokio::sync::Mutex<Toolbox>>,
    ) -> Result<Yield, Halt> {
        let Self { runner, job, .. } = self;
        let began = Instant::now();
        let models = models(job, &runner.config);
        if models.is_some_and(<[_]>::is_empty) && job.fill.is_none() {
            return Err(failed(no_model(job.line_of("model")).in_file(&job.path)));
        }
        let view = shared.lock().await.draft().view();
        let notes = self.notes(&view)?;
        let note = self.work.subject.single().and(notes.first().cloned());
        shared.lock().await.about = note.clone();
        let is_resumed = runner.transcripts.has(&self.payer().run)?;
        let skills = self
            .equip(&notes, is_resumed, &mut *shared.lock().await)
            .await?;
        let retold = retell(runner, job, &self.work, &view)?.ok_or_else(|| {
            failed("Its input draws on a note that is private now, so it was not sent. Run it again with another")
        })?;
        if let Some(notice) = retold.notice {
            shared.lock().await.notify(notice);
        }
        let scope = TemplateScope {
            toolbox: shared.clone(),
            dates: view.dates().clone(),
            now: self.context().now,
            job: job.name.clone(),
            note,
            notes: notes.clone(),
            input: retold.input,
            input_is_data: job.after.is_some()
                || self.work.was_posted
                || (self.work.input.as_ref())
                    .is_some_and(|input| input.len() > LONGEST_INSTRUCTION),
            last_run: retold.last_run,
            memory: Arc::new(retold.memory),
            files: runner.catalog.snapshot().entries().len(),
        };
        let setting = Setting {
            scope: &scope,
            revision: retold.revision.as_deref(),
            began,
        };
        if self.pass.options.errand == Some(Errand::SetUp) {
            let result = self.set_up(setting).await?;
            let plan = shared.lock().await.draft().plan();
            return Ok(Yield {
                plan,
                ..result.into()
            });
        }
        // The target comes first, so that a mistake in it costs nothing.
        let target = match &job.output {
            Some(output) => Some(
                (self
                    .in_time(began, "`output`", Target::render(output, &scope))
                    .await?)
                    .map_err(|error| {
                        failed(error.problem(job.line_of("output")).in_file(&job.path))
                    })?,
            ),
            None => None,
        };
        if let Some(cause) = target.as_ref().and_then(|target| target.refusal(&view)) {
            let problem = Problem::new(job.line_of("output"), cause, "Choose another note");
            return Err(failed(problem.in_file(&job.path)));
        }
        let audio = target.as_ref().and_then(Target::as_audio);
        if audio.is_some() && runner.config.speech.is_none() {
            return Err(failed(NO_SPEAKER));
        }
        let revision = retold.revision.as_deref();
        let mut result = match (&job.fill, job.requests) {
            (Some(fill), _) => self.fill(fill, setting).await?,
            (None, Requests::Ignored) => {
                self.answer(&scope, &skills, revision, is_resumed, began)
                    .await?
            }
            _ => {
                self.answer_requests(&scope, &skills, revision, is_resumed, began)
                    .await?
            }
        };
        let toolbox = &mut *shared.lock().await;
        let view = toolbox.draft().view();
        result.answer = view.unmask(&result.answer);
        let is_idle =
            result.model.is_none() && result.answer.is_empty() && toolbox.draft().plan().is_empty();
        if let Some(path) = view.first_missed().filter(|_| is_idle) {
            return Err(failed(format!(
                "It did nothing, and {path}, which it looked for, is private. Change `private` or `deny`, or switch the job off"
            )));
        }
        let shown = BTreeSet::from_iter(&notes);
        let is_withheld = |id: &NoteId| {
            (view.snapshot().by_id(*id)).is_some_and(|entry| !shown.contains(&entry.path))
        };
        let withheld = self
            .work
            .subject
            .notes()
            .iter()
            .map(|note| note.id)
            .filter(is_withheld);
        result.unread = BTreeSet::from_iter(withheld.chain(result.unread))
            .into_iter()
            .collect();
        let mut delivery = None;
        if let Some(audio) = audio.filter(|_| !result.answer.is_empty()) {
            self.speak_into(audio, &mut result, toolbox, began).await?;
        } else if let Some((output, target)) = job
            .output
            .as_ref()
            .zip(target)
            .filter(|_| !result.answer.is_empty())
        {
            let wanted = target.delivery(output, &result.answer, &toolbox.draft().view());
            match output::deliver(runner, &wanted, toolbox.draft_mut(), &mut result)? {
                Ok(true) => {}
                Ok(false) => delivery = Some(wanted).filter(|_| !self.pass.options.dry_run),
                Err(cause) => {
                    result.ending = Ending::Failed(format!(
                        "The answer could not go to {}: {cause}",
                        wanted.path
                    ));
                    return Err(Halt::Ended(result.into()));
                }
            }
        }
        let (mut plan, mut exposure) = (toolbox.draft().plan(), retold.exposure);
        // The template's half, such as removing the tag that asked for the work, would hide the failure.
        if result.is_idle_by_fault() && !job.delivers_answer() {
            plan.changes.clear();
        }
        let subjects = notes
            .iter()
            .filter_map(|path| Some(view.snapshot().exact(path)?.id));
        let awaited = delivery.iter().map(|delivery| delivery.path.clone());
        let awaited = awaited.filter(|path| !view.policy().hides(path));
        exposure.absorb(Exposure::of_notes(subjects, awaited.collect()));
        exposure.absorb(scope.memory.used().exposure.clone());
        Ok(Yield {
            is_pushed: job.notify
                && !self.pass.options.dry_run
                && !result.answer.trim().is_empty()
                && runner.notifier.takes_content(),
            exposure: Some(exposure.with_run(&view, &plan, is_resumed)),
            result,
            plan,
            delivery,
        })
    }

    /// What the model makes of the job's template, or without one the template itself.
    pub(super) async fn answer(
        &self,
        scope: &TemplateScope,
        skills: &str,
        revision: Option<&str>,
        is_resumed: bool,
        began: Instant,
    ) -> Result<RunResult, Halt> {
        let Self { runner, job, .. } = self;
        let Some(models) = models(job, &runner.config) else {
            return Ok(RunResult {
                answer: self.render(scope, Audience::Owner, began).await?.text,
                ..RunResult::default()
            });
        };
        // A resumed run has its prompt in its transcript, and its template's changes in its draft.
        if is_resumed {
            let toolbox = &mut *scope.toolbox.lock().await;
            return self
                .converse(models, skills, Vec::new(), began, toolbox)
                .await;
        }
        let rendered = self.render(scope, Audience::Model, began).await?;
        // A template whose conditions leave no prompt has found that there is nothing to do.
        if rendered.text.is_empty() && job.body.contains("{%") && scope.input.is_none() {
            return Ok(RunResult::default());
        }
        let toolbox = &mut *scope.toolbox.lock().await;
        let prompt = prompt::assemble(job, rendered, scope, revision.map(str::to_owned), toolbox);
        let prompt = self
            .in_time(began, "reading the notes", prompt)
            .await?
            .map_err(unattachable)?;
        // The conversation on the request before is dropped only now, so that a stop cannot lose its answer.
        if job.requests != Requests::Ignored {
            runner.transcripts.forget(&self.payer().run)?;
        }
        self.converse(models, skills, prompt, began, toolbox).await
    }

    /// Gives the skills for the system prompt. A server that cannot list its tools costs no request.
    async fn equip(
        &self,
        notes: &[VaultPath],
        is_resumed: bool,
        toolbox: &mut Toolbox,
    ) -> Result<String, Halt> {
        if !is_resumed {
            let listed = self
                .stop
                .run_until_cancelled(toolbox.list_mcp_tools())
                .await;
            listed
                .ok_or_else(|| Halt::Parked(Parked::interrupted(self.runner.vault.now())))?
                .map_err(failed)?;
        }
        add_skills(&self.runner, &self.job, notes, &self.work, toolbox).map_err(failed)
    }

    /// Where the notes that this run is about are now. One may have become private since the last look.
    fn notes(&self, view: &View) -> Result<Vec<VaultPath>, Halt> {
        let notes = self.work.subject.notes().iter();
        let entries = notes.filter_map(|note| view.snapshot().by_id(note.id));
        let (private, visible): (Vec<_>, Vec<_>) = entries.partition(|entry| view.hides_now(entry));
        let was_asked_for = self.work.was_named || self.work.revision.is_some();
        match (
            &self.work.subject,
            private.first().filter(|_| was_asked_for),
        ) {
            (Subject::Note(_), Some(entry)) => Err(failed(format!(
                "{} is private, so this job cannot read it. Choose another note, or change `private` or `deny`",
                entry.path
            ))),
            (Subject::Note(_) | Subject::Notes(_), _) if visible.is_empty() => {
                Err(Halt::Ended(RunResult::ended(Ending::Moot).into()))
            }
            _ => Ok(visible
                .into_iter()
                .map(|entry| view.follow(&entry.path).clone())
                .collect()),
        }
    }

    /// Ends `work` with the run's time, or at a stop. `what` names it for the owner.
    pub(super) async fn in_time<T>(
        &self,
        began: Instant,
        what: &str,
        work: impl Future<Output = T>,
    ) -> Result<T, Halt> {
        let timed = tokio::time::timeout(self.time_left(began), work);
        let (gateway, run) = (&self.runner.gateway, self.payer().run);
        match agent::unless_stopped(&self.stop, &self.haste, gateway, &run, timed).await {
            Some(Ok(done)) => Ok(done),
            Some(Err(_)) => Err(failed(format!(
                "{what} ran out of time; raise the job's `timeout`"
            ))),
            None => Err(Halt::Parked(Parked::interrupted(self.runner.vault.now()))),
        }
    }

    fn time_left(&self, began: Instant) -> Duration {
        self.limits().timeout.saturating_sub(began.elapsed())
    }

    pub(super) async fn render(
        &self,
        scope: &TemplateScope,
        audience: Audience,
        began: Instant,
    ) -> Result<Rendered, Halt> {
        let rendering = scope.render(&self.job.body, audience);
        let rendered = self.in_time(began, "the template", rendering).await?;
        let mut rendered = rendered
            .map_err(|error| failed(error.problem(self.job.body_line).in_file(&self.job.path)))?;
        if !self.pass.options.dry_run {
            // A placeholder means nothing to a later run.
            let view = scope.toolbox.lock().await.draft().view();
            let mut written = scope.memory.used().written.clone();
            for text in written.values_mut().flat_map(crate::markdown::texts_in) {
                *text = view.unmask(text);
            }
            (self.runner.memories).draft(&self.pass.id, self.number, &written)?;
        }
        if self
            .job
            .is_only_title(&rendered.text, audience == Audience::Model)
        {
            rendered.text.clear();
        }
        Ok(rendered)
    }

    async fn converse(
        &self,
        models: &[ModelRef],
        skills: &str,
        prompt: Vec<Part>,
        began: Instant,
        toolbox: &mut Toolbox,
    ) -> Result<RunResult, Halt> {
        let runner = &self.runner;
        let task = Assignment {
            payer: self.payer(),
            models: models.to_vec(),
            system: runner.reports.system_prompt()?
                + &house_rules::for_prompt(runner, toolbox)
                + skills,
            prompt,
            limits: Limits {
                timeout: self.time_left(began),
                ..self.limits()
            },
            job_budget: self.job.budget,
            needs_answer: self.job.delivers_answer(),
            batch: self.job.batch,
            haste: self.haste.clone(),
        };
        let outcome = agent::run(
            task,
            toolbox,
            &runner.gateway,
            &runner.transcripts,
            &self.stop,
        )
        .await;
        let idleness = idleness::of(&outcome, &self.job, toolbox);
        let result = conclude_turns(outcome, &self.work.subject, toolbox)?;
        Ok(RunResult { idleness, ..result })
    }

    fn context(&self) -> CallContext {
        let config = &self.runner.config;
        let zone = self.job.zone(&config.timezone).clone();
        // Work that starts on a later day still belongs to the day, week and month that it was for.
        let day = |at| zone.to_datetime(at).date();
        let past = (self.work.as_of).filter(|at| day(*at) < day(self.pass.started));
        CallContext {
            audience: models(&self.job, config).map_or(Audience::Owner, |_| Audience::Model),
            now: past.unwrap_or(self.pass.started).to_zoned_datetime(zone),
        }
    }

    pub(super) fn payer(&self) -> Payer {
        let cap = self.job.budget.unwrap_or(self.runner.gateway.budget().run);
        Payer {
            run: self.pass.id.run(self.number),
            job: self.job.name.clone(),
            cap,
        }
    }

    fn profile(&self) -> EffortProfile {
        self.runner.config.effort.profile(self.job.effort)
    }

    pub(super) fn limits(&self) -> Limits {
        let (config, usual) = (&self.runner.config, Limits::from(self.profile()));
        Limits {
            turns: self
                .job
                .max_turns
                .or(config.max_turns)
                .unwrap_or(usual.turns),
            timeout: self.job.timeout.or(config.timeout).unwrap_or(usual.timeout),
            ..usual
        }
    }
}

/// Logs refusals. Changes are logged later, since a limit may still queue them.
pub(super) fn audit_calls(
    runner: &Runner,
    payer: &Payer,
    toolbox: &Toolbox,
) -> Result<(), StoreError> {
    let decisions = toolbox.draft().other_decisions();
    audit::record(
        &runner.store,
        &payer.run,
        &payer.job,
        &decisions,
        runner.vault.now(),
    )
}
