//! Which models there are, and how a name such as `ollama/qwen3` becomes a [`Model`].

use std::sync::Arc;

use futures::future::join_all;
use serde::Serialize;

use super::harness::{Harness, HarnessModel};
pub use super::http::Endpoint;
pub use super::price::price;
use super::providers::{HttpModel, Provider};
use super::{Model, known};
use crate::base::config::Config;
use crate::base::event::Secrets;
use crate::base::failure::{Failure, Kind, Result};

/// The model of this name: `PROVIDER/ID` or `harness/NAME`. Nothing is sent yet.
pub fn connect(name: &str, config: &Config) -> Result<Arc<dyn Model>> {
    if let Some(harness_name) = name.strip_prefix("harness/") {
        let harness = Harness::named(harness_name, config)?;
        if !harness.can_be_a_model() {
            return Err(Kind::Usage.because(format!(
                "{harness_name} cannot be stripped of its own tools, so it can only be \
                 dispatched to"
            )));
        }
        return Ok(Arc::new(HarnessModel::new(name, harness, config)));
    }
    if let Some((provider_name, id)) = name.split_once('/')
        && !id.is_empty()
        && let Some(provider) = Provider::named(provider_name, config)
        && let Some(protocol) = provider.protocol
    {
        let endpoint = provider
            .endpoint(config)
            .map_err(|why| unusable(name, &why))?;
        return Ok(Arc::new(HttpModel::new(id, endpoint, protocol, config)));
    }
    let forms: Vec<_> = chat_providers(config)
        .map(|provider| format!("{}/ID", provider.name))
        .collect();
    Err(Kind::Usage.because(format!(
        "`{name}` is no model name; write {} or harness/NAME",
        forms.join(", ")
    )))
}

/// A provider's address and key, for requests other than conversations.
pub fn endpoint(provider_name: &str, config: &Config) -> Result<Endpoint> {
    let Some(provider) = Provider::named(provider_name, config) else {
        return Err(unusable(provider_name, "there is no such provider"));
    };
    provider
        .endpoint(config)
        .map_err(|why| unusable(provider_name, &why))
}

fn unusable(name: &str, why: &str) -> Failure {
    Kind::Provider.because(format!("cannot use {name}: {why}"))
}

fn chat_providers(config: &Config) -> impl Iterator<Item = Provider> {
    let all = Provider::all(config).into_iter();
    all.filter(|provider| provider.protocol.is_some())
}

/// The user's API keys, to be hidden in all output.
pub fn secrets(config: &Config) -> Secrets {
    let all = Provider::all(config).into_iter();
    Secrets::new(all.flat_map(|provider| provider.secrets(config)))
}

/// How many tokens the model can take in, if that is known.
pub fn context_tokens(name: &str) -> Option<u64> {
    Some(known::named(name)?.context_tokens)
}

/// `needed_for` is the subject of the sentence, as in "the factory".
pub fn no_model_chosen(needed_for: &str) -> Failure {
    Kind::NoModel.because(format!(
        "{needed_for} needs a model, and none was chosen; `skilldeck doctor` shows those at hand, \
         and --model picks one"
    ))
}

/// The models that one provider offers, or why it offers none.
#[derive(Clone, Serialize)]
pub struct Availability {
    pub provider: String,
    pub has_key: bool,
    pub models: Vec<String>,
    pub problem: Option<String>,
}

/// Asks each provider that is set up for its models, and adds the installed harnesses. Listing
/// costs nothing.
pub async fn survey(config: &Config) -> Vec<Availability> {
    let mut asking = Vec::new();
    for provider in chat_providers(config) {
        asking.push(provider_availability(provider, config));
    }
    let mut all = join_all(asking).await;
    all.push(harness_availability(config));
    all
}

async fn provider_availability(provider: Provider, config: &Config) -> Availability {
    let mut availability = Availability {
        provider: provider.name.to_string(),
        has_key: provider.has_key(config),
        models: Vec::new(),
        problem: None,
    };
    match provider.list_models(config).await {
        Ok(models) => availability.models = models,
        Err(why) => availability.problem = Some(secrets(config).hide(&why)),
    }
    availability
}

fn harness_availability(config: &Config) -> Availability {
    let models: Vec<_> = Harness::installed(config)
        .into_iter()
        .filter(Harness::can_be_a_model)
        .map(|harness| format!("harness/{}", harness.name))
        .collect();
    let problem = if models.is_empty() {
        Some("none of claude, codex, opencode and gemini is on PATH".into())
    } else {
        None
    };
    Availability {
        provider: "harness".into(),
        has_key: false,
        models,
        problem,
    }
}
