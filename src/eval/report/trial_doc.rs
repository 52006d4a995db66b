//! One trial in full: its checks with their evidence, its result, its calls and its files.

use crate::base::doc::{Doc, Tone, row};
use crate::base::text::{count, duration, excerpt, pretty};
use crate::eval::trial::{Check, Trial};
use crate::eval::{Status, Tier};

impl Trial {
    /// `previous` is an earlier run of the case, to show what has changed since.
    pub fn doc(&self, previous: Option<&Trial>) -> Doc {
        let mut doc = Doc::default();
        for check in &self.checks {
            add_check(&mut doc, check);
        }
        for caveat in &self.caveats {
            doc.text(Tone::Warning, format!("! {caveat}"));
        }
        if let Some((last, earlier)) = self.conversation.split_last() {
            doc.heading("Conversation");
            for exchange in earlier {
                doc.text(Tone::Accent, format!("› {}", exchange.user));
                doc.text(Tone::Plain, &exchange.answer);
            }
            doc.text(Tone::Accent, format!("› {}", last.user));
        }
        if self.tier(Tier::Structural) == Some(Status::Pass) {
            if let Some(previous) = previous {
                self.add_changes_since(previous, &mut doc);
            }
            doc.heading(self.result_heading())
                .text(Tone::Plain, pretty(&self.result));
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

    fn add_changes_since(&self, previous: &Self, doc: &mut Doc) {
        // A run that was read back from the disk has no files.
        let text_of = |trial: &Self| match previous.files[..] {
            [] => pretty(&trial.result) + "\n",
            _ => trial.output_text(),
        };
        let before = text_of(previous);
        let now = text_of(self);
        if before != now {
            let verb = if previous.status() == Status::Pass {
                "passed"
            } else {
                "failed"
            };
            doc.heading(format!("Since the last run, which {verb}"))
                .diff(&before, &now);
        }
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
