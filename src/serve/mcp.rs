//! The toolchain and the project's skills, served to a coding agent over MCP.
//!
//! Tools that only read are always served. One that runs or writes needs `--allow`.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::check::catalogue;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::{Project, Roots, Snapshot, library};
use crate::analysis::skill::{self, Skill};
use crate::base::config::Permissions;
use crate::base::event::User;
use crate::base::failure::{Kind, Result};
use crate::base::rpc::{self, PromptListing, ToolAnnotations, ToolListing, ToolServer};
use crate::base::sync::lock;
use crate::base::text;
use crate::eval::TestResult;
use crate::ops::{run, test};
use crate::runtime::{self, Input, Job};

/// Served without `--allow`. `skill-test` then runs cases only in a trusted project.
const ALWAYS_SERVED: [&str; 9] = [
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

/// The arguments in which tools take the name or the path of a skill.
const REFERENCE_ARGS: [&str; 2] = ["ref", "skill"];

pub async fn serve(job: Job, roots: Roots) -> Result<()> {
    let server = Arc::new(Server {
        job,
        project: Mutex::new(Project::open(roots)),
    });
    rpc::serve(server, tokio::io::stdin(), tokio::io::stdout())
        .await
        .map_err(|why| Kind::Io.because(format!("the MCP client broke off: {why}")))
}

struct Server {
    job: Job,
    project: Mutex<Project>,
}

/// What `skill-test` answers where it may not run the project's code.
#[derive(Serialize)]
struct StaticResults {
    results: Vec<TestResult>,
    note: &'static str,
}

impl Server {
    /// The agent edits files between calls, and may name a skill that git ignores.
    fn fresh_snapshot(&self, references: &[&str]) -> Snapshot {
        let mut project = lock(&self.project);
        project.rescan();
        project.include(references);
        project.snapshot().clone()
    }

    /// The built-in tools and the project's skills that the client may call.
    fn served(&self, snapshot: &Snapshot) -> Vec<Arc<Skill>> {
        let mut served = Vec::new();
        for name in ALWAYS_SERVED {
            served.push(library::required(name).clone());
        }
        for selector in &self.job.allowed {
            // A grant for some arguments only, such as `Bash(git *)`, is for skills to use.
            if selector.pattern.is_some() {
                continue;
            }
            for skill in selector.selection(snapshot) {
                let is_callable =
                    !library::is_tool(skill) || self.job.tools.contains_key(&skill.name);
                if is_callable && !served.contains(skill) {
                    served.push(skill.clone());
                }
            }
        }
        served
    }

    async fn call_tool(&self, name: &str, args: Value, user: Option<User>) -> Result<Value> {
        let references: Vec<_> = REFERENCE_ARGS
            .iter()
            .filter_map(|key| args[key].as_str())
            .collect();
        let snapshot = self.fresh_snapshot(&references);
        let mut served = self.served(&snapshot).into_iter();
        let Some(tool) = served.find(|tool| runtime::tool_spec(&snapshot, tool).name == name)
        else {
            let message = format!("`{name}` is not served; start the server with `--allow {name}`");
            return Err(Kind::Denied.because(message));
        };
        if name == "skill-test" && !self.may_run_code(&snapshot, &tool)? {
            let skill = snapshot.find(args["ref"].as_str().unwrap_or_default())?;
            return Ok(json!(StaticResults {
                results: test::static_only(&snapshot, skill),
                note: "No case was run. That needs `--allow skill-test`, or `skilldeck \
                       permissions --trust`.",
            }));
        }
        let mut job = self.job.clone();
        job.answerer = user.clone();
        job.approver = user;
        let input = Input {
            args,
            ..Input::default()
        };
        run::run(&job, &snapshot, run::Request::new(tool, input)).await
    }

    fn may_run_code(&self, snapshot: &Snapshot, tool: &Skill) -> Result<bool> {
        let mut allowed = self.job.allowed.iter();
        if allowed.any(|selector| selector.selects(tool)) {
            return Ok(true);
        }
        Ok(Permissions::load(&self.job.home, snapshot.root())?.trusted)
    }
}

fn listing(snapshot: &Snapshot, tool: &Arc<Skill>) -> ToolListing {
    let spec = runtime::tool_spec(snapshot, tool);
    let only_reads = library::is_tool(tool) && Selector::parse("#read").selects(tool);
    ToolListing {
        name: spec.name,
        description: spec.description,
        input_schema: spec.schema,
        annotations: Some(ToolAnnotations::new().read_only(only_reads)),
    }
}

impl ToolServer for Server {
    fn tools(&self) -> Vec<ToolListing> {
        let snapshot = self.fresh_snapshot(&[]);
        let served = self.served(&snapshot);
        served.iter().map(|tool| listing(&snapshot, tool)).collect()
    }

    fn call(
        &self,
        name: String,
        args: Value,
        user: Option<User>,
    ) -> BoxFuture<'_, Result<String, String>> {
        async move {
            let secrets = self.job.events.secrets();
            match self.call_tool(&name, args, user).await {
                Ok(result) => Ok(secrets.hide(&text::plain(&result))),
                Err(failure) => Err(secrets.hide(&failure.message)),
            }
        }
        .boxed()
    }

    /// Each markdown skill is also a prompt, for the client's user to pick.
    fn prompts(&self) -> Vec<PromptListing> {
        let snapshot = self.fresh_snapshot(&[]);
        catalogue::listed(&snapshot)
            .into_iter()
            .filter(|listed| listed.kind() == skill::Kind::Markdown)
            .map(|listed| PromptListing {
                name: listed.name.clone(),
                description: listed.description.clone(),
            })
            .collect()
    }

    fn prompt(&self, name: String) -> BoxFuture<'_, Result<String, String>> {
        self.call("skill-load".into(), json!({"skill": name}), None)
    }
}
