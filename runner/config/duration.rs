//! Lengths of time, such as `90s`, `3h` or `30 days`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// A number with no unit counts in `unit`s, and is refused if there is none.
pub(crate) fn parse(text: &str, unit: Option<Duration>) -> Result<Duration, String> {
    let length = match (text.parse::<u32>(), unit) {
        (Ok(count), Some(unit)) => unit.checked_mul(count),
        _ => text.to_lowercase().parse::<Span>().ok().and_then(|span| {
            let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            length.try_into().ok()
        }),
    };
    length
        .filter(|length| *length <= LONGEST)
        .ok_or_else(|| format!("`{text}` is not a length of time, such as 90s, 15m, 3h, 30d or 2w"))
}
