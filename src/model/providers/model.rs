//! A provider's model: each turn is one request, retried if need be, and priced.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tracing::debug;

use super::protocol::{Protocol, read_turn};
use super::{shortening, wrapping};
use crate::base::config::Config;
use crate::base::event::{Events, Speaker};
use crate::base::failure::Result;
use crate::base::text;
use crate::model::breaker::CircuitBreaker;
use crate::model::http::{Endpoint, ProviderError, retry};
use crate::model::price::Tariff;
use crate::model::usage::{self, EstimateNotice};
use crate::model::{Conversation, Model, Request, Turn, known};

/// Every request holds the whole history, so a clone of the model serves as a conversation.
#[derive(Clone)]
pub struct HttpModel {
    /// As in `provider/id`.
    name: String,
    id: String,
    endpoint: Endpoint,
    protocol: &'static Protocol,
    tariff: Option<Tariff>,
    max_output_tokens: Option<u64>,
    /// The longest silence to sit through.
    timeout: Duration,
    breaker: CircuitBreaker,
    estimate_notice: EstimateNotice,
    /// Set once the server has refused to stream. Clones share it.
    refuses_streams: Arc<AtomicBool>,
    /// How many of this conversation's long results are cut, to fit the context.
    shortened_results: usize,
}

impl HttpModel {
    pub fn new(id: &str, endpoint: Endpoint, protocol: &'static Protocol, config: &Config) -> Self {
        let name = format!("{}/{id}", endpoint.provider);
        let own_limit = known::named(&name).map(|model| model.output_tokens);
        Self {
            tariff: Tariff::of(&name, config),
            name,
            id: id.to_owned(),
            endpoint,
            protocol,
            max_output_tokens: config.limits.max_output_tokens.or(own_limit),
            timeout: Duration::from_secs(config.limits.model_timeout_seconds),
            breaker: CircuitBreaker::default(),
            estimate_notice: EstimateNotice::default(),
            refuses_streams: Arc::default(),
            shortened_results: 0,
        }
    }

    async fn turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        self.breaker.check()?;
        match self.send_until_it_fits(request, events).await {
            Ok(mut turn) => {
                wrapping::unwrap(&mut turn, &request.tools);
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

    /// No provider says beforehand whether a model takes images, streams, or has room for a request.
    async fn send_until_it_fits(
        &mut self,
        request: &Request,
        events: &Events,
    ) -> Result<Turn, ProviderError> {
        let mut request = Cow::Borrowed(request);
        loop {
            let streams = !self.refuses_streams.load(Ordering::Relaxed);
            let error = match self
                .send_with_retries(&self.adapted(&request), events)
                .await
            {
                Ok(turn) => return Ok(turn),
                Err(error) => error,
            };
            if error.is_about_length()
                && let Some(count) = shortening::further(&request, self.shortened_results)
            {
                self.shortened_results = count;
                let results = text::count(count, "old tool result");
                let notice =
                    format!("the context is full, so the model gets only the start of {results}");
                events.say(Speaker::Notice, &notice);
            } else if streams && error.is_about_streaming() {
                self.refuses_streams.store(true, Ordering::Relaxed);
            } else if request.has_images() && may_be_about_images(&error) {
                request = Cow::Owned(request.without_images());
            } else {
                return Err(error);
            }
        }
    }

    fn adapted<'a>(&self, request: &'a Request) -> Cow<'a, Request> {
        let mut request = Cow::Borrowed(request);
        if self.shortened_results > 0 {
            shortening::shorten(request.to_mut(), self.shortened_results);
        }
        if request.tools.iter().any(wrapping::is_needed) {
            wrapping::wrap(request.to_mut());
        }
        request
    }

    async fn send_with_retries(
        &self,
        request: &Request,
        events: &Events,
    ) -> Result<Turn, ProviderError> {
        let mut body = (self.protocol.body)(&self.id, request, self.max_output_tokens);
        if self.refuses_streams.load(Ordering::Relaxed)
            && let Some(fields) = body.as_object_mut()
        {
            fields.shift_remove("stream");
            fields.shift_remove("stream_options");
        }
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
        let outcome = read_turn(response, decoder, events, self.timeout).await;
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
        turn.usage.cost = self.tariff.map(|it| it.cost_of_request(turn.usage));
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
