//! Why JavaScript stopped, and where.

use std::time::Duration;

use crate::base::diagnostic::Pos;
use crate::base::failure::Kind;

/// An exception, or a limit that the script ran into.
#[derive(Clone, Debug)]
pub struct Thrown {
    pub kind: Kind,
    pub message: String,
    /// Innermost first.
    pub stack: Vec<StackFrame>,
    /// The script only passed on a failure from the host, whose message is complete.
    pub is_relayed: bool,
}

#[derive(Clone, Debug)]
pub struct StackFrame {
    /// The module's name, which is its path in the project.
    pub file: String,
    pub at: Pos,
}

impl Thrown {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            stack: Vec::new(),
            is_relayed: false,
        }
    }

    /// The script ran past its time limit.
    pub fn overran(limit: Duration) -> Self {
        let seconds = limit.as_secs_f32();
        let message = format!("JavaScript ran for {seconds} s without a pause");
        Self::new(Kind::Limit, message)
    }

    pub fn never_settles() -> Self {
        Self::new(Kind::Limit, "it awaits a promise that nothing can settle")
    }

    /// Adds the frames in the `stack` property of a JavaScript error.
    pub(super) fn with_stack(mut self, stack: &str) -> Self {
        self.stack = stack.lines().filter_map(StackFrame::parse).collect();
        self
    }
}

impl StackFrame {
    /// Reads `    at f (file:3:7)` or `    at file:3:7`.
    fn parse(line: &str) -> Option<Self> {
        let mut place = line.trim().strip_prefix("at ")?;
        if let Some(unclosed) = place.strip_suffix(')')
            && let Some((_function, inside)) = unclosed.split_once(" (")
        {
            place = inside;
        }
        let mut from_end = place.rsplitn(3, ':');
        let column: usize = from_end.next()?.parse().ok()?;
        let line: usize = from_end.next()?.parse().ok()?;
        Some(Self {
            file: from_end.next()?.to_owned(),
            at: Pos {
                line: line.max(1),
                column: column.max(1),
            },
        })
    }
}
