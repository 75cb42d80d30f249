//! Documents, scans, pictures and recordings, through the real program.

mod crashes;
mod drawing;
mod flaws;
mod formats;
mod pdf_text;
mod pictures;
mod recordings;
mod searching;
pub mod speech;
mod vision;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;

use crate::support::{Chat, Sandbox, ScriptedModel, Server, Turn, files_below};

/// Made by `make.py` in the same folder.
pub fn fixture(name: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/documents");
    std::fs::read(format!("{folder}/{name}")).unwrap()
}

fn vault_with(fixtures: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in fixtures {
        sandbox.write(name, fixture(name));
    }
    sandbox
}

fn tool(sandbox: &Sandbox, name: &str, arguments: Value) -> Value {
    sandbox.json(&["tool", name, &arguments.to_string()])
}

fn text_of(sandbox: &Sandbox, path: &str) -> String {
    let read = tool(sandbox, "read", json!({"path": path}));
    read["text"].as_str().unwrap().to_owned()
}

fn refusal(sandbox: &Sandbox, path: &str) -> String {
    let arguments = json!({"path": path}).to_string();
    sandbox.run(&["tool", "read", &arguments]).exits(1).text()
}

/// Each as a link would name it.
fn places(rows: &Value) -> Vec<String> {
    let place = |row: &Value| match (row["path"].as_str().unwrap(), row["heading"].as_str()) {
        (path, Some(heading)) => format!("{path}#{heading}"),
        (path, None) => path.to_owned(),
    };
    rows.as_array().unwrap().iter().map(place).collect()
}

fn found(sandbox: &Sandbox, query: &str) -> Vec<String> {
    places(&sandbox.json(&["search", query]))
}

fn shelved_count(sandbox: &Sandbox) -> usize {
    files_below(&sandbox.state().join("texts")).len()
}

/// Makes `server` the provider `other`, beside `model` as the default one, and sets these keys.
/// Both cost $1 in and $4 out per million tokens.
pub fn use_beside(sandbox: &Sandbox, model: &Server, server: &Server, keys: &str) {
    let provider =
        |it: &Server| json!({"api": "openai-chat", "base-url": format!("{}/v1", it.url())});
    let price = json!({"input": 1, "output": 4});
    let config = json!({
        "model": "local/scripted",
        "providers": {"local": provider(model), "other": provider(server)},
        "prices": {"local": price, "other": price},
    });
    sandbox.configure(&config.to_string()).configure(keys);
}

fn saying(text: &str) -> ScriptedModel {
    ScriptedModel::playing([Turn::say(text)])
}

/// The media type and the bytes of each picture in a request.
fn pictures_in(chat: &Chat) -> Vec<(String, Vec<u8>)> {
    let text = chat.0.to_string();
    let decode = |rest: &str| {
        let (kind, data) = rest
            .split('"')
            .next()
            .unwrap()
            .split_once(";base64,")
            .unwrap();
        (kind.to_owned(), BASE64_STANDARD.decode(data).unwrap())
    };
    text.split("\"data:").skip(1).map(decode).collect()
}

/// A JPEG's size, and which of its corners is dark: 0 and 1 are at the top, left first.
fn size_and_dark_corner(jpeg: &[u8]) -> ((usize, usize), usize) {
    let mut decoder = JpegDecoder::new(ZCursor::new(jpeg));
    let pixels = decoder.decode().unwrap();
    let (width, height) = decoder.dimensions().unwrap();
    let corners = [(1, 1), (9, 1), (1, 9), (9, 9)];
    let is_dark = corners.map(|(x, y)| pixels[(height * y / 10 * width + width * x / 10) * 3] < 60);
    assert_eq!(is_dark.iter().filter(|it| **it).count(), 1, "{is_dark:?}");
    ((width, height), is_dark.iter().position(|it| *it).unwrap())
}

/// Grainy, with a black quarter at the top left, and with this Exif orientation.
fn photo(width: u16, height: u16, orientation: u8, seed: u64) -> Vec<u8> {
    let mut pixels = vec![0; usize::from(width) * usize::from(height)];
    fastrand::Rng::with_seed(seed).fill(&mut pixels);
    for (y, row) in pixels.chunks_mut(width.into()).enumerate() {
        row.iter_mut().for_each(|pixel| *pixel |= 0xE0);
        if y < usize::from(height / 2) {
            row[..usize::from(width / 2)].fill(0);
        }
    }
    let mut jpeg = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut jpeg, 90);
    let entry = [0x01, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0];
    let exif = [
        &b"Exif\0\0MM\0\x2a\0\0\0\x08\0\x01"[..],
        &entry,
        b"\0\0\0\0at 52N 13E",
    ]
    .concat();
    encoder.add_app_segment(1, exif).unwrap();
    (encoder.encode(&pixels, width, height, jpeg_encoder::ColorType::Luma)).unwrap();
    jpeg
}

/// Of one shade, which also makes its content differ from that of others.
pub fn png(width: u32, height: u32, shade: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, width, height)
        .write_header()
        .unwrap();
    writer
        .write_image_data(&vec![shade; (width * height) as usize])
        .unwrap();
    writer.finish().unwrap();
    bytes
}
