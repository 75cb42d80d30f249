//! The ways to point at a file that Obsidian's metadata cache leaves out.
//!
//! They make no backlinks, but they give a private note's name away, and they keep an attachment in use.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use crate::markdown::{self, split_subpath};

/// Some text that points at a file, label and all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mention {
    pub range: Range<usize>,
    /// As a wikilink would name it. An absolute path still has the folders above the vault.
    pub path: String,
}

/// A pattern that is compiled only once a text holds a sign of it, which most notes do not.
pub(crate) struct LazyPattern {
    signs: &'static [&'static str],
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl LazyPattern {
    pub(crate) const fn new(signs: &'static [&'static str], source: &'static str) -> Self {
        Self {
            signs,
            source,
            compiled: OnceLock::new(),
        }
    }

    pub(crate) fn captures_iter<'t>(
        &'static self,
        text: &'t str,
    ) -> impl Iterator<Item = Captures<'t>> {
        let is_there =
            |sign: &&str| memchr::memmem::find(text.as_bytes(), sign.as_bytes()).is_some();
        let has_sign = self.signs.iter().any(is_there);
        let compiled = has_sign.then(|| self.compiled.get_or_init(|| pattern(self.source)));
        (compiled.into_iter()).flat_map(move |regex| regex.captures_iter(text))
    }
}

/// Each has one group for each way in which it gives the destination.
static FORMS: [LazyPattern; 4] = [
    LazyPattern::new(
        &["]("],
        r"\]\(\s*(?:<([^<>\n]+)>[^()\n]*|((?:[^()\n]|\([^()\n]*\))+))\)",
    ),
    LazyPattern::new(
        &["<"],
        r#"<(?:a|A)\s[^<>]*?(?i-u:href)=\\?["']([^"'\n\\]+)[^<>]*>(?:[^<>\n]*</[aA]>)?"#,
    ),
    LazyPattern::new(
        &["="],
        r#"(?:src|href|data|poster)=(?:\\?["']([^"'\n\\]+)|([^\s"'<>\\]+))"#,
    ),
    LazyPattern::new(
        &["://"],
        r#"((?:obsidian|file|app)://(?:[^\s"<>()\[\]\\]|\([^\s()]*\))*[^\s"'<>()\[\]\\.,;`])"#,
    ),
];
static DEFINITION: LazyPattern = LazyPattern::new(
    &["]:"],
    r"\[([^\[\]\n^][^\[\]\n]*)\]:[ \t]*(?:\r?\n[ \t]*)?(?:<([^<>\n]+)>[^\r\n]*|([^\r\n]+))",
);
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\[([^\[\]\n]+)\](?:\[([^\[\]\n]*)\])?"));
/// A property's value or a list item that has a folder or an extension.
static PATH_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)(?::|^[ \t]*-)[ \t]+["']?([^\s"'\[:][^\r\n"\[:]*[./][^\r\n"'\[:]+)["']?\r?$"#)
});

/// An inline field's value that has a folder or an extension: to the end of the line, or in brackets.
static FIELD_VALUES: [LazyPattern; 2] = [
    LazyPattern::new(
        &["::"],
        r#"(?m)::[ \t]+"?([^\s"\[:][^\r\n"\[:]*[./][^\r\n"\[:]*[^\s"\[:])"?[ \t]*\r?$"#,
    ),
    LazyPattern::new(
        &["::"],
        r#"::[ \t]+"?([^\s"\[\]():][^\r\n"\[\]():]*[./][^\r\n"\[\]():]+)"?[\])]"#,
    ),
];
/// A block of Dataview, Tasks, search or a base.
static QUERY: LazyPattern = LazyPattern::new(
    &["```", "~~~"],
    r"(?s)(?:```|~~~)[ \t]*(?:dataview|tasks|query|base)(.*?)(?:```|~~~|\z)",
);
static QUERY_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:path|filename) (?:includes|does not include) +([^\r\n)]*[^\s)])|(?i-u:from) +"([^"\n]+)"|"([^"\n]*[./][^"\n]*)"|"[^"\n]*""#,
    )
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Every mention, wherever it stands: code, comments and frontmatter too. They may overlap.
pub(crate) fn mentions(text: &str) -> Vec<Mention> {
    let mut found: Vec<Mention> = bracketed(text)
        .filter_map(|range| {
            let inner = &text[range.start + 2..range.end - 2];
            // A block's id may lack its `#`.
            mention(range, linked_name(inner).split('^').next()?)
        })
        .collect();
    for form in &FORMS {
        found.extend(form.captures_iter(text).filter_map(|groups| {
            let destination = groups.iter().skip(1).flatten().next()?.as_str();
            let whole = groups.get(0)?.range();
            match text[whole.clone()].starts_with(']') {
                true => mention(
                    label_start(text, whole.start)..whole.end,
                    without_title(destination),
                ),
                false if text[whole.clone()].starts_with('<') => mention(whole, destination),
                false => mention(groups.iter().skip(1).flatten().next()?.range(), destination),
            }
        }));
    }
    found.extend(references(text));
    for form in &FIELD_VALUES {
        let values = form.captures_iter(text);
        found.extend(values.filter_map(|groups| mention(groups.get(1)?.range(), &groups[1])));
    }
    for query in QUERY.captures_iter(text).filter_map(|groups| groups.get(1)) {
        found.extend(
            QUERY_PATH
                .captures_iter(query.as_str())
                .filter_map(|groups| {
                    let path = groups.iter().skip(1).flatten().next()?;
                    mention(
                        query.start() + path.start()..query.start() + path.end(),
                        path.as_str(),
                    )
                }),
        );
    }
    if let Some(block) = markdown::frontmatter(text) {
        let values = PATH_VALUE.captures_iter(&text[..block.yaml.end]);
        found.extend(values.filter_map(|groups| mention(groups.get(1)?.range(), &groups[1])));
    }
    found
}

/// The text of each block of Dataview, Tasks, search or a base.
pub(crate) fn query_blocks(text: &str) -> impl Iterator<Item = &str> {
    (QUERY.captures_iter(text)).filter_map(|groups| Some(groups.get(1)?.as_str()))
}

/// Each innermost `[[...]]` within one line.
pub(crate) fn bracketed(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut searched = 0;
    memchr::memmem::find_iter(text.as_bytes(), b"]]").filter_map(move |close| {
        let from = std::mem::replace(&mut searched, close + 2);
        let mut before = text.as_bytes()[from..close].array_windows();
        let open = from + before.rposition(|pair| pair == b"[[")?;
        (!text[open..close].contains('\n')).then_some(open..close + 2)
    })
}

/// The file that the inside of a wikilink names.
pub(crate) fn linked_name(inner: &str) -> &str {
    split_subpath(inner.split('|').next().unwrap_or(inner))
        .0
        .trim_end_matches('\\')
}

/// The definitions `[label]: destination`, and each use of their labels.
fn references(text: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut paths = HashMap::new();
    for groups in DEFINITION.captures_iter(text) {
        let written = groups.get(2).or(groups.get(3)).map_or("", |it| it.as_str());
        let whole = groups.get_match().range();
        let line = text[..whole.start].bytes().rev();
        let mut margin = line.take_while(|byte| *byte != b'\n');
        if margin.all(|byte| b" \t>-+*".contains(&byte))
            && let Some(definition) = mention(whole, without_title(written))
        {
            paths.insert(groups[1].to_lowercase(), definition.path.clone());
            found.push(definition);
        }
    }
    if paths.is_empty() {
        return found;
    }
    found.extend(REFERENCE.captures_iter(text).filter_map(|groups| {
        let label = groups.get(2).filter(|label| !label.is_empty());
        let path = paths.get(&label.or(groups.get(1))?.as_str().to_lowercase())?;
        Some(Mention {
            range: groups.get(0)?.range(),
            path: path.clone(),
        })
    }));
    found
}

/// Where the label that ends at `end` opens.
fn label_start(text: &str, end: usize) -> usize {
    const LONGEST_LABEL: usize = 1000;
    let before = text.as_bytes()[..end].iter().rev().take(LONGEST_LABEL);
    let mut line = before.take_while(|byte| **byte != b'\n');
    let back = line.position(|byte| *byte == b'[');
    back.map_or(end, |back| end - back - 1)
}

fn without_title(destination: &str) -> &str {
    let title = [" \"", " '", " \\\""].map(|opening| destination.find(opening));
    destination[..title
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(destination.len())]
        .trim()
}

fn mention(range: Range<usize>, destination: &str) -> Option<Mention> {
    let written = match destination.split_once("://") {
        Some(("obsidian", rest)) => file_in_address(rest)?,
        Some(("file" | "app", rest)) => rest.split('?').next()?,
        Some(_) => return None,
        None => destination,
    };
    let decoded = percent_decode_str(written).decode_utf8_lossy();
    let path = split_subpath(&decoded).0.replace('\\', "/");
    (!path.is_empty()).then_some(Mention { range, path })
}

/// What follows `obsidian://`, as in `open?vault=V&file=F`, `vault/V/F` and `/absolute/F`.
fn file_in_address(address: &str) -> Option<&str> {
    let Some((_, query)) = address.split_once('?') else {
        return Some(address);
    };
    query.split('&').find_map(|parameter| {
        let (name, value) = parameter.trim_start_matches("amp;").split_once('=')?;
        matches!(name, "file" | "path" | "name" | "filepath" | "filename").then_some(value)
    })
}
