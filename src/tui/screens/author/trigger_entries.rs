//! The Cascade pane's entries about trigger queries.

use super::entries::{Entry, EntryBuilder, MARK_WIDTH};
use crate::base::doc::Tone;
use crate::base::text::excerpt;
use crate::ops::live::trigger_view::{Shift, TriggerView};

const MAX_SHIFTS: usize = 12;
const MAX_QUERY_CHARS: usize = 60;

impl EntryBuilder<'_> {
    pub fn triggers(self, view: &TriggerView) -> Vec<Entry> {
        let theme = self.theme;
        let mut entries = Vec::new();
        if let Some(counts) = view.recorded {
            let label = theme.toned(counts.state().tone(), counts.label());
            entries.push(Entry::row(vec![theme.plain(" Triggers "), label]));
        }
        match view.weighed {
            None | Some(0) => {}
            Some(_) if view.shifts.is_empty() => {
                entries.push(self.note("Estimate, by words: no query changes hands."));
            }
            Some(_) => entries.push(self.note("Estimate, by words: this edit may")),
        }
        entries.extend(view.shifts.iter().take(MAX_SHIFTS).map(|it| self.shift(it)));
        if view.shifts.len() > MAX_SHIFTS {
            entries.push(self.note(&format!("and move {} more", view.shifts.len() - MAX_SHIFTS)));
        }
        entries
    }

    fn shift(self, shift: &Shift) -> Entry {
        let (tone, verb, preposition) = match (shift.is_gained, shift.is_for_the_better) {
            (true, true) => (Tone::Good, " + win", "from"),
            (true, false) => (Tone::Warning, " ! wrongly take", "from"),
            (false, true) => (Tone::Good, " + rightly leave", "to"),
            (false, false) => (Tone::Warning, " ! lose", "to"),
        };
        let mut text = format!(" “{}”", excerpt(&shift.query, MAX_QUERY_CHARS));
        if let Some(other) = &shift.other {
            text += &format!(" {preposition} {other}");
        }
        let spans = vec![self.theme.toned(tone, verb), self.theme.plain(text)];
        self.paragraph(spans, MARK_WIDTH)
    }
}
