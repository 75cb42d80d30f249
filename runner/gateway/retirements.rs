//! The days on which providers shut models down, from their lists of models.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::civil::Date;
use jiff::{SignedDuration, ToSpan};
use rusqlite::{Connection, OptionalExtension};

use super::ledger::{Day, Named};
use super::{Gateway, Notice, month};
use crate::providers::{ModelRef, Vendor};
use crate::store::{Millis, StoreError};

const ASK_EVERY: SignedDuration = SignedDuration::from_hours(7 * 24);
const PATIENCE: Duration = Duration::from_secs(10);
/// A day further off than this is not worth a line in `Status.md`.
const NOTICE_DAYS: i64 = 180;

/// The announced end of a model, and how close it is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Retirement {
    pub is_past: bool,
    pub is_near: bool,
    pub notice: Notice,
}

impl Gateway {
    /// Asks about each model that was used today or yesterday, once a week. Asking is free. Says
    /// whether a date has changed.
    pub(crate) async fn check_retirements(&self) -> Result<bool, StoreError> {
        let (now, since) = (self.now(), self.today()?.saturating_sub(1.day()));
        let mut due = BTreeMap::<String, Vec<ModelRef>>::new();
        for (model, ..) in self
            .0
            .store
            .read(|db| month::models_used(db, since, Date::MAX))?
        {
            let vendor = self
                .endpoint(&model.provider)
                .filter(|endpoint| !endpoint.api.is_cli());
            let tells = vendor.is_some_and(|endpoint| {
                matches!(
                    endpoint.vendor,
                    Vendor::Openai | Vendor::Anthropic | Vendor::Openrouter
                )
            });
            if tells
                && !self.0.providers.has_recording()
                && (self.0.store.read(|db| stored(db, &model))?)
                    .is_none_or(|(asked, _)| now.duration_since(asked.0).abs() >= ASK_EVERY)
            {
                due.entry(model.provider.clone()).or_default().push(model);
            }
        }
        let mut has_changed = false;
        for (provider, models) in due {
            let listed = tokio::time::timeout(PATIENCE, self.0.providers.models(&provider)).await;
            let listed = listed.ok().and_then(Result::ok).unwrap_or_default();
            for model in models {
                let known = self.retirement_day(&model)?;
                // A model that has gone is no longer listed, so what was known of it stays.
                let day = model.listed_in(&listed).map_or(known, |info| info.retires);
                self.note_retirement(&model, day)?;
                has_changed |= day != known;
            }
        }
        Ok(has_changed)
    }

    /// Takes what the provider's list says just now.
    pub(crate) fn note_retirement(
        &self,
        model: &ModelRef,
        day: Option<Date>,
    ) -> Result<(), StoreError> {
        let row = (Named(model), Millis(self.now()), day.map(Day));
        (self.0.store).write(|db| {
            db.execute("REPLACE INTO retirements VALUES (?, ?, ?)", row)
                .map(drop)
        })
    }

    /// Only reads.
    pub(crate) fn retirement(&self, model: &ModelRef) -> Result<Option<Retirement>, StoreError> {
        let Some(day) = self.retirement_day(model)? else {
            return Ok(None);
        };
        let today = self.today()?;
        let verb = if day <= today { "was" } else { "will be" };
        Ok(Some(Retirement {
            is_past: day <= today,
            is_near: day <= today.saturating_add(NOTICE_DAYS.days()),
            notice: Notice {
                message: format!("`{model}` {verb} shut down by its provider on {day}"),
                fix: Some(format!(
                    "Name another model; `vaultrun models {}` lists them.",
                    model.provider
                )),
            },
        }))
    }

    fn retirement_day(&self, model: &ModelRef) -> Result<Option<Date>, StoreError> {
        let known = self.0.store.read(|db| stored(db, model))?;
        Ok(known.and_then(|(_, day)| day).map(|day| day.0))
    }
}

fn stored(db: &Connection, model: &ModelRef) -> rusqlite::Result<Option<(Millis, Option<Day>)>> {
    db.prepare_cached("SELECT asked, day FROM retirements WHERE model = ?")?
        .query_row([Named(model)], |row| row.try_into())
        .optional()
}
