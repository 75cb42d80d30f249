//! Judging paths and outside calls under a job's rules and the config's ceiling.

use super::rename::former_names;
use super::{
    Decision, Effect, FolderRename, Glob, Level, OutsideCall, Reason, Rule, Rules, Verdict,
};
use crate::vault::VaultPath;

/// The config's limits, which no note can widen.
#[derive(Clone, Debug)]
pub struct Ceiling {
    pub max: Level,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub private: Vec<Glob>,
    pub max_changes: usize,
    /// The runner's own folder.
    pub folder: VaultPath,
}

impl Default for Ceiling {
    fn default() -> Self {
        Self {
            max: Level::Vault,
            ask: Vec::new(),
            deny: Vec::new(),
            private: Vec::new(),
            max_changes: 25,
            folder: VaultPath::parse("Automation").expect("a plain name is a valid path"),
        }
    }
}

/// What one job may do.
#[derive(Clone, Debug)]
pub struct Policy {
    ceiling: Ceiling,
    level: Level,
    rules: Rules,
    /// `private`, and every `read` rule under `deny` or `ask`: a read cannot wait for approval.
    hidden: Vec<Glob>,
    renames: Vec<FolderRename>,
    /// The job note that is being set up.
    opened: Option<VaultPath>,
}

impl Policy {
    pub fn new(ceiling: &Ceiling, level: Level, rules: &Rules) -> Self {
        let unreadable = [&ceiling.deny, &ceiling.ask, &rules.deny, &rules.ask]
            .into_iter()
            .flatten()
            .filter_map(|rule| rule.glob(Effect::Read));
        Self {
            hidden: ceiling.private.iter().chain(unreadable).cloned().collect(),
            ceiling: ceiling.clone(),
            level,
            rules: rules.clone(),
            renames: Vec::new(),
            opened: None,
        }
    }

    /// For `set-up`: the one change that it permits is an edit to this job note, and that asks.
    pub(crate) fn setting_up(&self, job: &VaultPath) -> Self {
        Self {
            opened: Some(job.clone()),
            ..self.clone()
        }
    }

    /// The same rules, with `private`, `deny` and `ask` holding under a folder's new name too.
    pub(crate) fn following(&self, renames: &[FolderRename]) -> Self {
        let protects = self.hides_anything() || self.restrictions().next().is_some();
        Self {
            renames: if protects {
                renames.to_vec()
            } else {
                Vec::new()
            },
            ..self.clone()
        }
    }

    /// Whether a rule holds in the renamed folder only because it follows the rename.
    pub(crate) fn relies_on(&self, rename: &FolderRename) -> bool {
        let restrictions = self.restrictions().filter(|_| rename.is_certain);
        let mut globs = restrictions.filter_map(Rule::paths).chain(&self.hidden);
        globs.any(|glob| {
            let inside = glob.base().filter(|base| base.is_within(&rename.from));
            inside.is_some() || (glob.covers(&rename.from) && !glob.covers(&rename.to))
        })
    }

    fn restrictions(&self) -> impl Iterator<Item = &Rule> {
        let (config, job) = (&self.ceiling, &self.rules);
        [&config.deny, &config.ask, &job.deny, &job.ask]
            .into_iter()
            .flatten()
    }

    /// The job's level, capped by the ceiling.
    pub(crate) fn level(&self) -> Level {
        self.level.min(self.ceiling.max)
    }

    pub(crate) fn ceiling(&self) -> &Ceiling {
        &self.ceiling
    }

    /// Whether the path is private. The runner's own folder is out of reach, but not private.
    pub(crate) fn hides(&self, path: &VaultPath) -> bool {
        let former = || former_names(self.renames.iter(), path);
        self.hides_anything()
            && (self.names_as_hidden(path) || former().iter().any(|it| self.names_as_hidden(it)))
    }

    /// Whether a pattern covers the path as it is spelled today.
    pub(crate) fn names_as_hidden(&self, path: &VaultPath) -> bool {
        self.hidden.iter().any(|glob| glob.covers(path))
    }

    /// A pattern that is hidden from this job, and that `other` may read.
    pub(crate) fn hidden_but_not_from(&self, other: &Self) -> Option<&Glob> {
        self.hidden.iter().find(|glob| {
            !other.hidden.contains(glob) && !glob.base().is_some_and(|base| other.hides(&base))
        })
    }

    pub(crate) fn hidden(&self) -> &[Glob] {
        &self.hidden
    }

    pub(crate) fn hides_anything(&self) -> bool {
        !self.hidden.is_empty()
    }

    pub(crate) fn is_runner_folder(&self, path: &VaultPath) -> bool {
        path.is_within(&self.ceiling.folder) && self.opened.as_ref() != Some(path)
    }

    /// The strictest path decides.
    pub fn judge(&self, effect: Effect, paths: &[&VaultPath]) -> Verdict {
        paths
            .iter()
            .map(|path| self.judge_path(effect, path))
            .reduce(Verdict::and)
            .unwrap_or_else(|| self.by_level(self.level.decides(effect)))
    }

    /// Judges a write to the job's `output`, which waives the job's level and nothing else.
    /// It may lie in a private folder, since writing there sends nothing to a provider.
    pub fn judge_output(&self, effect: Effect, path: &VaultPath) -> Verdict {
        if path.is_within(&self.ceiling.folder) {
            return Verdict::deny(Reason::RunnerFolder);
        }
        self.restriction(effect, path)
            .unwrap_or(Verdict::allow(Reason::Output))
            .and(self.capped(self.ceiling.max.decides(effect)))
    }

    pub fn judge_call(&self, call: &OutsideCall) -> Verdict {
        let fits = |rule: &Rule| rule.matches_call(call);
        let by_level = match self.level() {
            Level::Full => Decision::Allow,
            _ => Decision::Ask,
        };
        let cap = match self.ceiling.max {
            Level::Vault | Level::Full => Decision::Allow,
            Level::ReadOnly | Level::Ask => Decision::Ask,
        };
        self.first_restriction(fits)
            .or_else(|| self.allowance(fits))
            .unwrap_or_else(|| self.by_level(by_level))
            .and(self.capped(cap))
    }

    /// The `deny` or `ask` rule, of the config or the job, that covers this effect on this path.
    pub(crate) fn restriction(&self, effect: Effect, path: &VaultPath) -> Option<Verdict> {
        let renames = self.renames.iter().filter(|rename| rename.is_certain);
        let former = former_names(renames, path);
        self.first_restriction(|rule| {
            former
                .iter()
                .chain([path])
                .any(|it| rule.covers(effect, it))
        })
    }

    /// Why a pass that changes this many notes must wait, if it must.
    pub(crate) fn too_many(&self, changed: usize) -> Option<Reason> {
        let limit = self.ceiling.max_changes;
        (changed > limit).then_some(Reason::TooManyChanges { changed, limit })
    }

    fn judge_path(&self, effect: Effect, path: &VaultPath) -> Verdict {
        if self.is_runner_folder(path) {
            return Verdict::deny(Reason::RunnerFolder);
        }
        if self.hides(path) {
            return Verdict::deny(Reason::Private);
        }
        if let Some(job) = self.opened.as_ref().filter(|_| effect != Effect::Read) {
            let restriction = self.restriction(effect, path).into_iter();
            return match effect == Effect::Edit && path == job {
                true => restriction.fold(Verdict::ask(Reason::SetUp), Verdict::and),
                false => Verdict::deny(Reason::RunnerFolder),
            };
        }
        let by_level = self.by_level(self.level.decides(effect));
        if by_level.decision == Decision::Deny {
            return by_level;
        }
        let allows = |rule: &Rule| rule.glob(effect).is_some_and(|glob| glob.matches(path));
        self.restriction(effect, path)
            .or_else(|| self.allowance(allows))
            .unwrap_or(by_level)
            .and(self.capped(self.ceiling.max.decides(effect)))
    }

    fn first_restriction(&self, fits: impl Fn(&Rule) -> bool) -> Option<Verdict> {
        let tier = |decision, config: &[Rule], job: &[Rule]| {
            let find = |rules: &[Rule]| rules.iter().find(|rule| fits(rule)).map(Rule::to_string);
            find(config)
                .map(|rule| Reason::ConfigRule(decision, rule))
                .or_else(|| find(job).map(|rule| Reason::JobRule(decision, rule)))
                .map(|reason| Verdict { decision, reason })
        };
        tier(Decision::Deny, &self.ceiling.deny, &self.rules.deny)
            .or_else(|| tier(Decision::Ask, &self.ceiling.ask, &self.rules.ask))
    }

    fn allowance(&self, fits: impl Fn(&Rule) -> bool) -> Option<Verdict> {
        let rule = self.rules.allow.iter().find(|rule| fits(rule))?;
        Some(Verdict::allow(Reason::JobRule(
            Decision::Allow,
            rule.to_string(),
        )))
    }

    fn by_level(&self, decision: Decision) -> Verdict {
        Verdict {
            decision,
            reason: Reason::Level(self.level),
        }
    }

    fn capped(&self, decision: Decision) -> Verdict {
        Verdict {
            decision,
            reason: Reason::Ceiling(self.ceiling.max),
        }
    }
}
