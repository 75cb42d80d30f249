//! The wire side of the three batch APIs.

use jiff::Timestamp;
use serde_json::{Value, json};
use vaultrun::providers::{BatchSearch, BatchStatus, Providers, Request, Tier};

use super::rig::{chat_body, local, model, provider};
use crate::support::{Response, Server, assert_has, assert_lacks};

/// Answers each path that starts with one of the routes, the first match winning.
fn routes(routes: Vec<(&'static str, String)>) -> Server {
    Server::start(move |request| {
        let asked = format!("{} {}", request.method, request.path);
        let found = routes.iter().find(|(route, _)| asked.starts_with(route));
        found.map_or(Response::json(404, json!({"error": asked})), |(_, body)| {
            Response::new(200, "application/json", body.clone())
        })
    })
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

async fn submit(providers: &Providers) -> String {
    let entries = ["a", "b"].map(|id| {
        (
            id.to_owned(),
            Request::plain(format!("Question {id}"), 32_000),
        )
    });
    providers
        .submit_batch(&model("local/m"), "label-1", &entries)
        .await
        .unwrap()
}

async fn find(providers: &Providers, label: &str, entry_ids: &[&str]) -> BatchSearch {
    let entry_ids: Vec<String> = entry_ids.iter().map(|id| id.to_string()).collect();
    let submitted: Timestamp = "2027-01-02T12:00:00Z".parse().unwrap();
    providers
        .find_batch(&model("local/m"), label, &entry_ids, submitted)
        .await
        .unwrap()
}

/// Each entry as `id: text`, or with whether it is worth sending again, sorted.
async fn results(providers: &Providers, id: &str) -> Option<Vec<String>> {
    let BatchStatus::Ended { results, .. } =
        providers.poll_batch(&model("local/m"), id).await.unwrap()
    else {
        return None;
    };
    let describe = results.into_iter().map(|(id, outcome)| match outcome {
        Ok(reply) => {
            assert_eq!(reply.tier, Tier::Batch);
            format!("{id}: {}", reply.text)
        }
        Err(error) => {
            assert!(!error.maybe_billed);
            format!("{id}: {}", if error.retryable { "again" } else { "final" })
        }
    });
    let mut described: Vec<String> = describe.collect();
    described.sort();
    Some(described)
}

#[tokio::test]
async fn openai_results_come_from_both_files_even_when_the_batch_expired() {
    let errors = [
        json!({"custom_id": "c", "response": null, "error": {"code": "batch_expired", "message": "expired"}}),
        json!({"custom_id": "a", "response": {"status_code": 400, "body": {"error": {"message": "bad"}}}}),
    ];
    let server = routes(vec![
        ("POST /files", json!({"id": "in"}).to_string()),
        ("POST /batches", json!({"id": "b1"}).to_string()),
        (
            "GET /batches/b0",
            json!({"status": "finalizing"}).to_string(),
        ),
        (
            "GET /batches/b1",
            json!({"status": "expired", "output_file_id": "out", "error_file_id": "err"})
                .to_string(),
        ),
        (
            "GET /files/out/content",
            lines(&[
                json!({"custom_id": "b", "response": {"status_code": 200, "body": chat_body("B")}}),
            ]),
        ),
        ("GET /files/err/content", lines(&errors)),
        (
            "GET /batches?after=b0",
            json!({"data": [{"id": "b1", "metadata": {"vaultrun": "label-1"}}]}).to_string(),
        ),
        (
            "GET /batches",
            json!({"data": [{"id": "b0", "metadata": null}], "has_more": true, "last_id": "b0"})
                .to_string(),
        ),
    ]);
    let providers = provider("local", &server.url(), json!({"flex": true}));

    assert_eq!(submit(&providers).await, "b1");
    let upload = server.received()[0].text();
    assert_has(
        &upload,
        r#"{"custom_id":"b","method":"POST","url":"/v1/chat/completions","body":{"model":"m""#,
    );
    assert_lacks(&upload, "flex");
    assert_lacks(&upload, "\"stream\"");
    assert_eq!(server.received()[1].json()["input_file_id"], "in");
    assert_eq!(results(&providers, "b0").await, None);
    assert_eq!(
        results(&providers, "b1").await.unwrap(),
        ["a: final", "b: B", "c: again"]
    );
    assert_eq!(
        find(&providers, "label-1", &[]).await,
        BatchSearch::Found("b1".into())
    );
    assert_eq!(find(&providers, "label-2", &[]).await, BatchSearch::Absent);
}

#[tokio::test]
async fn an_anthropic_batch_is_recognised_by_its_results() {
    let listed = |id, status, size: u32, at| json!({"id": id, "processing_status": status, "created_at": at, "request_counts": {"processing": size}});
    let list = json!({"data": [
        listed("running", "in_progress", 2, "2027-01-02T12:00:05Z"),
        listed("b1", "ended", 3, "2027-01-02T12:00:01Z"),
        listed("old", "in_progress", 3, "2027-01-01T00:00:00Z"),
    ]});
    let entries = [
        json!({"custom_id": "b", "result": {"type": "succeeded", "message": {"content": [{"type": "text", "text": "B"}]}}}),
        json!({"custom_id": "a", "result": {"type": "errored", "error": {"type": "error", "error": {"type": "invalid_request_error"}}}}),
        json!({"custom_id": "c", "result": {"type": "expired"}}),
    ];
    let server = routes(vec![
        ("POST /v1/messages/batches", json!({"id": "b1"}).to_string()),
        ("GET /v1/messages/batches/b1/results", lines(&entries)),
        (
            "GET /v1/messages/batches/b1",
            json!({"processing_status": "ended"}).to_string(),
        ),
        (
            "GET /v1/messages/batches/running",
            json!({"processing_status": "canceling"}).to_string(),
        ),
        ("GET /v1/messages/batches?", list.to_string()),
    ]);
    let providers = local("anthropic", &server);

    assert_eq!(submit(&providers).await, "b1");
    let entry = &server.received()[0].json()["requests"][1];
    assert_eq!(
        (
            &entry["custom_id"],
            &entry["params"]["max_tokens"],
            entry["params"].get("stream")
        ),
        (&json!("b"), &json!(32_000), None)
    );
    assert_eq!(results(&providers, "running").await, None);
    assert_eq!(
        results(&providers, "b1").await.unwrap(),
        ["a: final", "b: B", "c: again"]
    );
    assert_eq!(
        find(&providers, "", &["a", "b", "c"]).await,
        BatchSearch::Found("b1".into())
    );
    assert_eq!(
        find(&providers, "", &["x", "y"]).await,
        BatchSearch::Undecided
    );
    assert_eq!(
        find(&providers, "", &["x", "y", "z"]).await,
        BatchSearch::Absent
    );
}

#[tokio::test]
async fn gemini_results_are_matched_by_key() {
    let entries = json!([
        {"metadata": {"key": "b"}, "response": {"candidates": [{"content": {"parts": [{"text": "B"}]}, "finishReason": "STOP"}]}},
        {"metadata": {"key": "a"}, "error": {"code": 3, "message": "bad"}},
    ]);
    let done = json!({"metadata": {"state": "BATCH_STATE_SUCCEEDED", "output": {"inlinedResponses": {"inlinedResponses": entries}}}});
    let server = routes(vec![
        (
            "POST /v1beta/models/m:batchGenerateContent",
            json!({"name": "batches/b1"}).to_string(),
        ),
        (
            "GET /v1beta/batches/b0",
            json!({"metadata": {"state": "BATCH_STATE_PENDING"}}).to_string(),
        ),
        ("GET /v1beta/batches/b1", done.to_string()),
        (
            "GET /v1beta/batches/b2",
            json!({"metadata": {"state": "BATCH_STATE_FAILED"}, "error": {"message": "broke"}})
                .to_string(),
        ),
        (
            "GET /v1beta/batches?",
            json!({"operations": [{"name": "batches/b1", "metadata": {"displayName": "label-1"}}]})
                .to_string(),
        ),
    ]);
    let providers = local("gemini", &server);

    assert_eq!(submit(&providers).await, "batches/b1");
    assert_eq!(
        server.received()[0].json()["batch"]["inputConfig"]["requests"]["requests"][1]["metadata"]
            ["key"],
        "b"
    );
    assert_eq!(results(&providers, "batches/b0").await, None);
    assert_eq!(
        results(&providers, "batches/b1").await.unwrap(),
        ["a: final", "b: B"]
    );
    assert_eq!(results(&providers, "batches/b2").await, Some(Vec::new()));
    assert_eq!(
        find(&providers, "label-1", &[]).await,
        BatchSearch::Found("batches/b1".into())
    );
}

#[tokio::test]
async fn a_server_error_leaves_open_whether_the_batch_exists() {
    for (status, unknown) in [(500, true), (429, false)] {
        let server = Server::start(move |_| Response::json(status, json!({})));
        let entries = [("a".into(), Request::plain("Hello", 100))];
        let error = local("anthropic", &server)
            .submit_batch(&model("local/m"), "label", &entries)
            .await
            .unwrap_err();
        assert_eq!(error.maybe_billed, unknown);
    }
}
