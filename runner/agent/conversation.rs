//! The state of a run, as a pure function of its transcript.

use std::collections::{BTreeSet, VecDeque};

use super::cut_offs::{self, CutOffs};
use super::failed_writes::FailedWrites;
use super::reading::{PartReading, Portions};
use super::repeats::Repeats;
use super::transcript::{Ask, CallKind, Event, Ran};
use super::{End, Limit, Outcome, TraceStep, closing, compaction, echo, silence};
use crate::gateway::Cap;
use crate::providers::{
    Message, ModelRef, Request, RequestSize, Stop, ToolCall, Turn, Usage, one_line,
    without_data_tags,
};

pub(super) const ANSWER_NOW: &str =
    "No more tool calls are possible. Give your final answer now, and say what is left undone.";
/// Unusable replies that a run puts up with.
const GARBLED_REPLIES: u32 = 2;
const TRACE_CHARS: usize = 200;

#[derive(Default)]
pub(super) struct Conversation {
    /// System prompt, tools and messages, as the model will next see them.
    pub(super) request: Request,
    /// The request that was decided on and has had no reply.
    pub(super) asking: Option<Ask>,
    pub(super) replies: u32,
    pub(super) repeats: Repeats,
    pub(super) model: Option<ModelRef>,
    pub(super) end: Option<End>,
    /// Calls of the last turn that have no result yet.
    pub(super) waiting: VecDeque<ToolCall>,
    /// Set while a long prompt is read in parts. `request` then asks for notes on one.
    pub(super) reading: Option<PartReading>,
    pub(super) rounds_read: u32,
    pub(super) cut_offs: CutOffs,
    /// The limit that left the reading incomplete, and the files that it concerns.
    stopped_by: Option<Limit>,
    unread: BTreeSet<String>,
    /// The files that notes were taken on.
    noted: BTreeSet<String>,
    /// How many replies in a row have given notes that were cut off.
    cut_notes: u32,
    needs_answer: bool,
    needs_call: bool,
    /// What it answered before any call, though the job needs one.
    talk: Option<String>,
    only_talked: bool,
    /// The answer that came with the waiting calls, for as long as all goes as the model expected.
    closing: Option<String>,
    /// Whether any call has worked. `None` before the first.
    any_call_worked: Option<bool>,
    cut_summaries: u32,
    /// The last reply was empty, and was asked for again.
    was_empty: bool,
    failed_writes: FailedWrites,
    /// Tokens by the provider's count, and how many of the messages that covers.
    measured: Option<(u64, usize)>,
    /// How many messages the conversation began with, or began again with after compaction.
    opening: usize,
    only_repeats: bool,
    garbled: u32,
    changes: Vec<String>,
    answer: String,
    steps: Vec<TraceStep>,
}

impl Conversation {
    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::Started {
                system,
                prompt,
                tools,
                needs_answer,
                needs_call,
            } => {
                (self.needs_answer, self.needs_call) = (needs_answer, needs_call);
                self.request = Request {
                    system,
                    tools,
                    messages: vec![Message::User(prompt)],
                    ..Request::default()
                };
                self.opening = 1;
            }
            Event::Asking(ask) => {
                match ask {
                    Ask::Answer(_) => self.request.tell(ANSWER_NOW),
                    Ask::Part(portions) => self.ask_for_notes(portions),
                    Ask::Work | Ask::Summary { .. } => {}
                }
                self.asking = Some(ask);
            }
            Event::Replied {
                turn,
                stop,
                usage,
                shrunk_by,
            } => {
                // A CLI goes on after a closing call.
                self.end = None;
                self.replies += u32::from(self.reading.is_none());
                self.model = Some(turn.model.clone());
                // More room is no remedy where it is the budget that took it away.
                let is_cut_off =
                    stop == Stop::Truncated && turn.text.trim().is_empty() && shrunk_by.is_none();
                self.cut_offs.note(is_cut_off);
                if is_cut_off {
                    return self.take_cut_off(&turn.model);
                }
                match self.asking.take() {
                    Some(Ask::Summary { room }) => self.take_summary(*turn, &stop, shrunk_by, room),
                    Some(Ask::Answer(limit)) => self.take_last_reply(*turn, stop, limit),
                    Some(Ask::Part(portions)) => self.take_notes(*turn, stop, shrunk_by, portions),
                    Some(Ask::Work) | None => self.take_reply(*turn, stop, usage, shrunk_by),
                }
            }
            Event::Ran(results) => results.into_iter().for_each(|ran| self.take_result(ran)),
            Event::StoppedReading(limit) => {
                self.stopped_by = Some(limit);
                let left = (self.reading.as_ref().and_then(PartReading::unread_sources))
                    .unwrap_or_default();
                self.finish_reading();
                self.request.tell(&format!(
                    "{} more files of this job could not be read in this run. Say so in your answer.",
                    left.len()
                ));
                self.unread.extend(left);
            }
        }
    }

    fn ask_for_notes(&mut self, portions: Portions) {
        let reading =
            (self.reading).get_or_insert_with(|| PartReading::of(&self.request, portions));
        reading.portions = portions;
        self.request = reading.next_request();
    }

    fn take_notes(&mut self, turn: Turn, stop: Stop, shrunk_by: Option<Cap>, portions: Portions) {
        let has_notes = !turn.text.trim().is_empty();
        let stop = match stop {
            Stop::Finished if has_notes => {
                self.cut_notes = 0;
                return self.keep_notes(&turn.text);
            }
            Stop::Truncated if has_notes => return self.take_cut_notes(&turn.text, shrunk_by),
            Stop::Finished | Stop::ToolCalls | Stop::Paused => {
                Stop::Garbled("it wrote no notes on a part of the input".into())
            }
            stop => stop,
        };
        self.take_reply(turn, stop, None, shrunk_by);
        self.asking = Some(Ask::Part(portions));
    }

    /// Leaves the part to be asked for again, smaller and with more room. Where that is no help, the
    /// notes are kept for what they are worth, and their files count as unread.
    fn take_cut_notes(&mut self, notes: &str, shrunk_by: Option<Cap>) {
        let Some(reading) = &mut self.reading else {
            return;
        };
        self.steps.push(TraceStep::NotesCutOff);
        self.cut_notes += 1;
        if shrunk_by.is_none() && self.cut_notes <= cut_offs::RETRIES {
            reading.portions = reading.portions.halved().unwrap_or(reading.portions);
            return self.cut_offs.make_room();
        }
        self.stopped_by = Some(shrunk_by.map_or(Limit::Output, |_| Limit::Budget));
        // Notes on notes may be about any of the files.
        match self.rounds_read {
            0 => self.unread.extend(reading.next_sources()),
            _ => self.unread.extend(self.noted.iter().cloned()),
        }
        self.keep_notes(notes);
    }

    fn keep_notes(&mut self, notes: &str) {
        let Some(reading) = &mut self.reading else {
            return;
        };
        self.noted.extend(reading.next_sources());
        reading.advance(notes.trim());
        self.garbled = 0;
        if reading.is_done() {
            self.finish_reading();
        }
    }

    fn finish_reading(&mut self) {
        if let Some(reading) = self.reading.take() {
            self.request = reading.with_notes();
            self.rounds_read += 1;
            self.steps
                .push(TraceStep::ReadInParts(reading.parts_read()));
        }
    }

    fn take_reply(&mut self, turn: Turn, stop: Stop, usage: Option<Usage>, shrunk_by: Option<Cap>) {
        let lacks_answer =
            turn.text.trim().is_empty() && (self.needs_answer || self.changes.is_empty());
        let is_only_talk = self.needs_call && self.any_call_worked.is_none();
        let end = match self.unless_echo(stop, &turn.text) {
            Stop::ToolCalls | Stop::Paused => {
                self.closing = closing::answer_with(&turn.calls)
                    .filter(|answer| !echo::is_echo(answer, &self.request));
                self.was_empty = false;
                if !turn.text.trim().is_empty() {
                    self.steps
                        .push(TraceStep::Remark(one_line(&turn.text, TRACE_CHARS)));
                }
                self.waiting = turn.calls.clone().into();
                self.only_repeats = true;
                self.request.messages.push(Message::Assistant(turn));
                self.measured =
                    usage.map(|usage| (usage.prompt() + usage.output, self.request.messages.len()));
                return;
            }
            Stop::Garbled(why) if self.garbled < GARBLED_REPLIES => {
                self.garbled += 1;
                let why = one_line(&why, TRACE_CHARS);
                self.request.tell(&format!(
                    "Your last reply could not be used: {why}. Try again."
                ));
                return self.steps.push(TraceStep::Unusable(why));
            }
            Stop::Garbled(reason) => End::Failed(format!(
                "{} kept giving unusable replies ({reason}); try another model",
                turn.model
            )),
            Stop::Refused(reason) => refusal(&turn.model, &reason),
            Stop::Truncated if shrunk_by.is_some() => End::Limited(Limit::Budget),
            Stop::Truncated => End::Limited(Limit::Output),
            Stop::Finished if lacks_answer && self.was_empty => silence::failure(&turn.model),
            Stop::Finished if lacks_answer => {
                self.was_empty = true;
                self.steps.push(TraceStep::EmptyReply);
                // Even with no turn left, or a job of one turn could not mean to be silent.
                self.asking = Some(Ask::Work);
                return self.request.tell(&silence::ask_again());
            }
            Stop::Finished if is_only_talk => return self.take_talk(turn),
            Stop::Finished => self.answered(),
        };
        self.finish(end, turn.text);
    }

    fn unless_echo(&self, stop: Stop, text: &str) -> Stop {
        match stop {
            Stop::Finished | Stop::Truncated if echo::is_echo(text, &self.request) => {
                Stop::Garbled("it only repeats the request".into())
            }
            stop => stop,
        }
    }

    fn answered(&self) -> End {
        self.stopped_by.map_or(End::Answered, End::Limited)
    }

    /// Weak models tell of a change instead of making it, so they are asked once whether that was all.
    fn take_talk(&mut self, turn: Turn) {
        let is_silent = silence::answer_in(&turn.text).is_empty();
        match self.talk.take() {
            None if !is_silent => {
                self.talk = Some(turn.text.clone());
                self.steps
                    .push(TraceStep::Remark(one_line(&turn.text, TRACE_CHARS)));
                self.request.messages.push(Message::Assistant(turn));
                self.request.tell(&silence::ask_for_calls());
            }
            Some(reason) if is_silent => self.finish(self.answered(), reason),
            _ => {
                self.only_talked = !is_silent;
                self.finish(self.answered(), turn.text);
            }
        }
    }

    /// Asks for the same again, if the run may.
    fn take_cut_off(&mut self, model: &ModelRef) {
        self.steps.push(TraceStep::CutOff);
        match self.asking {
            _ if !self.cut_offs.may_retry() => self.end = Some(cut_offs::failure(model)),
            Some(Ask::Part(_)) => self.request.tell(cut_offs::BE_BRIEF),
            Some(Ask::Answer(limit)) if self.cut_offs.is_first() => {
                self.finish(End::Limited(limit), String::new())
            }
            Some(Ask::Answer(_)) => self.end = Some(cut_offs::failure(model)),
            Some(Ask::Summary { .. }) => self.asking = None,
            Some(Ask::Work) | None => {
                self.asking = None;
                self.request.tell(cut_offs::BE_BRIEF);
            }
        }
    }

    fn take_last_reply(&mut self, turn: Turn, stop: Stop, limit: Limit) {
        match self.unless_echo(stop, &turn.text) {
            Stop::Refused(reason) => self.finish(refusal(&turn.model, &reason), String::new()),
            Stop::Finished | Stop::Truncated => self.finish(End::Limited(limit), turn.text),
            // Not every server can be told to make no call, and what stands beside one is no answer.
            _ => self.finish(End::Limited(limit), String::new()),
        }
    }

    /// The end of a run that has no turn left.
    pub(super) fn out_of_turns(&self) -> End {
        match &self.model {
            Some(model) if self.cut_offs.was_last() => cut_offs::failure(model),
            _ => End::Limited(Limit::Turns),
        }
    }

    fn finish(&mut self, end: End, text: String) {
        if !matches!(end, End::Failed(_)) && self.reading.is_none() && !text.trim().is_empty() {
            self.answer = silence::answer_in(&without_data_tags(&text));
        }
        self.end = Some(end);
    }

    fn take_summary(&mut self, turn: Turn, stop: &Stop, shrunk_by: Option<Cap>, room: usize) {
        // What remains to be done comes last, so half a summary would end the work early.
        if *stop == Stop::Truncated {
            self.steps.push(TraceStep::SummaryCutOff);
            self.cut_summaries += 1;
            if shrunk_by.is_none() && self.cut_summaries <= cut_offs::RETRIES {
                return self.cut_offs.make_room();
            }
        }
        if *stop != Stop::Finished || turn.text.trim().is_empty() {
            self.end = Some(End::Limited(
                shrunk_by.map_or(Limit::Context, |_| Limit::Budget),
            ));
            return;
        }
        self.cut_summaries = 0;
        self.request.messages =
            compaction::fresh_start(&self.request.messages, turn, &self.changes, room);
        self.opening = self.request.messages.len();
        self.measured = None;
        self.repeats.forget_results();
        self.steps.push(TraceStep::Compaction);
    }

    fn take_result(
        &mut self,
        Ran {
            result,
            kind,
            has_remarks,
        }: Ran,
    ) {
        let Some(call) = self.waiting.pop_front() else {
            return;
        };
        let error = result.is_error.then(|| {
            one_line(
                result.text.trim_start_matches(super::calls::ERROR_PREFIX),
                TRACE_CHARS,
            )
        });
        if !self.repeats.is_repeat(&call) {
            self.failed_writes
                .note(&call, self.replies, kind, error.as_deref());
        }
        self.repeats.note(&call, kind);
        *self.any_call_worked.get_or_insert(false) |= !result.is_error;
        if result.is_error || has_remarks {
            self.closing = None;
        }
        if let Some(answer) = self.closing.take_if(|_| self.waiting.is_empty()) {
            self.finish(self.answered(), answer);
        }
        self.only_repeats &= kind == CallKind::Skipped;
        if self.waiting.is_empty() && self.only_repeats {
            self.repeats.note_wasted_turn();
        }
        let step = TraceStep::Call {
            tool: one_line(&call.name, TRACE_CHARS),
            arguments: one_line(&call.arguments, TRACE_CHARS),
            error,
        };
        if kind == CallKind::Changed {
            self.changes.push(step.to_string());
        }
        self.steps.push(step);
        match self.request.messages.last_mut() {
            Some(Message::ToolResults(results)) => results.push(result),
            _ => self
                .request
                .messages
                .push(Message::ToolResults(vec![result])),
        }
    }

    /// How many calls of the last turn have a result.
    pub(super) fn calls_made(&self) -> usize {
        match self.request.messages.last() {
            Some(Message::ToolResults(results)) => results.len(),
            _ => 0,
        }
    }

    /// The size of the next prompt: the provider's last count, plus a guess for what came after.
    pub(super) fn tokens(&self) -> u64 {
        match self.measured {
            Some((tokens, covered)) => {
                tokens + RequestSize::of(&self.request.messages[covered..]).rough_tokens()
            }
            None => self.request.size().rough_tokens(),
        }
    }

    /// A guess at the tokens that compaction would replace with a summary.
    pub(super) fn tokens_since_opening(&self) -> u64 {
        RequestSize::of(&self.request.messages[self.opening..]).rough_tokens()
    }

    /// Whether the run has an answer or a change to show.
    pub(super) fn has_result(&self) -> bool {
        !self.answer.is_empty() || !self.changes.is_empty()
    }

    pub(super) fn into_outcome(self, end: End) -> Outcome {
        Outcome {
            end,
            unread: self.unread,
            failed_writes: self.failed_writes.sentences(),
            every_call_failed: self.any_call_worked == Some(false),
            only_talked: self.only_talked,
            answer: self.answer,
            model: self.model,
            steps: self.steps,
        }
    }
}

fn refusal(model: &ModelRef, reason: &str) -> End {
    End::Failed(format!(
        "{model} refused ({}); reword the job, or use another model",
        one_line(reason, TRACE_CHARS)
    ))
}
