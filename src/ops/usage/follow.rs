//! Keeps a report current while the agents write their logs.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Detail, Logs, Report, Request};
use crate::analysis::project::Snapshot;
use crate::base::failure::Result;
use crate::eval::usage::{self, Millis, is_log_name};

/// An agent at work writes many times a second.
const REST: Duration = Duration::from_millis(300);

enum Wake {
    Project(Box<Snapshot>),
    LogChanged,
    Stop,
}

/// Dropping it ends the watch.
pub struct Follower(Sender<Wake>);

impl Follower {
    /// `report` is called from another thread, first when the logs have been read.
    pub fn start(
        logs: Logs,
        snapshot: &Snapshot,
        report: impl Fn(Result<Report>) + Send + 'static,
    ) -> Self {
        let (sender, inbox) = mpsc::channel();
        let on_change = sender.clone();
        thread::spawn(move || follow(&logs, &inbox, &on_change, report));
        let follower = Self(sender);
        follower.project_changed(snapshot);
        follower
    }

    pub fn project_changed(&self, snapshot: &Snapshot) {
        let _ = self.0.send(Wake::Project(Box::new(snapshot.clone())));
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.send(Wake::Stop);
    }
}

fn follow(
    logs: &Logs,
    inbox: &Receiver<Wake>,
    on_change: &Sender<Wake>,
    report: impl Fn(Result<Report>),
) {
    let request = Request {
        since: Millis::MIN,
        detail: Detail::Full,
    };
    let mut watch = Watch::new(on_change.clone());
    let mut snapshot = None;
    while let Ok(first) = inbox.recv() {
        for wake in [first].into_iter().chain(inbox.try_iter()) {
            match wake {
                Wake::Project(new) => snapshot = Some(new),
                Wake::LogChanged => {}
                Wake::Stop => return,
            }
        }
        let unwatched = watch.extend(logs);
        if let Some(snapshot) = &snapshot {
            report(logs.report(snapshot, &request).map(|mut report| {
                report.problems.extend(unwatched);
                report
            }));
        }
        thread::sleep(REST);
    }
}

struct Watch {
    watcher: notify::Result<RecommendedWatcher>,
    watched: Vec<std::path::PathBuf>,
}

impl Watch {
    fn new(on_change: Sender<Wake>) -> Self {
        let handler = move |event: notify::Result<notify::Event>| {
            let is_of_interest = |event: notify::Event| {
                event.need_rescan()
                    || event
                        .paths
                        .iter()
                        .any(|path| is_log_name(path) || path.is_dir())
            };
            if event.is_ok_and(is_of_interest) {
                let _ = on_change.send(Wake::LogChanged);
            }
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        Self {
            watcher: RecommendedWatcher::new(handler, config),
            watched: Vec::new(),
        }
    }

    /// Watches the folders that have come to be. Returns why some cannot be watched.
    fn extend(&mut self, logs: &Logs) -> Option<String> {
        let unwatched =
            |why: &notify::Error| Some(format!("the logs are not followed as they grow: {why}"));
        let watcher = match &mut self.watcher {
            Ok(watcher) => watcher,
            Err(why) => return unwatched(why),
        };
        for source in usage::sources(logs.home.environment) {
            let mut folder = source.folder.as_path();
            let mut mode = match source.depth() {
                1 => RecursiveMode::NonRecursive,
                _ => RecursiveMode::Recursive,
            };
            // An agent makes the folder with its first log.
            if !folder.is_dir() {
                folder = folder.ancestors().find(|it| it.is_dir())?;
                mode = RecursiveMode::NonRecursive;
            }
            if !self.watched.iter().any(|known| known == folder) {
                if let Err(why) = watcher.watch(folder, mode) {
                    return unwatched(&why);
                }
                self.watched.push(folder.to_owned());
            }
        }
        None
    }
}
