//! The entries of the Middleware, Problems and Tests panes. Each may lead to a place in a file.
//!
//! `cascade_entries` builds those of the Cascade pane from the same parts.

use ratatui::text::{Line, Span};
use serde_json::Value;

use super::Place;
use super::selected::SelectedSkill;
use crate::analysis::cascade::{Cascade, Step};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::{excerpt, yaml_flow};
use crate::base::{disk, schema};
use crate::eval::verdicts::KnownCase;
use crate::eval::{Status, TestResult};
use crate::tui::commands::Offer;
use crate::tui::screens::test_matrix::case_label;
use crate::tui::theme::{self, Theme};
use crate::tui::widgets::{ellipsize_start, wrap};

/// The most characters of one value or detail that a pane shows.
pub const MAX_TEXT_CHARS: usize = 600;
/// The columns that a mark such as ` ✗ ` takes. The later lines of an entry start under its text.
pub const MARK_WIDTH: usize = 3;
/// Fits the longest names of a test tier, "structural" and "constraint".
const TIER_WIDTH: usize = 10;

/// The middleware that every skill has, each with the key that it checks against.
const VALIDATORS: [(&str, &str); 2] =
    [("validate-args", "params"), ("validate-returns", "returns")];

fn is_idle(step: &Step, cascade: &Cascade) -> bool {
    let mut validators = VALIDATORS.iter();
    validators.any(|(name, key)| step.skill.name == *name && cascade.get(key).is_none())
}

/// Whether there is more to list than validators with nothing to check.
pub fn has_active_middleware(cascade: &Cascade) -> bool {
    let mut steps = cascade.middleware.iter();
    !cascade.inactive.is_empty() || steps.any(|step| !is_idle(step, cascade))
}

/// One item of a list pane: the cursor moves an entry at a time.
pub struct Entry {
    pub lines: Vec<Line<'static>>,
    /// Shown under the entry while the cursor is on it.
    pub details: Vec<Line<'static>>,
    /// Where Enter leads.
    pub place: Option<Place>,
    /// Or the agent's verdict, by its index, whose page Enter opens.
    pub verdict: Option<usize>,
}

impl Entry {
    /// An entry of one line, which is cut if it is too long.
    pub fn row(spans: Vec<Span<'static>>) -> Self {
        Self::of_lines(vec![spans.into()])
    }

    fn of_lines(lines: Vec<Line<'static>>) -> Self {
        Self {
            lines,
            details: Vec::new(),
            place: None,
            verdict: None,
        }
    }

    pub fn leading_to(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }
}

/// Whether a problem's entry says which file it is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// It is the file on screen.
    Implied,
    Named,
}

/// Builds entries for a pane of one width.
#[derive(Clone, Copy)]
pub struct EntryBuilder<'a> {
    pub theme: &'a Theme,
    pub width: usize,
}

impl EntryBuilder<'_> {
    /// An entry that wraps, with its later lines indented by `indent`.
    pub fn paragraph(self, spans: Vec<Span<'static>>, indent: usize) -> Entry {
        Entry::of_lines(wrap(spans.into(), self.width, indent))
    }

    /// A dim remark from the pane itself, which leads nowhere.
    pub fn note(self, text: &str) -> Entry {
        self.paragraph(vec![self.theme.dim(format!(" {text}"))], 1)
    }

    /// Dim, indented lines for [`Entry::details`].
    pub fn detail(self, text: &str) -> Vec<Line<'static>> {
        let text = self
            .theme
            .dim(format!("   {}", excerpt(text, MAX_TEXT_CHARS)));
        wrap(text.into(), self.width, MARK_WIDTH)
    }

    /// A dot if the last edit changed `key`, and otherwise a space.
    pub fn change_mark(self, selected: &SelectedSkill, key: &str) -> Span<'static> {
        let mark = if selected.has_changed(key) {
            "•"
        } else {
            " "
        };
        self.theme.span("ui.changed", mark)
    }

    /// The active middleware in the order in which it runs, then the inactive with the reason.
    pub fn middleware(self, selected: &SelectedSkill) -> Vec<Entry> {
        let mut entries = self.agent_steps(&selected.agents.steps);
        let Some(cascade) = &selected.cascade else {
            return entries;
        };
        if !entries.is_empty() {
            entries.push(Entry::row(vec![self.theme.strong(" In skilldeck")]));
        }
        let (idle, active): (Vec<_>, Vec<_>) = cascade
            .middleware
            .iter()
            .partition(|step| is_idle(step, cascade));
        // With one at work, both keep their rows, so that the numbers are those of `analyze`.
        let is_folded = idle.len() == VALIDATORS.len();
        let steps = if is_folded {
            active
        } else {
            cascade.middleware.iter().collect()
        };
        let mut has_divider = false;
        for (index, step) in steps.into_iter().enumerate() {
            if step.after_body && !has_divider {
                entries.push(Entry::row(vec![
                    self.theme.dim(" ─ the skill's body runs here"),
                ]));
                has_divider = true;
            }
            entries.push(self.step(step, index + 1, selected));
        }
        if is_folded {
            let mut entry = self.note("· validators: nothing to check");
            entry.details = self.detail("The skill declares no `params` and no `returns`.");
            entries.push(entry);
        }
        for inactive in &cascade.inactive {
            let text = format!(" ∅ {}: {}", inactive.key, inactive.reason);
            let entry = self.paragraph(vec![self.theme.dim(text)], MARK_WIDTH);
            entries.push(entry.leading_to(Place::from(&inactive.origin)));
        }
        entries
    }

    fn step(self, step: &Step, number: usize, selected: &SelectedSkill) -> Entry {
        let theme = self.theme;
        let skill = &step.skill;
        let mut spans = vec![
            self.change_mark(selected, &skill.name),
            theme.dim(format!("{number} ")),
            theme.plain(&skill.name),
        ];
        let args = yaml_flow(&step.args);
        if args != "{}" {
            spans.push(theme.accent(format!(" {args}")));
        }
        spans.push(theme.dim(format!("  {}", skill.description)));

        let mut facts = Vec::new();
        let is_cut = spans.iter().map(Span::width).sum::<usize>() > self.width;
        if is_cut {
            // The description ends the row, so it is the first thing to be cut off.
            facts.push(skill.description.clone());
        }
        if let Some(params) = skill.schema("params") {
            if let Some(effect) = params.get("description").and_then(Value::as_str) {
                facts.push(format!("Effect: {effect}"));
            }
            for parameter in schema::outline(params) {
                facts.push(format!("Takes {parameter}"));
            }
        }
        let origin = &step.origin;
        let order_reasons = step.reasons.join("; ");
        facts.push(format!("Switched on by {origin}. Place: {order_reasons}."));

        let mut entry = Entry::row(spans).leading_to(Place::start_of(&skill.path));
        entry.details = facts.iter().flat_map(|fact| self.detail(fact)).collect();
        entry
    }

    /// A diagnostic. Its details explain the rule, and name the fix if there is one.
    pub fn problem(self, diagnostic: &Diagnostic, owner: Owner) -> Entry {
        let theme = self.theme;
        let mark = theme::severity_mark(diagnostic.severity);
        let file = match owner {
            Owner::Implied => String::new(),
            Owner::Named => ellipsize_start(&disk::slashed(&diagnostic.path), self.width / 3) + ":",
        };
        let spans = vec![
            theme.span(mark.style, format!(" {} ", mark.symbol)),
            theme.dim(format!("{file}{} ", diagnostic.at.line)),
            theme.plain(diagnostic.full_message()),
        ];
        let rule = &diagnostic.rule;
        let mut explanation = format!("{}: {}", rule.name, rule.explanation());
        if let Some(fix) = &diagnostic.fix {
            explanation += &format!(" Fix: {}.", fix.title);
        } else if let Some(offer) = Offer::for_finding(diagnostic) {
            explanation += &format!(" The fix key offers to {}.", offer.label());
        }
        let mut entry = self.paragraph(spans, MARK_WIDTH);
        entry.details = self.detail(&explanation);
        entry.leading_to(Place::new(&diagnostic.path, diagnostic.at))
    }

    /// A case that has not run here, by its prompt.
    pub fn case(self, known: &KnownCase) -> Entry {
        let mark = format!(" {} ", known.state.symbol());
        let old = known.last_verdict.map(|it| format!("was {} ", it.symbol()));
        let spans = vec![
            self.theme
                .toned(known.state.tone(), mark + &old.unwrap_or_default()),
            self.theme.plain(case_label(&known.case)),
        ];
        Entry::row(spans).leading_to(Place::new(&known.case.path, known.case.at))
    }

    /// A test's result, as `✗ case · tier  message`.
    pub fn test(self, result: &TestResult) -> Entry {
        let theme = self.theme;
        let mut names = String::new();
        if let Some(case) = &result.case {
            names += &format!("{case} · ");
        }
        let message = if result.status == Status::Pass {
            theme.dim(&result.message)
        } else {
            theme.plain(&result.message)
        };
        let mark = format!(" {} ", result.status.symbol());
        let spans = vec![
            theme.toned(result.status.tone(), mark),
            theme.plain(format!("{names}{:<TIER_WIDTH$}  ", result.tier)),
            message,
        ];
        self.paragraph(spans, MARK_WIDTH)
            .leading_to(Place::new(&result.path, result.at))
    }
}
