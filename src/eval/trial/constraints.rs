//! Checks a case's constraints against what its run did.

use std::iter;

use serde_json::{Value, json};

use super::claude_form::ClaudeForm;
use super::execute::Execution;
use super::file_text::{binary_type, text_of};
use super::outcome::{Grade, OutputFile, ToolUse};
use super::values::{self, Observation, matches};
use super::workspace::Workspace;
use crate::analysis::cases::{
    Bounds, CallFilter, Case, Constraint, Expectation, Resource, Subject,
};
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::base::encoding::decode_lossy;
use crate::base::schema;
use crate::base::text::{count, did_you_mean, excerpt, json_in};
use crate::eval::Status;
use crate::eval::plain_agent::SKILL_LOAD;

/// All that a constraint can look at.
pub struct Evidence<'a> {
    pub snapshot: &'a Snapshot,
    pub case: &'a Case,
    pub execution: &'a Execution,
    pub workspace: &'a Workspace,
}

impl Evidence<'_> {
    /// A constraint that is written wrongly fails. One that this machine cannot check is an error.
    pub async fn check(&self, constraint: &Constraint) -> Grade {
        let observation = match constraint {
            Constraint::Described(_, inner) => return Box::pin(self.check(inner)).await,
            Constraint::Command(command) => return self.command(command).await,
            Constraint::Within(resource, max) => return self.within(*resource, *max),
            Constraint::Unreadable(why) => Err(why.clone()),
            Constraint::Throws(expected) => Ok(self.throws(expected)),
            Constraint::Called(filter, bounds) => self.called(filter, *bounds),
            Constraint::Order(filters) => self.called_in_order(filters),
            Constraint::CallsFit { tool, schema } => Ok(self.calls_fit(tool, schema)),
            Constraint::Loads(skills) => Ok(
                self.loads(|loaded| skills.iter().any(|skill| loaded.contains(&skill.as_str())))
            ),
            Constraint::DoesNotLoad(skill) => {
                Ok(self.loads(|loaded| !loaded.contains(&skill.as_str())))
            }
            Constraint::Holds(subject, expectation) => {
                let values = self.look_up(subject, expectation);
                values.and_then(|values| values::meet(&values, expectation))
            }
        };
        match observation {
            Ok(Observation { holds: true, found }) => Grade::new(Status::Pass, found),
            Ok(Observation { found, .. }) => Grade::new(Status::Fail, found),
            Err(why) => Grade::new(Status::Fail, why),
        }
    }

    fn calls(&self) -> &[ToolUse] {
        &self.execution.log.calls
    }

    fn claude_form(&self) -> ClaudeForm<'_> {
        ClaudeForm {
            snapshot: self.snapshot,
            folder: self.workspace.path(),
        }
    }

    async fn command(&self, command: &str) -> Grade {
        let result = self.execution.outcome.as_ref().unwrap_or(&Value::Null);
        match self.workspace.run_check(command, result).await {
            Ok(ran) if ran.exit_code == 0 => Grade::new(Status::Pass, excerpt(&ran.stdout, 200)),
            Ok(ran) => {
                let output = excerpt(&format!("{} {}", ran.stdout, ran.stderr), 400);
                Grade::new(Status::Fail, format!("exit {}: {output}", ran.exit_code))
            }
            Err(failure) => Grade::new(Status::Error, failure.message),
        }
    }

    fn within(&self, resource: Resource, max: u64) -> Grade {
        let used = match (resource, self.execution.turns) {
            (Resource::Tokens, _) => self.execution.cost.usage.tokens(),
            (Resource::ToolCalls, _) => self.calls().len() as u64,
            (Resource::Turns, Some(turns)) => turns as u64,
            (Resource::Turns, None) => {
                return Grade::new(
                    Status::Error,
                    "a harness does not say how many turns it took",
                );
            }
        };
        let status = if used <= max {
            Status::Pass
        } else {
            Status::Fail
        };
        Grade::new(status, format!("got {used}"))
    }

    /// `expected` is a kind of failure, or a part of its message.
    fn throws(&self, expected: &str) -> Observation {
        match &self.execution.outcome {
            Ok(_) => Observation::new(false, "it succeeded"),
            Err(failure) => Observation::new(
                json!(failure.kind) == *expected || failure.message.contains(expected),
                &failure.message,
            ),
        }
    }

    /// The positions of the calls. A pattern may name arguments as skilldeck or Claude Code does.
    fn select(&self, filter: &CallFilter) -> Result<Vec<usize>, String> {
        let tool = self.known_tool(&filter.tool)?;
        let mut positions = Vec::new();
        for (position, call) in self.calls().iter().enumerate() {
            let fits = |pattern| {
                Ok::<_, String>(
                    matches(pattern, &call.args.to_string())?
                        || matches(pattern, &self.claude_form().input(call).to_string())?,
                )
            };
            if call.name == tool && filter.with.as_deref().map_or(Ok(true), fits)? {
                positions.push(position);
            }
        }
        Ok(positions)
    }

    /// A refused call counts against `max`, and does not count towards `min`.
    fn called(&self, filter: &CallFilter, bounds: Bounds) -> Result<Observation, String> {
        let tried = self.select(filter)?;
        let refused = tried
            .iter()
            .filter(|at| self.calls()[**at].was_refused)
            .count();
        let mut found = count(tried.len(), "call");
        if refused > 0 {
            found += &format!(", {refused} of them refused");
        }
        let holds = (tried.len() - refused) as u64 >= bounds.min
            && bounds.max.is_none_or(|max| tried.len() as u64 <= max);
        Ok(Observation::new(holds, found))
    }

    /// Each was called, and their first calls came in this order.
    fn called_in_order(&self, filters: &[CallFilter]) -> Result<Observation, String> {
        let mut first_calls = Vec::new();
        for filter in filters {
            first_calls.push(self.select(filter)?.first().copied());
        }
        let names: Vec<_> = self.calls().iter().map(|call| call.name.as_str()).collect();
        Ok(Observation::new(
            first_calls.iter().all(Option::is_some) && first_calls.is_sorted_by(|a, b| a < b),
            format!("the calls were [{}]", excerpt(&names.join(", "), 200)),
        ))
    }

    fn calls_fit(&self, tool: &str, schema: &Value) -> Observation {
        let calls = self.calls().iter().filter(|call| call.name == tool);
        let mut violations = calls.flat_map(|call| schema::violations(schema, &call.args));
        match violations.next() {
            Some(violation) => Observation::new(false, violation),
            None => Observation::new(true, ""),
        }
    }

    fn loads(&self, is_right: impl Fn(&[&str]) -> bool) -> Observation {
        let loads = self.calls().iter().filter(|call| call.name == SKILL_LOAD);
        let names = loads.filter_map(|call| call.args["skill"].as_str()?.rsplit(':').next());
        let loaded: Vec<_> = names.collect();
        let found = match &loaded[..] {
            [] => "no skill was loaded".to_owned(),
            names => format!("the model loaded {}", names.join(", ")),
        };
        Observation::new(is_right(&loaded), found)
    }

    /// Refuses a misspelt name, which would make `not_called` a check that cannot fail.
    fn known_tool<'n>(&self, name: &'n str) -> Result<&'n str, String> {
        let near_builtin: Option<&str> = tools::suggest_builtin(name);
        // An MCP server's tool, or one of another agent's own.
        let is_foreign = name.contains("__")
            || (name.starts_with(char::is_uppercase)
                && !name.contains('(')
                && near_builtin.is_none());
        if self.snapshot.named(name).is_some() && tools::builtin(name).is_none() {
            return Ok(name);
        }
        let own_name = tools::own_name(name);
        if tools::builtin(own_name).is_some() || self.case.mocks.contains_key(name) || is_foreign {
            return Ok(own_name);
        }
        let hint = did_you_mean(name, self.snapshot.names().chain(near_builtin));
        Err(format!("`{name}` is no tool or skill here{hint}"))
    }

    /// The values that the subject stands for: none if it is absent, and several for a glob.
    fn look_up(&self, subject: &Subject, expectation: &Expectation) -> Result<Vec<Value>, String> {
        let Execution {
            log, conversation, ..
        } = self.execution;
        let text = match subject {
            Subject::Result(pointer) => {
                let is_search = pointer.is_empty() && values::is_search(expectation);
                if !is_search || conversation.is_empty() {
                    return Ok(self.result_at(pointer).into_iter().collect());
                }
                // Each answer alone, for a pattern's anchors, and all as one, for a list.
                let answers: Vec<_> = conversation.iter().map(|it| it.answer.as_str()).collect();
                let whole = answers.join("\n\n");
                let texts = iter::once(&*whole).chain(answers);
                return Ok(texts.map(Value::from).collect());
            }
            Subject::File(pattern) => {
                return file_texts(&self.workspace.files_fitting(pattern), expectation);
            }
            Subject::NewFile(pattern) => {
                let mut files = self.workspace.files_fitting(pattern);
                files.retain(|file| self.workspace.is_new(&file.name));
                return file_texts(&files, expectation);
            }
            Subject::Folder(path) => {
                let names = self.workspace.names_in_folder(path);
                return Ok(names.into_iter().map(Value::from).collect());
            }
            Subject::NewFileNames => {
                let mut files = self.workspace.produced_files();
                files.retain(|file| self.workspace.is_new(&file.name));
                files.into_iter().map(|file| file.name + "\n").collect()
            }
            Subject::Calls => {
                let calls = log.calls.iter();
                calls
                    .map(|it| format!("{} {}\n", it.name, it.args))
                    .collect()
            }
            Subject::MockCalls => {
                let mocked = self.case.mocks.keys().map(|name| tools::own_name(name));
                let mocked: Vec<_> = mocked.collect();
                let calls = log.calls.iter().filter(|it| mocked.contains(&&*it.name));
                self.claude_form().mock_calls(calls)
            }
            Subject::Trace => self.claude_form().trace(&log.steps, &log.calls),
        };
        Ok(vec![text.into()])
    }

    fn result_at(&self, pointer: &str) -> Option<Value> {
        let result = self.execution.outcome.as_ref().ok()?;
        if let Some(value) = result.pointer(pointer) {
            return Some(value.clone());
        }
        // A markdown skill with no `returns` gives its JSON as text.
        json_in(result.as_str()?)?.pointer(pointer).cloned()
    }
}

/// A damaged file meets no demand on its text. A search of a binary file also looks at its bytes,
/// as for `%PDF`.
fn file_texts(files: &[OutputFile], expectation: &Expectation) -> Result<Vec<Value>, String> {
    let mut texts = Vec::new();
    for OutputFile { name, bytes } in files {
        let raw = || Value::from(decode_lossy(bytes));
        let may_find_in_bytes =
            values::is_search(expectation) && !values::is_prohibition(expectation);
        match text_of(bytes) {
            Ok(Some(text)) => {
                texts.push(text.into());
                if may_find_in_bytes && binary_type(bytes).is_some() {
                    texts.push(raw());
                }
            }
            Ok(None) => texts.push(raw()),
            Err(_) if may_find_in_bytes || matches!(expectation, Expectation::Exists(_)) => {
                texts.push(raw())
            }
            Err(why) => return Err(format!("{name}: {why}")),
        }
    }
    Ok(texts)
}
