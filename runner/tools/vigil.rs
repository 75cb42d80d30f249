//! Keeps long work informed of what the owner protects meanwhile.

use std::path::PathBuf;
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::changes::View;
use crate::config::Config;

/// A view is of one moment, and a process reads its config once. Work may go on for hours.
#[derive(Clone)]
pub(crate) struct Vigil {
    pub catalog: Catalog,
    pub config: Arc<Config>,
    pub config_file: Option<PathBuf>,
}

impl Vigil {
    /// False once the config file has a restriction that this process has not read.
    pub(crate) fn rules_hold(&self) -> bool {
        !(self.config).protects_less_than_saved(self.config_file.as_deref())
    }

    /// Has the view hide what has turned private since it was taken.
    pub(crate) fn inform(&self, view: &View) {
        view.heed(self.catalog.recent());
    }
}
