//! A sandbox with the library's handles opened on it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Deref;
use std::process::Command;
use std::sync::Arc;

use vaultrun::catalog::Catalog;
use vaultrun::changes::{Applied, Authority, Draft, DraftError, Edit, Journal, Plan, Receipt};
use vaultrun::policy::{Ceiling, Level, Policy, Rule, Rules};
use vaultrun::store::Store;
use vaultrun::vault::{Vault, VaultPath};

use crate::support::{Sandbox, files_below};

pub struct Rig {
    sandbox: Sandbox,
    pub files: Vault,
    pub catalog: Catalog,
    pub journal: Journal,
    pub policy: Arc<Policy>,
}

impl Rig {
    /// With `permission: full`, under a ceiling that allows it.
    pub fn with(notes: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        for (path, text) in notes {
            sandbox.write(path, text);
        }
        Self::on(sandbox)
    }

    pub fn on(sandbox: Sandbox) -> Self {
        let store = Store::open(sandbox.state()).unwrap();
        let files = Vault::open(sandbox.vault()).unwrap();
        let catalog = Catalog::open(store.clone(), files.clone()).unwrap();
        let journal = Journal::open(store, files.clone(), catalog.clone()).unwrap();
        let policy = Arc::new(Policy::new(&open_ceiling(), Level::Full, &Rules::default()));
        Self {
            sandbox,
            files,
            catalog,
            journal,
            policy,
        }
    }

    pub fn restarted(self) -> Self {
        Self::on(self.sandbox)
    }

    pub fn under(mut self, ceiling: &Ceiling, level: Level, rules: &Rules) -> Self {
        self.policy = Arc::new(Policy::new(ceiling, level, rules));
        self
    }

    pub fn with_private(self, pattern: &str) -> Self {
        let ceiling = Ceiling {
            private: vec![pattern.parse().unwrap()],
            ..open_ceiling()
        };
        self.under(&ceiling, Level::Full, &Rules::default())
    }

    pub fn draft(&self) -> Draft {
        Draft::new(
            self.files.clone(),
            self.catalog.refresh().unwrap(),
            self.policy.clone(),
        )
    }

    /// The plan passes through JSON, as it does on its way through the store.
    #[track_caller]
    pub fn plan(&self, changes: impl FnOnce(&mut Draft) -> Result<Receipt, DraftError>) -> Plan {
        let mut draft = self.draft();
        changes(&mut draft).unwrap();
        serde_json::from_str(&serde_json::to_string(&draft.plan()).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn approve(&self, plan: &Plan) -> Applied {
        let key = fastrand::u64(..).to_string();
        self.journal
            .apply(plan, Authority::Approved(&self.policy), &key)
            .unwrap()
    }

    #[track_caller]
    pub fn change(
        &self,
        changes: impl FnOnce(&mut Draft) -> Result<Receipt, DraftError>,
    ) -> Applied {
        let applied = self.approve(&self.plan(changes));
        assert!(
            applied.outcomes.iter().all(|outcome| outcome.is_applied()),
            "{applied:?}"
        );
        applied
    }

    /// Every file, hidden ones too, and every folder with a `/` after its name.
    pub fn everything(&self) -> BTreeMap<String, String> {
        let files = files_below(&self.vault()).into_iter();
        let files = files.map(|(path, bytes)| (path, bytes.escape_ascii().to_string()));
        let folders = self.files.walk().unwrap().folders.into_iter();
        files
            .chain(folders.map(|folder| (format!("{folder}/"), String::new())))
            .collect()
    }
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// Of all the changes of a plan.
pub fn positions(applied: &Applied) -> Vec<usize> {
    (0..applied.outcomes.len()).collect()
}

pub fn open_ceiling() -> Ceiling {
    Ceiling {
        max: Level::Full,
        ..Ceiling::default()
    }
}

#[track_caller]
pub fn path(text: &str) -> VaultPath {
    VaultPath::parse(text).unwrap()
}

#[track_caller]
pub fn parsed(rules: &[&str]) -> Vec<Rule> {
    rules.iter().map(|rule| rule.parse().unwrap()).collect()
}

pub fn rules(allow: &[&str], ask: &[&str], deny: &[&str]) -> Rules {
    Rules {
        allow: parsed(allow),
        ask: parsed(ask),
        deny: parsed(deny),
    }
}

pub fn append(text: &str) -> Edit {
    Edit::Append {
        heading: None,
        text: text.into(),
    }
}

pub fn rewrite(text: &str) -> Edit {
    Edit::Rewrite(text.to_owned().into())
}

pub fn properties(edit: serde_json::Value) -> Edit {
    Edit::Properties(serde_json::from_value(edit).unwrap())
}

/// The command, with its environment and folder, as the last arguments of another.
pub fn wrapped(wrapper: &[impl AsRef<OsStr>], inner: &Command) -> Command {
    let mut command = Command::new(&wrapper[0]);
    command
        .args(&wrapper[1..])
        .arg(inner.get_program())
        .args(inner.get_args());
    command.env_clear().envs(
        inner
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    command.current_dir(inner.get_current_dir().unwrap());
    command
}
