//! How a job would be understood with the proposed properties.

use crate::changes::View;
use crate::jobs::{Job, Jobs};
use crate::policy::Level;
use crate::run::Runner;
use crate::run::obstacles::{job_obstacles, job_warnings};

const SLOTS_SHOWN: usize = 3;

pub(super) fn describe(job: &Job, runner: &Runner, view: &View) -> String {
    let config = &runner.config;
    let mut lines = vec![format!("It would run {}.", job.when())];
    if let Some(schedule) = &job.schedule {
        let zone = job.zone(&config.timezone);
        let slots = schedule
            .slots_after(runner.vault.now(), zone)
            .take(SLOTS_SHOWN);
        let slots = slots.map(|slot| {
            let slot = slot.to_zoned_datetime(zone.clone());
            slot.strftime("%a %Y-%m-%d %H:%M").to_string()
        });
        lines.push(format!("Next: {}.", Vec::from_iter(slots).join(", ")));
    }
    let rights = match job.level.min(config.ceiling.max) {
        Level::ReadOnly => "It could change no note.",
        Level::Ask => "Its changes would wait for your approval.",
        Level::Vault | Level::Full => "It would change notes without asking.",
    };
    lines.push(rights.to_owned());
    lines.extend(job.output.as_ref().map(|output| {
        format!(
            "It would write its answer to `{}` without asking.",
            output.target
        )
    }));
    if !job.enabled {
        lines.push("It stays switched off until you tick `enabled`.".to_owned());
    }
    let mut warnings = job_obstacles(job, &Jobs::default(), config, view.snapshot());
    warnings.extend(job_warnings(job, config, view.snapshot()));
    lines.extend(warnings.iter().map(|it| format!("Warning: {}.", it.cause)));
    lines.join("\n")
}
