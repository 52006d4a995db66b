//! The typed plan of steps, and how it is read from what the user or an agent wrote.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::config::Config;
use crate::base::text::{did_you_mean, plain};
use crate::workflows::plan_file::{PlanDocument, PlanKind};

const PLAN_KEYS: [&str; 6] = [
    "version",
    "request",
    "summary",
    "budget",
    "steps",
    "on_failure",
];
const STEP_KEYS: [&str; 13] = [
    "id",
    "skill",
    "intent",
    "args",
    "inputs",
    "after",
    "reads",
    "writes",
    "priority",
    "kind",
    "on_failure",
    "agent",
    "needs",
];

/// What happens when a step cannot go on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    #[default]
    Stop,
    /// An earlier step whose result lacks an input runs once more.
    Backtrack,
    /// A skill from the failed skill's `escalation_path` takes over.
    Escalate,
}

impl fmt::Display for OnFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stop => "stop",
            Self::Backtrack => "backtrack",
            Self::Escalate => "escalate",
        })
    }
}

/// The steps that have a fixed place in the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    /// Runs after all other steps.
    Git,
    /// Runs after every step that writes.
    Verification,
}

/// What a step can use only with a grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    Shell,
    Network,
}

/// The limits of a whole plan.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub max_tool_calls: Option<u64>,
    pub max_tokens: Option<u64>,
}

impl Budget {
    /// The limits in the user's config.
    pub fn of_user(config: &Config) -> Self {
        Self {
            max_tool_calls: config.limits.plan_tool_calls,
            max_tokens: config.limits.plan_tokens,
        }
    }

    pub(super) fn is_unlimited(self) -> bool {
        self.max_tool_calls.is_none() && self.max_tokens.is_none()
    }

    /// Lowers a plan's own budget to this one. A budget that is not a mapping is left as it is, for
    /// the analysis to report.
    pub fn impose_on(self, plan: &mut PlanDocument) {
        if self.is_unlimited() {
            return;
        }
        let mut written = match plan.field("budget") {
            Value::Null => Map::new(),
            Value::Object(written) => written.clone(),
            _ => return,
        };
        let limits = [
            ("max_tool_calls", self.max_tool_calls),
            ("max_tokens", self.max_tokens),
        ];
        for (key, limit) in limits {
            let Some(limit) = limit else { continue };
            let own = written.get(key).and_then(Value::as_u64);
            written.insert(key.into(), own.unwrap_or(limit).min(limit).into());
        }
        plan.set("budget", written.into());
    }
}

/// What one run of a skill may spend, or the sum of that over a plan's steps.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Allowance {
    pub max_tool_calls: u64,
    pub max_tokens: u64,
}

impl Allowance {
    /// This, with the limits that a skill's `budget` states in place of its own.
    pub(super) fn overridden_by(self, declared: Option<&Value>) -> Self {
        let limit = |key: &str| declared?.get(key)?.as_u64();
        Self {
            max_tool_calls: limit("max_tool_calls").unwrap_or(self.max_tool_calls),
            max_tokens: limit("max_tokens").unwrap_or(self.max_tokens),
        }
    }
}

/// One run of one skill. Its JSON is hashed to find its result again, so the fields keep this
/// order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub id: String,
    pub skill: String,
    /// The subtask in words, which a markdown skill gets as its request.
    pub intent: String,
    pub args: Map<String, Value>,
    /// Arguments from earlier steps: `STEP.key`, or `STEP` for its whole result.
    pub inputs: IndexMap<String, String>,
    /// Steps that must finish first although no data passes.
    pub after: Vec<String>,
    /// Globs of the files that it reads.
    pub reads: Vec<String>,
    /// Globs of the files that it may change.
    pub writes: Vec<String>,
    pub priority: i64,
    pub kind: Option<StepKind>,
    pub on_failure: OnFailure,
    /// The agent type that must run it.
    pub agent: Option<String>,
    /// With none, what it needs is guessed from its skill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Vec<Resource>>,
}

impl Step {
    /// The globs that its writes are confined to. A git or verification step that names none has no
    /// limit; any other step that names none may write nothing.
    pub(super) fn write_limit(&self) -> Option<&[String]> {
        if self.kind.is_some() && self.writes.is_empty() {
            return None;
        }
        Some(&self.writes)
    }

    /// The first of its `writes` that lies in the folder of this name at the project's root.
    pub(super) fn glob_in(&self, folder: &str) -> Option<&String> {
        let top_of =
            |glob: &'_ str| glob.trim_start_matches("./").split('/').next() == Some(folder);
        self.writes.iter().find(|glob| top_of(glob))
    }
}

#[derive(Clone, Default)]
pub struct Plan {
    /// What the user asked for; empty if the plan does not say.
    pub request: String,
    pub summary: String,
    pub budget: Budget,
    pub steps: Vec<Step>,
}

/// An error or a risk.
#[derive(Clone, Debug, Serialize)]
pub struct Remark {
    pub message: String,
    /// The index of the step that it is about; `None` for the whole plan.
    #[serde(skip)]
    pub step: Option<usize>,
}

#[derive(Default)]
pub struct Remarks {
    /// With any of these the plan cannot run.
    pub errors: Vec<Remark>,
    pub risks: Vec<Remark>,
}

impl Remarks {
    pub(super) fn error(&mut self, step: impl Into<Option<usize>>, message: String) {
        self.errors.push(Remark {
            message,
            step: step.into(),
        });
    }

    pub(super) fn risk(&mut self, step: impl Into<Option<usize>>, message: String) {
        self.risks.push(Remark {
            message,
            step: step.into(),
        });
    }

    pub(super) fn error_messages(&self) -> Vec<String> {
        let errors = self.errors.iter();
        errors.map(|error| error.message.clone()).collect()
    }

    /// A misspelt key would silently drop an edge or a limit, so it is an error. Any other unknown
    /// key is only a risk.
    fn check_key(&mut self, step: Option<usize>, owner: &str, key: &str, known: &[&str]) {
        if known.contains(&key) {
            return;
        }
        let hint = did_you_mean(key, known.iter().copied());
        if hint.is_empty() {
            let message = format!("{owner} has `{key}`, which means nothing here");
            self.risk(step, message);
        } else {
            self.error(step, format!("{owner} has `{key}`{hint}"));
        }
    }
}

impl Plan {
    /// Reads as much as it can, and adds what is wrong to `remarks`. A step that cannot be read
    /// keeps its place, with only its id.
    pub(super) fn read(document: &PlanDocument, remarks: &mut Remarks) -> Self {
        for key in document.keys() {
            remarks.check_key(None, "the plan", key, &PLAN_KEYS);
        }
        let budget = match Option::<Budget>::deserialize(document.field("budget")) {
            Ok(budget) => budget.unwrap_or_default(),
            Err(error) => {
                remarks.error(None, format!("the plan's budget: {error}"));
                Budget::default()
            }
        };
        let summary = match document.field("summary") {
            Value::Null => String::new(),
            summary => plain(summary),
        };

        let mut steps = Vec::new();
        for (index, written) in document.items(PlanKind::Steps).iter().enumerate() {
            steps.push(read_step(document, index, written, remarks));
        }
        if steps.is_empty() {
            remarks.error(None, "the plan has no `steps`".into());
        }
        Self {
            request: document.request().to_owned(),
            summary,
            budget,
            steps,
        }
    }
}

fn read_step(plan: &PlanDocument, index: usize, written: &Value, remarks: &mut Remarks) -> Step {
    let id = match written.get("id") {
        Some(id) => plain(id),
        None => format!("step {}", index + 1),
    };
    let mut fields = Map::new();
    if let Some(default) = plan.get("on_failure") {
        fields.insert("on_failure".into(), default.clone());
    }
    if let Value::Object(written) = written {
        for (key, value) in written {
            remarks.check_key(Some(index), &id, key, &STEP_KEYS);
            // A key with nothing after it counts as absent.
            if !value.is_null() {
                fields.insert(key.clone(), normalize_field(key, value));
            }
        }
    }
    parse_step(fields).unwrap_or_else(|why| {
        remarks.error(index, format!("{id}: {why}"));
        Step {
            id,
            ..Step::default()
        }
    })
}

/// People write a number for an id, and a single item for a list.
fn normalize_field(key: &str, value: &Value) -> Value {
    match (key, value) {
        ("id" | "skill" | "intent", _) => plain(value).into(),
        ("after" | "reads" | "writes" | "needs", Value::Array(items)) => {
            items.iter().map(plain).collect()
        }
        ("after" | "reads" | "writes" | "needs", item) => vec![plain(item)].into(),
        _ => value.clone(),
    }
}

fn parse_step(fields: Map<String, Value>) -> Result<Step, String> {
    for key in ["id", "skill"] {
        if !fields.contains_key(key) {
            return Err(format!("it has no `{key}`"));
        }
    }
    Step::deserialize(&Value::Object(fields)).map_err(|error| error.to_string())
}
