//! Scores a case by running the skill, and asking a judge about each dimension of its output.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::cases::{self, Case};
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, json_in, plain, short_hash};
use crate::eval::Status;
use crate::eval::grade::Work;
use crate::eval::trial::{self, TestSubject, TrialOptions};
use crate::runtime::{Attachment, Job};
use crate::workflows::factory::Factory;
use crate::workflows::factory::brief::GoldCase;
use crate::workflows::factory::roles::{Consultation, Reading};
use crate::workflows::factory::state::{CaseScore, Run};

/// The answer of the judge, or of a member of the panel. Only the score must be there.
pub struct Rating {
    /// From 1 to `Rating::BEST`.
    pub score: f64,
    pub reason: String,
    pub evidence: String,
    pub quote: String,
    pub confidence: Option<f64>,
}

impl Rating {
    pub const BEST: f64 = 10.0;

    pub fn read(answer: &str) -> Reading<Self> {
        let json = json_in(answer).unwrap_or_default();
        // Models write the number in quotes, too.
        let score = json
            .get("score")
            .and_then(|score| plain(score).parse().ok());
        let Some(score) = score.filter(|score| (1.0..=Self::BEST).contains(score)) else {
            return Err(format!(
                "it must be JSON with a `score` from 1 to 10, and was: {}",
                excerpt(answer, 120)
            ));
        };
        let text = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
        Ok(Self {
            score,
            reason: text("reason"),
            evidence: text("evidence"),
            quote: text("quote"),
            confidence: json.get("confidence").and_then(Value::as_f64),
        })
    }
}

impl Factory {
    pub(super) async fn score_by_judge(
        &self,
        job: &Job,
        subject: &TestSubject,
        gold: &GoldCase,
        journal_name: &str,
    ) -> Result<CaseScore> {
        let case = test_case(gold, journal_name, &subject.skill)?;
        let options = TrialOptions {
            project: self.snapshot.root().to_owned(),
            journal: Some(self.journal.file(journal_name)),
            ..TrialOptions::default()
        };
        let trial = trial::run(job, subject, &case, &options).await?;
        if let Some(failure) = &trial.played.model_failure {
            return Err(failure.clone());
        }
        let work = Work::of(&trial, &[]);
        if trial.status() == Status::Pass {
            return self.judge_output(job, gold, work).await;
        }

        let first_check = trial.checks.first();
        let why = first_check.map_or("", |check| &check.evidence);
        // The case has no checks, so if the skill did not fail, the case could not be set up.
        if trial.error.is_none() {
            return Err(Kind::Config.because(why));
        }
        Ok(CaseScore {
            output: work.outline,
            reasons: format!("The run failed: {why}"),
            ..CaseScore::default()
        })
    }

    /// Each dimension is judged alone. The journal knows a judgement by what was judged, so the same
    /// output is never judged twice, whichever version gave it.
    async fn judge_output(&self, job: &Job, gold: &GoldCase, work: Work) -> Result<CaseScore> {
        let brief = &self.state.brief;
        let mut job = job.clone();
        if let Some(judge) = &self.options.judge {
            job.model = Some(Ok(judge.clone()));
        }
        let details = Attachment {
            text: match work.details.as_str() {
                "" => String::new(),
                details => format!("\n\n{}", fenced("details", details)),
            },
            images: work.images,
        };
        let mut score = CaseScore {
            output: work.outline,
            ..CaseScore::default()
        };
        let judged = fingerprint(&score.output, &details);
        for (name, dimension) in &brief.rubric {
            let message = format!(
                "The dimension: {name}. {}\n\n{}\n\n{}",
                dimension.about(),
                fenced("case", &gold.text()),
                fenced("output", &score.output)
            );
            let journal_name = format!("judge {} {judged}", short_hash(message.as_bytes()));
            let question = Consultation {
                role: "factory-judge",
                journal_name: &journal_name,
                message: &message,
                attachment: details.clone(),
            };
            let asked = self.ask(&job, question, Rating::read);
            let rating = asked.await?.map_err(|why| {
                Kind::Provider.because(format!("the judge's answer is unreadable: {why}"))
            })?;
            let share = rating.score / Rating::BEST;
            score.dimensions.insert(name.clone(), share);
            score.reasons += &format!("{name}: {} ", excerpt(&rating.reason, 400));
        }
        score.overall = brief.weighted_mean(|name| score.dimensions[name]);
        score.runs.push(Run {
            score: score.overall,
            judged: Some(judged),
        });
        Ok(score)
    }
}

/// Of all that the judge is shown. Two runs may differ only in a binary file or a tool's result.
fn fingerprint(output: &str, details: &Attachment) -> String {
    let mut shown = format!("{output}{}", details.text);
    for image in &details.images {
        shown += &image.data;
    }
    short_hash(shown.as_bytes())
}

/// The gold case as it would be read from the skill's `evals.json`, without its reference.
fn test_case(gold: &GoldCase, id: &str, skill: &Skill) -> Result<Case> {
    let files = &gold.files;
    let mut written = match &gold.input {
        Value::Array(both) => json!({"prompt": both.first(), "args": both.get(1), "files": files}),
        Value::Object(args) => json!({"args": args, "files": files}),
        words => json!({"prompt": words, "files": files}),
    };
    if let Value::Object(fields) = &mut written {
        fields.extend(gold.setting.clone());
        if fields.contains_key("turns") {
            fields.shift_remove("prompt");
        }
    }
    let path = Arc::from(cases::file(skill, "evals.json"));
    cases::read_case(&written, Case::new(id, &path)).map_err(|why| Kind::Config.because(why))
}
