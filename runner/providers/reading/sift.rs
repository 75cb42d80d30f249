//! Parts a model's text into prose, thinking and calls, by the marks in it.

use super::ReplyFault;
use super::code::CodeFinder;
use super::cursor::ReplyCursor;
use super::input::ModelInput;
use super::marks::{MarkRole, TemplateMark, mark_at};
use super::notation::WrittenCall;

/// A text with more has run away. The limit also bounds the work.
const MOST_MARKS: usize = 2_000;
/// Taking a mark out can join the halves of another.
const MOST_PASSES: usize = 4;
const MESSAGE: &str = "<|message|>";
const LONGEST_HEADER: usize = 200;

/// How a text starts and where its answer begins, for families that mark thinking in words. The
/// second is harmony, from a server that drops special tokens.
const WORDED_THINKING: [(&str, &str); 2] = [
    ("Here is my thought process:", "Here is my response:"),
    ("analysis", "assistantfinal"),
];
/// Tags that some families put around a whole answer.
const WRAPPERS: [(&str, &str); 4] = [
    ("<output>", "</output>"),
    ("<answer>", "</answer>"),
    ("<response>", "</response>"),
    ("<final_answer>", "</final_answer>"),
];

#[derive(Default)]
pub(super) struct SiftedText {
    /// The text itself, if it has no markup.
    pub prose: String,
    pub calls: Vec<WrittenCall>,
    pub has_thought: bool,
}

pub(super) fn sift(text: &str, input: &ModelInput) -> Result<SiftedText, ReplyFault> {
    let answer = after_worded_thinking(text, input)?;
    let mut sifted = SiftedText {
        prose: answer.to_owned(),
        calls: Vec::new(),
        has_thought: answer.len() < text.len(),
    };
    for _ in 0..MOST_PASSES {
        let pass = MarkWalk::over(unwrapped(&sifted.prose, input), input)?;
        if pass.prose == sifted.prose {
            return Ok(sifted);
        }
        sifted.prose = pass.prose.trim().to_owned();
        sifted.calls.extend(pass.calls);
        sifted.has_thought |= pass.has_thought;
    }
    Err(ReplyFault::OnlyMarkup)
}

fn after_worded_thinking<'t>(text: &'t str, input: &ModelInput) -> Result<&'t str, ReplyFault> {
    for (opening, closing) in WORDED_THINKING {
        let Some(rest) = text.trim_start().strip_prefix(opening) else {
            continue;
        };
        let is_certain = opening.ends_with(':')
            || rest.contains("assistantcommentary")
            || rest.starts_with(char::is_uppercase);
        match rest.rsplit_once(closing) {
            _ if input.holds(text.trim()) => {}
            Some((_, answer)) => return Ok(answer.trim()),
            None if is_certain && rest.contains(' ') => return Err(ReplyFault::UnfinishedThinking),
            None => {}
        }
    }
    Ok(text)
}

fn unwrapped<'t>(text: &'t str, input: &ModelInput) -> &'t str {
    let inside = WRAPPERS.iter().find_map(|(opening, closing)| {
        let rest = text.trim().strip_prefix(opening)?;
        (rest.strip_suffix(closing)).or((!rest.contains(closing)).then_some(rest))
    });
    inside.filter(|_| !input.holds(text.trim())).unwrap_or(text)
}

struct MarkWalk<'a> {
    text: &'a str,
    input: &'a ModelInput<'a>,
    at: usize,
    found: SiftedText,
    /// Not final before the end: all that came before may yet turn out to be thinking.
    fault: Option<ReplyFault>,
    /// The assistant's turn is over, or has not begun.
    is_muted: bool,
    /// Where a struck-through passage of HTML ends, whose tags are also Llama's tokens.
    struck_until: usize,
    /// Blocks of the owner's that look like thinking, and have not ended yet.
    open_blocks: usize,
}

impl<'a> MarkWalk<'a> {
    fn over(text: &'a str, input: &'a ModelInput<'a>) -> Result<SiftedText, ReplyFault> {
        let mut walk = Self {
            text,
            input,
            at: 0,
            found: SiftedText::default(),
            fault: None,
            is_muted: false,
            struck_until: 0,
            open_blocks: 0,
        };
        let (mut code, mut marks) = (CodeFinder::default(), 0);
        while let Some(next) = walk.rest().chars().next() {
            if let Some(code) = code.at(text, walk.at) {
                walk.keep(code.end - walk.at);
            } else if let Some(mark) = mark_at(walk.rest()) {
                marks += 1;
                if marks > MOST_MARKS {
                    return Err(ReplyFault::OnlyMarkup);
                }
                match walk.is_text(mark) {
                    true => walk.keep(mark.len),
                    false => walk.take(mark),
                }
            } else {
                walk.keep(next.len_utf8());
            }
        }
        walk.fault.map_or(Ok(walk.found), Err)
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn keep(&mut self, len: usize) {
        if !self.is_muted {
            self.found.prose.push_str(&self.rest()[..len]);
        }
        self.at += len;
    }

    fn has_said_something(&self) -> bool {
        !self.found.calls.is_empty() || !self.found.prose.trim().is_empty()
    }

    fn is_text(&mut self, mark: TemplateMark) -> bool {
        let rest = self.rest();
        if let Some(struck) =
            (rest.strip_prefix("<s>")).filter(|rest| !rest.starts_with([' ', '[']))
            && let Some(end) = struck.lines().next().and_then(|line| line.find("</s>"))
        {
            self.struck_until = self.at + "<s>".len() + end;
            return true;
        }
        let range = self.at..self.at + mark.len;
        let is_quoted = self.input.is_quoted(self.text, range.clone());
        let starts_line = self.at == 0 || self.text[..self.at].ends_with('\n');
        // A note's own `<reflection>` must survive a model that rewrites the words around it.
        if mark.role == MarkRole::Thinking
            && starts_line
            && (is_quoted || (self.has_said_something() && self.input.holds(&self.text[range])))
        {
            self.open_blocks += 1;
            return true;
        }
        if mark.role == MarkRole::ThinkingEnd && self.open_blocks > 0 {
            self.open_blocks -= 1;
            return true;
        }
        (self.at > 0 && self.at == self.struck_until)
            || (rest.starts_with('[') && self.text[..self.at].ends_with('['))
            || is_quoted
    }

    fn take(&mut self, mark: TemplateMark) {
        let start = self.at;
        self.at += mark.len;
        match mark.role {
            MarkRole::Thinking => self.skip_thinking(),
            // One too many, after a whole block and its answer.
            MarkRole::ThinkingEnd if self.found.has_thought && self.rest().trim().is_empty() => {}
            MarkRole::ThinkingEnd => self.begin_answer(),
            MarkRole::Call => self.take_calls(start, ReplyCursor::marked_calls),
            // After a call, the model goes on to make up its result.
            MarkRole::Echo if !self.found.calls.is_empty() => self.at = self.text.len(),
            MarkRole::Echo => self.fail(ReplyFault::Echo),
            MarkRole::Channel => self.take_message(),
            MarkRole::Speaker => self.take_speaker(),
            MarkRole::Assistant => self.is_muted = self.has_said_something(),
            MarkRole::Other => self.take_other_speaker(),
            MarkRole::Closer => {
                let next = self.rest().trim_start();
                if ["user\n", "User:", "Human:"]
                    .iter()
                    .any(|name| next.starts_with(name))
                {
                    self.take_other_speaker();
                }
            }
            MarkRole::Noise => {}
        }
    }

    fn fail(&mut self, fault: ReplyFault) {
        self.fault.get_or_insert(fault);
    }

    /// All that came before was thinking.
    fn begin_answer(&mut self) {
        self.found = SiftedText {
            has_thought: true,
            ..SiftedText::default()
        };
        (self.fault, self.is_muted) = (None, false);
    }

    /// The next mark with one of these roles that no backtick introduces, and where it starts.
    fn next_mark(&self, roles: &[MarkRole]) -> Option<(usize, TemplateMark)> {
        (self.rest().match_indices(['<', '[', '◁'])).find_map(|(offset, _)| {
            let at = self.at + offset;
            let mark = mark_at(&self.text[at..]).filter(|mark| roles.contains(&mark.role))?;
            let is_code =
                self.text[..at].ends_with('`') && self.text[at + mark.len..].starts_with('`');
            (!is_code).then_some((at, mark))
        })
    }

    fn skip_thinking(&mut self) {
        self.found.has_thought = true;
        match self.next_mark(&[MarkRole::ThinkingEnd]) {
            Some((at, end)) => self.at = at + end.len,
            None => {
                self.fail(ReplyFault::UnfinishedThinking);
                self.at = self.text.len();
            }
        }
    }

    fn take_calls(
        &mut self,
        start: usize,
        read: impl FnOnce(&mut ReplyCursor<'a>) -> Option<Vec<WrittenCall>>,
    ) {
        let mut cursor = ReplyCursor::new(&self.text[start..], self.input);
        match read(&mut cursor) {
            Some(calls) => {
                self.found.calls.extend(calls);
                self.at = self.text.len() - cursor.rest.len();
            }
            None => self.fail(ReplyFault::BrokenCall),
        }
    }

    fn take_speaker(&mut self) {
        let rest = self.rest();
        let name = rest.split(|c: char| !c.is_ascii_lowercase()).next();
        match name.unwrap_or_default() {
            name @ ("assistant" | "model") => {
                self.at += name.len();
                self.is_muted = self.has_said_something();
                if self.rest().starts_with(" to=") {
                    self.take_message();
                }
            }
            "user" | "system" | "tool" | "ipython" | "developer" | "functions" => {
                self.take_other_speaker()
            }
            _ => {}
        }
    }

    /// The model talks to itself from here on, or has repeated its prompt so far.
    fn take_other_speaker(&mut self) {
        if self.has_said_something() {
            self.at = self.text.len();
        }
        self.is_muted = true;
    }

    /// One of harmony's, from within its header.
    fn take_message(&mut self) {
        let rest = self.rest();
        let near = &rest[..rest.floor_char_boundary(LONGEST_HEADER)];
        let (header, gap) = match near.split_once(MESSAGE) {
            Some((header, _)) => (header, MESSAGE.len()),
            None => {
                let names = ["final", "analysis", "commentary"].into_iter();
                (
                    names
                        .rev()
                        .find(|name| near.starts_with(name))
                        .unwrap_or(""),
                    0,
                )
            }
        };
        self.at += header.len() + gap;
        if let Some((_, recipient)) = header.split_once("to=") {
            let name = recipient.split([' ', '<']).next().unwrap_or_default();
            self.take_calls(self.at, |cursor| Some(vec![cursor.call_of(name)?]));
        } else if header.starts_with("final") {
            let calls = std::mem::take(&mut self.found.calls);
            self.begin_answer();
            self.found.calls = calls;
        } else {
            self.found.has_thought = true;
            let end = self.next_mark(&[MarkRole::Speaker, MarkRole::Channel]);
            self.at = end.map_or(self.text.len(), |(at, _)| at);
        }
    }
}
