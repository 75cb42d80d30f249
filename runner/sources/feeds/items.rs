//! The entries of an RSS, Atom or JSON feed, what tells one from another, and each as markdown.

use dom_query::Document;
use feed_rs::model::{Entry, Text};
use jiff::Timestamp;
use reqwest::Url;

use crate::providers::one_line;
use crate::sources::FeedItem;
use crate::vault::Hash;

const LONGEST_TEXT: usize = 500_000;

pub(super) struct ParsedFeed {
    title: String,
    base: Url,
    /// Oldest first.
    pub entries: Vec<FeedEntry>,
}

pub(super) struct FeedEntry {
    entry: Entry,
    /// It has been seen if either has. The second outlasts a site's renumbering of its ids.
    pub marks: [Hash; 2],
}

impl ParsedFeed {
    pub(super) fn of(bytes: &[u8], mut base: Url) -> Result<Self, String> {
        // Relative links are completed from it, and must not take a secret into the vault.
        let _ = (base.set_username(""), base.set_password(None));
        base.set_query(None);
        let parser = feed_rs::parser::Builder::new()
            .base_uri(Some(&base))
            .id_generator(|_, _, _| String::new());
        let feed = parser.build().parse(bytes).map_err(|error| {
            format!(
                "it is no RSS, Atom or JSON feed ({})",
                one_line(&error.to_string(), 100)
            )
        })?;
        // Feeds list their newest first, which decides where they give no dates.
        let mut entries: Vec<_> = feed.entries.into_iter().rev().map(FeedEntry::new).collect();
        if entries.iter().all(|entry| entry.date().is_some()) {
            entries.sort_by_key(FeedEntry::date);
        }
        let title = Some(plain(feed.title.as_ref())).filter(|title| !title.is_empty());
        Ok(Self {
            title: title.unwrap_or_else(|| base.host_str().unwrap_or_default().to_owned()),
            base,
            entries,
        })
    }

    pub(super) fn item(&self, of: &FeedEntry) -> FeedItem {
        let entry = &of.entry;
        let link = of.link().and_then(|link| web_link(&self.base, link));
        let mut text = match of.body() {
            Some((html, true)) => markdown(html, link.as_ref().unwrap_or(&self.base)),
            Some((text, false)) => text.trim().to_owned(),
            None => String::new(),
        };
        if text.len() > LONGEST_TEXT {
            text.truncate(text.floor_char_boundary(LONGEST_TEXT));
            text.push_str("\n\n… The rest is at its source.");
        }
        let files = entry.media.iter().flat_map(|media| &media.content);
        for file in files
            .filter_map(|file| web_link(&self.base, file.url.as_ref()?.as_str()))
            .take(5)
        {
            text += &format!("\n\n{file}");
        }
        let authors = entry
            .authors
            .iter()
            .filter_map(|author| author.name.as_deref());
        FeedItem {
            feed: self.title.clone(),
            title: plain(entry.title.as_ref()),
            link,
            author: one_line(&authors.collect::<Vec<_>>().join(", "), 200),
            published: of.date(),
            text,
        }
    }
}

impl FeedEntry {
    fn new(entry: Entry) -> Self {
        let mut this = Self {
            entry,
            marks: [Hash::of(""); 2],
        };
        let (title, link) = (plain(this.entry.title.as_ref()), this.link());
        let text = this.body().filter(|_| title.is_empty() || link.is_none());
        let published = this.entry.published.map(|at| at.timestamp());
        // Hashed from JSON, whose form no new version of a library changes.
        let likeness = Hash::of(serde_json::json!([link, title, text, published]).to_string());
        let id = match this.entry.id.as_str() {
            "" => Hash::of(serde_json::json!([link, title, text]).to_string()),
            id => Hash::of(id),
        };
        // With no date, two entries may well look alike.
        this.marks = [id, published.map_or(id, |_| likeness)];
        this
    }

    fn date(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.entry.published.or(self.entry.updated)?.timestamp()).ok()
    }

    fn link(&self) -> Option<&str> {
        let mut links = self.entry.links.iter().filter(|link| link.target.is_none());
        let page = links.find(|link| link.rel.as_deref().is_none_or(|rel| rel == "alternate"));
        page.map(|link| link.href.trim())
    }

    /// With whether it is HTML.
    fn body(&self) -> Option<(&str, bool)> {
        let entry = &self.entry;
        let content = (entry.content.iter())
            .filter_map(|it| Some((it.body.as_deref()?, it.content_type.as_str())));
        let described = entry.media.iter().flat_map(|media| &media.description);
        let summaries = (entry.summary.iter().chain(described))
            .map(|it| (it.content.as_str(), it.content_type.as_str()));
        let (text, kind) = content
            .chain(summaries)
            .find(|(text, _)| !text.trim().is_empty())?;
        Some((text, kind.contains("html")))
    }
}

fn plain(text: Option<&Text>) -> String {
    let Some(Text {
        content,
        content_type,
        ..
    }) = text
    else {
        return String::new();
    };
    // RSS does not say whether a title is HTML, and many have entities.
    let is_html =
        content_type.as_str().contains("html") || (content.contains('&') && !content.contains('<'));
    let text = match is_html {
        true => Document::from(content.as_str())
            .select("body")
            .text()
            .to_string(),
        false => content.clone(),
    };
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line[..line.floor_char_boundary(1_000)].to_owned()
}

/// Every address is made whole, since Obsidian would take any other for a note's.
fn markdown(html: &str, page: &Url) -> String {
    let document = Document::from(html);
    for (selector, name) in [("a[href]", "href"), ("img[src]", "src")] {
        for node in document.select(selector).nodes() {
            match node.attr(name).and_then(|link| web_link(page, &link)) {
                Some(link) => node.set_attr(name, link.as_str()),
                None => node.remove_attr(name),
            }
        }
    }
    // A picture is left as a link, which needs a label to be seen.
    document
        .select(r#"img:not([alt]), img[alt=""]"#)
        .set_attr("alt", "picture");
    document.md(None).trim().to_owned()
}

fn web_link(base: &Url, link: &str) -> Option<Url> {
    (base.join(link).ok()).filter(|url| matches!(url.scheme(), "http" | "https"))
}
