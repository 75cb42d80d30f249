//! Which price applies, and what the ledger makes of it.

use serde_json::json;
use vaultrun::gateway::{CostBasis, Money, PriceSource, Purchase};
use vaultrun::providers::{Effort, Request, Tier};

use super::rig::*;
use crate::support::{Response, Sandbox, Server, assert_has};

#[tokio::test]
async fn every_kind_of_token_has_its_own_price_and_column() {
    let server = Server::start(|_| {
        Response::json(
            200,
            completion(json!({
                "prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
                "completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 20},
            })),
        )
    });
    let gateway = Rig::new(&server)
        .with("prices: {local/m: {input: 2, output: 10, cache-read: 0.2, cache-write: 2.5}}");
    let gateway = gateway.open();
    let answer = ask(&gateway, "local/m").await.unwrap();
    // 300 × 2 + 600 × 0.2 + 100 × 2.5 + 50 × 10
    assert_eq!((answer.cost, answer.estimated), (dollars("0.00147"), false));
    let row = &gateway.entries(gateway.today().unwrap()).unwrap()[0];
    assert_eq!(
        [
            row.input,
            row.cache_read,
            row.cache_write,
            row.output,
            row.reasoning
        ],
        [300, 600, 100, 50, 20]
    );
    assert_eq!(
        (row.basis, row.kind, row.tier),
        (CostBasis::Computed, Purchase::Chat, Tier::Standard)
    );
    assert_eq!(
        gateway.month(row.day).unwrap().saved.caching,
        dollars("0.00103")
    );
}

#[tokio::test]
async fn a_reported_cost_wins() {
    let server = Server::start(|_| {
        Response::json(
            200,
            completion(json!({"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.00042})),
        )
    });
    let rig = Rig::new(&server).with("prices: {openrouter: {input: 1, output: 4}}");
    assert_eq!(
        ask(&rig.open(), "openrouter/some/model")
            .await
            .unwrap()
            .cost,
        dollars("0.00042")
    );
}

#[tokio::test]
async fn a_reply_without_a_count_costs_its_worst_case() {
    for usage in [
        json!(null),
        json!({"prompt_tokens": 0, "completion_tokens": 0}),
    ] {
        let server = Server::start(move |_| Response::json(200, completion(usage.clone())));
        let rig = Rig::new(&server);
        let answer = ask(&rig.open(), "local/m").await.unwrap();
        assert!(
            answer.estimated && answer.cost > dollars("0.005"),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn absurd_counts_stop_spending_without_breaking_the_ledger() {
    let server = Server::start(|_| using(u64::MAX / 2, u64::MAX / 2));
    let rig = Rig::new(&server);
    let gateway = rig.open();
    ask(&gateway, "local/m").await.unwrap();
    waiting(ask(&gateway, "local/m").await);
    assert!(month_cost(&gateway) > dollars("20"));
}

#[tokio::test]
async fn an_unknown_model_is_an_estimate_until_it_gets_a_price() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let answer = ask(&rig.open(), "local/new").await.unwrap();
    assert_eq!((answer.cost, answer.estimated), (dollars("0.008"), true));
    let warnings = rig.open().standing(rig.now()).unwrap().warnings();
    assert_has(
        warnings[0].fix.as_ref().unwrap(),
        "`local/new: {input: 1.00, output: 4.00}`",
    );

    let rig = rig.with("prices: {local/new: {input: 0}}");
    assert!(
        ask(&rig.open(), "local/new").await.unwrap().estimated,
        "half a price is no price"
    );
    let rig = rig.with("prices: {local/new: {input: 0, output: 0}}");
    assert_eq!(rig.open().standing(rig.now()).unwrap().warnings(), []);
}

#[tokio::test]
async fn an_unknown_models_first_request_fits_the_default_caps_at_every_effort() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    for profile in Effort::ALL.map(Effort::profile) {
        let request = Request::plain("x".repeat(8_000 + profile.page), profile.max_output);
        rig.open()
            .chat(&payer("Job"), &[model("local/new")], &request)
            .await
            .unwrap();
    }
    assert!(
        server
            .received()
            .iter()
            .all(|request| output_limit(request) >= 4_096)
    );
}

#[test]
fn prices_are_found_by_provider_alias_date_and_address() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let source = |rig: &Rig, name| rig.open().tariff(&model(name), Purchase::Chat).source;
    for name in [
        "openai/GPT-5.2-20251211",
        "anthropic/claude-sonnet-4-5-20250929",
        "gemini/models/gemini-2.5-flash",
        "openrouter/openai/gpt-4o-mini",
    ] {
        assert_eq!(source(&rig, name), PriceSource::Catalogue, "{name}");
    }
    assert_eq!(source(&rig, "ollama/qwen3"), PriceSource::Local);
    assert_eq!(
        source(&rig, "ollama/gpt-oss:120b-cloud"),
        PriceSource::Unknown
    );
    assert_eq!(
        source(&rig, "openrouter/some/model:free"),
        PriceSource::FreeTier
    );
    assert_eq!(source(&rig, "local/gpt-5.2"), PriceSource::Unknown);
    // Only looked up: no request is made.
    let rig = rig.with("providers: {fast: {base-url: 'https://api.groq.com/openai/v1'}}");
    assert_eq!(
        source(&rig, "fast/llama-3.3-70b-versatile"),
        PriceSource::Catalogue
    );
}

#[test]
fn a_refreshed_catalogue_reaches_running_processes_and_a_bad_one_changes_nothing() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    rig.set_clock("2040-01-01T00:00:00Z");
    let (running, command) = (rig.open(), rig.open());
    let input = || {
        running
            .tariff(&model("openai/gpt-next"), Purchase::Chat)
            .rates(rig.now(), Tier::Standard, 0)
            .input
    };
    assert_eq!(input(), dollars("5"));

    let feed = json!({"units": {}, "providers": [{"id": "openai", "api_pattern": "x", "models": [
        {"id": "odd", "match": {"sounds_like": "odd"}, "prices": {}},
        {"id": "gpt-next", "match": {"starts_with": "gpt-next"}, "prices": [
            {"prices": {"input_mtok": 9}},
            {"constraint": {"start_date": "2039-01-01"}, "prices": {"input_mtok": 0.07}},
        ]},
    ]}]});
    assert_eq!(
        command
            .refresh_catalogue(feed.to_string().as_bytes(), "feed.json")
            .unwrap()
            .models,
        1
    );
    assert_eq!(input(), Money::from_cents(7));
    for bad in ["<html>", "[]", r#"{"providers": 3}"#] {
        assert_has(
            &command
                .refresh_catalogue(bad.as_bytes(), "bad.json")
                .unwrap_err()
                .to_string(),
            "bad.json",
        );
    }
    assert_eq!(input(), Money::from_cents(7));
}

#[tokio::test]
async fn a_free_model_that_charges_is_stopped_by_the_cap() {
    let server = Server::start(|_| {
        Response::json(
            200,
            completion(json!({"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.3})),
        )
    });
    let rig = Rig::new(&server).with("{prices: {local: {input: 0, output: 0}}, budget: {day: 1}}");
    let gateway = rig.open();
    for _ in 0..3 {
        ask(&gateway, "local/m").await.unwrap();
    }
    waiting(ask(&gateway, "local/m").await);
    assert_eq!(month_cost(&gateway), dollars("0.9"));
}

#[test]
fn a_price_or_quota_without_its_provider_is_refused() {
    for yaml in [
        "prices: {gpt-5-mini: {input: 1, output: 4}}",
        "quotas: {gemini-2.5-flash: {requests-per-day: 5}}",
    ] {
        let sandbox = Sandbox::new();
        assert_has(
            &sandbox.configure(yaml).run(&["check"]).stderr,
            "there is no provider named",
        );
    }
    Sandbox::new()
        .configure("prices: {tavily: {request: 0.005}, OpenAI: {input: 1, output: 4}}")
        .ok(&["check"]);
}
