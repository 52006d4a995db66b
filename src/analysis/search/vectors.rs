//! A cache of embeddings by the hash of their text, so that only what changed is embedded again.
//!
//! Each model has one file: a line of JSON (version, model, dimensions), and then records. A record
//! is 16 hex digits of the hash, followed by the vector as little-endian `f32`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::embed::{self, Embedder, Purpose};
use crate::base::config::{self, Config, Home};
use crate::base::disk;
use crate::base::event::Events;
use crate::base::failure::Result;
use crate::base::sync::lock;
use crate::base::text::{short_hash, slug};

const KEY_BYTES: usize = 16;
/// Keeps the size of a record from overflowing when the header is damaged.
const MAX_DIMENSIONS: u64 = 1 << 16;
/// The file is saved this often, so that an interruption loses little.
const BATCHES_PER_SAVE: usize = 8;

type VectorsByKey = HashMap<String, Vec<f32>>;

/// The user's embedder, behind its cache. The model is loaded only when a text needs it.
pub struct Vectors {
    model: String,
    file: PathBuf,
    config: Arc<Config>,
    events: Events,
    embedder: OnceCell<Embedder>,
    cached: Mutex<VectorsByKey>,
}

impl Vectors {
    /// `flag` is the value of `--embedder`. Returns `None` if the user chose no embedder.
    pub fn open(
        flag: Option<&str>,
        home: &Home,
        config: &Arc<Config>,
        events: &Events,
    ) -> Result<Option<Self>> {
        let Some(model) = embed::chosen(flag, config) else {
            return Ok(None);
        };
        let name = format!(
            "{}-{}.bin",
            slug(&model),
            &short_hash(model.as_bytes())[..6]
        );
        let file = home.data.join("vectors").join(name);
        Ok(Some(Self {
            cached: Mutex::new(read_cache(&file)?),
            model,
            file,
            config: config.clone(),
            events: events.clone(),
            embedder: OnceCell::new(),
        }))
    }

    /// The embedder's full name, such as `cohere/embed-v4.0`.
    pub fn model(&self) -> &str {
        &self.model
    }

    pub fn is_cached(&self, text: &str) -> bool {
        lock(&self.cached).contains_key(&key_of(text))
    }

    /// Embeds the texts that are not in the cache, and returns how many there were.
    pub async fn add(&self, texts: &[String]) -> Result<usize> {
        let keys: Vec<_> = texts.iter().map(|text| key_of(text)).collect();
        self.embed_missing(&keys, texts).await
    }

    /// The cosine between the query and each text.
    pub async fn similarities(&self, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let keys: Vec<_> = texts.iter().map(|text| key_of(text)).collect();
        self.embed_missing(&keys, texts).await?;
        let query = self
            .embed(vec![query.to_owned()], Purpose::Query)
            .await?
            .concat();
        let cached = lock(&self.cached);
        Ok(keys.iter().map(|key| dot(&cached[key], &query)).collect())
    }

    async fn embed_missing(&self, keys: &[String], texts: &[String]) -> Result<usize> {
        // By key, so that a text that repeats is embedded once.
        let mut missing = BTreeMap::new();
        for (key, text) in keys.iter().zip(texts) {
            if !lock(&self.cached).contains_key(key) {
                missing.insert(key, text);
            }
        }
        if missing.is_empty() {
            return Ok(0);
        }
        let missing: Vec<_> = missing.into_iter().collect();
        let batch_size = self.embedder().await?.batch_size();
        for (done, batch) in missing.chunks(batch_size).enumerate() {
            self.events.progress(done * batch_size, missing.len());
            let texts = batch.iter().map(|&(_, text)| text.clone()).collect();
            let vectors = match self.embed(texts, Purpose::Document).await {
                Ok(vectors) => vectors,
                Err(failure) => {
                    // Keep the earlier batches. The embedder's failure is the one to report.
                    let _ = self.save();
                    return Err(failure);
                }
            };
            let keys = batch.iter().map(|&(key, _)| key.clone());
            lock(&self.cached).extend(keys.zip(vectors));
            if (done + 1) % BATCHES_PER_SAVE == 0 {
                self.save()?;
            }
        }
        self.save()?;
        Ok(missing.len())
    }

    async fn embedder(&self) -> Result<&Embedder> {
        self.embedder
            .get_or_try_init(|| Embedder::open(&self.model, &self.config, &self.events))
            .await
    }

    async fn embed(&self, texts: Vec<String>, purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let embedder = self.embedder().await?;
        embedder.embed(texts, purpose, &self.events).await
    }

    fn save(&self) -> Result<()> {
        write_cache(&self.file, &self.model, &lock(&self.cached))
    }
}

fn key_of(text: &str) -> String {
    short_hash(text.as_bytes())
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A file that is missing or damaged is an empty cache. One from a newer skilldeck is refused.
fn read_cache(file: &Path) -> Result<VectorsByKey> {
    // Read apart from the rest of the header, which a newer version may have changed.
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }
    #[derive(Deserialize)]
    struct Layout {
        dimensions: u64,
    }

    let bytes = std::fs::read(file).unwrap_or_default();
    let Some(header_end) = memchr::memchr(b'\n', &bytes) else {
        return Ok(HashMap::new());
    };
    let (header, records) = bytes.split_at(header_end + 1);
    if let Ok(Version { version }) = serde_json::from_slice(header) {
        config::refuse_newer(file, version)?;
    }
    let Ok(Layout { dimensions }) = serde_json::from_slice(header) else {
        return Ok(HashMap::new());
    };
    let record_bytes = KEY_BYTES + size_of::<f32>() * dimensions.min(MAX_DIMENSIONS) as usize;
    let mut cached = HashMap::with_capacity(records.len() / record_bytes);
    for record in records.chunks_exact(record_bytes) {
        let (key, numbers) = record.split_at(KEY_BYTES);
        let (numbers, _) = numbers.as_chunks();
        let vector = numbers.iter().copied().map(f32::from_le_bytes).collect();
        cached.insert(String::from_utf8_lossy(key).into_owned(), vector);
    }
    Ok(cached)
}

fn write_cache(file: &Path, model: &str, cached: &VectorsByKey) -> Result<()> {
    #[derive(Serialize)]
    struct Header<'a> {
        version: u32,
        model: &'a str,
        dimensions: usize,
    }

    let dimensions = cached.values().next().map_or(0, Vec::len);
    let header = Header {
        version: config::FORMAT_VERSION,
        model,
        dimensions,
    };
    let mut bytes = serde_json::to_vec(&header).expect("a header is plain data");
    bytes.push(b'\n');
    for (key, vector) in cached {
        if vector.len() == dimensions {
            bytes.extend(key.bytes());
            bytes.extend(vector.iter().flat_map(|number| number.to_le_bytes()));
        }
    }
    disk::write_atomic(file, &bytes)
}
