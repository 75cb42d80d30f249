//! Which of a proposal's changes its note shows.
//!
//! A few changes are all shown. Of many, the note shows samples and every change that has a warning.
//! If those do not fit, the rest of them are deferred: approving the note asks about them next.

use std::collections::{BTreeMap, HashSet};

use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use super::overview::{self, FEW, Overview, Spare, groups};
use super::{ChangeCard, quiet};
use crate::markdown::parse;

const MAX_SAMPLES: usize = 8;
const MAX_CAUTIONS: usize = 5;
const MAX_RULES: usize = 5;
/// The sizes that follow are in bytes.
const ROOM_FOR_WHY: usize = 3_000;
const ROOM_FOR_WARNINGS: usize = 10_000;
const ROOM_FOR_CARDS: usize = 13_000;
/// A card's heading, fences and box.
const CARD_FRAME: usize = 100;

/// All the changes of a proposal, from which its note shows as many as fit.
#[derive(Clone, Debug)]
pub struct ProposedChanges {
    pub changes: Vec<ProposedChange>,
    /// How many notes they change.
    pub notes: usize,
}

/// One change that awaits the owner, with its run's reason.
#[derive(Clone, Debug)]
pub struct ProposedChange {
    pub card: ChangeCard,
    /// Its run's answer, for the first of the run's changes, unless the note gives one for all.
    pub why: String,
    pub scrutiny: Scrutiny,
}

/// Whether a change may be approved without being shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scrutiny {
    Routine,
    /// It has a warning, and so is never approved unseen.
    Warned,
    /// A later note asks about it.
    Deferred,
}

#[derive(Serialize)]
struct ShownChange {
    /// Among all the changes, from 1.
    number: usize,
    #[serde(flatten)]
    card: ChangeCard,
    why: String,
    warned: bool,
    unusual: bool,
}

/// A reason for asking that no `allow` rule would lift.
#[derive(Serialize)]
struct Caution<'a> {
    reason: &'a str,
    count: usize,
    /// Of the changes that have it and are shown.
    numbers: Vec<usize>,
}

impl ProposedChanges {
    /// The positions of the warned changes for which the note has no room.
    pub(crate) fn overflow(&self) -> Vec<usize> {
        let mut used = 0;
        let mut warned = self.with(Scrutiny::Warned);
        warned.retain(|&index| {
            let is_first = used == 0;
            used += self.size(index);
            self.changes.len() > FEW && !is_first && used > ROOM_FOR_WARNINGS
        });
        warned
    }

    pub(super) fn has_warning(&self) -> bool {
        (self.changes.iter()).any(|change| change.scrutiny != Scrutiny::Routine)
    }

    pub(super) fn cards(&self) -> Vec<&ChangeCard> {
        self.changes.iter().map(|change| &change.card).collect()
    }

    pub(super) fn context(&self) -> Value {
        let (cards, shown) = (self.cards(), self.shown());
        let distinct = |part: fn(&ChangeCard) -> Option<&str>, most| {
            let parts = cards
                .iter()
                .filter(|card| card.rule.is_some())
                .filter_map(|card| part(card));
            let parts: Vec<_> = parts.collect();
            let common = groups(&parts, |part| *part).into_iter().take(most);
            common.map(|same| parts[same[0]]).collect::<Vec<_>>()
        };
        context! {
            changes => Serde(&cards),
            notes => self.notes,
            is_one_note => cards.iter().all(|card| card.path == cards[0].path),
            overview => Serde((shown.len() < cards.len()).then(|| Overview::of(&cards))),
            deferred => self.with(Scrutiny::Deferred).len(),
            cautions => Serde(self.cautions(&shown)),
            routine_reasons => Serde(distinct(|card| card.reason.as_deref(), MAX_CAUTIONS)),
            rules => Serde(distinct(|card| card.rule.as_deref(), MAX_RULES)),
            shown => Serde(shown),
        }
    }

    fn with(&self, scrutiny: Scrutiny) -> Vec<usize> {
        let all = 0..self.changes.len();
        all.filter(|&index| self.changes[index].scrutiny == scrutiny)
            .collect()
    }

    fn shown(&self) -> Vec<ShownChange> {
        let usual = |indices: Vec<usize>| indices.into_iter().map(|index| (index, false));
        let mut chosen = BTreeMap::from_iter(usual(self.with(Scrutiny::Warned)));
        let routine = self.with(Scrutiny::Routine);
        if self.changes.len() <= FEW {
            chosen.extend(usual(routine));
        } else {
            let cards: Vec<_> = routine
                .iter()
                .map(|&index| &self.changes[index].card)
                .collect();
            let mut used: usize = chosen.keys().map(|&index| self.size(index)).sum();
            for (rank, sample) in overview::samples(&cards)
                .iter()
                .take(MAX_SAMPLES)
                .enumerate()
            {
                used += self.size(routine[sample.index]);
                if rank == 0 || used <= ROOM_FOR_CARDS {
                    chosen.insert(routine[sample.index], sample.is_unusual);
                }
            }
        }
        let mut given = HashSet::new();
        let show = |(index, unusual): (usize, bool)| {
            let mut change = self.show(index);
            if !given.insert(change.why.clone()) {
                change.why.clear();
            }
            ShownChange { unusual, ..change }
        };
        chosen.into_iter().map(show).collect()
    }

    fn show(&self, index: usize) -> ShownChange {
        let ProposedChange {
            card,
            why,
            scrutiny,
        } = &self.changes[index];
        let warned = *scrutiny == Scrutiny::Warned;
        let spare = if warned { Spare::Removed } else { Spare::Any };
        ShownChange {
            number: index + 1,
            card: ChangeCard {
                diff: overview::shortened(&card.diff, self.changes.len(), spare),
                ..card.clone()
            },
            why: shown_reason(why),
            warned,
            unusual: false,
        }
    }

    /// About how many bytes the change takes in the note.
    fn size(&self, index: usize) -> usize {
        let ShownChange { card, why, .. } = self.show(index);
        let texts = [&card.headline, &card.detail, &card.reason]
            .into_iter()
            .flatten();
        let paths = [&card.path, &card.path]
            .into_iter()
            .chain(&card.destination);
        CARD_FRAME
            + texts
                .chain([&card.diff, &why])
                .chain(&card.runners_up)
                .map(String::len)
                .sum::<usize>()
            + paths.map(|path| path.as_str().len()).sum::<usize>()
    }

    fn cautions(&self, shown: &[ShownChange]) -> Vec<Caution<'_>> {
        let mut cautions = Vec::new();
        for same in groups(&self.changes, |change| &change.card.reason) {
            let card = &self.changes[same[0]].card;
            let having = || {
                shown
                    .iter()
                    .filter(|change| change.card.reason == card.reason)
            };
            if let Some(reason) = card.reason.as_deref().filter(|_| card.rule.is_none())
                && (cautions.len() < MAX_CAUTIONS || having().any(|change| change.warned))
            {
                cautions.push(Caution {
                    reason,
                    count: same.len(),
                    numbers: having().map(|change| change.number).collect(),
                });
            }
        }
        cautions
    }
}

/// An answer as the reason for changes. One that is as long as a report ends between two words.
pub(super) fn shown_reason(answer: &str) -> String {
    let answer = quiet::with_short_links(answer.trim());
    if answer.len() <= ROOM_FOR_WHY {
        return answer;
    }
    let head = &answer[..answer.floor_char_boundary(ROOM_FOR_WHY)];
    let end = (head.rfind('\n').filter(|end| *end > head.len() / 2))
        .or_else(|| head.rfind(' '))
        .unwrap_or(head.len());
    let mut links = parse(&answer).links.into_iter().map(|link| link.range);
    let end = links
        .find(|link| link.contains(&end))
        .map_or(end, |link| link.start);
    format!(
        "{}\n\n… The rest is in the run note.",
        answer[..end].trim_end()
    )
}
