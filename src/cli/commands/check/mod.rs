//! `check`.

mod catalogue;
mod findings;

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::analysis::agents::Agent;
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::{Rule, Severity};
use crate::base::disk;
use crate::base::doc::Doc;
use crate::base::failure::Result;
use crate::base::stage::{Proposal, ProposalState};
use crate::base::text::count;
use crate::cli::flags::FindingsFlags;
use crate::cli::{Exit, Invocation};
use crate::ops::check::{self, Request};
use crate::ops::fix::{self, Fixes};

#[derive(clap::Args)]
pub struct Args {
    /// Skills, files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Make the fixes that keep what the author meant
    #[arg(long)]
    fix: bool,
    /// Show what --fix would change, and change nothing
    #[arg(long)]
    diff: bool,
    /// Count these agents' quirks as warnings and errors
    #[arg(long, value_enum, value_delimiter = ',', value_name = "AGENT")]
    target: Vec<Agent>,
    #[command(flatten)]
    findings: FindingsFlags,
    /// Show what listing the skills costs, and what each agent would cut
    #[arg(long)]
    catalogue: bool,
    /// Show how each agent would take each skill
    #[arg(long)]
    portability: bool,
    /// Show advice too (JSON always has it)
    #[arg(long)]
    info: bool,
    /// Say what a rule is for
    #[arg(long, value_name = "RULE")]
    explain: Option<String>,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    if let Some(name) = &args.explain {
        return explain(name, cx);
    }
    for name in &args.findings.ignore {
        check::find_rule(name)?;
    }
    let mut snapshot = cx.snapshot_with(&args.paths)?;
    if args.catalogue {
        return Ok(catalogue::show_costs(&snapshot, cx));
    }
    if args.portability {
        return catalogue::show_portability(&snapshot, &args.paths, cx);
    }
    let request = Request {
        paths: args.paths.clone(),
        targets: args.target.clone(),
        ignored_rules: args.findings.ignore.clone(),
    };
    if args.diff {
        return Ok(show_diff(plan_fixes(&snapshot, &request, cx)?, cx));
    }
    let mut fixes = Fixes::default();
    if args.fix {
        fixes = plan_fixes(&snapshot, &request, cx)?;
        fixes.write(&snapshot)?;
        snapshot = cx.snapshot_with(&args.paths)?;
    }
    // The process ends next, and freeing every skill first would only take time.
    let snapshot = ManuallyDrop::new(snapshot);
    let mut outcome = check::run(&snapshot, &request)?;
    if let Some(file) = &args.findings.write_baseline {
        return Ok(show_baseline(
            file,
            outcome.write_baseline(&snapshot, file)?,
            cx,
        ));
    }
    if let Some(file) = &args.findings.baseline {
        outcome.subtract_baseline(&snapshot, file)?;
    }
    findings::show(args, &snapshot, &outcome, &fixes, cx);
    let tally = outcome.tally();
    let fails = tally.errors > 0 || (args.strict && tally.warnings > 0);
    Ok(Exit::findings_if(fails))
}

fn explain(name: &str, cx: &Invocation) -> Result<Exit> {
    #[derive(Serialize)]
    struct Json<'a> {
        rule: &'a Rule,
        severity: Severity,
        explanation: &'a str,
    }

    let rule = check::find_rule(name)?;
    let explanation = &rule.explanation();
    if cx.out.is_json() {
        cx.out.json(&Json {
            rule,
            severity: rule.severity,
            explanation,
        });
    } else {
        let title = format!("{} ({})", rule.name, rule.severity);
        cx.out.line(format!("{title}\n\n{explanation}"));
    }
    Ok(Exit::Fine)
}

fn plan_fixes(snapshot: &Snapshot, request: &Request, cx: &Invocation) -> Result<Fixes> {
    let fixes = fix::plan(snapshot, request)?;
    for path in &fixes.outside {
        let real = disk::resolve(&snapshot.root().join(path)).unwrap_or_default();
        cx.out.note(format!(
            "note: {} is not fixed, because it lies outside the project; name {} to fix it",
            disk::slashed(path),
            real.display()
        ));
    }
    Ok(fixes)
}

fn show_diff(fixes: Fixes, cx: &Invocation) -> Exit {
    let mut proposal = Proposal::default();
    let mut doc = Doc::default();
    for file in fixes.files {
        doc.append(file.change.doc());
        proposal.changes.push(file.change);
    }
    cx.out
        .show(&proposal.report(ProposalState::NotApplied), &doc);
    Exit::findings_if(!proposal.changes.is_empty())
}

pub(super) fn show_baseline(file: &Path, findings: usize, cx: &Invocation) -> Exit {
    #[derive(Serialize)]
    struct Json {
        baseline: String,
        findings: usize,
    }

    let json = Json {
        baseline: file.display().to_string(),
        findings,
    };
    let held = count(json.findings, "finding");
    let text = format!("{} now holds {held}", json.baseline);
    cx.out.show_text(&json, &text);
    Exit::Fine
}
