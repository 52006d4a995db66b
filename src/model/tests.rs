//! The decoders, on streams captured from real Ollama and llama.cpp servers.

use std::time::Duration;

use super::http::{Protocol, decode};
use super::{Stop, Turn, anthropic, chat, responses};
use crate::base::event::Events;

async fn read(protocol: &Protocol, pieces: &[&[u8]]) -> Option<Turn> {
    let pieces = pieces
        .iter()
        .map(|piece| Ok::<_, std::io::Error>(bytes::Bytes::copy_from_slice(piece)));
    decode(
        futures::stream::iter(pieces),
        (protocol.decoder)(),
        &Events::new(Default::default(), drop),
        Duration::MAX,
    )
    .await
    .ok()
}

fn streams() -> Vec<(String, &'static Protocol, Vec<u8>)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/streams"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let protocol = |name: &str| match name.split('-').nth(1) {
        Some("anthropic") => &anthropic::PROTOCOL,
        Some("responses") => &responses::PROTOCOL,
        _ => &chat::PROTOCOL,
    };
    let streams: Vec<_> = files
        .map(|path| {
            (
                crate::base::disk::file_name(&path).into_owned(),
                protocol(&crate::base::disk::file_name(&path)),
                std::fs::read(path).unwrap(),
            )
        })
        .collect();
    assert_eq!(streams.len(), 11);
    streams
}

#[tokio::test]
async fn real_streams_read_the_same_split_at_any_byte() {
    for (name, protocol, bytes) in streams() {
        let whole = read(protocol, &[&bytes]).await.unwrap();
        match name.trim_end_matches(".sse").rsplit('-').next().unwrap() {
            "toolcall" => assert_eq!(
                (
                    whole.calls[0].name.as_str(),
                    whole.calls[0].args().unwrap()["name"].as_str()
                ),
                ("read_skill", Some("pdf-tools")),
                "{name}"
            ),
            "truncated" => assert_eq!((whole.stop, whole.calls.len()), (Stop::Length, 0)),
            _ => assert!(whole.text.len() > 10 && whole.calls.is_empty(), "{name}"),
        }
        assert!(
            whole.usage.input_tokens > 0 && whole.usage.output_tokens > 0,
            "{name}"
        );
        // One byte at a time makes every split at once; the pairs vary what a piece holds.
        assert_eq!(
            read(protocol, &bytes.chunks(1).collect::<Vec<_>>())
                .await
                .as_ref(),
            Some(&whole),
            "{name}"
        );
        for at in (0..bytes.len()).step_by(41) {
            assert_eq!(
                read(protocol, &[&bytes[..at], &bytes[at..]]).await.as_ref(),
                Some(&whole),
                "{name} at {at}"
            );
        }
        assert_eq!(
            read(protocol, &[&bytes[..bytes.len() / 3]]).await,
            None,
            "{name}, cut short"
        );
    }
}

#[tokio::test]
async fn damaged_streams_never_panic() {
    let (mut random, streams, mut survivors) = (fastrand::Rng::with_seed(3), streams(), 0);
    let pieces = ["null", "[]", "{}", "7", "\"x\"", "-1"];
    for _ in 0..crate::base::testing::runs(600) {
        let (_, protocol, bytes) = &streams[random.usize(..streams.len())];
        let damage = |line: &str| match serde_json::from_str::<serde_json::Value>(
            line.trim_start_matches("data: "),
        ) {
            Ok(mut event) if random.bool() => {
                let mut target = &mut event;
                while target.as_object().is_some_and(|map| !map.is_empty()) && random.usize(..5) > 0
                {
                    let map = target.as_object_mut().unwrap();
                    let index = random.usize(..map.len());
                    target = map.values_mut().nth(index).unwrap();
                }
                *target = pieces[random.usize(..pieces.len())].parse().unwrap();
                format!("data: {event}\n")
            }
            _ => format!("{line}\n"),
        };
        let damaged: String = String::from_utf8_lossy(bytes).lines().map(damage).collect();
        survivors += usize::from(read(protocol, &[damaged.as_bytes()]).await.is_some());
    }
    assert!(survivors > 100);
}
