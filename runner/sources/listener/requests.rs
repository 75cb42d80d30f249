//! From an admitted request to an arrival in the mailbox.

use std::fmt::Display;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::{Method, Request, StatusCode};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;
use tokio::task::block_in_place;

use super::{Doorway, Rebuff};
use crate::jobs;
use crate::sources::mailbox::{IncomingFile, MAX_FILE_BYTES, MAX_TEXT_BYTES};
use crate::sources::{Capture, JobCall, Parcel, Via};
use crate::vault::Hash;

/// `curl -d` calls any text a form.
const FORM: &str = "application/x-www-form-urlencoded";
const TEXT_TYPES: &[&str] = &["", "text/plain", "text/markdown", FORM];
/// By the end of a type, where that is not the extension itself.
const EXTENSIONS: &[(&str, &str)] = &[
    ("/epub+zip", "epub"),
    ("/gpx+xml", "gpx"),
    ("/msword", "doc"),
    ("/rfc822", "eml"),
    ("vcard", "vcf"),
    (".ms-excel", "xls"),
    (".ms-powerpoint", "ppt"),
    ("opendocument.presentation", "odp"),
    ("opendocument.spreadsheet", "ods"),
    ("opendocument.text", "odt"),
    ("presentationml.presentation", "pptx"),
    ("spreadsheetml.sheet", "xlsx"),
    ("wordprocessingml.document", "docx"),
    ("audio/mp4", "m4a"),
    ("audio/mpeg", "mp3"),
    ("image/jpeg", "jpg"),
    ("text/calendar", "ics"),
    ("text/plain", "txt"),
    ("video/quicktime", "mov"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PostedNote {
    title: Option<String>,
    /// Home Assistant calls it `message`, and a sensor's reading is a number.
    #[serde(alias = "message")]
    text: Value,
}

impl PostedNote {
    /// `None` if it is some other text that is only called a form.
    fn in_form(body: &str) -> Option<Self> {
        let field = |field: &str| {
            let (name, value) = field.split_once('=')?;
            let value = value.replace('+', " ");
            let value = percent_decode_str(&value).decode_utf8().ok()?.into_owned();
            Some((name.to_owned(), Value::String(value)))
        };
        match body.starts_with('{') {
            true => serde_json::from_str(body).ok(),
            false => {
                serde_json::from_value(body.split('&').map(field).collect::<Option<_>>()?).ok()
            }
        }
    }
}

impl Doorway {
    pub(super) async fn store(&self, request: Request<Incoming>) -> Result<(), Rebuff> {
        let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
        let path = path.trim_end_matches('/').to_owned();
        let job = path.strip_prefix("/jobs/");
        if job.is_none() && path != "/capture" {
            return Err(rebuff(StatusCode::NOT_FOUND, "use /capture or /jobs/NAME"));
        }
        if request.method() != Method::POST {
            return Err(rebuff(StatusCode::METHOD_NOT_ALLOWED, "use POST"));
        }
        let key = match header(&request, "idempotency-key") {
            Some(key) => Hash::of(format!("posted {path:?} {key}")),
            None => Hash::from_bytes(fastrand::u128(..).to_be_bytes()),
        };
        let (parcel, upload) = match job {
            Some(name) => (self.job_call(name, request).await?, None),
            None => self.capture(request).await?,
        };
        block_in_place(|| self.mailbox.put(key, parcel, upload)).map_err(unavailable)
    }

    async fn job_call(&self, name: &str, request: Request<Incoming>) -> Result<Parcel, Rebuff> {
        let conflict = |cause| Err(rebuff(StatusCode::CONFLICT, cause));
        match block_in_place(|| jobs::read_by_name(&self.vault, &self.own_folder, name)) {
            None => Err(rebuff(
                StatusCode::NOT_FOUND,
                "there is no such job; a job is named by its file",
            )),
            Some(Err(_)) => conflict("the job has an error, which Status.md names"),
            Some(Ok(job)) if !job.enabled => {
                conflict("the job is switched off; tick its `enabled`")
            }
            Some(Ok(job)) => Ok(Parcel::Job(JobCall {
                job: job.name,
                input: Some(text_of(request).await?).filter(|text| !text.trim().is_empty()),
            })),
        }
    }

    async fn capture(
        &self,
        request: Request<Incoming>,
    ) -> Result<(Parcel, Option<IncomingFile>), Rebuff> {
        if !self.captures {
            return Err(rebuff(
                StatusCode::CONFLICT,
                "the config names no `capture` folder",
            ));
        }
        let kind = header(&request, "content-type")
            .unwrap_or_default()
            .to_lowercase();
        let kind = kind.split(';').next().unwrap_or_default().trim();
        let (title, name) = (parameter(&request, "title"), file_name(&request));
        let note_name = name.as_ref().and_then(|name| name.strip_suffix(".md"));
        let (mut note, mut upload) = (PostedNote::default(), None);
        if kind.starts_with("multipart/") {
            let fix = "send the file itself as the body, not in a form";
            return Err(rebuff(StatusCode::UNSUPPORTED_MEDIA_TYPE, fix));
        } else if name.is_none() && kind == "application/json" {
            note = serde_json::from_str(&text_of(request).await?).map_err(|error| {
                rebuff(
                    StatusCode::BAD_REQUEST,
                    format!("send an object with `title` and `text`: {error}"),
                )
            })?;
        } else if note_name.is_some() || (name.is_none() && TEXT_TYPES.contains(&kind)) {
            let body = text_of(request).await?;
            let fields = (kind == FORM && name.is_none()).then(|| PostedNote::in_form(&body));
            note = fields.flatten().unwrap_or(PostedNote {
                title: note_name.map(str::to_owned),
                text: body.into(),
            });
        } else {
            let mut file = self.mailbox.upload().map_err(unavailable)?;
            read_body(request, MAX_FILE_BYTES, |chunk| file.add(chunk).map(drop)).await?;
            upload = Some(file).filter(|file| file.bytes > 0);
        }
        let text = match note.text {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        let title = title.or(note.title);
        let mut capture = Capture::new(
            Via::Http,
            self.mailbox.now(),
            &title.unwrap_or_default(),
            &text,
        );
        capture.file = upload.as_ref().map(|_| with_extension(name, kind));
        if capture.title.is_empty() && capture.text.is_empty() && upload.is_none() {
            return Err(rebuff(StatusCode::BAD_REQUEST, "the request is empty"));
        }
        Ok((Parcel::Capture(capture), upload))
    }
}

pub(super) fn header(request: &Request<Incoming>, name: &str) -> Option<String> {
    let value = String::from_utf8_lossy(request.headers().get(name)?.as_bytes());
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn parameter(request: &Request<Incoming>, name: &str) -> Option<String> {
    let url = Url::parse(&format!("query:?{}", request.uri().query()?)).ok()?;
    let (_, value) = url.query_pairs().find(|(key, _)| key == name)?;
    Some(value.into_owned()).filter(|value| !value.is_empty())
}

fn file_name(request: &Request<Incoming>) -> Option<String> {
    parameter(request, "name").or_else(|| {
        let disposition = header(request, "content-disposition")?;
        let name = disposition.split_once("filename=")?.1.split(';').next()?;
        Some(name.trim_matches(['"', ' ']).to_owned())
    })
}

fn with_extension(name: Option<String>, kind: &str) -> String {
    let listed = EXTENSIONS.iter().find(|(end, _)| kind.ends_with(end));
    let subtype = kind.rsplit(['/', '-']).next().unwrap_or_default();
    let extension = listed.map_or(subtype, |(_, extension)| extension);
    let name = name.unwrap_or_else(|| "File".to_owned());
    match name.rsplit_once('.') {
        // The dot in "Scan 3.1" starts no extension.
        Some((_, own)) if own.contains(char::is_alphabetic) && !own.contains(' ') => name,
        _ if kind == FORM || kind.ends_with("octet-stream") => name,
        _ => format!("{name}.{extension}"),
    }
}

async fn text_of(request: Request<Incoming>) -> Result<String, Rebuff> {
    let mut bytes = Vec::new();
    let add = |chunk: &[u8]| {
        bytes.extend_from_slice(chunk);
        Ok(())
    };
    read_body(request, MAX_TEXT_BYTES, add).await?;
    String::from_utf8(bytes).map_err(|_| {
        let cause = "the text is not UTF-8. For a file, send its Content-Type, or add ?name=FILE";
        rebuff(StatusCode::BAD_REQUEST, cause)
    })
}

async fn read_body(
    request: Request<Incoming>,
    most: usize,
    mut take: impl FnMut(&[u8]) -> Result<(), String>,
) -> Result<(), Rebuff> {
    let (mut body, mut read) = (request.into_body(), 0);
    loop {
        // The hint is what is left of a length that was declared.
        if body.size_hint().lower().saturating_add(read) > most as u64 {
            let cause = format!("the body is larger than {} MB", most / 1_000_000);
            return Err(rebuff(StatusCode::PAYLOAD_TOO_LARGE, cause));
        }
        let Some(frame) = body.frame().await else {
            return Ok(());
        };
        let frame = frame.map_err(|error| rebuff(StatusCode::BAD_REQUEST, error))?;
        if let Some(chunk) = frame.data_ref() {
            read += chunk.len() as u64;
            take(chunk).map_err(unavailable)?;
        }
    }
}

fn rebuff(status: StatusCode, cause: impl Display) -> Rebuff {
    Rebuff(status, cause.to_string())
}

fn unavailable(cause: String) -> Rebuff {
    Rebuff(StatusCode::SERVICE_UNAVAILABLE, cause)
}
