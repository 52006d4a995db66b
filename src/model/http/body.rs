//! Reads an HTTP response's body without letting a server fill the memory.

use std::error::Error;
use std::fmt;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};

use super::root_cause;
use crate::model::MAX_RESPONSE_BYTES;

#[derive(Debug)]
pub enum BodyError {
    TooLarge,
    /// Nothing at all came for too long.
    Silent,
    /// The connection failed, for this reason.
    Broken(String),
}

impl fmt::Display for BodyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => {
                let mib = MAX_RESPONSE_BYTES >> 20;
                write!(f, "the answer went on past {mib} MiB, and was cut off")
            }
            Self::Silent => f.write_str("the server fell silent"),
            Self::Broken(cause) => f.write_str(cause),
        }
    }
}

impl Error for BodyError {}

/// The same chunks, with an error in place of those past the limit, and after a silence as long as
/// `timeout`. Any bytes end a silence, since a server that thinks sends comments or spaces.
pub fn bounded<E: Error + 'static>(
    chunks: impl Stream<Item = Result<Bytes, E>>,
    timeout: Duration,
) -> impl Stream<Item = Result<Bytes, BodyError>> {
    let timed = stream::unfold(Box::pin(chunks), move |mut chunks| async move {
        let chunk = match tokio::time::timeout(timeout, chunks.next()).await {
            Ok(chunk) => chunk?.map_err(|error| BodyError::Broken(root_cause(&error))),
            Err(_) => Err(BodyError::Silent),
        };
        Some((chunk, chunks))
    });
    let mut total = 0;
    timed.map(move |chunk| {
        let chunk = chunk?;
        total += chunk.len();
        if total > MAX_RESPONSE_BYTES {
            return Err(BodyError::TooLarge);
        }
        Ok(chunk)
    })
}

pub async fn read_all(
    response: reqwest::Response,
    timeout: Duration,
) -> Result<Vec<u8>, BodyError> {
    let mut chunks = pin!(bounded(response.bytes_stream(), timeout));
    let mut body = Vec::new();
    while let Some(chunk) = chunks.next().await {
        body.extend_from_slice(&chunk?);
    }
    Ok(body)
}
