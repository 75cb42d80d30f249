//! `links`: what a file links to, what links to it, and which of its links lead nowhere.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::paging::{PAGE, Page};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::catalog::{NoteMeta, resolve};
use crate::changes::{View, is_placeholder};
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "links",
    aliases: &["get_backlinks", "get_outgoing_links", "resolve_wikilink"],
    description: "A note's outgoing, incoming and unresolved links.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::integer("depth", "1 or 2"),
        PAGE,
    ],
    offer: Offer::Reading,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
    depth: Option<usize>,
    page: Option<usize>,
}

#[derive(Serialize)]
struct LinkRow {
    /// `out`, `in` or `unresolved`.
    direction: &'static str,
    /// For an unresolved link, the name as written.
    path: String,
    /// The neighbour through which a file two hops away is reached.
    via: Option<VaultPath>,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let depth = args.depth.unwrap_or(1);
    if !(1..=2).contains(&depth) {
        return Err(ToolError::Arguments {
            tool: TOOL.name,
            problem: "`depth` must be 1 or 2".into(),
        });
    }
    let path = toolbox.find(&args.path)?;
    let view = toolbox.view();
    let near = neighbours(&view, &path)?;
    let mut rows: Vec<LinkRow> = near
        .iter()
        .map(|(direction, other)| LinkRow {
            direction,
            path: other.to_string(),
            via: None,
        })
        .collect();
    rows.extend(
        outgoing(&view, &path)
            .unresolved
            .into_iter()
            .map(|name| LinkRow {
                direction: "unresolved",
                path: name,
                via: None,
            }),
    );
    if depth == 2 {
        let first_hop: BTreeSet<&VaultPath> = near.iter().map(|(_, other)| other).collect();
        let mut seen: HashSet<VaultPath> =
            first_hop.iter().copied().chain([&path]).cloned().collect();
        for via in first_hop {
            let further = neighbours(&view, via)?
                .into_iter()
                .filter(|(_, other)| seen.insert(other.clone()));
            rows.extend(further.map(|(direction, other)| LinkRow {
                direction,
                path: other.to_string(),
                via: Some(via.clone()),
            }));
        }
    }

    let page = Page::of_lines(
        rows.iter().map(|row| row.path.len()),
        args.page,
        toolbox.limits.page,
        usize::MAX,
    )?;
    let count = |direction| {
        rows.iter()
            .filter(|row| row.via.is_none() && row.direction == direction)
            .count()
    };
    let summary = format!(
        "{} out, {} in, {} unresolved.",
        count("out"),
        count("in"),
        count("unresolved")
    );
    let rows = &rows[page.range.clone()];
    let mut lines = Vec::new();
    for group in rows.chunk_by(|a, b| a.direction == b.direction && a.via == b.via) {
        let subject = group[0].via.as_ref().unwrap_or(&path);
        lines.push(match group[0].direction {
            "out" => format!("{subject} links to:"),
            "in" => format!("{subject} is linked from:"),
            _ => "Unresolved:".to_owned(),
        });
        lines.extend(group.iter().map(|row| format!(" {}", row.path)));
    }
    Ok(ToolOutput::table(
        rows.iter().map(|row| json!(row)).collect(),
        &summary,
        &lines,
        &page.more(),
    ))
}

fn neighbours(view: &View, path: &VaultPath) -> Result<Vec<(&'static str, VaultPath)>, ToolError> {
    let incoming: BTreeSet<VaultPath> = view
        .backlinks(path)?
        .into_iter()
        .filter(|other| other != path)
        .collect();
    let outgoing = outgoing(view, path)
        .files
        .into_iter()
        .map(|other| ("out", other));
    Ok(outgoing
        .chain(incoming.into_iter().map(|other| ("in", other)))
        .collect())
}

/// Where a file's links lead, itself aside.
#[derive(Default)]
pub(super) struct OutgoingLinks {
    pub files: BTreeSet<VaultPath>,
    pub unresolved: BTreeSet<String>,
    /// Whether any lead to files that exist but cannot be shown.
    pub has_others: bool,
}

fn outgoing(view: &View, path: &VaultPath) -> OutgoingLinks {
    outgoing_in(view, path, view.meta(path).ok().as_deref())
}

pub(super) fn outgoing_in(view: &View, path: &VaultPath, meta: Option<&NoteMeta>) -> OutgoingLinks {
    let mut outgoing = OutgoingLinks::default();
    let leads_to_runner_folder = |link: &str| {
        resolve(link, Some(path), &**view.snapshot())
            .is_some_and(|target| view.policy().is_runner_folder(&target))
    };
    for link in meta.iter().flat_map(|meta| &meta.links) {
        match view.resolve(link.path(), path) {
            Some(target) if target == *path => {}
            Some(target) => outgoing.files.extend([target]),
            None if is_placeholder(link.path()) || leads_to_runner_folder(link.path()) => {
                outgoing.has_others = true
            }
            None => outgoing.unresolved.extend([link.path().to_owned()]),
        }
    }
    outgoing
}
