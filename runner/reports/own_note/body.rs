//! Parts a note's body into the runner's lines and the owner's passages, and joins them again.

use super::marks::{LineMark, List, pair, read_list};
use super::unlisted;

/// A rendered body with the list of its lines.
pub(super) fn listed(body: &str) -> String {
    let body = format!("{body}\n");
    format!("{body}{}\n", List(&LineMark::of_lines(&body)))
}

pub(super) struct SharedBody {
    /// The lines that the runner wrote last.
    own: Vec<LineMark>,
    passages: Vec<Passage>,
    /// Whether a line of the runner's is gone, with nothing in its place.
    has_hole: bool,
}

/// Lines of the owner's that stand together.
struct Passage {
    /// How many of the runner's lines are above it.
    after: usize,
    text: String,
    is_layout: bool,
}

impl SharedBody {
    /// If `body` has no list, the runner's lines are those of `earlier`, or else known by their
    /// look and by being in `next`.
    pub(super) fn of(body: &str, earlier: Option<&str>, next: &str) -> Self {
        let marks = LineMark::of_lines(body);
        let own = (body.lines().rev().find_map(read_list))
            .or_else(|| earlier.map(LineMark::of_lines))
            .unwrap_or_else(|| {
                let lines = marks.iter().zip(unlisted::own_lines(body, next));
                lines
                    .filter_map(|(mark, is_own)| is_own.then_some(*mark))
                    .collect()
            });
        let lines: Vec<&str> = body.split_inclusive('\n').collect();
        let (mut passages, mut has_hole, mut from) = (Vec::new(), false, (0, 0));
        for to in pair(&own, &marks)
            .into_iter()
            .chain([(own.len(), marks.len())])
        {
            let added = (from.1..to.1).filter(|&at| marks[at] != LineMark::List);
            let text: String = added.clone().map(|at| lines[at]).collect();
            if text.trim().is_empty() {
                has_hole |= !own[from.0..to.0].iter().all(|mark| mark.is_layout());
            } else {
                passages.push(Passage {
                    after: to.0,
                    text,
                    is_layout: added.into_iter().all(|at| marks[at].is_layout()),
                });
            }
            from = (to.0 + 1, to.1 + 1);
        }
        Self {
            own,
            passages,
            has_hole,
        }
    }

    /// Whether the runner has written `own` here already. A line that somebody has reworded since
    /// is not put right, or a plugin that rewords it each time would never let the note rest.
    pub(super) fn says(&self, own: &str) -> bool {
        !self.has_hole && own.lines().next_back().and_then(read_list).as_ref() == Some(&self.own)
    }

    pub(super) fn is_as_listed(&self) -> bool {
        self.own.last() == Some(&LineMark::List) && self.passages.is_empty() && !self.has_hole
    }

    pub(super) fn is_edited(&self) -> bool {
        self.has_hole || self.passages.iter().any(|passage| !passage.is_layout)
    }

    /// The lines of `own`, with each of the owner's passages beside the lines that it was beside.
    pub(super) fn updated(&self, own: &str, ending: &str) -> String {
        let marks = LineMark::of_lines(own);
        let pairs = pair(&self.own, &marks);
        let mut lines = own.lines().flat_map(|line| [line, ending]);
        let (mut text, mut copied) = (String::new(), None);
        for passage in &self.passages {
            let at = self
                .place(passage.after, &pairs, &marks)
                .max(copied.unwrap_or(0));
            let follows_another = copied == Some(at);
            text.extend(lines.by_ref().take(2 * (at - copied.unwrap_or(0))));
            let is_parted =
                text.ends_with(&ending.repeat(2)) || passage.text.starts_with(['\r', '\n']);
            if follows_another && !is_parted {
                text += ending;
            }
            text += &passage.text;
            if !text.ends_with('\n') && at < marks.len() {
                text += ending;
            }
            copied = Some(at);
        }
        text.extend(lines);
        text
    }

    /// How many of the `new` lines go above a passage that stood `after` so many of the old.
    fn place(&self, after: usize, pairs: &[(usize, usize)], new: &[LineMark]) -> usize {
        if after == self.own.len() {
            return new.len();
        }
        if after == 0 {
            return 0;
        }
        let split = pairs.partition_point(|&(old, _)| old < after);
        let start = split
            .checked_sub(1)
            .map_or((0, 0), |at| (pairs[at].0 + 1, pairs[at].1 + 1));
        let end = pairs
            .get(split)
            .copied()
            .unwrap_or((self.own.len(), new.len()));
        let near = if end.0 == after && start.0 != after {
            end.1
        } else {
            (start.1 + after - start.0).min(end.1)
        };
        // A passage that stood between two blocks does not land inside one.
        let fits = |&at: &usize| match (self.own[after - 1], self.own[after]) {
            (LineMark::Blank, _) => at == 0 || new[at - 1] == LineMark::Blank,
            (_, LineMark::Blank) => new[at] == LineMark::Blank,
            _ => true,
        };
        (near..new.len()).find(fits).unwrap_or(new.len())
    }
}
