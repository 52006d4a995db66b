//! Why a request failed, and whether trying again could help.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::body::BodyError;
use crate::base::failure::{Failure, Kind};
use crate::base::text::excerpt;
use crate::model::lenient;

const MAX_RETRIES: u32 = 4;
const MAX_MESSAGE_LENGTH: usize = 600;

/// In an error's `type` or `code`, these mean that the server has trouble for the moment.
const TRANSIENT_CODES: [&str; 9] = [
    "overloaded",
    "api_error",
    "server_error",
    "rate_limit",
    "timeout",
    "429",
    "500",
    "502",
    "503",
];
const PERMANENT_CODES: [&str; 3] = ["authentication_error", "invalid_api_key", "model_not_found"];
const BAD_KEY_PHRASES: [&str; 5] = [
    "api key not valid",
    "api key invalid",
    "api key expired",
    "invalid api key",
    "incorrect api key",
];
const OUT_OF_MONEY_PHRASES: [&str; 8] = [
    "insufficient quota",
    "current quota",
    "spend limit",
    "spending limit",
    "credit balance",
    "billing error",
    "hard limit",
    "usage limit",
];

const FULL_CONTEXT_PHRASES: [&str; 11] = [
    "maximum prompt length",
    "reduce the length of the messages",
    "model token limit",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input is too long",
    "exceeds the maximum number of tokens",
    "request too large",
];

#[derive(Debug)]
pub struct ProviderError {
    pub message: String,
    /// That of the response, if it was no success.
    pub status: Option<u16>,
    /// How many retries are worth making, in all.
    pub retries: u32,
    /// How long the server asked us to wait.
    pub retry_after: Option<Duration>,
    /// Any other request would fail too, as with a bad key or an unknown model.
    pub is_permanent: bool,
}

/// The usual form of an error. Some servers send a bare string instead.
#[derive(Default, Deserialize)]
struct ErrorObject {
    #[serde(deserialize_with = "lenient::if_string")]
    message: Option<String>,
    #[serde(rename = "type")]
    kind: Value,
    /// A word or a number.
    code: Value,
    metadata: Metadata,
}

/// OpenRouter says only "Provider returned error", and puts that provider's words here.
#[derive(Default, Deserialize)]
struct Metadata {
    raw: String,
}

impl ProviderError {
    fn new(message: String, retries: u32) -> Self {
        Self {
            message,
            status: None,
            retries,
            retry_after: None,
            is_permanent: false,
        }
    }

    pub fn transient(message: String) -> Self {
        Self::new(message, MAX_RETRIES)
    }

    pub fn retry_once(message: String) -> Self {
        Self::new(message, 1)
    }

    pub fn no_retry(message: String) -> Self {
        Self::new(message, 0)
    }

    pub fn permanent(mut self) -> Self {
        self.is_permanent = true;
        self
    }

    pub fn too_large() -> Self {
        Self::no_retry(BodyError::TooLarge.to_string())
    }

    pub fn timed_out(timeout: Duration) -> Self {
        Self::retry_once(format!("no answer for {} s", timeout.as_secs()))
    }

    /// An error that the server reported, in a response's body or inside a stream.
    pub fn reported(error: &Value) -> Self {
        let object: ErrorObject = lenient::read(error);
        let json = error.to_string();
        let message = object
            .message
            .as_deref()
            .or(error.as_str())
            .unwrap_or(&json);
        let message = match object.metadata.raw.trim() {
            "" => excerpt(message, MAX_MESSAGE_LENGTH),
            raw => excerpt(&format!("{message}: {raw}"), MAX_MESSAGE_LENGTH),
        };
        let code = format!("{} {}", object.kind, object.code);
        if is_out_of_money(&json) || contains_any(&code, &PERMANENT_CODES) {
            Self::no_retry(message).permanent()
        } else if contains_any(&code, &TRANSIENT_CODES) {
            Self::transient(message)
        } else {
            Self::no_retry(message)
        }
    }

    /// A response whose status is no success.
    pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        // Gemini puts its error in a list.
        let json = json.get(0).unwrap_or(&json);
        let reported = Self::reported(json.get("error").unwrap_or(json));
        let is_transient = match headers.get("x-should-retry") {
            Some(advice) => advice == "true",
            None => matches!(status, 408 | 409 | 429 | 500..),
        };
        let is_worth_retrying = is_transient && !is_out_of_money(body);
        Self {
            message: format!("HTTP {status}: {}", reported.message),
            status: Some(status),
            retries: if is_worth_retrying { MAX_RETRIES } else { 0 },
            retry_after: retry_after(headers),
            is_permanent: reported.is_permanent || is_permanent_status(status, body),
        }
    }

    /// Whether the request held more than the model can take in.
    pub fn is_about_length(&self) -> bool {
        let words = self.message.to_lowercase().replace('_', " ");
        self.status == Some(413) || contains_any(&words, &FULL_CONTEXT_PHRASES)
    }

    /// Whether the server refused to stream its answer.
    pub fn is_about_streaming(&self) -> bool {
        let mut words = self.message.split(|c: char| !c.is_alphabetic());
        matches!(self.status, Some(400 | 422 | 501))
            && words.any(|word| matches!(&*word.to_lowercase(), "stream" | "streaming"))
    }

    pub fn into_failure(self) -> Failure {
        Kind::Provider.because(self.message)
    }
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// Whether a status is about the key, the account or the model, and not about this one request.
fn is_permanent_status(status: u16, body: &str) -> bool {
    match status {
        401 | 402 | 404 | 498 => true,
        // Google and xAI answer 400 to a bad key.
        400 => contains_any(&body.to_lowercase().replace('_', " "), &BAD_KEY_PHRASES),
        // Some gateways answer 403 to one input that their moderation flags.
        403 => !contains_any(body, &["moderation", "flagged"]),
        _ => false,
    }
}

/// A spent quota comes as 429, like a rate limit, but no wait mends it.
pub fn is_out_of_money(body: &str) -> bool {
    let words = body.to_lowercase().replace(['_', '-'], " ");
    contains_any(&words, &OUT_OF_MONEY_PHRASES)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = if let Some(ms) = header_number(headers, "retry-after-ms") {
        ms / 1000.0
    } else if let Some(seconds) = header_number(headers, "retry-after") {
        seconds
    } else {
        seconds_until(headers.get("retry-after")?.to_str().ok()?)?
    };
    Duration::try_from_secs_f64(seconds).ok()
}

fn header_number(headers: &HeaderMap, name: &str) -> Option<f64> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

fn seconds_until(date: &str) -> Option<f64> {
    let then = jiff::fmt::rfc2822::parse(date).ok()?.timestamp();
    Some(then.duration_since(Timestamp::now()).as_secs_f64().max(0.0))
}
