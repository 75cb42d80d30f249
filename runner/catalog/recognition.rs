//! The config's say in how notes are recognised, and what a note says about its own privacy.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::content::Stamps;
use super::lenient::as_meant;
use super::meta::NoteMeta;
use super::selector::{SearchedFile, Selector};
use crate::markdown::{self, Properties};
use crate::vault::{Hash, VaultPath};

/// The property with which the owner releases a note that is private by its text or its past.
pub(crate) const RELEASE_PROPERTY: &str = "not-private";

const USUAL_PRIVATE_WHERE: &str = "[private:true] OR tag:#private";
/// Raised when more, or something else, is stored about each note.
const FORMAT: u32 = 3;

/// The settings that decide what counts as a change to a note, and which notes are private.
#[derive(Clone, Debug)]
pub struct Recognition {
    /// `ignore-properties`.
    pub(crate) stamps: Stamps,
    pub(crate) private_where: Option<Selector>,
    /// The zone in which plugins write the time.
    pub(crate) zone: TimeZone,
}

/// What a note's own text means for its privacy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Label {
    /// It matches `private-where`.
    Private,
    /// A conflict copy of it does.
    InConflict,
    Released,
    /// A run note, an approval note or `Status.md`, which may quote anything.
    Report,
}

impl Default for Recognition {
    fn default() -> Self {
        Self {
            stamps: Stamps::default(),
            private_where: USUAL_PRIVATE_WHERE.parse().ok(),
            zone: TimeZone::UTC,
        }
    }
}

impl Recognition {
    /// All that decides what is stored about a file. When it changes, every note is read again.
    pub(crate) fn recipe(&self) -> Hash {
        let search = self.private_where.as_ref().map(Selector::to_string);
        Hash::of(format!("{FORMAT} {}", search.unwrap_or_default()))
    }

    /// The properties of a text that `private-where` may go by: its tags, and those that the search names.
    pub(crate) fn marks_in(&self, path: &VaultPath, text: &str) -> Properties {
        let search = self.private_where.as_ref().map(Selector::to_string);
        let wanted = format!("tags {}", search.unwrap_or_default().to_lowercase());
        let meta = NoteMeta::of(path, text);
        let mut marks = as_meant(path, &meta, text).unwrap_or(meta).properties;
        marks.retain(|name, _| wanted.contains(&name.to_lowercase()));
        marks
    }

    pub(super) fn label(
        &self,
        path: &VaultPath,
        meta: &NoteMeta,
        text: Option<&str>,
    ) -> Option<Label> {
        let meant = text.and_then(|text| as_meant(path, meta, text));
        let now = Timestamp::UNIX_EPOCH.to_zoned_datetime(self.zone.clone());
        let matches = |meta| {
            let subject = SearchedFile {
                path,
                modified: Timestamp::UNIX_EPOCH,
                meta,
                text: &|| text.map(Arc::from),
            };
            (self.private_where.as_ref())
                .is_some_and(|it| it.matches(&subject, &now).unwrap_or(true))
        };
        let is_private = matches(meta) || meant.as_ref().is_some_and(matches);
        let meta = meant.as_ref().unwrap_or(meta);
        let property = |name| markdown::property(&meta.properties, name).map(|(_, value)| value);
        let is_released = property(RELEASE_PROPERTY).is_some_and(|on| on == true || on == "true");
        let is_report = ["run_job", "run_log", "run_store"]
            .into_iter()
            .any(|name| property(name).is_some());
        if is_private {
            Some(Label::Private)
        } else if is_released {
            Some(Label::Released)
        } else {
            is_report.then_some(Label::Report)
        }
    }
}

/// Whether the note is empty or its properties cannot be read, so that a missing label means nothing.
pub(super) fn is_garbled(meta: &NoteMeta, text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    text.is_empty()
        || meta.frontmatter_error.is_some()
        || (text.starts_with("---") && meta.properties.is_empty() && text.contains(':'))
}
