//! Asks the architect for a blueprint.

use serde::Serialize;
use serde_json::{Value, json};

use super::{AGENT, neighbours};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Role;
use crate::base::failure::Result;
use crate::base::text::abridged;
use crate::runtime::Job;
use crate::workflows::generate::agent_session::{ATTEMPTS, AgentSession};
use crate::workflows::generate::briefing::{self, Focus, Topic};
use crate::workflows::generate::resume::{Checkpoint, is_resumable};
use crate::workflows::generate::{Options, blueprint, portability};
use crate::workflows::plan_file::{PlanDocument, PlanKind, Revision};

/// How to plan where the skills are plain.
const PORTABLE_WAY: &str = "\
Plan portable skills, in the place and the style of their neighbours, and the fewest that do the \
job. Each script, reference and fixture is a file of the plan. Put what must be exact in a script, \
and what only some requests need in a reference. Give each skill its whole frontmatter, two or \
three cases with constraints where those will do, and about six trigger queries. Only if the user \
asks for code skills, middleware or inheritance, read discovery/core-concepts.md with \
skill-introspect.";

/// How to plan where the skills use skilldeck's own features.
const NATIVE_WAY: &str = "\
Explore first, and reuse the skills and middleware at hand. Plan the fewest files that do the job: \
code for what is mechanical, and markdown for what needs judgement. Add a base or a main skill only \
for values that several skills share, and middleware only for behaviour that they share. Give each \
skill its whole frontmatter and two or three cases, with constraints that need no model where you \
can. A fixture that a case names is a file of the plan.";

/// A new plan, and the calls that made it. Discard those once the plan is in the user's hands:
/// until then, the same request gives the same plan again for nothing.
pub struct PlanDraft {
    pub plan: PlanDocument,
    pub checkpoint: Checkpoint,
}

/// Plans the skills that the user describes, or revises an earlier plan for them.
pub async fn draft(
    job: &Job,
    snapshot: &Snapshot,
    description: &str,
    revision: Option<Revision<'_>>,
    options: &Options,
) -> Result<PlanDraft> {
    let mut session = AgentSession::open(job, snapshot, AGENT).await?;
    let earlier = revision.map(|revision| json!([revision.plan, revision.wish()]));
    let request = json!(["plan", description, earlier]);
    let checkpoint = Checkpoint::open(job, snapshot.root(), &request, options);
    checkpoint.announce(job);
    let answers = checkpoint.keep_answers(&mut session.job);
    session.begin_conversation(checkpoint.journal("plan"));

    match ask_for_plan(&mut session, snapshot, description, revision).await {
        Ok(mut plan) => {
            // In the plan, they reach every later round and the build.
            plan.extend_list("answers", answers.all().iter().map(|answer| json!(answer)));
            plan.extend_list("comments", revision.map(|revision| revision.wish().into()));
            Ok(PlanDraft { plan, checkpoint })
        }
        Err(failure) => {
            if !is_resumable(&failure) {
                checkpoint.discard();
            }
            Err(checkpoint.interrupt(&session, "plan", failure))
        }
    }
}

async fn ask_for_plan(
    session: &mut AgentSession,
    snapshot: &Snapshot,
    description: &str,
    revision: Option<Revision<'_>>,
) -> Result<PlanDocument> {
    let schema = blueprint::schema();
    let message = brief(session, description, revision).await;
    let source = format!("model-written by {}", session.job.model("")?.name());
    let plan_in = |answer: &Value| {
        let mut files = answer.get("files").cloned().unwrap_or_default();
        mark_as_model_written(&mut files, &source, revision);
        let summary = answer.get("summary").cloned().unwrap_or_default();
        PlanDocument::new(PlanKind::Blueprint, Some(description), summary, files)
    };
    let answer = session.send(message, Some(&schema)).await?;
    let mut plan = plan_in(&answer);
    // A plan that still has errors after the last attempt goes to the user, who can mend them.
    for attempt in 1..ATTEMPTS {
        let errors = blueprint::errors(snapshot, &plan);
        if errors.is_empty() {
            break;
        }
        let answer = session.send_back(attempt, &errors, Some(&schema)).await?;
        plan = plan_in(&answer);
    }
    if let Some(revision) = revision {
        plan.keep_user_keys(revision.plan);
    }
    Ok(plan)
}

/// Gives the cases and queries a `source`, except those that the user has written into the plan.
fn mark_as_model_written(files: &mut Value, source: &str, revision: Option<Revision>) {
    let earlier = revision.map_or(&[][..], |it| it.plan.items(PlanKind::Blueprint));
    for key in ["tests", "queries"] {
        let known = earlier
            .iter()
            .filter_map(|file| file[key].as_array())
            .flatten();
        let known: Vec<_> = known.collect();
        let files = files.as_array_mut().into_iter().flatten();
        for written in files
            .filter_map(|file| file.get_mut(key)?.as_array_mut())
            .flatten()
        {
            if !known.contains(&&*written)
                && let Value::Object(fields) = written
            {
                fields.entry("source").or_insert(source.into());
            }
        }
    }
}

/// Sets what the agent is given, and gives its first message.
async fn brief(
    session: &mut AgentSession,
    description: &str,
    revision: Option<Revision<'_>>,
) -> String {
    let snapshot = &session.project;
    let mut message = format!("Plan this, and write no file yet: {description}");
    if let Some(revision) = revision {
        message += &format!(
            "\n\n## The plan so far, with the user's own edits, answers and earlier comments\n{}\n\n\
             ## The user's comment\n{}\n\
             Change what the comment asks for, and keep the rest.",
            revision.plan,
            revision.wish()
        );
    }
    let neighbours = neighbours::overview(snapshot, description);
    let focus = if portability::is_plain_project(snapshot) {
        message += &format!("\n\n{PORTABLE_WAY}\n\n{neighbours}");
        Focus::on(&[Topic::Portable, Topic::Cases, Topic::Writing])
            .without(&["skill-describe", "skill-analyze"])
    } else {
        let middleware = list_middleware(snapshot);
        let passages = briefing::passages(snapshot, description.to_owned()).await;
        message += &format!(
            "\n\n{NATIVE_WAY}\n\n## Middleware at hand\n{middleware}\n\n\
             ## Passages of the docs\n{passages}\n{neighbours}"
        );
        Focus::on(&[
            Topic::Contracts,
            Topic::Cascade,
            Topic::Middleware,
            Topic::Tools,
            Topic::Tests,
            Topic::Exploring,
            Topic::Writing,
        ])
    };
    session.focus = focus.without(&["#write", "shell", "skill-test"]);
    message
}

/// The project's middleware, and then the library's.
fn list_middleware(snapshot: &Snapshot) -> String {
    #[derive(Serialize)]
    struct Listed<'a> {
        name: &'a str,
        description: &'a str,
        params: Option<&'a Value>,
    }

    let mut skills: Vec<_> = snapshot.skills().collect();
    for skill in library::all() {
        skills.push(skill);
    }
    skills.retain(|skill| skill.role == Some(Role::Middleware));
    let listed = skills.iter().map(|skill| Listed {
        name: &skill.name,
        description: &skill.description,
        params: skill.schema("params"),
    });
    abridged(&json!(listed.collect::<Vec<_>>()))
}
