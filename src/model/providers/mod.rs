//! The providers that are reached over HTTP, and the wire formats that they speak.
//!
//! To add a provider, add a row to [`PROVIDERS`]. If it has a wire format of its own, also add a
//! file like `chat.rs`, with a [`Protocol`]: the request's body, and a decoder for its stream.
//!
//! Invariant: a decoder skips whatever it does not know. Only an error that the server reports, or
//! a stream that is cut off or is not JSON, fails a call.

mod anthropic;
mod chat;
mod history;
mod model;
mod protocol;
mod responses;
#[cfg(test)]
mod tests;

use std::time::Duration;

use serde::Deserialize;

use super::http::{Auth, Endpoint};
use super::{env_variable, lenient};
use crate::base::config::Config;
pub use model::HttpModel;
use protocol::Protocol;

const LISTING_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_LISTING_PAGES: usize = 10;
const OLLAMA_PORT: u16 = 11434;

pub struct Provider {
    /// The first part of its models' names, and its key under `[providers]` in the config.
    pub name: &'static str,
    /// `None` for a provider that only embeds.
    pub protocol: Option<&'static Protocol>,
    url_variable: &'static str,
    default_url: Option<&'static str>,
    /// Turns the address that the user gave into the one to which paths are appended.
    base_url: fn(&str) -> String,
    key_variable: &'static str,
    needs_key: bool,
    auth: Auth,
    /// Where it lists its models.
    models_path: &'static str,
    /// A listed model with one of these words in its id cannot hold a conversation.
    non_chat_words: &'static [&'static str],
    unreachable_hint: Option<&'static str>,
}

/// Any server that speaks Chat Completions. The other rows say how they differ from it.
const COMPAT: Provider = Provider {
    name: "compat",
    protocol: Some(&chat::PROTOCOL),
    url_variable: "SKILLDECK_BASE_URL",
    default_url: None,
    base_url: |url| url.trim_end_matches('/').to_owned(),
    key_variable: "SKILLDECK_API_KEY",
    needs_key: false,
    auth: Auth::Bearer,
    models_path: "/models",
    non_chat_words: &[],
    unreachable_hint: None,
};

pub static PROVIDERS: &[Provider] = &[
    Provider {
        name: "cohere",
        protocol: None,
        url_variable: "CO_API_URL",
        default_url: Some("https://api.cohere.com"),
        key_variable: "CO_API_KEY",
        needs_key: true,
        ..COMPAT
    },
    Provider {
        name: "anthropic",
        protocol: Some(&anthropic::PROTOCOL),
        url_variable: "ANTHROPIC_BASE_URL",
        default_url: Some("https://api.anthropic.com"),
        base_url: |url| without_version(url).to_owned(),
        key_variable: "ANTHROPIC_API_KEY",
        needs_key: true,
        auth: Auth::Anthropic,
        models_path: "/v1/models?limit=1000",
        ..COMPAT
    },
    Provider {
        name: "openai",
        protocol: Some(&responses::PROTOCOL),
        url_variable: "OPENAI_BASE_URL",
        default_url: Some("https://api.openai.com/v1"),
        key_variable: "OPENAI_API_KEY",
        needs_key: true,
        non_chat_words: &[
            "embed",
            "whisper",
            "tts",
            "dall-e",
            "moderation",
            "transcribe",
            "realtime",
            "image",
            "sora",
        ],
        ..COMPAT
    },
    Provider {
        name: "ollama",
        protocol: Some(&chat::PROTOCOL_WITH_SCHEMA),
        url_variable: "OLLAMA_HOST",
        default_url: Some("127.0.0.1"),
        base_url: ollama_base_url,
        key_variable: "OLLAMA_API_KEY",
        unreachable_hint: Some("is `ollama serve` running?"),
        ..COMPAT
    },
    COMPAT,
];

fn without_version(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches("/v1")
}

/// `OLLAMA_HOST` may leave out the scheme, and then the port too.
fn ollama_base_url(url: &str) -> String {
    let host = without_version(url);
    if host.contains("://") {
        return format!("{host}/v1");
    }
    // The colons inside the brackets of an IPv6 address are not a port's.
    let after_address = host.rsplit(']').next().unwrap_or(host);
    if after_address.contains(':') {
        format!("http://{host}/v1")
    } else {
        format!("http://{host}:{OLLAMA_PORT}/v1")
    }
}

#[derive(Default, Deserialize)]
struct ModelsPage {
    data: Vec<ListedModel>,
    has_more: bool,
    #[serde(deserialize_with = "lenient::if_string")]
    last_id: Option<String>,
}

#[derive(Deserialize)]
struct ListedModel {
    #[serde(deserialize_with = "lenient::if_string")]
    id: Option<String>,
}

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.name == name)
    }

    pub fn key(&self, config: &Config) -> Option<String> {
        env_variable(self.key_variable).or_else(|| config.providers.get(self.name)?.api_key.clone())
    }

    fn configured_url(&self, config: &Config) -> Option<String> {
        env_variable(self.url_variable)
            .or_else(|| config.providers.get(self.name)?.base_url.clone())
    }

    /// The error says which variable the user must set.
    pub fn endpoint(&self, config: &Config) -> Result<Endpoint, String> {
        let configured_url = self.configured_url(config);
        let key = self.key(config);
        // A local stand-in for a hosted provider needs no key.
        if self.needs_key && key.is_none() && configured_url.is_none() {
            return Err(format!("{} is not set", self.key_variable));
        }
        let Some(url) = configured_url.as_deref().or(self.default_url) else {
            return Err(format!("{} is not set", self.url_variable));
        };
        Ok(Endpoint {
            provider: self.name,
            url: (self.base_url)(url),
            key,
            auth: self.auth,
            key_variable: self.key_variable,
            unreachable_hint: self.unreachable_hint,
        })
    }

    /// The full names of its chat models. The error may quote the server, and so hold a key.
    pub async fn list_models(&self, config: &Config) -> Result<Vec<String>, String> {
        let endpoint = self.endpoint(config)?;
        let mut models = Vec::new();
        let mut path = self.models_path.to_owned();
        for _ in 0..MAX_LISTING_PAGES {
            let answer = endpoint.json(&path, None, LISTING_TIMEOUT).await;
            let page: ModelsPage = lenient::read(&answer.map_err(|error| error.message)?);
            for id in page.data.into_iter().filter_map(|model| model.id) {
                if !self.non_chat_words.iter().any(|word| id.contains(word)) {
                    models.push(format!("{}/{id}", self.name));
                }
            }
            // Only Anthropic divides its list into pages.
            match page.last_id {
                Some(last) if page.has_more => {
                    path = format!("/v1/models?limit=1000&after_id={last}");
                }
                _ => break,
            }
        }
        Ok(models)
    }
}
