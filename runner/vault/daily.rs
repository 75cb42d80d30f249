//! Daily notes, and the placeholders of Obsidian's core templates.

use jiff::civil::{Date, DateTime};
use jiff::{Span, ZonedDateTime};

use super::{ObsidianSettings, PathError, VaultPath, moment};

const DATE_FORMAT: &str = "YYYY-MM-DD";
const TIME_FORMAT: &str = "HH:mm";
/// Longer text between braces is no placeholder.
const MAX_PLACEHOLDER: usize = 120;

/// The settings of the core Daily notes plugin.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DailyNotes {
    pub folder: Option<VaultPath>,
    /// A Moment format. Slashes in it make folders.
    pub format: Option<String>,
    /// Usually without `.md`.
    pub template: Option<VaultPath>,
}

impl ObsidianSettings {
    fn daily_format(&self) -> &str {
        self.daily.format.as_deref().unwrap_or(DATE_FORMAT)
    }

    /// The path of the daily note for `date`, whether or not it exists.
    pub fn daily_path(&self, date: Date) -> Result<VaultPath, PathError> {
        let name = moment::format_civil(date.into(), self.daily_format());
        let file = format!(
            "{}.md",
            name.trim().trim_start_matches('/').trim_end_matches(".md")
        );
        match &self.daily.folder {
            Some(folder) => folder.join(&file),
            None => VaultPath::parse(&file),
        }
    }

    /// The note that new daily notes start from.
    pub fn daily_template(&self) -> Option<VaultPath> {
        let named = self.daily.template.as_ref()?;
        if named.is_note() {
            Some(named.clone())
        } else {
            VaultPath::parse(&format!("{named}.md")).ok()
        }
    }

    /// Fills `{{title}}`, `{{date}}`, `{{time}}`, `{{date:FORMAT}}`, `{{date+1d:FORMAT}}`, `{{yesterday}}`
    /// and `{{tomorrow}}`. All else, Templater's commands included, is copied as it is.
    pub fn fill_template(&self, template: &str, title: &str, now: &ZonedDateTime) -> String {
        let mut filled = String::with_capacity(template.len());
        let mut rest = template;
        while let Some((before, after)) = rest.split_once("{{") {
            filled.push_str(before);
            let placeholder = after[..after.floor_char_boundary(MAX_PLACEHOLDER)]
                .split_once("}}")
                .map(|(inside, _)| inside);
            match placeholder
                .and_then(|inside| Some((inside, self.placeholder(inside, title, now)?)))
            {
                Some((inside, value)) => {
                    filled.push_str(&value);
                    rest = &after[inside.len() + 2..];
                }
                None => {
                    filled.push_str("{{");
                    rest = after;
                }
            }
        }
        filled + rest
    }

    fn placeholder(&self, inside: &str, title: &str, now: &ZonedDateTime) -> Option<String> {
        let (name, format) = inside
            .split_once(':')
            .map_or((inside, None), |(name, format)| (name, Some(format.trim())));
        let (name, offset) = name.split_at(name.find(['+', '-']).unwrap_or(name.len()));
        let (usual_format, shift) = match name.trim().to_ascii_lowercase().as_str() {
            "title" if offset.is_empty() && format.is_none() => return Some(title.to_owned()),
            "date" => (
                self.date_format.as_deref().unwrap_or(DATE_FORMAT),
                offset.trim(),
            ),
            "time" => (
                self.time_format.as_deref().unwrap_or(TIME_FORMAT),
                offset.trim(),
            ),
            "yesterday" if offset.is_empty() => (self.daily_format(), "-1d"),
            "tomorrow" if offset.is_empty() => (self.daily_format(), "+1d"),
            _ => return None,
        };
        let format = format.unwrap_or(usual_format);
        if shift.is_empty() {
            return Some(moment::format(now, format));
        }
        let shifted: DateTime = now.datetime().checked_add(span(shift)?).ok()?;
        Some(moment::format_civil(shifted, format))
    }
}

/// Reads `+1d` or `-2w`. As in Moment, `M` is months and `m` minutes.
fn span(shift: &str) -> Option<Span> {
    let unit = shift.chars().next_back()?;
    let count: i64 = shift[..shift.len() - unit.len_utf8()].parse().ok()?;
    match unit {
        'y' | 'Y' => Span::new().try_years(count),
        'q' | 'Q' => Span::new().try_months(count.checked_mul(3)?),
        'M' => Span::new().try_months(count),
        'w' | 'W' => Span::new().try_weeks(count),
        'd' | 'D' => Span::new().try_days(count),
        'h' | 'H' => Span::new().try_hours(count),
        'm' => Span::new().try_minutes(count),
        's' => Span::new().try_seconds(count),
        _ => return None,
    }
    .ok()
}
