//! Measures one version of the skill: by the judge, by the user's script, or by trigger queries.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Factory;
use super::brief::Gold;
use super::state::{Files, Scored, Scores};
use crate::analysis::cases::{self, Case};
use crate::base::config::Permissions;
use crate::base::disk::{self, Scratch};
use crate::base::failure::{Kind, Result};
use crate::base::sandbox;
use crate::base::text::{excerpt, fenced, json_in, plain, short_hash};
use crate::eval::record::Journal;
use crate::eval::trial::{self, Plan, Subject};
use crate::eval::triggers::{self, Query};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

pub const OVERALL: &str = "overall_score";

/// The `METRIC name=number` lines of an output. Other lines are the script's own business.
pub fn metrics(output: &str) -> Result<BTreeMap<String, f64>, String> {
    let metric = |(line, number): (&str, usize)| {
        let rest = line
            .trim_start_matches('\u{feff}')
            .trim()
            .strip_prefix("METRIC ")?;
        let read = rest.rsplit_once('=').and_then(|(name, value)| {
            Some((
                name.trim().to_owned(),
                value
                    .trim()
                    .parse::<f64>()
                    .ok()
                    .filter(|value| value.is_finite())?,
            ))
        });
        Some(read.ok_or_else(|| {
            format!(
                "line {number} is not `METRIC name=number`: {}",
                excerpt(line, 80)
            )
        }))
    };
    let all: BTreeMap<_, _> = output
        .lines()
        .zip(1..)
        .filter_map(metric)
        .collect::<Result<_, _>>()?;
    if all
        .get(OVERALL)
        .is_some_and(|score| (0.0..=1.0).contains(score))
    {
        Ok(all)
    } else {
        Err(format!("it printed no `METRIC {OVERALL}=` between 0 and 1"))
    }
}

/// A score from 1 to 10, and the answer that holds it.
pub fn read_score(answer: &str) -> Result<(f64, Value), String> {
    let json = json_in(answer).unwrap_or_default();
    let score = plain(&json["score"])
        .parse::<f64>()
        .ok()
        .filter(|score| (1.0..=10.0).contains(score));
    Ok((
        score.ok_or_else(|| {
            format!(
                "it must be JSON with a `score` from 1 to 10, and was: {}",
                excerpt(answer, 120)
            )
        })?,
        json,
    ))
}

impl Factory {
    /// With `None`, the cases are done with no skill. `run` tells repeats apart.
    pub(super) async fn measure(
        &self,
        files: Option<&Files>,
        cases: &[usize],
        run: usize,
    ) -> Result<Scores> {
        let (state, all): (_, Vec<_>) = (&self.state, (0..self.state.brief.cases.len()).collect());
        // The skill under test must not find the references either.
        let shop = self
            .agent_session(
                &self.job,
                "autoresearch",
                files.unwrap_or(&state.draft),
                &all,
            )
            .await?;
        let snapshot = shop.snapshot();
        let subject = &Subject {
            is_present: files.is_some(),
            ..Subject::new(&snapshot, snapshot.find(&state.path)?)
        };
        let mut tasks = Vec::new();
        for &case in cases {
            let (gold, name) = (
                &state.brief.cases[case],
                format!(
                    "{} {case} {run}",
                    short_hash(json!(files).to_string().as_bytes())
                ),
            );
            tasks.push(Task::new(
                format!("case {}", case + 1),
                move |job| async move {
                    let scored = match &state.brief.evaluate {
                        _ if state.brief.tunes_description() => {
                            self.by_triggers(&job, subject, gold, &name).await?
                        }
                        Some(script) => self.by_script(&job, script, subject, gold).await?,
                        None => self.by_judge(&job, subject, gold, &name).await?,
                    };
                    Ok((case, scored))
                },
            ));
        }
        pool::all(&self.job, self.job.width, tasks)
            .await
            .map(Scores)
    }

    async fn by_judge(
        &self,
        job: &Job,
        subject: &Subject,
        gold: &Gold,
        name: &str,
    ) -> Result<Scored> {
        let written = match &gold.input {
            Value::Array(both) => {
                json!({"prompt": both.first(), "args": both.get(1), "files": gold.files})
            }
            Value::Object(args) => json!({"args": args, "files": gold.files}),
            words => json!({"prompt": words, "files": gold.files}),
        };
        let case = cases::evals::case(
            &written,
            Case::new(name, &Arc::from(cases::file(&subject.skill, "evals.json"))),
        )
        .map_err(|why| Kind::Config.because(why))?;
        let trial = trial::run(
            job,
            subject,
            &case,
            &Plan {
                project: self.snapshot.root().to_owned(),
                journal: Some(self.journal.file(name)),
                ..Plan::default()
            },
        )
        .await?;
        trial.played.broke.clone().map_or(Ok(()), Err)?;
        let (brief, mut scored) = (
            &self.state.brief,
            Scored {
                output: crate::eval::grade::work(&trial.result, &[], &trial.files),
                ..Scored::default()
            },
        );
        if trial.status() != crate::eval::Status::Pass {
            let why = trial
                .checks
                .first()
                .map(|check| check.evidence.clone())
                .unwrap_or_default();
            return if trial.error.is_some() {
                Ok(Scored {
                    reasons: format!("The run failed: {why}"),
                    ..scored
                })
            } else {
                Err(Kind::Config.because(why))
            };
        }
        for (dimension, about) in &brief.rubric {
            let message = format!(
                "The dimension: {dimension}. {}\n\n{}\n\n{}",
                about.about(),
                fenced("case", &gold.text()),
                fenced("output", &scored.output)
            );
            let answer = self
                .ask(
                    job,
                    "factory-judge",
                    &format!("{name} {dimension}"),
                    &message,
                    read_score,
                )
                .await?;
            let (score, json) = answer.map_err(|why| {
                Kind::Provider.because(format!("the judge's answer is unreadable: {why}"))
            })?;
            scored.dimensions.insert(dimension.clone(), score / 10.0);
            scored.reasons += &format!(
                "{dimension}: {} ",
                excerpt(json["reason"].as_str().unwrap_or_default(), 400)
            );
        }
        Ok(Scored {
            overall: brief.weigh(|dimension| scored.dimensions[dimension]),
            ..scored
        })
    }

    /// It gets the skill's folder (an empty one for no skill) and a JSON file with one case, in the sandbox.
    async fn by_script(
        &self,
        job: &Job,
        script: &Path,
        subject: &Subject,
        gold: &Gold,
    ) -> Result<Scored> {
        let (scratch, root, copy) = (
            Scratch::new()?,
            self.snapshot.root(),
            subject.snapshot.root(),
        );
        let [case, empty] = ["case.json", "empty"].map(|name| scratch.path().join(name));
        disk::write_atomic(&case, json!(gold).to_string().as_bytes())?;
        disk::write_atomic(&empty.join("SKILL.md"), b"")?;
        let skill = if subject.is_present {
            copy.join(subject.skill.folder())
        } else {
            empty
        };
        let text = self
            .snapshot
            .read(script)
            .map_err(|why| Kind::Config.because(why))?;
        let (interpreter, clean) = (interpreter(&text, script), scratch.path().join("script"));
        disk::write_atomic(&clean, text.as_bytes())?;
        // A shell stumbles over CRLF and a byte order mark, so it gets the clean text under the script's own name.
        let is_odd = std::fs::read(root.join(script)).is_ok_and(|bytes| bytes != text.as_bytes());
        let start = if is_odd && interpreter.split(' ').any(|word| word.ends_with("sh")) {
            r#"-c '. "$CLEAN"' "$SCRIPT""#
        } else {
            r#""$SCRIPT""#
        };
        let policy = sandbox::Policy {
            cwd: copy.to_owned(),
            read: vec![root.to_owned(), copy.to_owned()],
            write: Vec::new(),
            protect: Vec::new(),
            hide: Vec::new(),
            cache: scratch.path().to_owned(),
            temp: scratch.path().to_owned(),
            env: vec![
                ("SCRIPT", root.join(script).into()),
                ("SKILL_DIR", skill.into()),
                ("CASE_FILE", case.into()),
                ("CLEAN", clean.into()),
            ],
            granted: Permissions::load(&job.home, root)?,
        };
        let outcome = sandbox::run(
            &format!("{interpreter} {start} \"$SKILL_DIR\" \"$CASE_FILE\""),
            &policy,
            Duration::from_secs(job.config.limits.model_timeout_seconds),
        )
        .await?;
        let read = if outcome.exit_code == 0 {
            metrics(&outcome.stdout)
        } else {
            Err(format!("it exited with {}", outcome.exit_code))
        };
        let mut dimensions = read.map_err(|why| {
            Kind::InvalidResult.because(format!(
                "{}: {why}. {} {}",
                script.display(),
                excerpt(&outcome.stderr, 300),
                outcome.hint.unwrap_or_default()
            ))
        })?;
        Ok(Scored {
            overall: dimensions.remove(OVERALL).unwrap_or(0.0),
            dimensions,
            output: outcome.stdout,
            reasons: String::new(),
        })
    }

    async fn by_triggers(
        &self,
        job: &Job,
        subject: &Subject,
        gold: &Gold,
        name: &str,
    ) -> Result<Scored> {
        let (query, journal) = (
            Query {
                query: plain(&gold.input),
                should_trigger: gold.reference == true,
                source: None,
            },
            Journal::at(self.journal.file(name).with_extension("")),
        );
        let rate = if subject.is_present {
            let report = triggers::run(
                job,
                &triggers::catalogue(&subject.snapshot),
                &subject.skill.name,
                std::slice::from_ref(&query),
                1,
                Some(&journal),
            )
            .await?;
            report.queries[0]
                .trigger_rate
                .ok_or_else(|| Kind::Provider.because(report.queries[0].errors.join("; ")))?
        } else {
            0.0
        };
        let overall = if query.should_trigger {
            rate
        } else {
            1.0 - rate
        };
        Ok(Scored {
            overall,
            dimensions: [("triggering".into(), overall)].into(),
            output: format!(
                "the skill was {}chosen",
                if rate > 0.0 { "" } else { "not " }
            ),
            reasons: String::new(),
        })
    }

    /// The siblings' requests that this version is chosen for: their own trigger queries, or else their descriptions.
    pub(super) async fn stolen(&self, files: &Files) -> Result<Vec<String>> {
        let shop = self
            .agent_session(&self.job, "autoresearch", files, &[])
            .await?;
        let (name, catalogue) = (
            &self.state.brief.name,
            triggers::catalogue(&shop.snapshot()),
        );
        let finder = crate::analysis::search::discover::Finder::new(
            crate::analysis::check::catalogue::listed(&self.snapshot)
                .into_iter()
                .map(|skill| crate::analysis::search::discover::Entry::of(skill))
                .collect(),
        );
        let nearest: Vec<_> = finder
            .find(&self.state.brief.purpose, 9, None)
            .into_iter()
            .map(|found| found.name)
            .collect();
        let siblings = crate::analysis::check::catalogue::listed(&self.snapshot)
            .into_iter()
            .filter(|skill| {
                skill.name != *name && (catalogue.len() <= 9 || nearest.contains(&skill.name))
            });
        let requests =
            siblings.flat_map(
                |sibling| match triggers::read(&self.snapshot, sibling, None) {
                    Ok(own) => own
                        .into_iter()
                        .filter(|query| query.should_trigger)
                        .take(3)
                        .map(|query| query.query)
                        .collect(),
                    Err(_) => vec![sibling.description.clone()],
                },
            );
        let queries: Vec<_> = requests
            .map(|query| Query {
                query,
                should_trigger: false,
                source: None,
            })
            .collect();
        let report = triggers::run(
            &self.job,
            &catalogue,
            name,
            &queries,
            1,
            Some(&self.journal),
        )
        .await?;
        report
            .errors()
            .next()
            .map_or(Ok(()), |why| Err(Kind::Provider.because(why)))?;
        Ok(report
            .queries
            .into_iter()
            .filter(|found| found.is_right() == Some(false))
            .map(|found| found.query.query)
            .collect())
    }

    /// The skill as it is, on every case but the test split. It leaves the skill's build alone.
    pub async fn evaluate__new(self) -> Result<super::status::Evaluation> {
        let metrics = self
            .evaluate()
            .await?
            .into_iter()
            .map(|(name, score)| super::status::Metric { name, score })
            .collect();
        Ok(super::status::Evaluation { metrics })
    }

    #[deprecated(note = "use evaluate__new")]
    pub async fn evaluate(mut self) -> Result<Vec<(String, f64)>> {
        // Each evaluation has a new state, so an interrupted one is found again by its model.
        let model = self
            .job
            .model("")
            .map(|model| model.name().to_owned())
            .unwrap_or_default();
        let name = format!("evaluation-{}", short_hash(model.as_bytes()));
        self.journal = Journal::at(self.folder.join("journal").join(name));
        let scores = self
            .measure(Some(&self.state.best), &self.state.seen(), 0)
            .await?;
        self.journal.discard();
        let names: indexmap::IndexSet<_> = scores
            .0
            .iter()
            .flat_map(|(_, scored)| scored.dimensions.keys())
            .collect();
        let mean = |name: &String| {
            scores
                .0
                .iter()
                .filter_map(|(_, scored)| scored.dimensions.get(name))
                .sum::<f64>()
                / scores.0.len() as f64
        };
        Ok(names
            .into_iter()
            .map(|name| (name.clone(), mean(name)))
            .chain([(OVERALL.to_owned(), scores.mean())])
            .collect())
    }
}

/// What the script's first line names, so that it need not be executable.
fn interpreter(text: &str, script: &Path) -> String {
    let named = text
        .lines()
        .next()
        .and_then(|first| first.strip_prefix("#!"))
        .map(str::trim);
    let by_name = match script.extension().and_then(|end| end.to_str()) {
        Some("py") => "python3",
        Some("js" | "mjs") => "node",
        _ => "bash",
    };
    named.unwrap_or(by_name).to_owned()
}

#[test]
fn metric_lines() {
    assert_eq!(
        metrics("noise\r\n METRIC a b = 3\r\nMETRIC overall_score=0.5\r\n"),
        Ok([("a b".into(), 3.0), (OVERALL.into(), 0.5)].into())
    );
    for wrong in [
        "",
        "METRIC overall_score=2",
        "METRIC overall_score=NaN",
        "METRIC a=x\nMETRIC overall_score=1",
    ] {
        assert!(metrics(wrong).is_err(), "{wrong}");
    }
    for text in crate::base::testing::jumbles(&[
        "METRIC ", "=", OVERALL, "1", "0.5", "-", "e999", "\n", "é", " ",
    ]) {
        assert!(
            metrics(&text)
                .into_iter()
                .all(|all| all.values().all(|value| value.is_finite()) && all[OVERALL] <= 1.0)
        );
    }
}
