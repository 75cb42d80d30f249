//! What the model was given, which tells its quotations from its slips.

use std::ops::Range;

use crate::providers::{Message, Part, Request, ToolResult, ToolSpec};

/// How many bytes on each side of a mark must be copied with it.
const SURROUNDINGS: usize = 16;

pub(super) struct ModelInput<'a> {
    pub request: &'a Request,
    prompts: Vec<&'a str>,
    pub results: Vec<&'a ToolResult>,
}

impl<'a> ModelInput<'a> {
    pub(super) fn of(request: &'a Request) -> Self {
        let (mut prompts, mut results) = (Vec::new(), Vec::new());
        for message in &request.messages {
            match message {
                Message::User(parts) => {
                    prompts.extend(parts.iter().filter_map(|part| match part {
                        Part::Text(text) => Some(text.as_str()),
                        Part::Image(_) => None,
                    }))
                }
                Message::ToolResults(given) => results.extend(given),
                Message::Assistant(_) => {}
            }
        }
        Self {
            request,
            prompts,
            results,
        }
    }

    pub(super) fn tool(&self, name: &str) -> Option<&'a ToolSpec> {
        self.request.tools.iter().find(|tool| tool.name == name)
    }

    pub(super) fn holds(&self, passage: &str) -> bool {
        // An error may repeat the model's own slip.
        let results = self.results.iter().filter(|result| !result.is_error);
        (self.prompts.iter().copied())
            .chain(results.map(|result| result.text.as_str()))
            .any(|text| text.contains(passage))
    }

    /// Before any call, an empty reply is asked for again anyway. After one it may be taken for the end
    /// of the work, which a model that was still thinking must first confirm.
    pub(super) fn may_end_in_silence(&self) -> bool {
        matches!(self.request.messages.last(), Some(Message::ToolResults(_)))
    }

    pub(super) fn mentions_json(&self) -> bool {
        (self.prompts.iter()).any(|text| text.contains("JSON") || text.contains("json"))
    }

    /// Whether the mark at `range` is copied with its surroundings, or is a word of a sentence about
    /// an input that has it.
    pub(super) fn is_quoted(&self, text: &str, range: Range<usize>) -> bool {
        let start = text.floor_char_boundary(range.start.saturating_sub(SURROUNDINGS));
        let end = text.ceil_char_boundary((range.end + SURROUNDINGS).min(text.len()));
        let (before, after) = (&text[..range.start], &text[range.end..]);
        let follows_a_word = (before.strip_suffix([' ', '(', '"', '“']))
            .is_some_and(|rest| rest.ends_with(|c: char| !"\n.!?".contains(c)));
        let is_a_word = follows_a_word && after.starts_with([' ', ',', '.', ';', ')', '"', '”']);
        self.holds(&text[if is_a_word { range } else { start..end }])
    }
}
