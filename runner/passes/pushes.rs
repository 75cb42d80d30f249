//! What the owner's phone is still to be told, and the tokens of the buttons that it has been given.

use jiff::Timestamp;
use rusqlite::{Connection, Row};

use super::{PassId, Tables, execute};
use crate::reports::CODE_LENGTH;
use crate::store::{Millis, StoreError};

pub(super) const MIGRATIONS: &[&str] = &[
    "CREATE TABLE owed_answers (pass TEXT PRIMARY KEY);",
    "CREATE TABLE owed_reactions (
        id TEXT PRIMARY KEY, pass TEXT, sentence TEXT NOT NULL, approved TEXT, since INTEGER NOT NULL
    );
    CREATE TABLE button_tokens (
        token TEXT PRIMARY KEY, proposal TEXT UNIQUE, pass TEXT UNIQUE,
        CHECK ((proposal IS NULL) <> (pass IS NULL))
    );",
];

/// Thirty-two signs that do not look alike, since a part is typed.
const ALPHABET: &[u8; 32] = b"23456789abcdefghijkmnpqrstuvwxyz";
const TOKEN_LENGTH: usize = 26;

/// The stored notifications that are owed, and what each button's token allows.
pub(crate) struct Pushes(pub(super) Tables);

/// What came of a press or a reply.
pub(crate) struct Reaction {
    pub id: String,
    pub pass: Option<PassId>,
    pub sentence: String,
    /// The proposal whose changes it counts, once they have been applied.
    pub approved: Option<String>,
    pub since: Timestamp,
}

/// What a token is good for.
pub(crate) enum Grant {
    Decide(String),
    Undo(PassId),
}

/// Takes the transaction that ends the run, so that no crash can part an answer from its push.
pub(super) fn owe_answer(db: &Connection, pass: &PassId) -> rusqlite::Result<()> {
    execute(db, "INSERT OR IGNORE INTO owed_answers VALUES (?)", [pass])
}

impl Pushes {
    /// Oldest first.
    pub(crate) fn owed_answers(&self) -> Result<Vec<PassId>, StoreError> {
        let query = "SELECT pass FROM owed_answers ORDER BY rowid";
        self.0.rows(query, [], |row| row.get(0))
    }

    /// Oldest first.
    pub(crate) fn owed_reactions(&self) -> Result<Vec<Reaction>, StoreError> {
        let query = "SELECT id, pass, sentence, approved, since FROM owed_reactions ORDER BY rowid";
        self.0.rows(query, [], |row| {
            Ok(Reaction {
                id: row.get(0)?,
                pass: row.get(1)?,
                sentence: row.get(2)?,
                approved: row.get(3)?,
                since: row.get::<_, Millis>(4)?.0,
            })
        })
    }

    pub(crate) fn owe_reaction(&self, it: &Reaction) -> Result<(), StoreError> {
        self.0.execute(
            "REPLACE INTO owed_reactions VALUES (?, ?, ?, ?, ?)",
            (
                &it.id,
                &it.pass,
                &it.sentence,
                &it.approved,
                Millis(it.since),
            ),
        )
    }

    /// The answer of the pass, or the reaction, with this id has gone out, or is too old to.
    pub(crate) fn settle(&self, id: &str) -> Result<(), StoreError> {
        self.0.store.write(|db| {
            execute(db, "DELETE FROM owed_answers WHERE pass = ?", [id])?;
            execute(db, "DELETE FROM owed_reactions WHERE id = ?", [id])
        })
    }

    /// The same one until it is used, so that a press from any recipient uses it up for all.
    pub(crate) fn token_for(&self, grant: &Grant) -> Result<String, StoreError> {
        let (proposal, pass) = match grant {
            Grant::Decide(proposal) => (Some(proposal), None),
            Grant::Undo(pass) => (None, Some(pass)),
        };
        let query = "SELECT token FROM button_tokens WHERE proposal = ? OR pass = ?";
        if let Some(token) = self
            .0
            .rows(query, (proposal, pass), |row| row.get(0))?
            .pop()
        {
            return Ok(token);
        }
        let mut random = [0; TOKEN_LENGTH];
        getrandom::fill(&mut random).expect("the system has random numbers");
        // It starts with a digit, so that no word of a message is taken for a code.
        random[0] %= 8;
        let sign = |byte: u8| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]);
        let token = String::from_iter(random.map(sign));
        self.0.store.write_durably(|db| {
            let sweep = "DELETE FROM button_tokens
                WHERE NOT EXISTS (SELECT 1 FROM proposals WHERE id = button_tokens.proposal)
                  AND NOT EXISTS (SELECT 1 FROM passes WHERE id = button_tokens.pass AND state <> 'pruned')";
            execute(db, sweep, [])?;
            let add = "INSERT INTO button_tokens VALUES (?, ?, ?)";
            execute(db, add, (&token, proposal, pass))
        })?;
        Ok(token)
    }

    pub(crate) fn grant_of(&self, token: &str) -> Result<Option<Grant>, StoreError> {
        let read = |row: &Row| match row.get(0)? {
            Some(proposal) => Ok(Grant::Decide(proposal)),
            None => row.get(1).map(Grant::Undo),
        };
        let query = "SELECT proposal, pass FROM button_tokens WHERE token = ?";
        Ok(self.0.rows(query, [token], read)?.pop())
    }

    /// The proposal whose token starts with this code.
    pub(crate) fn proposal_of(&self, code: &str) -> Result<Option<String>, StoreError> {
        let query = "SELECT proposal FROM button_tokens WHERE substr(token, 1, ?) = lower(?) AND proposal NOT NULL";
        Ok((self.0.rows(query, (CODE_LENGTH, code), |row| row.get(0))?).pop())
    }

    pub(crate) fn use_up(&self, token: &str) -> Result<(), StoreError> {
        self.0
            .execute("DELETE FROM button_tokens WHERE token = ?", [token])
    }
}
