//! Fits a run's prompt to the model's window and the run's budget: whole, in parts, or not at all.

use super::reading::{PartReading, Portions};
use super::transcript::{Ask, Event};
use super::turns::TurnLoop;
use super::{End, Limit};
use crate::gateway::Money;
use crate::providers::{ModelRef, Request};
use crate::store::StoreError;

/// On the high side for English, like [`crate::providers::RequestSize::rough_tokens`].
const BYTES_PER_TOKEN: usize = 3;
const USUAL_BYTES_PER_TOKEN: usize = 4;
/// A CLI does not tell its window. None has a smaller one.
const CLI_WINDOW: u64 = 128_000;
/// What a provider's instructions on tools, and each picture, add to a request's worst case.
const TOOLS_WORST_CASE: u64 = 1_000;
const PICTURE_WORST_CASE: u64 = 6_000;
/// The bytes of the answer that money is kept for.
const USUAL_ANSWER: usize = 2_000;
/// What the request for notes adds to a part, in bytes.
const INSTRUCTION: usize = 400;
const SMALLEST_PART: usize = 1_500;
const SHORTEST_NOTES: usize = 300;
/// How often the parts and their notes are halved in search of a plan that the budget allows.
const HALVINGS: u32 = 6;
/// Each round leaves a quarter of the text at most, unless the model ignores the length asked of it.
const MOST_ROUNDS: u32 = 8;

impl Portions {
    /// `None` if the parts would be too small to be worth a request.
    pub(super) fn halved(self) -> Option<Self> {
        (self.part / 2 >= SMALLEST_PART).then(|| Self {
            part: self.part / 2,
            notes: (self.notes / 2).max(SHORTEST_NOTES),
            ..self
        })
    }
}

impl TurnLoop<'_> {
    /// The next step of reading in parts. `None` once the prompt can be sent as it stands.
    pub(super) fn next_reading_step(&self) -> Result<Option<Event>, End> {
        let conversation = &self.conversation;
        let Some(reading) = &conversation.reading else {
            let portions = match conversation.replies {
                0 => self.portions(usize::MAX)?,
                _ => None,
            };
            return Ok(portions.map(|portions| Event::Asking(Ask::Part(portions))));
        };
        let limit = if self.time_left() < self.slowest_move * 3 {
            Some(Limit::Time)
        } else {
            (!self.can_afford_part(reading)?).then_some(Limit::Budget)
        };
        Ok(Some(match limit {
            Some(limit) if reading.unread_sources().is_some() => Event::StoppedReading(limit),
            _ => Event::Asking(Ask::Part(reading.portions)),
        }))
    }

    /// What to ask instead, when the provider has found the opening prompt or a part of it too long.
    pub(super) fn smaller_part(&self) -> Result<Option<Ask>, End> {
        let portions = match &self.conversation.reading {
            Some(reading) => reading.portions.halved(),
            None => self.portions(bytes_of(&self.conversation.request) / 2)?,
        };
        Ok(portions.map(Ask::Part))
    }

    /// The model's window in tokens, if the config or the catalogue tells it.
    pub(super) fn known_window(&self, model: &ModelRef) -> Option<u64> {
        let endpoint = self.gateway.providers().endpoint(&model.provider).ok()?;
        (self.gateway.context_window(model)).or(endpoint.api.is_cli().then_some(CLI_WINDOW))
    }

    /// For the first model that can do the job at all. No request may have more than `most` bytes.
    fn portions(&self, most: usize) -> Result<Option<Portions>, End> {
        let (left, mut refusal) = (self.money_left()?, None);
        for model in &self.task.models {
            match self.portions_for(model, most, left) {
                Ok(Some(_)) if self.conversation.rounds_read >= MOST_ROUNDS => {
                    return Err(End::Limited(Limit::Context));
                }
                Ok(portions) => return Ok(portions),
                Err(cause) => refusal = refusal.or(Some(cause)),
            }
        }
        refusal.map_or(Ok(None), |cause| Err(End::Infeasible(cause)))
    }

    /// `None` sends the prompt whole. The error is the cause and the next step.
    fn portions_for(
        &self,
        model: &ModelRef,
        most: usize,
        left: Money,
    ) -> Result<Option<Portions>, String> {
        let (request, limits) = (&self.conversation.request, &self.task.limits);
        let known = self.known_window(model);
        let window = known.unwrap_or(limits.context.into()) as usize;
        let reply = (limits.max_output as usize).min(window / 4);
        let room = ((window - reply) * BYTES_PER_TOKEN).min(most);
        // A model with tools needs room for their results as well.
        let opening_room = room
            - if request.tools.is_empty() {
                0
            } else {
                room / 8
            };
        let size = bytes_of(request);
        let whole = self.reserved(model, request, 0);
        if size <= opening_room && whole + self.likely(model, 0, USUAL_ANSWER) <= left {
            return Ok(None);
        }

        let mut portions = Portions {
            kept: room.min(size) / 8,
            part: 0,
            notes: 0,
            max_output: reply as u32,
        };
        let reading = PartReading::of(request, portions);
        let (data, job) = (reading.unread_bytes(), reading.with_notes());
        let repeated = Request {
            tools: Vec::new(),
            ..job.clone()
        };
        let repeated = repeated.size().text_bytes as usize + INSTRUCTION;
        let largest_part = room.saturating_sub(repeated).min(data);
        let notes_room = opening_room.saturating_sub(bytes_of(&job));
        if largest_part < SMALLEST_PART || notes_room < 2 * SHORTEST_NOTES {
            // Our count errs high, so only what surely cannot fit is kept from the provider.
            let tokens = request.size().text_bytes as usize / USUAL_BYTES_PER_TOKEN;
            return match known {
                Some(window) if tokens as u64 > window => Err(format!(
                    "the prompt has about {tokens} tokens and the window of {model} holds {window}, too few \
                     even to read it in parts. Shorten the job's text, give it fewer tools, or use a model \
                     with a larger window"
                )),
                _ => Ok(None),
            };
        }

        let mut cheapest = whole;
        for halving in 0..=HALVINGS {
            portions.part = (largest_part >> halving).max(SMALLEST_PART);
            let count = data.div_ceil(portions.part);
            portions.notes = (((notes_room * 2 / 3).min(data / 6) >> halving) / count)
                .min(portions.part / 4)
                .min(reply * USUAL_BYTES_PER_TOKEN / 2)
                .max(SHORTEST_NOTES);
            let notes = count * portions.notes;
            let read_again = if notes > notes_room { notes * 4 / 3 } else { 0 };
            let all_parts = self.likely(
                model,
                data + read_again + count * repeated,
                notes + read_again / 4,
            );
            // Each request must find room for its worst case, and the last two find the least.
            let last_part = self.reserved(model, &Request::default(), portions.part + repeated)
                - self.likely(model, portions.part, portions.notes);
            let answer = self.reserved(model, &job, notes.min(notes_room))
                + self.likely(model, 0, USUAL_ANSWER);
            let needed = all_parts + last_part.max(answer);
            if needed <= left {
                return Ok(Some(portions));
            }
            cheapest = if halving == 0 {
                needed
            } else {
                cheapest.min(needed)
            };
        }
        if size <= opening_room && whole <= left {
            return Ok(None);
        }
        let other_way = match self.gateway.estimate(model, 0, 0).priced {
            true => "use a cheaper model",
            false => "set the model's price, which is only guessed, under `prices`",
        };
        Err(format!(
            "reading {} KB with {model} needs a budget of about {cheapest}, and the run has {left}. Raise \
             {}, {other_way}, or give the job less to read",
            data.div_ceil(1000),
            self.budgets_below(self.cap() - left + cheapest)
        ))
    }

    /// Names the settings that keep a run from spending `needed`.
    pub(super) fn budgets_below(&self, needed: Money) -> &'static str {
        let in_job = self.task.job_budget.is_some_and(|budget| budget < needed);
        match (in_job, self.gateway.budget().run < needed) {
            (true, true) => "`budget` in the job and `budget.run` in the config",
            (true, false) => "`budget` in the job",
            (false, _) => "`budget.run` in the config",
        }
    }

    fn cap(&self) -> Money {
        self.task.payer.cap.min(self.gateway.budget().run)
    }

    /// Whether the run can pay for the next part, and still for an answer.
    fn can_afford_part(&self, reading: &PartReading) -> Result<bool, StoreError> {
        let Some(model) = &self.conversation.model else {
            return Ok(true);
        };
        let (part, notes) = (reading.next_request(), reading.portions.notes);
        let answer = self.likely(model, bytes_of(&part), notes + USUAL_ANSWER)
            + self.reserved(model, &reading.with_notes(), notes);
        let part = self.reserved(model, &part, 0) + self.likely(model, 0, notes);
        Ok(part.max(answer) <= self.money_left()?)
    }

    fn money_left(&self) -> Result<Money, StoreError> {
        Ok(self.cap() - self.gateway.spent_by_run(&self.task.payer.run)?.cost)
    }

    /// What the gateway sets aside for `request` with `more` bytes, and the shortest reply.
    fn reserved(&self, model: &ModelRef, request: &Request, more: usize) -> Money {
        let size = request.size();
        let tools = u64::from(!request.tools.is_empty()) * TOOLS_WORST_CASE;
        let bytes = (size.text_bytes + size.images * PICTURE_WORST_CASE + tools) as usize + more;
        self.as_billed(model, self.gateway.least_first_request(model, false, bytes))
    }

    /// The usual cost of so many bytes in and out.
    fn likely(&self, model: &ModelRef, input: usize, output: usize) -> Money {
        let output = (output / USUAL_BYTES_PER_TOKEN) as u64;
        self.as_billed(
            model,
            self.gateway.estimate(model, input as u64, output).cost,
        )
    }

    /// A batch costs half, and a CLI keeps to the budget by itself.
    fn as_billed(&self, model: &ModelRef, cost: Money) -> Money {
        if self.cli(model).is_some() {
            Money::ZERO
        } else if self.task.batch && self.gateway.providers().supports_batch(model) {
            cost.scaled(1, 2)
        } else {
            cost
        }
    }
}

/// How much of the window a request takes, as bytes of text.
fn bytes_of(request: &Request) -> usize {
    request.size().rough_tokens() as usize * BYTES_PER_TOKEN
}
