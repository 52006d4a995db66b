//! The embedders, which turn a text into a vector: a model that runs here, or a provider's API.
//!
//! Every vector has length 1, so the dot product of two is their cosine.

mod bert;
mod hub;
mod local;
mod remote;

use std::sync::Arc;

use self::hub::Hub;
use self::local::LocalEmbedder;
use self::remote::RemoteEmbedder;
use crate::base::config::Config;
use crate::base::event::Events;
use crate::base::failure::{Kind, Result};
use crate::base::sync::blocking;
use crate::model::catalog;

const DEFAULT_LOCAL: &str = "local/sentence-transformers/all-MiniLM-L6-v2";
const DEFAULT_COHERE: &str = "cohere/embed-v4.0";

pub enum Embedder {
    Local(Arc<LocalEmbedder>),
    Remote(RemoteEmbedder),
}

/// What a text is embedded for. Some models treat the two differently.
#[derive(Clone, Copy)]
pub enum Purpose {
    Query,
    Document,
}

/// The full name of the embedder that the user chose: by flag, else by environment, else in their
/// config.
pub fn chosen(flag: Option<&str>, config: &Config) -> Option<String> {
    let name = flag
        .map(str::to_owned)
        .or_else(|| std::env::var("SKILLDECK_EMBEDDER").ok())
        .or_else(|| config.embedder.clone())?;
    match name.as_str() {
        "" | "none" => None,
        "local" => Some(DEFAULT_LOCAL.into()),
        "cohere" => Some(DEFAULT_COHERE.into()),
        _ => Some(name),
    }
}

impl Embedder {
    /// `name` is a full name, as [`chosen`] gives it. A local model is downloaded if need be.
    pub async fn open(name: &str, config: &Config, events: &Events) -> Result<Self> {
        match name.split_once('/') {
            Some(("local", id)) => {
                let folder = Hub::from_env()
                    .model_folder(id, &local::FILES, events)
                    .await?;
                let model = blocking(move || LocalEmbedder::load(&folder)).await?;
                Ok(Self::Local(Arc::new(model)))
            }
            Some((provider @ ("cohere" | "openai" | "ollama" | "compat"), id)) => {
                Ok(Self::Remote(RemoteEmbedder {
                    endpoint: catalog::endpoint(provider, config)?,
                    model: id.to_owned(),
                }))
            }
            _ => Err(Kind::Usage.because(format!(
                "`{name}` is no embedder; write local, local/REPO, cohere, openai/ID, ollama/ID \
                 or compat/ID"
            ))),
        }
    }

    /// How many texts to give it at once.
    pub fn batch_size(&self) -> usize {
        match self {
            Self::Local(_) => 32,
            // The most that Cohere takes.
            Self::Remote(_) => 96,
        }
    }

    /// One vector of length 1 for each text.
    pub async fn embed(
        &self,
        texts: Vec<String>,
        purpose: Purpose,
        events: &Events,
    ) -> Result<Vec<Vec<f32>>> {
        let mut vectors = match self {
            Self::Local(model) => {
                let model = model.clone();
                blocking(move || model.embed(&texts)).await?
            }
            Self::Remote(api) => api.embed(&texts, purpose, events).await?,
        };
        for vector in &mut vectors {
            normalize(vector);
        }
        Ok(vectors)
    }
}

/// Scales the vector to length 1. A vector of zeros stays as it is.
fn normalize(vector: &mut [f32]) {
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(1e-12);
    for x in vector {
        *x /= length;
    }
}
