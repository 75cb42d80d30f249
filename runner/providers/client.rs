//! The handle through which every provider is reached.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::concession::Concession;
use super::key::Key;
use super::transport::{Call, Clients, KeyedProvider};
use super::{
    Api, Endpoint, ErrorKind, KeySource, ModelRef, ProviderError, ProvidersSettings, Recording,
    Reply, Request, Stop, Vendor, wire,
};

/// How long a `key-command`'s answer is reused. Files and variables are read for each request.
const COMMAND_KEY_LIFE: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
pub struct Providers(Arc<ProviderParts>);

struct ProviderParts {
    settings: ProvidersSettings,
    clients: Clients,
    /// Held while a command runs, so that parallel runs start it once.
    command_keys: tokio::sync::Mutex<HashMap<String, (Instant, Option<Key>)>>,
    concessions: Mutex<HashMap<ModelRef, Vec<Concession>>>,
    recording: Mutex<Option<Arc<Recording>>>,
}

impl Providers {
    /// Reads no key and builds no client until one is needed.
    pub fn new(settings: ProvidersSettings) -> Self {
        Self(Arc::new(ProviderParts {
            settings,
            clients: Clients::default(),
            command_keys: Default::default(),
            concessions: Default::default(),
            recording: Default::default(),
        }))
    }

    pub fn settings(&self) -> &ProvidersSettings {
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
    pub fn has_recording(&self) -> bool {
        locked(&self.0.recording).is_some()
    }

    /// Whether answers come from a recording, and so cost nothing.
    pub fn is_replaying(&self) -> bool {
        locked(&self.0.recording)
            .as_ref()
            .is_some_and(|recording| recording.is_replay())
    }

    /// One model turn. At most one billable request is made.
    pub async fn chat(&self, model: &ModelRef, request: &Request) -> Result<Reply, ProviderError> {
        let mut connection = self.connect(&model.provider).await?;
        let mut request = self.conceded(model, &mut connection.endpoint, request);
        let mut made = Vec::new();
        loop {
            let endpoint = &connection.endpoint;
            let call = Call::post(
                wire::path(endpoint, model)?,
                wire::request(endpoint, model, &request)?,
            );
            let error = match connection.text(call).await {
                Ok(body) => {
                    self.remember(model, made);
                    return wire::reply(endpoint, &body)
                        .map(|reply| noting_truncation(reply, endpoint, &request));
                }
                Err(error) => error,
            };
            let Some(concession) = Concession::for_error(&error, endpoint, &request) else {
                if error.kind == ErrorKind::BadKey {
                    self.0.command_keys.lock().await.remove(&endpoint.name);
                }
                return Err(error);
            };
            tracing::info!(%model, ?concession, refusal = error.message, "sending the request again, adjusted");
            concession.apply(&mut connection.endpoint, request.to_mut());
            made.push(concession);
        }
    }

    /// Only concessions that got a request through are kept; any other was a misreading.
    fn remember(&self, model: &ModelRef, made: Vec<Concession>) {
        for concession in made
            .into_iter()
            .filter(|concession| concession.is_lasting())
        {
            let mut all = locked(&self.0.concessions);
            let known = all.entry(model.clone()).or_default();
            if !known.contains(&concession) {
                known.push(concession);
            }
        }
    }

    /// The request without what this model has refused before.
    pub(super) fn conceded<'r>(
        &self,
        model: &ModelRef,
        endpoint: &mut Endpoint,
        request: &'r Request,
    ) -> Cow<'r, Request> {
        let mut request = Cow::Borrowed(request);
        let all = locked(&self.0.concessions);
        let known = all.get(model).map_or(&[][..], Vec::as_slice);
        // Twice, because a lowered reasoning level may be one that was refused earlier.
        for concession in known.iter().chain(known) {
            concession.apply(endpoint, request.to_mut());
        }
        request
    }

    pub(super) async fn connect(&self, provider: &str) -> Result<KeyedProvider<'_>, ProviderError> {
        let endpoint = self.endpoint(provider)?;
        wire::format(&endpoint)?;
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
