//! A BERT sentence embedder on the processor.

use std::path::Path;

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use crate::base::failure::{Kind, Result};

pub const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const MAX_TOKENS: usize = 192;

type Any<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct LocalEmbedder {
    model: BertModel,
    tokenizer: Tokenizer,
}

impl LocalEmbedder {
    pub fn load(folder: &Path) -> Result<Self> {
        let load = || -> Any<Self> {
            let [config, tokenizer, weights] = FILES.map(|name| std::fs::read(folder.join(name)));
            let mut tokenizer = Tokenizer::from_bytes(tokenizer?)?;
            tokenizer
                .with_padding(None)
                .with_truncation(Some(TruncationParams {
                    max_length: MAX_TOKENS,
                    ..Default::default()
                }))?;
            let weights =
                VarBuilder::from_buffered_safetensors(weights?, DType::F32, &Device::Cpu)?;
            Ok(Self {
                model: BertModel::load(weights, &serde_json::from_slice(&config?)?)?,
                tokenizer,
            })
        };
        load().map_err(|error| {
            Kind::Provider.because(format!(
                "{} does not hold a usable BERT model: {error}",
                folder.display()
            ))
        })
    }

    /// One text at a time on each core, which needs no padding. The vector is the mean of the tokens'.
    pub fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let one = |text: &String| -> Any<Vec<f32>> {
            let ids = Tensor::new(
                self.tokenizer.encode(text.as_str(), true)?.get_ids(),
                &Device::Cpu,
            )?
            .unsqueeze(0)?;
            Ok(self
                .model
                .forward(&ids, &ids.zeros_like()?, None)?
                .mean(1)?
                .squeeze(0)?
                .to_vec1()?)
        };
        texts
            .par_iter()
            .map(one)
            .collect::<Any<_>>()
            .map_err(|error| Kind::Provider.because(format!("the local embedder failed: {error}")))
    }
}
