//! `read`: a note, one of its sections or its outline; or a canvas, document, picture or recording.

mod canvas;
mod media;
mod pdf;
mod several;

use serde::Deserialize;
use serde_json::{Value, json};

use super::evidence::Excerpt;
use super::paging::{PAGE, Page};
use super::parameter::filled;
use super::query_results::add_answers;
use super::{
    Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox, data, evidence,
};
use crate::changes::DraftError;
use crate::documents::FileKind;
use crate::markdown::{self, LineIndex, Parsed};
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "read",
    aliases: &[
        "vault_read",
        "read_note",
        "read_files",
        "read_canvas",
        "read_pdf",
        "view_image",
        "query_metadata",
        "get_periodic_note",
    ],
    description: "Read a note, canvas, document, image, audio or folder.",
    parameters: &[
        Parameter::text("path", ""),
        Parameter::text_list("paths", "several at once"),
        Parameter::text("heading", "only this section or ^block"),
        Parameter::boolean("outline", "only the headings"),
        PAGE,
    ],
    offer: Offer::Reading,
    run: ToolFunction::Async(|toolbox, arguments| Box::pin(run(toolbox, arguments))),
};

/// The first page of a longer note names this many of the headings that follow.
const HEADINGS_AHEAD: usize = 30;

#[derive(Deserialize)]
struct Args {
    path: Option<String>,
    #[serde(default)]
    paths: Vec<String>,
    heading: Option<String>,
    #[serde(default)]
    outline: bool,
    page: Option<usize>,
}

/// Which part of a file is wanted.
#[derive(Clone, Copy)]
struct WantedPart<'a> {
    heading: Option<&'a str>,
    outline: bool,
    page: Option<usize>,
    /// The bytes of a page.
    room: usize,
}

async fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let part = WantedPart {
        heading: filled(&args.heading),
        outline: args.outline,
        page: args.page,
        room: toolbox.limits.page,
    };
    let written = args.path.iter().chain(&args.paths).map(|path| path.trim());
    let written: Vec<&str> = written.filter(|path| !path.is_empty()).collect();
    match written[..] {
        [] => Err(ToolError::Arguments {
            tool: TOOL.name,
            problem: "`path` is missing".into(),
        }),
        // A template that gives a list gets a list, however long.
        [one]
            if (args.paths.is_empty() || toolbox.is_models_call())
                && several::folder_meant(toolbox, one).is_none() =>
        {
            let (path, subpath) = locate(toolbox, one)?;
            read(toolbox, &path, part.at(subpath)).await
        }
        _ => several::read_all(toolbox, &written, part).await,
    }
}

impl<'a> WantedPart<'a> {
    /// With what follows the file's name after `#`, where no argument says otherwise.
    fn at(self, subpath: Option<&'a str>) -> Self {
        let pdf_page = subpath.and_then(|subpath| subpath.strip_prefix("page=")?.parse().ok());
        Self {
            heading: self.heading.or(subpath.filter(|_| pdf_page.is_none())),
            page: self.page.or(pdf_page),
            ..self
        }
    }
}

pub(super) async fn attach(
    toolbox: &mut Toolbox,
    path: &VaultPath,
) -> Result<ToolOutput, ToolError> {
    if FileKind::of(path) == Some(FileKind::Picture) {
        return media::picture(toolbox, path, true).await;
    }
    let whole = WantedPart {
        heading: None,
        outline: false,
        page: None,
        room: usize::MAX,
    };
    read(toolbox, path, whole).await
}

/// Whether a result is the first page of a file's text, and not a section or an outline.
pub(super) fn starts_at_top(value: &Value) -> bool {
    value["page"] == 1 && value["heading"].is_null()
}

/// The file, and what follows its name after `#`. A name may itself hold a `#`.
fn locate<'a>(
    toolbox: &Toolbox,
    written: &'a str,
) -> Result<(VaultPath, Option<&'a str>), ToolError> {
    let written = written.trim();
    let link = markdown::wikilink_inside(written.trim_start_matches('!'));
    let target = link.map_or(written, |link| link.split('|').next().unwrap_or(link));
    let view = toolbox.view();
    let ends = [target.len()]
        .into_iter()
        .chain(target.rmatch_indices('#').map(|(at, _)| at).take(16));
    let exact = ends
        .filter_map(|end| Some((VaultPath::parse(&target[..end]).ok()?, end)))
        .find(|(path, _)| view.contains(path));
    let (name, subpath) = match exact {
        Some((_, end)) => (&target[..end], target.get(end + 1..)),
        None => markdown::split_subpath(target),
    };
    Ok((
        toolbox.find(name)?,
        subpath.filter(|subpath| !subpath.is_empty()),
    ))
}

async fn read(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    part: WantedPart<'_>,
) -> Result<ToolOutput, ToolError> {
    match FileKind::of(path).filter(|_| !toolbox.view().is_rewritten(path)) {
        Some(FileKind::Pdf) => return pdf::read(toolbox, path, part).await,
        Some(FileKind::Picture | FileKind::OtherPicture) => {
            return media::picture(toolbox, path, false).await;
        }
        Some(FileKind::Recording) => return media::recording(toolbox, path, part).await,
        Some(FileKind::Office | FileKind::Html | FileKind::Mail) => {
            return media::document(toolbox, path, part).await;
        }
        // It may be edited, so it is shown exactly as it is.
        Some(FileKind::PlainText) | None => {}
    }
    let text = toolbox.view().text(path);
    if matches!(text, Err(DraftError::NotText(_)))
        && FileKind::of(path) == Some(FileKind::PlainText)
    {
        return media::decoded(toolbox, path, part).await;
    }
    let text = text?;
    if path.is_note() {
        note(toolbox, path, &text, part)
    } else if path.has_extension("canvas") {
        paged(
            toolbox,
            path,
            &canvas::describe(path, &text)?,
            None,
            part,
            |_| String::new(),
        )
    } else {
        let mut output = paged(toolbox, path, &text, None, part, |_| String::new())?;
        if path.has_extension("base") && output.value["page"] == 1 {
            add_answers(
                &mut output,
                path,
                &[toolbox.answer_base(path, part.heading)],
            );
        }
        Ok(output)
    }
}

fn note(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    text: &str,
    part: WantedPart,
) -> Result<ToolOutput, ToolError> {
    let parsed = markdown::parse(text);
    if part.outline {
        return outline(toolbox, path, text, &parsed, part);
    }
    let range = match part.heading {
        Some(heading) => markdown::section(text, heading).map_err(ToolError::failed)?,
        None => 0..text.len(),
    };
    let anchor = part.heading.and_then(|heading| {
        match parsed
            .headings
            .iter()
            .position(|found| found.range.start == range.start)
        {
            Some(index) => markdown::anchors(&parsed.headings).swap_remove(index),
            None => heading.find('^').map(|at| heading[at..].to_owned()),
        }
    });
    let ahead = |shown: usize| {
        let later = parsed
            .headings
            .iter()
            .filter(|heading| (range.start + shown..range.end).contains(&heading.range.start));
        later
            .take(HEADINGS_AHEAD)
            .map(|heading| format!("{:.80}", heading.text))
            .collect::<Vec<_>>()
            .join(" | ")
    };
    let mut output = paged(toolbox, path, &text[range.clone()], anchor, part, ahead)?;
    if !path.is_note() {
        return Ok(output);
    }
    let page = Page::of_text(&text[range.clone()], part.page, part.room)?.range;
    let answers =
        toolbox.answer_queries(path, text, range.start + page.start..range.start + page.end);
    add_answers(&mut output, path, &answers);
    output.value["body"] = text[range.start.max(parsed.body_start)..range.end].into();
    output.value["tags"] = parsed.all_tags().into();
    output.value["properties"] = json!(parsed.properties);
    Ok(output)
}

/// `ahead` names the headings after the given number of bytes.
fn paged(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    text: &str,
    anchor: Option<String>,
    part: WantedPart,
    ahead: impl Fn(usize) -> String,
) -> Result<ToolOutput, ToolError> {
    let page = Page::of_text(text, part.page, part.room)?;
    let shown = text[page.range.clone()].trim_start_matches('\u{feff}');
    let ahead = if page.range.start == 0 {
        ahead(page.range.end)
    } else {
        String::new()
    };
    let id = toolbox.deliver(Excerpt::of(path, &toolbox.view()).at(anchor.as_deref()));
    let excerpt = evidence::present(&id, path, anchor.as_deref(), &[("later", &ahead)], shown);
    let value = json!({"path": path, "heading": anchor, "text": shown, "page": page.number, "pages": page.count, "id": id});
    Ok(ToolOutput::new(
        value,
        format!("{excerpt}\n{}", page.more()).trim_end(),
    ))
}

fn outline(
    toolbox: &Toolbox,
    path: &VaultPath,
    text: &str,
    parsed: &Parsed,
    part: WantedPart,
) -> Result<ToolOutput, ToolError> {
    let lines: Vec<String> = parsed
        .headings
        .iter()
        .map(|heading| {
            format!(
                "{}:{} {:.200}",
                heading.line,
                "#".repeat(heading.level.into()),
                heading.text
            )
        })
        .collect();
    let page = Page::of_lines(
        lines.iter().map(String::len),
        part.page,
        toolbox.limits.page,
        usize::MAX,
    )?;
    let headings = parsed.headings[page.range.clone()]
        .iter()
        .map(|heading| json!({"text": heading.text, "level": heading.level, "line": heading.line}));
    let value = json!({"path": path, "headings": headings.collect::<Vec<_>>(), "properties": parsed.properties});
    let line_count = LineIndex::new(text).line(text.len().saturating_sub(1));
    let listing = data::mark(
        &[("from", path.as_str())],
        &lines[page.range.clone()].join("\n"),
    );
    Ok(ToolOutput::new(
        value,
        format!(
            "{} headings in {line_count} lines.\n{listing}\n{}",
            lines.len(),
            page.more()
        )
        .trim_end(),
    ))
}
