//! `draw` makes an attachment, under the usual permission, budget and undo.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{photo, png, use_beside};
use crate::support::{Finished, Response, Sandbox, ScriptedModel, Server, Turn, assert_has};

fn painter() -> Server {
    let usage = json!({"input_tokens": 10, "output_tokens": 1_000});
    let body =
        json!({"data": [{"b64_json": BASE64_STANDARD.encode(png(9, 9, 5))}], "usage": usage});
    Server::start(move |_| Response::json(200, body.clone()))
}

fn drawing(painter: &Server, properties: &str) -> (Sandbox, ScriptedModel) {
    let model = ScriptedModel::playing([
        Turn::call(
            "draw",
            json!({"prompt": "A fox, in the snow", "shape": "wide"}),
        ),
        Turn::call(
            "create",
            json!({"path": "Fox", "content": "![[A fox in the snow.png]]"}),
        ),
        Turn::say("Done."),
    ]);
    let sandbox = Sandbox::new();
    use_beside(&sandbox, &model, painter, "images: other/gpt-image-2");
    sandbox.write(".obsidian/app.json", r#"{"attachmentFolderPath": "Files"}"#);
    sandbox.job(
        "Paint",
        &format!("allowed-tools: [draw, create]\n{properties}"),
        "Paint a fox.",
    );
    (sandbox, model)
}

#[test]
fn a_picture_waits_for_approval_lands_among_the_attachments_and_is_undone() {
    let painter = painter();
    let (sandbox, model) = drawing(&painter, "permission: ask\nask: [\"create(**)\"]");
    let before = sandbox.owner_files();
    let report = sandbox.json(&["run", "Paint"]);
    let request = &painter.received()[0];
    assert_eq!(request.path, "/v1/images/generations");
    assert_eq!(
        request.json(),
        json!({"model": "gpt-image-2", "prompt": "A fox, in the snow", "n": 1, "size": "1536x1024", "quality": "medium"})
    );
    assert_has(
        &model.chats()[1].tool_results()[0],
        "![[Files/A fox in the snow.png]]",
    );
    assert_has(
        &sandbox.read(&sandbox.approval_note()),
        "drawn from: A fox, in the snow",
    );
    assert_eq!(report["cost"], 0.00821);
    assert_eq!(sandbox.owner_files(), before);

    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert_eq!(
        sandbox.owner_files()["Files/A fox in the snow.png"],
        png(9, 9, 5)
    );
    assert_eq!(painter.count(), 1);
    sandbox.ok(&["undo", report["run_id"].as_str().unwrap()]);
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn nothing_is_drawn_that_could_not_be_kept_or_paid_for() {
    let painter = painter();
    for (properties, said) in [
        (
            "permission: vault\ndeny: [\"create(Files/**)\"]",
            "is denied",
        ),
        ("permission: read-only", "no tool `draw`"),
        ("permission: vault\ndry-run: true", "Drew"),
    ] {
        let (sandbox, model) = drawing(&painter, properties);
        sandbox.run(&["run", "Paint"]);
        assert_has(&model.chats()[1].tool_results()[0], said);
        assert!(!sandbox.exists("Files"));
    }
    let (sandbox, model) = drawing(&painter, "permission: vault");
    sandbox
        .configure("prices: {local: {input: 1, output: 4}, other: {request: 0.6}}")
        .run(&["run", "Paint"]);
    assert_has(&model.chats()[1].tool_results()[0], "too small");
    assert_has(
        &sandbox.configure("images:").run(&["run", "Paint"]).text(),
        "under `images`",
    );
    assert_eq!(painter.count(), 0);
}

#[test]
fn a_picture_whose_bytes_are_lost_while_it_waits_is_a_conflict() {
    let painter = painter();
    let (sandbox, _model) = drawing(&painter, "ask: [\"create(Files/**)\"]");
    sandbox.ok(&["run", "Paint"]);
    std::fs::remove_dir_all(sandbox.state().join("made")).unwrap();
    assert_has(
        &sandbox.run(&["approve", &sandbox.pending_id()]).text(),
        "no longer in the state folder",
    );
    assert!(!sandbox.exists("Files"));
}

#[test]
fn gemini_is_billed_for_picture_tokens_and_its_picture_gets_a_true_and_free_name() {
    let part =
        |bytes: Vec<u8>| json!({"mimeType": "image/png", "data": BASE64_STANDARD.encode(bytes)});
    let gemini = Server::start(move |request| {
        let parts = match request.text().contains("fox") {
            true => {
                json!([{"inlineData": part(photo(9, 9, 1, 1))}, {"inlineData": part(png(1, 1, 1)), "thought": true}])
            }
            false => json!([{"text": "I cannot draw that."}]),
        };
        let usage = json!({"promptTokenCount": 10, "candidatesTokenCount": 1_290});
        Response::json(
            200,
            json!({"candidates": [{"content": {"parts": parts}}], "usageMetadata": usage}),
        )
    });
    let sandbox = Sandbox::new();
    let config = json!({"images": "gemini/gemini-2.5-flash-image", "providers": {"gemini": {"base-url": gemini.url()}}});
    sandbox
        .configure(&config.to_string())
        .write("Art/Fox.jpg", "mine");
    let draw = |arguments: Value| {
        let mut command = sandbox.command(&[
            "tool",
            "draw",
            &arguments.to_string(),
            "--permission",
            "vault",
        ]);
        Finished::of(command.env("GEMINI_API_KEY", "key-for-the-test"))
    };
    draw(json!({"prompt": "A fox", "path": "Art/Fox.png"})).exits(0);
    assert_eq!(sandbox.list("Art"), ["Art/Fox 1.jpg", "Art/Fox.jpg"]);
    assert_eq!(sandbox.owner_files()["Art/Fox 1.jpg"], photo(9, 9, 1, 1));
    let request = &gemini.received()[0];
    assert_eq!(
        request.path,
        "/v1beta/models/gemini-2.5-flash-image:generateContent"
    );
    assert_eq!(
        request.json()["generationConfig"]["imageConfig"]["aspectRatio"],
        "1:1"
    );
    assert_has(&sandbox.ok(&["cost", "--json"]).stdout, "0.038703");
    assert_has(
        &draw(json!({"prompt": "No"})).exits(1).text(),
        "I cannot draw that",
    );
}
