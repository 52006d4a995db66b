//! One provider's address and key, and a single request to it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time;

use super::body::{self, BodyError};
use super::{ProviderError, client, root_cause};

/// How the key is sent.
#[derive(Clone, Copy)]
pub enum Auth {
    Bearer,
    /// In `x-api-key`, beside the version of the API.
    Anthropic,
    /// As a bearer token, beside that version.
    AnthropicGateway,
}

#[derive(Clone)]
pub struct Endpoint {
    pub provider: String,
    pub url: String,
    pub key: Option<String>,
    pub auth: Auth,
    /// The variable or the setting to name when the key is refused.
    pub key_source: String,
    /// The user's own, which take the place of any with the same name.
    pub headers: HeaderMap,
    /// What to suggest when the server cannot be reached.
    pub unreachable_hint: Option<&'static str>,
}

impl Endpoint {
    /// Without any password or query that the address holds.
    pub fn shown_url(&self) -> String {
        let Ok(url) = Url::parse(&self.url) else {
            return self.url.clone();
        };
        url.origin().ascii_serialization() + url.path().trim_end_matches('/')
    }

    /// A POST if there is a body, otherwise a GET. Gives only a successful response.
    pub async fn send(
        &self,
        path: &str,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Response, ProviderError> {
        let client = client(&self.url).map_err(ProviderError::no_retry)?;
        let url = format!("{}{path}", self.url);
        let request = match body {
            Some(body) => client.post(url).json(body),
            None => client.get(url),
        };
        match time::timeout(timeout, self.authorize(request).send()).await {
            Ok(Ok(response)) if response.status().is_success() => Ok(response),
            Ok(Ok(response)) => Err(self.read_error(response, timeout).await),
            Ok(Err(error)) => Err(self.unreachable(&error)),
            Err(_) => Err(ProviderError::timed_out(timeout)),
        }
    }

    /// Like [`Self::send`], for an answer that is one JSON document.
    pub async fn json(
        &self,
        path: &str,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Value, ProviderError> {
        let response = self.send(path, body, timeout).await?;
        let reading = time::timeout(timeout, read_json(response, timeout));
        reading
            .await
            .map_err(|_| ProviderError::timed_out(timeout))?
    }

    fn authorize(&self, request: RequestBuilder) -> RequestBuilder {
        let mut request = match (self.auth, self.key.as_deref()) {
            (Auth::Anthropic, key) => request.header("x-api-key", key.unwrap_or_default()),
            (Auth::Bearer | Auth::AnthropicGateway, Some(key)) => request.bearer_auth(key),
            (Auth::Bearer | Auth::AnthropicGateway, None) => request,
        };
        if matches!(self.auth, Auth::Anthropic | Auth::AnthropicGateway) {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request.headers(self.headers.clone())
    }

    fn unreachable(&self, error: &reqwest::Error) -> ProviderError {
        let mut message = format!("cannot reach {}: {}", self.shown_url(), root_cause(error));
        if let Some(hint) = self.unreachable_hint {
            message += &format!("; {hint}");
        }
        if error.is_builder() {
            ProviderError::no_retry(message).permanent()
        } else if error.is_connect() {
            ProviderError::retry_once(message).permanent()
        } else {
            ProviderError::transient(message)
        }
    }

    async fn read_error(&self, response: Response, timeout: Duration) -> ProviderError {
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let body = match time::timeout(timeout, body::read_all(response, timeout)).await {
            Ok(Ok(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => String::new(),
        };
        let mut error = ProviderError::from_response(status, &headers, &body);
        match status {
            401 | 403 | 498 => error.message += &format!("; check {}", self.key_source),
            404 => error.message += "; `skilldeck doctor` lists the models",
            _ => {}
        }
        error
    }
}

/// A body that is one JSON document. `timeout` is the longest silence.
pub async fn read_json(response: Response, timeout: Duration) -> Result<Value, ProviderError> {
    let parsed = match body::read_all(response, timeout).await {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| error.to_string()),
        Err(BodyError::Broken(cause)) => Err(cause),
        Err(BodyError::TooLarge) => return Err(ProviderError::too_large()),
        Err(BodyError::Silent) => return Err(ProviderError::timed_out(timeout)),
    };
    parsed.map_err(|why| ProviderError::retry_once(format!("the answer is not JSON: {why}")))
}
