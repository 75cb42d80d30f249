//! A vault to put Dataview and Tasks queries to, at the instant of the recorded cases.

use std::fs::{self, File};
use std::sync::Arc;

use jiff::ZonedDateTime;
use serde_json::Value;
use vaultrun::catalog::Catalog;
use vaultrun::changes::View;
use vaultrun::policy::{Ceiling, Level, Policy, Rules};
use vaultrun::query::dataview::DataviewQuery;
use vaultrun::query::tasks::TasksQuery;
use vaultrun::query::{Inquiry, QueryError, QueryResult};
use vaultrun::store::Store;
use vaultrun::vault::Vault;

use crate::changes::rig::{open_ceiling, path};
use crate::support::{Sandbox, files_below, outside_data};

/// A Wednesday. Summer time starts on the 31st.
pub fn now() -> ZonedDateTime {
    "2024-03-13T10:30[Europe/Berlin]".parse().unwrap()
}

/// What is in `Private/` is private.
pub struct Shelf {
    pub sandbox: Sandbox,
    pub view: View,
}

impl Shelf {
    pub fn of<P: AsRef<str>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let sandbox = Sandbox::new();
        for (path, content) in files {
            sandbox.write(path.as_ref(), content);
            let file = File::open(sandbox.vault().join(path.as_ref())).unwrap();
            file.set_modified(now().timestamp().try_into().unwrap())
                .unwrap();
        }
        let vault = Vault::open(sandbox.vault()).unwrap();
        let catalog = Catalog::open(Store::open(sandbox.state()).unwrap(), vault.clone()).unwrap();
        let ceiling = Ceiling {
            private: vec!["Private/**".parse().unwrap()],
            ..open_ceiling()
        };
        let policy = Arc::new(Policy::new(&ceiling, Level::Full, &Rules::default()));
        let view = View::new(vault, catalog.refresh().unwrap(), policy);
        Self { sandbox, view }
    }

    pub fn copy_of(name: &str) -> Self {
        Self::of(files_below(&outside_data(name)))
    }

    pub fn inquiry(&self, this: &str) -> Inquiry<'_> {
        Inquiry::new(&self.view, now()).seen_from(Some(path(this)))
    }

    pub fn dataview(&self, query: &str, this: &str) -> Result<QueryResult, QueryError> {
        DataviewQuery::parse(query)?.run(&self.inquiry(this))
    }

    pub fn tasks(&self, query: &str, this: &str) -> Result<QueryResult, QueryError> {
        let inquiry = self.inquiry(this);
        TasksQuery::parse(query, &inquiry)?.run(&inquiry)
    }

    /// Each code block of this language, with the note that holds it.
    pub fn blocks(&self, language: &str) -> Vec<(String, String)> {
        let block = regex::Regex::new(&format!(r"(?ms)^```{language}\s*?\n(.*?)^```")).unwrap();
        let mut blocks = Vec::new();
        for (path, content) in files_below(&self.sandbox.vault()) {
            let text = String::from_utf8_lossy(&content);
            let found = block.captures_iter(&text).filter(|_| path.ends_with(".md"));
            blocks.extend(found.map(|found| (path.clone(), found[1].to_owned())));
        }
        blocks
    }
}

pub fn recorded(file: &str) -> Vec<Value> {
    let lines = fs::read_to_string(outside_data("queries").join(file)).unwrap();
    (lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap()))
    .collect()
}

/// The cells of each row as text, with `|` between them.
#[track_caller]
pub fn lines(result: Result<QueryResult, QueryError>) -> Vec<String> {
    let result = result.unwrap_or_else(|error| panic!("{error}"));
    let cells = result
        .rows()
        .map(|row| row.cells.iter().map(ToString::to_string));
    (cells.map(|cells| cells.collect::<Vec<_>>().join(" | "))).collect()
}
