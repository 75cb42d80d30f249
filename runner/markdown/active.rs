//! Finds what Obsidian or a common plugin would execute or fetch merely by displaying a note.
//!
//! A wrong "yes" costs the owner one approval, so every doubt is answered that way.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::frontmatter::properties_of;
use super::plugins::SCRIPT_PROPERTY;
use super::requests::open_requests;

/// Languages that are only highlighted. Any other may belong to a plugin that runs the block.
const PASSIVE_LANGUAGES: &str = "asm awk bash bat bibtex c c# c++ clojure cmake cmd conf console \
    cpp cs csharp css csv dart diff docker dockerfile elixir env erlang fish go golang graphql \
    groovy haskell hcl html http ini java javascript jinja js json json5 jsonc jsx julia kotlin \
    latex lisp log lua make makefile markdown matlab md nginx nix none objc ocaml patch perl php \
    plain plaintext powershell proto ps1 py python r rb regex rs ruby rust scala scheme scss sh \
    shell sql svelte swift terraform tex text toml ts tsx txt typescript vim vue xml yaml yml zig \
    zsh";
/// With these a Mermaid diagram reaches pictures or CSS.
const MERMAID_LOADERS: &[&str] = &[
    "//",
    "@{",
    "@import",
    "config",
    "http",
    "image-set",
    "img",
    "%%{",
    "url(",
];
const ACTIVE_TAGS: &[&str] = &[
    "applet", "base", "embed", "form", "frame", "iframe", "link", "meta", "object", "script",
    "style", "svg", "webview",
];
const LOADING_ATTRIBUTES: &[&str] = &["background", "data", "poster", "src", "srcdoc", "srcset"];
/// Properties that card views and banner plugins display as a picture.
const PICTURE_PROPERTIES: &[&str] = &["banner", "cover", "image", "thumbnail"];

/// Something in a note that acts without a click.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ActiveContent {
    Templater,
    InlineQuery,
    /// A code block in this language.
    CodeBlock(String),
    RemoteImage,
    /// An HTML tag of this name.
    Html(String),
    WebCard,
    Formula,
    Script,
    Request,
}

impl fmt::Display for ActiveContent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Templater => f.write_str("a Templater command"),
            Self::InlineQuery => f.write_str("an inline Dataview query"),
            Self::CodeBlock(language) => write!(f, "a {language} block that Obsidian may run"),
            Self::RemoteImage => f.write_str("a picture or embed loaded from the web"),
            Self::Html(tag) => write!(f, "an HTML {tag} tag that can load or run something"),
            Self::WebCard => f.write_str("a canvas card that loads a web page"),
            Self::Script => f.write_str("a script in a property"),
            Self::Request => {
                f.write_str("an @agent line, which a job may take as your instruction")
            }
            Self::Formula => f.write_str("a formula that can load something"),
        }
    }
}

/// The first active thing in `after` that `before` does not have, character for character. So
/// editing a script counts as adding one, while moving it within the note does not.
pub fn added_active_content(before: &str, after: &str) -> Option<ActiveContent> {
    let found = find(after);
    if found.is_empty() {
        return None;
    }
    let mut known = HashMap::<ActiveFinding, usize>::new();
    for finding in find(before) {
        *known.entry(finding).or_default() += 1;
    }
    found
        .into_iter()
        .find_map(|finding| match known.get_mut(&finding) {
            Some(count @ 1..) => {
                *count -= 1;
                None
            }
            _ => Some(finding.0),
        })
}

/// The first active thing in a new note that none of the owner's templates holds. Where a template
/// has a placeholder or a Templater command inside a script, words, dates and paths may stand.
pub(crate) fn active_content_beyond(
    templates: impl Iterator<Item = impl AsRef<str>>,
    text: &str,
) -> Option<ActiveContent> {
    let mut found = find(text);
    let mut templates = templates.fuse();
    while let Some(template) = found.first().and_then(|_| templates.next()) {
        for own in find(template.as_ref()) {
            found.retain(|finding| !is_filled_from(finding, &own));
        }
    }
    found.into_iter().next().map(|finding| finding.0)
}

fn is_filled_from((kind, source): &ActiveFinding, (own_kind, own): &ActiveFinding) -> bool {
    static GAPS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}|<%.*?%>").expect("a valid pattern"));
    // In an address, those words would go to its server.
    let has_gaps = matches!(
        kind,
        ActiveContent::InlineQuery | ActiveContent::CodeBlock(_)
    ) && !own.contains("://")
        && GAPS.is_match(own);
    let fits = || {
        let parts: Vec<String> = GAPS.split(own).map(regex::escape).collect();
        let pattern = format!("^{}$", parts.join(r"(?:[^\s[:punct:]]|[ ,.:_#+-]|\b/\b)*"));
        Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(source))
    };
    // Any other Templater command is filled in, and so is never left in a note.
    let is_kept = *kind != ActiveContent::Templater || own.trim_start_matches('*').starts_with('+');
    is_kept && kind == own_kind && (source == own || (has_gaps && fits()))
}

/// What was found, and the source that decides what it does.
type ActiveFinding = (ActiveContent, String);

fn find(text: &str) -> Vec<ActiveFinding> {
    let text = text
        .trim_start_matches('\u{FEFF}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let mut found = Vec::new();
    match serde_json::from_str::<serde_json::Value>(&text) {
        Ok(canvas) if canvas["nodes"].is_array() => {
            for node in canvas["nodes"].as_array().into_iter().flatten() {
                if let Some(url) = node["url"].as_str() {
                    found.push((ActiveContent::WebCard, url.to_owned()));
                }
                find_in_markdown(node["text"].as_str().unwrap_or(""), &mut found);
            }
        }
        _ => {
            find_in_markdown(&text, &mut found);
            find_in_yaml(&text, &mut found);
            let requests = open_requests(&text).into_iter();
            found.extend(requests.map(|asked| (ActiveContent::Request, asked.to_owned())));
        }
    }
    found
}

fn find_in_markdown(text: &str, found: &mut Vec<ActiveFinding>) {
    // Templater makes no exception for code.
    let mut rest = text;
    while let Some((_, opened)) = rest.split_once("<%") {
        let (command, after) = opened.split_once("%>").unwrap_or((opened, ""));
        found.push((ActiveContent::Templater, command.to_owned()));
        rest = after;
    }

    let code = find_by_parsing(text, found);
    // Obsidian's parser is laxer than ours, so the rest is searched by its plain appearance.
    let mut code = code.iter().peekable();
    let mut at = 0;
    while let Some(offset) = text[at..].find(['<', '!', '`', '~']) {
        at += offset;
        while code.next_if(|range| range.end <= at).is_some() {}
        if let Some(range) = code.peek().filter(|range| range.contains(&at)) {
            at = range.end;
        } else if let Some(fence) = Fence::at(text, at) {
            if fence.is_active() {
                let language = fence.language().chars().take(30).collect();
                found.push((ActiveContent::CodeBlock(language), fence.body().to_owned()));
            }
            at += fence.marks.len();
        } else {
            at += find_tag_or_image(&text[at..], found).max(1);
        }
    }
}

/// Finds queries and pictures, and returns the ranges that are certainly passive code.
fn find_by_parsing(text: &str, found: &mut Vec<ActiveFinding>) -> Vec<Range<usize>> {
    // Obsidian's comments and formulas can swallow a fence, turning code back into prose.
    let doubt = ["%%", "$$"]
        .iter()
        .filter_map(|mark| text.find(mark))
        .min()
        .unwrap_or(text.len());
    let mut code = Vec::new();
    let mut block: Option<String> = None;
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        let content = match event {
            Event::Start(Tag::Image { dest_url, .. }) if is_remote(&dest_url) => {
                found.push((ActiveContent::RemoteImage, dest_url.to_string()));
                continue;
            }
            Event::Start(Tag::CodeBlock(_)) => {
                block = Some(String::new());
                continue;
            }
            Event::Text(part) => {
                block.iter_mut().for_each(|block| block.push_str(&part));
                continue;
            }
            Event::End(TagEnd::CodeBlock) => block.take().unwrap_or_default(),
            Event::Code(content) => content.to_string(),
            _ => continue,
        };
        if is_inline_query(content.trim_start()) && content.trim().len() > 2 {
            found.push((ActiveContent::InlineQuery, content));
        } else if let Some(fence) = Fence::at(text, range.start).filter(Fence::is_active) {
            found.push((
                ActiveContent::CodeBlock(fence.language().chars().take(30).collect()),
                content,
            ));
        } else if range.start < doubt {
            code.push(range);
        }
    }
    code
}

/// Looks at a `<` or `!` outside code, and returns how many bytes need no further look.
fn find_tag_or_image(text: &str, found: &mut Vec<ActiveFinding>) -> usize {
    if let Some(rest) = text.strip_prefix("![") {
        let image = &rest[..rest.find(['\n', '!']).unwrap_or(rest.len())];
        let target = image
            .split_once("](")
            .map(|(_, target)| target)
            .or(image.strip_prefix('['));
        let target = target.and_then(|target| target.split([')', ']']).next());
        if let Some(target) = target.filter(|target| is_remote(target)) {
            found.push((ActiveContent::RemoteImage, target.to_owned()));
        }
        return 1;
    }
    let Some(rest) = text.strip_prefix('<') else {
        return 1;
    };
    let name = rest
        .split(|c: char| !c.is_ascii_alphanumeric())
        .next()
        .unwrap_or("");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || rest[name.len()..].starts_with(':') {
        return 1;
    }
    let name = name.to_ascii_lowercase();
    let (tag, loads) = read_tag(rest);
    if loads || ACTIVE_TAGS.contains(&name.as_str()) {
        let source = match name.as_str() {
            "script" | "style" | "svg" => rest.split(&format!("</{name}")).next().unwrap_or(rest),
            _ => tag,
        };
        found.push((
            ActiveContent::Html(name.chars().take(30).collect()),
            source.to_owned(),
        ));
        return source.len();
    }
    1
}

/// The text of a tag, and whether one of its attributes loads or runs something. A tag that is
/// too long to read counts as loading.
fn read_tag(rest: &str) -> (&str, bool) {
    const LONGEST: usize = 2000;
    let mut quote = None;
    let mut has_value = false;
    let mut after_equals = false;
    let end = rest.char_indices().take(LONGEST).find(|&(_, c)| {
        match quote {
            Some(open) if c == open => quote = None,
            None if after_equals && matches!(c, '"' | '\'') => quote = Some(c),
            _ => {}
        }
        after_equals = c == '=' || after_equals && c.is_whitespace();
        has_value |= after_equals;
        quote.is_none() && c == '>'
    });
    let Some((end, _)) = end else {
        let too_long = rest.len() >= LONGEST && has_value;
        return (rest, too_long);
    };
    let tag = &rest[..end];
    if !has_value {
        return (tag, false);
    }
    let lower = tag.to_ascii_lowercase();
    let mut names = lower.rsplit('=').skip(1).filter_map(|before| {
        before
            .trim_end()
            .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '-')
            .next()
    });
    let loads = names.any(|name| match name {
        "style" => ["url", "image", "\\", "&"]
            .iter()
            .any(|mark| lower.contains(mark)),
        _ => name.starts_with("on") || LOADING_ATTRIBUTES.contains(&name),
    });
    (tag, loads)
}

/// Bases formulas, and pictures and scripts in frontmatter.
fn find_in_yaml(text: &str, found: &mut Vec<ActiveFinding>) {
    if text
        .lines()
        .any(|line| line.starts_with("formulas:") || line.starts_with("views:"))
        && ["image(", "html("].iter().any(|call| text.contains(call))
    {
        found.push((ActiveContent::Formula, text.to_owned()));
    }
    for (key, value) in properties_of(text) {
        let key = key.to_ascii_lowercase();
        if key == SCRIPT_PROPERTY {
            found.push((ActiveContent::Script, value.to_string()));
        } else if PICTURE_PROPERTIES.contains(&key.as_str()) {
            let values = value
                .as_array()
                .map_or(std::slice::from_ref(&value), Vec::as_slice);
            let urls = values.iter().filter_map(|value| value.as_str());
            found.extend(
                urls.filter(|url| is_remote(url))
                    .map(|url| (ActiveContent::RemoteImage, url.to_owned())),
            );
        }
    }
}

fn is_remote(target: &str) -> bool {
    let target = target
        .trim_start_matches([' ', '\t', '<'])
        .replace('\\', "/");
    let scheme = target
        .split_once(':')
        .map(|(scheme, _)| scheme.to_ascii_lowercase());
    target.starts_with("//")
        || scheme.is_some_and(|scheme| {
            scheme != "data"
                && scheme
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "+-.\t".contains(c))
        })
}

/// Whether Dataview would evaluate code that starts with `text`.
pub(super) fn is_inline_query(text: &str) -> bool {
    text.starts_with("$=") || text.starts_with('=') && !text.starts_with("==")
}

/// A run of three or more backticks or tildes, wherever on its line it stands.
pub(super) struct Fence<'a> {
    pub marks: &'a str,
    rest: &'a str,
}

impl<'a> Fence<'a> {
    pub(super) fn at(text: &'a str, at: usize) -> Option<Self> {
        let here = &text[at..];
        let mark = here.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let (marks, rest) = here.split_at(here.len() - here.trim_start_matches(mark).len());
        (marks.len() >= 3).then_some(Self { marks, rest })
    }

    /// Everything up to the next run of the same marks.
    fn body(&self) -> &'a str {
        self.rest
            .split(&self.marks[..3])
            .next()
            .unwrap_or(self.rest)
    }

    fn language(&self) -> &'a str {
        let info = self.rest.trim_start_matches([' ', '\t']);
        let end = info.find([' ', '\t', '\n', '`', '~']).unwrap_or(info.len());
        &info[..end]
    }

    pub(super) fn is_active(&self) -> bool {
        let language = self.language().to_ascii_lowercase();
        if language == "mermaid" {
            return !self.is_plain_diagram();
        }
        !language.is_empty() && !PASSIVE_LANGUAGES.split(' ').any(|known| known == language)
    }

    fn is_plain_diagram(&self) -> bool {
        let body = self.body();
        let after = self.rest[body.len()..].strip_prefix(self.marks);
        let indent = body.rsplit('\n').next().unwrap_or(body);
        let closed = indent.len() < 4
            && indent.chars().all(|c| c == ' ')
            && after.is_some_and(|after| after.is_empty() || after.starts_with('\n'));
        let body = body.to_ascii_lowercase();
        closed && !MERMAID_LOADERS.iter().any(|mark| body.contains(mark))
    }
}
