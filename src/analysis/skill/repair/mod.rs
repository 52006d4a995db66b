//! Reads frontmatter that is not valid YAML, where there is one evident meaning.
//!
//! A repair replaces lines one for one, so positions in the repaired text hold for the file, and
//! the repair doubles as the fix. It is kept only if the parser then gets past the lines that it
//! touched. `spacing` repairs indentation and colons, and `quoting` repairs values.

mod line;
mod quoting;
mod spacing;

use std::ops::Range;
use std::path::Path;

use super::yaml::{self, Document};
use crate::base::diagnostic::{Fault, Findings, Fix, Pos, rules};
use crate::base::text::excerpt;
use line::Assignment;

/// With more faults than this, the text was hardly meant as YAML.
const MAX_REPAIRS: usize = 24;

/// How many values, from the faulty line upwards, are suspected of causing the fault.
const MAX_SUSPECTS: usize = 4;

/// A document, and the lines that it was read from once they were repaired.
pub struct Repaired {
    pub document: Document,
    pub lines: Vec<String>,
}

/// Parses the lines, the first of which is `first_line` of its file. Each repair is a finding.
pub fn parse(
    source: &[&str],
    first_line: usize,
    findings: &mut Findings,
) -> Result<Repaired, Fault> {
    if let Some(index) = source.iter().position(|line| line.starts_with("<<<<<<< ")) {
        let message = "the frontmatter holds an unresolved merge conflict";
        let at = Pos::line(first_line + index);
        return Err(Fault::new(&rules::INVALID_YAML, at, message));
    }
    let lines = source.iter().map(|&line| line.to_owned()).collect();
    let mut current = Attempt::new(lines, first_line);
    let mut applied = Vec::new();

    // These mistakes can also give valid YAML with the wrong meaning, so they are looked for even
    // if the parser is content.
    for find_repair in [spacing::odd_indentation, spacing::missing_spaces] {
        let Some(repair) = find_repair(&current.lines) else {
            continue;
        };
        let next = current.with(&repair);
        if next.outcome.is_ok() || current.outcome.is_err() {
            let at = Pos::line(first_line + repair.start);
            applied.push(AppliedRepair { repair, at });
            current = next;
        }
    }

    while let Err(fault) = &current.outcome
        && fault.rule == &rules::INVALID_YAML
    {
        if applied.len() >= MAX_REPAIRS {
            return Err(current.explain(fault));
        }
        let Some(next) = current.get_past(fault, &mut applied) else {
            return Err(current.explain(fault));
        };
        current = next;
    }

    let document = current.outcome?;
    let lines = current.lines;
    for repair in applied {
        repair.report(&lines, first_line, findings);
    }
    Ok(Repaired { document, lines })
}

/// Parses a whole YAML file that only skilldeck reads, so that its repairs need no remark.
pub fn parse_lenient(text: &str) -> Result<Document, Fault> {
    let fault = match yaml::parse(text, 1) {
        Ok(document) => return Ok(document),
        Err(fault) => fault,
    };
    let lines: Vec<_> = text.lines().collect();
    let mut ignored = Findings::new(&Path::new("").into());
    match parse(&lines, 1, &mut ignored) {
        Ok(repaired) => Ok(repaired.document),
        Err(_) => Err(fault),
    }
}

/// New text for some lines in a row.
struct Repair {
    /// The index of the first line replaced.
    start: usize,
    lines: Vec<String>,
    /// What was wrong, for the diagnostic.
    problem: String,
    fix_title: &'static str,
}

impl Repair {
    fn indices(&self) -> Range<usize> {
        self.start..self.start + self.lines.len()
    }

    fn applied_to(&self, lines: &[String]) -> Vec<String> {
        let mut lines = lines.to_vec();
        lines[self.indices()].clone_from_slice(&self.lines);
        lines
    }
}

struct AppliedRepair {
    repair: Repair,
    /// Where to report it.
    at: Pos,
}

impl AppliedRepair {
    /// The fix is taken from the final lines, because two repairs may have touched the same one.
    fn report(&self, final_lines: &[String], first_line: usize, findings: &mut Findings) {
        let repair = &self.repair;
        let message = format!("invalid YAML: {}", repair.problem);
        let lines = &final_lines[repair.indices()];
        let fix = Fix::replace_lines(repair.fix_title, first_line + repair.start, lines);
        findings.add(&rules::REPAIRED_YAML, self.at, message).fix = Some(fix);
    }
}

/// One version of the lines, and what the parser makes of it.
struct Attempt {
    lines: Vec<String>,
    first_line: usize,
    outcome: Result<Document, Fault>,
}

impl Attempt {
    fn new(lines: Vec<String>, first_line: usize) -> Self {
        let text = lines.join("\n") + "\n";
        Self {
            outcome: yaml::parse(&text, first_line),
            lines,
            first_line,
        }
    }

    fn with(&self, repair: &Repair) -> Self {
        Self::new(repair.applied_to(&self.lines), self.first_line)
    }

    /// The index of a fault's line. A fault at the very end counts as on the last line.
    fn index_of(&self, fault: &Fault) -> usize {
        (fault.at.line - self.first_line).min(self.lines.len().saturating_sub(1))
    }

    fn parses_past(&self, index: usize) -> bool {
        match &self.outcome {
            Ok(_) => true,
            Err(fault) => fault.at.line > self.first_line + index,
        }
    }

    /// Applies the first repair that takes the parser past the fault, and adds it to `applied`.
    fn get_past(&self, fault: &Fault, applied: &mut Vec<AppliedRepair>) -> Option<Self> {
        let index = self.index_of(fault);
        for repair in candidates(&self.lines, index) {
            let next = self.with(&repair);
            let last_replaced = repair.indices().end - 1;
            if !next.parses_past(index.max(last_replaced)) {
                continue;
            }
            let at = if repair.indices().contains(&index) {
                fault.at
            } else {
                Pos::line(self.first_line + repair.start)
            };
            applied.push(AppliedRepair { repair, at });
            return Some(next);
        }
        None
    }

    /// A fault that no repair mends, in an author's words rather than the parser's.
    fn explain(&self, fault: &Fault) -> Fault {
        let index = self.index_of(fault);
        let cause = &fault.message;
        let explanation = if cause.contains("simple key") {
            &format!(
                "`{}` is no `key: value` pair; indent it, or close the frontmatter above it",
                excerpt(&self.lines[index], 40)
            )
        } else if cause.contains("mapping values are not allowed") {
            "a `key:` stands where the line above still has a value open; check the indentation"
        } else if cause.contains("trailing content") {
            "text follows a closed quote; move it inside the quotes"
        } else {
            cause.as_str()
        };
        let line = self.first_line + index;
        let at = if fault.at.line > line {
            Pos::line(line)
        } else {
            fault.at
        };
        Fault::new(fault.rule, at, format!("invalid YAML: {explanation}"))
    }
}

/// The repairs worth trying for a fault on `lines[index]`, the likeliest first.
fn candidates(lines: &[String], index: usize) -> Vec<Repair> {
    let mut repairs = Vec::from_iter(spacing::stray_indent(lines, index));
    // The parser may notice a bad value only on a later line.
    let value_starts = (0..=index)
        .rev()
        .filter(|&start| Assignment::of(&lines[start]).is_some());
    for start in value_starts.take(MAX_SUSPECTS) {
        repairs.extend(quoting::requote(lines, start));
    }
    repairs
}
