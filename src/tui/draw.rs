//! The frame around every screen: the top line, the docked transcript, the pop-ups and the bottom
//! line.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::actions::{Action, ActionHint};
use super::app::{App, Notice};
use super::jobs::JobState;
use super::layers::Hint;
use super::screens::Screens;
use super::shared::Shared;
use super::widgets::{Canvas, Focus, ellipsize_start, split_top, wrap};
use crate::base::{config, doc, text};
use crate::eval::state::TestState;

const MIN_WIDTH: u16 = 40;
const MIN_HEIGHT: u16 = 10;
/// The columns that the program's name and the named tabs take in the top line.
const TABS_WIDTH: usize = 65;
/// The hints at the end of the bottom line, which stay however narrow it is.
const PINNED_HINTS: usize = 3;
const MAX_NOTICE_ROWS: usize = 4;

pub fn draw(app: &mut App, frame: &mut Frame) {
    let area = frame.area();
    let hints = key_hints(app);
    let transcript_focus = Focus::when(app.transcript_has_focus());
    let mut canvas = Canvas {
        buffer: frame.buffer_mut(),
        look: &app.look,
        cursor: None,
    };
    let theme = canvas.theme();
    canvas.buffer.set_style(area, theme.style("ui"));
    if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
        let text = theme.plain("The terminal is too small; 80x24 is comfortable.");
        return canvas.paragraph(area, text.into());
    }
    let [top, body, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(area);

    draw_top_line(app, &mut canvas, top);
    if let Some(area) = draw_screen(&mut app.screens, &app.shared, &mut canvas, body) {
        app.shared.jobs.draw(&mut canvas, area, transcript_focus);
    }
    if let Some(layer) = app.layers.last_mut() {
        canvas.cursor = None;
        layer.draw(&mut canvas, body);
    }
    match &app.notice {
        Some(notice) => draw_notice(notice, &mut canvas, bottom),
        None => draw_hints(&hints, &app.activity, &mut canvas, bottom),
    }

    replace_control_characters(canvas.buffer);
    if let Some(position) = canvas.cursor {
        frame.set_cursor_position(position);
    }
}

/// Draws the current screen. Returns where the transcript goes, if it is in view.
fn draw_screen(
    screens: &mut Screens,
    shared: &Shared,
    canvas: &mut Canvas,
    area: Rect,
) -> Option<Rect> {
    let screen = screens.current_mut();
    if !shared.is_transcript_docked {
        screen.draw(canvas, area, shared);
        return screen.transcript_area();
    }
    let (above, dock) = split_top(area, usize::from(area.height * 2 / 5));
    screen.draw(canvas, above, shared);
    let title = canvas.title("Transcript", Focus::Focused);
    Some(canvas.pane(dock, title, Focus::Focused))
}

/// The last line of defence: whatever a view forgot, no control character reaches the terminal.
fn replace_control_characters(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if cell
            .symbol()
            .chars()
            .any(|c| text::control_symbol(c).is_some())
        {
            cell.set_char(char::REPLACEMENT_CHARACTER);
        }
    }
}

fn draw_top_line(app: &App, canvas: &mut Canvas, area: Rect) {
    let theme = &app.look.theme;
    let width = usize::from(area.width);
    let status = status_line(app, width);
    // Where there is little room, only the current screen keeps its name.
    let extra = app
        .screens
        .unnumbered_title()
        .map_or(0, |title| title.len() + 2);
    let is_roomy = width >= status.width() + TABS_WIDTH + extra;

    let mut left = Line::from(theme.span("ui.title.focus", " skilldeck "));
    for (index, title) in app.screens.titles().enumerate() {
        let number = index + 1;
        left.spans.push(if index == app.screens.current_index() {
            theme.span("ui.cursor", format!(" {number} {title} "))
        } else if is_roomy {
            theme.dim(format!(" {number} {title} "))
        } else {
            theme.dim(format!(" {number} "))
        });
    }
    if let Some(title) = app.screens.unnumbered_title() {
        left.spans
            .push(theme.span("ui.cursor", format!(" {title} ")));
    }
    let room = width.saturating_sub(left.width() + status.width() + 4);
    if room > 5 {
        let root = ellipsize_start(&config::abbreviate(app.snapshot().root()), room);
        left.spans.push(theme.dim(format!("  {root}")));
    }
    canvas.left_and_right(area, left, status);
}

/// The right end of the top line: problems, tests, unsaved files, running jobs, the model and its cost.
fn status_line(app: &App, width: usize) -> Line<'static> {
    let theme = &app.look.theme;
    let mut spans = vec![Span::raw(" ")];
    let tally = app.shared.problems.tally;
    if tally.errors > 0 {
        let errors = text::count(tally.errors, "error");
        spans.push(theme.span("status.error", format!("✗ {errors}  ")));
    }
    if tally.warnings > 0 {
        let warnings = text::count(tally.warnings, "warning");
        spans.push(theme.span("status.warning", format!("! {warnings}  ")));
    }
    spans.extend(tests_status(app));
    let unsaved = app.unsaved_file_count();
    if unsaved > 0 {
        spans.push(theme.span("ui.changed", format!("● {unsaved} unsaved  ")));
    }
    spans.extend(jobs_status(app));
    if let Some(live) = &app.shared.live_tests {
        spans.push(theme.accent(format!("{}  ", live.status())));
    }
    if let Some(model) = &app.model
        && width_of(&spans) + TABS_WIDTH <= width
    {
        let longest = if width < 110 { 16 } else { 40 };
        spans.push(theme.dim(format!("{}  ", text::excerpt(model, longest))));
    }
    let spent = app.shared.jobs.spent();
    // Live tests and jobs show their own figure, and a narrow line has no room for two.
    let is_crowded = app.shared.live_tests.is_some() || app.shared.jobs.running().next().is_some();
    let has_room = !is_crowded || width_of(&spans) + TABS_WIDTH <= width;
    if spent.tokens() > 0 && has_room {
        spans.push(theme.dim(format!("{spent} ")));
    }
    Line::from(spans)
}

/// The cases in the state that matters most.
fn tests_status(app: &App) -> Option<Span<'static>> {
    let counts = app.shared.status.suites.as_ref()?.counts();
    let by_weight = [
        (TestState::Failing, counts.failed),
        (TestState::Stale, counts.stale),
        (TestState::Passing, counts.passed),
    ];
    let theme = &app.look.theme;
    match by_weight.into_iter().find(|(_, number)| *number > 0) {
        Some((state, number)) => {
            let text = format!("{} {} {state}  ", state.symbol(), text::with_commas(number));
            Some(theme.toned(state.tone(), text))
        }
        None if app.snapshot().skills().len() == 0 => None,
        None => Some(theme.dim(format!("{} untested  ", TestState::Untested.symbol()))),
    }
}

/// The job that waits for an answer, unless the user is looking at a question.
fn question_out_of_view(app: &App) -> Option<&JobState> {
    let jobs = &app.shared.jobs;
    if app.transcript_has_focus() && jobs.foreground().questions.count() > 0 {
        return None;
    }
    jobs.asking().map(|(_, job)| job)
}

/// A question that waits, and the oldest job that is at work.
fn jobs_status(app: &App) -> Vec<Span<'static>> {
    let (jobs, theme) = (&app.shared.jobs, &app.look.theme);
    let mut spans = Vec::new();
    if let Some(job) = question_out_of_view(app) {
        let title = text::excerpt(&job.title, 12);
        spans.push(theme.span("ui.changed", format!("? {title} asks  ")));
    }
    let mut working = jobs.running().filter(|job| job.questions.count() == 0);
    spans.extend(working.next().map(|job| theme.accent(job_status(job))));
    if let more @ 1.. = working.count() {
        spans.push(theme.accent(format!("+{more}  ")));
    }
    spans
}

fn job_status(job: &JobState) -> String {
    let title = text::excerpt(&job.title, 24);
    let Some(progress) = job.progress else {
        return format!("▶ {title}  ");
    };
    let bar = doc::bar(progress.share(), 10);
    format!("▶ {title} {bar} {}/{}  ", progress.done, progress.total)
}

fn width_of<'a>(spans: impl IntoIterator<Item = &'a Span<'static>>) -> usize {
    spans.into_iter().map(Span::width).sum()
}

/// The keys that work now, the most useful first.
fn key_hints(app: &App) -> Vec<Hint> {
    if let Some(layer) = app.layers.last() {
        return layer.key_hints();
    }
    if let Some(hints) = app.screens.current().text_input_hints() {
        return hints;
    }
    if app.is_composing() {
        return app.shared.jobs.foreground().composer_hints();
    }
    let mut hints = action_hints(app);
    if question_out_of_view(app).is_some() && !app.is_editing() {
        hints.insert(0, Action::ShowTranscript.hint("answer"));
    }
    if !app.is_editing() {
        hints.extend([
            Action::Palette.hint("commands"),
            Action::Help.hint("help"),
            Action::Quit.hint("quit"),
        ]);
    }
    let context = app.key_context();
    hints
        .into_iter()
        .map(|hint| Hint::new(app.look.key_in(context, hint.action), hint.label))
        .collect()
}

fn action_hints(app: &App) -> Vec<ActionHint> {
    let jobs = &app.shared.jobs;
    if !app.shared.is_transcript_docked {
        return app.screens.current().hints(&app.shared);
    }
    let mut hints = jobs.stop_hint();
    hints.extend(jobs.foreground().conversation_hints());
    hints.extend(JobState::transcript_hints());
    hints
}

/// A long remark grows upwards instead of being cut.
fn draw_notice(notice: &Notice, canvas: &mut Canvas, bottom_line: Rect) {
    let text = canvas
        .theme()
        .span(notice.style, format!(" {}", notice.text));
    let lines = wrap(text.into(), bottom_line.width.into(), 1);
    let height = lines.len().min(MAX_NOTICE_ROWS) as u16;
    let area = Rect {
        y: bottom_line.bottom() - height,
        height,
        ..bottom_line
    };
    canvas.clear(area);
    canvas.lines(area, lines);
}

fn draw_hints(hints: &[Hint], activity: &str, canvas: &mut Canvas, area: Rect) {
    let theme = canvas.theme();
    let width = usize::from(area.width);
    let mut shown = Vec::new();
    for Hint { key, label } in hints {
        shown.push([
            theme.accent(format!(" {key} ")),
            theme.dim(format!("{label} ")),
        ]);
    }
    // The least useful hints go first: those just before the pinned ones. The first one stays.
    while width_of(shown.as_flattened()) > width && shown.len() > PINNED_HINTS + 1 {
        shown.remove(shown.len() - PINNED_HINTS - 1);
    }
    let left = Line::from(shown.into_flattened());
    let right = if left.width() + activity.len() + 2 <= width {
        Line::from(theme.dim(format!("{activity} ")))
    } else {
        Line::default()
    };
    canvas.left_and_right(area, left, right);
}
