//! Saved pages, saved mail and plain text as markdown.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, WINDOWS_1252};
use mail_parser::{Address, MessageParser, MimeHeaders, PartType};
use regex::Regex;

use super::Flaw;
use super::office::on_one_line;

/// A page names its character set within this many bytes.
const HEAD: usize = 2_048;

static CHARSET: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    regex::bytes::Regex::new(r#"(?i-u)<meta[^>]+charset\s*=\s*["']?([\w-]+)"#).expect("it is valid")
});
/// An escape would keep exact text from being found. Only a table's bars need theirs, and what
/// would start a heading or a block of code.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(\\[#`~<])|\\([[:punct:]--|])").expect("it is valid"));

/// By its byte order mark; else as UTF-8 if it is; else as it says, or as Windows wrote it.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Flaw> {
    let head = &bytes[..bytes.len().min(HEAD)];
    if Encoding::for_bom(bytes).is_none() {
        if head.contains(&0) {
            return Err(Flaw::damaged("it is not text"));
        }
        if let Ok(text) = str::from_utf8(bytes) {
            return Ok(text.into());
        }
    }
    let named = (CHARSET.captures(head)).and_then(|found| Encoding::for_label(&found[1]));
    Ok(named
        .map_or(WINDOWS_1252, Encoding::output_encoding)
        .decode(bytes)
        .0)
}

/// All of the page. Unlike one that a model fetched, it was saved on purpose and need be no article.
pub(super) fn of_html(html: &str) -> String {
    let page = dom_query::Document::from(html);
    (page.select(r#"svg, template, noscript, img[src^="data:"]"#)).remove();
    // The library would run the words of these together, and of the cells in an uneven table.
    let blocks = "address, aside, center, dd, details, dt, fieldset, figcaption, figure, footer, form, header, legend, main, nav, option, summary";
    page.select(blocks).rename("div");
    page.select("td, th, caption, button").append_html(" ");
    // Marks of emphasis would split words and phrases.
    page.select("b, em, i, strong").rename("span");
    let markdown = page.md(None);
    let text = ESCAPE.replace_all(&markdown, "$1$2");
    let title = on_one_line(&page.select("head > title").text());
    match text.contains(&title) {
        true => text.trim().to_owned(),
        false => format!("{title}\n\n{}", text.trim()),
    }
}

pub(super) fn of_mail(bytes: &[u8]) -> Result<String, Flaw> {
    let mail = MessageParser::default().parse(bytes);
    let mail = (mail.filter(|mail| mail.from().is_some() || mail.subject().is_some()))
        .ok_or_else(|| Flaw::damaged("it has neither a sender nor a subject"))?;
    let attached: Vec<&str> = (mail.attachments())
        .filter_map(|part| part.attachment_name())
        .collect();
    let headers = [
        ("From", mail.from().map(people)),
        ("To", mail.to().map(people)),
        ("Cc", mail.cc().map(people)),
        ("Date", mail.date().map(|date| date.to_rfc3339())),
        (
            "Attached",
            (!attached.is_empty()).then(|| attached.join(", ")),
        ),
    ];
    let headers = headers.map(|(name, value)| Some(format!("{name}: {}", value?)));
    let mut parts = Vec::from_iter(mail.subject().map(|subject| format!("# {subject}")));
    parts.push(Vec::from_iter(headers.into_iter().flatten()).join("\n"));
    parts.extend(mail.text_bodies().filter_map(|part| match &part.body {
        PartType::Text(text) => Some(text.trim().to_owned()),
        PartType::Html(html) => Some(of_html(html)),
        _ => None,
    }));
    Ok(parts.join("\n\n"))
}

fn people(address: &Address) -> String {
    let each = address.iter().map(|one| match (one.name(), one.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    });
    Vec::from_iter(each).join(", ")
}
