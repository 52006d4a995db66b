//! Draws the Problems screen.

use std::mem;

use ratatui::layout::Rect;

use super::groups::{Finding, Group, Grouping};
use super::{Problems, Row};
use crate::base::config::abbreviate;
use crate::base::diagnostic::rules;
use crate::base::doc::{self, Doc, Tone, row};
use crate::base::text::{count, with_commas};
use crate::tui::actions::Action;
use crate::tui::app::Look;
use crate::tui::commands::Offer;
use crate::tui::screens::Place;
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Focus, LazyRows, SplitContent, ellipsize_start, split_top};

const CONTEXT_LINES: usize = 2;

impl Problems {
    pub(super) fn draw_groups(&mut self, canvas: &mut Canvas, mut area: Rect, shared: &Shared) {
        if let Some(filter) = &self.filter {
            let (top, rest) = split_top(area, 1);
            let label = canvas.theme().accent(" / ");
            let focus = Focus::when(self.is_typing);
            filter.draw(canvas, top, label, "rule, path or words", focus);
            area = rest;
        }
        let total = self.groups.iter().map(|group| group.findings.len()).sum();
        let groups = count(self.groups.len(), self.grouping.name());
        let content = SplitContent {
            list_title: format!("{} in {groups}", count(total, "finding")),
            detail_title: self.detail_title(),
            has_long_rows: true,
            empty: self.empty_text(shared).into(),
            detail: self.detail(canvas.look, shared),
            ..SplitContent::default()
        };
        let sizes = self.groups.iter().map(|group| group.findings.len());
        let count_width = with_commas(sizes.max().unwrap_or(0)).len();
        // Taken out, since it changes while it reads the rows from `self`.
        let mut split = mem::take(&mut self.split);
        let rows = LazyRows {
            count: self.rows.len(),
            row: &|index, width| self.row(self.rows[index], count_width, width),
        };
        split.draw_lazily(canvas, area, &content, rows, shared.screen_focus());
        self.split = split;
    }

    fn empty_text(&self, shared: &Shared) -> &'static str {
        if self.filter.is_some() {
            "No finding matches. Esc clears the filter."
        } else if shared.status.audits.is_none() {
            "`check` finds no errors or warnings. The audit is under way."
        } else {
            "No errors or warnings, from `check` or from the audit. Next, see the Tests screen."
        }
    }

    fn row(&self, row: Row, count_width: usize, width: usize) -> doc::Row {
        let group = &self.groups[row.group];
        let Some(index) = row.finding else {
            return self.group_row(group, count_width);
        };
        let found = group.findings[index].get();
        let place = format!("{}:{}", abbreviate(&found.path), found.at.line);
        row![
            [found.severity.into()]: format!("    {} ", found.severity.symbol()),
            Dim: ellipsize_start(&place, width / 2) + "  ",
            Plain: found.message,
        ]
    }

    fn group_row(&self, group: &Group, count_width: usize) -> doc::Row {
        let arrow = match group.findings.len() {
            1 => ' ',
            _ if self.unfolded.contains(&group.key) => '▾',
            _ => '▸',
        };
        let size = with_commas(group.findings.len());
        let mut row = row![
            Dim: format!("{arrow} "),
            [group.severity.into()]: format!("{} {size:>count_width$} ", group.severity.symbol()),
            Plain: group.title,
        ];
        let is_audits = |it: &Finding| rules::is_of_audit(it.get().rule);
        if self.grouping == Grouping::Cause && is_audits(&group.findings[0]) {
            row.insert(row.len() - 1, (Tone::Dim, "audit: ".into()));
        }
        if self.grouping == Grouping::Cause {
            row.extend(row![Dim: format!("  {}", abbreviate(&group.findings[0].cause.place))]);
        }
        row
    }

    /// The one that stands for the selection.
    fn example(&self) -> Option<&Finding> {
        let all = self.selected_findings();
        let with_fix = all.iter().find(|finding| finding.get().fix.is_some());
        with_fix.or(all.first())
    }

    fn detail_title(&self) -> String {
        let rule = self.example().map_or("", |it| it.get().rule.name);
        match self.selected_findings().len() {
            0 | 1 => rule.to_owned(),
            size => format!("{rule}, one of {}", with_commas(size)),
        }
    }

    fn detail(&mut self, look: &Look, shared: &Shared) -> Doc {
        let mut doc = Doc::default();
        let Some(example) = self.example().cloned() else {
            return doc;
        };
        let found = example.get();
        doc.text(found.severity.into(), found.full_message());
        let key = look.key(Action::Fix);
        let all = self.selected_findings();
        let fixable = all.iter().filter(|it| it.get().fix.is_some()).count();
        let remedy = match (&found.fix, Offer::for_finding(found)) {
            (Some(fix), _) if fixable > 1 => {
                let others = count(fixable - 1, "other finding");
                format!("{key} will {}, and mend {others}", fix.title)
            }
            (Some(fix), _) => format!("{key} will {}", fix.title),
            (None, Some(offer)) => format!("{key} offers to {}", offer.label()),
            (None, None) => String::new(),
        };
        doc.text(Tone::Good, remedy);
        let place = Place::new(&found.path, found.at);
        doc.append(self.excerpts.doc(&place, CONTEXT_LINES, shared));
        doc.row(doc::Row::new())
            .text(Tone::Dim, found.rule.explanation());
        doc
    }
}
