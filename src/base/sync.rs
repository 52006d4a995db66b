//! Locks and blocking work in async code.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::failure::{Kind, Result};

/// Locks even a poisoned mutex: the panic that poisoned it was reported, and needs no second one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work on the disk or the processor, off the threads that drive the screen.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| Err(Kind::Threw.because(error.to_string())))
}
