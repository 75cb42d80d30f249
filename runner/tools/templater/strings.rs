//! The methods of JavaScript's strings and arrays that templates use on a title.

use minijinja::value::{Object, ValueKind, from_args};
use minijinja::{Error, ErrorKind, State, Value};

use super::expression::printed;
use super::refusal;
use crate::query::ScriptRegex;
use crate::query::limits::check_size;

#[derive(Debug)]
pub(super) struct RegexLiteral(pub ScriptRegex);

impl Object for RegexLiteral {}

pub(super) fn method(
    _: &mut State,
    value: &Value,
    name: &str,
    args: &[Value],
) -> Result<Value, Error> {
    let text = match (value.as_str(), name) {
        (Some(text), _) => text,
        (None, "join") if value.kind() == ValueKind::Seq => {
            let (between,): (Option<&str>,) = from_args(args)?;
            return joined(value, between.unwrap_or(",")).map(Value::from);
        }
        _ => return Err(ErrorKind::UnknownMethod.into()),
    };
    Ok(match name {
        "trim" => text.trim().into(),
        "toLowerCase" => text.to_lowercase().into(),
        "toUpperCase" => text.to_uppercase().into(),
        "split" => {
            let (at,): (&str,) = from_args(args)?;
            check_size(text.matches(at).count() * size_of::<Value>()).map_err(refusal)?;
            let parts = text
                .split(at)
                .filter(|part| !at.is_empty() || !part.is_empty());
            parts.map(Value::from).collect()
        }
        "charAt" => {
            let (place,): (usize,) = from_args(args)?;
            String::from_utf16_lossy(text.encode_utf16().nth(place).as_slice()).into()
        }
        "replace" | "replaceAll" => {
            let (old, new): (&Value, &str) = from_args(args)?;
            if let Some(RegexLiteral(regex)) = old.downcast_object_ref() {
                return regex.replace(text, new).map(Value::from).map_err(refusal);
            }
            let (old, most) = (
                printed(old)?,
                if name == "replace" { 1 } else { usize::MAX },
            );
            check_size(
                text.matches(&old)
                    .take(most)
                    .count()
                    .saturating_mul(new.len()),
            )
            .map_err(refusal)?;
            text.replacen(&old, new, most).into()
        }
        "slice" | "substring" => {
            let (start, end): (i64, Option<i64>) = from_args(args)?;
            let units: Vec<u16> = text.encode_utf16().collect();
            let length = units.len() as i64;
            let [start, end] = [start, end.unwrap_or(length)].map(|at| {
                let at = if at < 0 && name == "slice" {
                    at + length
                } else {
                    at
                };
                at.clamp(0, length) as usize
            });
            let start_at = if name == "slice" {
                start
            } else {
                start.min(end)
            };
            String::from_utf16_lossy(&units[start_at..start.max(end)]).into()
        }
        _ => return Err(ErrorKind::UnknownMethod.into()),
    })
}

pub(super) fn joined(list: &Value, between: &str) -> Result<String, Error> {
    check_size(list.len().unwrap_or(0).saturating_mul(between.len())).map_err(refusal)?;
    let items = list.try_iter()?.map(|item| printed(&item));
    Ok(items.collect::<Result<Vec<_>, _>>()?.join(between))
}
