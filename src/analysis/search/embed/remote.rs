//! Embeddings from Cohere's API, or from one that is compatible with OpenAI's.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Purpose;
use crate::base::event::{Events, Usage};
use crate::base::failure::{Kind, Result};
use crate::model::catalog::Endpoint;
use crate::model::http::with_retries;

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct RemoteEmbedder {
    pub endpoint: Endpoint,
    pub model: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Request<'a> {
    Cohere {
        model: &'a str,
        texts: &'a [String],
        input_type: &'static str,
        embedding_types: [&'static str; 1],
    },
    OpenAi {
        model: &'a str,
        input: &'a [String],
    },
}

impl Request<'_> {
    fn path(&self) -> &'static str {
        match self {
            Self::Cohere { .. } => "/v2/embed",
            Self::OpenAi { .. } => "/embeddings",
        }
    }
}

#[derive(Deserialize)]
struct OpenAiReply {
    data: Vec<OpenAiEmbedding>,
}

#[derive(Deserialize)]
struct OpenAiEmbedding {
    /// Which text it is for. Some compatible servers leave it out.
    #[serde(default)]
    index: Value,
    embedding: Vec<f32>,
}

impl RemoteEmbedder {
    pub async fn embed(
        &self,
        texts: &[String],
        purpose: Purpose,
        events: &Events,
    ) -> Result<Vec<Vec<f32>>> {
        let name = format!("{}/{}", self.endpoint.provider, self.model);
        let request = self.request(texts, purpose);
        let body = serde_json::to_value(&request).expect("a request is plain data");
        let send = || self.endpoint.json(request.path(), Some(&body), TIMEOUT);
        let reply = with_retries(&name, &self.endpoint, events, send).await?;
        events.used(&name, usage_in(&reply));
        match vectors_in(&reply) {
            Some(vectors) if vectors.len() == texts.len() && !vectors.iter().any(Vec::is_empty) => {
                Ok(vectors)
            }
            _ => {
                Err(Kind::Provider.because(format!("{name} did not give one vector for each text")))
            }
        }
    }

    fn request<'a>(&'a self, texts: &'a [String], purpose: Purpose) -> Request<'a> {
        let model = &self.model;
        if self.endpoint.provider != "cohere" {
            return Request::OpenAi {
                model,
                input: texts,
            };
        }
        Request::Cohere {
            model,
            texts,
            input_type: match purpose {
                Purpose::Query => "search_query",
                Purpose::Document => "search_document",
            },
            embedding_types: ["float"],
        }
    }
}

/// Reads a reply in either API's form.
fn vectors_in(reply: &Value) -> Option<Vec<Vec<f32>>> {
    if let Some(cohere_vectors) = reply.pointer("/embeddings/float") {
        return Vec::deserialize(cohere_vectors).ok();
    }
    let mut rows = OpenAiReply::deserialize(reply).ok()?.data;
    rows.sort_by_key(|row| row.index.as_u64());
    Some(rows.into_iter().map(|row| row.embedding).collect())
}

fn usage_in(reply: &Value) -> Usage {
    let input_tokens = ["/usage/prompt_tokens", "/meta/billed_units/input_tokens"]
        .into_iter()
        .find_map(|place| reply.pointer(place)?.as_u64());
    Usage {
        input_tokens: input_tokens.unwrap_or(0),
        ..Usage::default()
    }
}
