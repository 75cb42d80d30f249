//! Many changes at a glance: what they do, which of them stand for the rest, and diffs cut to size.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use serde::Serialize;

use super::ChangeCard;

/// As many changes as can be read on a phone before one tick.
pub(super) const FEW: usize = 25;
/// Bytes that the diffs of a note share, and the least that each of them gets.
const ROOM_FOR_DIFFS: usize = 12_000;
const ROOM_FOR_SAMPLE: usize = 600;
/// For what a change removes, where many must be shown.
const ROOM_FOR_GLIMPSE: usize = 80;
const MAX_KINDS: usize = 6;
const MAX_FOLDERS: usize = 4;
const MAX_COMMON_LINES: usize = 6;
const LONGEST_COMMON_LINE: usize = 100;
/// Changes of a sort are unusual if there is at most one of them in this many.
const RARE: usize = 20;
/// Of the commonest sort, so that the owner can see what varies.
const USUAL_SAMPLES: usize = 3;

#[derive(Debug, Serialize)]
pub(super) struct Overview {
    kinds: Vec<ChangeKind>,
    /// The diff lines that most of the changes have. A property's value is left out where it varies.
    common: String,
}

#[derive(Debug, Serialize)]
struct ChangeKind {
    /// A verb, or the headline of a change that has one.
    action: String,
    is_headline: bool,
    count: usize,
    /// Where most of them lead.
    folders: Vec<String>,
    more_folders: usize,
}

pub(super) struct SampledChange {
    pub index: usize,
    pub is_unusual: bool,
}

impl Overview {
    pub(super) fn of(cards: &[&ChangeCard]) -> Self {
        let by_action = groups(cards, |card| (&card.action, &card.headline));
        let kind = |members: Vec<usize>| {
            let moves = members
                .iter()
                .filter_map(|&at| cards[at].destination.as_ref());
            let folders: Vec<_> = moves.map(|to| to.folder()).collect();
            let by_folder = groups(&folders, |folder| *folder);
            let card = cards[members[0]];
            ChangeKind {
                action: card.headline.as_ref().unwrap_or(&card.action).clone(),
                is_headline: card.headline.is_some(),
                count: members.len(),
                more_folders: by_folder.len().saturating_sub(MAX_FOLDERS),
                folders: (by_folder.iter().take(MAX_FOLDERS))
                    .map(|same| format!("{}/", folders[same[0]]))
                    .collect(),
            }
        };
        let mut kinds: Vec<_> = by_action.into_iter().map(kind).collect();
        if kinds.len() > MAX_KINDS {
            let others = kinds.split_off(MAX_KINDS - 1);
            kinds.push(ChangeKind {
                action: "Other".to_owned(),
                is_headline: false,
                count: others.iter().map(|kind| kind.count).sum(),
                folders: Vec::new(),
                more_folders: 0,
            });
        }
        Self {
            kinds,
            common: common_lines(cards),
        }
    }
}

/// One change of each sort, in the order in which they are worth showing: the commonest, the rarest
/// upwards, and then more of the commonest.
pub(super) fn samples(cards: &[&ChangeCard]) -> Vec<SampledChange> {
    let sorts = groups(cards, |card| {
        let size = |sign| changed_lines(&card.diff, sign).count().checked_ilog(4);
        let has_detail = card.detail.is_some();
        (&card.action, &card.reason, has_detail, size('+'), size('-'))
    });
    let Some((usual, others)) = sorts.split_first() else {
        return Vec::new();
    };
    let sample = |sort: &[usize], at: usize| SampledChange {
        index: sort[at],
        is_unusual: sort.len() * RARE <= cards.len() && sort.len() < usual.len(),
    };
    let spread = (1..USUAL_SAMPLES).map(|step| step * (usual.len() - 1) / (USUAL_SAMPLES - 1));
    let spread = BTreeSet::from_iter(spread.filter(|at| *at > 0));
    std::iter::once(sample(usual, 0))
        .chain(others.iter().rev().map(|sort| sample(sort, 0)))
        .chain(spread.into_iter().map(|at| sample(usual, at)))
        .collect()
}

/// Which lines of a diff may be left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spare {
    Any,
    /// All that it adds is shown, however much that is.
    Removed,
}

/// `diff` in the room that one of so many `changes` has, which what it adds and removes share.
pub(super) fn shortened(diff: &str, changes: usize, spare: Spare) -> String {
    let room = match spare {
        Spare::Removed if changes > FEW => ROOM_FOR_GLIMPSE,
        _ => ROOM_FOR_SAMPLE.max(ROOM_FOR_DIFFS / changes),
    };
    if diff.len() <= room {
        return diff.to_owned();
    }
    let size = |sign| changed_lines(diff, sign).map(str::len).sum::<usize>();
    let for_added = (room / 2).max(room.saturating_sub(size('-') + room / 8));
    let mut left = [for_added, room - for_added.min(size('+'))];
    let (mut shown, mut hidden) = (String::new(), [0, 0]);
    for line in diff.lines() {
        let side = usize::from(!line.starts_with('+'));
        if spare == Spare::Removed && !line.starts_with(['-', ' ']) {
            shown.extend([line, "\n"]);
        } else if left[side] > 0 {
            let kept = &line[..line.floor_char_boundary(left[side])];
            shown.extend([kept, if kept == line { "\n" } else { "…\n" }]);
            left[side] = left[side].saturating_sub(line.len() + 1);
        } else if line.starts_with(['+', '-']) {
            hidden[side] += 1;
        }
    }
    let [added, removed] = hidden;
    if added + removed > 0 {
        shown += &format!("@@ Lines not shown: {added} added, {removed} removed\n");
    }
    shown
}

fn changed_lines(diff: &str, sign: char) -> impl Iterator<Item = &str> {
    diff.lines().filter(move |line| line.starts_with(sign))
}

fn common_lines(cards: &[&ChangeCard]) -> String {
    /// Each line that says something, and the same without a property's value.
    fn forms(card: &ChangeCard) -> impl Iterator<Item = [&str; 2]> {
        let lines = changed_lines(&card.diff, '-').chain(changed_lines(&card.diff, '+'));
        lines
            .filter(|line| line.contains(char::is_alphanumeric))
            .map(|line| [line, line.find(": ").map_or(line, |colon| &line[..=colon])])
    }
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for form in (cards.iter()).flat_map(|card| BTreeSet::from_iter(forms(card).flatten())) {
        *counts.entry(form).or_default() += 1;
    }
    let mut common: Vec<String> = Vec::new();
    for [line, name] in cards.iter().flat_map(|card| forms(card)) {
        let is_common =
            |form: &str| form.len() <= LONGEST_COMMON_LINE && 2 * counts[form] > cards.len();
        let shown = match is_common(line) {
            true => format!("{line}\n"),
            false if is_common(name) => format!("{name} …\n"),
            false => continue,
        };
        if common.len() < MAX_COMMON_LINES && !common.contains(&shown) {
            common.push(shown);
        }
    }
    common.concat()
}

/// The positions of the items that share a key, the largest group first.
pub(super) fn groups<'a, T, K: Eq + Hash>(
    items: &'a [T],
    key: impl Fn(&'a T) -> K,
) -> Vec<Vec<usize>> {
    let mut by_key: HashMap<K, Vec<usize>> = HashMap::new();
    for (at, item) in items.iter().enumerate() {
        by_key.entry(key(item)).or_default().push(at);
    }
    let mut groups: Vec<_> = by_key.into_values().collect();
    groups.sort_by_key(|group| (Reverse(group.len()), group[0]));
    groups
}
