//! Gets each calendar when a call needs it. A failure is kept for `Status.md`, and the last good copy serves.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use reqwest::Url;
use reqwest::header::HeaderMap;
use tokio::sync::Mutex;

use super::ical::{Ical, unfolded};
use crate::changes::View;
use crate::config::CalendarPlace;
use crate::providers::http;
use crate::store::Memos;
use crate::tools::Web;
use crate::vault::VaultPath;

const MAX_MEGABYTES: usize = 20;
const TIMEOUT: Duration = Duration::from_secs(30);
/// The runs of one pass need not each fetch it.
const FRESH_FOR: Duration = Duration::from_secs(60);
const COPY: &str = "calendar";

/// Shared by the runs of a process.
#[derive(Clone, Default)]
pub(crate) struct Calendars {
    places: Arc<BTreeMap<String, CalendarPlace>>,
    fetched: Arc<Mutex<HashMap<String, (Instant, CalendarReading)>>>,
}

#[derive(Clone)]
pub(super) struct CalendarReading {
    pub calendar: Option<Arc<Ical>>,
    pub trouble: Option<String>,
}

impl Calendars {
    pub(crate) fn new(places: &BTreeMap<String, CalendarPlace>) -> Self {
        Self {
            places: Arc::new(places.clone()),
            ..Self::default()
        }
    }

    pub(super) async fn read_all(
        &self,
        web: &Web,
        view: &View,
        memos: &Memos,
    ) -> Vec<(String, CalendarReading)> {
        let mut fetched = self.fetched.lock().await;
        fetched.retain(|_, (at, _)| at.elapsed() < FRESH_FOR);
        let mut readings = Vec::new();
        for (name, place) in self.places.iter() {
            let known = fetched.get(name).map(|(_, reading)| reading.clone());
            readings.push(async move {
                match known {
                    Some(reading) => (name.clone(), reading),
                    None => (
                        name.clone(),
                        Self::read_or_recall(place, web, view, memos).await,
                    ),
                }
            });
        }
        let readings = join_all(readings).await;
        for (name, reading) in &readings {
            // A file in the vault is judged anew for each run, since it may be private to one job.
            if matches!(self.places[name], CalendarPlace::Web(_)) {
                let entry = fetched.entry(name.clone());
                entry.or_insert_with(|| (Instant::now(), reading.clone()));
            }
        }
        readings
    }

    /// Records whether it could be read, and keeps a copy of one from the web.
    pub(crate) async fn read(
        place: &CalendarPlace,
        web: &Web,
        view: &View,
        memos: &Memos,
    ) -> Result<Ical, String> {
        let bytes = match place {
            CalendarPlace::Web(url) => download(web, url).await,
            CalendarPlace::File(path) => read_file(view, path),
        };
        let calendar = bytes.and_then(|bytes| {
            let text = unfolded(&bytes);
            let calendar = Ical::parse(text.as_bytes())?;
            if matches!(place, CalendarPlace::Web(_))
                && let Err(error) = memos.keep(COPY, place.id(), Some(text))
            {
                tracing::warn!(%error, "a calendar has no copy");
            }
            Ok(calendar)
        });
        memos.set_trouble(place.id(), calendar.as_ref().err().map(String::as_str));
        calendar
    }

    async fn read_or_recall(
        place: &CalendarPlace,
        web: &Web,
        view: &View,
        memos: &Memos,
    ) -> CalendarReading {
        let read = Self::read(place, web, view, memos).await;
        let recall = || Ical::parse(memos.read::<String>(COPY, place.id())?.as_bytes()).ok();
        CalendarReading {
            trouble: read.as_ref().err().cloned(),
            calendar: read.ok().or_else(recall).map(Arc::new),
        }
    }
}

async fn download(web: &Web, url: &Url) -> Result<Vec<u8>, String> {
    let download = async {
        let response = web.get_named(url, &HeaderMap::new()).await?;
        http::body_within(response, MAX_MEGABYTES).await
    };
    let timed = tokio::time::timeout(TIMEOUT, download).await;
    timed.map_err(|_| "it took more than 30 seconds")?
}

fn read_file(view: &View, path: &Path) -> Result<Vec<u8>, String> {
    let root = view.vault().root();
    let path = root.join(path);
    let path = path.canonicalize().unwrap_or(path);
    let most = MAX_MEGABYTES * 1_000_000;
    let mut bytes = Vec::new();
    match path
        .strip_prefix(root)
        .ok()
        .and_then(|it| VaultPath::parse(it.to_str()?).ok())
    {
        Some(inside) => {
            bytes =
                (view.bytes(&inside)).map_err(|_| "its file is missing, unreadable or private")?
        }
        None => {
            let read = File::open(&path)
                .and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes));
            read.map_err(|error| error.to_string())?;
        }
    }
    match bytes.len() > most {
        true => Err(format!("it is larger than {MAX_MEGABYTES} MB")),
        false => Ok(bytes),
    }
}
