//! The plan file.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::text::{did_you_mean, plain};

const PLAN_KEYS: [&str; 6] = [
    "version",
    "request",
    "summary",
    "budget",
    "steps",
    "on_failure",
];
const STEP_KEYS: [&str; 12] = [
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
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    #[default]
    Stop,
    Backtrack,
    Escalate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    Git,
    Verification,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub max_tool_calls: Option<u64>,
    pub max_tokens: Option<u64>,
}

impl Budget {
    /// Lowers a plan's own budget to this one.
    pub fn bind(self, plan: &mut Value) {
        for (key, limit) in [
            ("max_tool_calls", self.max_tool_calls),
            ("max_tokens", self.max_tokens),
        ] {
            if let Some(limit) =
                limit.filter(|_| plan["budget"].is_null() || plan["budget"].is_object())
            {
                plan["budget"][key] = plan["budget"][key]
                    .as_u64()
                    .map_or(limit, |own| own.min(limit))
                    .into();
            }
        }
    }

    pub fn of_user(config: &crate::base::config::Config) -> Self {
        Self {
            max_tool_calls: config.limits.plan_tool_calls,
            max_tokens: config.limits.plan_tokens,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub id: String,
    pub skill: String,
    pub intent: String,
    pub args: Map<String, Value>,
    /// An argument to `STEP.key`, or to `STEP` for its whole result.
    pub inputs: indexmap::IndexMap<String, String>,
    pub after: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub priority: i64,
    pub kind: Option<StepKind>,
    pub on_failure: OnFailure,
    /// The agent type that must run it.
    pub agent: Option<String>,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub summary: String,
    pub budget: Budget,
    pub steps: Vec<Step>,
}

/// About a step, or the whole plan.
#[derive(Clone, Debug, Serialize)]
pub struct Remark {
    pub message: String,
    #[serde(skip)]
    pub step: Option<usize>,
}

#[derive(Default)]
pub struct Remarks {
    pub errors: Vec<Remark>,
    pub risks: Vec<Remark>,
}

impl Remarks {
    pub fn error(&mut self, step: impl Into<Option<usize>>, message: String) {
        self.errors.push(Remark {
            message,
            step: step.into(),
        });
    }

    pub fn risk(&mut self, step: impl Into<Option<usize>>, message: String) {
        self.risks.push(Remark {
            message,
            step: step.into(),
        });
    }

    /// A slip would silently drop an edge or a limit, so it is an error. Any other key is only noted.
    fn keys(&mut self, step: Option<usize>, owner: &str, written: &Value, known: &[&str]) {
        for key in written
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .filter(|key| !known.contains(&key.as_str()))
        {
            match did_you_mean(key, known.iter().copied()) {
                hint if hint.is_empty() => self.risk(
                    step,
                    format!("{owner} has `{key}`, which means nothing here"),
                ),
                hint => self.error(step, format!("{owner} has `{key}`{hint}")),
            }
        }
    }
}

impl Plan {
    pub fn read(written: &Value, remarks: &mut Remarks) -> Self {
        remarks.keys(None, "the plan", written, &PLAN_KEYS);
        let budget = Option::deserialize(&written["budget"])
            .map_err(|error| remarks.error(None, format!("the plan's budget: {error}")))
            .ok()
            .flatten();
        let listed = written["steps"].as_array().map_or(&[][..], Vec::as_slice);
        if listed.is_empty() {
            remarks.error(None, "the plan has no `steps`".into());
        }
        let step = |(index, item): (usize, &Value)| {
            let id = item
                .get("id")
                .map_or_else(|| format!("step {}", index + 1), plain);
            remarks.keys(Some(index), &id, item, &STEP_KEYS);
            // People write a number for an id, one item for a list, and nothing after a key.
            let mut tidy =
                json!({"on_failure": written.get("on_failure").unwrap_or(&json!("stop"))});
            for (key, value) in item
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null())
            {
                tidy[key] = match key.as_str() {
                    "id" | "skill" | "intent" => plain(value).into(),
                    "after" | "reads" | "writes" => value
                        .as_array()
                        .map_or(std::slice::from_ref(value), Vec::as_slice)
                        .iter()
                        .map(plain)
                        .collect(),
                    _ => value.clone(),
                };
            }
            let missing = ["id", "skill"]
                .into_iter()
                .find(|key| tidy.get(key).is_none());
            let read = missing.map_or_else(
                || Step::deserialize(&tidy).map_err(|error| error.to_string()),
                |key| Err(format!("it has no `{key}`")),
            );
            read.map_err(|why| remarks.error(index, format!("{id}: {why}")))
                .unwrap_or_else(|()| Step {
                    id,
                    ..Step::default()
                })
        };
        Self {
            summary: written
                .get("summary")
                .filter(|summary| !summary.is_null())
                .map(plain)
                .unwrap_or_default(),
            budget: budget.unwrap_or_default(),
            steps: listed.iter().enumerate().map(step).collect(),
        }
    }
}
