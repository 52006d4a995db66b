//! The prices and limits of the models that skilldeck knows, as of 31 December 2026.
//!
//! They are Anthropic's own: the ids are those of its Python SDK 2.25.0, the prices are what Claude
//! Code 2.1.358 charges to a request, and the output limits are what it asks for. A model that is
//! not listed has no price, however like one of these its id is.

use crate::base::config::Price;

/// Of the price of other input, for the cache that lasts five minutes.
const CACHE_WRITE_FACTOR: f64 = 1.25;
/// As in `claude-haiku-4-5-20251001`.
const DATE_DIGITS: usize = 8;

/// The prices are in US dollars for a million tokens.
pub struct KnownModel {
    id: &'static str,
    input: f64,
    output: f64,
    cache_read: f64,
    pub context_tokens: u64,
    pub output_tokens: u64,
    pub long_prompt: Option<LongPrompt>,
}

/// A request with more input than this costs `factor` times as much.
#[derive(Clone, Copy)]
pub struct LongPrompt {
    pub above_tokens: u64,
    pub factor: f64,
}

static MODELS: &[KnownModel] = &[
    // id, input, output, cache read, context, output limit
    model("claude-fable-5-2", 8.0, 40.0, 0.2, 1_000_000, 128_000),
    model("claude-fable-5-1", 10.0, 50.0, 0.25, 1_000_000, 64_000),
    model("claude-fable-5", 10.0, 50.0, 1.0, 1_000_000, 64_000),
    model("claude-mythos-5-2", 8.0, 40.0, 0.2, 1_000_000, 128_000),
    model("claude-mythos-5-1", 10.0, 50.0, 0.25, 1_000_000, 64_000),
    model("claude-mythos-5", 10.0, 50.0, 1.0, 1_000_000, 64_000),
    model("claude-opus-5-6", 4.0, 20.0, 0.2, 1_000_000, 128_000),
    model("claude-opus-5-5", 4.0, 20.0, 0.2, 1_000_000, 128_000),
    model("claude-opus-5", 5.0, 25.0, 0.5, 1_000_000, 64_000),
    model("claude-opus-4-8", 5.0, 25.0, 0.5, 1_000_000, 64_000),
    model("claude-opus-4-7", 5.0, 25.0, 0.5, 1_000_000, 64_000),
    model("claude-opus-4-6", 5.0, 25.0, 0.5, 1_000_000, 64_000),
    model("claude-opus-4-5", 5.0, 25.0, 0.5, 200_000, 32_000),
    model("claude-sonnet-5-6", 2.0, 10.0, 0.1, 1_000_000, 128_000),
    model("claude-sonnet-5-5", 2.0, 10.0, 0.1, 1_000_000, 128_000),
    model("claude-sonnet-5", 2.0, 10.0, 0.2, 1_000_000, 64_000),
    model("claude-sonnet-4-6", 3.0, 15.0, 0.3, 1_000_000, 32_000),
    model("claude-haiku-4-5", 1.0, 5.0, 0.1, 200_000, 32_000),
    KnownModel {
        long_prompt: Some(LongPrompt {
            above_tokens: 100_000,
            factor: 5.0,
        }),
        ..model("claude-haiku-5-5", 0.1, 0.5, 0.01, 1_000_000, 128_000)
    },
];

const fn model(
    id: &'static str,
    input: f64,
    output: f64,
    cache_read: f64,
    context_tokens: u64,
    output_tokens: u64,
) -> KnownModel {
    KnownModel {
        id,
        input,
        output,
        cache_read,
        context_tokens,
        output_tokens,
        long_prompt: None,
    }
}

impl KnownModel {
    pub fn price(&self) -> Price {
        Price {
            input: self.input,
            output: self.output,
            cache_read: Some(self.cache_read),
            cache_write: Some(self.input * CACHE_WRITE_FACTOR),
        }
    }
}

/// The model that `anthropic/ID` or `harness/NAME/ID` means.
pub fn named(name: &str) -> Option<&'static KnownModel> {
    let id = match name.split_once('/')? {
        ("anthropic", id) => id,
        ("harness", rest) => rest.split_once('/')?.1.trim_start_matches("anthropic/"),
        _ => return None,
    };
    // Claude Code marks a model's long context in this way.
    let id = without_date(id.trim_end_matches("[1m]"));
    MODELS.iter().find(|model| model.id == id)
}

fn without_date(id: &str) -> &str {
    match id.rsplit_once('-') {
        Some((start, end)) if end.len() == DATE_DIGITS && end.parse::<u32>().is_ok() => start,
        _ => id,
    }
}
