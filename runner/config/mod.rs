//! The config file: endpoints, keys, and the ceilings that a job note can only narrow.
//!
//! It assembles the settings of the folders below, and also reads keys for job notes.

pub(crate) mod duration;
mod fields;
mod lenient;
mod outside;
mod problem;
mod recipients;
mod sources;
pub(crate) mod spelling;
pub(crate) mod yaml_text;
pub mod zone;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;

pub(crate) use fields::{Fields, parse_flag};
pub(crate) use outside::{
    CalendarPlace, McpServer, McpTransport, OutsideSettings, SearchApi, WebSearch,
};
pub use problem::Problem;
pub(crate) use recipients::{Channel, Recipient, Replies, TelegramChat};
pub(crate) use sources::{FeedSettings, ListenSettings, SourceSettings};

use crate::catalog::{Recognition, Selector, Stamps};
use crate::gateway;
use crate::policy::{Ceiling, Glob};
use crate::providers::{EffortSettings, KeySource, ModelRef, ProvidersSettings, Speaker};
use crate::vault::moment::Locale;
use crate::vault::{Hash, VaultPath};
use yaml_text::Shape;

const MODEL_VARIABLE: &str = "VAULTRUN_MODEL";
const NAME_VARIABLE: &str = "VAULTRUN_VAULT_NAME";
const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Every top-level key. `docs/config.md` has a row for each.
pub const KEYS: &[&str] = &[
    "model",
    "providers",
    "embeddings",
    "transcription",
    "vision",
    "speech",
    "images",
    "effort",
    "max-turns",
    "timeout",
    "budget",
    "prices",
    "quotas",
    "max-permission",
    "ask",
    "deny",
    "private",
    "private-where",
    "max-changes",
    "folder",
    "timezone",
    "locale",
    "ignore-properties",
    "settle",
    "backlog",
    "concurrency",
    "keep",
    "skill-folders",
    "mcp",
    "web-search",
    "notify",
    "capture",
    "listen",
    "feeds",
    "calendars",
    "heartbeat",
    "vault-name",
];

/// The owner's settings, validated and with defaults filled in.
#[derive(Clone, Debug)]
pub struct Config {
    loaded_text: Option<Hash>,
    /// The runner's own folder in the vault.
    pub folder: VaultPath,
    /// The fallback order for jobs that name no model. It may be empty.
    pub model: Vec<ModelRef>,
    pub embeddings: Option<ModelRef>,
    pub transcription: Option<ModelRef>,
    pub vision: Option<ModelRef>,
    pub speech: Option<Speaker>,
    pub images: Option<ModelRef>,
    pub effort: EffortSettings,
    /// For jobs that set none. `None` leaves it to their effort.
    pub max_turns: Option<u32>,
    pub timeout: Option<Duration>,
    pub ceiling: Ceiling,
    pub recognition: Recognition,
    pub gateway: gateway::Settings,
    pub timezone: TimeZone,
    /// Neither the file, `TZ` nor the system names a zone other than the fallback, UTC.
    pub lacks_timezone: bool,
    /// `None` leaves it to the vault's periodic notes.
    pub locale: Option<Locale>,
    pub settle: Duration,
    pub keep: Duration,
    pub backlog: usize,
    pub concurrency: usize,
    pub outside: OutsideSettings,
    pub sources: SourceSettings,
}

/// Why there is no config that can be used.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read the config {path}: {source}. {}", reading_fix(source))]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{}", list_problems(path, problems))]
    Invalid {
        path: PathBuf,
        problems: Vec<Problem>,
    },
    #[error(
        "the config {0} has become empty, which would lift its restrictions. Save it again, or leave a comment in it to use the defaults"
    )]
    Emptied(PathBuf),
    #[error("the variable {name} is wrong: {cause}")]
    Variable { name: &'static str, cause: String },
}

fn reading_fix(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => {
            "Check its name and place. To use the defaults, save a file there that holds only a comment".into()
        }
        io::ErrorKind::PermissionDenied => {
            let user = rustix::process::geteuid().as_raw();
            format!("Let user {user} read it and its folder")
        }
        _ => "It must be a UTF-8 text file".into(),
    }
}

/// A form's empty field sets a variable to nothing.
fn variable(name: &str) -> Option<String> {
    let text = std::env::var(name).ok()?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn list_problems(path: &Path, problems: &[Problem]) -> String {
    let lines = problems
        .iter()
        .map(|problem| problem.in_file(path.display()));
    lines.collect::<Vec<_>>().join("\n")
}

impl Default for Config {
    fn default() -> Self {
        let ceiling = Ceiling::default();
        Self {
            loaded_text: None,
            folder: ceiling.folder.clone(),
            model: Vec::new(),
            embeddings: None,
            transcription: None,
            vision: None,
            speech: None,
            images: None,
            effort: EffortSettings::default(),
            max_turns: None,
            timeout: None,
            ceiling,
            recognition: Recognition::default(),
            gateway: gateway::Settings::default(),
            timezone: TimeZone::UTC,
            lacks_timezone: false,
            locale: None,
            settle: 60 * SECOND,
            keep: 30 * DAY,
            backlog: 25,
            concurrency: 4,
            outside: OutsideSettings::default(),
            sources: SourceSettings::default(),
        }
    }
}

impl Config {
    /// `VAULTRUN_MODEL` overrides the file's `model`, and the file's `timezone` overrides `TZ`.
    pub fn load(path: Option<&Path>) -> Result<Self, ConfigError> {
        let text = path.map(|path| {
            read_when_saved(path).map_err(|source| ConfigError::Unreadable {
                path: path.to_owned(),
                source,
            })
        });
        let text = text.transpose()?.unwrap_or_default();
        let (mut local_zone, mut is_local) = (Ok(TimeZone::UTC), false);
        let parsed = Self::parse_in(&text, || {
            (local_zone, is_local) = (zone::local(), true);
            local_zone.clone().unwrap_or(TimeZone::UTC)
        });
        let mut config = parsed.map_err(|problems| ConfigError::Invalid {
            path: path.map(Path::to_owned).unwrap_or_default(),
            problems,
        })?;
        local_zone.map_err(|cause| ConfigError::Variable { name: "TZ", cause })?;
        config.lacks_timezone = is_local
            && variable("TZ").is_none()
            && matches!(config.timezone.iana_name(), Some("UTC" | "Etc/UTC"));
        config.outside.vault_name = variable(NAME_VARIABLE).or(config.outside.vault_name);
        config.loaded_text = Some(Hash::of(&text));
        let folder = path.and_then(Path::parent).unwrap_or(Path::new(""));
        config.outside.start_servers_in(folder);
        for file in config.key_files() {
            *file = match (file.strip_prefix("~"), std::env::home_dir()) {
                (Ok(below), Some(home)) => home.join(below),
                _ => folder.join(&file),
            };
        }
        if let Some(models) = variable(MODEL_VARIABLE) {
            let models = models
                .split(',')
                .map(|m| known_model(m.trim(), &config.gateway.providers));
            config.model =
                models
                    .collect::<Result<_, _>>()
                    .map_err(|cause| ConfigError::Variable {
                        name: MODEL_VARIABLE,
                        cause,
                    })?;
        }
        Ok(config)
    }

    /// Whether the file at `path` now has a restriction that this config lacks, or cannot be read.
    pub(crate) fn protects_less_than_saved(&self, path: Option<&Path>) -> bool {
        let Some(path) = path.filter(|path| path.is_file()) else {
            return false;
        };
        let text = read_when_saved(path).ok();
        // This is asked before each request, and parsing would be a third of a fast run's work.
        if text
            .as_ref()
            .is_some_and(|text| self.loaded_text == Some(Hash::of(text)))
        {
            return false;
        }
        let Some(saved) = text.and_then(|text| Self::parse(&text).ok()) else {
            return true;
        };
        let (own, new) = (&self.ceiling, &saved.ceiling);
        !(new.private.iter().all(|glob| own.private.contains(glob))
            && new.deny.iter().all(|rule| own.deny.contains(rule))
            && new.ask.iter().all(|rule| own.ask.contains(rule))
            && new.max >= own.max
            && saved.recognition.recipe() == self.recognition.recipe())
    }

    /// Every `key-file`. Once loaded, a relative one starts from the config's own folder.
    pub(crate) fn key_files(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let listener = self.sources.listen.as_mut().map(|listen| &mut listen.key);
        let others = self
            .outside
            .keys()
            .chain(listener)
            .filter_map(|key| match key {
                KeySource::File(file) => Some(file),
                _ => None,
            });
        let providers = self.gateway.providers.0.values_mut();
        providers
            .filter_map(|provider| provider.key_file.as_mut())
            .chain(others)
    }

    /// The file's text alone, with nothing from the environment.
    pub fn parse(text: &str) -> Result<Self, Vec<Problem>> {
        Self::parse_in(text, || TimeZone::UTC)
    }

    fn parse_in(text: &str, local_zone: impl FnOnce() -> TimeZone) -> Result<Self, Vec<Problem>> {
        let text = yaml_text::mend(text.trim_start_matches('\u{feff}'), shape_of)?;
        let fields = yaml_text::parse(&text).and_then(|document| Fields::new(&text, document));
        let mut fields = fields.map_err(|problem| vec![problem])?;
        let config = Self::read(&mut fields, local_zone);
        let unknown = fields.untaken().map(|(key, line, _)| {
            Problem::new(
                line,
                format!("there is no key `{key}`"),
                spelling::advice(key, KEYS),
            )
        });
        for problem in unknown.collect::<Vec<_>>() {
            fields.report(problem);
        }
        fields.finish().map(|()| config)
    }

    fn read(fields: &mut Fields, local_zone: impl FnOnce() -> TimeZone) -> Self {
        let defaults = Self::default();
        let providers: ProvidersSettings = fields.table("providers").unwrap_or_default();
        fields.accept("providers", providers.validate());
        // A provider that could not be read would make each of its models a second error.
        let providers_read = fields.is_clean();
        let model_named = |name: &str| match providers_read {
            true => known_model(name, &providers),
            false => name.parse::<ModelRef>().map_err(|error| error.to_string()),
        };
        let over_http = |name: &str| {
            let model = model_named(name)?;
            match (providers.endpoint(&model.provider)).is_ok_and(|it| it.api.is_cli()) {
                true => Err(format!(
                    "`{model}` can only run whole jobs; name an HTTP provider"
                )),
                false => Ok(model),
            }
        };
        let models = fields.list("model").unwrap_or_default();
        let timezone = fields
            .read("timezone", zone::named)
            .unwrap_or_else(local_zone);
        let ceiling = read_ceiling(fields);
        let prices: gateway::PricesSettings = fields.table("prices").unwrap_or_default();
        let quotas: gateway::QuotasSettings = fields.table("quotas").unwrap_or_default();
        if providers_read {
            fields.accept("prices", prices.validate(&providers));
            fields.accept("quotas", quotas.validate(&providers));
        }
        Self {
            lacks_timezone: false,
            loaded_text: None,
            folder: ceiling.folder.clone(),
            model: models
                .iter()
                .filter_map(|m| fields.accept("model", model_named(m)))
                .collect(),
            embeddings: fields.read("embeddings", model_named),
            transcription: fields.read("transcription", model_named),
            vision: fields.read("vision", over_http),
            speech: read_speaker(fields, over_http),
            images: fields.read("images", over_http),
            effort: fields.table("effort").unwrap_or_default(),
            max_turns: fields.count("max-turns", 1),
            timeout: read_timeout(fields),
            sources: SourceSettings::read(fields, &ceiling.folder),
            ceiling,
            recognition: read_recognition(fields, &timezone),
            settle: fields.duration("settle", SECOND).unwrap_or(defaults.settle),
            keep: fields.duration("keep", DAY).unwrap_or(defaults.keep),
            backlog: fields
                .count("backlog", 0)
                .map_or(defaults.backlog, |n| n as usize),
            concurrency: fields
                .count("concurrency", 1)
                .map_or(defaults.concurrency, |n| n as usize),
            outside: OutsideSettings::read(fields),
            gateway: gateway::Settings {
                prices,
                quotas,
                budget: fields.table("budget").unwrap_or_default(),
                timezone: timezone.clone(),
                providers,
            },
            timezone,
            locale: fields.parsed("locale"),
        }
    }
}

/// An editor that saves in place empties the file first.
fn read_when_saved(path: &Path) -> io::Result<String> {
    let text = std::fs::read_to_string(path)?;
    let is_being_saved = |file: std::fs::Metadata| {
        file.is_file()
            && file
                .modified()
                .is_ok_and(|at| at.elapsed().unwrap_or_default() < SECOND)
    };
    if text.is_empty() && path.metadata().is_ok_and(is_being_saved) {
        std::thread::sleep(SECOND);
        return std::fs::read_to_string(path);
    }
    Ok(text)
}

/// The `timeout` of the config or of a job.
pub(crate) fn read_timeout(fields: &mut Fields) -> Option<Duration> {
    let timeout = fields.duration("timeout", SECOND)?;
    if timeout.is_zero() {
        fields.complain("timeout", "`timeout` is zero", "Give a length such as 10m");
    }
    Some(timeout)
}

/// A model alone, or with its voice.
fn read_speaker(
    fields: &mut Fields,
    model_named: impl Fn(&str) -> Result<ModelRef, String>,
) -> Option<Speaker> {
    if fields.is_string("speech") {
        let model = fields.read("speech", model_named)?;
        return Some(Speaker { model, voice: None });
    }
    let speaker: Speaker = fields.table("speech")?;
    fields.accept("speech", model_named(&speaker.model.to_string()))?;
    Some(speaker)
}

fn read_ceiling(fields: &mut Fields) -> Ceiling {
    let defaults = Ceiling::default();
    let mut private: Vec<Glob> = fields.parsed_list("private").unwrap_or_default();
    if private.len() > 1 && fields.is_string("private") {
        // The commas may also be part of one folder's name, so both readings are kept private.
        private.extend(fields.text("private").and_then(|whole| whole.parse().ok()));
    }
    Ceiling {
        max: fields.parsed("max-permission").unwrap_or(defaults.max),
        ask: fields.rules("ask"),
        deny: fields.rules("deny"),
        private,
        max_changes: fields
            .count("max-changes", 0)
            .map_or(defaults.max_changes, |n| n as usize),
        folder: fields.parsed("folder").unwrap_or(defaults.folder),
    }
}

fn read_recognition(fields: &mut Fields, zone: &TimeZone) -> Recognition {
    let usual = Recognition::default();
    let read_search = |text: &str| match text.trim() {
        "" | "none" => Ok(None),
        text => match Selector::parse(text).map_err(|error| error.to_string())? {
            search if search.follows_clock() => Err(format!(
                "`private-where` cannot depend on the time, as `{search}` does"
            )),
            search => Ok(Some(search)),
        },
    };
    Recognition {
        stamps: (fields.list("ignore-properties")).map_or(usual.stamps, Stamps::from_iter),
        private_where: (fields.read("private-where", read_search)).unwrap_or(usual.private_where),
        zone: zone.clone(),
    }
}

fn known_model(name: &str, providers: &ProvidersSettings) -> Result<ModelRef, String> {
    let model = name
        .parse::<ModelRef>()
        .map_err(|error| error.to_string())?;
    providers
        .endpoint(&model.provider)
        .map_err(|error| error.to_string())?;
    Ok(model)
}

fn shape_of(key: &str) -> Option<Shape> {
    match spelling::fold(key).as_str() {
        "private" | "ask" | "deny" | "folder" => Some(Shape::Names),
        "privatewhere" => Some(Shape::Query),
        "maxpermission" | "maxchanges" | "backlog" | "budget" => Some(Shape::Yaml),
        _ => None,
    }
}
