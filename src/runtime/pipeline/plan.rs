//! The steps of one skill's pipeline. `pipeline.js` gets them as JSON.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::analysis::cascade::{self, Cascade};
use crate::analysis::skill::{Kind, Skill};
use crate::base::{disk, schema};
use crate::runtime::prompt::Values;
use crate::runtime::tool::object_if_null;
use crate::runtime::{Frame, Input};

/// The argument in which a request in words travels.
pub const PROMPT_ARG: &str = "prompt";

#[derive(Serialize)]
pub struct Plan {
    name: String,
    args: Value,
    /// What the user asks for in words.
    pub request: Option<String>,
    #[serde(skip)]
    postscript: String,
    config: Value,
    /// The middleware that goes before the body, the body, then the middleware that goes after it.
    steps: Vec<Step>,
    /// All the middleware, and then the skill itself.
    #[serde(skip)]
    pub skills: Vec<Arc<Skill>>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Step {
    Middleware(Box<Middleware>),
    Body {
        /// `None` if a model runs it.
        module: Option<String>,
    },
}

#[derive(Serialize)]
pub struct Middleware {
    name: String,
    /// `None` if it is markdown, which a model runs.
    module: Option<String>,
    /// With their defaults filled in.
    pub args: Value,
    pub config: Value,
    #[serde(skip)]
    pub skill: Arc<Skill>,
    /// As the cascade gives them, which is how the transcript shows them.
    #[serde(skip)]
    pub written_args: Value,
}

/// The JavaScript that runs for a skill.
pub struct Module {
    /// Its path in the project.
    pub name: String,
    pub source: Arc<str>,
}

impl Module {
    /// The skill's own code, or its compiled form while that is fresh.
    pub fn of(skill: &Skill) -> Option<Self> {
        if skill.kind() == Kind::Code {
            return Some(Self {
                name: disk::slashed(&skill.path),
                source: skill.text.clone(),
            });
        }
        let compiled = skill.compiled.as_ref().filter(|compiled| compiled.fresh)?;
        Some(Self {
            name: disk::slashed(&compiled.path),
            source: compiled.text.clone(),
        })
    }
}

/// Whether JavaScript runs for the skill's body, instead of a model.
pub fn runs_as_code(skill: &Skill) -> bool {
    Module::of(skill).is_some()
}

impl Plan {
    pub fn new(frame: &Frame, input: &Input) -> Self {
        let skill = frame.skill();
        let params = frame.cascade.get("params");
        let mut middleware: Vec<_> = frame.cascade.middleware.iter().collect();
        middleware.retain(|step| {
            let mut callers = frame.calling_middleware.iter();
            !callers.any(|caller| caller.path == step.skill.path)
        });

        let mut steps = Vec::new();
        let mut skills = Vec::new();
        for step in &middleware {
            steps.push(Step::Middleware(Box::new(Middleware::new(frame, step))));
            skills.push(step.skill.clone());
        }
        let first_after_body = middleware.iter().position(|step| step.after_body);
        let body = Step::Body {
            module: Module::of(skill).map(|module| module.name),
        };
        steps.insert(first_after_body.unwrap_or(middleware.len()), body);
        skills.push(skill.clone());

        let mut plan = Self {
            name: skill.name.clone(),
            args: with_defaults(params, &input.args),
            request: input.request.clone(),
            postscript: input.postscript.clone(),
            config: frame.cascade.metadata().into(),
            steps,
            skills,
        };
        plan.link_request_and_prompt(skill, params);
        plan
    }

    /// What the body is filled in with, once middleware has left these arguments and this config.
    pub fn values<'a>(&'a self, args: &'a Value, config: &'a Value) -> Values<'a> {
        Values {
            args,
            config,
            request: self.request.as_deref(),
            postscript: &self.postscript,
        }
    }

    /// The middleware at this index of the steps.
    pub fn middleware(&self, index: usize) -> Option<&Middleware> {
        match self.steps.get(index)? {
            Step::Middleware(middleware) => Some(middleware),
            Step::Body { .. } => None,
        }
    }

    /// A user gives a request in words, while a calling model gives the argument `prompt`. Each is
    /// made from the other, for a skill that can use it.
    fn link_request_and_prompt(&mut self, skill: &Skill, params: Option<&Value>) {
        let Value::Object(args) = &mut self.args else {
            return;
        };
        if let Some(request) = &self.request {
            let takes_prompt = match params {
                Some(params) => params["properties"].get(PROMPT_ARG).is_some(),
                None => runs_as_code(skill),
            };
            if takes_prompt {
                args.entry(PROMPT_ARG).or_insert(request.as_str().into());
            }
        } else if params.is_none()
            && args.len() == 1
            && let Some(Value::String(prompt)) = args.get(PROMPT_ARG)
        {
            self.request = Some(prompt.clone());
        }
    }
}

impl Middleware {
    fn new(frame: &Frame, step: &cascade::Step) -> Self {
        let skill = &step.skill;
        Self {
            name: skill.name.clone(),
            module: Module::of(skill).map(|module| module.name),
            args: with_defaults(skill.schema("params"), &step.args),
            config: Cascade::resolve(frame.snapshot(), skill).metadata().into(),
            skill: skill.clone(),
            written_args: step.args.clone(),
        }
    }
}

fn with_defaults(params: Option<&Value>, args: &Value) -> Value {
    let mut args = object_if_null(args.clone());
    if let Some(params) = params {
        schema::fill_defaults(params, &mut args);
    }
    args
}
