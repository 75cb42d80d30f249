//! The YAML parser tells no places, so a value's line is found by its text, however that is quoted or folded.

pub(super) struct LineFinder {
    bare: String,
    /// Where in `bare` each line ends.
    ends: Vec<usize>,
}

impl LineFinder {
    pub(super) fn new(text: &str) -> Self {
        let (mut all, mut ends) = (String::new(), Vec::new());
        for line in text.lines() {
            if !line.trim_start().starts_with('#') {
                all += &bare(line);
            }
            ends.push(all.len());
        }
        Self { bare: all, ends }
    }

    /// Counted from 1. A line that ends in the text is likelier than one that only holds it.
    pub(super) fn line_of(&self, written: &str) -> usize {
        let wanted = bare(written);
        let starts = || self.bare.match_indices(&wanted).map(|(start, _)| start);
        let ends_line = |start: &usize| self.ends.binary_search(&(start + wanted.len())).is_ok();
        let start = starts().find(ends_line).or_else(|| starts().next());
        // A text of quotes alone is found anywhere, which says nothing.
        let start = start.filter(|_| !wanted.is_empty());
        start.map_or(1, |at| 1 + self.ends.partition_point(|end| *end <= at))
    }
}

fn bare(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || "'\"\\".contains(c), "")
}
