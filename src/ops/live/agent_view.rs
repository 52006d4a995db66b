//! How each of the user's agents takes one skill, quickly enough to follow its edits.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::analysis::agents::claude_code::lifecycle::{self, AgentStep};
use crate::analysis::agents::listing::Row;
use crate::analysis::agents::{self, AgentModel, Lister, Setup, SetupOptions};
use crate::analysis::check::spec::is_portable;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config::Environment;
use crate::base::doc::{Doc, Tone};
use crate::base::text::estimate_tokens;

/// The agents' own folders and settings are not all watched, so they are read again after this.
const SETUP_LIFETIME: Duration = Duration::from_secs(2);
/// What a model reads as text. Scripts are run, and assets are copied.
const TEXT_EXTENSIONS: [&str; 3] = ["md", "mdx", "txt"];
pub const BYTES_PER_TOKEN: u64 = 4;

pub fn is_read_as_text(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    TEXT_EXTENSIONS.iter().any(|known| extension == *known)
}

/// Empty for a skill in a form that only skilldeck reads.
#[derive(Default)]
pub struct AgentView {
    pub verdicts: Vec<Verdict>,
    pub cost: ContextCost,
    /// What Claude Code runs around it.
    pub steps: Vec<AgentStep>,
}

pub struct Verdict {
    pub model: &'static AgentModel,
    pub row: Row,
}

/// In estimated tokens.
#[derive(Default)]
pub struct ContextCost {
    /// The largest of its entries in the agents' listings, which is paid in every request.
    pub listed: usize,
    pub body: usize,
    /// The text files in its folder, which are read on demand.
    pub files: usize,
    pub file_count: usize,
}

impl Verdict {
    /// What the user types to load the skill, if there is a way.
    pub fn invocation(&self) -> Option<String> {
        let reading = self.row.candidate.reading.as_ref().ok()?;
        if reading.is_hidden_from_user || self.row.state > agents::listing::State::Conditional {
            return None;
        }
        Some(format!("{}{}", self.model.prefix?, self.row.name()))
    }

    /// What the agent's model is sent of the skill.
    pub fn sent(&self) -> Doc {
        let row = &self.row;
        let mut doc = Doc::default();
        doc.heading("In every request");
        if row.state.is_offered() {
            doc.text(Tone::Plain, (self.model.entry)(row));
        } else {
            doc.text(Tone::Dim, "Nothing.");
        }
        let why = row.explanation();
        if !why.is_empty() {
            doc.heading("Why")
                .text(row.tone(), format!("{}: {why}", row.state.words()));
        }
        if let (Ok(_), Some(skill)) = (&row.candidate.reading, &row.candidate.skill) {
            doc.heading("When it is loaded")
                .text(Tone::Plain, skill.body().trim());
        }
        let supposed = if row.candidate.is_installed {
            ""
        } else {
            "As if it were installed. "
        };
        doc.row(Vec::new());
        doc.text(
            Tone::Dim,
            format!("{supposed}This is {}.", self.model.evidence()),
        );
        doc
    }
}

pub struct AgentViewer {
    environment: Environment,
    listers: Vec<Lister>,
    /// When the setups were read, and how many skills the project had then.
    last_read: Option<(Instant, usize)>,
}

impl AgentViewer {
    pub fn new(environment: Environment) -> Self {
        Self {
            environment,
            listers: Vec::new(),
            last_read: None,
        }
    }

    pub fn view(&mut self, snapshot: &Snapshot, skill: &Arc<Skill>) -> AgentView {
        if !is_portable(skill) || skill.role.is_some() {
            return AgentView::default();
        }
        self.refresh_setups(snapshot);
        let mut verdicts = Vec::new();
        for lister in &mut self.listers {
            let model = lister.setup.model;
            verdicts.extend(
                lister
                    .judge(snapshot, skill)
                    .map(|row| Verdict { model, row }),
            );
        }
        AgentView {
            cost: ContextCost::of(snapshot, skill, &verdicts),
            verdicts,
            steps: lifecycle::steps(snapshot, skill),
        }
    }

    fn refresh_setups(&mut self, snapshot: &Snapshot) {
        let skill_count = snapshot.skills().len();
        let is_fresh =
            |(at, count): (Instant, usize)| at.elapsed() < SETUP_LIFETIME && count == skill_count;
        if self.last_read.is_some_and(is_fresh) {
            return;
        }
        let options = SetupOptions {
            environment: self.environment,
            includes_user: true,
            context: None,
        };
        let mut old = std::mem::take(&mut self.listers);
        for model in agents::in_use(snapshot.root(), self.environment) {
            let setup = Setup::read(model, snapshot, options);
            // A lister that is kept has no need to read the project's skills again.
            match old
                .iter()
                .position(|it| it.setup.model.agent == model.agent)
            {
                Some(index) => self.listers.push_mut(old.swap_remove(index)).setup = setup,
                None => self.listers.push(Lister::new(setup)),
            }
        }
        self.last_read = Some((Instant::now(), skill_count));
    }
}

impl ContextCost {
    fn of(snapshot: &Snapshot, skill: &Skill, verdicts: &[Verdict]) -> Self {
        let offered = verdicts.iter().filter(|it| it.row.state.is_offered());
        let entries = offered.map(|it| estimate_tokens(&(it.model.entry)(&it.row)));
        let mut cost = Self {
            listed: entries.max().unwrap_or(0),
            body: estimate_tokens(skill.body()),
            ..Self::default()
        };
        for file in snapshot.files_of(skill) {
            let is_test = file.starts_with(skill.folder().join("evals"));
            if is_read_as_text(&file)
                && !is_test
                && let Ok(metadata) = snapshot.root().join(&file).metadata()
            {
                cost.files += metadata.len().div_ceil(BYTES_PER_TOKEN) as usize;
                cost.file_count += 1;
            }
        }
        cost
    }
}
