//! A sentence embedder that runs on this machine's processor: a tokenizer and a BERT encoder.

use std::path::Path;

use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use super::bert::{Bert, BertResult};
use crate::base::failure::{Kind, Result};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
/// What a model's folder must hold.
pub const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];
/// The rest of a longer text is ignored.
const MAX_TOKENS: usize = 192;

pub struct LocalEmbedder {
    tokenizer: Tokenizer,
    encoder: Bert,
}

impl LocalEmbedder {
    pub fn load(folder: &Path) -> Result<Self> {
        Self::read(folder).map_err(|error| {
            let folder = folder.display();
            Kind::Provider.because(format!(
                "{folder} does not hold a usable BERT model: {error}"
            ))
        })
    }

    fn read(folder: &Path) -> BertResult<Self> {
        // `parse` is not generic, so the tokenizer's large reader is not compiled here again.
        let mut tokenizer: Tokenizer = std::fs::read_to_string(folder.join(TOKENIZER))?.parse()?;
        tokenizer.with_padding(None);
        tokenizer.with_truncation(Some(TruncationParams {
            max_length: MAX_TOKENS,
            ..TruncationParams::default()
        }))?;
        let weights = std::fs::read(folder.join(WEIGHTS))?;
        let config = std::fs::read(folder.join(CONFIG))?;
        let encoder = Bert::load(&config, &weights)?;
        Ok(Self { tokenizer, encoder })
    }

    /// Each core takes one text at a time, so no text needs padding.
    pub fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let vectors: BertResult<_> = texts.par_iter().map(|text| self.embed_one(text)).collect();
        vectors
            .map_err(|error| Kind::Provider.because(format!("the local embedder failed: {error}")))
    }

    fn embed_one(&self, text: &str) -> BertResult<Vec<f32>> {
        let tokens = self.tokenizer.encode(text, true)?;
        self.encoder.embed(tokens.get_ids())
    }
}
