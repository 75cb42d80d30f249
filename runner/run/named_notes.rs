//! The notes that an instruction names. The model would only ask for them, at the price of a request.

use crate::changes::View;
use crate::markdown;
use crate::vault::VaultPath;

/// A path that is written out has no more bytes.
const LONGEST_PATH: usize = 200;
/// An instruction that names more is a list to work through.
const MOST_NAMED: usize = 20;

/// The notes that `instruction` links to or gives by path, with what it wrote for each.
pub(super) fn named_in<'a>(
    instruction: &'a str,
    from: &VaultPath,
    view: &View,
) -> Vec<(&'a str, VaultPath)> {
    let links = markdown::parse(instruction).links.into_iter();
    let linked = links.filter(|link| !link.embed).filter_map(|link| {
        let path = view.resolve(link.path(), from)?;
        Some((&instruction[link.range], path))
    });
    let ends = instruction.match_indices(".md").take(MOST_NAMED);
    let spelt =
        ends.filter_map(|(at, ending)| path_ending(&instruction[..at + ending.len()], view));
    let notes = linked.chain(spelt).filter(|(_, path)| path.is_note());
    notes.take(MOST_NAMED).collect()
}

/// The longest path of a file that `text` ends in. Names hold spaces, so any word may be the first.
fn path_ending<'a>(text: &'a str, view: &View) -> Option<(&'a str, VaultPath)> {
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_PATH))..];
    let line = tail.rsplit('\n').next()?;
    let breaks = line.match_indices([' ', '`', '"', '\'', '(', '“']);
    let mut starts = std::iter::once(0).chain(breaks.map(|(at, mark)| at + mark.len()));
    starts.find_map(|start| {
        let path = view.file(&VaultPath::parse(&line[start..]).ok()?)?;
        Some((&line[start..], path.clone()))
    })
}
