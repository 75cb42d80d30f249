//! Parsing, editing and cataloguing notes as Obsidian would.

mod agreement;
mod canvases;
mod catalogue;
mod links;
mod looks;
mod parsing;
mod patches;
mod plugin_notes;
mod properties;
mod random_input;
mod real_vaults;
#[cfg(target_os = "linux")]
mod scale;
mod text_edits;
mod tools;

use std::sync::Arc;

use vaultrun::catalog::Catalog;
use vaultrun::changes::{Applied, Authority, ChangeOutcome, Draft, Journal};
use vaultrun::policy::{Ceiling, Level, Policy, Rules};
use vaultrun::store::Store;
use vaultrun::vault::{Vault, VaultPath};

use crate::support::Sandbox;

fn path(text: &str) -> VaultPath {
    VaultPath::parse(text).unwrap()
}

fn vault(sandbox: &Sandbox) -> Vault {
    Vault::open(sandbox.vault()).unwrap()
}

fn catalog(sandbox: &Sandbox) -> Catalog {
    Catalog::open(Store::open(sandbox.state()).unwrap(), vault(sandbox)).unwrap()
}

/// A vault with the journal, for changes too many to make through the command line.
struct Workshop {
    vault: Vault,
    catalog: Catalog,
    journal: Journal,
    policy: Arc<Policy>,
}

impl Workshop {
    fn new(sandbox: &Sandbox) -> Self {
        let (store, vault) = (Store::open(sandbox.state()).unwrap(), vault(sandbox));
        let catalog = Catalog::open(store.clone(), vault.clone()).unwrap();
        catalog.refresh().unwrap();
        let journal = Journal::open(store, vault.clone(), catalog.clone()).unwrap();
        let policy = Arc::new(Policy::new(
            &Ceiling::default(),
            Level::Vault,
            &Rules::default(),
        ));
        Self {
            vault,
            catalog,
            journal,
            policy,
        }
    }

    fn draft(&self) -> Draft {
        Draft::new(
            self.vault.clone(),
            self.catalog.snapshot(),
            self.policy.clone(),
        )
    }

    fn apply(&self, draft: &Draft, key: &str) -> Applied {
        let applied = self
            .journal
            .apply(&draft.plan(), Authority::Approved(&self.policy), key)
            .unwrap();
        assert_eq!(
            applied
                .outcomes
                .iter()
                .find(|outcome| **outcome != ChangeOutcome::Applied),
            None
        );
        applied
    }
}
