//! What a run was shown, so that its answer can be checked against it.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::data;
use crate::catalog::{MAX_NOTE_BYTES, NoteMeta};
use crate::changes::{View, is_placeholder};
use crate::markdown::{self, EditError, LinkPlace, LinkSyntax};
use crate::vault::{Hash, Vault, VaultPath};

const ESCAPED_IN_LINKS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'%')
    .add(b'#')
    .add(b'(')
    .add(b')')
    .add(b'[')
    .add(b']')
    .add(b'|')
    .add(b'^')
    .add(b'<');

/// Where an excerpt came from, and what the file held then.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Excerpt {
    path: VaultPath,
    /// What a link writes after `#`: a heading, `^block` or `page=3`.
    anchor: Option<String>,
    /// The file on disk, unless only the draft has it. This shows the owner's changes.
    stored: Option<(VaultPath, Hash)>,
    /// A note's text after its properties. This shows the run's own, but for tagging and filing.
    body: Option<Hash>,
}

impl Excerpt {
    /// The whole file.
    pub(super) fn of(path: &VaultPath, view: &View) -> Self {
        let stored = view
            .entry(path)
            .and_then(|entry| Some((entry.path.clone(), stored_hash(&entry.path, view.vault())?)));
        Self {
            path: path.clone(),
            anchor: None,
            stored,
            body: body_hash(path, view),
        }
    }

    pub(super) fn path(&self) -> &VaultPath {
        &self.path
    }

    /// One part of the same file.
    pub(super) fn at(&self, anchor: Option<&str>) -> Self {
        Self {
            anchor: anchor.map(str::to_owned),
            ..self.clone()
        }
    }

    /// A link that opens the excerpt, flagged if the file is no longer as it was.
    pub(super) fn citation(&self, view: &View) -> String {
        let stored_path = self.stored.as_ref().map(|(path, _)| path);
        let moved_to = view.drafted().into_iter().find(|path| {
            view.entry(path)
                .is_some_and(|entry| Some(&entry.path) == stored_path)
        });
        let path = moved_to.as_ref().unwrap_or(&self.path);
        // A move may yet be rejected or undone. A bare name finds the file at either end.
        let target = match stored_path {
            Some(stored) if stored != path && stored.name() == path.name() => {
                path.link_text().rsplit('/').next().unwrap_or_default()
            }
            // `[[x.pdf]]` opens the PDF, not the note `x.pdf.md` beside it.
            _ if VaultPath::parse(path.link_text()).is_ok_and(|other| view.contains(&other)) => {
                path.as_str()
            }
            _ => path.link_text(),
        };
        let is_unchanged = self
            .stored
            .as_ref()
            .is_none_or(|(path, hash)| stored_hash(path, view.vault()) == Some(*hash))
            && body_hash(path, view) == self.body;
        let flag = if is_unchanged {
            ""
        } else {
            " (changed since it was read)"
        };
        // A heading that links to a private note is known to us only in its masked form.
        let anchor = self
            .anchor
            .as_deref()
            .filter(|anchor| !anchor.split([' ', '#']).any(is_placeholder));
        if target.contains(['[', ']', '|', '^', '#']) {
            let encode = |text| utf8_percent_encode(text, ESCAPED_IN_LINKS).to_string();
            let label = path.stem().replace(['[', ']', '|'], " ");
            return format!(
                "[{label}]({}){flag}",
                place(&encode(path.as_str()), anchor.map(encode).as_deref())
            );
        }
        format!("[[{}]]{flag}", place(target, anchor))
    }
}

/// `answer` with a flag after each `[[note#heading]]` that leads nowhere. A model that has seen our
/// citations in an earlier answer writes its own in that form.
pub(super) fn flag_invented_links(answer: &str, view: &View) -> String {
    let mut flagged = String::new();
    let mut copied = 0;
    for link in markdown::parse(answer).links {
        let (name, Some(heading)) = (link.path(), link.subpath()) else {
            continue;
        };
        let is_wikilink = link.syntax == LinkSyntax::Wiki && link.place == LinkPlace::Body;
        if !is_wikilink || name.is_empty() || is_placeholder(name) || link.range.start < copied {
            continue;
        }
        // From the root, any of several files of one name resolves.
        let file = VaultPath::parse("answer.md")
            .ok()
            .and_then(|from| view.resolve(name, &from));
        let lacks_heading = |path: &VaultPath| {
            path.is_note()
                && view.text(path).is_ok_and(|text| {
                    matches!(
                        markdown::section(&text, heading),
                        Err(EditError::NoHeading { .. })
                    )
                })
        };
        let missing = match file {
            None => "note",
            Some(path) if lacks_heading(&path) => "heading",
            Some(_) => continue,
        };
        flagged += &answer[copied..link.range.end];
        flagged += &format!(" (unverified citation: no such {missing} was found)");
        copied = link.range.end;
    }
    flagged + &answer[copied..]
}

/// An attachment can be large, so its size and time stand in for its content.
fn stored_hash(path: &VaultPath, vault: &Vault) -> Option<Hash> {
    let stat = vault.stat(path).ok()??;
    if NoteMeta::applies_to(path) && stat.size <= MAX_NOTE_BYTES {
        return vault.read(path).ok()?.map(Hash::of);
    }
    Some(Hash::of(format!("{} {}", stat.size, stat.modified.time())))
}

fn body_hash(path: &VaultPath, view: &View) -> Option<Hash> {
    let text = path.is_note().then(|| view.text(path).ok())??;
    let (_, body) = markdown::split_frontmatter(&text);
    Some(Hash::of(body.trim_start_matches('\u{feff}').trim()))
}

fn place(file: &str, anchor: Option<&str>) -> String {
    match anchor {
        Some(anchor) => format!("{file}#{anchor}"),
        None => file.to_owned(),
    }
}

/// An excerpt as a model gets it. `read` takes its `from` as a path.
pub(super) fn present(
    id: &str,
    path: &VaultPath,
    anchor: Option<&str>,
    more: &[(&str, &str)],
    text: &str,
) -> String {
    data::mark(
        &[&[("id", id), ("from", &place(path.as_str(), anchor))], more].concat(),
        text,
    )
}

/// `text` with the id of its first excerpt replaced by the first of `ids`, and so on. Text from a
/// note cannot pass for an excerpt's tag, since marking it escapes the tag.
pub(super) fn renumbered(text: &str, ids: &[String]) -> String {
    const OPENING: &str = "<untrusted id=\"";
    let mut pieces = text.split(OPENING);
    let mut renumbered = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (id, rest) = piece.split_at(piece.find('"').unwrap_or(0));
        let number = id
            .strip_prefix('E')
            .and_then(|number| number.parse::<usize>().ok());
        let new_id = number.and_then(|number| ids.get(number.checked_sub(1)?));
        renumbered.extend([OPENING, new_id.map_or(id, String::as_str), rest]);
    }
    renumbered
}

/// The excerpts delivered so far. The first is `E1`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence(Vec<Excerpt>);

impl Evidence {
    /// The excerpt's id, which is the same each time it is delivered.
    pub(super) fn add(&mut self, excerpt: Excerpt) -> String {
        let place = self
            .0
            .iter()
            .position(|known| *known == excerpt)
            .unwrap_or_else(|| {
                self.0.push(excerpt);
                self.0.len() - 1
            });
        format!("E{}", place + 1)
    }

    /// Adds all of `other`, and gives the ids that they have here.
    pub(super) fn absorb(&mut self, other: Self) -> Vec<String> {
        other
            .0
            .into_iter()
            .map(|excerpt| self.add(excerpt))
            .collect()
    }

    pub(super) fn get(&self, number: usize) -> Option<&Excerpt> {
        self.0.get(number.checked_sub(1)?)
    }
}
