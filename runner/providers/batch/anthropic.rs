//! Anthropic Message Batches. They carry no label, so a lost one is known only by its results.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    BatchSearch, BatchStatus, Leftovers, batch_reply, create, entry_failure, id_in, json_lines,
};
use crate::providers::ProviderError;
use crate::providers::transport::{Call, KeyedProvider};
use crate::providers::wire::{count, string};

const BATCHES: &str = "messages/batches";

pub(super) async fn submit(
    connection: &KeyedProvider<'_>,
    bodies: Vec<(&str, Value)>,
) -> Result<String, ProviderError> {
    let requests: Vec<Value> = bodies
        .into_iter()
        .map(|(id, body)| json!({"custom_id": id, "params": body}))
        .collect();
    create(
        connection,
        Call::post(BATCHES, json!({"requests": requests})),
        "id",
    )
    .await
}

pub(super) async fn poll(
    connection: &KeyedProvider<'_>,
    id: &str,
) -> Result<BatchStatus, ProviderError> {
    let batch = connection
        .json(Call::get(format!("{BATCHES}/{id}")))
        .await?;
    if batch["processing_status"]
        .as_str()
        .ok_or_else(|| connection.missing("processing_status"))?
        != "ended"
    {
        return Ok(BatchStatus::Running);
    }
    let lines = result_lines(connection, id).await?;
    let results = lines.iter().map(|line| {
        let result = &line["result"];
        let outcome = match string(&result["type"]) {
            "succeeded" => batch_reply(connection, &result["message"]),
            "errored" => entry_failure(
                connection,
                result["error"].get("error").unwrap_or(&result["error"]),
            ),
            other => entry_failure(
                connection,
                &format!("the batch entry was {other} before it ran").into(),
            ),
        };
        (string(&line["custom_id"]).to_owned(), outcome)
    });
    Ok(BatchStatus::Ended {
        results: results.collect(),
        problem: None,
        leftovers: Leftovers(vec![format!("{BATCHES}/{id}")]),
    })
}

/// The key goes only to the configured address, so the batch's own `results_url` is not followed.
async fn result_lines(
    connection: &KeyedProvider<'_>,
    id: &str,
) -> Result<Vec<Value>, ProviderError> {
    json_lines(
        connection,
        &connection
            .text(Call::get(format!("{BATCHES}/{id}/results")))
            .await?,
    )
}

pub(super) async fn find(
    connection: &KeyedProvider<'_>,
    entry_ids: &[String],
    since: Timestamp,
) -> Result<BatchSearch, ProviderError> {
    let is_older = |batch: &Value| {
        string(&batch["created_at"])
            .parse::<Timestamp>()
            .is_ok_and(|at| at < since)
    };
    let size = |batch: &Value| {
        batch["request_counts"]
            .as_object()
            .map(|counts| counts.values().map(count).sum::<u64>())
    };
    let mut search = BatchSearch::Absent;
    for batch in connection.list(BATCHES, "data", is_older).await? {
        if is_older(&batch) || size(&batch).is_some_and(|size| size != entry_ids.len() as u64) {
            continue;
        }
        if batch["processing_status"] != "ended" {
            search = BatchSearch::Undecided;
            continue;
        }
        let id = id_in(connection, &batch, "id")?;
        let lines = result_lines(connection, &id).await?;
        if lines
            .first()
            .is_some_and(|line| entry_ids.iter().any(|entry| line["custom_id"] == **entry))
        {
            return Ok(BatchSearch::Found(id));
        }
    }
    Ok(search)
}
