//! OpenAI batches: a file of requests goes up, and files of results and errors come back.

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{
    BatchOutcome, BatchStatus, Leftovers, batch_reply, create, delete, entry_failure, id_in,
    json_lines,
};
use crate::providers::transport::{Call, KeyedProvider};
use crate::providers::wire::{self, string};
use crate::providers::{ModelRef, ProviderError, classify};

/// The uploaded file holds note text, so it should not outlive the batch by long.
const UPLOAD_LIFE_SECONDS: u32 = 3 * 24 * 3600;

pub(super) struct Upload {
    file: String,
    route: String,
}

pub(super) async fn upload(
    connection: &KeyedProvider<'_>,
    model: &ModelRef,
    bodies: Vec<(&str, Value)>,
) -> Result<Upload, ProviderError> {
    let route = format!("/v1/{}", wire::path(&connection.endpoint, model)?);
    let lines = bodies.into_iter().map(|(id, body)| {
        json!({"custom_id": id, "method": "POST", "url": route, "body": body}).to_string() + "\n"
    });
    let fields = vec![
        ("purpose", "batch".into()),
        ("expires_after[anchor]", "created_at".into()),
        ("expires_after[seconds]", UPLOAD_LIFE_SECONDS.to_string()),
    ];
    let call = Call::upload(
        "files",
        fields,
        "batch.jsonl",
        lines.collect::<String>().into(),
    );
    let file = create(connection, call, "id").await?;
    Ok(Upload { file, route })
}

pub(super) async fn submit(
    connection: &KeyedProvider<'_>,
    label: &str,
    upload: Upload,
) -> Result<String, ProviderError> {
    let request = json!({
        "input_file_id": upload.file,
        "endpoint": upload.route,
        "completion_window": "24h",
        "metadata": {"vaultrun": label},
    });
    let created = create(connection, Call::post("batches", request), "id").await;
    if matches!(&created, Err(error) if !error.maybe_billed && !error.is_outage()) {
        delete(connection, &[format!("files/{}", upload.file)]).await;
    }
    created
}

pub(super) async fn poll(
    connection: &KeyedProvider<'_>,
    id: &str,
) -> Result<BatchStatus, ProviderError> {
    let batch = connection.json(Call::get(format!("batches/{id}"))).await?;
    let problem = match batch["status"]
        .as_str()
        .ok_or_else(|| connection.missing("status"))?
    {
        "completed" => None,
        status @ ("failed" | "expired" | "cancelled") => {
            let cause = batch["errors"]["data"][0]["message"]
                .as_str()
                .unwrap_or(status);
            Some(classify::one_line(cause, 200))
        }
        _ => return Ok(BatchStatus::Running),
    };
    let files = ["input_file_id", "output_file_id", "error_file_id"].into_iter();
    let files = files.filter_map(|field| Some(format!("files/{}", batch[field].as_str()?)));
    let leftovers = Leftovers(files.collect());
    let error = &batch["errors"]["data"][0];
    if error["code"] == "token_limit_exceeded" && batch["output_file_id"].is_null() {
        let limit = queue_limit(string(&error["message"]));
        return Ok(BatchStatus::QueueFull { limit, leftovers });
    }
    let mut results = Vec::new();
    for file in [&batch["output_file_id"], &batch["error_file_id"]]
        .into_iter()
        .filter_map(Value::as_str)
    {
        let text = connection
            .text(Call::get(format!("files/{file}/content")))
            .await?;
        for line in json_lines(connection, &text)? {
            results.push((
                string(&line["custom_id"]).to_owned(),
                outcome(connection, &line),
            ));
        }
    }
    Ok(BatchStatus::Ended {
        results,
        problem,
        leftovers,
    })
}

/// From "Limit: 90,000 enqueued tokens".
fn queue_limit(message: &str) -> Option<u64> {
    let number = message.split_once("Limit: ")?.1.split(' ').next()?;
    number.replace(',', "").parse().ok()
}

fn outcome(connection: &KeyedProvider<'_>, line: &Value) -> BatchOutcome {
    let body = &line["response"]["body"];
    match line["response"]["status_code"]
        .as_u64()
        .and_then(|status| u16::try_from(status).ok())
    {
        Some(200) => batch_reply(connection, body),
        Some(status) => Err(classify::failure(
            &connection.endpoint,
            status,
            &HeaderMap::new(),
            &body.to_string(),
        )),
        None => entry_failure(connection, &line["error"]),
    }
}

pub(super) async fn find(
    connection: &KeyedProvider<'_>,
    label: &str,
    since: Timestamp,
) -> Result<Option<String>, ProviderError> {
    let is_ours = |batch: &Value| batch["metadata"]["vaultrun"] == label;
    // The newest come first.
    let is_older = |batch: &Value| {
        batch["created_at"]
            .as_i64()
            .is_some_and(|at| at < since.as_second())
    };
    let batches = connection
        .list("batches", "data", |batch| is_ours(batch) || is_older(batch))
        .await?;
    batches
        .iter()
        .find(|batch| is_ours(batch))
        .map(|batch| id_in(connection, batch, "id"))
        .transpose()
}
