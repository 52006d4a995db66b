//! Scores a case with the user's own script, which prints `METRIC name=number` lines.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::OVERALL;
use crate::analysis::project::Snapshot;
use crate::base::config::Permissions;
use crate::base::disk::{self, Scratch};
use crate::base::failure::{Kind, Result};
use crate::base::sandbox;
use crate::base::text::excerpt;
use crate::eval::trial::TestSubject;
use crate::runtime::Job;
use crate::workflows::factory::brief::GoldCase;
use crate::workflows::factory::state::CaseScore;

pub async fn score(
    job: &Job,
    project: &Snapshot,
    script: &Path,
    subject: &TestSubject,
    gold: &GoldCase,
) -> Result<CaseScore> {
    let outcome = run(job, project, script, subject, gold).await?;
    let metrics = match outcome.exit_code {
        0 => read_metrics(&outcome.stdout),
        code => Err(format!("it exited with {code}")),
    };
    let mut dimensions = metrics.map_err(|why| {
        Kind::InvalidResult.because(format!(
            "{}: {why}. {} {}",
            script.display(),
            excerpt(&outcome.stderr, 300),
            outcome.hint.unwrap_or_default()
        ))
    })?;
    Ok(CaseScore {
        overall: dimensions.remove(OVERALL).unwrap_or(0.0),
        dimensions,
        output: outcome.stdout,
        ..CaseScore::default()
    })
}

/// Runs the script in the sandbox. Its arguments are the skill's folder (an empty one for no skill)
/// and a JSON file with the case.
async fn run(
    job: &Job,
    project: &Snapshot,
    script: &Path,
    subject: &TestSubject,
    gold: &GoldCase,
) -> Result<sandbox::Outcome> {
    let scratch = Scratch::new()?;
    let root = project.root();
    let copy = subject.snapshot.root();

    let case_file = scratch.path().join("case.json");
    disk::write_atomic(&case_file, json!(gold).to_string().as_bytes())?;
    let empty_skill = scratch.path().join("empty");
    disk::write_atomic(&empty_skill.join("SKILL.md"), b"")?;
    let skill_folder = if subject.is_present {
        copy.join(subject.skill.folder())
    } else {
        empty_skill
    };
    let text = project.read(script);
    let text = text.map_err(|why| Kind::Config.because(why))?;
    let clean_script = scratch.path().join("script");
    disk::write_atomic(&clean_script, text.as_bytes())?;

    let script = root.join(script);
    let command = command_line(&script, &text);
    let policy = sandbox::Policy {
        cwd: copy.to_owned(),
        read: vec![root.to_owned(), copy.to_owned()],
        write: Vec::new(),
        protect: Vec::new(),
        hide: Vec::new(),
        cache: scratch.path().to_owned(),
        temp: scratch.path().to_owned(),
        env: vec![
            ("SCRIPT", script.into()),
            ("SKILL_DIR", skill_folder.into()),
            ("CASE_FILE", case_file.into()),
            ("CLEAN", clean_script.into()),
        ],
        granted: Permissions::load(&job.home, root)?,
    };
    let timeout = Duration::from_secs(job.config.limits.model_timeout_seconds);
    sandbox::run(&command, &policy, timeout).await
}

/// `text` is the script without carriage returns or a byte order mark. A shell stumbles over those,
/// so if the file has any, the shell reads the clean copy under the script's own name.
fn command_line(script: &Path, text: &str) -> String {
    let interpreter = interpreter(script, text);
    let is_shell = interpreter.split(' ').any(|word| word.ends_with("sh"));
    let needs_cleaning = fs::read(script).is_ok_and(|bytes| bytes != text.as_bytes());
    let start = if is_shell && needs_cleaning {
        r#"-c '. "$CLEAN"' "$SCRIPT""#
    } else {
        r#""$SCRIPT""#
    };
    format!(r#"{interpreter} {start} "$SKILL_DIR" "$CASE_FILE""#)
}

/// What the script's first line or its extension names, so that it need not be executable.
fn interpreter<'a>(script: &Path, text: &'a str) -> &'a str {
    let first_line = text.lines().next().unwrap_or_default();
    if let Some(named) = first_line.strip_prefix("#!") {
        return named.trim();
    }
    match script.extension().and_then(|extension| extension.to_str()) {
        Some("py") => "python3",
        Some("js" | "mjs") => "node",
        _ => "bash",
    }
}

/// The `METRIC` lines of an output. Other lines are the script's own business.
fn read_metrics(output: &str) -> Result<BTreeMap<String, f64>, String> {
    let mut metrics = BTreeMap::new();
    for (line, number) in output.lines().zip(1..) {
        let trimmed = line.trim_start_matches('\u{feff}').trim();
        let Some(metric) = trimmed.strip_prefix("METRIC ") else {
            continue;
        };
        let (name, value) = metric.rsplit_once('=').unwrap_or_default();
        let value = value.trim().parse::<f64>().ok();
        let Some(value) = value.filter(|value| value.is_finite()) else {
            let line = excerpt(line, 80);
            return Err(format!("line {number} is not `METRIC name=number`: {line}"));
        };
        metrics.insert(name.trim().to_owned(), value);
    }
    match metrics.get(OVERALL) {
        Some(0.0..=1.0) => Ok(metrics),
        _ => Err(format!("it printed no `METRIC {OVERALL}=` between 0 and 1")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::testing::jumbles;

    #[test]
    fn metric_lines() {
        assert_eq!(
            read_metrics("noise\r\n METRIC a b = 3\r\nMETRIC overall_score=0.5\r\n"),
            Ok([("a b".into(), 3.0), (OVERALL.into(), 0.5)].into())
        );
        for wrong in [
            "",
            "METRIC overall_score=2",
            "METRIC overall_score=NaN",
            "METRIC a=x\nMETRIC overall_score=1",
        ] {
            assert!(read_metrics(wrong).is_err(), "{wrong}");
        }
        let pieces = [
            "METRIC ", "=", OVERALL, "1", "0.5", "-", "e999", "\n", "é", " ",
        ];
        for text in jumbles(&pieces) {
            if let Ok(metrics) = read_metrics(&text) {
                assert!(metrics.values().all(|value| value.is_finite()));
                assert!(metrics[OVERALL] <= 1.0);
            }
        }
    }
}
