//! Scores a description by whether a model chooses the skill for the right requests.

use crate::analysis::check::catalogue;
use crate::analysis::search::discover::{Entry, Finder};
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::base::text::plain;
use crate::eval::journal::Journal;
use crate::eval::runs::Runs;
use crate::eval::trial::TestSubject;
use crate::eval::triggers::{self, Query};
use crate::runtime::Job;
use crate::workflows::factory::Factory;
use crate::workflows::factory::brief::{GoldCase, TRIGGERING};
use crate::workflows::factory::roles::EDITOR;
use crate::workflows::factory::state::{CaseScore, Files};

/// In a larger project, only this many skills nearest in purpose are checked for taken requests.
const NEAREST_SKILLS: usize = 9;
const REQUESTS_PER_SIBLING: usize = 3;

const ONCE: Runs = Runs::Exactly(1);

impl Factory {
    pub(super) async fn score_triggering(
        &self,
        job: &Job,
        subject: &TestSubject,
        gold: &GoldCase,
        journal_name: &str,
    ) -> Result<CaseScore> {
        let should_trigger = gold.reference == true;
        let mut rate = 0.0;
        if subject.is_present {
            let query = Query {
                query: plain(&gold.input),
                should_trigger,
                source: None,
                at: None,
            };
            let journal = Journal::at(self.journal.file(journal_name).with_extension(""));
            rate = trigger_rate(job, subject, query, &journal).await?;
        }
        let overall = if should_trigger { rate } else { 1.0 - rate };
        let output = if rate > 0.0 {
            "the skill was chosen"
        } else {
            "the skill was not chosen"
        };
        Ok(CaseScore {
            overall,
            dimensions: [(TRIGGERING.into(), overall)].into(),
            output: output.into(),
            reasons: String::new(),
        })
    }

    /// A sibling's request that this version is chosen for, and the best one so far is not.
    pub(in crate::workflows::factory) async fn newly_taken_request(
        &self,
        version: &Files,
    ) -> Result<Option<String>> {
        let before = self.taken_requests(&self.state.best).await?;
        let after = self.taken_requests(version).await?;
        Ok(after.into_iter().find(|request| !before.contains(request)))
    }

    /// The siblings' requests that this version is chosen for.
    async fn taken_requests(&self, version: &Files) -> Result<Vec<String>> {
        let session = self.open_copy(&self.job, EDITOR, version, &[]).await?;
        let listed = triggers::listed_with_name(&session.snapshot(), &self.state.brief.name);
        let mut queries = Vec::new();
        for sibling in self.nearest_siblings(listed.len()) {
            queries.extend(self.requests_of(sibling).into_iter().map(|query| Query {
                query,
                should_trigger: false,
                source: None,
                at: None,
            }));
        }

        let name = &self.state.brief.name;
        let journal = Some(&self.journal);
        let report =
            triggers::measure_among(&self.job, &listed, name, &queries, ONCE, journal).await?;
        if let Some(why) = report.errors().next() {
            return Err(Kind::Provider.because(why));
        }
        let results = report.queries.into_iter();
        let taken = results.filter(|result| result.is_right() == Some(false));
        Ok(taken.map(|result| result.query.query).collect())
    }

    /// `listed_count` is how many skills the model chooses among.
    fn nearest_siblings(&self, listed_count: usize) -> Vec<&Skill> {
        let brief = &self.state.brief;
        let mut skills = catalogue::listed(&self.snapshot);
        if listed_count > NEAREST_SKILLS {
            let finder = Finder::new(skills.iter().map(|skill| Entry::of(skill)).collect());
            let nearest = finder.find(&brief.purpose, NEAREST_SKILLS, None);
            skills.retain(|skill| nearest.iter().any(|found| found.name == skill.name));
        }
        skills.retain(|skill| skill.name != brief.name);
        skills.into_iter().map(|skill| &**skill).collect()
    }

    /// A few of the sibling's own trigger queries, or else its description.
    fn requests_of(&self, sibling: &Skill) -> Vec<String> {
        let Ok(queries) = triggers::read(&self.snapshot, sibling, None) else {
            return vec![sibling.description.clone()];
        };
        queries
            .into_iter()
            .filter(|query| query.should_trigger)
            .take(REQUESTS_PER_SIBLING)
            .map(|query| query.query)
            .collect()
    }
}

/// 1 if the model chooses the skill for the query, in a single try, and 0 if not.
async fn trigger_rate(
    job: &Job,
    subject: &TestSubject,
    query: Query,
    journal: &Journal,
) -> Result<f64> {
    let listed = triggers::listed_skills(&subject.snapshot, &subject.skill);
    let name = &subject.skill.name;
    let report = triggers::measure_among(job, &listed, name, &[query], ONCE, Some(journal)).await?;
    let result = &report.queries[0];
    result
        .trigger_rate
        .ok_or_else(|| Kind::Provider.because(result.errors.join("; ")))
}
