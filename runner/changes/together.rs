//! Makes one change of those that take text out of one note and put it into another, so that the
//! text can end up neither in both nor in none.

use std::collections::{BTreeMap, BTreeSet};

use super::touched::Touched;
use super::{Action, Change, Edit};
use crate::policy::Verdict;

/// Lines are compared by their first letters and digits, since a moved line is often added to.
const KEY_LENGTHS: std::ops::RangeInclusive<usize> = 4..=40;

/// The lines that a change takes out of its note, and those that it puts in.
#[derive(Default)]
struct MovedLines {
    removed: Vec<String>,
    added: BTreeSet<String>,
}

pub(super) fn joined(changes: &[Change]) -> Vec<Change> {
    let changes: Vec<&Change> = changes.iter().flat_map(Change::parts).collect();
    let mut groups: Vec<BTreeSet<usize>> = Vec::new();
    for mut group in ties(&changes) {
        // Those in between that build on one of them could not come before the whole.
        loop {
            let count = group.len();
            let shared = groups.extract_if(.., |other| !other.is_disjoint(&group));
            group.extend(shared.flatten().collect::<Vec<_>>());
            for index in group.first().copied().unwrap_or(0)..group.last().copied().unwrap_or(0) {
                let is_needed = |earlier: &usize| changes[index].builds_on(changes[*earlier]);
                if !group.contains(&index) && group.range(..index).any(is_needed) {
                    group.insert(index);
                }
            }
            if group.len() == count {
                break;
            }
        }
        groups.push(group);
    }
    let of_group = |index: usize| groups.iter().find(|group| group.contains(&index));
    let whole = |index: usize| match of_group(index) {
        None => Some(changes[index].clone()),
        Some(group) if group.last() == Some(&index) => Some(together(
            group.iter().map(|&part| changes[part].clone()).collect(),
        )),
        Some(_) => None,
    };
    (0..changes.len()).filter_map(whole).collect()
}

/// The position of each change that removes lines, with those that add them elsewhere.
fn ties(changes: &[&Change]) -> Vec<BTreeSet<usize>> {
    if changes.len() < 2 {
        return Vec::new();
    }
    let flows: Vec<MovedLines> = changes
        .iter()
        .map(|change| MovedLines::of(change))
        .collect();
    let mut adders = BTreeMap::<&str, Vec<usize>>::new();
    for (index, flow) in flows.iter().enumerate() {
        (flow.added.iter()).for_each(|key| adders.entry(key).or_default().push(index));
    }
    let tie = |(index, flow): (usize, &MovedLines)| {
        let (mut tied, mut carried) = (BTreeSet::new(), 0);
        for key in &flow.removed {
            let alike = adders
                .range(key.as_str()..)
                .take_while(|(added, _)| added.starts_with(key));
            let mut takers = (alike.flat_map(|(_, adders)| adders))
                .filter(|&&other| changes[other].action.path() != changes[index].action.path())
                .peekable();
            carried += usize::from(takers.peek().is_some());
            tied.extend(takers);
        }
        // A deleted note has some line in common with many a new one.
        let is_delete = matches!(changes[index].action, Action::Delete { .. });
        let is_move = carried > 0 && (!is_delete || carried * 2 >= flow.removed.len());
        is_move.then(|| tied.into_iter().chain([index]).collect())
    };
    flows.iter().enumerate().filter_map(tie).collect()
}

impl MovedLines {
    fn of(change: &Change) -> Self {
        let writes_text = match &change.action {
            Action::Edit { edit, .. } => !matches!(edit, Edit::Properties(_)),
            other => matches!(other, Action::Create { .. } | Action::Delete { .. }),
        };
        if !writes_text || change.is_output {
            return Self::default();
        }
        let keys = |sign: char| -> BTreeSet<String> {
            let lines = change
                .diff
                .lines()
                .filter_map(|line| line.strip_prefix(sign));
            lines.filter_map(key).collect()
        };
        let (removed, added) = (keys('-'), keys('+'));
        let stays = |key: &&String| {
            added
                .range::<String, _>(*key..)
                .next()
                .is_some_and(|it| it.starts_with(*key))
        };
        Self {
            removed: removed.iter().filter(|key| !stays(key)).cloned().collect(),
            added: &added - &removed,
        }
    }
}

/// None for a heading or a property, which many notes share.
fn key(line: &str) -> Option<String> {
    let is_property = line
        .split_once(": ")
        .is_some_and(|(name, _)| !name.contains(' '));
    if is_property || line.starts_with('#') {
        return None;
    }
    let words = line.trim_start_matches(|next: char| !next.is_alphabetic() && next != '[');
    let words = words
        .get(2..)
        .and_then(|rest| rest.strip_prefix("] "))
        .unwrap_or(words);
    let letters = words.chars().filter(|next| next.is_alphanumeric());
    let key: String = letters.take(*KEY_LENGTHS.end()).collect();
    (key.len() >= *KEY_LENGTHS.start()).then_some(key)
}

fn together(parts: Vec<Change>) -> Change {
    let mut touched: Vec<Touched> = Vec::new();
    for part in parts.iter().flat_map(Change::all_touched) {
        if !touched
            .iter()
            .any(|it| (&it.path, it.effect) == (&part.path, part.effect))
        {
            touched.push(part);
        }
    }
    let verdicts = parts.iter().map(|part| part.verdict.clone());
    let first = parts[0].clone();
    Change {
        verdict: verdicts.fold(first.verdict.clone(), Verdict::and),
        extent: None,
        touched,
        repaired: parts
            .iter()
            .flat_map(|part| part.repaired.clone())
            .collect(),
        remarks: parts.iter().filter_map(Change::detail).collect(),
        diff: parts.iter().map(Change::diff).collect(),
        action: Action::Together {
            path: first.action.path().clone(),
            parts,
        },
        ..first
    }
}

impl Change {
    fn parts(&self) -> &[Self] {
        match &self.action {
            Action::Together { parts, .. } => parts,
            _ => std::slice::from_ref(self),
        }
    }
}
