//! The forward pass of a BERT encoder (Devlin et al., 2018), for one text at a time.
//!
//! It is built on ndarray, since a machine-learning library would add minutes to the build for
//! this one model. Every tensor's shape is checked against the config as it is loaded, so a bad
//! model is an error and never a panic.
//!
//! Throughout, `states` are the hidden states of a text: a matrix with one row for each token, and
//! `hidden_size` columns. Config keys and tensor names are those of Hugging Face's BERT.

#[cfg(test)]
mod tests;
mod weights;

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use ndarray::{Array1, Array2, ArrayViewMut1, Axis, s};
use safetensors::SafeTensors;
use serde::Deserialize;

use self::weights::Weights;

type Matrix = Array2<f32>;
type Vector = Array1<f32>;

pub type BertResult<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The part of a model's `config.json` that the forward pass needs.
#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    type_vocab_size: usize,
    max_position_embeddings: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    hidden_act: Activation,
    layer_norm_eps: f32,
    /// Never used. It is here so that a config with any kind but `absolute` fails to parse.
    #[serde(default, rename = "position_embedding_type")]
    _positions: Positions,
    model_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Positions {
    #[default]
    Absolute,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
    /// The tanh approximation of GELU.
    #[serde(alias = "gelu_new", alias = "gelu_pytorch_tanh")]
    GeluApproximate,
    Relu,
}

impl Config {
    fn check_sizes(&self) -> BertResult<()> {
        let sizes = [
            self.hidden_size,
            self.intermediate_size,
            self.type_vocab_size,
        ];
        if sizes.contains(&0) {
            return Err("its config has a size of 0".into());
        }
        // This also refuses 0 heads, since only 0 is a multiple of 0.
        if !self.hidden_size.is_multiple_of(self.num_attention_heads) {
            return Err("its hidden_size is not a multiple of its num_attention_heads".into());
        }
        Ok(())
    }
}

impl Activation {
    fn apply(self, x: f32) -> f32 {
        match self {
            Self::Gelu => 0.5 * x * (1.0 + libm::erff(x * FRAC_1_SQRT_2)),
            Self::GeluApproximate => {
                let cubic = x + 0.044_715 * x.powi(3);
                0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * cubic).tanh())
            }
            Self::Relu => x.max(0.0),
        }
    }
}

pub struct Bert {
    embeddings: Embeddings,
    layers: Vec<Layer>,
}

impl Bert {
    /// From the contents of `config.json` and `model.safetensors`.
    pub fn load(config: &[u8], weights: &[u8]) -> BertResult<Self> {
        let config: Config = serde_json::from_slice(config)?;
        config.check_sizes()?;
        let tensors = SafeTensors::deserialize(weights)?;
        let mut weights = Weights::new(&tensors);
        // A model that was saved with a task's head has its encoder under a name such as `bert`.
        if let Some(model_type) = &config.model_type
            && !weights.has("embeddings.word_embeddings.weight")
        {
            weights = weights.under(model_type);
        }
        let embeddings = Embeddings::load(&weights.under("embeddings"), &config)?;
        let mut layers = Vec::new();
        for number in 0..config.num_hidden_layers {
            let weights = weights.under(&format!("encoder.layer.{number}"));
            layers.push(Layer::load(&weights, &config)?);
        }
        Ok(Self { embeddings, layers })
    }

    /// One vector for a whole text: the mean of its tokens' states after the last layer.
    pub fn embed(&self, token_ids: &[u32]) -> BertResult<Vec<f32>> {
        let mut states = self.embeddings.look_up(token_ids)?;
        for layer in &self.layers {
            states = layer.forward(&states);
        }
        let mean = states.mean_axis(Axis(0)).ok_or("a text has no tokens")?;
        Ok(mean.to_vec())
    }
}

/// The tables that give each token its first vector.
struct Embeddings {
    words: Matrix,
    positions: Matrix,
    /// BERT can read a pair of texts. A single text is all of type 0.
    token_types: Matrix,
    norm: LayerNorm,
}

impl Embeddings {
    fn load(weights: &Weights, config: &Config) -> BertResult<Self> {
        let table = |name, rows| {
            weights
                .under(name)
                .matrix("weight", rows, config.hidden_size)
        };
        Ok(Self {
            words: table("word_embeddings", config.vocab_size)?,
            positions: table("position_embeddings", config.max_position_embeddings)?,
            token_types: table("token_type_embeddings", config.type_vocab_size)?,
            norm: LayerNorm::load(&weights.under("LayerNorm"), config)?,
        })
    }

    /// The first states: for each token, the normalized sum of its row in each table.
    fn look_up(&self, token_ids: &[u32]) -> BertResult<Matrix> {
        if token_ids.is_empty() {
            return Err("a text has no tokens".into());
        }
        if token_ids.len() > self.positions.nrows() {
            return Err("a text has more tokens than the model has positions".into());
        }
        let mut states = Matrix::zeros((token_ids.len(), self.words.ncols()));
        for (position, &id) in token_ids.iter().enumerate() {
            if id as usize >= self.words.nrows() {
                return Err(format!("token {id} is not in the model's vocabulary").into());
            }
            let mut token = states.row_mut(position);
            token += &self.words.row(id as usize);
            token += &self.token_types.row(0);
            token += &self.positions.row(position);
        }
        Ok(self.norm.forward(states))
    }
}

/// Self-attention, and then a feed-forward network on each token.
struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Residual,
    intermediate: Linear,
    activation: Activation,
    output: Residual,
}

impl Layer {
    fn load(weights: &Weights, config: &Config) -> BertResult<Self> {
        let hidden = config.hidden_size;
        let intermediate = config.intermediate_size;
        let linear = |name, outputs| Linear::load(&weights.under(name), hidden, outputs);
        Ok(Self {
            heads: config.num_attention_heads,
            query: linear("attention.self.query", hidden)?,
            key: linear("attention.self.key", hidden)?,
            value: linear("attention.self.value", hidden)?,
            attention_output: Residual::load(&weights.under("attention.output"), hidden, config)?,
            intermediate: linear("intermediate.dense", intermediate)?,
            activation: config.hidden_act,
            output: Residual::load(&weights.under("output"), intermediate, config)?,
        })
    }

    fn forward(&self, states: &Matrix) -> Matrix {
        let context = self.attend(states);
        let attended = self.attention_output.forward(&context, states);
        let mut intermediate = self.intermediate.forward(&attended);
        intermediate.mapv_inplace(|x| self.activation.apply(x));
        self.output.forward(&intermediate, &attended)
    }

    /// Multi-head scaled dot-product attention. Each head works on its own share of the columns.
    fn attend(&self, states: &Matrix) -> Matrix {
        let queries = self.query.forward(states);
        let keys = self.key.forward(states);
        let values = self.value.forward(states);
        let head_width = states.ncols() / self.heads;
        let scale = 1.0 / (head_width as f32).sqrt();
        let mut context = Matrix::zeros(states.dim());
        for head in 0..self.heads {
            let columns = s![.., head * head_width..(head + 1) * head_width];
            // Row i, column j: how much token i attends to token j.
            let mut attention = queries.slice(columns).dot(&keys.slice(columns).t()) * scale;
            for scores in attention.rows_mut() {
                softmax(scores);
            }
            let mixed = attention.dot(&values.slice(columns));
            context.slice_mut(columns).assign(&mixed);
        }
        context
    }
}

struct Linear {
    /// A row for each output.
    weight: Matrix,
    bias: Vector,
}

impl Linear {
    fn load(weights: &Weights, inputs: usize, outputs: usize) -> BertResult<Self> {
        Ok(Self {
            weight: weights.matrix("weight", outputs, inputs)?,
            bias: weights.vector("bias", outputs)?,
        })
    }

    fn forward(&self, input: &Matrix) -> Matrix {
        input.dot(&self.weight.t()) + &self.bias
    }
}

/// The "add and norm" step after a sublayer, which is the attention or the feed-forward network.
/// It projects the sublayer's output, adds the sublayer's input, and normalizes.
struct Residual {
    dense: Linear,
    norm: LayerNorm,
}

impl Residual {
    fn load(weights: &Weights, inputs: usize, config: &Config) -> BertResult<Self> {
        Ok(Self {
            dense: Linear::load(&weights.under("dense"), inputs, config.hidden_size)?,
            norm: LayerNorm::load(&weights.under("LayerNorm"), config)?,
        })
    }

    fn forward(&self, sublayer_output: &Matrix, sublayer_input: &Matrix) -> Matrix {
        let projected = self.dense.forward(sublayer_output);
        self.norm.forward(projected + sublayer_input)
    }
}

struct LayerNorm {
    scale: Vector,
    shift: Vector,
    epsilon: f32,
}

impl LayerNorm {
    fn load(weights: &Weights, config: &Config) -> BertResult<Self> {
        // Checkpoints that began in TensorFlow have the older names.
        let vector = |name, old_name| {
            let is_old = !weights.has(name) && weights.has(old_name);
            let name = if is_old { old_name } else { name };
            weights.vector(name, config.hidden_size)
        };
        Ok(Self {
            scale: vector("weight", "gamma")?,
            shift: vector("bias", "beta")?,
            epsilon: config.layer_norm_eps,
        })
    }

    fn forward(&self, mut states: Matrix) -> Matrix {
        let width = states.ncols() as f32;
        for mut token in states.rows_mut() {
            token -= token.sum() / width;
            let variance = token.dot(&token) / width;
            token /= (variance + self.epsilon).sqrt();
        }
        states * &self.scale + &self.shift
    }
}

/// Turns scores into shares that add up to 1.
fn softmax(mut scores: ArrayViewMut1<f32>) {
    // Subtracting the highest score leaves the shares the same, and keeps `exp` from overflowing.
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    scores.mapv_inplace(|score| (score - highest).exp());
    scores /= scores.sum();
}
