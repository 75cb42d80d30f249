//! Splits a job note into its keys and its body.
//!
//! Keys that fall outside the frontmatter would be read as prompt text, and the restrictions among
//! them would vanish, so every way in which that happens is an error.

use gray_matter::engine::Engine;
use gray_matter::{Matter, Pod};
use serde_yaml::Value;

use super::keys::{key_named, shape_of};
use crate::config::{Fields, Problem, parse_flag, yaml_text};
use crate::markdown;

pub(super) struct JobNote<'a> {
    pub fields: Fields,
    pub body: &'a str,
    pub body_line: usize,
}

/// Our bounded YAML. gray_matter's own engine can be made to exhaust memory.
struct BoundedYaml;

impl Engine for BoundedYaml {
    fn parse(content: &str) -> gray_matter::Result<Pod> {
        let refuse =
            |error: markdown::yaml::YamlError| gray_matter::Error::DeserializeError(error.message);
        markdown::yaml::parse(content).map(to_pod).map_err(refuse)
    }
}

fn to_pod(value: Value) -> Pod {
    match value {
        Value::Null => Pod::Null,
        Value::Bool(flag) => Pod::Boolean(flag),
        Value::Number(number) => Pod::String(number.to_string()),
        Value::String(text) => Pod::String(text),
        Value::Sequence(items) => Pod::Array(items.into_iter().map(to_pod).collect()),
        Value::Mapping(entries) => Pod::Hash(
            entries
                .into_iter()
                .map(|(key, value)| (key.as_str().unwrap_or_default().to_owned(), to_pod(value)))
                .collect(),
        ),
        // No key takes a table, so a `!tag` is refused rather than dropped.
        Value::Tagged(_) => Pod::new_hash(),
    }
}

pub(super) fn split(text: &str) -> Result<JobNote<'_>, Vec<Problem>> {
    let text = text.trim_start_matches('\u{feff}');
    let block = markdown::frontmatter(text);
    let (head, body) = text.split_at(block.as_ref().map_or(0, |block| block.range.end));
    let body_line = head.lines().count() + 1;
    if let Some(problem) = stray_keys(body, body_line) {
        let cause =
            yaml_text::bare_carriage_return(text).filter(|cause| cause.line <= problem.line);
        return Err(vec![cause.unwrap_or(problem)]);
    }
    // The comment stands in for the opening fence, so that lines count from the top of the note
    // and gray_matter does not trim the first key's indentation.
    let yaml = format!("#\n{}", block.map_or("", |block| &text[block.yaml]));
    let yaml = yaml_text::mend(&yaml, shape_of)?;
    let document = match Matter::<BoundedYaml>::new().parse::<Value>(&format!("---\n{yaml}---\n")) {
        Ok(parsed) => Ok(parsed.data.unwrap_or_default()),
        // gray_matter's error has no line.
        Err(error) => yaml_text::parse(&yaml).and(Err(Problem::new(1, error, ""))),
    };
    let fields = document.and_then(|document| Fields::new(&yaml, document));
    Ok(JobNote {
        fields: fields.map_err(|problem| vec![problem])?,
        body,
        body_line,
    })
}

/// Finds keys at the top of the body, or under a line of dashes that is not a valid fence.
fn stray_keys(body: &str, body_line: usize) -> Option<Problem> {
    let is_fence = |line: &str| {
        let dashes = line.chars().filter(|c| "-–—+".contains(*c)).count();
        line == "—" || (dashes >= 2 && line.chars().count() <= dashes + 2)
    };
    let opens_note = body_line == 1;
    let mut in_block = true;
    let mut fenced = false;
    let mut prose_seen = false;
    let lines = (body_line..).zip(body.lines());
    for (number, line) in lines.flat_map(|(n, line)| line.split('\r').map(move |l| (n, l.trim()))) {
        let key = line.split_once([':', '：']).map(|(key, _)| key.trim());
        if is_fence(line) {
            // Under real frontmatter and some prose, dashes are a horizontal rule.
            (in_block, fenced) = (opens_note || !prose_seen, true);
        } else if line.starts_with("```") && prose_seen {
            return None;
        } else if let Some(key) = key.filter(|_| in_block) {
            // A prompt may well open with "Output: a table".
            let as_key = key.starts_with(char::is_lowercase) || (fenced && !prose_seen);
            if let Some(key) = key_named(key).filter(|_| as_key || is_restriction(key)) {
                return Some(Problem::new(
                    number,
                    format!("`{key}` is outside the frontmatter, where it would have no effect"),
                    "Keys go between one pair of `---` lines, three hyphens each, and the first \
                     must be the very first line of the note",
                ));
            }
            prose_seen |= !fenced && key.starts_with(char::is_uppercase);
        } else if !(line.is_empty() || line.starts_with(['-', '#', '`'])) {
            (in_block, prose_seen) = (false, true);
        }
    }
    None
}

fn is_restriction(key: &str) -> bool {
    matches!(
        key_named(key),
        Some("permission" | "allowed-tools" | "deny" | "dry-run")
    )
}

/// The note with the key `flag` off and every other byte as it was. `None` if it is not ticked.
pub fn untick(text: &str, flag: &str) -> Option<String> {
    let yaml = markdown::frontmatter(text)?.yaml;
    let block = &text[yaml.clone()];
    let word = block.match_indices(':').find_map(|(colon, _)| {
        let start = block[..colon]
            .rfind(['\n', '{', ','])
            .map_or(0, |at| at + 1);
        let key = block[start..colon].trim();
        if key.starts_with('#') || key_named(key) != Some(flag) {
            return None;
        }
        let from = colon + block[colon..].find(char::is_alphabetic)?;
        let length = block[from..].find(|c: char| !c.is_alphabetic())?;
        parse_flag(&block[from..from + length])?.then_some(from..from + length)
    })?;
    let (before, after) = (
        &text[..yaml.start + word.start],
        &text[yaml.start + word.end..],
    );
    Some(format!("{before}false{after}"))
}
