//! The kinds of file that are turned into text.

use serde::{Deserialize, Serialize};

use crate::vault::{Hash, VaultPath};

/// Decides which reader turns a file into text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileKind {
    Pdf,
    /// Word, PowerPoint, Excel, OpenDocument, RTF and EPUB.
    Office,
    Html,
    Mail,
    PlainText,
    Picture,
    /// A picture in a format that we cannot decode.
    OtherPicture,
    Recording,
}

impl FileKind {
    pub(crate) fn of(path: &VaultPath) -> Option<Self> {
        if path.is_note() {
            return None;
        }
        Some(match path.extension()?.to_ascii_lowercase().as_str() {
            "pdf" => Self::Pdf,
            "doc" | "docx" | "docm" | "odt" | "rtf" | "epub" | "ppt" | "pps" | "pptx" | "pptm"
            | "ppsx" | "odp" | "xls" | "xlsx" | "xlsm" | "xlsb" | "ods" => Self::Office,
            "html" | "htm" | "xhtml" => Self::Html,
            "eml" | "mht" | "mhtml" => Self::Mail,
            "txt" | "csv" | "tsv" => Self::PlainText,
            "png" | "jpg" | "jpeg" | "gif" | "webp" => Self::Picture,
            "bmp" | "avif" | "heic" | "tif" | "tiff" => Self::OtherPicture,
            "m4a" | "mp3" | "wav" | "ogg" | "oga" | "opus" | "flac" | "webm" | "3gp" | "mp4"
            | "aac" => Self::Recording,
            _ => return None,
        })
    }

    /// Whether its text can be had on this machine, for nothing.
    pub(crate) fn is_document(self) -> bool {
        !matches!(self, Self::Picture | Self::OtherPicture | Self::Recording)
    }

    pub(crate) fn has_headings(self) -> bool {
        matches!(self, Self::Office | Self::Html | Self::Mail)
    }

    /// In bytes.
    pub(super) fn largest(self) -> u64 {
        match self {
            Self::Pdf | Self::Office => 100_000_000,
            Self::Mail | Self::Html | Self::Picture | Self::OtherPicture => 50_000_000,
            // The most that OpenAI's transcription accepts.
            Self::Recording => 25_000_000,
            Self::PlainText => 10_000_000,
        }
    }

    /// What a file's text is kept under. The same bytes read differently as another kind.
    pub(super) fn key(self, content: Hash) -> Hash {
        Hash::of(format!("{self:?} {content}"))
    }
}
