//! Reads the patch envelope that Codex models are trained on.

use super::hunk::{Hunk, HunkLine};

const MAX_FILES: usize = 1_000;
/// Each hunk searches its whole note, to be sure that it fits in one place only.
const MAX_HUNKS: usize = 1_000;

/// What a patch does to one file. Paths are as written, not yet validated.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FilePatch<'a> {
    Add {
        path: &'a str,
        content: String,
    },
    Delete {
        path: &'a str,
    },
    Update {
        path: &'a str,
        move_to: Option<&'a str>,
        hunks: Vec<Hunk<'a>>,
    },
}

/// Where and how a patch breaks the envelope's syntax.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line} of the patch: {problem}")]
pub struct PatchError {
    pub(crate) line: usize,
    pub(crate) problem: &'static str,
}

/// Text before the first marker and after `*** End Patch`, such as a code fence, is ignored.
pub fn parse_patch(text: &str) -> Result<Vec<FilePatch<'_>>, PatchError> {
    let mut files: Vec<FilePatch> = Vec::new();
    let (mut begun, mut ended, mut hunks) = (false, false, 0);
    let mut number = 0;
    let mut lines = text.trim_start_matches('\u{feff}').lines().peekable();
    while let Some(line) = lines.next() {
        number += 1;
        let refuse = |problem| {
            Err(PatchError {
                line: number,
                problem,
            })
        };
        // Until a file is open, indentation cannot be context.
        let marker = if files.is_empty() {
            line.trim()
        } else {
            line.trim_end()
        }
        .strip_prefix("*** ");
        let header = marker
            .and_then(|marker| marker.split_once(':'))
            .map(|(verb, path)| (verb, path.trim()));
        match (marker, header, files.last_mut()) {
            (Some("Begin Patch"), ..) => (begun, ended) = (true, false),
            (Some("End Patch"), ..) => ended = true,
            (_, Some((_, "")), _) => return refuse("the path is missing"),
            (Some(_), ..) if ended => return refuse("there is more after `*** End Patch`"),
            (_, Some(("Add File", path)), _) => files.push(FilePatch::Add {
                path,
                content: String::new(),
            }),
            (_, Some(("Delete File", path)), _) => files.push(FilePatch::Delete { path }),
            (_, Some(("Update File", path)), _) => files.push(FilePatch::Update {
                path,
                move_to: None,
                hunks: Vec::new(),
            }),
            (
                _,
                Some(("Move to", to)),
                Some(FilePatch::Update {
                    move_to: move_to @ None,
                    ..
                }),
            ) => *move_to = Some(to),
            (Some("End of File"), _, Some(FilePatch::Update { hunks, .. })) => hunks
                .last_mut()
                .into_iter()
                .for_each(|hunk| hunk.at_end = true),
            (Some("End of File"), ..) => {}
            (Some(_), ..) => {
                return refuse(
                    "expected `*** Add File: path`, `*** Update File: path` or `*** Delete File: path`",
                );
            }
            _ if ended => {}
            (_, _, None) if !begun || line.trim().is_empty() => {}
            (_, _, None) => return refuse("name a file first, with `*** Update File: path`"),
            // A blank line before a marker only sets it apart.
            _ if line.is_empty()
                && lines
                    .peek()
                    .is_none_or(|next| next.starts_with("*** ") || next.starts_with("@@")) => {}
            (_, _, Some(FilePatch::Add { content, .. })) => {
                match line.strip_prefix('+').or(line.is_empty().then_some("")) {
                    Some(added) => content.extend([added, "\n"]),
                    None => return refuse("each line of an added file starts with `+`"),
                }
            }
            (_, _, Some(FilePatch::Delete { .. })) => {
                return refuse("a deleted file takes no lines");
            }
            (_, _, Some(FilePatch::Update { hunks: own, .. })) => {
                let before = own.len();
                if !add_line(own, line) {
                    return refuse(
                        "each line of a hunk starts with a space, `-` or `+`, before any list marker of its own",
                    );
                }
                hunks += own.len() - before;
            }
        }
        if files.len() > MAX_FILES || hunks > MAX_HUNKS {
            return refuse("a patch holds at most 1,000 files and 1,000 hunks; split it");
        }
    }
    let is_idle = |file: &FilePatch| matches!(file, FilePatch::Update { move_to: None, hunks, .. } if !hunks.iter().any(Hunk::changes));
    let problem = match files.as_slice() {
        [] => "it names no file; begin with `*** Begin Patch`, then `*** Update File: path`",
        // Half a patch would apply cleanly and leave half the work.
        _ if !ended => "`*** End Patch` is missing, so the patch may have been cut short",
        files if files.iter().any(is_idle) => "an updated file has no `-` or `+` line",
        _ => return Ok(files),
    };
    Err(PatchError {
        line: number.max(1),
        problem,
    })
}

/// Returns whether the line belongs in a hunk.
fn add_line<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> bool {
    let header = line.strip_prefix("@@");
    if hunks
        .last()
        .is_none_or(|open| open.at_end || (header.is_some() && !open.lines.is_empty()))
    {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else {
        return false;
    };
    match (header, line.split_at_checked(1)) {
        (Some(header), _) => {
            // A unified diff's line numbers, which models get wrong, are dropped.
            let numbered = header.split_once("@@").filter(|(numbers, _)| {
                numbers
                    .chars()
                    .all(|c| c.is_ascii_digit() || " ,+-".contains(c))
            });
            let anchor = numbered
                .map_or(header, |(_, after)| after)
                .trim_end_matches("@@")
                .trim();
            hunk.anchors
                .extend(Some(anchor).filter(|anchor| !anchor.is_empty()));
        }
        (_, Some((" ", text))) => hunk.lines.push(HunkLine::Context(text)),
        (_, Some(("-", text))) => hunk.lines.push(HunkLine::Remove(text)),
        (_, Some(("+", text))) => hunk.lines.push(HunkLine::Add(text)),
        _ if line.is_empty() => hunk.lines.push(HunkLine::Context("")),
        _ => return line.starts_with("\\ No newline"),
    }
    true
}
