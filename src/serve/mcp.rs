//! The toolchain and the project's skills, served to a coding agent.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::analysis::profile::tools::Selector;
use crate::analysis::project::{Project, Roots, Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::config::Permissions;
use crate::base::event::User;
use crate::base::failure::{Kind, Result};
use crate::base::rpc::{self, Provider};
use crate::base::sync::lock;
use crate::runtime::{self, Input, Job, RunEnv};

/// Served without `--allow`. `skill-test` then runs cases only in a trusted project.
const SERVED: [&str; 9] = [
    "skill-list",
    "skill-describe",
    "skill-analyze",
    "skill-check",
    "skill-test",
    "skill-introspect",
    "skill-discover",
    "skill-audit",
    "skill-load",
];

struct Server {
    job: Job,
    project: Mutex<Project>,
}

impl Server {
    fn snapshot(&self) -> Snapshot {
        self.snapshot_with(&[])
    }

    /// The agent edits files between calls, and may name a skill that git ignores.
    fn snapshot_with(&self, references: &[&str]) -> Snapshot {
        let mut project = lock(&self.project);
        project.rescan();
        project.include(references);
        project.snapshot().clone()
    }

    fn served(&self, snapshot: &Snapshot) -> Vec<(Value, Arc<Skill>)> {
        let mut all: Vec<_> = SERVED
            .map(library::role)
            .into_iter()
            .map(|tool| -> &Arc<Skill> { tool })
            .collect();
        for skill in self
            .job
            .allowed
            .iter()
            .filter(|selector| selector.pattern.is_none())
            .flat_map(|selector| selector.selection(snapshot))
        {
            all.extend(
                (!all.contains(&skill)
                    && (!library::is_tool(skill) || self.job.tools.contains_key(&skill.name)))
                .then_some(skill),
            );
        }
        let describe = |skill: &Arc<Skill>| {
            let spec = runtime::tool_spec(snapshot, skill);
            let hints = json!({"readOnlyHint": library::is_tool(skill) && Selector::parse("#read").selects(skill)});
            (
                json!({"name": spec.name, "description": spec.description, "inputSchema": spec.schema, "annotations": hints}),
                skill.clone(),
            )
        };
        all.into_iter().map(describe).collect()
    }

    async fn run(&self, name: &str, args: Value, user: Option<User>) -> Result<Value> {
        let references: Vec<_> = ["ref", "skill"]
            .iter()
            .filter_map(|key| args[key].as_str())
            .collect();
        let snapshot = self.snapshot_with(&references);
        let served = self
            .served(&snapshot)
            .into_iter()
            .find(|(spec, _)| spec["name"] == name);
        let (_, skill) = served.ok_or_else(|| {
            Kind::Denied.because(format!(
                "`{name}` is not served; start the server with `--allow {name}`"
            ))
        })?;
        let may_run = self
            .job
            .allowed
            .iter()
            .any(|selector| selector.selects(&skill))
            || Permissions::load(&self.job.home, snapshot.root())?.trusted;
        if name == "skill-test" && !may_run {
            let tested = snapshot.find(args["ref"].as_str().unwrap_or_default())?;
            let results = crate::eval::own_tiers(
                tested,
                crate::analysis::check::structure::faults(
                    &crate::analysis::cascade::Cascade::resolve(&snapshot, tested),
                )
                .first(),
            );
            return Ok(
                json!({"results": results, "note": "No case was run. That needs `--allow skill-test`, or `skilldeck permissions --trust`."}),
            );
        }
        let job = Job {
            answers: user.clone(),
            approves: user,
            ..self.job.clone()
        };
        runtime::run(
            &job,
            RunEnv::project(&snapshot),
            &skill,
            Input {
                args,
                ..Input::default()
            },
        )
        .await
    }
}

impl Provider for Server {
    fn tools(&self) -> Vec<Value> {
        self.served(&self.snapshot())
            .into_iter()
            .map(|(spec, _)| spec)
            .collect()
    }

    fn call(
        &self,
        name: String,
        args: Value,
        user: Option<User>,
    ) -> BoxFuture<'_, Result<String, String>> {
        let hide = |text: &str| self.job.events.secrets().hide(text);
        async move {
            self.run(&name, args, user)
                .await
                .map(|result| hide(&crate::base::text::plain(&result)))
                .map_err(|failure| hide(&failure.message))
        }
        .boxed()
    }

    fn prompts(&self) -> Vec<(String, String)> {
        let snapshot = self.snapshot();
        let listed = crate::analysis::check::catalogue::listed(&snapshot)
            .into_iter()
            .filter(|skill| skill.kind() == crate::analysis::skill::Kind::Markdown);
        listed
            .map(|skill| (skill.name.clone(), skill.description.clone()))
            .collect()
    }

    fn prompt(&self, name: String) -> BoxFuture<'_, Result<String, String>> {
        self.call("skill-load".into(), json!({"skill": name}), None)
    }
}

pub async fn serve(job: Job, roots: Roots) -> Result<()> {
    let server = Arc::new(Server {
        job,
        project: Mutex::new(Project::open(roots)),
    });
    rpc::serve(server, tokio::io::stdin(), tokio::io::stdout())
        .await
        .map_err(|why| Kind::Io.because(format!("the MCP client broke off: {why}")))
}
