//! Stops calls to a provider that has failed in a way that no other request would mend, such as a
//! bad key.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::base::failure::{Failure, Result};
use crate::base::sync::lock;

/// The MCP server keeps one job for hours, in which the user may well mend the cause.
const OPEN_FOR: Duration = Duration::from_secs(60);

struct Trip {
    failure: Failure,
    at: Instant,
}

/// Clones share their state.
#[derive(Clone, Default)]
pub struct CircuitBreaker(Arc<Mutex<Option<Trip>>>);

impl CircuitBreaker {
    /// Gives the failure that tripped it, in place of another call.
    pub fn check(&self) -> Result<()> {
        match &*lock(&self.0) {
            Some(trip) if trip.at.elapsed() < OPEN_FOR => Err(trip.failure.clone()),
            _ => Ok(()),
        }
    }

    pub fn trip(&self, failure: &Failure) {
        *lock(&self.0) = Some(Trip {
            failure: failure.clone(),
            at: Instant::now(),
        });
    }
}
