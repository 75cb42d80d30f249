//! Fetches a provider's key from the environment, a file or a command.

use std::process::Stdio;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio::process::Command;

use super::{KeyCommand, KeySource};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// An API key or token. It has no `Debug` or `Display`, so it is not logged by accident.
#[derive(Clone)]
pub(crate) struct Key(SecretString);

impl Key {
    /// `hidden` names the variables that a key command must not inherit.
    pub(crate) async fn fetch(
        source: &KeySource,
        hidden: &[String],
    ) -> Result<Option<Self>, String> {
        match source {
            KeySource::Command(command) => Self::checked(
                &from_command(command, hidden).await?,
                "the `key-command`'s first line",
            )
            .map(Some),
            other => Self::at_hand(other),
        }
    }

    /// `None` if there is no key to be had without running a command.
    pub(crate) fn at_hand(source: &KeySource) -> Result<Option<Self>, String> {
        let (text, origin) = match source {
            KeySource::None | KeySource::Command(_) => return Ok(None),
            KeySource::Env(names) => from_environment(names)?,
            KeySource::File(path) => {
                let origin = format!("the `key-file` {}", path.display());
                let text = std::fs::read_to_string(path)
                    .map_err(|error| format!("cannot read {origin}: {error}"))?;
                (text, origin)
            }
        };
        Self::checked(&text, &origin).map(Some)
    }

    /// The token of a service that is no provider, and so has no `key-command`.
    pub(crate) fn token(source: &KeySource) -> Result<Self, String> {
        let missing = || "there is no token; set the variable that `key-env` names".to_owned();
        match source {
            KeySource::Env(names) if from_environment(names).is_err() => Err(missing()),
            other => Self::at_hand(other)?.ok_or_else(missing),
        }
    }

    fn checked(text: &str, origin: &str) -> Result<Self, String> {
        let key = text.trim_start_matches('\u{feff}').trim();
        if key.is_empty() {
            return Err(format!("{origin} is empty; it should hold the key"));
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!(
                "{origin} holds spaces, several lines or odd characters; it should hold only the key"
            ));
        }
        Ok(Self(key.into()))
    }

    pub(crate) fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

fn from_environment(names: &[String]) -> Result<(String, String), String> {
    let value = |name: &String| {
        let text = std::env::var(name)
            .ok()
            .filter(|text| !text.trim().is_empty())?;
        Some((text, format!("the variable {name}")))
    };
    names.iter().find_map(value).ok_or_else(|| {
        // Variables are upper case by custom, so anything else may be a key pasted by mistake.
        let shown = names.iter().map(|name| {
            let may_be_key = name.len() > 24 && name.contains(char::is_lowercase);
            if may_be_key {
                "the variable that `key-env` names"
            } else {
                name
            }
        });
        let shown = shown.collect::<Vec<_>>().join(" or ");
        format!("there is no key; set {shown}, or give the provider a `key-file` or `key-command`")
    })
}

async fn from_command(command: &KeyCommand, hidden: &[String]) -> Result<String, String> {
    let words = match command {
        KeyCommand::Shell(line) => &["sh".into(), "-c".into(), line.clone()][..],
        KeyCommand::Program(words) => words,
    };
    let (program, arguments) = words.split_first().ok_or("the `key-command` is empty")?;
    let mut child = Command::new(program);
    child
        .args(arguments)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    for name in hidden {
        child.env_remove(name);
    }
    let output = tokio::time::timeout(COMMAND_TIMEOUT, child.output())
        .await
        .map_err(|_| "the `key-command` took over a minute; it must not wait for input")?
        .map_err(|error| format!("cannot start the `key-command` with `{program}`: {error}"))?;
    if !output.status.success() {
        // Its output may hold the key, so none of it is shown.
        return Err(format!(
            "the `key-command` failed ({}); run it yourself to see why",
            output.status
        ));
    }
    // Password managers print further fields after the secret.
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}
