//! Keeps the analysis of a project current as its files change, for the workbench, `watch` and the
//! language server.
//!
//! A change rechecks only the skills that depend on it, and the result is always the same as that
//! of reading the whole project again.

pub mod agent_view;
mod analysis;
pub mod assist;
pub mod draft;
pub mod replay;
mod report;
#[cfg(test)]
mod tests;
pub mod trigger_view;
mod worker;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

pub use self::analysis::Analysis;
pub use self::report::{Health, Report};
use self::worker::Message;
use crate::analysis::project::watch::FileEvent;
use crate::analysis::project::{Changes, Roots};

/// The state of the project after a change.
#[derive(Clone)]
pub struct Update {
    /// 0 for the first reading.
    pub revision: u64,
    pub analysis: Analysis,
    pub changes: Changes,
    /// The skills that were checked again, or removed.
    pub rechecked: BTreeSet<Arc<Path>>,
    pub took: Duration,
    /// When the system will not watch the files and they are polled, a sentence that says why.
    pub degraded: Option<String>,
}

/// A handle on the thread that watches a project. Dropping it ends the thread.
pub struct Live(mpsc::Sender<Message>);

impl Live {
    /// Reads the project on a thread of its own, and calls `publish` then and after every change.
    pub fn start(roots: Roots, publish: impl Fn(Update) + Send + 'static) -> Self {
        Self(worker::spawn(roots, Box::new(publish)))
    }

    /// Tells of a write without waiting for the system to, which it may never do on a network
    /// drive.
    pub fn touched(&self, real: PathBuf) {
        self.send(Message::Files(FileEvent::Touched(vec![real])));
    }

    /// Looks at every file again.
    pub fn rescan(&self) {
        self.send(Message::Files(FileEvent::Overflow));
    }

    fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.send(Message::Stop);
    }
}
