//! Reads an HTTP response's body without letting a server fill the memory.

use bytes::Bytes;
use futures::{Stream, StreamExt};

use super::MAX_RESPONSE_BYTES;
use super::http::root_cause;

#[derive(Debug)]
pub enum BodyError {
    TooLarge,
    Broken(String),
}

impl std::fmt::Display for BodyError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::TooLarge => write!(
                f,
                "the answer went on past {} MiB, and was cut off",
                MAX_RESPONSE_BYTES >> 20
            ),
            Self::Broken(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for BodyError {}

/// The same pieces, with an error in place of those past the limit.
pub fn bounded<E: std::error::Error + 'static>(
    pieces: impl Stream<Item = Result<Bytes, E>>,
) -> impl Stream<Item = Result<Bytes, BodyError>> {
    let mut total = 0;
    pieces.map(move |piece| {
        let piece = piece.map_err(|error| BodyError::Broken(root_cause(&error)))?;
        total += piece.len();
        if total > MAX_RESPONSE_BYTES {
            Err(BodyError::TooLarge)
        } else {
            Ok(piece)
        }
    })
}

pub async fn read_all(response: reqwest::Response) -> Result<Vec<u8>, BodyError> {
    let mut pieces = std::pin::pin!(bounded(response.bytes_stream()));
    let mut body = Vec::new();
    while let Some(piece) = pieces.next().await {
        body.extend_from_slice(&piece?);
    }
    Ok(body)
}
