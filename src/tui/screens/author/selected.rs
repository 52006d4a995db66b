//! The selected skill's cascade and findings, which follow unsaved edits.
//!
//! A worker analyses the edits, so typing never waits for it.

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::base::config::Environment;
use crate::base::diagnostic::Diagnostic;
use crate::base::encoding::Decoded;
use crate::ops::live::agent_view::{AgentView, AgentViewer};
use crate::ops::live::draft::{self, Affected, Draft};
use crate::ops::live::trigger_view::{TriggerView, TriggerViewer};
use crate::ops::live::{Analysis, Report};
use crate::tui::app::{Message, Outbox};
use crate::tui::editor::Buffers;
use crate::tui::worker::Worker;

/// After an edit or a save, the screen is drawn before the agents' view takes up the cores.
const AGENT_VIEW_DELAY: Duration = Duration::from_millis(20);

struct DraftRequest {
    revision: u64,
    analysis: Analysis,
    skill: Arc<Path>,
    unsaved: Vec<UnsavedSkill>,
    /// The skill has just been selected, so nothing about it is on the screen yet.
    is_new: bool,
}

struct UnsavedSkill {
    path: Arc<Path>,
    /// The saved file, whose encoding the text would be written in.
    saved: Decoded,
    text: Arc<str>,
}

/// One of the workers' answers to a request.
pub struct DraftReply {
    revision: u64,
    part: Part,
}

enum Part {
    Draft(Box<Draft>),
    /// Follows the draft, since it can take much longer.
    Affected(Vec<Affected>),
    /// Comes from a worker of its own, since it looks at all of the project's skills.
    Agents(AgentView),
    Triggers(TriggerView),
}

pub struct SelectedSkill {
    pub path: Option<Arc<Path>>,
    /// While the text does not parse, this is the last cascade that did.
    pub cascade: Option<Cascade>,
    pub is_unreadable: bool,
    pub report: Option<Arc<Report>>,
    /// The keys that the last edit to make a difference changed.
    pub changed_keys: Vec<String>,
    /// The skills that inherit from this one, and what the unsaved edits change in each.
    pub affected: Vec<Affected>,
    /// How the user's agents take it. It also follows text that does not parse.
    pub agents: AgentView,
    pub triggers: TriggerView,
    /// Counts the requests.
    revision: u64,
    /// A reply to an earlier request is about another skill, or older than what is shown.
    oldest_wanted: u64,
    draft_worker: Worker<Arc<DraftRequest>>,
    agent_worker: Worker<Arc<DraftRequest>>,
}

impl SelectedSkill {
    pub fn new(outbox: Outbox, environment: Environment) -> Self {
        let mut viewer = AgentViewer::new(environment);
        let mut trigger_viewer = TriggerViewer::default();
        let agent_outbox = outbox.clone();
        Self {
            path: None,
            cascade: None,
            is_unreadable: false,
            report: None,
            changed_keys: Vec::new(),
            affected: Vec::new(),
            agents: AgentView::default(),
            triggers: TriggerView::default(),
            revision: 0,
            oldest_wanted: 0,
            agent_worker: Worker::spawn(move |request: Arc<DraftRequest>, is_superseded| {
                if !request.is_new {
                    thread::sleep(AGENT_VIEW_DELAY);
                }
                if !is_superseded() {
                    view_as_agents(&request, &mut viewer, &agent_outbox);
                }
                if !is_superseded() {
                    view_triggers(&request, &mut trigger_viewer, &agent_outbox);
                }
            }),
            draft_worker: Worker::spawn(move |request: Arc<DraftRequest>, is_superseded| {
                analyse(&request, is_superseded, &outbox);
            }),
        }
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        match &self.report {
            Some(report) => &report.diagnostics,
            None => &[],
        }
    }

    /// Whether `path` is the skill's own file.
    pub fn is_at(&self, path: &Path) -> bool {
        self.path.as_deref() == Some(path)
    }

    pub fn has_changed(&self, key: &str) -> bool {
        self.changed_keys.iter().any(|changed| changed == key)
    }

    /// Call when the selection, the project or any buffer has changed.
    pub fn refresh(&mut self, path: Option<Arc<Path>>, analysis: &Analysis, buffers: &Buffers) {
        self.revision += 1;
        let snapshot = &analysis.snapshot;
        let Some(skill) = path.as_ref().and_then(|path| snapshot.at(path)) else {
            return self.reset(path);
        };
        let is_new = self.path != path;
        if is_new {
            self.reset(path);
        }
        let unsaved = unsaved_skills(buffers, snapshot);
        // What is saved has been checked already, so it is shown at once.
        if is_new || unsaved.is_empty() {
            let cascade = Cascade::resolve(snapshot, skill);
            let report = match analysis.report(&skill.path) {
                Some(report) => report.clone(),
                None => Arc::new(Report::of(snapshot, &cascade)),
            };
            self.show(Draft { cascade, report });
            self.oldest_wanted = self.revision;
        }
        let request = Arc::new(DraftRequest {
            revision: self.revision,
            analysis: analysis.clone(),
            skill: skill.path.clone(),
            unsaved,
            is_new,
        });
        self.draft_worker.request(request.clone());
        self.agent_worker.request(request);
    }

    pub fn receive(&mut self, reply: DraftReply) {
        if reply.revision < self.oldest_wanted {
            return;
        }
        match reply.part {
            Part::Draft(draft) => self.show(*draft),
            Part::Affected(affected) => self.affected = affected,
            Part::Agents(view) => self.agents = view,
            Part::Triggers(view) => self.triggers = view,
        }
    }

    fn reset(&mut self, path: Option<Arc<Path>>) {
        self.path = path;
        self.cascade = None;
        self.is_unreadable = false;
        self.report = None;
        self.changed_keys.clear();
        self.affected.clear();
        self.agents = AgentView::default();
        self.triggers = TriggerView::default();
        self.oldest_wanted = self.revision;
    }

    fn show(&mut self, draft: Draft) {
        self.is_unreadable = draft.cascade.skill().broken.is_some();
        self.report = Some(draft.report);
        if self.is_unreadable {
            return;
        }
        if let Some(old) = &self.cascade {
            let changed = draft.cascade.differences(old);
            if !changed.is_empty() {
                self.changed_keys = changed;
            }
        }
        self.cascade = Some(draft.cascade);
    }
}

fn unsaved_skills(buffers: &Buffers, snapshot: &Snapshot) -> Vec<UnsavedSkill> {
    buffers
        .unsaved()
        .filter(|buffer| snapshot.at(&buffer.path).is_some())
        .map(|buffer| UnsavedSkill {
            path: buffer.path.clone(),
            saved: buffer.base.clone(),
            text: buffer.text.clone(),
        })
        .collect()
}

impl DraftRequest {
    /// The project as it would be with every edit saved.
    fn edited(&self) -> Snapshot {
        let saved = &self.analysis.snapshot;
        let mut edited = saved.clone();
        for unsaved in &self.unsaved {
            if let Some(skill) = saved.at(&unsaved.path) {
                edited = draft::overlay(&edited, skill, unsaved.saved.encode(&unsaved.text));
            }
        }
        edited
    }

    fn reply(&self, part: Part, outbox: &Outbox) {
        let revision = self.revision;
        outbox.send(Message::Draft(DraftReply { revision, part }));
    }
}

fn view_as_agents(request: &DraftRequest, viewer: &mut AgentViewer, outbox: &Outbox) {
    let edited = request.edited();
    if let Some(skill) = edited.at(&request.skill) {
        request.reply(Part::Agents(viewer.view(&edited, skill)), outbox);
    }
}

fn view_triggers(request: &DraftRequest, viewer: &mut TriggerViewer, outbox: &Outbox) {
    let snapshot = &request.analysis.snapshot;
    let edited = request.edited();
    if let (Some(saved), Some(edited)) = (snapshot.at(&request.skill), edited.at(&request.skill)) {
        request.reply(Part::Triggers(viewer.view(snapshot, saved, edited)), outbox);
    }
}

fn analyse(request: &DraftRequest, is_superseded: &dyn Fn() -> bool, outbox: &Outbox) {
    let edited = request.edited();
    let Some(skill) = edited.at(&request.skill) else {
        return;
    };
    if !request.unsaved.is_empty() {
        request.reply(Part::Draft(Box::new(Draft::of(&edited, skill))), outbox);
    }
    if !is_superseded() && skill.broken.is_none() {
        let affected = draft::affected(&request.analysis, &edited, &request.skill);
        request.reply(Part::Affected(affected), outbox);
    }
}
