//! The markup of the common model families' chat templates.

/// No mark is longer, with its attributes.
const LONGEST: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MarkRole {
    Thinking,
    ThinkingEnd,
    Call,
    /// A tool's result or definition follows.
    Echo,
    /// Harmony's, which says what kind of message follows.
    Channel,
    /// The word after it says who speaks.
    Speaker,
    Assistant,
    /// What follows is not the assistant's.
    Other,
    /// Ends a turn, a call or an argument.
    Closer,
    Noise,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TemplateMark {
    pub role: MarkRole,
    pub len: usize,
}

use MarkRole::{
    Assistant, Call, Channel, Closer, Echo, Noise, Other, Speaker, Thinking, ThinkingEnd,
};

const LITERAL: &[(&str, MarkRole)] = &[
    ("[THINK]", Thinking),
    ("[/THINK]", ThinkingEnd),
    ("◁think▷", Thinking),
    ("◁/think▷", ThinkingEnd),
    ("<unused94>", Thinking),
    ("<unused95>", ThinkingEnd),
    ("<|channel>", Thinking),
    ("<channel|>", ThinkingEnd),
    ("[BEGIN FINAL RESPONSE]", ThinkingEnd),
    ("[END FINAL RESPONSE]", Closer),
    ("[TOOL_CALLS]", Call),
    ("[TOOL_CALL]", Call),
    ("[/TOOL_CALL]", Closer),
    ("[TOOL_REQUEST]", Call),
    ("[END_TOOL_REQUEST]", Closer),
    ("[CALL_ID]", Noise),
    ("[ARGS]", Noise),
    ("[TOOL_RESULTS]", Echo),
    ("[TOOL_RESULT]", Echo),
    ("[AVAILABLE_TOOLS]", Echo),
    ("[INST]", Other),
    ("[/INST]", Assistant),
    ("<<SYS>>", Other),
    ("<</SYS>>", Noise),
];

const THINKING: &[&str] = &[
    "think",
    "thinking",
    "thought",
    "thoughts",
    "reasoning",
    "reflection",
    "scratchpad",
    "inner_monologue",
];
const CALLS: &[&str] = &[
    "tool_call",
    "tool_calls",
    "toolcall",
    "tool_use",
    "tool_code",
    "function_call",
    "function_calls",
    "functioncall",
];
const ECHOES: &[&str] = &[
    "tools",
    "tool_response",
    "tool_result",
    "tool_output",
    "tool_outputs",
    "function_response",
    "function_results",
];

/// The mark that `text` starts with.
pub(super) fn mark_at(text: &str) -> Option<TemplateMark> {
    if !text.starts_with(['<', '[', '◁']) {
        return None;
    }
    if let Some(&(mark, role)) = LITERAL.iter().find(|(mark, _)| text.starts_with(mark)) {
        let is_link = mark.starts_with('[') && text[mark.len()..].starts_with(['(', ']']);
        let len = mark.len();
        return (!is_link).then_some(TemplateMark { role, len });
    }
    let inner = tag(text)?;
    let role = if inner.contains('｜') || inner.starts_with('|') || inner.ends_with('|') {
        token_role(inner)?
    } else {
        tag_role(inner)?
    };
    let len = inner.len() + 2;
    Some(TemplateMark { role, len })
}

/// What stands between the angle brackets that `text` starts with.
pub(super) fn tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let end = (rest.bytes().take(LONGEST)).position(|byte| b"<>\n".contains(&byte))?;
    rest[end..].starts_with('>').then(|| &rest[..end])
}

/// A tag's name, in lower case and without a family's prefix, and what follows it.
pub(super) fn name_and_rest(inner: &str) -> (String, &str) {
    let inner = inner.trim_start_matches('/').trim_start_matches("｜DSML｜");
    let (name, rest) = inner.split_at(inner.find([' ', '=', '/', '"']).unwrap_or(inner.len()));
    let name = name.rsplit(':').next().unwrap_or(name);
    (name.to_lowercase(), rest)
}

fn tag_role(inner: &str) -> Option<MarkRole> {
    let (name, rest) = name_and_rest(inner);
    let (name, closes) = (name.as_str(), inner.starts_with('/'));
    let opening = |role| if closes { Closer } else { role };
    Some(match name {
        _ if THINKING.contains(&name) && rest.ends_with('/') => Noise,
        _ if THINKING.contains(&name) && closes => ThinkingEnd,
        _ if THINKING.contains(&name) => Thinking,
        _ if CALLS.contains(&name) => opening(Call),
        _ if ECHOES.contains(&name) => opening(Echo),
        "function" | "invoke" | "parameter" if closes || rest.contains('=') => opening(Call),
        "arg_key" | "arg_value" | "start_function_call" => opening(Call),
        "start_function_response" => Echo,
        "start_of_turn" => Speaker,
        "end_of_turn" | "end_function_call" | "eos" => Closer,
        "bos" | "pad" | "unk" | "escape" => Noise,
        "s" if rest.is_empty() => opening(Noise),
        _ => return None,
    })
}

/// A special token, such as `<|im_end|>`. One that is not known is still no text.
fn token_role(inner: &str) -> Option<MarkRole> {
    if inner.contains("｜DSML｜") {
        return tag_role(inner).or(Some(Noise));
    }
    let bare = inner.trim_matches(['|', '｜', '/']);
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-:▁".contains(c);
    let is_token = bare == "\""
        || (bare.starts_with(|c: char| c.is_ascii_alphabetic())
            && (inner.contains('｜') || bare.chars().all(is_name)));
    if !is_token {
        return None;
    }
    let name = bare.to_lowercase().replace(['▁', ' '], "_");
    let words: Vec<&str> = name.split('_').collect();
    let closes = inner.contains('/')
        || !inner.starts_with(['|', '｜'])
        || words.iter().any(|word| matches!(*word, "end" | "suffix"));
    let subject: Vec<&str> = (words.into_iter())
        .filter(|word| {
            !matches!(
                *word,
                "begin" | "start" | "end" | "of" | "prefix" | "suffix"
            )
        })
        .filter(|word| *word != "section")
        .collect();
    let subject = subject.join("_");
    let subject = subject.as_str();
    Some(match subject {
        _ if THINKING.contains(&subject) || subject == "inner" => match closes {
            true => ThinkingEnd,
            false => Thinking,
        },
        "header" | "header_id" | "role" if closes => Noise,
        "text" | "sentence" if closes => Other,
        "endoftext" | "user" | "system" | "observation" | "user_token" => Other,
        _ if closes => Closer,
        "eot" | "eot_id" | "eom" | "eom_id" | "return" | "call" | "endofturn" => Closer,
        _ if CALLS.contains(&subject) => Call,
        "python_tag" | "python" | "action" => Call,
        _ if ECHOES.contains(&subject) => Echo,
        "channel" => Channel,
        "" | "im" | "header" | "header_id" | "role" | "turn" => Speaker,
        "assistant" | "chatbot_token" => Assistant,
        _ => Noise,
    })
}
