//! A job's body as a minijinja template, with the job's tools as functions.
//!
//! Only the job note is ever template source. Text from other notes arrives as values.

mod dialect;
mod embed;
mod filters;
mod functions;
mod memory;
mod note;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use jiff::ZonedDateTime;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{Environment, ErrorKind, UndefinedBehavior, Value, context};
use tokio_util::sync::CancellationToken;

use crate::catalog::VaultDates;
pub(super) use crate::changes::Audience;
use crate::config::Problem;
use crate::passes::PassRecord;
use crate::tools::{Toolbox, data};
use crate::vault::VaultPath;
pub(super) use memory::JobMemory;
use note::Note;

/// A unit is one step, or about 64 bytes of text, so fuel bounds memory as well as time.
const BASE_FUEL: u64 = 2_000_000;
/// So that a loop over every file fits, however large the vault.
const FUEL_PER_FILE: u64 = 50;
const MAX_RENDERED_BYTES: usize = 10 << 20;
/// A printed value that is longer, or has several lines, is marked as data for a model.
const MAX_UNMARKED: usize = 200;
const ABANDONED: &str = "the template was stopped";

/// What a template can see and do.
#[derive(Clone)]
pub(super) struct TemplateScope {
    pub toolbox: Arc<tokio::sync::Mutex<Toolbox>>,
    pub dates: Arc<VaultDates>,
    /// When the pass began, so that all its runs agree on the date.
    pub now: ZonedDateTime,
    pub job: String,
    pub note: Option<VaultPath>,
    pub notes: Vec<VaultPath>,
    pub input: Option<String>,
    /// The input is another job's result, or too long to be an instruction.
    pub input_is_data: bool,
    pub last_run: Option<PassRecord>,
    pub memory: Arc<JobMemory>,
    /// How many the vault has.
    pub files: usize,
}

#[derive(Default)]
pub(super) struct Rendered {
    pub text: String,
    /// Notes that the text holds, whole or by their `opening`, and that need not be attached.
    pub shown: HashSet<VaultPath>,
    /// Embedded files that are not text.
    pub attachments: Vec<VaultPath>,
    pub uses_input: bool,
    unanswered: Vec<embed::EmbedToAnswer>,
}

#[derive(Debug)]
pub(super) struct TemplateError {
    /// Counted from 1.
    line: usize,
    cause: String,
    fix: &'static str,
}

impl TemplateError {
    pub(super) fn plain(cause: impl fmt::Display) -> Self {
        Self {
            line: 1,
            cause: cause.to_string(),
            fix: "",
        }
    }

    /// `first_line` is the line of the job note on which the template starts.
    pub(super) fn problem(&self, first_line: usize) -> Problem {
        Problem::new(first_line + self.line - 1, &self.cause, self.fix)
    }
}

impl From<minijinja::Error> for TemplateError {
    fn from(error: minijinja::Error) -> Self {
        let (cause, fix) = match (error.kind(), error.detail()) {
            (ErrorKind::InvalidOperation, Some(detail)) => (detail.to_owned(), ""),
            (ErrorKind::OutOfFuel, _) => (
                "the template does too much work".to_owned(),
                "Narrow its loops",
            ),
            (kind, detail) => {
                let fix = match kind {
                    ErrorKind::SyntaxError => {
                        "Correct the tag, or put text that only looks like one between {% raw %} and {% endraw %}"
                    }
                    ErrorKind::UndefinedError => {
                        "Check the name; `note` needs `for-each` or --note, and `| default(\"\")` covers a missing property"
                    }
                    _ => "Check the name and its arguments",
                };
                (
                    detail.map_or_else(|| kind.to_string(), |detail| format!("{kind}: {detail}")),
                    fix,
                )
            }
        };
        Self {
            line: error.line().unwrap_or(1),
            cause,
            fix,
        }
    }
}

/// Finds syntax errors without running anything.
pub(super) fn check(source: &str) -> Result<(), TemplateError> {
    if let Some(source) = dialect::translate(source) {
        Environment::empty().template_from_str(&source)?;
    }
    Ok(())
}

/// One rendering, shared by the functions and values that the template uses.
struct Rendering {
    scope: TemplateScope,
    audience: Audience,
    runtime: tokio::runtime::Handle,
    /// Cancelled when nobody waits for the text any more.
    abandoned: CancellationToken,
    /// Why a note could not be read. A value cannot fail where it is only tested, so this is kept.
    unreadable: OnceLock<String>,
    result: Mutex<Rendered>,
}

impl TemplateScope {
    pub(super) async fn render(
        &self,
        source: &str,
        audience: Audience,
    ) -> Result<Rendered, TemplateError> {
        let Some(source) = dialect::translate(source) else {
            return Ok(Rendered {
                text: source.trim().to_owned(),
                ..Rendered::default()
            });
        };
        let runtime = tokio::runtime::Handle::current();
        let abandoned = CancellationToken::new();
        let _on_drop = abandoned.clone().drop_guard();
        let rendering = Arc::new(Rendering {
            scope: self.clone(),
            audience,
            runtime,
            abandoned,
            unreadable: OnceLock::new(),
            result: Mutex::default(),
        });
        // Rendering is synchronous and tools are not, so it gets a thread that may wait for them.
        tokio::task::spawn_blocking(move || rendering.render(&source))
            .await
            .map_err(TemplateError::plain)?
    }
}

impl Rendering {
    fn render(self: &Arc<Self>, source: &str) -> Result<Rendered, TemplateError> {
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_debug(true);
        environment.set_fuel(Some(BASE_FUEL + FUEL_PER_FILE * self.scope.files as u64));
        let rendering = self.clone();
        environment.set_formatter(move |out, _, value| {
            let text = rendering.print(value);
            rendering.may_go_on()?;
            Ok(out.write_str(&text)?)
        });
        functions::add_to(&mut environment, self);
        filters::add_to(&mut environment, self);

        let template = environment.template_from_str(source)?;
        let text = template.render(self.variables())?;
        self.may_go_on()?;
        let text = self.answered(&text)?;
        if text.len() > MAX_RENDERED_BYTES {
            return Err(TemplateError::plain(
                "the template gives more than 10 MB of text. Narrow its loops",
            ));
        }
        let uses_input = template.undeclared_variables(false).contains("input");
        Ok(Rendered {
            text: text.trim().to_owned(),
            uses_input,
            ..std::mem::take(&mut self.result())
        })
    }

    fn may_go_on(&self) -> Result<(), minijinja::Error> {
        match self.unreadable.get() {
            Some(cause) => Err(functions::failure(cause)),
            None if self.abandoned.is_cancelled() => Err(functions::failure(ABANDONED)),
            None => Ok(()),
        }
    }

    fn variables(self: &Arc<Self>) -> Value {
        let scope = &self.scope;
        let last_run = scope.last_run.as_ref().map(|last| {
            let time = last.started.to_zoned_datetime(scope.now.time_zone().clone());
            context! { time => time.strftime("%Y-%m-%dT%H:%M:%S").to_string(), output => last.answer.as_str() }
        });
        let input = scope.input.clone().unwrap_or_default();
        let named = ["date", "time", "title", "yesterday", "tomorrow"]
            .map(|name| (name, self.placeholder(name)));
        context! {
            note => scope.note.clone().map_or(Value::UNDEFINED, |path| Note::loaded(self, path)),
            notes => scope.notes.iter().map(|path| Note::lazy(self, path.clone())).collect::<Value>(),
            input => if scope.input_is_data { input.into() } else { Value::from_safe_string(input) },
            last_run => last_run.unwrap_or_else(|| Value::from_object(functions::NeverRun)),
            memory => Value::from_dyn_object(scope.memory.clone()),
            ..Value::from_pairs(named)
        }
    }

    /// What Obsidian's `{{inside}}` stands for. The title is the note's, or else the job's.
    fn placeholder(&self, inside: &str) -> String {
        let title = self
            .scope
            .note
            .as_ref()
            .map_or(self.scope.job.as_str(), VaultPath::stem);
        self.scope
            .dates
            .fill(&format!("{{{{{inside}}}}}"), title, &self.scope.now)
    }

    fn print(&self, value: &Value) -> String {
        if let Some(note) = value.downcast_object_ref::<Note>() {
            return note.print();
        }
        let text = match value.kind() {
            ValueKind::None | ValueKind::Undefined => String::new(),
            ValueKind::Bool => value.is_true().to_string(),
            _ => value.to_string(),
        };
        let is_prose = text.len() > MAX_UNMARKED || text.contains('\n');
        if is_prose && !value.is_safe() {
            self.as_data(None, &text)
        } else {
            text
        }
    }

    fn as_data(&self, from: Option<&str>, text: &str) -> String {
        match self.audience {
            Audience::Model => data::mark(from.map(|from| ("from", from)).as_slice(), text),
            Audience::Owner => text.to_owned(),
        }
    }

    fn result(&self) -> MutexGuard<'_, Rendered> {
        self.result.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
