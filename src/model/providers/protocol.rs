//! What a wire format must supply, and the reading of server-sent events that all of them share.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde::Serialize;
use serde_json::Value;
use sse_stream::SseStream;

use crate::base::event::Events;
use crate::base::text::excerpt;
use crate::model::http::body::{BodyError, bounded};
use crate::model::http::{ProviderError, read_json, root_cause};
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

    /// Takes in the whole answer of a server that does not stream.
    fn feed_whole(&mut self, answer: &Value, events: &Events) -> Result<(), ProviderError>;

    /// `None` if the stream stopped before its end.
    fn finish(self: Box<Self>, events: &Events) -> Option<Turn>;
}

/// A request's body, or a part of one, as JSON.
pub fn to_json(body: impl Serialize) -> Value {
    serde_json::to_value(body).expect("a request has only strings for keys")
}

/// Reads a response to its end, be it a stream or one document. `timeout` is the longest silence.
pub async fn read_turn(
    response: Response,
    mut decoder: Box<dyn Decoder>,
    events: &Events,
    timeout: Duration,
) -> Result<Turn, ProviderError> {
    let content_type = response.headers().get(CONTENT_TYPE);
    if !content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/json")) {
        return decode(response.bytes_stream(), decoder, events, timeout).await;
    }
    let answer = read_json(response, timeout).await?;
    if let Some(error) = answer.get("error").filter(|error| !error.is_null()) {
        return Err(ProviderError::reported(error));
    }
    decoder.feed_whole(&answer, events)?;
    decoder.finish(events).ok_or_else(|| {
        let start = excerpt(&answer.to_string(), 120);
        ProviderError::retry_once(format!("the answer holds no message: {start}"))
    })
}

/// Reads server-sent events to their end.
pub async fn decode<E: Error + Send + Sync + 'static>(
    chunks: impl Stream<Item = Result<Bytes, E>>,
    mut decoder: Box<dyn Decoder>,
    events: &Events,
    timeout: Duration,
) -> Result<Turn, ProviderError> {
    let mut stream = pin!(SseStream::from_bytes_stream(bounded(chunks, timeout)));
    let mut interruption = String::new();
    loop {
        let data = match stream.next().await {
            Some(Ok(event)) => event.data.unwrap_or_default(),
            Some(Err(error)) => match body_error(&error) {
                Some(BodyError::TooLarge) => return Err(ProviderError::too_large()),
                Some(BodyError::Silent) => return Err(ProviderError::timed_out(timeout)),
                // The answer may be complete although the connection did not close cleanly.
                _ => {
                    interruption = format!(" ({})", root_cause(&error));
                    break;
                }
            },
            None => break,
        };
        match data.trim() {
            "" => {}
            "[DONE]" => break,
            json => decoder.feed(&parse_event(json)?, events)?,
        }
    }
    decoder.finish(events).ok_or_else(|| {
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

fn body_error(error: &sse_stream::Error) -> Option<&BodyError> {
    match error {
        sse_stream::Error::Body(error) => error.downcast_ref(),
        _ => None,
    }
}
