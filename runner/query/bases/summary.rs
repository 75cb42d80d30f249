//! One value from many: a view's summaries, and the like functions of lists.

use super::compare::{is_empty, sort_order};
use super::methods::unique;
use super::time;
use crate::query::script::tidy;
use crate::query::{Datum, Lapse};

pub(super) const BUILT_IN: &[&str] = &[
    "Average",
    "Min",
    "Max",
    "Sum",
    "Range",
    "Median",
    "Stddev",
    "Earliest",
    "Latest",
    "Checked",
    "Unchecked",
    "Empty",
    "Filled",
    "Unique",
];

pub(super) fn built_in(name: &str, values: &[Datum]) -> Datum {
    let count = |holds: fn(&Datum) -> bool| values.iter().filter(|it| holds(it)).count().into();
    let of = |name: &str| aggregate(name, values).unwrap_or_default();
    match name {
        "Average" => of("mean"),
        "Checked" => count(|value| matches!(value, Datum::Bool(true))),
        "Unchecked" => count(|value| matches!(value, Datum::Bool(false))),
        "Empty" => count(is_empty),
        "Filled" => count(|value| !is_empty(value)),
        "Unique" => (unique(values).iter().filter(|it| !is_empty(it)).count()).into(),
        "Range" => match (of("max"), of("min"), of("latest"), of("earliest")) {
            (Datum::Number(most), Datum::Number(least), ..) => tidy(most - least).into(),
            (.., Datum::Date(last), Datum::Date(first)) => time::between(&last, &first).into(),
            _ => Datum::Null,
        },
        name => of(&name.to_lowercase()),
    }
}

/// Items of another type are passed over. `None` if there is no function of this name.
pub(super) fn aggregate(name: &str, items: &[Datum]) -> Option<Datum> {
    let mut numbers: Vec<f64> = items.iter().filter_map(Datum::as_number).collect();
    let (count, sum) = (numbers.len(), numbers.iter().sum::<f64>());
    let mean = sum / count as f64;
    let lapses = items.iter().filter_map(|item| match item {
        Datum::Duration(lapse) => Some(**lapse),
        _ => None,
    });
    Some(match name {
        "min" | "max" => extreme(items, name == "max", |it| it.as_number().is_some()),
        "earliest" | "latest" => {
            extreme(items, name == "latest", |it| matches!(it, Datum::Date(_)))
        }
        "sum" if count == 0 => (lapses.reduce(|sum: Lapse, next| sum.plus(&next)))
            .map_or(Datum::Number(0.0), Datum::from),
        "sum" => tidy(sum).into(),
        "mean" | "median" | "stddev" if count == 0 => Datum::Null,
        "mean" => mean.into(),
        "median" => {
            numbers.sort_by(f64::total_cmp);
            numbers[(count - 1) / 2].midpoint(numbers[count / 2]).into()
        }
        "stddev" => {
            let squares: f64 = numbers.iter().map(|it| (it - mean).powi(2)).sum();
            (squares / count as f64).sqrt().into()
        }
        _ => return None,
    })
}

pub(super) fn extreme(items: &[Datum], is_most: bool, counts: fn(&Datum) -> bool) -> Datum {
    let items = items.iter().filter(|item| counts(item));
    let found = match is_most {
        true => items.max_by(|a, b| sort_order(a, b)),
        false => items.min_by(|a, b| sort_order(a, b)),
    };
    found.cloned().into()
}
