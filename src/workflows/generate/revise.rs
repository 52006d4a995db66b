//! Has an agent improve a skill: towards the user's goal, and for the project's own agents.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::acceptance::AcceptanceTests;
use super::agent_session::AgentSession;
use super::assignment::{Assignment, Deliverable, Produced, REVISE_AGENT};
use super::preserve::{self, Body, Mandate};
use super::size::{SizeChange, Texts};
use super::{Options, Outcome, briefing, portability};
use crate::analysis::cascade::Cascade;
use crate::analysis::check::{self, spec};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::disk::{self, slashed};
use crate::base::encoding::{Decoded, decode};
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, find_word};
use crate::runtime::Job;

/// With a word of each list in the instructions, the cases that fail today must be mended. One alone
/// would also match "use sentence case" and "keep the tests passing".
const CASE_WORDS: [&str; 6] = ["case", "cases", "test", "tests", "eval", "evals"];
const MENDING_WORDS: [&str; 8] = [
    "mend", "fix", "repair", "pass", "fail", "fails", "failing", "failed",
];
const MOST_FAILURES_SHOWN: usize = 12;

/// One revision of one skill.
struct Revision<'a> {
    skill: &'a Arc<Skill>,
    options: &'a Options,
    /// The file as it was, for its encoding and line endings.
    original: Decoded,
    /// Where detail may move to, if anywhere.
    references: Option<&'a Path>,
    mandate: Mandate,
}

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    options: &Options,
) -> Result<Outcome> {
    let mut assignment = Assignment::open(job, snapshot, REVISE_AGENT, skill, options).await?;
    let stage = &mut assignment.session.stage;
    stage.track(&skill.path);
    let original = decode(&stage.read(&skill.path).unwrap_or_default())
        .map_err(|invalid| Kind::InvalidSkill.because(invalid.in_file(&slashed(&skill.path))))?;
    let tests = &mut assignment.tests;
    tests.stays_portable = portability::is_plain(&Cascade::resolve(snapshot, skill));
    tests.excuses_old_failures = !asks_to_mend_cases(options, tests);

    let advice = lint_advice(snapshot, skill);
    let references = skill.folder().join("references");
    let mut revision = Revision {
        skill,
        options,
        original,
        references: None,
        mandate: Mandate::new(&advice, options.instructions_text()),
    };
    if spec::is_portable(skill) && !options.frontmatter_only {
        revision.references = Some(&references);
    }
    let deliverable = Deliverable {
        title: format!("revision of {}", skill.name),
        message: revision.opening_message(snapshot, tests, &advice).await,
        file: &skill.path,
        folder: revision.references,
        skill: &skill.path,
    };
    let inspect = |session: &AgentSession| revision.restore_losses(session);
    let produced = assignment.produce(deliverable, &inspect).await?;
    let mut outcome = revision.weigh(&assignment.session, produced);
    outcome.proposal = assignment.checkpoint.finish(outcome.proposal);
    Ok(outcome)
}

fn asks_to_mend_cases(options: &Options, tests: &AcceptanceTests) -> bool {
    let instructions = options.instructions_text().to_lowercase();
    let mentions = |word: &str| find_word(&instructions, word).next().is_some();
    let mut failing_ids = tests.failed_before.iter().map(|it| it.case.to_lowercase());
    (CASE_WORDS.into_iter().any(mentions) && MENDING_WORDS.into_iter().any(mentions))
        || failing_ids.any(|id| id.parse::<u64>().is_err() && mentions(&id))
}

fn lint_advice(snapshot: &Snapshot, skill: &Arc<Skill>) -> String {
    let mut advice = String::new();
    for diagnostic in check::skills(snapshot, &[skill]) {
        advice += &format!("\n- line {}: {}", diagnostic.at.line, diagnostic.message);
    }
    advice
}

impl Revision<'_> {
    async fn opening_message(
        &self,
        snapshot: &Snapshot,
        tests: &AcceptanceTests,
        advice: &str,
    ) -> String {
        let mut lines = vec![format!("Revise {} in place.", slashed(&self.skill.path))];
        lines.push(match &self.options.instructions {
            Some(instructions) => format!("What the user wants, which comes first: {instructions}"),
            None => "Improve its description and its prose by the guide.".into(),
        });
        if self.options.frontmatter_only {
            lines.push("Change only the frontmatter.".into());
        }
        if let Some(folder) = self.references {
            lines.push(format!(
                "You may also write in {}/. If the body is too long, move there the detail that only \
                 some requests need, and say in the body when to read each file.",
                slashed(folder)
            ));
        }
        if tests.stays_portable {
            let agents = portability::target_agents(snapshot);
            let names: Vec<_> = agents.iter().map(|agent| agent.name()).collect();
            lines.push(match names.join(" and ").as_str() {
                "" => "It must stay a portable skill.".into(),
                agents => format!("It must stay a portable skill, for {agents}."),
            });
        } else {
            lines.push(format!(
                "It lacks [{}]. Add what its steps imply and the cascade does not give, and invent \
                 nothing: a request in words needs no `params`, and prose needs no `returns`.",
                missing_metadata(self.skill).join(", ")
            ));
        }
        if !advice.is_empty() {
            lines.push(format!("What `check` says:{advice}"));
        }
        if !tests.failed_before.is_empty() {
            lines.push(
                "These checks fail today. Teach the rule behind each, never its answer:".into(),
            );
        }
        for failed in tests.failed_before.iter().take(MOST_FAILURES_SHOWN) {
            lines.push(format!("- {}", excerpt(&failed.description, 700)));
        }
        let profile = briefing::skill_profile(snapshot, self.skill).await;
        format!("{}\n\n{profile}", lines.join("\n"))
    }

    /// The skill as it stands in the agent's copy.
    fn revised(&self, session: &AgentSession) -> Skill {
        let location = self.skill.location(session.stage.root());
        Skill::from_bytes(
            &location,
            session.stage.read(&self.skill.path).unwrap_or_default(),
        )
    }

    /// Puts back what the agent dropped, in the file's own encoding and line endings. Gives what
    /// only the agent can mend.
    fn restore_losses(&self, session: &AgentSession) -> Result<Vec<String>> {
        let old = self.skill;
        let written = self.revised(session);
        if let Some(cause) = &written.broken {
            return Ok(vec![cause.to_string()]);
        }
        let body = if self.options.frontmatter_only {
            Body::Original
        } else {
            Body::Revised
        };
        let bytes = self
            .original
            .encode(&preserve::restore(old, &written, body, &self.mandate));
        let restored = Skill::from_bytes(&old.location(session.stage.root()), bytes.clone());
        if old.kind() == skill::Kind::Code
            && restored.frontmatter.to_json() != written.frontmatter.to_json()
        {
            let fault = "only the statement that declares `frontmatter` may change, so write the new \
                         values inside it";
            return Ok(vec![fault.into()]);
        }
        session.stage.put(&old.path, Some(&bytes))?;

        let changes = session.stage.changes();
        let moved = Texts::after(&restored, &changes, self.references).references;
        let mut faults = preserve::losses(old, &restored, &moved, &self.mandate);
        for change in changes.iter().filter(|change| change.old.is_none()) {
            let is_reference = self
                .references
                .is_some_and(|it| change.path.starts_with(it));
            let link = slashed(&disk::relative(old.folder(), &change.path));
            if is_reference && !restored.text.contains(&link) {
                faults.push(format!(
                    "the body never names {link}, so no agent would read it"
                ));
            }
        }
        Ok(faults)
    }

    fn weigh(&self, session: &AgentSession, produced: Produced) -> Outcome {
        let mut proposal = produced.proposal;
        let before = Texts::before(self.skill, &proposal.changes, self.references);
        let after = Texts::after(&self.revised(session), &proposal.changes, self.references);
        let is_own = |path: &Path| {
            *path == *self.skill.path || self.references.is_some_and(|it| path.starts_with(it))
        };
        let tokens = SizeChange::between(&before, &after);
        if proposal.changes.iter().any(|change| is_own(&change.path)) {
            proposal.notes.push(tokens.to_string());
        } else {
            proposal.notes = vec!["The agent changed nothing.".into()];
        }
        let needs_a_look = !produced.is_tested && after.drops_most_of(&before);
        if needs_a_look {
            let caution = "This drops most of the skill, and no case shows that it still works. Read \
                           the diff: --yes does not accept it.";
            proposal.notes.insert(0, caution.into());
        }
        Outcome {
            proposal,
            tokens: Some(tokens),
            needs_a_look,
        }
    }
}

fn missing_metadata(skill: &Skill) -> Vec<String> {
    let mut missing = Vec::new();
    for key in ["params", "returns", "tags"] {
        if skill.own(key).is_none() {
            missing.push(key.to_owned());
        }
    }
    if skill.allowed_tools.is_empty() && skill.own("tools").is_none() {
        missing.push("allowed-tools".into());
    }
    for key in ["params", "returns"] {
        let properties = skill
            .schema(key)
            .and_then(|schema| schema.get("properties"));
        let Some(Value::Object(properties)) = properties else {
            continue;
        };
        for (name, property) in properties {
            if property.get("description").is_none_or(Value::is_null) {
                missing.push(format!("a description of {key}.{name}"));
            }
        }
    }
    missing
}
