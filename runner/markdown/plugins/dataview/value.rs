//! The value of an inline field, which is not YAML: Dataview has rules of its own for it.

use serde_json::Number;

use crate::markdown::TypedValue;

impl TypedValue {
    /// Commas make a list only where no item is bare text, so a sentence stays whole.
    pub(crate) fn of_field(written: &str) -> Self {
        let written = written.trim();
        if written.is_empty() {
            return Self::Empty;
        }
        let items = (!is_number_with_commas(written)).then(|| split(written));
        let items: Option<Vec<Self>> =
            items.and_then(|items| items.into_iter().map(item).collect());
        match items {
            Some(mut items) if items.len() == 1 => items.remove(0),
            Some(items) => Self::List(items),
            None => Self::Text(written.to_owned()),
        }
    }
}

/// `12,50` and `1,234,567` would otherwise be lists of small numbers.
fn is_number_with_commas(written: &str) -> bool {
    let digits = written.trim_start_matches('-');
    let groups: Vec<&str> = digits.split(',').skip(1).collect();
    let is_thousands = |group: &&str| group.split('.').next().is_some_and(|part| part.len() == 3);
    digits.chars().all(|c| matches!(c, '0'..='9' | ',' | '.'))
        && (groups.len() == 1 || (groups.len() > 1 && groups.iter().all(is_thousands)))
}

/// At the commas outside links and quotes.
fn split(written: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0_usize, false);
    let is_separator = |c: char| {
        match c {
            '"' if depth == 0 => quoted = !quoted,
            '[' | '(' if !quoted => depth += 1,
            ']' | ')' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0 && !quoted
    };
    written.split(is_separator).map(str::trim).collect()
}

/// `None` for bare text.
fn item(written: &str) -> Option<TypedValue> {
    let quoted = written.strip_prefix('"').and_then(|s| s.strip_suffix('"'));
    if let Some(text) = quoted.filter(|text| !text.contains('"')) {
        return Some(TypedValue::Text(text.to_owned()));
    }
    if let Ok(flag) = written.to_ascii_lowercase().parse() {
        return Some(TypedValue::Bool(flag));
    }
    match TypedValue::of_text(written) {
        TypedValue::Text(_) => number(written).map(TypedValue::Number),
        typed => Some(typed),
    }
}

/// What a number could not give back stays text: `007`, `1e5`, an id of thirty digits.
fn number(written: &str) -> Option<Number> {
    let number: Number = written.parse().ok()?;
    let is_decimal = written.contains('.') && !written.contains(['e', 'E']);
    (is_decimal || !number.is_f64()).then_some(number)
}
