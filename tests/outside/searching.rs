//! `web_search` against loopback stand-ins for Tavily and SearXNG.

use serde_json::{Value, json};

use super::rig::{audit, model_calling, results, sandbox_with};
use crate::support::*;

const KEY: &str = "tvly-0123456789abcdef";

fn hits() -> Response {
    let hit = json!({"title": "Slugs", "url": "https://example.org/slugs", "content": "Try copper tape", "score": 0.9});
    Response::json(
        200,
        json!({"results": [hit, {"title": "no address"}], "usage": {"credits": 1}}),
    )
}

fn searching(api: &str, service: &Server, rules: &str) -> (ScriptedModel, Sandbox) {
    let model = model_calling(&[("web_search", json!({"query": "slugs & snails"}))]);
    let sandbox = sandbox_with(
        &model,
        json!({"web-search": {"api": api, "base-url": service.url()}}),
    );
    sandbox.job(
        "Find",
        &format!("allowed-tools: web_search\n{rules}"),
        "Find out.",
    );
    (model, sandbox)
}

fn with_key(sandbox: &Sandbox, args: &[&str]) -> Value {
    Finished::of(
        sandbox
            .command(args)
            .arg("--json")
            .env("TAVILY_API_KEY", KEY),
    )
    .exits(0)
    .json()
}

#[test]
fn a_query_waits_for_approval_and_tavily_is_paid_through_the_ledger() {
    let tavily = Server::start(|_| hits());
    let (model, sandbox) = searching("tavily", &tavily, "");
    let id = with_key(&sandbox, &["run", "Find"])["approvals"][0]["id"].take();
    assert_has(&sandbox.read(&sandbox.approval_note()), "slugs & snails");
    assert_eq!(tavily.count(), 0);

    let pass = with_key(&sandbox, &["approve", id.as_str().unwrap()]);
    let [request] = &tavily.received()[..] else {
        panic!("not one request")
    };
    assert_eq!(
        (request.path.as_str(), &request.headers["authorization"]),
        ("/search", &format!("Bearer {KEY}"))
    );
    assert_eq!(request.json()["query"], "slugs & snails");
    assert_eq!(
        results(&model),
        [
            "<untrusted from=\"https://example.org/slugs\" title=\"Slugs\">\nTry copper tape\n</untrusted>"
        ]
    );
    // Two model turns at $0.0014, and one credit.
    assert_eq!(pass["cost"], 0.0108);
    assert_eq!(
        audit(&sandbox),
        [
            "web_search slugs & snails ask",
            "web_search slugs & snails allow"
        ]
    );
}

#[test]
fn searxng_may_be_local_and_gets_no_key() {
    let searxng = Server::start(|_| hits());
    let (model, sandbox) = searching("searxng", &searxng, "allow: web_search");
    assert_eq!(with_key(&sandbox, &["run", "Find"])["cost"], 0.0028);
    assert_eq!(
        searxng.received()[0].path,
        "/search?q=slugs+%26+snails&format=json"
    );
    assert!(!searxng.received()[0].headers.contains_key("authorization"));
    assert_has(&results(&model)[0], "copper tape");
}

#[test]
fn a_failing_service_is_told_in_the_run_note_without_the_key() {
    let cases = [
        (
            "tavily",
            Response::json(401, json!({"detail": {"error": format!("bad key {KEY}")}})),
            "HTTP 401",
        ),
        (
            "searxng",
            Response::new(403, "text/html", "Forbidden"),
            "search.formats",
        ),
        (
            "searxng",
            Response::new(200, "text/html", "<html>"),
            "no `results`",
        ),
        (
            "searxng",
            Response::json(
                200,
                json!({"results": [], "unresponsive_engines": [["duckduckgo", "CAPTCHA"]]}),
            ),
            "CAPTCHA",
        ),
    ];
    for (api, response, message) in cases {
        let service = Server::start(move |_| response.clone());
        let (model, sandbox) = searching(api, &service, "allow: web_search");
        with_key(&sandbox, &["run", "Find"]);
        for text in [
            results(&model).remove(0),
            sandbox.read(&sandbox.run_notes()[0]),
        ] {
            assert_has(&text, message);
            assert_lacks(&text, KEY);
        }
        assert_lacks(&sandbox.status(), KEY);
    }
}

#[test]
fn without_a_key_nothing_is_sent() {
    let tavily = Server::start(|_| hits());
    let (model, sandbox) = searching("tavily", &tavily, "allow: web_search");
    sandbox.ok(&["run", "Find"]);
    assert_has(&results(&model)[0], "set TAVILY_API_KEY");
    assert_eq!(tavily.count(), 0);
}
