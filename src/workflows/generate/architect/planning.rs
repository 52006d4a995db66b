//! Asks the architect for a blueprint.

use serde::Serialize;
use serde_json::{Value, json};

use super::AGENT;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Role;
use crate::base::disk::slashed;
use crate::base::failure::Result;
use crate::base::text::abridged;
use crate::runtime::Job;
use crate::workflows::generate::agent_session::{ATTEMPTS, AgentSession};
use crate::workflows::generate::resume::{Checkpoint, is_resumable};
use crate::workflows::generate::{Options, blueprint, briefing};
use crate::workflows::plan_file::{PlanDocument, PlanKind, Revision};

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
    let earlier = revision.map(|revision| json!([revision.plan, revision.comment]));
    let request = json!(["plan", description, earlier]);
    let checkpoint = Checkpoint::open(job, snapshot.root(), &request, options);
    checkpoint.announce(job);
    session.begin_conversation(checkpoint.journal("plan"));

    match ask_for_plan(&mut session, snapshot, description, revision).await {
        Ok(plan) => Ok(PlanDraft { plan, checkpoint }),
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
    let message = opening_message(snapshot, description, revision).await;
    let answer = session.send(message, Some(&schema)).await?;
    let mut plan = plan_in(&answer, description);
    // A plan that still has errors after the last attempt goes to the user, who can mend them.
    for attempt in 1..ATTEMPTS {
        let errors = blueprint::preview(snapshot, &plan).errors;
        if errors.is_empty() {
            break;
        }
        let answer = session.send_back(attempt, &errors, Some(&schema)).await?;
        plan = plan_in(&answer, description);
    }
    if let Some(revision) = revision {
        plan.keep_user_keys(revision.plan);
    }
    Ok(plan)
}

fn plan_in(answer: &Value, description: &str) -> PlanDocument {
    let summary = answer.get("summary").cloned().unwrap_or_default();
    let files = answer.get("files").cloned().unwrap_or_default();
    PlanDocument::new(PlanKind::Blueprint, Some(description), summary, files)
}

async fn opening_message(
    snapshot: &Snapshot,
    description: &str,
    revision: Option<Revision<'_>>,
) -> String {
    let mut message = format!("Plan this, and write no file yet: {description}");
    if let Some(Revision { plan, comment }) = revision {
        message += &format!(
            "\n\n## The plan so far, with the user's own edits\n{plan}\n\n\
             ## The user's comment\n{comment}\n\
             Change what the comment asks for, and keep the rest."
        );
    }
    let middleware = list_middleware(snapshot);
    let passages = briefing::passages(snapshot, description.to_owned()).await;
    let skills = list_skills(snapshot);
    let files = abridged(&snapshot.project_files().map(|path| slashed(path)).collect());
    format!(
        "{message}\n\n\
         ## Middleware at hand\n{middleware}\n\n\
         ## Passages of the docs\n{passages}\n\
         ## The project's skills\n{skills}\n\n\
         ## Its other files\n{files}"
    )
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

fn list_skills(snapshot: &Snapshot) -> String {
    #[derive(Serialize)]
    struct Listed<'a> {
        name: &'a str,
        path: String,
        role: Option<Role>,
        description: &'a str,
    }

    let listed = snapshot.skills().map(|skill| Listed {
        name: &skill.name,
        path: slashed(&skill.path),
        role: skill.role,
        description: &skill.description,
    });
    abridged(&json!(listed.collect::<Vec<_>>()))
}
