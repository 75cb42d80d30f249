//! Functions of single numbers.

use super::Called;
use crate::query::Datum::{self, Null, Number, Text};
use crate::query::dataview::interpreter::Interpreter;
use crate::query::script::fixed;

/// As US English writes them. Any other currency goes by its code.
const SYMBOLS: [(&str, &str); 17] = [
    ("AUD", "A$"),
    ("BRL", "R$"),
    ("CAD", "CA$"),
    ("CNY", "CN¥"),
    ("EUR", "€"),
    ("GBP", "£"),
    ("HKD", "HK$"),
    ("ILS", "₪"),
    ("INR", "₹"),
    ("JPY", "¥"),
    ("KRW", "₩"),
    ("MXN", "MX$"),
    ("NZD", "NZ$"),
    ("PHP", "₱"),
    ("TWD", "NT$"),
    ("USD", "$"),
    ("VND", "₫"),
];
const WITHOUT_CENTS: [&str; 7] = ["CLP", "ISK", "JPY", "KRW", "PYG", "UGX", "VND"];

pub(crate) fn call(_: &Interpreter, name: &str, arguments: &[Datum]) -> Called {
    Ok(Some(match (name, arguments) {
        ("round", [Number(number), Number(places)]) if *places > 0.0 => {
            let rounded = fixed(*number, places.min(100.0) as usize).parse::<f64>();
            rounded.ok().into()
        }
        ("round", [Number(number)] | [Number(number), Null | Number(_)]) => {
            let is_half = number.fract() == -0.5;
            if is_half {
                number.trunc()
            } else {
                number.round()
            }
            .into()
        }
        ("trunc", [Number(number)]) => number.trunc().into(),
        ("floor", [Number(number)]) => number.floor().into(),
        ("ceil", [Number(number)]) => number.ceil().into(),
        ("currencyformat", [Number(amount)]) => money(*amount, "USD").into(),
        ("currencyformat", [Number(amount), Text(code)]) if code.len() == 3 => {
            money(*amount, &code.to_uppercase()).into()
        }
        ("hash", [Text(seed), Number(variant)]) => hash(seed, *variant).into(),
        ("hash", [Text(seed), Text(text)]) => hash(&format!("{seed}{text}"), 0.0).into(),
        ("hash", [Text(seed), Text(text), Number(variant)]) => {
            hash(&format!("{seed}{text}"), *variant).into()
        }
        _ => return Ok(None),
    }))
}

fn money(amount: f64, code: &str) -> String {
    let symbol = SYMBOLS.iter().find(|(known, _)| *known == code);
    let symbol = symbol.map_or(format!("{code}\u{a0}"), |(_, it)| (*it).to_owned());
    let mut digits = fixed(
        amount.abs(),
        if WITHOUT_CENTS.contains(&code) { 0 } else { 2 },
    );
    let whole = digits.find('.').unwrap_or(digits.len());
    for place in (1..whole).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    format!("{}{symbol}{digits}", if amount < 0.0 { "-" } else { "" })
}

/// cyrb53, so that a shuffled list has the order that it has in Obsidian.
fn hash(text: &str, variant: f64) -> f64 {
    let seed = variant as i64 as u32;
    let (mut low, mut high) = (0xdead_beef ^ seed, 0x41c6_ce57 ^ seed);
    for unit in text.encode_utf16().map(u32::from) {
        low = (low ^ unit).wrapping_mul(2_654_435_761);
        high = (high ^ unit).wrapping_mul(1_597_334_677);
    }
    let mixed = |own: u32, other: u32| {
        (own ^ (own >> 16)).wrapping_mul(2_246_822_507)
            ^ (other ^ (other >> 13)).wrapping_mul(3_266_489_909)
    };
    low = mixed(low, high);
    high = mixed(high, low);
    (u64::from(high & 0x1f_ffff) << 32 | u64::from(low)) as f64
}
