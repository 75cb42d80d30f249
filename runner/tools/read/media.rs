//! Pictures, which go to the model as they are, and recordings, which are transcribed first.

use rusqlite::OptionalExtension;
use serde_json::json;

use crate::providers::Image;
use crate::tools::evidence::Excerpt;
use crate::tools::{ToolError, ToolOutput, Toolbox, evidence};
use crate::vault::{Hash, VaultPath};

/// As base64 this is 5 MB, the most that Anthropic accepts.
const LARGEST_PICTURE: u64 = 3_750_000;
/// The most that OpenAI's transcription accepts.
const LARGEST_RECORDING: u64 = 25_000_000;

const KEPT_TRANSCRIPTS: u32 = 1_000;
const MIGRATIONS: &[&str] = &[
    "CREATE TABLE recordings (content BLOB, model TEXT, text TEXT NOT NULL, UNIQUE (content, model))",
];

const PICTURES: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "webp", "bmp", "avif", "heic", "tif", "tiff",
];
const RECORDINGS: &[&str] = &[
    "m4a", "mp3", "wav", "ogg", "oga", "opus", "flac", "webm", "3gp", "mp4", "aac",
];

pub(super) fn is_picture(path: &VaultPath) -> bool {
    PICTURES
        .iter()
        .any(|extension| path.has_extension(extension))
}

pub(super) fn is_recording(path: &VaultPath) -> bool {
    RECORDINGS
        .iter()
        .any(|extension| path.has_extension(extension))
}

/// The file's content, unless it has more than `most` bytes.
pub(super) fn bytes(toolbox: &Toolbox, path: &VaultPath, most: u64) -> Result<Vec<u8>, ToolError> {
    let view = toolbox.view();
    let size = view.entry(path).map_or(0, |entry| entry.stat.size);
    if size > most {
        let megabytes = |bytes| bytes as f64 / 1e6;
        return Err(ToolError::Failed(format!(
            "{path} has {:.1} MB, and such files are read only up to {} MB; use a smaller copy",
            megabytes(size),
            megabytes(most)
        )));
    }
    Ok(view.bytes(path)?)
}

pub(super) fn picture(toolbox: &mut Toolbox, path: &VaultPath) -> Result<ToolOutput, ToolError> {
    let bytes = bytes(toolbox, path, LARGEST_PICTURE)?;
    // Providers refuse the whole request when the stated type is not the true one, and names lie.
    let media_type = match bytes.as_slice() {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => "image/webp",
        _ => {
            return Err(ToolError::Failed(format!(
                "{path} is not a PNG, JPEG, GIF or WebP picture, the kinds that models take; convert it"
            )));
        }
    };
    let id = toolbox.deliver(Excerpt::of(path, &toolbox.view()));
    Ok(ToolOutput {
        value: json!({"path": path, "media_type": media_type, "size": bytes.len(), "id": id}),
        text: evidence::present(&id, path, None, &[], "(picture attached)"),
        images: vec![Image::new(media_type, &bytes)],
    })
}

/// Transcripts are kept by content, so that a second page or a second run does not pay again.
pub(super) async fn transcript(toolbox: &Toolbox, path: &VaultPath) -> Result<String, ToolError> {
    let services = &toolbox.services;
    let Some(model) = &services.transcription else {
        return Err(ToolError::Failed(format!(
            "{path} is a recording; to read it, the owner must name a model under `transcription` in the config"
        )));
    };
    let bytes = bytes(toolbox, path, LARGEST_RECORDING)?;
    let key = Hash::of(&bytes);
    let store = &services.store;
    store
        .migrate("recordings", MIGRATIONS)
        .map_err(ToolError::failed)?;
    let known = store.read(|connection| {
        connection
            .query_row(
                "SELECT text FROM recordings WHERE content = ?1 AND model = ?2 AND text <> ''",
                (key, model.to_string()),
                |row| row.get(0),
            )
            .optional()
    });
    if let Some(text) = known.map_err(ToolError::failed)? {
        return Ok(text);
    }
    let text = services
        .gateway
        .transcribe(&toolbox.payer, model, path.name(), &bytes)
        .await;
    let text = text
        .map_err(|error| ToolError::Failed(format!("{path} could not be transcribed: {error}")))?;
    if text.is_empty() {
        return Err(ToolError::Failed(format!(
            "{model} heard no speech in {path}; if it has some, name another model under `transcription`"
        )));
    }
    let saved = store.write(|tx| {
        tx.execute(
            "INSERT OR REPLACE INTO recordings VALUES (?1, ?2, ?3)",
            (key, model.to_string(), &text),
        )?;
        tx.execute(
            "DELETE FROM recordings WHERE rowid <= last_insert_rowid() - ?1",
            [KEPT_TRANSCRIPTS],
        )
    });
    saved.map_err(ToolError::failed)?;
    Ok(text)
}
