//! The `providers` and `effort` tables, and model names.

use std::time::Duration;

use vaultrun::providers::{Api, Effort, EffortSettings, KeySource, ModelRef, ProvidersSettings};

use crate::support::{assert_has, assert_lacks};

fn providers(yaml: &str) -> ProvidersSettings {
    serde_yaml::from_str(yaml).unwrap()
}

#[test]
fn a_model_name_splits_at_its_first_slash() {
    let model: ModelRef = " OpenRouter/anthropic/claude-x:free ".parse().unwrap();
    assert_eq!(
        model,
        ModelRef::new("openrouter", "anthropic/claude-x:free")
    );
    for bad in ["gpt-5", "openai/", "/gpt-5", "a/b\nc"] {
        assert_has(
            &bad.parse::<ModelRef>().unwrap_err().to_string(),
            "write `provider/model`",
        );
    }
}

#[test]
fn a_built_in_provider_keeps_what_the_config_leaves_out() {
    let endpoint = providers("anthropic: {timeout: 90s}")
        .endpoint("anthropic")
        .unwrap();
    assert_eq!(
        (endpoint.api, endpoint.timeout),
        (Api::Anthropic, Duration::from_secs(90))
    );
    assert_eq!(
        endpoint.key,
        KeySource::Env(vec!["ANTHROPIC_API_KEY".into()])
    );
}

#[test]
fn a_provider_of_the_owners_never_borrows_a_built_in_key() {
    let settings = providers("mine: {api: anthropic, base-url: 'http://127.0.0.1:1'}");
    assert_eq!(settings.endpoint("mine").unwrap().key, KeySource::None);
}

#[test]
fn a_base_url_works_as_people_paste_it() {
    for (api, written, path) in [
        ("openai-chat", "/v1/", "/v1"),
        ("openai-chat", "/v1/chat/completions", "/v1"),
        ("anthropic", "", "/v1"),
        ("anthropic", "/v1", "/v1"),
        ("anthropic", "/v1/messages", "/v1"),
        ("gemini", "/", "/v1beta"),
        ("ollama", "/v1", "/"),
    ] {
        let settings = providers(&format!(
            "p: {{api: {api}, base-url: 'http://127.0.0.1:1{written}'}}"
        ));
        assert_eq!(
            settings.endpoint("p").unwrap().base_url.path(),
            path,
            "{api} {written}"
        );
    }
}

#[test]
fn mistakes_name_the_provider_and_the_fix() {
    for (yaml, fix) in [
        ("p: {api: gemini}", "provider `p`: it needs a `base-url`"),
        ("p: {base-url: 'localhost:1/v1'}", "starts with http://"),
        ("ollama: {context: 8}", "counts tokens"),
        ("openai: {key-env: A, key-file: b}", "only one of"),
        (
            "openai: {key-env: sk-secret}",
            "name of an environment variable",
        ),
    ] {
        let error = providers(yaml).validate().unwrap_err().to_string();
        assert_has(&error, fix);
        assert_lacks(&error, "sk-secret");
    }
    assert_has(
        &providers("{}").endpoint("opnai").unwrap_err().to_string(),
        "use one of openai, ",
    );
}

#[test]
fn each_value_of_an_effort_level_can_be_changed_alone() {
    let settings: EffortSettings =
        serde_yaml::from_str("X-High: {turns: 7, temperature: 0.3, reasoning: default}").unwrap();
    let (changed, built_in) = (settings.profile(Effort::Xhigh), Effort::Xhigh.profile());
    assert_eq!(
        (changed.turns, changed.temperature, changed.reasoning),
        (7, Some(0.3), None)
    );
    assert_eq!(
        (changed.max_output, changed.hits),
        (built_in.max_output, built_in.hits)
    );
    assert_eq!(settings.profile(Effort::Low), Effort::Low.profile());
    for bad in [
        "low: {turns: 0}",
        "lowest: {}",
        "low: {turn: 3}",
        "low: {timeout: 0s}",
    ] {
        assert!(
            serde_yaml::from_str::<EffortSettings>(bad).is_err(),
            "{bad}"
        );
    }
}
