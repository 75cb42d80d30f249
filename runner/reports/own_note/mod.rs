//! Notes that the runner keeps up to date while the owner and plugins write in them too.
//!
//! Each ends in a comment that lists the lines which the runner wrote. Every other line is the
//! owner's. The list travels with the text, so it holds without the state, after a crash, and when
//! sync brings back an older version.

mod body;
mod marks;
mod unlisted;

use self::body::SharedBody;
use super::properties::ReadBack;
use super::{ReportError, Reports, Written};
use crate::catalog::Stamps;
use crate::markdown::plugins::LINTER_OFF;
use crate::markdown::{line_ending, with_line_ending};
use crate::vault::{Hash, VaultPath};

/// How often a note is read and written again when a save gets in between.
const ATTEMPTS: usize = 12;

impl Reports {
    /// Puts `text`, rendered from `template`, in the place of the runner's share of the note.
    /// `earlier` is that share, if it is known, for a note that has no list of its lines.
    pub(super) fn save(
        &self,
        path: VaultPath,
        template: &str,
        text: &str,
        earlier: Option<&str>,
    ) -> Result<Written, ReportError> {
        let wanted = ReadBack::of(text);
        let own = body::listed(wanted.body);
        let text = format!("{}{own}", wanted.head);
        self.amend(&path, |current| {
            if current.is_empty() {
                return Some(text.clone());
            }
            let found = ReadBack::of(current);
            // Such a note is from 0.1.0, which kept nothing of the owner's in it.
            let is_all_ours = || self.templates.is_overridden(template) && !found.has(LINTER_OFF.0);
            let earlier = earlier.or_else(|| is_all_ours().then_some(current));
            let body = SharedBody::of(
                found.body,
                earlier.map(|text| ReadBack::of(text).body),
                &own,
            );
            let (says_it, has_properties) = (body.says(&own), found.has_properties_of(&wanted));
            if says_it && has_properties {
                return None;
            }
            let ending = line_ending(current);
            let (head, stray) = found.head_with_properties_of(&wanted);
            let body = if says_it {
                found.body.to_owned()
            } else {
                body.updated(&own, ending)
            };
            let blank = if stray.is_empty() { "" } else { "\n" };
            Some(with_line_ending(&format!("{head}{stray}{blank}"), ending) + &body)
        })?;
        Ok(Written { path, text })
    }

    /// Changes the note as it is at that moment, and loses no save that comes in between. `change`
    /// is given an empty text if there is no note, and gives `None` to leave things as they are.
    pub(super) fn amend(
        &self,
        path: &VaultPath,
        change: impl Fn(&str) -> Option<String>,
    ) -> Result<(), ReportError> {
        self.vault.clear_scratch(path)?;
        for _ in 0..ATTEMPTS {
            let bytes = self.vault.read(path)?;
            let current = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            let Some(text) = change(&current).filter(|text| *text != current) else {
                return Ok(());
            };
            let is_written = match &bytes {
                None => self.vault.swap_own(path, None, &text)?,
                // Some of its bytes cannot be carried over, so the original goes to the trash.
                Some(bytes) if bytes != current.as_bytes() => {
                    self.vault.trash_own(path)?;
                    self.vault.swap_own(path, None, &text)?
                }
                Some(_) => self.replace(path, &current, &text)?,
            };
            if is_written {
                return Ok(());
            }
        }
        Err(ReportError::Busy(path.clone()))
    }

    fn replace(&self, path: &VaultPath, current: &str, text: &str) -> Result<bool, ReportError> {
        let expected = Hash::of(current);
        let is_ours_alone = || {
            let note = ReadBack::of(current);
            note.foreign_properties().next().is_none()
                && SharedBody::of(note.body, None, "").is_as_listed()
        };
        if let Some(journal) = self.journal.as_ref().filter(|_| !is_ours_alone()) {
            match journal.rewrite_own(path, expected, text) {
                Ok(is_written) => return Ok(is_written),
                // `Status.md` must be able to say that the state is what has failed.
                Err(error) => tracing::warn!(%path, %error, "written without the journal"),
            }
        }
        Ok(self.vault.swap_own(path, Some(expected), text)?)
    }
}

/// Whether the owner has made a note their own: they wrote in it or gave it a property. What a
/// plugin does by itself does not count. `written` is the note as the runner last wrote it.
pub fn is_adopted(written: &Written, current: &str) -> bool {
    let (note, earlier) = (ReadBack::of(current), ReadBack::of(&written.text));
    let body = crate::markdown::plugins::without_title(note.body, written.path.stem());
    SharedBody::of(body, Some(earlier.body), "").is_edited() || note.has_owners_property()
}

/// Whether all that was added to the note's properties is empty, or known to be a plugin's.
pub(crate) fn has_only_stamps(current: &str, stamps: &Stamps) -> bool {
    ReadBack::of(current).has_only_stamps(stamps)
}
