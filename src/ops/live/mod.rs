//! Keeps the analysis current as files change.

mod analysis;
pub mod assist;
pub mod draft;
pub mod replay;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

pub use analysis::{Analysis, Health, Report};

use crate::analysis::project::watch::{Notice, Watcher};
use crate::analysis::project::{Changes, Project, Roots};

/// One save is several events (truncate and write, or create and rename) within about this long.
const QUIET: Duration = Duration::from_millis(4);
/// During a storm of events, show progress at least this often.
const MAX_WAIT: Duration = Duration::from_millis(150);
/// How often to look when the system will not watch for us.
const POLL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Update {
    /// 0 for the first reading.
    pub revision: u64,
    pub analysis: Analysis,
    pub changes: Changes,
    /// The skills that were checked again, or removed.
    pub rechecked: BTreeSet<Arc<Path>>,
    pub took: Duration,
    /// Set when changes are found by polling, and says why.
    pub degraded: Option<String>,
}

enum Message {
    Files(Notice),
    Stop,
}

/// Watches until dropped.
pub struct Live(mpsc::Sender<Message>);

impl Live {
    /// Reads the project on a thread of its own, and calls `publish` then and after every change.
    pub fn start(roots: Roots, publish: impl Fn(Update) + Send + 'static) -> Self {
        let (sender, inbox) = mpsc::channel();
        let events = sender.clone();
        std::thread::spawn(move || {
            let started = Instant::now();
            let project = Project::open(roots);
            let analysis = Analysis::new(project.snapshot().clone());
            let rechecked = analysis
                .snapshot
                .skills()
                .map(|skill| skill.path.clone())
                .collect();
            let last = Update {
                revision: 0,
                analysis,
                changes: Changes::default(),
                rechecked,
                took: started.elapsed(),
                degraded: None,
            };
            publish(last.clone());
            let watcher = Watcher::new(move |notice| _ = events.send(Message::Files(notice)));
            Worker {
                project,
                watcher,
                last,
                publish: &publish,
            }
            .run(&inbox);
        });
        Self(sender)
    }

    /// Tells of a write without waiting for the system to, which it may never do on a network drive.
    pub fn touched(&self, real: PathBuf) {
        let _ = self.0.send(Message::Files(Notice::Touched(vec![real])));
    }

    pub fn rescan(&self) {
        let _ = self.0.send(Message::Files(Notice::Overflow));
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Stop);
    }
}

struct Worker<'a> {
    project: Project,
    watcher: Result<Watcher, String>,
    last: Update,
    publish: &'a dyn Fn(Update),
}

impl Worker<'_> {
    fn run(mut self, inbox: &mpsc::Receiver<Message>) {
        self.cover();
        while let Some((touched, lost_events)) = self.next_batch(inbox) {
            let started = Instant::now();
            let mut changes = self.project.update(&touched);
            if lost_events {
                self.take(changes, started);
                changes = self.project.rescan();
            }
            let snapshot = self.project.snapshot();
            let folders_may_differ = changes.folders_listed > 0
                || changes.skills.iter().any(|path| {
                    snapshot
                        .at(path)
                        .is_some_and(|skill| !skill.imports.is_empty())
                });
            self.take(changes, started);
            if folders_may_differ {
                if let Ok(watcher) = &mut self.watcher {
                    watcher.forget(&touched);
                }
                self.cover();
            }
        }
    }

    /// Waits for events, then for them to stop. `None` when it is time to end.
    fn next_batch(&self, inbox: &mpsc::Receiver<Message>) -> Option<(BTreeSet<PathBuf>, bool)> {
        // A folder that is gone cannot be watched for its return.
        let (mut touched, mut lost_events) = (
            BTreeSet::new(),
            self.watcher.is_err() || !self.project.snapshot().root().exists(),
        );
        let mut message = inbox.recv_timeout(if lost_events { POLL } else { Duration::MAX });
        let deadline = Instant::now() + MAX_WAIT;
        loop {
            match message {
                Ok(Message::Files(Notice::Touched(paths))) => touched.extend(paths),
                Ok(Message::Files(Notice::Overflow)) => lost_events = true,
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => break,
            }
            if Instant::now() > deadline {
                break;
            }
            message = inbox.recv_timeout(QUIET);
        }
        Some((touched, lost_events))
    }

    /// Watches the project's folders, then looks again for what changed before the watch began.
    fn cover(&mut self) {
        loop {
            let covered = match &mut self.watcher {
                Ok(watcher) => watcher.cover(self.project.folders_to_watch()),
                Err(why) => Err(why.clone()),
            };
            let started = Instant::now();
            match covered {
                Ok(added) if added.is_empty() => return,
                Ok(added) => {
                    let changes = self.project.list_folders(&added);
                    self.take(changes, started);
                }
                Err(why) => {
                    self.watcher = Err(why);
                    let changes = self.project.rescan();
                    self.take(changes, started);
                    return;
                }
            }
        }
    }

    fn take(&mut self, changes: Changes, started: Instant) {
        let (snapshot, last) = (self.project.snapshot(), &mut self.last);
        let degraded = self.watcher.as_ref().err().map(|why| {
            format!(
                "{why}; looking for changes every {} s instead",
                POLL.as_secs()
            )
        });
        if changes.skills.is_empty()
            && changes.files.is_empty()
            && snapshot.problems == last.analysis.snapshot.problems
            && degraded == last.degraded
        {
            return;
        }
        last.rechecked = last.analysis.advance(snapshot.clone(), &changes);
        (last.revision, last.changes, last.took, last.degraded) =
            (last.revision + 1, changes, started.elapsed(), degraded);
        (self.publish)(last.clone());
    }
}
