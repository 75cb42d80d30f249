//! Sends each alert once for as long as its cause lasts, across processes and restarts.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use rusqlite::OptionalExtension;

use super::{Alert, Notifier};
use crate::config::Recipient;
use crate::store::{Millis, Store, StoreError};
use crate::vault::Hash;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE alerts_sent (recipient BLOB NOT NULL, alert TEXT NOT NULL, PRIMARY KEY (recipient, alert));
    CREATE TABLE alert_failures (
        recipient BLOB PRIMARY KEY,  -- the hash of its address
        message   TEXT NOT NULL,
        strikes   INTEGER NOT NULL,
        retry_at  INTEGER NOT NULL
    );
", "
    ALTER TABLE alerts_sent ADD message INTEGER; -- its number in a chat, by which a reply names it
"];
const FIRST_RETRY: SignedDuration = SignedDuration::from_secs(30);
/// Doublings of the first retry, which come to about four hours.
const MAX_DOUBLINGS: u32 = 9;

impl Notifier {
    /// `alerts` is all that is true now: one that has lapsed may be sent again when it returns.
    /// Gives the time of the next retry, if one is owed. Writes nothing if nothing is new.
    pub async fn send_new(
        &self,
        store: &Store,
        alerts: &[Alert],
        now: Timestamp,
    ) -> Result<Option<Timestamp>, StoreError> {
        store.migrate("alerts", MIGRATIONS)?;
        let current: HashSet<String> = alerts.iter().map(key).collect();
        let mut retries = Vec::new();
        for recipient in &self.recipients {
            let to = recipient.id();
            sent_to(store, to)?
                .difference(&current)
                .try_for_each(|lapsed| forget(store, to, lapsed))?;
            retries.extend(self.catch_up(store, recipient, alerts, now).await?);
        }
        Ok(retries.into_iter().min())
    }

    /// For an alert that comes when nothing else is known. If even the store fails, it goes out anyway.
    pub(crate) async fn send_one(&self, store: &Store, alert: &Alert, now: Timestamp) {
        let recorded = async {
            for recipient in &self.recipients {
                store.migrate("alerts", MIGRATIONS)?;
                self.catch_up(store, recipient, std::slice::from_ref(alert), now)
                    .await?;
            }
            Ok::<_, StoreError>(())
        };
        if recorded.await.is_err() {
            self.send_to_all(alert).await;
        }
    }

    /// Whether a recipient has yet to get this alert.
    pub(crate) fn is_owed(&self, store: &Store, alert: &Alert) -> Result<bool, StoreError> {
        store.migrate("alerts", MIGRATIONS)?;
        for recipient in self.recipients.iter().filter(|to| alert.event.is_for(to)) {
            if !sent_to(store, recipient.id())?.contains(&key(alert)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The approval that this message in a recipient's chat told of, while that is pending.
    pub(crate) fn approval_in(
        &self,
        store: &Store,
        recipient: Hash,
        message: i64,
    ) -> Result<Option<String>, StoreError> {
        store.migrate("alerts", MIGRATIONS)?;
        let query = "SELECT alert FROM alerts_sent WHERE recipient = ? AND message = ?";
        let key: Option<String> = store.read(|db| {
            db.query_row(query, (recipient, message), |row| row.get(0))
                .optional()
        })?;
        Ok(key.and_then(|key| Some(key.strip_prefix("approval ")?.to_owned())))
    }

    /// Why the last notification to a recipient failed, for each whose last one did.
    pub fn failures(&self, store: &Store) -> Result<Vec<String>, StoreError> {
        if self.has_recipients() {
            store.migrate("alerts", MIGRATIONS)?;
        }
        let failure =
            |to: &Recipient| Ok(last_failure(store, to.id())?.map(|(message, ..)| message));
        self.recipients
            .iter()
            .map(failure)
            .filter_map(Result::transpose)
            .collect()
    }

    async fn catch_up(
        &self,
        store: &Store,
        recipient: &Recipient,
        alerts: &[Alert],
        now: Timestamp,
    ) -> Result<Option<Timestamp>, StoreError> {
        let to = recipient.id();
        let sent = sent_to(store, to)?;
        let is_new = |alert: &&Alert| alert.event.is_for(recipient) && !sent.contains(&key(alert));
        for alert in alerts.iter().filter(is_new) {
            let (_, strikes, retry_at) =
                last_failure(store, to)?.unwrap_or((String::new(), 0, now));
            if now < retry_at {
                return Ok(Some(retry_at));
            }
            // Claimed first: a crash may cost a notification, but never repeats one.
            if store.write(|db| {
                db.execute(
                    "INSERT OR IGNORE INTO alerts_sent (recipient, alert) VALUES (?, ?)",
                    (to, key(alert)),
                )
            })? == 0
            {
                continue;
            }
            let failure = match self.send(recipient, alert).await {
                Err(failure) => failure,
                Ok(number) => {
                    store.write(|db| {
                        let keep =
                            "UPDATE alerts_sent SET message = ? WHERE recipient = ? AND alert = ?";
                        db.execute(keep, (number, to, key(alert)))?;
                        db.execute("DELETE FROM alert_failures WHERE recipient = ?", [to])
                    })?;
                    continue;
                }
            };
            let message = failure.message(recipient.host());
            tracing::warn!("{message}");
            if !failure.may_have_arrived {
                forget(store, to, &key(alert))?;
            }
            let retry_at = now + FIRST_RETRY * (1 << strikes.min(MAX_DOUBLINGS));
            let row = (to, &message, strikes + 1, Millis(retry_at));
            store.write(|db| db.execute("REPLACE INTO alert_failures VALUES (?, ?, ?, ?)", row))?;
            return Ok(Some(retry_at));
        }
        Ok(None)
    }
}

fn key(alert: &Alert) -> String {
    let (kind, about, _) = alert.event.parts();
    format!("{kind} {about}")
}

fn last_failure(
    store: &Store,
    recipient: Hash,
) -> Result<Option<(String, u32, Timestamp)>, StoreError> {
    store.read(|db| {
        db.prepare_cached(
            "SELECT message, strikes, retry_at FROM alert_failures WHERE recipient = ?",
        )?
        .query_map([recipient], |row| {
            Ok((row.get(0)?, row.get(1)?, row.get::<_, Millis>(2)?.0))
        })?
        .next()
        .transpose()
    })
}

fn sent_to(store: &Store, recipient: Hash) -> Result<HashSet<String>, StoreError> {
    store.read(|db| {
        db.prepare_cached("SELECT alert FROM alerts_sent WHERE recipient = ?")?
            .query_map([recipient], |row| row.get(0))?
            .collect()
    })
}

fn forget(store: &Store, recipient: Hash, alert: &str) -> Result<(), StoreError> {
    store.write(|db| {
        db.execute(
            "DELETE FROM alerts_sent WHERE recipient = ? AND alert = ?",
            (recipient, alert),
        )
        .map(drop)
    })
}
