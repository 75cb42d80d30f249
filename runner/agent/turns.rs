//! Drives a run from its transcript to its end, one move at a time.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::conversation::Conversation;
use super::transcript::{Ask, Event};
use super::{
    Assignment, End, Limit, Outcome, Transcripts, calls, closing, compaction, unless_stopped,
};
use crate::gateway::{Answer, Gateway, GatewayError};
use crate::providers::{ErrorKind, Request};
use crate::store::StoreError;
use crate::tools::Toolbox;

const CALL_TOGETHER: &str = " Make calls that need no result first together, in one turn.";

/// Starts the run, or goes on with it if `transcripts` has it. Nothing is applied: the changes are
/// left in the toolbox's draft.
pub(crate) async fn run(
    task: Assignment,
    toolbox: &mut Toolbox,
    gateway: &Gateway,
    transcripts: &Transcripts,
    stop: &CancellationToken,
) -> Outcome {
    let mut run = TurnLoop {
        lost_before: gateway.time_lost(&task.payer.run),
        task,
        toolbox,
        gateway,
        transcripts,
        conversation: Conversation::default(),
        resumed: Instant::now(),
        worked_before: Duration::ZERO,
        slowest_move: Duration::ZERO,
    };
    let end = run.drive(stop).await;
    // A call that never came back may have changed something.
    let has_result = run.conversation.has_result() || run.toolbox.unanswered_call().is_some();
    let end = match end {
        End::Limited(limit) if !has_result => End::Failed(limit.to_string()),
        end => end,
    };
    run.conversation.into_outcome(end)
}

pub(super) struct TurnLoop<'a> {
    pub(super) task: Assignment,
    toolbox: &'a mut Toolbox,
    pub(super) gateway: &'a Gateway,
    transcripts: &'a Transcripts,
    pub(super) conversation: Conversation,
    resumed: Instant,
    worked_before: Duration,
    /// What the gateway had lost for this run before it was resumed.
    lost_before: Duration,
    pub(super) slowest_move: Duration,
}

impl From<StoreError> for End {
    fn from(error: StoreError) -> Self {
        match error {
            // As after a crash, the run goes on from its transcript.
            StoreError::Restored => Self::Parked {
                cause: None,
                until: None,
                why: "the state database was restored from its copy".into(),
            },
            error => Self::Failed(error.to_string()),
        }
    }
}

impl TurnLoop<'_> {
    async fn drive(&mut self, stop: &CancellationToken) -> End {
        if let Err(end) = self.wait_for_transcripts().and_then(|()| self.begin()) {
            return end;
        }
        let shutdown = || End::Parked {
            cause: None,
            until: None,
            why: "the runner was stopped".into(),
        };
        loop {
            if let Some(end) = self.conversation.end.take() {
                return end;
            }
            if stop.is_cancelled() {
                return shutdown();
            }
            if !self.toolbox.vigil().rules_hold() {
                return End::Parked {
                    cause: None,
                    until: None,
                    why: super::RULES_CHANGED.into(),
                };
            }
            let began = self.worked();
            if self.time_left().is_zero() {
                return End::Limited(Limit::Time);
            }
            let (run, haste) = (self.task.payer.run.clone(), self.task.haste.clone());
            match unless_stopped(stop, &haste, self.gateway, &run, self.move_in_time()).await {
                Some(Ok(())) => {}
                Some(Err(end)) => return end,
                None => return shutdown(),
            }
            self.slowest_move = self.slowest_move.max(self.worked().saturating_sub(began));
        }
    }

    fn begin(&mut self) -> Result<(), End> {
        let saved = self.transcripts.load(&self.task.payer.run)?;
        let Some(checkpoint) = saved.checkpoint else {
            let tools = closing::offer(self.toolbox.specs());
            let prompt = std::mem::take(&mut self.task.prompt);
            let advice = if tools.is_empty() { "" } else { CALL_TOGETHER };
            return self.record(Event::Started {
                system: format!("{}\n\n{}{advice}", self.task.system, self.toolbox.today()),
                prompt,
                tools,
                needs_answer: self.task.needs_answer,
                needs_call: !self.task.needs_answer && self.toolbox.is_for_changing_its_note(),
            });
        };
        self.worked_before = saved.worked;
        saved
            .events
            .into_iter()
            .for_each(|event| self.conversation.apply(event));
        self.toolbox.restore(checkpoint).map_err(|error| {
            End::Failed(format!(
                "the run cannot go on from where it waited: {error}"
            ))
        })
    }

    /// Time that is lost to failed requests puts the deadline back.
    async fn move_in_time(&mut self) -> Result<(), End> {
        let (gateway, run) = (self.gateway, self.task.payer.run.clone());
        let (began, left, lost_before) =
            (Instant::now(), self.time_left(), gateway.time_lost(&run));
        let time_is_up = async {
            let allowed = || left.saturating_add(gateway.time_lost(&run) - lost_before);
            while let Some(rest) = allowed().checked_sub(began.elapsed()) {
                tokio::time::sleep(rest).await;
            }
        };
        tokio::select! {
            biased;
            moved = self.next_move() => return moved,
            () = time_is_up => {}
        }
        let explained = gateway.explain_silence(&self.task.payer).await;
        Err(explained.map_or_else(|wait| self.end_for(wait), |()| End::Limited(Limit::Time)))
    }

    /// A recording that cannot be transcribed just now is waited for, not left out.
    fn wait_for_transcripts(&self) -> Result<(), End> {
        let postponement = self.gateway.take_postponement(&self.task.payer.run);
        postponement.map_or(Ok(()), |wait| Err(self.end_for(wait)))
    }

    /// `Err` ends the run, or parks it.
    async fn next_move(&mut self) -> Result<(), End> {
        if !self.conversation.waiting.is_empty() {
            return self.run_calls().await;
        }
        if self.conversation.asking.is_none()
            && let Some(step) = self.next_reading_step()?
        {
            return self.record(step);
        }
        if let Some(moved) = self.try_session().await {
            return moved;
        }
        match self.conversation.asking {
            Some(ask) => self.send(ask).await,
            None => self.record(Event::Asking(self.decide()?)),
        }
    }

    pub(super) async fn run_calls(&mut self) -> Result<(), End> {
        if self.conversation.calls_made() == 0 {
            self.toolbox.draft().catch_up();
        }
        let outcomes = calls::run_next(&self.conversation, self.toolbox).await;
        self.wait_for_transcripts()?;
        let held = outcomes
            .iter()
            .find_map(|outcome| outcome.as_ref().err().cloned());
        self.record(Event::Ran(
            outcomes.into_iter().map_while(Result::ok).collect(),
        ))?;
        held.map_or(Ok(()), |call| Err(End::NeedsApproval(call)))
    }

    fn decide(&self) -> Result<Ask, End> {
        let conversation = &self.conversation;
        if self.turns_left() == 0 {
            return Err(conversation.out_of_turns());
        }
        if conversation.request.tools.is_empty() {
            return Ok(Ask::Work);
        }
        if self.turns_left() == 1 {
            return Ok(Ask::Answer(Limit::Turns));
        }
        if conversation.replies == 0 {
            return Ok(Ask::Work);
        }
        let window = self.window();
        Ok(if conversation.repeats.is_stuck() {
            Ask::Answer(Limit::Repetition)
        } else if self.time_left() < self.slowest_move * 2 {
            Ask::Answer(Limit::Time)
        } else if !self.can_afford_another_turn()? {
            Ask::Answer(Limit::Budget)
        } else if self.turns_left() > 2
            && compaction::is_due(
                conversation.tokens(),
                conversation.tokens_since_opening(),
                window,
            )
        {
            Ask::Summary {
                room: compaction::room_in(window),
            }
        } else {
            Ask::Work
        })
    }

    async fn send(&mut self, ask: Ask) -> Result<(), End> {
        let (payer, models, request) = (&self.task.payer, self.gateway_models(), self.request(ask));
        let answer = if self.task.batch || self.gateway.awaits_batch(&payer.run)? {
            self.gateway.chat_in_batch(payer, models, &request).await
        } else {
            self.gateway.chat(payer, models, &request).await
        };
        match answer {
            Ok(Answer {
                reply,
                model,
                shrunk_by,
                ..
            }) => {
                let (stop, usage) = (reply.stop.clone(), reply.usage);
                self.record(Event::Replied {
                    turn: Box::new(reply.into_turn(model)),
                    stop,
                    usage,
                    shrunk_by,
                })
            }
            Err(GatewayError::Provider(error))
                if error.kind == ErrorKind::ContextFull && self.conversation.replies > 0 =>
            {
                let smaller = self
                    .after_overflow(ask)
                    .ok_or(End::Limited(Limit::Context))?;
                self.record(Event::Asking(smaller))
            }
            Err(error) => {
                let is_too_long = matches!(&error, GatewayError::Provider(error) if error.kind == ErrorKind::ContextFull);
                match is_too_long
                    .then(|| self.smaller_part())
                    .transpose()?
                    .flatten()
                {
                    Some(smaller) => self.record(Event::Asking(smaller)),
                    None => self.fall_back(models.len(), error),
                }
            }
        }
    }

    pub(super) fn end_for(&self, error: GatewayError) -> End {
        match error {
            GatewayError::Waiting { cause, until, why } => End::Parked {
                cause: Some(cause),
                until: Some(until),
                why,
            },
            GatewayError::RunCap { .. } if self.conversation.replies > 0 => {
                End::Limited(Limit::Budget)
            }
            GatewayError::RunCap { cap, spent, needed } if self.conversation.model.is_none() => {
                End::Infeasible(format!(
                    "the run's budget of {cap} is too small: it has spent {spent}, and its first request \
                     could cost {needed}. Raise {}",
                    self.budgets_below(spent + needed)
                ))
            }
            GatewayError::Provider(ref cause)
                if cause.kind == ErrorKind::ContextFull && self.conversation.model.is_none() =>
            {
                End::Infeasible(error.to_string())
            }
            GatewayError::Store(error) => error.into(),
            error => End::Failed(error.to_string()),
        }
    }

    /// The window turned out smaller than we knew, so summarise, from ever less text if need be.
    fn after_overflow(&self, ask: Ask) -> Option<Ask> {
        const SMALLEST_DIGEST: usize = 2_000;
        let room = match ask {
            Ask::Work if self.conversation.tokens_since_opening() > 0 => {
                compaction::room_in(self.conversation.tokens())
            }
            Ask::Summary { room } => room / 2,
            Ask::Work | Ask::Answer(_) | Ask::Part(_) => return None,
        };
        (room >= SMALLEST_DIGEST && self.turns_left() > 1).then_some(Ask::Summary { room })
    }

    fn request(&self, ask: Ask) -> Request {
        let limits = &self.task.limits;
        let work = Request {
            max_output: limits.max_output,
            reasoning: limits.reasoning,
            temperature: limits.temperature,
            answer_only: matches!(ask, Ask::Answer(_)),
            // A hash, because the job's name is none of the provider's business.
            cache_key: Some(blake3::hash(self.task.payer.job.as_bytes()).to_hex()[..16].to_owned()),
            ..self.conversation.request.clone()
        };
        self.conversation.cut_offs.allow_for(match ask {
            Ask::Summary { room } => compaction::summary_request(&work, room),
            Ask::Part(portions) => Request {
                max_output: portions.max_output,
                cache_key: None,
                ..work
            },
            Ask::Work | Ask::Answer(_) => work,
        })
    }

    /// The effort level's context, stretched for a long prompt, within the model's own window.
    fn window(&self) -> u64 {
        let opening = self
            .conversation
            .tokens()
            .saturating_sub(self.conversation.tokens_since_opening());
        let wanted = u64::from(self.task.limits.context).max(opening * 2);
        let known = self
            .conversation
            .model
            .as_ref()
            .and_then(|model| self.known_window(model));
        known.map_or(wanted, |known| wanted.min(known))
    }

    fn can_afford_another_turn(&self) -> Result<bool, StoreError> {
        let Some(model) = &self.conversation.model else {
            return Ok(true);
        };
        self.gateway
            .has_room_after(&self.task.payer, model, &self.request(Ask::Work))
    }

    pub(super) fn record(&mut self, event: Event) -> Result<(), End> {
        let checkpoint = matches!(event, Event::Started { .. } | Event::Ran(_))
            .then(|| self.toolbox.checkpoint());
        self.transcripts.append(
            &self.task.payer.run,
            &event,
            self.worked(),
            checkpoint.as_ref(),
        )?;
        self.conversation.apply(event);
        Ok(())
    }

    pub(super) fn turns_left(&self) -> u32 {
        self.task
            .limits
            .turns
            .saturating_sub(self.conversation.replies)
    }

    fn worked(&self) -> Duration {
        let lost = self.gateway.time_lost(&self.task.payer.run) - self.lost_before;
        self.worked_before + self.resumed.elapsed().saturating_sub(lost)
    }

    pub(super) fn time_left(&self) -> Duration {
        self.task.limits.timeout.saturating_sub(self.worked())
    }
}
