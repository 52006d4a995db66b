//! What each agent would drop, cut or misread. A quirk is advice until `--target` names an agent that has it.

use serde::Serialize;

use super::spec::is_portable;
use crate::analysis::cascade::Cascade;
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::keys::{CLAUDE_KEYS, SPEC_KEYS};
use crate::analysis::skill::node::Shape;
use crate::analysis::skill::{Scope, Skill};
use crate::base::diagnostic::{Diagnostic, Findings, Fix, Pos, Rule, Severity, rules};
use crate::base::doc::{Doc, row};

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

use Agent::*;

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

    pub fn name(self) -> String {
        crate::base::text::plain(&serde_json::json!(self))
    }

    /// How grave a finding is for this agent, if it has a stake in it: an error drops the skill.
    fn stake(self, rule: &Rule) -> Option<Severity> {
        let (drops, misreads): (&[Self], &[Self]) = match rule.name {
            "not-skill-md" => (&Self::ALL, &[]),
            "needs-export" => (&[], &Self::ALL),
            "extra-key" => (&[ClaudeAi], &[Spec]),
            "claude-key" => (&[ClaudeAi], &[Spec, Codex, Opencode, Gemini, Antigravity]),
            "nested-metadata" | "tools-not-spaced" => (&[], &[Spec]),
            "upload-refused" => (&[ClaudeAi], &[]),
            "claude-syntax" => (
                &[],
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
            "foreign-tool" | "claude-value" | "positional-argument" => (&[], &[ClaudeCode]),
            "nested-skill" => (&[ClaudeCode], &[]),
            "deep-skill" => (&[Codex], &[]),
            "invalid-name" | "too-long" => (&[Spec, ClaudeAi], &[]),
            "name-mismatch" => (&[Spec], &[]),
            _ => return None,
        };
        drops
            .contains(&self)
            .then_some(Severity::Error)
            .or(misreads.contains(&self).then_some(Severity::Warning))
    }
}

pub fn aim(diagnostics: &mut [Diagnostic], targets: &[Agent]) {
    for diagnostic in diagnostics {
        diagnostic.severity = targets
            .iter()
            .filter_map(|agent| agent.stake(diagnostic.rule))
            .fold(diagnostic.severity, Ord::max);
    }
}

/// For each agent, its gravest finding.
pub fn verdicts(diagnostics: &[Diagnostic]) -> Vec<(Agent, Option<(Severity, &Diagnostic)>)> {
    let is_about_reading = |rule: &Rule| {
        rules::GROUPS.iter().any(|(group, rules)| {
            matches!(*group, "Files" | "Frontmatter" | "The Agent Skills format")
                && rules.contains(&rule)
        })
    };
    let gravest = |agent: Agent| {
        let graded = diagnostics.iter().filter_map(|found| {
            Some((
                agent
                    .stake(found.rule)
                    .or(is_about_reading(found.rule).then_some(found.severity))?,
                found,
            ))
        });
        graded
            .filter(|(severity, _)| *severity > Severity::Info)
            .max_by_key(|(severity, _)| *severity)
    };
    Agent::ALL.map(|agent| (agent, gravest(agent))).into()
}

pub fn portability(diagnostics: &[Diagnostic]) -> Doc {
    let mut doc = Doc::default();
    doc.table(
        verdicts(diagnostics)
            .into_iter()
            .map(|(agent, gravest)| match gravest {
                None => row![Plain: agent.name(), Good: "✓ no known trouble"],
                Some((Severity::Error, found)) => {
                    row![Plain: agent.name(), Bad: "✗ may drop it", Dim: found.message]
                }
                Some((_, found)) => {
                    row![Plain: agent.name(), Warning: "! may misread it", Dim: found.message]
                }
            }),
    );
    doc
}

pub fn check(cascade: &Cascade, findings: &mut Findings) {
    let skill = cascade.skill();
    if !is_portable(skill) {
        if skill.role.is_none() && skill.scope != Scope::Library {
            findings.add(
                &rules::NOT_SKILL_MD,
                Pos::START,
                "other agents read only NAME/SKILL.md",
            );
        }
        return;
    }
    let is_own_syntax = |(_, directive): (_, Directive)| {
        matches!(
            directive,
            Directive::Arg(_) | Directive::Config(_) | Directive::Inline(_)
        )
    };
    if cascade
        .middleware
        .iter()
        .any(|step| step.origin.path != crate::analysis::project::library::default().path)
        || directives::find(skill.body()).any(is_own_syntax)
    {
        findings.add(
            &rules::NEEDS_EXPORT,
            Pos::START,
            "other agents know no directives or middleware; `skilldeck export` flattens the skill for them",
        );
    }
    keys(skill, findings);
    claude_code(skill, findings);
    let has_tag = skill.description.split('<').skip(1).any(|rest| {
        rest.starts_with(|c: char| c.is_alphabetic() || c == '/') && rest.contains('>')
    });
    if has_tag {
        findings.add(
            &rules::UPLOAD_REFUSED,
            skill.place_of("description"),
            "claude.ai refuses a description with an XML tag",
        );
    }
    if ["claude", "anthropic"]
        .iter()
        .any(|word| skill.name.contains(word))
    {
        findings.add(
            &rules::UPLOAD_REFUSED,
            skill.place_of("name"),
            "claude.ai refuses a name with `claude` or `anthropic` in it",
        );
    }
    let parts: Vec<_> = skill.folder().iter().collect();
    if let Some(at) = parts.windows(2).rposition(|pair| {
        pair[1] == "skills"
            && [".claude", ".agents", ".codex"]
                .iter()
                .any(|agent| pair[0] == *agent)
    }) {
        match parts.len() - at - 2 {
            2.. if parts[at] == ".claude" => {
                _ = findings.add(
                    &rules::NESTED_SKILL,
                    Pos::START,
                    "Claude Code looks only one folder deep in .claude/skills",
                )
            }
            7.. => {
                _ = findings.add(
                    &rules::DEEP_SKILL,
                    Pos::START,
                    "Codex looks only six folders deep",
                )
            }
            _ => {}
        }
    }
}

fn keys(skill: &Skill, findings: &mut Findings) {
    for entry in skill
        .frontmatter
        .entries()
        .iter()
        .filter(|entry| !SPEC_KEYS.contains(&entry.key.as_str()))
    {
        match CLAUDE_KEYS.contains(&entry.key.as_str()) {
            true => findings.add(
                &rules::CLAUDE_KEY,
                entry.at,
                format!("`{}` is Claude Code's own key", entry.key),
            ),
            false => findings.add(
                &rules::EXTRA_KEY,
                entry.at,
                format!(
                    "`{}` is not in the format; it belongs under `metadata`",
                    entry.key
                ),
            ),
        };
    }
    if let Some(entry) = skill.frontmatter.entry("metadata").and_then(|metadata| {
        metadata
            .node
            .entries()
            .iter()
            .find(|entry| entry.node.text().is_none())
    }) {
        findings.add(
            &rules::NESTED_METADATA,
            entry.at,
            format!(
                "the format's `metadata` holds only text, and `{}` is a list or a map",
                entry.key
            ),
        );
    }
    for entry in ["license", "compatibility"]
        .into_iter()
        .filter_map(|key| skill.frontmatter.entry(key))
        .filter(|entry| entry.node.text().is_none())
    {
        findings.add(
            &rules::NESTED_METADATA,
            entry.at,
            format!(
                "the format's `{}` is text, and this is a list or a map",
                entry.key
            ),
        );
    }
    if let Some(entry) = skill
        .frontmatter
        .entry("allowed-tools")
        .filter(|entry| matches!(entry.node.shape, Shape::List(_)))
    {
        findings.add(
            &rules::TOOLS_NOT_SPACED,
            entry.at,
            "the format has `allowed-tools` as one text, separated by spaces",
        );
    }
}

fn claude_code(skill: &Skill, findings: &mut Findings) {
    let value = |key| {
        skill
            .frontmatter
            .entry(key)
            .map(|entry| entry.node.to_json())
    };
    for entry in ["disable-model-invocation", "user-invocable"]
        .into_iter()
        .filter_map(|key| skill.frontmatter.entry(key))
        .filter(|entry| !entry.node.to_json().is_boolean())
    {
        let plain = entry.node.text().filter(|text| {
            matches!(*text, "true" | "false") && entry.node.end.line == entry.node.at.line
        });
        findings
            .add(
                &rules::CLAUDE_VALUE,
                entry.at,
                format!("`{}` must be true or false, unquoted", entry.key),
            )
            .fix = plain
            .map(|text| Fix::replace("remove the quotes", entry.node.at..entry.node.end, text));
    }
    let cascade_mistakes = [
        (
            "context",
            value("context").is_some_and(|context| context != "fork"),
            "the only `context` is `fork`",
        ),
        (
            "agent",
            value("agent").is_some() && value("context").is_none(),
            "`agent` has no effect without `context: fork`",
        ),
        (
            "hooks",
            value("hooks").is_some_and(|hooks| !hooks.is_object()),
            "`hooks` must map events to lists of hooks",
        ),
        (
            "user-invocable",
            value("user-invocable") == Some(false.into())
                && value("disable-model-invocation") == Some(true.into()),
            "neither the user nor the model can invoke this skill",
        ),
    ];
    cascade_mistakes
        .into_iter()
        .filter(|(_, holds, _)| *holds)
        .for_each(|(key, _, why)| _ = findings.add(&rules::CLAUDE_VALUE, skill.place_of(key), why));
    let is_foreign =
        |tool: &&String| tool.starts_with(char::is_lowercase) && !tool.starts_with("mcp__");
    if let Some(tool) = skill.allowed_tools.iter().find(is_foreign) {
        findings.add(
            &rules::FOREIGN_TOOL,
            skill.place_of("allowed-tools"),
            format!("Claude Code has no tool `{tool}`; a program is allowed as `Bash({tool} *)`"),
        );
    }
    let (body, start) = (skill.body(), skill.text.len() - skill.body().len());
    let mut numbered = memchr::memchr_iter(b'$', body.as_bytes())
        .filter(|&at| is_positional(&body.as_bytes()[at + 1..]) && !body[..at].ends_with('\\'));
    if let Some(at) = numbered
        .next()
        .filter(|_| value("argument-hint").or(value("arguments")).is_none())
    {
        findings.add(
            &rules::POSITIONAL,
            Pos::of_offset(&skill.text, start + at),
            format!(
                "Claude Code puts an argument in place of `{}`, if it is given any",
                &body[at..at + 2]
            ),
        );
    }
    if let Some((at, _)) = directives::load_commands(body).next() {
        findings.add(
            &rules::CLAUDE_SYNTAX,
            Pos::of_offset(&skill.text, start + at),
            "only Claude Code runs !`command` as it loads the skill",
        );
    }
}

/// What follows a `$`. Claude Code leaves `$5K`, `$0.01` and `$1,019` alone, and `$300` would take 301 arguments.
fn is_positional(after: &[u8]) -> bool {
    match after {
        [b'0'..=b'9', b'.' | b',', b'0'..=b'9', ..] => false,
        [b'0'..=b'9', next, ..] => !next.is_ascii_alphanumeric() && *next != b'_',
        [digit] => digit.is_ascii_digit(),
        _ => false,
    }
}
