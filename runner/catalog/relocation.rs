//! Rewrites links so that, after text has moved within or between notes, each leads to the same
//! note, heading or block as before.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use serde_json::Value;

use super::repair::{has_extension_of, links_in, path_in_format, spelled};
use super::resolve::{FileNames, LinkName, resolve};
use crate::markdown::{self, CanvasStringKind, Link, LinkSyntax, Outline, split_subpath};
use crate::vault::{LinkFormat, VaultPath};

/// What becomes of one note.
pub(crate) struct Rearranged {
    pub before: Outline,
    pub after: Outline,
    /// For each line that it had, the note and the line where that is afterwards.
    pub lines: Vec<Option<(VaultPath, usize)>>,
    /// The note that takes its place, if it goes.
    pub successor: Option<VaultPath>,
}

/// Repairs links after a merge or an extraction, from the vault's names before and after it.
pub(crate) struct Relocation<'a> {
    pub before: &'a dyn FileNames,
    pub after: &'a dyn FileNames,
    pub format: LinkFormat,
    pub notes: HashMap<VaultPath, Rearranged>,
}

/// Why a link could not follow the text that it led to.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum RelocationError {
    /// No link could tell the heading with this key from an earlier namesake.
    Shadowed(String),
    Unlinkable,
}

/// Where a link is to lead.
struct Goal {
    note: VaultPath,
    /// `None` if the link's own still holds.
    subpath: Option<String>,
}

type LinkEdits = Vec<(Range<usize>, String)>;

impl Relocation<'_> {
    /// Only the rearranged notes, and those that link to these names, can need repair.
    pub(crate) fn names(&self) -> BTreeSet<LinkName> {
        (self.notes.keys().map(|path| LinkName::of(path.as_str()))).collect()
    }

    /// The new text of a note or canvas, if it needs one. Its lines stay where they are.
    pub(crate) fn repair(
        &self,
        path: &VaultPath,
        text: &str,
    ) -> Result<Option<String>, RelocationError> {
        if path.is_note() {
            return self.repair_markdown(path, text);
        }
        let json = |text: String| Value::from(text).to_string();
        let mut edits = LinkEdits::new();
        for string in markdown::canvas_strings(text) {
            if string.kind == CanvasStringKind::Markdown {
                let repaired = self.repair_markdown(path, &string.value)?;
                edits.extend(repaired.map(|card| (string.range, json(card))));
            } else if let Some(file) = resolve(&format!("/{}", string.value), None, self.before) {
                let subpath = string.subpath.as_ref();
                let goal = self.goal(&file, subpath.and_then(|(it, _)| split_subpath(it).1))?;
                edits.extend(
                    (goal.note != file).then(|| (string.range, json(goal.note.to_string()))),
                );
                let renamed = subpath.zip(goal.subpath);
                edits.extend(
                    renamed.map(|((_, range), new)| (range.clone(), json(format!("#{new}")))),
                );
            }
        }
        Ok((!edits.is_empty()).then(|| markdown::splice(text, edits)))
    }

    fn repair_markdown(
        &self,
        from: &VaultPath,
        text: &str,
    ) -> Result<Option<String>, RelocationError> {
        let (links, names, own) = (links_in(text), self.names(), self.notes.get(from));
        let mut edits = LinkEdits::new();
        for link in &links {
            if own.is_some() || names.contains(&LinkName::of(link.path())) {
                let moved = own
                    .and_then(|own| own.place_of(link.line))
                    .map(|(note, _)| note);
                let home = own.and_then(|own| own.successor.as_ref()).or(moved);
                edits.extend(self.edits(link, text, from, home.unwrap_or(from))?);
            }
        }
        if edits.is_empty() {
            return Ok(None);
        }
        // Some characters in a name end a link or start code, so the result is read back.
        let repaired = markdown::splice(text, edits);
        match links_in(&repaired).len() == links.len() {
            true => Ok(Some(repaired)),
            false => Err(RelocationError::Unlinkable),
        }
    }

    /// For a link that stands in `from`, and will stand in `home`.
    fn edits(
        &self,
        link: &Link,
        text: &str,
        from: &VaultPath,
        home: &VaultPath,
    ) -> Result<LinkEdits, RelocationError> {
        let Some(old) = resolve(link.path(), Some(from), self.before) else {
            return Ok(Vec::new());
        };
        let goal = self.goal(&old, link.subpath())?;
        let mut edits = LinkEdits::new();
        // Obsidian finds a file by the end of its path, but other readers of a relative link do not.
        let is_stale = self.format == LinkFormat::Relative
            && from.folder() != home.folder()
            && !link.path().is_empty();
        if is_stale || resolve(link.path(), Some(home), self.after).as_ref() != Some(&goal.note) {
            let with_extension = has_extension_of(link.path(), &old)
                || (link.path().is_empty() && link.syntax != LinkSyntax::Wiki);
            let path = path_in_format(&goal.note, home, self.format, with_extension, self.after)
                .filter(|path| !path.contains(['|', '[', ']']) || link.syntax != LinkSyntax::Wiki)
                .ok_or(RelocationError::Unlinkable)?;
            edits.push((link.path_range.clone(), spelled(&path, link, text)));
        }
        if let Some(subpath) = goal.subpath {
            edits.push((
                link.subpath_range(text),
                format!("#{}", spelled(&subpath, link, text)),
            ));
        }
        // Once two notes are one, the embed of either would show the note within itself.
        if link.embed && link.subpath().is_none() && goal.note == *home && old != *from {
            edits.push((link.range.start..link.range.start + 1, String::new()));
        }
        Ok(edits)
    }

    fn goal(&self, old: &VaultPath, subpath: Option<&str>) -> Result<Goal, RelocationError> {
        let own = self.notes.get(old);
        let place = own
            .zip(subpath)
            .and_then(|(own, subpath)| own.place_of(own.before.line_of(subpath)?));
        let Some((note, line)) = place else {
            let note = own.and_then(|own| own.successor.as_ref()).unwrap_or(old);
            return Ok(Goal {
                note: note.clone(),
                subpath: None,
            });
        };
        let outline = &self.notes[note].after;
        let subpath = match subpath.and_then(|it| outline.line_of(it)) == Some(*line) {
            true => None,
            false => Some(outline.subpath_to(*line).ok_or_else(|| {
                let key = outline.key_at(*line).map(str::to_owned);
                key.map_or(RelocationError::Unlinkable, RelocationError::Shadowed)
            })?),
        };
        Ok(Goal {
            note: note.clone(),
            subpath,
        })
    }
}

impl Rearranged {
    /// For a note whose lines stay where they are, though its headings may read otherwise.
    pub(crate) fn in_place(path: &VaultPath, before: &str, after: &str) -> Self {
        Self {
            before: Outline::of(before),
            after: Outline::of(after),
            lines: (1..=before.lines().count())
                .map(|line| Some((path.clone(), line)))
                .collect(),
            successor: None,
        }
    }

    fn place_of(&self, line: usize) -> Option<&(VaultPath, usize)> {
        self.lines.get(line.checked_sub(1)?)?.as_ref()
    }
}
