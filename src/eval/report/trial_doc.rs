//! One trial in full: its checks with their evidence, its result, its calls and its files.

use serde_json::Value;

use crate::base::doc::{Doc, Tone, row};
use crate::base::text::{count, duration, excerpt, pretty};
use crate::eval::trial::{Check, Trial};
use crate::eval::{Status, Tier};

impl Trial {
    /// `previous` is the result of the case's last run, to show what has changed since.
    pub fn doc(&self, previous: Option<&Value>) -> Doc {
        let mut doc = Doc::default();
        for check in &self.checks {
            add_check(&mut doc, check);
        }
        if self.tier(Tier::Structural) == Some(Status::Pass) {
            let result = pretty(&self.result);
            doc.heading(self.result_heading())
                .text(Tone::Plain, &result);
            if let Some(previous) = previous
                && *previous != self.result
            {
                doc.heading("Since the last run");
                doc.diff(&(pretty(previous) + "\n"), &(result + "\n"));
            }
        }
        let calls = self
            .calls
            .iter()
            .map(|call| row![Accent: call.name, Dim: excerpt(&call.args.to_string(), 200)]);
        doc.section("Calls", calls);
        let files = self
            .files
            .iter()
            .map(|file| row![Plain: file.name, Dim: count(file.bytes.len(), "byte")]);
        doc.section("Files", files);
        doc
    }

    fn result_heading(&self) -> String {
        let time = duration(self.ms);
        let Some(model) = &self.model else {
            return format!("Result ({time})");
        };
        let by = if self.is_replayed {
            "replayed from"
        } else {
            "by"
        };
        format!("Result ({time}, {by} {model}, {})", self.usage)
    }
}

fn add_check(doc: &mut Doc, check: &Check) {
    doc.row(row![
        [check.status.tone()]: format!("{} ", check.status.symbol()),
        Dim: format!("{:<11}", check.tier),
        Plain: excerpt(&check.text, 400),
    ]);
    if !check.evidence.is_empty() {
        let tone = if check.status == Status::Fail {
            Tone::Plain
        } else {
            Tone::Dim
        };
        doc.text(tone, format!("  {}", excerpt(&check.evidence, 600)));
    }
}
