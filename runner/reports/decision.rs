//! Reads the owner's answer from an approval note.
//!
//! On its way back a note passes through Obsidian, plugins and sync, which restyle it, add a title,
//! rewrite its links after a rename, and stamp ticked boxes. None of that matters. Any other change
//! means that the owner may not have seen the stored plan, so it approves nothing.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::properties::{APPROVE, ReadBack};
use crate::catalog::{FileNames, Stamps, resolve};
use crate::markdown::plugins::{Wording, without_tick_stamps};

/// Task statuses that show as ticked but mean cancelled, in progress, in doubt or put off.
const UNSURE_MARKS: [&str; 4] = ["-", "/", "?", ">"];

/// What the boxes of an approval note say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ticks {
    Undecided,
    /// `skipped` counts from zero, in order.
    Approve {
        skipped: Vec<usize>,
    },
    /// Approval, with these runners-up in place of the first choices.
    Instead {
        taken: Vec<RunnerUpBox>,
        skipped: Vec<usize>,
        /// Approve is not ticked, and the owner may be about to tick another field's runner-up.
        may_go_on: bool,
    },
    Reject,
    /// The comment is empty while it is yet to be written.
    Revise {
        comment: String,
        skipped: Vec<usize>,
        remember: bool,
    },
    Choice(BacklogChoice),
    /// Nothing may be applied, for this reason, which is worded for the owner.
    Invalid(String),
}

/// Both count from zero. The owner sees `2a` for the second change's first runner-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunnerUpBox {
    pub(crate) change: usize,
    pub(crate) rank: usize,
}

impl FromStr for RunnerUpBox {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let letter = text.bytes().last().filter(u8::is_ascii_lowercase)?;
            let number: usize = text[..text.len() - 1].parse().ok()?;
            Some(Self {
                change: number.checked_sub(1)?,
                rank: usize::from(letter - b'a'),
            })
        };
        read().ok_or("write it as the approval note does, such as 2a")
    }
}

impl fmt::Display for RunnerUpBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = ('a'..='z').nth(self.rank).unwrap_or('?');
        write!(f, "{}{letter}", self.change + 1)
    }
}

/// How much of a backlog the owner releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BacklogChoice {
    TryThree,
    All,
    OnlyNew,
}

impl BacklogChoice {
    pub(super) const ALL: [Self; 3] = [Self::TryThree, Self::All, Self::OnlyNew];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Control {
    Approve,
    Reject,
    Revise,
    Choice(BacklogChoice),
    Skip(usize),
    Remember,
    /// Where the changes are all to one note, its tick `approves` them too.
    RunnerUp {
        which: RunnerUpBox,
        approves: bool,
    },
}

impl Control {
    fn label(self) -> String {
        match self {
            Self::Approve => "Approve".into(),
            Self::Reject => "Reject".into(),
            Self::Revise => "Revise".into(),
            Self::Choice(BacklogChoice::TryThree) => "Try three".into(),
            Self::Choice(BacklogChoice::All) => "All".into(),
            Self::Choice(BacklogChoice::OnlyNew) => "Only new ones".into(),
            Self::Skip(index) => format!("Skip change {}", index + 1),
            Self::Remember => "Remember".into(),
            Self::RunnerUp { which, approves } => {
                format!(
                    "{} {which} instead",
                    if approves { "Apply" } else { "Choose" }
                )
            }
        }
    }

    /// The control that `label` names, and what follows: a comment, or a runner-up's value.
    fn parse(label: &str) -> Option<(Self, &str)> {
        if let Some(comment) = label.strip_prefix("Revise") {
            let separate = !comment.starts_with(char::is_alphanumeric);
            return separate.then(|| (Self::Revise, comment.trim_start_matches([':', ' '])));
        }
        if let Some(number) = label.strip_prefix("Skip change ") {
            return Some((
                Self::Skip(number.parse::<usize>().ok()?.checked_sub(1)?),
                "",
            ));
        }
        let (name, rest) = label.split_once(':').unwrap_or((label, ""));
        if let [verb @ ("Apply" | "Choose"), which, "instead"] =
            name.split(' ').collect::<Vec<_>>()[..]
        {
            let (which, approves) = (which.parse().ok()?, verb == "Apply");
            return Some((Self::RunnerUp { which, approves }, rest.trim()));
        }
        if name == "Remember" {
            return Some((Self::Remember, ""));
        }
        let mut fixed = [Self::Approve, Self::Reject]
            .into_iter()
            .chain(BacklogChoice::ALL.map(Self::Choice));
        fixed
            .find(|control| control.label() == label)
            .map(|control| (control, ""))
    }
}

/// A note's body, split into what the owner may change and what they may not.
#[derive(Default)]
struct Form<'a> {
    /// The marks in each control's boxes, empty if unticked. A sync merge can double a line.
    boxes: BTreeMap<Control, Vec<&'a str>>,
    /// What each runner-up's box says that it is.
    runners_up: BTreeMap<RunnerUpBox, String>,
    /// The other lines that say something.
    preview: Vec<FormLine<'a>>,
    comment: &'a str,
    /// Where in `preview` the Revise line stood.
    comment_at: usize,
}

struct FormLine<'a> {
    text: &'a str,
    /// In a code block, all but its spacing.
    wording: String,
    /// The paths in its links, which are no part of its wording.
    links: Vec<String>,
}

impl PartialEq for FormLine<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.wording == other.wording
    }
}

impl<'a> Form<'a> {
    fn of(body: &'a str) -> Self {
        let mut form = Self::default();
        let mut fence = None;
        let mut links: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        let wording = Wording::of(body, |link| {
            links
                .entry(link.line)
                .or_default()
                .push(link.path().to_owned());
            String::new()
        });
        for (number, (line, wording)) in (1..).zip(body.lines().zip(wording.lines)) {
            let was_fenced = fence.is_some();
            let marks = line.len() - line.trim_start_matches('`').len();
            match fence {
                None if marks >= 3 => fence = Some(marks),
                Some(open) if marks >= open => fence = None,
                _ => {}
            }
            match checkbox(line).filter(|_| fence.is_none()) {
                Some((mark, control, comment)) => {
                    form.boxes.entry(control).or_default().push(mark);
                    match control {
                        Control::Revise => {
                            (form.comment, form.comment_at) = (comment, form.preview.len());
                        }
                        Control::RunnerUp { which, .. } => {
                            form.runners_up
                                .insert(which, comment.split_whitespace().collect());
                        }
                        _ => {}
                    }
                }
                None => {
                    let wording = match was_fenced && fence.is_some() {
                        true => line.split_whitespace().collect::<Vec<_>>().join(" "),
                        false => wording,
                    };
                    if !wording.is_empty() {
                        form.preview.push(FormLine {
                            text: line,
                            wording,
                            links: links.remove(&number).unwrap_or_default(),
                        });
                    }
                }
            }
        }
        form
    }

    /// Leaves out a title that was put above what was `written`, whatever the note is called by now.
    fn without_title(mut self, written: &Self) -> Self {
        let first = self.preview.first();
        if first.is_some_and(|line| line.text.starts_with("# ")) && first != written.preview.first()
        {
            self.preview.remove(0);
            self.comment_at = self.comment_at.saturating_sub(1);
        }
        self
    }

    /// After a rename, the old link leads nowhere. If it still leads to a file, the owner chose another.
    fn redirects_a_link_of(&self, written: &Self, files: &dyn FileNames) -> bool {
        let lines = written.preview.iter().zip(&self.preview);
        let mut links = lines.flat_map(|(old, new)| old.links.iter().zip(&new.links));
        links.any(|(old, new)| {
            let [old, new] = [old, new].map(|link| resolve(link, None, files));
            old.zip(new).is_some_and(|(old, new)| old != new)
        })
    }

    fn marks(&self, control: Control) -> &[&'a str] {
        self.boxes.get(&control).map_or(&[], Vec::as_slice)
    }

    fn is_ticked(&self, control: Control) -> bool {
        self.marks(control).iter().any(|mark| !mark.is_empty())
    }

    /// What the owner wrote after Revise, on its line and on lines added below it.
    fn comment_since(&self, written: &Self) -> String {
        let first = match written.comment {
            "" => self.comment.to_owned(),
            placeholder => self.comment.replacen(placeholder, "", 1),
        };
        let next_written = written.preview.get(written.comment_at);
        let added = self
            .preview
            .iter()
            .skip(self.comment_at)
            .take_while(|line| Some(*line) != next_written);
        let added = added.take(self.preview.len().saturating_sub(written.preview.len()));
        let lines: Vec<&str> = std::iter::once(first.trim())
            .chain(added.map(|line| without_tick_stamps(line.text)))
            .collect();
        lines.join("\n").trim().to_owned()
    }
}

/// A box in a quote never counts, because that is where the model's words stand.
fn checkbox(line: &str) -> Option<(&str, Control, &str)> {
    let item = line.trim_start().strip_prefix(['-', '*', '+'])?;
    let (mark, label) = item.trim_start().strip_prefix('[')?.split_once(']')?;
    let (control, comment) = Control::parse(without_tick_stamps(label))?;
    (mark.trim().chars().count() <= 2).then_some((mark.trim(), control, comment))
}

/// Compares the note as it is now with the note as it was `written`. `files` are the vault's.
pub fn read_decision(written: &str, current: &str, files: &dyn FileNames) -> Ticks {
    let note = ReadBack::of(current);
    let asked = Form::of(ReadBack::of(written).body);
    let body = note.body.replace('\r', "\n");
    let answer = Form::of(&body).without_title(&asked);

    let offered = asked.boxes.keys().copied();
    let (mut skipped, mut chosen, mut taken) = (Vec::new(), Vec::new(), Vec::new());
    let (mut remember, mut approving_runner_up) = (false, None);
    for control in offered.filter(|&control| answer.is_ticked(control)) {
        match control {
            Control::Skip(index) => skipped.push(index),
            Control::Remember => remember = true,
            Control::RunnerUp { which, approves } => {
                taken.push(which);
                approving_runner_up = approving_runner_up.or(approves.then_some(control));
            }
            _ => chosen.push(control),
        }
    }
    let is_by_property = note.is_ticked(APPROVE) && !chosen.contains(&Control::Approve);
    if is_by_property {
        chosen.insert(0, Control::Approve);
    }
    if chosen.is_empty() {
        chosen.extend(approving_runner_up);
    }
    let comment = answer.comment_since(&asked);
    let invalid = |why: &str| Ticks::Invalid(why.to_owned());

    let control = match chosen[..] {
        [] => return Ticks::Undecided,
        [Control::Reject] => return Ticks::Reject,
        [Control::Revise] => {
            return Ticks::Revise {
                comment,
                skipped,
                remember,
            };
        }
        [control] => control,
        [first, second, ..] => {
            let (first, second) = (first.label(), second.label());
            return invalid(&format!(
                "{first} and {second} were both ticked. Tick only one."
            ));
        }
    };

    let is_skip = |control: &&Control| matches!(control, Control::Skip(_));
    let unsure_mark = (answer.boxes.iter())
        .filter(|(own, _)| **own == control || matches!(own, Control::RunnerUp { .. }))
        .find_map(|(own, marks)| Some((own, marks.iter().find(|it| UNSURE_MARKS.contains(it))?)));
    if !asked.boxes.contains_key(&control) {
        invalid("This question has several answers. Open the note and tick one of them.")
    } else if is_by_property && !ReadBack::of(written).has(APPROVE) {
        invalid(
            "This has a warning, so `run_approve` does not count. Read it, and tick Approve below.",
        )
    } else if let Some(twice) = (taken.iter()).find(|it| {
        skipped.contains(&it.change)
            || taken
                .iter()
                .any(|other| other.change == it.change && other != *it)
    }) {
        invalid(&format!(
            "Several boxes of change {} were ticked. Tick only one.",
            twice.change + 1
        ))
    } else if let Some((control, mark)) = unsure_mark {
        invalid(&format!(
            "{} was marked with \"{mark}\", which is not a clear yes. Tick it with x.",
            control.label()
        ))
    } else if !comment.is_empty() {
        invalid(
            "Approve was ticked, but there was text after Revise. Tick Revise to send a comment.",
        )
    } else if answer.preview != asked.preview
        || answer.runners_up != asked.runners_up
        || answer.redirects_a_link_of(&asked, files)
        || !answer
            .boxes
            .keys()
            .filter(is_skip)
            .eq(asked.boxes.keys().filter(is_skip))
    {
        invalid(
            "The preview was edited, and edits there are not applied. To change a proposal, use Revise.",
        )
    } else if answer
        .boxes
        .values()
        .any(|marks| marks.iter().any(|m| m.is_empty() != marks[0].is_empty()))
    {
        invalid("A box appeared twice, ticked and unticked, probably from a sync merge.")
    } else if let Control::Choice(choice) = control {
        Ticks::Choice(choice)
    } else if !taken.is_empty() {
        let is_open = |other: &RunnerUpBox| taken.iter().all(|it| it.change != other.change);
        Ticks::Instead {
            may_go_on: control != Control::Approve && asked.runners_up.keys().any(is_open),
            taken,
            skipped,
        }
    } else {
        Ticks::Approve { skipped }
    }
}

/// Whether the note holds anything but ticks and what plugins add, so that it is worth keeping.
pub(crate) fn has_added_words(written: &str, current: &str, stamps: &Stamps) -> bool {
    let note = ReadBack::of(current);
    let asked = Form::of(ReadBack::of(written).body);
    let body = note.body.replace('\r', "\n");
    let answer = Form::of(&body).without_title(&asked);
    let known: HashSet<_> = asked.preview.iter().map(|line| &line.wording).collect();
    !answer.comment_since(&asked).is_empty()
        || answer
            .preview
            .iter()
            .any(|line| !known.contains(&line.wording))
        || !note.has_only_stamps(stamps)
}

/// Whether a rendered body offers the `required` boxes, and has ticked none by itself.
pub(super) fn check_controls(body: &str, required: &[Control]) -> Result<(), String> {
    let form = Form::of(body);
    if let Some(control) = form.boxes.keys().find(|&&control| form.is_ticked(control)) {
        return Err(format!("its {} box is already ticked", control.label()));
    }
    match required
        .iter()
        .find(|control| !form.boxes.contains_key(control))
    {
        Some(control) => Err(format!("it has no box labelled {}", control.label())),
        None => Ok(()),
    }
}
