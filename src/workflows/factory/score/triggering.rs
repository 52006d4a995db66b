//! Scores a description by whether a model chooses the skill for the right requests.

use super::RunName;
use crate::analysis::check::catalogue;
use crate::analysis::search::discover::{Entry, Finder};
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, plain};
use crate::eval::journal::Journal;
use crate::eval::runs::Runs;
use crate::eval::trial::TestSubject;
use crate::eval::triggers::recorded::{self, ListingHash};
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
        run: &RunName,
    ) -> Result<CaseScore> {
        let name = &subject.skill.name;
        let query = Query::new(plain(&gold.input), gold.reference == true);
        let mut loaded = Vec::new();
        if subject.is_present {
            loaded = match self.recorded_run(subject, &query, run.repeat) {
                Some(recorded) => recorded,
                None => {
                    let journal = Journal::at(self.journal.file(&run.journal).with_extension(""));
                    skills_loaded(job, subject, &query, &journal).await?
                }
            };
        }
        let was_chosen = loaded.contains(name);
        let overall = f64::from(was_chosen == query.should_trigger);
        let output = match &loaded[..] {
            _ if was_chosen => "the skill was chosen".into(),
            [] => "no skill was chosen".into(),
            [sibling, ..] => {
                let about = self
                    .snapshot
                    .named(sibling)
                    .map_or("", |it| &it.description);
                format!(
                    "`{sibling}` was chosen instead, which says: {}",
                    excerpt(about, 300)
                )
            }
        };
        Ok(CaseScore {
            overall,
            dimensions: [(TRIGGERING.into(), overall)].into(),
            output,
            ..CaseScore::default()
        })
    }

    /// A run that `test --triggers` has recorded, if the same model was offered the same skills.
    fn recorded_run(
        &self,
        subject: &TestSubject,
        query: &Query,
        repeat: usize,
    ) -> Option<Vec<String>> {
        let skill = &subject.skill;
        let recorded = recorded::load(&self.snapshot, skill).ok()??;
        let listed = triggers::listed_skills(&subject.snapshot, skill);
        if recorded.listing != ListingHash::of(&listed, &skill.name)
            || recorded.model != self.job.model("").ok()?.name()
        {
            return None;
        }
        recorded.runs.get(&query.query)?.get(repeat).cloned()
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
            let requests = self.requests_of(sibling).into_iter();
            queries.extend(requests.map(|request| Query::new(request, false)));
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

/// The skills that the model loads for the query, in a single try.
async fn skills_loaded(
    job: &Job,
    subject: &TestSubject,
    query: &Query,
    journal: &Journal,
) -> Result<Vec<String>> {
    let listed = triggers::listed_skills(&subject.snapshot, &subject.skill);
    let name = &subject.skill.name;
    let queries = std::slice::from_ref(query);
    let mut report =
        triggers::measure_among(job, &listed, name, queries, ONCE, Some(journal)).await?;
    let mut result = report.queries.remove(0);
    let loaded = result.runs.pop();
    loaded.ok_or_else(|| Kind::Provider.because(result.errors.join("; ")))
}
