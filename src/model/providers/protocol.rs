//! What a wire format must supply, and the reading of server-sent events that all of them share.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use serde::Serialize;
use serde_json::Value;
use sse_stream::SseStream;

use crate::base::event::Events;
use crate::base::text::excerpt;
use crate::model::http::body::{BodyError, bounded};
use crate::model::http::{ProviderError, root_cause};
use crate::model::{Request, Turn};

/// One wire format.
pub struct Protocol {
    /// Where requests are posted, after the provider's base URL.
    pub path: &'static str,
    pub body: fn(model: &str, request: &Request, max_output_tokens: Option<u64>) -> Value,
    pub decoder: fn() -> Box<dyn Decoder>,
}

/// Builds a turn from a stream's events.
pub trait Decoder: Send {
    /// Takes in one event, and shows any text in it on `events`.
    fn feed(&mut self, event: &Value, events: &Events) -> Result<(), ProviderError>;

    /// `None` if the stream stopped before its end.
    fn finish(self: Box<Self>) -> Option<Turn>;
}

/// A request's body, or a part of one, as JSON.
pub fn to_json(body: impl Serialize) -> Value {
    serde_json::to_value(body).expect("a request has only strings for keys")
}

/// Reads a response's body to its end. `timeout` is the longest wait for one event.
pub async fn decode<E: Error + Send + Sync + 'static>(
    chunks: impl Stream<Item = Result<Bytes, E>>,
    mut decoder: Box<dyn Decoder>,
    events: &Events,
    timeout: Duration,
) -> Result<Turn, ProviderError> {
    let mut stream = pin!(SseStream::from_bytes_stream(bounded(chunks)));
    let mut interruption = String::new();
    loop {
        let data = match tokio::time::timeout(timeout, stream.next()).await {
            Ok(Some(Ok(event))) => event.data.unwrap_or_default(),
            Ok(Some(Err(error))) if is_too_large(&error) => return Err(ProviderError::too_large()),
            // The answer may be complete although the connection did not close cleanly.
            Ok(Some(Err(error))) => {
                interruption = format!(" ({})", root_cause(&error));
                break;
            }
            Ok(None) => break,
            Err(_) => return Err(ProviderError::timed_out(timeout)),
        };
        match data.trim() {
            "" => {}
            "[DONE]" => break,
            json => decoder.feed(&parse_event(json)?, events)?,
        }
    }
    decoder.finish().ok_or_else(|| {
        ProviderError::transient(format!(
            "the stream stopped before the answer was complete{interruption}"
        ))
    })
}

fn parse_event(json: &str) -> Result<Value, ProviderError> {
    serde_json::from_str(json).map_err(|_| {
        ProviderError::retry_once(format!("an event is not JSON: {}", excerpt(json, 120)))
    })
}

fn is_too_large(error: &sse_stream::Error) -> bool {
    let sse_stream::Error::Body(error) = error else {
        return false;
    };
    matches!(error.downcast_ref(), Some(BodyError::TooLarge))
}
