//! Which models there are, and how to reach one. Endpoints and keys come only from the user.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::harness::Harness;
use super::harness::model::HarnessModel;
use super::http::{Connection, HttpModel, Protocol};
use super::{Model, anthropic, chat, responses};
use crate::base::config::Config;
pub use crate::base::config::Price;
use crate::base::event::{Secrets, Usage};
use crate::base::failure::{Failure, Kind, Result};

struct Provider {
    name: &'static str,
    url_variable: &'static str,
    default_url: Option<&'static str>,
    key_variable: &'static str,
    needs_key: bool,
    /// `None` for one that only embeds.
    protocol: Option<&'static Protocol>,
}

static PROVIDERS: [Provider; 5] = [
    Provider {
        name: "cohere",
        url_variable: "CO_API_URL",
        default_url: Some("https://api.cohere.com"),
        key_variable: "CO_API_KEY",
        needs_key: true,
        protocol: None,
    },
    Provider {
        name: "anthropic",
        url_variable: "ANTHROPIC_BASE_URL",
        default_url: Some("https://api.anthropic.com"),
        key_variable: "ANTHROPIC_API_KEY",
        needs_key: true,
        protocol: Some(&anthropic::PROTOCOL),
    },
    Provider {
        name: "openai",
        url_variable: "OPENAI_BASE_URL",
        default_url: Some("https://api.openai.com/v1"),
        key_variable: "OPENAI_API_KEY",
        needs_key: true,
        protocol: Some(&responses::PROTOCOL),
    },
    Provider {
        name: "ollama",
        url_variable: "OLLAMA_HOST",
        default_url: Some("127.0.0.1"),
        key_variable: "OLLAMA_API_KEY",
        needs_key: false,
        protocol: Some(&chat::OLLAMA),
    },
    Provider {
        name: "compat",
        url_variable: "SKILLDECK_BASE_URL",
        default_url: None,
        key_variable: "SKILLDECK_API_KEY",
        needs_key: false,
        protocol: Some(&chat::PROTOCOL),
    },
];

/// Dollars for a million input and output tokens, from Anthropic's published table of 2026.
const PRICES: [(&str, f64, f64); 5] = [
    ("claude-opus-4-8", 5.0, 25.0),
    ("claude-opus-4-7", 5.0, 25.0),
    ("claude-opus-4-6", 5.0, 25.0),
    ("claude-sonnet-4-6", 3.0, 15.0),
    ("claude-haiku-4-5", 1.0, 5.0),
];

const LISTING_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Endpoint {
    pub provider: &'static str,
    pub url: String,
    pub key: Option<String>,
    pub key_variable: &'static str,
}

impl Endpoint {
    /// Without any password or query that the address holds.
    pub fn shown_url(&self) -> String {
        reqwest::Url::parse(&self.url).map_or_else(
            |_| self.url.clone(),
            |url| {
                format!(
                    "{}{}",
                    url.origin().ascii_serialization(),
                    url.path().trim_end_matches('/')
                )
            },
        )
    }
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

impl Provider {
    fn key(&self, config: &Config) -> Option<String> {
        variable(self.key_variable).or_else(|| config.providers.get(self.name)?.api_key.clone())
    }

    fn endpoint(&self, config: &Config) -> Result<Endpoint, String> {
        let url = variable(self.url_variable)
            .or_else(|| config.providers.get(self.name)?.base_url.clone());
        let key = self.key(config);
        // A local stand-in for a hosted provider needs no key.
        if self.needs_key && key.is_none() && url.is_none() {
            return Err(format!("{} is not set", self.key_variable));
        }
        let url = url
            .or(self.default_url.map(str::to_owned))
            .ok_or_else(|| format!("{} is not set", self.url_variable))?;
        let url = match url.trim_end_matches('/').trim_end_matches("/v1") {
            host if self.name == "ollama" && host.contains("://") => format!("{host}/v1"),
            host if self.name == "ollama" => format!(
                "http://{host}{}/v1",
                if host
                    .trim_start_matches('[')
                    .rsplit(']')
                    .next()
                    .is_some_and(|end| end.contains(':'))
                {
                    ""
                } else {
                    ":11434"
                }
            ),
            host if self.name == "anthropic" => host.to_owned(),
            _ => url.trim_end_matches('/').to_owned(),
        };
        Ok(Endpoint {
            provider: self.name,
            url,
            key,
            key_variable: self.key_variable,
        })
    }

    async fn models(&self, config: &Config) -> Result<Vec<String>, String> {
        let endpoint = self.endpoint(config)?;
        let (mut models, mut path) = (
            Vec::new(),
            if self.name == "anthropic" {
                "/v1/models?limit=1000"
            } else {
                "/models"
            }
            .to_owned(),
        );
        for _page in 0..10 {
            let page = endpoint
                .json(&path, None, LISTING_TIMEOUT)
                .await
                .map_err(|trouble| secrets(config).hide(&trouble.message))?;
            models.extend(
                page["data"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|model| model["id"].as_str())
                    .map(|id| format!("{}/{id}", self.name)),
            );
            let Some(last) = page["last_id"]
                .as_str()
                .filter(|_| page["has_more"] == true)
            else {
                break;
            };
            path = format!("/v1/models?limit=1000&after_id={last}");
        }
        let cannot_chat = [
            "embed",
            "whisper",
            "tts",
            "dall-e",
            "moderation",
            "transcribe",
            "realtime",
            "image",
            "sora",
        ];
        models.retain(|model| {
            self.name != "openai" || !cannot_chat.iter().any(|word| model.contains(word))
        });
        Ok(models)
    }
}

pub fn endpoint(provider: &str, config: &Config) -> Result<Endpoint> {
    let known = PROVIDERS
        .iter()
        .find(|known| known.name == provider)
        .ok_or("there is no such provider".to_owned());
    known
        .and_then(|known| known.endpoint(config))
        .map_err(|why| Kind::Provider.because(format!("cannot use {provider}: {why}")))
}

pub fn secrets(config: &Config) -> Secrets {
    Secrets::new(PROVIDERS.iter().filter_map(|provider| provider.key(config)))
}

pub fn no_model_chosen(needed_for: &str) -> Failure {
    Kind::NoModel.because(format!(
        "{needed_for} needs a model, and none was chosen; `skilldeck doctor` shows those at hand, and --model picks one"
    ))
}

pub fn connect(name: &str, config: &Config) -> Result<Arc<dyn Model>> {
    if let Some(written) = name.strip_prefix("harness/") {
        let harness = Some(Harness::named(written, config)?).filter(Harness::can_be_a_model);
        let harness = harness.ok_or_else(|| {
            Kind::Usage.because(format!(
                "{written} cannot be stripped of its own tools, so it can only be dispatched to"
            ))
        })?;
        return Ok(Arc::new(HarnessModel {
            name: name.to_owned(),
            harness,
            price: price(name, config),
            silence: Duration::from_secs(config.limits.model_timeout_seconds),
            breaker: Default::default(),
            estimate_notice: Default::default(),
        }));
    }
    let parts = name.split_once('/').filter(|(_, id)| !id.is_empty());
    let found = parts.and_then(|(provider, id)| {
        PROVIDERS
            .iter()
            .find(|known| known.name == provider)
            .and_then(|provider| Some((provider, provider.protocol?, id)))
    });
    let (provider, protocol, id) = found.ok_or_else(|| {
        Kind::Usage.because(format!(
            "`{name}` is no model name; write anthropic/ID, openai/ID, ollama/ID, compat/ID or harness/NAME"
        ))
    })?;
    let endpoint = provider
        .endpoint(config)
        .map_err(|why| Kind::Provider.because(format!("cannot use {name}: {why}")))?;
    let (max_output, timeout) = (
        config.limits.max_output_tokens,
        Duration::from_secs(config.limits.model_timeout_seconds),
    );
    Ok(Arc::new(HttpModel(Arc::new(Connection {
        name: name.to_owned(),
        id: id.to_owned(),
        endpoint,
        protocol,
        price: price(name, config),
        max_output,
        timeout,
        breaker: Default::default(),
        estimate_notice: Default::default(),
    }))))
}

/// The config's price, or else the built-in one. `harness/NAME/MODEL` falls back on the price of `harness/NAME`.
pub fn price(name: &str, config: &Config) -> Option<Price> {
    let configured = |name: &str| config.prices.get(name).copied().filter(Price::is_sound);
    if let Some(price) = configured(name) {
        return Some(price);
    }
    match name.split_once('/')? {
        ("anthropic", id) => built_in_price(id),
        ("harness", written) => {
            let (harness, model) = written.split_once('/')?;
            let id = model.trim_start_matches("anthropic/");
            configured(&format!("harness/{harness}")).or_else(|| built_in_price(id))
        }
        _ => None,
    }
}

fn built_in_price(model: &str) -> Option<Price> {
    let &(_, input, output) = PRICES.iter().find(|(id, ..)| model.starts_with(id))?;
    Some(Price {
        input,
        output,
        cache_read: Some(input * 0.1),
        cache_write: Some(input * 1.25),
    })
}

impl Price {
    fn is_sound(&self) -> bool {
        let rates = [
            Some(self.input),
            Some(self.output),
            self.cache_read,
            self.cache_write,
        ];
        rates
            .into_iter()
            .flatten()
            .all(crate::base::config::is_amount)
    }

    pub fn of(self, usage: Usage) -> f64 {
        let uncached = usage
            .input_tokens
            .saturating_sub(usage.cache_read_tokens + usage.cache_write_tokens);
        let parts = [
            (uncached, None),
            (usage.cache_read_tokens, self.cache_read),
            (usage.cache_write_tokens, self.cache_write),
            (usage.output_tokens, Some(self.output)),
        ];
        parts
            .iter()
            .map(|(tokens, rate)| *tokens as f64 * rate.unwrap_or(self.input))
            .sum::<f64>()
            / 1e6
    }
}

#[derive(Clone, Serialize)]
pub struct Availability {
    pub provider: &'static str,
    pub has_key: bool,
    pub models: Vec<String>,
    pub problem: Option<String>,
}

/// Asks each provider that is set up for its models. Listing costs nothing.
pub async fn survey(config: &Config) -> Vec<Availability> {
    let ask = |provider: &'static Provider| async move {
        let listed = provider.models(config).await;
        Availability {
            provider: provider.name,
            has_key: provider.key(config).is_some(),
            problem: listed.as_ref().err().cloned(),
            models: listed.unwrap_or_default(),
        }
    };
    let mut all = futures::future::join_all(
        PROVIDERS
            .iter()
            .filter(|provider| provider.protocol.is_some())
            .map(ask)
            .collect::<Vec<_>>(),
    )
    .await;
    let models: Vec<_> = Harness::installed(config)
        .into_iter()
        .filter(Harness::can_be_a_model)
        .map(|harness| format!("harness/{}", harness.name))
        .collect();
    let problem = models
        .is_empty()
        .then(|| "none of claude, codex, opencode and gemini is on PATH".into());
    all.push(Availability {
        provider: "harness",
        has_key: false,
        models,
        problem,
    });
    all
}

#[deprecated(note = "use no_model_chosen")]
pub fn none_chosen(needed_for: &str) -> Failure {
    no_model_chosen(needed_for)
}
