//! Comments by which plugins mark the text above them.

/// Spaced Repetition's schedule, Obsidian_to_Anki's card and Advanced Tables' formula.
const ATTACHED: [&str; 3] = ["SR:", "ID:", "TBLFM:"];

/// Whether a comment belongs to what is `above` it, so that nothing may come between them. That
/// includes the end of a passage that a plugin rewrites, such as `%% End Waypoint %%`.
pub(crate) fn marks_text_above(comment: &str, above: &str) -> bool {
    let opener = if comment.starts_with("%%") {
        "%%"
    } else {
        "<!--"
    };
    let words = comment.trim_start_matches(opener).trim_start();
    let is_end = || {
        let mut words = words.split(|next: char| !next.is_alphanumeric());
        words.any(|word| word.eq_ignore_ascii_case("end"))
    };
    ATTACHED.iter().any(|mark| words.starts_with(mark))
        || (!comment.contains('\n')
            && (words.starts_with('/') || is_end())
            && above.contains(opener))
}
