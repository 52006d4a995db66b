//! Syntax colours, worked out on a thread of their own so that typing never waits for syntect.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::tui::app::{Message, Outbox};
use crate::tui::theme::Theme;
use crate::tui::worker::Worker;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// Longer lines stay plain: the grammars can take seconds over one.
const MAX_LINE: usize = 1500;
/// Lines coloured beyond the screen, so that scrolling finds them ready.
const MARGIN: usize = 60;

/// Byte ranges, each with its scopes from the outermost in.
type Spans = Arc<[(Range<usize>, Vec<Arc<str>>)]>;

pub struct Request {
    pub path: Arc<Path>,
    pub text: Arc<str>,
    pub lines: Range<usize>,
}

pub struct Highlighted {
    pub path: Arc<Path>,
    pub colours: Colours,
}

/// The colours of a stretch of lines, as they were a moment ago.
#[derive(Default)]
pub struct Colours {
    first: usize,
    lines: Vec<(Arc<str>, Spans)>,
}

impl Colours {
    /// A line that has moved keeps its colours, and one being typed in keeps the old ones meanwhile.
    pub fn of(&self, index: usize, line: &str, theme: &Theme) -> Vec<(Range<usize>, Style)> {
        let here = index
            .checked_sub(self.first)
            .and_then(|i| self.lines.get(i));
        let found = here
            .filter(|(text, _)| **text == *line)
            .or_else(|| self.lines.iter().find(|(text, _)| **text == *line))
            .or(here);
        let style = |scopes: &[Arc<str>]| {
            scopes
                .iter()
                .filter_map(|scope| theme.find(scope))
                .fold(Style::new(), Style::patch)
        };
        found
            .iter()
            .flat_map(|(_, spans)| spans.iter())
            .map(|(range, scopes)| (range.clone(), style(scopes)))
            .collect()
    }
}

pub fn spawn(outbox: Outbox) -> Worker<Request> {
    let mut cache = Cache::default();
    Worker::spawn(move |request: Request, superseded| {
        if let Some(colours) = cache.colour(&request, superseded) {
            outbox.send(Message::Highlighted(Highlighted {
                path: request.path,
                colours,
            }));
        }
    })
}

type State = (ParseState, ScopeStack);

struct Parsed {
    text: Arc<str>,
    before: Option<State>,
    after: Option<State>,
    spans: Spans,
}

#[derive(Default)]
struct Cache {
    lines: Vec<Parsed>,
    names: HashMap<Scope, Arc<str>>,
}

fn start(extension: &str) -> Option<State> {
    Some((
        ParseState::new(SYNTAXES.find_syntax_by_extension(extension)?),
        ScopeStack::new(),
    ))
}

impl Cache {
    fn colour(&mut self, request: &Request, superseded: &dyn Fn() -> bool) -> Option<Colours> {
        let extension = request
            .path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let fences = (extension == "md")
            .then(|| crate::analysis::skill::frontmatter_lines(&request.text))
            .flatten();
        let wanted = request.lines.start.saturating_sub(MARGIN)..request.lines.end + MARGIN;
        // A line with the same text and the same state before it gives the same result, wherever it now is.
        let mut old = HashMap::<Arc<str>, Vec<Parsed>>::new();
        for parsed in self.lines.drain(..).rev() {
            old.entry(parsed.text.clone()).or_default().push(parsed);
        }
        let mut state = start(&extension);
        for (line, number) in request.text.split('\n').take(wanted.end).zip(1..) {
            if let Some(fences) = fences
                .as_ref()
                .filter(|fences| [*fences.start(), *fences.end()].contains(&number))
            {
                state = start(if number == *fences.start() {
                    "yaml"
                } else {
                    "md"
                });
                self.lines.push(Parsed {
                    text: line.into(),
                    before: None,
                    after: None,
                    spans: [(0..line.len(), vec!["ui.dim".into()])].into(),
                });
                continue;
            }
            let reused = old.get_mut(line).and_then(|same| {
                Some(
                    same.remove(
                        same.iter()
                            .rposition(|parsed| parsed.before == state)
                            .filter(|_| state.is_some())?,
                    ),
                )
            });
            let parsed = match reused {
                Some(parsed) => parsed,
                None if number % 16 == 0 && superseded() => return None,
                None => self.parse(line, state),
            };
            state = parsed.after.clone();
            self.lines.push(parsed);
        }
        let lines = self
            .lines
            .iter()
            .skip(wanted.start)
            .map(|parsed| (parsed.text.clone(), parsed.spans.clone()))
            .collect();
        Some(Colours {
            first: wanted.start,
            lines,
        })
    }

    fn parse(&mut self, line: &str, before: Option<State>) -> Parsed {
        let (mut after, mut spans) = (before.clone(), Vec::new());
        if let Some((parser, stack)) = after.as_mut().filter(|_| line.len() <= MAX_LINE) {
            let mut from = 0;
            let operations = parser
                .parse_line(&format!("{line}\n"), &SYNTAXES)
                .unwrap_or_default();
            for (at, operation) in operations
                .iter()
                .map(|(at, operation)| (*at, Some(operation)))
                .chain([(line.len(), None)])
            {
                if at > from {
                    let name = |scope: &Scope| {
                        self.names
                            .entry(*scope)
                            .or_insert_with(|| format!("syntax.{}", scope.build_string()).into())
                            .clone()
                    };
                    spans.push((
                        from..at,
                        stack.as_slice().iter().skip(1).map(name).collect(),
                    ));
                    from = at;
                }
                operation.map(|operation| stack.apply(operation));
            }
        }
        Parsed {
            text: line.into(),
            before,
            after,
            spans: spans.into(),
        }
    }
}
