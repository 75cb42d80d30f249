//! `match`: every line that holds some exact text, with the lines around it.

use std::ops::Range;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::evidence::Excerpt;
use super::paging::{PAGE, Page};
use super::scope::{FOLDER, Scope};
use super::shelved::shelved_text;
use super::{
    Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox, evidence,
};
use crate::catalog::NoteMeta;
use crate::changes::{DraftError, is_placeholder, without_placeholders};
use crate::documents::{FileKind, PAGE_BREAK};
use crate::markdown::{self, LineIndex};
use crate::vault::{VaultPath, parallel};

pub(super) static TOOL: Tool = Tool {
    name: "match",
    aliases: &["grep_vault", "grep"],
    description: "Find every line with this exact text, ignoring case.",
    parameters: &[
        Parameter::text("pattern", "").required(),
        Parameter::boolean("regex", ""),
        FOLDER,
        PAGE,
    ],
    offer: Offer::Reading,
    run: ToolFunction::Async(|toolbox, arguments| Box::pin(run(toolbox, arguments))),
};

/// The scan stops here, so that a pattern such as `.` cannot fill the memory.
const MOST_MATCHES: usize = 10_000;
/// Bytes shown on either side of a match, and of the lines above and below.
const CONTEXT: usize = 120;
/// What a match's tag and line numbers add to a page.
const OVERHEAD: usize = 60;

/// Scanned side by side, before the matches are counted.
const NOTES_AT_ONCE: usize = 256;

#[derive(Deserialize)]
struct Args {
    pattern: String,
    #[serde(default)]
    regex: bool,
    folder: Option<String>,
    page: Option<usize>,
}

struct Match {
    path: VaultPath,
    /// In a PDF, whose lines are counted from the top of each.
    page: Option<usize>,
    line: usize,
    before: String,
    text: String,
    after: String,
}

async fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let pattern = compile(&args)?;
    let view = toolbox.view();
    let (mut matches, mut unread) = (Vec::new(), 0);
    let scope = Scope::new(toolbox, &args.folder, &None)?;
    let mut files = scope.files(|path| NoteMeta::applies_to(path) || FileKind::of(path).is_some());
    let (shelved, waiting) = toolbox.read_ahead(&files, scope.file().is_some()).await?;
    let has_card = |path: &VaultPath| view.entry(path).and_then(|it| shelved.card(it)).is_some();
    files.retain(|path| NoteMeta::applies_to(path) || view.is_rewritten(path) || has_card(path));
    let text_of = |path: &VaultPath| match NoteMeta::applies_to(path) {
        true => view.text(path).map(Some),
        false => Ok(shelved_text(&view, &shelved, path)?.map(Arc::from)),
    };
    let scan_note = |path: &VaultPath| {
        let mut found = Vec::new();
        let mut text = match text_of(path) {
            // One that has just turned private is in no count.
            Err(DraftError::NotFound(_)) => return Some(found),
            text => text.ok()??,
        };
        if !markdown::is_composed(&text) {
            text = text.nfc().collect::<String>().into();
        }
        match FileKind::of(path) {
            Some(FileKind::Pdf) => (1..)
                .zip(text.split(PAGE_BREAK))
                .for_each(|(page, text)| scan(path, Some(page), text, &pattern, &mut found)),
            _ => scan(path, None, &text, &pattern, &mut found),
        }
        Some(found)
    };
    for found in files
        .chunks(NOTES_AT_ONCE)
        .flat_map(|notes| parallel::compute(notes, scan_note))
    {
        match found {
            Some(found) => matches.extend(found),
            None => unread += 1,
        }
        if matches.len() >= MOST_MATCHES {
            matches.truncate(MOST_MATCHES);
            break;
        }
    }

    let notes = matches.chunk_by(|a, b| a.path == b.path).count();
    let at_least = if matches.len() >= MOST_MATCHES {
        "At least "
    } else {
        ""
    };
    let mut parts = vec![format!(
        "{at_least}{} lines match in {notes} notes.",
        matches.len()
    )];
    parts.extend(
        hint(&args)
            .filter(|_| matches.is_empty())
            .map(str::to_owned),
    );
    if unread > 0 {
        parts.push(format!(
            "{unread} notes are too large or not text, and were left out."
        ));
    }
    let troubled = shelved
        .survey(files.iter().filter_map(|path| view.entry(path)))
        .troubled
        .len();
    if troubled > 0 {
        parts.push(format!(
            "{troubled} documents cannot be read, in whole or in part."
        ));
    }
    parts.extend(toolbox.report_unread(waiting));
    let size = |found: &Match| {
        OVERHEAD
            + found.path.as_str().len()
            + found.before.len()
            + found.text.len()
            + found.after.len()
    };
    let page = Page::of_lines(
        matches.iter().map(size),
        args.page,
        toolbox.limits.page,
        usize::MAX,
    )?;
    let mut rows = Vec::new();
    for in_note in matches[page.range.clone()].chunk_by(|a, b| a.path == b.path) {
        let path = &in_note[0].path;
        let headings = if path.is_note() || FileKind::of(path).is_some_and(FileKind::has_headings) {
            markdown::parse(&text_of(path).ok().flatten().unwrap_or_default()).headings
        } else {
            Vec::new()
        };
        let (anchors, note) = (markdown::anchors(&headings), Excerpt::of(path, &view));
        let heading_of = |found: &Match| {
            headings
                .partition_point(|heading| heading.line <= found.line)
                .checked_sub(1)
        };
        for in_section in
            in_note.chunk_by(|a, b| (a.page, heading_of(a)) == (b.page, heading_of(b)))
        {
            let page = in_section[0].page.map(|page| format!("page={page}"));
            let heading = heading_of(&in_section[0]).and_then(|index| anchors[index].as_deref());
            let anchor = page.as_deref().or(heading);
            let id = toolbox.deliver(note.at(anchor));
            parts.push(evidence::present(
                &id,
                path,
                anchor,
                &[],
                &numbered(in_section),
            ));
            rows.extend(in_section.iter().map(|found| {
                json!({"path": path, "heading": anchor, "line": found.line, "text": found.text, "before": found.before, "after": found.after, "id": id})
            }));
        }
    }
    parts.push(page.more());
    Ok(ToolOutput::new(rows.into(), parts.join("\n").trim_end()))
}

/// Why a pattern may have found nothing.
fn hint(args: &Args) -> Option<&'static str> {
    const SIGNS: [&str; 7] = ["|", "*", ".+", "\\", "(?", "]+", "]{"];
    let pattern = &args.pattern;
    let looks_like_regex = SIGNS.iter().any(|sign| pattern.contains(sign))
        || pattern.starts_with('^')
        || pattern.ends_with('$');
    match args.regex {
        false if looks_like_regex => Some(
            "The pattern was taken as plain text. For a regular expression such as a|b, pass regex=true.",
        ),
        true if pattern.contains("\\|") => {
            Some("`\\|` is a plain bar here. For either of two, write a|b.")
        }
        _ if pattern.len() > 2
            && pattern.starts_with(['"', '/'])
            && pattern.ends_with(['"', '/']) =>
        {
            Some("The quotes or slashes around the pattern were looked for too.")
        }
        _ => None,
    }
}

fn compile(args: &Args) -> Result<Regex, ToolError> {
    let refuse = |problem| ToolError::Arguments {
        tool: TOOL.name,
        problem,
    };
    if args.pattern.is_empty() {
        return Err(refuse("`pattern` is empty".into()));
    }
    let pattern = markdown::composed(&args.pattern).into_owned();
    let pattern = if args.regex {
        pattern
    } else {
        regex::escape(&pattern)
            .replace("\r\n", "\n")
            .replace('\n', "\r?\n")
    };
    let regex = RegexBuilder::new(&pattern)
        .case_insensitive(true)
        .multi_line(true)
        .crlf(true)
        .build();
    regex.map_err(|error| {
        refuse(format!(
            "`pattern` is not a usable regular expression: {:.400}",
            error.to_string()
        ))
    })
}

/// Adds the first match of each line.
fn scan(
    path: &VaultPath,
    page: Option<usize>,
    text: &str,
    pattern: &Regex,
    matches: &mut Vec<Match>,
) {
    let text = text.trim_start_matches('\u{feff}');
    let (mut index, mut from) = (None, 0);
    while from < text.len() && matches.len() < MOST_MATCHES {
        let Some(found) = pattern.find_at(text, from) else {
            break;
        };
        let lines: &LineIndex = index.get_or_insert_with(|| LineIndex::new(text));
        // `\s` before a word may be the end of the line above.
        let start = match found.as_str().trim_start_matches(['\r', '\n']) {
            "" => found.start(),
            rest => found.end() - rest.len(),
        };
        let line = lines.bounds(start);
        // A placeholder is no part of the note, though a model may look for one that it has seen.
        let (shown, named) = (
            &text[line.clone()],
            without_placeholders(&text[line.clone()]),
        );
        if named != shown
            && !pattern.is_match(&named)
            && !found.as_str().contains("[[")
            && !is_placeholder(found.as_str())
        {
            from = line.end + 1;
            continue;
        }
        let neighbour = |offset: Option<usize>| {
            let bounds = offset
                .filter(|&offset| offset < text.len())
                .map(|offset| lines.bounds(offset));
            bounds
                .map(|bounds| around(text, bounds.clone(), bounds.start..bounds.start))
                .unwrap_or_default()
        };
        matches.push(Match {
            path: path.clone(),
            page,
            line: lines.line(start),
            before: neighbour(line.start.checked_sub(1)),
            text: around(text, line.clone(), start..found.end()),
            after: neighbour(Some(line.end + 1)),
        });
        from = line.end + 1;
    }
}

/// The part of `line` near `focus`.
fn around(text: &str, line: Range<usize>, focus: Range<usize>) -> String {
    let start = text
        .floor_char_boundary(focus.start.saturating_sub(CONTEXT))
        .max(line.start);
    let end = text
        .floor_char_boundary(focus.end.min(focus.start + 2 * CONTEXT) + CONTEXT)
        .min(line.end);
    let cut = |is_cut| if is_cut { "…" } else { "" };
    format!(
        "{}{}{}",
        cut(start > line.start),
        text[start..end].trim_end(),
        cut(end < line.end)
    )
}

/// As grep prints them: `12:` for a match and `11-` for a line beside one.
fn numbered(matches: &[Match]) -> String {
    let mut lines = std::collections::BTreeMap::new();
    for found in matches {
        for (number, text) in [
            (found.line - 1, &found.before),
            (found.line + 1, &found.after),
        ] {
            if !text.is_empty() {
                lines
                    .entry(number)
                    .or_insert_with(|| format!("{number}-{text}"));
            }
        }
        lines.insert(found.line, format!("{}:{}", found.line, found.text));
    }
    lines.into_values().collect::<Vec<_>>().join("\n")
}
