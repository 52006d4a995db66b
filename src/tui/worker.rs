//! A background thread that only ever works on the newest request.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

pub struct Worker<T> {
    requests: Option<mpsc::Sender<(u64, T)>>,
    newest: Arc<AtomicU64>,
    thread: Option<JoinHandle<()>>,
}

impl<T: Send + 'static> Worker<T> {
    /// `work` gets a request, and a way to ask whether a newer one has come.
    pub fn spawn(mut work: impl FnMut(T, &dyn Fn() -> bool) + Send + 'static) -> Self {
        let (requests, inbox) = mpsc::channel::<(u64, T)>();
        let newest = Arc::new(AtomicU64::new(0));
        let seen = newest.clone();
        let thread = std::thread::spawn(move || {
            while let Ok(first) = inbox.recv() {
                let (number, request) = inbox.try_iter().last().unwrap_or(first);
                work(request, &|| seen.load(Ordering::Relaxed) != number);
            }
        });
        Self {
            requests: Some(requests),
            newest,
            thread: Some(thread),
        }
    }

    pub fn request(&self, request: T) {
        let number = self.newest.fetch_add(1, Ordering::Relaxed) + 1;
        self.requests
            .iter()
            .next()
            .map(|requests| requests.send((number, request)));
    }

    /// Waits for the last request to be done.
    pub fn finish(&mut self) {
        self.requests = None;
        self.thread.take().map(JoinHandle::join);
    }
}
