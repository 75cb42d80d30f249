//! What every command is handed: where things are, how to print, and when to stop.

use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::CliError;
use super::commands::Options;
use crate::run::{Attendance, Locations, Runner};
use crate::service;

pub(super) struct Context {
    pub options: Options,
    pub json: bool,
    /// Cancelled by SIGTERM or Ctrl-C.
    pub stop: CancellationToken,
}

impl Context {
    pub(super) fn new(options: Options) -> Self {
        Self {
            json: options.json,
            options,
            stop: CancellationToken::new(),
        }
    }

    pub(super) fn locations(&self) -> Result<Locations, CliError> {
        let Options {
            vault,
            state,
            config,
            ..
        } = &self.options;
        Ok(Locations::resolve(
            vault.as_deref(),
            state.as_deref(),
            config.as_deref(),
        )?)
    }

    /// For what somebody asks for now. Its catalogue is not yet refreshed.
    pub(super) fn runner(&self) -> Result<Arc<Runner>, CliError> {
        Ok(Runner::open(
            self.locations()?,
            Attendance::Attended,
            self.stop.clone(),
        )?)
    }

    pub(super) fn unattended_runner(&self) -> Result<Arc<Runner>, CliError> {
        Ok(service::open_unattended(
            self.locations()?,
            self.stop.clone(),
        )?)
    }

    /// Prints `value` under `--json`, and otherwise what `for_people` writes. Styles are dropped
    /// where they cannot be shown. Pass text from notes and models through [`super::print::plain`].
    pub(super) fn print(
        &self,
        value: &impl Serialize,
        for_people: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), CliError> {
        let mut text = Vec::new();
        if self.json {
            serde_json::to_writer_pretty(&mut text, value).map_err(io::Error::from)?;
            text.push(b'\n');
            return Ok(io::stdout().write_all(&text)?);
        }
        for_people(&mut text)?;
        Ok(anstream::stdout().write_all(&text)?)
    }
}
