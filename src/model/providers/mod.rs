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
mod reasoning;
mod responses;
mod shortening;
#[cfg(test)]
mod tests;
mod wrapping;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName};
use serde::Deserialize;

use super::http::{Auth, Endpoint};
use super::{env_variable, lenient};
use crate::base::config::{Config, ProviderSettings};
pub use model::HttpModel;
use protocol::Protocol;

const LISTING_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_LISTING_PAGES: usize = 10;
const OLLAMA_PORT: u16 = 11434;
const SECRET_HEADER_WORDS: [&str; 5] = ["auth", "key", "token", "secret", "cookie"];

#[derive(Clone)]
pub struct Provider {
    /// The first part of its models' names, and its key under `[providers]` in the config.
    pub name: Cow<'static, str>,
    /// `None` for a provider that only embeds.
    pub protocol: Option<&'static Protocol>,
    url_variable: Option<&'static str>,
    default_url: Option<&'static str>,
    /// Turns the address that the user gave into the one to which paths are appended.
    base_url: fn(&str) -> String,
    /// The first that is set counts.
    key_variables: &'static [KeyVariable],
    /// It holds more headers to send, as lines of `Name: value`.
    headers_variable: Option<&'static str>,
    needs_key: bool,
    auth: Auth,
    /// Where it lists its models.
    models_path: &'static str,
    /// A listed model with one of these words in its id cannot hold a conversation.
    non_chat_words: &'static [&'static str],
    unreachable_hint: Option<&'static str>,
}

/// An environment variable that may hold a key, and how that key is sent.
struct KeyVariable {
    name: &'static str,
    auth: Auth,
}

const fn bearer(name: &'static str) -> KeyVariable {
    KeyVariable {
        name,
        auth: Auth::Bearer,
    }
}

/// Any server that speaks Chat Completions. The other rows say how they differ from it.
const COMPAT: Provider = Provider {
    name: Cow::Borrowed("compat"),
    protocol: Some(&chat::PROTOCOL),
    url_variable: Some("SKILLDECK_BASE_URL"),
    default_url: None,
    base_url: |url| url.trim_end_matches('/').to_owned(),
    key_variables: &[bearer("SKILLDECK_API_KEY")],
    headers_variable: None,
    needs_key: false,
    auth: Auth::Bearer,
    models_path: "/models",
    non_chat_words: &[],
    unreachable_hint: None,
};

static PROVIDERS: &[Provider] = &[
    Provider {
        name: Cow::Borrowed("cohere"),
        protocol: None,
        url_variable: Some("CO_API_URL"),
        default_url: Some("https://api.cohere.com"),
        key_variables: &[bearer("CO_API_KEY")],
        needs_key: true,
        ..COMPAT
    },
    Provider {
        name: Cow::Borrowed("anthropic"),
        protocol: Some(&anthropic::PROTOCOL),
        url_variable: Some("ANTHROPIC_BASE_URL"),
        default_url: Some("https://api.anthropic.com"),
        base_url: |url| without_version(url).to_owned(),
        key_variables: &[
            KeyVariable {
                name: "ANTHROPIC_API_KEY",
                auth: Auth::Anthropic,
            },
            KeyVariable {
                name: "ANTHROPIC_AUTH_TOKEN",
                auth: Auth::AnthropicGateway,
            },
        ],
        headers_variable: Some("ANTHROPIC_CUSTOM_HEADERS"),
        needs_key: true,
        auth: Auth::Anthropic,
        models_path: "/v1/models?limit=1000",
        ..COMPAT
    },
    Provider {
        name: Cow::Borrowed("openai"),
        protocol: Some(&responses::PROTOCOL),
        url_variable: Some("OPENAI_BASE_URL"),
        default_url: Some("https://api.openai.com/v1"),
        key_variables: &[bearer("OPENAI_API_KEY")],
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
        name: Cow::Borrowed("gemini"),
        url_variable: None,
        default_url: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
        key_variables: &[bearer("GEMINI_API_KEY"), bearer("GOOGLE_API_KEY")],
        needs_key: true,
        non_chat_words: &["embed", "imagen", "veo", "tts", "aqa"],
        ..COMPAT
    },
    Provider {
        name: Cow::Borrowed("openrouter"),
        url_variable: None,
        default_url: Some("https://openrouter.ai/api/v1"),
        key_variables: &[bearer("OPENROUTER_API_KEY")],
        needs_key: true,
        ..COMPAT
    },
    Provider {
        name: Cow::Borrowed("ollama"),
        protocol: Some(&chat::PROTOCOL_WITH_SCHEMA),
        url_variable: Some("OLLAMA_HOST"),
        default_url: Some("127.0.0.1"),
        base_url: ollama_base_url,
        key_variables: &[bearer("OLLAMA_API_KEY")],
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

struct Key {
    value: String,
    auth: Auth,
    /// The variable or the setting that holds it.
    source: String,
}

fn header_map(headers: &BTreeMap<String, String>) -> Result<HeaderMap, String> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let (Ok(valid_name), Ok(value)) = (name.parse::<HeaderName>(), value.parse()) else {
            return Err(format!(
                "the header `{name}` has a character that HTTP does not allow"
            ));
        };
        map.insert(valid_name, value);
    }
    Ok(map)
}

impl Provider {
    /// The built-in providers, and then those that the config names.
    pub fn all(config: &Config) -> Vec<Self> {
        let mut all = PROVIDERS.to_vec();
        for name in config.providers.keys() {
            if !PROVIDERS.iter().any(|provider| provider.name == *name) {
                all.push(Self {
                    name: Cow::Owned(name.clone()),
                    url_variable: None,
                    key_variables: &[],
                    ..COMPAT
                });
            }
        }
        all
    }

    pub fn named(name: &str, config: &Config) -> Option<Self> {
        let mut all = Self::all(config).into_iter();
        all.find(|provider| provider.name == name)
    }

    fn settings<'a>(&self, config: &'a Config) -> Option<&'a ProviderSettings> {
        config.providers.get(&*self.name)
    }

    /// The keys that are set, in order of precedence.
    fn keys(&self, config: &Config) -> Vec<Key> {
        let settings = self.settings(config);
        let mut variables = Vec::new();
        if let Some(name) = settings.and_then(|it| it.api_key_env.as_deref()) {
            variables.push((name, self.auth));
        }
        variables.extend(self.key_variables.iter().map(|it| (it.name, it.auth)));

        let mut keys = Vec::new();
        for (variable, auth) in variables {
            if let Some(value) = env_variable(variable) {
                let source = variable.to_owned();
                keys.push(Key {
                    value,
                    auth,
                    source,
                });
            }
        }
        if let Some(value) = settings.and_then(|it| it.api_key.clone()) {
            keys.push(Key {
                value,
                auth: self.auth,
                source: self.key_setting(),
            });
        }
        keys
    }

    fn key_setting(&self) -> String {
        format!("providers.{}.api_key", self.name)
    }

    /// What the user would set, to give a key.
    fn usual_key_source(&self, config: &Config) -> String {
        let chosen = self.settings(config).and_then(|it| it.api_key_env.clone());
        let built_in = self.key_variables.first().map(|it| it.name.to_owned());
        chosen.or(built_in).unwrap_or_else(|| self.key_setting())
    }

    pub fn has_key(&self, config: &Config) -> bool {
        !self.keys(config).is_empty()
    }

    /// Its keys, and the values of the headers that seem to hold one.
    pub fn secrets(&self, config: &Config) -> Vec<String> {
        let mut secrets: Vec<_> = self.keys(config).into_iter().map(|key| key.value).collect();
        for (name, value) in self.headers(config) {
            if SECRET_HEADER_WORDS.iter().any(|word| name.contains(word)) {
                secrets.push(value.trim_start_matches("Bearer ").to_owned());
            }
        }
        secrets
    }

    /// By their names in lower case. The environment's win over the config's.
    fn headers(&self, config: &Config) -> BTreeMap<String, String> {
        let mut headers = BTreeMap::new();
        for (name, value) in self.settings(config).iter().flat_map(|it| &it.headers) {
            headers.insert(name.to_lowercase(), value.clone());
        }
        let lines = self
            .headers_variable
            .and_then(env_variable)
            .unwrap_or_default();
        for (name, value) in lines.lines().filter_map(|line| line.split_once(':')) {
            headers.insert(name.trim().to_lowercase(), value.trim().to_owned());
        }
        headers
    }

    fn configured_url(&self, config: &Config) -> Option<String> {
        let from_environment = self.url_variable.and_then(env_variable);
        from_environment.or_else(|| self.settings(config)?.base_url.clone())
    }

    /// The error says what the user must set.
    pub fn endpoint(&self, config: &Config) -> Result<Endpoint, String> {
        let configured_url = self.configured_url(config);
        let key = self.keys(config).into_iter().next();
        // A local stand-in for a hosted provider needs no key.
        if self.needs_key && key.is_none() && configured_url.is_none() {
            return Err(format!("{} is not set", self.usual_key_source(config)));
        }
        let Some(url) = configured_url.as_deref().or(self.default_url) else {
            return Err(format!(
                "{} is not set",
                self.url_variable.unwrap_or("base_url")
            ));
        };
        let mut endpoint = Endpoint {
            provider: self.name.to_string(),
            url: (self.base_url)(url),
            key: None,
            auth: self.auth,
            key_source: self.usual_key_source(config),
            headers: header_map(&self.headers(config))?,
            unreachable_hint: self.unreachable_hint,
        };
        if let Some(key) = key {
            endpoint.key = Some(key.value);
            endpoint.auth = key.auth;
            endpoint.key_source = key.source;
        }
        Ok(endpoint)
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
                    // Gemini lists each id under `models/`, and takes it without.
                    let id = if self.name == "gemini" {
                        id.trim_start_matches("models/")
                    } else {
                        &id
                    };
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
