//! What a model is told: the opening prompt, and the tools with their schemas.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::contract::Contract;
use super::{Frame, Input, Job, RunEnv, lock};
use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools::{self, Selector};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{self, Scope, Skill};
use crate::base::event::Events;
use crate::base::failure::{Kind, Result};
use crate::base::{disk, text};
use crate::model::{Conversation, Model, Request, ToolSpec, Turn};

pub struct Offer {
    pub specs: Vec<ToolSpec>,
    /// The callee behind each spec, and the arguments that a model may not set.
    pub callees: Vec<(String, Vec<String>)>,
    /// The offered skills of the project, which are part of what the author controls.
    pub identity: String,
}

/// Says "Internal: …", "(internal)" or the like, as opposed to "Internal host to query".
fn is_internal(property: &Value) -> bool {
    let about = property["description"]
        .as_str()
        .unwrap_or_default()
        .trim()
        .to_lowercase();
    let rest = about
        .trim_start_matches('@')
        .strip_prefix("internal")
        .map(str::trim_start);
    let next_word = rest.and_then(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
    let is_label = matches!(
        next_word,
        Some("" | "use" | "only" | "field" | "parameter" | "argument" | "property")
    );
    is_label
        || ["(internal", "[internal", "for internal use", ". internal."]
            .iter()
            .any(|mark| about.contains(mark))
        || property["internal"] == true
        || property["x-internal"] == true
}

/// Takes the internal properties out of a schema, at any depth. Gives those of the top level.
fn remove_internal(schema: &mut Value) -> Vec<String> {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    let hidden: Vec<_> = properties
        .iter()
        .flat_map(|properties| properties.iter())
        .filter(|(_, property)| is_internal(property))
        .map(|(name, _)| name.clone())
        .collect();
    if let Some(properties) = properties {
        properties.retain(|name, _| !hidden.contains(name));
        properties
            .values_mut()
            .for_each(|property| _ = remove_internal(property));
    }
    if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
        required.retain(|name| !hidden.iter().any(|hidden| name == hidden));
    }
    schema.get_mut("items").map(remove_internal);
    hidden
}

fn spec(callee: &Skill, params: Option<&Value>, patterns: &[String]) -> (ToolSpec, Vec<String>) {
    let in_words = || json!({"properties": {"prompt": {"type": "string", "description": "The task for it, with all that it needs to know."}}});
    let mut schema = params.cloned().unwrap_or_else(|| {
        if callee.kind() == skill::Kind::Markdown {
            in_words()
        } else {
            json!({})
        }
    });
    // Providers take only an object schema with properties.
    schema["type"] = "object".into();
    schema["properties"] = schema
        .get("properties")
        .cloned()
        .unwrap_or_else(|| json!({}));
    let hidden = remove_internal(&mut schema);
    let gives = callee
        .schema("returns")
        .and_then(|returns| returns["description"].as_str())
        .filter(|_| callee.scope != Scope::Library)
        .map(|about| format!(" Gives: {about}"));
    let only = (!patterns.is_empty()).then(|| format!(" Allowed for: {}.", patterns.join(", ")));
    let name = callee
        .name
        .chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() || c == '-' {
                c
            } else {
                '_'
            }
        })
        .take(60)
        .collect();
    (
        ToolSpec {
            name,
            description: [Some(callee.description.clone()), gives, only]
                .into_iter()
                .flatten()
                .collect(),
            schema,
        },
        hidden,
    )
}

/// A skill or a tool as a caller's model sees it.
pub fn tool_spec(snapshot: &Snapshot, callee: &Arc<Skill>) -> ToolSpec {
    spec(callee, params_of(snapshot, callee).as_ref(), &[]).0
}

/// A base can hand them down with `$public`.
fn params_of(snapshot: &Snapshot, callee: &Arc<Skill>) -> Option<Value> {
    match callee.scope {
        Scope::Library => callee.schema("params").cloned(),
        _ => Cascade::resolve(snapshot, callee)
            .get("params")
            .filter(|params| params.is_object())
            .cloned(),
    }
}

impl Frame {
    pub(super) fn offer(&self, contract: Option<&Contract>) -> Offer {
        let (allowed, skill) = (self.allowed(), self.skill());
        // A skill that lists nothing was written for an agent that asks its user. It gets to ask here too,
        // so that a refusal can name the grant to give.
        let lists_nothing = skill.allowed_tools.is_empty()
            && self.cascade.get("tools").is_none_or(|tools| {
                tools.get("required").is_none() && tools.get("optional").is_none()
            });
        let may_ask =
            skill.scope != Scope::Library && (lists_nothing || self.run.job.approves.is_some());
        let mut callees: Vec<_> = allowed
            .iter()
            .map(|allowed| &allowed.callee)
            .chain(
                tools::granted_when("scratch")
                    .filter(|_| may_ask)
                    .map(|tool| -> &_ { tool }),
            )
            .collect();
        let is_usable = |callee: &Skill| {
            self.run.job.answers.is_some()
                || !tools::granted_when("elicit").any(|tool| tool.path == callee.path)
        };
        callees.retain(|callee| {
            !self.is_denied(callee)
                && is_usable(callee)
                && !tools::granted_when("contract").any(|tool| tool.path == callee.path)
        });
        let is_empty = callees.is_empty();
        callees.extend(
            tools::granted_when("agent")
                .filter(|_| !is_empty)
                .map(|tool| -> &_ { tool }),
        );

        let mut offer = Offer {
            specs: Vec::new(),
            callees: Vec::new(),
            identity: format!(
                "{:?} {:?}",
                skill.allowed_tools,
                self.cascade.get("tools").map(Value::to_string)
            ),
        };
        for callee in callees {
            if offer.callees.iter().any(|(name, _)| *name == callee.name) {
                continue;
            }
            let patterns: Option<Vec<_>> = allowed
                .iter()
                .filter(|allowed| allowed.callee.path == callee.path)
                .map(|allowed| Some(self.with_folders(allowed.pattern.as_ref()?)))
                .collect();
            let params = params_of(self.snapshot(), callee);
            let (mut spec, hidden) = spec(callee, params.as_ref(), &patterns.unwrap_or_default());
            if offer.specs.iter().any(|other| other.name == spec.name) {
                spec.name += &offer.specs.len().to_string();
            }
            if callee.scope != Scope::Library {
                offer.identity += &format!(
                    "\n{}: {} {}",
                    callee.name,
                    callee.description,
                    json!(params)
                );
            }
            offer.specs.push(spec);
            offer.callees.push((callee.name.clone(), hidden));
        }
        let mut mocked: Vec<_> = self
            .run
            .run_env
            .mocks
            .keys()
            .filter(|name| {
                (skill.scope != Scope::Library || !allowed.is_empty())
                    && tools::callee(self.snapshot(), name).is_none()
            })
            .collect();
        mocked.sort();
        for name in mocked {
            offer.specs.push(ToolSpec {
                name: name.clone(),
                description: format!("The {name} tool."),
                schema: json!({"type": "object", "properties": {}, "additionalProperties": true}),
            });
            offer.callees.push((name.clone(), Vec::new()));
        }
        for (tool, contract) in tools::granted_when("contract").zip(contract) {
            offer
                .specs
                .push(spec(tool, Some(&contract.params()), &[]).0);
            offer.callees.push((tool.name.clone(), Vec::new()));
            offer.identity += &contract.params().to_string();
        }
        offer
    }

    /// What comes after the skill's own words: where it is, and how to finish.
    pub(super) fn circumstances(&self, offer: &Offer, has_contract: bool) -> String {
        let offers = |tool: &Skill| offer.callees.iter().any(|(name, _)| *name == tool.name);
        let mut notes = Vec::new();
        if library::tools().any(|tool| {
            offers(tool)
                && tool
                    .own("tool")
                    .is_some_and(|about| about.get("subject").is_some())
        }) {
            notes.push(format!(
                "The working folder is {}.",
                disk::slashed(self.cwd())
            ));
            notes.extend(self.skill_folder().map(|folder| {
                format!(
                    "This skill's own files, such as its scripts and references, are in {}.",
                    disk::slashed(&folder)
                )
            }));
        }
        let foreign: Vec<_> = tools::grants(self.snapshot(), &self.cascade)
            .into_iter()
            .filter(|grant| {
                grant.callee.is_none() && !self.run.run_env.mocks.contains_key(&grant.name)
            })
            .map(|grant| grant.name)
            .collect();
        notes.extend((!foreign.is_empty()).then(|| {
            format!(
                "These tools are not available here: {}.",
                text::excerpt(&foreign.join(", "), 300)
            )
        }));
        notes.extend(
            tools::granted_when("contract")
                .filter(|_| has_contract)
                .map(|tool| format!("When you are done, call {} with the result.", tool.name)),
        );
        notes.join("\n")
    }
}

/// Stops a run at its first request, and keeps it.
#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Option<Request>>>);

impl Model for Capture {
    fn name(&self) -> &str {
        "none"
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(self.clone())
    }
}

impl Conversation for Capture {
    fn next<'a>(&'a mut self, request: &'a Request, _: &'a Events) -> BoxFuture<'a, Result<Turn>> {
        lock(&self.0).get_or_insert_with(|| request.clone());
        std::future::ready(Err(Kind::Cancelled.because("this is only a preview"))).boxed()
    }
}

/// The first request that a run would send. Middleware runs, since it shapes the prompt, but only the
/// tools that read do anything.
pub async fn preview(
    job: &Job,
    run_env: RunEnv,
    skill: &Arc<Skill>,
    input: Input,
) -> Result<Request> {
    if skill.kind() == skill::Kind::Code
        || skill.compiled.as_ref().is_some_and(|module| module.fresh)
    {
        return Err(Kind::Usage.because(format!(
            "`{}` runs as code, so no prompt goes to a model",
            skill.name
        )));
    }
    let (capture, reads) = (Capture::default(), Selector::parse("#read"));
    let idle: Arc<dyn super::Tool> = Arc::new(|_, _| std::future::ready(Ok(Value::Null)));
    let tools = job.tools.iter().map(|(name, tool)| {
        (
            name.clone(),
            if library::named(name).is_some_and(|tool| reads.selects(tool)) {
                tool
            } else {
                &idle
            }
            .clone(),
        )
    });
    let job = Job {
        model: Some(Ok(Arc::new(capture.clone()))),
        tools: Arc::new(tools.collect()),
        events: Events::new(Default::default(), drop),
        ..job.clone()
    };
    let outcome = super::run(&job, run_env, skill, input).await;
    let captured = lock(&capture.0).take();
    captured.ok_or_else(|| {
        outcome.err().unwrap_or_else(|| {
            Kind::Usage.because("middleware ends the run before any prompt goes to a model")
        })
    })
}

#[test]
fn internal_properties_are_told_from_ordinary_ones() {
    for (about, want) in [
        ("Internal: set by middleware.", true),
        ("The tenant (internal).", true),
        ("Internal use only", true),
        ("INTERNAL", true),
        ("Internal host to query.", false),
        ("Internal users.", false),
    ] {
        assert_eq!(is_internal(&json!({"description": about})), want, "{about}");
    }
}
