//! Functions of lists.

use std::cmp::Ordering;

use super::{Called, texts};
use crate::query::Datum::{self, List, Null, Number, Text};
use crate::query::QueryError;
use crate::query::dataview::interpreter::{Computed, Interpreter, gathered};
use crate::query::dataview::operators::is_truthy;
use crate::query::dataview::record::{is_object, type_name};
use crate::query::dataview::syntax::Sign;
use crate::query::script::{flattened, slice_range};

pub(crate) fn call(interpreter: &Interpreter, name: &str, arguments: &[Datum]) -> Called {
    if let [List(items), function] = arguments
        && type_name(function) == "function"
    {
        return with_function(interpreter, name, items, function);
    }
    // Some take either one list or several values.
    let values = match arguments {
        [List(items)] => items,
        several => several,
    };
    let present = || values.iter().filter(|value| !value.is_null()).cloned();
    Ok(Some(match (name, arguments) {
        ("min" | "max", _) => {
            extreme(interpreter, name, present().map(|it| (it.clone(), it))).into()
        }
        ("any", _) => values.iter().any(is_truthy).into(),
        ("all", _) => values.iter().all(is_truthy).into(),
        ("none", _) => (!values.iter().any(is_truthy)).into(),
        ("nonnull", _) => present().collect(),
        ("firstvalue", [List(_)]) => present().next().into(),
        ("sum", [_]) => reduced(interpreter, values, Sign::Plus)?,
        ("product", [_]) => reduced(interpreter, values, Sign::Times)?,
        ("average", [List(items)]) => match reduced(interpreter, items, Sign::Plus)? {
            Null => Null,
            sum => interpreter.operate(Sign::Divide, &sum, &items.len().into())?,
        },
        ("reduce", [List(items), Text(symbol)]) => {
            let signs = Sign::SYMBOLS.iter().filter(|(_, sign)| sign.level() != 1);
            match signs.into_iter().find(|(known, _)| *known == &**symbol) {
                Some((_, sign)) => reduced(interpreter, items, *sign)?,
                None => return Err(QueryError::new("reduce takes +, -, *, /, & or |")),
            }
        }
        ("length", [List(items)]) => items.len().into(),
        ("length", [Text(text)]) => texts::length(text).into(),
        ("length", [Null]) => 0_usize.into(),
        ("length", [object]) if is_object(object) => interpreter.entries(object)?.len().into(),
        ("sort" | "unique", [List(items)]) => {
            let mut items = items.to_vec();
            items.sort_by(|a, b| interpreter.order(a, b));
            items.dedup_by(|a, b| name == "unique" && interpreter.equals(a, b));
            items.into()
        }
        ("reverse", [List(items)]) => items.iter().rev().cloned().collect(),
        ("reverse", [Text(text)]) => text.chars().rev().collect::<String>().into(),
        ("average" | "sort" | "reverse", [other]) => other.clone(),
        ("join", [List(items)] | [List(items), Null]) => interpreter.joined(&**items, ", ")?.into(),
        ("join", [value, Text(between)]) => interpreter.joined(value.items(), between)?.into(),
        ("join", [value]) => interpreter.text(value)?.into(),
        ("flat", [List(items)]) => flattened(items, 1).into(),
        ("flat", [List(items), Number(depth)]) => flattened(items, *depth as usize).into(),
        ("slice", [List(items), places @ ..])
            if matches!(places, [] | [Number(_)] | [Number(_), Number(_)]) =>
        {
            let place = |at: usize| places.get(at).and_then(Datum::as_number);
            items[slice_range(items.len(), place(0), place(1))]
                .to_vec()
                .into()
        }
        ("econtains", [List(items), wanted]) => {
            (items.iter().any(|item| interpreter.equals(item, wanted))).into()
        }
        ("contains" | "icontains" | "econtains", [whole, part]) => {
            contains(interpreter, whole, part, name == "icontains").into()
        }
        _ => return Ok(None),
    }))
}

fn with_function(
    interpreter: &Interpreter,
    name: &str,
    items: &[Datum],
    function: &Datum,
) -> Called {
    let results =
        || (items.iter()).map(|item| interpreter.apply(function, std::slice::from_ref(item)));
    let keyed = || Ok::<_, QueryError>(gathered(results())?.into_iter().zip(items.iter().cloned()));
    // Stops at the first such result, so that later items cannot fail.
    let has = |truth: bool| {
        let mut results = results().map(|result| result.map(|value| is_truthy(&value)));
        let found = results.find(|result| result.as_ref() != Ok(&!truth));
        found.transpose().map(|found| found.is_some())
    };
    Ok(Some(match name {
        "map" => gathered(results())?.into(),
        "filter" => (keyed()?.filter_map(|(key, item)| is_truthy(&key).then_some(item))).collect(),
        "any" => has(true)?.into(),
        "none" => (!has(true)?).into(),
        "all" => (!has(false)?).into(),
        "sort" => {
            let mut keyed: Vec<_> = keyed()?.collect();
            keyed.sort_by(|a, b| interpreter.order(&a.0, &b.0));
            keyed.into_iter().map(|(_, item)| item).collect()
        }
        "minby" | "maxby" => {
            let found = extreme(
                interpreter,
                name,
                keyed()?.filter(|(key, _)| !key.is_null()),
            );
            found.or(items.first().cloned()).into()
        }
        "reduce" => {
            let mut value = items.first().cloned().unwrap_or_default();
            for item in items.iter().skip(1).filter(|item| !item.is_null()) {
                value = interpreter.apply(function, &[value, item.clone()])?;
            }
            value
        }
        _ => return Ok(None),
    }))
}

/// The item with the first of the least keys, or the last of the greatest.
fn extreme(
    interpreter: &Interpreter,
    name: &str,
    keyed: impl Iterator<Item = (Datum, Datum)>,
) -> Option<Datum> {
    let order =
        |a: &(Datum, Datum), b: &(Datum, Datum)| -> Ordering { interpreter.order(&a.0, &b.0) };
    let found = match name.starts_with("min") {
        true => keyed.min_by(order),
        false => keyed.max_by(order),
    };
    found.map(|(_, item)| item)
}

fn reduced(interpreter: &Interpreter, items: &[Datum], sign: Sign) -> Computed {
    let first = items.first().cloned().unwrap_or_default();
    (items.iter().skip(1)).try_fold(first, |value, item| interpreter.operate(sign, &value, item))
}

fn contains(interpreter: &Interpreter, whole: &Datum, part: &Datum, ignores_case: bool) -> bool {
    match (whole, part) {
        (List(items), _) => (items.iter()).any(|it| contains(interpreter, it, part, ignores_case)),
        (Text(text), Text(part)) if ignores_case => {
            text.to_lowercase().contains(&part.to_lowercase())
        }
        (Text(text), Text(part)) => text.contains(&**part),
        (_, Text(key)) if is_object(whole) => interpreter.field(whole, key).is_some(),
        _ => interpreter.equals(whole, part),
    }
}
