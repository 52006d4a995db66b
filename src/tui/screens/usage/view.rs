//! What the Usage screen shows: the skills beside one's counts, or one skill's moments.

use super::{Moment, UsageScreen, moments_of};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::{count, excerpt};
use crate::ops::usage::{Report, SkillUsage};
use crate::tui::actions::Action;
use crate::tui::app::Look;
use crate::tui::widgets::SplitContent;

const MAX_NAME: usize = 24;

impl UsageScreen {
    pub(super) fn content(&self, report: Option<&Report>, look: &Look) -> SplitContent {
        let Some(report) = report else {
            return self.without_report(look);
        };
        match self.selected(report) {
            Some(usage) if self.moments.is_some() => self.moment_list(report, usage),
            _ => self.skill_list(report, look),
        }
    }

    fn without_report(&self, look: &Look) -> SplitContent {
        let mut content = SplitContent {
            list_title: "Usage".into(),
            ..SplitContent::default()
        };
        if self.follower.is_some() {
            content.empty = self.failure.clone().unwrap_or("Reading the logs…".into());
            return content;
        }
        let allow = look.key(Action::Approve);
        content.empty = format!(
            "No log has been read. {allow} allows it, for all your projects; the palette's forget-usage takes that back."
        );
        content.detail_title = "Your agents' logs".into();
        content.detail = self.terms.clone();
        content
    }

    fn skill_list(&self, report: &Report, look: &Look) -> SplitContent {
        let mut table = Doc::default();
        table.table(self.listed(report).into_iter().map(cells));
        let mut content = SplitContent {
            list_title: if self.shows_all {
                "Usage: all skills"
            } else {
                "Usage"
            }
            .into(),
            rows: table.0,
            empty: report.sources(),
            ..SplitContent::default()
        };
        if report.skills.is_empty() {
            content.empty += " Use a skill in one of your agents, and it shows here at once.";
        } else {
            let others = count(report.skills.len(), "other skill");
            content.empty += &format!(
                " They name none of this project's skills; {} lists {others}.",
                look.key(Action::AllSkills)
            );
        }
        for warning in report.warnings() {
            content.detail.text(Tone::Warning, format!("! {warning}"));
        }
        if let Some(usage) = self.selected(report) {
            content.detail_title = usage.name.clone();
            content
                .detail
                .append(usage.doc(report.span))
                .row(Row::new())
                .text(Tone::Dim, report.sources());
        }
        content
    }

    fn moment_list(&self, report: &Report, usage: &SkillUsage) -> SplitContent {
        let mut table = Doc::default();
        table.table(moments_of(usage).into_iter().map(|moment| match moment {
            Moment::Miss(miss) => miss.cells(report.span),
            Moment::Use(occasion) => occasion.cells(report.span),
        }));
        SplitContent {
            list_title: format!("Usage: {}", usage.name),
            rows: table.0,
            has_long_rows: true,
            detail_title: "Moment".into(),
            detail: match self.selected_moment(usage) {
                Some(Moment::Miss(miss)) => miss.doc(),
                Some(Moment::Use(occasion)) => occasion.doc(),
                None => Doc::default(),
            },
            ..SplitContent::default()
        }
    }
}

fn cells(usage: &SkillUsage) -> Row {
    let mut cells = row![Plain: excerpt(&usage.name, MAX_NAME), Accent: usage.timeline.sparkline()];
    let summary = usage.summary();
    let tone = summary.last().map_or(Tone::Plain, |(tone, _)| *tone);
    cells.push((tone, summary.into_iter().map(|(_, text)| text).collect()));
    cells
}
