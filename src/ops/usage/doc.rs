//! A report of use, in words.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::counts::AgentCounts;
use super::misses::Miss;
use super::report::{Report, SkillLoad, SkillUsage};
use super::timeline::{CELLS, DAY, Period, Span};
use crate::analysis::agents::Agent;
use crate::base::config::abbreviate;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::{count, excerpt, with_commas};
use crate::eval::usage::{Ending, How, Millis};

const MAX_REQUEST_CHARS: usize = 70;
const MAX_LISTED: usize = 10;

pub fn title(agent: Agent) -> &'static str {
    agent.model().map_or("", |model| model.title)
}

pub fn ago(time: Millis, now: Millis) -> String {
    const MINUTE: Millis = 60 * 1000;
    const HOUR: Millis = 60 * MINUTE;
    match now - time {
        ..MINUTE => "just now".into(),
        past @ ..HOUR => format!("{} min ago", past / MINUTE),
        past @ ..DAY => format!("{} h ago", past / HOUR),
        past => format!("{} ago", count((past / DAY) as usize, "day")),
    }
}

fn date(time: Millis) -> String {
    let time = Timestamp::from_millisecond(time).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system())
        .date()
        .to_string()
}

impl Report {
    /// What could not be read. Without these, a zero could pass for a count.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.problems.clone();
        for coverage in &self.coverage {
            if let Some(example) = coverage.not_understood.first() {
                warnings.push(format!(
                    "{}: the format of {} is not understood, so uses there are not counted; see {}",
                    title(coverage.agent),
                    count(coverage.not_understood.len(), "log"),
                    abbreviate(example)
                ));
            }
        }
        warnings
    }

    /// Which logs were read.
    pub fn sources(&self) -> String {
        if self.coverage.is_empty() {
            return "No log of Claude Code, Codex, OpenCode, Gemini CLI or Copilot CLI was read."
                .into();
        }
        let mut parts = Vec::new();
        for coverage in &self.coverage {
            let mut part = format!(
                "{} of {}",
                count(coverage.logs, "log"),
                title(coverage.agent)
            );
            if coverage.skipped > 0 {
                part += &format!(" ({} skipped)", count(coverage.skipped, "unknown record"));
            }
            parts.push(part);
        }
        format!("From {}.", parts.join(", "))
    }

    /// The project's skills, in one line.
    pub fn summary(&self) -> Row {
        let used = self.of_project().filter(|it| it.uses() > 0).count();
        let unused = self.of_project().filter(|it| it.never_fires()).count();
        let misses: usize = self.of_project().map(|it| it.misses.len()).sum();
        let mut row = row![Plain: format!("{used} used")];
        if !self.warnings().is_empty() {
            row.push((Tone::Warning, ", some logs unread".into()));
        } else if self.of_project().next().is_none() {
            return row![Dim: "no log names these skills"];
        }
        if unused > 0 {
            row.push((Tone::Plain, format!(", {unused} never fired")));
        }
        if misses > 0 {
            row.push((Tone::Warning, format!(", {}", likely_misses(misses))));
        }
        row
    }

    /// A row for each of these skills in each agent, and what stands out among them.
    pub fn doc(&self, skills: &[&SkillUsage]) -> Doc {
        let mut doc = Doc::default();
        let mut rows = vec![
            [
                row![Dim: "skill"],
                heading(),
                row![Dim: self.span.in_words()],
            ]
            .concat(),
        ];
        for usage in skills {
            for (index, counts) in usage.agents.iter().enumerate() {
                let mut row = [row![Strong: counts.name], counts.cells(self.span)].concat();
                if index == 0 {
                    row.push((Tone::Accent, usage.timeline.sparkline()));
                }
                rows.push(row);
            }
        }
        if rows.len() > 1 {
            doc.table(rows);
        }
        if skills.iter().any(|usage| usage.total(|it| it.inferred) > 0) {
            doc.text(
                Tone::Dim,
                "~ inferred from a command that read the skill or ran its script",
            );
        }
        let never = skills.iter().filter(|it| it.never_fires());
        doc.section(
            "Listed, and never fired",
            never.map(|it| row![Plain: it.name, Dim: it.cost()]),
        );
        let typed = skills.iter().filter(|it| it.is_only_typed());
        doc.section(
            "Only ever typed",
            typed.map(|it| row![Plain: it.name, Dim: count(it.uses(), "time")]),
        );
        let mut misses: Vec<_> = skills.iter().flat_map(|it| &it.misses).collect();
        misses.sort_by_key(|miss| std::cmp::Reverse(miss.time));
        let rows = misses
            .iter()
            .take(MAX_LISTED)
            .map(|it| [row![Plain: it.skill], it.cells(self.span)].concat());
        doc.section(&likely_misses(misses.len()), rows);
        doc
    }
}

fn likely_misses(number: usize) -> String {
    match number {
        1 => "1 likely miss".into(),
        _ => format!("{} likely misses", with_commas(number)),
    }
}

fn heading() -> Row {
    let words = [
        "agent",
        "offered",
        "cut",
        "fired",
        "typed",
        "failed",
        "last used",
    ];
    words
        .iter()
        .map(|word| (Tone::Dim, (*word).to_owned()))
        .collect()
}

/// A zero is dim, so that what happened stands out.
fn number(value: usize, tone: Tone) -> (Tone, String) {
    (
        if value == 0 { Tone::Dim } else { tone },
        with_commas(value),
    )
}

impl AgentCounts {
    fn cells(&self, span: Span) -> Row {
        let mut fired = number(self.fired, Tone::Plain);
        if self.inferred > 0 {
            fired.1.insert(0, '~');
        }
        let unknown = (Tone::Dim, "?".to_owned());
        vec![
            (Tone::Plain, title(self.agent).into()),
            self.offered
                .map_or(unknown.clone(), |it| number(it, Tone::Plain)),
            self.offered
                .map_or(unknown, |_| number(self.cut, Tone::Warning)),
            fired,
            number(self.typed, Tone::Plain),
            number(self.failed, Tone::Bad),
            (
                Tone::Dim,
                self.last_used
                    .map_or("never".into(), |time| ago(time, span.now)),
            ),
        ]
    }
}

impl Span {
    fn in_words(self) -> String {
        format!("{} days", self.days_per_cell * CELLS as i64)
    }
}

impl SkillUsage {
    /// For the tree.
    pub fn word(&self) -> String {
        match self.uses() {
            0 => "unused".into(),
            uses => format!("used {uses}×"),
        }
    }

    pub fn summary(&self) -> Row {
        let mut row = match [self.total(|it| it.fired), self.total(|it| it.typed)] {
            [0, 0] => row![Dim: "never fired"],
            [0, typed] => row![Plain: format!("only typed {typed}×")],
            [fired, 0] => row![Plain: format!("fired {fired}×")],
            [fired, typed] => row![Plain: format!("fired {fired}×, typed {typed}×")],
        };
        if !self.misses.is_empty() {
            row.push((
                Tone::Warning,
                format!(", {}", likely_misses(self.misses.len())),
            ));
        }
        row
    }

    fn cost(&self) -> String {
        let tokens = self
            .agents
            .iter()
            .map(|it| it.listing_tokens)
            .max()
            .unwrap_or(0);
        let requests = count(self.total(|it| it.requests), "request");
        format!("about {tokens} tokens in each of {requests}")
    }

    pub fn doc(&self, span: Span) -> Doc {
        let mut doc = Doc::default();
        let mut rows = vec![heading()];
        rows.extend(self.agents.iter().map(|it| it.cells(span)));
        // Without the last use, which is listed below, the table fits a pane.
        for row in &mut rows {
            row.pop();
        }
        doc.table(rows);
        doc.row(Row::new());
        doc.row(row![Accent: self.timeline.sparkline(), Dim: format!("  uses in the last {}", span.in_words())]);
        if let Some(edit) = &self.timeline.last_edit {
            doc.row(row![Warning: self.timeline.edit_marks(), Dim: format!("  edited, last on {}", date(edit.time))]);
            doc.table([
                row![Dim: "before", Plain: edit.before.in_words()],
                row![Dim: "since", Plain: edit.after.in_words()],
            ]);
        }
        let remarks = self.remarks();
        if !remarks.is_empty() {
            doc.row(Row::new()).text(Tone::Plain, remarks.join("\n"));
        }
        let misses = self.misses.iter().take(MAX_LISTED);
        doc.section(
            &likely_misses(self.misses.len()),
            misses.map(|it| it.cells(span)),
        );
        let latest = self.occasions.iter().take(MAX_LISTED);
        doc.section("Latest", latest.map(|it| it.cells(span)));
        doc
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.never_fires() {
            remarks.push(format!(
                "It never fired, and its entry cost {}.",
                self.cost()
            ));
        }
        if self.is_only_typed() {
            remarks.push("It is only ever typed. Mend its description, or make it manual.".into());
        }
        let counted = [
            (
                self.total(|it| it.inferred),
                "Inferred from a command that read it or ran its script (~)",
            ),
            (
                self.total(|it| it.read),
                "Read as a file and not loaded, which counts as no use",
            ),
            (
                self.total(|it| it.interrupted),
                "Followed by an interruption",
            ),
            (self.total(|it| it.errors), "Followed by an error"),
        ];
        for (number, remark) in counted.into_iter().filter(|(number, _)| *number > 0) {
            remarks.push(format!("{remark}: {number}."));
        }
        if let Some(tokens) = self
            .agents
            .iter()
            .filter_map(|it| it.tokens)
            .reduce(u64::saturating_add)
        {
            remarks.push(format!(
                "Tokens of the replies after its loads: {}.",
                with_commas(tokens as usize)
            ));
        }
        remarks
    }
}

impl Period {
    fn in_words(self) -> String {
        let uses = format!("fired {}, typed {}", self.fired, self.typed);
        match self.requests {
            0 => uses,
            requests => format!("{uses}; offered in {}", count(requests, "request")),
        }
    }
}

impl Miss {
    pub fn cells(&self, span: Span) -> Row {
        row![
            Warning: self.reason,
            Dim: ago(self.time.unwrap_or_default(), span.now),
            Plain: excerpt(&self.request, MAX_REQUEST_CHARS),
        ]
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        let time = date(self.time.unwrap_or_default());
        doc.row(row![Warning: format!("A likely miss: {}", self.reason), Dim: format!(" · {} · {time}", title(self.agent))]);
        doc.text(
            Tone::Dim,
            format!("It is only a suggestion: {}.", self.evidence),
        );
        doc.heading("Request").text(Tone::Plain, &self.request);
        doc
    }
}

impl SkillLoad {
    fn label(&self) -> (Tone, String) {
        let (tone, word) = match self.how {
            How::Fired => (Tone::Plain, "fired"),
            How::Inferred => (Tone::Plain, "fired (inferred)"),
            How::Read => (Tone::Dim, "read as a file"),
            How::Typed => (Tone::Plain, "typed"),
            How::Failed => (Tone::Bad, "failed to load"),
        };
        match self.ending {
            Some(Ending::Interrupted) => (Tone::Warning, format!("{word}, interrupted")),
            Some(Ending::Error) => (Tone::Warning, format!("{word}, then an error")),
            None => (tone, word.into()),
        }
    }

    fn request_or_why_not(&self) -> &str {
        self.request
            .as_deref()
            .unwrap_or("(a subagent's request, or its log is gone)")
    }

    pub fn cells(&self, span: Span) -> Row {
        let request = excerpt(self.request_or_why_not(), MAX_REQUEST_CHARS);
        [
            vec![self.label()],
            row![Dim: ago(self.time, span.now), Plain: request],
        ]
        .concat()
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.row(vec![
            self.label(),
            (
                Tone::Dim,
                format!(" · {} · {}", title(self.agent), date(self.time)),
            ),
        ]);
        doc.heading("Request")
            .text(Tone::Plain, self.request_or_why_not());
        doc
    }
}
