//! Code spans and fenced blocks in a model's text.

use std::ops::Range;

pub(super) struct CodeRun {
    pub inside: Range<usize>,
    pub end: usize,
    pub is_block: bool,
}

/// Finds code from left to right. A fence that never closes is no code: it must not hide the end of
/// some thinking.
#[derive(Default)]
pub(super) struct CodeFinder {
    /// For backticks and tildes, a length of fence that is known not to close any more.
    unclosed: [Option<usize>; 2],
}

impl CodeFinder {
    pub(super) fn at(&mut self, text: &str, at: usize) -> Option<CodeRun> {
        let sign = text[at..].chars().next().filter(|c| "`~".contains(*c))?;
        if text[..at].ends_with([sign, '\\']) {
            return None;
        }
        let length = run_of(&text[at..], sign);
        let opened = at + length;
        let line = text[opened..].split('\n').next().unwrap_or_default();
        let lead = text[..at].trim_end_matches(|c: char| " \t>-*+.".contains(c) || c.is_numeric());
        if length < 3 || line.contains('`') || !(lead.is_empty() || lead.ends_with('\n')) {
            return span(line, opened, length).filter(|_| sign == '`');
        }
        let unclosed = &mut self.unclosed[usize::from(sign == '~')];
        if unclosed.is_some_and(|shortest| length >= shortest) {
            return None;
        }
        let block = block(text, opened + line.len() + 1, sign, length);
        if block.is_none() {
            *unclosed = Some(length);
        }
        block
    }
}

fn run_of(text: &str, sign: char) -> usize {
    text.len() - text.trim_start_matches(sign).len()
}

fn span(line: &str, opened: usize, length: usize) -> Option<CodeRun> {
    let mut at = 0;
    loop {
        at += line[at..].find('`')?;
        let run = run_of(&line[at..], '`');
        if run == length {
            return Some(CodeRun {
                inside: opened..opened + at,
                end: opened + at + run,
                is_block: false,
            });
        }
        at += run;
    }
}

fn block(text: &str, start: usize, sign: char, length: usize) -> Option<CodeRun> {
    let mut at = start;
    for line in text.get(start..)?.split_inclusive('\n') {
        let fence = line.trim_start_matches([' ', '\t', '>']);
        let run = run_of(fence, sign);
        // A template's last token may follow on the same line.
        if run >= length && (fence[run..].trim().is_empty() || fence[run..].starts_with('<')) {
            return Some(CodeRun {
                inside: start..at,
                end: at + line.len() - fence.len() + run,
                is_block: true,
            });
        }
        at += line.len();
    }
    None
}

/// What one fence around all of `text` holds, if that is markdown. Models nest fences of one
/// length, which markdown itself does not allow.
pub(super) fn in_markdown_fence(text: &str) -> Option<&str> {
    let text = text.trim();
    let sign = text.chars().next().filter(|c| "`~".contains(*c))?;
    let length = Some(run_of(text, sign)).filter(|length| *length >= 3)?;
    let (language, rest) = text[length..].split_once('\n')?;
    let closed = (rest.rsplit_once('\n'))
        .filter(|(_, last)| last.trim().len() >= length && last.trim().chars().all(|c| c == sign));
    let inside = closed.map_or(rest, |(inside, _)| inside);
    let mut is_open = false;
    for line in inside.lines().map(str::trim) {
        let run = run_of(line, sign);
        if run >= length && !line[run..].contains('`') {
            if is_open && run < line.len() {
                return None;
            }
            is_open = !is_open;
        }
    }
    let is_markdown = match &*language.trim().to_lowercase() {
        "markdown" | "md" => true,
        "" => {
            (inside.lines()).any(|line| ["## ", "- [", "- **"].iter().any(|s| line.starts_with(s)))
        }
        _ => false,
    };
    (is_markdown && !is_open).then(|| inside.trim_matches(['\r', '\n']))
}
