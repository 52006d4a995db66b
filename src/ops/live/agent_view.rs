//! How each of the user's agents takes one skill, quickly enough to follow its edits.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::analysis::agents::claude_code::lifecycle::{self, AgentStep};
use crate::analysis::agents::listing::Row;
use crate::analysis::agents::{self, AgentModel, Lister, Setup, SetupOptions};
use crate::analysis::check::spec::is_portable;
use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::Plugin;
use crate::analysis::skill::Skill;
use crate::base::config::Environment;
use crate::base::doc::{Doc, Tone};
use crate::base::text::estimate_tokens;

/// The agents' own folders and settings are not all watched, so they are read again after this.
const SETUP_LIFETIME: Duration = Duration::from_secs(2);
/// Beyond this many skills, listing them all again would be most of the cost of a save.
const MANY_SKILLS: usize = 2000;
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

#[derive(Clone)]
pub struct Verdict {
    pub model: &'static AgentModel,
    pub row: Row,
    /// The row may have been made for an earlier body.
    skill: Arc<Skill>,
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
        if row.candidate.reading.is_ok() {
            doc.heading("When it is loaded")
                .text(Tone::Plain, self.skill.body().trim());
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
    last_judged: Option<Judged>,
}

struct Judged {
    skill: Arc<Skill>,
    plugin: Option<Arc<Plugin>>,
    skill_count: usize,
    verdicts: Vec<Verdict>,
}

impl Judged {
    /// `None` if more than the skill's frontmatter and the size of the listing bears on them. Among
    /// many skills, that size is all that the others add, and one of them hardly moves it.
    fn keep(snapshot: &Snapshot, skill: &Arc<Skill>, verdicts: &[Verdict]) -> Option<Self> {
        let skill_count = snapshot.skills().len();
        (skill_count > MANY_SKILLS && stands_alone(snapshot, skill)).then(|| Self {
            skill: skill.clone(),
            plugin: snapshot.plugins().of(skill).cloned(),
            skill_count,
            verdicts: verdicts.to_vec(),
        })
    }

    fn holds_for(&self, snapshot: &Snapshot, skill: &Skill) -> bool {
        let skills_gained_or_lost = self.skill_count.abs_diff(snapshot.skills().len());
        self.skill.path == skill.path
            && before_body(&self.skill) == before_body(skill)
            && self.plugin.as_ref() == snapshot.plugins().of(skill)
            && skills_gained_or_lost * 100 < self.skill_count
            && stands_alone(snapshot, skill)
    }
}

fn before_body(skill: &Skill) -> Option<&str> {
    skill.text.strip_suffix(skill.body())
}

/// With no description, an agent may take one from the body.
fn stands_alone(snapshot: &Snapshot, skill: &Skill) -> bool {
    skill.broken.is_none()
        && !skill.description.is_empty()
        && skill.name == skill.implied_name
        && snapshot.namesakes(&skill.name).len() == 1
        && !snapshot.has(&skill.folder().join(agents::POLICY_FILE))
}

impl AgentViewer {
    pub fn new(environment: Environment) -> Self {
        Self {
            environment,
            listers: Vec::new(),
            last_read: None,
            last_judged: None,
        }
    }

    pub fn view(&mut self, snapshot: &Snapshot, skill: &Arc<Skill>) -> AgentView {
        if !is_portable(skill) || skill.role.is_some() {
            return AgentView::default();
        }
        let mut verdicts = match &self.last_judged {
            Some(last) if last.holds_for(snapshot, skill) => last.verdicts.clone(),
            _ => self.judge(snapshot, skill),
        };
        for verdict in &mut verdicts {
            verdict.skill = skill.clone();
        }
        AgentView {
            cost: ContextCost::of(snapshot, skill, &verdicts),
            verdicts,
            steps: lifecycle::steps(snapshot, skill),
        }
    }

    fn judge(&mut self, snapshot: &Snapshot, skill: &Arc<Skill>) -> Vec<Verdict> {
        self.refresh_setups(snapshot);
        let mut verdicts = Vec::new();
        for lister in &mut self.listers {
            verdicts.extend(lister.judge(snapshot, skill).map(|row| Verdict {
                model: lister.setup.model,
                row,
                skill: skill.clone(),
            }));
        }
        self.last_judged = Judged::keep(snapshot, skill, &verdicts);
        verdicts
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::agents::listing::State;
    use crate::base::testing::skill;

    /// How the first agent takes `z/own/SKILL.md`, beside many other skills and these files.
    fn verdict(viewer: &mut AgentViewer, files: &[(&str, &str)]) -> Verdict {
        let mut all: Vec<_> = (0..=MANY_SKILLS)
            .map(|number| {
                (
                    format!("s{number}/SKILL.md"),
                    skill(&format!("s{number}"), ""),
                )
            })
            .collect();
        all.extend(files.iter().map(|&(path, text)| (path.into(), text.into())));
        let snapshot = Snapshot::of(&all);
        let own = snapshot.at(Path::new("z/own/SKILL.md")).unwrap();
        viewer.view(&snapshot, own).verdicts.remove(0)
    }

    #[test]
    fn among_many_skills_a_verdict_outlasts_only_what_does_not_bear_on_it() {
        let viewer = &mut AgentViewer::new(Environment::Empty);
        let path = "z/own/SKILL.md";
        let text = skill("own", "");
        let first = verdict(viewer, &[(path, &text)]);
        assert!(first.row.state.is_offered());

        let longer = verdict(viewer, &[(path, &format!("{text}More."))]);
        assert!(Arc::ptr_eq(&longer.row.candidate, &first.row.candidate));
        assert!(longer.skill.body().ends_with("More."));

        let beside_namesake = verdict(viewer, &[(path, &text), ("a/own/SKILL.md", &text)]);
        assert_eq!(beside_namesake.row.state, State::Shadowed);

        verdict(viewer, &[(path, &text)]);
        let manual = text.replace("metadata", "disable-model-invocation: true\nmetadata");
        assert_eq!(verdict(viewer, &[(path, &manual)]).row.state, State::Manual);
    }
}
