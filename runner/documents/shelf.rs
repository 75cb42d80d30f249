//! Keeps each file's text under the hash of its content, so that a move or a copy costs nothing.
//!
//! Texts are files in `texts/`, since the database is kept twice. A card in the database sums each
//! up, so that a round or a search need not open them. Where the two differ, the file is right.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::{FileKind, Flaw, LeafState, Rendition};
use crate::catalog::{Entry, Snapshot};
use crate::providers::ModelRef;
use crate::store::{Json, Millis, Store, StoreError};
use crate::vault::Hash;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE text_cards (key BLOB PRIMARY KEY, card TEXT NOT NULL, gone_since INTEGER) WITHOUT ROWID;
    -- `released` is when the owner was last shown the price of all that was unseen, and went ahead.
    CREATE TABLE vision_terms (only INTEGER PRIMARY KEY, released INTEGER, rests_until INTEGER, why TEXT);
"];

pub(super) type Converted = Result<Rendition, Flaw>;

/// What can be known of a shelved text without loading it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TextCard {
    /// Changes whenever the text does.
    pub version: Hash,
    pub bytes: usize,
    unseen: usize,
    /// The model that refused each further page.
    refusers: Vec<ModelRef>,
    trouble: Option<String>,
}

#[derive(Clone)]
pub(super) struct TextShelf(pub Store);

/// The cards at one moment.
pub(crate) struct Shelved {
    shelf: TextShelf,
    cards: HashMap<Hash, TextCard>,
    vision: Option<ModelRef>,
}

/// What is left to do about some files.
#[derive(Default)]
pub(crate) struct FileSurvey<'a> {
    /// Documents that have not been opened yet, smallest first.
    pub unconverted: Vec<&'a Entry>,
    /// Pictures and scans, one of each content, with the number of pages that no model has seen.
    pub unseen: Vec<(&'a Entry, usize)>,
    /// Files that lack some or all of their text for good, and why.
    pub troubled: Vec<(&'a Entry, &'a str)>,
    /// How many pictures are in a format that we cannot decode.
    pub undecodable: usize,
}

impl TextShelf {
    pub(super) fn open(store: Store) -> Result<Self, StoreError> {
        store.migrate("documents", MIGRATIONS)?;
        Ok(Self(store))
    }

    pub(super) fn get(&self, key: Hash) -> Result<Option<Converted>, StoreError> {
        let path = self.path(key);
        let json = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(StoreError::at(&path))?,
        };
        let version = self.0.read(|db| {
            db.prepare_cached("SELECT card FROM text_cards WHERE key = ?")?
                .query_row([key], |row| row.get::<_, String>(0))
                .optional()
        })?;
        let version = version.map(|card| parse_card(&card).map(|card| card.version));
        match serde_json::from_slice(&json) {
            Ok(converted) => {
                if version != Some(Some(Hash::of(&json))) {
                    self.file_card(key, &converted, &json)?;
                }
                Ok(Some(converted))
            }
            Err(_) if version.is_none() && json.is_empty() => Ok(None),
            Err(_) => self.remove(&[key]).map(|()| None),
        }
    }

    /// For what was free. If another process was quicker, its text stays: it may have paid for pages since.
    pub(super) fn add(&self, key: Hash, converted: Converted) -> Result<Converted, StoreError> {
        match self.get(key)? {
            Some(earlier) => Ok(earlier),
            None => self.write(key, &converted, false).map(|()| converted),
        }
    }

    /// For what was paid for, which must outlast a power cut.
    pub(super) fn replace(&self, key: Hash, rendition: Rendition) -> Result<Converted, StoreError> {
        let converted = Ok(rendition);
        self.write(key, &converted, true).map(|()| converted)
    }

    fn write(&self, key: Hash, converted: &Converted, durably: bool) -> Result<(), StoreError> {
        let (folder, path) = (self.folder(), self.path(key));
        let write = || -> io::Result<Vec<u8>> {
            let json = serde_json::to_vec(converted)?;
            fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&json)?;
            if durably {
                file.as_file().sync_all()?;
            }
            file.persist(&path)?;
            Ok(json)
        };
        self.file_card(key, converted, &write().map_err(StoreError::at(&path))?)
    }

    fn file_card(&self, key: Hash, converted: &Converted, json: &[u8]) -> Result<(), StoreError> {
        let leaves = || converted.iter().flat_map(|rendition| &rendition.leaves);
        let refusers = leaves().filter_map(|leaf| match &leaf.state {
            LeafState::RefusedBy { model, .. } => Some(model.clone()),
            _ => None,
        });
        let card = TextCard {
            version: Hash::of(json),
            bytes: leaves().map(|leaf| leaf.text.len()).sum(),
            unseen: leaves().filter(|it| it.state == LeafState::Unseen).count(),
            refusers: refusers.collect(),
            trouble: match converted {
                Ok(rendition) => rendition.shortfall(),
                Err(flaw) => Some(format!("this file cannot be read: {flaw}")),
            },
        };
        self.0.write(|db| {
            db.prepare_cached("REPLACE INTO text_cards (key, card) VALUES (?, ?)")?
                .execute((key, Json(&card)))
                .map(drop)
        })
    }

    pub(super) fn cards(&self, vision: Option<ModelRef>) -> Result<Shelved, StoreError> {
        let card = |row: &rusqlite::Row| {
            let key: Hash = row.get(0)?;
            Ok(parse_card(&row.get::<_, String>(1)?).map(|card| (key, card)))
        };
        let cards = self.0.read(|db| {
            db.prepare_cached("SELECT key, card FROM text_cards")?
                .query_map([], card)?
                .filter_map(Result::transpose)
                .collect()
        })?;
        Ok(Shelved {
            shelf: self.clone(),
            cards,
            vision,
        })
    }

    /// Has each file that could not be read, and each page that a model refused, tried once more.
    pub(super) fn forget_troubles(&self) -> Result<(), StoreError> {
        let cards = self.cards(None)?.cards;
        for (&key, _) in cards.iter().filter(|(_, card)| card.trouble.is_some()) {
            let is_paid_for = |it: &Rendition| {
                (it.leaves.iter()).any(|leaf| matches!(leaf.state, LeafState::ReadBy(_)))
            };
            let Some(mut rendition) = self.get(key)?.and_then(Result::ok).filter(is_paid_for)
            else {
                self.remove(&[key])?;
                continue;
            };
            for leaf in &mut rendition.leaves {
                if matches!(leaf.state, LeafState::RefusedBy { .. }) {
                    leaf.state = LeafState::Unseen;
                }
            }
            self.replace(key, rendition).map(drop)?;
        }
        Ok(())
    }

    /// Drops the text of content that has been out of the vault since before `horizon`.
    pub(super) fn sweep(
        &self,
        snapshot: &Snapshot,
        horizon: Timestamp,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let present: HashSet<Hash> = snapshot.entries().iter().filter_map(key_of).collect();
        let cards: Vec<(Hash, Option<Millis>)> = self.0.read(|db| {
            db.prepare_cached("SELECT key, gone_since FROM text_cards")?
                .query_map([], |row| row.try_into())?
                .collect()
        })?;
        let (mut expired, mut marks) = (Vec::new(), Vec::new());
        for (key, gone_since) in cards {
            match (present.contains(&key), gone_since) {
                (true, Some(_)) => marks.push((None, key)),
                (false, None) => marks.push((Some(Millis(now)), key)),
                (false, Some(Millis(since))) if since < horizon => expired.push(key),
                _ => {}
            }
        }
        if !marks.is_empty() {
            self.0.write(|db| {
                let mut update =
                    db.prepare("UPDATE text_cards SET gone_since = ? WHERE key = ?")?;
                (marks.iter()).try_for_each(|(since, key)| update.execute((since, key)).map(drop))
            })?;
        }
        self.remove(&expired)
    }

    fn remove(&self, keys: &[Hash]) -> Result<(), StoreError> {
        for &key in keys {
            let path = self.path(key);
            match fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                removed => removed.map_err(StoreError::at(&path))?,
            }
            (self.0).write(|db| db.execute("DELETE FROM text_cards WHERE key = ?", [key]))?;
        }
        Ok(())
    }

    fn folder(&self) -> PathBuf {
        self.0.dir().join("texts")
    }

    fn path(&self, key: Hash) -> PathBuf {
        self.folder().join(key.to_string())
    }
}

/// One that cannot be read is made again from its text.
fn parse_card(json: &str) -> Option<TextCard> {
    serde_json::from_str(json).ok()
}

fn key_of(entry: &Entry) -> Option<Hash> {
    Some(FileKind::of(&entry.path)?.key(entry.hash))
}

impl Shelved {
    pub(crate) fn card(&self, entry: &Entry) -> Option<&TextCard> {
        self.cards.get(&key_of(entry)?)
    }

    /// Empty for a file that cannot be read, and `None` for one that has not been tried.
    pub(crate) fn text(&self, entry: &Entry) -> Option<String> {
        let converted = self.shelf.get(key_of(entry)?).ok()??;
        Some(converted.map(|it| it.text()).unwrap_or_default())
    }

    pub(crate) fn survey<'a>(
        &'a self,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> FileSurvey<'a> {
        let (mut survey, mut contents) = (FileSurvey::default(), HashSet::new());
        for entry in entries.into_iter().filter(|entry| entry.problem.is_none()) {
            let unseen = match (self.card(entry), FileKind::of(&entry.path)) {
                (Some(card), _) => {
                    (survey.troubled).extend(card.trouble.as_deref().map(|why| (entry, why)));
                    let by_others = |model: &&ModelRef| Some(*model) != self.vision.as_ref();
                    card.unseen + card.refusers.iter().filter(by_others).count()
                }
                (None, Some(kind)) if kind.is_document() => {
                    survey.unconverted.push(entry);
                    0
                }
                (None, Some(FileKind::OtherPicture)) => {
                    survey.undecodable += 1;
                    0
                }
                (None, kind) => usize::from(kind == Some(FileKind::Picture)),
            };
            if unseen > 0 && contents.insert(entry.hash) {
                survey.unseen.push((entry, unseen));
            }
        }
        survey.unconverted.sort_by_key(|entry| entry.stat.size);
        survey
    }
}
