//! Note names: which ones nobody chose, and a model's title as a name that every device accepts.

use crate::vault::{VaultPath, safe_name};

/// What Obsidian and capture apps put beside a number or a time, in lower case.
const STOCK_WORDS: &[&str] = &[
    "untitled",
    "new",
    "note",
    "quick",
    "capture",
    "draft",
    "memo",
    "voice",
    "recording",
    "audio",
    "photo",
    "pasted",
    "clipping",
    "scan",
    "scanned",
    "document",
    "img",
    "image",
    "dsc",
    "pxl",
    "screenshot",
    "at",
    "am",
    "pm",
    "t",
    "z",
    "unbenannt",
    "sans",
    "titre",
    "sin",
    "título",
    "sem",
    "senza",
    "titolo",
    "nome",
    "naamloos",
    "bez",
    "nazwy",
    "без",
    "названия",
    "未命名",
    "無題のファイル",
    "無題",
    "무제",
    "파일",
];

pub(super) fn is_stock_name(path: &VaultPath) -> bool {
    let name = path.key();
    let stem = name.as_str().rsplit('/').next().unwrap_or_default();
    let stem = stem.rsplit_once('.').map_or(stem, |(stem, _)| stem);
    let mut words = stem.split(|c: char| !c.is_alphabetic());
    words.all(|word| word.is_empty() || STOCK_WORDS.contains(&word))
}

/// The name, without an extension, that `title` gives the file at `path`.
pub(super) fn stem_from(title: &str, path: &VaultPath) -> Option<String> {
    let extension = format!(".{}", path.extension().unwrap_or_default());
    let title = title.trim_end_matches(&extension);
    (title.contains(char::is_alphanumeric)).then(|| safe_name(title))
}
