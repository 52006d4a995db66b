//! One skill's findings, and what they depend on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::analysis::cascade::Cascade;
use crate::analysis::check::{self, Inputs, ReadFile};
use crate::analysis::profile::tools::ToolList;
use crate::analysis::project::{Snapshot, library};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::eval::{self, Status, TestResult};

/// A skill's state at a glance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    #[default]
    Fine,
    Warning,
    Error,
}

impl Health {
    fn of(diagnostics: &[Diagnostic], tests: &[TestResult]) -> Self {
        // Ignoring the finding does not make the skill load.
        if tests.iter().any(|test| test.status == Status::Fail) {
            return Self::Error;
        }
        match diagnostics.iter().map(|found| found.severity).max() {
            Some(Severity::Error) => Self::Error,
            Some(Severity::Warning) => Self::Warning,
            Some(Severity::Info) | None => Self::Fine,
        }
    }
}

/// The hash of a skill's name, or of a file's path or name, that a report depends on. The skill or
/// file need not exist, since creating it would change the report too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Dependency(u64);

impl Dependency {
    pub fn on(name_or_path: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        name_or_path.hash(&mut hasher);
        Self(hasher.finish())
    }

    /// On every file of this name, wherever it lies.
    pub fn on_file_name(name: &Path) -> Self {
        Self::on(("any folder", name))
    }
}

/// A skill's findings, and the results of the tests that run nothing.
#[derive(Debug, PartialEq)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    pub tests: Vec<TestResult>,
    pub health: Health,
    pub(super) dependencies: Vec<Dependency>,
    pub(super) read_files: Vec<ReadFile>,
}

impl Report {
    pub fn of(snapshot: &Snapshot, cascade: &Cascade) -> Self {
        let checked = check::skill(snapshot, cascade);
        let tests = eval::static_tiers(cascade.skill(), checked.unresolved.as_ref());
        Self {
            health: Health::of(&checked.diagnostics, &tests),
            diagnostics: checked.diagnostics,
            tests,
            dependencies: dependencies(cascade, &checked.inputs),
            read_files: checked.inputs.read,
        }
    }

    /// Whether it says that some name is unknown, perhaps with a guess at what was meant.
    pub(super) fn has_unknown_name(&self) -> bool {
        let mut rules = self.diagnostics.iter().map(|found| found.rule);
        rules.any(|rule| rule.name.starts_with("unknown-"))
    }
}

fn dependencies(cascade: &Cascade, inputs: &Inputs) -> Vec<Dependency> {
    let skill = cascade.skill();
    let required_tools = ToolList::Required.own_entries(skill);
    // Any key may be the name of a middleware, and the skill's own name may have a namesake.
    let keys = cascade.values.keys();
    let names = keys
        .chain(&cascade.base_names)
        .chain(&required_tools)
        .chain(&inputs.skill_names)
        .chain([&skill.name]);
    let mut dependencies: Vec<_> = names
        .filter(|name| library::sealed(name).is_none())
        .map(Dependency::on)
        .collect();
    dependencies.extend(inputs.paths.iter().map(Dependency::on));
    for name in &inputs.file_names {
        dependencies.push(Dependency::on_file_name(name));
    }
    dependencies.sort_unstable();
    dependencies.dedup();
    dependencies
}
