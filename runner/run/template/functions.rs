//! What a template can call: the job's tools, periodic notes, and what Obsidian's notations turn into.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Kwargs, Object, Rest, Serde};
use minijinja::{Environment, Error, ErrorKind, Value};

use super::note::Note;
use super::{ABANDONED, Rendering};
use crate::changes::Shown;
use crate::tools::{TOOLS, Tool, ToolError};
use crate::vault::{Period, VaultPath};

pub(super) fn add_to(environment: &mut Environment, rendering: &Arc<Rendering>) {
    // All are defined, so that one the job lacks says so instead of reading as a typo.
    let offered = rendering.scope.toolbox.blocking_lock().mcp_tool_names();
    for name in TOOLS.iter().map(|tool| tool.name.to_owned()).chain(offered) {
        let this = rendering.clone();
        environment.add_function(
            name.replace('-', "_"),
            move |positional: Rest<Value>, named: Kwargs| {
                this.call_tool(&name, &positional, &named)
            },
        );
    }
    for period in Period::ALL {
        let this = rendering.clone();
        environment.add_function(
            period.keyword(),
            move |offset: Option<i64>, named: Kwargs| {
                let offset = offset.or(named.get("offset")?).unwrap_or(0);
                let note = this.scope.dates.note(period, offset, &this.scope.now);
                let note = note.map_err(failure)?;
                let view = this.scope.toolbox.blocking_lock().draft().view();
                let path = note.path_for(|path| view.contains(path));
                Ok::<_, Error>(Note::lazy(&this, path.clone()))
            },
        );
    }
    let memory = rendering.scope.memory.clone();
    environment.add_function(
        "remember",
        move |name: Option<Value>, value: Option<Value>, named: Kwargs| {
            memory.remember(name, value, &named).map(|()| "")
        },
    );
    let this = rendering.clone();
    environment.add_function("placeholder", move |inside: &str| this.placeholder(inside));
    let this = rendering.clone();
    environment.add_filter("embed", move |target: &str| {
        this.embed(target).map(Value::from_safe_string)
    });
    let this = rendering.clone();
    environment.add_filter("query_block", move |block: &str| {
        Value::from_safe_string(this.query_block(block))
    });
}

pub(super) fn failure(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}

impl Rendering {
    fn call_tool(&self, name: &str, positional: &[Value], named: &Kwargs) -> Result<Value, Error> {
        if !positional.is_empty() {
            return Err(failure(format!(
                "name each argument of `{name}`, as in read(path=\"Note.md\")"
            )));
        }
        let mut arguments = serde_json::Map::new();
        for key in named.args() {
            arguments.insert(key.to_owned(), argument(key, &named.get(key)?)?);
        }
        self.may_go_on()?;
        let mut toolbox = self.scope.toolbox.blocking_lock();
        let call = toolbox.call_unpaged(name, arguments.into());
        let output = self
            .runtime
            .block_on(self.abandoned.run_until_cancelled(call))
            .ok_or_else(|| failure(ABANDONED))?
            .map_err(|error| match error {
                ToolError::NeedsApproval(call) => failure(format!(
                    "a template cannot wait for approval; add `allow: {call}` to the job"
                )),
                error => failure(format!("`{name}` failed: {error}")),
            })?;
        let value = Value::from(Serde(&output.value));
        let writes = Tool::named(name).is_some_and(|tool| tool.offer.writes());
        Ok(if writes {
            Value::from_object(SilentReceipt(value))
        } else {
            value
        })
    }

    /// A note's text, which the run has then seen.
    pub(super) fn read(&self, path: &VaultPath) -> Result<Arc<str>, Error> {
        self.may_go_on()?;
        let mut toolbox = self.scope.toolbox.blocking_lock();
        toolbox.see(path, Shown::Excerpt);
        let text = toolbox.draft().view().text(path).map_err(failure)?;
        toolbox.quote(&text);
        Ok(text)
    }
}

/// A note stands for its path.
pub(super) fn argument(key: &str, value: &Value) -> Result<serde_json::Value, Error> {
    if value.is_undefined() {
        return Err(Error::new(
            ErrorKind::UndefinedError,
            format!("the argument `{key}`"),
        ));
    }
    match value.downcast_object_ref::<Note>() {
        Some(note) => Ok(note.path.as_str().into()),
        None => serde_json::to_value(value).map_err(failure),
    }
}

/// What a writing tool returns. It prints as nothing: the run note lists the change itself.
#[derive(Debug)]
struct SilentReceipt(Value);

impl Object for SilentReceipt {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get_item(key).ok()
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn render(self: &Arc<Self>, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

/// `last_run` before the first: false, with an empty `time` and `output`.
#[derive(Debug)]
pub(super) struct NeverRun;

impl Object for NeverRun {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        matches!(key.as_str()?, "time" | "output").then(|| "".into())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        false
    }

    fn render(self: &Arc<Self>, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}
