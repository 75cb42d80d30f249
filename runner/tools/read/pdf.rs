//! A PDF's pages, each with an id of its own to be cited by.

use serde_json::{Value, json};

use super::WantedPart;
use super::media::shown;
use crate::catalog::OpenedFile;
use crate::documents::{Lane, LeafState, PAGE_BREAK, Rendition, name_pages};
use crate::markdown::natural_break;
use crate::tools::evidence::Excerpt;
use crate::tools::paging::past_the_end;
use crate::tools::{ToolError, ToolOutput, Toolbox, evidence};
use crate::vault::VaultPath;

/// There is no way to ask for the rest of a page, so even a dense one must fit.
const LONGEST_PAGE: usize = 50_000;
/// One result that is cut into pages pays for no more scans than this.
const MOST_SCANS: usize = 5;

/// Whole pages from the wanted one on, as many as fit a result.
pub(super) async fn read(
    toolbox: &mut Toolbox,
    path: &VaultPath,
    part: WantedPart<'_>,
) -> Result<ToolOutput, ToolError> {
    let file = toolbox.view().open(path)?;
    let mut rendition = toolbox.services.documents.text(&file, Lane::Run).await?;
    let (first, count) = (part.page.unwrap_or(1).max(1), rendition.leaves.len());
    if first > count {
        return Err(past_the_end(first, count));
    }
    let last = see_what_fits(toolbox, &file, &mut rendition, first, part.room).await?;
    let unseen = rendition.pages_where(|leaf| leaf.state == LeafState::Unseen);
    let has_vision = toolbox.services.documents.readers.vision.is_some();
    let lacks = [
        rendition.shortfall(),
        (!has_vision && !unseen.is_empty()).then(|| format!(
            "to read the scan on {}, the owner must name a model under `vision` in the config, or add text by OCR",
            name_pages(&unseen)
        )),
    ];
    let lacks = Vec::from_iter(lacks.into_iter().flatten()).join("; ");
    let has_text = rendition.leaves.iter().any(|leaf| !leaf.text.is_empty());
    let is_all_scanned = !has_vision && unseen.len() == count;
    if is_all_scanned || !(has_text || (has_vision && !unseen.is_empty())) {
        let cause = match lacks.is_empty() {
            true => format!("the pages of {path} hold no text; if they show some, add it by OCR"),
            false => format!("the pages of {path} hold no text: {lacks}"),
        };
        // A scan lacks only a model.
        return Err(match unseen.is_empty() {
            true => ToolError::Unreadable(cause),
            false => ToolError::Failed(cause),
        });
    }

    let whole = shown(toolbox, path, &rendition)?;
    let pages = (1..=last).zip(whole.split(PAGE_BREAK)).skip(first - 1);
    let pages: Vec<_> = (pages.map(|(number, text)| (number, fitted(text, part.room)))).collect();
    let excerpt = Excerpt::of(path, &toolbox.view());
    let deliver = |(number, text): &(usize, String)| {
        let anchor = format!("page={number}");
        let id = toolbox.deliver(excerpt.at(Some(&anchor)));
        let shown = evidence::present(&id, path, Some(&anchor), &[], text);
        (shown, json!({"page": number, "text": text, "id": id}))
    };
    let with_text = pages.iter().filter(|(_, text)| !text.is_empty());
    let (mut parts, rows): (Vec<String>, Vec<Value>) = with_text.map(deliver).unzip();
    if rows.is_empty() {
        parts.push(format!("Pages {first} to {last} hold no text."));
    }
    if !lacks.is_empty() {
        let remark = format!("Some of {path} is missing: {lacks}.");
        toolbox.notify(&remark);
        parts.push(remark);
    }
    if part.outline || part.heading.is_some() {
        parts.push(
            "A PDF is read by page, not by heading; `search` and `match` name the page.".into(),
        );
    }
    if last < count {
        let next = last + 1;
        parts.push(format!(
            "The PDF has {count} pages; pass page={next} for more."
        ));
    }
    let text = Vec::from_iter(pages.into_iter().map(|(_, text)| text)).join("\n\n");
    let value = json!({"path": path, "text": text, "page": first, "pages": count, "by_page": rows});
    Ok(ToolOutput::new(value, parts.join("\n")))
}

/// Has the scans read among the pages that fit `room`, and gives the last of those pages.
async fn see_what_fits(
    toolbox: &Toolbox,
    file: &OpenedFile,
    rendition: &mut Rendition,
    first: usize,
    room: usize,
) -> Result<usize, ToolError> {
    let (documents, payer) = (&toolbox.services.documents, &toolbox.payer);
    let vision = documents.readers.vision.as_ref();
    let mut scans = rendition.pages_where(|leaf| vision.is_some() && leaf.awaits(vision));
    scans.retain(|&page| page >= first);
    let is_whole = room == usize::MAX;
    if let Some(price) = (is_whole && scans.len() > 1)
        .then(|| documents.price_of_seeing(scans.len()))
        .flatten()
    {
        let left = toolbox.services.gateway.left_for_run(payer);
        let left = left.map_err(ToolError::failed)?;
        if price.cost > left {
            return Err(ToolError::Failed(format!(
                "{} has {price}, and the run has {left} left. Raise `budget`, or have `vaultrun index` read it",
                file.path
            )));
        }
    }
    let mut used = 0;
    for page in first..=rendition.leaves.len() {
        if let Ok(earlier) = scans.binary_search(&page) {
            if earlier == MOST_SCANS && !is_whole {
                return Ok(page - 1);
            }
            *rendition = documents.see(file, page, payer, Lane::Run).await?;
        }
        used += rendition.leaves.get(page - 1).map_or(0, |it| it.text.len());
        if used > room && page > first {
            return Ok(page - 1);
        }
    }
    Ok(rendition.leaves.len())
}

fn fitted(page: &str, room: usize) -> String {
    let page = page.trim_end();
    match natural_break(page, room.max(LONGEST_PAGE)) {
        end if end < page.len() => format!("{}\n(the rest of this page is cut)", &page[..end]),
        _ => page.to_owned(),
    }
}
