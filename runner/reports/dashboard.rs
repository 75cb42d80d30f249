//! `Dashboard.base`, which is written once and is then the owner's.

use minijinja::context;
use serde_yaml::Value;

use super::{ReportError, Reports, templates};
use crate::markdown::yaml;

const NAME: &str = "Dashboard.base";

/// As 0.1.0 wrote it. It added up run notes, which are pruned, and which not every cost has.
const OLD_COST_VIEW: &str = "  - type: table
    name: Cost
    filters:
      and:
        - run_cost > 0
    groupBy: {property: formula.month, direction: DESC}
    order: [file.name, run_job, run_cost]
    sort:
      - {property: run_cost, direction: DESC}
    summaries: {run_cost: Sum}
";
const COST_VIEW_START: &str = "  - type: table\n    name: Cost\n";

impl Reports {
    /// An existing one is rewritten only if it has an override, because Obsidian saves the owner's
    /// adjustments into it.
    pub(super) fn ensure_dashboard(&self) -> Result<(), ReportError> {
        let path = self.folder.join(NAME)?;
        let fresh = || self.templates.render(templates::DASHBOARD, context! {});
        let existing = self
            .vault
            .read(&path)?
            .filter(|_| !self.templates.is_overridden(templates::DASHBOARD));
        let text = match existing.map(String::from_utf8) {
            None => Some(fresh()?.text),
            Some(Ok(old)) if old.contains("run_cost > 0") => {
                with_cost_view_of(&fresh()?.text, &old)
            }
            Some(_) => None,
        };
        if let Some(text) = text {
            self.vault.write_own(&path, text)?;
        }
        Ok(())
    }
}

/// `old` with nothing changed but its Cost view. `None` if the owner has changed that view.
fn with_cost_view_of(fresh: &str, old: &str) -> Option<String> {
    let view = &fresh[fresh.find(COST_VIEW_START)?..];
    for line_end in ["\n", "\r\n"] {
        let [outdated, view] =
            [OLD_COST_VIEW.trim_end(), view.trim_end()].map(|view| view.replace('\n', line_end));
        if old.contains(&outdated) {
            return Some(old.replacen(&outdated, &view, 1));
        }
    }
    // Obsidian lays the whole file out anew, without comments, when it saves a column's width.
    let parsed = |view: &str| yaml::parse(view).ok()?.get(0).cloned();
    let (outdated, mut base) = (parsed(OLD_COST_VIEW)?, yaml::parse(old).ok()?);
    let is_outdated = |view: &&mut Value| {
        ["name", "filters", "order", "summaries"]
            .iter()
            .all(|key| view.get(key) == outdated.get(key))
    };
    *base
        .get_mut("views")?
        .as_sequence_mut()?
        .iter_mut()
        .find(is_outdated)? = parsed(view)?;
    let has_comments = old
        .lines()
        .any(|line| line.starts_with('#') || line.contains(" #"));
    serde_yaml::to_string(&base).ok().filter(|_| !has_comments)
}
