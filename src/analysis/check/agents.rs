//! How much each finding matters to each of the agents that read skills.
//!
//! A finding about one agent's quirk is only advice, until `--target` names that agent.

use serde::Serialize;

use self::Agent::{
    Antigravity, ClaudeAi, ClaudeCode, Codex, Copilot, Cursor, Gemini, Opencode, Spec,
};
use crate::base::diagnostic::{Diagnostic, Rule, Severity, rules};
use crate::base::doc::{Doc, Row, row};

/// A reader of skills. `Spec` stands for one that follows the Agent Skills format to the letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Agent {
    Spec,
    ClaudeCode,
    ClaudeAi,
    Codex,
    Opencode,
    Gemini,
    Cursor,
    Copilot,
    Antigravity,
}

/// What agents do with a skill that breaks a rule.
struct Quirk {
    rule: &'static Rule,
    dropped_by: &'static [Agent],
    misread_by: &'static [Agent],
}

const fn dropped(rule: &'static Rule, agents: &'static [Agent]) -> Quirk {
    Quirk {
        rule,
        dropped_by: agents,
        misread_by: &[],
    }
}

const fn misread(rule: &'static Rule, agents: &'static [Agent]) -> Quirk {
    Quirk {
        rule,
        dropped_by: &[],
        misread_by: agents,
    }
}

static QUIRKS: &[Quirk] = &[
    dropped(&rules::NOT_SKILL_MD, &Agent::ALL),
    dropped(&rules::UPLOAD_REFUSED, &[ClaudeAi]),
    dropped(&rules::NESTED_SKILL, &[ClaudeCode]),
    dropped(&rules::DEEP_SKILL, &[Codex]),
    dropped(&rules::INVALID_NAME, &[Spec, ClaudeAi]),
    dropped(&rules::TOO_LONG, &[Spec, ClaudeAi]),
    dropped(&rules::NAME_MISMATCH, &[Spec]),
    Quirk {
        rule: &rules::EXTRA_KEY,
        dropped_by: &[ClaudeAi],
        misread_by: &[Spec],
    },
    Quirk {
        rule: &rules::CLAUDE_KEY,
        dropped_by: &[ClaudeAi],
        misread_by: &[Spec, Codex, Opencode, Gemini, Antigravity],
    },
    misread(&rules::NEEDS_EXPORT, &Agent::ALL),
    misread(&rules::NESTED_METADATA, &[Spec]),
    misread(&rules::TOOLS_NOT_SPACED, &[Spec]),
    misread(&rules::FOREIGN_TOOL, &[ClaudeCode]),
    misread(&rules::CLAUDE_VALUE, &[ClaudeCode]),
    misread(&rules::POSITIONAL, &[ClaudeCode]),
    misread(
        &rules::CLAUDE_SYNTAX,
        &[
            ClaudeAi,
            Codex,
            Opencode,
            Gemini,
            Cursor,
            Copilot,
            Antigravity,
        ],
    ),
];

impl Agent {
    pub const ALL: [Self; 9] = [
        Spec,
        ClaudeCode,
        ClaudeAi,
        Codex,
        Opencode,
        Gemini,
        Cursor,
        Copilot,
        Antigravity,
    ];

    /// As it is written on the command line and in JSON.
    pub fn name(self) -> String {
        let value = clap::ValueEnum::to_possible_value(&self).expect("no agent is skipped");
        value.get_name().to_owned()
    }

    /// An error if this agent drops a skill that breaks the rule, a warning if it misreads it.
    fn severity_of(self, rule: &Rule) -> Option<Severity> {
        let quirk = QUIRKS.iter().find(|quirk| quirk.rule == rule)?;
        if quirk.dropped_by.contains(&self) {
            Some(Severity::Error)
        } else if quirk.misread_by.contains(&self) {
            Some(Severity::Warning)
        } else {
            None
        }
    }

    fn concern_about(self, diagnostic: &Diagnostic) -> Option<Concern<'_>> {
        let severity = match self.severity_of(diagnostic.rule) {
            Some(severity) => severity,
            None if rules::is_about_reading(diagnostic.rule) => diagnostic.severity,
            None => return None,
        };
        if severity == Severity::Info {
            return None;
        }
        Some(Concern {
            severity,
            diagnostic,
        })
    }
}

/// Raises each finding to the highest severity that it has for any of the targets.
pub fn apply_targets(diagnostics: &mut [Diagnostic], targets: &[Agent]) {
    for diagnostic in diagnostics {
        for agent in targets {
            if let Some(severity) = agent.severity_of(diagnostic.rule) {
                diagnostic.severity = diagnostic.severity.max(severity);
            }
        }
    }
}

/// How one agent would take a skill.
pub struct Verdict<'a> {
    pub agent: Agent,
    /// The gravest; `None` if no trouble is known.
    pub concern: Option<Concern<'a>>,
}

/// A finding, with its severity for one agent.
pub struct Concern<'a> {
    pub severity: Severity,
    pub diagnostic: &'a Diagnostic,
}

impl Verdict<'_> {
    fn row(&self) -> Row {
        let agent = self.agent.name();
        let Some(concern) = &self.concern else {
            return row![Plain: agent, Good: "✓ no known trouble"];
        };
        let message = &concern.diagnostic.message;
        if concern.severity == Severity::Error {
            row![Plain: agent, Bad: "✗ may drop it", Dim: message]
        } else {
            row![Plain: agent, Warning: "! may misread it", Dim: message]
        }
    }
}

/// Every agent's verdict on the skill with these findings.
pub fn verdicts(diagnostics: &[Diagnostic]) -> Vec<Verdict<'_>> {
    let mut verdicts = Vec::new();
    for agent in Agent::ALL {
        let concerns = diagnostics
            .iter()
            .filter_map(|diagnostic| agent.concern_about(diagnostic));
        let concern = concerns.max_by_key(|concern| concern.severity);
        verdicts.push(Verdict { agent, concern });
    }
    verdicts
}

/// The verdicts as a table.
pub fn portability(diagnostics: &[Diagnostic]) -> Doc {
    let mut doc = Doc::default();
    doc.table(verdicts(diagnostics).iter().map(Verdict::row));
    doc
}
