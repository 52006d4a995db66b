//! Whether a skill may make a call.
//!
//! A denial, its own or a caller's, always wins. Otherwise the call needs a grant: from the skill's
//! lists, from the situation or from `--allow`. With no grant the user is asked, if one is there.

mod approval;
mod command_line;
mod file_access;
mod patterns;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

pub use self::approval::Approval;
pub use self::command_line::CommandLine;
pub use self::patterns::allows_command;
use super::{FolderKind, Frame, Run, tool};
use crate::analysis::profile::tools::{self, Selector, Situation};
use crate::analysis::skill::{self, Scope, Skill};
use crate::base::failure::{Kind, Result};
use crate::base::text;

/// Something that a skill may call, perhaps only for some commands or paths.
pub struct Allowed {
    pub callee: Arc<Skill>,
    pub pattern: Option<String>,
}

/// A call that is to be checked.
struct Call<'a> {
    callee: &'a Skill,
    /// `None` if the callee has no argument that a pattern could narrow.
    subject: Option<Subject<'a>>,
}

/// What a call acts on, and so what a pattern is matched against.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Command(&'a str),
    Path(&'a str),
    /// No pattern matches this.
    Other,
}

impl<'a> Subject<'a> {
    fn of(callee: &Skill, args: &'a Value) -> Option<Self> {
        let argument = tool::subject_argument(callee)?;
        // A tool that is given no path works on the working folder.
        let text = args[argument].as_str().unwrap_or(".");
        Some(match argument {
            "command" => Self::Command(text),
            "path" => Self::Path(text),
            _ => Self::Other,
        })
    }
}

impl Frame {
    /// Permits a call and counts it against the budgets, or says why not. `callee` is `None` if no
    /// tool or skill has the name.
    pub(super) async fn admit(
        &self,
        name: &str,
        callee: Option<&Skill>,
        args: &Value,
    ) -> Result<()> {
        let caller = &self.skill().name;
        let Some(callee) = callee else {
            if self.run.run_env.mocks.contains_key(name) {
                return self.spend_call();
            }
            return Err(Kind::Denied.because(format!(
                "`{caller}` called `{name}`, which is no tool or skill here{}",
                text::did_you_mean(name, self.snapshot().names())
            )));
        };
        let call = Call {
            callee,
            subject: Subject::of(callee, args),
        };
        if let Some(denial) = self.denials.iter().find(|it| self.denies(it, &call)) {
            return Err(Kind::Denied.because(format!(
                "`{caller}` may not call {}: `{}` is denied to it or to a caller",
                callee.name, denial.written
            )));
        }
        // Reading on in a long result needs no grant, and is not counted.
        if tool::is_granted_in(Situation::Agent, callee) {
            return Ok(());
        }
        // A step can always give up, even with its budget spent.
        if tool::is_granted_in(Situation::Step, callee) && self.run.run_env.step.setbacks.is_some()
        {
            return Ok(());
        }
        // No grant would help, so nobody is asked for one.
        if self.run.run_env.step.is_read_only() && tool::is_granted_in(Situation::Writes, callee) {
            return Err(
                Kind::Denied.because("this step lists no `writes`, so it can write no file")
            );
        }

        if let Some(patterns) = self.granted_patterns(&self.allowed(), callee)
            && !self.patterns_allow(&patterns, &call)
        {
            self.seek_approval(callee, args, &patterns).await?;
        }
        self.spend_call()
    }

    /// Whether a grant covers the call, so that nobody would be asked. Denials play no part.
    pub(super) fn is_granted(&self, callee: &Skill, args: &Value) -> bool {
        let call = Call {
            callee,
            subject: Subject::of(callee, args),
        };
        self.granted_patterns(&self.allowed(), callee)
            .is_none_or(|patterns| self.patterns_allow(&patterns, &call))
    }

    /// Refuses what `file-write` would refuse.
    pub async fn admit_writing(&self, path: &str) -> Result<()> {
        const TOOL: &str = "file-write";
        let callee = tools::callee(self.snapshot(), TOOL).map(Arc::as_ref);
        self.admit(TOOL, callee, &json!({"path": path})).await?;
        self.path_to_write(path)?;
        Ok(())
    }

    /// Everything that it may call without asking, denials aside.
    pub(super) fn allowed(&self) -> Vec<Allowed> {
        let mut allowed = Vec::new();
        for grant in tools::grants(self.snapshot(), &self.cascade) {
            if let Some(callee) = grant.callee {
                let pattern = grant.pattern;
                allowed.push(Allowed { callee, pattern });
            }
        }
        for tool in self.situations().into_iter().flat_map(tools::granted_in) {
            allowed.push(Allowed {
                callee: tool.clone(),
                pattern: None,
            });
        }
        for selector in &self.run.job.allowed {
            for callee in selector.selection(self.snapshot()) {
                allowed.push(Allowed {
                    callee: callee.clone(),
                    pattern: selector.pattern.clone(),
                });
            }
        }
        allowed
    }

    /// Whether a question would get an answer, if only from a test's mock.
    pub(super) fn has_user(&self) -> bool {
        let Run { job, run_env, .. } = &*self.run;
        job.answerer.is_some() || run_env.mocks.contains_key("gateway-receive")
    }

    /// The circumstances of this run that grant tools which the skill does not list.
    fn situations(&self) -> Vec<Situation> {
        let run_env = &self.run.run_env;
        let skill = self.skill();
        let mut situations = Vec::new();
        let is_markdown = skill.kind() == skill::Kind::Markdown && skill.scope != Scope::Library;
        if is_markdown && run_env.folder_kind == FolderKind::Test {
            situations.push(Situation::Scratch);
        }
        if run_env.step.lists_writes() {
            situations.push(Situation::Writes);
        }
        if skill.kind() == skill::Kind::Markdown && run_env.step.setbacks.is_some() {
            situations.push(Situation::Step);
        }
        if self.has_user() {
            situations.push(Situation::Elicit);
        }
        if skill.compiled.as_ref().is_some_and(|module| module.fresh) {
            situations.push(Situation::Compiled);
        }
        situations
    }

    /// The patterns that calls to `callee` are held to, which are none at all if it is not granted.
    /// `None` means that it is granted for any arguments.
    pub(super) fn granted_patterns(
        &self,
        allowed: &[Allowed],
        callee: &Skill,
    ) -> Option<Vec<String>> {
        let mut patterns = Vec::new();
        for grant in allowed {
            if grant.callee.path == callee.path {
                patterns.push(self.expand_folders(grant.pattern.as_ref()?));
            }
        }
        Some(patterns)
    }

    /// Whether a denial covers this callee whatever its arguments.
    pub(super) fn is_denied(&self, callee: &Skill) -> bool {
        self.denials
            .iter()
            .any(|denial| denial.pattern.is_none() && denial.selects(callee))
    }

    /// Whether a tool that reads many files must pass over this one: it is withheld, or some
    /// reading tool is denied its path.
    pub fn is_hidden(&self, real: &Path) -> bool {
        if self.is_withheld(real) {
            return true;
        }
        self.denials.iter().any(|denial| {
            let Some(pattern) = &denial.pattern else {
                return false;
            };
            let mut reading_tools = tools::granted_in(Situation::Markdown);
            reading_tools.any(|tool| denial.selects(tool)) && self.denies_path(pattern, real)
        })
    }

    fn denies(&self, denial: &Selector, call: &Call) -> bool {
        if !denial.selects(call.callee) {
            return false;
        }
        let (Some(pattern), Some(subject)) = (&denial.pattern, call.subject) else {
            return true;
        };
        match subject {
            Subject::Command(line) => patterns::denies_command(&self.expand_folders(pattern), line),
            Subject::Path(typed) => self
                .real_path(call.callee, typed)
                .is_ok_and(|real| self.denies_path(pattern, &real)),
            Subject::Other => false,
        }
    }

    fn denies_path(&self, pattern: &str, real: &Path) -> bool {
        let pattern = self.expand_folders(pattern);
        patterns::denies_path(&pattern, real, &self.readable_folders())
    }

    fn patterns_allow(&self, granted: &[String], call: &Call) -> bool {
        if granted.is_empty() {
            return false;
        }
        match call.subject {
            None => true,
            Some(Subject::Command(line)) => patterns::allows_command(granted, line),
            Some(Subject::Path(typed)) => {
                let Ok(real) = self.real_path(call.callee, typed) else {
                    return false;
                };
                granted
                    .iter()
                    .any(|pattern| patterns::matches_path(pattern, &real, self.cwd()))
            }
            Some(Subject::Other) => false,
        }
    }

    /// The file that a tool would read or write for this path.
    fn real_path(&self, tool: &Skill, typed: &str) -> Result<PathBuf> {
        if tool.own_list("tags").contains(&"write") {
            self.path_to_write(typed)
        } else {
            self.path_to_read(typed)
        }
    }

    fn spend_call(&self) -> Result<()> {
        for budget in &self.budgets {
            budget.take_call()?;
        }
        Ok(())
    }
}
