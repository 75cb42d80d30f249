//! JavaScript's ways with numbers and lists, which both Bases and Dataview pass on.

use std::ops::Range;

use super::Datum;

/// As `toFixed`: an exact half goes away from zero, where Rust would take the even digit.
pub(crate) fn fixed(number: f64, places: usize) -> String {
    let size = number.abs();
    let is_half = (size * 2_f64.powi(places as i32 + 1)) % 2.0 == 1.0;
    let sign = if number < 0.0 { "-" } else { "" };
    format!(
        "{sign}{:.places$}",
        if is_half { size.next_up() } else { size }
    )
}

/// What `slice` takes. A negative place counts from the end.
pub(crate) fn slice_range(length: usize, start: Option<f64>, end: Option<f64>) -> Range<usize> {
    let place = |place: f64| match place <= -1.0 {
        true => length.saturating_sub(-place as usize),
        false => length.min(place as usize),
    };
    let start = start.map_or(0, place);
    start..end.map_or(length, place).max(start)
}

/// With the lists in it opened, down to this depth.
pub(crate) fn flattened(items: &[Datum], depth: usize) -> Vec<Datum> {
    let opened = |item: &Datum| match item {
        Datum::List(inner) if depth > 0 => flattened(inner, depth - 1),
        other => vec![other.clone()],
    };
    items.iter().flat_map(opened).collect()
}

/// So that 0.1 and 0.2 add up to 0.3.
pub(crate) fn tidy(number: f64) -> f64 {
    match number.fract() == 0.0 {
        true => number,
        false => format!("{number:.13e}").parse().unwrap_or(number),
    }
}
