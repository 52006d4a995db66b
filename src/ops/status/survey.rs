//! Keeps the parts of a [`Status`] current in the background, each at the least cost.
//!
//! Each part has a thread, so that a long audit never holds up the marks of a save.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::Duration;
use std::{iter, mem, thread};

use tokio::runtime::Handle;

use super::{AuditSummary, Audits, FullListing, Status, Suites};
use super::{causes_of, changes_since, full_listings, outdated, own_skills};
use crate::analysis::check::causes::Cause;
use crate::analysis::project::{Snapshot, settings};
use crate::analysis::skill::{Scope, Skill};
use crate::ops::changes::{ChangeSet, CommitWatcher, HEAD};
use crate::ops::live::{Analysis, Update};
use crate::runtime::Job;
use crate::supply::install::Outdated;

/// After a save, the screen is drawn before these threads take up the cores.
const DELAY: Duration = Duration::from_millis(20);
/// Between this many skills, an audit looks for newer changes.
const AUDIT_BATCH: usize = 16;

pub enum Part {
    Causes(Vec<Arc<Cause>>),
    Suites(Suites),
    Audits(AuditSummary),
    Changes(Result<ChangeSet, String>),
    Outdated(Vec<Arc<Outdated>>),
    FullListings(Vec<FullListing>),
}

impl Status {
    pub fn set(&mut self, part: Part) {
        match part {
            Part::Causes(causes) => self.causes = Some(causes),
            Part::Suites(suites) => self.suites = Some(suites),
            Part::Audits(audits) => self.audits = Some(Arc::new(audits)),
            Part::Changes(changes) => self.changes = Some(changes),
            Part::Outdated(copies) => self.outdated = copies,
            Part::FullListings(listings) => self.full_listings = listings.into(),
        }
    }
}

/// What has happened since a thread last looked.
#[derive(Clone, Default)]
struct News {
    analysis: Option<Analysis>,
    changed: BTreeSet<PathBuf>,
    /// Anything may have changed.
    is_everything: bool,
    /// The user has chosen another revision to compare with.
    revision: Option<String>,
    may_have_new_head: bool,
}

impl News {
    fn add(&mut self, mut later: Self) {
        self.analysis = later.analysis.or(self.analysis.take());
        self.changed.append(&mut later.changed);
        self.is_everything |= later.is_everything;
        self.revision = later.revision.or(self.revision.take());
        self.may_have_new_head |= later.may_have_new_head;
    }
}

type Publish = Arc<dyn Fn(Part) + Send + Sync>;

/// Dropping it ends the threads.
pub struct Survey {
    findings: Sender<News>,
    changes: Sender<News>,
    audits: Sender<News>,
    _commits: Option<CommitWatcher>,
}

impl Survey {
    /// `job` needs no model. It must be called inside a Tokio runtime.
    pub fn start(root: &Path, job: Job, publish: impl Fn(Part) + Send + Sync + 'static) -> Self {
        let publish: Publish = Arc::new(publish);
        let runtime = Handle::current();
        let changes = spawn(&publish, follow_changes);
        let on_commit = changes.clone();
        Self {
            findings: spawn(&publish, follow_findings),
            audits: spawn(&publish, move |inbox, publish| {
                follow_audits(inbox, publish, &job, &runtime);
            }),
            changes,
            _commits: CommitWatcher::start(root, move || {
                let _ = on_commit.send(News {
                    may_have_new_head: true,
                    ..News::default()
                });
            }),
        }
    }

    pub fn project_changed(&self, update: &Update) {
        let news = News {
            analysis: Some(update.analysis.clone()),
            changed: update.changes.paths().into_iter().collect(),
            is_everything: update.revision == 0 || update.changes.is_full_scan,
            ..News::default()
        };
        for thread in [&self.findings, &self.changes, &self.audits] {
            let _ = thread.send(news.clone());
        }
    }

    /// Call once these skills' verdicts have been saved.
    pub fn tested(&self, skills: impl Iterator<Item = PathBuf>) {
        let _ = self.findings.send(News {
            changed: skills.collect(),
            ..News::default()
        });
    }

    pub fn compare_with(&self, revision: String) {
        let _ = self.changes.send(News {
            revision: Some(revision),
            ..News::default()
        });
    }
}

fn spawn(publish: &Publish, work: impl FnOnce(Inbox, Publish) + Send + 'static) -> Sender<News> {
    let (sender, receiver) = mpsc::channel();
    let inbox = Inbox {
        receiver,
        analysis: None,
    };
    let publish = publish.clone();
    thread::spawn(move || work(inbox, publish));
    sender
}

struct Inbox {
    receiver: Receiver<News>,
    /// The latest that has come.
    analysis: Option<Analysis>,
}

impl Inbox {
    /// `None` once the survey is dropped.
    fn wait(&mut self) -> Option<(Analysis, News)> {
        let mut news = self.receiver.recv().ok()?;
        if self.analysis.is_some() {
            thread::sleep(DELAY);
        }
        while self.analysis.is_none() && news.analysis.is_none() {
            news.add(self.receiver.recv().ok()?);
        }
        self.gather(news)
    }

    /// The same without waiting, so the news may be empty.
    fn poll(&mut self) -> Option<(Analysis, News)> {
        self.gather(News::default())
    }

    fn gather(&mut self, mut news: News) -> Option<(Analysis, News)> {
        loop {
            match self.receiver.try_recv() {
                Ok(later) => news.add(later),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return None,
            }
        }
        self.analysis = news.analysis.take().or(self.analysis.take());
        Some((self.analysis.clone()?, news))
    }
}

fn follow_findings(mut inbox: Inbox, publish: Publish) {
    let mut grouped: Option<Analysis> = None;
    let mut suites = Suites::default();
    while let Some((analysis, news)) = inbox.wait() {
        if !grouped.is_some_and(|old| old.has_same_problems(&analysis)) {
            publish(Part::Causes(causes_of(&analysis)));
        }
        let snapshot = &analysis.snapshot;
        if news.is_everything {
            suites = Suites::as_last_run(snapshot);
            publish(Part::Suites(suites.clone()));
        } else if suites.update(snapshot, &Vec::from_iter(news.changed)) {
            publish(Part::Suites(suites.clone()));
        }
        grouped = Some(analysis);
    }
}

fn follow_changes(mut inbox: Inbox, publish: Publish) {
    let mut revision = HEAD.to_owned();
    let mut known: Option<ChangeSet> = None;
    while let Some((analysis, mut news)) = inbox.wait() {
        let snapshot = &analysis.snapshot;
        let is_outdated = |set: &ChangeSet| set.is_outdated(snapshot.root());
        let has_new_head = news.may_have_new_head && known.as_ref().is_none_or(is_outdated);
        let must_read = news.is_everything || news.revision.is_some() || has_new_head;
        revision = news.revision.take().unwrap_or(revision);
        let touched: Vec<_> = news.changed.iter().map(|path| &**path).collect();
        let changes = match known.take() {
            _ if must_read => changes_since(snapshot, &revision),
            Some(mut set) => match set.update(snapshot, &touched) {
                Ok(()) => Ok(set),
                Err(failure) => Err(failure.message),
            },
            None => continue,
        };
        known = changes.clone().ok();
        publish(Part::Changes(changes));
    }
}

fn follow_audits(mut inbox: Inbox, publish: Publish, job: &Job, runtime: &Handle) {
    // With one thread, an audit of the whole project leaves the other cores to the user.
    let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(1).build() else {
        return;
    };
    let mut audits = Audits::default();
    let mut copies = Vec::new();
    let mut listings = Vec::new();
    let mut waiting = BTreeSet::<Arc<Path>>::new();
    let mut has_news = false;
    let mut next = inbox.wait();
    while let Some((analysis, news)) = next {
        let snapshot = &analysis.snapshot;
        let touched = touched_skills(snapshot, &news);
        waiting.extend(touched.iter().map(|skill| skill.path.clone()));
        if !touched.is_empty() && refresh_outdated(&mut copies, &touched, snapshot, job, runtime) {
            publish(Part::Outdated(copies.clone()));
        }
        if news.is_everything {
            audits = Audits::default();
            has_news = true;
        }
        for gone in news.changed.iter().filter(|it| snapshot.at(it).is_none()) {
            has_news |= audits.forget(gone);
        }
        let batch = iter::from_fn(|| waiting.pop_first()).take(AUDIT_BATCH);
        let batch: Vec<_> = batch.filter_map(|path| snapshot.at(&path)).collect();
        has_news |= pool.install(|| audits.audit(snapshot, &batch));
        if !waiting.is_empty() {
            next = inbox.poll();
            continue;
        }
        let now_full = pool.install(|| full_listings::find(snapshot, job.home.environment));
        if now_full != listings {
            listings = now_full;
            publish(Part::FullListings(listings.clone()));
        }
        if mem::take(&mut has_news) {
            publish(Part::Audits(audits.summary(snapshot)));
        }
        next = inbox.wait();
    }
}

fn touched_skills<'a>(snapshot: &'a Snapshot, news: &News) -> Vec<&'a Arc<Skill>> {
    if news.is_everything || news.changed.contains(Path::new(settings::FILE)) {
        return own_skills(snapshot).collect();
    }
    let owners = news.changed.iter().filter_map(|it| snapshot.skill_of(it));
    owners.filter(|skill| skill.scope != Scope::User).collect()
}

/// A source and its copies have one name. Returns whether the list may have changed.
fn refresh_outdated(
    copies: &mut Vec<Arc<Outdated>>,
    touched: &[&Arc<Skill>],
    snapshot: &Snapshot,
    job: &Job,
    runtime: &Handle,
) -> bool {
    let names: HashSet<_> = touched.iter().map(|skill| &skill.name).collect();
    let had_any = !copies.is_empty();
    copies.retain(|it| !names.contains(&it.source.name) && snapshot.at(&it.source.path).is_some());
    copies.extend(runtime.block_on(outdated(job, snapshot, |it| names.contains(&it.name))));
    had_any || !copies.is_empty()
}
