//! The config's keys for what comes into the vault from outside.

use serde::Deserialize;

use super::Fields;
use crate::vault::VaultPath;

#[derive(Clone, Debug, Default)]
pub struct SourceSettings {
    pub capture: Option<CaptureSettings>,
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
        Self { capture }
    }
}

/// There, a stranger's text could be a job.
fn check_folder(folder: &VaultPath, own_folder: &VaultPath) -> Result<(), String> {
    match folder.is_within(own_folder) {
        true => Err(format!("choose a folder outside {own_folder}")),
        false => Ok(()),
    }
}
