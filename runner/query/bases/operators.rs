//! Arithmetic and comparison.

use std::cmp::Ordering;

use super::compare::{are_equal, relation, type_name};
use super::evaluate::{Evaluated, bounded};
use super::methods::text_of;
use super::term::{Operator, PRECEDENCE};
use super::time;
use crate::query::{Datum, Inquiry, Lapse, QueryError};

pub(super) fn apply(
    inquiry: &Inquiry,
    operator: Operator,
    left: &Datum,
    right: &Datum,
) -> Evaluated {
    let is = |holds: fn(Ordering) -> bool| match left.is_null() || right.is_null() {
        true => Datum::Null,
        false => relation(inquiry, left, right).is_some_and(holds).into(),
    };
    Ok(match operator {
        Operator::Equal => are_equal(inquiry, left, right).into(),
        Operator::Unequal => (!are_equal(inquiry, left, right)).into(),
        Operator::AtMost => is(Ordering::is_le),
        Operator::AtLeast => is(Ordering::is_ge),
        Operator::Less => is(Ordering::is_lt),
        Operator::Greater => is(Ordering::is_gt),
        _ => return arithmetic(operator, left, right),
    })
}

pub(super) fn negative(value: Datum) -> Evaluated {
    arithmetic(Operator::Times, &value, &(-1.0).into())
}

fn arithmetic(operator: Operator, left: &Datum, right: &Datum) -> Evaluated {
    use Datum::{Date, Duration, List, Null, Number, Text};
    use Operator::{Divided, Minus, Plus, Times};
    let sign = if operator == Minus { -1.0 } else { 1.0 };
    let lapse = || match right {
        Duration(lapse) => Some(**lapse),
        Text(text) => time::duration(text),
        Number(millis) => Some(Lapse::of_millis(*millis)),
        _ => None,
    };
    Ok(match (left, operator, right) {
        (Number(left), _, Number(right)) => Number(match operator {
            Plus => left + right,
            Minus => left - right,
            Times => left * right,
            Divided => left / right,
            _ => left % right,
        }),
        (Date(later), Minus, Date(earlier)) => time::between(later, earlier).into(),
        (Date(moment), Plus | Minus, _) if lapse().is_some() => {
            time::shifted(moment, &lapse().unwrap_or_default().times(sign))?.into()
        }
        (Duration(lapse), Plus, Date(moment)) => time::shifted(moment, lapse)?.into(),
        (Duration(own), Plus | Minus, _) if lapse().is_some() => {
            own.plus(&lapse().unwrap_or_default().times(sign)).into()
        }
        // The difference of two dates once was a number of milliseconds, and bases still divide it.
        (Duration(lapse), Divided, Number(by)) if **lapse == Lapse::of_millis(lapse.millis) => {
            Number(lapse.millis / by)
        }
        (Duration(lapse), Divided, Number(by)) => lapse.times(1.0 / by).into(),
        (Duration(lapse), Divided, Duration(by)) => Number(lapse.millis() / by.millis()),
        (Duration(lapse), Times, Number(by)) => lapse.times(*by).into(),
        (List(left), Plus, List(right)) => bounded([&left[..], right].concat().into())?,
        (Null, Plus, Text(text)) if time::duration(text).is_some() => Null,
        (Text(_), Plus, _) | (_, Plus, Text(_)) => {
            bounded((text_of(left) + &text_of(right)).into())?
        }
        (Null, _, _) | (_, _, Null) => Null,
        _ => {
            let mut signs = PRECEDENCE.iter().copied().flatten();
            let sign = signs.find(|(_, it)| *it == operator).map(|(sign, _)| *sign);
            return Err(QueryError::new(format!(
                "`{}` does not work between a {} and a {}",
                sign.unwrap_or_default(),
                type_name(left),
                type_name(right)
            )));
        }
    })
}
