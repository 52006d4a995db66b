//! The rows of a skill and of its cases, and the evidence for each.

use std::sync::Arc;

use super::{MAX_LABEL_CHARS, history, on_skill};
use crate::analysis::cases::Case;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::{excerpt, pretty};
use crate::eval::marks::{Mark, Opinion};
use crate::eval::state::TestState;
use crate::eval::trial::Trial;
use crate::eval::verdicts::{KnownCase, Suite};
use crate::eval::{Status, Tier};
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::Look;
use crate::tui::screens::{Place, Response};
use crate::tui::shared::Shared;
use crate::tui::test_results::{Past, SkillResults};

const TIER_LEGEND: &str =
    "P S C A J: the parse, structural, constraint, assertion and judge tiers.";

/// A skill's own row, or that of one of its cases.
pub struct CaseRow {
    pub suite: Arc<Suite>,
    pub case_index: Option<usize>,
}

impl CaseRow {
    pub fn case(&self) -> Option<&KnownCase> {
        self.suite.cases.get(self.case_index?)
    }

    /// `None` unless the skill's cases have run since the workbench started, and since any edit.
    fn results<'a>(&self, shared: &'a Shared) -> Option<&'a SkillResults> {
        shared.test_results.of(&self.suite.skill.path)
    }

    fn trial<'a>(&self, shared: &'a Shared) -> Option<&'a Trial> {
        let trials = &self.results(shared)?.tested.case_trials;
        Some(&trials.get(self.case_index?)?.trial)
    }

    fn past<'a>(&self, shared: &'a Shared) -> Option<&'a Past> {
        self.results(shared)?.pasts.get(self.case_index?)
    }

    /// The user's mark on the result that is shown.
    fn mark<'a>(&self, shared: &'a Shared) -> Option<&'a Mark> {
        let shown = self.past(shared)?.last.as_ref()?;
        let mark = self.results(shared)?.marks.cases.get(&shown.case)?;
        if !mark.is_about(shown) {
            return None;
        }
        Some(mark)
    }

    /// What sets the case apart from its neighbours, in a word or two.
    fn remarks(&self, known: &KnownCase, shared: &Shared) -> Row {
        let mut remarks = Row::new();
        if known.state == TestState::Stale {
            let old = match known.last_verdict {
                Some(verdict) => format!(", was {}", verdict.symbol()),
                None => String::new(),
            };
            if self.trial(shared).is_some() {
                remarks.extend(row![Warning: format!("  stale{old}")]);
            }
        } else if let Some(now) = self.past(shared).and_then(Past::flip) {
            let word = if now == Status::Pass {
                "mended"
            } else {
                "broken"
            };
            remarks.extend(row![[now.tone()]: format!("  {word}")]);
        }
        match self.mark(shared).map(|mark| mark.opinion) {
            Some(Opinion::Good) => remarks.extend(row![Good: "  good"]),
            Some(Opinion::Bad) => remarks.extend(row![Bad: "  bad"]),
            None => {}
        }
        if known.case.shortfalls().next().is_some() {
            remarks.extend(row![Warning: "  incomplete"]);
        }
        remarks
    }

    pub fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let mut hints = Vec::new();
        if self.case().is_some() {
            hints.push(Action::Edit.hint("edit"));
        }
        if self.past(shared).is_some_and(|past| past.last.is_some()) {
            hints.extend([Action::MarkGood.hint("good"), Action::MarkBad.hint("bad")]);
        }
        hints
    }

    pub fn title(&self) -> &str {
        match self.case() {
            Some(known) => &known.case.id,
            None => &self.suite.skill.name,
        }
    }

    pub fn cells(&self, shared: &Shared) -> Row {
        let Some(known) = self.case() else {
            return self.skill_cells(shared);
        };
        let mut cells = match (self.trial(shared), self.results(shared)) {
            (Some(trial), Some(results)) => tier_cells(trial, results),
            _ => {
                let shown = known.last_verdict.map_or_else(
                    || state_word(known.state).to_owned(),
                    |verdict| format!("was {}", verdict.symbol()),
                );
                let state = format!(" {} {shown}", known.state.symbol());
                row![[known.state.tone()]: format!("{state:<10}")]
            }
        };
        cells.extend(self.remarks(known, shared));
        cells.extend(row![Plain: format!("  {}", case_label(&known.case))]);
        cells
    }

    fn skill_cells(&self, shared: &Shared) -> Row {
        let counts = self.suite.counts;
        let rates = self.results(shared).map_or(&[][..], |it| &it.pass_rates);
        row![
            Strong: self.suite.skill.name,
            [counts.state().tone()]: format!("  {}  ", counts.label()),
            Accent: history(rates),
        ]
    }

    pub fn detail(&self, shared: &Shared, look: &Look) -> Doc {
        let Some(known) = self.case() else {
            return self.skill_detail(shared);
        };
        let mut doc = Doc::default();
        if let Some(mark) = self.mark(shared) {
            match mark.opinion {
                Opinion::Good => doc.text(Tone::Good, format!("Marked good. {}", mark.note)),
                Opinion::Bad => doc.text(Tone::Bad, format!("Marked bad. {}", mark.note)),
            };
        }
        let past = self.past(shared);
        if let Some(trial) = self.trial(shared).filter(|trial| !trial.is_stale) {
            let before = past.and_then(|past| past.before.as_deref());
            doc.append(trial.doc(before));
            return doc;
        }
        for fault in known.case.faults() {
            doc.text(Tone::Bad, fault);
        }
        if known.case.faults().next().is_none() && known.case.unsupported.is_none() {
            doc.text(known.state.tone(), advice(known, self.trial(shared), look));
        }
        for shortfall in known.case.shortfalls() {
            doc.text(Tone::Warning, format!("! {shortfall}"));
        }
        if let Some(old) = past.and_then(|past| past.last.as_ref()) {
            doc.heading("Old result").append(old.doc(None));
        }
        doc.append(as_written(&known.case));
        doc
    }

    fn skill_detail(&self, shared: &Shared) -> Doc {
        let mut doc = Doc::default();
        doc.row(self.suite.counts.in_words());
        let Some(results) = self.results(shared) else {
            doc.heading("Description");
            doc.text(Tone::Plain, &self.suite.skill.description);
            return doc;
        };
        let rows = results.tested.results().into_iter().map(|result| {
            let about = excerpt(result.case.as_deref().unwrap_or("the skill"), 20);
            row![
                [result.status.tone()]: result.status.symbol(),
                Strong: about,
                Dim: result.tier,
                Plain: result.message,
            ]
        });
        doc.text(Tone::Dim, TIER_LEGEND).table(rows);
        doc
    }

    pub fn act(&self, action: Action, shared: &Shared) -> Response {
        let skill = self.suite.skill.clone();
        let case = self.case().map(|known| known.case.clone());
        match (action, case) {
            (Action::ShowTranscript, _) if !shared.jobs.foreground().is_running() => {
                let Some(trial) = self.trial(shared) else {
                    return Response::Ignored;
                };
                let events = trial.events.clone();
                Response::then(|app| app.show_events("test", events))
            }
            (Action::Edit, Some(case)) => Response::then(|app| app.edit_case(skill, case)),
            (Action::Open | Action::Edit, case) => {
                let place = match case {
                    Some(case) => Place::new(&case.path, case.at),
                    None => Place::start_of(&skill.path),
                };
                Response::then(|app| app.jump_to(place))
            }
            (Action::MarkGood | Action::MarkBad, Some(case)) => {
                let Some(trial) = self.past(shared).and_then(|past| past.last.clone()) else {
                    return Response::then(|app| {
                        app.say("This case has no result to mark. Run it first.")
                    });
                };
                let opinion = match action {
                    Action::MarkGood => Opinion::Good,
                    _ => Opinion::Bad,
                };
                Response::then(move |app| app.ask_mark(skill, case, trial, opinion))
            }
            _ => on_skill(&skill, action),
        }
    }
}

/// As wide as the five tiers, at most.
fn state_word(state: TestState) -> &'static str {
    match state {
        TestState::Untested => "not run",
        TestState::Passing => "passed",
        TestState::Stale => "stale",
        TestState::Failing => "failed",
    }
}

/// A case's prompt says more than its id, which is often just a number.
pub fn case_label(case: &Case) -> String {
    excerpt(case.prompt.as_ref().unwrap_or(&case.id), MAX_LABEL_CHARS)
}

fn tier_cells(trial: &Trial, results: &SkillResults) -> Row {
    let mut cells = Row::new();
    for tier in Tier::ALL {
        // The tiers that need no run are the skill's, and the same for each of its cases.
        let mut static_results = results.tested.static_results.iter();
        let of_skill = static_results.find(|result| result.tier == tier);
        cells.extend(match trial.tier(tier).or(of_skill.map(|it| it.status)) {
            Some(status) => row![[status.tone()]: format!(" {}", status.symbol())],
            None => row![Dim: " ·"],
        });
    }
    cells
}

/// `trial` is a replay that found no recording to match.
fn advice(known: &KnownCase, trial: Option<&Trial>, look: &Look) -> String {
    let test = look.key(Action::TestAll);
    let record = look.key(Action::RecordAll);
    match known.state {
        TestState::Passing | TestState::Failing => {
            let word = state_word(known.state);
            format!("It {word} when it last ran, and nothing has changed. {test} shows the run.")
        }
        TestState::Stale => match trial.and_then(Trial::why_stale) {
            Some(why) => format!("It is {why}. {record} records it."),
            None => format!("Something has changed since it last ran. {test} tries it."),
        },
        TestState::Untested if known.has_recording => format!("{test} replays it, for free."),
        TestState::Untested => format!("It has not run yet. {record} runs it with a model."),
    }
}

fn as_written(case: &Case) -> Doc {
    let mut doc = Doc::default();
    if let Some(prompt) = &case.prompt {
        doc.heading("Prompt").text(Tone::Plain, prompt);
    }
    let item = |text: &dyn ToString| row![Dim: "·", Plain: text.to_string()];
    doc.section("Replies", case.replies.iter().map(|it| item(it)));
    if let Some(user) = &case.user {
        doc.heading("Simulated user")
            .text(Tone::Plain, &user.persona);
        doc.table(user.facts.iter().map(|it| item(it)));
    }
    if !case.args.is_null() {
        doc.heading("Arguments")
            .text(Tone::Plain, pretty(&case.args));
    }
    doc.section("Files", case.fixtures().map(|it| item(it)));
    doc.section("Constraints", case.constraints.iter().map(|it| item(it)));
    doc.section("Assertions", case.assertions.iter().map(|it| item(it)));
    doc.section("Expected", case.rubric.iter().map(|it| item(it)));
    if let Some(source) = &case.source {
        doc.heading("Source").text(Tone::Dim, source);
    }
    doc
}
