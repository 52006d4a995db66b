//! How much each finding matters to each of the agents that read skills.
//!
//! A finding about one agent's quirk is only advice, until `--target` names that agent.

use crate::analysis::agents::Agent::{
    self, Antigravity, ClaudeAi, ClaudeCode, Codex, Copilot, Cursor, Gemini, Opencode, Spec,
};
use crate::base::diagnostic::{Diagnostic, Effect, Rule, Severity, rules};
use crate::base::doc::{Doc, Row, row};

/// What agents do with a skill that breaks a rule, beyond what their models say of reading it.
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
    misread(&rules::LOST_TEXT, &Agent::ALL),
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
    misread(&rules::ACCIDENTAL_COMMAND, &[ClaudeCode]),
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
    /// An error if this agent drops the skill for the finding, a warning if it misreads it.
    fn severity_of(self, diagnostic: &Diagnostic) -> Option<Severity> {
        let mut effects = diagnostic.agents.iter();
        if let Some(own) = effects.find(|it| it.agent == self.name()) {
            return Some(match own.effect {
                Effect::Dropped => Severity::Error,
                Effect::Misread => Severity::Warning,
            });
        }
        let rule = diagnostic.rule;
        let quirk = QUIRKS.iter().find(|quirk| quirk.rule == rule)?;
        if quirk.dropped_by.contains(&self) {
            Some(Severity::Error)
        } else if quirk.misread_by.contains(&self) {
            Some(Severity::Warning)
        } else {
            None
        }
    }

    fn is_measured(self) -> bool {
        self.model()
            .is_some_and(|model| model.checked_against.is_some())
    }

    fn concern_about(self, diagnostic: &Diagnostic) -> Option<Concern<'_>> {
        let severity = match self.severity_of(diagnostic) {
            Some(severity) => severity,
            None if diagnostic.rule == &rules::UNREADABLE => diagnostic.severity,
            // With nothing measured, whatever breaks the format may matter.
            None if !self.is_measured() && rules::is_about_reading(diagnostic.rule) => {
                diagnostic.severity
            }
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
            if let Some(severity) = agent.severity_of(diagnostic) {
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
        let is_measured = self.agent.is_measured();
        let Some(concern) = &self.concern else {
            return if is_measured {
                row![Plain: agent, Good: "✓ loads it"]
            } else {
                row![Plain: agent, Dim: "· no known trouble", Dim: "by its docs"]
            };
        };
        let message = &concern.diagnostic.message;
        match (concern.severity, is_measured) {
            (Severity::Error, true) => row![Plain: agent, Bad: "✗ drops it", Dim: message],
            (Severity::Error, false) => row![Plain: agent, Bad: "✗ may drop it", Dim: message],
            (_, true) => row![Plain: agent, Warning: "! loads it, but", Dim: message],
            (_, false) => row![Plain: agent, Warning: "! may misread it", Dim: message],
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
