//! What a session is started with, and the private folder that it lives in.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio::process::Command;

use super::SessionTerms;
use crate::providers::{Effort, Endpoint, Key, Program};

/// The name under which the program knows our MCP server.
pub(super) const SERVER: &str = "vault";

pub(super) struct Launch<'a> {
    pub endpoint: &'a Endpoint,
    /// `None` leaves the choice to the program.
    pub model: Option<&'a str>,
    /// Only if the provider's entry names one. Otherwise the program uses its own login.
    pub key: Option<&'a Key>,
    pub terms: &'a SessionTerms,
    pub room: &'a Room,
}

impl Launch<'_> {
    /// `own_variables` are those by which the program finds its login.
    pub(super) fn program(&self, usual_name: &str, own_variables: &[&str]) -> Command {
        let mut command = Program::command(
            self.endpoint
                .command
                .as_deref()
                .unwrap_or(usual_name.as_ref()),
        );
        command.envs(
            own_variables
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command.current_dir(self.room.workplace());
        command
    }

    /// Neither program can switch thinking off.
    pub(super) fn effort(&self) -> Option<Effort> {
        (self.terms.reasoning).map(|asked| asked.level().unwrap_or(Effort::Low))
    }

    /// The program and arguments that lead to the room's socket.
    pub(super) fn relay(&self) -> Option<(String, [String; 3])> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let arguments = ["mcp".into(), "--relay".into(), text(&self.room.socket())];
        Some((text(self.terms.relay.as_ref()?), arguments))
    }

    /// The provider's `base-url`, unless it is the vendor's own.
    pub(super) fn address_other_than(&self, usual_host: &str) -> Option<&str> {
        let url = &self.endpoint.base_url;
        (url.host_str() != Some(usual_host)).then(|| url.as_str().trim_end_matches('/'))
    }
}

/// Only our user can enter it, and so reach the socket. It goes when the session ends.
pub(super) struct Room {
    folder: TempDir,
}

impl Room {
    pub(super) fn new(system: &str) -> io::Result<(Self, UnixListener)> {
        let folder = tempfile::Builder::new()
            .prefix("vaultrun-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()?;
        let room = Self { folder };
        let listener = UnixListener::bind(room.socket())?;
        fs::create_dir(room.workplace())?;
        fs::write(room.system_prompt(), system)?;
        Ok((room, listener))
    }

    /// A file, because arguments are visible to every user and limited in length.
    pub(super) fn system_prompt(&self) -> PathBuf {
        self.folder.path().join("system.md")
    }

    fn socket(&self) -> PathBuf {
        self.folder.path().join("tools")
    }

    fn workplace(&self) -> PathBuf {
        self.folder.path().join("empty")
    }
}
