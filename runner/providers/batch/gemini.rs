//! Gemini batches, with requests and results inline.

use serde_json::{Value, json};

use super::{BatchStatus, Leftovers, batch_reply, create, entry_failure, id_in};
use crate::providers::transport::{Call, KeyedProvider};
use crate::providers::wire::{self, items, string};
use crate::providers::{ModelRef, ProviderError, classify};

/// The gRPC status `INVALID_ARGUMENT`; batch entries fail with these instead of HTTP's.
const INVALID_ARGUMENT: u64 = 3;

pub(super) async fn submit(
    connection: &KeyedProvider<'_>,
    model: &ModelRef,
    label: &str,
    bodies: Vec<(&str, Value)>,
) -> Result<String, ProviderError> {
    let requests: Vec<Value> = bodies
        .into_iter()
        .map(|(id, body)| json!({"request": body, "metadata": {"key": id}}))
        .collect();
    let path = format!(
        "{}:batchGenerateContent",
        wire::gemini_model_path(&model.model)
    );
    let request = json!({"batch": {"displayName": label, "inputConfig": {"requests": {"requests": requests}}}});
    create(connection, Call::post(path, request), "name").await
}

pub(super) async fn poll(
    connection: &KeyedProvider<'_>,
    id: &str,
) -> Result<BatchStatus, ProviderError> {
    // An `error` here is the batch's failure, not the poll's.
    let operation =
        classify::parse_json(&connection.endpoint, &connection.text(Call::get(id)).await?)?;
    let state = operation["metadata"]["state"]
        .as_str()
        .ok_or_else(|| connection.missing("metadata.state"))?;
    let problem = match state.rsplit('_').next() {
        Some("SUCCEEDED") => None,
        Some(end @ ("FAILED" | "CANCELLED" | "EXPIRED")) => Some(classify::one_line(
            operation["error"]["message"]
                .as_str()
                .unwrap_or(&end.to_lowercase()),
            200,
        )),
        _ => return Ok(BatchStatus::Running),
    };
    let output = operation["metadata"]
        .get("output")
        .unwrap_or(&operation["response"]);
    let entries = items(&output["inlinedResponses"]["inlinedResponses"]);
    if problem.is_none()
        && (entries.is_empty()
            || entries
                .iter()
                .any(|entry| !entry["metadata"]["key"].is_string()))
    {
        return Err(connection.missing("inlinedResponses"));
    }
    let results = entries.iter().map(|entry| {
        let outcome = match entry.get("error") {
            Some(error) if error["code"] == INVALID_ARGUMENT => entry_failure(
                connection,
                &json!({"code": 400, "message": error["message"]}),
            ),
            Some(error) => entry_failure(connection, error),
            None => batch_reply(connection, &entry["response"]),
        };
        (string(&entry["metadata"]["key"]).to_owned(), outcome)
    });
    Ok(BatchStatus::Ended {
        results: results.collect(),
        problem,
        leftovers: Leftovers(vec![id.to_owned()]),
    })
}

pub(super) async fn find(
    connection: &KeyedProvider<'_>,
    label: &str,
) -> Result<Option<String>, ProviderError> {
    let is_ours = |operation: &Value| operation["metadata"]["displayName"] == label;
    let operations = connection.list("batches", "operations", is_ours).await?;
    operations
        .iter()
        .find(|operation| is_ours(operation))
        .map(|operation| id_in(connection, operation, "name"))
        .transpose()
}
