//! Hiding the names of private notes in the text of visible ones.
//!
//! Whatever points at a private note reads as a [placeholder](super::placeholders). Line numbers do not change.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::View;
use super::placeholders::{Original, UNWRITTEN};
use crate::catalog::{NoteId, NoteMeta, mentions, resolve};
use crate::markdown::{self, CanvasStringKind};
use crate::vault::VaultPath;

/// How many folders an absolute path or an address may have above the vault's root.
const MAX_FOLDERS_ABOVE: usize = 16;

/// A part of a text, and the private note that it points at.
type Span = (Range<usize>, NoteId);

impl View {
    /// Text from outside this view, such as an earlier answer, with links to private notes masked
    /// as if it stood in the note at `from`.
    pub(crate) fn mask_links(&self, text: &str, from: &VaultPath) -> String {
        // An excerpt may hold a reference-style link without its definition.
        static LABEL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[([^\[\]\n]{3,})\]").expect("the pattern is valid"));
        if !self.hides_links() {
            return text.to_owned();
        }
        let mut spans = self.private_links(text, from);
        spans.extend(LABEL.captures_iter(text).filter_map(|groups| {
            Some((
                groups.get(0)?.range(),
                self.private_target(&groups[1], from)?,
            ))
        }));
        self.replace(text, spans, false)
    }

    pub(super) fn masked(&self, path: &VaultPath, text: Arc<str>) -> Arc<str> {
        if !self.hides_links() {
            return text;
        }
        let is_canvas = NoteMeta::applies_to(path) && !path.is_note();
        let mut spans = match path.is_note() {
            true => self.private_links(&text, path),
            false => self.private_mentions(&text, path),
        };
        if is_canvas {
            spans.extend(self.private_cards(&text, path));
        }
        if spans.is_empty() {
            return text;
        }
        self.replace(&text, spans, is_canvas).into()
    }

    /// Whether the stored metadata could differ from that of the masked text.
    pub(super) fn may_name_private(&self, path: &VaultPath, meta: &NoteMeta) -> bool {
        self.hides_links() && (meta.targets()).any(|link| self.private_target(link, path).is_some())
    }

    fn hides_links(&self) -> bool {
        !self.is_output && self.hides_anything()
    }

    fn private_links(&self, text: &str, from: &VaultPath) -> Vec<Span> {
        let links = markdown::parse(text).links.into_iter();
        let links = links.filter_map(|link| {
            let target = self.private_target(link.path(), from)?;
            Some((link.range, target))
        });
        links.chain(self.private_mentions(text, from)).collect()
    }

    /// Obsidian sees no link in code, in a comment or in an address, but a model does.
    fn private_mentions(&self, text: &str, from: &VaultPath) -> Vec<Span> {
        let found = mentions(text).into_iter();
        found
            .filter_map(|it| Some((it.range, self.private_target(&it.path, from)?)))
            .collect()
    }

    /// Escapes shift the ranges inside a JSON string, so the whole card is hidden.
    fn private_cards(&self, text: &str, from: &VaultPath) -> impl Iterator<Item = Span> {
        markdown::canvas_strings(text)
            .into_iter()
            .filter_map(|string| {
                let target = match string.kind {
                    CanvasStringKind::Path => self.private_target(&string.value, from)?,
                    CanvasStringKind::Markdown => self.private_links(&string.value, from).pop()?.1,
                };
                Some((string.range.start + 1..string.range.end - 1, target))
            })
    }

    fn replace(&self, text: &str, mut spans: Vec<Span>, is_json: bool) -> String {
        spans.sort_by_key(|(range, _)| range.start);
        spans.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        let replacements = spans.into_iter().map(|(range, target)| {
            let original = Original {
                text: text[range.clone()].to_owned(),
                is_json,
            };
            (range, self.placeholder(target, original, text))
        });
        markdown::splice(text, replacements.collect())
    }

    /// The private note that a link leads to, led to, or would lead to.
    fn private_target(&self, link: &str, from: &VaultPath) -> Option<NoteId> {
        let tails = link.match_indices('/').map(|(at, _)| &link[at + 1..]);
        let links = [link].into_iter().chain(tails.take(MAX_FOLDERS_ABOVE));
        let mut is_unwritten = false;
        for link in links.filter(|link| !link.is_empty()) {
            if let Some(target) = resolve(link, Some(from), &*self.tree) {
                let entry = self.tree.entry(&target);
                let id = entry.map_or(UNWRITTEN, |entry| entry.id);
                return (self.is_private(&target, entry).then_some(id))
                    .or(is_unwritten.then_some(UNWRITTEN));
            }
            if let Some(id) = self.privacy().named(self.snapshot(), link, from) {
                return Some(id);
            }
            let late =
                self.late
                    .ask(|privacy, later| match resolve(link, Some(from), later) {
                        Some(path) => (later.exact(&path).filter(|it| privacy.hides(later, it)))
                            .map(|it| it.id),
                        None => privacy.named(later, link, from),
                    });
            if let Some(id) = late.flatten() {
                return Some(id);
            }
            is_unwritten |= VaultPath::parse(link.trim_start_matches(['.', '/']))
                .is_ok_and(|path| path.parent().is_some() && self.policy.hides(&path));
        }
        is_unwritten.then_some(UNWRITTEN)
    }
}
