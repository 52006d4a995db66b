//! Embeddings, kept by the hash of their text, so that only what changed is embedded again.
//!
//! A model's file is one line of JSON (version, model, dimensions), and then records: 16 hex digits of
//! the hash, and the vector as little-endian `f32`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::embed::Embedder;
use crate::base::config::{self, Config, Home};
use crate::base::disk;
use crate::base::event::Events;
use crate::base::failure::Result;
use crate::base::sync::lock;
use crate::base::text::{short_hash, slug};

const KEY: usize = 16;

pub struct Vectors {
    model: String,
    file: PathBuf,
    config: Arc<Config>,
    events: Events,
    embedder: OnceCell<Embedder>,
    known: Mutex<HashMap<String, Arc<[f32]>>>,
}

impl Vectors {
    /// `None` if the user chose no embedder.
    pub fn open(
        flag: Option<&str>,
        home: &Home,
        config: &Arc<Config>,
        events: &Events,
    ) -> Result<Option<Self>> {
        let Some(model) = super::embed::chosen(flag, config) else {
            return Ok(None);
        };
        let file = home.data.join("vectors").join(format!(
            "{}-{}.bin",
            slug(&model),
            &short_hash(model.as_bytes())[..6]
        ));
        let bytes = std::fs::read(&file).unwrap_or_default();
        let (head, records) =
            bytes.split_at(memchr::memchr(b'\n', &bytes).map_or(0, |end| end + 1));
        let head: Value = serde_json::from_slice(head).unwrap_or_default();
        config::refuse_newer(&file, head["version"].as_u64().unwrap_or(1) as u32)?;
        let records = head["dimensions"]
            .as_u64()
            .into_iter()
            .flat_map(|size| records.chunks_exact(KEY + 4 * size.min(1 << 16) as usize));
        let known = records.map(|record| {
            (
                String::from_utf8_lossy(&record[..KEY]).into_owned(),
                record[KEY..]
                    .as_chunks()
                    .0
                    .iter()
                    .map(|x| f32::from_le_bytes(*x))
                    .collect(),
            )
        });
        Ok(Some(Self {
            known: Mutex::new(known.collect()),
            model,
            file,
            config: config.clone(),
            events: events.clone(),
            embedder: OnceCell::new(),
        }))
    }

    pub fn model(&self) -> &str {
        &self.model
    }

    pub fn has(&self, text: &str) -> bool {
        lock(&self.known).contains_key(&short_hash(text.as_bytes()))
    }

    async fn embedder(&self) -> Result<&Embedder> {
        self.embedder
            .get_or_try_init(|| Embedder::open(&self.model, &self.config, &self.events))
            .await
    }

    fn save(&self) -> Result<()> {
        let known = lock(&self.known);
        let dimensions = known.values().next().map_or(0, |vector| vector.len());
        let mut bytes =
            format!("{}\n", json!({"version": config::FORMAT_VERSION, "model": self.model, "dimensions": dimensions}))
                .into_bytes();
        for (key, vector) in known
            .iter()
            .filter(|(_, vector)| vector.len() == dimensions)
        {
            bytes.extend(
                key.bytes()
                    .chain(vector.iter().flat_map(|x| x.to_le_bytes())),
            );
        }
        disk::write_atomic(&self.file, &bytes)
    }

    /// A vector for each text, and how many had to be made.
    pub async fn of(&self, texts: &[String]) -> Result<(Vec<Arc<[f32]>>, usize)> {
        let keys: Vec<_> = texts
            .iter()
            .map(|text| short_hash(text.as_bytes()))
            .collect();
        let missing: std::collections::BTreeMap<_, _> = keys
            .iter()
            .zip(texts)
            .filter(|(key, _)| !lock(&self.known).contains_key(*key))
            .collect();
        let missing: Vec<_> = missing.into_iter().collect();
        if !missing.is_empty() {
            let embedder = self.embedder().await?;
            for (number, batch) in missing.chunks(embedder.batch()).enumerate() {
                self.events
                    .progress(number * embedder.batch(), missing.len());
                let vectors = embedder
                    .embed(
                        batch.iter().map(|(_, text)| (*text).clone()).collect(),
                        false,
                        &self.events,
                    )
                    .await;
                let vectors = vectors.inspect_err(|_| _ = self.save())?;
                lock(&self.known).extend(
                    batch
                        .iter()
                        .zip(vectors)
                        .map(|((key, _), vector)| ((*key).clone(), vector.into())),
                );
                // Now and then, so that an interruption loses little.
                if number % 8 == 7 {
                    self.save()?;
                }
            }
            self.save()?;
        }
        let known = lock(&self.known);
        Ok((
            keys.iter().map(|key| known[key].clone()).collect(),
            missing.len(),
        ))
    }

    /// The cosine between the query and each text.
    pub async fn similarities(&self, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let vectors = self.of(texts).await?.0;
        let query = self
            .embedder()
            .await?
            .embed(vec![query.to_owned()], true, &self.events)
            .await?
            .concat();
        Ok(vectors
            .iter()
            .map(|vector| vector.iter().zip(&query).map(|(a, b)| a * b).sum())
            .collect())
    }
}
