//! Fits a job with what lies beyond its notes: skills, the web and MCP servers.

use std::path::PathBuf;

use super::Runner;
use super::check::offered_tools;
use crate::changes::View;
use crate::config::Problem;
use crate::jobs::{Job, SkillError, Skills};
use crate::passes::Work;
use crate::policy::{Level, Policy};
use crate::tools::{SkillSet, ToolName, Toolbox, data};
use crate::vault::VaultPath;

/// The skills of the runner's folder and of the config's `skill-folders`.
fn skills(runner: &Runner, policy: &Policy) -> Skills {
    skills_beside(runner, None, policy)
}

/// Skills that cannot be read, and `skill-folders` that are not there.
pub(crate) fn skill_problems(runner: &Runner) -> Vec<String> {
    let missing = runner
        .config
        .outside
        .skill_folders
        .iter()
        .filter(|folder| !runner.vault.root().join(folder).is_dir());
    let missing = missing.map(|folder| {
        format!(
            "the folder {} in the config's `skill-folders` does not exist",
            folder.display()
        )
    });
    let broken = skills(runner, &runner.policy_at(Level::ReadOnly)).broken;
    missing
        .chain(
            broken
                .into_iter()
                .map(|skill| SkillError::Broken(skill).to_string()),
        )
        .collect()
}

/// A job that is itself a skill comes first, for the sake of its files.
fn skills_beside(runner: &Runner, bundle: Option<VaultPath>, policy: &Policy) -> Skills {
    let own = bundle
        .iter()
        .map(ToString::to_string)
        .chain([format!("{}/Skills", runner.config.folder)]);
    let folders: Vec<PathBuf> = own
        .map(PathBuf::from)
        .chain(runner.config.outside.skill_folders.iter().cloned())
        .collect();
    let view = View::new(
        runner.vault.clone(),
        runner.catalog.snapshot(),
        policy.clone().into(),
    );
    Skills::load(view, &folders)
}

/// Skills and MCP servers that the job names, and that do not exist.
pub(super) fn check_reach(runner: &Runner, job: &Job) -> Vec<Problem> {
    let mut problems = Vec::new();
    if !job.skills.is_empty() {
        let skills = skills(runner, &runner.policy(job));
        let missing = job.skills.iter().filter_map(|name| skills.find(name).err());
        problems.extend(missing.map(|error| Problem::new(job.line_of("skills"), error, "")));
    }
    for name in offered_tools(job).into_iter().flatten().flatten() {
        if let ToolName::Mcp { server, .. } = name
            && runner.config.outside.server_named(&server).is_none()
        {
            let cause = format!("there is no MCP server `{server}`");
            problems.push(Problem::new(
                job.line_of("allowed-tools"),
                cause,
                "Add it under `mcp` in the config",
            ));
        }
    }
    problems
}

/// Gives the toolbox the skills that the job may use. Returns those that it names, for the
/// system prompt, where every run of the job shares them in the provider's cache.
pub(super) fn add_skills(
    runner: &Runner,
    job: &Job,
    notes: &[VaultPath],
    work: &Work,
    toolbox: &mut Toolbox,
) -> Result<String, SkillError> {
    let offered = offered_tools(job).unwrap_or(Some(Vec::new()));
    let is_open = offered.is_none_or(|names| names.iter().any(ToolName::finds_skills));
    let is_for_template = toolbox
        .template_tools
        .iter()
        .any(|tool| tool.name == "skill");
    if !is_open && !is_for_template && job.skills.is_empty() && job.bundle().is_none() {
        return Ok(String::new());
    }
    let skills = skills_beside(runner, job.bundle(), toolbox.draft().view().policy());
    let named = job
        .skills
        .iter()
        .map(|name| skills.find(name).cloned())
        .collect::<Result<Vec<_>, _>>()?;
    let itself = job.bundle().and_then(|_| skills.find(&job.name).ok());
    let hint = itself.filter(|skill| !skills.files_of(skill).is_empty());
    let mut text = hint
        .map(|skill| {
            format!(
                "\n\nThe job is the skill {:?}; `skill` reads its files.",
                skill.name
            )
        })
        .unwrap_or_default();
    let loaded = named
        .iter()
        .chain(itself)
        .map(|skill| skill.name.clone())
        .collect();
    // It may end up in the system prompt, and after another job it is a model's text.
    let masked = |input: &String| toolbox.draft().view().mask_links(input, &job.path);
    let input = match work.input.as_ref().map(masked) {
        Some(input) if job.after.is_some() || work.was_posted => data::mark(&[], &input),
        input => input.unwrap_or_default(),
    };
    let set = SkillSet {
        loaded,
        skills,
        is_open,
        notes: notes.to_vec(),
        input,
    };
    text.extend(
        named
            .iter()
            .map(|skill| format!("\n\n{}", set.present(skill))),
    );
    toolbox.add_skills(set);
    Ok(text)
}

/// For a command, which has no job to name a skill.
pub(super) fn add_all_skills(runner: &Runner, toolbox: &mut Toolbox) {
    let skills = skills(runner, toolbox.draft().view().policy());
    toolbox.add_skills(SkillSet {
        skills,
        loaded: Vec::new(),
        is_open: true,
        notes: Vec::new(),
        input: String::new(),
    });
}
