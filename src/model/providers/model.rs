//! A provider's model: each turn is one request, retried if need be, and priced.

use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tracing::debug;

use super::protocol::{Protocol, decode};
use crate::base::config::{Config, Price};
use crate::base::event::Events;
use crate::base::failure::Result;
use crate::model::breaker::CircuitBreaker;
use crate::model::http::{Endpoint, ProviderError, retry};
use crate::model::price::price;
use crate::model::usage::{self, EstimateNotice};
use crate::model::{Conversation, Model, Request, Turn};

/// Every request holds the whole history, so a clone of the model serves as a conversation.
#[derive(Clone)]
pub struct HttpModel {
    /// As in `provider/id`.
    name: String,
    id: String,
    endpoint: Endpoint,
    protocol: &'static Protocol,
    price: Option<Price>,
    max_output_tokens: Option<u64>,
    /// The longest silence to sit through.
    timeout: Duration,
    breaker: CircuitBreaker,
    estimate_notice: EstimateNotice,
}

impl HttpModel {
    pub fn new(id: &str, endpoint: Endpoint, protocol: &'static Protocol, config: &Config) -> Self {
        let name = format!("{}/{id}", endpoint.provider);
        Self {
            price: price(&name, config),
            name,
            id: id.to_owned(),
            endpoint,
            protocol,
            max_output_tokens: config.limits.max_output_tokens,
            timeout: Duration::from_secs(config.limits.model_timeout_seconds),
            breaker: CircuitBreaker::default(),
            estimate_notice: EstimateNotice::default(),
        }
    }

    async fn turn(&self, request: &Request, events: &Events) -> Result<Turn> {
        self.breaker.check()?;
        let mut outcome = self.send_with_retries(request, events).await;
        // No provider says beforehand whether a model takes images.
        if request.has_images() && outcome.as_ref().is_err_and(may_be_about_images) {
            outcome = self
                .send_with_retries(&request.without_images(), events)
                .await;
        }
        match outcome {
            Ok(mut turn) => {
                self.complete_usage(&mut turn, request, events);
                Ok(turn)
            }
            Err(error) if error.is_permanent => {
                let failure = error.into_failure();
                self.breaker.trip(&failure);
                Err(failure)
            }
            Err(error) => Err(error.into_failure()),
        }
    }

    async fn send_with_retries(
        &self,
        request: &Request,
        events: &Events,
    ) -> Result<Turn, ProviderError> {
        let body = (self.protocol.body)(&self.id, request, self.max_output_tokens);
        let send = |attempt| self.send(&body, events, attempt);
        retry(&self.name, &self.endpoint, events, send).await
    }

    /// An error's message is never logged, since a server may quote the prompt in it.
    async fn send(
        &self,
        body: &Value,
        events: &Events,
        attempt: u32,
    ) -> Result<Turn, ProviderError> {
        let model = &self.name;
        let started = Instant::now();
        let response = match self
            .endpoint
            .send(self.protocol.path, Some(body), self.timeout)
            .await
        {
            Ok(response) => response,
            Err(error) => {
                let elapsed = started.elapsed();
                debug!(
                    model,
                    attempt,
                    status = error.status,
                    ?elapsed,
                    "model call failed"
                );
                return Err(error);
            }
        };
        let status = response.status().as_u16();
        let decoder = (self.protocol.decoder)();
        let outcome = decode(response.bytes_stream(), decoder, events, self.timeout).await;
        let elapsed = started.elapsed();
        match &outcome {
            Ok(Turn { usage, .. }) => debug!(
                model,
                attempt,
                status,
                input_tokens = usage.input_tokens,
                output_tokens = usage.output_tokens,
                ?elapsed,
                "model call finished"
            ),
            Err(_) => debug!(model, attempt, status, ?elapsed, "model's stream failed"),
        }
        outcome
    }

    /// Estimates the counts that the server left out, and adds the cost.
    fn complete_usage(&self, turn: &mut Turn, request: &Request, events: &Events) {
        if turn.usage.input_tokens == 0 {
            self.estimate_notice.show_once(&self.name, events);
            turn.usage.input_tokens = usage::estimate_input(request);
        }
        if turn.usage.output_tokens == 0 {
            turn.usage.output_tokens = usage::estimate_output(turn);
        }
        turn.usage.cost = self.price.map(|price| price.of(turn.usage));
    }
}

fn may_be_about_images(error: &ProviderError) -> bool {
    matches!(error.status, Some(400 | 413 | 415 | 422)) || error.message.contains("image")
}

impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(self.clone())
    }
}

impl Conversation for HttpModel {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        self.turn(request, events).boxed()
    }
}
