//! Recordings are streamed, and what was transcribed can be found.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{found, places, saying, text_of, tool, use_beside};
use crate::support::{Response, Sandbox, Server};

fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(3).fill(&mut noise);
    noise
}

#[test]
fn a_transcript_is_searched_once_it_exists_and_the_index_pays_for_none() {
    let ears = Server::start(|_| Response::json(200, json!({"text": "Buy oat milk."})));
    let (sandbox, audio) = (Sandbox::new(), noise(500_001));
    use_beside(&sandbox, &saying(""), &ears, "transcription: other/whisper");
    sandbox.write("Memo.m4a", &audio).ok(&["index"]);
    assert_eq!((ears.count(), found(&sandbox, "oat").len()), (0, 0));

    text_of(&sandbox, "Memo.m4a");
    assert!(memchr::memmem::find(&ears.received()[0].body, &audio).is_some());
    assert_eq!(found(&sandbox, "oat"), ["Memo.m4a"]);
    assert_eq!(
        places(&tool(&sandbox, "match", json!({"pattern": "oat milk"}))),
        ["Memo.m4a"]
    );
}

#[test]
fn gemini_gets_the_whole_recording_within_its_json() {
    let reply = json!({"candidates": [{"content": {"parts": [{"text": "Hello."}]}}]});
    let gemini = Server::start(move |_| Response::json(200, reply.clone()));
    let (sandbox, audio) = (Sandbox::new(), noise(500_002));
    let config = json!({"transcription": "local/t", "providers": {"local": {"api": "gemini", "base-url": gemini.url()}}});
    sandbox
        .configure(&config.to_string())
        .write("Memo.mp3", &audio);
    assert_eq!(text_of(&sandbox, "Memo.mp3"), "Hello.");
    let sent = &gemini.received()[0].json()["contents"][0]["parts"][1]["inlineData"];
    assert_eq!(sent["mimeType"], "audio/mp3");
    assert!(sent["data"] == BASE64_STANDARD.encode(audio));
}
