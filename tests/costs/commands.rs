//! `vaultrun cost` and `vaultrun models`

use serde_json::json;

use super::rig::usual;
use crate::support::{Finished, Response, Sandbox, Server, assert_has, assert_lacks};

fn openrouter() -> Server {
    Server::start(|_| {
        Response::json(
            200,
            json!({"data": [
                {"id": "maker/large", "context_length": 200000, "pricing": {"prompt": "0.000003", "completion": "0.000015"}, "supported_parameters": ["tools"]},
                {"id": "maker/small:free", "pricing": {"prompt": "0", "completion": "0"}, "supported_parameters": []},
                {"id": "maker/router\u{1b}[2J", "pricing": {"prompt": "-1", "completion": "-1"}},
            ]}),
        )
    })
}

fn with_provider(name: &str, server: &Server) -> Sandbox {
    let sandbox = Sandbox::new();
    let key = sandbox.root().join("key");
    std::fs::write(&key, "test-key-0123456789").unwrap();
    sandbox.configure(
        &json!({"providers": {name: {"base-url": server.url(), "key-file": key}}}).to_string(),
    );
    sandbox
}

#[test]
fn cost_exports_four_formats() {
    let (server, sandbox) = (Server::start(usual), Sandbox::new());
    sandbox.use_model(&server).ok(&["doctor", "--ask"]);
    let export = |format| sandbox.ok(&["cost", "--format", format]).stdout;
    assert_has(&sandbox.ok(&["cost"]).stdout, "$0.0014 spent");
    assert_has(
        &export("markdown"),
        "| local/scripted | 1000 | 100 | $0.0014 |",
    );
    assert_has(
        &export("csv"),
        ",local,scripted,chat,standard,1000,0,0,100,0,0,0,0.0014,computed,",
    );
    assert!(export("html").starts_with("<!doctype html>"));
    assert_eq!(export("json"), sandbox.ok(&["cost", "--json"]).stdout);
    assert_eq!(sandbox.json(&["cost"])["total"]["cost"], 0.0014);

    assert_eq!(
        sandbox.json(&["cost", "--month", "2020-02"])["total"]["cost"],
        0.0
    );
    assert_has(
        &sandbox.run(&["cost", "--month", "2020-13"]).exits(2).stderr,
        "such as 2027-01",
    );
}

#[test]
fn models_shows_prices_capabilities_and_free_tiers() {
    let server = openrouter();
    let sandbox = with_provider("openrouter", &server);
    let text = sandbox.ok(&["models"]).stdout;
    let row = |name| {
        text.lines()
            .find(|line| line.contains(name))
            .unwrap()
            .split_whitespace()
            .skip(1)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(row("large"), "$3.00 $15.00 200000 tools");
    assert_eq!(
        row("small"),
        "$0.00 $0.00 ? no tools, free, 50 of 50 requests left today; resets at 00:00 UTC"
    );
    assert_eq!(row("router["), "? ? ?");
    assert_lacks(&text, "\u{1b}");
    let free = sandbox.json(&["models", "--free"]);
    assert_eq!(
        (free.as_array().unwrap().len(), &free[0]["model"]),
        (1, &json!("openrouter/maker/small:free"))
    );
}

#[test]
fn models_needs_no_vault_and_contacts_nothing_unnamed() {
    let server = openrouter();
    let sandbox = with_provider("openrouter", &server);
    let mut command = sandbox.command(&["models", "openrouter"]);
    assert_has(
        &Finished::of(
            command
                .env_remove("VAULTRUN_VAULT")
                .env_remove("VAULTRUN_STATE"),
        )
        .exits(0)
        .stdout,
        "maker/large",
    );
    assert_has(
        &Sandbox::new().run(&["models"]).exits(2).stderr,
        "no provider is set up",
    );
    assert_has(&sandbox.run(&["models", "opnai"]).exits(2).stderr, "opnai");
}

#[test]
fn refreshed_prices_are_used_and_a_failed_refresh_keeps_them() {
    let server = Server::start(|request| match request.path.as_str() {
        "/feed" => Response::json(
            200,
            json!([{"id": "deepseek", "api_pattern": "x", "models": [
                {"id": "next", "match": {"equals": "next"}, "prices": {"input_mtok": 0.25, "output_mtok": 1}},
            ]}]),
        ),
        "/models" => Response::json(200, json!({"data": [{"id": "next"}]})),
        _ => Response::new(503, "text/html", "<h1>Down</h1>"),
    });
    let sandbox = with_provider("deepseek", &server);
    let input = || sandbox.json(&["models"])[0]["input"].clone();
    assert_eq!(input(), json!(null));
    sandbox.ok(&[
        "models",
        "--refresh-prices",
        &format!("{}/feed", server.url()),
    ]);
    assert_eq!(input(), 0.25);
    for source in [
        format!("{}/down", server.url()),
        "absent.json".into(),
        "config.yaml".into(),
    ] {
        assert_has(
            &sandbox
                .run(&["models", "--refresh-prices", &source])
                .exits(1)
                .stderr,
            "unchanged",
        );
    }
    assert_eq!(input(), 0.25);
}
