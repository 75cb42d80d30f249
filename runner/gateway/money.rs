//! US dollars as a whole number of billionths, so that sums are exact.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};
use std::str::FromStr;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS_PER_DOLLAR: i64 = 1_000_000_000;
/// No single amount is larger, so that the ledger's sums stay far from overflow.
const MOST_DOLLARS: i64 = 1_000_000;

/// Never negative: subtraction stops at zero. Read and written as dollars by serde.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Money(i64);

/// Text that is not an amount of dollars.
#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not an amount; write US dollars from 0 to 1000000 with a decimal point, such as 0.50"
)]
pub struct MoneyError(String);

impl Money {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(MOST_DOLLARS * NANOS_PER_DOLLAR);

    pub const fn from_cents(cents: u32) -> Self {
        Self::from_nanos(cents as u64 * 10_000_000)
    }

    pub const fn from_nanos(nanos: u64) -> Self {
        if nanos > Self::MAX.0 as u64 {
            Self::MAX
        } else {
            Self(nanos as i64)
        }
    }

    pub(crate) fn from_dollars(dollars: f64) -> Result<Self, MoneyError> {
        if (0.0..=MOST_DOLLARS as f64).contains(&dollars) {
            Ok(Self((dollars * NANOS_PER_DOLLAR as f64).round() as i64))
        } else {
            Err(MoneyError(dollars.to_string()))
        }
    }

    pub fn nanos(self) -> u64 {
        self.0.unsigned_abs()
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS_PER_DOLLAR as f64
    }

    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// `self × times ÷ per`, rounded up.
    pub fn scaled(self, times: u64, per: u64) -> Self {
        let nanos = (u128::from(self.nanos()) * u128::from(times)).div_ceil(per.max(1).into());
        Self::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }

    /// Whole percent of `whole`, rounded down; 0 of nothing.
    pub(crate) fn percent_of(self, whole: Self) -> u64 {
        self.nanos()
            .saturating_mul(100)
            .checked_div(whole.nanos())
            .unwrap_or(0)
    }

    /// Every digit, with no sign and no exponent: `0.000015`.
    pub fn exact(self) -> String {
        self.decimal(9)
    }

    /// Rounded to `places`, without the zeros that follow the cents.
    fn decimal(self, places: u32) -> String {
        let step = 10_i64.pow(9 - places);
        let nanos = self.0.saturating_add(step / 2) / step * step;
        let fraction = format!("{:09}", nanos % NANOS_PER_DOLLAR);
        format!(
            "{}.{:0<2}",
            nanos / NANOS_PER_DOLLAR,
            fraction.trim_end_matches('0')
        )
    }
}

/// Cents from ten dollars up, finer below, and never `$0.00` for something that was paid.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = match self.0 {
            ..1_000 => 9,
            1_000..10_000_000 => 6,
            10_000_000..10_000_000_000 => 4,
            _ => 2,
        };
        f.pad(&format!("${}", self.decimal(places)))
    }
}

impl FromStr for Money {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        let lower = text.to_lowercase();
        let number = lower
            .trim()
            .trim_start_matches("usd")
            .trim_end_matches("usd");
        number
            .trim_matches(|c: char| c == '$' || c.is_whitespace())
            .parse()
            .ok()
            .and_then(|dollars| Self::from_dollars(dollars).ok())
            .ok_or_else(|| MoneyError(text.to_owned()))
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Money {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self((self.0 - other.0).max(0))
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

impl Serialize for Money {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Dollars)
    }
}

struct Dollars;

impl de::Visitor<'_> for Dollars {
    type Value = Money;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("US dollars, such as 0.50")
    }

    fn visit_f64<E: de::Error>(self, dollars: f64) -> Result<Money, E> {
        Money::from_dollars(dollars).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, dollars: i64) -> Result<Money, E> {
        self.visit_f64(dollars as f64)
    }

    fn visit_u64<E: de::Error>(self, dollars: u64) -> Result<Money, E> {
        self.visit_f64(dollars as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Money, E> {
        text.parse().map_err(E::custom)
    }
}

impl ToSql for Money {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for Money {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(|nanos| Self(nanos.max(0)))
    }
}
