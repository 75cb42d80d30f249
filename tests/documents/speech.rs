//! An answer as an audio file.

use serde_json::json;

use super::{saying, use_beside};
use crate::support::{
    Response, Sandbox, ScriptedModel, Server, assert_has, assert_lacks, files_below,
};

const MP3: &[u8] = include_bytes!("../fixtures/audio/tagged.mp3");

/// Answers with a recording that ends in the text that it was asked for.
pub fn voice() -> Server {
    Server::start(|request| {
        let text = request.json()["input"].as_str().unwrap().to_owned();
        Response::new(200, "audio/mpeg", [MP3, text.as_bytes()].concat())
    })
}

fn speaking(answer: &str, server: &Server, properties: &str) -> (Sandbox, ScriptedModel) {
    let (sandbox, model) = (Sandbox::new(), saying(answer));
    use_beside(
        &sandbox,
        &model,
        server,
        "speech: {model: other/tts, voice: nova}",
    );
    sandbox.configure("prices: {local: {input: 0, output: 0}, other: {characters: 100}}");
    sandbox.job("Brief", properties, "Brief me.");
    (sandbox, model)
}

fn audio(sandbox: &Sandbox, path: &str) -> Vec<u8> {
    std::fs::read(sandbox.vault().join(path)).unwrap()
}

#[test]
fn the_words_of_the_answer_are_spoken_paid_for_and_undone() {
    let answer = "# Today\n\n- [ ] Water the **beans** in [[Garden/Beds]] [[Log#May]].\n- See [the list](https://example.org/x)\n\n```\ncode\n```";
    let server = voice();
    let (sandbox, _model) = speaking(answer, &server, "output: Audio/Today.mp3");
    let report = sandbox.write("Log.md", "# May").json(&["run", "Brief"]);
    let words = "Today\nWater the beans in Beds.\nSee the list";
    let request = &server.received()[0];
    assert_eq!(request.path, "/v1/audio/speech");
    assert_eq!(
        request.json(),
        json!({"model": "tts", "input": words, "voice": "nova", "response_format": "mp3"})
    );
    assert_eq!(
        audio(&sandbox, "Audio/Today.mp3"),
        [MP3, words.as_bytes()].concat()
    );
    assert_eq!(report["cost"], words.len() as f64 / 1e4);
    assert!(files_below(&sandbox.state().join("made")).is_empty());

    sandbox.ok(&["undo", report["run_id"].as_str().unwrap()]);
    assert!(!sandbox.exists("Audio"));
}

#[test]
fn it_replaces_its_own_recording_and_asks_about_the_owners() {
    let server = voice();
    let (sandbox, _model) = speaking("", &server, "");
    let say = |words: &str| {
        sandbox
            .job("Say", "model: none\noutput: A.mp3", words)
            .json(&["run", "Say"])
    };
    say("One.");
    let second = say("Two.");
    assert!(audio(&sandbox, "A.mp3").ends_with(b"Two."));
    assert!(say("Three.")["approvals"] == json!([]) && second["approvals"] == json!([]));

    sandbox.write("A.mp3", b"\xffMy own song");
    let fourth = say("Four.");
    assert_eq!(audio(&sandbox, "A.mp3"), b"\xffMy own song");
    assert_has(
        &sandbox.read(&sandbox.approval_note()),
        "a file that the runner did not write",
    );
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert!(audio(&sandbox, "A.mp3").ends_with(b"Four."));
    sandbox.ok(&["undo", fourth["run_id"].as_str().unwrap()]);
    assert_eq!(audio(&sandbox, "A.mp3"), b"\xffMy own song");
}

#[test]
fn a_long_answer_is_spoken_in_parts_that_make_one_file() {
    let long = "The beans need water today. ".repeat(150);
    let server = Server::start(|request| match request.json()["response_format"] == "mp3" {
        true => Response::new(200, "audio/mpeg", MP3),
        // As a server writes it that does not know the length yet.
        false => Response::new(
            200,
            "audio/wav",
            &b"RIFF\xff\xff\xff\xffWAVEfmt \x02\0\0\0..data\xff\xff\xff\xffabcd"[..],
        ),
    });
    let (sandbox, _model) = speaking(&long, &server, "output: A.mp3");
    sandbox.ok(&["run", "Brief"]);
    let parts = server
        .received()
        .into_iter()
        .map(|it| it.json()["input"].as_str().unwrap().to_owned());
    assert_eq!(
        (server.count(), Vec::from_iter(parts).join(" ")),
        (3, long.trim().to_owned())
    );
    let whole = audio(&sandbox, "A.mp3");
    let frames = &whole[..whole.len() / 3];
    assert!(frames[0] == 0xFF && whole == frames.repeat(3));
    assert!(memchr::memmem::find(MP3, frames).is_some() && frames.len() > MP3.len() / 2);

    sandbox
        .job("Brief", "output: A.wav", "Again.")
        .ok(&["run", "Brief"]);
    assert_eq!(
        audio(&sandbox, "A.wav"),
        b"RIFF\x22\0\0\0WAVEfmt \x02\0\0\0..data\x0c\0\0\0abcdabcdabcd"
    );
}

#[test]
fn elevenlabs_is_asked_in_its_own_way_and_hears_of_no_private_note() {
    let server = Server::start(|_| Response::new(200, "audio/mpeg", MP3));
    let sandbox = Sandbox::new();
    let config = json!({
        "speech": "elevenlabs/eleven_multilingual_v2",
        "providers": {"elevenlabs": {"base-url": server.url()}},
        "private": ["Private/**"],
    });
    sandbox
        .configure(&config.to_string())
        .write("Private/Divorce.md", "Papers.")
        .write("Plan.md", "Ring about [[Divorce]] today.")
        .job("Say", "model: none\noutput: A.mp3", "![[Plan]]");
    let mut command = sandbox.command(&["run", "Say"]);
    crate::support::Finished::of(command.env("ELEVENLABS_API_KEY", "key-for-the-test")).exits(0);
    let request = &server.received()[0];
    assert_eq!(
        request.path,
        "/v1/text-to-speech/JBFqnCBsd6RMkjVDRZzb?output_format=mp3_44100_128"
    );
    assert_eq!(request.headers["xi-api-key"], "key-for-the-test");
    assert_eq!(request.json()["model_id"], "eleven_multilingual_v2");
    assert_has(&request.text(), "Ring about");
    assert_lacks(&request.text(), "Divorce");
    assert_eq!(audio(&sandbox, "A.mp3"), MP3);
}

#[test]
fn nothing_is_spoken_for_a_preview_past_the_budget_or_into_a_forbidden_place() {
    let server = voice();
    let (sandbox, _model) = speaking(&"Word. ".repeat(600), &server, "output: A.mp3");
    assert_has(&sandbox.ok(&["run", "Brief", "--dry-run"]).stdout, "A.mp3");
    for (properties, cause) in [
        (
            "output: A.mp3\nbudget: 0.25",
            "budget of $0.25 is too small",
        ),
        (
            "output: A.mp3\ndeny: [\"create(*.mp3)\"]",
            "cannot go to A.mp3",
        ),
        ("output: A.m4a", "only as MP3 or WAV"),
    ] {
        assert_has(
            &sandbox
                .job("Brief", properties, "Brief me.")
                .run(&["run", "Brief"])
                .text(),
            cause,
        );
    }
    sandbox
        .configure("speech:")
        .job("Brief", "output: A.mp3", "Brief me.");
    assert_has(
        &sandbox.run(&["run", "Brief"]).text(),
        "no model under `speech`",
    );
    assert_eq!((server.count(), sandbox.exists("A.mp3")), (0, false));
}

#[test]
fn a_response_that_is_no_audio_fails_the_run_and_its_answer_is_kept() {
    let server = Server::start(|_| Response::new(200, "text/html", "<html>Sign in"));
    let (sandbox, _model) = speaking("Water the beans.", &server, "output: A.mp3");
    assert_has(
        &sandbox.run(&["run", "Brief"]).exits(1).text(),
        "no mp3 file",
    );
    assert_has(&sandbox.read(&sandbox.run_notes()[0]), "Water the beans.");
    assert!(!sandbox.exists("A.mp3"));
}
