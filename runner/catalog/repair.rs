//! Rewrites links so that, after files move, each leads where it led before.
//!
//! Only the path inside a link changes. Its syntax, subpath and label stay as written.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use super::resolve::{FileNames, LinkName, NameIndex, best_matches, resolve};
use crate::markdown::{self, CanvasStringKind, Link, LinkPlace, LinkSyntax};
use crate::vault::{LinkFormat, PathKey, VaultPath};

/// A move after which a link could not be written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "a link to {0} could not be written after the move; choose a path without # ^ [ ] | ` or $"
)]
pub struct Unlinkable(pub VaultPath);

/// The repairs for one set of files that move together.
pub struct LinkRepair<'a> {
    before: &'a dyn FileNames,
    moves: HashMap<VaultPath, VaultPath>,
    arrivals: NameIndex,
    format: LinkFormat,
    /// Answers by the linking note's old folder, its new folder and the link's path, since
    /// thousands of notes may hold the same link to one of thousands of namesakes.
    decided: RefCell<HashMap<[String; 3], Option<Rewrite>>>,
}

#[derive(Clone)]
struct Rewrite {
    target: VaultPath,
    path: String,
}

impl<'a> LinkRepair<'a> {
    /// `before` holds the files as they are; `moves` pairs old paths with new ones.
    pub fn new(
        before: &'a dyn FileNames,
        moves: impl IntoIterator<Item = (VaultPath, VaultPath)>,
        format: LinkFormat,
    ) -> Self {
        let moves: HashMap<_, _> = moves.into_iter().collect();
        let arrivals = moves.values().cloned().collect();
        Self {
            before,
            moves,
            arrivals,
            format,
            decided: RefCell::default(),
        }
    }

    /// The repairs for a new file at `path`, which must capture no link to a namesake.
    pub(crate) fn for_new_file(
        before: &'a dyn FileNames,
        path: &VaultPath,
        format: LinkFormat,
    ) -> Self {
        Self {
            arrivals: [path.clone()].into_iter().collect(),
            ..Self::new(before, [], format)
        }
    }

    /// The old and new names. Only the moved files, and notes that link to these, can need repair.
    pub(crate) fn names(&self) -> BTreeSet<LinkName> {
        self.moves
            .iter()
            .flat_map(|(from, to)| [from, to])
            .map(|path| LinkName::of(path.as_str()))
            .collect()
    }

    /// The new text of the note or canvas that is at `path` before the move, if it needs to change.
    pub fn repair(&self, path: &VaultPath, text: &str) -> Result<Option<String>, Unlinkable> {
        if path.is_note() {
            return self.repair_markdown(path, text);
        }
        let mut edits = Vec::new();
        for string in markdown::canvas_strings(text) {
            let repaired = match string.kind {
                CanvasStringKind::Markdown => self.repair_markdown(path, &string.value)?,
                CanvasStringKind::Path => {
                    let key = PathKey::of(&string.value);
                    let file = self
                        .before
                        .named(&LinkName::of(&string.value))
                        .into_iter()
                        .find(|file| file.key() == key);
                    file.and_then(|file| self.moves.get(&file))
                        .map(VaultPath::to_string)
                }
            };
            edits.extend(
                repaired.map(|value| (string.range, serde_json::Value::from(value).to_string())),
            );
        }
        Ok((!edits.is_empty()).then(|| markdown::splice(text, edits)))
    }

    fn repair_markdown(&self, from: &VaultPath, text: &str) -> Result<Option<String>, Unlinkable> {
        let links = links_in(text);
        let mut edits = Vec::new();
        let mut rewrites = Vec::new();
        for (index, link) in links.iter().enumerate() {
            if let Some(rewrite) = self.decide(from, link.path())? {
                edits.push((link.path_range.clone(), spelled(&rewrite.path, link, text)));
                rewrites.push((index, rewrite));
            }
        }
        if edits.is_empty() {
            return Ok(None);
        }
        // Some characters in a name end a link or start code, so the result is read back.
        let repaired = markdown::splice(text, edits);
        let reread = links_in(&repaired);
        let is_lost = |(index, rewrite): &&(usize, Rewrite)| {
            reread.len() != links.len() || reread[*index].path() != rewrite.path
        };
        match rewrites.iter().find(is_lost) {
            Some((_, rewrite)) => Err(Unlinkable(rewrite.target.clone())),
            None => Ok(Some(repaired)),
        }
    }

    fn decide(&self, from: &VaultPath, written: &str) -> Result<Option<Rewrite>, Unlinkable> {
        if written.is_empty() {
            return Ok(None);
        }
        let new_from = self.moves.get(from).unwrap_or(from);
        let key = [from.folder(), new_from.folder(), written].map(str::to_owned);
        if let Some(known) = self.decided.borrow().get(&key) {
            return Ok(known.clone());
        }
        let rewrite = self.rewrite(from, new_from, written)?;
        self.decided.borrow_mut().insert(key, rewrite.clone());
        Ok(rewrite)
    }

    fn rewrite(
        &self,
        from: &VaultPath,
        new_from: &VaultPath,
        written: &str,
    ) -> Result<Option<Rewrite>, Unlinkable> {
        let after = |name: &LinkName| {
            let staying = self
                .before
                .named(name)
                .into_iter()
                .filter(|file| !self.moves.contains_key(file));
            staying.chain(self.arrivals.named(name)).collect::<Vec<_>>()
        };
        let matched = best_matches(written, Some(from), self.before);
        let Some(old) = matched.iter().min() else {
            return Ok(None);
        };
        let target = self.moves.get(old).unwrap_or(old);
        let matches_now = best_matches(written, Some(new_from), &after);
        let still_leads_there =
            matches_now.iter().min() == Some(target) && matches_now.len() <= matched.len();
        // Obsidian finds a file by the end of its path, but other readers of a relative link do not.
        let was_relative = self.format == LinkFormat::Relative && {
            let relative = relative_path(old, from);
            relative == written || relative.strip_suffix(".md") == Some(written)
        };
        let went_stale =
            was_relative && relative_path(old, from) != relative_path(target, new_from);
        if still_leads_there && !went_stale && old.name() == target.name() {
            return Ok(None);
        }
        let with_extension = has_extension_of(written, old);
        let path = path_in_format(target, new_from, self.format, with_extension, &after)
            .ok_or_else(|| Unlinkable(target.clone()))?;
        Ok((path != written).then(|| Rewrite {
            target: target.clone(),
            path,
        }))
    }
}

/// A wikilink that leads from the note at `from` to `target`.
pub(crate) fn link_to(
    target: &VaultPath,
    from: &VaultPath,
    format: LinkFormat,
    files: &dyn FileNames,
) -> String {
    let path = path_in_format(target, from, format, false, files);
    format!("[[{}]]", path.as_deref().unwrap_or(target.link_text()))
}

pub(super) fn has_extension_of(written: &str, file: &VaultPath) -> bool {
    (PathKey::of(written).as_str()).ends_with(PathKey::of(file.name()).as_str())
}

pub(super) fn links_in(text: &str) -> Vec<Link> {
    [markdown::stray_links(text), markdown::parse(text).links].concat()
}

/// The path in the vault's format, or the next more explicit form if that would lead elsewhere.
pub(super) fn path_in_format(
    target: &VaultPath,
    from: &VaultPath,
    format: LinkFormat,
    with_extension: bool,
    files: &dyn FileNames,
) -> Option<String> {
    let is_unique = || {
        files
            .named(&LinkName::of(target.as_str()))
            .iter()
            .filter(|file| file.is_note() == target.is_note())
            .count()
            == 1
    };
    let mut forms = match format {
        LinkFormat::Shortest if is_unique() => vec![target.name().to_owned()],
        LinkFormat::Relative => vec![
            relative_path(target, from),
            format!("./{}", relative_path(target, from)),
        ],
        _ => Vec::new(),
    };
    forms.extend([target.to_string(), format!("/{target}")]);
    let extension = if with_extension {
        0
    } else {
        target.as_str().len() - target.link_text().len()
    };
    let spellings = forms
        .iter()
        .flat_map(|form| [&form[..form.len() - extension], form]);
    let mut usable = spellings.filter(|form| {
        form.trim() == *form && resolve(form, Some(from), files).as_ref() == Some(target)
    });
    usable.next().map(str::to_owned)
}

fn relative_path(target: &VaultPath, from: &VaultPath) -> String {
    let folders = |path: &'_ VaultPath| {
        path.folder()
            .split('/')
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let (up, down) = (folders(from), folders(target));
    let shared = up
        .iter()
        .zip(&down)
        .take_while(|(left, right)| left == right)
        .count();
    let descent: String = down[shared..]
        .iter()
        .map(|name| format!("{name}/"))
        .collect();
    format!(
        "{}{descent}{}",
        "../".repeat(up.len() - shared),
        target.name()
    )
}

/// `path` with the escapes that its link's syntax and any YAML quotes around it need.
pub(super) fn spelled(path: &str, link: &Link, text: &str) -> String {
    let old = &text[link.path_range.clone()];
    let encodes_unicode = old.is_ascii() && !link.path().is_ascii();
    // A reader that decodes a whole URI leaves `%26` as it is, so `&` is encoded only where it
    // could begin an entity.
    let may_hold_entity = path.contains(';');
    let mut written = String::new();
    for next in path.chars() {
        let needs_encoding = match link.syntax {
            LinkSyntax::Wiki => false,
            _ if next == '&' => may_hold_entity,
            LinkSyntax::Angled => "%<>|:".contains(next),
            LinkSyntax::Markdown => {
                "%<>|:()\" ".contains(next) || (encodes_unicode && !next.is_ascii())
            }
        };
        if needs_encoding {
            written.extend(
                next.encode_utf8(&mut [0; 4])
                    .bytes()
                    .map(percent_encoding::percent_encode_byte),
            );
        } else {
            written.push(next);
        }
    }
    match link.place {
        LinkPlace::Body => written,
        LinkPlace::Property {
            single_quoted: true,
            ..
        } => written.replace('\'', "''"),
        LinkPlace::Property { .. } => written.replace('"', "\\\""),
    }
}
