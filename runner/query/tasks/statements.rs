//! From a query's text to its instructions: continued lines are joined, comments dropped, and
//! placeholders and presets filled in.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::after;
use super::task::{folder_of, root_of};
use crate::markdown::plugins::TaskSettings;
use crate::markdown::{TypedValue, property};
use crate::query::limits::{check_depth, check_length};
use crate::query::{Inquiry, QueryError};

/// The one script that is run, since it is a preset of the plugin's.
pub(crate) const IN_THIS_FOLDER: &str = "filter by function task.file.folder === query.file.folder";

/// Those that the plugin has until its owner saves others.
const PRESETS: [(&str, &str); 8] = [
    ("this_file", "path includes {{query.file.path}}"),
    ("this_folder", "folder includes {{query.file.folder}}"),
    ("this_folder_only", IN_THIS_FOLDER),
    ("this_root", "root includes {{query.file.root}}"),
    (
        "hide_date_fields",
        "hide due date\nhide scheduled date\nhide start date\nhide created date\nhide done date\nhide cancelled date",
    ),
    (
        "hide_non_date_fields",
        "hide id\nhide depends on\nhide recurrence rule\nhide on completion\nhide priority",
    ),
    ("hide_query_elements", "hide backlink"),
    (
        "hide_everything",
        "preset hide_date_fields\npreset hide_non_date_fields",
    ),
];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{(.*?)\}\}").expect("it is valid"));
static PROPERTY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(property|hasProperty)\(['"]([^'"]*)['"]\)(?: *\?\? *['"]([^'"]*)['"])?$"#)
        .expect("it is valid")
});

/// One instruction, and the line that an error in it names.
pub(crate) struct InstructionLine {
    /// Of the query's own text, on which it or what stands for it starts.
    pub line: usize,
    pub text: String,
}

/// Puts presets and placeholders into a query's text.
pub(crate) struct Expansion<'a> {
    inquiry: &'a Inquiry<'a>,
    settings: &'a TaskSettings,
    /// All that was put in so far, so that presets which name each other end.
    inserted: String,
    pub uses_this: bool,
}

/// A line that ends in a backslash goes on in the next. Two stand for one.
fn joined(source: &str) -> Vec<InstructionLine> {
    let mut statements: Vec<InstructionLine> = Vec::new();
    let mut goes_on = false;
    for (index, line) in source.trim_start_matches('\u{feff}').lines().enumerate() {
        let cut = line.strip_suffix('\\');
        let text = cut.unwrap_or(line).trim();
        match statements.last_mut().filter(|_| goes_on) {
            Some(statement) => statement.text.extend([" ", text]),
            None => statements.push(InstructionLine {
                line: index + 1,
                text: text.to_owned(),
            }),
        }
        goes_on = cut.is_some_and(|cut| !cut.ends_with('\\'));
    }
    statements
}

impl<'a> Expansion<'a> {
    pub(crate) fn new(inquiry: &'a Inquiry<'a>, settings: &'a TaskSettings) -> Self {
        Self {
            inquiry,
            settings,
            inserted: String::new(),
            uses_this: false,
        }
    }

    pub(crate) fn statements(&mut self, source: &str) -> Result<Vec<InstructionLine>, QueryError> {
        let mut statements = Vec::new();
        for InstructionLine { line, text } in joined(source) {
            let mut texts = Vec::new();
            (self.expand(&text, 0, &mut texts)).map_err(|error| error.on_line(line))?;
            statements.extend(texts.into_iter().map(|text| InstructionLine { line, text }));
        }
        Ok(statements)
    }

    fn expand(
        &mut self,
        text: &str,
        depth: usize,
        into: &mut Vec<String>,
    ) -> Result<(), QueryError> {
        check_depth(depth)?;
        let text = text.trim();
        if text.is_empty() || text.starts_with('#') {
            return Ok(());
        }
        let replaced = if PLACEHOLDER.is_match(text) {
            self.filled(text)?
        } else if let Some(name) = after(text, "preset ") {
            let preset = self.preset(name.trim())?;
            self.counted(preset)?
        } else {
            into.push(text.to_owned());
            return Ok(());
        };
        (joined(&replaced).iter()).try_for_each(|inner| self.expand(&inner.text, depth + 1, into))
    }

    fn counted(&mut self, text: String) -> Result<String, QueryError> {
        self.inserted.push_str(&text);
        check_length(&self.inserted).map(|()| text)
    }

    fn filled(&mut self, text: &str) -> Result<String, QueryError> {
        let (mut filled, mut copied) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(text) {
            let (range, value) = (found.get_match().range(), self.value(found[1].trim())?);
            filled.extend([&text[copied..range.start], &self.counted(value)?]);
            copied = range.end;
        }
        Ok(filled + &text[copied..])
    }

    fn preset(&self, name: &str) -> Result<String, QueryError> {
        let text = match self.settings.presets() {
            Some(saved) => saved.get(name).and_then(Value::as_str),
            None => PRESETS.iter().find(|it| it.0 == name).map(|it| it.1),
        };
        let missing = || format!("the Tasks plugin's settings have no preset `{name:.60}`");
        text.map(str::to_owned)
            .ok_or_else(|| QueryError::new(missing()))
    }

    fn value(&mut self, placeholder: &str) -> Result<String, QueryError> {
        let refused = |cause: &str| QueryError::new(format!("`{{{{{placeholder:.80}}}}}` {cause}"));
        let unknown = || refused("is no placeholder that can be filled without JavaScript");
        if placeholder.starts_with('!') {
            return Ok(String::new());
        }
        if let Some(name) = placeholder.strip_prefix("preset.") {
            return self.preset(name);
        }
        let part = placeholder
            .strip_prefix("query.file.")
            .ok_or_else(unknown)?;
        let note = (self.inquiry.this())
            .ok_or_else(|| refused("needs the note that the query is seen from, as `this`"))?;
        self.uses_this = true;
        Ok(match part {
            "path" => note.to_string(),
            "pathWithoutExtension" => note.link_text().to_owned(),
            "root" => root_of(note),
            "folder" => folder_of(note),
            "filename" => note.name().to_owned(),
            "filenameWithoutExtension" => note.stem().to_owned(),
            _ => {
                let call = PROPERTY.captures(part).ok_or_else(unknown)?;
                let meta = self.inquiry.meta(note);
                let value = property(&meta.properties, &call[2]).filter(|(_, it)| !it.is_null());
                match (&call[1], value, call.get(3)) {
                    ("hasProperty", ..) => value.is_some().to_string(),
                    (_, Some((_, value)), _) => TypedValue::of_property(value).to_string(),
                    (_, None, Some(otherwise)) => otherwise.as_str().to_owned(),
                    (_, None, None) => return Err(refused(&format!("has no value in {note}"))),
                }
            }
        })
    }

    /// The instructions that the note's `TQ_` properties put before each of its queries.
    pub(crate) fn note_defaults(&self) -> String {
        let Some(note) = self.inquiry.this() else {
            return String::new();
        };
        let meta = self.inquiry.meta(note);
        let lines = meta.properties.iter().filter_map(|(key, value)| {
            match (key.strip_prefix("TQ_show_"), value) {
                (Some(part), Value::Bool(shows)) => {
                    let verb = if *shows { "show" } else { "hide" };
                    Some(format!("{verb} {}", part.replace('_', " ")))
                }
                (_, Value::String(text)) if key == "TQ_extra_instructions" => Some(text.clone()),
                _ => None,
            }
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}
