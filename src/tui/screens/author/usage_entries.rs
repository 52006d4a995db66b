//! The Cascade pane's entry about real use.

use super::entries::{Entry, EntryBuilder};
use crate::ops::usage::{Report, SkillUsage, ago};

const LABEL: &str = " Use      ";

impl EntryBuilder<'_> {
    pub fn usage(self, report: &Report, usage: &SkillUsage) -> Entry {
        let mut spans = vec![self.theme.plain(LABEL)];
        spans.extend(self.theme.row(&usage.summary()).spans);
        if let Some(time) = usage.last_used() {
            spans.push(self.theme.dim(format!(" · {}", ago(time, report.span.now))));
        }
        self.paragraph(spans, LABEL.len())
    }
}
