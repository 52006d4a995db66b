//! `check --catalogue` and `check --portability`: how agents would take the skills.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

use crate::analysis::check::{self, agents};
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::{Diagnostic, Rule, Severity};
use crate::base::disk::slashed;
use crate::base::doc::Doc;
use crate::base::failure::Result;
use crate::cli::{Exit, Invocation};
use crate::ops::listing::costs::Costs;
use crate::ops::select;

pub fn show_costs(snapshot: &Snapshot, cx: &Invocation) -> Exit {
    let costs = Costs::of(snapshot, cx.setup_options());
    cx.out.show(&costs, &costs.doc(snapshot));
    Exit::Fine
}

#[derive(Serialize)]
struct PortabilityJson<'a> {
    portability: Vec<SkillJson<'a>>,
}

#[derive(Serialize)]
struct SkillJson<'a> {
    name: &'a str,
    path: String,
    /// The gravest finding for each agent, or null.
    agents: IndexMap<String, Option<ConcernJson>>,
}

#[derive(Serialize)]
struct ConcernJson {
    severity: Severity,
    rule: &'static Rule,
}

pub fn show_portability(snapshot: &Snapshot, paths: &[PathBuf], cx: &Invocation) -> Result<Exit> {
    let mut doc = Doc::default();
    let mut portability = Vec::new();
    for skill in select::skills(snapshot, paths)? {
        let found = check::skills(snapshot, &[skill]);
        doc.heading(&skill.name).append(agents::portability(&found));
        portability.push(SkillJson {
            name: &skill.name,
            path: slashed(&skill.path),
            agents: concerns_by_agent(&found),
        });
    }
    cx.out.show(&PortabilityJson { portability }, &doc);
    Ok(Exit::Fine)
}

fn concerns_by_agent(found: &[Diagnostic]) -> IndexMap<String, Option<ConcernJson>> {
    let mut by_agent = IndexMap::new();
    for verdict in agents::verdicts(found) {
        let concern = verdict.concern.map(|concern| ConcernJson {
            severity: concern.severity,
            rule: concern.diagnostic.rule,
        });
        by_agent.insert(verdict.agent.name(), concern);
    }
    by_agent
}
