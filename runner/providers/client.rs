//! The handle through which every provider is reached.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::concession::{Concession, conceded};
use super::habits::{HabitBook, Habits};
use super::key::Key;
use super::transport::{Call, Clients, KeyedProvider};
use super::{
    Api, Endpoint, ErrorKind, KeySource, ModelRef, Payload, ProviderError, ProvidersSettings,
    Recording, Reply, Request, Stop, Vendor, interpret, window, wire,
};
use crate::store::{Store, StoreError};
use crate::vault::Clock;

/// How long a `key-command`'s answer is reused. Files and variables are read for each request.
const COMMAND_KEY_LIFE: Duration = Duration::from_secs(5 * 60);

/// Sends a request to whichever provider a model names. Clones share connections and keys.
#[derive(Clone)]
pub struct Providers(Arc<ProviderParts>);

struct ProviderParts {
    settings: ProvidersSettings,
    clients: Clients,
    /// Held while a command runs, so that parallel runs start it once.
    command_keys: tokio::sync::Mutex<HashMap<String, (Instant, Option<Key>)>>,
    habits: HabitBook,
    /// A recording must hold the same requests whatever the state that it is replayed with.
    recorded_habits: HabitBook,
    recording: Mutex<Option<Arc<Recording>>>,
}

impl Providers {
    /// Reads no key and builds no client until one is needed.
    pub fn new(settings: ProvidersSettings) -> Self {
        Self::with_habits(settings, HabitBook::in_memory())
    }

    /// As `new`, but what is learnt of each model outlasts the process.
    pub(crate) fn open(
        settings: ProvidersSettings,
        store: Store,
        clock: Clock,
    ) -> Result<Self, StoreError> {
        Ok(Self::with_habits(settings, HabitBook::open(store, clock)?))
    }

    fn with_habits(settings: ProvidersSettings, habits: HabitBook) -> Self {
        Self(Arc::new(ProviderParts {
            settings,
            clients: Clients::default(),
            command_keys: Default::default(),
            habits,
            recorded_habits: HabitBook::in_memory(),
            recording: Default::default(),
        }))
    }

    pub(crate) fn settings(&self) -> &ProvidersSettings {
        &self.0.settings
    }

    pub fn endpoint(&self, provider: &str) -> Result<Endpoint, ProviderError> {
        let endpoint = self.0.settings.endpoint(provider);
        endpoint.map_err(|error| ProviderError::new(provider, ErrorKind::Config, error.to_string()))
    }

    /// From now on, every exchange is saved to the recording or answered from it.
    pub fn use_recording(&self, recording: Recording) {
        *locked(&self.0.recording) = Some(Arc::new(recording));
    }

    /// Whether exchanges are being saved to a recording or answered from one.
    pub(crate) fn has_recording(&self) -> bool {
        locked(&self.0.recording).is_some()
    }

    /// Whether answers come from a recording, and so cost nothing.
    pub(crate) fn is_replaying(&self) -> bool {
        locked(&self.0.recording)
            .as_ref()
            .is_some_and(|recording| recording.is_replay())
    }

    /// One model turn. At most one billable request is made.
    pub async fn chat(&self, model: &ModelRef, request: &Request) -> Result<Reply, ProviderError> {
        self.chat_around(model, request, None).await
    }

    /// The same, with a payload in the place that the request marks for it.
    pub(super) async fn chat_around(
        &self,
        model: &ModelRef,
        request: &Request,
        payload: Option<&Payload>,
    ) -> Result<Reply, ProviderError> {
        let mut connection = self.connect(&model.provider).await?;
        let usual = connection.endpoint.clone();
        let mut habits = self.habits().of(model, &usual);
        if usual.api == Api::Ollama && usual.context.is_none() {
            habits.window = habits.window.max(Some(window::for_request(request)));
        }
        loop {
            connection.endpoint = Endpoint {
                context: usual.context.or(habits.window),
                ..usual.clone()
            };
            let sent = conceded(&habits.concessions, &mut connection.endpoint, request);
            let endpoint = &connection.endpoint;
            let call = Call::post(
                wire::path(endpoint, model)?,
                wire::request(endpoint, model, &sent)?,
            );
            let outcome = (connection.text(call.around(payload)).await)
                .and_then(|body| wire::reply(endpoint, &body))
                .or_else(ProviderError::into_reply);
            if let Some(tokens) = habits.window.filter(|_| usual.context.is_none())
                && window::was_too_small(tokens, &sent, &outcome)
            {
                habits.window = Some(tokens.saturating_mul(2));
                continue;
            }
            let error = match outcome {
                Ok(reply) => {
                    // Only what got a request through is kept; anything else was a misreading.
                    self.habits().add(model, &usual, &habits);
                    return Ok(interpret(
                        noting_truncation(reply, endpoint, &sent),
                        request,
                    ));
                }
                Err(error) => error,
            };
            let Some(concession) = Concession::for_error(&error, endpoint, &sent) else {
                if error.kind == ErrorKind::BadKey {
                    self.0.command_keys.lock().await.remove(&endpoint.name);
                }
                return Err(error);
            };
            tracing::info!(%model, ?concession, refusal = error.message, "sending the request again, adjusted");
            habits.concessions.push(concession);
        }
    }

    /// From now on, requests to `model` concede these too.
    pub(crate) fn remember(&self, model: &ModelRef, concessions: Vec<Concession>) {
        if let Ok(endpoint) = self.endpoint(&model.provider) {
            let seen = Habits {
                concessions,
                window: None,
            };
            self.habits().add(model, &endpoint, &seen);
        }
    }

    pub(super) fn habits(&self) -> &HabitBook {
        match self.has_recording() {
            true => &self.0.recorded_habits,
            false => &self.0.habits,
        }
    }

    pub(super) async fn connect(&self, provider: &str) -> Result<KeyedProvider<'_>, ProviderError> {
        let endpoint = self.endpoint(provider)?;
        if endpoint.api.is_cli() {
            wire::format(&endpoint)?;
        }
        let key = if self.is_replaying() {
            Ok(None)
        } else {
            self.key(&endpoint).await
        };
        let key =
            key.map_err(|problem| ProviderError::new(provider, ErrorKind::BadKey, problem))?;
        let recording = locked(&self.0.recording).clone();
        Ok(KeyedProvider {
            endpoint,
            key,
            clients: &self.0.clients,
            recording,
        })
    }

    async fn key(&self, endpoint: &Endpoint) -> Result<Option<Key>, String> {
        if !matches!(endpoint.key, KeySource::Command(_)) {
            return Key::fetch(&endpoint.key, &[]).await;
        }
        let mut keys = self.0.command_keys.lock().await;
        match keys.get(&endpoint.name) {
            Some((fetched, key)) if fetched.elapsed() < COMMAND_KEY_LIFE => Ok(key.clone()),
            _ => {
                let key = Key::fetch(&endpoint.key, &self.0.settings.key_variables()).await?;
                keys.insert(endpoint.name.clone(), (Instant::now(), key.clone()));
                Ok(key)
            }
        }
    }
}

/// Ollama's Responses route calls a reply complete even when it stopped at the output limit.
fn noting_truncation(mut reply: Reply, endpoint: &Endpoint, request: &Request) -> Reply {
    let at_limit = reply
        .usage
        .is_some_and(|usage| usage.output == u64::from(request.max_output));
    if endpoint.api == Api::OpenaiResponses
        && endpoint.vendor == Vendor::Other
        && reply.stop == Stop::Finished
        && at_limit
    {
        reply.stop = Stop::Truncated;
    }
    reply
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
