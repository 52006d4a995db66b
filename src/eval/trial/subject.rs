//! The skill under test, and how a case is put to it.

use std::borrow::Borrow;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case};
use crate::analysis::check::catalogue;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::disk::RealPath;
use crate::base::schema;
use crate::eval::plain_agent::{self, ListedSkill};

#[derive(Clone)]
pub struct TestSubject {
    pub snapshot: Snapshot,
    pub skill: Arc<Skill>,
    /// False to have a plain agent do the skill's cases without it, for comparison.
    pub is_present: bool,
}

impl TestSubject {
    pub fn new(snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        Self {
            snapshot: snapshot.clone(),
            skill: skill.clone(),
            is_present: true,
        }
    }

    /// The skills that the model gets for this case. A plugin's case offers all of the plugin's,
    /// and a negative case all that a user of the skill would have.
    pub fn offered_skills(&self, case: &Case) -> Vec<Arc<Skill>> {
        if !self.is_present {
            return Vec::new();
        }
        let Some(plugin) = &case.plugin else {
            if case.offers_catalogue {
                let listed = catalogue::listed_with(&self.snapshot, &self.skill);
                return listed.into_iter().cloned().collect();
            }
            return vec![self.skill.clone()];
        };
        let fixtures = plugin.root.join("evals");
        self.snapshot
            .skills_within(&plugin.root)
            .filter(|skill| skill.is_listed() && !skill.path.starts_with(&fixtures))
            .cloned()
            .collect()
    }

    /// Whether the run is sure to call a model.
    pub(super) fn needs_model(&self, case: &Case) -> bool {
        let is_prose = self.skill.kind() == Kind::Markdown && self.skill.compiled.is_none();
        is_prose || !self.is_present || case.lets_model_choose()
    }

    /// What a plain agent is told of those skills.
    pub(super) fn listing(&self, case: &Case) -> Vec<ListedSkill> {
        let describe = match case.plugin {
            Some(_) => ListedSkill::of,
            None => ListedSkill::with_occasion,
        };
        let skills = self.offered_skills(case);
        skills.iter().map(|skill| describe(skill)).collect()
    }

    pub(super) fn plain_agents_args(&self, case: &Case) -> Value {
        let note = case
            .plugin
            .as_ref()
            .and_then(|it| it.system_note.as_deref());
        plain_agent::args(&self.listing(case), note)
    }

    /// A plain agent that stands in for the skill must give the same kind of result.
    pub(super) fn plain_agents_contract(&self, case: &Case) -> Option<Value> {
        if case.lets_model_choose() {
            return None;
        }
        result_schema(&self.snapshot, &self.skill)
    }

    /// What the model is given besides its instructions and the request. A recording matches only
    /// while this stays the same.
    pub(super) fn setting(&self, case: &Case) -> String {
        let mocked: Vec<_> = case.mocks.keys().collect();
        let mut setting = json!([mocked, case.user.is_some()]).to_string();
        if !self.is_present || case.lets_model_choose() {
            let tools = case.plugin.as_ref().map(|plugin| &plugin.allowed_tools);
            let agent = json!([
                self.plain_agents_args(case),
                self.plain_agents_contract(case),
                tools
            ]);
            setting += &agent.to_string();
        }
        setting
    }

    /// The case as a request in words, for an agent that takes no arguments.
    pub fn request(&self, case: &Case) -> String {
        // Without a prompt, only the skill's description says what the task is.
        let mut request = case
            .prompt
            .as_ref()
            .unwrap_or(&self.skill.description)
            .clone();
        if !case.args.is_null() {
            request += &format!("\n\nArguments: {}", case.args);
        }
        request + &files_paragraph(case)
    }

    /// The files that would tell a run how it is judged. Only a run with the skill could reach
    /// them, and reading them would pass for a gain from the skill.
    pub(super) fn withheld_files(&self, case: &Case) -> Vec<PathBuf> {
        let mut paths = Vec::from(cases::TEST_FILES.map(|name| cases::file(&self.skill, name)));
        paths.push(case.path.to_path_buf());
        paths.extend_from_slice(&case.other_sources);
        if case.plugin.is_some() {
            paths.push(case.path.with_file_name("case.yaml"));
        }
        paths.push(".skilldeck".into());
        let root = self.snapshot.root();
        paths
            .iter()
            .filter_map(|path| root.join(path).real_path().ok())
            .collect()
    }
}

pub(super) fn result_schema(snapshot: &Snapshot, skill: &Arc<Skill>) -> Option<Value> {
    schema::of_result(&Cascade::resolve(snapshot, skill).metadata().into())
}

/// A paragraph to append to a request, which names the case's files. It is empty if there are none.
pub fn files_paragraph(case: &Case) -> String {
    let inline_names = case.inline_files.iter().map(|file| &file.path);
    let copied_names = case.copies.iter().map(|copy| &copy.to);
    let names: Vec<_> = case
        .files
        .iter()
        .chain(copied_names.filter(|name| *name != "."))
        .chain(inline_names)
        .map(|name| name.trim_start_matches("../"))
        .collect();
    paragraph_naming(&names)
}

/// How a request tells of the files in its working folder. It is empty if there are none.
pub fn paragraph_naming(files: &[impl Borrow<str>]) -> String {
    if files.is_empty() {
        return String::new();
    }
    format!("\n\nFiles in the working folder: {}", files.join(", "))
}
