//! What is not as the owner meant it, though the job's note has no mistake.

use jiff::Timestamp;

use crate::catalog::Snapshot;
use crate::config::spelling::near_miss;
use crate::config::{Config, Problem};
use crate::jobs::{Job, Jobs, Output, OutputMode, SourceKind, Trigger};
use crate::policy::{Glob, Rule};
use crate::vault::VaultPath;

/// What keeps an enabled job from doing its work, though its note has no mistake.
pub(crate) fn job_obstacles(
    job: &Job,
    jobs: &Jobs,
    config: &Config,
    snapshot: &Snapshot,
) -> Vec<Problem> {
    let mut obstacles = Vec::new();
    let mut add =
        |key, cause: String, fix: &str| obstacles.push(Problem::new(job.line_of(key), cause, fix));
    if let Some(source) = &job.source {
        for glob in &source.globs {
            if let Some((cause, fix)) = missing_place(glob, snapshot) {
                add(source.key(), cause, &fix);
            } else if glob
                .base()
                .is_some_and(|base| base.is_within(&config.folder))
            {
                add(
                    source.key(),
                    format!("notes under {} never start a job", config.folder),
                    "Choose another folder",
                );
            }
        }
        if job.trigger == Trigger::Always && job.schedule.is_none() && job.after.is_none() {
            add(
                "trigger",
                "`trigger: always` runs at each slot, and the job has none".into(),
                "Add a `schedule`",
            );
        }
    }
    if let Some(leader) = job.after.as_ref().and_then(|name| jobs.find(name).ok())
        && !leader.enabled
    {
        add(
            "after",
            format!("it comes after {}, which is switched off", leader.name),
            "Switch that job on, or this one off",
        );
    }
    if job.notify && !config.outside.notify.iter().any(|to| to.content) {
        add(
            "notify",
            "its answer is pushed nowhere".into(),
            "In the config, give a target of `notify` the key `content: true`",
        );
    }
    obstacles
}

pub(crate) fn job_warnings(job: &Job, config: &Config, snapshot: &Snapshot) -> Vec<Problem> {
    let mut warnings = Vec::new();
    let mut warn =
        |key, cause: String, fix: String| warnings.push(Problem::new(job.line_of(key), cause, fix));
    for (key, (cause, fix)) in missing_places(&job.rules.deny, &job.rules.ask, config, snapshot) {
        warn(
            key,
            format!("`{key}` names what is not there: {cause}"),
            fix,
        );
    }
    if job.source.is_none() && job.line_of("trigger") > 1 {
        warn(
            "trigger",
            "`trigger` has no notes to choose from".into(),
            "Add `for-each` or `gather`".into(),
        );
    }
    if let Some(schedule) = job
        .schedule
        .as_ref()
        .filter(|schedule| schedule.is_one_off())
    {
        let written = snapshot
            .by_id(job.id)
            .map_or(Timestamp::MIN, |entry| entry.stat.changed.time());
        if schedule
            .next_after(written, job.zone(&config.timezone))
            .is_none()
        {
            let cause = "its time had passed when the job was last saved".into();
            warn(
                "schedule",
                cause,
                "Give a later time, or tick `run-now`".into(),
            );
        }
    }
    let is_per_note = job
        .source
        .as_ref()
        .is_some_and(|source| source.kind == SourceKind::ForEach);
    let is_shared = |output: &Output| {
        output.mode == OutputMode::Replace
            && !output.target.split_once('{').is_some_and(|(_, tags)| {
                ["note", "title"]
                    .iter()
                    .any(|name| tags.to_lowercase().contains(name))
            })
    };
    if is_per_note && job.output.as_ref().is_some_and(is_shared) {
        warn(
            "output",
            "the answer for each note replaces the one before it".into(),
            "Add `output-mode: append`, or put {{title}} in `output`".into(),
        );
    }
    if job.level > config.ceiling.max {
        let cause = format!(
            "the config lowers `permission: {}` to {}",
            job.level, config.ceiling.max
        );
        warn(
            "permission",
            cause,
            "To allow more, raise `max-permission` there".into(),
        );
    }
    if job
        .budget
        .is_some_and(|budget| budget > config.gateway.budget.run)
    {
        let cause = format!(
            "the config lowers `budget` to {}",
            config.gateway.budget.run
        );
        warn(
            "budget",
            cause,
            "To allow more, raise `budget.run` there".into(),
        );
    }
    warnings
}

/// The rules that protect nothing, as after a folder was renamed, each with its key.
pub(crate) fn missing_places(
    deny: &[Rule],
    ask: &[Rule],
    config: &Config,
    snapshot: &Snapshot,
) -> Vec<(&'static str, (String, String))> {
    let rules = deny
        .iter()
        .map(|rule| ("deny", rule))
        .chain(ask.iter().map(|rule| ("ask", rule)));
    let missing = |rule: &Rule| match rule.unknown_server(config.outside.mcp.keys()) {
        Some(server) => Some((
            format!("the config has no MCP server `{server}`"),
            "Use its name under `mcp`".to_owned(),
        )),
        None => missing_place(rule.existing_files()?, snapshot),
    };
    rules
        .filter_map(|(key, rule)| Some((key, missing(rule)?)))
        .collect()
}

/// The cause and the fix, if the folder or file that a glob starts from is not in the vault.
pub(crate) fn missing_place(glob: &Glob, snapshot: &Snapshot) -> Option<(String, String)> {
    let base = glob.base()?;
    let is_file =
        |path: &str| VaultPath::parse(path).is_ok_and(|path| snapshot.get(&path).is_some());
    let folders = snapshot.folders();
    let exists = folders.binary_search(&base).is_ok()
        || folders.iter().any(|folder| folder.is_within(&base))
        || is_file(base.as_str())
        || is_file(&format!("{base}.md"));
    (!exists).then(|| {
        if let Some(now) = snapshot.renamed(&base) {
            let cause = format!("`{base}` has been renamed `{now}`");
            return (cause, "Write the new name".to_owned());
        }
        let fix = match near_miss(base.as_str(), folders.iter().map(VaultPath::as_str)) {
            Some(folder) => format!("Did you mean `{folder}`?"),
            None => "Create it, or write its path from the vault's root".to_owned(),
        };
        (format!("there is no folder `{base}`"), fix)
    })
}
