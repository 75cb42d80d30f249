//! A gateway on a throwaway store, with a clock that the test sets and a loopback provider.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use tempfile::TempDir;
use vaultrun::gateway::{Answer, Gateway, GatewayError, Money, Payer, Settings, Wait};
use vaultrun::providers::{ModelRef, Request};
use vaultrun::store::Store;

use crate::support::{Received, Response, Server};

pub const NOON: &str = "2027-01-15T12:00:00Z";

pub struct Rig {
    pub dir: TempDir,
    clock: Arc<Mutex<Timestamp>>,
    config: serde_yaml::Mapping,
    url: String,
}

impl Rig {
    /// `local/m` costs $1 in and $4 out. The built-in providers lead to `server` too.
    pub fn new(server: &Server) -> Self {
        let dir = TempDir::new().unwrap();
        let key = dir.path().join("key");
        std::fs::write(&key, "test-key-0123456789").unwrap();
        let names = [
            "local",
            "openai",
            "anthropic",
            "gemini",
            "openrouter",
            "nvidia",
            "deepseek",
            "ollama",
        ];
        let providers: Value = names
            .map(|name| {
                (
                    name,
                    json!({"base-url": format!("{}/v1", server.url()), "key-file": key}),
                )
            })
            .into_iter()
            .collect();
        let config =
            json!({"providers": providers, "prices": {"local/m": {"input": 1, "output": 4}}});
        Self {
            dir,
            clock: Arc::new(Mutex::new(at(NOON))),
            config: serde_yaml::from_str(&config.to_string()).unwrap(),
            url: server.url(),
        }
    }

    /// Replaces top-level keys. `URL` stands for the server's address.
    pub fn with(mut self, yaml: &str) -> Self {
        self.config.extend(
            serde_yaml::from_str::<serde_yaml::Mapping>(&yaml.replace("URL", &self.url)).unwrap(),
        );
        self
    }

    /// As a new process would open it.
    pub fn open(&self) -> Gateway {
        let settings = Settings {
            providers: self.table("providers"),
            prices: self.table("prices"),
            quotas: self.table("quotas"),
            budget: self.table("budget"),
            timezone: self
                .table::<Option<String>>("timezone")
                .map_or(TimeZone::UTC, |name| TimeZone::get(&name).unwrap()),
        };
        let clock = self.clock.clone();
        Gateway::open(
            self.store(),
            settings,
            vaultrun::vault::Clock::new(move || *clock.lock().unwrap()),
        )
        .unwrap()
    }

    /// Time really passes, and a new process starts.
    pub fn open_at(&self, instant: &str) -> Gateway {
        self.set_clock(instant);
        self.open()
    }

    pub fn store(&self) -> Store {
        Store::open(self.dir.path().join("state")).unwrap()
    }

    pub fn set_clock(&self, instant: &str) {
        *self.clock.lock().unwrap() = at(instant);
    }

    pub fn now(&self) -> Timestamp {
        *self.clock.lock().unwrap()
    }

    fn table<T: serde::de::DeserializeOwned + Default>(&self, key: &str) -> T {
        self.config.get(key).map_or_else(T::default, |value| {
            serde_yaml::from_value(value.clone()).unwrap()
        })
    }
}

pub fn at(instant: &str) -> Timestamp {
    instant.parse().unwrap()
}

pub fn dollars(amount: &str) -> Money {
    amount.parse().unwrap()
}

pub fn model(name: &str) -> ModelRef {
    name.parse().unwrap()
}

/// A new run of `job`, with no cap of its own.
pub fn payer(job: &str) -> Payer {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    Payer {
        run: format!("run-{}", RUNS.fetch_add(1, Ordering::Relaxed)),
        job: job.into(),
        cap: Money::MAX,
    }
}

/// Long enough for the 1,000 tokens that `usual` reports, with room for 1,000 in reply.
pub fn question() -> Request {
    Request::plain("word ".repeat(200), 1_000)
}

pub async fn ask(gateway: &Gateway, name: &str) -> Result<Answer, GatewayError> {
    gateway
        .chat(&payer("Job"), &[model(name)], &question())
        .await
}

pub fn completion(usage: Value) -> Value {
    json!({"choices": [{"message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}], "usage": usage})
}

pub fn using(input: u64, output: u64) -> Response {
    Response::json(
        200,
        completion(json!({"prompt_tokens": input, "completion_tokens": output})),
    )
}

/// $0.0014 on `local/m`.
pub fn usual(_: &Received) -> Response {
    using(1_000, 100)
}

pub fn error(status: u16, code: &str) -> Response {
    Response::json(
        status,
        json!({"error": {"message": format!("scripted {code}"), "type": code, "code": code}}),
    )
}

pub fn output_limit(request: &Received) -> u64 {
    request.json()["max_tokens"].as_u64().unwrap()
}

pub fn month_cost(gateway: &Gateway) -> Money {
    gateway.month(gateway.today().unwrap()).unwrap().total.cost
}

#[track_caller]
pub fn waiting<T: std::fmt::Debug>(result: Result<T, GatewayError>) -> (Wait, Timestamp, String) {
    match result {
        Err(GatewayError::Waiting { cause, until, why }) => (cause, until, why),
        other => panic!("expected to wait, got {other:?}"),
    }
}
