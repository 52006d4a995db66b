//! `describe` and `analyze`.
//!
//! Both print what is known even of a skill that does not resolve, and then say why it does not.

use serde::Serialize;
use serde_json::Value;

use crate::analysis::cascade::{Cascade, Resolved};
use crate::analysis::check;
use crate::analysis::profile::tools::{self, Grant, GrantSource};
use crate::analysis::profile::{self, Description, Profile};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Scope;
use crate::base::diagnostic::Diagnostic;
use crate::base::disk::slashed;
use crate::base::doc::{Row, Tone, row};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::schema;
use crate::base::text::{count, excerpt, yaml_flow};
use crate::cli::output::json_word;
use crate::cli::{Exit, Invocation};

#[derive(clap::Args)]
pub struct Args {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
}

pub fn describe(args: &Args, cx: &Invocation) -> Result<Exit> {
    let inspected = Inspected::read(args, cx)?;
    let Inspected {
        snapshot, cascade, ..
    } = &inspected;
    if cx.out.is_json() {
        return Ok(inspected.show_json(Description::new(snapshot, cascade), cx));
    }
    inspected.show_text(description_sections, cx)
}

pub fn analyze(args: &Args, cx: &Invocation) -> Result<Exit> {
    let inspected = Inspected::read(args, cx)?;
    let Inspected {
        snapshot, cascade, ..
    } = &inspected;
    if cx.out.is_json() {
        return Ok(inspected.show_json(Profile::new(snapshot, cascade), cx));
    }
    inspected.show_text(analysis_sections, cx)
}

struct Inspected {
    snapshot: Snapshot,
    cascade: Cascade,
    diagnostics: Vec<Diagnostic>,
    /// Why the skill cannot be read or resolved.
    fault: Option<Failure>,
}

/// A table under a heading. One with no rows is not shown.
struct Section {
    title: &'static str,
    rows: Vec<Row>,
}

fn section(title: &'static str, rows: impl IntoIterator<Item = Row>) -> Section {
    Section {
        title,
        rows: rows.into_iter().collect(),
    }
}

impl Inspected {
    fn read(args: &Args, cx: &Invocation) -> Result<Self> {
        let snapshot = cx.snapshot_with(&[&args.reference])?;
        let cascade = Cascade::resolve(&snapshot, snapshot.find(&args.reference)?);
        let checked = check::skill(&snapshot, &cascade);
        let cause = cascade.skill().broken.clone().or(checked.unresolved);
        Ok(Self {
            snapshot,
            cascade,
            diagnostics: checked.diagnostics,
            fault: cause.map(|cause| Kind::InvalidSkill.because(cause.to_string())),
        })
    }

    fn show_json(&self, profile: impl Serialize, cx: &Invocation) -> Exit {
        #[derive(Serialize)]
        struct Json<'a, T> {
            #[serde(flatten)]
            profile: T,
            diagnostics: &'a [Diagnostic],
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<&'a Failure>,
        }

        cx.out.json(&Json {
            profile,
            diagnostics: &self.diagnostics,
            error: self.fault.as_ref(),
        });
        Exit::findings_if(self.fault.is_some())
    }

    fn show_text(
        self,
        sections: fn(&Snapshot, &Cascade) -> Vec<Section>,
        cx: &Invocation,
    ) -> Result<Exit> {
        let skill = self.cascade.skill();
        let name = cx.out.paint(Tone::Strong, &skill.name);
        let path = cx.out.paint(Tone::Dim, &slashed(&skill.path));
        cx.out.raw(&format!("{name}  {path}\n"));
        if skill.broken.is_none() {
            cx.out.line(&skill.description);
            for Section { title, rows } in sections(&self.snapshot, &self.cascade) {
                if !rows.is_empty() {
                    cx.out.heading(title);
                    cx.out.table(2, &rows);
                }
            }
        }
        match self.fault {
            Some(fault) => Err(fault),
            None => Ok(Exit::Fine),
        }
    }
}

fn description_sections(snapshot: &Snapshot, cascade: &Cascade) -> Vec<Section> {
    let mut metadata = Vec::new();
    for (key, resolved) in &cascade.values {
        if key != "params" && key != "returns" {
            metadata.push(row![Plain: key, Plain: yaml_flow(&resolved.value)]);
        }
    }
    let authority = profile::authority(snapshot, cascade.skill())
        .map(|main| row![Plain: main.name, Dim: slashed(&main.path)]);
    vec![
        section("Takes", schema_rows(cascade.get("params"))),
        section("Gives", schema_rows(cascade.get("returns"))),
        section("Metadata", metadata),
        section("Authority", authority),
    ]
}

fn schema_rows(schema: Option<&Value>) -> Vec<Row> {
    let Some(schema) = schema else {
        return Vec::new();
    };
    let lines = schema::outline(schema);
    if lines.is_empty() {
        return vec![row![Plain: yaml_flow(schema)]];
    }
    lines.iter().map(|line| row![Plain: line]).collect()
}

fn analysis_sections(snapshot: &Snapshot, cascade: &Cascade) -> Vec<Section> {
    let chain: Vec<_> = cascade.chain.iter().map(|level| &*level.name).collect();
    let values = cascade.values.iter();
    let metadata = values.flat_map(|(key, resolved)| value_rows(key, resolved));
    let mut excluded = Vec::new();
    for entry in cascade.missing.iter().chain(&cascade.inactive) {
        let why = format!("{} ({})", entry.reason, entry.origin.place());
        excluded.push(row![Plain: entry.key, Dim: why]);
    }
    let grants = tools::grants(snapshot, cascade);
    vec![
        section("Chain", [row![Plain: chain.join(" ‹ ")]]),
        section("Metadata", metadata),
        section("Middleware", middleware_rows(cascade)),
        section("Missing or inactive", excluded),
        section("Tools", grants.iter().map(grant_row)),
        section("Around it", [row![Plain: surroundings(snapshot, cascade)]]),
    ]
}

/// The value and where it comes from, and then the values that it merged or replaced.
fn value_rows(key: &str, resolved: &Resolved) -> Vec<Row> {
    let short = |value| excerpt(&yaml_flow(value), 44);
    let origin = if resolved.merged.is_empty() {
        resolved.origin.place()
    } else {
        format!("merged by {}", json_word(&resolved.strategy))
    };
    let mut rows = vec![row![Plain: key, Plain: short(&resolved.value), Dim: origin]];
    for part in &resolved.merged {
        rows.push(row![Plain: "", Dim: short(&part.value), Dim: part.origin.place()]);
    }
    for old in &resolved.replaced {
        let origin = format!("{} (replaced)", old.origin.place());
        rows.push(row![Plain: "", Dim: short(&old.value), Dim: origin]);
    }
    rows
}

fn middleware_rows(cascade: &Cascade) -> Vec<Row> {
    let mut rows = Vec::new();
    for (index, step) in cascade.middleware.iter().enumerate() {
        rows.push(row![Dim: index + 1, Strong: step.skill.name, Plain: step.skill.description]);
        let args = yaml_flow(&step.args);
        if args != "{}" {
            rows.push(row![Dim: "", Dim: "", Dim: format!("with {args}")]);
        }
        for reason in &step.reasons {
            rows.push(row![Dim: "", Dim: "", Dim: reason]);
        }
    }
    rows
}

fn grant_row(grant: &Grant) -> Row {
    let name = match &grant.pattern {
        Some(pattern) => format!("{}({pattern})", grant.name),
        None => grant.name.clone(),
    };
    let source = match grant.source {
        GrantSource::Markdown => "any markdown skill may",
        source => source.as_str(),
    };
    row![Plain: name, Plain: json_word(&grant.status), Dim: source]
}

fn surroundings(snapshot: &Snapshot, cascade: &Cascade) -> String {
    let mut other_skills = snapshot.skills().len();
    // A built-in skill is not among the project's.
    if cascade.skill().scope != Scope::Library {
        other_skills -= 1;
    }
    format!(
        "{} and {}; --json lists them",
        count(other_skills, "other skill"),
        count(snapshot.project_files().count(), "other file")
    )
}
