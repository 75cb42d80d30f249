//! What can be wrong with a job beyond its properties: its tools, its templates and its model.

use super::output::Target;
use super::speech::check_spoken_output;
use super::template;
use crate::config::{Config, Problem};
use crate::jobs::{Errand, Job, Jobs, ModelChoice};
use crate::policy::Policy;
use crate::providers::ModelRef;
use crate::tools::{DRAW, NO_PAINTER, Tool, ToolName, UnknownTool};

pub(crate) fn check_job(job: &Job, config: &Config) -> Vec<Problem> {
    let mut problems = Vec::new();
    if let Err(unknown) = offered_tools(job) {
        problems.push(Problem::new(job.line_of("allowed-tools"), unknown, ""));
    }
    if let Err(cause) = template_tools(job) {
        problems.push(Problem::new(job.line_of("template-tools"), cause, ""));
    }
    let draws = (job.tools.iter().flatten().chain(&job.template_tools))
        .any(|name| Tool::named(name).is_some_and(|tool| tool.name == DRAW));
    if draws && job.enabled && config.images.is_none() {
        problems.push(Problem::new(
            job.line_of("allowed-tools"),
            NO_PAINTER,
            "Name one",
        ));
    }
    if let Err(error) = template::check(&job.body) {
        problems.push(error.problem(job.body_line));
    }
    if let Some(Err(error)) = job
        .output
        .as_ref()
        .map(|output| Target::check(&output.target))
    {
        problems.push(error.problem(job.line_of("output")));
    }
    problems.extend(check_spoken_output(job, config));
    let line = job.line_of("model");
    if job.errand == Some(Errand::SetUp) && models(job, config).is_none_or(<[_]>::is_empty) {
        let fix = "Set `model` in the config or in this job, or untick it";
        problems.push(Problem::new(
            job.line_of("set-up"),
            "`set-up` needs a model",
            fix,
        ));
    }
    match models(job, config) {
        // A job that is switched off may wait for its model to be set up, and filing needs none.
        Some([]) if job.enabled && job.fill.is_none() => problems.push(no_model(line)),
        Some(models) => problems.extend(
            (models
                .iter()
                .filter_map(|model| config.gateway.providers.endpoint(&model.provider).err()))
            .map(|error| Problem::new(line, error, "")),
        ),
        None => {}
    }
    problems
}

pub(super) fn no_model(line: usize) -> Problem {
    Problem::new(
        line,
        "no model is set",
        "Set `model` in the config or VAULTRUN_MODEL, or give this job `model: provider/name` or `model: none`",
    )
}

/// `None` for `model: none`.
pub(crate) fn models<'a>(job: &'a Job, config: &'a Config) -> Option<&'a [ModelRef]> {
    match &job.model {
        ModelChoice::Default => Some(&config.model),
        ModelChoice::Listed(models) => Some(models),
        ModelChoice::None => None,
    }
}

pub(super) fn offered_tools(job: &Job) -> Result<Option<Vec<ToolName>>, UnknownTool> {
    job.tools
        .as_ref()
        .map(|names| names.iter().map(|name| name.parse()).collect())
        .transpose()
}

pub(super) fn template_tools(job: &Job) -> Result<Vec<&'static Tool>, String> {
    let built_in = |name: &String| {
        Tool::named(name).ok_or_else(|| match name.parse::<ToolName>() {
            Ok(_) => format!("`{name:.60}` is an MCP tool; name it in `allowed-tools`"),
            Err(unknown) => unknown.to_string(),
        })
    };
    job.template_tools.iter().map(built_in).collect()
}

/// A result can hold anything that its job may read, so it must not reach a job that may read less.
pub(super) fn check_after(job: &Job, jobs: &Jobs, config: &Config) -> Option<Problem> {
    let leader = jobs.find(job.after.as_ref()?).ok()?;
    let policy = |job: &Job| Policy::new(&config.ceiling, job.level, &job.rules);
    let hidden = policy(job).hidden_but_not_from(&policy(leader))?.clone();
    Some(Problem::new(
        job.line_of("after"),
        format!(
            "the result of {} may hold text from `{hidden}`, which this job may not read",
            leader.name
        ),
        format!("Add `read({hidden})` to the `deny` of {}", leader.name),
    ))
}
