//! `web_search` and `web_fetch`.

pub(super) mod fetch;
mod guard;
mod named;
mod readable;
pub(super) mod search;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use reqwest::Client;

pub use guard::{AddressError, AddressGuard};
pub(crate) use readable::print_page_text;

use crate::config::WebSearch;
use crate::providers::{http, own_program};

/// Of a page, or of a search's results.
const MAX_MEGABYTES: usize = 5;

/// The HTTP clients behind the web tools, each built on first use.
#[derive(Clone)]
pub struct Web(Arc<WebParts>);

struct WebParts {
    search: WebSearch,
    guard: AddressGuard,
    /// Finds the vaultrun that converts pages. An upgrade can change the answer.
    program: fn() -> io::Result<PathBuf>,
    /// For the search service, which the owner chose and which may well be local.
    trusting: OnceLock<Result<Client, String>>,
    guarded: OnceLock<Result<Client, String>>,
}

impl Default for Web {
    fn default() -> Self {
        Self::new(Default::default(), Default::default(), own_program)
    }
}

impl Web {
    /// No config key or variable changes the guard.
    pub fn new(
        search: WebSearch,
        guard: AddressGuard,
        program: fn() -> io::Result<PathBuf>,
    ) -> Self {
        Self(Arc::new(WebParts {
            search,
            guard,
            program,
            trusting: OnceLock::new(),
            guarded: OnceLock::new(),
        }))
    }

    fn trusting_client(&self) -> Result<Client, String> {
        self.0
            .trusting
            .get_or_init(|| http::client_builder().build().map_err(http::root_cause))
            .clone()
    }

    fn guarded_client(&self) -> Result<Client, String> {
        // A proxy would resolve names itself, out of the guard's sight.
        let build = || {
            http::client_builder()
                .no_proxy()
                .dns_resolver(self.0.guard)
                .build()
        };
        self.0
            .guarded
            .get_or_init(|| build().map_err(http::root_cause))
            .clone()
    }
}
