//! The selected skill's cascade and findings, following unsaved edits.

use std::path::Path;
use std::sync::Arc;

use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::ops::live::draft::{self, Affected, Draft};
use crate::ops::live::{Analysis, Report};
use crate::tui::app::{Message, Outbox};
use crate::tui::editor::Buffers;
use crate::tui::worker::Worker;

struct Request {
    revision: u64,
    analysis: Analysis,
    path: Arc<Path>,
    unsaved: Vec<(Arc<Path>, crate::base::encoding::Decoded, Arc<str>)>,
}

pub struct Reply {
    revision: u64,
    part: Part,
}

enum Part {
    Draft(Box<Draft>),
    /// Follows the draft, since it can take much longer.
    Affected(Vec<Affected>),
}

pub struct Subject {
    pub path: Option<Arc<Path>>,
    /// While the text does not read, this is the last cascade that did.
    pub cascade: Option<Cascade>,
    pub is_unreadable: bool,
    pub report: Option<Arc<Report>>,
    /// The keys that the last edit to make a difference changed.
    pub changed: Vec<String>,
    pub affected: Vec<Affected>,
    revision: u64,
    /// The first revision for this skill.
    since: u64,
    worker: Worker<Request>,
}

impl Subject {
    pub fn new(outbox: Outbox) -> Self {
        let worker = Worker::spawn(
            move |Request {
                      revision,
                      analysis,
                      path,
                      unsaved,
                  },
                  superseded| {
                let overlaid = unsaved.iter().fold(
                    analysis.snapshot.clone(),
                    |snapshot: Snapshot, (path, base, text)| match analysis.snapshot.at(path) {
                        Some(saved) => draft::overlay(&snapshot, saved, base.encode(text)),
                        None => snapshot,
                    },
                );
                let Some(skill) = overlaid.at(&path) else {
                    return;
                };
                if !unsaved.is_empty() {
                    outbox.send(Message::Draft(Reply {
                        revision,
                        part: Part::Draft(Box::new(Draft::of(&overlaid, skill))),
                    }));
                }
                if !superseded() && skill.broken.is_none() {
                    outbox.send(Message::Draft(Reply {
                        revision,
                        part: Part::Affected(draft::affected(&analysis, &overlaid, &path)),
                    }));
                }
            },
        );
        Self {
            path: None,
            cascade: None,
            is_unreadable: false,
            report: None,
            changed: Vec::new(),
            affected: Vec::new(),
            revision: 0,
            since: 0,
            worker,
        }
    }

    /// Call when the selection, the project or any buffer has changed.
    pub fn refresh(&mut self, path: Option<Arc<Path>>, analysis: &Analysis, buffers: &Buffers) {
        self.revision += 1;
        let skill = path.as_ref().and_then(|path| analysis.snapshot.at(path));
        let is_new = self.path != path || skill.is_none();
        if is_new {
            (self.cascade, self.report, self.changed, self.affected) =
                (None, None, Vec::new(), Vec::new());
            (self.path, self.since, self.is_unreadable) = (path, self.revision, false);
        }
        let Some(skill) = skill else { return };
        let unsaved = buffers
            .unsaved()
            .filter(|buffer| analysis.snapshot.at(&buffer.path).is_some());
        let unsaved: Vec<_> = unsaved
            .map(|buffer| {
                (
                    buffer.path.clone(),
                    buffer.base.clone(),
                    buffer.text.clone(),
                )
            })
            .collect();
        if unsaved.is_empty() || is_new {
            let cascade = Cascade::resolve(&analysis.snapshot, skill);
            let report = analysis
                .report(&skill.path)
                .cloned()
                .unwrap_or_else(|| Arc::new(Report::of(&analysis.snapshot, &cascade)));
            self.take(Draft { cascade, report });
            self.since = self.revision;
        }
        self.worker.request(Request {
            revision: self.revision,
            analysis: analysis.clone(),
            path: skill.path.clone(),
            unsaved,
        });
    }

    /// A reply for another skill, or from before what is shown, is dropped.
    pub fn receive(&mut self, reply: Reply) {
        match reply.part {
            _ if reply.revision < self.since => {}
            Part::Draft(draft) => self.take(*draft),
            Part::Affected(affected) => self.affected = affected,
        }
    }

    fn take(&mut self, Draft { cascade, report }: Draft) {
        self.is_unreadable = cascade.skill().broken.is_some();
        self.report = Some(report);
        if self.is_unreadable {
            return;
        }
        if let Some(changed) = self
            .cascade
            .as_ref()
            .map(|old| cascade.differences(old))
            .filter(|changed| !changed.is_empty())
        {
            self.changed = changed;
        }
        self.cascade = Some(cascade);
    }
}
