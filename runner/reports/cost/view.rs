//! What the cost templates get beyond the month's figures.

use jiff::civil::Date;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use crate::gateway::{CostLine, DayCost, Money, MonthCosts, WARN_AT_PERCENT, unpriced_notice};

const HEAT_LEVELS: u64 = 4;
const CHARTS_FROM: Money = Money::from_cents(100);

#[derive(Serialize)]
struct Cell {
    day: i8,
    cost: Money,
    /// 0 for nothing spent, else the quarter of the dearest day's cost that it reaches.
    level: u64,
}

pub(crate) fn context(costs: &MonthCosts) -> Value {
    let dearest_day = costs
        .last_30_days
        .iter()
        .map(|day| day.cost)
        .max()
        .unwrap_or_default();
    let unpriced: Vec<_> = costs
        .unpriced
        .iter()
        .map(|(model, kind)| unpriced_notice(model, *kind))
        .collect();
    context! {
        month_percent => costs.total.cost.percent_of(costs.budget.month),
        day_percent => costs.today.map_or(0, |today| today.cost.percent_of(costs.budget.day)),
        is_worth_charts => costs.total.cost >= CHARTS_FROM,
        warn_at => WARN_AT_PERCENT,
        dearest_day => Serde(dearest_day),
        weeks => Serde(weeks(&costs.last_30_days, dearest_day)),
        chart => chart(&costs.by_day),
        chart_top => costs.by_day.iter().map(|day| day.totals.cost).max().map(Money::exact),
        price_notices => Serde(unpriced),
        ..Value::from(Serde(costs))
    }
}

/// Dollars for each day of the month up to the last with a request, those without one included.
fn chart(by_day: &[CostLine]) -> Vec<String> {
    let mut bars = Vec::new();
    for line in by_day {
        let day = line
            .name
            .parse()
            .map_or(1, |date: Date| date.day().unsigned_abs());
        bars.resize(usize::from(day) - 1, "0".to_owned());
        bars.push(line.totals.cost.exact());
    }
    bars
}

/// Rows of seven, from Monday, with gaps before the first day and after the last.
fn weeks(days: &[DayCost], dearest: Money) -> Vec<[Option<Cell>; 7]> {
    let mut weeks: Vec<[Option<Cell>; 7]> = Vec::new();
    for DayCost { day, cost } in days {
        let column = usize::from(day.weekday().to_monday_zero_offset().unsigned_abs());
        if column == 0 || weeks.is_empty() {
            weeks.push(Default::default());
        }
        let level = (cost.nanos() * HEAT_LEVELS).div_ceil(dearest.nanos().max(1));
        if let Some(week) = weeks.last_mut() {
            week[column] = Some(Cell {
                day: day.day(),
                cost: *cost,
                level,
            });
        }
    }
    weeks
}
