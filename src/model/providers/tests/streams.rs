//! The decoders, on streams captured from real Ollama and llama.cpp servers.

use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use fastrand::Rng;
use futures::StreamExt;
use serde_json::Value;

use crate::base::event::Events;
use crate::base::{disk, testing};
use crate::model::providers::protocol::{Protocol, decode};
use crate::model::providers::{anthropic, chat, responses};
use crate::model::{Stop, Turn};

/// A file of `tests/streams`, named `SERVER-PROTOCOL-WHAT.sse`.
struct Sample {
    name: String,
    protocol: &'static Protocol,
    bytes: Vec<u8>,
}

fn samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/streams")).unwrap() {
        let path = entry.unwrap().path();
        let name = disk::file_name(&path).into_owned();
        let protocol = match name.split('-').nth(1) {
            Some("anthropic") => &anthropic::PROTOCOL,
            Some("responses") => &responses::PROTOCOL,
            _ => &chat::PROTOCOL,
        };
        let bytes = fs::read(path).unwrap();
        samples.push(Sample {
            name,
            protocol,
            bytes,
        });
    }
    assert_eq!(samples.len(), 11);
    samples
}

async fn read(protocol: &Protocol, chunks: &[&[u8]]) -> Option<Turn> {
    let chunks = chunks
        .iter()
        .map(|chunk| io::Result::Ok(Bytes::copy_from_slice(chunk)));
    let stream = futures::stream::iter(chunks);
    let events = Events::new(Default::default(), drop);
    decode(stream, (protocol.decoder)(), &events, Duration::MAX)
        .await
        .ok()
}

fn assert_turn_fits_name(turn: &Turn, name: &str) {
    if name.ends_with("toolcall.sse") {
        assert_eq!(turn.calls[0].name, "read_skill", "{name}");
        assert_eq!(turn.calls[0].args().unwrap()["name"], "pdf-tools", "{name}");
    } else if name.ends_with("truncated.sse") {
        assert_eq!(turn.stop, Stop::Length, "{name}");
        assert!(turn.calls.is_empty(), "{name}");
    } else {
        assert!(turn.text.len() > 10, "{name}");
        assert!(turn.calls.is_empty(), "{name}");
    }
    assert!(turn.usage.input_tokens > 0, "{name}");
    assert!(turn.usage.output_tokens > 0, "{name}");
}

#[tokio::test]
async fn real_streams_read_the_same_split_at_any_byte() {
    for Sample {
        name,
        protocol,
        bytes,
    } in samples()
    {
        let whole = read(protocol, &[&bytes]).await;
        assert_turn_fits_name(whole.as_ref().unwrap(), &name);

        // One byte at a time makes every split at once; the halves vary what a chunk holds.
        let single_bytes: Vec<_> = bytes.chunks(1).collect();
        assert_eq!(read(protocol, &single_bytes).await, whole, "{name}");
        for at in (0..bytes.len()).step_by(41) {
            let halves = [&bytes[..at], &bytes[at..]];
            assert_eq!(read(protocol, &halves).await, whole, "{name} at {at}");
        }

        let first_third = &bytes[..bytes.len() / 3];
        assert_eq!(
            read(protocol, &[first_third]).await,
            None,
            "{name}, cut short"
        );
    }
}

/// Replaces one value, at a random depth, by one of a random type.
fn damage(event: &mut Value, random: &mut Rng) {
    const REPLACEMENTS: [&str; 6] = ["null", "[]", "{}", "7", "\"x\"", "-1"];
    if let Value::Object(fields) = event
        && !fields.is_empty()
        && random.usize(..5) > 0
    {
        let index = random.usize(..fields.len());
        damage(fields.values_mut().nth(index).unwrap(), random);
    } else {
        *event = REPLACEMENTS[random.usize(..REPLACEMENTS.len())]
            .parse()
            .unwrap();
    }
}

/// The stream with about half of its events damaged.
fn damaged_stream(bytes: &[u8], random: &mut Rng) -> String {
    let mut stream = String::new();
    for line in String::from_utf8_lossy(bytes).lines() {
        match serde_json::from_str(line.trim_start_matches("data: ")) {
            Ok(mut event) if random.bool() => {
                damage(&mut event, random);
                stream += &format!("data: {event}\n");
            }
            _ => stream += &format!("{line}\n"),
        }
    }
    stream
}

#[tokio::test]
async fn damaged_streams_never_panic() {
    let mut random = Rng::with_seed(3);
    let samples = samples();
    let mut still_readable = 0;
    for _ in 0..testing::runs(600) {
        let sample = &samples[random.usize(..samples.len())];
        let stream = damaged_stream(&sample.bytes, &mut random);
        if read(sample.protocol, &[stream.as_bytes()]).await.is_some() {
            still_readable += 1;
        }
    }
    assert!(still_readable > 100);
}

#[tokio::test(start_paused = true)]
async fn comments_keep_a_stream_alive_and_silence_does_not() {
    let answer = r#"data: {"choices": [{"delta": {"content": "x"}, "finish_reason": "stop"}]}"#;
    let answer = format!("{answer}\n\n");
    let events = Events::new(Default::default(), drop);
    for (gap, arrives) in [(4, true), (6, false)] {
        let pieces = [": thinking\n\n", ": thinking\n\n", &answer].map(str::to_owned);
        let chunks = futures::stream::iter(pieces).then(async |piece| {
            tokio::time::sleep(Duration::from_secs(gap)).await;
            io::Result::Ok(Bytes::from(piece))
        });
        let decoder = (chat::PROTOCOL.decoder)();
        let turn = decode(chunks, decoder, &events, Duration::from_secs(5)).await;
        assert_eq!(turn.is_ok(), arrives);
    }
}
