//! `usage`.

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::Serialize;

use crate::base::doc::{Doc, Tone};
use crate::base::failure::Result;
use crate::base::text::excerpt;
use crate::cli::{Exit, Invocation};
use crate::eval::usage::{Coverage, Millis};
use crate::ops::usage::{AgentCounts, Detail, Logs, Miss, Report, Request, SkillUsage};

const MAX_UNSEEN_CHARS: usize = 300;

#[derive(clap::Args)]
pub struct Args {
    /// One skill, with its timeline and its latest uses
    #[arg(value_name = "REF")]
    skill: Option<String>,
    /// Every skill in every log, and not only this project's
    #[arg(long)]
    all: bool,
    /// Count from this day, such as 2026-12-01, or from this time
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    since: Option<Millis>,
    /// Allow your agents' logs to be read, from now on
    #[arg(long, short)]
    yes: bool,
    /// Remove the counts, and read no log until you allow it again
    #[arg(long, conflicts_with_all = ["skill", "all", "since"])]
    forget: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    skills: Vec<&'a AgentCounts>,
    never_fired: Vec<&'a str>,
    only_typed: Vec<&'a str>,
    unseen: Vec<&'a str>,
    misses: Vec<&'a Miss>,
    agents: &'a [Coverage],
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Forgotten {
    forgotten: bool,
}

fn parse_date(text: &str) -> Result<Millis, String> {
    let local = |time: civil::DateTime| {
        time.to_zoned_datetime(TimeZone::system())
            .map(|it| it.timestamp())
    };
    let time = text
        .parse::<Timestamp>()
        .or_else(|_| text.parse().and_then(local));
    time.map(Timestamp::as_millisecond)
        .map_err(|_| "write a date as 2026-12-01".into())
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let logs = Logs::new(&cx.home, &cx.config()?);
    if args.forget {
        let forgotten = logs.forget()?;
        let text = if forgotten {
            "The counts are gone, and no log is read until you allow it again."
        } else {
            "There were no counts."
        };
        cx.out.show(
            &Forgotten { forgotten },
            Doc::default().text(Tone::Plain, text),
        );
        return Ok(Exit::Fine);
    }
    if !logs.is_allowed() {
        cx.out.note(logs.terms());
        if args.yes || cx.confirms("Read them?") {
            logs.allow()?;
        }
    }
    let snapshot = cx.snapshot_with(args.skill.as_slice())?;
    let request = Request {
        since: args.since.unwrap_or(Millis::MIN),
        detail: if args.skill.is_some() {
            Detail::Full
        } else {
            Detail::Counts
        },
    };
    let report = logs.report(&snapshot, &request)?;
    let mut unseen: Vec<_> = report.unseen.iter().map(|skill| &*skill.name).collect();
    let skills: Vec<_> = match &args.skill {
        None if args.all => report.skills.iter().collect(),
        None => report.of_project().collect(),
        Some(name) => {
            let is_logged = |usage: &&SkillUsage| usage.agents.iter().any(|it| it.name == *name);
            let mut found = report.skills.iter().find(is_logged);
            unseen.clear();
            if found.is_none() {
                let skill = snapshot.find(name)?;
                found = report.of_skill(&skill.path);
                if found.is_none() {
                    unseen.push(&skill.name);
                }
            }
            found.into_iter().collect()
        }
    };
    for warning in report.warnings() {
        cx.out.note(format!("warning: {warning}"));
    }
    let doc = doc(args, &report, &skills, &unseen);
    cx.out.show(&json(&report, &skills, unseen), &doc);
    Ok(Exit::degraded_if(report.is_incomplete()))
}

fn doc(args: &Args, report: &Report, skills: &[&SkillUsage], unseen: &[&str]) -> Doc {
    let mut doc = match skills {
        [usage] if args.skill.is_some() => usage.doc(report.span),
        _ => report.doc(skills),
    };
    if !unseen.is_empty() {
        doc.heading("In no log that was read")
            .text(Tone::Plain, excerpt(&unseen.join(", "), MAX_UNSEEN_CHARS));
    }
    if !doc.0.is_empty() {
        doc.row(Vec::new());
    }
    doc.text(Tone::Dim, report.sources());
    if skills.is_empty() && !args.all && !report.skills.is_empty() {
        doc.text(Tone::Dim, "The logs name other skills, which --all shows.");
    }
    doc
}

fn json<'a>(report: &'a Report, skills: &[&'a SkillUsage], unseen: Vec<&'a str>) -> Json<'a> {
    let names = |is_wanted: fn(&SkillUsage) -> bool| {
        let wanted = skills.iter().filter(|usage| is_wanted(usage));
        wanted.map(|usage| &*usage.name).collect()
    };
    Json {
        skills: skills.iter().flat_map(|usage| &usage.agents).collect(),
        never_fired: names(SkillUsage::never_fires),
        only_typed: names(SkillUsage::is_only_typed),
        unseen,
        misses: skills.iter().flat_map(|usage| &usage.misses).collect(),
        agents: &report.coverage,
        warnings: report.warnings(),
    }
}
