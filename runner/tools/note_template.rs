//! The text of a new note: from one of the vault's templates, that of a periodic note, or a built-in note type.

use jiff::ZonedDateTime;
use serde_json::Value;

use super::templater::NewNote;
use super::writing::{about, make_lists};
use super::{ToolError, Toolbox};
use crate::catalog::PeriodicNote;
use crate::changes::{DraftError, View};
use crate::markdown::{self, EditError, Properties, PropertyEdit};
use crate::vault::{PathKey, Period, VaultPath};

/// Where a template takes the content. Without it, the content goes at the end.
const CONTENT: &str = "{{content}}";
const MAX_LISTED: usize = 60;

const NOTE_TYPES: [(&str, &str); 3] = [
    (
        "fleeting",
        include_str!("../../templates/note-types/fleeting.md"),
    ),
    (
        "literature",
        include_str!("../../templates/note-types/literature.md"),
    ),
    (
        "permanent",
        include_str!("../../templates/note-types/permanent.md"),
    ),
];

impl Toolbox {
    /// The note that `daily`, `weekly` or `monthly` stands for, whether or not it exists. `None` for
    /// any other path.
    pub(super) fn periodic_note(&self, written: &str) -> Result<Option<PeriodicNote>, ToolError> {
        let (view, written) = (self.view(), written.trim());
        let period = (view.dates()).period_meant(written, |note| view.contains(note));
        let period = period.filter(|period| period.keyword() == written);
        let note = period.map(|period| view.dates().note(period, 0, self.now()));
        match note.transpose().map_err(ToolError::failed)? {
            Some(note) if *note.path_for(|path| view.contains(path)) != note.path => Err(
                ToolError::Failed(format!("this job cannot use the current {written} note")),
            ),
            note => Ok(note),
        }
    }
}

/// The filled template, or else that of the periodic note, with `content` in it. Properties from the content's own frontmatter, then
/// `properties`, override the template's, except that lists are joined.
pub(super) fn compose(
    toolbox: &Toolbox,
    path: &VaultPath,
    periodic: Option<&PeriodicNote>,
    template: Option<&str>,
    content: &str,
    properties: Properties,
) -> Result<String, ToolError> {
    let view = toolbox.view();
    let own = periodic.and_then(|note| view.dates().template(note.period));
    let source = match (template, own) {
        (Some(name), _) => Some(source(&view, name)?),
        (None, Some(own)) => Some(view.text(&own)?.to_string()),
        (None, None) => None,
    };
    let text = match source {
        Some(source) => {
            let (mut given, body) = parted(content).map_err(|cause| about(path, cause))?;
            let own = given.clone();
            given.extend(properties.clone());
            let note = NewNote {
                view,
                path: path.clone(),
                properties: given,
                now: toolbox.now().clone(),
            };
            // The content is never filled in, so braces in it stay as they are.
            let fill = |part| filled(&note, periodic, part);
            let text = match source.split_once(CONTENT) {
                Some((before, after)) => {
                    Ok(followed_by(fill(before)?, body, &source) + &fill(after)?)
                }
                None => markdown::append(&fill(&source)?, None, body),
            };
            text.and_then(|text| with_properties(text, own))
        }
        None => Ok(content.to_owned()),
    };
    text.and_then(|text| with_properties(text, properties))
        .map_err(|cause| about(path, cause))
}

/// What a periodic note holds when it is made: its template, filled in.
pub(crate) fn new_periodic_note(
    view: &View,
    periodic: &PeriodicNote,
    now: &ZonedDateTime,
) -> Result<String, ToolError> {
    let Some(template) = view.dates().template(periodic.period) else {
        return Ok(String::new());
    };
    let note = NewNote {
        view: view.clone(),
        path: periodic.path.clone(),
        properties: Properties::default(),
        now: now.clone(),
    };
    filled(&note, Some(periodic), &view.text(&template)?)
}

/// Obsidian fills its own placeholders in before Templater sees the note.
fn filled(
    note: &NewNote,
    periodic: Option<&PeriodicNote>,
    template: &str,
) -> Result<String, ToolError> {
    let dates = note.view.dates();
    let text = match periodic {
        Some(periodic) => dates.fill_for(periodic, template, &note.now),
        None => dates.fill(template, note.path.stem(), &note.now),
    };
    note.fill(&text).map_err(|cause| {
        ToolError::Failed(format!(
            "{} cannot be made from its template. {cause}",
            note.path
        ))
    })
}

/// The content's own properties, and its body.
fn parted(content: &str) -> Result<(Properties, &str), EditError> {
    let block = markdown::frontmatter(content);
    let own = block
        .as_ref()
        .map(|block| block.properties(content))
        .transpose()
        .map_err(EditError::WouldBreakFrontmatter)?;
    let body = content[block.map_or(0, |block| block.range.end)..].trim_matches(['\r', '\n']);
    Ok((own.unwrap_or_default(), body))
}

/// Models repeat the title that the template has already given.
fn followed_by(before: String, body: &str, template: &str) -> String {
    let repeated = (before.lines().find(|line| line.starts_with("# ")))
        .and_then(|title| body.strip_prefix(title))
        .filter(|rest| rest.is_empty() || rest.starts_with(['\r', '\n']));
    let body = repeated.map_or(body, |rest| rest.trim_start_matches(['\r', '\n']));
    before + &markdown::with_line_ending(body, markdown::line_ending(template))
}

fn with_properties(text: String, mut set: Properties) -> Result<String, EditError> {
    if set.is_empty() {
        return Ok(text);
    }
    make_lists(&mut set)?;
    let present = markdown::properties_of(&text);
    for (name, value) in &mut set {
        if let (Some((_, Value::Array(old))), Value::Array(new)) =
            (markdown::property(&present, name), value)
        {
            new.retain(|item| !old.contains(item));
            new.splice(0..0, old.iter().cloned());
        }
    }
    markdown::edit_properties(
        &text,
        &PropertyEdit {
            set,
            ..PropertyEdit::default()
        },
    )
}

/// The vault's own template comes before a built-in note type of the same name.
fn source(view: &View, name: &str) -> Result<String, ToolError> {
    let settings = view.settings();
    let key = |text: &str| PathKey::of(text.trim_matches(['[', ']']).trim_end_matches(".md"));
    let wanted = key(name);
    let templates: Vec<VaultPath> = view
        .files()
        .into_iter()
        .filter(|file| file.is_note() && settings.is_template(file))
        .collect();
    let called = |suffix: &str| {
        let wanted = format!("{}{suffix}", wanted.as_str());
        templates
            .iter()
            .filter(|file| key(file.name()).as_str() == wanted)
            .min_by_key(|file| file.as_str().len())
            .cloned()
    };
    let period = Period::named(wanted.as_str());
    let periodic = period.and_then(|period| view.dates().template(period));
    // Like a note called `weekly`, a template of that name keeps it.
    let daily = periodic.clone().filter(|_| period == Some(Period::Day));
    let file = daily.or_else(|| called("")).or_else(|| called(" template"));
    if let Some(file) = file.or(periodic) {
        return Ok(view.text(&file)?.to_string());
    }
    if let Some((note_type, built_in)) = NOTE_TYPES
        .iter()
        .find(|(note_type, _)| *note_type == wanted.as_str())
    {
        let place = view
            .policy()
            .ceiling()
            .folder
            .join(&format!("Templates/note-types/{note_type}.md"))
            .map_err(DraftError::from)?;
        return match view.vault().read(&place).map_err(DraftError::from)? {
            Some(bytes) => String::from_utf8(bytes).map_err(|_| DraftError::NotText(place).into()),
            None => Ok((*built_in).to_owned()),
        };
    }
    // With no template folder set, any note can serve.
    match view.find(name).filter(|file| {
        file.is_note()
            && (settings.template_folders.is_empty()
                || settings.is_template(file)
                || name.contains('/'))
    }) {
        Some(file) => Ok(view.text(&file)?.to_string()),
        None => {
            let names = NOTE_TYPES
                .iter()
                .map(|(note_type, _)| *note_type)
                .chain(templates.iter().map(VaultPath::stem));
            let names: Vec<&str> = names.take(MAX_LISTED).collect();
            Err(ToolError::Failed(format!(
                "there is no template \"{name:.100}\"; leave it out, or use one of: {}",
                names.join(", ")
            )))
        }
    }
}
