//! The config's keys for what comes into the vault from outside.

use std::net::SocketAddr;
use std::path::PathBuf;

use serde::Deserialize;

use super::Fields;
use super::recipients::token_source;
use crate::providers::KeySource;
use crate::vault::VaultPath;

const USUAL_ADDRESS: &str = "127.0.0.1:8787";

#[derive(Clone, Debug, Default)]
pub struct SourceSettings {
    pub capture: Option<CaptureSettings>,
    pub listen: Option<ListenSettings>,
}

/// Where messages and uploads land.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaptureSettings {
    pub folder: VaultPath,
    /// A message that is a link gets the page's text.
    #[serde(default)]
    pub clip: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenListener")]
pub struct ListenSettings {
    pub address: SocketAddr,
    pub key: KeySource,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenListener {
    address: Option<String>,
    key_env: Option<String>,
    key_file: Option<PathBuf>,
}

impl TryFrom<WrittenListener> for ListenSettings {
    type Error = String;

    fn try_from(written: WrittenListener) -> Result<Self, String> {
        let address = written.address.as_deref().unwrap_or(USUAL_ADDRESS);
        Ok(Self {
            address: address.parse().map_err(|_| {
                format!("`{address}` is not an IP address with a port, such as {USUAL_ADDRESS}")
            })?,
            key: token_source(written.key_env, written.key_file)?,
        })
    }
}

impl SourceSettings {
    pub(super) fn read(fields: &mut Fields, own_folder: &VaultPath) -> Self {
        let capture = match fields.value("capture").is_some_and(|it| it.is_mapping()) {
            true => fields.table("capture"),
            false => (fields.parsed("capture")).map(|folder| CaptureSettings {
                folder,
                clip: false,
            }),
        };
        if let Some(CaptureSettings { folder, .. }) = &capture {
            fields.accept("capture", check_folder(folder, own_folder));
        }
        Self {
            capture,
            listen: fields.table("listen"),
        }
    }
}

/// There, a stranger's text could be a job.
fn check_folder(folder: &VaultPath, own_folder: &VaultPath) -> Result<(), String> {
    match folder.is_within(own_folder) {
        true => Err(format!("choose a folder outside {own_folder}")),
        false => Ok(()),
    }
}
