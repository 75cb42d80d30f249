//! Reads one skill note: an Agent Skill or a Glossa skill (`NAME/SKILL.md`), or AXXA's (`NAME.md`).

use std::path::Path;

use gray_matter::engine::Engine;
use gray_matter::{Matter, Pod};
use serde_yaml::Value;

use super::{MAIN_FILE, Skill};
use crate::config::spelling::fold;
use crate::config::{Fields, yaml_text};
use crate::policy::Glob;
use crate::providers::one_line;
use crate::vault::VaultPath;

/// The Agent Skills format's own limit.
const MAX_DESCRIPTION: usize = 1024;
const PROSE_KEYS: [&str; 5] = ["name", "title", "description", "whentouse", "argumenthint"];

impl Skill {
    pub(super) fn parse(file: &Path, text: &str) -> Result<Self, String> {
        let (yaml, body) = split(text);
        let body = body.trim();
        if body.is_empty() {
            return Err("it has no instructions. Write them below its properties".into());
        }
        let at_line = |problem: &crate::config::Problem| {
            format!("line {}: {}", problem.line, problem.message())
        };
        let document =
            yaml_text::parse(&yaml).or_else(|_| yaml_text::parse(&with_prose_quoted(&yaml)));
        let mut fields = document
            .and_then(|document| Fields::new(&yaml, document))
            .map_err(|problem| at_line(&problem))?;

        let mut prose = |key| fields.items(key).map(|parts| parts.join(", "));
        let name = prose("name").unwrap_or_else(|| file_name(file));
        let purpose: Vec<String> = [
            prose("description").or_else(|| prose("title")),
            prose("when-to-use"),
        ]
        .into_iter()
        .flatten()
        .collect();
        let opening = || {
            body.lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches('#')
                .to_owned()
        };
        let description = if purpose.is_empty() {
            opening()
        } else {
            purpose.join(" ")
        };
        let patterns = fields.list("paths").unwrap_or_default();
        let skill = Self {
            name: one_line(&name, 64),
            description: one_line(&description, MAX_DESCRIPTION),
            paths: patterns
                .iter()
                .filter_map(|pattern| fields.accept("paths", path_pattern(pattern)))
                .collect(),
            by_name_only: fields.flag("disable-model-invocation").unwrap_or(false),
            body: body.to_owned(),
            file_name: file_name(file),
            bundle: file
                .parent()
                .filter(|_| is_main_file(file))
                .map(Path::to_owned),
        };
        fields
            .finish()
            .map_err(|problems| problems.iter().map(at_line).collect::<Vec<_>>().join("; "))?;
        Ok(skill)
    }

    /// Its text, with the placeholders of other agents filled in. `input` is the run's.
    pub(crate) fn instructions(&self, input: &str) -> String {
        let body = self
            .body
            .replace("${SKILL_DIR}/", "")
            .replace("${CLAUDE_SKILL_DIR}/", "");
        body.replace("${ARGUMENTS}", "$ARGUMENTS")
            .replace("$ARGUMENTS", input)
    }

    pub(crate) fn suits(&self, notes: &[VaultPath]) -> bool {
        self.paths.is_empty()
            || notes
                .iter()
                .any(|note| self.paths.iter().any(|glob| glob.matches(note)))
    }
}

/// Leaves the YAML to us: it may need mending first, and gray_matter's errors name no line.
struct UnreadYaml;

impl Engine for UnreadYaml {
    fn parse(_: &str) -> gray_matter::Result<Pod> {
        Ok(Pod::Null)
    }
}

/// The YAML, whose lines count from the top of the note, and the instructions, both with LF endings.
/// A skill is never written back, so nothing depends on its exact bytes.
fn split(text: &str) -> (String, String) {
    let text = text.trim_start_matches('\u{feff}');
    // The comment stands in for the opening fence, and keeps the first key's indentation from being
    // trimmed. It also means that only a note without both fences has no matter.
    let note = Matter::<UnreadYaml>::new().parse::<Value>(&text.replacen('\n', "\n#\n", 1));
    match note {
        Ok(note) if !note.matter.is_empty() => (note.matter + "\n", note.content),
        _ => ("#\n".to_owned(), text.replace("\r\n", "\n")),
    }
}

/// As in a `.gitignore`, `*.canvas` matches in every folder.
fn path_pattern(pattern: &str) -> Result<Glob, crate::policy::GlobError> {
    match pattern.contains('/') {
        true => Glob::parse(pattern),
        false if pattern.contains(['*', '.']) => Glob::parse(&format!("**/{pattern}")),
        false => Glob::parse(pattern),
    }
}

/// Published skills often have a colon in an unquoted description, which other agents accept.
fn with_prose_quoted(yaml: &str) -> String {
    let quote = |line: &str| match line.split_once(": ") {
        Some((key, value))
            if PROSE_KEYS.contains(&fold(key).as_str())
                && !value.starts_with(['"', '\'', '|', '>']) =>
        {
            format!("{key}: {}\n", serde_json::Value::from(value.trim()))
        }
        _ => format!("{line}\n"),
    };
    yaml.lines().map(quote).collect()
}

pub(super) fn is_main_file(file: &Path) -> bool {
    file.file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(MAIN_FILE))
}

pub(super) fn file_name(file: &Path) -> String {
    let name = if is_main_file(file) {
        file.parent().and_then(Path::file_name)
    } else {
        file.file_stem()
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The folder of the skill whose `SKILL.md` this is.
pub(in crate::jobs) fn bundle_of(path: &VaultPath) -> Option<VaultPath> {
    path.parent()
        .filter(|_| path.name().eq_ignore_ascii_case(MAIN_FILE))
}

/// Whether a job's unknown property belongs to a skill format, however like one of our keys it is.
pub(in crate::jobs) fn is_skill_key(path: &VaultPath, key: &str, value: &Value) -> bool {
    match fold(key).as_str() {
        "mode" => matches!(value.as_str(), Some("chat" | "vault-qa" | "agent")),
        "triggers" | "metadata" => bundle_of(path).is_some(),
        _ => false,
    }
}
