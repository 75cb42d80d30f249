//! Whole jobs that reach a real server, or use a real key variable and proxy.

use serde_json::json;

use super::run_note;
use crate::support::{
    Finished, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, files_below, ollama_url,
};

#[test]
#[ignore = "needs VAULTRUN_TEST_OLLAMA"]
fn a_job_answered_by_ollama_has_its_token_counts_in_the_cost_report() {
    let sandbox = Sandbox::new();
    let config = json!({
        "model": "ollama/smol",
        "providers": {"ollama": {"base-url": ollama_url(), "context": 4096}},
        "effort": {"medium": {"temperature": 0, "max-output": 60}},
    });
    sandbox.configure(&config.to_string()).job(
        "Capital",
        "allowed-tools: []",
        "What is the capital of France?",
    );
    sandbox.run(&["run", "Capital", "--record", "run.jsonl"]);

    assert_has(&run_note(&sandbox), "Paris");
    let exchange: serde_json::Value =
        serde_json::from_slice(&std::fs::read(sandbox.root().join("run.jsonl")).unwrap()).unwrap();
    let report = sandbox.read(&sandbox.list("Automation/Reports")[0]);
    let (input, output) = (
        &exchange["response"]["prompt_eval_count"],
        &exchange["response"]["eval_count"],
    );
    assert_has(&report, &format!("| ollama/smol | {input} | {output} |"));
}

#[test]
fn a_key_from_the_environment_goes_through_the_proxy_and_into_no_file() {
    const KEY: &str = "sk-or-0123456789abcdef0123";
    let proxy = ScriptedModel::playing([Turn::say(&format!("Your key is {KEY}"))]);
    let origin = ScriptedModel::playing([Turn::say("Not through the proxy.")]);
    let sandbox = Sandbox::new();
    let config =
        json!({"model": "deepseek/m", "providers": {"deepseek": {"base-url": origin.url()}}});
    sandbox
        .configure(&config.to_string())
        .job("Work", "allowed-tools: []", "Say hello.");

    let mut command = sandbox.command(&["run", "Work", "--record", "run.jsonl"]);
    command
        .env("DEEPSEEK_API_KEY", KEY)
        .env("HTTP_PROXY", proxy.url())
        .env("VAULTRUN_LOG", "trace");
    let finished = Finished::of(&mut command).exits(0);

    assert_eq!(
        (
            proxy.received()[0].headers["authorization"].clone(),
            origin.count()
        ),
        (format!("Bearer {KEY}"), 0)
    );
    assert_lacks(&finished.text(), KEY);
    for (path, content) in files_below(sandbox.root()) {
        assert!(
            !String::from_utf8_lossy(&content).contains(KEY),
            "the key is in {path}"
        );
    }
}
