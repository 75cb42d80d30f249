//! An arrival as a note. Its name, its properties and its text are all made inert here.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{Capture, FeedItem};
use crate::markdown::{self, Properties, inert, inert_line, inert_report, natural_break};
use crate::vault::{VaultPath, safe_name};

const LONGEST_NAME: usize = 80;

/// Obsidian shows these in the note.
const EMBEDDED: &[&str] = &[
    "3gp", "avif", "bmp", "flac", "gif", "jpeg", "jpg", "m4a", "mkv", "mov", "mp3", "mp4", "ogg",
    "ogv", "pdf", "png", "wav", "webm", "webp",
];
/// Nor can these run in it. Any other kind gets `.bin` after its name, and so cannot either.
const LINKED: &[&str] = &[
    "aac", "csv", "doc", "docx", "eml", "epub", "gpx", "heic", "ics", "odp", "ods", "odt", "opus",
    "ppt", "pptx", "rtf", "tif", "tiff", "txt", "vcf", "xls", "xlsx", "zip",
];

/// The name and content of the note that an arrival becomes.
pub struct ArrivingNote {
    /// With its extension.
    pub name: String,
    pub attachment_name: Option<String>,
    properties: Properties,
    paragraphs: Vec<String>,
}

impl ArrivingNote {
    pub fn of_capture(capture: &Capture, zone: &TimeZone) -> Self {
        let page = capture.clipping.as_ref().and_then(|it| it.as_ref().ok());
        let file = capture
            .file
            .as_deref()
            .map(|name| file_name(name, capture.sent, zone));
        let link = capture.link();
        let body = markdown::split_frontmatter(&capture.text).1.trim_start();
        let first_line = body.lines().next().unwrap_or_default();
        let words = first_line
            .split_whitespace()
            .filter(|it| !it.contains("://"));
        let names = [
            capture.title.as_str(),
            page.map_or("", |page| &page.title),
            &words.collect::<Vec<_>>().join(" "),
            file.as_ref().map_or("", |(stem, _)| stem),
            link.as_ref()
                .and_then(|it| it.host_str())
                .unwrap_or_default(),
        ];
        let mut note = Self::named(
            names
                .into_iter()
                .find(|it| !it.is_empty())
                .unwrap_or("Message"),
        );
        note.attachment_name = file.map(|(stem, extension)| format!("{stem}.{extension}"));
        note.set("title", &capture.title);
        note.set("created", &local(capture.sent, zone));
        note.properties.insert("via".into(), json!(capture.via));
        note.set("source", link.as_ref().map_or("", |link| link.as_str()));
        note.paragraphs.push(inert(&capture.text));
        // No tag counts in a name or a property, and this one may be `#private`.
        let tags = [&capture.title, &capture.album].map(|text| markdown::parse(text).tags);
        let tags = Vec::from_iter(tags.iter().flatten().map(|tag| format!("#{}", tag.name)));
        note.paragraphs.push(inert(&tags.join(" ")));
        note.paragraphs
            .extend(capture.remark.as_deref().map(inert_line));
        note.paragraphs
            .extend(capture.clipping.as_ref().map(|clipping| match clipping {
                Ok(page) => strangers_text(&page.text),
                Err(cause) => inert_line(&format!("The page was not fetched: {cause}.")),
            }));
        note
    }

    pub(crate) fn of_item(item: &FeedItem, arrived: Timestamp, zone: &TimeZone) -> Self {
        let words = markdown::spoken(item.text.lines().next().unwrap_or_default());
        let names = [item.title.as_str(), &words];
        let mut note = Self::named(
            names
                .into_iter()
                .find(|it| !it.is_empty())
                .unwrap_or(&item.feed),
        );
        note.set("title", &item.title);
        note.set(
            "source",
            item.link.as_ref().map_or("", |link| link.as_str()),
        );
        note.set("feed", &item.feed);
        note.set("author", &item.author);
        note.set(
            "published",
            &item.published.map(|at| local(at, zone)).unwrap_or_default(),
        );
        note.set("created", &local(arrived, zone));
        note.set("via", "feed");
        note.paragraphs.push(strangers_text(&item.text));
        note
    }

    /// Adds properties of the sender's, which replace none of ours.
    pub(crate) fn adopt(&mut self, properties: Properties) {
        for (name, value) in properties {
            let entry = self.properties.entry(inert_line(&name));
            entry.or_insert_with(|| inert_value(value));
        }
    }

    /// It always has properties, so that no text can pose as those.
    pub fn text(&self, attachment: Option<&VaultPath>) -> String {
        let link = attachment.map(|file| {
            let is_shown = EMBEDDED.iter().any(|kind| file.has_extension(kind));
            format!("{}[[{}]]", if is_shown { "!" } else { "" }, file.name())
        });
        let paragraphs = link.iter().chain(&self.paragraphs).map(|it| it.trim());
        let body: Vec<_> = paragraphs.filter(|it| !it.is_empty()).collect();
        let properties = serde_yaml::to_string(&self.properties).unwrap_or_default();
        format!("---\n{properties}---\n{}\n", body.join("\n\n"))
    }

    fn named(title: &str) -> Self {
        let name = plain_name(title);
        Self {
            // A bare date would pass for a daily note.
            name: match name.contains(char::is_alphabetic) {
                true => format!("{name}.md"),
                false => format!("Note {name}.md"),
            },
            attachment_name: None,
            properties: Properties::new(),
            paragraphs: Vec::new(),
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        // A property is no table cell, so its bars need no escape.
        let line = inert_line(&value[..value.floor_char_boundary(2_000)]).replace("\\|", "|");
        if !line.is_empty() {
            self.properties.insert(name.to_owned(), line.into());
        }
    }
}

fn inert_value(value: Value) -> Value {
    match value {
        Value::String(text) => inert_line(&text).into(),
        Value::Array(items) => items.into_iter().map(inert_value).collect(),
        Value::Object(entries) => (entries.into_iter())
            .map(|(name, value)| (inert_line(&name), inert_value(value)))
            .collect(),
        other => other,
    }
}

/// A stranger's checkboxes, tags and fields must not turn up among the owner's, where they start jobs.
fn strangers_text(text: &str) -> String {
    // Below a blank line, nothing is frontmatter.
    let text = format!("\n{}", inert_report(text));
    let parsed = markdown::parse(&text);
    let tags = parsed.tags.iter().map(|tag| tag.range.start);
    let text = markdown::splice(&text, tags.map(|at| (at..at, "\\".to_owned())).collect());
    match parsed.fields.is_empty() {
        true => text,
        false => text.replace("::", ":\u{200B}:"),
    }
}

/// A name gets into links and reports, where a backtick could start a query.
fn plain_name(title: &str) -> String {
    let is_unseen = |c| matches!(c, '\u{200B}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..);
    let title = title.replace(|c| c == '`' || is_unseen(c), " ");
    let title = title.trim_start_matches(|c: char| c.is_whitespace() || "-*_=".contains(c));
    let name = safe_name(title);
    safe_name(&name[..natural_break(&name, LONGEST_NAME)])
}

/// Its stem and its extension. Most files are called `image` or the like, so the stem gets the time.
fn file_name(given: &str, sent: Timestamp, zone: &TimeZone) -> (String, String) {
    let (stem, extension) = given.rsplit_once('.').unwrap_or((given, ""));
    let extension = match extension.to_ascii_lowercase() {
        // Telegram's name for it, which Obsidian does not play.
        extension if extension == "oga" => "ogg".to_owned(),
        extension => extension,
    };
    let (stem, extension) = match EMBEDDED.iter().chain(LINKED).any(|it| *it == extension) {
        true => (stem, extension),
        false => (given, "bin".to_owned()),
    };
    let time = zone.to_datetime(sent).strftime("%Y%m%d%H%M%S");
    (format!("{} {time}", plain_name(stem)), extension)
}

fn local(at: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(at)
        .strftime("%Y-%m-%dT%H:%M:%S")
        .to_string()
}
