//! Goes on after a failure that a stored record was to blame for.

use std::sync::Arc;

use super::ServiceError;
use crate::due::tables;
use crate::run::Runner;
use crate::{catalog, changes, gateway, passes};

/// Passes the error on, unless there were records to set aside. Then the caller may try again.
pub(super) async fn recover(runner: &Arc<Runner>, error: ServiceError) -> Result<(), ServiceError> {
    let (store, mut found_any) = (runner.store.clone(), false);
    let set_aside = move || {
        for columns in [
            passes::RECORD_COLUMNS,
            tables::RECORD_COLUMNS,
            changes::RECORD_COLUMNS,
            gateway::RECORD_COLUMNS,
            catalog::RECORD_COLUMNS,
        ] {
            found_any |= matches!(store.set_aside_unreadable(columns), Ok(true));
        }
        found_any
    };
    if error.may_be_announced() && tokio::task::spawn_blocking(set_aside).await? {
        return Ok(());
    }
    Err(error)
}
