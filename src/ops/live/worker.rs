//! The thread behind `Live`: gathers file events into batches, and publishes an update for each.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::{Analysis, Update};
use crate::analysis::project::watch::{FileEvent, Watcher};
use crate::analysis::project::{Changes, Project, Roots};

/// One save is several events (truncate and write, or create and rename) within about this long.
const QUIET_PERIOD: Duration = Duration::from_millis(4);
/// During a storm of events, an update is published at least this often.
const MAX_BATCH_TIME: Duration = Duration::from_millis(150);
/// How often to look for changes when the system will not report them.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// With more new folders than this, it is quicker to go through all the watches once.
const MAX_PLACES: usize = 32;

pub enum Message {
    Files(FileEvent),
    Stop,
}

type Publish = Box<dyn Fn(Update) + Send>;

/// The events that came close together.
struct Batch {
    touched: BTreeSet<PathBuf>,
    /// Events were lost or never sent, so anything may have changed.
    needs_rescan: bool,
}

/// Where the set of folders may have changed.
enum Extent {
    Everywhere,
    /// At or under these real folders.
    Under(Vec<PathBuf>),
}

struct Worker {
    project: Project,
    /// The error says why the system will not watch.
    watcher: Result<Watcher, String>,
    latest: Update,
    publish: Publish,
}

pub fn spawn(roots: Roots, publish: Publish) -> Sender<Message> {
    let (sender, inbox) = mpsc::channel();
    let events = sender.clone();
    std::thread::spawn(move || Worker::start(roots, publish, events).run(&inbox));
    sender
}

impl Worker {
    /// Publishes the first reading before it sets up the watcher, so that nobody waits for that.
    fn start(roots: Roots, publish: Publish, events: Sender<Message>) -> Self {
        let started = Instant::now();
        let project = Project::open(roots);
        let snapshot = project.snapshot();
        let first = Update {
            revision: 0,
            analysis: Analysis::new(snapshot.clone()),
            changes: Changes::default(),
            rechecked: snapshot.skills().map(|skill| skill.path.clone()).collect(),
            took: started.elapsed(),
            degraded: None,
        };
        publish(first.clone());
        let watcher = Watcher::new(move |event| {
            let _ = events.send(Message::Files(event));
        });
        Self {
            project,
            watcher,
            latest: first,
            publish,
        }
    }

    fn run(mut self, inbox: &Receiver<Message>) {
        self.watch_folders(&Extent::Everywhere);
        while let Some(batch) = self.next_batch(inbox) {
            self.apply(&batch);
        }
    }

    /// Waits for events, and then for them to stop. `None` when it is time to end.
    fn next_batch(&self, inbox: &Receiver<Message>) -> Option<Batch> {
        // A folder that is gone cannot be watched for its return.
        let is_polling = self.watcher.is_err() || !self.project.snapshot().root().exists();
        let mut batch = Batch {
            touched: BTreeSet::new(),
            needs_rescan: is_polling,
        };
        let mut message = inbox.recv_timeout(if is_polling {
            POLL_INTERVAL
        } else {
            Duration::MAX
        });
        let deadline = Instant::now() + MAX_BATCH_TIME;
        loop {
            match message {
                Ok(Message::Files(FileEvent::Touched(paths))) => batch.touched.extend(paths),
                Ok(Message::Files(FileEvent::Overflow)) => batch.needs_rescan = true,
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => return Some(batch),
            }
            if Instant::now() > deadline {
                return Some(batch);
            }
            message = inbox.recv_timeout(QUIET_PERIOD);
        }
    }

    fn apply(&mut self, batch: &Batch) {
        let started = Instant::now();
        let mut changes = self.project.update(&batch.touched);
        if batch.needs_rescan {
            self.publish_changes(changes, started);
            changes = self.project.rescan();
        }
        let extent = self.extent_to_watch_again(&changes);
        self.publish_changes(changes, started);
        if let Some(extent) = extent {
            if let Ok(watcher) = &mut self.watcher {
                watcher.forget(&batch.touched);
            }
            self.watch_folders(&extent);
        }
    }

    /// The folders to watch are the project's own, and those that its code skills import from.
    fn extent_to_watch_again(&self, changes: &Changes) -> Option<Extent> {
        let snapshot = self.project.snapshot();
        let mut changed_skills = changes.skills.iter().filter_map(|path| snapshot.at(path));
        if changes.is_full_scan
            || changes.listed.len() > MAX_PLACES
            || changed_skills.any(|skill| !skill.imports.is_empty())
        {
            return Some(Extent::Everywhere);
        }
        let places: Vec<_> = changes.listed.iter().map(|it| it.real.clone()).collect();
        if places.is_empty() {
            return None;
        }
        Some(Extent::Under(places))
    }

    /// Watches the project's folders, and then looks for what changed before each watch began.
    /// That may turn up more folders, so it repeats until none is new.
    fn watch_folders(&mut self, mut extent: &Extent) {
        while let Ok(watcher) = &mut self.watcher {
            let watched = match extent {
                Extent::Everywhere => watcher.watch_only(self.project.folders_to_watch()),
                Extent::Under(places) => {
                    watcher.watch_only_under(places, self.project.folders_to_watch_under(places))
                }
            };
            match watched {
                Ok(added) if added.is_empty() => return,
                Ok(added) => {
                    let started = Instant::now();
                    let changes = self.project.list_folders(&added);
                    if let Some(Extent::Everywhere) = self.extent_to_watch_again(&changes) {
                        extent = &Extent::Everywhere;
                    }
                    self.publish_changes(changes, started);
                }
                Err(why) => self.watcher = Err(why),
            }
        }
        // Nothing is watched, so anything may have changed.
        let started = Instant::now();
        let changes = self.project.rescan();
        self.publish_changes(changes, started);
    }

    /// Rechecks what the changes affect and publishes the result, unless nothing is different.
    fn publish_changes(&mut self, mut changes: Changes, started: Instant) {
        let rewritten = self.latest.analysis.rewritten_files(&changes);
        changes.files.extend(rewritten);
        let snapshot = self.project.snapshot();
        let degraded = self.polling_notice();
        let latest = &mut self.latest;
        if changes.skills.is_empty()
            && changes.files.is_empty()
            && snapshot.problems == latest.analysis.snapshot.problems
            && snapshot.settings == latest.analysis.snapshot.settings
            && degraded == latest.degraded
        {
            return;
        }
        latest.rechecked = latest.analysis.advance(snapshot.clone(), &changes);
        latest.revision += 1;
        latest.changes = changes;
        latest.took = started.elapsed();
        latest.degraded = degraded;
        (self.publish)(latest.clone());
    }

    fn polling_notice(&self) -> Option<String> {
        let why = self.watcher.as_ref().err()?;
        let seconds = POLL_INTERVAL.as_secs();
        Some(format!(
            "{why}; looking for changes every {seconds} s instead"
        ))
    }
}
