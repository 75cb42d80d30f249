//! Sends one HTTP request to one provider, or answers it from a recording.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::multipart::{Form, Part};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::http::BodyError;
use super::key::Key;
use super::recording::{Exchange, Recording};
use super::{Api, Endpoint, ErrorKind, Payload, ProviderError, Secrets, Vendor, classify, http};

const MAX_RESPONSE_BYTES: usize = 64 << 20;
const ANTHROPIC_VERSION: &str = "2026-10-21";
/// What servers that imitate Anthropic expect.
const FIRST_ANTHROPIC_VERSION: &str = "2023-06-01";
const NVIDIA_HOST: &str = "integrate.api.nvidia.com";
const NVIDIA_STATUS: &str = "https://api.nvcf.nvidia.com/v2/nvcf/pexec/status/";
const NVIDIA_POLL_PAUSE: Duration = Duration::from_millis(250);

/// Stands in a JSON body for the base64 of a payload.
pub(super) const INLINE_MARK: &str = "the-payload-goes-here";

pub(super) struct Call {
    /// Below the base URL, not yet percent-encoded.
    path: String,
    query: Vec<(&'static str, String)>,
    body: RequestBody,
    /// The response is no text. It is carried as base64, so that a recording can hold it.
    is_binary: bool,
}

enum RequestBody {
    None,
    Delete,
    Json(Value),
    JsonAround(Value, Payload),
    Upload {
        fields: Vec<(&'static str, String)>,
        file_name: String,
        bytes: Payload,
    },
}

impl Call {
    pub(super) fn get(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            query: Vec::new(),
            body: RequestBody::None,
            is_binary: false,
        }
    }

    pub(super) fn delete(path: &str) -> Self {
        Self {
            body: RequestBody::Delete,
            ..Self::get(path)
        }
    }

    pub(super) fn post(path: impl Into<String>, body: Value) -> Self {
        Self {
            body: RequestBody::Json(body),
            ..Self::get(path)
        }
    }

    pub(super) fn upload(
        path: &str,
        fields: Vec<(&'static str, String)>,
        file_name: &str,
        bytes: Payload,
    ) -> Self {
        Self {
            body: RequestBody::Upload {
                fields,
                file_name: file_name.into(),
                bytes,
            },
            ..Self::get(path)
        }
    }

    /// Has the payload take the place of [`INLINE_MARK`] as the body is sent.
    pub(super) fn around(mut self, payload: Option<&Payload>) -> Self {
        if let (RequestBody::Json(body), Some(payload)) = (&mut self.body, payload) {
            self.body = RequestBody::JsonAround(body.take(), payload.clone());
        }
        self
    }

    pub(super) fn query(mut self, name: &'static str, value: Option<&str>) -> Self {
        self.query
            .extend(value.map(|value| (name, value.to_owned())));
        self
    }

    /// What a recording keeps of the request.
    fn recorded(&self) -> Value {
        match &self.body {
            RequestBody::None | RequestBody::Delete => json!(self.query),
            RequestBody::Json(body) => body.clone(),
            RequestBody::JsonAround(body, bytes) => json!({"body": body, "blake3": bytes.digest()}),
            RequestBody::Upload { fields, bytes, .. } => {
                json!({"fields": fields, "blake3": bytes.digest()})
            }
        }
    }
}

/// HTTP clients, each built on first use.
#[derive(Default)]
pub(super) struct Clients {
    plain: OnceLock<Result<Client, String>>,
    secure: OnceLock<Result<Client, String>>,
}

impl Clients {
    fn for_url(&self, url: &Url) -> Result<&Client, &String> {
        let client = if url.scheme() == "https" {
            self.secure
                .get_or_init(|| http::client_builder().build().map_err(http::root_cause))
        } else {
            self.plain.get_or_init(|| {
                http::plain_client_builder()
                    .build()
                    .map_err(http::root_cause)
            })
        };
        client.as_ref()
    }
}

/// A provider with its key in hand.
pub(super) struct KeyedProvider<'a> {
    pub(super) endpoint: Endpoint,
    pub(super) key: Option<Key>,
    pub(super) clients: &'a Clients,
    pub(super) recording: Option<Arc<Recording>>,
}

struct Response {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl KeyedProvider<'_> {
    pub(super) fn error(&self, kind: ErrorKind, message: impl Into<String>) -> ProviderError {
        ProviderError::new(&self.endpoint.name, kind, message)
    }

    pub(super) fn missing(&self, field: &str) -> ProviderError {
        self.error(
            ErrorKind::Malformed,
            format!("the response has no usable `{field}`"),
        )
    }

    /// The body of a successful response, as JSON that reports no error.
    pub(super) async fn json(&self, call: Call) -> Result<Value, ProviderError> {
        let body = classify::parse_json(&self.endpoint, &self.text(call).await?)?;
        classify::check_body(&self.endpoint, &body)?;
        Ok(body)
    }

    pub(super) async fn bytes(&self, call: Call) -> Result<Vec<u8>, ProviderError> {
        let is_binary = true;
        let body = self.text(Call { is_binary, ..call }).await?;
        BASE64_STANDARD
            .decode(body)
            .map_err(|_| self.missing("body"))
    }

    /// The body of a successful response.
    pub(super) async fn text(&self, call: Call) -> Result<String, ProviderError> {
        let response = match &self.recording {
            None => self.send(call).await?,
            Some(recording) => self.send_recorded(call, recording).await?,
        };
        if (200..300).contains(&response.status) {
            return Ok(response.body);
        }
        Err(classify::failure(
            &self.endpoint,
            response.status,
            &response.headers,
            &response.body,
        ))
    }

    async fn send_recorded(
        &self,
        call: Call,
        recording: &Recording,
    ) -> Result<Response, ProviderError> {
        let mut exchange = Exchange::asking(&self.endpoint.name, &call.path, call.recorded());
        let unusable =
            |error: super::RecordingError| self.error(ErrorKind::Config, error.to_string());
        if recording.is_replay() {
            let (status, body) = recording.answer(&exchange).map_err(unusable)?;
            return Ok(Response {
                status,
                headers: HeaderMap::new(),
                body,
            });
        }
        let response = self.send(call).await?;
        exchange.answered(response.status, &response.body);
        recording
            .add(&exchange, &self.secrets())
            .map_err(|error| ProviderError {
                maybe_billed: true,
                ..unusable(error)
            })?;
        Ok(response)
    }

    async fn send(&self, call: Call) -> Result<Response, ProviderError> {
        let mut url = self.url(&call.path);
        if !call.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&call.query);
        }
        let request = match call.body {
            RequestBody::None => self.request(Method::GET, url)?,
            RequestBody::Delete => self.request(Method::DELETE, url)?,
            RequestBody::Json(body) => self.request(Method::POST, url)?.json(&body),
            RequestBody::JsonAround(body, payload) => {
                let text = body.to_string();
                let (before, after) = text.split_once(INLINE_MARK).unwrap_or((&text, ""));
                let (body, length) = payload.body_between(before, after);
                (self.request(Method::POST, url)?.body(body))
                    .header(CONTENT_TYPE, "application/json")
                    .header(CONTENT_LENGTH, length)
            }
            RequestBody::Upload {
                fields,
                file_name,
                bytes,
            } => {
                let form = fields
                    .into_iter()
                    .fold(Form::new(), |form, (name, value)| form.text(name, value));
                let file = Part::stream_with_length(bytes.body(), bytes.size);
                let form = form.part("file", file.file_name(file_name));
                self.request(Method::POST, url)?.multipart(form)
            }
        };
        let response = self.receive(request, call.is_binary).await?;
        if self.endpoint.vendor != Vendor::Nvidia {
            return Ok(response);
        }
        timeout(self.endpoint.timeout, self.follow_queue(response))
            .await
            .map_err(|_| self.timed_out())?
    }

    /// NVIDIA answers a slow request with 202 and an id to poll.
    async fn follow_queue(&self, mut response: Response) -> Result<Response, ProviderError> {
        let id = response
            .headers
            .get("nvcf-reqid")
            .and_then(|id| id.to_str().ok());
        let Some(id) = id.filter(|id| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
        else {
            return Ok(response);
        };
        let hosted = self.endpoint.base_url.host_str() == Some(NVIDIA_HOST);
        let url = Url::parse(&format!("{NVIDIA_STATUS}{id}"))
            .ok()
            .filter(|_| hosted);
        let url = url.unwrap_or_else(|| self.url(&format!("status/{id}")));
        while response.status == StatusCode::ACCEPTED {
            tokio::time::sleep(NVIDIA_POLL_PAUSE).await;
            response = self
                .receive(self.request(Method::GET, url.clone())?, false)
                .await?;
        }
        Ok(response)
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.endpoint.base_url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path.split('/'));
        }
        url
    }

    fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, ProviderError> {
        let client = self.clients.for_url(&url).map_err(|cause| {
            self.error(
                ErrorKind::Config,
                format!("cannot set up an HTTP client: {cause}"),
            )
        })?;
        Ok(client.request(method, url).headers(self.headers()?))
    }

    fn headers(&self) -> Result<HeaderMap, ProviderError> {
        let mut wanted = Vec::new();
        if let Some(key) = self.key.as_ref().map(Key::expose) {
            wanted.push(match self.endpoint.api {
                Api::Anthropic => ("x-api-key", key.to_owned()),
                Api::Elevenlabs => ("xi-api-key", key.to_owned()),
                Api::Gemini => ("x-goog-api-key", key.to_owned()),
                _ => ("authorization", format!("Bearer {key}")),
            });
        }
        if self.endpoint.api == Api::Anthropic {
            let own = self.endpoint.vendor == Vendor::Anthropic;
            let version = if own {
                ANTHROPIC_VERSION
            } else {
                FIRST_ANTHROPIC_VERSION
            };
            wanted.push(("anthropic-version", version.to_owned()));
        }
        wanted.extend(
            self.endpoint
                .headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.clone())),
        );
        let mut headers = HeaderMap::new();
        for (name, value) in wanted {
            let (Ok(name), Ok(mut value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                return Err(self.error(
                    ErrorKind::Config,
                    format!("`{name}` under `headers` is not a valid HTTP header"),
                ));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    async fn receive(
        &self,
        request: RequestBuilder,
        is_binary: bool,
    ) -> Result<Response, ProviderError> {
        let wait = self.endpoint.timeout;
        let sent = timeout(wait, request.send())
            .await
            .map_err(|_| self.timed_out())?;
        let mut response = sent.map_err(|error| self.broken(error))?;
        let bytes = http::read_body(&mut response, MAX_RESPONSE_BYTES, wait).await;
        let bytes = bytes.map_err(|error| match error {
            BodyError::TooLarge => {
                let message = format!("the response is over {} MB", MAX_RESPONSE_BYTES >> 20);
                self.error(ErrorKind::Malformed, message)
            }
            BodyError::Stalled => self.timed_out(),
            BodyError::Broken(error) => self.broken(error),
        })?;
        let status = response.status();
        let text = || String::from_utf8_lossy(&bytes).into_owned();
        let body = match status.is_success() {
            true if is_binary => BASE64_STANDARD.encode(&bytes),
            true => self.secrets().censor(text()),
            false => self.secrets().censor_failure(text()),
        };
        Ok(Response {
            status: status.as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::of_key(self.key.as_ref());
        secrets.add_address(&self.endpoint.base_url);
        for (name, value) in &self.endpoint.headers {
            secrets.add_header(name, value);
        }
        secrets
    }

    fn timed_out(&self) -> ProviderError {
        let seconds = self.endpoint.timeout.as_secs_f64();
        self.error(
            ErrorKind::Timeout,
            format!(
                "no response for {seconds} s; raise the provider's `timeout` if it is just slow"
            ),
        )
    }

    fn broken(&self, error: reqwest::Error) -> ProviderError {
        let connected = !error.is_connect();
        let origin = self.endpoint.base_url.origin().ascii_serialization();
        let what = if connected {
            "lost the connection to"
        } else {
            "cannot connect to"
        };
        let message = format!("{what} {origin}: {}", http::root_cause(error));
        ProviderError {
            maybe_billed: connected,
            ..self.error(ErrorKind::Outage, message)
        }
    }
}
