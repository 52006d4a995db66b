//! A status in words: a line for each topic, and the causes in order of urgency.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::{FullListing, Status, Suites, own_skills};
use crate::analysis::agents::listing::Group;
use crate::analysis::check::Tally;
use crate::analysis::check::causes::{Cause, common_place};
use crate::analysis::project::Snapshot;
use crate::analysis::project::names::Placement;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Pos, Severity};
use crate::base::disk::slashed;
use crate::base::doc::{Row, Tone, row};
use crate::base::text::{count, with_commas};
use crate::eval::state::TestState;
use crate::eval::verdicts::KnownCase;
use crate::supply::audit::Verdict;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Check,
    Listing,
    Tests,
    Audit,
    Changes,
    Installs,
    Usage,
}

impl Topic {
    pub fn label(self) -> &'static str {
        match self {
            Self::Check => "Problems",
            Self::Listing => "Listing",
            Self::Tests => "Tests",
            Self::Audit => "Audit",
            Self::Changes => "Changed",
            Self::Installs => "Installed",
            Self::Usage => "Use",
        }
    }
}

pub struct Fact {
    pub topic: Topic,
    pub summary: Row,
}

/// One thing to deal with, whichever part of the status it comes from.
pub struct Concern {
    pub topic: Topic,
    pub severity: Severity,
    pub title: String,
    /// What it leads to, or what to do about it.
    pub remark: Option<String>,
    /// How many findings, cases or copies show it.
    pub count: usize,
    pub skills: usize,
    /// The one file that has it, or else the deepest folder that holds all of them.
    pub place: PathBuf,
    /// Where to look first.
    pub path: Arc<Path>,
    pub at: Pos,
    /// For a concern of `check` or the audit.
    pub cause: Option<Arc<Cause>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// An audit's warning says what a skill can do, which is often just what it is for.
    Advice,
    Suspect,
    Broken,
}

/// How many warnings count as much as one failure of the audit, which may be a false alarm.
const AUDIT_FAILURE_WEIGHT: usize = 20;

pub struct Overview {
    pub skills: usize,
    pub plugins: usize,
    pub facts: Vec<Fact>,
    /// The most urgent first.
    pub concerns: Vec<Concern>,
}

impl Overview {
    pub fn of(snapshot: &Snapshot, status: &Status) -> Self {
        let pending = || row![Dim: "…"];
        let causes = status.causes.as_deref();
        let suites = status.suites.as_ref();
        let mut facts = vec![
            Topic::Check.fact(causes.map_or_else(pending, problems_row)),
            Topic::Tests.fact(suites.map_or_else(pending, |it| tests_row(snapshot, it))),
            Topic::Audit.fact(audit_row(status).unwrap_or_else(pending)),
            Topic::Changes.fact(changes_row(status).unwrap_or_else(pending)),
        ];
        if !status.outdated.is_empty() {
            let copies = format!("{} outdated", status.outdated.len());
            facts.push(Topic::Installs.fact(row![Warning: copies]));
        }
        facts.extend(
            status
                .usage
                .as_ref()
                .map(|usage| Topic::Usage.fact(usage.summary())),
        );
        let mut names: Vec<_> = snapshot.plugins().all().map(|it| &it.name).collect();
        names.dedup();
        Self {
            skills: originals(snapshot).count(),
            plugins: names.len(),
            facts,
            concerns: concerns(status),
        }
    }

    /// "80 skills, 38 plugins".
    pub fn extent(&self) -> String {
        match self.plugins {
            0 => count(self.skills, "skill"),
            plugins => format!(
                "{}, {}",
                count(self.skills, "skill"),
                count(plugins, "plugin")
            ),
        }
    }
}

impl Topic {
    fn fact(self, summary: Row) -> Fact {
        Fact {
            topic: self,
            summary,
        }
    }
}

/// A skill counts once, however many agents it is installed for.
fn originals(snapshot: &Snapshot) -> impl Iterator<Item = &Arc<Skill>> {
    own_skills(snapshot).filter(|skill| !snapshot.is_installed_copy(skill))
}

/// The parts that have a count, with commas between them.
fn listed(parts: impl IntoIterator<Item = (usize, Tone, String)>) -> Row {
    let mut row = Row::new();
    for (_, tone, text) in parts.into_iter().filter(|(number, ..)| *number > 0) {
        if !row.is_empty() {
            row.extend(row![Plain: ", "]);
        }
        row.push((tone, text));
    }
    row
}

fn problems_row(causes: &[Arc<Cause>]) -> Row {
    if causes.is_empty() {
        return row![Good: "none"];
    }
    let Tally {
        errors, warnings, ..
    } = Tally::of(causes.iter().flat_map(|it| &it.findings));
    let mut row = listed([
        (errors, Tone::Bad, count(errors, "error")),
        (warnings, Tone::Warning, count(warnings, "warning")),
    ]);
    if causes.len() < errors + warnings {
        row.extend(row![Plain: format!(", from {}", count(causes.len(), "cause"))]);
    }
    row
}

fn tests_row(snapshot: &Snapshot, suites: &Suites) -> Row {
    let counts = suites.counts();
    let mut row = match counts.total() {
        0 => row![Plain: "no cases"],
        total => row![Plain: format!("{}: ", count(total, "case"))],
    };
    row.extend(counts.in_words());
    let is_plain = |skill: &&Arc<Skill>| skill.role.is_none();
    let tested = suites
        .iter()
        .filter(|it| it.counts.state() != TestState::Untested);
    let tested = tested.map(|suite| &suite.skill).filter(is_plain).count();
    let untested = originals(snapshot)
        .filter(is_plain)
        .count()
        .saturating_sub(tested);
    if untested > 0 {
        row.extend(row![Plain: format!("; {} untested", count(untested, "skill"))]);
    }
    row
}

fn audit_row(status: &Status) -> Option<Row> {
    let audits = status.audits.as_ref()?;
    let failing = audits.count(Verdict::Fail);
    let warning = audits.count(Verdict::Warn);
    if failing + warning == 0 {
        return Some(row![Plain: "nothing found"]);
    }
    Some(listed([
        (
            failing,
            Tone::Bad,
            format!("fails {}", count(failing, "skill")),
        ),
        (
            warning,
            Tone::Warning,
            format!("warns on {}", count(warning, "skill")),
        ),
    ]))
}

fn changes_row(status: &Status) -> Option<Row> {
    let changes = match status.changes.as_ref()? {
        Ok(changes) => changes,
        Err(why) => return Some(row![Dim: why]),
    };
    let revision = &changes.revision;
    let files = count(changes.files.len(), "file");
    Some(match (changes.files.len(), changes.skills.len()) {
        (0, _) => row![Plain: format!("nothing since {revision}")],
        (_, 0) => row![Plain: format!("{files} since {revision}")],
        (_, skills) => row![Plain: format!("{}, {files} since {revision}", count(skills, "skill"))],
    })
}

fn concerns(status: &Status) -> Vec<Concern> {
    let mut all = Vec::new();
    let checked = status.causes.iter().flatten();
    all.extend(checked.map(|cause| Concern::of_cause(Topic::Check, cause)));
    let audited = status.audits.iter().flat_map(|it| &it.causes);
    all.extend(audited.map(|cause| Concern::of_cause(Topic::Audit, cause)));
    if let Some(suites) = &status.suites {
        all.extend(Concern::of_cases(suites, TestState::Failing));
        all.extend(Concern::of_cases(suites, TestState::Stale));
    }
    all.extend(Concern::of_outdated(status));
    all.extend(status.full_listings.iter().map(Concern::of_full_listing));
    all.sort_by_key(|concern| Reverse(concern.urgency()));
    all
}

fn remark_on(cause: &Cause) -> Option<String> {
    let is_in_test_data = |path: &Path| {
        let is_an_example = path
            .iter()
            .any(|part| part == "examples" || part == "evals");
        !is_an_example && Placement::of_path(path) == Placement::TestFixture
    };
    if cause
        .findings
        .iter()
        .all(|found| is_in_test_data(&found.path))
    {
        return Some("If this is test data, `exclude` in skilldeck.toml leaves it out".into());
    }
    cause.effect_on_agents()
}

impl Concern {
    /// First what is broken for certain, then the rest by size, then the audit's advice.
    fn urgency(&self) -> (Urgency, usize) {
        match (self.topic, self.severity) {
            (Topic::Audit, Severity::Error) => {
                (Urgency::Suspect, self.count * AUDIT_FAILURE_WEIGHT)
            }
            (Topic::Audit, _) => (Urgency::Advice, self.count),
            (_, Severity::Error) => (Urgency::Broken, self.count),
            _ => (Urgency::Suspect, self.count),
        }
    }

    fn of_cause(topic: Topic, cause: &Arc<Cause>) -> Self {
        let example = cause.example();
        Self {
            topic,
            severity: cause.severity,
            title: match topic {
                Topic::Audit => format!("audit: {}", cause.title),
                _ => cause.title.clone(),
            },
            remark: remark_on(cause),
            count: cause.findings.len(),
            skills: cause.skills,
            place: cause.place.clone(),
            path: example.path.clone(),
            at: example.at,
            cause: Some(cause.clone()),
        }
    }

    fn of_cases(suites: &Suites, state: TestState) -> Option<Self> {
        let is_meant = |it: &&KnownCase| it.state == state;
        let mut cases = Vec::new();
        let mut skills = Vec::new();
        for suite in suites
            .iter()
            .filter(|it| it.counts.failed + it.counts.stale > 0)
        {
            let before = cases.len();
            cases.extend(suite.cases.iter().filter(is_meant).map(|it| &it.case));
            if cases.len() > before {
                skills.push(&suite.skill);
            }
        }
        let first = cases.first()?;
        let whose = match skills[..] {
            [only] => only.name.clone(),
            _ => count(skills.len(), "skill"),
        };
        let title = if cases.iter().all(|case| case.faults().next().is_some()) {
            format!(
                "{} of {whose} cannot run as written",
                count(cases.len(), "case")
            )
        } else {
            format!(
                "{} of {whose}",
                count(cases.len(), &format!("{state} case"))
            )
        };
        Some(Self {
            topic: Topic::Tests,
            severity: match state {
                TestState::Failing => Severity::Error,
                _ => Severity::Warning,
            },
            title,
            remark: None,
            count: cases.len(),
            skills: skills.len(),
            place: common_place(cases.iter().map(|case| &*case.path)),
            path: first.path.clone(),
            at: first.at,
            cause: None,
        })
    }

    fn of_outdated(status: &Status) -> Option<Self> {
        let copies = &status.outdated;
        let first = copies.first()?;
        let mut sources: Vec<_> = copies.iter().map(|it| &*it.source.path).collect();
        sources.sort();
        sources.dedup();
        Some(Self {
            topic: Topic::Installs,
            severity: Severity::Warning,
            title: match copies.len() {
                1 => format!(
                    "the copy in {} differs from its source",
                    first.placement.path
                ),
                number => format!("{number} installed copies differ from their source"),
            },
            remark: None,
            count: copies.len(),
            skills: sources.len(),
            place: common_place(sources.into_iter()),
            path: first.source.path.clone(),
            at: Pos::START,
            cause: None,
        })
    }

    fn of_full_listing(listing: &FullListing) -> Self {
        let whose = match &listing.group {
            Group::Plugin(name) => format!("the plugin {name}"),
            Group::Installed | Group::Loose => "the installed skills".into(),
        };
        let cut = &listing.cut;
        Self {
            topic: Topic::Listing,
            severity: Severity::Warning,
            title: format!("{} has no room to describe all of {whose}", listing.agent),
            remark: Some(format!(
                "It cuts {}. Shorten descriptions; `check --catalogue` shows the longest",
                count(cut.len(), "skill")
            )),
            count: cut.len(),
            skills: cut.len(),
            place: common_place(cut.iter().map(|path| &**path)),
            path: cut[0].clone(),
            at: Pos::START,
            cause: None,
        }
    }

    /// The file and line of a single one, or else the file or folder that holds them all.
    pub fn place_in_words(&self) -> String {
        match slashed(&self.place) {
            top if top.is_empty() => "across the project".into(),
            _ if self.count == 1 => format!("{}:{}", slashed(&self.path), self.at.line),
            file if *self.place == *self.path => file,
            folder => folder + "/",
        }
    }

    /// Such as "426 findings", "396 fixable", "213 skills" and "bad-symlink", the least needed last.
    pub fn details(&self) -> Vec<String> {
        let Some(cause) = &self.cause else {
            return Vec::new();
        };
        let mut details = Vec::new();
        if self.count > 1 {
            details.push(count(self.count, "finding"));
        }
        match cause.fixable {
            0 => {}
            all if all == self.count => details.push("fixable".into()),
            some => details.push(format!("{} fixable", with_commas(some))),
        }
        if self.skills > 1 {
            details.push(count(self.skills, "skill"));
        }
        details.push(cause.rule.name.into());
        details
    }
}
