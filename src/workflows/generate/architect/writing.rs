//! Has the architect write one file of an approved plan, in a conversation of its own.

use std::sync::Arc;

use serde_json::json;

use super::scripts::{self, Syntax};
use super::{conformance, neighbours, outlines};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::disk::{self, slashed};
use crate::base::failure::Result;
use crate::base::text::excerpt;
use crate::workflows::generate::acceptance::AcceptanceTests;
use crate::workflows::generate::agent_session::{AgentSession, not_written};
use crate::workflows::generate::answers::Answers;
use crate::workflows::generate::attempts::{self, Goal};
use crate::workflows::generate::blueprint::Item;
use crate::workflows::generate::briefing::{self, Focus, Topic};
use crate::workflows::generate::portability::is_plain;
use crate::workflows::plan_file::PlanDocument;

/// What every file of one build is written from.
pub struct Writer<'a> {
    pub plan: &'a PlanDocument,
    /// In the order of building.
    pub items: &'a [Item],
    /// Given during this build.
    pub answers: Answers,
    /// The planned cases may call the model.
    pub is_live: bool,
}

impl Writer<'_> {
    /// Gives notes for the reviewer.
    pub async fn write(&self, session: &mut AgentSession, item: &Item) -> Result<Vec<String>> {
        let copy = session.snapshot();
        match copy.at(&item.path) {
            Some(skill) => self.write_skill(session, item, &copy, skill).await,
            None => self.write_other_file(session, item, &copy).await,
        }
    }

    async fn write_skill(
        &self,
        session: &mut AgentSession,
        item: &Item,
        copy: &Snapshot,
        skill: &Arc<Skill>,
    ) -> Result<Vec<String>> {
        let test_files = outlines::stage_tests(session, item, skill)?;
        // An existing skill has its old frontmatter until it is rewritten.
        let planned = item
            .outline(copy.root())
            .map(Arc::new)
            .unwrap_or(skill.clone());
        let reviewed = copy.with(planned.clone());
        let planned = Cascade::resolve(&reviewed, &planned);
        session.focus = Focus::on_skill(&planned);
        let tests = AcceptanceTests {
            cases: cases::of(&session.snapshot(), skill),
            is_live: self.is_live,
            stays_portable: is_plain(&planned),
            reviewed: Some(reviewed),
            ..AcceptanceTests::default()
        };

        let mut message = self.message(item);
        message += "\nGive it exactly the planned frontmatter.";
        if !item.tests.is_empty() {
            message += &format!(
                " It must pass these cases, and others like them: {}",
                json!(item.tests)
            );
        }
        if tests.stays_portable
            && let Some(model) = neighbours::model_for(&session.project, skill)
        {
            message += &format!("\n\n{model}");
        }
        message += &format!("\n\n{}", briefing::skill_profile(copy, skill).await);
        if session.project.has(&item.path) {
            message += &format!("\n\nIts planned frontmatter: {}", item.frontmatter);
        }
        let goal = Goal {
            file: &item.path,
            folder: None,
            skill: &item.path,
            tests: &tests,
            inspect: &|session| Ok(conformance::departures(session, item)),
        };
        let outcome = attempts::until_accepted(session, message, &goal).await;
        // A skill's planned cases go with it, also when the build is not finished.
        if session.written.contains(&item.path) {
            session.written.extend(test_files);
        }
        let how_cases_went = outcome?.notes.remove(0);
        if tests.cases.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![how_cases_went])
    }

    /// It has to exist, and to parse if it is a script.
    async fn write_other_file(
        &self,
        session: &mut AgentSession,
        item: &Item,
        copy: &Snapshot,
    ) -> Result<Vec<String>> {
        let path = &item.path;
        let mut topics = Vec::new();
        if disk::parent(path).ends_with("scripts") {
            topics.push(Topic::Scripts);
        }
        session.focus = Focus::on(&topics).without(&["skill-*"]);
        let mut message = self.message(item);
        for owner in self.items.iter().filter(|owner| !owner.tests.is_empty()) {
            if copy
                .at(&owner.path)
                .is_some_and(|skill| item.belongs_to(skill))
            {
                message += &format!(
                    "\nIt must agree with its skill's cases: {}",
                    json!(owner.tests)
                );
            }
        }
        let goal = Goal {
            file: path,
            folder: None,
            // There is nothing to test, so the goal names a skill that always passes.
            skill: &library::default().path,
            tests: &AcceptanceTests::default(),
            inspect: &|session| {
                if session.stage.read(path).is_none() {
                    return Ok(vec![not_written(path)]);
                }
                match scripts::check_syntax(&session.stage, path) {
                    Syntax::Faulty(fault) => Ok(vec![fault]),
                    Syntax::Fine | Syntax::Unchecked(_) => Ok(Vec::new()),
                }
            },
        };
        attempts::until_accepted(session, message, &goal).await?;
        if scripts::is_program(&session.stage, path) {
            session.stage.make_executable(path)?;
        }
        match scripts::check_syntax(&session.stage, path) {
            Syntax::Unchecked(note) => Ok(vec![note]),
            Syntax::Fine | Syntax::Faulty(_) => Ok(Vec::new()),
        }
    }

    /// The plan in brief, what the user has said, and the task.
    fn message(&self, item: &Item) -> String {
        let plan = self.plan;
        let mut text = format!(
            "The user approved a plan. {}",
            plan.summary().unwrap_or_default()
        );
        if !plan.request().is_empty() {
            text += &format!("\nTheir request: {}", plan.request());
        }
        for key in ["answers", "comments"] {
            if let Some(said) = plan.get(key) {
                text += &format!("\nTheir {key}: {said}");
            }
        }
        let answers = self.answers.all();
        if !answers.is_empty() {
            text += &format!("\nTheir answers since: {}", json!(answers));
        }
        let own_place = self.items.iter().position(|other| other.path == item.path);
        for (place, other) in self.items.iter().enumerate() {
            if Some(place) != own_place {
                let state = if Some(place) < own_place {
                    "Written"
                } else {
                    "To come"
                };
                text += &format!(
                    "\n{state}: {}. {}",
                    slashed(&other.path),
                    excerpt(&other.purpose, 500)
                );
            }
        }
        format!(
            "{text}\n\nNow write one file, whole, with file-write: {}\nIts purpose: {}\n\
             Changes to any other file are thrown away. skilldeck then checks it, and tells you of \
             any fault.",
            slashed(&item.path),
            item.purpose
        )
    }
}
