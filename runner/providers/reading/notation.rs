//! The ways in which model families write a call: as JSON, as a name and JSON, as Python, as tags.

use serde_json::{Map, Value};

use super::cursor::ReplyCursor;
use super::input::ModelInput;
use super::marks::{self, MarkRole, mark_at};
use crate::providers::{ToolCall, ToolSpec, wire};

pub(super) const NAME_KEYS: [&str; 7] = [
    "name",
    "tool",
    "tool_name",
    "function",
    "function_name",
    "action",
    "recipient_name",
];
const ARGUMENT_KEYS: [&str; 7] = [
    "arguments",
    "parameters",
    "args",
    "params",
    "input",
    "tool_input",
    "action_input",
];
const ENVELOPE_KEYS: [&str; 6] = [
    "tool_calls",
    "tool_call",
    "tool_uses",
    "function_call",
    "functionCall",
    "function",
];

pub(super) struct WrittenCall {
    pub name: String,
    pub arguments: Map<String, Value>,
}

impl WrittenCall {
    fn new(name: &str, arguments: Map<String, Value>) -> Self {
        let name = Self::plain_name(name).to_owned();
        Self { name, arguments }
    }

    /// `read`, of `functions.read:0`, `call:read` or `read<|channel|>commentary`.
    pub(super) fn plain_name(written: &str) -> &str {
        let name = written.split('<').next().unwrap_or(written).trim();
        let name = name.trim_start_matches("call:");
        let name = name.split(':').next().unwrap_or(name);
        name.rsplit('.').next().unwrap_or(name)
    }

    pub(super) fn at(self, position: usize) -> ToolCall {
        let arguments = self.arguments.into();
        wire::tool_call(&Value::Null, position, &self.name.into(), &arguments)
    }
}

pub(super) fn takes_all(tool: &ToolSpec, arguments: &Map<String, Value>) -> bool {
    (arguments.keys()).all(|name| tool.parameters["properties"].get(name).is_some())
}

/// The calls that `value` is, if it is nothing else.
pub(super) fn calls_in(value: &Value, input: &ModelInput) -> Option<Vec<WrittenCall>> {
    if let Value::Array(items) = value {
        let calls = items.iter().map(|item| calls_in(item, input));
        return Some(
            calls
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
        );
    }
    let fields = value.as_object()?;
    let enveloped = |key: &&str| calls_in(fields.get(*key)?, input);
    if let Some(calls) = ENVELOPE_KEYS.iter().find_map(enveloped) {
        return Some(calls);
    }
    let named = (NAME_KEYS.iter()).find_map(|key| Some((*key, fields.get(*key)?.as_str()?)));
    let given = ARGUMENT_KEYS.iter().find_map(|key| fields.get(*key));
    let taken = |name: &str, arguments: Map<String, Value>| {
        let call = WrittenCall::new(name, arguments);
        takes_all(input.tool(&call.name)?, &call.arguments).then_some(call)
    };
    let call = match (named, given) {
        (Some((_, name)), Some(given)) => {
            let arguments = match given {
                Value::Object(arguments) if !is_schema(given) => arguments.clone(),
                Value::String(text) => serde_json::from_str(text).ok()?,
                Value::Null => Map::new(),
                _ => return None,
            };
            WrittenCall::new(name, arguments)
        }
        (Some((key, name)), None) => {
            let mut beside = fields.clone();
            beside.shift_remove(key);
            taken(name, beside)?
        }
        (None, _) => {
            let (name, arguments) = fields.iter().next().filter(|_| fields.len() == 1)?;
            taken(name, arguments.as_object()?.clone())?
        }
    };
    Some(vec![call])
}

pub(super) fn is_schema(value: &Value) -> bool {
    value["type"] == "object" && value["properties"].is_object()
}

impl<'a> ReplyCursor<'a> {
    /// All that follow a mark, up to the end of the last. An empty list says that none is needed.
    pub(crate) fn marked_calls(&mut self) -> Option<Vec<WrittenCall>> {
        let next = |ahead: &mut Self| {
            ahead.skip_filler(&[MarkRole::Call, MarkRole::Closer, MarkRole::Noise]);
            ahead.calls()
        };
        let mut calls = self.attempt(next)?;
        while let Some(more) = self.attempt(next) {
            calls.extend(more);
        }
        Some(calls)
    }

    /// One call, or one list of them.
    pub(crate) fn calls(&mut self) -> Option<Vec<WrittenCall>> {
        if self.sees("{") {
            return calls_in(&self.value()?, self.input);
        }
        if self.eat("[").is_some() {
            return Some(
                self.series("]", Self::calls)?
                    .into_iter()
                    .flatten()
                    .collect(),
            );
        }
        if self.eat("print(").is_some() {
            let calls = self.attempt(Self::calls)?;
            return self.eat(")").map(|()| calls);
        }
        // DeepSeek gives the kind of call before its name.
        self.attempt(|ahead| ahead.eat("function<｜tool▁sep｜>"));
        let tagged = self.attempt(|ahead| ahead.named_tag(&["function", "invoke"]));
        let name = tagged.or_else(|| self.word("-.:"))?;
        Some(vec![self.call_of(name)?])
    }

    /// From just after the tool's name.
    pub(crate) fn call_of(&mut self, name: &str) -> Option<WrittenCall> {
        let tool = self.input.tool(WrittenCall::plain_name(name));
        if self.rest.starts_with('(') {
            return Some(WrittenCall::new(name, self.python_arguments(tool)?));
        }
        self.attempt(|ahead| ahead.eat("[CALL_ID]").and_then(|()| ahead.word("")));
        self.skip_filler(&[MarkRole::Noise]);
        if self.sees("{") {
            return Some(WrittenCall::new(name, self.value()?.as_object()?.clone()));
        }
        let mut arguments = Map::new();
        while let Some((key, text)) = self.attempt(Self::tagged_argument) {
            let kind = tool.map(|tool| &tool.parameters["properties"][key]["type"]);
            let typed = kind.filter(|kind| *kind != "string").and_then(|_| {
                let mut inner = Self::new(text, self.input);
                inner.value().filter(|_| inner.rest.trim().is_empty())
            });
            arguments.insert(key.into(), typed.unwrap_or_else(|| text.into()));
        }
        // Without its closing tag, an argument may have been cut off.
        let is_closed = mark_at(self.rest.trim_start()).is_some_and(|m| m.role == MarkRole::Closer);
        (is_closed && (tool.is_some() || !arguments.is_empty()))
            .then(|| WrittenCall::new(name, arguments))
    }

    fn python_arguments(&mut self, tool: Option<&ToolSpec>) -> Option<Map<String, Value>> {
        self.eat("(")?;
        let given = self.series(")", |argument| {
            let name = argument.attempt(|ahead| {
                let name = ahead.word("")?;
                ahead.eat("=").or_else(|| ahead.eat(":")).map(|()| name)
            });
            Some((name, argument.value()?))
        })?;
        if let [(None, Value::Object(arguments))] = given.as_slice() {
            return Some(arguments.clone());
        }
        let named = |(position, (name, value)): (usize, (Option<&str>, Value))| {
            let by_position = || {
                tool?.parameters["properties"]
                    .as_object()?
                    .keys()
                    .nth(position)
            };
            Some((
                name.map(str::to_owned).or_else(|| by_position().cloned())?,
                value,
            ))
        };
        given.into_iter().enumerate().map(named).collect()
    }

    /// `<parameter=path>A</parameter>`, the same with `name="path"`, or GLM's pair of tags.
    fn tagged_argument(&mut self) -> Option<(&'a str, &'a str)> {
        if self.eat("<arg_key>").is_some() {
            let key = self.up_to_closing("arg_key")?;
            self.eat("<arg_value>")?;
            return Some((key, self.up_to_closing("arg_value")?));
        }
        Some((
            self.named_tag(&["parameter"])?,
            self.up_to_closing("parameter")?,
        ))
    }

    fn up_to_closing(&mut self, name: &str) -> Option<&'a str> {
        let text = self.rest;
        let (at, tag) = text.match_indices("</").find_map(|(at, _)| {
            let tag = marks::tag(&text[at..]).filter(|tag| marks::name_and_rest(tag).0 == name)?;
            Some((at, tag))
        })?;
        self.rest = &text[at + tag.len() + 2..];
        let inside = text[..at].strip_prefix('\n').unwrap_or(&text[..at]);
        Some(inside.strip_suffix('\n').unwrap_or(inside))
    }

    /// The name in `<kind=name>` or `<kind name="name">`.
    fn named_tag(&mut self, kinds: &[&str]) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let tag = marks::tag(text)?;
        let (kind, rest) = marks::name_and_rest(tag);
        let (_, value) = rest
            .split_once('=')
            .filter(|_| kinds.contains(&kind.as_str()))?;
        self.rest = &text[tag.len() + 2..];
        value.split(['"', '\'', ' ']).find(|word| !word.is_empty())
    }

    /// Passes marks with these roles, fences and separators, but no tag that names something.
    fn skip_filler(&mut self, roles: &[MarkRole]) {
        loop {
            let text =
                (self.rest).trim_start_matches(|c: char| c.is_whitespace() || c == ';' || c == ',');
            let is_filler = |mark: &marks::TemplateMark| {
                roles.contains(&mark.role) && !text[..mark.len].contains('=')
            };
            self.rest = if let Some(mark) = mark_at(text).filter(is_filler) {
                &text[mark.len..]
            } else if let Some(fenced) = text.strip_prefix("```") {
                fenced.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_')
            } else {
                self.rest = text;
                return;
            };
        }
    }
}
