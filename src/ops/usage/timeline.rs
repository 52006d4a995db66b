//! A skill's uses over time, with the edits that were made to it.

use super::counts::{AgentCounts, Audiences};
use crate::base::doc::sparkline;
use crate::eval::usage::{How, LoggedUse, Millis};

pub const DAY: Millis = 24 * 60 * 60 * 1000;
/// Of a sparkline.
pub const CELLS: usize = 14;

/// The time that a report covers, in cells of whole days.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: Millis,
    pub days_per_cell: i64,
    pub now: Millis,
}

impl Span {
    pub fn reaching_back_to(first: Millis, now: Millis) -> Self {
        let days_per_cell = (now - first.clamp(0, now)) / (DAY * CELLS as i64) + 1;
        Self {
            start: now - days_per_cell * DAY * CELLS as i64,
            days_per_cell,
            now,
        }
    }

    fn cell(self, time: Millis) -> usize {
        let cell = (time - self.start) / (self.days_per_cell * DAY);
        cell.clamp(0, CELLS as i64 - 1) as usize
    }
}

#[derive(Clone, Default)]
pub struct Timeline {
    uses: [usize; CELLS],
    has_edit: [bool; CELLS],
    pub last_edit: Option<AroundEdit>,
}

#[derive(Clone)]
pub struct AroundEdit {
    pub time: Millis,
    /// Since the edit before it.
    pub before: Period,
    pub after: Period,
}

#[derive(Clone, Copy, Default)]
pub struct Period {
    pub fired: usize,
    pub typed: usize,
    /// Those in which it is known to have been offered.
    pub requests: usize,
}

/// What a timeline is made from.
pub struct TimelineInput<'a> {
    /// The oldest first.
    pub uses: &'a [&'a LoggedUse],
    pub agents: &'a [AgentCounts],
    pub audiences: &'a Audiences,
}

impl Timeline {
    pub fn of(span: Span, input: &TimelineInput, mut edits: Vec<Millis>) -> Self {
        let mut timeline = Self::default();
        for load in input.uses.iter().filter(|load| load.how.is_use()) {
            timeline.uses[span.cell(load.time)] += 1;
        }
        edits.retain(|time| *time >= span.start);
        edits.sort_unstable();
        for time in &edits {
            timeline.has_edit[span.cell(*time)] = true;
        }
        if let Some(time) = edits.pop() {
            let previous = edits.pop().unwrap_or(Millis::MIN);
            timeline.last_edit = Some(AroundEdit {
                time,
                before: input.period(previous..time),
                after: input.period(time..Millis::MAX),
            });
        }
        timeline
    }

    /// A cell with no use is a dot, so that one use shows.
    pub fn sparkline(&self) -> String {
        let most = self.uses.iter().max().copied().unwrap_or(0);
        let cell = |uses: &usize| match uses {
            0 => "·".to_owned(),
            uses => sparkline(&[*uses as f64 / most as f64]),
        };
        self.uses.iter().map(cell).collect()
    }

    /// To stand under the sparkline.
    pub fn edit_marks(&self) -> String {
        self.has_edit
            .iter()
            .map(|has_edit| if *has_edit { '↑' } else { ' ' })
            .collect()
    }
}

impl TimelineInput<'_> {
    fn period(&self, times: std::ops::Range<Millis>) -> Period {
        let mut period = Period::default();
        for load in self.uses.iter().filter(|load| times.contains(&load.time)) {
            match load.how {
                How::Fired | How::Inferred => period.fired += 1,
                How::Typed => period.typed += 1,
                How::Read | How::Failed => {}
            }
        }
        for counts in self.agents {
            for listing in &counts.listings {
                let requests = self.audiences[&(*listing, counts.agent)].times.iter();
                period.requests += requests.filter(|time| times.contains(time)).count();
            }
        }
        period
    }
}
