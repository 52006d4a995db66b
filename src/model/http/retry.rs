//! Trying a request again, with longer and longer waits.

use std::time::Duration;

use tracing::debug;

use super::{Endpoint, ProviderError};
use crate::base::event::{Events, Secrets, Speaker};
use crate::base::failure::Result;

const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A server that asks for a longer wait than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Calls `send` until it succeeds, or its error is worth no more retries. The user is told of
/// each wait.
pub async fn with_retries<T, F: Future<Output = Result<T, ProviderError>>>(
    model: &str,
    endpoint: &Endpoint,
    events: &Events,
    send: impl Fn() -> F,
) -> Result<T> {
    let outcome = retry(model, endpoint, events, |_attempt| send()).await;
    outcome.map_err(ProviderError::into_failure)
}

/// Like [`with_retries`], but `send` gets the attempt's number, from 1, and the last error is
/// kept whole. That error has its final wording, with no key in it.
pub async fn retry<T, F: Future<Output = Result<T, ProviderError>>>(
    model: &str,
    endpoint: &Endpoint,
    events: &Events,
    send: impl Fn(u32) -> F,
) -> Result<T, ProviderError> {
    let mut attempt = 1;
    loop {
        let mut error = match send(attempt).await {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let secrets = Secrets::new(endpoint.key.clone());
        error.message = secrets.hide(&format!("{model}: {}", error.message));

        let wait = error.retry_after.unwrap_or_else(|| backoff(attempt));
        if wait > LONGEST_WAIT {
            error.message += &format!("; try again in {} s", wait.as_secs());
            return Err(error.permanent());
        }
        if attempt > error.retries {
            return Err(error);
        }
        debug!(model, attempt, status = error.status, ?wait, "retrying");
        let notice = format!(
            "{}; trying again in {:.1} s",
            error.message,
            wait.as_secs_f32()
        );
        events.say(Speaker::Notice, &notice);
        tokio::time::sleep(wait).await;
        attempt += 1;
    }
}

/// Doubles with each attempt. The jitter keeps parallel calls that failed together from
/// returning together.
fn backoff(attempt: u32) -> Duration {
    let jitter = 1.0 - fastrand::f64() / 4.0;
    (FIRST_WAIT * 2u32.pow(attempt - 1)).mul_f64(jitter)
}
