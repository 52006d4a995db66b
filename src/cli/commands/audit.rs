//! `audit`.

use std::path::PathBuf;

use serde::Serialize;

use crate::analysis::project::Snapshot;
use crate::base::diagnostic::formats;
use crate::base::doc::{Doc, Tone};
use crate::base::failure::{Failure, Result};
use crate::base::text::count;
use crate::cli::flags::{FindingsFlags, FindingsFormat, JobFlags};
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::ops::audit::{self, Outcome};
use crate::ops::check;
use crate::supply::audit::{Audit, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// Skills, files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Add a model's reading, which can only worsen a verdict
    #[arg(long)]
    review: bool,
    #[command(flatten)]
    findings: FindingsFlags,
    /// Why those rules are ignored, or those findings accepted; the report shows it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(Serialize)]
struct Json<'a> {
    skills: &'a [Audit],
    review_error: Option<&'a Failure>,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    // Before a review is paid for.
    for name in &args.findings.ignore {
        check::find_rule(name)?;
    }
    let snapshot = cx.snapshot_with(&args.paths)?;
    let mut outcome = audit::run(&snapshot, &args.paths)?;
    let mut review_error = None;
    if args.review
        && let Err(failure) = review(args, cx, &snapshot, &mut outcome)
    {
        cx.out
            .note(format!("warning: the review is incomplete: {failure}"));
        review_error = Some(failure);
    }
    let reason = args.reason.as_deref().unwrap_or_default();
    outcome.ignore(&args.findings.ignore, reason)?;
    if let Some(file) = &args.findings.write_baseline {
        let written = outcome.write_baseline(&snapshot, file, reason)?;
        let exit = super::check::show_baseline(file, written, cx);
        return Ok(exit.and(Exit::degraded_if(review_error.is_some())));
    }
    if let Some(file) = &args.findings.baseline {
        outcome.subtract_baseline(&snapshot, file)?;
    }
    let json = Json {
        skills: &outcome.audits,
        review_error: review_error.as_ref(),
    };
    match args.findings.format {
        FindingsFormat::Sarif => {
            let findings: Vec<_> = outcome.findings().cloned().collect();
            let log = formats::sarif(&findings, &snapshot.checkout(), |it| snapshot.read(it).ok());
            cx.out.json(&log);
        }
        FindingsFormat::Json => cx.out.json(&json),
        format => cx.out.show(&json, &doc(&snapshot, &outcome, format)),
    }
    let exit = Exit::findings_if(outcome.count(Verdict::Fail) > 0);
    Ok(exit.and(Exit::degraded_if(review_error.is_some())))
}

fn review(args: &Args, cx: &Invocation, snapshot: &Snapshot, outcome: &mut Outcome) -> Result<()> {
    let foreground = cx.start_job(&args.flags, snapshot.root(), Detail::Progress)?;
    foreground.run(outcome.review(&foreground.job, snapshot))
}

fn doc(snapshot: &Snapshot, outcome: &Outcome, format: FindingsFormat) -> Doc {
    let mut doc = Doc::default();
    match format {
        FindingsFormat::Github => {
            let checkout = snapshot.checkout();
            for finding in outcome.findings() {
                doc.text(Tone::Plain, formats::github(finding, &checkout));
            }
        }
        FindingsFormat::Concise => {
            for finding in outcome.findings() {
                doc.text(finding.severity.into(), finding.to_string());
            }
        }
        _ => doc = outcome.doc(),
    }
    let mut totals = format!(
        "{} pass, {} warn, {} fail",
        outcome.count(Verdict::Pass),
        outcome.count(Verdict::Warn),
        outcome.count(Verdict::Fail)
    );
    let ignored = outcome.audits.iter().map(|audit| audit.ignored).sum();
    if ignored > 0 {
        totals += &format!("; {} hidden", count(ignored, "finding"));
    }
    doc.heading(totals);
    doc
}
