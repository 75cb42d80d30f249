//! What other plugins put in a note. Nothing else in the runner knows their formats.

pub(super) mod dataview;
mod excalidraw;
mod kanban;
mod linter;
mod markers;
mod recurrence;
mod stamps;
mod task_settings;
mod tasks;
mod ticking;

use std::ops::Range;

pub(crate) use dataview::{canonical_name, dataview_name, is_name_char, shorthand_dates};
pub(super) use excalidraw::SCRIPT_PROPERTY;
pub use excalidraw::drawing_data;
pub(super) use kanban::after_lane_marker;
pub(crate) use linter::{CREATION_STAMPS, LINTER_OFF, TITLE_PROPERTY};
pub use linter::{Wording, without_title};
pub(super) use markers::marks_text_above;
pub(crate) use recurrence::TaskRecurrence;
pub use stamps::without_tick_stamps;
pub(crate) use task_settings::StatusType;
pub use task_settings::TaskSettings;
pub(crate) use tasks::Meaning;
pub use tasks::TaskFields;
pub(crate) use ticking::{SeriesStep, continue_series};
pub use ticking::{TaskChange, change_task};

use super::frontmatter::frontmatter;

/// The end of a note that a plugin keeps for itself: Kanban's archive and settings, or Excalidraw's
/// data. The plugin drops or misreads text that is put in or after it.
pub fn tail(text: &str) -> Option<Range<usize>> {
    let start = excalidraw::tail_start(text).or_else(|| kanban::tail_start(text))?;
    Some(start..text.len())
}

/// Both plugins claim a note by a property, which they look for in the frontmatter's raw text.
fn is_claimed_by(text: &str, property: &str) -> bool {
    frontmatter(text).is_some_and(|block| text[block.yaml].contains(property))
}
