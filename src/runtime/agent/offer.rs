//! Which tools a model is offered, and what the system prompt says about them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Contract;
use super::spec::{OfferedTool, params_of};
use crate::analysis::profile::tools::{self, Situation};
use crate::analysis::project::library;
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::Permissions;
use crate::base::{disk, sandbox, text};
use crate::model::ToolSpec;
use crate::runtime::permissions::Allowed;
use crate::runtime::{Frame, Run, tool};

const SHELL: &str = "shell";

/// The tools of one conversation. None is offered that would be refused whatever its arguments, but
/// each call is still checked.
pub struct Offer {
    tools: Vec<OfferedTool>,
    /// The part of the offer that the project's authors control. Recordings are matched by it, so
    /// a change to its format makes them all stale.
    pub identity: String,
}

impl Offer {
    pub fn new(frame: &Frame, contract: Option<&Contract>) -> Self {
        let skill = frame.skill();
        let tool_lists = frame.cascade.get("tools").map(Value::to_string);
        let mut offer = Self {
            tools: Vec::new(),
            identity: format!("{:?} {tool_lists:?}", skill.allowed_tools),
        };

        let allowed = frame.allowed();
        for callee in callees(frame, &allowed) {
            if !offer.includes(callee) {
                let patterns = frame.granted_patterns(&allowed, callee);
                offer.add_callee(frame, callee, &patterns.unwrap_or_default());
            }
        }
        // A built-in role that has no tools, such as a grader, gets no mocks either.
        if skill.scope != Scope::Library || !allowed.is_empty() {
            offer.add_unknown_mocks(frame);
        }
        if let Some(contract) = contract {
            offer.add_completion(contract);
        }
        offer
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.tools.iter().map(|tool| tool.spec.clone()).collect()
    }

    /// The tool that the model knows by this name.
    pub fn named(&self, name: &str) -> Option<&OfferedTool> {
        self.tools.iter().find(|tool| tool.spec.name == name)
    }

    /// What the system prompt says after the skill's own words: where it is, which of its tools are
    /// missing, and how to finish.
    pub fn notes(&self, frame: &Frame, contract: Option<&Contract>) -> String {
        let mut notes = Vec::new();
        let reaches_files = library::tools()
            .any(|builtin| self.includes(builtin) && tool::subject_argument(builtin).is_some());
        if reaches_files {
            let cwd = disk::slashed(frame.cwd());
            notes.push(format!("The working folder is {cwd}."));
            if let Some(folder) = frame.skill_folder() {
                notes.push(format!(
                    "This skill's own files, such as its scripts and references, are in {}.",
                    disk::slashed(&folder)
                ));
            }
        }

        let unavailable = unavailable_tools(frame);
        if !unavailable.is_empty() {
            let names = text::excerpt(&unavailable.join(", "), 300);
            notes.push(format!("These tools are not available here: {names}."));
        }
        let grants = self.missing_grants(frame);
        if !grants.is_empty() {
            notes.push(format!(
                "If the task needs a tool that you lack, say that the user can grant it: {}.",
                grants.join(", ")
            ));
        }
        if contract.is_some() {
            for completion in tools::granted_in(Situation::Contract) {
                let name = &completion.name;
                notes.push(format!("When you are done, call {name} with the result."));
            }
        }
        notes.join("\n")
    }

    /// The options that would add the shell and the writing tools, where the skill may expect them.
    fn missing_grants(&self, frame: &Frame) -> Vec<String> {
        let allowed = frame.allowed();
        let mut grants = Vec::new();
        for tool in tools::granted_in(Situation::Scratch) {
            let is_listed = allowed.iter().any(|it| it.callee.path == tool.path);
            let is_expected = is_listed || may_try_unlisted_tools(frame);
            if !is_expected || self.includes(tool) || is_always_refused(frame, tool) {
                continue;
            }
            if tool.name == SHELL && !can_start_shell(frame) {
                grants.push("--allow-unsandboxed".to_owned());
            }
            if !is_listed {
                grants.push(format!("--allow {}", tool.name));
            }
        }
        grants
    }

    fn includes(&self, callee: &Skill) -> bool {
        self.tools.iter().any(|tool| tool.callee == callee.name)
    }

    fn add_callee(&mut self, frame: &Frame, callee: &Arc<Skill>, patterns: &[String]) {
        let params = params_of(frame.snapshot(), callee);
        let mut offered = OfferedTool::new(callee, params.as_ref(), patterns);
        // Two names can become the same when they are made safe for providers.
        if self.named(&offered.spec.name).is_some() {
            offered.spec.name += &self.tools.len().to_string();
        }
        if callee.scope != Scope::Library {
            let params = json!(params);
            self.identity += &format!("\n{}: {} {params}", callee.name, callee.description);
        }
        self.tools.push(offered);
    }

    /// Adds the mocks that stand for no tool or skill here, such as those of an MCP server's tools.
    fn add_unknown_mocks(&mut self, frame: &Frame) {
        let mut names: Vec<_> = frame.run.run_env.mocks.keys().collect();
        names.sort();
        for name in names {
            if tools::callee(frame.snapshot(), name).is_none() {
                self.tools.push(OfferedTool::mock(name));
            }
        }
    }

    /// Adds the tool by which the model hands in its result.
    fn add_completion(&mut self, contract: &Contract) {
        let params = contract.params();
        if let Some(completion) = tools::granted_in(Situation::Contract).next() {
            let offered = OfferedTool::new(completion, Some(&params), &[]);
            self.tools.push(offered);
            self.identity += &params.to_string();
        }
    }
}

/// The tools and skills to offer, in order. One may come up more than once.
fn callees<'a>(frame: &Frame, allowed: &'a [Allowed]) -> Vec<&'a Arc<Skill>> {
    let mut callees: Vec<_> = allowed.iter().map(|grant| &grant.callee).collect();
    if may_try_unlisted_tools(frame) {
        for tool in tools::granted_in(Situation::Scratch) {
            if frame.could_be_approved(tool) {
                callees.push(tool);
            }
        }
    }
    let has_user = frame.has_user();
    callees.retain(|callee| {
        let lacks_user = !has_user && tool::is_granted_in(Situation::Elicit, callee);
        // `add_completion` adds this one, with the contract's schema.
        let is_completion = tool::is_granted_in(Situation::Contract, callee);
        let lacks_sandbox = callee.name == SHELL && !can_start_shell(frame);
        !lacks_user && !is_completion && !lacks_sandbox && !is_always_refused(frame, callee)
    });
    // Any tool may give a long result, which takes another tool to read on in.
    if !callees.is_empty() {
        for reader in tools::granted_in(Situation::Agent) {
            callees.push(reader);
        }
    }
    callees
}

/// No grant would help: the tool is denied, or it writes and this is a step that may not.
fn is_always_refused(frame: &Frame, tool: &Skill) -> bool {
    let has_nowhere_to_write =
        frame.run.run_env.step.is_read_only() && tool::is_granted_in(Situation::Writes, tool);
    has_nowhere_to_write || frame.is_denied(tool)
}

/// Whether to offer the shell and the writing tools although the skill does not list them.
fn may_try_unlisted_tools(frame: &Frame) -> bool {
    let skill = frame.skill();
    if skill.scope == Scope::Library {
        return false;
    }
    let tool_lists = frame.cascade.get("tools");
    let has_list = |key: &str| tool_lists.is_some_and(|lists| lists.get(key).is_some());
    let lists_nothing =
        skill.allowed_tools.is_empty() && !has_list("required") && !has_list("optional");
    // A skill that lists nothing was written for an agent that asks its user.
    lists_nothing || frame.run.job.approver.is_some()
}

fn can_start_shell(frame: &Frame) -> bool {
    let Run { job, run_env, .. } = &*frame.run;
    let granted = Permissions::load(&job.home, frame.project());
    let may_go_without = !job.requires_sandbox && granted.is_ok_and(|it| it.unsandboxed);
    may_go_without || run_env.mocks.contains_key(SHELL) || sandbox::is_available()
}

/// The names in the skill's lists that only another agent knows, and that no mock stands for.
fn unavailable_tools(frame: &Frame) -> Vec<String> {
    let mocks = &frame.run.run_env.mocks;
    tools::grants(frame.snapshot(), &frame.cascade)
        .into_iter()
        .filter(|grant| grant.callee.is_none() && !mocks.contains_key(&grant.name))
        .map(|grant| grant.name)
        .collect()
}
