//! Kanban: a lane under each heading, then the archive after `***`, then the settings in a comment.

use std::ops::Range;

use super::is_claimed_by;
use crate::markdown::lines::lines_in;

const PROPERTY: &str = "kanban-plugin";
const SETTINGS: &str = "%% kanban:settings";

pub(super) fn tail_start(text: &str) -> Option<usize> {
    if !is_claimed_by(text, PROPERTY) {
        return None;
    }
    let body = crate::markdown::frontmatter(text)?.range.end..text.len();
    let (mut archive, mut above) = (None, None::<(usize, &str)>);
    for line in lines_in(text, body).filter(|line| !line.text.trim().is_empty()) {
        if line.text.starts_with(SETTINGS) {
            return archive.or(Some(line.start));
        }
        // The archive's title is in the app's language, so it is known by its rule and its place.
        if let Some(title) = line.text.strip_prefix("## ") {
            let opens_archive = |rule| {
                rule == "***" || (title.trim() == "Archive" && matches!(rule, "---" | "___"))
            };
            archive = above.and_then(|(start, rule)| opens_archive(rule).then_some(start));
        }
        above = Some((line.start, line.text.trim_end()));
    }
    archive
}

/// Where a lane's cards begin. A lane that completes its cards opens with `**Complete**`, in the
/// app's language, which counts only above them.
pub(crate) fn after_lane_marker(text: &str, lane: Range<usize>) -> usize {
    let first = lines_in(text, lane.clone()).find(|line| !line.text.trim().is_empty());
    let is_marker = |line: &str| {
        let word = line
            .strip_prefix("**")
            .and_then(|rest| rest.strip_suffix("**"));
        word.is_some_and(|word| !word.is_empty() && !word.contains('*'))
    };
    first
        .filter(|line| is_marker(line.text.trim_end()) && is_claimed_by(text, PROPERTY))
        .map_or(lane.start, |line| line.next)
}
