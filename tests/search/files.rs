//! `read` on canvases, PDFs, pictures and recordings.

use lopdf::{Document, Object, Stream, dictionary};
use serde_json::json;

use super::{error, run_job, text, value, vault_of};
use crate::support::{Response, Sandbox, Server, Turn, assert_has, assert_lacks};

/// A PDF with one page for each content stream.
pub fn pdf(contents: &[&[u8]]) -> Vec<u8> {
    let mut document = Document::with_version("1.5");
    let tree = document.new_object_id();
    let font = document.add_object(dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica", "Encoding" => "WinAnsiEncoding"});
    let form = document.add_object(Stream::new(
        dictionary! {"Subtype" => "Form"},
        b"BT /F1 9 Tf 0 5 Td (In a form) Tj ET".to_vec(),
    ));
    let resources =
        dictionary! {"Font" => dictionary! {"F1" => font}, "XObject" => dictionary! {"X1" => form}};
    let mut pages = Vec::new();
    for content in contents {
        let content = document.add_object(Stream::new(dictionary! {}, content.to_vec()));
        pages.push(Object::from(document.add_object(
            dictionary! {"Type" => "Page", "Parent" => tree, "Contents" => content},
        )));
    }
    let count = pages.len() as i64;
    document.objects.insert(tree, dictionary! {"Type" => "Pages", "Kids" => pages, "Count" => count, "Resources" => resources}.into());
    let catalog = document.add_object(dictionary! {"Type" => "Catalog", "Pages" => tree});
    document.trailer.set("Root", catalog);
    document.compress();
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

fn paper() -> Vec<u8> {
    pdf(&[
        b"BT /F1 12 Tf 72 700 Td [(Ti) 20 (dal) -300 (power)] TJ 0 -14 Td (caf\\351) Tj ET /X1 Do",
        b"",
        b"BT /F1 12 Tf (Results) Tj ET",
    ])
}

#[test]
fn a_pdf_is_read_and_cited_by_page() {
    let sandbox = Sandbox::new();
    sandbox.write("Papers/x.pdf", paper());
    assert_eq!(
        value(&sandbox, "read", json!({"path": "x.pdf"}))["by_page"][0]["text"],
        "Tidal power\ncafé\nIn a form"
    );
    assert_lacks(
        &text(&sandbox, "read", json!({"path": "[[x.pdf#page=3]]"})),
        "Tidal",
    );
    assert_has(
        &error(&sandbox, "read", json!({"path": "x.pdf", "page": 4})),
        "the last is 3",
    );
    run_job(
        &sandbox,
        "output: Answer.md",
        vec![
            Turn::call("read", json!({"path": "x.pdf"})),
            Turn::say("It works [E2]."),
        ],
    );
    assert_has(
        &sandbox.read("Answer.md"),
        "It works [[Papers/x.pdf#page=3]].",
    );
}

#[test]
fn a_long_pdf_comes_in_parts_and_a_scan_says_what_it_is() {
    let page = format!("BT /F1 12 Tf ({}) Tj ET", "word ".repeat(1_000));
    let sandbox = Sandbox::new();
    sandbox
        .write("long.pdf", pdf(&[page.as_bytes(); 9]))
        .write("scan.pdf", pdf(&[b"0 0 9 9 re f"]));
    assert_has(
        &text(&sandbox, "read", json!({"path": "long.pdf"})),
        "The PDF has 9 pages; pass page=3 for more.",
    );
    assert_has(&error(&sandbox, "read", json!({"path": "scan.pdf"})), "OCR");
}

#[test]
fn a_bad_pdf_is_a_clear_error() {
    let sandbox = Sandbox::new();
    let operands = ["[", &"()".repeat(8_000_000), "] TJ"].concat();
    sandbox
        .write("empty.pdf", "")
        .write("text.pdf", "Not found")
        .write("cut.pdf", &paper()[..200]);
    sandbox
        .write("bomb.pdf", pdf(&[&vec![b' '; 70_000_000]]))
        .write("swarm.pdf", pdf(&[operands.as_bytes()]));
    std::fs::File::create(sandbox.vault().join("huge.pdf"))
        .unwrap()
        .set_len(3_000_000_000)
        .unwrap();
    for (name, cause) in [
        ("empty", "damaged"),
        ("text", "damaged"),
        ("cut", "damaged"),
        ("bomb", "too large"),
        ("swarm", "no text"),
        ("huge", "up to 100 MB"),
    ] {
        let message = error(&sandbox, "read", json!({"path": format!("{name}.pdf")}));
        assert_has(&message, &format!("{name}.pdf"));
        assert_has(&message, cause);
    }
}

#[test]
fn no_damage_to_a_pdf_crashes_the_reader() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(6));
    for _ in 0..20 {
        let mut bytes = paper();
        for _ in 0..8 {
            let place = random.usize(..bytes.len());
            bytes[place] = random.u8(..);
        }
        let finished = sandbox
            .write("x.pdf", bytes)
            .run(&["tool", "read", r#"{"path": "x.pdf"}"#]);
        assert!(
            finished.code == Some(0)
                || (finished.code == Some(1) && finished.stderr.contains("x.pdf")),
            "{}",
            finished.text()
        );
    }
}

#[test]
fn a_canvas_is_read_as_cards_groups_and_arrows() {
    let canvas = json!({
        "nodes": [
            {"id": "b", "type": "file", "file": "Plan.md", "subpath": "#Goals", "x": 500, "y": 50, "width": 10, "height": 10},
            {"id": "a", "type": "text", "text": "Start\nhere", "x": 10, "y": 10, "width": 10, "height": 10},
            {"id": "g", "type": "group", "label": "Now", "x": 0, "y": 0, "width": 100, "height": 100},
        ],
        "edges": [{"id": "e", "fromNode": "a", "toNode": "b", "label": "then"}],
    });
    let sandbox = vault_of(&[
        ("Board.canvas", &canvas.to_string()),
        ("Broken.canvas", "{\"nodes\": ["),
    ]);
    assert_eq!(
        value(&sandbox, "read", json!({"path": "Board.canvas"}))["text"],
        "group g at 0,0 100x100: Now\ntext a at 10,10 10x10 in g: Start\n  here\nfile b at 500,50 10x10: Plan.md#Goals\nedge e: a -> b then"
    );
    assert_has(
        &error(&sandbox, "read", json!({"path": "Broken.canvas"})),
        "not a valid canvas",
    );
}

#[test]
fn a_picture_reaches_the_model_under_its_true_type() {
    let sandbox = vault_of(&[("fake.png", "<html>")]);
    sandbox.write("photo.jpg", crate::documents::png(9, 9, 0));
    let model = run_job(
        &sandbox,
        "",
        vec![
            Turn::call("read", json!({"path": "photo.jpg"})),
            Turn::say("A cat."),
        ],
    );
    assert_has(
        &model.chats()[1].0.to_string(),
        "data:image/png;base64,iVBORw0KGgo",
    );
    assert_has(
        &error(&sandbox, "read", json!({"path": "fake.png"})),
        "not a PNG, JPEG, GIF or WebP",
    );
}

#[test]
fn a_recording_is_transcribed_once_and_only_with_consent() {
    let sandbox = vault_of(&[("Memo.m4a", "sound")]);
    assert_has(
        &error(&sandbox, "read", json!({"path": "Memo.m4a"})),
        "`transcription`",
    );
    let server = Server::start(|_| Response::json(200, json!({"text": "Buy oat milk."})));
    sandbox.configure(&format!(
        "transcription: ears/whisper\nproviders:\n  ears: {{api: openai-chat, base-url: {}/v1}}",
        server.url()
    ));
    for _ in 0..2 {
        assert_eq!(
            value(&sandbox, "read", json!({"path": "Memo.m4a"}))["text"],
            "Buy oat milk."
        );
    }
    assert_eq!(server.count(), 1);
    assert_has(&server.received()[0].text(), "sound");
}
