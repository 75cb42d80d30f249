//! Calls that no mark announces, and echoes of the tools' definitions and results.
//!
//! A reply that is nothing but a call is one. Amid prose, a call may be an illustration, so the
//! words before it decide; where they do not, the model is asked again.

use std::ops::Range;

use serde_json::Value;

use super::ReplyFault;
use super::code::CodeFinder;
use super::cursor::ReplyCursor;
use super::input::ModelInput;
use super::marks;
use super::notation::{NAME_KEYS, WrittenCall, calls_in, is_schema, takes_all};
use super::sift::sift;
use crate::providers::ToolSpec;

#[rustfmt::skip]
const ANNOUNCES: &[&str] = &[
    "i'll", "i’ll", "i will", "i need", "i am going", "i'm going", "i should", "i can use",
    "let me", "let's", "let’s", "we will", "we'll", "we need", "we can use", "calling",
];
#[rustfmt::skip]
const ILLUSTRATES: &[&str] = &[
    "example", "instance", "e.g.", "such as", "like this", "look like", "looks like", "format",
    "shape", "syntax", "would",
];
/// How far before a call such words count, in bytes.
const LEAD: usize = 300;
/// What may stand between a tool's name and its arguments.
const CONNECTIVES: [&str; 6] = ["`", ":", "with", "Action Input", "Arguments", "arguments"];
/// A shorter description may be said by chance.
const TELLING_DESCRIPTION: usize = 60;
const NAMESPACES: [&str; 3] = ["functions.", "default_api.", "tools."];
const MOST_FINDS: usize = 500;

type Recognised = Result<Vec<WrittenCall>, ReplyFault>;

struct CallLike {
    range: Range<usize>,
    dress: CallDress,
    recognised: Recognised,
}

#[derive(Clone, Copy, PartialEq)]
enum CallDress {
    Bare,
    Block,
    /// A code span, or marks in a block: the usual ways to talk about a call.
    Quotation,
}

/// None if `prose` is an answer.
pub(super) fn calls(prose: &str, input: &ModelInput) -> Recognised {
    if is_echo(prose.trim(), input) {
        return Err(ReplyFault::Echo);
    }
    let finds = find_all(prose, input);
    if finds.is_empty() {
        return lone_fragment(prose, input).unwrap_or(Ok(Vec::new()));
    }
    let has_words = |range: Range<usize>| prose[range].contains(char::is_alphanumeric);
    let starts = std::iter::once(0).chain(finds.iter().map(|find| find.range.end));
    let ends = (finds.iter().map(|find| find.range.start)).chain([prose.len()]);
    let gaps: Vec<Range<usize>> = starts.zip(ends).map(|(start, end)| start..end).collect();
    let is_all = !gaps.iter().cloned().any(has_words);
    let ends_with_call = !gaps.last().cloned().is_some_and(has_words);
    let (mut calls, mut lead) = (Vec::new(), String::new());
    for (find, gap) in finds.into_iter().zip(gaps) {
        if has_words(gap.clone()) {
            let start = prose.floor_char_boundary(gap.end.saturating_sub(LEAD));
            lead = prose[start.max(gap.start)..gap.end].to_lowercase();
        }
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| has_phrase(&lead, phrase));
        let (is_example, is_bare) = (says(ILLUSTRATES), find.dress == CallDress::Bare);
        if is_all || (says(ANNOUNCES) && !is_example) {
            calls.extend(find.recognised?);
        } else if input.holds(prose[find.range].trim_matches('`')) {
            continue;
        } else if is_bare && ends_with_call && !is_example {
            calls.extend(find.recognised?);
        } else if is_bare {
            return Err(find.recognised.err().unwrap_or(ReplyFault::CallInText));
        } else if find.dress == CallDress::Block
            && ends_with_call
            && !is_example
            && find.recognised.is_ok()
        {
            return Err(ReplyFault::CallInText);
        }
    }
    Ok(calls)
}

/// Whether `text` has a call to an offered tool that is neither in code nor copied.
pub(super) fn stands_in(text: &str, input: &ModelInput) -> bool {
    find_all(text, input).into_iter().any(|find| {
        find.dress == CallDress::Bare
            && !matches!(find.recognised, Err(ReplyFault::UnknownTool))
            && !input.holds(&text[find.range])
    })
}

fn has_phrase(text: &str, phrase: &str) -> bool {
    (text.match_indices(phrase)).any(|(at, _)| !text[..at].ends_with(char::is_alphabetic))
}

/// A result of one line may well be the answer, as "Moved A to B." is.
fn is_echo(prose: &str, input: &ModelInput) -> bool {
    let described = |tool: &&ToolSpec| {
        tool.description.len() >= TELLING_DESCRIPTION && prose.contains(&tool.description)
    };
    (input.results.iter())
        .any(|result| result.text.trim() == prose && (result.is_error || prose.contains('\n')))
        || (input.request.tools.iter().filter(described))
            .any(|tool| !input.holds(&tool.description))
}

/// What is no answer only as a whole reply: a tool's arguments, a made-up result, any function call.
fn lone_fragment(prose: &str, input: &ModelInput) -> Option<Recognised> {
    let prose = prose.trim();
    if input.request.tools.is_empty() || input.holds(prose) {
        return None;
    }
    if ["```tool_output", "```tool_result"]
        .iter()
        .any(|fence| prose.starts_with(fence))
    {
        return Some(Err(ReplyFault::Echo));
    }
    let code = (CodeFinder::default().at(prose, 0)).filter(|code| code.end == prose.len());
    let inside = code
        .as_ref()
        .map_or(prose, |code| &prose[code.inside.clone()]);
    let whole = ReplyCursor::new(inside, input);
    let mut cursor = whole.clone();
    if let Some(Value::Object(fields)) = cursor.value()
        && cursor.rest.trim().is_empty()
    {
        let fits = |tool: &ToolSpec| !fields.is_empty() && takes_all(tool, &fields);
        return (!input.mentions_json() && input.request.tools.iter().any(fits))
            .then_some(Err(ReplyFault::BrokenCall));
    }
    let mut cursor = whole;
    let calls =
        (cursor.calls()).filter(|_| inside.contains('(') && cursor.rest.trim().is_empty())?;
    let has_arguments = calls.iter().any(|call| !call.arguments.is_empty());
    Some(offered(calls, input)).filter(|calls| calls.is_ok() || (has_arguments && code.is_none()))
}

fn find_all(prose: &str, input: &ModelInput) -> Vec<CallLike> {
    let (mut finds, mut at, mut code) = (Vec::new(), 0, CodeFinder::default());
    while let Some(next) = prose[at..]
        .chars()
        .next()
        .filter(|_| finds.len() < MOST_FINDS)
    {
        let start = at;
        let found = if let Some(code) = code.at(prose, at) {
            at = code.end;
            in_code(&prose[code.inside], input).map(|(recognised, is_marked)| {
                match code.is_block && !is_marked {
                    true => (recognised, CallDress::Block),
                    false => (recognised, CallDress::Quotation),
                }
            })
        } else {
            let mut cursor = ReplyCursor::new(&prose[at..], input);
            let is_in_word = next.is_alphanumeric()
                && prose[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c));
            let found = (!is_in_word).then(|| cursor.attempt(recognise)).flatten();
            at = (prose.len() - cursor.rest.len()).max(at + next.len_utf8());
            found.map(|recognised| (recognised, CallDress::Bare))
        };
        finds.extend(found.map(|(recognised, dress)| CallLike {
            range: start..at,
            dress,
            recognised,
        }));
    }
    finds
}

/// What `code` is if it holds nothing but calls, and whether marks announce them.
fn in_code(code: &str, input: &ModelInput) -> Option<(Recognised, bool)> {
    let code = code.trim();
    if marks::mark_at(code).is_some_and(|mark| mark.role == marks::MarkRole::Call) {
        let calls = sift(code, input).ok()?.calls;
        return (!calls.is_empty()).then(|| (offered(calls, input), true));
    }
    let (mut cursor, mut calls) = (ReplyCursor::new(code, input), Vec::new());
    while !cursor.rest.is_empty() {
        match cursor.attempt(recognise)? {
            Ok(more) => calls.extend(more),
            Err(fault) => return Some((Err(fault), false)),
        }
        cursor.rest = (cursor.rest).trim_start_matches(|c: char| c.is_whitespace() || c == ',');
    }
    (!calls.is_empty()).then_some((Ok(calls), false))
}

fn offered(calls: Vec<WrittenCall>, input: &ModelInput) -> Recognised {
    match calls.iter().all(|call| input.tool(&call.name).is_some()) {
        true => Ok(calls),
        false => Err(ReplyFault::UnknownTool),
    }
}

/// What begins exactly at the cursor.
fn recognise(cursor: &mut ReplyCursor) -> Option<Recognised> {
    let (text, input) = (cursor.rest, cursor.input);
    let opened = text.strip_prefix('[').map_or(text, str::trim_start);
    if opened.starts_with('{') {
        return recognise_json(cursor);
    }
    if let Some(tag) = marks::tag(text) {
        let (name, _) = marks::name_and_rest(tag);
        let tool = input.tool(&name).filter(|_| !tag.starts_with('/'))?;
        let mut names = tool.parameters["properties"].as_object()?.keys();
        let after = text[tag.len() + 2..].trim_start();
        let has = |name: &String| {
            tag.contains(&format!(" {name}=")) || marks::tag(after) == Some(name.as_str())
        };
        cursor.rest = after;
        return names.any(has).then_some(Err(ReplyFault::BrokenCall));
    }
    let named = opened.strip_prefix("print(").unwrap_or(opened);
    if !named.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let mut after = ReplyCursor::new(named, input);
    let name = after.word("-.")?;
    let own_name = NAMESPACES.iter().find_map(|space| name.strip_prefix(space));
    let tool = input.tool(own_name.unwrap_or(name))?;
    // Ordinary programs also say `list()` and `read("x")`, so the call must name a parameter.
    if let Some(arguments) = after.rest.strip_prefix('(') {
        after.rest = arguments.trim_start().trim_start_matches(['{', '"', '\'']);
        tool.parameters["properties"].get(after.word("")?)?;
        after.rest = after.rest.trim_start_matches(['"', '\'']);
        after.eat("=").or_else(|| after.eat(":"))?;
        let calls = cursor.attempt(ReplyCursor::calls);
        return Some(calls.map_or_else(|| broken(cursor), |calls| offered(calls, input)));
    }
    while CONNECTIVES.iter().any(|word| after.eat(word).is_some()) {}
    let call = after.sees("{").then(|| after.call_of(name))??;
    cursor.rest = after.rest;
    (!call.arguments.is_empty() && takes_all(tool, &call.arguments)).then(|| Ok(vec![call]))
}

fn recognise_json(cursor: &mut ReplyCursor) -> Option<Recognised> {
    let input = cursor.input;
    let Some(value) = cursor.attempt(ReplyCursor::value) else {
        let mut start = cursor.clone();
        start.eat("{")?;
        let key = start.attempt(ReplyCursor::text)?;
        start.eat(":")?;
        input.tool(&start.text().filter(|_| NAME_KEYS.contains(&key.as_str()))?)?;
        return Some(broken(cursor));
    };
    if defines_tool(&value, input) || value.get("tool_call_id").is_some() && value["role"] == "tool"
    {
        return Some(Err(ReplyFault::Echo));
    }
    let calls = calls_in(&value, input).filter(|calls| !calls.is_empty())?;
    // Data may have a `name` and `parameters` too, but seldom a function's name.
    let is_function = |call: &WrittenCall| {
        call.name.starts_with(|c: char| c.is_ascii_lowercase()) && !call.name.contains(' ')
    };
    calls.iter().all(is_function).then(|| offered(calls, input))
}

/// Where a broken call ends cannot be told, so it is taken to be with its line.
fn broken(cursor: &mut ReplyCursor) -> Recognised {
    cursor.rest = &cursor.rest[cursor.rest.find('\n').unwrap_or(cursor.rest.len())..];
    Err(ReplyFault::BrokenCall)
}

fn defines_tool(value: &Value, input: &ModelInput) -> bool {
    let Value::Object(fields) = value else {
        return value.get(0).is_some_and(|first| defines_tool(first, input));
    };
    let is_offered = value["name"]
        .as_str()
        .is_some_and(|name| input.tool(name).is_some());
    (is_offered && (fields.values().any(is_schema) || fields.contains_key("description")))
        || (input.request.tools.iter()).any(|tool| tool.parameters == *value)
        || ["function", "tools"]
            .iter()
            .any(|key| defines_tool(&value[key], input))
}
