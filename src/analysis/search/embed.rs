//! The embedders: a local model, Cohere, or an OpenAI-compatible endpoint.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::hub;
use super::local::Local;
use crate::base::config::Config;
use crate::base::event::{Events, Usage};
use crate::base::failure::{Kind, Result};
use crate::base::sync::blocking;
use crate::model::catalog::{self, Endpoint};
use crate::model::http::with_retries;

const DEFAULT_LOCAL: &str = "sentence-transformers/all-MiniLM-L6-v2";

pub enum Embedder {
    Local(Arc<Local>),
    Remote { endpoint: Endpoint, id: String },
}

/// The full name of the embedder that the user chose: by flag, then by environment, then in their config.
pub fn chosen(flag: Option<&str>, config: &Config) -> Option<String> {
    let name = flag
        .map(str::to_owned)
        .or_else(|| std::env::var("SKILLDECK_EMBEDDER").ok())
        .or_else(|| config.embedder.clone())?;
    match name.as_str() {
        "" | "none" => None,
        "local" => Some(format!("local/{DEFAULT_LOCAL}")),
        "cohere" => Some("cohere/embed-v4.0".into()),
        _ => Some(name),
    }
}

impl Embedder {
    pub async fn open(name: &str, config: &Config, events: &Events) -> Result<Self> {
        match name.split_once('/') {
            Some(("local", id)) => {
                let folder = hub::model(id, &super::local::FILES, events).await?;
                blocking(move || Local::load(&folder).map(Arc::new).map(Self::Local)).await
            }
            Some((provider @ ("cohere" | "openai" | "ollama" | "compat"), id)) => {
                Ok(Self::Remote { endpoint: catalog::endpoint(provider, config)?, id: id.to_owned() })
            }
            _ => Err(Kind::Usage.because(format!(
                "`{name}` is no embedder; write local, local/REPO, cohere, openai/ID, ollama/ID or compat/ID"
            ))),
        }
    }

    /// How many texts to give it at once. Cohere takes no more than 96.
    pub fn batch(&self) -> usize {
        if matches!(self, Self::Local(_)) {
            32
        } else {
            96
        }
    }

    /// One vector of length 1 for each text.
    pub async fn embed(
        &self,
        texts: Vec<String>,
        is_query: bool,
        events: &Events,
    ) -> Result<Vec<Vec<f32>>> {
        let mut vectors = match self {
            Self::Local(model) => {
                let model = model.clone();
                blocking(move || model.embed(&texts)).await?
            }
            Self::Remote { endpoint, id } => remote(endpoint, id, &texts, is_query, events).await?,
        };
        for vector in &mut vectors {
            let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(1e-12);
            vector.iter_mut().for_each(|x| *x /= length);
        }
        Ok(vectors)
    }
}

async fn remote(
    endpoint: &Endpoint,
    id: &str,
    texts: &[String],
    is_query: bool,
    events: &Events,
) -> Result<Vec<Vec<f32>>> {
    let (name, input_type) = (
        format!("{}/{id}", endpoint.provider),
        if is_query {
            "search_query"
        } else {
            "search_document"
        },
    );
    let (path, body) = match endpoint.provider {
        "cohere" => (
            "/v2/embed",
            json!({"model": id, "texts": texts, "input_type": input_type, "embedding_types": ["float"]}),
        ),
        _ => ("/embeddings", json!({"model": id, "input": texts})),
    };
    let answer = with_retries(&name, endpoint, events, || {
        endpoint.json(path, Some(&body), Duration::from_secs(120))
    })
    .await?;
    let mut rows: Vec<_> = answer["data"].as_array().into_iter().flatten().collect();
    rows.sort_by_key(|row| row["index"].as_u64());
    let listed: Value = answer["embeddings"]
        .get("float")
        .cloned()
        .unwrap_or_else(|| rows.iter().map(|row| row["embedding"].clone()).collect());
    let input_tokens = answer["usage"]["prompt_tokens"]
        .as_u64()
        .or(answer["meta"]["billed_units"]["input_tokens"].as_u64())
        .unwrap_or(0);
    events.used(
        &name,
        Usage {
            input_tokens,
            ..Usage::default()
        },
    );
    let vectors = serde_json::from_value::<Vec<Vec<f32>>>(listed)
        .ok()
        .filter(|vectors| {
            vectors.len() == texts.len() && vectors.iter().all(|vector| !vector.is_empty())
        });
    vectors.ok_or_else(|| {
        Kind::Provider.because(format!("{name} did not give one vector for each text"))
    })
}
