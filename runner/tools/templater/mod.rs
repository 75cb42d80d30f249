//! Templater's commands that only read, filled in without JavaScript.
//!
//! Such a command is a chain of names, calls and `+`, which JavaScript and minijinja write alike. So
//! minijinja evaluates it, in an environment that holds nothing but `tp` and `moment`.

mod dates;
mod file;
mod strings;

use jiff::ZonedDateTime;
use minijinja::value::{Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value, context};

use crate::changes::View;
use crate::markdown::Properties;
use crate::vault::VaultPath;

/// For one command: enough to include a note of some megabytes.
const FUEL: u64 = 100_000;
const MAX_FILLED_BYTES: usize = 10 << 20;

/// The note that a template is filled in for.
#[derive(Clone)]
pub(super) struct NewNote {
    pub view: View,
    pub path: VaultPath,
    pub properties: Properties,
    pub now: ZonedDateTime,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "The Templater command `{command:.100}` cannot be filled in without Obsidian ({cause}). Use a template without it"
)]
pub(super) struct UnfilledCommand {
    command: String,
    cause: String,
}

impl NewNote {
    pub fn fill(&self, template: &str) -> Result<String, UnfilledCommand> {
        self.fill_within(template, &file::Inclusions::default())
    }

    fn fill_within(
        &self,
        template: &str,
        inclusions: &file::Inclusions,
    ) -> Result<String, UnfilledCommand> {
        if !template.contains("<%") {
            return Ok(template.to_owned());
        }
        let mut environment = Environment::empty();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(strings::method);
        let moment = dates::moment(self);
        let tp = context! {
            date => dates::tp_date(self),
            file => file::tp_file(self, inclusions),
            frontmatter => Serde(&self.properties),
            obsidian => context! { moment => moment.clone() },
        };
        environment.add_global("tp", tp);
        environment.add_global("window", context! { moment => moment.clone() });
        environment.add_global("moment", moment);
        environment.add_global("null", ());
        environment.add_global("undefined", ());
        let (mut filled, mut rest) = (String::new(), template);
        while let Some((before, opened)) = rest.split_once("<%") {
            let (inside, after) = opened.split_once("%>").unzip();
            let written = format!("<%{}%>", inside.unwrap_or(opened));
            let unfilled = |cause: &str| UnfilledCommand {
                command: Vec::from_iter(written.split_whitespace())
                    .join(" ")
                    .replace('`', "'"),
                cause: cause.to_owned(),
            };
            let (inside, after) = inside
                .zip(after)
                .ok_or_else(|| unfilled("it is not closed"))?;
            let source = inside.trim_matches(['-', '_']);
            // A dynamic command stays in the note, and Templater fills it in whenever it is shown.
            if source.trim_start_matches('*').starts_with('+') {
                filled.extend([before, &written]);
                rest = after;
                continue;
            }
            filled.push_str(match inside.chars().next() {
                Some('_') => before.trim_end(),
                Some('-') => {
                    (before.strip_suffix("\r\n").or(before.strip_suffix('\n'))).unwrap_or(before)
                }
                _ => before,
            });
            if let Some(script) = source.strip_prefix('*') {
                for line in script.lines().filter(|line| !line.trim().is_empty()) {
                    let declared = declared(&environment, line);
                    let (name, value) = declared.ok_or_else(|| unfilled("it is a script"))?;
                    environment.add_global(name.to_owned(), value);
                }
            } else {
                filled += &printed(&environment, source).map_err(|error| match error.kind() {
                    ErrorKind::InvalidOperation => unfilled(error.detail().unwrap_or("it failed")),
                    _ => unfilled("it needs JavaScript, or someone to ask"),
                })?;
            }
            if filled.len() > MAX_FILLED_BYTES {
                return Err(unfilled("the note would pass 10 MB"));
            }
            rest = match inside.chars().next_back() {
                Some('_') => after.trim_start(),
                Some('-') => {
                    (after.strip_prefix("\r\n").or(after.strip_prefix('\n'))).unwrap_or(after)
                }
                _ => after,
            };
        }
        Ok(filled + rest)
    }
}

fn evaluate(environment: &Environment, source: &str) -> Result<Value, Error> {
    let source = source.trim().trim_end_matches(';');
    let source = source.strip_prefix("await ").unwrap_or(source);
    environment.compile_expression(source)?.eval(())
}

/// A line such as `let day = tp.date.now()`. A moment is not taken, since its methods would change it.
fn declared<'a>(environment: &Environment, line: &'a str) -> Option<(&'a str, Value)> {
    let (keyword, rest) = line.trim().split_once(' ')?;
    let (name, source) = rest.split_once('=')?;
    let value = evaluate(environment, source).ok()?;
    let is_plain = matches!(value.kind(), ValueKind::String | ValueKind::Number);
    (matches!(keyword, "let" | "const" | "var") && is_plain).then_some((name.trim(), value))
}

fn printed(environment: &Environment, source: &str) -> Result<String, Error> {
    let (value, source) = (evaluate(environment, source)?, source.trim());
    // Templater would write the word "undefined" for a property that the note lacks.
    if value.is_undefined() && source.starts_with("tp.frontmatter") && !source.ends_with(".length")
    {
        return Ok(String::new());
    }
    as_javascript_prints(&value)
}

fn as_javascript_prints(value: &Value) -> Result<String, Error> {
    match value.kind() {
        ValueKind::None => Ok(String::new()),
        ValueKind::Bool => Ok(value.is_true().to_string()),
        ValueKind::String => Ok(value.to_string()),
        ValueKind::Number => Ok(f64::try_from(value.clone())?.to_string()),
        ValueKind::Seq => strings::joined(value, ","),
        _ => Err(ErrorKind::UndefinedError.into()),
    }
}

fn refusal(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}
