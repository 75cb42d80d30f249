//! Markdown as it is read aloud.

use std::sync::LazyLock;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Regex;

/// Comments, callout marks, bare addresses, and the flags that a citation may get.
static UNSPOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)%%.*?%%|\[![\w-]+\][+-]?|https?://\S+|\(changed since it was read\)|\(unverified citation: [^)]*\)")
        .expect("it is valid")
});

/// The words alone, with a line for each block. Code, embeds and links to a part of a file, which
/// are citations, are left out.
pub(crate) fn spoken(markdown: &str) -> String {
    let options = Options::ENABLE_WIKILINKS
        | Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut text = String::new();
    // For each open tag, whether it is silent.
    let mut open: Vec<bool> = Vec::new();
    for event in Parser::new_ext(markdown, options) {
        let is_heard = !open.contains(&true);
        match event {
            Event::Start(Tag::Link {
                link_type: LinkType::WikiLink { has_pothole: false },
                dest_url,
                ..
            }) => {
                if is_heard && !dest_url.contains('#') {
                    text += dest_url.rsplit('/').next().unwrap_or_default();
                }
                open.push(true);
            }
            Event::Start(tag) => {
                text.extend(matches!(tag, Tag::List(_)).then_some('\n'));
                open.push(matches!(
                    tag,
                    Tag::CodeBlock(_) | Tag::Image { .. } | Tag::MetadataBlock(_)
                ));
            }
            Event::End(tag) => {
                open.pop();
                match tag {
                    TagEnd::TableCell => text += ", ",
                    TagEnd::Emphasis
                    | TagEnd::Strong
                    | TagEnd::Strikethrough
                    | TagEnd::Link
                    | TagEnd::Image => {}
                    _ => text.push('\n'),
                }
            }
            Event::Text(words) | Event::Code(words) if is_heard => text += &words,
            Event::SoftBreak | Event::HardBreak => text.push('\n'),
            _ => {}
        }
    }
    let text = UNSPOKEN.replace_all(&text, "");
    let lines = text
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    let lines = lines.map(|line| line.trim_end_matches(',').replace(" .", "."));
    Vec::from_iter(lines.filter(|line| line.contains(char::is_alphanumeric))).join("\n")
}
