//! The keys of a filing job: which fields it fills, among which values, and how sure it must be.

use std::fmt;
use std::str::FromStr;

use super::{Job, Requests, SourceKind};
use crate::config::{Config, Fields, Problem};
use crate::filing::{FilingField, Syllabus, Topic};
use crate::markdown::is_tag;
use crate::vault::{PathKey, VaultPath};

const MAX_FIELDS: usize = 12;
const MAX_CHOICES: usize = 50;
/// In characters, of a field's name or a choice.
const MAX_LENGTH: usize = 100;

/// What a filing job fills in, and how sure it must be.
#[derive(Clone, Debug, PartialEq)]
pub struct Fill {
    pub fields: Vec<FillField>,
    pub confidence: Confidence,
}

/// One entry of `fill`, with the values that it may take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FillField {
    pub target: FillTarget,
    /// The only values that it may get. Empty if the job names none.
    pub choices: Vec<String>,
    pub(crate) allows_new: bool,
}

/// The part of a note that a filing job sets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FillTarget {
    Folder,
    Tags,
    /// The file's name.
    Name,
    Property(String),
}

/// A share from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Confidence(pub f32);

impl Default for Confidence {
    fn default() -> Self {
        Self(0.9)
    }
}

impl FromStr for Confidence {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let percent = text.strip_suffix('%');
        let number = percent.unwrap_or(text).trim().replace(',', ".");
        match number.parse::<f32>() {
            Ok(share @ 0.0..=1.0) if percent.is_none() => Ok(Self(share)),
            Ok(percent @ 0.0..=100.0) => Ok(Self(percent / 100.0)),
            _ => Err(format!(
                "`{text}` is not a share from 0% to 100%, such as 90%"
            )),
        }
    }
}

impl fmt::Display for Confidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 1000.0).round() / 10.0)
    }
}

impl Job {
    /// What its classifier is to learn.
    pub(crate) fn syllabus(&self, fill: &Fill, config: &Config) -> Syllabus {
        let topic = |field: &FillField| {
            Some(Topic {
                field: field.target.filing_field()?,
                choices: field.choices.clone(),
            })
        };
        Syllabus {
            job: self.id,
            sources: self.source.iter().flat_map(|it| it.globs.clone()).collect(),
            feed_folders: config.sources.feed_folders(),
            fields: fill.fields.iter().filter_map(topic).collect(),
        }
    }
}

impl FillTarget {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Folder => "folder",
            Self::Tags => "tags",
            Self::Name => "name",
            Self::Property(name) => name,
        }
    }

    /// `None` for the name, which no other note can teach.
    pub(crate) fn filing_field(&self) -> Option<FilingField> {
        match self {
            Self::Folder => Some(FilingField::Folder),
            Self::Tags => Some(FilingField::Tags),
            Self::Name => None,
            Self::Property(name) => Some(FilingField::Property(name.clone())),
        }
    }

    fn is_named(&self, name: &str) -> bool {
        PathKey::of(self.name()) == PathKey::of(name)
    }

    fn choice(&self, written: &str) -> Result<String, String> {
        match self {
            Self::Folder if written == "/" => Ok(written.to_owned()),
            Self::Folder => VaultPath::parse(written.trim_matches('/'))
                .map(|folder| folder.to_string())
                .map_err(|error| error.to_string()),
            Self::Tags => Some(written.trim_start_matches('#'))
                .filter(|tag| is_tag(tag))
                .map(str::to_owned)
                .ok_or_else(|| format!("`{written}` cannot be a tag")),
            Self::Name => Err("`name` takes no choices. Describe the names in the body".to_owned()),
            Self::Property(_) => Ok(written.to_owned()),
        }
    }
}

impl FromStr for FillField {
    type Err = String;

    /// `status`, or `status (todo | doing | done)`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (name, choices) = match text.find(['(', '[']) {
            None => (text, None),
            Some(at) => {
                let closer = if text[at..].starts_with('(') {
                    ')'
                } else {
                    ']'
                };
                let inside = text[at + 1..].strip_suffix(closer).ok_or_else(|| {
                    format!(
                        "the bracket in `{text}` is not closed. Write a field with choices in quotes, as \"status (todo | done)\""
                    )
                })?;
                (text[..at].trim().trim_end_matches(':'), Some(inside))
            }
        };
        let choices = choices.map(split_choices);
        let is_odd = |text: &str| {
            text.is_empty() || text.chars().count() > MAX_LENGTH || text.contains(char::is_control)
        };
        if is_odd(name) || name.contains([')', ']', '|']) || name.contains(": ") {
            return Err(format!(
                "`{text:.100}` names no field. Write folder, tags, name or a property"
            ));
        }
        let target = [FillTarget::Folder, FillTarget::Tags, FillTarget::Name]
            .into_iter()
            .find(|target| target.is_named(name))
            .or(name.eq_ignore_ascii_case("tag").then_some(FillTarget::Tags))
            .unwrap_or_else(|| FillTarget::Property(name.to_owned()));
        if choices.as_ref().is_some_and(|choices| {
            choices.len() > MAX_CHOICES || choices.iter().any(|choice| is_odd(choice))
        }) {
            return Err(format!(
                "`{name}` takes up to {MAX_CHOICES} choices of 1 to {MAX_LENGTH} characters, with `|` between them"
            ));
        }
        let choices = choices.iter().flatten();
        Ok(Self {
            choices: choices
                .map(|choice| target.choice(choice))
                .collect::<Result<_, _>>()?,
            target,
            allows_new: false,
        })
    }
}

/// At `|`, or where there is none at commas. Those inside a link belong to it.
fn split_choices(text: &str) -> Vec<&str> {
    let split = |separator: char| {
        let mut depth = 0usize;
        let parts = text.split(move |c| {
            match c {
                '[' => depth += 1,
                ']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && c == separator
        });
        parts.map(str::trim).collect::<Vec<_>>()
    };
    Some(split('|'))
        .filter(|parts| parts.len() > 1)
        .unwrap_or_else(|| split(','))
}

impl fmt::Display for FillField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.target.name())?;
        if !self.choices.is_empty() {
            write!(f, " ({})", self.choices.join(" | "))?;
        }
        if self.allows_new {
            f.write_str(" (new values too)")?;
        }
        Ok(())
    }
}

impl fmt::Display for Fill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: Vec<_> = self.fields.iter().map(FillField::to_string).collect();
        write!(f, "fills {}", fields.join(", "))?;
        write!(f, ", by itself when {} sure", self.confidence)
    }
}

/// Without `fill`, `confidence` may be a property of the owner's own.
pub(super) fn read(keys: &mut Fields) -> Option<Fill> {
    let (items, open) = (keys.list("fill"), keys.list("allow-new"));
    let Some(items) = items.filter(|items| !items.is_empty()) else {
        keys.text("confidence");
        if open.is_some_and(|open| !open.is_empty()) {
            let fix = "Add `fill` with the fields, such as `fill: [folder, tags]`";
            keys.complain("allow-new", "`allow-new` has no fields to apply to", fix);
        }
        return None;
    };
    let mut fields: Vec<FillField> = Vec::new();
    for item in rejoin_brackets(items) {
        let Some(field) = keys.accept("fill", item.parse::<FillField>()) else {
            continue;
        };
        let name = field.target.name();
        if fields.iter().any(|earlier| earlier.target.is_named(name)) {
            keys.complain("fill", format!("`fill` names `{name}` twice"), "Keep one");
        }
        fields.push(field);
    }
    if fields.len() > MAX_FIELDS {
        let cause = format!("`fill` has more than {MAX_FIELDS} fields");
        keys.complain("fill", cause, "Share them between two jobs");
    }
    for name in open.iter().flatten() {
        match fields.iter_mut().find(|field| field.target.is_named(name)) {
            Some(field) if field.choices.is_empty() => field.allows_new = true,
            Some(_) => keys.complain(
                "allow-new",
                format!("`{name}` has fixed choices in `fill`, so it can get no new value"),
                "Remove the choices, or take it out of `allow-new`",
            ),
            None => keys.complain(
                "allow-new",
                format!("`allow-new` names `{name}`, which is not a field of `fill`"),
                "Name those that may get a new value, such as `allow-new: [tags]`",
            ),
        }
    }
    let confidence = keys.parsed("confidence").unwrap_or_default();
    Some(Fill { fields, confidence })
}

/// YAML parts an unquoted `[status (todo, done)]` at its comma.
fn rejoin_brackets(items: Vec<String>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for item in items {
        let is_open = |last: &&mut String| last.matches('(').count() > last.matches(')').count();
        match joined.last_mut().filter(is_open) {
            Some(last) => *last += &format!(", {item}"),
            None => joined.push(item),
        }
    }
    joined
}

/// The keys that would have no effect beside `fill`.
pub(super) fn conflicts(job: &Job) -> Vec<Problem> {
    if job.fill.is_none() {
        return Vec::new();
    }
    let gathers = (job.source.as_ref()).is_some_and(|source| source.kind == SourceKind::Gather);
    let has_tools = job.tools.as_ref().is_some_and(|tools| !tools.is_empty());
    let remove = "Remove it, or move it to a job of its own";
    [
        (
            gathers,
            "gather",
            "takes one note at a time",
            "Use `for-each`",
        ),
        (has_tools, "allowed-tools", "uses no tools", remove),
        (!job.skills.is_empty(), "skills", "loads no skills", remove),
        (
            job.requests != Requests::Ignored,
            "requests",
            "takes no requests",
            remove,
        ),
        (job.output.is_some(), "output", "writes no answer", remove),
    ]
    .into_iter()
    .filter(|(applies, ..)| *applies)
    .map(|(_, key, why, fix)| {
        let cause = format!("a job with `fill` {why}, so it cannot have `{key}`");
        Problem::new(job.line_of(key), cause, fix)
    })
    .collect()
}
