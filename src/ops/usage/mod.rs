//! Real use: what the logs of the user's coding agents say about each skill.
//!
//! The logs are the user's private data. Nothing is read until [`allow`] is called, and no tool or
//! job calls anything here, so none of it can reach a model.

mod counts;
mod doc;
mod follow;
mod misses;
mod report;
mod timeline;

use std::sync::Arc;

pub use counts::AgentCounts;
pub use doc::ago;
pub use follow::Follower;
pub use misses::Miss;
pub use report::{Detail, Report, Request, SkillLoad, SkillUsage};

use crate::analysis::cases::CaseFields;
use crate::analysis::project::Snapshot;
use crate::base::config::{Config, Home, abbreviate};
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::eval::usage::moment::{self, Moment};
use crate::eval::usage::{self, Key, Redactor, Store};
use crate::model::catalog;

/// The user's agents' logs, and what is kept of them.
#[derive(Clone)]
pub struct Logs {
    home: Home,
    redactor: Arc<Redactor>,
}

impl Logs {
    pub fn new(home: &Home, config: &Config) -> Self {
        let redactor = Redactor::new(home.environment, catalog::secrets(config));
        Self {
            home: home.clone(),
            redactor: Arc::new(redactor),
        }
    }

    pub fn is_allowed(&self) -> bool {
        Store::exists(&self.home)
    }

    /// What the user is to read before they say yes.
    pub fn terms(&self) -> Doc {
        let mut doc = Doc::default();
        doc.text(
            Tone::Plain,
            "Your coding agents log their conversations. skilldeck can read those logs, to show \
             which skills fire and which requests they miss.",
        );
        let sources = usage::sources(self.home.environment);
        let rows = sources
            .iter()
            .map(|it| row![Plain: doc::title(it.agent), Dim: abbreviate(&it.folder)]);
        doc.section("It reads, and never changes", rows);
        doc.heading("It keeps").text(
            Tone::Plain,
            format!(
                "Counts, in {}, and the start of each request for as long as its log exists. \
                 Nothing goes to a model or into the project, except what you pick.",
                abbreviate(&Store::folder(&self.home))
            ),
        );
        doc
    }

    pub fn allow(&self) -> Result<()> {
        Store::create(&self.home)
    }

    /// Removes the counts, and takes back the user's yes. Returns whether there was anything.
    pub fn forget(&self) -> Result<bool> {
        Store::forget(&self.home)
    }

    /// Reads what is new in the logs first.
    pub fn report(&self, snapshot: &Snapshot, request: &Request) -> Result<Report> {
        let store = self.store()?;
        let scanned = self.scan(&store)?;
        Report::of(&store, snapshot, request, scanned.problems)
    }

    pub fn moment(&self, turn: Key) -> Result<Moment> {
        moment::open(&self.store()?, turn)
    }

    /// The turn's request as a test of `skill`, with what the user said next as an assertion. Keys,
    /// home folders and e-mail addresses are taken out.
    pub fn draft_case(&self, turn: Key, skill: &str) -> Result<CaseFields> {
        let moment = self.moment(turn)?;
        let next = moment.next_request.unwrap_or_default();
        let correction = self.redactor.redact(&without_command(&next, skill));
        let correction: Vec<_> = correction.split_whitespace().collect();
        let mut case = CaseFields {
            prompt: self
                .redactor
                .redact(&without_command(&moment.request, skill)),
            ..CaseFields::default()
        };
        if !correction.is_empty() && !next.starts_with(['/', '$']) {
            case.assertions.push(correction.join(" "));
        }
        Ok(case)
    }

    fn store(&self) -> Result<Store> {
        let why = "your agents' logs are private, and are read only once you allow it: run this with --yes";
        Store::open(&self.home)?.ok_or_else(|| Kind::Usage.because(why))
    }

    fn scan(&self, store: &Store) -> Result<usage::Scanned> {
        usage::scan(
            store,
            &usage::sources(self.home.environment),
            &self.redactor,
        )
    }
}

/// A request that names the skill says nothing of whether the skill would be chosen.
fn without_command(request: &str, skill: &str) -> String {
    let request = request.trim();
    let (first, rest) = request
        .split_once(char::is_whitespace)
        .unwrap_or((request, ""));
    let command = first
        .strip_prefix(['/', '$'])
        .and_then(|it| it.rsplit(':').next());
    if command == Some(skill) {
        return rest.trim().to_owned();
    }
    request.to_owned()
}
