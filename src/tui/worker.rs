//! A background thread that only ever works on the newest request.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

struct Numbered<T> {
    number: u64,
    request: T,
}

pub struct Worker<T> {
    /// `None` once the worker has finished.
    sender: Option<mpsc::Sender<Numbered<T>>>,
    newest_number: Arc<AtomicU64>,
    thread: Option<JoinHandle<()>>,
}

impl<T: Send + 'static> Worker<T> {
    /// Starts the thread. `work` gets a request, and a function that says whether a newer one has
    /// come, so that it can give up early. Requests that were overtaken in the queue are skipped.
    pub fn spawn(mut work: impl FnMut(T, &dyn Fn() -> bool) + Send + 'static) -> Self {
        let (sender, inbox) = mpsc::channel::<Numbered<T>>();
        let newest_number = Arc::new(AtomicU64::new(0));
        let newest_seen = newest_number.clone();
        let thread = std::thread::spawn(move || {
            while let Ok(oldest) = inbox.recv() {
                let Numbered { number, request } = inbox.try_iter().last().unwrap_or(oldest);
                let is_superseded = || newest_seen.load(Ordering::Relaxed) != number;
                work(request, &is_superseded);
            }
        });
        Self {
            sender: Some(sender),
            newest_number,
            thread: Some(thread),
        }
    }

    pub fn request(&self, request: T) {
        let number = self.newest_number.fetch_add(1, Ordering::Relaxed) + 1;
        if let Some(sender) = &self.sender {
            // Sending fails only if the thread has panicked, which the panic hook reports.
            let _ = sender.send(Numbered { number, request });
        }
    }

    /// Waits for the last request to be done.
    pub fn finish(&mut self) {
        self.sender = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
