//! Syntax colours, worked out on a thread of their own so that typing never waits for syntect.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::analysis::skill::frontmatter_lines;
use crate::tui::app::{Message, Outbox};
use crate::tui::theme::Theme;
use crate::tui::worker::Worker;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// Longer lines stay plain: the grammars can take seconds over one.
const MAX_LINE_BYTES: usize = 1500;
/// Lines coloured beyond the screen, so that scrolling finds them ready.
const MARGIN_LINES: usize = 60;
/// How often the highlighter asks whether a newer request has come.
const LINES_BETWEEN_CHECKS: usize = 16;

pub struct Request {
    pub path: Arc<Path>,
    pub text: Arc<str>,
    /// The lines on screen, counting from 0.
    pub lines: Range<usize>,
}

/// The answer to a [`Request`].
pub struct Highlighted {
    pub path: Arc<Path>,
    pub colours: Colours,
}

pub struct StyledRange {
    pub bytes: Range<usize>,
    pub style: Style,
}

struct Token {
    bytes: Range<usize>,
    /// The theme's key for each of its scopes, from the outermost in.
    style_keys: Vec<Arc<str>>,
}

#[derive(Clone)]
struct ColouredLine {
    text: Arc<str>,
    tokens: Arc<[Token]>,
}

/// The colours of a stretch of lines, as they were a moment ago.
#[derive(Default)]
pub struct Colours {
    first_line: usize,
    lines: Vec<ColouredLine>,
}

impl Colours {
    /// The styles of the line at `index`, whose text is `text`.
    pub fn of_line(&self, index: usize, text: &str, theme: &Theme) -> Vec<StyledRange> {
        let Some(line) = self.best_match(index, text) else {
            return Vec::new();
        };
        let mut ranges = Vec::with_capacity(line.tokens.len());
        for token in line.tokens.iter() {
            let styles = token.style_keys.iter().filter_map(|key| theme.find(key));
            ranges.push(StyledRange {
                bytes: token.bytes.clone(),
                style: styles.fold(Style::new(), Style::patch),
            });
        }
        ranges
    }

    /// Until the highlighter catches up, a line that has moved keeps its colours, and one that is
    /// being typed in keeps those of its old text.
    fn best_match(&self, index: usize, text: &str) -> Option<&ColouredLine> {
        let in_place = index
            .checked_sub(self.first_line)
            .and_then(|offset| self.lines.get(offset));
        if in_place.is_some_and(|line| *line.text == *text) {
            return in_place;
        }
        let moved = self.lines.iter().find(|line| *line.text == *text);
        moved.or(in_place)
    }
}

/// Starts the highlighter, which answers with [`Message::Highlighted`].
pub fn spawn(outbox: Outbox) -> Worker<Request> {
    let mut highlighter = Highlighter::default();
    Worker::spawn(move |request: Request, is_superseded| {
        if let Some(colours) = highlighter.colour(&request, is_superseded) {
            let path = request.path;
            outbox.send(Message::Highlighted(Highlighted { path, colours }));
        }
    })
}

/// Where a grammar has got to, between two lines.
#[derive(Clone, PartialEq)]
struct GrammarState {
    parser: ParseState,
    scopes: ScopeStack,
}

impl GrammarState {
    /// `None` if there is no grammar for the extension.
    fn start(extension: &str) -> Option<Self> {
        let syntax = SYNTAXES.find_syntax_by_extension(extension)?;
        Some(Self {
            parser: ParseState::new(syntax),
            scopes: ScopeStack::new(),
        })
    }
}

struct ParsedLine {
    coloured: ColouredLine,
    before: Option<GrammarState>,
    after: Option<GrammarState>,
}

impl ParsedLine {
    /// A `---` around the frontmatter, after which the grammar for `next_extension` starts.
    fn fence(text: &str, next_extension: &str) -> Self {
        let token = Token {
            bytes: 0..text.len(),
            style_keys: vec!["ui.dim".into()],
        };
        Self {
            coloured: ColouredLine {
                text: text.into(),
                tokens: [token].into(),
            },
            before: None,
            after: GrammarState::start(next_extension),
        }
    }
}

/// The lines of the last request, by their text. A line with the same text and the same state
/// before it gives the same result, wherever in the file it has moved to.
struct ReusableLines(HashMap<Arc<str>, Vec<ParsedLine>>);

impl ReusableLines {
    fn new(lines: impl DoubleEndedIterator<Item = ParsedLine>) -> Self {
        let mut by_text = HashMap::<Arc<str>, Vec<ParsedLine>>::new();
        // Backwards, so that the line that is wanted next is the cheapest to find and remove.
        for line in lines.rev() {
            by_text
                .entry(line.coloured.text.clone())
                .or_default()
                .push(line);
        }
        Self(by_text)
    }

    fn take(&mut self, text: &str, before: Option<&GrammarState>) -> Option<ParsedLine> {
        let before = before?;
        let same_text = self.0.get_mut(text)?;
        let index = same_text
            .iter()
            .rposition(|line| line.before.as_ref() == Some(before))?;
        Some(same_text.remove(index))
    }
}

#[derive(Default)]
struct Highlighter {
    /// From the start of the file, as far as the last request reached.
    lines: Vec<ParsedLine>,
    style_keys: HashMap<Scope, Arc<str>>,
}

impl Highlighter {
    /// Gives up, with `None`, once the request is superseded.
    fn colour(&mut self, request: &Request, is_superseded: &dyn Fn() -> bool) -> Option<Colours> {
        let extension = request.path.extension().unwrap_or_default();
        let extension = extension.to_string_lossy().to_lowercase();
        let frontmatter = if extension == "md" {
            frontmatter_lines(&request.text)
        } else {
            None
        };
        let first_line = request.lines.start.saturating_sub(MARGIN_LINES);
        let end_line = request.lines.end + MARGIN_LINES;

        let mut reusable = ReusableLines::new(self.lines.drain(..));
        let mut state = GrammarState::start(&extension);
        for (text, number) in request.text.split('\n').zip(1..=end_line) {
            let parsed = if let Some(next) = extension_after_fence(frontmatter.as_ref(), number) {
                ParsedLine::fence(text, next)
            } else if let Some(parsed) = reusable.take(text, state.as_ref()) {
                parsed
            } else if number % LINES_BETWEEN_CHECKS == 0 && is_superseded() {
                return None;
            } else {
                self.parse(text, state)
            };
            state = parsed.after.clone();
            self.lines.push(parsed);
        }
        let wanted = self.lines.iter().skip(first_line);
        let lines = wanted.map(|line| line.coloured.clone()).collect();
        Some(Colours { first_line, lines })
    }

    fn parse(&mut self, text: &str, before: Option<GrammarState>) -> ParsedLine {
        let mut after = before.clone();
        let tokens = match &mut after {
            Some(state) if text.len() <= MAX_LINE_BYTES => self.tokenize(text, state),
            _ => Vec::new(),
        };
        ParsedLine {
            coloured: ColouredLine {
                text: text.into(),
                tokens: tokens.into(),
            },
            before,
            after,
        }
    }

    fn tokenize(&mut self, text: &str, state: &mut GrammarState) -> Vec<Token> {
        let changes = state.parser.parse_line(&format!("{text}\n"), &SYNTAXES);
        let mut tokens = Vec::new();
        let mut start = 0;
        for (offset, change) in changes.unwrap_or_default() {
            if offset > start {
                tokens.push(self.token(start..offset, &state.scopes));
                start = offset;
            }
            // A grammar that pops too much only costs some colour.
            let _ = state.scopes.apply(&change);
        }
        if text.len() > start {
            tokens.push(self.token(start..text.len(), &state.scopes));
        }
        tokens
    }

    fn token(&mut self, bytes: Range<usize>, scopes: &ScopeStack) -> Token {
        let mut style_keys = Vec::new();
        // The outermost scope only names the language.
        for scope in scopes.as_slice().iter().skip(1) {
            let key = self
                .style_keys
                .entry(*scope)
                .or_insert_with(|| format!("syntax.{}", scope.build_string()).into());
            style_keys.push(key.clone());
        }
        Token { bytes, style_keys }
    }
}

/// If the line with this number is a fence of the frontmatter, the language that follows it.
fn extension_after_fence(
    frontmatter: Option<&RangeInclusive<usize>>,
    number: usize,
) -> Option<&'static str> {
    let frontmatter = frontmatter?;
    if number == *frontmatter.start() {
        Some("yaml")
    } else if number == *frontmatter.end() {
        Some("md")
    } else {
        None
    }
}
