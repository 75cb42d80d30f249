//! Turns what a model wrote into an answer, calls, or "try again", whatever the wire format.
//!
//! A server that lacks the right parser leaves thinking, calls and chat-template tokens in the
//! text. None of them gets past here, in an answer or in a call's arguments. Markup that stands in
//! code, or that repeats the model's own input, is what the model talks about, and stays.

mod code;
mod cursor;
mod dressing;
mod input;
mod marks;
mod notation;
mod sift;
mod structured;
mod unmarked;

use serde_json::Value;

use self::cursor::ReplyCursor;
pub(crate) use self::dressing::{DATA_TAG, without_data_tags};
use self::input::ModelInput;
use self::notation::WrittenCall;
use self::sift::{SiftedText, sift};
use super::{Reply, Request, Stop, ToolCall};

/// Where Chat Completions servers and Ollama put thinking that they have parsed.
const THINKING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "thinking"];

/// Why a reply is of no use. The words go to the model and the owner, so they hold no markup.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum ReplyFault {
    #[error("it ended in the middle of its thinking")]
    UnfinishedThinking,
    #[error("it held only thinking, and no answer")]
    OnlyThinking,
    #[error("it held a tool call that could not be read")]
    BrokenCall,
    #[error("it had a tool call in its text; make the call itself, or give only the answer")]
    CallInText,
    #[error("it called a tool that is not on offer")]
    UnknownTool,
    #[error("it repeated a tool's definition or result")]
    Echo,
    #[error("it held chat markup where text belongs")]
    OnlyMarkup,
    #[error("{0}")]
    Misfit(String),
}

/// `reply` as its wire format gave it, which may be cut short or say that it calls and not do so.
pub fn interpret(mut reply: Reply, request: &Request) -> Reply {
    let input = ModelInput::of(request);
    let text = std::mem::take(&mut reply.text);
    let is_whole = matches!(reply.stop, Stop::Finished | Stop::ToolCalls);
    let outcome = if is_whole && reply.calls.is_empty() {
        take_text(&mut reply, &text, &input)
    } else {
        reply.text = (read(&text, &input).ok())
            .filter(|read| read.calls.is_empty() && !matches!(reply.stop, Stop::Garbled(_)))
            .filter(|read| read.has_thought || !is_musing(&read.prose))
            .map_or_else(String::new, |read| read.prose);
        Ok(())
    };
    let cleaned = |()| (reply.calls.iter_mut()).try_for_each(|call| clean_call(call, &input));
    if let Err(fault) = outcome.and_then(cleaned) {
        reply.stop = Stop::Garbled(fault.to_string());
        reply.text.clear();
        reply.calls.clear();
    }
    reply
}

/// Some chat templates open the thinking themselves, so if it is cut off, or ends in a call, it has no mark at all.
fn is_musing(text: &str) -> bool {
    #[rustfmt::skip]
    const OPENINGS: [&str; 10] = [
        "Okay, let", "Okay, so", "Okay, the user", "Okay, I need", "Alright, let", "Hmm",
        "The user ", "We need to", "We are given", "Thinking Process:",
    ];
    (OPENINGS.iter()).any(|opening| text.trim_start().starts_with(opening))
}

fn take_text(reply: &mut Reply, text: &str, input: &ModelInput) -> Result<(), ReplyFault> {
    if let Some(schema) = &input.request.schema {
        reply.text = structured::answer(text, schema, input)?.to_string();
        reply.stop = Stop::Finished;
        return Ok(());
    }
    let read = read(text, input)?;
    reply.stop = if !read.calls.is_empty() {
        if input.request.tools.is_empty() {
            return Err(ReplyFault::UnknownTool);
        }
        // The turn goes back in standard form, which also shows the model how to call.
        reply.raw = Value::Null;
        let calls = read.calls.into_iter().enumerate();
        reply.calls = calls.map(|(position, call)| call.at(position)).collect();
        Stop::ToolCalls
    } else if reply.stop == Stop::ToolCalls {
        return Err(ReplyFault::BrokenCall);
    } else if read.prose.trim().is_empty()
        && (read.has_thought
            || THINKING_FIELDS
                .iter()
                .any(|field| reply.raw[field].is_string() && reply.raw[field] != ""))
        && input.may_end_in_silence()
    {
        return Err(ReplyFault::OnlyThinking);
    } else {
        Stop::Finished
    };
    reply.text = read.prose;
    Ok(())
}

fn read(text: &str, input: &ModelInput) -> Result<SiftedText, ReplyFault> {
    let mut read = sift(text, input)?;
    if let Some(inside) =
        dressing::wrapped_answer(&read.prose, input).filter(|_| read.calls.is_empty())
    {
        let has_thought = read.has_thought;
        read = sift(&inside, input)?;
        read.has_thought |= has_thought;
    }
    if read.calls.is_empty() {
        read.calls = unmarked::calls(&read.prose, input)?;
    }
    read.prose = match read.calls.is_empty() {
        true => dressing::bare_answer(&read.prose, input),
        false => String::new(),
    };
    Ok(read)
}

fn clean_call(call: &mut ToolCall, input: &ModelInput) -> Result<(), ReplyFault> {
    if input.tool(&call.name).is_none() {
        call.name = WrittenCall::plain_name(&call.name).to_owned();
    }
    if let Some(arguments) = mended_arguments(call, input) {
        call.arguments = arguments.to_string();
    }
    // Arguments that are no JSON are refused by whoever runs the call.
    if let Ok(mut arguments) = serde_json::from_str(&call.arguments)
        && clean_texts(&mut arguments, input)?
    {
        call.arguments = arguments.to_string();
    }
    Ok(())
}

/// The arguments, if they are whole but written as Python, encoded twice or wrapped in a second call.
fn mended_arguments(call: &ToolCall, input: &ModelInput) -> Option<Value> {
    let parse = |text: &str| {
        let mut cursor = ReplyCursor::new(text, input);
        cursor.value().filter(|_| cursor.rest.trim().is_empty())
    };
    let given = match parse(&call.arguments)? {
        Value::String(text) => parse(&text)?,
        given => given,
    };
    let (tool, fields) = (input.tool(&call.name)?, given.as_object()?);
    let is_envelope = |key: &String| {
        ["name", "arguments", "parameters"].contains(&key.as_str())
            && tool.parameters["properties"].get(key).is_none()
    };
    let inner = (fields.values().find(|field| field.is_object()))
        .filter(|_| fields.keys().all(is_envelope));
    let is_json = serde_json::from_str(&call.arguments).is_ok_and(|it: Value| it.is_object());
    inner.or((!is_json).then_some(&given)).cloned()
}

/// Takes the markup out of every text in `value`, and says whether there was any.
fn clean_texts(value: &mut Value, input: &ModelInput) -> Result<bool, ReplyFault> {
    let each = |any: bool, value: &mut Value| Ok(clean_texts(value, input)? || any);
    let text = match value {
        Value::Array(items) => return items.iter_mut().try_fold(false, each),
        Value::Object(fields) => return fields.values_mut().try_fold(false, each),
        Value::String(text) => text,
        _ => return Ok(false),
    };
    let mut read = sift(text, input)?;
    if let Some(inside) = code::in_markdown_fence(&read.prose).filter(|_| !input.holds(text)) {
        read.prose = sift(inside, input)?.prose;
    }
    if !read.calls.is_empty() || unmarked::stands_in(&read.prose, input) {
        return Err(ReplyFault::CallInText);
    }
    read.prose = dressing::with_line_breaks(&without_data_tags(&read.prose), input);
    // An empty text in place of what the model meant could erase a passage.
    if read.prose.trim().is_empty() && !text.trim().is_empty() {
        return Err(ReplyFault::OnlyMarkup);
    }
    Ok(std::mem::replace(text, read.prose) != *text)
}
