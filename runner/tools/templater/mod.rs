//! Templater's commands that only read, filled in without JavaScript.

mod dates;
mod expression;
mod file;
mod strings;

use std::sync::Arc;

use jiff::ZonedDateTime;
use minijinja::value::{Object, Serde};
use minijinja::{Error, ErrorKind, Value, context};

use crate::changes::View;
use crate::markdown::Properties;
use crate::vault::VaultPath;
use expression::CommandScope;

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
    pub(super) fn fill(&self, template: &str) -> Result<String, UnfilledCommand> {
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
        let moment = dates::moment(self);
        let tp = context! {
            date => dates::tp_date(self),
            file => file::tp_file(self, inclusions),
            frontmatter => Value::from_object(GivenProperties(Serde(&self.properties).into())),
            obsidian => context! { moment => moment.clone() },
        };
        let mut scope = CommandScope::new([
            ("tp", tp),
            ("window", context! { moment => moment.clone() }),
            ("moment", moment),
            ("true", true.into()),
            ("false", false.into()),
            ("null", ().into()),
            ("undefined", ().into()),
        ]);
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
            let refused = |error: Error, otherwise: &str| match (error.kind(), error.detail()) {
                (ErrorKind::InvalidOperation, Some(cause)) => unfilled(cause),
                _ => unfilled(otherwise),
            };
            match source.strip_prefix('*') {
                Some(script) => scope
                    .declare(script)
                    .map_err(|it| refused(it, "it is a script"))?,
                None => {
                    filled += &scope
                        .print(source)
                        .map_err(|it| refused(it, "it needs JavaScript, or someone to ask"))?
                }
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

/// Templater would write the word "undefined" for a property that the note lacks. Here it is empty.
#[derive(Debug)]
struct GivenProperties(Value);

impl Object for GivenProperties {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let value = self.0.get_item(key).ok().filter(|it| !it.is_undefined());
        Some(value.into())
    }
}

fn refusal(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}
