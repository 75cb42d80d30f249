//! Excalidraw: the owner's text comes first, then the plugin's sections, the last of them the scene.

use std::ops::Range;

use super::is_claimed_by;
use crate::markdown::lines::{Line, lines_in};

const PROPERTY: &str = "excalidraw-plugin";
/// Excalidraw runs this when it opens the drawing.
pub(crate) const SCRIPT_PROPERTY: &str = "excalidraw-onload-script";
/// The first of these that a drawing has begins the plugin's part. Older versions lack the earlier ones.
const SECTIONS: [&str; 3] = ["Excalidraw Data", "Text Elements", "Drawing"];

/// The scenes in a drawing, as JSON or compressed, each from its heading to its closing fence.
/// The words in the drawing are also under "Text Elements", which is not included.
pub fn drawing_data(text: &str) -> Vec<Range<usize>> {
    let mut scenes = Vec::new();
    if !text.contains("# Drawing") {
        return scenes;
    }
    let is_drawing = is_claimed_by(text, PROPERTY);
    let mut lines = filled_lines(text).peekable();
    while let Some(heading) = lines.find(|line| is_heading(line, "Drawing")) {
        let opens_scene = |line: &Line| match line.text.trim_end() {
            "```compressed-json" => true,
            "```json" => is_drawing,
            other => is_drawing && other.starts_with('{'),
        };
        let end = match lines.next_if(opens_scene) {
            Some(unfenced) if unfenced.text.starts_with('{') => unfenced.next,
            Some(_) => lines
                .find(|line| line.text.starts_with("```"))
                .map_or(text.len(), |fence| fence.next),
            None => continue,
        };
        scenes.push(heading.start..end);
    }
    scenes
}

pub(super) fn tail_start(text: &str) -> Option<usize> {
    if !is_claimed_by(text, PROPERTY) && drawing_data(text).is_empty() {
        return None;
    }
    let find = |title: &&str| filled_lines(text).find(|line| is_heading(line, title));
    let mut start = SECTIONS.iter().find_map(find)?.start;
    // The part may be commented out, and an empty heading may end the owner's last section.
    for opener in ["%%", "#"] {
        let above = text[..start].trim_end();
        if let Some(rest) = above
            .strip_suffix(opener)
            .filter(|rest| rest.ends_with('\n'))
        {
            start = rest.len();
        }
    }
    Some(start)
}

fn filled_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    lines_in(text, 0..text.len()).filter(|line| !line.text.trim().is_empty())
}

fn is_heading(line: &Line, title: &str) -> bool {
    matches!(line.text.trim_end().strip_suffix(title), Some("# " | "## "))
}
