//! FROM: which files give rows.

use std::collections::HashSet;

use super::interpreter::Interpreter;
use super::page::{exact_tags, with_parents};
use super::record::object;
use super::syntax::{FromClause, Sign};
use super::{links, literal};
use crate::markdown::plugins::canonical_name;
use crate::query::limits::check_rows;
use crate::query::{Datum, Inquiry, QueryError};
use crate::vault::VaultPath;
use unicode_normalization::UnicodeNormalization;

/// A [`FromClause`] with its names looked up.
pub(crate) enum FileTest {
    /// Empty, or with a slash at the end.
    Below(String),
    /// In lower case, with `#`.
    Tagged(String),
    Among(HashSet<VaultPath>),
    /// Such a link leads to no file.
    Naming(String),
    Not(Box<FileTest>),
    Chain(Box<FileTest>, Vec<(Sign, FileTest)>),
}

impl FileTest {
    pub(crate) fn new(
        from: &FromClause,
        inquiry: &Inquiry,
        remarks: &mut Vec<String>,
    ) -> Result<Self, QueryError> {
        inquiry.step()?;
        let resolve = |target: &str| inquiry.resolve(&links::to(target));
        Ok(match from {
            FromClause::Folder(name) => Self::place(name, inquiry).unwrap_or_else(|| {
                remarks.push(format!("There is no folder or note \"{name}\"."));
                Self::Among(HashSet::new())
            }),
            FromClause::Tag(name) => Self::Tagged(format!("#{}", name.to_lowercase())),
            FromClause::LinkingTo(target) => match resolve(target) {
                Some(file) => Self::Among(notes(inquiry.backlinks(&file))),
                None if target.is_empty() => return Err(without_this()),
                None => Self::Naming(target.clone()),
            },
            FromClause::LinkedFrom(target) => match resolve(target) {
                Some(note) => {
                    let meta = inquiry.meta(&note);
                    let linked = (meta.links.iter())
                        .filter_map(|link| inquiry.view().resolve(link.path(), &note));
                    Self::Among(notes(linked))
                }
                None if target.is_empty() => return Err(without_this()),
                None => Self::Naming(target.clone()),
            },
            FromClause::Csv(name) => {
                let file = resolve(name).filter(|file| file.has_extension("csv"));
                let missing =
                    || QueryError::new(format!("the vault has no CSV file \"{name:.80}\""));
                Self::Among([file.ok_or_else(missing)?].into())
            }
            FromClause::Not(inner) => Self::Not(Self::new(inner, inquiry, remarks)?.into()),
            FromClause::Chain(first, rest) => {
                let first = Self::new(first, inquiry, remarks)?;
                let mut next = |(sign, from): &_| Ok((*sign, Self::new(from, inquiry, remarks)?));
                let rest: Result<_, QueryError> = rest.iter().map(&mut next).collect();
                Self::Chain(first.into(), rest?)
            }
        })
    }

    /// A folder comes before a note of its name. Letter case counts.
    fn place(written: &str, inquiry: &Inquiry) -> Option<Self> {
        let name: String = written.nfc().collect();
        if matches!(name.as_str(), "" | "/") {
            return Some(Self::Below(String::new()));
        }
        let view = inquiry.view();
        let is_spelt = |found: &&VaultPath, name: &str| found.as_str().nfc().eq(name.chars());
        let folder = view.folder(&VaultPath::parse(&name).ok()?);
        if let Some(folder) = folder.filter(|found| is_spelt(found, &name)) {
            return Some(Self::Below(format!("{folder}/")));
        }
        let note = [format!("{name}.md"), name].into_iter().find_map(|name| {
            (view.file(&VaultPath::parse(&name).ok()?)).filter(|found| is_spelt(found, &name))
        })?;
        Some(Self::Among(notes([note.clone()])))
    }

    pub(crate) fn admits(&self, path: &VaultPath, inquiry: &Inquiry) -> bool {
        match self {
            Self::Among(files) => files.contains(path),
            Self::Chain(first, rest) => (rest.iter()).fold(
                first.admits(path, inquiry),
                |so_far, (sign, next)| match sign {
                    Sign::And => so_far && next.admits(path, inquiry),
                    _ => so_far || next.admits(path, inquiry),
                },
            ),
            _ if !path.is_note() => false,
            Self::Below(folder) => path.as_str().starts_with(folder),
            Self::Tagged(wanted) => (exact_tags(&inquiry.meta(path)).iter())
                .any(|tag| with_parents(&tag.to_lowercase()).any(|tag| tag == wanted)),
            Self::Naming(name) => (inquiry.meta(path).links.iter()).any(|it| it.path() == name),
            Self::Not(inner) => !inner.admits(path, inquiry),
        }
    }
}

fn notes(files: impl IntoIterator<Item = VaultPath>) -> HashSet<VaultPath> {
    files.into_iter().filter(VaultPath::is_note).collect()
}

fn without_this() -> QueryError {
    QueryError::new("`[[]]` means the note that the query is seen from, and there is none")
}

impl Interpreter<'_> {
    /// An object for each line after the first, which names the fields.
    pub(crate) fn csv_rows(&self, path: &VaultPath) -> Result<Vec<Datum>, QueryError> {
        let unreadable = |cause: String| QueryError::new(format!("{path} cannot be read: {cause}"));
        let text = (self.inquiry.view().text(path)).map_err(|it| unreadable(it.to_string()))?;
        let read = |delimiter: u8| {
            (csv::ReaderBuilder::new().flexible(true).comment(Some(b'#')))
                .delimiter(delimiter)
                .trim(csv::Trim::All)
                .from_reader(text.as_bytes())
        };
        // The plugin takes each of these. Among equals the last wins.
        let width = |delimiter: &u8| read(*delimiter).headers().map_or(0, |keys| keys.len());
        let mut reader = read((*b"|\t;,").into_iter().max_by_key(width).unwrap_or(b','));
        let keys = reader.headers().map_err(|it| unreadable(it.to_string()))?;
        let keys: Vec<[String; 2]> = (keys
            .iter()
            .map(|key| [key.to_owned(), canonical_name(key).collect()]))
        .collect();
        let value = |cell: &str| match cell
            .parse::<f64>()
            .ok()
            .filter(|it| it.is_finite() && !cell.starts_with('+'))
        {
            Some(number) => number.into(),
            None if cell.is_empty() => Datum::Null,
            None => (literal::named_constant(&cell.to_lowercase()))
                .unwrap_or_else(|| literal::of_property(cell, self.inquiry.now())),
        };
        let mut rows = Vec::new();
        for cells in reader.records() {
            let cells = cells.map_err(|it| unreadable(it.to_string()))?;
            if cells.iter().all(str::is_empty) {
                continue;
            }
            let entries = keys
                .iter()
                .zip(&cells)
                .flat_map(|(names, cell)| names.iter().map(|name| (name.as_str(), value(cell))));
            rows.push(self.inquiry.keep(object(entries))?);
            check_rows(rows.len())?;
        }
        Ok(rows)
    }
}
