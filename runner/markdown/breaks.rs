//! Where to cut a long text so that both parts still read well.

/// The length of the first part of `text` when it may have `most` bytes: up to the last paragraph, line,
/// sentence or word that ends in the second half of that room. Never zero for text that is not empty.
pub(crate) fn natural_break(text: &str, most: usize) -> usize {
    if text.len() <= most {
        return text.len();
    }
    let room = &text[..text.floor_char_boundary(most.max(4))];
    let after = |gap: &&str| {
        room.rfind(gap)
            .map(|at| at + gap.len())
            .filter(|&end| end > room.len() / 2)
    };
    ["\n\n", "\n\r\n", "\n", "。", ". ", " "]
        .iter()
        .find_map(after)
        .unwrap_or(room.len())
}
