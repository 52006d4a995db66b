//! `list`, `describe` and `analyze`.

use serde_json::{Value, json};

use super::{Exit, Invocation};
use crate::analysis::cascade::{Cascade, Resolved};
use crate::analysis::profile::{self, tools};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::{check, skill};
use crate::base::disk::slashed;
use crate::base::doc::Tone;
use crate::base::failure::{Kind, Result};
use crate::base::schema;
use crate::base::text::{count, excerpt, flow};

#[derive(clap::Args)]
pub struct List {
    /// Include the built-in tools, middleware and agents
    #[arg(long)]
    library: bool,
}

#[derive(clap::Args)]
pub struct One {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
}

pub fn list(args: &List, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot::<&str>(&[])?;
    let mut skills: Vec<_> = snapshot.skills().collect();
    if args.library {
        skills.extend(library::all().map(|skill| -> &_ { skill }));
    }
    skills.sort_by_key(|skill| skill.scope);
    if cx.out.is_json {
        let rows: Vec<_> = skills
            .iter()
            .map(|skill| profile::summary(&snapshot, skill))
            .collect();
        cx.out
            .json(&json!({"skills": rows, "diagnostics": snapshot.problems}));
        return Ok(Exit::Fine);
    }
    let rows = skills.iter().map(|skill| {
        let kind = skill
            .role
            .map_or_else(|| json!(skill.kind()), |role| json!(role));
        let about = match (&skill.broken, snapshot.shadowed_by(skill)) {
            (Some(cause), _) => (Tone::Bad, format!("broken: {cause}")),
            (None, Some(winner)) => (
                Tone::Dim,
                format!(
                    "{}, shadowed by {}",
                    slashed(&skill.path),
                    slashed(&winner.path)
                ),
            ),
            (None, None) => (Tone::Plain, skill.description.clone()),
        };
        vec![
            (Tone::Strong, skill.name.clone()),
            (Tone::Dim, flow(&kind)),
            about,
        ]
    });
    cx.out.table(0, &rows.collect::<Vec<_>>());
    snapshot
        .problems
        .iter()
        .for_each(|problem| cx.out.note(format!("warning: {problem}")));
    match skills.iter().filter(|skill| skill.broken.is_some()).count() {
        _ if skills.is_empty() => cx
            .out
            .note("No skills here. `skilldeck init` creates a starter project, and `skilldeck new NAME` one skill."),
        0 => cx.out.note(count(skills.len(), "skill")),
        broken => cx.out.note(format!("{}, {broken} broken", count(skills.len(), "skill"))),
    }
    Ok(Exit::Fine)
}

/// Prints what is known even of a skill that does not resolve, and then says why it does not.
fn show(
    args: &One,
    cx: &Invocation,
    as_json: fn(&Snapshot, &Cascade) -> Value,
    as_text: fn(&Snapshot, &Cascade, &Invocation),
) -> Result<Exit> {
    let snapshot = cx.snapshot(&[&args.reference])?;
    let cascade = Cascade::resolve(&snapshot, snapshot.find(&args.reference)?);
    let checked = check::skill(&snapshot, &cascade);
    let fault = cascade
        .skill()
        .broken
        .as_ref()
        .or(checked.unresolved.as_ref())
        .map(|fault| Kind::InvalidSkill.because(fault.to_string()));
    if cx.out.is_json {
        let mut profile = as_json(&snapshot, &cascade);
        profile["diagnostics"] = json!(checked.diagnostics);
        if let Some(fault) = &fault {
            profile["error"] = json!(fault);
        }
        cx.out.json(&profile);
        return Ok(Exit::findings_if(fault.is_some()));
    }
    let skill = cascade.skill();
    cx.out.raw(&format!(
        "{}  {}\n",
        cx.out.paint(Tone::Strong, &skill.name),
        cx.out.paint(Tone::Dim, &slashed(&skill.path))
    ));
    if skill.broken.is_none() {
        cx.out.line(&skill.description);
        as_text(&snapshot, &cascade, cx);
    }
    fault.map_or(Ok(Exit::Fine), Err)
}

fn section(cx: &Invocation, title: &str, rows: Vec<Vec<(Tone, String)>>) {
    if !rows.is_empty() {
        cx.out.heading(title);
        cx.out.table(2, &rows);
    }
}

pub fn describe(args: &One, cx: &Invocation) -> Result<Exit> {
    show(args, cx, profile::describe, |snapshot, cascade, cx| {
        for (title, key) in [("Takes", "params"), ("Gives", "returns")] {
            let Some(schema) = cascade.get(key) else {
                continue;
            };
            let lines = Some(schema::outline(schema))
                .filter(|lines| !lines.is_empty())
                .unwrap_or_else(|| vec![flow(schema)]);
            section(
                cx,
                title,
                lines
                    .into_iter()
                    .map(|line| vec![(Tone::Plain, line)])
                    .collect(),
            );
        }
        let rest = cascade
            .values
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "params" | "returns"));
        section(
            cx,
            "Metadata",
            rest.map(|(key, resolved)| {
                vec![
                    (Tone::Plain, key.clone()),
                    (Tone::Plain, flow(&resolved.value)),
                ]
            })
            .collect(),
        );
        let authority = profile::authority(snapshot, cascade.skill());
        section(
            cx,
            "Authority",
            authority
                .map(|main| {
                    vec![
                        (Tone::Plain, main.name.clone()),
                        (Tone::Dim, slashed(&main.path)),
                    ]
                })
                .into_iter()
                .collect(),
        );
    })
}

pub fn analyze(args: &One, cx: &Invocation) -> Result<Exit> {
    show(args, cx, profile::analyze, |snapshot, cascade, cx| {
        let chain: Vec<_> = cascade
            .chain
            .iter()
            .map(|level| level.name.as_str())
            .collect();
        section(cx, "Chain", vec![vec![(Tone::Plain, chain.join(" ‹ "))]]);
        section(
            cx,
            "Metadata",
            cascade
                .values
                .iter()
                .flat_map(|(key, resolved)| value_rows(key, resolved))
                .collect(),
        );
        let steps = cascade
            .middleware
            .iter()
            .zip(1..)
            .flat_map(|(step, number)| {
                let head = vec![
                    (Tone::Dim, number.to_string()),
                    (Tone::Strong, step.skill.name.clone()),
                    (Tone::Plain, step.skill.description.clone()),
                ];
                let args = Some(flow(&step.args))
                    .filter(|args| args != "{}")
                    .map(|args| format!("with {args}"));
                let details = args.into_iter().chain(step.reasons.iter().cloned());
                [head].into_iter().chain(details.map(|detail| {
                    vec![
                        (Tone::Dim, String::new()),
                        (Tone::Dim, String::new()),
                        (Tone::Dim, detail),
                    ]
                }))
            });
        section(cx, "Middleware", steps.collect());
        let excluded = cascade.missing.iter().chain(&cascade.inactive);
        section(
            cx,
            "Missing or inactive",
            excluded
                .map(|e| {
                    vec![
                        (Tone::Plain, e.key.clone()),
                        (Tone::Dim, format!("{} ({})", e.reason, e.origin.place())),
                    ]
                })
                .collect(),
        );
        let grants = tools::grants(snapshot, cascade).into_iter().map(|grant| {
            let name = grant.pattern.as_ref().map_or_else(
                || grant.name.clone(),
                |pattern| format!("{}({pattern})", grant.name),
            );
            let from = if grant.from == "markdown" {
                "any markdown skill may"
            } else {
                grant.from
            };
            vec![
                (Tone::Plain, name),
                (Tone::Plain, flow(&json!(grant.status))),
                (Tone::Dim, from.to_owned()),
            ]
        });
        section(cx, "Tools", grants.collect());
        let siblings =
            snapshot.skills().len() - usize::from(cascade.skill().scope != skill::Scope::Library);
        let around = format!(
            "{} and {}; --json lists them",
            count(siblings, "other skill"),
            count(snapshot.project_files().count(), "other file")
        );
        section(cx, "Around it", vec![vec![(Tone::Plain, around)]]);
    })
}

fn value_rows(key: &str, resolved: &Resolved) -> Vec<Vec<(Tone, String)>> {
    let row = |key: &str, tone, value, from| {
        vec![
            (Tone::Plain, key.to_owned()),
            (tone, excerpt(&flow(value), 44)),
            (Tone::Dim, from),
        ]
    };
    let from = if resolved.merged.is_empty() {
        resolved.origin.place()
    } else {
        format!("merged by {}", flow(&json!(resolved.strategy)))
    };
    let merged = resolved
        .merged
        .iter()
        .map(|part| row("", Tone::Dim, &part.value, part.origin.place()));
    let replaced = resolved.replaced.iter().map(|old| {
        row(
            "",
            Tone::Dim,
            &old.value,
            format!("{} (replaced)", old.origin.place()),
        )
    });
    [row(key, Tone::Plain, &resolved.value, from)]
        .into_iter()
        .chain(merged)
        .chain(replaced)
        .collect()
}
