//! The maintenance questions that `list` answers in one call.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::json;

use super::columns::{Table, stage};
use super::{Row, unlinked, unused};
use crate::catalog::NoteMeta;
use crate::changes::View;

use crate::tools::links::{LinkEnd, link_ends, unresolved};
use crate::vault::{Hash, PathKey, VaultPath};

/// A model is told this many of the paths in a group.
const NAMED_DUPLICATES: usize = 20;
const LARGEST_COMPARED: u64 = 100_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Report {
    Notes,
    Orphans,
    NoBacklinks,
    Attachments,
    UnusedAttachments,
    Tags,
    Properties,
    Folders,
    Stages,
    BrokenLinks,
    Duplicates,
    UnlinkedMentions,
}

impl Report {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(
            match name.to_lowercase().replace(['-', '_', ' '], "").as_str() {
                "notes" => Self::Notes,
                "orphans" => Self::Orphans,
                "nobacklinks" => Self::NoBacklinks,
                "attachments" => Self::Attachments,
                "unusedattachments" | "unused" => Self::UnusedAttachments,
                "tags" => Self::Tags,
                "properties" => Self::Properties,
                "folders" => Self::Folders,
                "stages" => Self::Stages,
                "brokenlinks" | "broken" | "unresolved" => Self::BrokenLinks,
                "duplicates" => Self::Duplicates,
                "unlinkedmentions" | "unlinked" => Self::UnlinkedMentions,
                _ => return None,
            },
        )
    }

    /// Whether its rows are files, which can have columns and be sorted.
    pub(super) fn picks_files(self) -> bool {
        matches!(
            self,
            Self::Notes
                | Self::Orphans
                | Self::NoBacklinks
                | Self::Attachments
                | Self::UnusedAttachments
        )
    }

    /// Whether its name, beside other columns, is more likely that of a property.
    pub(super) fn is_also_a_property(self) -> bool {
        matches!(
            self,
            Self::Notes | Self::Tags | Self::Properties | Self::Folders | Self::Stages
        )
    }

    /// Whether it is about files of this kind. A glob such as `*.pdf` has chosen the kind already.
    pub(super) fn covers(self, path: &VaultPath, is_chosen: bool) -> bool {
        match self {
            Self::Attachments | Self::UnusedAttachments => {
                !NoteMeta::applies_to(path) && !path.has_extension("base")
            }
            Self::Folders | Self::Duplicates => true,
            Self::UnlinkedMentions => path.is_note(),
            Self::Notes | Self::BrokenLinks => is_chosen || NoteMeta::applies_to(path),
            Self::Orphans | Self::NoBacklinks | Self::Tags | Self::Properties | Self::Stages => {
                is_chosen || path.is_note()
            }
        }
    }

    /// Whether a link from a private note would take a file off it.
    pub(super) fn rests_on_links(self) -> bool {
        matches!(self, Self::Orphans | Self::NoBacklinks)
    }

    /// What its rows are.
    pub(super) fn counted(self) -> &'static str {
        match self {
            Self::Notes => "notes",
            Self::Orphans => "notes with no link in or out",
            Self::NoBacklinks => "notes that nothing links to",
            Self::Attachments => "attachments",
            Self::UnusedAttachments => "attachments that nothing links to",
            Self::Tags => "tags, with their note counts",
            Self::Properties => "properties, with their note counts",
            Self::Folders => "folders, with their file counts",
            Self::Stages => "stages, with their note counts",
            Self::BrokenLinks => "broken links",
            Self::Duplicates => "groups of duplicates",
            Self::UnlinkedMentions => "names of notes that could be links",
        }
    }

    pub(super) fn rows(
        self,
        table: &Table,
        mut files: Vec<VaultPath>,
        columns: &[&str],
        sort: Option<&str>,
    ) -> Vec<Row> {
        let view = table.view;
        let names = |of: fn(&NoteMeta) -> Vec<String>| {
            let names = view.ask_each(&files, |_, meta| meta.map(of).unwrap_or_default());
            names.into_iter().flatten()
        };
        match self {
            Self::Notes | Self::Attachments => {}
            Self::Orphans | Self::NoBacklinks | Self::UnusedAttachments => {
                if self == Self::Orphans {
                    drop_linking(view, &mut files);
                }
                drop_linked(view, &mut files);
                if self == Self::UnusedAttachments {
                    unused::drop_used(view, &mut files);
                }
            }
            Self::Tags => return counts("tag", names(|meta| meta.tags.clone())),
            Self::Properties => {
                return counts(
                    "property",
                    names(|meta| meta.properties.keys().cloned().collect()),
                );
            }
            Self::Stages => return counts("stage", view.ask_each(&files, stage).into_iter()),
            Self::Folders => {
                return counts(
                    "folder",
                    files.iter().map(|path| format!("{}/", path.folder())),
                );
            }
            Self::BrokenLinks => return broken_links(view, &files),
            Self::Duplicates => return duplicates(view, &files),
            Self::UnlinkedMentions => return unlinked::rows(view, &files),
        }
        table.rows(files, columns, sort)
    }
}

fn drop_linking(view: &View, files: &mut Vec<VaultPath>) {
    let links_out = |path: &VaultPath, meta: Option<&NoteMeta>| {
        let mut ends = link_ends(view, path, meta);
        ends.any(|end| !matches!(end, LinkEnd::Unresolved(_)))
    };
    let mut links_out = view.ask_each(files, links_out).into_iter();
    files.retain(|_| links_out.next() == Some(false));
}

fn drop_linked(view: &View, files: &mut Vec<VaultPath>) {
    let mut sources = view.files();
    // Asking who links to a name costs about as much as following one note's links.
    if files.len() * 4 < sources.len()
        && let Ok(linking) = view.may_link_to(files)
    {
        sources = linking;
    }
    sources.retain(NoteMeta::applies_to);
    let linked = view.ask_each(&sources, |path, meta| {
        Vec::from_iter(link_ends(view, path, meta).filter_map(LinkEnd::file))
    });
    let linked: HashSet<_> = linked.into_iter().flatten().collect();
    files.retain(|path| !linked.contains(path));
}

/// The commonest first. Names that differ only in case count as one, spelled as first met.
fn counts(kind: &str, names: impl Iterator<Item = String>) -> Vec<Row> {
    let mut counts: BTreeMap<PathKey, (String, usize)> = BTreeMap::new();
    for name in names {
        counts.entry(PathKey::of(&name)).or_insert((name, 0)).1 += 1;
    }
    let mut counts: Vec<(String, usize)> = counts.into_values().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let row = |(name, count): (String, usize)| Row {
        line: format!("{name} {count}"),
        value: json!({kind: name, "count": count}),
    };
    counts.into_iter().map(row).collect()
}

fn broken_links(view: &View, files: &[VaultPath]) -> Vec<Row> {
    let of_file = |path: &VaultPath, meta: Option<&NoteMeta>| {
        let row = |target| Row {
            line: format!("{path} -> {target}"),
            value: json!({"path": path, "target": target}),
        };
        unresolved(view, path, meta)
            .into_iter()
            .map(row)
            .collect::<Vec<_>>()
    };
    let rows = view.ask_each(files, of_file);
    rows.into_iter().flatten().collect()
}

/// Files with the same bytes, then notes with the same name.
fn duplicates(view: &View, files: &[VaultPath]) -> Vec<Row> {
    let drafted: HashSet<VaultPath> = view.drafted().into_iter().collect();
    let size = |path: &VaultPath| view.entry(path).map(|entry| entry.stat.size);
    let mut files_of_size: HashMap<Option<u64>, usize> = HashMap::new();
    files
        .iter()
        .for_each(|path| *files_of_size.entry(size(path)).or_default() += 1);
    let content = |path: &VaultPath| match view.entry(path).filter(|_| !drafted.contains(path)) {
        Some(entry) if entry.stat.size == 0 => None,
        Some(entry) if NoteMeta::applies_to(path) && entry.problem.is_none() => Some(entry.hash),
        // The catalogue does not read attachments whole, so those that could be equal are read here.
        Some(entry) if files_of_size[&size(path)] == 1 || entry.stat.size > LARGEST_COMPARED => {
            None
        }
        _ => view
            .bytes(path)
            .ok()
            .filter(|bytes| !bytes.is_empty())
            .map(Hash::of),
    };
    let mut rows = groups("content", files, content);
    rows.extend(groups("name", files, |path| {
        path.is_note().then(|| PathKey::of(path.name()))
    }));
    rows
}

fn groups<K: Eq + std::hash::Hash>(
    same: &str,
    files: &[VaultPath],
    key: impl Fn(&VaultPath) -> Option<K>,
) -> Vec<Row> {
    let mut groups: HashMap<K, Vec<&str>> = HashMap::new();
    for path in files {
        if let Some(key) = key(path) {
            groups.entry(key).or_default().push(path.as_str());
        }
    }
    let mut groups: Vec<Vec<&str>> = groups
        .into_values()
        .filter(|group| group.len() > 1)
        .collect();
    groups.sort();
    let row = |paths: Vec<&str>| {
        let further = paths
            .len()
            .checked_sub(NAMED_DUPLICATES + 1)
            .map(|count| format!(" and {} more", count + 1))
            .unwrap_or_default();
        let line = format!(
            "same {same}: {}{further}",
            paths[..paths.len().min(NAMED_DUPLICATES)].join(" | ")
        );
        Row {
            line,
            value: json!({"same": same, "paths": paths}),
        }
    };
    groups.into_iter().map(row).collect()
}
