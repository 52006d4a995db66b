//! Tests on a tiny model, whose weights follow from a formula.

use std::collections::BTreeMap;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use super::*;

const HIDDEN: usize = 6;
const INTERMEDIATE: usize = 10;
const VOCABULARY: usize = 7;
const POSITIONS: usize = 8;
const LAYERS: usize = 2;
const TOKENS: [u32; 5] = [1, 4, 6, 4, 2];

struct Tensor {
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

struct TinyModel {
    config: Value,
    tensors: BTreeMap<String, Tensor>,
}

impl TinyModel {
    fn new() -> Self {
        let config = json!({
            "model_type": "bert",
            "vocab_size": VOCABULARY,
            "type_vocab_size": 2,
            "max_position_embeddings": POSITIONS,
            "hidden_size": HIDDEN,
            "intermediate_size": INTERMEDIATE,
            "num_hidden_layers": LAYERS,
            "num_attention_heads": 2,
            "hidden_act": "gelu",
            "layer_norm_eps": 1e-12,
        });
        let mut model = Self {
            config,
            tensors: BTreeMap::new(),
        };
        model.add("embeddings.word_embeddings.weight", &[VOCABULARY, HIDDEN]);
        model.add(
            "embeddings.position_embeddings.weight",
            &[POSITIONS, HIDDEN],
        );
        model.add("embeddings.token_type_embeddings.weight", &[2, HIDDEN]);
        model.add_with_bias("embeddings.LayerNorm", &[HIDDEN]);
        let parts: [(&str, &[usize]); 8] = [
            ("attention.self.query", &[HIDDEN, HIDDEN]),
            ("attention.self.key", &[HIDDEN, HIDDEN]),
            ("attention.self.value", &[HIDDEN, HIDDEN]),
            ("attention.output.dense", &[HIDDEN, HIDDEN]),
            ("attention.output.LayerNorm", &[HIDDEN]),
            ("intermediate.dense", &[INTERMEDIATE, HIDDEN]),
            ("output.dense", &[HIDDEN, INTERMEDIATE]),
            ("output.LayerNorm", &[HIDDEN]),
        ];
        for layer in 0..LAYERS {
            for (part, shape) in parts {
                model.add_with_bias(&format!("encoder.layer.{layer}.{part}"), shape);
            }
        }
        model
    }

    /// The values are scattered between -1.5 and 1.5, and differ from one tensor to the next.
    fn add(&mut self, name: &str, shape: &[usize]) {
        let seed = self.tensors.len() + 1;
        let value =
            |index: usize| ((index * index * 7 + index * 3 + seed * 31) % 97) as f32 / 32.0 - 1.5;
        let len = shape.iter().product();
        let tensor = Tensor {
            shape: shape.to_vec(),
            bytes: (0..len)
                .flat_map(|index| value(index).to_le_bytes())
                .collect(),
        };
        self.tensors.insert(name.to_owned(), tensor);
    }

    fn add_with_bias(&mut self, name: &str, shape: &[usize]) {
        self.add(&format!("{name}.weight"), shape);
        self.add(&format!("{name}.bias"), &shape[..1]);
    }

    fn with_config(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.config[key] = value.into();
        self
    }

    fn renamed(mut self, rename: fn(&str) -> String) -> Self {
        let tensors = self.tensors.into_iter();
        self.tensors = tensors
            .map(|(name, tensor)| (rename(&name), tensor))
            .collect();
        self
    }

    fn safetensors(&self) -> Vec<u8> {
        let views = self.tensors.iter().map(|(name, tensor)| {
            let view = TensorView::new(Dtype::F32, tensor.shape.clone(), &tensor.bytes);
            (name, view.unwrap())
        });
        safetensors::serialize(views, None).unwrap()
    }

    fn embed(&self, tokens: &[u32]) -> BertResult<Vec<f32>> {
        Bert::load(self.config.to_string().as_bytes(), &self.safetensors())?.embed(tokens)
    }

    #[track_caller]
    fn assert_refused(&self, tokens: &[u32], reason: &str) {
        let message = self.embed(tokens).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

/// The expected vectors are what candle-transformers 0.11 gives for the same model.
#[test]
fn vectors_agree_with_another_implementation() {
    let cases: [(&str, [f32; HIDDEN]); 3] = [
        (
            "gelu",
            [1.027895, 1.461715, -2.733796, 1.092059, -0.575068, 0.804544],
        ),
        (
            "geluapproximate",
            [1.027894, 1.461703, -2.733768, 1.09208, -0.575075, 0.804537],
        ),
        (
            "relu",
            [1.02765, 1.460244, -2.763949, 1.066355, -0.551111, 0.806604],
        ),
    ];
    for (activation, expected) in cases {
        let model = TinyModel::new().with_config("hidden_act", activation);
        let vector = model.embed(&TOKENS).unwrap();
        assert_eq!(vector.len(), HIDDEN);
        for (found, expected) in vector.iter().zip(expected) {
            assert!((found - expected).abs() < 1e-5, "{activation}: {vector:?}");
        }
    }
}

#[test]
fn tensors_may_have_a_prefix_or_the_older_names() {
    let expected = TinyModel::new().embed(&TOKENS).unwrap();
    let prefixed = TinyModel::new().renamed(|name| format!("bert.{name}"));
    assert_eq!(prefixed.embed(&TOKENS).unwrap(), expected);
    let older = TinyModel::new().renamed(|name| {
        name.replace("LayerNorm.weight", "LayerNorm.gamma")
            .replace("LayerNorm.bias", "LayerNorm.beta")
    });
    assert_eq!(older.embed(&TOKENS).unwrap(), expected);
}

#[test]
fn a_model_that_does_not_fit_its_config_is_refused() {
    let cases = [
        (
            "num_hidden_layers",
            json!(3),
            "cannot find tensor encoder.layer.2.",
        ),
        (
            "intermediate_size",
            json!(9),
            "has the shape [10, 6], not [9, 6]",
        ),
        ("hidden_size", json!(0), "a size of 0"),
        ("num_attention_heads", json!(4), "not a multiple"),
        ("num_attention_heads", json!(0), "not a multiple"),
        ("hidden_act", json!("swish"), "unknown variant"),
        (
            "position_embedding_type",
            json!("relative_key"),
            "unknown variant",
        ),
    ];
    for (key, value, reason) in cases {
        TinyModel::new()
            .with_config(key, value)
            .assert_refused(&TOKENS, reason);
    }
}

#[test]
fn a_cut_off_file_of_weights_is_refused() {
    let model = TinyModel::new();
    let weights = model.safetensors();
    let config = model.config.to_string();
    assert!(Bert::load(config.as_bytes(), &weights[..weights.len() - 1]).is_err());
}

#[test]
fn tokens_that_the_model_cannot_take_are_refused() {
    let model = TinyModel::new();
    model.assert_refused(&[], "no tokens");
    model.assert_refused(&[VOCABULARY as u32], "not in the model's vocabulary");
    model.assert_refused(&[1; POSITIONS + 1], "more tokens than");
    assert!(model.embed(&[1; POSITIONS]).is_ok());
}
