//! The part of JavaScript that a reading command needs: names, calls, texts, numbers and arithmetic.
//!
//! It is worked out while it is read. Whatever else a command holds is left over, and so refused.

use std::collections::HashMap;

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value};

use super::{refusal, strings};
use crate::query::limits::{check_depth, check_size};
use crate::query::{QueryError, ScriptScanner, number_text};

/// For all the texts that the commands of one template make.
const MAX_MADE_BYTES: usize = 64 << 20;

pub(super) struct CommandScope {
    environment: Environment<'static>,
    names: HashMap<String, Value>,
    depth: usize,
    made_bytes: usize,
}

impl CommandScope {
    pub(super) fn new(names: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let mut environment = Environment::empty();
        environment.set_unknown_method_callback(strings::method);
        let names = names.into_iter();
        Self {
            environment,
            names: names.map(|(name, it)| (name.to_owned(), it)).collect(),
            depth: 0,
            made_bytes: 0,
        }
    }

    pub(super) fn print(&mut self, command: &str) -> Result<String, Error> {
        let source = &mut ScriptScanner::new(command);
        let value = self.sum(source)?;
        match is_finished(source) {
            true => printed(&value),
            false => Err(ErrorKind::SyntaxError.into()),
        }
    }

    /// A script of nothing but statements such as `let day = tp.date.now()`.
    pub(super) fn declare(&mut self, script: &str) -> Result<(), Error> {
        let source = &mut ScriptScanner::new(script);
        while !is_finished(source) {
            let (keyword, name) = (source.name(), source.name());
            let (Some("let" | "const" | "var"), Some(name), true) =
                (keyword, name, source.take("="))
            else {
                return Err(ErrorKind::SyntaxError.into());
            };
            let value = self.sum(source)?;
            self.names.insert(name.to_owned(), value);
        }
        Ok(())
    }

    fn sum(&mut self, source: &mut ScriptScanner) -> Result<Value, Error> {
        let mut left = self.product(source)?;
        while let Some(sign) = operator(source, ["+", "-"]) {
            let right = self.product(source)?;
            left = match sign {
                "+" if left.is_number() && right.is_number() => {
                    number(as_number(&left)? + as_number(&right)?)
                }
                "+" => self.counted((printed(&left)? + &printed(&right)?).into())?,
                _ => number(as_number(&left)? - as_number(&right)?),
            };
        }
        Ok(left)
    }

    fn product(&mut self, source: &mut ScriptScanner) -> Result<Value, Error> {
        let mut left = self.operand(source)?;
        while let Some(sign) = operator(source, ["*", "/", "%"]) {
            let (own, by) = (as_number(&left)?, as_number(&self.operand(source)?)?);
            left = number(match sign {
                "*" => own * by,
                "/" => own / by,
                _ => own % by,
            });
        }
        Ok(left)
    }

    fn operand(&mut self, source: &mut ScriptScanner) -> Result<Value, Error> {
        self.depth += 1;
        check_depth(self.depth).map_err(refusal)?;
        let value = match operator(source, ["+", "-"]) {
            Some("+") => number(as_number(&self.operand(source)?)?),
            Some(_) => number(-as_number(&self.operand(source)?)?),
            None => {
                let atom = self.atom(source)?;
                self.suffixes(source, atom)?
            }
        };
        self.depth -= 1;
        Ok(value)
    }

    fn atom(&mut self, source: &mut ScriptScanner) -> Result<Value, Error> {
        if source.take("(") {
            return self.enclosed(source, ")");
        }
        if source.take("`") {
            return self.interpolated(source);
        }
        if source.take("/") {
            let regex = source.regex().map_err(refusal)?;
            return Ok(Value::from_object(strings::RegexLiteral(regex)));
        }
        if let Some(text) = source.text().map_err(refusal)? {
            return Ok(text.into());
        }
        if let Some(written) = source.number().map_err(refusal)? {
            return Ok(number(written));
        }
        match source.name().ok_or(ErrorKind::SyntaxError)? {
            "await" => self.operand(source),
            name => Ok(self
                .names
                .get(name)
                .ok_or(ErrorKind::UndefinedError)?
                .clone()),
        }
    }

    fn suffixes(&mut self, source: &mut ScriptScanner, mut value: Value) -> Result<Value, Error> {
        loop {
            let next = if source.take("[") {
                member(&value, &self.enclosed(source, "]")?)?
            } else if source.take("(") {
                let arguments = self.arguments(source)?;
                value.call(&mut self.environment.empty_state(), &arguments)?
            } else if source.take(".") {
                let name = source.name().ok_or(ErrorKind::SyntaxError)?;
                if source.take("(") {
                    let arguments = self.arguments(source)?;
                    value.call_method(&mut self.environment.empty_state(), name, &arguments)?
                } else {
                    member(&value, &name.into())?
                }
            } else {
                return Ok(value);
            };
            value = self.counted(next)?;
        }
    }

    fn arguments(&mut self, source: &mut ScriptScanner) -> Result<Vec<Value>, Error> {
        let mut arguments = Vec::new();
        while !source.take(")") {
            arguments.push(self.sum(source)?);
            if !source.take(",") {
                return source.require(")").map(|()| arguments).map_err(unreadable);
            }
        }
        Ok(arguments)
    }

    fn enclosed(&mut self, source: &mut ScriptScanner, end: &str) -> Result<Value, Error> {
        let value = self.sum(source)?;
        source.require(end).map(|()| value).map_err(unreadable)
    }

    /// The rest of a text in backticks.
    fn interpolated(&mut self, source: &mut ScriptScanner) -> Result<Value, Error> {
        let mut text = String::new();
        while source
            .text_until(&["`", "${"], &mut text)
            .map_err(refusal)?
            != "`"
        {
            text += &printed(&self.enclosed(source, "}")?)?;
            check_size(text.len()).map_err(refusal)?;
        }
        self.counted(text.into())
    }

    fn counted(&mut self, value: Value) -> Result<Value, Error> {
        self.made_bytes += match value.as_str() {
            Some(text) => text.len(),
            None => value.len().unwrap_or(0) * size_of::<Value>(),
        };
        match self.made_bytes > MAX_MADE_BYTES {
            true => Err(refusal("the commands make more than 64 MB of text")),
            false => Ok(value),
        }
    }
}

/// Passes over semicolons and comments.
fn is_finished(source: &mut ScriptScanner) -> bool {
    loop {
        if source.take("//") {
            source.take_while(|c| c != '\n');
        } else if !source.take(";") {
            return source.rest().is_empty();
        }
    }
}

/// A doubled sign is another operator, or a comment.
fn operator<const N: usize>(
    source: &mut ScriptScanner,
    signs: [&'static str; N],
) -> Option<&'static str> {
    (signs.into_iter())
        .find(|sign| !source.rest().starts_with(&sign.repeat(2)) && source.take(sign))
}

fn member(value: &Value, key: &Value) -> Result<Value, Error> {
    let found = match (value.kind(), key.as_str()) {
        (ValueKind::String, Some("length")) => value.to_string().encode_utf16().count().into(),
        (ValueKind::Seq, Some("length")) => value.len().into(),
        _ if key.as_i64().is_some_and(|place| place < 0) => Value::UNDEFINED,
        _ => value.get_item(key)?,
    };
    match found.is_undefined() {
        true if key.is_number() => Err(refusal(format!("there is no item {key}"))),
        true => Err(ErrorKind::UndefinedError.into()),
        false => Ok(found),
    }
}

/// A whole number stays one, for the functions that count days or letters.
fn number(number: f64) -> Value {
    match number == number as i64 as f64 {
        true => (number as i64).into(),
        false => number.into(),
    }
}

fn as_number(value: &Value) -> Result<f64, Error> {
    let text = printed(value)?;
    (text.trim().parse()).map_err(|_| refusal(format!("\"{text:.40}\" is no number")))
}

pub(super) fn printed(value: &Value) -> Result<String, Error> {
    match value.kind() {
        ValueKind::None => Ok(String::new()),
        ValueKind::Bool => Ok(value.is_true().to_string()),
        ValueKind::String => Ok(value.to_string()),
        ValueKind::Number => Ok(number_text(value.clone().try_into()?)),
        ValueKind::Seq => strings::joined(value, ","),
        _ => Err(ErrorKind::UndefinedError.into()),
    }
}

fn unreadable(_: QueryError) -> Error {
    ErrorKind::SyntaxError.into()
}
