//! The events, as the run log stores them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::usage::Usage;
use crate::base::failure::Failure;

/// A span is one piece of work with a begin and an end, such as a tool call. Spans nest.
pub type SpanId = u64;

/// The span of the job itself.
pub const ROOT_SPAN: SpanId = 0;

/// Where an agent of a pool is in its life. `runtime::pool` has the moves between these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AgentState {
    Spawning,
    Initializing,
    Idle,
    Assigned,
    Executing,
    Reporting,
    Completed,
    Destroyed,
    Failed,
    Blocked,
    Paused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpanKind {
    Skill,
    Middleware,
    Tool,
    /// A part of a larger job, such as one test case.
    Task,
}

/// Who a text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    Model,
    /// A model's reasoning, before its answer.
    Thinking,
    /// What the user typed, or what stands in for it.
    User,
    /// A skill's `console`, or a message that needs no answer.
    Skill,
    /// skilldeck itself.
    Notice,
    /// What a tool changed in a file, as the hunks of a unified diff.
    Diff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// A span begins. The job itself is span 0, and has no such event.
    Begin {
        span: SpanId,
        parent: SpanId,
        kind: SpanKind,
        name: String,
        args: Value,
    },
    /// A span ends after `ms` milliseconds. With an error, the result is null.
    End {
        span: SpanId,
        ms: u64,
        result: Value,
        error: Option<Failure>,
    },
    /// A model's text arrives in pieces; anyone else's is whole.
    Text {
        span: SpanId,
        #[serde(rename = "voice")]
        speaker: Speaker,
        text: String,
    },
    /// What one request to a model used.
    Usage {
        span: SpanId,
        model: String,
        usage: Usage,
    },
    Progress {
        span: SpanId,
        done: usize,
        total: usize,
    },
    /// An agent of a pool has moved to another state.
    Agent {
        span: SpanId,
        agent: String,
        task: String,
        state: AgentState,
    },
}
