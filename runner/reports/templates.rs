//! Renders the embedded templates, or the owner's overrides of them.
//!
//! A note must never go unwritten because of an override, so a broken one gives way to the
//! built-in template and is reported.

use std::sync::OnceLock;

use include_dir::{Dir, include_dir};
use jiff::tz::TimeZone;
use minijinja::{Environment, Value};

use super::{StatusLine, filters};
use crate::markdown::inert_line;
use crate::vault::{Vault, VaultPath};

pub(super) const APPROVAL: &str = "approval.md";
pub(super) const COST: &str = "cost.md";
pub(super) const DASHBOARD: &str = "dashboard.base";
pub(super) const RUN: &str = "run.md";
pub(super) const RUN_LOG: &str = "run-log.md";
pub(super) const STATUS: &str = "status.md";
pub(super) const SYSTEM_PROMPT: &str = "system-prompt.md";

static BUILT_IN: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Stops an override that loops, yet suffices for a run note over thousands of notes.
const OVERRIDE_FUEL: u64 = 2_000_000;

/// Says what a rendered text lacks, if anything.
pub(super) type Check<'a> = dyn Fn(&str) -> Result<(), String> + 'a;

/// Made-up data for trying an override before it is needed.
pub(super) struct Sample {
    pub context: Value,
    pub check: Box<Check<'static>>,
}

pub(super) struct RenderedNote {
    pub text: String,
    pub broken_override: Option<StatusLine>,
}

impl RenderedNote {
    /// The text for a note, ending in a warning if it is not in the form that the owner asked for.
    pub(super) fn into_body(self) -> String {
        let text = self.text.trim();
        match self.broken_override {
            None => format!("{text}\n"),
            Some(StatusLine {
                path,
                line,
                message,
                ..
            }) => {
                let path = path.as_ref().map_or("", VaultPath::as_str);
                let line = line
                    .map(|line| format!(", line {line}"))
                    .unwrap_or_default();
                let warning = inert_line(&format!("{path}{line}: {message}"));
                format!("{text}\n\n> [!warning] Written with the built-in template\n> {warning}\n")
            }
        }
    }
}

pub(super) struct Templates {
    vault: Vault,
    folder: VaultPath,
    timezone: TimeZone,
    environment: OnceLock<Environment<'static>>,
}

impl Templates {
    pub(super) fn new(vault: Vault, folder: VaultPath, timezone: TimeZone) -> Self {
        Self {
            vault,
            folder,
            timezone,
            environment: OnceLock::new(),
        }
    }

    pub(super) fn render(
        &self,
        name: &str,
        context: Value,
    ) -> Result<RenderedNote, minijinja::Error> {
        self.render_checked(name, context, &|text| check_form(name, text))
    }

    pub(super) fn render_checked(
        &self,
        name: &str,
        context: Value,
        check: &Check,
    ) -> Result<RenderedNote, minijinja::Error> {
        let broken_override = match self.render_override(name, Some(&context), check) {
            Some(Ok(text)) => {
                return Ok(RenderedNote {
                    text,
                    broken_override: None,
                });
            }
            Some(Err(problem)) => {
                tracing::warn!(template = name, "override not used: {}", problem.message);
                Some(problem)
            }
            None => None,
        };
        let text = self.environment().get_template(name)?.render(context)?;
        Ok(RenderedNote {
            text,
            broken_override,
        })
    }

    pub(super) fn is_overridden(&self, name: &str) -> bool {
        self.override_path(name)
            .is_some_and(|path| matches!(self.vault.stat(&path), Ok(Some(_))))
    }

    /// Tries every override on its sample. One that has none is only compiled.
    pub(super) fn problems(&self, sample_for: fn(&str) -> Option<Sample>) -> Vec<StatusLine> {
        let names = BUILT_IN.files().filter_map(|file| file.path().to_str());
        let first_problem = |name: &str| {
            let compiled = self.render_override(name, None, &|_| Ok(()))?;
            compiled.err().or_else(|| {
                let sample = sample_for(name)?;
                let check = |text: &str| check_form(name, text).and((sample.check)(text));
                self.render_override(name, Some(&sample.context), &check)?
                    .err()
            })
        };
        names.filter_map(first_problem).collect()
    }

    fn override_path(&self, name: &str) -> Option<VaultPath> {
        self.folder.join(&format!("Templates/{name}")).ok()
    }

    /// `None` if there is no override. Without a context it is compiled and not run.
    fn render_override(
        &self,
        name: &str,
        context: Option<&Value>,
        check: &Check,
    ) -> Option<Result<String, StatusLine>> {
        let path = self.override_path(name)?;
        let problem = |line, message: String| StatusLine {
            path: Some(path.clone()),
            line,
            message,
            fix: Some("Correct the template, or delete it to keep the built-in one.".into()),
        };
        let source = match self.vault.read(&path) {
            Ok(bytes) => String::from_utf8(bytes?).map_err(|_| "it is not saved as UTF-8".into()),
            Err(error) => Err(error.to_string()),
        };
        let render = |source: String| {
            let source = source.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
            let mut environment = self.environment().clone();
            environment.set_fuel(Some(OVERRIDE_FUEL));
            let text = environment
                .template_from_named_str("override", &source)
                .and_then(|template| {
                    context
                        .map(|context| template.render(context.clone()))
                        .transpose()
                })
                .map_err(|error| {
                    let detail = error.detail().map(|d| format!(": {d}")).unwrap_or_default();
                    problem(error.line(), format!("{}{detail}", error.kind()))
                })?;
            text.as_deref()
                .map(check)
                .transpose()
                .map_err(|lack| problem(None, lack))?;
            Ok(text.unwrap_or_default())
        };
        Some(
            source
                .map_err(|cause| problem(None, cause))
                .and_then(render),
        )
    }

    fn environment(&self) -> &Environment<'static> {
        self.environment.get_or_init(|| {
            let mut environment = filters::environment(self.timezone.clone());
            environment.add_global("folder", self.folder.as_str());
            environment.set_loader(|name| {
                Ok(BUILT_IN
                    .get_file(name)
                    .and_then(|file| file.contents_utf8())
                    .map(String::from))
            });
            environment
        })
    }
}

fn check_form(name: &str, text: &str) -> Result<(), String> {
    if text.trim().is_empty() {
        return Err("it produces no text".into());
    }
    if name == DASHBOARD {
        crate::markdown::yaml::parse(text).map_err(|error| format!("it is not YAML: {error}"))?;
    }
    Ok(())
}
