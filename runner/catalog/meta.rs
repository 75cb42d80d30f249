//! The facts about a note that can be asked for without reading it.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::mentions::mentions;
use super::resolve::LinkName;
use crate::markdown::{
    self, CanvasStringKind, Link, LinkPlace, Parsed, Properties, yaml::YamlError,
};
use crate::vault::VaultPath;

/// Empty for a file that is neither a note nor a canvas.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NoteMeta {
    #[serde(skip_serializing_if = "Properties::is_empty")]
    pub properties: Properties,
    /// From the frontmatter and the body, without `#`, each once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) aliases: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<LinkRef>,
    /// The paths that it [mentions](super::mentions) and does not link to, each once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) mentions: Vec<String>,
    /// Inline `key:: value` fields.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) fields: Vec<(String, String)>,
    /// Set where it has both fields and tasks, and no field is a task's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) tasks_lack_fields: bool,
    /// How many checkboxes it has, ticked or not.
    pub(crate) tasks: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) frontmatter_error: Option<YamlError>,
}

/// A link or embed, unresolved: where it leads depends on the other files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkRef {
    /// Such as `dir/Note#Heading`.
    #[serde(rename = "to")]
    pub target: String,
    /// Counted from 1; 0 in a canvas.
    pub(crate) line: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) embed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) label: Option<String>,
    /// The property that holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) property: Option<String>,
}

impl LinkRef {
    /// The file that it names. Empty means the linking note itself.
    pub(crate) fn path(&self) -> &str {
        markdown::split_subpath(&self.target).0
    }

    pub(crate) fn subpath(&self) -> Option<&str> {
        markdown::split_subpath(&self.target).1
    }
}

impl From<Link> for LinkRef {
    fn from(link: Link) -> Self {
        let property = match link.place {
            LinkPlace::Property { name, .. } => Some(name),
            LinkPlace::Body => None,
        };
        Self {
            target: link.target,
            line: link.line,
            embed: link.embed,
            label: link.label,
            property,
        }
    }
}

impl From<Parsed> for NoteMeta {
    fn from(parsed: Parsed) -> Self {
        Self {
            tags: parsed.all_tags(),
            aliases: parsed.aliases(),
            tasks_lack_fields: !parsed.tasks.is_empty()
                && !parsed.fields.is_empty()
                && !(parsed.fields.iter()).any(|field| parsed.is_in_task(field.range.start)),
            properties: parsed.properties,
            links: parsed.links.into_iter().map(LinkRef::from).collect(),
            mentions: Vec::new(),
            fields: parsed
                .fields
                .into_iter()
                .map(|field| (field.key, field.value))
                .collect(),
            tasks: parsed.tasks.len(),
            frontmatter_error: parsed.frontmatter_error,
        }
    }
}

impl NoteMeta {
    /// Whether files like this one have metadata: notes and canvases do.
    pub fn applies_to(path: &VaultPath) -> bool {
        path.is_note() || path.has_extension("canvas")
    }

    pub fn of(path: &VaultPath, text: &str) -> Self {
        let mut meta = if path.is_note() {
            markdown::parse(text).into()
        } else if Self::applies_to(path) {
            Self {
                links: canvas_links(text),
                ..Self::default()
            }
        } else {
            return Self::default();
        };
        let linked: HashSet<&str> = meta.links.iter().map(LinkRef::path).collect();
        let paths = mentions(text).into_iter().map(|mention| mention.path);
        let others: BTreeSet<_> = paths.filter(|path| !linked.contains(&**path)).collect();
        meta.mentions = others.into_iter().collect();
        meta
    }

    pub(crate) fn is_feed_item(&self) -> bool {
        self.properties.get("via").is_some_and(|via| via == "feed")
    }

    /// Whether it is a feed's item or a shared page, whose text is a stranger's.
    pub(crate) fn is_from_the_web(&self) -> bool {
        let has = |name| self.properties.contains_key(name);
        self.is_feed_item() || (has("via") && has("source"))
    }

    /// What it links to or mentions, as written.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &str> {
        let linked = self.links.iter().map(LinkRef::path);
        let mentioned = self.mentions.iter().map(String::as_str);
        linked.chain(mentioned).filter(|path| !path.is_empty())
    }

    /// The names that its links and mentions use, each once.
    pub(crate) fn link_names(&self) -> Vec<LinkName> {
        let mut names: Vec<LinkName> = self.targets().map(LinkName::of).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

fn canvas_links(text: &str) -> Vec<LinkRef> {
    let mut links = Vec::new();
    for string in markdown::canvas_strings(text) {
        match string.kind {
            CanvasStringKind::Path => links.push(LinkRef {
                target: string.value,
                embed: true,
                ..LinkRef::default()
            }),
            CanvasStringKind::Markdown => {
                links.extend(
                    markdown::parse(&string.value)
                        .links
                        .into_iter()
                        .map(|link| LinkRef {
                            line: 0,
                            ..link.into()
                        }),
                );
            }
        }
    }
    links
}
