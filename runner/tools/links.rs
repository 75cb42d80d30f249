//! `links`: what a file links to, what links to it, and which of its links lead nowhere.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::paging::{PAGE, Page};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::catalog::{LinkRef, NoteMeta, resolve};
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
        unresolved(&view, &path, view.meta(&path).ok().as_deref())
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
    let meta = view.meta(path).ok();
    let outgoing: BTreeSet<_> =
        (link_ends(view, path, meta.as_deref()).filter_map(LinkEnd::file)).collect();
    let outgoing = outgoing.into_iter().map(|other| ("out", other));
    Ok(outgoing
        .chain(incoming.into_iter().map(|other| ("in", other)))
        .collect())
}

/// Where a link leads.
pub(super) enum LinkEnd<'a> {
    File(VaultPath),
    /// To a file that exists but cannot be shown.
    Unshown,
    Unresolved(&'a str),
}

impl LinkEnd<'_> {
    pub(super) fn file(self) -> Option<VaultPath> {
        match self {
            Self::File(file) => Some(file),
            Self::Unshown | Self::Unresolved(_) => None,
        }
    }
}

/// For each of a file's links but those to itself.
pub(super) fn link_ends<'a>(
    view: &'a View,
    path: &'a VaultPath,
    meta: Option<&'a NoteMeta>,
) -> impl Iterator<Item = LinkEnd<'a>> {
    let leads_to_runner_folder = move |link: &str| {
        resolve(link, Some(path), &**view.snapshot())
            .is_some_and(|target| view.policy().is_runner_folder(&target))
    };
    let links = meta.into_iter().flat_map(|meta| &meta.links);
    (links.map(LinkRef::path)).filter_map(move |link| match view.resolve(link, path) {
        Some(target) => (target != *path).then_some(LinkEnd::File(target)),
        None if is_placeholder(link) || leads_to_runner_folder(link) => Some(LinkEnd::Unshown),
        None => Some(LinkEnd::Unresolved(link)),
    })
}

pub(super) fn unresolved(
    view: &View,
    path: &VaultPath,
    meta: Option<&NoteMeta>,
) -> BTreeSet<String> {
    let names = link_ends(view, path, meta).filter_map(|end| match end {
        LinkEnd::Unresolved(name) => Some(name.to_owned()),
        LinkEnd::File(_) | LinkEnd::Unshown => None,
    });
    names.collect()
}
