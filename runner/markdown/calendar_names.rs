//! The English names of weekdays and months, as schedules, tasks and settings write them.

pub(crate) const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];

pub(crate) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The position of the name that `word` is, in any letter case and cut to no fewer than three letters.
pub(crate) fn position_of(names: &[&str], word: &str) -> Option<usize> {
    let starts = |name: &&str| {
        name.get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    names.iter().position(starts).filter(|_| word.len() >= 3)
}
