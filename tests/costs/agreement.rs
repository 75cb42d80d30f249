//! Our costs against those of the genai-prices package.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use vaultrun::gateway::{Money, PriceSource, Purchase};
use vaultrun::providers::{Api, Endpoint, ModelRef, Tier, Usage, wire};

use super::rig::*;
use crate::support::{Finished, Server, outside_data};

/// Our name for each provider, and the catalogue's.
const SELLERS: [(&str, &str); 5] = [
    ("openai", "openai"),
    ("anthropic", "anthropic"),
    ("gemini", "google"),
    ("deepseek", "deepseek"),
    ("openrouter", "openrouter"),
];
/// Before and after price changes, and in and out of DeepSeek's dear hours.
const INSTANTS: [&str; 3] = ["2026-08-01T12:00:00Z", "2027-01-15T02:00:00Z", NOON];

fn python(script: &str, arguments: &[&std::path::Path]) -> String {
    let python =
        std::env::var("VAULTRUN_TEST_GENAI_PRICES").expect("VAULTRUN_TEST_GENAI_PRICES is set");
    Finished::of(
        Command::new(python)
            .arg(format!("{}/{script}", env!("CARGO_MANIFEST_DIR")))
            .args(arguments),
    )
    .exits(0)
    .stdout
}

/// Asserts that each cost is the package's, to the billionth that we round up by, and that we
/// price the same models. Gives how many were priced.
fn compare(rig: &Rig, cases: &[(Value, Option<Money>)]) -> usize {
    let file = rig.dir.path().join("cases.jsonl");
    fs::write(
        &file,
        cases
            .iter()
            .map(|(case, _)| format!("{case}\n"))
            .collect::<String>(),
    )
    .unwrap();
    let output = python("tests/costs/reference_prices.py", &[&file]);
    let theirs: Vec<Option<Money>> = output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(theirs.len(), cases.len());
    let differing: Vec<String> = (cases.iter().zip(&theirs))
        .filter(|((_, ours), theirs)| match (ours, theirs) {
            (Some(ours), Some(theirs)) => ours.nanos().abs_diff(theirs.nanos()) > 1,
            _ => ours != *theirs,
        })
        .map(|((case, ours), theirs)| format!("{ours:?}, not {theirs:?}: {case}"))
        .collect();
    assert!(
        differing.is_empty(),
        "{} differ, such as {:#?}",
        differing.len(),
        &differing[..differing.len().min(8)]
    );
    theirs.iter().flatten().count()
}

fn successful_exchanges(provider: &str) -> Vec<Value> {
    let text =
        fs::read_to_string(outside_data("provider-traffic").join(format!("{provider}.jsonl")))
            .unwrap();
    let recordings = text
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let exchanges =
        recordings.flat_map(|recording| recording["exchanges"].as_array().unwrap().clone());
    exchanges
        .filter(|exchange| exchange["status"] == 200 && exchange["method"] == "POST")
        .collect()
}

fn context(tier: Tier) -> Value {
    match tier {
        Tier::Standard => Value::Null,
        Tier::Batch => json!({"processing": "batch"}),
        tier => json!({"service_tier": tier}),
    }
}

#[test]
#[ignore = "needs the outside data and the genai-prices package"]
fn recorded_usage_costs_what_the_package_says() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let (gateway, mut cases) = (rig.open(), Vec::new());
    for (provider, seller) in SELLERS {
        for exchange in successful_exchanges(provider) {
            let response = &exchange["response"];
            let (api, flavor) = match exchange["path"]
                .as_str()
                .unwrap()
                .rsplit(['/', ':'])
                .next()
                .unwrap()
            {
                "completions" => (Api::OpenaiChat, "chat"),
                "responses" => (Api::OpenaiResponses, "responses"),
                "messages" => (Api::Anthropic, "default"),
                "generateContent" => (Api::Gemini, "default"),
                "embeddings" => {
                    let (name, input) = (
                        response["model"].as_str().unwrap(),
                        response["usage"]["prompt_tokens"].as_u64().unwrap(),
                    );
                    let tariff =
                        gateway.tariff(&ModelRef::new(provider, name), Purchase::Embedding);
                    for instant in INSTANTS {
                        let cost = tariff
                            .rates(at(instant), Tier::Standard, input)
                            .cost(&Usage {
                                input,
                                ..Usage::default()
                            });
                        let case = json!({"seller": seller, "model": name, "usage": {"input_tokens": input}, "at": instant, "context": null});
                        cases.push((case, (!tariff.is_guess()).then_some(cost)));
                    }
                    continue;
                }
                // Gemini's embeddings come without usage.
                _ => continue,
            };
            let endpoint = Endpoint {
                api,
                ..gateway.providers().endpoint(provider).unwrap()
            };
            let reply = wire::reply(&endpoint, &response.to_string()).unwrap();
            let served = ModelRef::new(provider, reply.served_by.clone().unwrap());
            let kept: Value = (["model", "modelVersion", "usage", "usageMetadata"].into_iter())
                .filter_map(|key| Some((key, response.get(key)?.clone())))
                .collect();
            for instant in INSTANTS {
                let case = json!({"seller": seller, "flavor": flavor, "response": kept, "at": instant, "context": context(reply.tier)});
                let tariff = gateway.tariff(&served, Purchase::Chat);
                let price = |usage: Usage| {
                    tariff
                        .rates(at(instant), reply.tier, usage.prompt())
                        .cost(&usage)
                };
                cases.push((case, reply.usage.filter(|_| !tariff.is_guess()).map(price)));
            }
        }
    }
    let priced = compare(&rig, &cases) / INSTANTS.len();
    println!(
        "{priced} of {} usage blocks are priced",
        cases.len() / INSTANTS.len()
    );
    assert!(priced > 850);
}

#[test]
#[ignore = "needs the genai-prices package"]
fn every_listed_model_costs_what_the_package_says() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let feed: Value =
        serde_json::from_str(&python("runner/gateway/prices/export_feed.py", &[])).unwrap();
    let (gateway, mut random, mut cases) = (rig.open(), fastrand::Rng::with_seed(5), Vec::new());
    for (provider, seller) in SELLERS {
        let listed = feed["providers"]
            .as_array()
            .unwrap()
            .iter()
            .find(|listed| listed["id"] == seller)
            .unwrap();
        for entry in listed["models"].as_array().unwrap() {
            let name = entry["id"].as_str().unwrap();
            let tariff = gateway.tariff(&ModelRef::new(provider, name), Purchase::Chat);
            let variants = entry["price_variants"]
                .as_array()
                .cloned()
                .unwrap_or_default();
            let is_listed = |tier: &Tier| {
                variants
                    .iter()
                    .any(|variant| variant["when"] == context(*tier))
            };
            let tiers = [Tier::Batch, Tier::Flex, Tier::Priority]
                .into_iter()
                .filter(is_listed)
                .map(|tier| (tier, NOON));
            for (tier, instant) in INSTANTS
                .map(|instant| (Tier::Standard, instant))
                .into_iter()
                .chain(tiers)
            {
                let [input, cache_read, short, long, text, reasoning] =
                    [(); 6].map(|()| random.u64(..120_000));
                let usage = Usage {
                    input,
                    cache_read,
                    cache_write: short + long,
                    cache_write_long: long,
                    output: text + reasoning,
                    reasoning,
                    ..Usage::default()
                };
                let counts = json!({
                    "input_tokens": usage.prompt(), "cache_read_tokens": cache_read, "cache_write_tokens": usage.cache_write,
                    "cache_write_5m_tokens": short, "cache_write_1h_tokens": long,
                    "output_tokens": usage.output, "output_reasoning_tokens": reasoning,
                });
                let cost = tariff.rates(at(instant), tier, usage.prompt()).cost(&usage);
                if tariff.source != PriceSource::FreeTier {
                    let case = json!({"seller": seller, "model": name, "usage": counts, "at": instant, "context": context(tier)});
                    cases.push((case, (!tariff.is_guess()).then_some(cost)));
                }
            }
        }
    }
    let priced = compare(&rig, &cases);
    println!("{priced} of {} cases are priced", cases.len());
    assert!(priced > 3_000);
}

#[test]
#[ignore = "needs the genai-prices package"]
fn the_shipped_catalogue_is_the_packages() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let feed = python("runner/gateway/prices/export_feed.py", &[]);
    rig.open()
        .refresh_catalogue(feed.as_bytes(), "the package")
        .unwrap();
    let made = fs::read_to_string(rig.store().dir().join("prices.tsv")).unwrap();
    let shipped = include_str!("../../runner/gateway/prices/catalogue.tsv");
    assert!(
        made.lines().skip(1).eq(shipped.lines().skip(1)),
        "regenerate it as export_feed.py shows"
    );
}
