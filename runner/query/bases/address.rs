//! A view of a base file, as a job, a link or a tool call names it.

use std::fmt;

use super::BaseQuery;
use crate::changes::View;
use crate::markdown::split_subpath;
use crate::query::{NoteLink, QueryError};
use crate::vault::VaultPath;

const EXTENSION: &str = ".base";
/// How many of the vault's bases an error offers.
const NAMED: usize = 10;

/// Names a base file and, optionally, one of its views.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BaseAddress {
    /// A name or a path.
    file: String,
    view: Option<String>,
}

impl BaseAddress {
    /// `Books.base`, `Books.base#View`, or a link to either.
    pub(crate) fn parse(written: &str) -> Option<Self> {
        Some(Self::named(written)).filter(|it| it.file.to_lowercase().ends_with(EXTENSION))
    }

    /// As [`Self::parse`], where nothing but a base can be meant, so the extension may be left out.
    pub fn named(written: &str) -> Self {
        let written = written.trim();
        let target = NoteLink::parse(written).map_or(written.to_owned(), |link| link.target());
        let (file, view) = split_subpath(&target);
        Self::of(file, view)
    }

    pub(crate) fn of(file: &str, view: Option<&str>) -> Self {
        Self {
            file: file.to_owned(),
            view: (view.map(str::trim).filter(|it| !it.is_empty())).map(str::to_owned),
        }
    }

    /// The file that a link in `from` would lead to.
    pub(crate) fn find(
        &self,
        view: &View,
        from: Option<&VaultPath>,
    ) -> Result<VaultPath, QueryError> {
        let is_base = |path: &VaultPath| path.has_extension(&EXTENSION[1..]);
        let names = [self.file.clone(), format!("{}{EXTENSION}", self.file)];
        let found = |name: &String| view.resolve_from(name, from).filter(is_base);
        names.iter().find_map(found).ok_or_else(|| {
            let wanted = self.file.to_lowercase();
            let likeness =
                |path: &VaultPath| strsim::sorensen_dice(&wanted, &path.name().to_lowercase());
            let mut bases = view.files();
            bases.retain(is_base);
            bases.sort_by(|left, right| likeness(right).total_cmp(&likeness(left)));
            let bases: Vec<&str> = bases.iter().take(NAMED).map(VaultPath::as_str).collect();
            QueryError::new(match bases.is_empty() {
                true => format!("there is no base \"{:.200}\", nor any other", self.file),
                false => format!(
                    "there is no base \"{:.200}\"; there are {bases:?}",
                    self.file
                ),
            })
        })
    }

    /// `file` is what [`Self::find`] gave.
    pub(crate) fn read(&self, view: &View, file: &VaultPath) -> Result<BaseQuery, QueryError> {
        let text = (view.text(file)).map_err(|error| QueryError::new(error.to_string()))?;
        BaseQuery::parse(&text, self.view.as_deref()).map_err(|error| error.in_file(file))
    }
}

impl fmt::Display for BaseAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.view.iter().try_for_each(|view| write!(f, "#{view}"))
    }
}
