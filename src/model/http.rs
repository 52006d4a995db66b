//! What the HTTP providers share: the request, retries, and reading the event stream.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, Stream, StreamExt};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::body::{self, BodyError};
use super::breaker::CircuitBreaker;
use super::catalog::{Endpoint, Price};
use super::usage::{self, EstimateNotice};
use super::{Conversation, Model, Request, Turn};
use crate::base::event::{Events, Secrets, Speaker};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::excerpt;

const RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A server that asks for a longer wait than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// One wire format.
pub struct Protocol {
    pub path: &'static str,
    pub body: fn(model: &str, request: &Request, max_output: Option<u64>) -> Value,
    pub decoder: fn() -> Box<dyn Decoder>,
}

/// Builds a turn from a stream's events.
pub trait Decoder: Send {
    fn take(&mut self, event: &Value, events: &Events) -> Result<(), ProviderError>;
    /// `None` if the stream stopped before its end.
    fn finish(self: Box<Self>) -> Option<Turn>;
}

#[derive(Debug)]
pub struct ProviderError {
    pub message: String,
    /// How many more tries are worth making.
    pub retries: u32,
    pub wait: Option<Duration>,
    /// Any other request would meet the same, as with a bad key or an unknown model.
    pub is_lasting: bool,
}

impl ProviderError {
    fn passing(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            retries: RETRIES,
            wait: None,
            is_lasting: false,
        }
    }

    fn too_large() -> Self {
        Self {
            retries: 0,
            ..Self::passing(BodyError::TooLarge.to_string())
        }
    }

    fn into_failure(self) -> Failure {
        Kind::Provider.because(self.message)
    }

    /// An error object, from a response's body or from inside a stream.
    pub fn reported(error: &Value) -> Self {
        let message = error["message"]
            .as_str()
            .or(error.as_str())
            .map_or_else(|| error.to_string(), str::to_owned);
        let code = format!("{} {}", error["type"], error["code"]);
        let is_passing = [
            "overloaded",
            "api_error",
            "server_error",
            "rate_limit",
            "timeout",
            "429",
            "500",
            "502",
            "503",
        ]
        .iter()
        .any(|word| code.contains(word));
        let is_lasting = is_out_of_money(&error.to_string())
            || ["authentication_error", "invalid_api_key", "model_not_found"]
                .iter()
                .any(|word| code.contains(word));
        Self {
            retries: if is_passing && !is_lasting {
                RETRIES
            } else {
                0
            },
            is_lasting,
            ..Self::passing(excerpt(&message, 600))
        }
    }
}

/// Whether an HTTP status is about the key, the account or the model, and not about this one request.
fn is_lasting_status(status: u16, body: &str) -> bool {
    match status {
        401 | 402 | 404 | 498 => true,
        // Google and xAI answer 400 to a bad key.
        400 => {
            let body = body.to_lowercase().replace('_', " ");
            [
                "api key not valid",
                "api key invalid",
                "api key expired",
                "invalid api key",
                "incorrect api key",
            ]
            .iter()
            .any(|words| body.contains(words))
        }
        // Some gateways answer 403 to one input that their moderation flags.
        403 => !body.contains("moderation") && !body.contains("flagged"),
        _ => false,
    }
}

/// These come as 429 too, and no wait mends them.
pub(super) fn is_out_of_money(body: &str) -> bool {
    let body = body.to_lowercase().replace(['_', '-'], " ");
    [
        "insufficient quota",
        "current quota",
        "spend limit",
        "spending limit",
        "credit balance",
        "billing error",
        "hard limit",
        "usage limit",
    ]
    .iter()
    .any(|words| body.contains(words))
}

#[derive(Clone)]
pub struct HttpModel(pub Arc<Connection>);

pub struct Connection {
    pub name: String,
    pub id: String,
    pub endpoint: Endpoint,
    pub protocol: &'static Protocol,
    pub price: Option<Price>,
    pub max_output: Option<u64>,
    /// The longest silence to sit through.
    pub timeout: Duration,
    pub breaker: CircuitBreaker,
    pub estimate_notice: EstimateNotice,
}

impl Connection {
    async fn call(&self, request: &Request, events: &Events) -> Result<Turn> {
        self.breaker.check()?;
        let body = (self.protocol.body)(&self.id, request, self.max_output);
        let attempt = || async {
            let response = self
                .endpoint
                .send(self.protocol.path, Some(&body), self.timeout)
                .await?;
            decode(
                response.bytes_stream(),
                (self.protocol.decoder)(),
                events,
                self.timeout,
            )
            .await
        };
        let mut turn = match retry(&self.name, &self.endpoint, events, attempt).await {
            Ok(turn) => turn,
            Err(trouble) => {
                let is_lasting = trouble.is_lasting;
                let failure = trouble.into_failure();
                if is_lasting {
                    self.breaker.trip(&failure);
                }
                return Err(failure);
            }
        };
        if turn.usage.input_tokens == 0 {
            self.estimate_notice.give(&self.name, events);
            turn.usage.input_tokens = usage::estimate_input(request);
        }
        if turn.usage.output_tokens == 0 {
            turn.usage.output_tokens = usage::estimate_output(&turn);
        }
        turn.usage.cost = turn
            .usage
            .cost
            .or(self.price.map(|price| price.of(turn.usage)));
        Ok(turn)
    }
}

impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(self.clone())
    }
}

impl Conversation for HttpModel {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        self.0.call(request, events).boxed()
    }
}

pub async fn with_retries<T, F: Future<Output = Result<T, ProviderError>>>(
    name: &str,
    endpoint: &Endpoint,
    events: &Events,
    attempt: impl Fn() -> F,
) -> Result<T> {
    retry(name, endpoint, events, attempt)
        .await
        .map_err(ProviderError::into_failure)
}

/// The trouble that it gives up on has its final wording, with no key in it.
async fn retry<T, F: Future<Output = Result<T, ProviderError>>>(
    name: &str,
    endpoint: &Endpoint,
    events: &Events,
    attempt: impl Fn() -> F,
) -> Result<T, ProviderError> {
    let mut made = 0;
    loop {
        let trouble = match attempt().await {
            Ok(value) => return Ok(value),
            Err(trouble) => trouble,
        };
        let message =
            Secrets::new(endpoint.key.clone()).hide(&format!("{name}: {}", trouble.message));
        // Jitter, so that parallel calls which failed together do not return together.
        let wait = trouble
            .wait
            .unwrap_or_else(|| (FIRST_WAIT * 2u32.pow(made)).mul_f64(1.0 - fastrand::f64() / 4.0));
        if wait > LONGEST_WAIT {
            let message = format!("{message}; try again in {} s", wait.as_secs());
            return Err(ProviderError {
                message,
                is_lasting: true,
                ..trouble
            });
        }
        if made >= trouble.retries {
            return Err(ProviderError { message, ..trouble });
        }
        events.say(
            Speaker::Notice,
            &format!("{message}; trying again in {:.1} s", wait.as_secs_f32()),
        );
        tokio::time::sleep(wait).await;
        made += 1;
    }
}

/// Made on first use: loading the system's certificates costs more than a whole code skill's run.
pub fn client() -> Result<&'static reqwest::Client, String> {
    static CLIENT: OnceLock<Result<reqwest::Client, String>> = OnceLock::new();
    let build = || {
        // It fails only if a provider is installed already.
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = || {
            reqwest::Client::builder()
                .connect_timeout(Duration::from_secs(15))
                .user_agent(concat!("skilldeck/", env!("CARGO_PKG_VERSION")))
        };
        // With no certificates at all, a local server over plain HTTP should still work.
        builder()
            .build()
            .or_else(|_| builder().tls_certs_only([]).build())
            .map_err(|error| root_cause(&error))
    };
    CLIENT.get_or_init(build).as_ref().map_err(Clone::clone)
}

pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let last = std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string);
    last.unwrap_or_default()
        .split(" (os error")
        .next()
        .unwrap_or_default()
        .to_owned()
}

impl Endpoint {
    /// A POST if there is a body, otherwise a GET. Gives only a successful response.
    pub async fn send(
        &self,
        path: &str,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<reqwest::Response, ProviderError> {
        let (url, client) = (
            format!("{}{path}", self.url),
            client().map_err(|why| ProviderError {
                retries: 0,
                ..ProviderError::passing(why)
            })?,
        );
        let request = body.map_or_else(|| client.get(&url), |body| client.post(&url).json(body));
        let request = match (&self.key, self.provider) {
            (key, "anthropic") => request
                .header("anthropic-version", "2023-06-01")
                .header("x-api-key", key.as_deref().unwrap_or_default()),
            (Some(key), _) => request.bearer_auth(key),
            (None, _) => request,
        };
        let unreachable = |error: reqwest::Error| {
            let hint = if self.provider == "ollama" {
                "; is `ollama serve` running?"
            } else {
                ""
            };
            let retries = if error.is_builder() {
                0
            } else if error.is_connect() {
                1
            } else {
                RETRIES
            };
            ProviderError {
                retries,
                is_lasting: error.is_builder() || error.is_connect(),
                ..ProviderError::passing(format!(
                    "cannot reach {}: {}{hint}",
                    self.shown_url(),
                    root_cause(&error)
                ))
            }
        };
        let response = tokio::time::timeout(timeout, request.send())
            .await
            .map_err(|_| silent(timeout))?
            .map_err(unreachable)?;
        let (status, headers) = (response.status(), response.headers().clone());
        if status.is_success() {
            return Ok(response);
        }
        let body = tokio::time::timeout(timeout, body::read_all(response))
            .await
            .ok()
            .and_then(Result::ok);
        let body = String::from_utf8_lossy(&body.unwrap_or_default()).into_owned();
        let json = serde_json::from_str::<Value>(&body).unwrap_or_else(|_| body.as_str().into());
        let is_passing = match headers.get("x-should-retry").map(|value| value == "true") {
            _ if is_out_of_money(&body) => false,
            Some(verdict) => verdict,
            None => matches!(status.as_u16(), 408 | 409 | 429 | 500..),
        };
        let hint = match status.as_u16() {
            401 | 403 | 498 => format!("; check {}", self.key_variable),
            404 => "; `skilldeck doctor` lists the models".into(),
            _ => String::new(),
        };
        let reported = ProviderError::reported(json.get("error").unwrap_or(&json));
        Err(ProviderError {
            message: format!("HTTP {}: {}{hint}", status.as_u16(), reported.message),
            retries: if is_passing { RETRIES } else { 0 },
            wait: asked_wait(&headers),
            is_lasting: reported.is_lasting || is_lasting_status(status.as_u16(), &body),
        })
    }

    pub async fn json(
        &self,
        path: &str,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Value, ProviderError> {
        let not_json = |why: String| ProviderError {
            retries: 1,
            ..ProviderError::passing(format!("the answer is not JSON: {why}"))
        };
        let response = self.send(path, body, timeout).await?;
        match tokio::time::timeout(timeout, body::read_all(response))
            .await
            .map_err(|_| silent(timeout))?
        {
            Ok(bytes) => {
                serde_json::from_slice(&bytes).map_err(|error| not_json(error.to_string()))
            }
            Err(BodyError::TooLarge) => Err(ProviderError::too_large()),
            Err(BodyError::Broken(cause)) => Err(not_json(cause)),
        }
    }
}

fn silent(timeout: Duration) -> ProviderError {
    ProviderError {
        retries: 1,
        ..ProviderError::passing(format!("no answer for {} s", timeout.as_secs()))
    }
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name| text(name)?.trim().parse::<f64>().ok();
    let until_date = || {
        Some(
            jiff::fmt::rfc2822::parse(text("retry-after")?)
                .ok()?
                .timestamp()
                .duration_since(jiff::Timestamp::now())
                .as_secs_f64()
                .max(0.0),
        )
    };
    Duration::try_from_secs_f64(
        number("retry-after-ms")
            .map(|ms| ms / 1000.0)
            .or_else(|| number("retry-after"))
            .or_else(until_date)?,
    )
    .ok()
}

pub async fn decode<E: std::error::Error + Send + Sync + 'static>(
    bytes: impl Stream<Item = Result<bytes::Bytes, E>>,
    mut decoder: Box<dyn Decoder>,
    events: &Events,
    timeout: Duration,
) -> Result<Turn, ProviderError> {
    let mut stream = std::pin::pin!(sse_stream::SseStream::from_bytes_stream(body::bounded(
        bytes
    )));
    let mut cause = String::new();
    while let Some(item) = tokio::time::timeout(timeout, stream.next())
        .await
        .map_err(|_| silent(timeout))?
    {
        match item
            .as_ref()
            .map(|event| event.data.as_deref().unwrap_or_default().trim())
        {
            Ok("") => {}
            Ok("[DONE]") => break,
            Ok(data) => {
                let event = serde_json::from_str(data).map_err(|_| ProviderError {
                    retries: 1,
                    ..ProviderError::passing(format!(
                        "an event is not JSON: {}",
                        excerpt(data, 120)
                    ))
                })?;
                decoder.take(&event, events)?;
            }
            Err(sse_stream::Error::Body(error))
                if matches!(error.downcast_ref(), Some(BodyError::TooLarge)) =>
            {
                return Err(ProviderError::too_large());
            }
            Err(error) => {
                cause = format!(" ({})", root_cause(error));
                break;
            }
        }
    }
    decoder.finish().ok_or_else(|| {
        ProviderError::passing(format!(
            "the stream stopped before the answer was complete{cause}"
        ))
    })
}

/// Shows a piece of streamed text, if there is one, and gives it.
pub fn stream<'a>(events: &Events, speaker: Speaker, piece: &'a Value) -> &'a str {
    piece
        .as_str()
        .filter(|text| !text.is_empty())
        .inspect(|text| events.say(speaker, text))
        .unwrap_or_default()
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn number(value: &Value) -> u64 {
    // No real count is this large, and sums of larger ones would overflow.
    value.as_u64().unwrap_or(0).min(u32::MAX.into())
}
