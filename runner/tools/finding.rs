//! The file that a call means, however its author has put it.

use std::collections::BTreeSet;

use super::{ToolError, Toolbox};
use crate::catalog::{FileNames, LinkName, PeriodicNote};
use crate::changes::{Action, View};
use crate::vault::VaultPath;

/// How alike two names must be, for one to be suggested for the other.
const LEAST_LIKENESS: f64 = 0.6;
const SUGGESTIONS: usize = 5;
const LONGEST_NAME: usize = 256;

impl Toolbox {
    /// By a path, a name, a wikilink, the id of an excerpt, or where it was before the run moved it.
    pub(super) fn find(&self, written: &str) -> Result<VaultPath, ToolError> {
        let view = self.view();
        if let Some(PeriodicNote { path, period, .. }) = self.periodic_note(written)? {
            let missing = format!("the current {period} note, {path}, does not exist yet");
            return view.file(&path).cloned().ok_or(ToolError::Failed(missing));
        }
        (view.find(written))
            .or_else(|| self.moved_from(written))
            .or_else(|| self.source_of(written))
            .ok_or_else(|| missing(written, &view))
    }

    /// Where the run has moved the one file that went by this path or name.
    pub(super) fn moved_from(&self, written: &str) -> Option<VaultPath> {
        let view = self.view();
        let name = written.trim_matches(['[', ']', ' ']);
        let endings = [format!("{name}.md"), name.to_owned()]
            .map(|path| Some(format!("/{}", VaultPath::parse(&path).ok()?.key().as_str())));
        let is_meant = |path: &VaultPath| {
            let path = format!("/{}", path.key().as_str());
            endings
                .iter()
                .flatten()
                .any(|ending| path.ends_with(ending))
        };
        let on_disk = view.snapshot().named(&LinkName::of(name));
        let on_disk = on_disk.iter().filter(|path| is_meant(path));
        let mut now_at: BTreeSet<VaultPath> =
            on_disk.map(|path| view.follow(path).clone()).collect();
        // The disk knows nothing of a note that the run has made, or of the stops on a note's way.
        for change in self.draft().plan().changes {
            if let Action::Move { from, to } = change.action {
                let was_meant = now_at.remove(&from) || is_meant(&from);
                now_at.extend(was_meant.then_some(to));
            }
        }
        now_at.retain(|path| view.file(path).is_some());
        now_at.pop_first().filter(|_| now_at.is_empty())
    }

    /// The file of the excerpt with this id, such as `[E1]`.
    fn source_of(&self, written: &str) -> Option<VaultPath> {
        let excerpt = self.evidence.get(excerpt_number(written)?)?;
        let view = self.view();
        view.file(view.follow(excerpt.path())).cloned()
    }
}

fn excerpt_number(written: &str) -> Option<usize> {
    let id = written.trim_end_matches(".md");
    let id = id.trim_matches(['[', ']', '(', ')', '^', ' ']);
    id.strip_prefix(['E', 'e'])?.parse().ok()
}

fn missing(written: &str, view: &View) -> ToolError {
    if let Some(number) = excerpt_number(written) {
        return ToolError::NoFile(format!(
            "E{number} is no excerpt that you were given; name a note by its path"
        ));
    }
    let name = written.trim_matches(['[', ']', ' ']).rsplit('/').next();
    let wanted = name
        .unwrap_or_default()
        .trim_end_matches(".md")
        .to_lowercase();
    let likeness = |path: &VaultPath| strsim::sorensen_dice(&wanted, &path.stem().to_lowercase());
    let mut similar: Vec<(f64, VaultPath)> = (view.files().into_iter())
        .filter(|_| wanted.len() < LONGEST_NAME)
        .map(|path| (likeness(&path), path))
        .collect();
    let best = similar
        .iter()
        .map(|(likeness, _)| *likeness)
        .fold(LEAST_LIKENESS, f64::max);
    similar.retain(|(likeness, _)| *likeness >= best);
    let closest: Vec<String> = (similar.iter().take(SUGGESTIONS))
        .map(|(_, path)| format!("{:?}", path.as_str()))
        .collect();
    ToolError::NoFile(match &closest[..] {
        [] => format!("there is no file \"{written:.300}\""),
        [one] => format!("there is no file \"{written:.300}\"; the closest is {one}"),
        several => format!(
            "no single file is called \"{written:.300}\"; give a whole path, such as {}",
            several.join(" or ")
        ),
    })
}
